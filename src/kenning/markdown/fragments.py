"""Take the text of blocks out of their lists and quotes, and fit it for another place."""

import re
from collections.abc import Collection, Iterator

from kenning.markdown.blocks import Block, parse_blocks
from kenning.text.encoding import unix_lines

_MARKER = re.compile(
    r"[ \t]*(?P<mark>[-*+]|(?P<number>\d{1,9})(?P<dot>[.)]))(?: {1,4}(?! )|[ \t]?)"
)
DEEPEST_HEADING = 6
BLANK_LINE = re.compile(r"\n[ \t>]*\r?\n")


def container_of(block: Block) -> Block:
    """The document, list, item or quote that it stands in."""
    container = block.parent or block
    while container.type == "header" and container.parent:
        container = container.parent
    return container


def flow_of(container: Block) -> list[Block]:
    """Its blocks in order, with no section nested under its heading."""
    return container.children[0].flow if container.children else []


def section_of(block: Block) -> list[Block]:
    """The block and, if it is a heading, the blocks of its section, without their insides."""
    if block.type != "header":
        return [block]
    return [block, *(inner for child in block.children for inner in section_of(child))]


def marker_of(item: Block) -> re.Match[str]:
    marker = _MARKER.search(item.source, item.start)
    assert marker
    return marker


def content_start(item: Block) -> int:
    return marker_of(item).end()


def inner_prefix(container: Block) -> str:
    """What each further line inside a container starts with."""
    if container.type == "document":
        return ""
    if container.type == "list":
        return inner_prefix(container_of(container))
    if container.type == "quote":
        return inner_prefix(container_of(container)) + "> "
    marker = marker_of(container)
    line = container.source[container.source.rfind("\n", 0, marker.end("mark")) + 1 : marker.end()]
    prefix = re.sub(r"[^>\s]", " ", line)
    return prefix + " " if marker.end() == marker.end("mark") else prefix


def start_of(block: Block) -> int:
    """Where it starts with any indentation of its own, such as indented code has."""
    if block.type == "document":
        return block.start
    start = marker_of(block).start("mark") if block.type in ("item", "list") else block.start
    lead = block.source[block.source.rfind("\n", 0, start) + 1 : start]
    surplus = len(lead) - len(inner_prefix(container_of(block)))
    return start - max(0, min(surplus, len(lead) - len(lead.rstrip(" \t"))))


def source_of(block: Block, start: int | None = None, end: int | None = None) -> str:
    """Its text as it would be written outside its containers."""
    width = len(inner_prefix(block if start and block.type == "item" else container_of(block)))
    text = unix_lines(block.source[start or start_of(block) : end or block.end])
    return re.sub(rf"\n[ \t>]{{0,{width}}}", "\n", text) if width else text


def relevelled(text: str, level: int) -> str:
    """The fragment with its outermost headings at `level`, and the others below them."""
    text = unix_lines(text).strip("\n").rstrip()
    document = parse_blocks(text)
    headers = [
        block for block in document if block.type == "header" and container_of(block) is document
    ]
    for header in reversed(headers):
        wanted = min(DEEPEST_HEADING, level + len(list(header.ancestors())))
        if wanted != header.level:
            text = f"{text[: header.start]}{'#' * wanted} {header.text}{text[header.end :]}"
    return text


def as_items(text: str, like: Block, first_offset: int) -> str | None:
    """A fragment's items with the marks of the list that `like` is in. None if it is no list."""
    blocks = parse_blocks(unix_lines(text)).children
    if len(blocks) != 1 or blocks[0].type != "list":
        return None
    marker = marker_of(like)
    lead = like.source[start_of(like) : marker.start("mark")]
    items = []
    for offset, item in enumerate(blocks[0].children, start=first_offset):
        mark = marker["mark"]
        if marker["number"]:
            mark = f"{int(marker['number']) + offset}{marker['dot']}"
        items.append(item_of(f"{lead}{mark} ", source_of(item, content_start(item))))
    return "\n".join(items)


def item_of(marker: str, content: str) -> str:
    return marker + re.sub(r"\n(?!\n)", "\n" + " " * len(marker), content)


def quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n"))


def narrowed(document: Block, chosen: Collection[Block]) -> str:
    """Only the chosen blocks, each as it was typed."""
    text = "\n\n".join(_narrowed(document, chosen))
    return text + "\n" if text else ""


def _narrowed(block: Block, chosen: Collection[Block]) -> Iterator[str]:
    inside = [text for child in block.children for text in _narrowed(child, chosen)]
    if block.type == "list":
        has_items = inside and any(child in chosen for child in block.children)
        yield from ["\n".join(inside)] if has_items else inside
    elif block not in chosen:
        yield from inside
    elif block.type == "quote":
        yield from [quoted("\n\n".join(inside))] if inside else []
    elif block.type == "item":
        end = max((event.end for event in block.inlines), default=0)
        content = source_of(block, content_start(block), end) if end else ""
        for text in inside:
            gap = "\n" if _MARKER.match(text) else "\n\n"
            content = content + gap + text if content else text
        yield item_of(f"{marker_of(block)['mark']} ", content)
    else:
        yield source_of(block)
        yield from inside
