"""Hover: a preview of the page that a link leads to, or the evidence for what stands there."""

import re

from lsprotocol import types

from kenning.documents.linking import escaped
from kenning.doors.lsp.focus import Focus
from kenning.facts.lookup import find_fact
from kenning.model.entities import Citation, Fact, Source
from kenning.pages.support import claims_in, closest_quote, opening_quote
from kenning.sources.freshness import Checker
from kenning.text.anchors import Anchor
from kenning.text.fences import fenced
from kenning.text.landmarks import Landmarks, text_at
from kenning.text.page import CITATION
from kenning.text.secrets import mask_live_secrets

_FACT_ID = re.compile(r"\bfact_[0-9a-f]{12}\b")
_PREVIEW_CHARACTERS = 2000
_MOST_QUOTES = 3
_FRESHNESS = {
    "current": "unchanged",
    "moved": "these lines have moved",
    "changed": "**these lines have changed since**",
    "missing": "**the file is gone**",
}


def hover(focus: Focus, params: types.HoverParams) -> types.Hover | None:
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


def cited_at(focus: Focus, offset: int) -> list[Citation]:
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


def _match_at(pattern: re.Pattern[str], focus: Focus, offset: int) -> re.Match[str] | None:
    matches = pattern.finditer(focus.text, *focus.ruler.line_around(offset))
    return next((each for each in matches if each.start() <= offset <= each.end()), None)


def _fact_at(focus: Focus, offset: int) -> Fact | None:
    view, match = focus.library.view, _match_at(_FACT_ID, focus, offset)
    return (
        find_fact(view, match[0]) if match and view.recallable_version("fact", match[0]) else None
    )


def _quoted(focus: Focus, citation: Citation) -> str:
    checker = Checker(focus.library.view, focus.library.workspace.location)
    checked, freshness = checker.check(citation)
    note = _FRESHNESS[freshness] if freshness else f"said by the {escaped(citation.role or 'user')}"
    return f"{escaped(checked.place)}, {note}\n\n{fenced(citation.quote or '')}"


def _preview(focus: Focus, key: str, anchor: Anchor) -> str:
    part = Landmarks(focus.library.blocks(key)).get(anchor.fragment) if anchor.fragment else None
    text = text_at(part) if part else focus.library.body(key)
    if len(text) > _PREVIEW_CHARACTERS:
        text = text[:_PREVIEW_CHARACTERS].rsplit("\n\n", 1)[0] + "\n\n…"
    return text or f"*{escaped(key)} is empty*"
