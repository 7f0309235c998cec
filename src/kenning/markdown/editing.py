"""Edit a tree of blocks so that every byte outside the edited ones stays as it was."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from kenning.markdown.blocks import CONTAINERS, Block, parse_blocks
from kenning.markdown.fragments import (
    BLANK_LINE,
    container_of,
    content_start,
    flow_of,
    inner_prefix,
    section_of,
    start_of,
)
from kenning.text.encoding import newline_of

_HEADING = re.compile(r"#{1,6} ")
_FIRST_ITEM = re.compile(r"(?:[-*+]|1[.)]) ")


class Splice(NamedTuple):
    """A replacement for a range of text."""

    start: int
    end: int
    text: str


def spliced(text: str, splices: Iterable[Splice], start: int = 0, end: int | None = None) -> str:
    """Apply splices to `text[start:end]`."""
    pieces = []
    for splice in sorted(splices):
        if splice.start >= start:  # one inside another has gone with it
            pieces += [text[start : splice.start], splice.text]
            start = splice.end
    return "".join([*pieces, text[start:end]])


class EditError(Exception):
    """The new text would change how a block that wasn't edited is read."""


class _Piece(NamedTuple):
    text: str
    #: The position in the old flow whose gaps it may keep.
    slot: int | None = None
    is_new: bool = True

    @property
    def next_slot(self) -> int | None:
        return None if self.slot is None else self.slot + 1


