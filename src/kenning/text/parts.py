"""The parts of a converted document: its pages, slides, sheets, sections or cells.

In the document's text each part starts with a marker line, such as `--- page 3 ---`. So citations
are ranges of lines, as in any other file, and the text alone says which part they are in.
"""

import os
import re

from kenning.model.errors import InvalidError
from kenning.model.records import NamedTuple

#: How a part is named after a path, as in `report.pdf#page=3` or `deck.pptx#slide=2-4`.
FRAGMENT = r"#(?P<part>(?:page|slide|sheet|section|cell)=.+)"
#: Office keeps a file with this prefix beside each one that is open.
LOCK_FILE_PREFIX = "~$"
NOTEBOOK = ".ipynb"
DOCUMENT_EXTENSIONS = (
    *(NOTEBOOK, ".pdf", ".docx", ".docm", ".doc", ".odt", ".pptx", ".pptm", ".ppt", ".odp"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
)

#: Follows the number in the marker of a page that has images and no text.
SCANNED = " (an image, not read)"

_MOST_PAGES_NAMED = 10
_MARKER = (
    r"(?m)^--- ((?:page|slide|cell) \d+|cell \d+ output|(?:sheet|section) .+)"
    rf"(?:{re.escape(SCANNED)})? ---$"
)


class DocumentPart(NamedTuple):
    #: Such as `page 3` or `sheet Budget`.
    name: str
    #: Its lines. Only a section's include the marker, which is its heading: a number there would
    #: make the part differ once another is put before it.
    first: int
    last: int

    @property
    def title(self) -> str | None:
        """The author's name for a sheet or a section."""
        kind, _, title = self.name.partition(" ")
        return title if kind in ("sheet", "section") else None


def is_document(path: str) -> bool:
    """Whether a file is converted to text when it is read."""
    return os.path.splitext(path)[1].lower() in DOCUMENT_EXTENSIONS


def marker(name: str) -> str:
    return f"--- {' '.join(name.split())} ---"


def scanned_pages_note(path: str, content: bytes) -> str | None:
    """Say which pages of a converted PDF are missing from its text, worded to follow its name."""
    if not path.lower().endswith(".pdf"):
        return None
    pattern = rf"(?m)^--- page (\d+){re.escape(SCANNED)} ---$"
    if not (pages := re.findall(pattern, content.decode(errors="replace"))):
        return None
    named = ", ".join(pages[:_MOST_PAGES_NAMED])
    if others := len(pages[_MOST_PAGES_NAMED:]):
        named += f" and {others:,} more"
    return f"has pages that are scanned or only images, and aren't read: {named}"


def without_markers(text: str) -> str:
    """Indent a document's own lines that would pass for markers."""
    return re.sub(_MARKER, r" \g<0>", text) if "--- " in text else text


def parts_of(text: str) -> list[DocumentPart]:
    starts = []
    line, position = 1, 0
    for match in re.finditer(_MARKER, text):
        line += text.count("\n", position, match.start())
        position = match.start()
        starts.append((match[1], line))
    ends = [start - 1 for _, start in starts[1:]] + [text.removesuffix("\n").count("\n") + 1]
    return [
        DocumentPart(name, start if name.startswith("section ") else start + 1, end)
        for (name, start), end in zip(starts, ends, strict=False)
    ]


def describe_lines(parts: list[DocumentPart], lines: tuple[int, int]) -> str | None:
    """Say which parts some lines are in: `page 3`, `pages 3-4`, or `sheet Budget, row 7`."""
    first, last = lines
    within = [part for part in parts if part.first <= last and first <= part.last]
    if not within:
        return None
    start, end = within[0], within[-1]
    kind, _, number = start.name.partition(" ")
    if kind == "section" and first < start.first:
        return f"the start to {end.name}"  # what comes before the first heading is in no part
    if start == end and kind == "sheet":
        top, bottom = max(first - start.first, 0) + 1, min(last, start.last) - start.first + 1
        return f"{start.name}, " + (f"row {top}" if top == bottom else f"rows {top}-{bottom}")
    if start == end:
        return start.name
    if start.title:
        return f"{start.name} to {end.title}"
    low, high = number.split()[0], end.name.split()[1]
    return f"{kind} {low}" if low == high else f"{kind}s {low}-{high}"


def lines_of_part(path: str, text: str, fragment: str) -> tuple[int, int]:
    """Find the lines of `page=3`, `slide=2-4` or `sheet=Budget` in a document's text."""
    kind, _, value = " ".join(fragment.split()).partition("=")
    ends = [value] if kind in ("sheet", "section") else value.split("-", 1)
    parts = parts_of(text)
    by_name = {part.name.casefold(): part for part in reversed(parts)}
    start, end = (by_name.get(f"{kind} {name}".casefold()) for name in (ends[0], ends[-1]))
    if start and end and start.first <= end.last:
        return start.first, end.last
    problem = "no text in" if start and start == end else "no"
    hint = f"It runs from {parts[0].name} to {parts[-1].name}." if parts else "Name its lines."
    raise InvalidError("invalid_citation", f"{path} has {problem} {kind} {value}", hint=hint)
