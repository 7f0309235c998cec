"""`observe studio`: open the site's view of context windows, starting the site if need be."""

import os
import sys
import time
import webbrowser
from typing import NamedTuple

from kenning.interfaces.web.running_instance import RunningInstance
from kenning.model.errors import StoreError
from kenning.operation import operation
from kenning.operation.processes import start_detached
from kenning.workspace.presence import is_person_at_terminal
from kenning.workspace.workspace import Workspace

_IDLE_MINUTES = 60
_START_SECONDS = 60


class ObserveStudioResult(NamedTuple):
    #: Without the token, so it says where the site is and doesn't open it. None with no browser.
    url: str | None
    start_command: str


def _text(studio: ObserveStudioResult) -> str:
    if studio.url:
        return f"Opening {studio.url} in your browser."
    return f"There is no browser here. `{studio.start_command}` prints a link to open."


@operation(
    "observe studio", "batched", text=_text, is_located=False, takes_draft=False, effect="adds"
)
def observe_studio(workspace: Workspace) -> ObserveStudioResult:
    """Show the person their context windows, in their browser.

    It uses the `kenning ui` that is running, or starts one that stops after an idle hour.
    """
    scope = ["--scope", "global"] if workspace.location.scope == "global" else []
    start_command = " ".join(["kenning", "ui", "--view", "windows", *scope])
    if not _has_browser():
        return ObserveStudioResult(None, start_command)
    workspace.database.check_writable()
    # A person's site serves anyone who asks, since it opens only in that person's browser.
    instance = RunningInstance(workspace.location, "person")
    is_person = is_person_at_terminal() and workspace.caller.actor == "person"
    if not is_person and not instance.address():
        instance = RunningInstance(workspace.location, "agent")
    options = ["--no-open", f"--idle={_IDLE_MINUTES}", "--project", workspace.caller.folder, *scope]
    origin = instance.address() or _start(instance, options, is_person=is_person)
    instance.request_open()
    return ObserveStudioResult(f"{origin}/windows", start_command)


def _has_browser() -> bool:
    """Check for a graphical browser. With no display, `webbrowser` would take over a terminal."""
    has_screen = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    try:
        return (has_screen or sys.platform in ("darwin", "win32")) and bool(webbrowser.get())
    except webbrowser.Error:
        return False


def _start(instance: RunningInstance, options: list[str], *, is_person: bool) -> str:
    # The site tells for itself who started it, so no option can make it a person's.
    process = start_detached("kenning", "ui", *options, keeps_terminal=is_person)
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if origin := instance.address():
            return origin
        time.sleep(0.1)
    process.terminate()
    raise StoreError("io_error", "the site didn't start", hint="`kenning ui` will say why.")
