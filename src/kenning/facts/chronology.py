"""Tell which of two statements was made later, even if the clock was briefly wrong.

Timestamps have to count, since an old transcript may be added after a new one. But the log and a
conversation each have an order of their own, and a timestamp that contradicts it isn't trusted.
"""

from collections.abc import Iterable

from kenning.model.entities import Citation, Fact, Proposal, kind_name
from kenning.model.identity import now
from kenning.store import log
from kenning.store.view import View

Claim = Fact | Proposal


class Chronology:
    """The order of one store's facts and proposals. Use it within one transaction."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._ceilings: dict[int, tuple[str, str]] = {}

    def said(self, claim: Claim) -> str:
        """When it was said, as far as that can be trusted."""
        moment = claim.valid_from or claim.created_at
        if is_dated_ahead(claim):
            return moment
        if turns := _turns(claim):
            source_id = max(citation.source_id for citation in turns)
            return self._trusted(moment, self._operations("source", str(source_id))[0])
        return self._trusted(moment, self._operations(kind_name(type(claim)), claim.id)[0])

    def last_changed(self, claim: Claim, moment: str) -> str:
        """The time of its latest change, which the clock gave as `moment`, as far as it is trusted.

        That is never before it was said.
        """
        operation = self._operations(kind_name(type(claim)), claim.id)[-1]
        return max(self._trusted(moment, operation), self.said(claim))

    def is_later(self, claim: Claim, other: Claim, others_order: "Chronology") -> bool:
        """Whether `claim` was said after `other`, which may be in another store."""
        place, other_place = _place(claim), _place(other)
        is_comparable = others_order is self and place != other_place
        if is_comparable and place and other_place and place[0] == other_place[0]:
            return place[1] > other_place[1]
        return self._key(claim) > others_order._key(other)

    def in_order(self, claims: Iterable[Proposal]) -> list[Proposal]:
        """Earliest first. Those from one conversation keep the order that they have in it."""
        ordered = sorted(claims, key=self._key)
        slots: dict[str, list[int]] = {}
        for slot, claim in enumerate(ordered):
            if place := _place(claim):
                slots.setdefault(place[0], []).append(slot)
        for taken in slots.values():
            spoken = sorted(
                (ordered[slot] for slot in taken), key=lambda claim: _place(claim) or ()
            )
            for slot, claim in zip(taken, spoken, strict=True):
                ordered[slot] = claim
        return ordered

    def _key(self, claim: Claim) -> tuple[str, str]:
        return self.said(claim), claim.valid_from or claim.created_at

    def _operations(self, kind: str, entity: str) -> list[int]:
        """Those that wrote an entity or, if it isn't stored yet, the one that is about to."""
        database = self._view.database
        return log.entries_on(database, kind, entity) or [log.head(database)[0] + 1]

    def _trusted(self, moment: str, operation: int) -> str:
        """Nothing is recorded before it happens, so a moment that claims so had a wrong clock.

        It then gives way to the last time before that operation that the log still agrees with.
        """
        if operation not in self._ceilings:
            database, present = self._view.database, now()
            ceiling = min(log.earliest_time_from(database, operation) or present, present)
            self._ceilings[operation] = ceiling, log.last_time_before(database, operation, ceiling)
        ceiling, fallback = self._ceilings[operation]
        return moment if moment <= ceiling else fallback


def is_dated_ahead(claim: Claim) -> bool:
    """Whether `--valid-from` put it in the future. What was heard has been said already."""
    is_heard = isinstance(claim, Proposal) and claim.origin != "remember"
    return not is_heard and (claim.valid_from or "") > claim.created_at


def _turns(claim: Claim) -> list[Citation]:
    return [citation for citation in claim.citations if citation.turn_id is not None]


def _place(claim: Claim) -> tuple[str, int] | None:
    """The conversation and the last line at which it was said, if it was said in only one."""
    turns = _turns(claim)
    if len({citation.path for citation in turns}) != 1:
        return None
    return turns[0].path, max(citation.lines[0] for citation in turns)
