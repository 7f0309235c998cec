"""Rank documents, passages and sentences for `search`, on top of recall's candidates.

A rank is a negated score, so lower is better.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from kenning.mirrors.index.index_schema import Excerpt, Shape, position_of
from kenning.mirrors.index.searcher import Searcher, Within
from kenning.model.citation import RecalledCommit
from kenning.model.commits import COMMIT
from kenning.model.entities import Page, Source
from kenning.pages.graph.related import ties_of
from kenning.pages.page_lookup import identifier_of
from kenning.pages.wiki.spans import Span, SpannedText, SpanType
from kenning.recall.commit_notes import CommitNotes
from kenning.recall.query import RecallQuery, rarity
from kenning.recall.ranking import FEEDBACK, WEIGHT_STEP, Candidate, ranked
from kenning.recall.reasons import points_of
from kenning.store import pages
from kenning.store.links import LinkFollower
from kenning.store.view import View
from kenning.text.languages import languages_among
from kenning.text.terms import terms_of
from kenning.workspace.searching import Opened

#: The most that being tied to the best pages adds to a page's score, as a share of it.
GRAPH = 0.1
#: The share of its passage's score that a span has if only the document's title matched.
_BY_TITLE_ALONE = 0.1
Layer = Literal["auto", "page", "source", "all"]
_SEEDS = 3
#: The seeds come from this many of the best pages or passages, and only those are lifted. It is
#: the same for any limit, so that the limit can't change what comes first.
_POOL = 50
#: The strength of a tie at which it counts half.
_HALF_TIE = 4
#: Spans are sought in this many passages for each result that is wanted, and at least in the pool.
_PASSAGES_A_RESULT = 3


class Seed(NamedTuple):
    """One of the best pages, and how closely a result is tied to it."""

    slug: str
    raw_score: float
    contribution: float


class Signals(NamedTuple):
    #: The share of the query's terms that are in the title and headings, and in the path.
    title_match: float
    path_match: float
    graph_match: float
    manual_adjustment: float
    feedback_adjustment: float
    #: lwc penalises pages by their names. kenning doesn't, and keeps the fields.
    generic_marker: float = 0.0
    graph_hub_penalty: float = 0.0


class Contributions(NamedTuple):
    title: float
    path: float
    graph: float
    manual: float
    feedback: float
    generic: float = 0.0
    #: Only with --meaning.
    meaning: float | None = None


class RankExplanation(NamedTuple):
    #: From the text and its context. With the contributions it adds up to the final rank.
    base_rank: float
    final_rank: float
    signals: Signals
    contributions: Contributions
    graph_seeds: Sequence[Seed]


def graph_match(seeds: Sequence[Seed]) -> float:
    return max((seed.contribution for seed in seeds), default=0.0)


def explain(
    searcher: Searcher,
    question: RecallQuery,
    candidate: Candidate,
    seeds: Sequence[Seed],
    rank: float,
) -> RankExplanation:
    """Split `rank`, a candidate's final rank after graph ties and span choice, into its parts."""
    evidence = candidate.evidence
    weight, feedback = candidate.judgment
    before_graph = -rank / (1 + GRAPH * graph_match(seeds))
    before_feedback = before_graph / FEEDBACK**feedback
    unjudged = before_feedback / WEIGHT_STEP**weight

    def part(field: str) -> tuple[float, float]:
        """A field's part of the score, and the share of the terms that it has."""
        clauses = [clause for clause in question.clauses if clause.field == field]
        points = [points_of(searcher, candidate, clause) for clause in clauses]
        share = sum(points) / (candidate.hit.score or 1)
        score = share * evidence.words / evidence.total * unjudged
        return score, sum(map(bool, points)) / max(len(question.terms), 1)

    (title, title_match), (path, path_match) = part("title"), part("path")
    meaning = (evidence.meaning or 0) / evidence.total * unjudged
    contributions = Contributions(
        title=0 - title,
        path=0 - path,
        graph=before_graph + rank,
        manual=unjudged - before_feedback,
        feedback=before_feedback - before_graph,
        meaning=None if evidence.meaning is None else 0 - meaning,
    )
    signals = Signals(title_match, path_match, graph_match(seeds), weight / 2, feedback)
    return RankExplanation(title + path + meaning - unjudged, rank, signals, contributions, seeds)


