"""The second stage of ranking, which reads the best candidates' text.

It only lowers scores, so a candidate can be let out as soon as no unread one could beat it.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from typing import TYPE_CHECKING

from kenning.mirrors.index.index_schema import Excerpt, Shape
from kenning.mirrors.index.searcher import Hit, Searcher
from kenning.recall.boilerplate import Boilerplate
from kenning.recall.query import RecallQuery, rarity

if TYPE_CHECKING:
    from kenning.recall.ranking import Candidate

BOILERPLATE = "it matches in text that many passages repeat"
CROWDING = "better passages of its section"

#: Each further passage of one section counts this much less, which leaves room for others. A
#: file without headings, such as code, is one section.
SAME_SECTION = 0.8
_MOST_STEPS = 5

_BATCH = 40
_DOCUMENTS = (Shape.PAGE, Shape.PROSE, Shape.CODE)
#: A fact was chosen, and a command or an error that recurs is no less to the point.
_NEVER_BOILERPLATE = (Shape.FACT, Shape.WORK, Shape.FAILURE)
#: A turn without a word of the query owes its score to those this near to it.
_NEARBY = (-1, 1, -2, 2)


def rescored(
    searcher: Searcher, question: RecallQuery, candidates: Iterator["Candidate"]
) -> Iterator["Candidate"]:
    """Yield candidates best first, each with its `penalties` taken off its score."""
    reader = _Reader(searcher, question)
    waiting: list[tuple[float, int, Candidate]] = []
    order = count()
    while batch := list(islice(candidates, _BATCH)):
        for candidate in reader.penalised(batch):
            heapq.heappush(waiting, (-candidate.score, next(order), candidate))
        while waiting and -waiting[0][0] >= batch[-1].score:
            yield heapq.heappop(waiting)[2]
    while waiting:
        yield heapq.heappop(waiting)[2]


class _Reader:
    def __init__(self, searcher: Searcher, question: RecallQuery) -> None:
        self._searcher = searcher
        rarities = {
            clause.term: rarity(searcher.frequency("words", clause.term), searcher.size)
            for clause in question.clauses
            if clause.field == "words"
        }
        self._boilerplate = Boilerplate(rarities)
        #: The boilerplate factor at each place that has words of the query.
        self._matches: dict[int, float] = {}
        self._sections: Counter[tuple[int, str | None]] = Counter()

    def penalised(self, batch: list["Candidate"]) -> Iterator["Candidate"]:
        hits = [candidate.hit for candidate in batch]
        read = [hit for hit in hits if hit.shape not in _NEVER_BOILERPLATE]
        excerpts = {hit.key: self._searcher.excerpt(hit) for hit in read}
        for hit in read:
            self._boilerplate.note(hit.place, excerpts[hit.key].text)
        factors = {hit.key: self._boilerplate.factor(excerpts[hit.key].text) for hit in read}
        self._matches |= {hit.place: factors[hit.key] for hit in read if hit.score}
        for candidate in batch:
            hit = candidate.hit
            penalties = {BOILERPLATE: factors.get(hit.key, 1.0)}
            if hit.shape == Shape.TURN and not hit.score and not candidate.evidence.meaning:
                lenders = self._matches.keys() & {hit.place + offset for offset in _NEARBY}
                penalties[BOILERPLATE] = max(map(self._matches.__getitem__, lenders), default=1.0)
            elif hit.shape in _DOCUMENTS:
                penalties[CROWDING] = self._crowding(hit, excerpts[hit.key])
            for reason, factor in penalties.items():
                if factor < 1:
                    candidate = candidate._replace(
                        score=candidate.score * factor,
                        penalties=(*candidate.penalties, (reason, factor)),
                    )
            yield candidate

    def _crowding(self, hit: Hit, excerpt: Excerpt) -> float:
        section = hit.version, excerpt.heading
        in_section = min(self._sections[section], _MOST_STEPS)
        self._sections[section] += 1
        return SAME_SECTION**in_section
