"""`search`: which pages and sources match, and where."""

from collections.abc import Collection, Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

from kenning.mirrors.index.index_schema import Excerpt
from kenning.model.commits import DROPPED_MARK, Unmerged
from kenning.model.entities import Page, Provenance
from kenning.model.errors import InvalidError
from kenning.model.limits import check_not_blank, check_paging
from kenning.operation import CliOption, Words, operation
from kenning.pages.wiki.spans import DocumentName, Position, SpanType
from kenning.recall.query import QueryParser
from kenning.recall.search_ranking import Finder, Layer, RankExplanation, SearchHit, explain
from kenning.recall.spelling import Correction, corrected, render_corrections
from kenning.store import pages
from kenning.text.excerpts import around_match
from kenning.text.fingerprint import query_words
from kenning.text.printable import one_line
from kenning.text.secrets import mask_secrets
from kenning.text.terms import terms_among
from kenning.workspace.searching import Opened, searching
from kenning.workspace.workspace import Workspace

Granularity = Literal["document", "passage", "sentence", "all"]

_SPAN_TYPES: dict[Granularity, tuple[SpanType, ...]] = {
    "document": (),
    "passage": ("passage",),
    "sentence": ("sentence",),
    "all": ("passage", "sentence"),
}
_MOST_TERMS = 64
_SNIPPET_CHARACTERS = 180
_MATCHES_IN_A_GROUP = 3


class SearchMatch(NamedTuple):
    type: str
    identifier: str
    snippet: str
    rank: float
    fused_score: float
    span: Position | None = None
    reverted_by: str | None = None
    is_dropped: bool | None = None


class SearchEntry(NamedTuple):
    scope: str
    type: str
    identifier: str
    title: str | None
    kind: str | None
    summary: str | None
    provenance: tuple[Provenance, ...] | None
    snippet: str
    #: Lower is better.
    rank: float
    document: DocumentName | None = None
    span: Position | None = None
    fused_score: float | None = None
    matches: list[SearchMatch] | None = None
    explanation: RankExplanation | None = None
    #: If the snippet is from a reverted commit, the short hash of the revert.
    reverted_by: str | None = None
    #: The snippet is from a commit that is on no branch any more.
    is_dropped: bool | None = None
    #: For a whole document, the line of the passage that best matches the query.
    line: int | None = None
    #: Set if the snippet is from work that hasn't reached the caller's branch.
    unmerged: Unmerged | None = None


class SearchResult(NamedTuple):
    results: list[SearchEntry]
    #: The slips in the query that were corrected, if any.
    corrections: list[Correction] | None = None


class _Hit(NamedTuple):
    finder: Finder
    found: SearchHit
    #: In a group, the document's best spans.
    members: Sequence[SearchHit] = ()


def _text(reply: SearchResult) -> str:
    lines = []
    for result in reply.results:
        lines.append(f"{result.type} {result.identifier}  {one_line(result.title or '', 60)}")
        mark = f"[REVERTED by {one_line(result.reverted_by, 20)}] " if result.reverted_by else ""
        mark += f"[{DROPPED_MARK}] " if result.is_dropped else ""
        mark += f"[{one_line(result.unmerged.mark, 120)}] " if result.unmerged else ""
        lines.append(f"    {mark}{one_line(result.snippet, 300)}")
        if result.explanation:
            lines.append(f"    {_explanation_text(result.explanation)}")
    return render_corrections(reply.corrections) + ("\n".join(lines) or "Nothing matches.")


def _explanation_text(explanation: RankExplanation) -> str:
    parts = {"text": explanation.base_rank, **explanation.contributions._asdict()}
    terms = ", ".join(f"{name} {part:+.3f}" for name, part in parts.items() if round(part or 0, 3))
    tied = ", ".join(seed.slug for seed in explanation.graph_seeds)
    return f"rank {explanation.final_rank:.3f}: {terms}" + (f" (tied to {tied})" if tied else "")


