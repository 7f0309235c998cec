"""Score conversation turns together with their neighbours, since a thought spans several.

A turn is credited once with each of the query's words, from the nearest turn that says it. So a
question and its answer together beat a turn that only repeats one word.
"""

import heapq
import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import starmap
from operator import add

from kenning.mirrors.index.index_schema import Shape, position_of, whole_of
from kenning.mirrors.index.searcher import Clause, Hit, Searcher
from kenning.model.records import NamedTuple
from kenning.recall.fusion import LEAST_CLOSENESS, MatchSignals, fused
from kenning.recall.query import MENTION_WEIGHT, RecallQuery, rarity
from kenning.recall.vocabulary import forms_of

#: What a word is worth if the turn at this offset says it, weightiest first. The words of a
#: question count in full for its answer.
NEIGHBOURS = {-1: 0.65, -2: 0.65, 1: 0.55, 2: 0.5}
#: A turn with none of the words is weighed only if it is this near to one that has some.
_REACH = 2

#: Points for the query's words in and around a turn, and in its whole conversation, each as a share
#: of the best. Each point that a turn is behind the best one divides its score by e.
_BY_WORDS = (1.65, 0.35)
#: The same, for a turn that has a vector, and so gets points for its meaning too.
_BESIDE_MEANING = (0.56, 0.05)
#: BM25's share of the first. It knows how often a word is said, and how long the turn is.
_OWN_SCORE = 0.4
#: A turn is short, so its conversation lends it this much beside a passage with the same words.
_BEST_TURN = 1.3
_LEADERS = 20

#: The query names its speaker.
NAMED_SPEAKER = 1.9
#: It names speakers, and this is a file, or a conversation in which none of them takes part.
NAMED_ABSENT = 0.6

_ASKS, _BY_NAMED = 1, 2
_FIRST_TERM_BIT = 2
_TRAITS = (1 << _FIRST_TERM_BIT) - 1


class RankedTurn(NamedTuple):
    #: Its score means nothing.
    hit: Hit
    #: The traits above, then a bit for each of the query's words that it says.
    marks: int


def turns_around(
    searcher: Searcher, question: RecallQuery, matches: Sequence[Hit]
) -> list[RankedTurn]:
    """The matching turns and their neighbours."""
    places: set[int] = set()
    for hit in matches:
        first = hit.place - min(_REACH, position_of(hit.place))
        places.update(range(first, hit.place + _REACH + 1))
    speakers = [Clause("speaker", name) for name in question.speakers[:1]]
    traits = [[Clause("symbols", "?"), Clause("symbols", "？")], speakers]
    words = ([Clause("words", term) for term in forms] for forms in _words_of(question))
    return list(starmap(RankedTurn, searcher.marked(sorted(places), [*traits, *words])))


class TurnRanker:
    """Scores turns for one query. There are hundreds, so each figure is a list over them all.

    The best turn gets what a passage of any other kind would, and the rest are set against it.
    """

    def __init__(
        self,
        searcher: Searcher,
        question: RecallQuery,
        turns: Sequence[RankedTurn],
        matches: Sequence[Hit],
    ) -> None:
        self._hits = [turn.hit for turn in turns]
        scores = {hit.key: hit.score for hit in matches}
        self._scores = [scores.get(hit.key, 0.0) for hit in self._hits]
        rarities = [_rarity(searcher, question, forms) for forms in _words_of(question)]
        self._own, self._near, self._whole = _said(turns, self._scores, rarities)
        closeness: Sequence[float | None] = [None] * len(turns)
        self._meant = closeness
        if question.embedding:
            closeness, self._meant = question.embedding.of_turns(self._hits)
        # A turn without a vector is set against the best by words alone, so that it isn't lost.
        totals = {}
        if None in closeness:
            points = dict(enumerate(self._points(*_BY_WORDS)))
            totals = self._totals(question, [None] * len(turns), points)
        if question.embedding:
            both = enumerate(zip(self._points(*_BESIDE_MEANING), self._meant, strict=True))
            points = {at: said + meant for at, (said, meant) in both if meant is not None}
            totals |= self._totals(question, closeness, points)
        #: What each one's evidence adds up to. It is 0 for one that is no match.
        self.totals = [
            totals[at] if own or near or (close or 0) >= LEAST_CLOSENESS else 0.0
            for at, (own, near, close) in enumerate(
                zip(self._own, self._near, closeness, strict=True)
            )
        ]
        #: For who speaks.
        self.factors = _speaker_factors(turns)

    def hit(self, at: int) -> Hit:
        return self._hits[at]._replace(score=self._scores[at])

    def evidence(self, at: int) -> MatchSignals:
        meant = self._meant[at]
        words, whole = _BY_WORDS if meant is None else _BESIDE_MEANING
        own, context = words * self._own[at], words * self._near[at] + whole * self._whole[at]
        scale = self.totals[at] / (own + context + (meant or 0) or 1)
        return MatchSignals(own * scale, context * scale, None if meant is None else meant * scale)

    def _totals(
        self, question: RecallQuery, closeness: Sequence[float | None], points: dict[int, float]
    ) -> dict[int, float]:
        leaders = heapq.nlargest(_LEADERS, points, key=points.__getitem__)
        if not leaders:
            return {}
        alone = fused(question, [*map(self.hit, leaders)], [closeness[at] for at in leaders])
        best, most = _BEST_TURN * max(signals.total for signals in alone), points[leaders[0]]
        return {at: best * math.exp(earned - most) for at, earned in points.items()}

    def _points(self, words: float, whole: float) -> list[float]:
        said = zip(self._own, self._near, self._whole, strict=True)
        return [words * (own + near) + whole * far for own, near, far in said]


