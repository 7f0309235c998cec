"""The subject of a request: an open page, its store, and positions in its text."""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from lsprotocol.types import Location, Position, Range
from pygls.uris import from_fs_path
from pygls.workspace import PositionCodec

from kenning.markdown.anchors import Anchor
from kenning.markdown.blocks import Block
from kenning.markdown.unparsed_links import page_anchors
from kenning.pages.unsaved import TitleIndex, UnsavedPageSet

#: LSP's line ends. `str.splitlines`, which pygls uses, breaks at a form feed too.
_LINE_END = re.compile(r"\r\n?|\n")
FILE_START = Range(Position(0, 0), Position(0, 0))


class LineIndex:
    """Converts between offsets in a text and LSP positions.

    Columns count in the unit agreed with the editor, usually UTF-16 code units.
    """

    def __init__(self, text: str, codec: PositionCodec) -> None:
        self.text = text
        self._units = codec.client_num_units

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in _LINE_END.finditer(self.text))]

    def line_of(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset) - 1

    def line_around(self, offset: int) -> tuple[int, int]:
        """Return the start and end of the line that an offset is in, without its line break."""
        start = self.line_starts[self.line_of(offset)]
        end = _LINE_END.search(self.text, start)
        return start, end.start() if end else len(self.text)

    def position(self, offset: int) -> Position:
        line = self.line_of(offset)
        return Position(line, self._units(self.text[self.line_starts[line] : offset]))

    def range(self, start: int, end: int) -> Range:
        return Range(self.position(start), self.position(end))

    def offset(self, position: Position) -> int:
        """Convert a position to an offset, clamping it to the end of its line or of the text."""
        if position.line >= len(self.line_starts):
            return len(self.text)
        start, end = self.line_around(self.line_starts[position.line])
        return start + bisect_left(
            range(start, end), position.character, key=lambda at: self._units(self.text[start:at])
        )


class Buffer(NamedTuple):
    #: Exactly as the editor sent it.
    uri: str
    version: int | None
    text: str


class OpenStore:
    """One store's pages, with the URIs by which the editor knows their files."""

    def __init__(
        self,
        page_set: UnsavedPageSet,
        titles: TitleIndex,
        buffers: Mapping[str, Buffer],
        folder: str,
        codec: PositionCodec,
    ) -> None:
        self.page_set = page_set
        self.titles = titles
        self.buffers = buffers
        #: The folder of pages, through whatever symbolic link the editor came by.
        self.folder = folder
        self._codec = codec

    def uri(self, key: str) -> str:
        return (
            self.buffers[key].uri
            if key in self.buffers
            else self.file_uri(self.page_set.view.conventions.file_name(key))
        )

    def file_uri(self, path: str) -> str:
        return str(from_fs_path(os.path.normpath(os.path.join(self.folder, path))))

    def lines_of(self, text: str) -> LineIndex:
        return LineIndex(text, self._codec)

    def location(self, key: str, offset: int = 0) -> Location:
        return Location(self.uri(key), self.lines_of(self.page_set.text(key)).range(offset, offset))


class OpenPage:
    def __init__(self, store: OpenStore, key: str) -> None:
        self.store = store
        self.page_set = store.page_set
        self.key = key
        self.text = store.page_set.text(key)
        self.lines = store.lines_of(self.text)

    @cached_property
    def document(self) -> Block:
        return self.page_set.blocks(self.key)

    def anchor_at(self, offset: int) -> Anchor | None:
        """Return the link at an offset: the innermost, since a link may contain an image."""
        around = (
            anchor for anchor in page_anchors(self.document) if anchor.start <= offset <= anchor.end
        )
        return max(around, key=lambda anchor: anchor.start, default=None)

    def blocks_at(self, offset: int) -> list[Block]:
        """Return the blocks whose own lines include an offset, innermost first."""
        start, end = self.lines.line_around(offset)
        return [block for block in self.document if block.start <= end and start <= block.end][::-1]

    def target_of(self, anchor: Anchor | None) -> str | None:
        """Return the key of the page that a link leads to. A bare fragment means this page."""
        if anchor and anchor.destination.startswith("#"):
            return self.key
        link = anchor.link if anchor else None
        return next(iter(self.page_set.link_candidates(self.key, link)), None) if link else None
