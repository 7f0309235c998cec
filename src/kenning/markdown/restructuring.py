"""Restructure Markdown: reorder and convert lists, and carry link definitions with moved text."""

import re
from collections.abc import Iterable
from itertools import count

from kenning.markdown.blocks import Block, parse_blocks
from kenning.markdown.editing import Splice, spliced
from kenning.markdown.fragments import (
    BLANK_LINE,
    DEEPEST_HEADING,
    content_start,
    item_of,
    marker_of,
    source_of,
)

_BRACKETED = re.compile(r"\[([^\[\]]+)\]")
_START = re.compile(r"\n+(?= {0,3}\[[^\]\n]+\]:)")


def _definitions(document: Block) -> dict[str, str]:
    """A document's link and footnote definitions, by their names in lower case."""
    blocks = (source_of(block) for block in document if block.type == "definition")
    found = (definition for block in blocks for definition in _START.split(block))
    return {definition.strip().partition("]")[0][1:].lower(): definition for definition in found}


def with_definitions(text: str, origin: Block) -> str:
    """A part of a document, with copies of the definitions that it uses."""
    unused = {
        name: definition
        for name, definition in _definitions(origin).items()
        if definition not in text
    }
    parts = [text]
    for part in parts:  # which grows, since a footnote may use a definition too
        names = _BRACKETED.findall(part.lower())
        parts += [unused.pop(name) for name in names if name in unused]
    return "\n\n".join(parts)


def fitted_among(text: str, host: Block) -> str:
    """Drop the definitions that `host` has already, and rename those that it has otherwise."""
    theirs, document = _definitions(host), parse_blocks(text)
    own = _definitions(document)
    splices = []
    for name in own.keys() & theirs.keys():
        start = text.rindex(own[name])
        if own[name] == theirs[name]:
            splices.append(Splice(start, start + len(own[name]), ""))
            continue
        numbered = (f"{name}-{number}" for number in count(2))
        new = next(
            candidate for candidate in numbered if candidate not in own and candidate not in theirs
        )
        splices.append(Splice(text.index("[", start), text.index("]", start), f"[{new}"))
        for block in document:
            notes = (event for event in block.inlines if event.step == "FootnoteReference")
            splices += [
                Splice(note.start, note.end, f"[{new}]")
                for note in notes
                if f"^{note.name.lower()}" == name
            ]
            links = (anchor for anchor in block.anchors if anchor.name.lower() == name)
            splices += [Splice(link.label[1], link.end, f"][{new}]") for link in links]
    return spliced(text, splices).rstrip("\n")


def is_numbered(listing: Block) -> bool:
    return listing.detail is not None


def sorted_list(listing: Block, *, reverse: bool) -> str:
    """Sort a list by its items' own text, ignoring case. Nested blocks go with their item."""
    items = sorted(listing.children, key=lambda item: item.plain.casefold(), reverse=reverse)
    return _joined(listing, map(_content, items), marker_of(listing.children[0])["mark"])


def remarked(listing: Block, first_mark: str) -> str:
    """Rewrite a list with a bullet such as `-`, or numbered from a mark such as `1.`."""
    return _joined(listing, map(_content, listing.children), first_mark)


def as_sections(listing: Block) -> str:
    """Turn a list into sections: each item's text becomes a heading over what it holds."""
    hashes = "#" * min(listing.level + 1, DEEPEST_HEADING)
    blocks = []
    for item in listing.children:
        box = item.source[slice(*item.task_box)] if item.task_box else ""
        blocks.append(" ".join(filter(None, [hashes, box, item.text])))
        blocks += (source_of(child, end=child.extent) for child in item.children)
    return "\n\n".join(blocks)


def as_list(header: Block, bullet: str) -> str:
    """Turn a section into one list item, with its subsections as a nested list."""
    content = header.text
    for child in header.children:
        if child.type == "header":
            before = child.flow[child.flow.index(child) - 1]
            content += "\n" * (1 if before.type == "header" else 2) + as_list(child, bullet)
        elif child.type != "definition":  # it outlives its section, and stays where it is
            content += "\n\n" + source_of(child)
    return item_of(f"{bullet} ", content)


def _content(item: Block) -> str:
    return source_of(item, content_start(item))


def _joined(listing: Block, contents: Iterable[str], first_mark: str) -> str:
    items = listing.children
    is_loose = len(items) > 1 and BLANK_LINE.search(
        listing.source, items[0].end, content_start(items[1])
    )
    number = first_mark[:-1]
    return ("\n\n" if is_loose else "\n").join(
        item_of(f"{int(number) + offset if number else ''}{first_mark[-1]} ", content).rstrip(" ")
        for offset, content in enumerate(contents)
    )
