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
        step, content = variant(event)
        name, detail = variant(content) if step in ("Start", "End") else (content, None)
        yield MarkdownEvent(step, name, detail, span["start"] + offset, span["end"] + offset)


def variant(value: Any) -> tuple[Any, Any]:
    """pyromark gives a Rust enum as its name alone, or as `{name: payload}`."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def _line_starts(text: str) -> list[int]:
    return [0, *(match.end() for match in re.finditer(rb"\r\n?|\n", text.encode()))]


def headings(text: str) -> list[Heading]:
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
