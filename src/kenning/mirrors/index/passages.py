"""Cut a document into passages: the pieces that are ranked and recalled."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from kenning.model.entities import Format
from kenning.model.records import NamedTuple
from kenning.text.encoding import unix_lines
from kenning.text.fences import without_own_words
from kenning.text.parts import DocumentPart, parts_of

# A hook needs only `pieces`, so the parsers are imported, and the patterns compiled, where used.
if TYPE_CHECKING:
    from kenning.markdown.parser import Heading

#: Characters in a passage: about 300 tokens, so that a default budget holds several.
SIZE = 1200

#: Where to cut, best first. For code, that is before an unindented line.
_PROSE_BREAKS = (r"\n[ \t]*\n", r"\n", r"[.!?] |[。！？]", r"\s")
_CODE_BREAKS = (r"\n[ \t]*\n(?=[^\s})\]])", *_PROSE_BREAKS)

_UNDERLINE = r"\n([=~^*#+\"-])\1{2,}[ \t]*(?=\n|\Z)"
_DEFINITION = (
    r"(?m)^[ \t]*(?:(?:export|default|pub(?:\(\w+\))?|public|private|static|abstract|async) )*"
    r"(?:def|class|fn|func(?: \([^)\n]*\))?|function|struct|enum|trait|interface|type)"
    r" (\w+)"
)
_CONTENT = re.compile(r"\S")


class Passage(NamedTuple):
    text: str
    first_line: int
    last_line: int
    #: The titles of the sections that it stands in, outermost first.
    headings: tuple[str, ...] = ()


def passages(text: str, format: Format) -> list[Passage]:
    text = without_own_words(unix_lines(text))
    if format == "html":
        return _html_passages(text)
    if format == "code":
        return list(_sections(text, [], _CODE_BREAKS))
    if format == "prose" and "--- " in text and (parts := parts_of(text)):
        return list(_part_passages(text, parts))
    found = _markdown_headings(text) if format == "markdown" else _underlined_headings(text)
    return list(_sections(text, found, _PROSE_BREAKS))


def pieces(text: str) -> list[str]:
    """Cut text without a structure of its own, such as a long turn. An ellipsis marks each cut."""
    if len(text) <= SIZE:
        return [text]
    return [
        ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
        for start, end in _cut(text, 0, len(text), _PROSE_BREAKS)
    ]


def definitions(code: str) -> list[str]:
    """The names that a piece of code defines, which serve it as headings."""
    return re.findall(_DEFINITION, code)


def _markdown_headings(text: str) -> list["Heading"]:
    from kenning.markdown.frontmatter import read_front_matter
    from kenning.markdown.parser import headings

    # Front matter would parse as a heading underlined by its closing dashes.
    body_start = read_front_matter(text).body_start
    return headings("\n" * text.count("\n", 0, body_start) + text[body_start:])


def _underlined_headings(text: str) -> list["Heading"]:
    """reStructuredText's titles, which plain text often has too. Levels go by first use."""
    from kenning.markdown.parser import Heading

    found = []
    levels: dict[tuple[str, bool], int] = {}
    line, position = 1, 0
    for match in re.finditer(_UNDERLINE, text):
        start = text.rfind("\n", 0, match.start()) + 1
        title = text[start : match.start()].strip()
        if not any(map(str.isalnum, title)) or len(title) > len(match[0]) + 2:
            continue
        line += text.count("\n", position, start)
        position = start
        has_overline = text.endswith(match[0][1:] + "\n", 0, start)
        level = levels.setdefault((match[1], has_overline), len(levels) + 1)
        found.append(Heading(line - has_overline, level, title))
    return found


def _html_passages(html: str) -> list[Passage]:
    from kenning.mirrors.index.html_text import visible_text

    text, found, origins = visible_text(html)
    return [
        passage._replace(
            first_line=origins[passage.first_line - 1][0],
            last_line=origins[passage.last_line - 1][1],
        )
        for passage in _sections(text, found, _PROSE_BREAKS)
    ]


def _part_passages(text: str, parts: Sequence[DocumentPart]) -> Iterator[Passage]:
    """Cut a converted document, so that no passage lies on two pages, slides, sheets or cells."""
    lines = text.split("\n")
    marker_line = parts[0].first if parts[0].name.startswith("section ") else parts[0].first - 1
    for part in [DocumentPart("", 1, marker_line - 1), *parts]:
        body, before = "\n".join(lines[part.first - 1 : part.last]), part.first - 1
        titles = (part.title,) if part.title else ()
        for own, first, last, _ in _sections(body, [], _PROSE_BREAKS):
            yield Passage(own, before + first, before + last, titles)


def _sections(text: str, found: Sequence["Heading"], breaks: Sequence[str]) -> Iterator[Passage]:
    line, position = 1, 0
    for start, end, titles in _section_ranges(text, found):
        for first, last in _cut(text, start, end, breaks):
            line += text.count("\n", position, first)
            position = first
            yield Passage(text[first:last], line, line + text.count("\n", first, last), titles)


def _section_ranges(
    text: str, found: Sequence["Heading"]
) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    line_starts = [0, *(match.end() for match in re.finditer("\n", text))] if found else []
    open_headings: list[Heading] = []
    start = own_start = 0
    for heading in found:
        position = line_starts[heading.line - 1]
        # A heading with nothing under it, and front matter, stay with the section that follows.
        if _has_body(text[own_start:position], open_headings):
            yield start, position, tuple(outer.title for outer in open_headings)
            start = position
        own_start = position
        open_headings = [outer for outer in open_headings if outer.level < heading.level]
        open_headings.append(heading)
    yield start, len(text), tuple(outer.title for outer in open_headings)


def _has_body(section: str, open_headings: Sequence["Heading"]) -> bool:
    if not open_headings:
        from kenning.markdown.frontmatter import read_front_matter

        section = section[read_front_matter(section).body_start :]
        return bool(section.strip())
    title = open_headings[-1].title
    return len(section) > 400 or sum(map(str.isalnum, section)) > sum(map(str.isalnum, title))


def _cut(text: str, start: int, end: int, breaks: Sequence[str]) -> Iterator[tuple[int, int]]:
    while content := _CONTENT.search(text, start, end):
        # Skip blank lines, but keep the first line's indentation.
        start = max(start, text.rfind("\n", start, content.start()) + 1, content.start() - 200)
        # A short remainder stays attached instead of becoming a scrap.
        stop = end if end - start <= SIZE * 1.25 else _best_break(text, start, breaks)
        yield start, start + len(text[start:stop].rstrip())
        start = stop


def _best_break(text: str, start: int, breaks: Sequence[str]) -> int:
    for pattern in map(re.compile, breaks):
        ends = [match.end() for match in pattern.finditer(text, start + SIZE // 3, start + SIZE)]
        if ends:
            return ends[-1]
    return start + SIZE
