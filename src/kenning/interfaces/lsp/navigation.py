"""The requests that only read: outline, folding, hover, definition, references and symbols."""

import os
import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

from lsprotocol import types

from kenning.facts.fact_lookup import find_fact
from kenning.interfaces.lsp.open_page import FILE_START, LineIndex, OpenPage, OpenStore
from kenning.markdown.anchors import Anchor
from kenning.markdown.blocks import Block
from kenning.markdown.landmarks import Landmarks, text_at
from kenning.markdown.parsed_page import CITATION, body_blocks
from kenning.markdown.unparsed_links import page_anchors
from kenning.model.entities import Citation, Fact, Source
from kenning.pages.page_set import PageSet
from kenning.pages.query.selection import fused
from kenning.pages.refactor.linking import escaped
from kenning.pages.supporting_passages import claims_in, closest_quote, opening_quote
from kenning.sources.freshness import FreshnessChecker
from kenning.text.fences import fenced
from kenning.text.private import without_private
from kenning.text.secrets import mask_live_secrets

_FOLDING = ("header", "item", "quote", "code", "table", "html")
_FACT_ID = re.compile(r"\bfact_[0-9a-f]{12}\b")
_PREVIEW_CHARACTERS = 2000
_MOST_QUOTES = 3
_FRESHNESS = {
    "current": "unchanged",
    "moved": "these lines have moved",
    "changed": "**these lines have changed since**",
    "missing": "**the file is gone**",
}
_MOST_SYMBOLS = 100
_MOST_PARENTS = 3


def symbols(lines: LineIndex) -> list[types.DocumentSymbol]:
    return list(_symbols(lines, body_blocks(lines.text)))


def _symbols(lines: LineIndex, parent: Block) -> Iterator[types.DocumentSymbol]:
    for block in parent.children:
        if block.type in ("header", "ref"):
            yield types.DocumentSymbol(
                block.plain or lines.text[block.start : block.end],  # a name may not be blank
                types.SymbolKind.String if block.type == "header" else types.SymbolKind.File,
                lines.range(block.start, block.extent),
                lines.range(block.start, block.end),
                children=list(_symbols(lines, block)),
            )


def flattened(
    uri: str, found: list[types.DocumentSymbol], container: str | None = None
) -> Iterator[types.SymbolInformation]:
    """Flatten a tree of symbols, for an editor that doesn't support hierarchies."""
    for symbol in found:
        location = types.Location(uri, symbol.range)
        yield types.SymbolInformation(location, symbol.name, symbol.kind, container_name=container)
        yield from flattened(uri, list(symbol.children or ()), symbol.name)


def folds(lines: LineIndex) -> list[types.FoldingRange]:
    document = body_blocks(lines.text)
    spans = [(0, max(0, document.start - 1))]
    spans += ((block.start, block.extent) for block in document if block.type in _FOLDING)
    ranges = dict.fromkeys((lines.line_of(start), lines.line_of(end)) for start, end in spans)
    return [types.FoldingRange(first, last) for first, last in ranges if last > first]


def hover(page: OpenPage, params: types.HoverParams) -> types.Hover | None:
    """Preview the page that a link leads to, or show the evidence for the text at the cursor."""
    offset = page.lines.offset(params.position)
    anchor = page.anchor_at(offset)
    if anchor and (key := page.target_of(anchor)):
        parts, place = [_preview(page, key, anchor)], page.lines.range(anchor.start, anchor.end)
    else:
        fact = _fact_at(page, offset)
        statement = escaped(without_private(fact.statement)) if fact else ""
        parts = [f"{statement}\n\n*{fact.kind}, {fact.status}*"] if fact else []
        parts += (_quoted(page, citation) for citation in cited_at(page, offset)[:_MOST_QUOTES])
        place = None
    content = types.MarkupContent(types.MarkupKind.Markdown, mask_live_secrets("\n\n".join(parts)))
    return types.Hover(content, place) if parts else None


def cited_at(page: OpenPage, offset: int) -> list[Citation]:
    """Return the citations of the fact at an offset, or else the closest cited passage."""
    if fact := _fact_at(page, offset):
        return list(fact.citations)
    view = page.page_set.view
    if match := _match_at(CITATION, page, offset):
        source = view.first(Source, content_hash=match[1])
        found = source and (
            closest_quote(view, [source], claims_in(page.document)) or opening_quote(view, source)
        )
    else:
        parsed = page.page_set.parsed.get(page.key)
        hashes = parsed.source_hashes if parsed else ()
        cited = (view.first(Source, content_hash=content_hash) for content_hash in hashes)
        found = closest_quote(view, filter(None, cited), claims_in(page.blocks_at(offset))[:1])
    return [found] if found else []


def _match_at(pattern: re.Pattern[str], page: OpenPage, offset: int) -> re.Match[str] | None:
    matches = pattern.finditer(page.text, *page.lines.line_around(offset))
    return next((match for match in matches if match.start() <= offset <= match.end()), None)


def _fact_at(page: OpenPage, offset: int) -> Fact | None:
    view, match = page.page_set.view, _match_at(_FACT_ID, page, offset)
    if match and view.recallable_version("fact", match[0]):
        return find_fact(view, match[0])
    return None


