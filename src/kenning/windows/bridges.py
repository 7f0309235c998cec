"""Open and close bridges: expiring grants of access from a role's own regions to another."""

from typing import NamedTuple

from kenning.model.errors import WindowError
from kenning.model.windows import Bridge, Mode, Region, Role
from kenning.operation import operation
from kenning.windows.access import check_open, check_running, may_bridge
from kenning.windows.acts import Act, acting, check_positive
from kenning.workspace.workspace import Workspace


class BridgeResult(NamedTuple):
    bridge_id: str
    from_region: str
    to_region: str
    mode: Mode
    #: Empty for the host.
    opened_by: str
    holder: str | None
    reason: str | None
    expires_at_tick: int | None


def bridge_shown(bridge: Bridge) -> BridgeResult:
    return BridgeResult._make(bridge[1:])


@operation("window bridge open", "window", effect="adds", served="write")
def bridge_open(
    workspace: Workspace,
    from_region: str,
    to_region: str,
    *,
    mode: Mode = "read",
    reason: str | None = None,
    ttl_ticks: int | None = None,
) -> BridgeResult:
    """Open a bridge. The host opens any before the seal, and a role only those it was allowed.

    Args:
        from_region: One of the crossing role's own regions.
        to_region: A read bridge shows it and the bridgeable regions inside it. A write bridge
            covers it alone.
        mode: What may be done across it.
        reason: Why it is needed.
        ttl_ticks: It expires after this many ticks: of the role, or of any role if the host opened
            it. By default a role's lasts one tick, and the host's doesn't expire.
    """
    with acting(workspace, "bridge.open", region=to_region) as act:
        check_positive(ttl_ticks=ttl_ticks)
        check_bridgeable(act.partition.region(to_region), mode)
        if role := act.role:
            _check_allowed(act, role, from_region, to_region, mode)
            expiry: int | None = role.ticks + (ttl_ticks or 1)
        else:
            act.check_unsealed("open a bridge from outside")
            expiry = act.window.tick + ttl_ticks if ttl_ticks else None
        bridge = build_bridge(act, from_region, to_region, mode, holder=act.actor or None)
        bridge = bridge._replace(reason=reason, expires_at_tick=expiry)
        act.put(bridge)
        act.detail |= {"bridge": bridge.name, "from": from_region, "mode": mode, "expires": expiry}
        return bridge_shown(bridge)


def _check_allowed(act: Act, role: Role, from_region: str, to_region: str, mode: Mode) -> None:
    check_running(role)
    if from_region not in act.partition.own(role):
        message = f"region {from_region!r} is not one of role {role.name}'s own"
        raise WindowError("isolation_violation", message, hint=f"Open it from {role.root}.")
    if not may_bridge(role, to_region, mode):
        raise WindowError(
            "isolation_violation",
            f"role {role.name} may not open a {mode} bridge to {to_region}",
            hint=f'The host allows that when it binds a role: may_bridge=["{to_region}:{mode}"].',
        )


def check_bridgeable(target: Region, mode: Mode) -> None:
    check_open(target)
    if not target.policy.bridgeable:
        raise WindowError(
            "policy_violation",
            f"region {target.name} is private, and takes no bridge",
            hint="Have its owner publish to a durable region, and bridge to that.",
        )
    if mode != "read" and target.policy.mutability != "writable":
        message = f"no role can write region {target.name}"
        raise WindowError("policy_violation", message, hint="Open a read bridge.")


def build_bridge(
    act: Act, from_region: str, to_region: str, mode: Mode, *, holder: str | None
) -> Bridge:
    """Stage a bridge. An identical one that exists keeps its name, and is renewed."""
    check_open(act.partition.region(from_region))
    check_bridgeable(act.partition.region(to_region), mode)
    if from_region == to_region:
        message = "a bridge can't lead to where it starts"
        raise WindowError("bad_argument", message, hint="A role needs none for its own region.")
    bridges = act.partition.bridges
    way = (from_region, to_region, mode, act.actor, holder)
    numbered = (f"bridge-{act.seq}.{number}" for number in range(1, len(bridges) + 2))
    same = (bridge.name for bridge in bridges.values() if bridge[2:7] == way)
    name = next(same, None) or next(candidate for candidate in numbered if candidate not in bridges)
    bridge = Bridge(act.window.id, name, *way)
    act.put(bridge)
    return bridge


@operation("window bridge close", "window", served="write")
def bridge_close(workspace: Workspace, bridge_id: str) -> BridgeResult:
    """Close a bridge. The host closes any, and a role those that are its alone.

    Args:
        bridge_id: The bridge.
    """
    with acting(workspace, "bridge.close") as act:
        bridge = act.partition.bridge(bridge_id)
        if act.actor and bridge.holder != act.actor:
            message = f"bridge {bridge_id} is not role {act.actor}'s alone"
            raise WindowError("policy_violation", message, hint="Ask the host to close it.")
        act.drop(bridge)
        act.detail["bridge"] = bridge_id
        return bridge_shown(bridge)
