"""Read a page's title, provenance, citations and links from its text."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import get_args

from kenning.markdown.blocks import Block, parse_blocks
from kenning.markdown.frontmatter import FrontMatter, read_front_matter
from kenning.markdown.links import Link
from kenning.markdown.parser import headings
from kenning.markdown.source_entries import HASH_PREFIX, read_entry
from kenning.markdown.unparsed_links import page_anchors
from kenning.markdown.yaml_values import YamlProblem
from kenning.model.entities import Declared
from kenning.model.errors import InvalidError
from kenning.model.records import NamedTuple

CITATION = re.compile(HASH_PREFIX + "([0-9a-f]{64})")
_PROVENANCES = get_args(Declared)
#: Each group is atomic, so that markers which lead nowhere cost one pass.
_CONFLICT = re.compile(r"(?ms)(?>(.*?)^<{7} )(?>.*?^={7}\r?\n).*?^>{7} ")


class ParsedPage(NamedTuple):
    front: FrontMatter
    title: str | None
    heading: str | None
    provenance: tuple[Declared, ...]
    source_hashes: tuple[str, ...]
    aliases: list[str]
    links: tuple[Link, ...]
    problem: YamlProblem | None


def parse_page(text: str, parse: Callable[[str, int], Block] = parse_blocks) -> ParsedPage:
    front = read_front_matter(text)
    problem = front.problem
    try:
        document = parse(text, front.body_start)
    except InvalidError as error:
        document = parse_blocks(text[: front.body_start], front.body_start)
        problem = YamlProblem(1, 1, error.message)
    first = next((block for block in document.children if not is_comment(block)), None)
    heading = first.plain if first and first.type == "header" else None
    citations = map(read_entry, front.texts("sources"))
    declared = front.texts("provenance")
    return ParsedPage(
        front=front,
        title=front.text("title") or heading or None,
        heading=heading or None,
        provenance=tuple(name for name in _PROVENANCES if name in declared),
        source_hashes=tuple(dict.fromkeys(entry.content_hash for entry in citations if entry)),
        aliases=front.texts("aliases") + front.texts("alias"),
        links=tuple(link for _, link in _links(document)),
        problem=problem,
    )


def body_blocks(text: str) -> Block:
    return parse_blocks(text, read_front_matter(text).body_start)


def is_comment(block: Block) -> bool:
    return block.type == "html" and block.text.startswith("<!--")


def merge_conflict_line(text: str) -> int | None:
    """Where Git's conflict markers start, if the text has them."""
    match = _CONFLICT.match(text) if ">>>>>>> " in text else None
    return match[1].count("\n") + 1 if match else None


def title_of(text: str) -> str | None:
    """The title in the front matter, or else the heading that the document opens with."""
    front = read_front_matter(text)
    found = headings(text[front.body_start :].lstrip("\r\n")[:2000])
    return front.text("title") or (found[0].title if found and found[0].line == 1 else None)


def listed_links(document: Block) -> set[Link]:
    """The links that are each the whole text of a list item."""
    return {link for block, link in _links(document) if is_listed_link(block)}


def is_listed_link(block: Block) -> bool:
    if block.type != "item" or len(block.anchors) != 1:
        return False
    anchor = block.anchors[0]
    return all(anchor.start <= event.start < anchor.end for event in block.inlines)


def _links(document: Block) -> Iterator[tuple[Block, Link]]:
    blocks = [document, *document]
    starts = [0, *(block.start for block in blocks[1:])]
    line, position = 1, 0
    for anchor in page_anchors(document):
        if link := anchor.link:
            block = blocks[bisect_right(starts, anchor.start) - 1]
            line += document.source.count("\n", position, anchor.start)
            position = anchor.start
            section = "".join(f"{title}\n" for title in block.path)
            yield block, link._replace(line=line, is_inclusion=block.type == "ref", section=section)
