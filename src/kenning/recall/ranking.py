"""Retrieve candidate passages, and score them by match, kind, speaker, date and feedback."""

import heapq
import math
from collections.abc import Iterator
from functools import cache
from itertools import starmap

from kenning.mirrors.index.index_schema import CONTINUED, IN_MID_WORK, NARRATION, Shape, position_of
from kenning.mirrors.index.searcher import Hit, Searcher, Within
from kenning.model.records import NamedTuple
from kenning.recall.fusion import CODE_NEIGHBOURS, LEAST_CLOSENESS, MatchSignals, fused
from kenning.recall.query import RecallQuery
from kenning.recall.rescoring import rescored
from kenning.recall.turn_ranking import NAMED_ABSENT, TurnRanker, turns_around
from kenning.store import attachments
from kenning.store.attachments import Judgment
from kenning.store.redactions import recallable_hits
from kenning.store.view import View

#: Someone chose to write these down, so they come before the raw material that says the same.
CURATED: dict[int, float] = {Shape.FACT: 1.6, Shape.PAGE: 1.3}
#: Commands and edits are many and short, and say less than the dialogue around them.
ROUTINE_WORK = 0.35

NAMED_DAY = 3.3
_FOR_THE_DAY_ALONE = 0.05
#: What an agent says on the way counts less than its answer, and narration less again. A long
#: turn, such as a plan, opens with its point.
TRAITS = {IN_MID_WORK: 0.65, NARRATION: 0.6, CONTINUED: 0.7}
#: The shortest turns ("Thanks!") keep this share of their score.
BREVITY = 0.85
_FULL_TURN_CHARACTERS = 300

#: Where turns match too, each further passage of a file counts this much less, down to this.
_NEXT_FILE_PASSAGE, _LAST_FILE_PASSAGES = 0.75, 0.4
_FILES, _HISTORY = (Shape.PROSE, Shape.CODE), (Shape.TURN, Shape.RECORD)

#: The factor for each step of a document's weight, and for feedback on this very query.
WEIGHT_STEP = 1.6
FEEDBACK = 2.0

#: Passages about a file mostly tie, and the index doesn't know which of them are the newest.
_FIRST_DEPTH_FOR_A_FILE = 2000
_DEPTH_FOR_A_SPEAKER = 90
_UNJUDGED = Judgment()


class Candidate(NamedTuple):
    #: Its evidence, times every factor.
    score: float
    hit: Hit
    kind: str
    entity: str
    evidence: MatchSignals
    judgment: Judgment
    #: The factors that reading its text gave, each with its reason.
    penalties: tuple[tuple[str, float], ...] = ()


def ranked(
    view: View, searcher: Searcher, question: RecallQuery, within: Within | None = None
) -> Iterator[Candidate]:
    """Yield every visible match, best first, retrieving more only as they are consumed."""
    within = within or question.within
    candidates = _first_stage(view, searcher, question, within)
    return candidates if within.files else rescored(searcher, question, candidates)


def _first_stage(
    view: View, searcher: Searcher, question: RecallQuery, within: Within
) -> Iterator[Candidate]:
    given: set[tuple[int, int]] = set()
    depth = _FIRST_DEPTH_FOR_A_FILE if within.files else question.depth
    while True:
        hits, is_complete = _retrieve(searcher, question, within, depth)
        fresh = 0
        for candidate in _scored(view, searcher, question, hits):
            if candidate.hit.key not in given:
                given.add(candidate.hit.key)
                yield candidate
                fresh += 1
                # Near the cut, the order is unsure until more has been read.
                if fresh == depth * 3 // 4 and not is_complete:
                    break
        if is_complete:
            return
        depth *= 4


