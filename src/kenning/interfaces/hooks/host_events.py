"""The hosts' side of hooks: the events to register, each host's input, and the reply it accepts."""

import json
import os
from contextlib import suppress
from typing import Any

from kenning.model.records import Literal, NamedTuple

Host = Literal["claude", "codex", "gemini", "cursor", "opencode"]
Moment = Literal["start", "subagent", "prompt", "before-tool", "after-tool", "capture"]


class Registration(NamedTuple):
    #: As the host spells it.
    event: str
    moment: Moment
    #: A pattern for the names of the tools, on an event that has any.
    matcher: str | None = None
    #: The host's limit, in seconds. Gemini CLI's settings want it in milliseconds.
    timeout: int = 5

    @property
    def deadline(self) -> float:
        """When the hook gives up by itself, which is always before the host gives up on it."""
        return self.timeout - 0.7 if self.moment == "capture" else self.timeout / 2


_EDITORS = "Edit|Write|MultiEdit|NotebookEdit"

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
        Registration("PreCompress", "capture"),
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
    "opencode": _CLAUDE,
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
    if not isinstance(fields, dict) or not isinstance(fields.get("hook_event_name"), str):
        raise MalformedEventError("the hook's input is not an object with a hook_event_name")

    def text(*names: str) -> str:
        found = (value for value in map(fields.get, names) if isinstance(value, str) and value)
        # JSON can spell half of a surrogate pair, which nothing beyond here could encode.
        return next(found, "").encode(errors="replace").decode()

    roots = fields.get("workspace_roots")
    fields["root"] = roots[0] if isinstance(roots, list) and roots else None
    folder = os.path.abspath(text("cwd", "root"))
    transcript = os.path.expanduser(text("transcript_path"))
    responses = ("tool_response", "tool_output", "error")
    return HookEvent(
        host="cursor" if "cursor_version" in fields else host,  # it runs Claude Code's hooks too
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


def is_duplicate(host: Host, event: HookEvent) -> bool:
    """Whether Cursor is running Claude Code's hook, and will run one of its own as well."""
    if host == event.host:
        return False
    for folder in (event.folder, os.path.expanduser("~")):
        with suppress(OSError), open(os.path.join(folder, ".cursor", "hooks.json"), "rb") as file:
            if b"--host cursor" in file.read():
                return True
    return False


def context_reply(event: HookEvent, context: str) -> str:
    """The output that puts `context` before the model. Codex drops one that has any other key."""
    reply: dict[str, object]
    if event.host != "cursor":
        reply = {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": context}}
    elif event.name == "beforeSubmitPrompt":
        reply = {"continue": True, "additional_context": context}
    else:
        reply = {"additional_context": context}
    return json.dumps(reply, ensure_ascii=False) + "\n"
