"""Records that a host keeps as JSON in the cells of its database."""

from kenning.sources.transcripts.cleaning import clean
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, row_of

_EMPTY = (None, "", b"", "{}", b"{}", "null")


class Cells:
    """Parses one conversation's cells. A damaged cell is skipped, and reported once."""

    def __init__(self, file: File, session: object) -> None:
        self._file = file
        self._session = session
        self._has_reported = False

    def record(self, cell: object) -> Row | None:
        """Parse a cell, or None if it is damaged. NULL, left by a deletion, is empty."""
        record = row_of(cell)
        if record or cell in _EMPTY:
            return record
        if not self._has_reported:
            self._has_reported = True
            session = clean(self._session)
            self._file.report(0, f"has a record that is not a JSON object, in {session}")
        return None
