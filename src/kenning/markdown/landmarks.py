"""The places in a page that a link's fragment can name: headings, and blocks with a `^mark`."""

import re
import unicodedata
from collections import Counter

from kenning.markdown.blocks import Block
from kenning.markdown.fragments import content_start, source_of

_BLOCK_MARK = re.compile(r"(?:^|\s)(\^[A-Za-z0-9-]+)\Z")
_HEADING_ID = re.compile(r"\{(?::?\s*|/\*\s*)#([^\s}*]+)[^}]*\}\Z")


class Landmarks:
    """Resolves fragments: to a heading by its words (Obsidian) or slug (GitHub), or a `^mark`."""

    def __init__(self, document: Block) -> None:
        self._exact: dict[str, Block] = {}
        self._by_letters: dict[str, Block] = {}
        repeats: Counter[str] = Counter()
        for block in document:
            if block.type == "header":
                stated = _HEADING_ID.search(block.plain)
                self._exact.setdefault((stated[1] if stated else block.plain).lower(), block)
                letters = _letters(block.plain)
                # GitHub numbers the headings that repeat an earlier one.
                self._by_letters.setdefault(f"{letters}{repeats[letters] or ''}", block)
                repeats[letters] += 1
            elif block.type in ("paragraph", "item") and (mark := _BLOCK_MARK.search(block.text)):
                self._exact.setdefault(mark[1].lower(), _marked(block, mark[1]))

    def get(self, fragment: str) -> Block | None:
        name = fragment.rpartition("#")[2].strip().lower()
        if name in self._exact or name.startswith("^") or not _letters(name):
            return self._exact.get(name)
        return self._by_letters.get(_letters(name))


def slugs_of(document: Block, *, is_ascii: bool = False) -> dict[Block, str]:
    """The fragment that GitHub gives each heading or, if `is_ascii`, that MkDocs does."""
    slugs = {}
    repeats: Counter[str] = Counter()
    for header in (block for block in document if block.type == "header"):
        slug = re.sub(r"[^\w -]", "", header.plain.lower()).replace(" ", "-")
        if is_ascii:
            slug = unicodedata.normalize("NFKD", slug).encode("ascii", "ignore").decode()
            slug = re.sub("-+", "-", slug).strip("-")
        stated = _HEADING_ID.search(header.plain)
        numbered = f"{slug}{'_' if is_ascii else '-'}{repeats[slug]}" if repeats[slug] else slug
        slugs[header] = stated[1] if stated else numbered
        repeats[slug] += 1
    return slugs


def text_at(landmark: Block) -> str:
    """The text that an embed of this heading or block shows."""
    if landmark.type == "item":
        return source_of(landmark, content_start(landmark))
    return source_of(landmark, end=landmark.extent)


def _letters(name: str) -> str:
    """What every tool's slug keeps of a title. MkDocs drops accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.lower())))


def _marked(block: Block, mark: str) -> Block:
    """The block that a mark names. A lone mark belongs to the table, list or quote before it."""
    position = block.flow.index(block) if block.text == mark else 0
    return block.flow[position - 1] if position else block
