"""Find the passage that best supports a claim, among the sources that a page cites."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from kenning.markdown.blocks import Block
from kenning.mirrors.index.passages import Passage, passages
from kenning.model.entities import Citation, Format, Source
from kenning.store import sources
from kenning.store.redactions import shown_content, turns_of
from kenning.store.view import View
from kenning.text.encoding import decode
from kenning.text.excerpts import around_match
from kenning.text.terms import query_terms, terms_of

_QUOTE_CHARACTERS = 600
#: A person is waiting, so a source is read only this far.
_MOST_CHARACTERS = 1_000_000
#: A passage that has less of a claim's words than this isn't shown as its evidence.
_LEAST_SHARE = 0.4
_FEWEST_SHARED = 2


def claims_in(blocks: Iterable[Block]) -> list[str]:
    return [block.plain for block in blocks if block.plain and block.type != "header"]


def closest_quote(view: View, cited: Iterable[Source], claims: Iterable[str]) -> Citation | None:
    """Find the lines or turn that share the most words with any one claim, if they are enough."""
    quotes = [quote for source in cited for quote in _quotes(view, source)]
    best: Citation | None = None
    shared: set[str] = set()
    for terms in (set(query_terms(claim)) for claim in claims):
        enough = max(min(_FEWEST_SHARED, len(terms)), _LEAST_SHARE * len(terms))
        for citation, held in quotes:
            if len(common := terms & held) >= enough and len(common) > len(shared):
                best, shared = citation, common
    return _cut(_narrowed(best, shared), shared) if best else None


def opening_quote(view: View, source: Source) -> Citation | None:
    return next((_cut(citation, set()) for citation, _ in _quotes(view, source)), None)


def _cut(citation: Citation, terms: set[str]) -> Citation:
    return citation._replace(quote=around_match(citation.quote or "", terms, _QUOTE_CHARACTERS))


def _narrowed(citation: Citation, shared: set[str]) -> Citation:
    """Narrow a citation to the fewest lines that still have all the shared words."""
    lines, (first, last) = (citation.quote or "").split("\n"), citation.lines
    if citation.turn_id is not None or len(lines) != last - first + 1:
        return citation  # its lines aren't the file's, as in a web page
    held = [shared.intersection(terms_of(line)) for line in lines]
    runs = (
        range(start, start + length)
        for length in range(1, len(lines))
        for start in range(len(lines) - length + 1)
        if held[start] and held[start + length - 1]
    )
    run = next((run for run in runs if shared <= set().union(*(held[at] for at in run))), None)
    if run is None:
        return citation
    quote = "\n".join(lines[run.start : run.stop])
    return citation._replace(lines=(first + run[0], first + run[-1]), quote=quote)


def _quotes(view: View, source: Source) -> Iterator[tuple[Citation, frozenset[str]]]:
    if view.is_collected(source.content_hash):
        return
    path = next(iter(sources.paths_holding(view, source.id)), source.origin)
    if source.format == "conversation":
        for turn in filter(lambda turn: turn.text, turns_of(view, source)):
            lines = (turn.line, turn.line)
            citation = Citation(source.id, path, lines, turn.text, turn.id, turn.role)
            yield citation, frozenset(terms_of(turn.text))
        return
    text = decode(shown_content(view, source)).text[:_MOST_CHARACTERS]
    for passage, terms in _passages(text, source.format):
        lines = (passage.first_line, passage.last_line)
        yield Citation(source.id, path, lines, passage.text), terms


@lru_cache(maxsize=16)
def _passages(text: str, format: Format) -> list[tuple[Passage, frozenset[str]]]:
    return [(passage, frozenset(terms_of(passage.text))) for passage in passages(text, format)]