def _retrieve(
    searcher: Searcher, question: RecallQuery, within: Within, depth: int
) -> tuple[list[Hit], bool]:
    """Fetch the top hits by words and by meaning, and say whether those are all there are."""
    hits = searcher.best(question.clauses, within, depth)
    is_complete = len(hits) < depth
    if question.days:
        hits += searcher.best(question.clauses, within._replace(days=question.days), depth)
    if question.speakers and not is_complete:  # documents that share a word mustn't crowd them out
        spoken = within._replace(speakers=question.speakers)
        hits += searcher.best(question.clauses, spoken, max(depth * 2 // 3, _DEPTH_FOR_A_SPEAKER))
    elif not is_complete and _are_crowded_out(searcher, within, hits):
        hits += searcher.best(question.clauses, within._replace(shapes=_HISTORY), depth // 2)
    if question.embedding:
        wanted = depth // 2
        places = question.embedding.nearest(wanted, LEAST_CLOSENESS)
        is_complete &= len(places) < wanted
        if question.speakers:
            places += question.embedding.nearest(wanted, LEAST_CLOSENESS, only_turns=True)
        hits += searcher.at(places, question.clauses, within)
    return list({hit.key: hit for hit in hits}.values()), is_complete


def _are_crowded_out(searcher: Searcher, within: Within, hits: list[Hit]) -> bool:
    """Whether files have taken most of the places in a store that has conversations too."""
    in_files = sum(hit.shape in _FILES for hit in hits)
    has_turns = not within.shapes and bool(searcher.frequency("shape", int(Shape.TURN)))
    return has_turns and 2 * in_files > len(hits)


def _beside_history(candidates: list[Candidate]) -> list[Candidate]:
    """Lower each further passage of a file, so that they leave room for what was said.

    A project has many files on any subject, and an agent can read them for itself.
    """
    lowered, factor = [], 1.0
    for candidate in candidates:
        if candidate.hit.shape in _FILES:
            penalties = (("better passages of files, beside conversations", factor),)
            candidate = candidate._replace(score=candidate.score * factor, penalties=penalties)
            factor = max(factor * _NEXT_FILE_PASSAGE, _LAST_FILE_PASSAGES)
        lowered.append(candidate)
    return sorted(lowered, key=_best_first)


def _scored(
    view: View, searcher: Searcher, question: RecallQuery, matches: list[Hit]
) -> Iterator[Candidate]:
    has_context = bool(question.terms) and not question.within.files
    spoken = [hit for hit in matches if hit.shape == Shape.TURN and has_context]
    others = [hit for hit in matches if hit.shape != Shape.TURN or not has_context]
    turns = turns_around(searcher, question, spoken) if spoken else []
    others += _code_around(searcher, question, others) if has_context else []
    versions = {hit.version for hit in others} | {turn.hit.version for turn in turns}
    owners = recallable_hits(view, list(versions), searcher.operation)
    turns = [turn for turn in turns if turn.hit.version in owners]
    others = [hit for hit in others if hit.version in owners]
    scorer = _Scorer(view, question, owners)

    closeness = question.embedding.closeness(others) if question.embedding else [None] * len(others)
    weighed = zip(others, fused(question, others, closeness), strict=True)
    found = [candidate for candidate in starmap(scorer.candidate, weighed) if candidate.score]
    if question.within.files:
        return iter(sorted(found, key=_newest_work_first))
    found = sorted(found, key=_best_first)
    if not turns:
        return iter(found)

    # Most turns are never read, so they are only scored.
    ranker = TurnRanker(searcher, question, turns, spoken)
    ranks = sorted(
        (-scorer.score(hit, total, factor), -hit.version, hit.place, at)
        for at, ((hit, _), total, factor) in enumerate(
            zip(turns, ranker.totals, ranker.factors, strict=True)
        )
    )
    said = (
        scorer.candidate(ranker.hit(at), ranker.evidence(at), ranker.factors[at])
        for score, _, _, at in ranks
        if score
    )
    return heapq.merge(_beside_history(found), said, key=_best_first)


class _Scorer:
    """Multiplies a passage's evidence by all that doesn't depend on its words."""

    def __init__(
        self, view: View, question: RecallQuery, owners: dict[int, tuple[str, str]]
    ) -> None:
        self._question = question
        self._owners = owners
        targets = {":".join(owner): version for version, owner in owners.items()}
        judgments = attachments.judgments(view, list(targets), question.text)
        self._judgments = {targets[target]: judgment for target, judgment in judgments.items()}

    def candidate(self, hit: Hit, evidence: MatchSignals, factor: float = 1.0) -> Candidate:
        score = self.score(hit, evidence.total, factor)
        if score and self._is_of_named_day(hit):
            evidence = evidence._replace(context=evidence.context + _FOR_THE_DAY_ALONE)
        judgment = self._judgments.get(hit.version, _UNJUDGED)
        return Candidate(score, hit, *self._owners[hit.version], evidence, judgment)

    def score(self, hit: Hit, total: float, factor: float) -> float:
        question = self._question
        if question.days and self._is_of_named_day(hit) and (total or question.is_only_days):
            total, factor = total + _FOR_THE_DAY_ALONE, factor * NAMED_DAY
        if judgment := self._judgments.get(hit.version):
            factor *= WEIGHT_STEP**judgment.weight * FEEDBACK**judgment.feedback
        return total * factor * _weight(hit, question) if total else 0.0

    def _is_of_named_day(self, hit: Hit) -> bool:
        return any(first <= hit.day <= last for first, last in self._question.days)


def _code_around(searcher: Searcher, question: RecallQuery, matches: list[Hit]) -> list[Hit]:
    places = {
        hit.place - offset
        for hit in matches
        if hit.shape == Shape.CODE
        for offset in CODE_NEIGHBOURS
        if position_of(hit.place) >= offset
    }
    return searcher.at(sorted(places - {hit.place for hit in matches}), question.clauses)


def _weight(hit: Hit, question: RecallQuery) -> float:
    is_asked = question.clauses or question.embedding
    if hit.shape == Shape.TURN and is_asked:
        return _for_length(hit.length) * _for_traits(hit.traits)
    if hit.shape == Shape.WORK and is_asked:
        return ROUTINE_WORK
    if hit.shape in (Shape.PROSE, Shape.CODE) and question.speakers:
        return NAMED_ABSENT
    return CURATED.get(hit.shape, 1.0)


@cache
def _for_traits(traits: int) -> float:
    return math.prod(factor for trait, factor in TRAITS.items() if traits & trait)


@cache
def _for_length(characters: int) -> float:
    fullness = min(1, math.log1p(characters / 5) / math.log1p(_FULL_TURN_CHARACTERS / 5))
    return BREVITY + (1 - BREVITY) * fullness


def _newest_work_first(candidate: Candidate) -> tuple[float, ...]:
    """Sort key: by score, then newest day, with a day's edits before its dialogue."""
    hit = candidate.hit
    return -candidate.score, -hit.day, -hit.version, -hit.shape, hit.place


def _best_first(candidate: Candidate) -> tuple[float, ...]:
    """Sort key: by score, then newest."""
    return -candidate.score, -candidate.hit.version, candidate.hit.place
