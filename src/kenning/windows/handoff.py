"""Move or copy entries between regions, by `bridge promote` or `admit`. Neither widens reach."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from kenning.model.errors import WindowError
from kenning.model.windows import RegionEntry, Role
from kenning.operation import CliOption, operation
from kenning.windows import region_entries
from kenning.windows.access import (
    check_open,
    check_running,
    note_seen,
    note_written,
    way_to_read,
    way_to_write,
)
from kenning.windows.acts import Act, acting
from kenning.workspace.workspace import Workspace

_LONGEST_SUMMARY = 280


class BridgePromoteResult(NamedTuple):
    #: Each new entry's id, with that of the entry that it came from.
    promoted: dict[str, str]
    tokens: int
    evicted: list[str]


class WindowAdmitResult(NamedTuple):
    admitted: bool
    rule: str
    entries_considered: int
    entries_crossed: int
    evicted: list[str]


@operation("window bridge promote", "window", served="write")
def bridge_promote(
    workspace: Workspace,
    from_region: str,
    to_region: str,
    *,
    keys: Annotated[Sequence[str], CliOption("--key")] = (),
    entry_ids: Annotated[Sequence[str], CliOption("--entry")] = (),
    mode: Literal["move", "copy"] = "move",
) -> BridgePromoteResult:
    """Carry what should survive into a longer-lived region, with its author and its citations.

    Args:
        from_region: A region that you can read and, for a move, write.
        to_region: A region that you can write.
        keys: Only the entries with these keys.
        entry_ids: Only these entries.
        mode: copy leaves them where they are, too.
    """
    with acting(workspace, "bridge.promote", region=to_region) as act:
        partition = act.partition
        way_to_read(partition, act.role, from_region)
        way_to_write(partition, act.role, to_region)
        if mode == "move":
            way_to_write(partition, act.role, from_region)
        _check_apart(from_region, to_region)
        chosen = _chosen(partition.entries(from_region), keys, entry_ids)
        drafts = [entry._replace(arrival="promoted", came_from=entry.name) for entry in chosen]
        placed, evicted = region_entries.place(act, to_region, drafts)
        if mode == "move":
            region_entries.remove(act, from_region, chosen)
            note_written(act, from_region)
        region_entries.check_total(act)
        note_seen(act, [from_region], is_whole=False)
        promoted = {new.name: old.name for new, old in zip(placed, chosen, strict=True)}
        act.detail |= {"from": from_region, "mode": mode, "entries": list(promoted)}
        tokens = sum(entry.tokens for entry in placed)
        return BridgePromoteResult(promoted, tokens, [entry.name for entry in evicted])


def _check_apart(from_region: str, to_region: str) -> None:
    if from_region == to_region:
        message = "the two regions are the same"
        raise WindowError("bad_argument", message, hint="Name another as to_region.")


def _chosen(found: list[RegionEntry], keys: Sequence[str], ids: Sequence[str]) -> list[RegionEntry]:
    known = {name for entry in found for name in (entry.key, entry.name)}
    missing = [name for name in (*keys, *ids) if name not in known]
    if missing or not found:
        message = f"the region has no entry {missing[0]!r}" if missing else "the region is empty"
        raise WindowError("bad_argument", message, hint="`region read` lists its entries.")
    return [entry for entry in found if not (keys or ids) or entry.key in keys or entry.name in ids]


@operation("window admit", "window", served="write")
def admit(
    workspace: Workspace,
    *,
    from_role: str,
    to_role: str,
    from_region: str,
    to_region: str,
    rule: Literal["approve", "summarize", "redact", "reject"] = "approve",
    redact_keys: Annotated[Sequence[str], CliOption("--redact-key")] = (),
) -> WindowAdmitResult:
    """Pass a role's entries to another role under a rule, as that role or as the host.

    A region whose mutability is `admitted` can be written in no other way.

    Args:
        from_role: Whose entries they are.
        to_role: Who is to read them.
        from_region: Where they are. After the seal, the host can't admit from a private region.
        to_region: A region that from_role exposes and to_role may read.
        rule: summarize cuts each entry at 280 characters. redact leaves out those with the named
            keys. reject lets nothing cross, and records that.
        redact_keys: The keys.
    """
    with acting(workspace, "admit", region=to_region) as act:
        giver = act.subject(from_role)
        assert giver
        _check_handoff(act, giver, act.partition.role(to_role), from_region, to_region)
        considered = act.partition.entries(from_region)
        if (rule == "redact") != bool(redact_keys):
            message = "the rule redact and redact_keys go together"
            raise WindowError("bad_argument", message, hint="Give both, or neither.")
        if redact_keys:
            _chosen(considered, redact_keys, ())  # a misspelt key would let its entry through
        passed = [
            entry for entry in considered if rule != "reject" and entry.key not in redact_keys
        ]
        drafts = [_admitted(act, entry, is_cut=rule == "summarize") for entry in passed]
        evicted = region_entries.place(act, to_region, drafts).evicted if drafts else []
        region_entries.check_total(act)
        if drafts:  # the giver has had a hand in it, even if the host made the call
            note_written(act, to_region, by=giver.name)
        note_seen(act, [from_region], is_whole=False)
        act.detail |= {"from_role": from_role, "to_role": to_role, "from": from_region}
        act.detail |= {"rule": rule, "considered": len(considered), "crossed": len(passed)}
        gone = [entry.name for entry in evicted]
        return WindowAdmitResult(rule != "reject", rule, len(considered), len(passed), gone)


def _check_handoff(act: Act, giver: Role, taker: Role, from_region: str, to_region: str) -> None:
    partition = act.partition
    check_running(giver)
    way_to_read(partition, giver, from_region)
    check_open(partition.region(to_region))
    _check_apart(from_region, to_region)
    if not act.actor and not partition.regions[from_region].policy.bridgeable:
        way_to_read(partition, None, from_region)
    if to_region not in giver.exposes or to_region not in partition.greatest_reach(taker).reads:
        raise WindowError(
            "isolation_violation",
            f"region {to_region} is no handoff from {giver.name} to {taker.name}",
            hint=f"Use a region that {giver.name} exposes and {taker.name} reads.",
        )


def _admitted(act: Act, entry: RegionEntry, *, is_cut: bool) -> RegionEntry:
    text = entry.text[:_LONGEST_SUMMARY] if is_cut else entry.text
    tokens = region_entries.draft(act, text, entry.key).tokens
    return entry._replace(text=text, tokens=tokens, arrival="admitted", came_from=entry.name)
