"""Explain an item's score, as matches that add up and factors that multiply them."""

from collections.abc import Iterator

from kenning.mirrors.index.index_schema import Shape
from kenning.mirrors.index.searcher import Clause, Searcher
from kenning.model.records import Literal, NamedTuple
from kenning.recall.query import RecallQuery
from kenning.recall.ranking import CURATED, FEEDBACK, ROUTINE_WORK, WEIGHT_STEP, Candidate

_FIELDS = {
    "words": "words in its text",
    "symbols": "symbols in its text",
    "commits": "its hash",
    "title": "words in its title or heading",
    "path": "words in its path",
    "speaker": "the speaker's name",
}
_SHAPES: dict[int, tuple[str, float]] = {
    Shape.FACT: ("it was kept as a fact", CURATED[Shape.FACT]),
    Shape.PAGE: ("it is on a page", CURATED[Shape.PAGE]),
    Shape.WORK: ("it is a command or an edit", ROUTINE_WORK),
}
_NEGLIGIBLE = 0.0005


class Reason(NamedTuple):
    text: str
    effect: Literal["adds", "multiplies"]
    amount: float
    #: The query's terms that it is about, as the index spells them.
    terms: list[str] | None = None


def reasons_for(
    searcher: Searcher, question: RecallQuery, candidate: Candidate, staleness: float
) -> list[Reason]:
    factors = [
        Reason(text, "multiplies", round(factor, 4))
        for text, factor in _factors(question, candidate, staleness)
        if abs(factor - 1) > _NEGLIGIBLE
    ]
    return [*_matches(searcher, question, candidate), *factors]


def _matches(searcher: Searcher, question: RecallQuery, candidate: Candidate) -> Iterator[Reason]:
    words, context, meaning = candidate.evidence
    points = {clause: points_of(searcher, candidate, clause) for clause in question.clauses}
    for field, text in _FIELDS.items():
        found = [clause for clause in points if points[clause] and clause.field == field]
        if found:
            terms = list(dict.fromkeys(clause.term for clause in found))
            amount = words * sum(points[clause] for clause in found) / sum(points.values())
            yield Reason(text, "adds", round(amount, 4), terms)
    if context > _NEGLIGIBLE:
        text = "what stands around it, or its day" if question.days else "what stands around it"
        yield Reason(text, "adds", round(context, 4))
    if meaning is not None:
        yield Reason("its meaning", "adds", round(meaning, 4))
    elif question.embedding:
        yield Reason("its meaning: it has no vector yet", "adds", 0.0)


def _factors(
    question: RecallQuery, candidate: Candidate, staleness: float
) -> Iterator[tuple[str, float]]:
    weight, feedback = candidate.judgment
    judged = WEIGHT_STEP**weight * FEEDBACK**feedback
    kind, factor = _SHAPES.get(candidate.hit.shape, ("", 1.0))
    yield kind, factor
    rest = candidate.score / candidate.evidence.total / judged / factor
    for reason, penalty in candidate.penalties:
        rest /= penalty
        yield reason, penalty
    if candidate.hit.shape == Shape.TURN:
        yield "who said it, when, at what length, and at what point of the work", rest
    else:
        yield ("its day" if rest > 1 else "the query names a speaker"), rest
    yield "its weight", WEIGHT_STEP**weight
    yield "feedback on this query", FEEDBACK**feedback
    yield "its evidence no longer stands", staleness


def points_of(searcher: Searcher, candidate: Candidate, clause: Clause) -> float:
    hits = searcher.at([candidate.hit.place], [clause])
    return max((hit.score for hit in hits if hit.version == candidate.hit.version), default=0.0)
