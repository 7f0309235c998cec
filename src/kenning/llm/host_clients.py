"""Ask a model through the user's own Claude Code or Codex, under a spending cap.

Each call is a new process in an empty folder. It has no tools, MCP servers, hooks or plugins, and
writes no transcript, so there is nothing for a hook or `backfill` to capture.
"""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

from kenning.llm.model_options import HostName
from kenning.llm.protocols import Json, ModelPrompt, ModelReply, Usage, usage_in
from kenning.llm.spending import Meter
from kenning.model.codec import dig
from kenning.model.errors import ModelError
from kenning.model.settings_schema import LlmSettings
from kenning.operation.processes import kill_with_children

#: What a client adds to a prompt of its own accord.
_PREAMBLE_TOKENS = 1500
_LOGGED_OUT = r"not logged in|log ?in again|/login|\b401\b|unauthorized|api.key|missing environment"
_EXHAUSTED = r"usage.limit|hit your .{0,20}limit|quota|credit.balance"
_OUTDATED = r"unknown option|unexpected argument|unrecognized subcommand"
#: These tell Claude Code that it is part of the conversation whose shell ran kenning.
_INHERITED = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID")

_CODEX_FEATURES = """
    apps browser_use computer_use goals hooks image_generation memories multi_agent multi_agent_v2
    code_mode code_mode_only plugins shell_snapshot shell_tool sleep_tool tool_suggest unified_exec
    unbounded_connection_retries view_image
"""
_CODEX_SETTINGS = (
    *(f"features.{feature}=false" for feature in _CODEX_FEATURES.split()),
    "agents.enabled=false",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "notify=[]",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    "web_search=disabled",
)
#: Codex's catalogue gives each model some tools that no setting turns off.
_WITHOUT_TOOLS: Json = {
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "multi_agent_version": None,
    "shell_type": "disabled",
    "supports_search_tool": False,
    "tool_mode": None,
}