class Editor:
    """Collects edits, all stated on the original text, and then makes them at once.

    New text is given with `\\n` and without the marks of the containers that it lands in.
    """

    def __init__(self, document: Block) -> None:
        self._document = document
        self._source = document.source
        self._newline = newline_of(document.source)
        #: None removes a block.
        self._replaced: dict[Block, str | None] = {}
        self._before: dict[Block, list[str]] = defaultdict(list)
        self._after: dict[Block, list[str]] = defaultdict(list)
        self._appended: dict[Block, list[str]] = defaultdict(list)
        self._splices: dict[Block, list[Splice]] = defaultdict(list)

    def replace(self, block: Block, text: str | None, *, with_section: bool = False) -> None:
        """Replace or remove a block. A section's definitions stay, as other text may use them."""
        inner = section_of(block)[1:] if with_section else []
        self._replaced.update((child, None) for child in inner if child.type != "definition")
        self._replaced[block] = text or None

    def insert_before(self, block: Block, text: str) -> None:
        self._before[block].append(text)

    def insert_after(self, block: Block, text: str, *, with_section: bool = False) -> None:
        # Blocks come in order, and what follows an inner one goes first.
        self._after[section_of(block)[-1] if with_section else block].insert(0, text)

    def append(self, container: Block, text: str) -> None:
        if container.type == "header":
            self.insert_after(container, text, with_section=True)
        else:
            self._appended[container].append(text)

    def splice(self, block: Block, splice: Splice) -> None:
        """Change a part of a block's own text."""
        prefix = inner_prefix(block if block.type == "item" else container_of(block))
        self.splice_source(block, splice._replace(text=self._indented(splice.text, prefix)))

    def splice_source(self, block: Block, splice: Splice) -> None:
        """As `splice`, for text from the block itself, which has its marks already."""
        self._splices[block].append(splice)

    def text(self) -> str:
        """The edited text. Raises `EditError` if an untouched block would read differently."""
        document = self._document
        edited = self._source[: document.start] + (self._rendered(document) or "")
        remaining = iter(map(_gist, parse_blocks(edited, document.start)))
        for block in self._untouched(document):
            if _gist(block) not in remaining:
                line = self._source.count("\n", 0, block.start) + 1
                raise EditError(f"it would swallow or alter the {block.type} on line {line}")
        return edited

    def _untouched(self, container: Block) -> Iterator[Block]:
        for block in flow_of(container):
            if block not in self._replaced:
                is_optional = block.type == "definition" or container.type == "item"
                if block.inlines and block not in self._splices and not is_optional:
                    yield block
                if block.type in CONTAINERS:
                    yield from self._untouched(block)

    def _rendered(self, block: Block) -> str | None:
        """A block's edited text, or None for a list or a quote that has been emptied."""
        source, start = self._source, start_of(block)
        splices = self._splices.get(block, [])
        if block.type not in CONTAINERS:
            return spliced(source, splices, start, block.end)
        spans = [(start_of(child), child.end) for child in flow_of(block)]
        pieces = list(self._pieces(block))
        if block.type == "item" and block.inlines:
            own = (content_start(block), max(event.end for event in block.inlines))
            spans.insert(0, own)
            first = _Piece(spliced(source, splices, *own), 0, is_new=False)
            pieces = [first, *(piece._replace(slot=piece.next_slot) for piece in pieces)]
        if not spans:
            return self._filled(block, pieces)
        if not pieces and block.type != "item":
            return None
        joined = [pieces[0].text] if pieces else []
        for left, right in pairwise(pieces):
            joined += [self._gap(block, spans, left, right), right.text]
        return source[start : spans[0][0]] + "".join(joined) + source[spans[-1][1] : block.end]

    def _filled(self, container: Block, pieces: list[_Piece]) -> str:
        """The text of a container that had no blocks, with its new ones."""
        old = self._source[start_of(container) : container.end]
        if not pieces:
            return old
        new = self._blank_line(container).join(piece.text for piece in pieces)
        if container.type != "document":
            return f"{old} {new}"
        if container.start and self._source[container.start - 1] != "\n":
            old = self._newline + old
        return old + new + self._newline

    def _pieces(self, container: Block) -> Iterator[_Piece]:
        prefix = inner_prefix(container)

        def new(texts: Iterable[str], slot: int | None = None) -> Iterator[_Piece]:
            return (_Piece(self._indented(text, prefix), slot) for text in texts if text)

        for slot, block in enumerate(flow_of(container)):
            yield from new(self._before.get(block, ()))
            if block in self._replaced:
                yield from new([self._replaced[block] or ""], slot)
            elif (text := self._rendered(block)) is not None:
                yield _Piece(text, slot, is_new=False)
            yield from new(self._after.get(block, ()))
        yield from new(self._appended.get(container, ()))

    def _gap(
        self, container: Block, spans: list[tuple[int, int]], left: _Piece, right: _Piece
    ) -> str:
        """The white space between two pieces: the original, if it still keeps them apart."""
        slots = [slot for slot in (right.slot, left.next_slot) if slot]
        gaps = [
            self._source[spans[slot - 1][1] : spans[slot][0]] for slot in slots if slot < len(spans)
        ]
        if not left.is_new and not right.is_new and len(set(slots)) == 1 and gaps:
            return gaps[0]
        line = self._newline + inner_prefix(container)
        if container.type == "list":
            usual = self._source[spans[-2][1] : spans[-1][0]] if len(spans) > 1 else line
            return gaps[0] if gaps else usual
        ends_itself = _HEADING.match(left.text.rpartition("\n")[2]) or _HEADING.match(right.text)
        is_sublist = container.type == "item" and _FIRST_ITEM.match(right.text)
        for gap in gaps:
            if BLANK_LINE.search(gap) or ((ends_itself or is_sublist) and "\n" in gap):
                return gap
        return line if is_sublist else self._blank_line(container)

    def _blank_line(self, container: Block) -> str:
        prefix = inner_prefix(container)
        return self._newline + prefix.rstrip() + self._newline + prefix

    def _indented(self, text: str, prefix: str) -> str:
        first, *rest = text.split("\n")
        return self._newline.join(
            [first, *(prefix + line if line else prefix.rstrip() for line in rest)]
        )


def add_to_section(editor: Editor, parent: Block, text: str, *, near: Block | None = None) -> None:
    """Add text to a section, before its first subheading; or, outside any, before `near`."""
    subheading = next((child for child in parent.children if child.type == "header"), None)
    if parent.type == "document" and near is not None:
        editor.insert_before(near, text)
    elif subheading:
        editor.insert_before(subheading, text)
    else:
        editor.append(parent, text)


def _gist(block: Block) -> tuple[str, str]:
    return block.type, block.text
