"""Which agent plays which role. The first to show a role's handle is tied to it, for good."""

import re
from collections.abc import Iterator

from kenning.model.gate import GateTie
from kenning.model.identity import now
from kenning.model.windows import Handle, Window
from kenning.store.view import View
from kenning.store.windows import holder
from kenning.text.secrets import HANDLE
from kenning.windows.acts import recording
from kenning.workspace.workspace import Workspace


def handles_in(view: View, text: str) -> list[Handle]:
    """The ones that work. A tool that is given any other refuses it by itself."""
    found = dict.fromkeys(match[0] for match in re.finditer(HANDLE, text))
    known = (holder(view, each) for each in found)
    return [each for each in known if each and each.is_live(now())]


def tie_of(view: View, agent: str) -> GateTie | None:
    for tie in view.find(GateTie, agent=agent):
        if (window := view.get(Window, tie.window)) and window.status != "closed":
            return tie
    return None


def take_role(store: Workspace, agent: str, handle: Handle, *, by: str) -> GateTie | None:
    """None if another agent is playing the role. `by` says where the handle was seen."""
    with store.database.writing():
        # An agent's calls may come side by side.
        if tie := tie_of(store.live, agent):
            return tie
        # Whoever starts a process with the handle has dispatched the role by that.
        if by != "environment" and any(_holding(store.live, handle)):
            return None
        tie = GateTie(handle.window, agent, handle.role)
        with recording(store, handle.window, "gate.tie", role=handle.role) as act:
            act.put(tie)
            act.put(act.partition.role(handle.role)._replace(agent=agent))
            act.detail |= {"agent": agent, "by": by}
    return tie


def note_dispatch(store: Workspace, handle: Handle) -> None:
    with recording(store, handle.window, "gate.dispatch", role=handle.role) as act:
        for tie in _holding(store.live, handle):
            act.put(tie._replace(is_released=True))
        # The memory hooks hold back from new subagents while a role waits for one.
        act.put(act.partition.role(handle.role)._replace(agent=None))


def note_stop(store: Workspace, agent: str) -> None:
    if tie := tie_of(store.live, agent):
        with recording(store, tie.window, "gate.stop", role=tie.role) as act:
            act.put(tie._replace(is_released=True, announced=()))
            act.detail["agent"] = agent


def _holding(view: View, handle: Handle) -> Iterator[GateTie]:
    ties = view.find(GateTie, window=handle.window, role=handle.role)
    return (each for each in ties if not each.is_released)
