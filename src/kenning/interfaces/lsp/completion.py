"""Complete links. What has been typed picks the style: `[`, `[[`, or a bare word."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from lsprotocol import types

from kenning.interfaces.lsp.open_page import OpenPage
from kenning.markdown.landmarks import slugs_of
from kenning.markdown.links import Link
from kenning.model.settings_schema import LinkFormat
from kenning.pages.refactor.linking import Linker, written_path

_MOST_ITEMS = 50
_LONGEST_TYPED = 200
_HEADING = re.compile(
    r"(?:\[\[(?P<wiki>[^\[\]#|]*)|\]\((?P<path>[^()#\s]*))#(?P<typed>[^\[\]()|]*)\Z"
)
_PATH = re.compile(r"\]\((?P<typed>[^()\s:]*)\Z")
_PAGE = re.compile(
    r"(?:(?<![\\\]])(?P<opening>\[\[?)(?!\^)(?P<typed>[^\[\]|]*)|(?P<word>[\w/-]*))\Z"
)
#: In front matter a bracket starts a list, unless it is in quotes.
_IN_FIELD_LINK = re.compile(r"""["']\[\[[^\[\]]*\Z""")
_IN_IMAGE = re.compile(r"!\[[^\[\]]*(?:\]\([^()]*)?\Z")

# What follows the cursor and is replaced too: the rest of an old destination, and the closing
# brackets that an editor may have typed already.
_REST_OF_HEADING = re.compile(r"[^\[\]()|]*(?=\]\]|\|)|[^\[\]()\s]*(?=\))")
_REST_OF_PATH = re.compile(r"[^\[\]()\s#]*(?=[)#])")
_REST_OF_OPENING = {
    "[": re.compile(r"[^\[\]]*\](?=\()|\]"),
    "[[": re.compile(r"[^\[\]|#]*\]\]|\]"),
}


class _Offer(NamedTuple):
    label: str
    detail: str
    text: str


def complete(page: OpenPage, params: types.CompletionParams) -> types.CompletionList:
    offset = page.lines.offset(params.position)
    offers, start, end = _offers_at(page, offset) or (iter(()), offset, offset)
    place = page.lines.range(start, end)
    items = [
        types.CompletionItem(
            offer.label,
            kind=types.CompletionItemKind.Reference,
            detail=offer.detail,
            # These two keep the editor from filtering and sorting the items again.
            filter_text=f"{page.text[start:offset]} {offer.label}",
            sort_text=f"{rank:03}",
            text_edit=types.TextEdit(place, offer.text),
        )
        for rank, offer in enumerate(islice(offers, _MOST_ITEMS))
    ]
    return types.CompletionList(is_incomplete=True, items=items)


def _offers_at(page: OpenPage, offset: int) -> tuple[Iterator[_Offer], int, int] | None:
    """Return the completions at an offset, with the start and end of the text they replace."""
    line_start, line_end = page.lines.line_around(offset)
    before = page.text[max(line_start, offset - _LONGEST_TYPED) : offset]
    after = page.text[offset:line_end]
    if any(block.type == "code" for block in page.blocks_at(offset)) or before.count("`") % 2:
        return None
    if offset < page.document.start and not _IN_FIELD_LINK.search(before):
        return None
    if _IN_IMAGE.search(before):
        return None
    if match := _HEADING.search(before):
        end = offset + _length(_REST_OF_HEADING, after)
        return _headings(page, match), offset - len(match["typed"]), end
    if match := _PATH.search(before):
        end = offset + _length(_REST_OF_PATH, after)
        return _paths(page, match["typed"]), offset - len(match["typed"]), end
    if match := _PAGE.search(before):
        opening = match["opening"] or ""
        end = offset + _length(_REST_OF_OPENING[opening], after) if opening else offset
        if not page.text.startswith("(", end):  # or it is the text of a whole link
            typed = match["typed"] or match["word"] or ""
            return _links(page, opening, typed), offset - len(match[0]), end
    return None


def _length(rest: re.Pattern[str], after: str) -> int:
    match = rest.match(after)
    return match.end() if match else 0


def _matching(page: OpenPage, typed: str) -> list[str]:
    found = page.store.titles.matching(page.page_set, typed)
    keys = list(islice((key for key in found if key != page.key), _MOST_ITEMS))
    page.page_set.load(keys)
    return keys


def _links(page: OpenPage, opening: str, typed: str) -> Iterator[_Offer]:
    page_set, linker = page.page_set, Linker(page.page_set)
    if not opening and len(typed) < page_set.settings.completion.min_prefix_length:
        return
    if opening == "[" and typed == " ":
        return  # a task's box
    styles: dict[str, LinkFormat] = {"[": "markdown", "[[": "wiki"}
    for key in _matching(page, typed):
        title = page_set.title(key)
        yield _Offer(title, key, linker.link(page.key, key, title, styles.get(opening)))


def _paths(page: OpenPage, typed: str) -> Iterator[_Offer]:
    options = page.page_set.settings.markdown
    is_absolute = typed.startswith("/") or options.refs_path == "absolute"
    for key in _matching(page, posixpath.normpath(f"/{typed}").strip("/").removesuffix(".md")):
        path = written_path(page.key, key, options.refs_extension, is_absolute=is_absolute)
        if page.page_set.view.conventions.tool.ending:  # a site follows only its own style
            path = Linker(page.page_set).destination(page.key, key)
        yield _Offer(page.page_set.title(key), key, path)


def _headings(page: OpenPage, match: re.Match[str]) -> Iterator[_Offer]:
    is_wiki = match["wiki"] is not None
    written = match["wiki"] if is_wiki else unquote(match["path"])
    name = re.sub(r"\.mdx?\Z|(?<=.)/\Z", "", written)
    link = Link("wiki" if is_wiki else "markdown", name, ending=written.removeprefix(name))
    is_ascii = page.page_set.view.conventions.tool.has_ascii_slugs
    for key in page.page_set.link_candidates(page.key, link)[:1] if name else [page.key]:
        for header, slug in slugs_of(page.page_set.blocks(key), is_ascii=is_ascii).items():
            if match["typed"].lower() in f"{header.plain.lower()} {slug}":
                words = " ".join(re.sub(r"[#|\[\]^]", " ", header.plain).split())
                yield _Offer(header.plain, key, words if is_wiki else slug)
