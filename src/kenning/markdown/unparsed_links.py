"""Links that Markdown's parser doesn't report: in HTML tags, front matter and definitions."""

import re
from collections.abc import Iterator

from kenning.markdown.anchors import Anchor
from kenning.markdown.blocks import Block

_ATTRIBUTE = re.compile(r"""\s(?:src|href)\s*=\s*(["'])(?P<value>[^"'<>\n]+)\1""", re.IGNORECASE)
_DEFINITION = re.compile(
    r"^[ \t]*\[(?!\^)(?:[^\[\]\\]|\\.)+\]:\s*(?:<(?P<bracketed>[^>\n]+)>|(?P<bare>[^\s<]\S*))", re.M
)
_FIELD_LINK = re.compile(
    r"""(["'])(?P<link>!?\[\[(?P<destination>[^\[\]|\n]+)(?:\|(?P<label>[^\[\]\n]*))?\]\])\1"""
)


def unparsed_anchors(document: Block) -> Iterator[Anchor]:
    yield from _attribute_anchors(document)
    yield from field_anchors(document)
    yield from _definition_anchors(document)


def _definition_anchors(document: Block) -> Iterator[Anchor]:
    """Each link definition that nothing uses. One in use is reached through its links."""
    text = document.source
    used = {anchor.path_range(text) for block in document for anchor in block.anchors}
    for block in (child for child in document if child.type == "definition" and not child.children):
        for match in _DEFINITION.finditer(text, block.start, block.end):
            path = match["bracketed"] or match["bare"]
            start = match.start("bracketed" if match["bracketed"] else "bare")
            anchor = Anchor("Definition", False, path, start, match.end(), (start, start), "")
            if anchor.path_range(text) not in used:
                yield anchor


def _attribute_anchors(document: Block) -> Iterator[Anchor]:
    """Each `src` and `href`."""
    for block in document:
        tags = [(event.start, event.end) for event in block.inlines if event.step == "InlineHtml"]
        if block.type == "html":
            tags = [(block.start, block.end)]
        for span in tags:
            for match in _ATTRIBUTE.finditer(document.source, *span):
                start, end = match.span("value")
                yield Anchor("Attribute", False, match["value"], start, end, (start, start), "")


def field_anchors(document: Block) -> Iterator[Anchor]:
    """Each value that is one wiki link in quotes, as Obsidian writes its properties."""
    for match in _FIELD_LINK.finditer(document.source, 0, document.start):
        destination = match["destination"]
        if match[1] == "'":
            destination = destination.replace("''", "'")
        label = match.span("label" if match["label"] else "destination")
        yield Anchor("WikiLink", False, destination, *match.span("link"), label, "")
