"""Identify the agent behind a tool call, judge the call, and record both in the ledger.

The first agent to show a role's handle is tied to that role for good.
"""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from kenning.model.gate import GateGrant, GateTie
from kenning.model.identity import now, timestamp
from kenning.model.records import NamedTuple
from kenning.model.windows import HOST, NO_WINDOW, Handle, Window
from kenning.operation.window_events import is_cut_short
from kenning.store.view import View
from kenning.store.windows import events, holder
from kenning.text.encoding import storable
from kenning.text.secrets import HANDLE, mask_secrets
from kenning.windows.acts import Act, recording
from kenning.windows.gate import confinement
from kenning.windows.gate.findings import GateFinding
from kenning.windows.gate.modes import mode_of, watched
from kenning.windows.gate.path_rules import ProtectedPaths
from kenning.windows.gate.shell import OpaqueError, ShellCommand, steps_of
from kenning.windows.gate.tool_calls import Call
from kenning.windows.project_files import digest_of
from kenning.workspace.location import Location
from kenning.workspace.workspace import Workspace

_BEFORE_THE_PROGRAM = re.compile(r"\w+=.*|(.*/)?(env|uvx?|pipx|python[\d.]*)|run|tool|-[\w-]+")
_HANDLE_VARIABLE = re.compile(r"KENNING_HANDLE=(.*)", re.DOTALL)
#: A host's tools for any server's resources. They take no handle.
_RESOURCES = re.compile(r"mcp_?resource", re.IGNORECASE)
#: With these a role could change the gate, or speak to it in the host's name.
_CONTROLS = re.compile(
    r"observe_gate_(mode|policy)|(internal_claude_)?(gate|hook|serve|setup|ui)(_|$)"
)
#: The options whose value may stand among a command's words, or a verdict's.
_WITH_A_VALUE = ("--scope", "--changeset", "--request-id", "--reason", "--role", "--maker")
_VERDICTS = (
    "context_verdict_submit",
    "window_verdict_submit",
    "context_window_judge",
    "window_judge",
)
#: A window of the compact tools that has been still for this long was left without its finish.
_ABANDONED = timedelta(hours=1)
_LONGEST_NOTE = 300
_MOST_FILES = 200


class KenningCommand(NamedTuple):
    """A request to kenning itself that a tool call makes, through MCP or through a shell."""

    #: As the tool is named, or else the command's words joined by `_`.
    name: str
    #: Empty if it has none.
    handle: str
    #: Its arguments' values.
    words: tuple[str, ...] = ()

    @property
    def controls_the_gate(self) -> bool:
        return bool(_CONTROLS.match(self.name))

    @property
    def submits_a_verdict(self) -> bool:
        return self.name.startswith(_VERDICTS)


def _kenning_commands(call: Call) -> list[KenningCommand]:
    if call.operation:
        words = tuple(filter(None, map(call.argument, ("maker", "maker_id", "verdict"))))
        return [KenningCommand(call.operation, call.argument("handle"), words)]
    if _RESOURCES.search(call.tool) and "kenning" in (call.argument("server") or "kenning"):
        return [KenningCommand(call.tool, "")]
    line = call.argument("command") if call.kind == "shell" else ""
    try:
        steps = steps_of(line) if line else []
    except OpaqueError:
        return []
    commands = (_parse_command(step.texts) for step in steps if isinstance(step, ShellCommand))
    return [command for command in commands if command]


def _parse_command(texts: list[str]) -> KenningCommand | None:
    before = list(takewhile(_BEFORE_THE_PROGRAM.fullmatch, texts))
    program, *after = texts[len(before) :] or [""]
    if os.path.basename(program).removesuffix(".exe") != "kenning":
        return None
    handle, words = "", []
    arguments = iter(takewhile(lambda text: text != "--", after))
    for match in filter(None, map(_HANDLE_VARIABLE.fullmatch, before)):
        handle = match[1]
    for text in arguments:
        if text == "--handle":
            handle = next(arguments, "")
        elif text.startswith("--handle="):
            handle = text.partition("=")[2]
        elif text in _WITH_A_VALUE:
            next(arguments, "")
        elif not text.startswith("-"):
            words.append(text)
    length = 2 if words[:2] == ["window", "judge"] else 3
    name = "_".join(words[:length]).replace("-", "_")
    return KenningCommand(name, handle, tuple(words[length : length + 2]))


