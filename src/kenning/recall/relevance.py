"""Whether a prompt is about anything in a store, and if so which few items bear on it.

A ranking always has a first place. To be given unasked, an item must also account for most of what
the prompt says, and share more with it than some passage of a store this size would by chance.
Both are measured in nats: a word weighs minus the log of the share of passages that have it.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, pairwise

from kenning.mirrors.index.index_schema import Shape
from kenning.mirrors.index.searcher import Searcher, Within
from kenning.recall.items import Item, items
from kenning.recall.query import RecallQuery
from kenning.recall.replaced import current_first
from kenning.recall.vocabulary import is_common, is_routine
from kenning.text.languages import languages_among
from kenning.text.terms import analyzer, is_stop_word, terms_of
from kenning.workspace.searching import Opened

MOST_ITEMS = 6
#: The first items answer for those after them.
_LEADERS = 2
_SHARE_OF_BEST = 0.5
_MOST_READ = 60
_DEPTH = 24

_LEAST_COVERAGE = 0.55
#: An agent that works in a project reads its files anyway, so there one must match more closely.
_LEAST_OF_A_FILE = 0.8
_LEAST_SURPRISE = 2.0
#: No item covers a long prompt, so each nat of surprise stands in for this much coverage.
_COVERAGE_A_NAT = 0.02
#: Facts are few, however many passages lie around them, and so seldom match by chance.
_MOST_RIVALS = {"fact": 20, "page": 2000}

#: A logistic regression, fitted on questions about real projects against questions about others.
#: Its terms are the best match's score, and the logs of the nats shared, of those shared in
#: phrases, and of the number of passages, which is kept within the range that it was fitted on.
_ODDS_OF_SCORE, _ODDS_OF_NATS, _ODDS_OF_PHRASES, _ODDS_OF_SIZE = 7.7, 3.0, 1.0, 2.1
_BASE_ODDS = 4.6
_SIZES = 1000, 10_000
TURNS_WEIGHED = 3
#: The same with meaning, fitted on those odds and the best similarity.
_SHARE_OF_WORDS, _LOWEST_ODDS = 0.43, -4.0
_ODDS_OF_SIMILARITY, _EVEN_SIMILARITY = 15.3, 0.64
#: A fact or a passage that is this similar is relevant, whatever its words.
_SURE_SIMILARITY = {"fact": 0.55, "page": 0.75, "source": 0.9}

#: A small store can't tell a rare word from a common one. So it is taken to have this many more
#: passages, of which these shares hold an everyday word, and any other.
_PRIOR_PASSAGES = 200
_COMMON_SHARE = 0.02
_OTHER_SHARE = 0.001
_COMMON_WORTH = 0.4
#: No one word carries a prompt.
_HEAVIEST = 8.0
#: A word that the store lacks counts against a prompt, but less where it lacks almost all words.
_LEAST_ABSENT_WORTH = 0.4
_PASSAGES_FOR_HALF_WORTH = 30


def relevant(
    opened: Opened,
    question: RecallQuery,
    is_wanted: Callable[[Item], bool],
    shapes: Sequence[Shape],
) -> list[Item]:
    """Return the facts, pages or passages of files that bear on a prompt, best first."""
    store, searcher = opened
    shapes = searcher.shapes_among(shapes)
    clauses = [clause for clause in question.clauses if clause.field != "commits"]
    question = question._replace(clauses=clauses, within=Within(shapes), depth=_DEPTH)
    test = _RelevanceTest(question, searcher)
    if not (shapes and (question.embedding or test.may_be_enough)):
        return []
    ranking = filter(is_wanted, islice(items(store, searcher, question), _MOST_READ))
    first = list(islice(ranking, MOST_ITEMS))
    if not any(map(test.is_enough, first[:_LEADERS])):
        return [item for item in first if item.type == "fact" and test.is_enough(item)]
    chosen = (
        item
        for item in first
        if (item.type == "fact" and test.is_enough(item))
        or (item.score >= _SHARE_OF_BEST * first[0].score and test.is_related(item))
    )
    return list(current_first(opened, question, chosen))


def statement_test(question: RecallQuery, searcher: Searcher) -> Callable[[str, int], bool]:
    """Make a test of whether one of so many statements bears on a prompt, as a fact must."""
    test = _RelevanceTest(question, searcher)
    starts = [term[:4] for term in question.terms if not is_common(term)]

    def bears_on_prompt(statement: str, rivals: int) -> bool:
        lowered = statement.lower()  # most have none of its words, and needn't be analysed
        return any(start in lowered for start in starts) and test.is_enough_among(statement, rivals)

    return bears_on_prompt if test.may_be_enough else lambda *_: False


def odds_of_episode(question: RecallQuery, searcher: Searcher, matches: Sequence[Item]) -> float:
    """Estimate the log odds that a prompt is about what its best matching turns are about."""
    test = _RelevanceTest(question, searcher)
    shared = list(map(test.shared, matches[:TURNS_WEIGHED]))
    if all(is_common(term) for terms in shared for term in terms):
        return -math.inf
    nats = max(map(test.weight_of, shared))
    phrases = _phrases(question.text)
    in_phrases = max(
        sum(
            min(test.weight_of({term}) for term in phrase)
            for phrase in phrases & _phrases(item.text)
        )
        for item in matches[:TURNS_WEIGHED]
    )
    in_files = sum(searcher.frequency("shape", int(shape)) for shape in (Shape.PROSE, Shape.CODE))
    # Files are no rivals of a turn, but they make its words seem rarer.
    size = math.sqrt(searcher.size * max(searcher.size - in_files, 0))
    size = min(max(size, _SIZES[0]), _SIZES[1])
    return (
        _ODDS_OF_SCORE * max(matches[0].score, nats / test.weight_of(question.terms))
        + _ODDS_OF_NATS * math.log1p(nats)
        + _ODDS_OF_PHRASES * math.log1p(in_phrases)
        - _ODDS_OF_SIZE * math.log(size)
        + _BASE_ODDS
    )


def odds_with_meaning(odds_by_words: float, matches: Sequence[Item]) -> float:
    """Revise the odds by how similar the best matches are. Without vectors they stand."""
    known = [item.similarity for item in matches[:TURNS_WEIGHED] if item.similarity is not None]
    if not known or matches[0].similarity is None:
        return odds_by_words
    kept = _SHARE_OF_WORDS * max(odds_by_words, _LOWEST_ODDS)
    return kept + _ODDS_OF_SIMILARITY * (max(known) - _EVEN_SIMILARITY)


def _phrases(text: str) -> set[frozenset[str]]:
    """The pairs of terms that stand side by side, or with only stop words between them."""
    terms = [term for term in analyzer().analyze(text) if not is_stop_word(term)]
    return {frozenset(pair) for pair in pairwise(terms) if pair[0] != pair[1]}


class _RelevanceTest:
    """Weighs what an item has in common with one prompt."""

    def __init__(self, question: RecallQuery, searcher: Searcher) -> None:
        self._size = searcher.size
        self._has_turns = bool(searcher.frequency("shape", int(Shape.TURN)))
        self._speakers = question.speakers
        self._present = {clause.term for clause in question.clauses}
        self._weights = {
            term: self._weight(term, searcher.frequency("words", term)) for term in question.terms
        }

    def _weight(self, term: str, count: int) -> float:
        if term in self._speakers:  # a name fills a conversation, and yet says that it is meant
            return _HEAVIEST
        is_everyday = is_common(term) or is_routine(term)
        prior = _COMMON_SHARE if is_everyday else _OTHER_SHARE
        share = (count + prior * _PRIOR_PASSAGES) / (self._size + _PRIOR_PASSAGES)
        weight = min(-math.log(share), _HEAVIEST) * (_COMMON_WORTH if is_everyday else 1)
        if term in self._present:
            return weight
        absent_worth = self._size / (self._size + _PASSAGES_FOR_HALF_WORTH)
        return weight * max(absent_worth, _LEAST_ABSENT_WORTH)

    @property
    def may_be_enough(self) -> bool:
        """Whether a fact with every prompt word that the store has would be relevant enough."""
        return self._are_enough(self._present & self._weights.keys(), "fact")

    def is_enough(self, item: Item) -> bool:
        is_meant = (item.similarity or 0) >= _SURE_SIMILARITY[item.type]
        return is_meant or self._are_enough(self.shared(item), item.type)

    def is_enough_among(self, statement: str, rivals: int) -> bool:
        terms = set(terms_of(statement)).intersection(self._weights)
        telling = [term for term in terms if not (is_common(term) or is_routine(term))]
        rivals = max(rivals, _MOST_RIVALS["fact"])
        return len(terms) > 1 and bool(telling) and self._are_enough(terms, "fact", rivals)

    def is_related(self, item: Item) -> bool:
        return self.is_enough(item) or not all(map(is_common, self.shared(item)))

    def weight_of(self, terms: Iterable[str]) -> float:
        return sum(self._weights.get(term, 0.0) for term in terms)

    def shared(self, item: Item) -> set[str]:
        is_titled = item.type == "page" or (item.type == "source" and not item.citations[0].turn_id)
        text = f"{item.title} {item.text}" if is_titled else item.text
        words = terms_of(text, languages_among(self._weights))
        names = set(terms_of(item.author or "")).intersection(self._speakers)
        return names.union(words).intersection(self._weights)

    def _are_enough(self, terms: set[str], type: str, rivals: int | None = None) -> bool:
        if all(map(is_common, terms)):
            return False
        evidence = sum(self._weights[term] for term in terms)
        least = _LEAST_OF_A_FILE if type == "source" and self._has_turns else _LEAST_COVERAGE
        coverage = evidence / sum(self._weights.values())
        rivals = rivals or _MOST_RIVALS.get(type, self._size)
        surprise = evidence - math.log(max(1, min(self._size, rivals)))
        return surprise >= _LEAST_SURPRISE and coverage + _COVERAGE_A_NAT * surprise >= least
