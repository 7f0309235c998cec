"""Whether a prompt is about anything in a store, and if so which few items bear on it.

A ranking always has a first place. To be given unasked, an item must also account for most of what
the prompt says, and share more with it than some passage of a store this size would by chance.
Both are measured in nats: a word weighs minus the log of the share of passages that have it.
"""

import math
from collections.abc import Callable
from itertools import islice

from kenning.mirrors.index.searcher import Searcher, Within
from kenning.recall.items import Item, items
from kenning.recall.query import RecallQuery, parse_query
from kenning.recall.replaced import current_first
from kenning.recall.vocabulary import is_common
from kenning.text.terms import terms_of
from kenning.workspace.searching import Opened

MOST_ITEMS = 6
#: The first items answer for those after them, which may match only through their neighbours.
_LEADERS = 2
_SHARE_OF_BEST = 0.5
_MOST_READ = 60
_DEPTH = 24

_LEAST_COVERAGE = 0.55
_LEAST_SURPRISE = 2.0
#: No item covers a long prompt, so each nat of surprise stands in for this much coverage.
_COVERAGE_A_NAT = 0.02
#: Facts are few, however many passages lie around them, and so seldom match by chance.
_MOST_RIVALS = {"fact": 20, "page": 2000}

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
    opened: Opened, prompt: str, is_wanted: Callable[[Item], bool], within: Within = Within()
) -> list[Item]:
    """Return the items that bear on a prompt, best first. For most prompts there are none."""
    store, searcher = opened
    question = parse_query(prompt, searcher)._replace(within=within, depth=_DEPTH)
    if hashes := [clause for clause in question.clauses if clause.field == "commits"]:
        # A commit that the prompt names is relevant whatever else it says.
        by_hash = question._replace(clauses=hashes, days=[])
        named = list(islice(items(store, searcher, by_hash), MOST_ITEMS))
        places = {item.place for item in named}
        others = _by_words(opened, question, is_wanted)
        return named + [item for item in others if item.place not in places]
    return _by_words(opened, question, is_wanted)


def _by_words(
    opened: Opened, question: RecallQuery, is_wanted: Callable[[Item], bool]
) -> list[Item]:
    store, searcher = opened
    question = question._replace(
        clauses=[clause for clause in question.clauses if clause.field != "commits"]
    )
    test = _RelevanceTest(question, searcher)
    if not test.may_be_enough:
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
    # Nobody asked for history, so a turn that has been replaced only brings the fact that holds.
    current = current_first(opened, question, chosen)
    return [item for item in current if not (item.replaced_by and item.citations[0].turn_id)]


class _RelevanceTest:
    """Weighs what an item has in common with one prompt."""

    def __init__(self, question: RecallQuery, searcher: Searcher) -> None:
        self._size = searcher.size
        self._speakers = question.speakers
        self._present = {clause.term for clause in question.clauses}
        self._weights = {
            term: self._weight(term, searcher.frequency("words", term)) for term in question.terms
        }

    def _weight(self, term: str, count: int) -> float:
        if term in self._speakers:  # a name fills a conversation, and yet says that it is meant
            return _HEAVIEST
        prior = _COMMON_SHARE if is_common(term) else _OTHER_SHARE
        share = (count + prior * _PRIOR_PASSAGES) / (self._size + _PRIOR_PASSAGES)
        weight = min(-math.log(share), _HEAVIEST) * (_COMMON_WORTH if is_common(term) else 1)
        if term in self._present:
            return weight
        absent_worth = self._size / (self._size + _PASSAGES_FOR_HALF_WORTH)
        return weight * max(absent_worth, _LEAST_ABSENT_WORTH)

    @property
    def may_be_enough(self) -> bool:
        """Whether a fact with every prompt word that the store has would be relevant enough."""
        return self._are_enough(self._present & self._weights.keys(), "fact")

    def is_enough(self, item: Item) -> bool:
        return self._are_enough(self._shared(item), item.type)

    def is_related(self, item: Item) -> bool:
        """Whether an item shares an uncommon word. A turn needn't, as it may be an answer."""
        is_turn = item.type == "source" and item.citations[0].turn_id is not None
        return is_turn or not all(map(is_common, self._shared(item)))

    def _shared(self, item: Item) -> set[str]:
        words = terms_of(item.text if item.type == "fact" else f"{item.title} {item.text}")
        names = set(terms_of(item.author or "")).intersection(self._speakers)
        return names.union(words).intersection(self._weights)

    def _are_enough(self, terms: set[str], type: str) -> bool:
        if all(map(is_common, terms)):
            return False
        evidence = sum(self._weights[term] for term in terms)
        coverage = evidence / sum(self._weights.values())
        surprise = evidence - math.log(max(1, min(self._size, _MOST_RIVALS.get(type, self._size))))
        return (
            surprise >= _LEAST_SURPRISE and coverage + _COVERAGE_A_NAT * surprise >= _LEAST_COVERAGE
        )