class SpanMatch(NamedTuple):
    span: Span
    #: Its share of the score of the passage that it is in.
    share: float


class SpanFinder:
    """Finds the blocks and sentences of a ranked passage that hold the query's words."""

    def __init__(self, view: View, searcher: Searcher, question: RecallQuery) -> None:
        self._view = view
        self._searcher = searcher
        self._question = question
        self._languages = languages_among(question.terms)
        self._rarities = {
            term: rarity(count, searcher.size)
            for term in question.terms
            if (count := searcher.frequency("words", term))
        }
        self._texts: dict[int, tuple[SpannedText, list[int]]] = {}

    def within(self, candidate: Candidate, types: Sequence[SpanType]) -> list[SpanMatch]:
        text, passages = self._passages(candidate, self._searcher.excerpt(candidate.hit))
        found = list(self._matching(text, passages, types))
        if found or position_of(candidate.hit.place) > 0 or not candidate.hit.score or not passages:
            return found
        first = [passages[0]] if "passage" in types else text.sentences(passages[0])[:1]
        return [SpanMatch(span, _BY_TITLE_ALONE) for span in first]

    def _matching(
        self, text: SpannedText, passages: list[Span], types: Sequence[SpanType]
    ) -> Iterator[SpanMatch]:
        for passage in passages:
            if self._share(passage.text):
                for span in [passage, *(text.sentences(passage) if "sentence" in types else ())]:
                    if span.type in types and (share := self._share(span.text)):
                        yield SpanMatch(span, share)

    def _share(self, text: str) -> float:
        """Score a text: mostly by how much of the query it covers, a little by its density."""
        if not self._question.terms:
            return float(any(clause.term in text for clause in self._question.clauses))
        terms = terms_of(text, self._languages)
        held = self._rarities.keys() & terms
        if not held:
            return 0.0
        coverage = sum(self._rarities[term] for term in held) / sum(self._rarities.values())
        return coverage * (0.9 + 0.1 * sum(term in held for term in terms) / len(terms))

    def _passages(self, candidate: Candidate, excerpt: Excerpt) -> tuple[SpannedText, list[Span]]:
        """The document, and those of its blocks that stand on the excerpt's lines."""
        if candidate.hit.version not in self._texts:
            document = self._view.document(candidate.kind, candidate.entity)
            assert isinstance(document, Page | Source)
            text = SpannedText(self._view, document, identifier_of(self._view, document))
            starts = [0, *(match.end() for match in re.finditer(rb"\r\n?|\n", text.content))]
            self._texts[candidate.hit.version] = text, [*starts, len(text.content)]
        text, starts = self._texts[candidate.hit.version]
        first, last = (line - text.lines_before for line in (excerpt.first_line, excerpt.last_line))
        if isinstance(text.document, Source) and text.document.format == "conversation":
            first = last = excerpt.turn_number
        start, end = starts[max(first, 1) - 1], starts[min(max(last, 1), len(starts) - 1)]
        ordinals = range(
            bisect_left(text.blocks, start + 1, key=lambda block: block.end),
            bisect_left(text.blocks, end, key=lambda block: block.start),
        )
        return text, [text.passage(ordinal) for ordinal in ordinals]


class SearchHit(NamedTuple):
    score: float
    candidate: Candidate
    document: Page | Source
    span: Span | None = None
    seeds: Sequence[Seed] = ()
    is_in_pool: bool = False
    #: For a commit, what became of it.
    commit: RecalledCommit | None = None