def _quoted(page: OpenPage, citation: Citation) -> str:
    checker = FreshnessChecker(page.page_set.view, page.page_set.workspace.location)
    checked, freshness = checker.check(citation)
    note = _FRESHNESS[freshness] if freshness else f"said by the {escaped(citation.role or 'user')}"
    return f"{escaped(checked.place)}, {note}\n\n{fenced(citation.quote or '')}"


def _linked_block(page: OpenPage, key: str, anchor: Anchor) -> Block | None:
    return Landmarks(page.page_set.blocks(key)).get(anchor.fragment) if anchor.fragment else None


def _preview(page: OpenPage, key: str, anchor: Anchor) -> str:
    part = _linked_block(page, key, anchor)
    text = text_at(part) if part else page.page_set.body(key)
    if len(text) > _PREVIEW_CHARACTERS:
        text = text[:_PREVIEW_CHARACTERS].rsplit("\n\n", 1)[0] + "\n\n…"
    return text or f"*{escaped(key)} is empty*"


def definition(page: OpenPage, params: types.DefinitionParams) -> types.Location | None:
    offset = page.lines.offset(params.position)
    anchor = page.anchor_at(offset)
    if anchor is None:
        cited = next(iter(cited_at(page, offset)), None)
        location = page.page_set.workspace.location
        if cited is None:
            return None
        return _file(page.store, location.on_disk(cited.path), cited.lines[0] - 1)
    if key := page.target_of(anchor):
        part = _linked_block(page, key, anchor)
        return page.store.location(key, part.start if part else 0)
    return _file(page.store, _path_in(page.key, anchor)) if anchor.is_local else None


def _path_in(origin: str, anchor: Anchor) -> str:
    path = unquote(anchor.destination.partition("#")[0])
    return posixpath.join(posixpath.dirname(origin), path).lstrip("/")


def _file(store: OpenStore, path: str, line: int = 0) -> types.Location | None:
    position = types.Position(line, 0)
    if not os.path.isfile(os.path.join(store.folder, path)):
        return None
    return types.Location(store.file_uri(path), types.Range(position, position))


def references(page: OpenPage, params: types.ReferenceParams) -> list[types.Location]:
    """Find the links to the page that the cursor's link leads to, or else to this page."""
    store, page_set = page.store, page.page_set
    key = page.target_of(page.anchor_at(page.lines.offset(params.position))) or page.key
    origins = sorted({link.origin for link in page_set.follower.entering([key])})
    return [location for origin in origins for location in _links(OpenPage(store, origin), key)]


def _links(origin: OpenPage, key: str) -> Iterator[types.Location]:
    for anchor in page_anchors(origin.document):
        if anchor.link and origin.target_of(anchor) == key:
            place = origin.lines.range(anchor.start, anchor.end)
            yield types.Location(origin.store.uri(origin.key), place)


def inlay_hints(page: OpenPage, params: types.InlayHintParams) -> list[types.InlayHint]:
    """Label the title and each inclusion with its parents, and the title with its backlinks."""
    page_set, key = page.page_set, page.key
    inclusions = {
        block: page.target_of(block.anchors[0]) for block in page.document if block.type == "ref"
    }
    parents = page_set.edges({key, *filter(None, inclusions.values())}, "includedBy")
    referrers = page_set.edges([key], "referencedBy")[key]
    labels = _parent_labels(page_set, [edge.key for edge in parents[key]])
    labels += [f"‹{len(referrers)}›"] if referrers else []
    title = next(iter(page.document), page.document)
    hints = [(page.lines.line_around(title.start)[1], labels)]
    for block, target in inclusions.items():
        others = [edge.key for edge in parents[target] if edge.key != key] if target else []
        hints.append((block.end, _parent_labels(page_set, others)))
    start, end = map(page.lines.offset, (params.range.start, params.range.end))
    return [
        types.InlayHint(page.lines.position(offset), " ".join(labels), padding_left=True)
        for offset, labels in hints
        if labels and start <= offset <= page.lines.line_around(end)[1]
    ]


def _parent_labels(page_set: PageSet, keys: list[str]) -> list[str]:
    labels = [f"↖{page_set.title(key)}" for key in keys[:_MOST_PARENTS]]
    if len(keys) > _MOST_PARENTS:
        labels.append(f"+{len(keys) - _MOST_PARENTS}")
    return labels


def page_symbols(
    store: OpenStore, query: str, by_words: list[str]
) -> list[types.SymbolInformation]:
    """Search for pages, fusing fuzzy matches of their names with the full-text matches."""
    by_name = islice(store.titles.matching(store.page_set, query), _MOST_SYMBOLS)
    keys = fused([by_name, by_words[:_MOST_SYMBOLS]])[:_MOST_SYMBOLS]
    store.page_set.load(keys)
    return [
        types.SymbolInformation(
            types.Location(store.uri(key), FILE_START),
            store.page_set.title(key),
            types.SymbolKind.File,
            container_name=key,
        )
        for key in keys
    ]