class GateRequest(NamedTuple):
    call: Call
    #: Empty for a conversation's main agent, which is the host.
    agent: str
    conversation: str
    #: The program that runs the agent.
    program: str
    #: What the host told the agent to do, if that is known.
    task: str = ""
    #: The one in the agent's environment.
    given_handle: str = ""


def denial_of(
    store: Workspace, request: GateRequest, protected: ProtectedPaths
) -> GateFinding | None:
    """Judge a tool call as the host's, a role's or unattributed. Return the denial, if any."""
    if request.call.kind == "inert":
        return None
    view, commands = store.live, _kenning_commands(request.call)
    shown = _handles_in(view, " ".join(command.handle for command in commands))
    given = _handles_in(view, request.given_handle)
    if request.given_handle and not any(handle.role == HOST for handle in given):
        # A conversation that was started as a role is one agent, together with its subagents.
        request = request._replace(agent=f"conversation:{request.conversation}")
    if not request.agent:
        return _judge_host(store, request, shown)
    if tie := _tie_of(view, request.agent):
        return _judge_role(store, request, tie, commands, protected)
    sightings = {"environment": given, "task": _handles_in(view, request.task), "call": shown}
    for by, handles in sightings.items():
        if len(handles) == 1 and (handle := handles[0]).role != HOST:
            if mode_of(view, handle.window) == "off":
                return None
            if tie := _take_role(store, request.agent, handle, by=by):
                return _judge_role(store, request, tie, commands, protected)
            message = f"another agent is playing the role {handle.role}"
            finding = GateFinding("handle_in_use", message, "Stop, and tell the host.")
            return _record(store, request, handle.window, None, finding)
    return _judge_unattributed(store, request, shown)


def _judge_host(
    store: Workspace, request: GateRequest, shown: Sequence[Handle]
) -> GateFinding | None:
    """Judge the host's call. It is unconfined, but may not play a role or leak handles to one."""
    for handle in shown:
        if handle.role != HOST:
            message = f"the host may not act as the role {handle.role}"
            hint = "Dispatch a subagent with that handle. Your own renders any role's view."
            finding = GateFinding("foreign_handle", message, hint)
            return _record(store, request, handle.window, HOST, finding)
    if request.call.kind != "dispatch" or not (
        handed := _handles_in(store.live, request.call.text)
    ):
        return None
    if leak := _leak_in(request, handed):
        hint = "Give each role a fresh subagent, with its own handle and no other."
        finding = GateFinding("dispatch_leaks", f"this subagent would get {leak}", hint)
        windows = {handle.window for handle in handed}
        denials = [_record(store, request, window, HOST, finding) for window in windows]
        if any(denials):
            return finding
    for handle in handed:
        if handle.role != HOST and mode_of(store.live, handle.window) != "off":
            _note_dispatch(store, handle)
    return None


def _leak_in(request: GateRequest, handed: Sequence[Handle]) -> str | None:
    if any(handle.role == HOST for handle in handed):
        return "the host's handle"
    if len(handed) > 1:
        return f"the handles of {' and '.join(handle.role for handle in handed)}"
    if request.call.argument("subagent_type") == "fork":
        return "the host's conversation, as any fork does"
    if request.program == "codex" and request.call.argument("fork_turns") != "none":
        return 'the host\'s conversation, unless fork_turns is "none"'
    return None


