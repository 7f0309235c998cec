"""Records that a host keeps as JSON in the cells of its database."""

from kenning.sources.transcripts.cleaning import clean
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, row_of

_EMPTY = (None, "", b"", "{}", b"{}", "null")


class Cells:
    """Reads those of one conversation. One that is damaged costs only itself."""

    def __init__(self, file: File, session: object) -> None:
        self._file = file
        self._session = session
        self._has_reported = False

    def record(self, cell: object) -> Row | None:
        """None if it is damaged. NULL is an empty record, which hosts leave of deleted ones."""
        record = row_of(cell)
        if record or cell in _EMPTY:
            return record
        if not self._has_reported:
            self._has_reported = True
            self._file.report(
                0, f"has a record that is not a JSON object, in {clean(self._session)}"
            )
        return None