class HostClient:
    """An installed client that can be asked, and the meter of what it has cost."""

    name: HostName
    login: str

    def __init__(self, program: str, settings: LlmSettings) -> None:
        self.meter = Meter(settings)
        self.model = f"{self.name}/{settings.model}" if settings.model else self.name
        self._program = program
        self._settings = settings
        self._model_flag = [f"--model={settings.model}"] if settings.model else []

    def ask(self, prompt: ModelPrompt) -> ModelReply:
        """Send a prompt whose text is JSON."""
        # Even without tools, a client attaches the file after an `@`, or the skill after a `$`.
        text = prompt.text.replace("@", r"\u0040").replace("$", r"\u0024")
        sent = len((prompt.instructions + text).encode(errors="replace"))
        most = Usage(sent + _PREAMBLE_TOKENS, self._settings.reply_tokens)
        self.meter.check(most)
        with _empty_folder() as folder:
            instructions = Path(folder, "instructions.txt")
            instructions.write_text(prompt.instructions, encoding="utf-8")
            reply = self._ask(instructions, text)
        self.meter.record(reply.usage or most)
        return reply

    def _ask(self, instructions: Path, text: str) -> ModelReply:
        raise NotImplementedError

    def _run(
        self,
        arguments: Sequence[str],
        folder: Path,
        text: str = "",
        variables: Mapping[str, str] | None = None,
    ) -> "subprocess.CompletedProcess[str]":
        inherited = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        seconds = self._settings.timeout_seconds
        try:
            process = subprocess.Popen(
                [self._program, *arguments],
                cwd=folder,
                env={**inherited, "PWD": str(folder), **(variables or {})},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            problem = f"{self._program} can't be run: {error.strerror}"
            raise ModelError("model_missing", problem, hint="Install it again.") from None
        with process:
            try:
                out, err = process.communicate(text, seconds)
            except subprocess.TimeoutExpired:
                raise ModelError(
                    "model_unavailable",
                    f"{self.name} gave no answer in {seconds:g} seconds",
                    hint=f"Check that `{self.name}` works, or raise KENNING_LLM_TIMEOUT_SECONDS.",
                ) from None
            finally:
                kill_with_children(process)  # it may be only a script that starts the real one
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def _failure(self, ended: "subprocess.CompletedProcess[str]", said: object = "") -> ModelError:
        """Explain a run that gave no reply, by the client's own words."""
        if not (said or ended.returncode):
            return ModelError(
                "model_reply_unreadable",
                f"{self.name} printed something other than a reply: {ended.stdout[:100]!r}",
                hint=f"Check that {self._program} is the real client, and is up to date.",
            )
        lines = [line for line in ended.stderr.splitlines() if not line.startswith("WARNING")]
        words = " ".join(str(said or " ".join(lines) or ended.stdout).split())
        problem = f"{self.name} failed: {words[:300] or f'exit status {ended.returncode}'}"
        if re.search(_LOGGED_OUT, words, re.IGNORECASE):
            hint = f"Log in with `{self.login}`, or choose the other client with --host."
            return ModelError("model_key_refused", problem, hint=hint)
        if re.search(_EXHAUSTED, words, re.IGNORECASE):
            hint = "Run it again once the account's limit is lifted, and it goes on from here."
            return ModelError("model_quota_exhausted", problem, hint=hint)
        if re.search(_OUTDATED, words, re.IGNORECASE):
            hint = f"Update {self.name}: this version can't be run without its tools and hooks."
            return ModelError("model_request_refused", problem, hint=hint)
        hint = f"Check that `{self.name}` works. The next run goes on from here."
        return ModelError("model_unavailable", problem, hint=hint)


class _Claude(HostClient):
    name = "claude"
    login = "claude auth login"

    def _ask(self, instructions: Path, text: str) -> ModelReply:
        # `--bare` would be quicker, but it ignores the user's login.
        arguments = ["-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--max-turns", "1"]
        arguments += ["--no-session-persistence", "--output-format", "json", *self._model_flag]
        # Some models always think, and that counts against the reply's length.
        arguments += ["--system-prompt-file", instructions.name, "--effort", "low"]
        variables = {
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(self._settings.reply_tokens),
            "CLAUDE_CODE_MAX_RETRIES": str(self._settings.retries),
            "MAX_THINKING_TOKENS": "0",
        }
        ended = self._run(arguments, instructions.parent, text, variables)
        result = _last(_events(ended.stdout), "result")
        said = result.get("result")
        sent = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        usage = usage_in(result, sent, "output_tokens")
        if result.get("stop_reason") == "refusal":
            return ModelReply("", "refused", usage)
        if result.get("is_error") and "output token maximum" in str(said):
            return ModelReply("", "cut off", usage)
        if result.get("is_error") or not isinstance(said, str):
            raise self._failure(ended, said or result.get("errors"))
        return ModelReply(said, "complete", usage)


class _Codex(HostClient):
    name = "codex"
    login = "codex login"

    def _ask(self, instructions: Path, text: str) -> ModelReply:
        catalogue = instructions.with_name("models.json")
        catalogue.write_text(self._catalogue, encoding="utf-8")
        settings = [
            f"model_instructions_file={_toml(str(instructions))}",
            f"model_catalog_json={_toml(str(catalogue))}",
            self._without_servers,
        ]
        arguments = ["exec", "--ephemeral", "--json", "--skip-git-repo-check"]
        arguments += ["--sandbox", "read-only", *self._model_flag, *_overriding(*settings), "-"]
        ended = self._run(arguments, instructions.parent, text)
        events = _events(ended.stdout)
        if not (completed := _last(events, "turn.completed")):
            raise self._failure(ended, dig(_last(events, "turn.failed"), "error", "message"))
        message = _last([dig(event, "item") for event in events], "agent_message")
        usage = usage_in(completed, ("input_tokens",), "output_tokens")
        return ModelReply(str(message.get("text", "")), "complete", usage)

    @cached_property
    def _catalogue(self) -> str:
        models = self._listed(["debug", "models"], "slug", "models")
        return json.dumps({"models": [model | _WITHOUT_TOOLS for model in models]})

    @cached_property
    def _without_servers(self) -> str:
        """Turn off each server by name: `--ignore-user-config` would lose the provider too."""
        servers = self._listed(["mcp", "list", "--json"], "name")
        tables = ",".join(f"{_toml(server['name'])}={{enabled=false}}" for server in servers)
        return f"mcp_servers={{{tables}}}"

    def _listed(self, command: list[str], field: str, *keys: str) -> list[Json]:
        """Run a command that prints a list, under `keys`, of objects that have a `field`."""
        with _empty_folder() as folder:
            ended = self._run([*command, *_overriding()], Path(folder))
        with suppress(ValueError):
            rows = dig(json.loads(ended.stdout), *keys)
            if isinstance(rows, list) and all(isinstance(dig(row, field), str) for row in rows):
                return rows
        raise self._failure(ended)


def find_client(wanted: HostName | None, usual: str | None, settings: LlmSettings) -> HostClient:
    """Find the wanted client, or else whichever is installed, starting with the usual one."""
    names = [wanted] if wanted else sorted(get_args(HostName), key=lambda name: name != usual)
    for name in names:
        if program := shutil.which(name):
            return (_Claude if name == "claude" else _Codex)(os.path.abspath(program), settings)
    raise ModelError(
        "model_missing",
        f"there is no {' or '.join(f'`{name}`' for name in names)} on the PATH",
        hint="Install Claude Code or Codex and log in, or use --extractor llm.",
    )


def _empty_folder() -> "TemporaryDirectory[str]":
    return TemporaryDirectory(prefix="kenning-", ignore_cleanup_errors=True)


def _overriding(*settings: str) -> list[str]:
    return [word for setting in (*_CODEX_SETTINGS, *settings) for word in ("-c", setting)]


def _toml(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _events(output: str) -> list[Any]:
    """Read JSON Lines, where a line may be a list of events, and skip any other line."""
    events: list[Any] = []
    for line in output.split("\n"):
        with suppress(ValueError, RecursionError):
            row = json.loads(line)
            events += row if isinstance(row, list) else [row]
    return events


def _last(events: list[Any], kind: str) -> Json:
    return next((event for event in reversed(events) if dig(event, "type") == kind), {})
