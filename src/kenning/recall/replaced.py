"""Flag passages that state a replaced fact, and put the current fact ahead of them."""

from collections.abc import Iterable, Iterator

from kenning.mirrors.index.index_schema import Shape
from kenning.mirrors.index.searcher import Within
from kenning.model.entities import Citation, Fact
from kenning.model.records import NamedTuple
from kenning.recall.items import Item, item_of_fact
from kenning.recall.query import RecallQuery
from kenning.recall.reasons import Reason
from kenning.store import facts
from kenning.text.terms import query_terms, terms_of
from kenning.workspace.searching import Opened

_FACTS_WEIGHED = 30
#: A passage that the old fact doesn't cite must have this share of its words.
_LEAST_SHARED = 0.75


class _Change(NamedTuple):
    old: Fact
    new: Fact

    def outdates(self, item: Item) -> bool:
        """Whether the old fact cites an item, or that says the old statement and not the new."""
        cited = item.citations[0]
        if any(_overlap(cited, other) for other in self.new.citations):
            return False
        if any(_overlap(cited, other) for other in self.old.citations):
            return True
        old, new = set(query_terms(self.old.statement)), set(query_terms(self.new.statement))
        said = set(terms_of(item.text))
        replaced_at = self.old.valid_to or self.new.created_at
        if self.old.updated_at < self.old.created_at:  # the clock was set back in between
            replaced_at = self.old.created_at
        is_earlier = (item.date or "") <= replaced_at
        says_old = len(said & old) >= _LEAST_SHARED * len(old) and said & (old - new)
        return is_earlier and bool(says_old) and not (new - old and said >= new - old)


def current_first(opened: Opened, question: RecallQuery, ranking: Iterable[Item]) -> Iterator[Item]:
    """Insert the current fact before each outdated passage, even if it lacks the query's words."""
    store, searcher = opened
    if not facts.any_replaced(store.view):
        yield from ranking
        return
    hits = searcher.best(question.clauses, Within([Shape.FACT]), _FACTS_WEIGHED)
    matching = facts.replaced_among(store.view, [hit.version for hit in hits])
    changes: dict[int, list[_Change]] = {}
    given = set()
    for item in ranking:
        if item.type == "source":
            if (source := item.citations[0].source_id) not in changes:
                replaced = dict.fromkeys([*facts.citing(store.view, source), *matching])
                pairs = ((old, facts.successor(store.view, old)) for old in replaced)
                changes[source] = [_Change(old, new) for old, new in pairs if new]
            if change := next((known for known in changes[source] if known.outdates(item)), None):
                if change.new.id not in given:
                    given.add(change.new.id)
                    reason = Reason("it replaces what the next item says", "adds", item.score)
                    fact = item_of_fact(store, change.new)
                    yield fact._replace(score=item.score, reasons=item.reasons and [reason])
                item = item._replace(replaced_by=change.new.id)
        elif item.type == "fact":
            if item.id in given:
                continue
            given.add(item.id)
        yield item


def _overlap(one: Citation, other: Citation) -> bool:
    shares_lines = one.lines[0] <= other.lines[1] and other.lines[0] <= one.lines[1]
    return one.source_id == other.source_id and shares_lines and one.turn_id == other.turn_id
