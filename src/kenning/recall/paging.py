"""Cut a long text into pages, one of which starts shortly before the part that was asked for."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, takewhile

from kenning.model.records import NamedTuple

#: Hosts cut a tool's reply at about 10,000 bytes, and a page has a label and a footer too.
PAGE_BYTES = 8000
#: How much of its page comes before what was asked for.
_BYTES_BEFORE = 2000
_LONGEST_ROW = 1500


class Row(NamedTuple):
    """A line of output, or a part of a very long one."""

    text: str
    #: It is put first if a page starts with this row, in the middle of a turn.
    reminder: str = ""
    #: The row before it has the start of its line.
    is_continuation: bool = False
    #: The first such row is where reading starts.
    is_wanted: bool = False


def rows_of(line: str, reminder: str = "", *, is_wanted: bool = False) -> Iterator[Row]:
    """Make rows of a line, cutting a long one between words where it has any."""
    start = 0
    while True:
        end = start + _LONGEST_ROW
        if end < len(line):
            end = line.rfind(" ", start + _LONGEST_ROW // 2, end) + 1 or end
        yield Row(line[start:end], reminder, start > 0, is_wanted)
        if end >= len(line):
            return
        start = end


def paginate(rows: Sequence[Row]) -> tuple[list[Sequence[Row]], int]:
    """Give pages that together have every row once, and the index of the wanted row's page."""
    sizes = [len(row.text.encode(errors="replace")) + 1 for row in rows]
    wanted = next((position for position, row in enumerate(rows) if row.is_wanted), 0)
    room = max(_BYTES_BEFORE, PAGE_BYTES - sum(sizes[wanted:]))
    if wanted < len(sizes):
        room = min(room, PAGE_BYTES - sizes[wanted])
    start = wanted - _fitting(reversed(sizes[:wanted]), room)
    starts = [start]
    while starts[0] > 0:
        earlier = (sizes[position] for position in reversed(range(starts[0])))
        starts.insert(0, starts[0] - max(1, _fitting(earlier, PAGE_BYTES)))
    opening = len(starts) - 1
    while True:
        later = (sizes[position] for position in range(starts[-1], len(sizes)))
        starts.append(starts[-1] + max(1, _fitting(later, PAGE_BYTES)))
        if starts[-1] >= len(rows):
            return [rows[first:end] for first, end in pairwise(starts)], opening


def page_text(rows: Sequence[Row]) -> str:
    lines: list[str] = []
    for row in rows:
        if not lines:
            lines += filter(None, [row.reminder])
            lines.append(f"    …{row.text}" if row.is_continuation else row.text)
        elif row.is_continuation:
            lines[-1] += row.text
        else:
            lines.append(row.text)
    return "\n".join(lines)


def _fitting(sizes: Iterable[int], room: int) -> int:
    return sum(1 for _ in takewhile(lambda total: total <= room, accumulate(sizes)))
