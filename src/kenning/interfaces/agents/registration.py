"""A host-neutral description of what `setup` registers: the command, hooks, tools and skills."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from typing import Any, NamedTuple

from kenning.interfaces.agents.skills import SKILLS, WINDOWS_SKILL
from kenning.interfaces.gate.gate_events import EVENTS, HOST_SECONDS
from kenning.interfaces.hooks.host_events import REGISTRATIONS
from kenning.interfaces.hooks.host_events import Host as HostName
from kenning.interfaces.mcp.tool_sets import COMPACT
from kenning.model.errors import InvalidError
from kenning.workspace.location import global_location

_ASSIGNMENT = re.compile(r"[A-Z_]+=")
_SHELL_OPERATOR = re.compile(r"[();<>|&]+")
NAME = "kenning"
#: Ends a hook's command, so that it succeeds where kenning is missing. PowerShell reads it too.
_NEVER_FAILS = "; exit 0"
#: These deny a prompt or a tool call whose hook fails. Copilot CLI runs Claude Code's hooks.
_DENYING_HOSTS = ("claude", "copilot", "gemini")
#: The variables that lead to a shared store. Some hosts pass them to a server only if asked to.
STORE_VARIABLES = ("KENNING_URL", "KENNING_TOKEN", "KENNING_DATABASE_URL")


class Program(NamedTuple):
    """The command that a host runs to start kenning."""

    words: tuple[str, ...]
    #: Set explicitly, since some hosts pass on little more than HOME and PATH.
    environment: Mapping[str, str]

    def shell(self, *arguments: str) -> str:
        settings = [f"{name}={shlex.quote(value)}" for name, value in self.environment.items()]
        return " ".join([*settings, shlex.join([*self.words, *arguments])])


def this_program() -> Program:
    """Return the running kenning by its absolute path.

    A host's PATH may differ from this one, and an upgrade keeps the path.
    """
    script = shutil.which("kenning", path=sysconfig.get_path("scripts"))
    # With `/`, a path on Windows needs no quotes, which each shell there reads differently.
    path = (script or sys.executable).replace(os.sep, "/")
    words = (path,) if script else (path, "-P", "-m", "kenning")
    is_moved = bool(os.environ.get("KENNING_HOME"))
    return Program(words, {"KENNING_HOME": global_location().folder} if is_moved else {})


def named_program(command: str) -> Program:
    command = command.replace(os.sep, "/")
    if not is_our_hook(f"{command} hook --host any"):
        raise InvalidError(
            "invalid_input",
            f"{command!r} is not a plain command that ends in kenning's name",
            hint="Give one such as `kenning` or `uvx kenning`.",
        )
    return Program(tuple(shlex.split(command)), {})


def is_our_hook(command: object) -> bool:
    """Whether a command is `… kenning VERB --host …`, and not a user's script that wraps it."""
    words = _words(command)
    if "--host" not in words or any(map(_SHELL_OPERATOR.fullmatch, words)):
        return False
    program = words[: words.index("--host") - 1]
    return bool(program) and os.path.basename(program[-1]).startswith("kenning")


def executable_of(command: str) -> str:
    return next(word for word in _words(command) if not _ASSIGNMENT.match(word))


def _words(command: object) -> list[str]:
    if not isinstance(command, str):
        return []
    lexer = shlex.shlex(command.removesuffix(_NEVER_FAILS), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return []


class Hook(NamedTuple):
    #: The event, as the host names it.
    event: str
    matcher: str | None
    seconds: int
    arguments: tuple[str, ...]
    #: The host is to deny the call if kenning can't even start.
    fails_closed: bool = False


class Kit(NamedTuple):
    """Everything that is registered with one host."""

    program: Program
    #: The sets of tools beyond the everyday ones, as `serve --tools` takes them.
    tools: str
    hooks: tuple[Hook, ...]
    skills: tuple[str, ...]

    def command(self, hook: Hook) -> str:
        """Build a hook's shell command. Unless it fails closed, it succeeds without kenning."""
        command = self.program.shell(*hook.arguments)
        is_guarded = not hook.fails_closed and hook.arguments[-1] in _DENYING_HOSTS
        return command + _NEVER_FAILS if is_guarded else command

    def server(self, *arguments: str) -> dict[str, Any]:
        """Build the MCP server's settings entry, in the form that most hosts use."""
        command, *words = self.program.words
        tools = ["--tools", self.tools] if self.tools else []
        entry = {"command": command, "args": [*words, "serve", *tools, *arguments]}
        environment = dict(self.program.environment)
        return entry | ({"env": environment} if environment else {})


def memory_kit(host: HostName, program: Program, tools: str = "") -> Kit:
    hooks = tuple(
        Hook(hook.event, hook.matcher, hook.timeout, ("hook", "--host", host))
        for hook in REGISTRATIONS[host]
    )
    return Kit(program, tools, hooks, SKILLS)


def with_windows(kit: Kit, host: HostName, place: "SettingsScope") -> Kit:
    """Add the gate, tools and skill of context windows.

    The gate's hooks go last, because Codex trusts the memory hooks by their positions. A
    project's settings reach teammates who lack kenning, so there a gate that can't start passes.
    """
    gate = tuple(
        Hook(event, None, HOST_SECONDS, ("gate", "--host", host), place.project is None)
        for event in EVENTS.get(host, ())
    )
    sets = dict.fromkeys(filter(None, map(str.strip, [*kit.tools.split(","), COMPACT])))
    return Kit(kit.program, ",".join(sets), kit.hooks + gate, (*kit.skills, WINDOWS_SKILL))


class SettingsScope(NamedTuple):
    """Which settings to edit: one project's, or the user's if `project` is None."""

    project: str | None

    @property
    def top(self) -> str:
        return self.project or os.path.expanduser("~")

    def folder(self, name: str, moved_by: str = "") -> str:
        """Return the host's folder, which for a user the variable `moved_by` may override."""
        return self.moved(moved_by) or os.path.join(self.top, name)

    def moved(self, variable: str) -> str | None:
        value = None if self.project else os.environ.get(variable)
        return os.path.abspath(os.path.expanduser(value)) if value else None
