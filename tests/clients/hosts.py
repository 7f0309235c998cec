"""Run a client with a temporary home, an empty environment, a made-up key and no network."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.clients.model import Call, Request, calling, serving

HERE = Path(__file__).parent
PROGRAMS = HERE / "node_modules" / ".bin"
#: Each run has a network of its own, so the port is always free.
PORT = 8787
LOCK_TIMEOUT_SECONDS = 180

CODEX_SETTINGS = f"""\
model_provider = "mock"
approval_policy = "never"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false

# Or else it puts a `.git` in the temporary folder, above every other test's project.
[sandbox_workspace_write]
exclude_slash_tmp = true
exclude_tmpdir_env_var = true

[model_providers.mock]
name = "mock"
base_url = "http://127.0.0.1:{PORT}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"

[analytics]
enabled = false
"""


@cache
def isolation():
    """The command prefix that gives a network namespace, if this machine has one."""
    for prefix in (["unshare", "--net"], ["unshare", "--net", "--map-root-user"]):
        with suppress(OSError):
            if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0:
                return prefix
    return None


class Run(NamedTuple):
    out: str
    err: str
    requests: list[Request]

    @property
    def shown(self):
        """All that reached the model."""
        assert self.requests, self.out + self.err
        return "\n".join(request.text for request in self.requests)

    @property
    def results(self):
        return self.requests[-1].results


class Client:
    name: str
    variables: dict[str, str]
    #: The calls that follow `subagent`, until it has finished.
    waiting: tuple[Call, ...] = ()

    def __init__(self, home, folder):
        if not (PROGRAMS / self.name).exists():
            self._do_without("the clients: npm install --prefix tests/clients")
        if not isolation():
            self._do_without("a network namespace, from unshare")
        self.home, self.folder = home, folder
        self.path = [os.path.dirname(shutil.which("node")), "/usr/bin", "/bin"]

    def _do_without(self, need):
        (pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip)(f"needs {need}")

    def kenning(self, *argv, script=None, status=0):
        """Run kenning where the client would run, with the client on its PATH."""
        self.path.append(str(PROGRAMS))
        return self.run(
            "-m", "kenning", *argv, script=script, program=sys.executable, status=status
        )

    def run(self, *argv, script=None, program=None, status=0):
        ours, theirs = socket.socketpair()
        inside = [sys.executable, "-I", HERE / "isolate.py", theirs.fileno(), PORT]
        environment = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join(self.path),
            "PWD": str(self.folder),
            "PYTHONPATH": str(HERE.parent / "unhurried"),
        }
        with ours, theirs:
            process = subprocess.Popen(
                [*isolation(), *map(str, [*inside, program or PROGRAMS / self.name, *argv])],
                cwd=self.folder,
                env=environment | self.variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
            theirs.close()
            _, descriptors, *_ = socket.recv_fds(ours, 1, 1)
        assert descriptors, process.communicate()
        with serving(socket.socket(fileno=descriptors[0]), script or calling()) as requests:
            try:
                out, err = process.communicate(timeout=LOCK_TIMEOUT_SECONDS)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        assert process.returncode == status, out + err
        return Run(out, err, requests)


class Claude(Client):
    name = "claude"
    variables = {  # noqa: RUF012
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{PORT}",
        "ANTHROPIC_API_KEY": "made-up",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }

    def say(self, prompt, script=None, *, allowed=()):
        """One conversation. `allowed` names the tools that the person would approve."""
        flags = ["--allowedTools", *allowed] if allowed else []
        return self.run("-p", prompt, *flags, script=script)

    def resume(self, prompt, script=None):
        return self.run("-p", "--continue", prompt, script=script)

    def tool(self, name, server="kenning", **arguments):
        return Call(f"mcp__{server}__{name}", arguments)

    def shell(self, command):
        return Call("Bash", {"command": command})

    def subagent(self, task, kind="general-purpose"):
        arguments = {"prompt": task, "description": "A task", "subagent_type": kind}
        return Call("Agent", arguments | {"run_in_background": False})


class Codex(Client):
    name = "codex"
    variables = {"MOCK_KEY": "made-up"}  # noqa: RUF012
    waiting = (Call("wait_agent", {}, "collaboration"),)

    def __init__(self, home, folder):
        super().__init__(home, folder)
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(CODEX_SETTINGS)

    def say(self, prompt, script=None, *, allowed=(), trusts_hooks=True):
        """One conversation. It approves tools by their annotations, so `allowed` is unused.

        The flag stands in for the person's approval in `/hooks`.
        """
        flags = ["--dangerously-bypass-hook-trust"] * trusts_hooks
        return self.run("exec", *flags, prompt, script=script)

    def resume(self, prompt):
        return self.run("exec", "--dangerously-bypass-hook-trust", "resume", "--last", prompt)

    def tool(self, name, server="kenning", **arguments):
        return Call("exec", f"text(await tools.mcp__{server}__{name}({json.dumps(arguments)}))")

    def shell(self, command):
        return Call("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))")

    def subagent(self, task):
        arguments = {"task_name": "task", "message": task, "fork_turns": "none"}
        return Call("spawn_agent", arguments, "collaboration")


class Gemini(Client):
    name = "gemini"
    variables = {  # noqa: RUF012
        "GEMINI_API_KEY": "made-up",
        "GOOGLE_GEMINI_BASE_URL": f"http://127.0.0.1:{PORT}",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    }

    def __init__(self, home, folder):
        super().__init__(home, folder)
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-flash"},
            "privacy": {"usageStatisticsEnabled": False},
        }
        (home / ".gemini").mkdir()
        (home / ".gemini/settings.json").write_text(json.dumps(settings))
        (home / ".gemini/trustedFolders.json").write_text(json.dumps({str(folder): "TRUST_FOLDER"}))

    def say(self, prompt, script=None):
        return self.run("--yolo", "-p", prompt, script=script)

    def tool(self, name, **arguments):
        return Call(f"mcp_kenning_{name}", arguments)

    def shell(self, command):
        return Call("run_shell_command", {"command": command})


class OpenCode(Client):
    name = "opencode"

    def __init__(self, home, folder):
        super().__init__(home, folder)
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"http://127.0.0.1:{PORT}/v1", "apiKey": "made-up"},
            "models": {"gpt-5": {}},  # with which it edits only by `apply_patch`
        }
        settings = {"provider": {"mock": provider}, "model": "mock/gpt-5"}
        self.variables = {
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "npm_config_offline": "true",
        }

    def say(self, prompt, script=None):
        """One conversation. Given no title, it would ask the model for one."""
        return self.run("run", "--title", "A task", prompt, script=script)

    def tool(self, name, **arguments):
        return Call(f"kenning_{name}", arguments)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "A command"})


class Copilot(Client):
    name = "copilot"
    variables = {  # noqa: RUF012
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": f"http://127.0.0.1:{PORT}/v1",
        "COPILOT_PROVIDER_API_KEY": "made-up",
        "COPILOT_MODEL": "mock",
        "COPILOT_ALLOW_ALL": "true",  # which trusts the folder too
    }

    def say(self, prompt, script=None):
        return self.run("-p", prompt, script=script)

    def tool(self, name, **arguments):
        return Call(f"kenning-{name}", arguments)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "A command"})
