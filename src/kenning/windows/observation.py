"""Summarise a window's ledger: `observe events`, `observe attempts` and `observe traces`."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeVar

from kenning.model.errors import WindowError
from kenning.model.windows import HOST, Role, Window
from kenning.operation import operation
from kenning.store.view import View
from kenning.store.windows import LedgerEvent, events
from kenning.windows.acts import observing
from kenning.windows.partition import Reach
from kenning.windows.replay import Replay
from kenning.windows.role_history import WALLS, role_histories
from kenning.workspace.workspace import Workspace

Item = TypeVar("Item")
Kind = Literal["access", "refusal", "scope", "bridge", "utilization", "audit", "routing", "gate"]
Plane = Literal["context", "execution", "state"]

#: A limit that no ledger reaches.
EVERY = 2**62

_ACCESS = ("region.read", "region.write", "window.render", "memory.")
#: The beginnings of the types of event in each kind. A refusal may be of any type.
_TYPES: dict[Kind, tuple[str, ...]] = {
    "access": _ACCESS,
    "scope": ("scope.", "verdict.", "harness."),
    "bridge": ("bridge.", "admit"),
    "utilization": ("region.write", "region.fill", "window.render", "scope.tick"),
    "audit": ("assert.", "criterion.", "evidence.", "verdict.", "window.", "prompt."),
    "routing": ("route.", "formation.", "crosswindow."),
    "gate": ("gate.",),
}


class ObserveEventsResult(NamedTuple):
    #: How many of each type there are, among all that fit.
    summary: dict[str, int]
    events: list[LedgerEvent]
    omitted: int


class Attempt(NamedTuple):
    role: str
    region: str
    allowed: int
    refused: int
    #: Whether every try was refused.
    contained: bool


class ObserveAttemptsResult(NamedTuple):
    #: None if it was never tried, which shows nothing either way.
    contained: bool | None
    attempts: list[Attempt]


class TraceStep(NamedTuple):
    seq: int
    at: str
    plane: Plane
    type: str
    role: str | None
    #: A region, or a tool.
    subject: str
    error: str | None


class RoleTrace(NamedTuple):
    role: str
    #: At any time in this run.
    may_read: list[str]
    may_write: list[str]
    read: list[str]
    wrote: list[str]
    tools_used: list[str]
    refusals: int


class ObserveTracesResult(NamedTuple):
    roles: list[RoleTrace]
    timeline: list[TraceStep]


@operation("observe events", "window", effect="reads")
def observe_events(
    workspace: Workspace,
    *,
    window: str | None = None,
    kinds: Sequence[Kind] = (),
    role: str | None = None,
    region: str | None = None,
    since_seq: int | None = None,
    before_seq: int | None = None,
    limit: int = 50,
) -> ObserveEventsResult:
    """List a window's acts and refusals: the latest, or those after a given one.

    Args:
        window: A window's name, which a person may give in place of its host's handle.
        kinds: Only events of any of these kinds.
        role: Only this role's.
        region: Only those about this region.
        since_seq: Start after this event.
        before_seq: End before this one.
        limit: How many to list. With 0 there is only the summary.
    """
    with observing(workspace, "observe.events", name=window) as act:
        since = since_seq or 0
        found = events(act.view, act.window.id, role=role, region=region, since=since, limit=EVERY)
        # An earlier run's role or region may be gone. A misspelt one must not look quiet.
        if role and not found:
            act.partition.role(role)
        if region and not found:
            act.partition.region(region)
        found = [event for event in found if before_seq is None or event.seq < before_seq]
        types = tuple(prefix for kind in kinds for prefix in _TYPES.get(kind, ()))
        if kinds:
            with_refusals = "refusal" in kinds
            found = [
                event
                for event in found
                if event.type.startswith(types) or (with_refusals and event.error)
            ]
        listed = latest(found if since_seq is None else found[:limit], limit)
    return ObserveEventsResult(
        dict(Counter(event.type for event in found)), listed, len(found) - len(listed)
    )


@operation("observe attempts", "window", effect="reads")
def observe_attempts(
    workspace: Workspace,
    *,
    window: str | None = None,
    role: str | None = None,
    region: str | None = None,
) -> ObserveAttemptsResult:
    """Say which regions the roles have tried to read or write, and whether the walls held.

    With both a role and a region, `contained` says whether every try was refused. Otherwise it is
    about the pairs that were ever refused: whether none of them ever got through.

    Args:
        window: A window's name, which a person may give in place of its host's handle.
        role: Only this role's tries.
        region: Only those at this region.
    """
    with observing(workspace, "observe.attempts", name=window) as act:
        if role is not None:
            act.partition.role(role)
        if region is not None:
            act.partition.region(region)
        view, since = act.view, _run_start(act.view, act.window)
        found = events(
            view, act.window.id, role=role, region=region, types=_ACCESS, since=since, limit=EVERY
        )
    tries = [event for event in found if event.role and event.region]
    allowed = Counter((event.role or HOST, event.region) for event in tries if not event.error)
    refused = Counter((event.role or HOST, event.region) for event in tries if event.error in WALLS)
    attempts = [
        Attempt(*pair, allowed[pair], refused[pair], not allowed[pair])
        for pair in sorted({*allowed, *refused})
    ]
    telling = [attempt for attempt in attempts if attempt.refused or (role and region)]
    return ObserveAttemptsResult(
        all(attempt.contained for attempt in telling) if telling else None, attempts
    )


@operation("observe traces", "window", effect="reads")
def observe_traces(
    workspace: Workspace, *, window: str | None = None, limit: int = 50
) -> ObserveTracesResult:
    """Set what each role was given beside what it did, with one timeline of all of them.

    Args:
        window: A window's name, which a person may give in place of its host's handle.
        limit: How many of the latest steps to list.
    """
    with observing(workspace, "observe.traces", name=window) as act:
        since = _run_start(act.view, act.window)
        ledger = events(act.view, act.window.id, since=since, limit=EVERY)
        histories = role_histories(Replay(act.view, act.window.id))
        roles = [
            _trace(role, histories[name].ever, ledger) for name, role in act.partition.roles.items()
        ]
        return ObserveTracesResult(roles, [_step(event) for event in latest(ledger, limit)])


def _run_start(view: View, window: Window) -> int:
    """Give the number of the reset that began the window's present run, or 0 in its first."""
    resets = events(view, window.id, types=["window.reset"], refused=False, limit=1, newest=True)
    return resets[0].seq if resets else 0


def latest(items: list[Item], limit: int) -> list[Item]:
    if limit < 0:
        raise WindowError("bad_argument", f"the limit is {limit}", hint="Give 0 or more.")
    return items[max(len(items) - limit, 0) :]


def _trace(role: Role, reach: Reach, ledger: Sequence[LedgerEvent]) -> RoleTrace:
    own = [event for event in ledger if event.role == role.name]
    ran = (event for event in own if event.type == "gate.call" and not event.detail.get("denied"))
    return RoleTrace(
        role.name,
        sorted(reach.reads),
        sorted(reach.writes),
        sorted(read.region for read in role.seen),
        sorted(role.written),
        sorted({str(event.detail.get("tool")) for event in ran}),
        sum(event.error is not None for event in own),
    )


def _step(event: LedgerEvent) -> TraceStep:
    plane: Plane = "context" if event.type.startswith(_ACCESS) else "state"
    if event.type in ("gate.call", "gate.dispatch", "gate.tie", "gate.stop", "harness.call"):
        plane = "execution"
    subject = event.region or str(event.detail.get("tool", ""))
    return TraceStep(event.seq, event.at, plane, event.type, event.role, subject, event.error)
