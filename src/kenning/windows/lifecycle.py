"""Create, reset, seal and close a window."""

from contextlib import suppress
from typing import NamedTuple, TypedDict, Unpack

from kenning.model.errors import WindowError
from kenning.model.gate import GateSetting
from kenning.model.identity import new_id, now
from kenning.model.windows import HOST, NO_WINDOW, Handle, Role, Verdict, Window
from kenning.operation import operation
from kenning.store import windows
from kenning.windows.acts import (
    Act,
    acting,
    check_new,
    check_positive,
    note_start,
    observing,
    recording,
)
from kenning.windows.verdicts import voided
from kenning.workspace.workspace import Workspace


class Limits(TypedDict, total=False):
    """What holds for a window as a whole.

    Args:
        total_budget: The most tokens that all its regions may hold together.
        strict_scope: Shut the host out of a role's regions once it is bound, before the seal too.
        host_only_bridges: No role may be allowed to open bridges.
        require_bounded_loops: Every role must have max_iterations.
        max_total_iterations: The most ticks of all roles together.
        max_loop_depth: How deep roles may be nested. 1 allows no children.
    """

    total_budget: int | None
    strict_scope: bool | None
    host_only_bridges: bool | None
    require_bounded_loops: bool | None
    max_total_iterations: int | None
    max_loop_depth: int | None


class WindowHandleResult(NamedTuple):
    window: str
    run_id: str
    #: The host's. It is not stored, and can't be shown again.
    handle: str


class WindowSummaryResult(NamedTuple):
    window: str
    run_id: str
    status: str
    created_at: str
    tick: int
    roles: list[str]
    events: int


class WindowListResult(NamedTuple):
    windows: list[WindowSummaryResult]


@operation("window create", "window", effect="adds", served="write")
def window_create(
    workspace: Workspace, name: str | None = None, **limits: Unpack[Limits]
) -> WindowHandleResult:
    """Create a context window, and get its host's secret handle, which later calls need.

    Args:
        name: The window's name. By default one is made up.
    """
    check_not_a_role(workspace, "window.create")
    id = new_id("win")
    with recording(workspace, id, "window.create") as act:
        name = id if name is None else name
        check_new("window", name, windows.named(act.view, name) is not None)
        act.put(_limited(Window(id, name, now()), limits))
        act.detail["name"] = name
        return WindowHandleResult(name, run_id(act.window), act.issue_handle(HOST))


def check_not_a_role(workspace: Workspace, type: str) -> None:
    """Refuse a role's handle, in an operation that otherwise needs no handle."""
    if workspace.caller.handle is not None:
        with observing(workspace, type, host_only=True):
            pass


@operation("window reset", "window", served="write")
def window_reset(
    workspace: Workspace, name: str | None = None, **limits: Unpack[Limits]
) -> WindowHandleResult:
    """Empty a window that isn't sealed, and start its next run. Without a handle, create one.

    The ledger goes on, the host's handle stays good, and every role's is revoked. A gate that
    enforces goes on doing so.

    Args:
        name: A new name for it.
    """
    handle = workspace.caller.handle
    if handle is None:
        return window_create.function(workspace, name, **limits)
    with acting(workspace, "window.reset", host_only=True) as act:
        act.check_unsealed("reset it")
        old = act.window
        if name is not None and name != old.name:
            check_new("window", name, windows.named(act.view, name) is not None)
        for part in windows.parts_of(act.view, old.id):
            if isinstance(part, GateSetting) and part.mode == "enforce":
                continue
            if not isinstance(part, Handle):
                act.drop(part)
            elif part.role != HOST:
                act.put(part._replace(is_revoked=True))
        act.put(_limited(Window(old.id, name or old.name, old.created_at, run=old.run + 1), limits))
        act.detail["run"] = act.window.run
    _discard_snapshots(act)
    return WindowHandleResult(act.window.name, run_id(act.window), handle)


def _discard_snapshots(act: Act) -> None:
    if act.partition.files:
        act.partition.files.discard()


def _limited(window: Window, limits: Limits) -> Window:
    given = {name: value for name, value in limits.items() if value is not None}
    window = window._replace(**given)  # type: ignore[arg-type]
    check_positive(
        total_budget=window.total_budget,
        max_total_iterations=window.max_total_iterations,
        max_loop_depth=window.max_loop_depth,
    )
    return window


@operation("window seal", "window", served="write")
def window_seal(workspace: Workspace) -> WindowSummaryResult:
    """End the set-up for good: no more binding, pinning, resetting or writing by the host."""
    with acting(workspace, "window.seal", host_only=True) as act:
        act.put(act.window._replace(status="sealed"))
    if any(role.exposes for role in act.partition.bound):
        note_start(workspace, act.window.id)
    return summary(workspace, act.window)


@operation("window close", "window", served="write")
def window_close(workspace: Workspace, window: str | None = None) -> WindowSummaryResult:
    """End a window's work and revoke its roles' handles. It can still be inspected and verified.

    Args:
        window: Its name, with which a person at a terminal needs no handle.
    """
    with observing(workspace, "window.close", name=window) as seen:
        id, detail = seen.window.id, {}
        with suppress(WindowError, LookupError, ValueError):  # a damaged window can still be closed
            detail = voided(seen.partition, seen.view.find(Verdict, window=id))
    with recording(workspace, id, "window.close") as act:
        act.detail |= detail
        for role in act.partition.bound:
            act.put(role._replace(status="ended"))
            act.revoke_handles(role.name)
        for bridge in list(act.partition.bridges.values()):
            act.drop(bridge)
        act.put(act.window._replace(status="closed"))
    _discard_snapshots(act)
    return summary(workspace, act.window)


@operation("window handle", "window", served="admin")
def window_handle(workspace: Workspace, name: str) -> WindowHandleResult:
    """Replace a host's handle that was lost or has leaked. Only a person at a terminal may.

    Args:
        name: The window.
    """
    window = windows.named(workspace.live, name)
    caller = workspace.caller
    is_person = caller.actor == "person" and caller.handle is None
    id = window.id if window else NO_WINDOW
    with recording(workspace, id, "window.handle", role=HOST if is_person else None) as act:
        if not is_person:
            raise WindowError(
                "policy_violation",
                "only a person can replace a host's handle",
                hint="Ask them to run `kenning window handle NAME` at a terminal.",
            )
        act.revoke_handles(HOST)
        return WindowHandleResult(name, run_id(act.window), act.issue_handle(HOST))


@operation("window list", "window", effect="reads", served="write")
def window_list(workspace: Workspace) -> WindowListResult:
    """List the store's context windows, oldest first."""
    check_not_a_role(workspace, "window.list")
    with workspace.database.reading():
        found = workspace.live.find(Window, "created_at")
        return WindowListResult([summary(workspace, window) for window in found])


def summary(workspace: Workspace, window: Window) -> WindowSummaryResult:
    roles = [role.name for role in workspace.live.find(Role, "name", window=window.id)]
    events = windows.last_seq(workspace.live, window.id)
    about = (window.status, window.created_at, window.tick)
    return WindowSummaryResult(window.name, run_id(window), *about, roles, events)


def run_id(window: Window) -> str:
    return f"{window.id}.{window.run}"
