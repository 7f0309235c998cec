"""Authenticate a context window's handle, and restrict a role's access to memory."""

import re

from kenning.model.errors import WindowError
from kenning.model.identity import now
from kenning.model.windows import HOST, NO_WINDOW, Handle, Window, WindowEvent
from kenning.operation.window_events import check_not_truncated, record, refuse
from kenning.store.view import View
from kenning.store.windows import holder
from kenning.text.secrets import HANDLE
from kenning.workspace.workspace import Workspace


def event_for_call(view: View, handle: str | None, type: str, region: str = "") -> WindowEvent:
    """Start a call's ledger event, with as much of its window and role as the handle shows."""
    if held := holder(view, handle or ""):
        return WindowEvent(held.window, 0, type, held.role, region)
    shape = re.fullmatch(HANDLE, handle or "")
    window = view.get(Window, f"win_{shape[1]}") if shape else None
    return WindowEvent(window.id if window else NO_WINDOW, 0, type, None, region)


def identify(view: View, handle: str | None) -> Handle:
    """Look up a handle, and refuse one that is missing, unknown or expired."""
    if handle is None:
        raise WindowError(
            "handle_required",
            "this needs the handle of a window's host, or of one of its roles",
            hint="Creating a window gives its host's handle, and binding a role gives that role's.",
        )
    held = holder(view, handle)
    if held is None:
        raise WindowError(
            "unknown_handle",
            "no window in this store has given out that handle",
            hint="Pass the handle exactly as you were given it. A role's name is not one.",
        )
    if not held.is_live(now()):
        whose = f"role {held.role}" if held.role else "the host"
        raise WindowError(
            "expired_handle",
            f"that handle of {whose} has {'been revoked' if held.is_revoked else 'run out'}",
            hint="Before the seal the host can bind the role again, which gives a new handle."
            " After it, the work needs a new window.",
        )
    return held


def restrict_to_role(workspace: Workspace, operation: str, *, is_allowed: bool) -> None:
    """Restrict the workspace to the caller's role, and record the call in the window's ledger.

    A host keeps all of memory. A role gets only its grants, and is refused unless `is_allowed`.
    """
    caller = workspace.caller
    window, _, role = (caller.role or "").partition("/")
    event = WindowEvent(window, 0, "memory.read", role, "")
    try:
        if caller.handle is not None:
            event = event_for_call(workspace.live, caller.handle, event.type)
            held = identify(workspace.live, caller.handle)
            if held.role == HOST:
                return
        check_not_truncated(workspace, event.window)
        if not is_allowed or caller.changeset is not None:
            raise WindowError(
                "isolation_violation",
                f"role {event.role} can't use `{operation}` like that: a role only reads memory,"
                " with recall, search, read and timeline",
                hint="Publish the result in your window. Once it is verified, it can be proposed"
                " for memory with `window propose`.",
            )
    except WindowError as error:
        refuse(workspace, event, error)
        raise
    record(workspace, event, {"operation": operation})
    workspace.act_as(caller._replace(role=f"{event.window}/{event.role}"))
