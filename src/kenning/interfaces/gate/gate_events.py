"""The events that the gate is registered for."""

from kenning.interfaces.hooks.host_events import Host

#: Every host lets a call through if its hook takes longer, so the gate gives up well before.
HOST_SECONDS = 20

_WITH_SUBAGENTS = ("PreToolUse", "SubagentStop")
#: For each host, the event that precedes a tool call is listed first.
EVENTS: dict[Host, tuple[str, ...]] = {
    "claude": _WITH_SUBAGENTS,
    "codex": _WITH_SUBAGENTS,
    "gemini": ("BeforeTool",),
    "cursor": ("preToolUse",),
    "opencode": ("PreToolUse",),
}
