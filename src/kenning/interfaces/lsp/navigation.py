"""Going from page to page: definitions, backlinks, inlay hints and the search for a page."""

import os
import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

from lsprotocol import types

from kenning.facts.fact_lookup import find_fact
from kenning.interfaces.lsp.open_page import OpenPage, OpenStore, Ruler, anchors_of
from kenning.markdown.anchors import Anchor
from kenning.markdown.blocks import Block
from kenning.markdown.landmarks import Landmarks, text_at
from kenning.markdown.parsed_page import CITATION, body_blocks
from kenning.model.entities import Citation, Fact, Source
from kenning.pages.page_set import PageSet
from kenning.pages.query.selection import fused
from kenning.pages.refactor.linking import escaped
from kenning.pages.supporting_passages import claims_in, closest_quote, opening_quote
from kenning.sources.freshness import FreshnessChecker
from kenning.text.fences import fenced
from kenning.text.secrets import mask_live_secrets

# MERGED: The shape of one text: its headings, and what can be folded. These need no store.

_FOLDING = ("header", "item", "quote", "code", "table", "html")


def symbols(ruler: Ruler) -> list[types.DocumentSymbol]:
    return list(_symbols(ruler, body_blocks(ruler.text)))


def _symbols(ruler: Ruler, parent: Block) -> Iterator[types.DocumentSymbol]:
    for block in parent.children:
        if block.type in ("header", "ref"):
            yield types.DocumentSymbol(
                block.plain or ruler.text[block.start : block.end],  # a name may not be blank
                types.SymbolKind.String if block.type == "header" else types.SymbolKind.File,
                ruler.range(block.start, block.extent),
                ruler.range(block.start, block.end),
                children=list(_symbols(ruler, block)),
            )


def flattened(
    uri: str, found: list[types.DocumentSymbol], container: str | None = None
) -> Iterator[types.SymbolInformation]:
    """For an editor that takes no tree."""
    for each in found:
        location = types.Location(uri, each.range)
        yield types.SymbolInformation(location, each.name, each.kind, container_name=container)
        yield from flattened(uri, list(each.children or ()), each.name)


def folds(ruler: Ruler) -> list[types.FoldingRange]:
    document = body_blocks(ruler.text)
    spans = [(0, max(0, document.start - 1))]
    spans += ((each.start, each.extent) for each in document if each.type in _FOLDING)
    lines = dict.fromkeys((ruler.line_of(start), ruler.line_of(end)) for start, end in spans)
    return [types.FoldingRange(first, last) for first, last in lines if last > first]


# MERGED: Hover: a preview of the page that a link leads to, or the evidence for what stands there.

_FACT_ID = re.compile(r"\bfact_[0-9a-f]{12}\b")
_PREVIEW_CHARACTERS = 2000
_MOST_QUOTES = 3
_FRESHNESS = {
    "current": "unchanged",
    "moved": "these lines have moved",
    "changed": "**these lines have changed since**",
    "missing": "**the file is gone**",
}


def hover(focus: OpenPage, params: types.HoverParams) -> types.Hover | None:
    offset = focus.ruler.offset(params.position)
    anchor = focus.anchor_at(offset)
    if anchor and (key := focus.target_of(anchor)):
        parts, place = [_preview(focus, key, anchor)], focus.ruler.range(anchor.start, anchor.end)
    else:
        fact = _fact_at(focus, offset)
        parts = [f"{escaped(fact.statement)}\n\n*{fact.kind}, {fact.status}*"] if fact else []
        parts += (_quoted(focus, each) for each in cited_at(focus, offset)[:_MOST_QUOTES])
        place = None
    content = types.MarkupContent(types.MarkupKind.Markdown, mask_live_secrets("\n\n".join(parts)))
    return types.Hover(content, place) if parts else None


def cited_at(focus: OpenPage, offset: int) -> list[Citation]:
    """A fact's own quotes, or else the words of the page's sources that are closest."""
    if fact := _fact_at(focus, offset):
        return list(fact.citations)
    view = focus.library.view
    if match := _match_at(CITATION, focus, offset):
        source = view.first(Source, content_hash=match[1])
        found = source and (
            closest_quote(view, [source], claims_in(focus.document)) or opening_quote(view, source)
        )
    else:
        page = focus.library.parsed.get(focus.key)
        cited = (
            (view.first(Source, content_hash=each) for each in page.source_hashes) if page else ()
        )
        found = closest_quote(view, filter(None, cited), claims_in(focus.blocks_at(offset))[:1])
    return [found] if found else []


def _match_at(pattern: re.Pattern[str], focus: OpenPage, offset: int) -> re.Match[str] | None:
    matches = pattern.finditer(focus.text, *focus.ruler.line_around(offset))
    return next((each for each in matches if each.start() <= offset <= each.end()), None)


def _fact_at(focus: OpenPage, offset: int) -> Fact | None:
    view, match = focus.library.view, _match_at(_FACT_ID, focus, offset)
    return (
        find_fact(view, match[0]) if match and view.recallable_version("fact", match[0]) else None
    )


