"""Find out who is behind a tool call, judge the call, and put both in the ledger."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from kenning.model.gate import GateGrant, GateTie
from kenning.model.records import NamedTuple
from kenning.model.windows import HOST, NO_WINDOW, Handle
from kenning.operation.window_events import is_cut_short
from kenning.store.view import View
from kenning.text.encoding import storable
from kenning.text.secrets import mask_secrets
from kenning.windows.acts import recording
from kenning.windows.gate import confinement
from kenning.windows.gate.findings import GateFinding
from kenning.windows.gate.modes import mode_of, watched
from kenning.windows.gate.path_rules import ProtectedPaths
from kenning.windows.gate.role_ties import handles_in, note_dispatch, take_role, tie_of
from kenning.windows.gate.shell import OpaqueError, ShellCommand, steps_of
from kenning.windows.gate.tool_calls import Call
from kenning.workspace.workspace import Workspace

# MERGED: The requests to kenning itself that a tool call makes, through MCP or through a shell.

_BEFORE_THE_PROGRAM = re.compile(r"\w+=.*|(.*/)?(env|uvx?|pipx|python[\d.]*)|run|tool|-[\w-]+")
_HANDLE_VARIABLE = re.compile(r"KENNING_HANDLE=(.*)", re.DOTALL)
#: A host's tools for any server's resources. They take no handle.
_RESOURCES = re.compile(r"mcp_?resource", re.IGNORECASE)
#: With these a role could change the gate, or speak to it in the host's name.
_CONTROLS = re.compile(
    r"observe_gate_(mode|policy)|(internal_claude_)?(gate|hook|serve|setup|ui)(_|$)"
)
#: The options whose value may stand among a command's words, or a verdict's.
_WITH_A_VALUE = ("--scope", "--changeset", "--request-id", "--reason", "--role")


class KenningRequest(NamedTuple):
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
        return self.name.startswith(("context_verdict_submit", "window_verdict_submit"))


def requests_in(call: Call) -> list[KenningRequest]:
    if call.operation:
        words = tuple(filter(None, map(call.argument, ("maker", "maker_id", "verdict"))))
        return [KenningRequest(call.operation, call.argument("handle"), words)]
    if _RESOURCES.search(call.tool) and "kenning" in (call.argument("server") or "kenning"):
        return [KenningRequest(call.tool, "")]
    line = call.argument("command") if call.kind == "shell" else ""
    try:
        steps = steps_of(line) if line else []
    except OpaqueError:
        return []
    requests = (_request_of(each.texts) for each in steps if isinstance(each, ShellCommand))
    return [each for each in requests if each]


def _request_of(texts: list[str]) -> KenningRequest | None:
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
    return KenningRequest("_".join(words[:3]).replace("-", "_"), handle, tuple(words[3:5]))


# MERGED: Find out who is behind a tool call, judge the call, and put both in the ledger.

_LONGEST_NOTE = 300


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


def denial_of(store: Workspace, visit: GateRequest, grounds: ProtectedPaths) -> GateFinding | None:
    if visit.call.kind == "inert":
        return None
    view, requests = store.live, requests_in(visit.call)
    shown = handles_in(view, " ".join(each.handle for each in requests))
    given = handles_in(view, visit.given_handle)
    if visit.given_handle and not any(each.role == HOST for each in given):
        # A conversation that was started as a role is one agent, together with its subagents.
        visit = visit._replace(agent=f"conversation:{visit.conversation}")
    if not visit.agent:
        return _of_host(store, visit, shown)
    if tie := tie_of(view, visit.agent):
        return _of_role(store, visit, tie, requests, grounds)
    sightings = {"environment": given, "task": handles_in(view, visit.task), "call": shown}
    for by, handles in sightings.items():
        if len(handles) == 1 and (handle := handles[0]).role != HOST:
            if mode_of(view, handle.window) == "off":
                return None
            if tie := take_role(store, visit.agent, handle, by=by):
                return _of_role(store, visit, tie, requests, grounds)
            message = f"another agent is playing the role {handle.role}"
            finding = GateFinding("handle_in_use", message, "Stop, and tell the host.")
            return _settle(store, visit, handle.window, None, finding)
    return _of_stranger(store, visit, shown)


def _of_host(store: Workspace, visit: GateRequest, shown: Sequence[Handle]) -> GateFinding | None:
    """The host is not confined. It only may not play a role, or hand one more than its own."""
    for handle in shown:
        if handle.role != HOST:
            message = f"the host may not act as the role {handle.role}"
            hint = "Dispatch a subagent with that handle. Your own renders any role's view."
            return _settle(
                store, visit, handle.window, HOST, GateFinding("foreign_handle", message, hint)
            )
    if visit.call.kind != "dispatch" or not (handed := handles_in(store.live, visit.call.text)):
        return None
    if leak := _leak_in(visit, handed):
        hint = "Give each role a fresh subagent, with its own handle and no other."
        finding = GateFinding("dispatch_leaks", f"this subagent would get {leak}", hint)
        denials = [
            _settle(store, visit, each, HOST, finding) for each in {h.window for h in handed}
        ]
        if any(denials):
            return finding
    for handle in handed:
        if handle.role != HOST and mode_of(store.live, handle.window) != "off":
            note_dispatch(store, handle)
    return None


def _leak_in(visit: GateRequest, handed: Sequence[Handle]) -> str | None:
    if any(each.role == HOST for each in handed):
        return "the host's handle"
    if len(handed) > 1:
        return f"the handles of {' and '.join(each.role for each in handed)}"
    if visit.call.argument("subagent_type") == "fork":
        return "the host's conversation, as any fork does"
    if visit.program == "codex" and visit.call.argument("fork_turns") != "none":
        return 'the host\'s conversation, unless fork_turns is "none"'
    return None


def _of_stranger(
    store: Workspace, visit: GateRequest, shown: Sequence[Handle]
) -> GateFinding | None:
    # A window whose ledger is cut short takes no more acts, not even the one that would close it.
    windows = {w: mode for w, mode in watched(store.live).items() if not is_cut_short(store, w.id)}
    if not windows:
        return None
    enforcing = [window.name for window, mode in windows.items() if mode == "enforce"]
    names = ", ".join(enforcing or [window.name for window in windows])
    finding = GateFinding(
        "unattributed",
        f"this subagent plays no role, while roles are at work in {names}",
        "If you were given a role's handle, call context_window_render with it first. If not, tell"
        " the host, who can bind a role, or close the window.",
    )
    with recording(store, NO_WINDOW, "gate.call", role=None) as act:
        act.error = finding.reason
        act.detail |= _detail(visit, finding, is_denied=bool(enforcing))
        act.detail["windows"] = [window.id for window in windows]
        for tie in _announcing(store.live, shown if not enforcing else ()):
            act.put(tie._replace(announced=()))
    return finding if enforcing else None


def _of_role(
    store: Workspace,
    visit: GateRequest,
    tie: GateTie,
    requests: Sequence[KenningRequest],
    grounds: ProtectedPaths,
) -> GateFinding | None:
    view = store.live
    policy = view.get(GateGrant, f"{tie.window}/{tie.role}") or GateGrant(tie.window, tie.role)
    found = [
        *_about_identity(view, visit.call, tie, requests),
        *confinement.findings(visit.call, policy, grounds),
    ]
    gravest = next((each for each in found if each.reason == "gate_control_denied"), None)
    finding = gravest or next(iter(found), None)
    verdicts = [each.words for each in requests if each.submits_a_verdict and not finding]
    announced = tie._replace(announced=verdicts[0]) if verdicts else None
    return _settle(store, visit, tie.window, tie.role, finding, announced)


def _about_identity(
    view: View, call: Call, tie: GateTie, requests: Sequence[KenningRequest]
) -> Iterator[GateFinding]:
    if any(each.controls_the_gate for each in requests):
        message = "a role may not change the gate, or start kenning's servers and hooks"
        yield GateFinding("gate_control_denied", message, "Tell the host what the task needs.")
    for handle in handles_in(view, call.text):
        if (handle.window, handle.role) != (tie.window, tie.role):
            whose = f"the role {handle.role}" if handle.role else "the host"
            message = f"this agent plays {tie.role}, and that handle belongs to {whose}"
            yield GateFinding("foreign_handle", message, "Use only the handle that you began with.")
    if not all(each.handle for each in requests):
        message = f"without its handle, {tie.role} would read and write as if it had no role"
        yield GateFinding("handle_missing", message, "Pass `handle`, or --handle in a shell.")


def _settle(
    store: Workspace,
    visit: GateRequest,
    window: str,
    role: str | None,
    finding: GateFinding | None,
    announced: GateTie | None = None,
) -> GateFinding | None:
    """Record the call, and give back its finding if that denies it."""
    if (mode := mode_of(store.live, window)) == "off":
        return None
    is_denied = bool(finding and (mode == "enforce" or finding.reason == "gate_control_denied"))
    with recording(store, window, "gate.call", role=role) as act:
        act.error = finding.reason if finding else None
        act.detail |= _detail(visit, finding, is_denied=is_denied)
        if announced:
            act.put(announced)
        elif finding and not is_denied:
            # The next verdict with one of these handles may be this caller's.
            for tie in _announcing(store.live, handles_in(store.live, visit.call.text)):
                act.put(tie._replace(announced=()))
    return finding if is_denied else None


def _announcing(view: View, handles: Sequence[Handle]) -> list[GateTie]:
    ties = (tie for h in handles for tie in view.find(GateTie, window=h.window, role=h.role))
    return [each for each in ties if each.announced]


def _detail(
    visit: GateRequest, finding: GateFinding | None, *, is_denied: bool
) -> dict[str, object]:
    call = visit.call
    paths = [each.path for each in call.accesses() or ()]
    target = call.argument("command") if call.kind == "shell" else " ".join(paths)
    texts = {
        "tool": call.tool,
        "agent": visit.agent,
        "target": target or " ".join(each.partition("?")[0] for each in call.addresses()),
        "message": finding.message if finding else "",
    }
    noted = {name: _noted(text) for name, text in texts.items()}
    return {**noted, "kind": call.kind, "program": visit.program, "denied": is_denied}


def _noted(text: str) -> str:
    """Only a first line, since a here-document would hold the role's own work."""
    return mask_secrets(storable(text).strip().partition("\n")[0])[:_LONGEST_NOTE]