class Finder:
    def __init__(
        self, opened: Opened, question: RecallQuery, layer: Layer, kinds: Sequence[str]
    ) -> None:
        self.store, self.searcher = opened
        self.question = question
        self._view = self.store.view
        self._layer = layer
        self._kinds = kinds

    def find(self, types: Sequence[SpanType], limit: int, *, is_grouped: bool) -> list[SearchHit]:
        """Find spans of these types or, given none, documents. Filters apply before the limit."""
        found: list[SearchHit] = []
        if self._layer != "source":
            versions = pages.versions_of_kinds(self._view, self._kinds) if self._kinds else []
            if versions or not self._kinds:
                within = Within([Shape.PAGE], versions)
                candidates = self._candidates(within, set())
                wanted = limit if types else max(limit, _POOL)
                found = self._tied(self._best(candidates, types, wanted, is_grouped))
        if self._layer != "page":
            within = Within([shape for shape in Shape if shape not in (Shape.FACT, Shape.PAGE)])
            hidden = self._summarised(found) if self._layer == "auto" else set()
            found += self._best(self._candidates(within, hidden), types, limit, is_grouped)
        return found

    def _candidates(
        self, within: Within, hidden: set[str]
    ) -> Iterator[tuple[Candidate, RecalledCommit | None]]:
        """Yield matches, less copies of commits, each with its fate if it is a commit."""
        notes = CommitNotes(self._view, self.searcher, self.question)
        for candidate in ranked(self._view, self.searcher, self.question, within):
            if candidate.entity in hidden:
                continue
            is_record = candidate.hit.shape == Shape.RECORD
            excerpt = self.searcher.excerpt(candidate.hit) if is_record else None
            if excerpt is None or excerpt.role != COMMIT:
                yield candidate, None
            elif not notes.is_copy(excerpt):
                yield candidate, notes.fate(excerpt.turn_id or "")

    def _summarised(self, found: list[SearchHit]) -> set[str]:
        """The sources whose summary pages match. The page stands for the source."""
        described = pages.describe_many(self._view, list({str(hit.document.id) for hit in found}))
        summaries = [id for id, page in described.items() if (page.kind or "").lower() == "source"]
        return {
            str(source.id) for id in summaries for source in pages.cited_sources(self._view, id)
        }

    def _best(
        self,
        candidates: Iterator[tuple[Candidate, RecalledCommit | None]],
        types: Sequence[SpanType],
        limit: int,
        is_grouped: bool,
    ) -> list[SearchHit]:
        found: dict[object, SearchHit] = {}
        documents: set[str] = set()
        finder = SpanFinder(self._view, self.searcher, self.question)
        least_read = max(_POOL, _PASSAGES_A_RESULT * limit) if types else 0
        for read, (candidate, commit) in enumerate(candidates):
            if read >= least_read and len(documents if is_grouped else found) >= limit:
                break
            if not types and candidate.entity in found:
                continue
            document = self._view.document(candidate.kind, candidate.entity)
            assert isinstance(document, Page | Source)
            if not types:
                found[candidate.entity] = SearchHit(
                    candidate.score,
                    candidate,
                    document,
                    is_in_pool=len(found) < _POOL,
                    commit=commit,
                )
                continue
            for span, share in finder.within(candidate, types):
                score, is_in_pool = candidate.score * share, read < _POOL
                hit = SearchHit(
                    score, candidate, document, span, is_in_pool=is_in_pool, commit=commit
                )
                found.setdefault(span.identifier, hit)
                documents.add(candidate.entity)
        return sorted(found.values(), key=lambda hit: -hit.score)

    def _tied(self, found: list[SearchHit]) -> list[SearchHit]:
        """Lift the pages that are linked to the best ones, or that share sources with them."""
        pool = (hit.document for hit in found if hit.is_in_pool)
        best = dict.fromkeys(page for page in pool if isinstance(page, Page))
        follower = LinkFollower(self._view)
        ties = {
            pages.describe(self._view, page.id).slug: ties_of(self._view, follower, page)
            for page in islice(best, _SEEDS)
        }
        lifted = []
        for hit in found:
            assert isinstance(hit.document, Page)
            seeds = [
                Seed(slug, strength, strength / (strength + _HALF_TIE) / position)
                for position, (slug, tie) in enumerate(ties.items(), start=1)
                if hit.is_in_pool and (strength := tie.strength(hit.document))
            ]
            lifted.append(
                hit._replace(score=hit.score * (1 + GRAPH * graph_match(seeds)), seeds=seeds)
            )
        return lifted
