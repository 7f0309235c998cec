"""Format a page in normal form, unless that would change what the page says."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from kenning.markdown.blocks import Block, parse_blocks
from kenning.markdown.fragments import flow_of
from kenning.markdown.frontmatter import read_front_matter
from kenning.markdown.normal_inline import Inline, letters, structure_of, unquoted
from kenning.markdown.parsed_page import merge_conflict_line
from kenning.markdown.parser import MarkdownEvent
from kenning.model.errors import RefusedError
from kenning.model.settings_schema import Formatting
from kenning.text.encoding import unix_lines

_FOREIGN = re.compile(
    r"""
      \A\+\+\+\n (?s:.*?) ^\+\+\+$                           # TOML front matter
    | ^[ \t>]*+ (?:(?:[-+*]|\d+[.)])[ ]+)? (?:
          (\$\$|%%) (?!.*\1) (?s:.*?) \1                     # display math; Obsidian's comments
        | (?:!!!|\?\?\?\+?|===)[ ]["\w].* (?:\n+(?:[ ]{4}|\t).*)*    # MkDocs' boxes and tabs
        | ::: | \{% | :[ ]+\S | [\w-]++::[ ]                 # directives, tags, terms, fields
    )
    """,
    re.MULTILINE | re.VERBOSE,
)
#: For each alignment, how a cell is padded, and the two ends of its rule.
_ALIGNMENTS = {"None": "<  ", "Left": "<:-", "Center": "^::", "Right": ">-:"}
_MARKER = re.compile(r"[ \t>]*(?:[-+*]|\d+[.)])")
_CONTENT_INDENTS = (2, 3, 4)
_SHORTEST_RUN = 3
_LONGEST_RUN = 1000
_MOST_PASSES = 4


def _foreign_spans(document: Block) -> list[tuple[int, int]]:
    """Find other tools' syntax, which the parser takes for prose but whose lines matter."""
    literal = [(block.start, block.end) for block in document if block.type in ("code", "html")]
    spans = []
    position = 0
    while match := _FOREIGN.search(document.source, position):
        start = match.end() - len(match[0].lstrip(" \t>"))
        before = bisect_right(literal, start, key=lambda span: span[0])
        if before and start < literal[before - 1][1]:
            position = literal[before - 1][1]
        else:
            spans.append((start, match.end()))
            position = match.end()
    return spans


def _table(table: Block, formatting: Formatting) -> list[str]:
    """The lines of a table, with its columns lined up."""
    rows: list[list[str]] = []
    surplus: list[str] = []
    inside: list[MarkdownEvent] = []
    end = table.start
    for event in table.inlines:
        if event.step not in ("Start", "End") or not event.name.startswith("Table"):
            inside.append(event)
        elif event.name == "TableCell":
            if event.step == "End":
                rows[-1].append(Inline(table.source, inside, table.anchors, 0).line(formatting))
            inside, end = [], event.end
        elif event.step == "Start":
            rows.append([])
        else:
            # Cells beyond the header's are shown nowhere, but someone wrote them.
            rest = table.source[end : event.end].lstrip("| \t").rstrip()
            surplus.append(f" {rest}" if rest else "")
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    columns = [
        (width, *_ALIGNMENTS[alignment])
        for width, alignment in zip(widths, table.detail, strict=True)
    ]
    head, *body = (
        "".join(
            f"| {cell:{side}{width}} " for cell, (width, side, *_) in zip(row, columns, strict=True)
        )
        + f"|{rest}"
        for row, rest in zip(rows, surplus, strict=True)
    )
    rule = "".join(f"|{left}{'-' * width}{right}" for width, _, left, right in columns)
    return [head, f"{rule}|", *body]


def normalized(text: str, formatting: Formatting) -> str:
    """The page in normal form, with its front matter and its kind of line end as they were."""
    if line := merge_conflict_line(text):
        raise RefusedError("not_normalizable", f"Git's conflict markers start on line {line}")
    start = read_front_matter(text).body_start
    front, body = text[:start], unix_lines(text[start:])
    # The parser reads some blocks differently when their last line has no end.
    ended = body.removesuffix("\n") + "\n"
    normal = _settled(ended, formatting, gap="\n" if front else "")
    if normal == body:
        return text
    result = front + normal.replace("\n", _line_end(text[start:] if "\n" in body else text))
    is_same = letters(normal) == letters(ended) and structure_of(normal) == structure_of(ended)
    if not is_same or read_front_matter(result).body_start != start:
        raise RefusedError("not_normalizable", "its normal form wouldn't read the same")
    return result


def _settled(body: str, formatting: Formatting, gap: str) -> str:
    """Format until nothing changes, since a new layout can allow a further change."""
    for _ in range(_MOST_PASSES):
        lines = "".join(f"{line}\n" for line in _document(parse_blocks(body), formatting))
        before, body = body, gap + lines if lines else ""
        if body == before:
            return body
    raise RefusedError("not_normalizable", "its layout doesn't settle")


def _line_end(text: str) -> str:
    pairs = text.count("\r\n")
    counts = {"\n": text.count("\n") - pairs, "\r\n": pairs, "\r": text.count("\r") - pairs}
    return max(counts, key=counts.__getitem__)


class _Place(NamedTuple):
    formatting: Formatting
    #: How many columns the containers around a block take, and how many of them are quotes.
    indent: int = 0
    quotes: int = 0


def _document(document: Block, formatting: Formatting) -> list[str]:
    spans = _foreign_spans(document)

    def is_foreign(block: Block) -> bool:
        return any(start < block.end and block.start < end for start, end in spans)

    chunks: list[list[str]] = []
    levels: list[int] = []
    for is_kept, group in groupby(flow_of(document), is_foreign):
        blocks = list(group)
        if is_kept:
            start = document.source.rfind("\n", 0, blocks[0].start) + 1
            chunks.append(document.source[start : blocks[-1].end].split("\n"))
            continue
        for header in (block for block in blocks if block.type == "header"):
            levels = [*(level for level in levels if level < header.detail), header.detail]
            header.detail = len(levels)
        chunks += _chunks(blocks, _Place(formatting))
    return _spaced(chunks)


def _spaced(chunks: list[list[str]]) -> list[str]:
    return [line for chunk in chunks for line in ["", *chunk]][1:]


def _chunks(blocks: list[Block], place: _Place) -> Iterator[list[str]]:
    """The lines of each block. Bulleted lists that differed only in their markers become one."""
    for kind, group in groupby(blocks, _list_kind):
        if kind == "bullet":
            yield _list([item for block in group for item in block.children], None, "", place)
        elif kind == "ordered":
            # Only another delimiter lets a list start counting again.
            delimiters = ".)" if place.formatting.ordered_list_token == "." else ")."
            for position, block in enumerate(group):
                yield _list(block.children, block.detail, delimiters[position % 2], place)
        else:
            yield from (_block(block, place) for block in group)


def _list_kind(block: Block) -> str | None:
    return None if block.type != "list" else "bullet" if block.detail is None else "ordered"


def _block(block: Block, place: _Place) -> list[str]:
    formatting = place.formatting
    match block.type:
        case "header":
            title = _inline(block, place).line(formatting)
            closing = "#" if re.search(r"(?:\A|[ \t])#+\Z", title) else ""
            return [" ".join(filter(None, ["#" * block.detail, title, closing]))]
        case "paragraph" | "ref":
            return _inline(block, place).lines(formatting, place.indent)
        case "quote":
            inner = _Place(formatting, place.indent + 2, place.quotes + 1)
            lines = _spaced(list(_chunks(_contents(block, block.start, inner), inner)))
            return [f"> {line}" if line else ">" for line in lines or [""]]
        case "code":
            return _code(block, formatting)
        case "table":
            return _table(block, formatting)
        case "html":
            return block.text.strip(" \t\n").split("\n")
        case "hr":
            return [formatting.rule_token * _run_length(formatting.rule_token_count)]
    lines = block.source[block.start : block.end].split("\n")
    if not place.indent:
        return lines
    return "\n".join(unquoted(line, place.quotes) for line in lines).rstrip("\n").split("\n")


def _run_length(wanted: int) -> int:
    return min(max(wanted, _SHORTEST_RUN), _LONGEST_RUN)


def _inline(block: Block, place: _Place) -> Inline:
    return Inline(block.source, block.inlines, block.anchors, place.quotes)


def _contents(container: Block, start: int, place: _Place) -> list[Block]:
    """A quote's or an item's blocks, with the link definitions that lie between them."""
    source, blocks = container.source, flow_of(container)
    if container.inlines:
        own = _inline(container, place)
        lead = Block("paragraph", own.start, own.end, source)
        lead.inlines, lead.anchors = container.inlines, container.anchors
        blocks = [lead, *blocks]
    contents = []
    for block in [*blocks, None]:
        gap = source[start : block.start if block else container.end]
        if "]:" in gap:
            end = start + len(gap.rstrip(" \t\n>"))
            end += source[end : end + 1] == ">"  # the end of <a destination>
            contents.append(Block("definition", start + gap.index("["), end, source))
        if block:
            contents.append(block)
            start = block.end
    return contents


def _code(block: Block, formatting: Formatting) -> list[str]:
    code = "".join(event.name for event in block.inlines)
    opening = block.source[block.start : block.end].lstrip().partition("\n")[0]
    info = "" if block.detail == "Indented" else opening.lstrip(opening[0]).strip(" \t")
    token = "~" if "`" in info else formatting.code_block_token
    runs = re.findall(rf"^[ \t]*({token}+)", code, re.MULTILINE)
    length = max([_run_length(formatting.code_block_token_count), *(len(run) + 1 for run in runs)])
    lines = code.removesuffix("\n").split("\n") if code else []
    return [f"{token * length} {info}".rstrip(" "), *lines, token * length]


def _list(items: list[Block], first: int | None, delimiter: str, place: _Place) -> list[str]:
    formatting = place.formatting
    least = formatting.ordered_list_content_indent
    markers = [formatting.list_token + " "] * len(items)
    if first is None:
        least = formatting.bullet_list_content_indent
    else:
        step = formatting.increment_ordered_list_bullets
        markers = [f"{first + position * step}{delimiter} " for position in range(len(items))]
    markers = [marker.ljust(least if least in _CONTENT_INDENTS else 0) for marker in markers]
    contents = [_item_contents(item, place) for item in items]
    is_tight = all(map(_is_tight, contents))
    chunks = [_item(*item, place, is_tight) for item in zip(contents, markers, strict=True)]
    return [line for chunk in chunks for line in chunk] if is_tight else _spaced(chunks)


def _item_contents(item: Block, place: _Place) -> list[Block]:
    marker = _MARKER.match(item.source, item.start)
    return _contents(item, marker.end() if marker else item.start, place)


def _is_tight(blocks: list[Block]) -> bool:
    """Whether an item is one block, and perhaps a list that needs no blank line before it."""
    return all(
        block.type == "list"
        and block.detail in (None, 1)
        and bool(block.children[0].inlines or block.children[0].children)
        and blocks[0].type in ("paragraph", "list")
        for block in blocks[1:]
    )


def _item(blocks: list[Block], marker: str, place: _Place, is_tight: bool) -> list[str]:
    inner = place._replace(indent=place.indent + len(marker))
    chunks = list(_chunks(blocks, inner))
    if blocks and blocks[0].type == "hr" and chunks[0][0][0] == marker[0]:
        chunks[0] = ["_" * len(chunks[0][0])]  # or else the marker would be part of the rule
    lines = [line for chunk in chunks for line in chunk] if is_tight else _spaced(chunks)
    if not lines:
        return [marker.rstrip()]
    return [marker + lines[0], *(" " * len(marker) + line if line else "" for line in lines[1:])]
