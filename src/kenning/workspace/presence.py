"""Tell whether a person started this process, or an agent did.

A terminal alone proves nothing, since agents run their commands in pseudo-terminals. Their hosts
are recognised by the variables that they set, and among this process's ancestors.
"""

import os
import sys
from contextlib import suppress
from itertools import takewhile

#: What hosts set for the commands that their agent runs, and a person's own shell doesn't have.
AGENT_VARIABLES = (
    *("AI_AGENT", "ANTIGRAVITY_AGENT", "AUGMENT_AGENT", "CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT"),
    *("CLINE_ACTIVE", "CODEX_CI", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"),
    *("CODEX_THREAD_ID", "COPILOT_AGENT", "COPILOT_CLI", "CURSOR_AGENT", "GEMINI_CLI"),
    *("GOOSE_TERMINAL", "OPENCODE", "PI_CODING_AGENT", "QWEN_CODE"),
)
_HOST_PROGRAMS = (
    *("aider", "amp", "claude", "cline", "codex", "codex-linux-sandbox", "copilot", "crush"),
    *("cursor-agent", "droid", "gemini", "goose", "omp", "opencode", "pi", "qwen"),
)
#: The npm packages of hosts whose script has a name such as `cli.js`.
_HOST_PACKAGES = ("/claude-code/", "/gemini-cli/", "/qwen-code/", "/cursor-agent/")
_INTERPRETERS = ("node", "bun", "deno", "python", "sh", "bash")
#: These may stand between a host and the server that it was configured to start.
_LAUNCHERS = ("kenning", "uv", "uvx", "pipx")
#: These end when the command that they run does, as does a shell that was given `-c`.
_WRAPPERS = (*_LAUNCHERS, "cmd", "env", "nice", "sudo", "time", "timeout", "xargs")
_SHELLS = ("bash", "dash", "fish", "ksh", "powershell", "pwsh", "sh", "zsh")


def is_person_at_terminal() -> bool:
    return has_terminal() and agent_sign() is None


def has_terminal() -> bool:
    return sys.stdout.isatty() and sys.stdin is not None and sys.stdin.isatty()


def agent_sign() -> str | None:
    """Why this process seems to run under an agent, in words for a message, or None."""
    for name in AGENT_VARIABLES:
        if os.environ.get(name):
            return f"{name} is set"
    for command in ancestors():
        if host := _host_run_by(command):
            return f"it runs under {host}"
    return None


def is_started_by_agents_command() -> bool:
    """Whether some command, such as an agent's shell, stands between this server and its host."""
    has_intermediary = False
    for command in ancestors():
        if _host_run_by(command):
            return has_intermediary
        if not any(_program_name(path) in _LAUNCHERS for path in _programs(command)):
            has_intermediary = True
    return False


def host_process() -> str | None:
    """Identify the running host whose agent started this command, if its variables say one did."""
    if not any(os.environ.get(name) for name in AGENT_VARIABLES):
        return None
    import psutil

    with suppress(psutil.Error, OSError):  # a sandbox may hide the process table
        for parent in psutil.Process().parents():
            if _host_run_by(parent.cmdline() or [parent.name()]):
                return f"process {parent.pid}"
    return None


def lasting_ancestor() -> int | None:
    """Find the process that this command works for: a host, a person's shell or a script."""
    pid = os.getppid()
    while pid and (described := _command_and_parent(pid)):
        if not _only_runs_a_command(described[0]):
            return pid
        pid = described[1]
    return None


def _command_and_parent(pid: int) -> tuple[list[str], int] | None:
    """Read a process's command line and its parent's id. None if a sandbox hides them."""
    if sys.platform == "linux":  # importing psutil would add to a hook's time
        with (
            suppress(OSError),
            open(f"/proc/{pid}/cmdline", "rb") as command,
            open(f"/proc/{pid}/stat", "rb") as status,
        ):
            parent = int(status.read().rpartition(b")")[2].split()[1])
            return os.fsdecode(command.read()).split("\0"), parent
        return None
    import psutil

    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        return process.cmdline() or [process.name()], process.ppid()
    return None


def _only_runs_a_command(command: list[str]) -> bool:
    if _program_name(command[0]) in _SHELLS:
        flags = map(str.lower, takewhile(lambda word: word.startswith("-"), command[1:]))
        if any(flag == "-command" or ("c" in flag and len(flag) <= 4) for flag in flags):
            return True
    return any(_program_name(path) in _WRAPPERS for path in _programs(command))


def ancestors() -> list[list[str]]:
    """The command line of each ancestor that can be read, starting with the parent."""
    import psutil

    commands = []
    try:
        parents = psutil.Process().parents()
    except (psutil.Error, OSError):  # a sandbox may hide the process table
        return []
    for parent in parents:
        try:
            commands.append(parent.cmdline() or [parent.name()])
        except (psutil.Error, OSError):
            continue
    return commands


def _host_run_by(command: list[str]) -> str | None:
    for path in _programs(command):
        if (name := _program_name(path)) in _HOST_PROGRAMS:
            return name
        for package in _HOST_PACKAGES:
            if package in path.replace("\\", "/"):
                return package.strip("/")
    return None


def _programs(command: list[str]) -> list[str]:
    """The executable and, if that is an interpreter, the script or module that it runs."""
    is_interpreter = _program_name(command[0]).rstrip("0123456789") in _INTERPRETERS
    if not is_interpreter or "-c" in command[1:2]:
        return command[:1]
    operands = [word for word in command[1:] if not word.startswith("-")]
    return [command[0], *operands[:1]]


def _program_name(path: str) -> str:
    return os.path.basename(path).lstrip(".").partition(".")[0]
