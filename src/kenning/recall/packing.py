"""Fit items into a token budget, which holds for the whole rendered text."""

from collections.abc import Iterable, Sequence
from itertools import islice

from kenning.model.records import NamedTuple
from kenning.recall.items import Item
from kenning.recall.labels import render_items, render_reasons, render_run, runs_of
from kenning.recall.spelling import Correction, render_corrections
from kenning.text.excerpts import Cutter
from kenning.text.fences import CLOSE, OPEN
from kenning.text.tokens import count_tokens

_OPENING = f"{OPEN}\n"

#: No item, with its label and fence, takes fewer tokens than this.
_SMALLEST_ITEM = 20
#: A cut passage shorter than this isn't worth its label.
_SHORTEST_CUT = 60
#: Once this many items have failed to fit, what is left is too weak to be worth the room.
_MOST_MISSES = 5
#: While others wait, the first item may take this share of the budget, and each later one this.
_FIRST_SHARE, _LATER_SHARE = 1 / 3, 1 / 6
_SHARE_OF_A_COMMIT = 1 / 2
#: But no share is less than this: a few sentences, with their label.
_LEAST_SHARE = 150


class RecallResult(NamedTuple):
    """The items that fit the budget, best first."""

    items: list[Item]
    #: The size of the text form, which is 0 if it is empty.
    tokens: int
    budget: int
    #: How many of the matches that were weighed didn't fit.
    omitted: int
    #: The slips in the query that were corrected, if any.
    corrections: list[Correction] | None = None


def render(recalled: RecallResult) -> str:
    """Render a result as text: empty if the budget has no room even to say what was left out."""
    text = render_corrections(recalled.corrections) + _render(recalled.items, recalled.omitted)
    fits = recalled.tokens or not recalled.budget
    return text + render_reasons(recalled.items) if fits else ""


def pack(
    ranking: Iterable[Item], terms: Sequence[str], budget: int, limit: int | None
) -> RecallResult:
    """Take items in order while they fit. A budget of 0 is unlimited."""
    chosen = islice(ranking, limit)
    packed, omitted = _Packer(terms, budget).fill(chosen) if budget else (list(chosen), 0)
    tokens = count_tokens(_render(packed, omitted))
    return RecallResult(packed, tokens if tokens <= (budget or tokens) else 0, budget, omitted)


class _Packer:
    """Fills a budget. Long passages are first cut to a share, then lengthened with what is left."""

    def __init__(self, terms: Sequence[str], budget: int) -> None:
        self._terms = terms
        self._budget = budget
        self._room = budget - count_tokens(_OPENING) - count_tokens(_closing(_MOST_MISSES))
        self._packed: list[Item] = []
        self._counts: dict[str, int] = {}
        self._cutters: dict[str, Cutter] = {}

    def fill(self, ranking: Iterable[Item]) -> tuple[list[Item], int]:
        wholes = []
        omitted = 0
        for item in ranking:
            share = self._budget * (_LATER_SHARE if self._packed else _FIRST_SHARE)
            if item.commit:  # its reason is as often at the end as near the match
                share = self._budget * (_SHARE_OF_A_COMMIT if self._packed else 1)
            most = self._room if item.type == "fact" else max(int(share), _LEAST_SHARE)
            # What a fact has replaced is misleading without that fact.
            is_alone = item.replaced_by and all(
                other.id != item.replaced_by for other in self._packed
            )
            # After a miss, no passage is cut below its share merely to fill what is left.
            may_cut = not omitted or most <= self._room
            if not is_alone and self._put(len(self._packed), item, most, may_cut=may_cut):
                wholes.append(item)
            elif (item.score or not item.episode) and (omitted := omitted + 1) == _MOST_MISSES:
                break
        for position, whole in enumerate(wholes):
            if self._packed[position] is not whole and self._room >= _SMALLEST_ITEM:
                self._put(position, whole, self._room, may_cut=True)
        # The turns that only complete an episode have no score, and are listed after the matches.
        return sorted(self._packed, key=lambda item: bool(item.episode and not item.score)), omitted

    def _put(self, position: int, item: Item, most: int, *, may_cut: bool) -> bool:
        """Add an item or lengthen one, with at most `most` of the tokens that are left."""
        present = self._packed[position : position + 1]
        others = self._packed[:position] + self._packed[position + 1 :]
        held = self._cost(present[0], others) if present else 0
        allowed = held + min(most, self._room)
        if allowed < _SMALLEST_ITEM or (not may_cut and len(item.text.split()) > allowed):
            return False
        size, cut = len(item.text), item
        while (tokens := self._cost(cut, others)) > allowed:
            if item.now:  # the flag says enough, where there is no room for more
                item = cut = item._replace(now=None)
                continue
            size = size * allowed // tokens * 9 // 10
            # Half a fact may say the opposite of the whole.
            if not may_cut or item.type == "fact" or size < _SHORTEST_CUT:
                return False
            if item.text not in self._cutters:
                self._cutters[item.text] = Cutter(item.text, self._terms)
            cut = item._replace(text=self._cutters[item.text].cut(size))
        if tokens > held or not present:  # a turn that joins two runs may cost less than nothing
            self._packed[position : position + 1] = [cut]
            self._room -= tokens - held
        return True

    def _cost(self, item: Item, others: Sequence[Item]) -> int:
        """Count the tokens that an item adds. A turn that joins its neighbours needs no label."""
        if episode := item.episode:
            same = [
                other
                for other in others
                if other.episode and other.episode.handle == episode.handle
            ]
        else:
            same = [other for other in others if item.position and other.id == item.id]
            if not any(abs((other.position or 0) - (item.position or 0)) <= 1 for other in same):
                return self._count([item])
        return self._count([*same, item]) - self._count(same)

    def _count(self, items: Sequence[Item]) -> int:
        texts = list(map(render_run, runs_of(items)))
        self._counts |= {text: count_tokens(text) for text in texts if text not in self._counts}
        return sum(self._counts[text] for text in texts)


def _render(items: Sequence[Item], omitted: int) -> str:
    if not items:
        return "Matches exist, but none fits the budget.\n" if omitted else "Nothing matches.\n"
    return "".join([_OPENING, render_items(items), _closing(omitted)])


def _closing(omitted: int) -> str:
    count = f"{omitted}+" if omitted == _MOST_MISSES else omitted
    return f"{count} more omitted to fit the budget.\n{CLOSE}\n" if omitted else f"{CLOSE}\n"
