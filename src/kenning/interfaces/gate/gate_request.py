"""Turn a hook event into the gate's decision. Most calls are the host's, and need no store."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from kenning.interfaces.client import URL_VARIABLE
from kenning.interfaces.gate.gate_events import EVENTS
from kenning.interfaces.hooks.host_events import HookEvent, MalformedEventError, read_event
from kenning.model.codec import dig
from kenning.model.errors import KenningError

if TYPE_CHECKING:
    from kenning.workspace.workspace import Workspace

_BEFORE_A_TOOL = {events[0] for events in EVENTS.values()}
_HANDLE_MARK = b"kwh_"
_LONGEST_ROW = 1 << 22
_LOCK_TIMEOUT_SECONDS = 5.0
_RECOVERY_LOCK_TIMEOUT_SECONDS = 0.5


def judge(argv: Sequence[str], content: bytes) -> str:
    """Return the reason for denying the event's tool call, or an empty string to let it pass."""
    event = _event(argv, content)
    if not _concerns_the_gate(event, content):
        return ""
    if not (store := _store(event, _LOCK_TIMEOUT_SECONDS)):
        return _without_a_store(event)
    from kenning.interfaces.gate.protected_files import protected_paths
    from kenning.windows.gate import enforcement
    from kenning.windows.gate.tool_calls import Call

    with store:
        if event.name == "SubagentStop":
            enforcement.note_stop(store, event.agent)
            return ""
        if not event.tool:
            raise MalformedEventError("the hook's input names no tool")
        call = Call(event.tool, event.arguments, event.folder)
        about = (event.conversation, event.host, _task(event), _given_handle())
        request = enforcement.GateRequest(call, event.agent, *about)
        return str(enforcement.denial_of(store, request, protected_paths(store.location)) or "")


def _without_a_store(event: HookEvent) -> str:
    """Decide without a local store: deny only where a server's windows are to be enforced."""
    from kenning.windows.gate.findings import GateFinding
    from kenning.windows.gate.modes import pinned_mode

    may_be_a_role = event.name in _BEFORE_A_TOOL and (event.agent or _given_handle())
    if may_be_a_role and os.environ.get(URL_VARIABLE) and pinned_mode() == "enforce":
        message = "the gate is to enforce, and can't judge calls for a store that is on a server"
        return str(GateFinding("gate_error", message, "Run the roles in the store's own folder."))
    return ""


def may_pass_unjudged(argv: Sequence[str], content: bytes, fault: str) -> bool:
    """Record a fault of the gate, and let the call pass only if no window is enforced."""
    event = None
    with suppress(MalformedEventError):
        event = _event(argv, content)
    if event and (event.name not in _BEFORE_A_TOOL or not _concerns_the_gate(event, content)):
        return True
    if (store := _store(event, _RECOVERY_LOCK_TIMEOUT_SECONDS)) is None:
        return True
    from kenning.windows.gate.faults import note_fault
    from kenning.windows.gate.modes import pinned_mode, watched

    may_pass = False
    try:
        with store:
            modes = [pinned] if (pinned := pinned_mode()) else watched(store.live).values()
            may_pass = "enforce" not in modes
    finally:
        note_fault(store.location, fault, is_denied=not may_pass)
    return may_pass


def described(error: BaseException) -> str:
    """Describe an error safely. An unforeseen one gives its type: its text may quote anything."""
    if isinstance(error, KenningError | MalformedEventError):
        return str(error)
    if os.environ.get("KENNING_DEBUG"):
        sys.excepthook(type(error), error, error.__traceback__)
    return type(error).__name__


def _event(argv: Sequence[str], content: bytes) -> HookEvent:
    for host in EVENTS:
        if list(argv[1:]) in (["--host", host], [f"--host={host}"]):
            return read_event(host, content)
    raise MalformedEventError(f"the gate needs --host, with one of {', '.join(EVENTS)}")


def _concerns_the_gate(event: HookEvent, content: bytes) -> bool:
    if event.name == "SubagentStop":
        return bool(event.agent)
    may_be_a_role = bool(event.agent or _given_handle())
    return event.name in _BEFORE_A_TOOL and (may_be_a_role or _HANDLE_MARK in content)


def _given_handle() -> str:
    return os.environ.get("KENNING_HANDLE", "")


def _store(event: HookEvent | None, lock_timeout: float) -> "Workspace | None":
    from kenning.workspace.discovery import project_location

    for folder in filter(None, _folders(event)):
        if project_location(folder).exists:
            from kenning.workspace.caller import Caller
            from kenning.workspace.workspace import Workspace

            return Workspace(
                Caller(folder, interface="hook", scans=False, lock_timeout=lock_timeout)
            )
    return None


def _folders(event: HookEvent | None) -> Iterator[str]:
    """Yield folders to find the store in: the conversation's first, as agents choose a call's."""
    yield os.environ.get("CLAUDE_PROJECT_DIR", "")
    if event and event.host == "codex":
        yield _text_at(_first_row(event.transcript), "payload", "cwd")
    yield event.folder if event else ""
    yield os.getcwd()


def _task(event: HookEvent) -> str:
    """Read the subagent's task from the host's own transcript, where there is one."""
    if event.host != "claude" or not event.agent:
        return ""
    folder = os.path.join(event.transcript.removesuffix(".jsonl"), "subagents")
    row = _first_row(os.path.join(folder, f"agent-{event.agent}.jsonl"))
    return _text_at(row, "message", "content")


def _first_row(path: str) -> Any:
    with suppress(OSError, ValueError), open(path, "rb") as file:
        return json.loads(file.readline(_LONGEST_ROW))
    return None


def _text_at(value: Any, *keys: str) -> str:
    text = dig(value, *keys)
    return text if isinstance(text, str) else ""
