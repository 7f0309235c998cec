"""Markdown as a tree of blocks, each knowing exactly where it stands in the text.

A heading's children are the blocks of its section. Offsets count characters.
"""

import re
from array import array
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, Literal

from kenning.markdown.anchors import Anchor
from kenning.markdown.links import Link
from kenning.markdown.parser import MarkdownEvent, events, variant
from kenning.model.errors import InvalidError
from kenning.model.limits import MAX_NESTING

#: A `definition` is a link's or a footnote's. Queries can't select one.
BlockType = Literal[
    "document",
    "header",
    "paragraph",
    "ref",
    "list",
    "item",
    "quote",
    "code",
    "table",
    "html",
    "hr",
    "definition",
]

_TYPES: dict[str, BlockType] = {
    "Heading": "header",
    "Paragraph": "paragraph",
    "List": "list",
    "Item": "item",
    "BlockQuote": "quote",
    "CodeBlock": "code",
    "Table": "table",
    "HtmlBlock": "html",
    "FootnoteDefinition": "definition",
}
CONTAINERS = ("document", "list", "item", "quote")
#: For each byte of UTF-8, 1 or 0. Their running sum turns the parser's offsets into characters.
_STARTS_A_CHARACTER = bytes(byte >> 6 != 0b10 for byte in range(256))
_LINE_BREAK = re.compile(r"(?:(?<![ \t])[ \t]+)?(?:\r\n?|\n)[ \t>]*")


class Block:
    """A node of the tree: the document, a container, or a leaf with its inline events."""

    __slots__ = (
        "anchors",
        "children",
        "detail",
        "end",
        "flow",
        "inlines",
        "parent",
        "source",
        "start",
        "type",
    )

    def __init__(self, type: BlockType, start: int, end: int, source: str) -> None:
        self.type = type
        self.source = source
        #: Without the markers of the containers that it is in, or its last line's end.
        self.start = start
        self.end = end
        self.parent: Block | None = None
        self.children: list[Block] = []
        #: The blocks of its container in order, as the text has them: sections aren't nested here.
        self.flow: list[Block] = []
        #: The events of its own text.
        self.inlines: list[MarkdownEvent] = []
        self.anchors: list[Anchor] = []
        #: A heading's level, a list's first number, a fence's language, or a table's alignments.
        self.detail: Any = None

    def __iter__(self) -> Iterator["Block"]:
        """Every block below this one, in order."""
        for child in self.children:
            yield child
            yield from child

    def ancestors(self) -> Iterator["Block"]:
        block = self.parent
        while block and block.parent:
            yield block
            block = block.parent

    @property
    def level(self) -> int:
        """A heading's level, or else that of the section that the block is in."""
        if self.type == "header":
            return int(self.detail)
        headers = (block for block in self.ancestors() if block.type == "header")
        return next((int(header.detail) for header in headers), 0)

    @property
    def extent(self) -> int:
        """The offset at which it ends, with everything below it."""
        return max(self.end, self.children[-1].extent) if self.children else self.end

    @property
    def path(self) -> list[str]:
        """The titles of the sections that it is in, but for one at the top level."""
        inner = [block for block in self.ancestors() if block.parent and block.parent.parent]
        return [block.plain for block in reversed(inner) if block.type == "header"]

    @property
    def text_range(self) -> tuple[int, int] | None:
        """Where its own text stands. An item's excludes its task box, and a ref's is its label."""
        if self.type == "ref":
            anchor = self.anchors[0]
            return anchor.label if "|" in self.source[anchor.start : anchor.label[0]] else None
        inlines = [event for event in self.inlines if event.step != "TaskListMarker"]
        if not inlines:
            return None
        start, end = inlines[0].start, max(event.end for event in inlines)
        is_escaped = self.type != "code" and start > self.start and self.source[start - 1] == "\\"
        return start - is_escaped, start + len(self.source[start:end].rstrip("\r\n"))

    @property
    def inclusion(self) -> Link | None:
        """For a ref, its link."""
        return self.anchors[0].link if self.type == "ref" else None

    @property
    def task_box(self) -> tuple[int, int] | None:
        """Where an item's `[ ]` or `[x]` stands."""
        box = next((event for event in self.inlines if event.step == "TaskListMarker"), None)
        return None if box is None else (box.end - len("[ ]"), box.end)

    @property
    def text(self) -> str:
        """Its own text with its markup, on one line unless it is code, a table or HTML."""
        if self.type in ("code", "html"):
            return "".join(event.name for event in self.inlines).replace("\r\n", "\n").rstrip("\n")
        if self.type == "table":
            return "\n".join(table_lines(self.cells()))
        found = self.text_range
        return _LINE_BREAK.sub(" ", self.source[found[0] : found[1]]) if found else ""

    @property
    def plain(self) -> str:
        """Its own text as a reader sees it."""
        gaps = ("SoftBreak", "HardBreak", "TableCell")
        pieces = []
        for event in self.inlines:
            if event.step in ("Text", "Code"):
                pieces.append(event.name)
            elif event.step in gaps or event.name in gaps:
                pieces.append(" ")
        return "".join(pieces).strip()

    def cells(self) -> list[list[str]]:
        rows: list[list[str]] = []
        for event in self.inlines:
            if event.step == "Start" and event.name in ("TableHead", "TableRow"):
                rows.append([])
            elif event.step == "Start" and event.name == "TableCell":
                rows[-1].append(self.source[event.start : event.end].strip())
        return rows


