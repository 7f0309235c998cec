"""Find rows in a transcript without parsing the rest of it."""

from collections.abc import Iterator

from kenning.model.limits import MEBIBYTE
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, row_of


def rows_holding(file: File, text: str, limit: int | None = None) -> Iterator[Row]:
    """Yield the rows whose lines contain `text`, from the start of the file."""
    wanted, count = text.encode(errors="replace"), 0
    with file.open() as opened:
        while chunk := opened.read(MEBIBYTE // 8) + opened.readline(MEBIBYTE):
            end = 0
            while (hit := chunk.find(wanted, end)) >= 0:
                end = chunk.find(b"\n", hit) + 1 or len(chunk)
                yield row_of(chunk[chunk.rfind(b"\n", 0, hit) + 1 : end])
                count += 1
                if count == limit:
                    return
