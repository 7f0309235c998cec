"""Score fusion: combine a passage's keyword, context and semantic scores."""

from collections.abc import Sequence

from kenning.mirrors.index.index_schema import Shape, whole_of
from kenning.mirrors.index.searcher import Hit
from kenning.model.records import NamedTuple
from kenning.recall.query import RecallQuery

#: How much of the score of the passage at each offset a piece of code takes on. A section of prose
#: stands alone, and turns have rules of their own.
CODE_NEIGHBOURS = {-1: 0.2, 1: 0.1}
#: How much it counts that the rest of its file matches too.
_WHOLE_FILE = 0.1

#: Meaning's share of the score. Small embedding models have read far more prose than code.
MEANING = 0.5
_MEANING_IN_CODE = 0.4
_MOSTLY_CODE = (Shape.CODE, Shape.WORK, Shape.FAILURE)
#: A passage that has none of the words must be at least this close to count as a match.
LEAST_CLOSENESS = 0.3


class MatchSignals(NamedTuple):
    """The parts of a score. They add up to about 1 for a passage with every query word."""

    words: float
    context: float = 0.0
    #: None if the passage has no vector, or no model was asked.
    meaning: float | None = None

    @property
    def total(self) -> float:
        return self.words + self.context + (self.meaning or 0.0)


def fused(
    question: RecallQuery, hits: Sequence[Hit], closeness: Sequence[float | None]
) -> list[MatchSignals]:
    """Compute each hit's signals. One without a vector is scored by words, on the same scale."""
    code = {}
    if not question.within.files:
        code = {hit.place: hit.score for hit in hits if hit.shape == Shape.CODE}
    files = _file_scores(code)
    found = []
    for hit, close in zip(hits, closeness, strict=True):
        context = 0.0
        if code and hit.shape == Shape.CODE:
            context = _WHOLE_FILE * files[whole_of(hit.place)] + sum(
                weight * code.get(hit.place + offset, 0.0)
                for offset, weight in CODE_NEIGHBOURS.items()
            )
        scale, meaning = 1 / question.full_score, None
        if close is not None:
            share = _MEANING_IN_CODE if hit.shape in _MOSTLY_CODE else MEANING
            is_match = hit.score or context or close >= LEAST_CLOSENESS
            scale, meaning = scale * (1 - share), share * max(close, 0) if is_match else 0.0
        found.append(MatchSignals(hit.score * scale, context * scale, meaning))
    return found


def _file_scores(scores: dict[int, float]) -> dict[int, float]:
    """For each file: its best score, plus half its second best, and so on."""
    files: dict[int, list[float]] = {}
    for place, score in scores.items():
        files.setdefault(whole_of(place), []).append(score)
    return {
        file: sum(score / 2**rank for rank, score in enumerate(sorted(found, reverse=True)[:8]))
        for file, found in files.items()
    }
