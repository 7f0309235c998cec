"""Bind a role to its part of a window. All that it will ever reach is settled here."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from math import prod
from typing import Annotated, NamedTuple, cast, get_args

from kenning.model.errors import WindowError
from kenning.model.identity import timestamp
from kenning.model.windows import HOST, MemoryGrant, MemoryKind, Mode, RegionAccess, Role, Trigger
from kenning.operation import CliOption, operation
from kenning.windows.access import check_open
from kenning.windows.acts import Act, acting, check_positive, checked_name, note_start, observing
from kenning.windows.bridges import build_bridge, check_bridgeable
from kenning.windows.partition import Partition
from kenning.workspace.workspace import Workspace

Regions = Annotated[Sequence[str], CliOption(metavar="REGION")]

_LEVELS = range(1, 6)
_LONGEST_LIFE_SECONDS = 10 * 365 * 86400
#: What a role keeps when it is bound again.
_FOR_LIFE = (
    *("ticks", "accepted_ticks", "ticks_since_accepted", "tokens_rendered", "tokens_reprocessed"),
    *("undeclared_calls", "seen", "written"),
)


class ScopeBindResult(NamedTuple):
    role: str
    #: The role's. It is not stored, and can't be shown again.
    handle: str
    region: str
    read_closure: list[str]
    write_closure: list[str]
    exposes: list[str]


class ScopeClosureResult(NamedTuple):
    role: str
    read_closure: list[str]
    write_closure: list[str]


@operation("window scope bind", "window", effect="adds", served="write")
def scope_bind(
    workspace: Workspace,
    role: str,
    region: str,
    *,
    reads: Regions = (),
    writes: Regions = (),
    exposes: Regions = (),
    may_bridge: Annotated[Sequence[str], CliOption(metavar="REGION[:MODE]")] = (),
    memory: Annotated[Sequence[str], CliOption(metavar="KIND[:UNDER]")] = (),
    judges: Annotated[Sequence[str], CliOption(metavar="ROLE")] = (),
    descend: Annotated[bool, CliOption(bare=True, metavar="true|false")] = True,
    goal: str | None = None,
    max_iterations: int | None = None,
    trigger: Trigger = "manual",
    verification_level: int | None = None,
    prompt_id: str | None = None,
    harness_id: str | None = None,
    criterion_id: str | None = None,
    parent: str | None = None,
    ttl_seconds: int | None = None,
) -> ScopeBindResult:
    """Bind a role to a region, and get the secret handle with which that role must make its calls.

    Only the host binds, and only before the seal.

    Args:
        role: Its name.
        region: Its own region, best a scratchpad.
        reads: Regions that it reads over a standing bridge.
        writes: Regions that it reads and writes over a standing bridge.
        exposes: The regions in which it publishes, and by which it is judged. It may write them.
        may_bridge: Regions to which it may open a bridge itself, to read unless a mode is given.
        memory: What it may recall: all, fact, page, source or conversation, or a part, such as
            fact:rule, page:design or source:src/api. By default, nothing.
        judges: The only roles whose verdicts on it are taken.
        descend: It also reaches the regions inside its own.
        goal: What it is to do.
        max_iterations: The most ticks that it may take.
        trigger: What starts an iteration.
        verification_level: 1 deterministic, 2 rule, 3 field result, 4 model judge, 5 human.
        prompt_id: Its prompt.
        harness_id: Its harness. Without one, verdicts on it must meet all five rules.
        criterion_id: The pinned criterion by which it is judged.
        parent: The role that runs it, whose reach it can't exceed.
        ttl_seconds: Its handle expires after this long.
    """
    with acting(workspace, "scope.bind", region=region, host_only=True) as act:
        act.check_unsealed("bind a role")
        partition = act.partition
        check_positive(max_iterations=max_iterations, ttl_seconds=ttl_seconds)
        bound = Role(
            act.window.id,
            checked_name("role", role),
            region,
            descend,
            tuple(dict.fromkeys(exposes)),
            tuple(_access(partition, text) for text in may_bridge),
            tuple(checked_name("role", judge) for judge in judges),
            tuple(grant for text in memory for grant in _grants(text)),
            trigger,
            goal,
            max_iterations,
            verification_level,
            prompt_id,
            partition.prompt(prompt_id).revision if prompt_id else None,
            partition.harness(harness_id).name if harness_id else harness_id,
            partition.criterion(criterion_id).name if criterion_id else criterion_id,
            parent,
        )
        _check_role(partition, bound)
        _check_exposure(partition, bound)
        if earlier := partition.roles.get(role):
            bound = bound._replace(**{name: getattr(earlier, name) for name in _FOR_LIFE})
        _check_place(partition, bound)
        act.put(bound)
        _build_bridges(act, bound, reads, writes)
        _check_within_parent(partition, bound)
        _, readable, writable = closure(partition, bound)
        act.detail |= {"role": role, "reads": readable, "writes": writable}
        handle = act.issue_handle(role, _expiry(ttl_seconds))
    if bound.exposes:
        note_start(workspace, act.window.id)
    return ScopeBindResult(role, handle, region, readable, writable, list(bound.exposes))


def _expiry(seconds: int | None) -> str | None:
    life = timedelta(seconds=min(seconds or 0, _LONGEST_LIFE_SECONDS))
    return timestamp(datetime.now(UTC) + life) if seconds else None


def _access(partition: Partition, text: str) -> RegionAccess:
    name, _, mode = text.partition(":")
    if partition.window.host_only_bridges:
        message = "in this window only the host opens bridges"
        raise WindowError("policy_violation", message, hint="Use reads or writes instead.")
    if mode and mode not in get_args(Mode):
        hint = f"Use one of: {', '.join(get_args(Mode))}."
        raise WindowError("bad_argument", f"a bridge has no mode {mode!r}", hint=hint)
    access = RegionAccess(name, cast(Mode, mode or "read"))
    check_bridgeable(partition.region(name), access.mode)
    return access


def _grants(text: str) -> list[MemoryGrant]:
    kinds: tuple[MemoryKind, ...] = get_args(MemoryKind)
    kind, _, under = text.partition(":")
    under = under.replace("\\", "/").removeprefix("./").removesuffix("/**").rstrip("/")
    takes_part = kind not in ("all", "conversation")
    if kind not in (*kinds, "all") or "*" in under or (":" in text and not (takes_part and under)):
        raise WindowError(
            "bad_argument",
            f"{text!r} is no part of memory",
            hint="Use all, conversation, fact[:KIND], page[:KEY or FOLDER] or source[:PATH].",
        )
    return [MemoryGrant(known, under) for known in kinds if kind in (known, "all")]


def _check_role(partition: Partition, role: Role) -> None:
    earlier = partition.roles.get(role.name)
    if role.name.lower() in ("host", "memory"):
        message = f"a role called {role.name} could pass for what renderings mean by that"
        raise WindowError("bad_argument", message, hint="Use another name.")
    if earlier and earlier.is_bound:
        message = f"role {role.name} is bound already"
        raise WindowError("policy_violation", message, hint="End it first, with `scope unbind`.")
    if role.verification_level not in (None, *_LEVELS):
        message = f"there is no verification level {role.verification_level}"
        raise WindowError("bad_argument", message, hint="Use 1 to 5.")
    if partition.window.require_bounded_loops and role.max_iterations is None:
        message = "this window requires every role to be bounded"
        raise WindowError("policy_violation", message, hint="Give max_iterations.")


def _check_exposure(partition: Partition, role: Role) -> None:
    """Refuse to widen `exposes`, or rebinding a role could publish its private regions."""
    for earlier in partition.roles.values():
        harness = partition.harness_of(earlier)
        is_strict = harness is None or harness.verification_policy == "disjoint"
        is_same = earlier.name == role.name or (is_strict and earlier.root == role.root)
        if is_same and (wider := sorted(set(role.exposes) - set(earlier.exposes))):
            raise WindowError(
                "disjointness_violation",
                f"role {earlier.name} was bound without exposing {', '.join(wider)}",
                hint="What is exposed can only narrow. Use a new role with a new region.",
            )


def _check_place(partition: Partition, role: Role) -> None:
    check_open(partition.region(role.root))
    parent = partition.role(role.parent) if role.parent is not None else None
    line = [parent, *partition.ancestors(parent)] if parent else []
    names = [ancestor.name for ancestor in line]
    if role.name in names or (parent and not parent.is_bound):
        message = f"role {role.parent} has ended, or descends from {role.name}"
        raise WindowError("nesting_violation", message, hint="Choose another parent.")
    for other in partition.bound:
        if other.root == role.root and other.name not in names:
            message = f"role {other.name} is bound to region {role.root}"
            raise WindowError("policy_violation", message, hint="Give each role its own region.")
    window = partition.window
    if window.max_loop_depth is not None and len(line) >= window.max_loop_depth:
        message = f"roles may be nested only {window.max_loop_depth} deep here"
        raise WindowError("nesting_violation", message, hint="Choose a parent higher up.")
    most = prod(member.max_iterations or 1 for member in (role, *line))
    if parent and window.max_total_iterations is not None and most > window.max_total_iterations:
        raise WindowError(
            "nesting_violation",
            f"with its parents' caps, role {role.name} could take {most} iterations, and the"
            f" window allows {window.max_total_iterations}",
            hint="Lower max_iterations.",
        )


def _build_bridges(act: Act, role: Role, reads: Sequence[str], writes: Sequence[str]) -> None:
    modes: dict[str, Mode] = dict.fromkeys(reads, "read")
    for name in role.exposes:
        policy = act.partition.region(name).policy
        if not policy.bridgeable or policy.mutability == "readonly":
            raise WindowError(
                "policy_violation",
                f"region {name} is private or read-only, so no role can publish in it",
                hint="Expose a durable or an episodic region.",
            )
        modes[name] = "read" if policy.mutability == "admitted" else "read_write"
    for name in writes:
        modes[name] = "read_write"
    own = act.partition.own(role)
    for name, mode in modes.items():
        if name not in own:
            build_bridge(act, role.root, name, mode, holder=role.name)


def _check_within_parent(partition: Partition, role: Role) -> None:
    if role.parent is None:
        return
    parent = partition.role(role.parent)
    its, parents = partition.greatest_reach(role), partition.greatest_reach(parent)
    beyond = (its.reads.keys() - parents.reads) | (its.writes.keys() - parents.writes)
    beyond |= {
        f"memory {grant.kind}"
        for grant in role.memory
        if not any(_covers(wider, grant) for wider in parent.memory)
    }
    if beyond:
        raise WindowError(
            "nesting_violation",
            f"role {role.name} would reach further than its parent: {', '.join(sorted(beyond))}",
            hint="Bind it inside its parent's regions, or without a parent.",
        )


def _covers(wide: MemoryGrant, narrow: MemoryGrant) -> bool:
    is_under = not wide.under or f"{narrow.under}/".startswith(f"{wide.under}/")
    return wide.kind == narrow.kind and is_under


@operation("window scope closure", "window", effect="reads", served="write")
def scope_closure(workspace: Workspace, *, role: str | None = None) -> ScopeClosureResult:
    """List the regions that you can read and write now.

    Args:
        role: For the host: list this role's.
    """
    with observing(workspace, "scope.closure", host_only=False) as act:
        return closure(act.partition, act.subject(role))


def closure(partition: Partition, role: Role | None) -> ScopeClosureResult:
    reach = partition.reach_of(role)
    return ScopeClosureResult(
        role.name if role else HOST, sorted(reach.reads), sorted(reach.writes)
    )
