"""What is registered, and where, in terms that no one host has."""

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
from kenning.model.errors import InvalidError
from kenning.workspace.location import global_location

# MERGED: How a host starts kenning.

_ASSIGNMENT = re.compile(r"[A-Z_]+=")
_SHELL_OPERATOR = re.compile(r"[();<>|&]+")


class Program(NamedTuple):
    words: tuple[str, ...]
    #: Some hosts pass on little more than HOME and PATH.
    environment: Mapping[str, str]

    def shell(self, *arguments: str) -> str:
        settings = [f"{name}={shlex.quote(value)}" for name, value in self.environment.items()]
        return " ".join([*settings, shlex.join([*self.words, *arguments])])


def this_program() -> Program:
    """By its whole path, because a host's PATH may not be this one. An upgrade keeps that path."""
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
    """`… kenning VERB --host …`, wherever it is installed. A script around that is the user's."""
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
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return []


# MERGED: What is registered, and where, in terms that no one host has.

NAME = "kenning"


class Hook(NamedTuple):
    #: The host's own name for it.
    event: str
    matcher: str | None
    seconds: int
    arguments: tuple[str, ...]

    @property
    def is_gate(self) -> bool:
        return self.arguments[0] == "gate"


class Kit(NamedTuple):
    program: Program
    #: The sets of tools beyond the everyday ones, as `serve --tools` takes them.
    tools: str
    hooks: tuple[Hook, ...]
    skills: tuple[str, ...]

    def server(self, *arguments: str) -> dict[str, Any]:
        """The MCP server's entry, as most hosts spell it."""
        command, *words = self.program.words
        tools = ["--tools", self.tools] if self.tools else []
        entry = {"command": command, "args": [*words, "serve", *tools, *arguments]}
        environment = dict(self.program.environment)
        return entry | ({"env": environment} if environment else {})


def memory_kit(host: HostName, program: Program, tools: str = "") -> Kit:
    hooks = tuple(
        Hook(each.event, each.matcher, each.timeout, ("hook", "--host", host))
        for each in REGISTRATIONS[host]
    )
    return Kit(program, tools, hooks, SKILLS)


def with_windows(kit: Kit, host: HostName) -> Kit:
    """The gate comes after the memory hooks, which so keep the places that Codex trusts."""
    gate = tuple(Hook(each, None, HOST_SECONDS, ("gate", "--host", host)) for each in EVENTS[host])
    sets = dict.fromkeys(filter(None, map(str.strip, [*kit.tools.split(","), "windows"])))
    return Kit(kit.program, ",".join(sets), kit.hooks + gate, (*kit.skills, WINDOWS_SKILL))


class SettingsScope(NamedTuple):
    """Whose settings: the user's, or one project's."""

    project: str | None

    @property
    def top(self) -> str:
        return self.project or os.path.expanduser("~")

    def folder(self, name: str, moved_by: str = "") -> str:
        """The host's folder. The user's may have been moved by an environment variable."""
        return self.moved(moved_by) or os.path.join(self.top, name)

    def moved(self, variable: str) -> str | None:
        value = None if self.project else os.environ.get(variable)
        return os.path.abspath(os.path.expanduser(value)) if value else None
