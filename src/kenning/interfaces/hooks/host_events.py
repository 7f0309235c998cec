"""The hosts' side of hooks: the events to register, each host's input, and the reply it accepts."""

import json
import os
from contextlib import suppress
from typing import Any

from kenning.model.records import Literal, NamedTuple

Host = Literal["claude", "codex", "gemini", "cursor", "opencode", "copilot"]
Moment = Literal["start", "subagent", "prompt", "before-tool", "after-tool", "capture"]


class Registration(NamedTuple):
    #: As the host spells it.
    event: str
    moment: Moment
    #: A pattern for the names of the tools, or for what has set off a compaction.
    matcher: str | None = None
    #: The host's limit, in seconds. Gemini CLI's settings want it in milliseconds.
    timeout: int = 5

    @property
    def deadline(self) -> float:
        """When the hook gives up by itself, which is always before the host gives up on it."""
        return self.timeout - 0.7 if self.moment == "capture" else self.timeout / 2


_EDITORS = "Edit|Write|MultiEdit|NotebookEdit"
_COPILOT_TOOLS = "Bash|Edit|Write|bash|powershell|create|edit|apply_patch"

_CLAUDE = (
    Registration("SessionStart", "start"),
    Registration("SubagentStart", "subagent"),
    Registration("UserPromptSubmit", "prompt"),
    Registration("PreToolUse", "before-tool", f"Bash|{_EDITORS}"),
    Registration("PostToolUse", "after-tool", _EDITORS),
    Registration("PostToolUseFailure", "after-tool", "Bash"),
    Registration("Stop", "capture"),
    Registration("PreCompact", "capture"),
    # Without a timeout, this one is killed after about a second. Codex allows no more than 3.
    Registration("SessionEnd", "capture", timeout=3),
)

#: Every event runs the same command, `kenning hook --host HOST`.
REGISTRATIONS: dict[Host, tuple[Registration, ...]] = {
    "claude": _CLAUDE,
    "codex": (
        Registration("SessionStart", "start"),
        Registration("SubagentStart", "subagent"),
        Registration("UserPromptSubmit", "prompt"),
        Registration("PreToolUse", "before-tool", "Bash|Edit|Write"),
        Registration("PostToolUse", "after-tool", "Bash|Edit|Write"),
        Registration("Stop", "capture"),
        Registration("PreCompact", "capture"),
        Registration("SessionEnd", "capture", timeout=3),
    ),
    "gemini": (
        Registration("SessionStart", "start"),
        Registration("BeforeAgent", "prompt"),
        Registration("AfterTool", "after-tool", "run_shell_command|write_file|replace"),
        Registration("AfterAgent", "capture"),
        Registration("PreCompress", "capture", "manual"),
        Registration("SessionEnd", "capture", timeout=3),
    ),
    "cursor": (
        Registration("sessionStart", "start"),
        Registration("beforeSubmitPrompt", "prompt"),
        Registration("postToolUse", "after-tool", "Shell|Write"),
        Registration("stop", "capture"),
        Registration("preCompact", "capture"),
        Registration("sessionEnd", "capture", timeout=3),
    ),
    # Its plugin sends Claude Code's events.
    "opencode": tuple(
        hook._replace(matcher=hook.matcher.replace(_EDITORS, "Edit|Write|apply_patch"))
        if hook.matcher
        else hook
        for hook in _CLAUDE
    ),
    # It has no PreToolUse here, since it would deny every call on a machine that lacks kenning.
    "copilot": (
        Registration("SessionStart", "start"),
        Registration("UserPromptSubmit", "prompt"),
        Registration("SubagentStart", "subagent"),
        Registration("PostToolUse", "after-tool", _COPILOT_TOOLS),
        Registration("Stop", "capture"),
        Registration("PreCompact", "capture"),
        Registration("SessionEnd", "capture", timeout=3),
    ),
}


def registration_of(host: Host, event: str) -> Registration | None:
    return next(
        (registration for registration in REGISTRATIONS[host] if registration.event == event), None
    )


def can_speak_before_tools(host: Host) -> bool:
    """Whether a host lets a hook add context before a tool runs, and not only after."""
    return any(registration.moment == "before-tool" for registration in REGISTRATIONS[host])


class HookEvent(NamedTuple):
    """A host's event, in one shape. What the host didn't give is empty."""

    host: Host
    name: str
    conversation: str
    #: Where the agent is working.
    folder: str
    transcript: str
    #: The subagent that it comes from. The main agent has none, though it may have a type.
    agent: str
    agent_type: str
    #: Why a conversation starts (`startup`, `resume`, `clear` or `compact`), or what has set off
    #: a compaction (`manual` or `auto`).
    cause: str
    prompt: str
    tool: str
    arguments: Any
    #: What the tool gave, as text or in the host's own structure; or its error.
    response: Any
    #: The host itself says that the tool failed.
    has_failed: bool

    @property
    def drops_context(self) -> bool:
        """Whether the model loses, at this event, what it has been given so far."""
        if self.name == "PreCompress":  # Gemini CLI sends `auto` also when it compresses nothing
            return self.cause == "manual"
        if self.name == "PreCompact":
            return self.host == "copilot"  # the others start again afterwards
        return self.name == "preCompact" or self.cause in ("compact", "clear")