@operation(
    "search",
    "multi-store",
    text=_text,
    is_located=False,
    for_roles=True,
    served="read",
    writes_with=["record"],
)
def search(
    workspace: Workspace,
    query: Words,
    *,
    type: Layer = "auto",
    kinds: Annotated[Sequence[str], CliOption("--kind")] = (),
    granularity: Granularity = "document",
    group_by: Literal["auto", "none", "document"] = "auto",
    limit: int = 20,
    meaning: bool = False,
    explain: bool = False,
    record: bool = False,
) -> SearchResult:
    """Find pages and sources, or exact passages and sentences in them. Pages come first.

    Args:
        query: Plain words, at most 64 different ones.
        type: What to search. `auto` is both, less each source whose summary page matches.
        kinds: Of pages, only those of this kind.
        granularity: What a result is.
        group_by: Whether to gather a document's matches in one result, which `auto` does at
            granularity `all`.
        limit: At most this many.
        meaning: Find documents by meaning too, as recall does where there are vectors.
        explain: Show what each rank is made of.
        record: Keep the query in the log.
    """
    check_not_blank("the query", query)
    check_paging(limit)
    if len(query_words(query)) > _MOST_TERMS:
        hint = "`kenning recall` takes a query of any length."
        raise InvalidError(
            "invalid_query", f"the query has over {_MOST_TERMS} different words", hint=hint
        )
    if kinds and type == "source":
        raise InvalidError(
            "invalid_input", "only pages have kinds, so --kind can't go with --type source"
        )
    if group_by == "document" and granularity != "all":
        raise InvalidError("invalid_input", "--group-by document needs --granularity all")
    is_grouped = granularity == "all" and group_by != "none"

    def answer(opened: list[Opened]) -> SearchResult:
        searched, corrections = corrected(opened, query)
        finders = [
            Finder(store, QueryParser(store, by_meaning=meaning).parse(searched), type, kinds)
            for store in opened
        ]
        hits = [hit for finder in finders for hit in _hits(finder, granularity, limit, is_grouped)]
        # The sort is stable, so the project's store wins a tie.
        hits.sort(key=lambda hit: (hit.found.candidate.kind != "page", -hit.found.score))
        results = [_result(hit, granularity, is_explained=explain) for hit in hits[:limit]]
        return SearchResult(results, corrections or None)

    stores = workspace.stores()
    found = searching(stores, answer)
    if record:
        for store in stores:
            store.commit("search", mask_secrets(query), [], detail={"limit": limit, "type": type})
    return found


def _hits(finder: Finder, granularity: Granularity, limit: int, is_grouped: bool) -> Iterator[_Hit]:
    found = finder.find(_SPAN_TYPES[granularity], limit, is_grouped=is_grouped)
    if granularity == "all" and not is_grouped:
        found += finder.find((), limit, is_grouped=False)
    if not is_grouped:
        yield from (_Hit(finder, hit) for hit in found)
        return
    groups: dict[object, list[SearchHit]] = {}
    for hit in sorted(found, key=lambda hit: -hit.score):
        groups.setdefault(hit.document, []).append(hit)
    for members in groups.values():
        best = members[:_MATCHES_IN_A_GROUP]
        score = sum(hit.score / 2**place for place, hit in enumerate(best))
        yield _Hit(finder, best[0]._replace(score=score, span=None), best)


def _result(hit: _Hit, granularity: Granularity, *, is_explained: bool) -> SearchEntry:
    finder, (score, candidate, document, span, seeds, _, commit), members = hit
    scope = finder.store.location.scope
    matches = [_match(member) for member in members]
    excerpt = finder.searcher.excerpt(candidate.hit)
    text = matches[0].snippet if matches else excerpt.text
    snippet = span.text if span else around_match(text, finder.question.terms, _SNIPPET_CHARACTERS)
    if isinstance(document, Page):
        about = pages.describe(finder.store.view, document.id)[1:6]
        result = SearchEntry(scope, "page", *about, snippet, -score)
    else:
        title = document.title or None
        result = SearchEntry(
            scope, "source", str(document.id), title, None, None, None, snippet, -score
        )._replace(unmerged=finder.store.branches.of_excerpt(document, excerpt))
    if span:
        result = result._replace(
            type=span.type, identifier=span.identifier, document=span.document, span=span.position
        )
    elif not matches:
        result = result._replace(line=_best_line(excerpt, finder.question.terms))
    if granularity == "all":
        result = result._replace(fused_score=score, matches=matches or None)
    if is_explained:
        explanation = explain(finder.searcher, finder.question, candidate, seeds, result.rank)
        result = result._replace(explanation=explanation)
    if commit:
        result = result._replace(reverted_by=commit.reverted_by, is_dropped=commit.is_dropped)
    return result


def _best_line(excerpt: Excerpt, terms: Collection[str]) -> int:
    """Find the line of a passage that has most of the terms. A turn counts as one line."""
    lines = excerpt.text.split("\n")[: excerpt.last_line - excerpt.first_line + 1]
    counts = [len(terms_among(set(terms), line)) for line in lines]
    return excerpt.first_line + counts.index(max(counts))


def _match(found: SearchHit) -> SearchMatch:
    span = found.span
    assert span is not None
    return SearchMatch(
        span.type,
        span.identifier,
        span.text,
        -found.score,
        found.score,
        span.position,
        found.commit.reverted_by if found.commit else None,
        found.commit.is_dropped if found.commit else None,
    )
