"""Add text, citations and hub links to pages. The hub `AREA` includes the pages under `AREA/`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from kenning.markdown.blocks import Block
from kenning.markdown.editing import Editor, add_to_section
from kenning.markdown.frontmatter import read_front_matter, set_fields
from kenning.markdown.parsed_page import body_blocks
from kenning.markdown.source_entries import HASH_PREFIX
from kenning.pages.page_set import PageSet, blocks_of
from kenning.pages.query.updates import edited_text
from kenning.pages.refactor.linking import Linker, escaped
from kenning.pages.rewrites import PageRewrite


def title_block(document: Block) -> Block:
    """The heading that a page opens with, or else the document itself."""
    first = document.children[0] if document.children else document
    return first if first.type == "header" and first.level == 1 else document


def body_text(text: str) -> str:
    """A page's text without its front matter and its title."""
    document = body_blocks(text)
    title = title_block(document)
    return text[document.start if title is document else title.end :].strip()


def says(text: str, words: str) -> bool:
    """Whether a text has these very paragraphs. "Never use tabs" doesn't say "use tabs"."""
    return _paragraphs(words) <= _paragraphs(text)


def _paragraphs(text: str) -> set[str]:
    return {" ".join(_wording(block).split()) for block in body_blocks(text)} - {""}


def _wording(block: Block) -> str:
    """A block's text, or the source of an inclusion or a definition, which has no text."""
    is_textless = block.type in ("ref", "definition")
    return block.source[block.start : block.end] if is_textless else block.text


def with_addition(key: str, text: str, words: str) -> str:
    if says(text, words):
        return text
    document = blocks_of(key, text)
    editor = Editor(document)
    add_to_section(editor, title_block(document), words)
    return edited_text(key, editor)


def with_sources(key: str, text: str, hashes: Iterable[str]) -> str:
    known = read_front_matter(text).texts("sources")
    entries = list(dict.fromkeys([*known, *(HASH_PREFIX + hash for hash in hashes)]))
    return text if entries == known else set_fields(text, {"sources": entries}, f"{key}.md")


def area_of(key: str) -> str:
    return key.rpartition("/")[0]


def areas(page_set: PageSet) -> dict[str, list[str]]:
    """The keys in each folder, whether it has a hub or not."""
    members = defaultdict(list)
    for key in sorted(page_set.keys):
        members[area_of(key)].append(key)
    return {area: keys for area, keys in members.items() if area}


def not_included(page_set: PageSet, hub: str, keys: list[str]) -> list[str]:
    included = {edge.key for edge in page_set.edges([hub], "includes")[hub]}
    return [key for key in keys if key not in included and key != hub]


def hub_links(page_set: PageSet, titles: Mapping[str, str]) -> Iterator[PageRewrite]:
    """Add links to these pages, which needn't exist yet, to those of their hubs that exist."""
    for hub in sorted(page_set.existing({area_of(key) for key in titles})):
        members = {key: title for key, title in titles.items() if area_of(key) == hub}
        yield from include_in_hub(page_set, hub, members)


def include_in_hub(
    page_set: PageSet, hub: str, titles: Mapping[str, str], title: str = ""
) -> Iterator[PageRewrite]:
    """Make a hub include pages. If the hub doesn't exist, create it under `title`."""
    linker = Linker(page_set, added=tuple(titles.keys() - page_set.existing(titles.keys())))
    keys = not_included(page_set, hub, list(titles))
    links = "\n\n".join(linker.link(hub, key, titles[key]) for key in keys)
    if not links:
        return
    if not page_set.existing([hub]):
        yield PageRewrite(hub, f"# {escaped(title or hub)}\n\n{links}\n")
        return
    document = page_set.blocks(hub)
    editor = Editor(document)
    add_to_section(editor, title_block(document), links)
    yield PageRewrite(hub, edited_text(hub, editor))
