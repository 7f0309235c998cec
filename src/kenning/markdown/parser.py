"""The Markdown parser's events, and the headings among them."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyromark

_OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_WIKILINKS
)
#: Whatever might be a heading's marks, with the rest of its line.
_MARKS = r"(##*+)(?!\S)(.*)"
_PLAIN_TITLE = r" +[^\W_](?:[^\W_]|[ ,.?:'()/-])*"
_UNDERLINE = r"\n[ \t>]*+[-=]++[^\S\n]*+(?:\n|\Z)"
#: Code, HTML and definitions may hold a line that only looks like a heading.
_HIDING_PLACES = ("```", "~~~", "<", "]:", "\r")


class MarkdownEvent(NamedTuple):
    """One step of the parse. Offsets are UTF-8 bytes."""

    #: `Start`, `End`, or a leaf such as `Text`.
    step: str
    #: The element that starts or ends, or a leaf's text.
    name: str
    detail: Any
    start: int
    end: int


class Heading(NamedTuple):
    line: int
    level: int
    title: str


def events(text: str, offset: int = 0) -> Iterator[MarkdownEvent]:
    for event, span in pyromark.events_with_range(text, options=_OPTIONS):
        # This is `variant` twice, written out because a page has hundreds of events.
        step: Any = event
        name: Any = None
        detail = None
        if not isinstance(step, str):
            [(step, name)] = step.items()
            if step in ("Start", "End") and not isinstance(name, str):
                [(name, detail)] = name.items()
        start, end = span["start"] + offset, span["end"] + offset
        yield tuple.__new__(MarkdownEvent, (step, name, detail, start, end))


def variant(value: Any) -> tuple[Any, Any]:
    """pyromark gives a Rust enum as its name alone, or as `{name: payload}`."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def _line_starts(text: str) -> list[int]:
    return [0, *(match.end() for match in re.finditer(rb"\r\n?|\n", text.encode()))]


def headings(text: str) -> list[Heading]:
    found = _plain_headings(text)
    return _parsed_headings(text) if found is None else found


def _plain_headings(text: str) -> list[Heading] | None:
    """Find headings such as `## Words` without parsing, or return None if there may be others."""
    if any(mark in text for mark in _HIDING_PLACES) or re.search(_UNDERLINE, text):
        return None
    found = []
    line, position = 1, 0
    for match in re.finditer(_MARKS, text):
        start, (marks, title) = match.start(), match.groups()
        starts_line = start == 0 or text[start - 1] == "\n"
        if not starts_line or len(marks) > 6 or not re.fullmatch(_PLAIN_TITLE, title):
            return None
        line += text.count("\n", position, start)
        position = start
        found.append(Heading(line, len(marks), title.strip()))
    return found


def _parsed_headings(text: str) -> list[Heading]:
    starts = _line_starts(text)
    found = []
    words: list[str] = []
    for event in events(text):
        if event.step in ("Text", "Code"):
            words.append(event.name)
        elif event.name == "Heading" and event.step == "Start":
            words.clear()
        elif event.name == "Heading" and event.step == "End":
            line = bisect_right(starts, event.start)
            found.append(Heading(line, int(event.detail[1]), "".join(words).strip()))
    return found