def _words_of(question: RecallQuery) -> list[tuple[str, ...]]:
    """List the query's words, each as a tuple of its irregular forms."""
    terms = (clause.term for clause in question.clauses if clause.field == "words")
    return list(dict.fromkeys(map(forms_of, terms)))


def _rarity(searcher: Searcher, question: RecallQuery, forms: Sequence[str]) -> float:
    counts, sizes = zip(*(searcher.frequency_in(Shape.TURN, term) for term in forms), strict=True)
    return (MENTION_WEIGHT if forms[0] in question.speakers else 1) * rarity(sum(counts), sizes[0])


def _said(
    turns: Sequence[RankedTurn], scores: Sequence[float], rarities: Sequence[float]
) -> tuple[list[float], list[float], list[float]]:
    """The query's words in each turn, around it and in its conversation, scaled to the best."""
    worth = _worth_of_marks(rarities)
    places = [hit.place for hit, _ in turns]
    # A long turn has several pieces at one place. The best of them stands for it.
    best_first = sorted(range(len(turns)), key=scores.__getitem__, reverse=True)
    leaders = {places[at]: at for at in reversed(best_first)}
    givers = {hit.place: 0 for hit, marks in turns if marks > _TRAITS}
    for place, (_, marks) in zip(places, turns, strict=True):
        if place in givers:
            givers[place] |= marks
    covered = {place: turns[at].marks | _TRAITS for place, at in leaders.items()}
    near = [0.0] * len(turns)
    for offset, weight in NEIGHBOURS.items():
        for place, theirs in givers.items():
            if new := theirs & ~covered.get(place - offset, theirs):
                is_answer = offset == -1 and theirs & _ASKS
                near[leaders[place - offset]] += (1 if is_answer else weight) * worth(new)
                covered[place - offset] |= new
    own = [worth(marks) for _, marks in turns]
    share = (1 - _OWN_SCORE) / (max(map(add, own, near), default=0.0) or 1.0)
    score_share = _OWN_SCORE / (max(scores, default=0.0) or 1.0)
    wholes = list(map(whole_of, places))
    conversations = _conversation_scores(givers, set(wholes), len(rarities))
    return (
        [share * amount + score_share * score for amount, score in zip(own, scores, strict=True)],
        [share * amount for amount in near],
        [conversations[whole] for whole in wholes],
    )


def _worth_of_marks(rarities: Sequence[float]) -> Callable[[int], float]:
    @cache
    def worth(marks: int) -> float:
        terms = marks >> _FIRST_TERM_BIT
        return sum(rarity for bit, rarity in enumerate(rarities) if terms >> bit & 1)

    return worth


def _conversation_scores(marks: dict[int, int], wholes: set[int], terms: int) -> dict[int, float]:
    """Score whole conversations by BM25, counting turns as words. The best gets 1."""
    counts: list[dict[int, int]] = [{} for _ in range(terms)]
    scores = dict.fromkeys(wholes, 0.0)
    for place, own in marks.items():
        said, whole = own >> _FIRST_TERM_BIT, whole_of(place)
        while said:
            bit = said.bit_length() - 1
            counts[bit][whole] = counts[bit].get(whole, 0) + 1
            said ^= 1 << bit
    for turns_saying in counts:
        weight = rarity(len(turns_saying), len(scores))
        for whole, count in turns_saying.items():
            scores[whole] += weight * count / (count + 1.2)
    best = max(scores.values(), default=0.0) or 1.0
    return {whole: score / best for whole, score in scores.items()}


def _speaker_factors(turns: Sequence[RankedTurn]) -> list[float]:
    attended = {whole_of(hit.place) for hit, marks in turns if marks & _BY_NAMED}
    if not attended:
        return [1.0] * len(turns)
    return [
        NAMED_SPEAKER
        if marks & _BY_NAMED
        else 1
        if whole_of(hit.place) in attended
        else NAMED_ABSENT
        for hit, marks in turns
    ]