class MalformedEventError(ValueError):
    """The input is no event. The message never quotes it."""


def read_event(host: Host, content: bytes, implied: str | None = None) -> HookEvent:
    """Parse a host's input. `implied` is the event's name, if the command line gave it."""
    if not content.strip():
        raise MalformedEventError("the hook's input is empty")
    try:
        fields = json.loads(content.decode(errors="replace").lstrip("\ufeff"), strict=False)
    except (ValueError, RecursionError):
        raise MalformedEventError("the hook's input is not JSON") from None
    if isinstance(fields, dict) and implied:
        fields.setdefault("hook_event_name", implied)
    if isinstance(fields, dict) and (host := _sender(host, fields)) == "copilot":
        fields = _from_copilot(fields)
    if not isinstance(fields, dict) or not isinstance(fields.get("hook_event_name"), str):
        raise MalformedEventError("the hook's input is not an object with a hook_event_name")

    def text(*names: str) -> str:
        found = (value for value in map(fields.get, names) if isinstance(value, str) and value)
        # JSON can spell half of a surrogate pair, which nothing beyond here could encode.
        return next(found, "").encode(errors="replace").decode()

    roots = fields.get("workspace_roots")
    fields["root"] = roots[0] if isinstance(roots, list) and roots else None
    folder = os.path.abspath(_native(text("cwd", "root")))
    transcript = os.path.expanduser(_native(text("transcript_path")))
    responses = ("tool_response", "tool_output", "error")
    return HookEvent(
        host=host,
        name=text("hook_event_name"),
        conversation=text("conversation_id", "session_id"),
        folder=folder,
        transcript=os.path.join(folder, transcript) if transcript else "",
        agent=text("agent_id"),
        agent_type=text("agent_type"),
        cause=text("source", "trigger"),
        prompt=text("prompt"),
        tool=text("tool_name"),
        arguments=fields.get("tool_input"),
        response=next(filter(None, map(fields.get, responses)), ""),
        has_failed=text("hook_event_name") == "PostToolUseFailure",
    )


def _sender(host: Host, fields: dict[str, Any]) -> Host:
    """Identify the host that is calling. Cursor and Copilot run Claude Code's hooks too."""
    if "cursor_version" in fields:
        return "cursor"
    is_vs_code = "github.copilot-chat" in str(fields.get("transcript_path")).lower()
    if host == "claude" and (is_vs_code or "COPILOT_PROJECT_DIR" in os.environ):
        return "copilot"
    return host


def _from_copilot(fields: dict[str, Any]) -> dict[str, Any]:
    """Give the fields of Copilot CLI and VS Code the names that Claude Code has for them."""
    session = fields.get("parent_agent_id") or fields.get("session_id") or fields.get("sessionId")
    result = fields.get("tool_result")
    implied = {
        # The CLI leaves the name out of this one event.
        "hook_event_name": "SubagentStart"
        if "agentName" in fields
        else fields.get("hookEventName"),
        "transcript_path": fields.get("transcriptPath"),
        "tool_response": result.get("text_result_for_llm") if isinstance(result, dict) else None,
    }
    if not implied["transcript_path"] and "COPILOT_PROJECT_DIR" in os.environ:
        folder = os.path.join(_copilot_folder(), "session-state", os.path.basename(str(session)))
        implied["transcript_path"] = os.path.join(folder, "events.jsonl")
    return implied | fields | {"session_id": session}


def _copilot_folder() -> str:
    return os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")


def _native(path: str) -> str:
    """On Windows, turn a URI's path such as Cursor's `/c:/work` into `c:/work`."""
    has_drive = path[:1] == "/" and path[1:2].isalpha() and path[2:3] == ":"
    return path[1:] if has_drive and os.path.sep != "/" else path


def is_duplicate(host: Host, event: HookEvent) -> bool:
    """Whether another host is running Claude Code's hook, and will run one of its own as well."""
    if host == event.host:
        return False
    if event.host == "cursor":
        name = "hooks.json"
        folders = [os.path.join(event.folder, ".cursor"), os.path.expanduser("~/.cursor")]
    else:
        name = os.path.join("hooks", "kenning.json")
        project = os.environ.get("COPILOT_PROJECT_DIR") or event.folder
        folders = [os.path.join(project, ".github"), _copilot_folder()]
    for folder in folders:
        with suppress(OSError), open(os.path.join(folder, name), "rb") as file:
            if f"--host {event.host}".encode() in file.read():
                return True
    return False


def context_reply(event: HookEvent, context: str) -> str:
    """The output that puts `context` before the model. Codex drops one that has any other key."""
    reply: dict[str, object]
    if event.host != "cursor":
        reply = {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": context}}
        if event.host == "copilot":  # the CLI reads this key, and VS Code the other
            reply["additionalContext"] = context
    elif event.name == "beforeSubmitPrompt":
        reply = {"continue": True, "additional_context": context}
    else:
        reply = {"additional_context": context}
    return json.dumps(reply, ensure_ascii=False) + "\n"
