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
    """Orders one store's facts and proposals by when they were said. Use it in one transaction."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._ceilings: dict[int, tuple[str, str]] = {}

    def said(self, claim: Claim) -> str:
        """When a claim was said, corrected if the log contradicts its timestamp."""
        moment = claim.valid_from or claim.created_at
        if is_dated_ahead(claim):
            return moment
        if turns := _turns(claim):
            source_id = max(citation.source_id for citation in turns)
            return self._trusted(moment, self._log_entries("source", str(source_id))[0])
        return self._trusted(moment, self._log_entries(kind_name(type(claim)), claim.id)[0])

    def last_changed(self, claim: Claim, moment: str) -> str:
        """Correct `moment`, the time of a claim's last change, to no earlier than it was said."""
        entry = self._log_entries(kind_name(type(claim)), claim.id)[-1]
        return max(self._trusted(moment, entry), self.said(claim))

    def is_later(self, claim: Claim, other: Claim, others_order: "Chronology") -> bool:
        """Whether `claim` was said after `other`, which may be in another store."""
        place, other_place = _place(claim), _place(other)
        is_comparable = others_order is self and place != other_place
        if is_comparable and place and other_place and place[0] == other_place[0]:
            return place[1] > other_place[1]
        return self._key(claim) > others_order._key(other)

    def in_order(self, claims: Iterable[Proposal]) -> list[Proposal]:
        """Sort claims, earliest first. Those from one conversation keep its order."""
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

    def _log_entries(self, kind: str, entity: str) -> list[int]:
        """The log entries that wrote an entity or, if it isn't stored yet, the next entry."""
        database = self._view.database
        return log.entries_on(database, kind, entity) or [log.head(database)[0] + 1]

    def _trusted(self, moment: str, entry: int) -> str:
        """Correct a timestamp that is later than the log entry which recorded it.

        The clock must have been wrong, so use the last earlier time that the log agrees with.
        """
        if entry not in self._ceilings:
            database, present = self._view.database, now()
            ceiling = min(log.earliest_time_from(database, entry) or present, present)
            self._ceilings[entry] = ceiling, log.last_time_before(database, entry, ceiling)
        ceiling, fallback = self._ceilings[entry]
        return moment if moment <= ceiling else fallback


def is_dated_ahead(claim: Claim) -> bool:
    """Whether `remember --valid-from` dated a claim in the future. Extracted ones never are."""
    is_heard = isinstance(claim, Proposal) and claim.origin not in ("remember", "sync")
    return not is_heard and (claim.valid_from or "") > claim.created_at


def _turns(claim: Claim) -> list[Citation]:
    return [citation for citation in claim.citations if citation.turn_id is not None]


def _place(claim: Claim) -> tuple[str, int] | None:
    """The conversation and the last line at which it was said, if it was said in only one."""
    turns = _turns(claim)
    if len({citation.path for citation in turns}) != 1:
        return None
    return turns[0].path, max(citation.lines[0] for citation in turns)