def _quoted(focus: OpenPage, citation: Citation) -> str:
    checker = FreshnessChecker(focus.library.view, focus.library.workspace.location)
    checked, freshness = checker.check(citation)
    note = _FRESHNESS[freshness] if freshness else f"said by the {escaped(citation.role or 'user')}"
    return f"{escaped(checked.place)}, {note}\n\n{fenced(citation.quote or '')}"


def _preview(focus: OpenPage, key: str, anchor: Anchor) -> str:
    part = Landmarks(focus.library.blocks(key)).get(anchor.fragment) if anchor.fragment else None
    text = text_at(part) if part else focus.library.body(key)
    if len(text) > _PREVIEW_CHARACTERS:
        text = text[:_PREVIEW_CHARACTERS].rsplit("\n\n", 1)[0] + "\n\n…"
    return text or f"*{escaped(key)} is empty*"


# MERGED: Going from page to page: definitions, backlinks, inlay hints and the search for a page.

_MOST_SYMBOLS = 100
_MOST_PARENTS = 3


def definition(focus: OpenPage, params: types.DefinitionParams) -> types.Location | None:
    offset = focus.ruler.offset(params.position)
    anchor = focus.anchor_at(offset)
    if anchor is None:
        cited = next(iter(cited_at(focus, offset)), None)
        location = focus.library.workspace.location
        return cited and _file(focus.shelf, location.on_disk(cited.path), cited.lines[0] - 1)
    if key := focus.target_of(anchor):
        part = (
            Landmarks(focus.library.blocks(key)).get(anchor.fragment) if anchor.fragment else None
        )
        return focus.shelf.location(key, part.start if part else 0)
    return _file(focus.shelf, _path_in(focus.key, anchor)) if anchor.is_local else None


def _path_in(origin: str, anchor: Anchor) -> str:
    path = unquote(anchor.destination.partition("#")[0])
    return posixpath.join(posixpath.dirname(origin), path).lstrip("/")


def _file(shelf: OpenStore, path: str, line: int = 0) -> types.Location | None:
    position = types.Position(line, 0)
    is_there = os.path.isfile(os.path.join(shelf.folder, path))
    return (
        types.Location(shelf.file_uri(path), types.Range(position, position)) if is_there else None
    )


def references(focus: OpenPage, params: types.ReferenceParams) -> list[types.Location]:
    """The links to the page under the cursor or, anywhere else, to this one."""
    shelf, library = focus.shelf, focus.library
    key = focus.target_of(focus.anchor_at(focus.ruler.offset(params.position))) or focus.key
    origins = sorted({each.origin for each in library.follower.entering([key])})
    return [location for origin in origins for location in _links(OpenPage(shelf, origin), key)]


def _links(origin: OpenPage, key: str) -> Iterator[types.Location]:
    for anchor in anchors_of(origin.document):
        if anchor.link and origin.target_of(anchor) == key:
            place = origin.ruler.range(anchor.start, anchor.end)
            yield types.Location(origin.shelf.uri(origin.key), place)


def inlay_hints(focus: OpenPage, params: types.InlayHintParams) -> list[types.InlayHint]:
    """By the title, what includes the page and how many refer to it. By an inclusion, the same."""
    library, key = focus.library, focus.key
    inclusions = {
        each: focus.target_of(each.anchors[0]) for each in focus.document if each.type == "ref"
    }
    parents = library.edges({key, *filter(None, inclusions.values())}, "includedBy")
    referrers = library.edges([key], "referencedBy")[key]
    labels = _parent_labels(library, [edge.key for edge in parents[key]])
    labels += [f"‹{len(referrers)}›"] if referrers else []
    title = next(iter(focus.document), focus.document)
    hints = [(focus.ruler.line_around(title.start)[1], labels)]
    for block, target in inclusions.items():
        others = [edge.key for edge in parents[target] if edge.key != key] if target else []
        hints.append((block.end, _parent_labels(library, others)))
    start, end = map(focus.ruler.offset, (params.range.start, params.range.end))
    return [
        types.InlayHint(focus.ruler.position(offset), " ".join(labels), padding_left=True)
        for offset, labels in hints
        if labels and start <= offset <= focus.ruler.line_around(end)[1]
    ]


def _parent_labels(library: PageSet, keys: list[str]) -> list[str]:
    labels = [f"↖{library.title(key)}" for key in keys[:_MOST_PARENTS]]
    return labels + [f"+{len(keys) - _MOST_PARENTS}"] * (len(keys) > _MOST_PARENTS)


def page_symbols(
    shelf: OpenStore, query: str, by_words: list[str]
) -> list[types.SymbolInformation]:
    """Pages by the letters of their names, and by the words in them."""
    by_name = islice(shelf.titles.matching(shelf.library, query), _MOST_SYMBOLS)
    keys = fused([by_name, by_words[:_MOST_SYMBOLS]])[:_MOST_SYMBOLS]
    shelf.library.load(keys)
    top = types.Range(types.Position(0, 0), types.Position(0, 0))
    return [
        types.SymbolInformation(
            types.Location(shelf.uri(key), top),
            shelf.library.title(key),
            types.SymbolKind.File,
            container_name=key,
        )
        for key in keys
    ]
