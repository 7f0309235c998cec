"""List a window's ledger, and verify it."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from kenning.model.limits import check_paging
from kenning.model.windows import NO_WINDOW, Window
from kenning.operation import CliOption, operation
from kenning.operation.window_events import anchor_of, is_cut_short
from kenning.store import windows
from kenning.store.windows import LedgerEvent
from kenning.text.dates import local_clock
from kenning.windows.acts import observing
from kenning.windows.lifecycle import check_not_a_role
from kenning.windows.replay import Replay, window_names
from kenning.workspace.workspace import Workspace

_MOST_PROBLEMS = 20


class WindowLedgerResult(NamedTuple):
    events: list[LedgerEvent]


class WindowVerifyResult(NamedTuple):
    window: str
    ok: bool
    events: int
    #: The hash of the last event. Kept elsewhere, it lets a later check prove that none was lost.
    head: str
    #: The ledger's end was checked against its anchor, or against a head that was given.
    anchored: bool
    replay_matches: bool
    problems: list[str]


def _event_line(event: LedgerEvent) -> str:
    time = local_clock(event.at)
    who = "?" if event.role is None else event.role or "host"
    refusal = f"  REFUSED: {event.error}" if event.error else ""
    return f"{event.seq:>5}  {time}  {who:<10}  {event.type} {event.region}{refusal}"


def _ledger_text(ledger: WindowLedgerResult) -> str:
    return "\n".join(map(_event_line, ledger.events))


@operation("window ledger", "window", text=_ledger_text, effect="reads", served="write")
def window_ledger(
    workspace: Workspace,
    window: str | None = None,
    *,
    role: str | None = None,
    types: Annotated[Sequence[str], CliOption("--type")] = (),
    refused: bool = False,
    since_seq: int | None = None,
    limit: int = 50,
    strays: bool = False,
) -> WindowLedgerResult:
    """List a window's latest acts and refusals. A role sees only its own.

    Args:
        window: Its name, with which a person at a terminal needs no handle.
        role: Only this role's.
        types: Only those whose type starts like this, such as region or scope.tick.
        refused: Only refusals.
        since_seq: Start after this event instead.
        limit: At most this many.
        strays: Instead, the refusals that belong to no window, as of a handle that none knows.
    """
    check_paging(limit)

    def listed(id: str, role: str | None) -> WindowLedgerResult:
        found = windows.events(
            workspace.live,
            id,
            role=role,
            types=types,
            refused=refused or None,
            since=since_seq or 0,
            limit=limit,
            newest=since_seq is None,
        )
        return WindowLedgerResult(found)

    if strays:
        check_not_a_role(workspace, "window.ledger")
        return listed(NO_WINDOW, role)
    with observing(workspace, "window.ledger", name=window, host_only=False) as act:
        subject = act.subject(role)
        return listed(act.window.id, subject.name if subject else None)


@operation(
    "window verify", "window", fails=lambda result: not result.ok, effect="reads", served="write"
)
def window_verify(
    workspace: Workspace, window: str | None = None, *, head: str | None = None
) -> WindowVerifyResult:
    """Check a ledger's hash chain, replay it, and compare the result with the window as it is.

    Args:
        window: Its name, with which a person at a terminal needs no handle.
        head: The hash of an event, from an earlier check, that must still be in the ledger.
    """
    # The window is found in the log, since its own row may be what is damaged.
    names = window_names(workspace.live)
    caller = workspace.caller
    if window not in names or caller.handle is not None or caller.actor != "person":
        with observing(workspace, "window.verify", name=window) as act:
            ids = {id: name for name, id in names.items()}
            window = ids.get(act.event.window) or act.window.name
            names[window] = act.event.window
    assert window is not None
    with workspace.database.reading():
        return verified(workspace, Replay(workspace.live, names[window]), window, head)


def verify(workspace: Workspace, window: Window) -> WindowVerifyResult:
    with workspace.database.reading():
        return verified(workspace, Replay(workspace.live, window.id), window.name)


def verified(
    workspace: Workspace, replay: Replay, name: str, head: str | None = None
) -> WindowVerifyResult:
    """Finish a replay's checks, in the transaction that it was made in."""
    problems, anchor = list(replay.problems), anchor_of(workspace, replay.window)
    hashes = [step.event.hash for step in replay.steps]
    if anchor and is_cut_short(workspace, replay.window):
        problems.append(f"the ledger is cut short: the log has lost operation {anchor[0]}")
    if head and head not in hashes:
        problems.append(f"the ledger has no event with the hash {head}")
    differences = list(replay.table_problems())
    problems += differences
    if more := len(problems[_MOST_PROBLEMS:]):
        problems[_MOST_PROBLEMS:] = [f"and {more} more"]
    about = (len(hashes), hashes[-1] if hashes else "", bool(anchor or head), not differences)
    return WindowVerifyResult(name, not problems, *about, problems)
