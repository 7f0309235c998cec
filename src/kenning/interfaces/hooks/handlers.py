"""Dispatch a hook event to its handler. Each handler is imported only when its event comes."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING

from kenning.interfaces.hooks import journal
from kenning.interfaces.hooks.briefing import Briefing
from kenning.interfaces.hooks.host_events import HookEvent, Moment, Registration
from kenning.interfaces.hooks.pending_transcripts import Pending
from kenning.model.errors import KenningError
from kenning.recall.injections import Injections
from kenning.workspace.caller import Caller, inherited_handle
from kenning.workspace.location import Location
from kenning.workspace.workspace import UNCONFIRMED, Workspace

if TYPE_CHECKING:
    from kenning.workspace.connection_cache import ConnectionCache

#: A reader takes no lock, but is shut out for a moment while the last writer closes the store.
_READ_LOCK_TIMEOUT = 0.1
_WRITE_LOCK_TIMEOUT = 1.0


def respond(
    location: Location,
    event: HookEvent,
    registration: Registration,
    say: Callable[[str], None],
    has_model: bool = False,
    connections: "ConnectionCache | None" = None,
) -> None:
    """Answer an event through `say`. A worker has the model loaded, and connections to lend."""
    moment = registration.moment
    is_last = registration.event.lower() == "sessionend"
    lock_timeout = _READ_LOCK_TIMEOUT
    if moment == "capture":
        from kenning.interfaces.hooks.syncing import is_syncing

        # No turn waits for a sync. A conversation's last capture may, as no other follows it.
        if is_last or not is_syncing(location):
            lock_timeout = _WRITE_LOCK_TIMEOUT
    caller = Caller(
        event.folder,
        location.scope,
        interface="hook",
        scans=False,
        lock_timeout=lock_timeout,
        has_model=has_model,
    )
    if not location.is_confirmed:
        if moment == "start":
            say(f"Tell the user this about kenning's memory: {UNCONFIRMED}.")
        return
    workspace = Workspace(caller)
    workspace.location = location
    with workspace, connections.lent_to(workspace) if connections else nullcontext():
        if moment == "capture":
            try:
                _end_turn(workspace, event, registration.deadline)
            finally:
                # A start may capture first, and then starts its own.
                if registration.event and _has_hooks(workspace):
                    _start_syncs(location, only_if_due=not is_last)
            return
        _mark(workspace, event)
        if not is_on(workspace, moment):
            return
        if (handle := inherited_handle()) or event.agent:
            from kenning.interfaces.hooks.addressed_role import role_addressed

            workspace.act_as(caller._replace(role=role_addressed(workspace.live, event, handle)))
        briefing = Briefing(workspace, event)
        try:
            compose(briefing, moment)
        finally:
            # What was ready before a fault still goes out, and the rules are ready first.
            if text := briefing.text:
                say(text)
                summary = f"{len(briefing.given)} item(s), {len(text.encode())} bytes"
                journal.note(workspace.location, "injection", event[:3], summary)
            elif briefing.injection(moment):
                say("")  # which fails in a worker whose hook has given up, and records for itself
            briefing.record(moment)
            if moment == "start":
                _start_syncs(location, only_if_due=False)
        if briefing.fault:
            raise briefing.fault


def _mark(workspace: Workspace, event: HookEvent) -> None:
    if event.transcript and not event.agent and is_on(workspace, "capture"):
        Pending(workspace.location).mark(event.transcript)


def _end_turn(workspace: Workspace, event: HookEvent, seconds: float) -> None:
    Injections(workspace.location).expire()
    if event.drops_context and is_on(workspace, "start"):
        from kenning.interfaces.hooks.standing_rules import owe_rules

        owe_rules(workspace.location, event)  # this host has no event after a compaction
    if is_on(workspace, "capture"):
        from kenning.interfaces.hooks.on_stop import capture_turns
        from kenning.interfaces.hooks.upgrading import reread_in_time
        from kenning.sources.capture.controls import read_controls

        _mark(workspace, event)
        started, controls = time.monotonic(), read_controls()
        capture_turns(workspace, event, controls, seconds)
        reread_in_time(workspace, controls, started, seconds)
        if workspace.adopted is None:  # until then, a `git clean` would lose what the agent wrote
            workspace.act_as(workspace.caller._replace(scans=True))
            workspace.absorb_to_read()


def compose(briefing: Briefing, moment: Moment) -> None:
    if moment == "prompt":
        from kenning.interfaces.hooks.on_prompt import answer_prompt

        answer_prompt(briefing)
    elif moment in ("start", "subagent"):
        from kenning.interfaces.hooks.on_start import open_conversation

        open_conversation(briefing)
    else:
        from kenning.interfaces.hooks.on_tool import advise_on_tool

        advise_on_tool(briefing, is_done=moment == "after-tool")


def _start_syncs(location: Location, *, only_if_due: bool) -> None:
    from kenning.interfaces.hooks.syncing import start_syncs

    start_syncs(location, only_if_due=only_if_due)


def _has_hooks(workspace: Workspace) -> bool:
    return not workspace.may_set("hooks") or workspace.settings.hooks.enabled


def is_on(workspace: Workspace, moment: Moment) -> bool:
    """Whether the settings enable this hook. They are parsed only if a file mentions hooks."""
    if moment == "capture" and workspace.location.scope == "global":
        return False  # what is said outside any project would be recalled in all of them
    if not workspace.may_set("hooks"):
        return True
    try:
        hooks = workspace.settings.hooks
    except KenningError as error:
        error.hint = error.hint or "Hooks do nothing until that file is mended."
        raise
    switches = {"prompt": hooks.prompt, "capture": hooks.capture}
    is_tool = moment in ("before-tool", "after-tool")
    return hooks.enabled and switches.get(moment, hooks.tools if is_tool else hooks.start)
