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
from kenning.recall.typed_names import TypedNames

if TYPE_CHECKING:
    from kenning.recall.ranking import Candidate

BOILERPLATE = "it matches in text that many passages repeat"
RESPELT = "it has a name's parts, where another passage has the name as typed"
CROWDING = "better passages of its section or document"

#: Each further passage of one section counts this much less, which leaves room for others.
SAME_SECTION = 0.7
#: And each of one document: after the first in code, and after the first few in prose.
_SAME_DOCUMENT, _FIRST_FEW = 0.85, 5
_MOST_STEPS = 5

_LARGEST_BATCH = 45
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
    # The first stage gives this many before it has to search again.
    while batch := list(islice(candidates, min(question.depth * 3 // 4, _LARGEST_BATCH))):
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
        self._names = TypedNames(question.text, searcher)
        self._documents: Counter[int] = Counter()
        self._sections: Counter[tuple[int, str | None]] = Counter()

    def penalised(self, batch: list["Candidate"]) -> Iterator["Candidate"]:
        hits = [candidate.hit for candidate in batch]
        read = [hit for hit in hits if hit.shape not in _NEVER_BOILERPLATE]
        excerpts = {hit.key: self._searcher.excerpt(hit) for hit in hits}
        for hit in read:
            self._boilerplate.note(hit.place, excerpts[hit.key].text)
        for excerpt in excerpts.values():
            self._names.note(excerpt.text)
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
            penalties[RESPELT] = self._names.factor(excerpts[hit.key].text)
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
        self._documents[hit.version] += 1
        if hit.shape == Shape.CODE:
            return _SAME_DOCUMENT**in_section
        in_document = min(self._documents[hit.version] - _FIRST_FEW, _MOST_STEPS)
        return min(SAME_SECTION**in_section, _SAME_DOCUMENT**in_document)
