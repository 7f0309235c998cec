"""The `doctor` checks of each host's registration, and of how the hooks have been working."""

import shutil
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from kenning.interfaces.agents.hosts import HOSTS, TWICE, Obstacle, has_windows
from kenning.interfaces.agents.registration import (
    SettingsScope,
    memory_kit,
    this_program,
    with_windows,
)
from kenning.interfaces.agents.settings_files import text_at
from kenning.interfaces.hooks import journal
from kenning.interfaces.hooks.handover import has_worker
from kenning.interfaces.hooks.host_events import Host as HostName
from kenning.model.check import Check
from kenning.model.errors import InvalidError
from kenning.workspace.workspace import Workspace

_RECENT = timedelta(days=1)


def check_hooks(workspace: Workspace) -> Iterator[Check]:
    location = workspace.location
    is_here = workspace.server is None
    if is_here and not location.exists:
        return
    switches = workspace.settings.hooks._asdict() if is_here else {}
    if off := [name for name, is_on in switches.items() if is_on is False]:
        remedy = f"`kenning config set hooks.{off[0]} true` turns it on."
        yield Check("hooks", True, f"Turned off: hooks.{', hooks.'.join(off)}", remedy)
    if is_here and location.root and has_worker(location.root):
        yield Check("worker", True, "A running server answers this project's hooks")
    yield Check("last capture", True, _describe(journal.last(location, "capture")))
    yield Check("last injection", True, _describe(journal.last(location, "injection")))
    error = journal.last(location, "error")
    if error and error.is_mended:
        yield Check("last error", True, f"{_describe(error)} (it has worked since)")
    elif error is None or datetime.now(UTC) - datetime.fromisoformat(error.at) > _RECENT:
        yield Check("last error", True, _describe(error))
    else:
        remedy = error.hint or "If it comes again, run `kenning status` to see why."
        yield Check("last error", False, _describe(error), remedy)


def _describe(note: journal.Note | None) -> str:
    if note is None:
        return "None yet"
    return f"{' '.join(filter(None, [note.at, note.host, note.event]))}: {note.summary}"


def check_hosts(workspace: Workspace) -> Iterator[Check]:
    root = workspace.location.root
    for name in HOSTS:
        try:
            checks = [
                check
                for place in dict.fromkeys([SettingsScope(None), SettingsScope(root)])
                for check in _check_registration(name, place, root)
            ] or list(_check_plugin(name))
        except InvalidError as error:
            checks = [Check(name, False, error.message, "Mend that file.")]
        yield from checks


def _check_plugin(name: HostName) -> Iterator[Check]:
    if not HOSTS[name].has_plugin():
        yield Check(name, True, "Not set up", f"If you use it, run `kenning setup {name}`.")
        return
    yield Check(name, True, "Installed as a plugin")
    yield from (
        Check(name, False, *obstacle) for obstacle in HOSTS[name].obstacles(SettingsScope(None))
    )
    if not shutil.which("kenning"):
        problem = "The plugin runs `kenning`, which is not on your PATH."
        yield Check(name, False, problem, "Install it with `uv tool install`.")


def _check_registration(name: HostName, place: SettingsScope, root: str | None) -> Iterator[Check]:
    host = HOSTS[name]
    kit = memory_kit(name, this_program())
    if has_windows(name, place):
        kit = with_windows(kit, name, place)
    texts = [(file, text_at(file.path)) for file in host.files(place, kit)]
    if all(file.removed(text) == text for file, text in texts):
        return
    flag = " --project" if place.project else ""
    remedy = f"Run `kenning setup {name}{flag}`."
    obstacles = []
    for file, text in texts:
        problems = [f"{file.path} lacks {entry}." for entry in file.lacks(text)]
        gone = sorted({program for program in file.executables(text) if not shutil.which(program)})
        problems += [f"{file.path} runs {program}, which isn't there." for program in gone]
        obstacles += [Obstacle(problem, remedy) for problem in problems]
    obstacles += host.obstacles(place)
    obstacles += host.folder_obstacles(root) if root else []
    obstacles += [TWICE] if host.has_plugin() else []
    yield from (Check(name, False, *obstacle) for obstacle in obstacles)
    if not obstacles:
        whose = "this project's" if place.project else "your"
        yield Check(name, True, f"The MCP server, hooks and skills are in {whose} settings")
