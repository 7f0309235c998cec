"""Access control for regions: every read and write is checked here, and tracked for verdicts."""

from collections.abc import Iterable

from kenning.model.errors import WindowError
from kenning.model.windows import Mode, Region, Role, Seen
from kenning.windows.acts import Act
from kenning.windows.judged_files import work_to_judge
from kenning.windows.partition import Partition

_NEVER_WHOLE = -1


def way_to_read(partition: Partition, role: Role | None, name: str) -> str:
    """Check that a role (None for the host) may read a region, and return by which route."""
    region = partition.region(name)
    via = partition.reach_of(role).reads.get(name)
    if via is None:
        raise _out_of_reach(partition, role, region, "read")
    if region.status == "purged":
        raise _closed(region)
    return via


def way_to_write(partition: Partition, role: Role | None, name: str) -> str:
    """Check that a role (None for the host) may write a region, and return by which route."""
    region = partition.region(name)
    reach = partition.reach_of(role)
    if name in reach.reads or name in reach.writes:
        check_open(region)
        if role and region.policy.mutability != "writable":
            is_admitted = region.policy.mutability == "admitted"
            raise WindowError(
                "policy_violation",
                f"region {name} is {'written only by admitting' if is_admitted else 'read-only'}",
                hint=f"Write to {role.root}, and pass it on with `admit`."
                if is_admitted
                else f"Only the host writes it, before the seal. Write to {role.root}.",
            )
    if name not in reach.writes:
        raise _out_of_reach(partition, role, region, "write")
    if role:
        check_running(role)
    return reach.writes[name]


def check_open(region: Region) -> None:
    if region.status != "open":
        raise _closed(region)


def check_running(role: Role) -> None:
    if role.status == "exhausted":
        raise WindowError(
            "loop_exhausted",
            f"role {role.name} has used all of its iterations",
            hint="End it with `scope unbind`: success if its last tick was accepted, or exhausted.",
        )


def may_bridge(role: Role, region: str, mode: Mode) -> bool:
    modes = (access.mode for access in role.may_bridge if access.region == region)
    return {part for allowed in modes for part in allowed.split("_")}.issuperset(mode.split("_"))


def note_seen(act: Act, names: Iterable[str], *, is_whole: bool = True) -> None:
    """Record what the acting role has read. A verdict needs a revision that was read whole."""
    if role := act.role:
        partition, names = act.partition, list(names)
        seen = {read.region: read for read in role.seen}
        work = work_to_judge(partition, role).intersection(names) if is_whole else set()
        snapshot = partition.files.keep() if work and partition.files else None
        for name in names:
            if is_whole:
                revision = partition.regions[name].revision
                seen[name] = Seen(name, revision, snapshot if name in work else None)
            else:
                seen.setdefault(name, Seen(name, _NEVER_WHOLE))
        act.put(role._replace(seen=tuple(seen[name] for name in sorted(seen))))


def reads_work(act: Act) -> bool:
    """Whether the acting role can read work that it may judge, so that a read notes the files."""
    return bool(act.role and work_to_judge(act.partition, act.role))


def note_written(act: Act, name: str, *, by: str | None = None) -> None:
    role = act.partition.role(by) if by else act.role
    if role and name not in role.written:
        act.put(role._replace(written=(*role.written, name)))


def _closed(region: Region) -> WindowError:
    state = "closed, and purged" if region.status == "purged" else "closed"
    message = f"region {region.name} is {state}"
    return WindowError("region_closed", message, hint="A region isn't reopened. Use another.")


def _out_of_reach(
    partition: Partition, role: Role | None, region: Region, mode: Mode
) -> WindowError:
    who = f"role {role.name}" if role else "the host"
    return WindowError(
        "isolation_violation",
        f"{who} can't {mode} region {region.name}",
        hint=_remedy(partition, role, region, mode),
        details={"region": region.name, "mode": mode},
    )


def _remedy(partition: Partition, role: Role | None, region: Region, mode: Mode) -> str:
    if role is None:
        return (
            "The host now only reads reference regions and what roles expose."
            " The rest takes the handle of a role that reaches it."
        )
    if not region.policy.bridgeable:
        return (
            "That region is private, and takes no bridge."
            " Its owner can publish what you need, with `bridge promote` or `admit`."
        )
    if mode == "write" and region.policy.mutability != "writable":
        return f"No role can write that region. Write to {role.root}."
    call = (
        f'context_bridge_open(from_region="{role.root}", to_region="{region.name}",'
        f' mode="{mode}", ttl_ticks=1)'
    )
    if may_bridge(role, region.name, mode):
        return f"If the access is justified, call {call}."
    if partition.window.status == "open":
        return f"Only the host can allow it, with {call}, or by binding the role higher up."
    return (
        f"The window is sealed. In a new one the host can allow it, with {call}"
        " or with may_bridge when it binds the role."
    )
