"""Read a window's ledger, check its chain, and replay it."""

import json
from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from kenning.commit import chain
from kenning.commit.change import canonical
from kenning.model.entities import kind_name
from kenning.model.limits import check_paging
from kenning.model.windows import NO_WINDOW, Window, WindowEvent
from kenning.operation import CliOption, operation
from kenning.operation.window_events import anchor_of, is_cut_short
from kenning.store import windows
from kenning.store.erasures import erased_after
from kenning.store.log import DigestedEntry, digested_entries
from kenning.store.view import View
from kenning.store.windows import LedgerEvent
from kenning.text.dates import local_clock
from kenning.windows.acts import observing
from kenning.windows.lifecycle import check_not_a_role
from kenning.workspace.workspace import Workspace

#: Each entity's state as JSON, by its kind and id.
State = dict[tuple[str, str], str]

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
    with observing(workspace, "window.verify", name=window) as act:
        return verify(workspace, act.window, head)


def verify(workspace: Workspace, window: Window, head: str | None = None) -> WindowVerifyResult:
    with workspace.database.reading():
        replay = Replay(workspace.live, window.id, head)
        differences = list(_differences(replay.state, live_state(workspace.live, window)))
    problems, anchor = replay.problems, anchor_of(workspace, window.id)
    if anchor and is_cut_short(workspace, window.id):
        problems.append(f"the ledger is cut short: the log has lost operation {anchor[0]}")
    if head and not replay.has_head:
        problems.append(f"the ledger has no event with the hash {head}")
    problems += differences
    about = (replay.events, replay.head, bool(anchor or head), not differences)
    return WindowVerifyResult(window.name, not problems, *about, problems[:_MOST_PROBLEMS])


class Replay:
    """Rebuilds a window from the log alone, checking each link and digest on the way."""

    def __init__(self, view: View, window: str, head: str | None = None) -> None:
        self.state: State = {}
        self.problems: list[str] = []
        self.events = 0
        self.head = ""
        self.has_head = False
        self._view = view
        previous = ""
        for digested in digested_entries(view.database):
            entry = digested.entry
            digests = [digested.digest, *(version.digest for version in digested.versions)]
            is_ours = (entry.intent.nature, entry.intent.target) == ("window", window)
            if (is_ours or self.events) and chain.link(previous, entry, digests) != entry.hash:
                self.problems.append(f"the chain breaks at operation {entry.id}")
            previous = entry.hash
            entities = (version.entity for version in digested.versions)
            if not is_ours and any(entity.startswith(window) for entity in entities):
                self.problems.append(f"operation {entry.id} changed the window outside its ledger")
            if is_ours:
                self._apply(digested, window)
                self.has_head |= entry.hash == head

    def _apply(self, digested: DigestedEntry, window: str) -> None:
        entry, intent = digested.entry, digested.entry.intent
        self.events += 1
        self.head = entry.hash
        self._check(entry.id, digested.salt, digested.digest, intent.target, intent.detail)
        for kind, entity, state, salt, digest in digested.versions:
            self._check(entry.id, salt, digest, kind, entity, state)
            if state is None:
                self.state.pop((kind, entity), None)
            else:
                self.state[kind, entity] = state
        event_key = (kind_name(WindowEvent), f"{window}/{self.events}")
        if event_key not in self.state and not self.problems:
            self.problems.append(f"event {self.events} is missing")

    def _check(self, operation: int, salt: str | None, digest: str, *parts: object) -> None:
        """Check a digest. Its salt may be missing only if a later log entry is an erasure."""
        if salt is None and erased_after(self._view.database, operation):
            return
        if salt is None or chain.digest(salt, *parts) != digest:
            self.problems.append(f"event {self.events} (operation {operation}) has been changed")


def live_state(view: View, window: Window) -> State:
    parts = [
        view.get(Window, window.id) or window,
        *windows.parts_of(view, window.id),
        *view.find(WindowEvent, window=window.id),
    ]
    return {(kind_name(type(part)), part.id): canonical(part) for part in parts}


def _differences(replayed: State, live: State) -> Iterator[str]:
    for key in sorted(key for key in replayed | live if replayed.get(key) != live.get(key)):
        if _data(replayed.get(key)) != _data(live.get(key)):
            name = key[1].partition("/")[2] or key[1][:16]
            yield f"{key[0].replace('_', ' ')} {name} is not what replaying the ledger gives"


def _data(state: str | None) -> object:
    try:
        return json.loads(state) if state else state
    except ValueError:
        return state
