"""Find the facts or proposals that are worded like a statement, among those held in memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import Generic

from kenning.commit.change import Change, change
from kenning.facts.comparison import compare, keywords, rough_keywords
from kenning.facts.comparison.compare import claimed_words
from kenning.facts.quoting import Stated, is_same_decision
from kenning.model.entities import Proposal

_MOST_COMPARED = 200


class StatementIndex(Generic[Stated]):
    """An in-memory keyword index of facts or proposals, which tracks the edits made to them."""

    def __init__(self, entities: Iterable[Stated]) -> None:
        self._before: dict[str, Stated] = {entity.id: entity for entity in entities}
        self.now: dict[str, Stated] = {}
        self._by_keyword: dict[str, dict[str, None]] = defaultdict(dict)
        for entity in self._before.values():
            self.put(entity)

    def put(self, entity: Stated) -> None:
        if entity.id not in self.now or self.now[entity.id].statement != entity.statement:
            for word in self._keys(entity.statement):
                self._by_keyword[word][entity.id] = None
        self.now[entity.id] = entity

    def _keys(self, statement: str) -> frozenset[str]:
        return index_keys(statement)

    def _nearest(self, statement: str) -> list[str]:
        return [id for id, _ in self.sharing(index_keys(statement)).most_common()]

    def sharing(self, keys: Iterable[str]) -> Counter[str]:
        """Count, by id, how many of these keys each entity has."""
        return Counter(id for key in keys for id in self._by_keyword.get(key, ()))

    def related(self, statement: str, relation: str, *statuses: str) -> list[Stated]:
        found = (self.now[id] for id in self._nearest(statement))
        nearest = (known for known in found if known.status in statuses)
        candidates = islice(nearest, _MOST_COMPARED)
        return [known for known in candidates if compare(known.statement, statement) == relation]

    def repeated_by(self, proposal: Proposal, *statuses: str) -> list[Stated]:
        """Find what says the same as a proposal, or what an agent recorded of the same words."""
        same = self.related(proposal.statement, "same", *statuses)
        return same + [
            known
            for known in self.now.values()
            if known.rationale and known.status in statuses and known not in same
            if is_same_decision(known, proposal)
        ]

    def changes(self) -> list[Change]:
        return [
            change(self._before.get(id), entity)
            for id, entity in self.now.items()
            if entity != self._before.get(id)
        ]


class ProposalIndex(StatementIndex[Proposal]):
    """Finds repeats without parsing every proposal, since an untended inbox has thousands."""

    def _keys(self, statement: str) -> frozenset[str]:
        return rough_keywords(statement) or index_keys(statement)

    def _nearest(self, statement: str) -> list[str]:
        keys = self._keys(claimed_words(statement) or statement)
        return [id for id, count in self.sharing(keys).most_common() if 3 * count >= len(keys)]


def index_keys(statement: str) -> frozenset[str]:
    return keywords(statement) or frozenset([statement])
