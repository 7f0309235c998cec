"""What a request is about: one open page, among the others of its store."""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from lsprotocol.types import Location, Position, Range
from pygls.uris import from_fs_path
from pygls.workspace import PositionCodec

from kenning.markdown.anchors import Anchor
from kenning.markdown.blocks import Block
from kenning.markdown.unparsed_links import field_anchors
from kenning.pages.unsaved import Titles, UnsavedPageSet

# MERGED: Between offsets in a text and an editor's lines and columns.

#: The protocol knows only these. `str.splitlines`, which pygls uses, breaks at a form feed too.
_LINE_END = re.compile(r"\r\n?|\n")


class Ruler:
    """Columns count in whatever unit was agreed with the editor, which is usually UTF-16's."""

    def __init__(self, text: str, codec: PositionCodec) -> None:
        self.text = text
        self._units = codec.client_num_units

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in _LINE_END.finditer(self.text))]

    def line_of(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset) - 1

    def line_around(self, offset: int) -> tuple[int, int]:
        """Where that line starts, and where its text ends."""
        start = self.line_starts[self.line_of(offset)]
        end = _LINE_END.search(self.text, start)
        return start, end.start() if end else len(self.text)

    def position(self, offset: int) -> Position:
        line = self.line_of(offset)
        return Position(line, self._units(self.text[self.line_starts[line] : offset]))

    def range(self, start: int, end: int) -> Range:
        return Range(self.position(start), self.position(end))

    def offset(self, position: Position) -> int:
        """A position beyond its line, or beyond the text, stands for the end."""
        if position.line >= len(self.line_starts):
            return len(self.text)
        start, end = self.line_around(self.line_starts[position.line])
        return start + bisect_left(
            range(start, end), position.character, key=lambda at: self._units(self.text[start:at])
        )


# MERGED: What a request is about: one open page, among the others of its store.


class Buffer(NamedTuple):
    #: As the editor spells it.
    uri: str
    version: int | None
    text: str


class OpenStore:
    """One store's pages, under the names that the editor has for their files."""

    def __init__(
        self,
        library: UnsavedPageSet,
        titles: Titles,
        buffers: Mapping[str, Buffer],
        folder: str,
        codec: PositionCodec,
    ) -> None:
        self.library = library
        self.titles = titles
        self.buffers = buffers
        #: The folder of pages, through whatever symbolic link the editor came by.
        self.folder = folder
        self._codec = codec

    def uri(self, key: str) -> str:
        return self.buffers[key].uri if key in self.buffers else self.file_uri(f"{key}.md")

    def file_uri(self, path: str) -> str:
        return str(from_fs_path(os.path.normpath(os.path.join(self.folder, path))))

    def ruler_of(self, text: str) -> Ruler:
        return Ruler(text, self._codec)

    def location(self, key: str, offset: int = 0) -> Location:
        return Location(self.uri(key), self.ruler_of(self.library.text(key)).range(offset, offset))


class OpenPage:
    def __init__(self, shelf: OpenStore, key: str) -> None:
        self.shelf = shelf
        self.library = shelf.library
        self.key = key
        self.text = shelf.library.text(key)
        self.ruler = shelf.ruler_of(self.text)

    @cached_property
    def document(self) -> Block:
        return self.library.blocks(self.key)

    def anchor_at(self, offset: int) -> Anchor | None:
        """The innermost, since a link may hold an image."""
        around = (each for each in anchors_of(self.document) if each.start <= offset <= each.end)
        return max(around, key=lambda anchor: anchor.start, default=None)

    def blocks_at(self, offset: int) -> list[Block]:
        """The blocks whose own lines hold it, innermost first."""
        start, end = self.ruler.line_around(offset)
        return [each for each in self.document if each.start <= end and start <= each.end][::-1]

    def target_of(self, anchor: Anchor | None) -> str | None:
        """The page that it leads to, if there is one. A bare fragment leads to this page."""
        if anchor and anchor.destination.startswith("#"):
            return self.key
        link = anchor.link if anchor else None
        return next(iter(self.library.meant(self.key, link)), None) if link else None


def anchors_of(document: Block) -> Iterator[Anchor]:
    yield from field_anchors(document)
    yield from (anchor for block in document for anchor in block.anchors)