def _judge_unattributed(
    store: Workspace, request: GateRequest, shown: Sequence[Handle]
) -> GateFinding | None:
    # A window whose ledger is cut short takes no more acts, not even the one that would close it.
    windows = {
        window: mode
        for window, mode in watched(store.live).items()
        if not is_cut_short(store, window.id) and not _is_abandoned(store.live, window)
    }
    if not windows:
        return None
    enforcing = [window.name for window, mode in windows.items() if mode == "enforce"]
    names = ", ".join(enforcing or [window.name for window in windows])
    finding = GateFinding(
        "unattributed",
        f"this subagent plays no role, while roles are at work in {names}",
        "If you were given a role's handle, call context_window_brief or context_window_render with"
        " it first. If not, tell the host, who can finish or close the window.",
    )
    with recording(store, NO_WINDOW, "gate.call", role=None) as act:
        act.error = finding.reason
        act.detail |= _detail(request, finding, is_denied=bool(enforcing))
        act.detail["windows"] = [window.id for window in windows]
        act.detail["enforced_by"] = [window.id for window in windows if window.name in enforcing]
        if not enforcing:
            _clear_announced_verdicts(act, shown)
    return finding if enforcing else None


def _is_abandoned(view: View, window: Window) -> bool:
    """Whether a host began a compact run and left it, which must not bar subagents for good."""
    since = timestamp(datetime.now(UTC) - _ABANDONED)
    is_still = all(event.at < since for event in events(view, window.id, limit=1, newest=True))
    return is_still and bool(
        events(view, window.id, types=["window.start"], refused=False, limit=1)
    )


def _judge_role(
    store: Workspace,
    request: GateRequest,
    tie: GateTie,
    commands: Sequence[KenningCommand],
    protected: ProtectedPaths,
) -> GateFinding | None:
    view = store.live
    policy = view.get(GateGrant, f"{tie.window}/{tie.role}") or GateGrant(tie.window, tie.role)
    found = [
        *_check_identity(view, request.call, tie, commands),
        *confinement.findings(request.call, policy, protected),
    ]
    gravest = next((finding for finding in found if finding.reason == "gate_control_denied"), None)
    finding = gravest or next(iter(found), None)
    verdicts = [command.words for command in commands if command.submits_a_verdict and not finding]
    announced = tie._replace(announced=verdicts[0]) if verdicts else None
    return _record(store, request, tie.window, tie.role, finding, announced)


def _check_identity(
    view: View, call: Call, tie: GateTie, commands: Sequence[KenningCommand]
) -> Iterator[GateFinding]:
    if any(command.controls_the_gate for command in commands):
        message = "a role may not change the gate, or start kenning's servers and hooks"
        yield GateFinding("gate_control_denied", message, "Tell the host what the task needs.")
    for handle in _handles_in(view, call.text):
        if (handle.window, handle.role) != (tie.window, tie.role):
            whose = f"the role {handle.role}" if handle.role else "the host"
            message = f"this agent plays {tie.role}, and that handle belongs to {whose}"
            yield GateFinding("foreign_handle", message, "Use only the handle that you began with.")
    if not all(command.handle for command in commands):
        message = f"without its handle, {tie.role} would read and write as if it had no role"
        yield GateFinding("handle_missing", message, "Pass `handle`, or --handle in a shell.")


def _record(
    store: Workspace,
    request: GateRequest,
    window: str,
    role: str | None,
    finding: GateFinding | None,
    announced: GateTie | None = None,
) -> GateFinding | None:
    """Record the call in the ledger, and return its finding if that denies it."""
    if (mode := mode_of(store.live, window)) == "off":
        return None
    is_denied = bool(finding and (mode == "enforce" or finding.reason == "gate_control_denied"))
    touched = _files_touched(store.location, request.call) if role and not is_denied else {}
    with recording(store, window, "gate.call", role=role) as act:
        act.error = finding.reason if finding else None
        act.detail |= _detail(request, finding, is_denied=is_denied)
        act.detail |= touched
        if announced:
            act.put(announced)
        elif finding and not is_denied:
            # The next verdict with one of these handles may be this caller's.
            _clear_announced_verdicts(act, _handles_in(store.live, request.call.text))
    return finding if is_denied else None


