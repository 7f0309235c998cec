"""The text that a reader of an HTML page sees, with the line that each piece came from."""

from html.parser import HTMLParser
from typing import NamedTuple

from kenning.markdown.parser import Heading

_UNSEEN = {"script", "style", "template", "svg"}
_HEADINGS = {"title": 0, "h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6}
_CELLS = {"td", "th"}
_INLINE = _CELLS | {
    *("a", "abbr", "b", "bdi", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "label"),
    *("mark", "q", "s", "samp", "small", "span", "strong", "sub", "sup", "time", "tt", "u", "var"),
}


class VisibleText(NamedTuple):
    text: str
    headings: list[Heading]
    #: For each line of `text`, its first and last line in the HTML.
    origins: list[tuple[int, int]]


class _Extractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self.headings: list[Heading] = []
        self.origins: list[tuple[int, int]] = []
        self._pieces: list[str] = []
        self._first = self._last = 0
        self._unseen: str | None = None
        self._preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _UNSEEN:
            self._unseen = self._unseen or tag
        elif tag in _CELLS:
            self._pieces.append(" ")
        elif tag not in _INLINE:
            self.end_line()
            self._preformatted |= tag == "pre"

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unseen:
            self._unseen = None
        elif tag not in _INLINE:
            self.end_line(_HEADINGS.get(tag))
            self._preformatted &= tag != "pre"

    def handle_data(self, data: str) -> None:
        if self._unseen:
            return
        for offset, piece in enumerate(data.split("\n")):
            if offset and self._preformatted:
                self.end_line()
            elif offset:
                self._pieces.append(" ")
            self._pieces.append(piece)
            if piece.strip():
                self._last = self.getpos()[0] + offset
                self._first = self._first or self._last

    def end_line(self, heading_level: int | None = None) -> None:
        text = "".join(self._pieces)
        if self._first:
            self.lines.append(text.rstrip() if self._preformatted else " ".join(text.split()))
            self.origins.append((self._first, self._last))
            if heading_level is not None:
                self.headings.append(Heading(len(self.lines), heading_level, self.lines[-1]))
        self._pieces.clear()
        self._first = 0


def visible_text(html: str) -> VisibleText:
    extractor = _Extractor()
    # At each tag that never closes, the standard parser would search all the rest again.
    tags, last, rest = html.rpartition(">")
    html = tags + last + rest.replace("<", "&lt;")
    # The standard parser raises on a `<![` that it doesn't know; browsers take it for a comment.
    extractor.feed(html.replace("<![", "<! ["))
    extractor.close()
    extractor.end_line()
    return VisibleText("\n".join(extractor.lines), extractor.headings, extractor.origins)
