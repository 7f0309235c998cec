"""Semantic matching: compare a query's embedding with one store's vectors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kenning.embeddings.inference import Embedder, Floats
from kenning.mirrors.index.index_schema import Shape, whole_of
from kenning.mirrors.index.searcher import Hit
from kenning.mirrors.vectors.table import Numbers, VectorTable

#: Of a long query, only the rarest words are looked for one by one.
_MOST_WORDS = 24
#: A passage that answers a question well is this many times as close as a bare paraphrase.
_FULL_CLOSENESS = 1.4

#: A turn's points for its own closeness, and for that of those beside it.
_CLOSENESS = 0.52
_CLOSENESS_BESIDE = {-2: 0.2, -1: 0.2, 1: 0.17}
#: The same for its words. One from the turn at each offset is worth this much of one of its own.
_LIKE_WORDS = 1.05
_WORDS_BESIDE = {-1: 0.75, -2: 0.75, 1: 0.65, 2: 0.55}
_LIKEST_IN_CONVERSATION = 0.8
_SHARE_OF_WORDS = 0.75


class QueryEmbedding:
    """An embedded query. Closeness is about 0 if unrelated and 1 for an answer, in any model."""

    def __init__(
        self, table: VectorTable, embedder: Embedder, text: str, rarities: dict[str, float]
    ) -> None:
        self._table = table
        card = embedder.card
        self._floor, self._range = card.unrelated, _FULL_CLOSENESS * (card.related - card.unrelated)
        self._query = embedder.query(text, rarities)
        self._distances = table.distances(self._query.vector)
        #: Those that have been worked out along with a batch's other scores.
        self._similarities: dict[tuple[int, int], float | None] = {}

    def nearest(self, count: int, least: float, *, only_turns: bool = False) -> list[int]:
        """The places of the closest passages. Some may no longer be there."""
        shape = Shape.TURN if only_turns else None
        numbers, cosines = self._table.nearest(self._query.vector, self._distances, count, shape)
        close = numbers[self._scaled(cosines) >= least]
        places: list[int] = self._table.rows["place"][close].tolist()
        return places

    def closeness(self, hits: Sequence[Hit]) -> list[float | None]:
        """Return each passage's closeness, or None if it has no vector yet."""
        if not hits:
            return []
        numbers = self._table.numbers_of(hits)
        found = _spread(self._closeness(numbers[numbers >= 0]), numbers >= 0)
        pairs = zip(hits, found, strict=True)
        self._similarities |= {hit.key: close for hit, close in pairs if hit.shape != Shape.TURN}
        return found

    def similarity(self, hit: Hit) -> float | None:
        """Say how well a passage answers, on a scale that doesn't depend on the other passages.

        For a turn that is mostly how closely its own words match each of the query's.
        """
        if hit.key not in self._similarities:
            (self.of_turns if hit.shape == Shape.TURN else self.closeness)([hit])
        similarity = self._similarities[hit.key]
        return similarity and round(similarity, 3)

    def of_turns(self, hits: Sequence[Hit]) -> tuple[list[float | None], list[float | None]]:
        """Each turn's closeness, and its points for meaning, which take in those around it."""
        numbers = self._table.numbers_of(hits)
        is_known = numbers >= 0
        layout = _Layout(np.array([hit.place for hit in hits], np.int64)[is_known])
        similarities = self._closeness(numbers[is_known])
        like = close = similarities.clip(min=0)
        if len(self._query.weights):
            words, weights = self._heaviest_words()
            matched = self._scaled(self._table.word_cosines(numbers[is_known], words)).clip(min=0)
            like = _like_words(matched, weights, layout)
            own = (matched * weights).sum(1) / (weights.sum() or 1)
            similarities = _SHARE_OF_WORDS * own + (1 - _SHARE_OF_WORDS) * similarities
        pairs = zip(hits, _spread(similarities, is_known), strict=True)
        self._similarities |= {hit.key: value for hit, value in pairs if hit.shape == Shape.TURN}
        closest = layout.greatest_at_places(close)
        points = _CLOSENESS * close + _LIKE_WORDS * like
        for offset, weight in _CLOSENESS_BESIDE.items():
            theirs, is_there = layout.neighbours(offset)
            points += weight * np.where(is_there, closest[theirs], close / 2)
        points += _LIKEST_IN_CONVERSATION * layout.greatest_in_conversation(like)
        return _spread(close, is_known), _spread(points, is_known)

    def _closeness(self, numbers: Numbers) -> Floats:
        return self._scaled(self._table.cosines(numbers, self._query.vector))

    def _heaviest_words(self) -> tuple[Floats, Floats]:
        heaviest = np.argsort(-self._query.weights, kind="stable")[:_MOST_WORDS]
        return self._query.words[heaviest], self._query.weights[heaviest]

    def _scaled(self, cosines: Floats) -> Floats:
        return (cosines - np.float32(self._floor)) / np.float32(self._range)


class _Layout:
    """The positions of some turns in their conversations. A long turn's pieces share a place."""

    def __init__(self, places: NDArray[np.int64]) -> None:
        self._places, self._slots = np.unique(places, return_inverse=True)
        wholes = np.array(list(map(whole_of, self._places.tolist())), np.int64)
        self._conversations = np.unique(wholes, return_inverse=True)[1][self._slots]

    def neighbours(self, offset: int) -> tuple[Numbers, NDArray[np.bool_]]:
        """For each turn, which of the places is at this offset, and whether any is."""
        wanted = self._places[self._slots] + offset
        theirs = np.searchsorted(self._places, wanted) % max(len(self._places), 1)
        return theirs, self._places[theirs] == wanted

    def greatest_at_places(self, values: Floats) -> Floats:
        return _greatest(values, self._slots)

    def greatest_in_conversation(self, values: Floats) -> Floats:
        return _greatest(values, self._conversations)[self._conversations]


def _like_words(best: Floats, weights: Floats, layout: _Layout) -> Floats:
    """How well the query's words are matched, each by the closest in or around each turn.

    `best` has how closely each turn itself matches each word. The best turn gets 1.
    """
    at_places = layout.greatest_at_places(best)
    for offset, weight in _WORDS_BESIDE.items():
        theirs, is_there = layout.neighbours(offset)
        best = np.maximum(best, weight * at_places[theirs] * is_there[:, None])
    similarity = (best * weights).sum(1)
    return np.asarray(similarity / (similarity.max(initial=0) or 1), np.float32)


def _greatest(values: Floats, groups: Numbers) -> Floats:
    greatest = np.zeros_like(values)
    np.maximum.at(greatest, groups, values)
    return greatest


def _spread(values: Floats, is_known: NDArray[np.bool_]) -> list[float | None]:
    found = iter(values.tolist())
    return [next(found) if known else None for known in is_known.tolist()]