def _files_touched(location: Location, call: Call) -> dict[str, object]:
    """List for verdicts what a call writes, the folders that it searches, and what it reads.

    A file that is read has its digest. Past the most that are listed, its folder stands for it.
    """
    reads: dict[str, str] = {}
    writes: set[str] = set()
    searches: set[str] = set()
    for access in confinement.accesses_in(call):
        if "\0" in (path := access.path):
            continue
        name = storable(location.tracked(path))
        if os.path.isdir(path):
            if not (access.writes or access.lists):
                searches.add(name)
        elif os.path.exists(path) and not os.path.isfile(path):
            continue
        elif access.writes:
            writes.add(name)
        elif len(reads) == _MOST_FILES:
            searches.add(os.path.dirname(name) or os.curdir)
        elif digest := digest_of(os.path.realpath(path)):
            reads[name] = digest
    lists = {
        "reads": [list(read) for read in reads.items()],
        "writes": sorted(writes)[:_MOST_FILES],
        "searches": sorted(searches) if len(searches) <= _MOST_FILES else [os.curdir],
    }
    return {name: files for name, files in lists.items() if files}


def _clear_announced_verdicts(act: Act, handles: Sequence[Handle]) -> None:
    for handle in handles:
        for tie in act.view.find(GateTie, window=handle.window, role=handle.role):
            if tie.announced:
                act.put(tie._replace(announced=()))


def _detail(
    request: GateRequest, finding: GateFinding | None, *, is_denied: bool
) -> dict[str, object]:
    call = request.call
    paths = [access.path for access in call.accesses() or ()]
    target = call.argument("command") if call.kind == "shell" else " ".join(paths)
    texts = {
        "tool": call.tool,
        "agent": request.agent,
        "target": target or " ".join(address.partition("?")[0] for address in call.addresses()),
        "message": finding.message if finding else "",
    }
    noted = {name: _noted(text) for name, text in texts.items()}
    return {**noted, "kind": call.kind, "program": request.program, "denied": is_denied}


def _noted(text: str) -> str:
    """Cut text to a masked first line, since a here-document would hold the role's own work."""
    return mask_secrets(storable(text).strip().partition("\n")[0])[:_LONGEST_NOTE]


def _handles_in(view: View, text: str) -> list[Handle]:
    """Find the live handles in a text. A tool that is given any other refuses it by itself."""
    found = dict.fromkeys(match[0] for match in re.finditer(HANDLE, text))
    known = (holder(view, secret) for secret in found)
    return [handle for handle in known if handle and handle.is_live(now())]


def _tie_of(view: View, agent: str) -> GateTie | None:
    for tie in view.find(GateTie, agent=agent):
        if (window := view.get(Window, tie.window)) and window.status != "closed":
            return tie
    return None


def _take_role(store: Workspace, agent: str, handle: Handle, *, by: str) -> GateTie | None:
    """Tie an agent to a role. None if another plays it. `by` is where the handle was seen."""
    with store.database.writing():
        # An agent's calls may be concurrent.
        if tie := _tie_of(store.live, agent):
            return tie
        # Whoever starts a process with the handle has dispatched the role by that.
        if by != "environment" and any(_active_ties(store.live, handle)):
            return None
        tie = GateTie(handle.window, agent, handle.role)
        with recording(store, handle.window, "gate.tie", role=handle.role) as act:
            act.put(tie)
            act.put(act.partition.role(handle.role)._replace(agent=agent))
            act.detail |= {"agent": agent, "by": by}
    return tie


def _note_dispatch(store: Workspace, handle: Handle) -> None:
    with recording(store, handle.window, "gate.dispatch", role=handle.role) as act:
        for tie in _active_ties(store.live, handle):
            act.put(tie._replace(is_released=True))
        # The memory hooks hold back from new subagents while a role waits for one.
        act.put(act.partition.role(handle.role)._replace(agent=None))


def note_stop(store: Workspace, agent: str) -> None:
    if tie := _tie_of(store.live, agent):
        with recording(store, tie.window, "gate.stop", role=tie.role) as act:
            act.put(tie._replace(is_released=True, announced=()))
            act.detail["agent"] = agent


def _active_ties(view: View, handle: Handle) -> Iterator[GateTie]:
    ties = view.find(GateTie, window=handle.window, role=handle.role)
    return (tie for tie in ties if not tie.is_released)