def table_lines(rows: list[list[str]]) -> list[str]:
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=False)]
    return [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]


def parse_blocks(text: str, start: int = 0) -> Block:
    """The tree of `text` from `start`, which is where its body starts."""
    document = Block("document", start, len(text), text)
    stack = [document]
    # Within a leaf, how many elements are open; and the links among them.
    depth = 0
    links: list[tuple[MarkdownEvent, int]] = []
    for event in _events(text, start):
        top = stack[-1]
        if event.step == "Text":  # the commonest by far
            _holder(top, event).inlines.append(event)
            continue
        type = _TYPES.get(event.name) if event.step in ("Start", "End") else None
        if top.type in CONTAINERS and (type or event.step == "Rule"):
            if event.step == "End":
                _close(stack.pop())
                continue
            block = Block(type or "hr", event.start, _trimmed(text, event), text)
            block.detail = int(event.detail["level"][1]) if type == "header" else event.detail
            top.children.append(block)
            stack += [block] if type else []
            if len(stack) > 2 * MAX_NESTING:
                raise InvalidError(
                    "input_too_large", f"it is nested more than {MAX_NESTING} levels deep"
                )
        elif type and event.step == "End" and not depth:
            stack.pop()
        else:
            if type:
                depth += 1 if event.step == "Start" else -1
            _add_inline(_holder(top, event), event, links)
    _add_definitions(document)
    _close(document)
    return document


def _events(text: str, start: int) -> Iterator[MarkdownEvent]:
    body = text[start:]
    if body.isascii():
        return events(body, start)
    at = array("L", accumulate(body.encode().translate(_STARTS_A_CHARACTER), initial=start))
    return (MarkdownEvent(*event[:3], at[event.start], at[event.end]) for event in events(body))


def _trimmed(text: str, event: MarkdownEvent) -> int:
    end = event.end
    while end > event.start and text[end - 1] in " \t\r\n":
        end -= 1
    return end


def _holder(top: Block, event: MarkdownEvent) -> Block:
    """The block that takes an inline event. A tight list's bare text is given a paragraph."""
    if top.type not in CONTAINERS:
        return top
    last = top.children[-1] if top.children else None
    if last is None or last.detail != "tight":
        is_escaped = event.step == "Text" and top.source[event.start - 1] == "\\"
        last = Block("paragraph", event.start - is_escaped, event.end, top.source)
        last.detail = "tight"
        top.children.append(last)
    last.end = max(last.end, event.end)
    return last


def _add_inline(block: Block, event: MarkdownEvent, links: list[tuple[MarkdownEvent, int]]) -> None:
    if event.step == "Start" and event.name in ("Link", "Image"):
        links.append((event, len(block.inlines) + 1))
    elif event.step == "End" and event.name in ("Link", "Image") and links:
        opening, first = links.pop()
        block.anchors.append(_anchor(block.source, opening, block.inlines[first:]))
    block.inlines.append(event)


def _anchor(source: str, opening: MarkdownEvent, inside: list[MarkdownEvent]) -> Anchor:
    is_image = opening.name == "Image"
    start = end = opening.start + len("![" if is_image else "[")
    if inside:
        start, end = inside[0].start, max(event.end for event in inside)
    label = (start - 1 if source[start - 1] == "\\" else start, end)
    detail, closing = opening.detail, opening.end
    form = variant(detail["link_type"])[0]
    # The parser's range for `[name][]` leaves out the second pair of brackets.
    if form == "Collapsed" and not source.endswith("[]", 0, closing):
        closing += len("[]")
    return Anchor(form, is_image, detail["dest_url"], opening.start, closing, label, detail["id"])


def _add_definitions(document: Block) -> None:
    """Add link definitions, which make no events, from the gaps between the other blocks."""
    text, blocks = document.source, []
    position = document.start
    for block in [*document.children, None]:
        gap = text[position : block.start if block else len(text)]
        if gap.strip():
            start = position + len(gap) - len(gap.lstrip())
            blocks.append(Block("definition", start, start + len(gap.strip()), text))
        if block:
            blocks.append(block)
            position = max(position, block.end)
    document.children = blocks


def _close(container: Block) -> None:
    flow = container.children
    if flow and container.type in ("list", "item"):
        trailing = container.source[flow[-1].end : container.end].strip(" \t\r\n>")
        # The parser's range for a list takes in link definitions that follow it.
        if container.type == "list" or not trailing:
            container.end = flow[-1].end
    if container.type == "item" and flow and flow[0].type == "paragraph":
        first, *flow = flow
        container.inlines, container.anchors = first.inlines, first.anchors
    container.children = []
    sections: list[Block] = []
    for block in flow:
        block.flow = flow
        if block.type == "paragraph" and _is_inclusion(block):
            block.type = "ref"
        while block.type == "header" and sections and sections[-1].level >= block.level:
            sections.pop()
        block.parent = sections[-1] if sections else container
        block.parent.children.append(block)
        if block.type == "header":
            sections.append(block)


def _is_inclusion(paragraph: Block) -> bool:
    """Whether a paragraph is one link to another page, and nothing else."""
    if len(paragraph.anchors) != 1:
        return False
    anchor = paragraph.anchors[0]
    is_alone = (anchor.start, anchor.end) == (paragraph.start, paragraph.end)
    link = anchor.link if is_alone else None
    return link is not None and not link.is_url
