"""Put entries into a region within its budget, and take them out."""

from collections.abc import Sequence
from typing import NamedTuple

from kenning.model.errors import WindowError
from kenning.model.windows import Region, RegionEntry
from kenning.text.tokens import count_tokens
from kenning.windows.access import note_written
from kenning.windows.acts import Act


class Placement(NamedTuple):
    entries: list[RegionEntry]
    evicted: list[RegionEntry]


def draft(act: Act, text: str, key: str | None) -> RegionEntry:
    """Make an unplaced entry. Its key's tokens count too, or keys would evade the budget."""
    tokens = max(1, count_tokens(text) + count_tokens(key or ""))
    return RegionEntry(act.window.id, "", 0, 0, key, text, tokens, act.actor, act.seq)


def place(
    act: Act, name: str, drafts: Sequence[RegionEntry], *, replace: bool = False
) -> Placement:
    """Add entries to a region, evicting as its policy says. If any can't fit, nothing changes."""
    region = act.partition.regions[name]
    if replace:
        replaced = act.partition.stored(name)
        region = region._replace(tokens=sum(entry.tokens for entry in replaced))
    else:
        replaced = [
            entry
            for key in filter(None, (entry.key for entry in drafts))
            for entry in act.view.find(
                RegionEntry, window=region.window, region=name, is_past=0, key=key
            )
        ]
    places = {entry.key: entry.position for entry in replaced if entry.key is not None}
    entries = [
        entry._replace(region=name, number=number, position=places.get(entry.key or "", number))
        for number, entry in enumerate(drafts, region.revision + 1)
    ]
    incoming = sum(entry.tokens for entry in entries)
    region, evicted = _make_room(act, region, replaced, incoming)
    act.put(
        region._replace(tokens=region.tokens + incoming, revision=region.revision + len(entries))
    )
    remove(act, name, [*replaced, *evicted])
    for entry in entries:
        act.put(entry._replace(used=act.seq))
    note_written(act, name)
    return Placement(entries, evicted)


def remove(act: Act, name: str, entries: Sequence[RegionEntry]) -> None:
    region = act.partition.regions[name]
    for entry in entries:
        if region.policy.versioned:
            act.put(entry._replace(is_past=True))
        else:
            act.drop(entry)
    if entries:
        tokens = max(0, region.tokens - sum(entry.tokens for entry in entries))
        act.put(region._replace(tokens=tokens, revision=region.revision + 1))


def empty(act: Act, name: str) -> None:
    remove(act, name, act.partition.stored(name))
    act.put(act.partition.regions[name]._replace(tokens=0))


def _make_room(
    act: Act, region: Region, replaced: Sequence[RegionEntry], incoming: int
) -> tuple[Region, list[RegionEntry]]:
    budget, freed = region.policy.token_budget, sum(entry.tokens for entry in replaced)
    if budget is None or region.tokens - freed + incoming <= budget:
        return region, []
    stored = act.partition.stored(region.name)
    # An erasure may have taken entries away since they were counted.
    region = region._replace(tokens=sum(entry.tokens for entry in stored))
    would_be = region.tokens - freed + incoming
    if would_be > budget and (incoming > budget or region.policy.eviction == "reject"):
        raise WindowError(
            "budget_exceeded",
            f"region {region.name} holds at most {budget} tokens, and would have {would_be}",
            hint=f"Nothing was evicted. Shorten it to {budget} tokens at most."
            if incoming > budget
            else f"Nothing was evicted. Write {would_be - budget} tokens less, or replace one.",
            details={"budget": budget, "would_be": would_be},
        )
    is_lru = region.policy.eviction == "lru"
    evicted = []
    for entry in sorted(stored, key=lambda entry: entry.used if is_lru else entry.position):
        if would_be > budget and entry not in replaced:
            evicted.append(entry)
            would_be -= entry.tokens
    return region, evicted


def check_total(act: Act) -> None:
    """Enforce the window's total budget. Call it after an act's last placement or removal."""
    budget = act.window.total_budget
    would_be = sum(region.tokens for region in act.partition.regions.values())
    if budget is not None and would_be > budget:
        raise WindowError(
            "budget_exceeded",
            f"the window holds at most {budget} tokens, and would have {would_be}",
            hint=f"Nothing was evicted. Write {would_be - budget} tokens less, or replace one.",
            details={"budget": budget, "would_be": would_be},
        )
