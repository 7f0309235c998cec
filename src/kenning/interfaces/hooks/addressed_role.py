"""Find the window's role that a hook is speaking to, which may see only its part of memory."""

from datetime import UTC, datetime, timedelta

from kenning.interfaces.hooks.host_events import HookEvent
from kenning.model.identity import now, timestamp
from kenning.model.windows import HOST, Role
from kenning.store import windows
from kenning.store.view import View

#: The id of no role, to which nothing is granted.
NOBODY = "/"
#: A window that has been still for longer is taken to be dispatching nobody.
_DISPATCHING = timedelta(hours=1)


def role_addressed(view: View, event: HookEvent, handle: str | None) -> str | None:
    """The role's id, or None for an agent that is no role."""
    if event.agent and (role := windows.role_of_agent(view, event.agent)):
        return role.id
    if handle:
        held = windows.holder(view, handle)
        if held is None or not held.is_live(now()):
            return NOBODY
        if held.role != HOST:
            return f"{held.window}/{held.role}"
    return NOBODY if event.agent and _awaits_subagent(view) else None


def _awaits_subagent(view: View) -> bool:
    """Whether an active window has a role that no agent plays yet, as a new subagent may."""
    since = timestamp(datetime.now(UTC) - _DISPATCHING)
    waiting = {role.window for role in view.find(Role, status="bound") if role.agent is None}
    last = (windows.events(view, window, limit=1, newest=True) for window in waiting)
    return any(event.at > since for events in last for event in events)
