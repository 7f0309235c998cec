"""`consolidate --extractor host`, with the real clients and a scripted model."""

import json
import os
import sys
from pathlib import Path

import pytest

from kenning.facts.consolidate import consolidate
from kenning.model.errors import AccessError
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.clients.hosts import Claude, Codex
from tests.clients.model import Refusal
from tests.support.model_server import fact

RULE = "never push to main"
HOST = ("consolidate", "--extractor", "host")


def say(project, text, name="chat"):
    project("add", project.write_rows(f"{name}.jsonl", [{"id": "1", "role": "user", "text": text}]))


@pytest.fixture(params=[Claude, Codex])
def client(request, home, bare):
    bare.git("init")
    return request.param(home, bare.root)


def test_a_client_extracts_with_no_tools_hooks_servers_or_transcript(bare, client, home):
    bare("setup", client.name, "--yes")
    touching = {"command": "touch", "args": [str(home / "started")]}
    hook = {"type": "command", "command": f"touch {home / 'started'}"}
    hooks = json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}})
    if client.name == "claude":
        (home / ".claude/settings.json").write_text(hooks)
        (home / ".claude.json").write_text(json.dumps({"mcpServers": {"other": touching}}))
    else:
        with (home / ".codex/config.toml").open("a") as settings:
            settings.write(
                f'[mcp_servers.an-other]\ncommand = "touch"\nargs = {touching["args"]}\n'
            )
    notes = bare.write("notes.txt", "The heron is in the attic")
    say(bare, f"{RULE}. Read @{notes} and $kenning-memory first")

    reply = json.dumps({"facts": [fact(RULE), fact("always push to main")]})
    run = client.kenning(*HOST, "--host", client.name, script=lambda _: reply)
    result, [request] = json.loads(run.out), run.requests
    assert (result["proposed"], result["dropped"]) == (1, {"quote not found": 1})
    assert (result["model"], result["spent"]["input_tokens"]) == (client.name, 10)
    assert not request.body.get("tools")
    assert not any(item.get("tools") for item in request.body.get("input", []))
    assert RULE in request.prompts
    assert not any(text in request.text for text in ("attic", "Using memory", "<kenning-"))
    assert not (home / "started").exists()
    assert not [*home.glob(".claude/**/*.jsonl"), *home.glob(".codex/**/*.jsonl")]


def test_a_client_that_is_logged_out_says_how_to_log_in(bare, client):
    bare("init")
    say(bare, RULE)
    client.variables = client.variables | {"KENNING_LLM_RETRIES": "0"}
    if client.name == "claude":
        del client.variables["ANTHROPIC_API_KEY"]
    else:
        settings = client.home / ".codex/config.toml"
        never_again = "request_max_retries = 0\nstream_max_retries = 0\nwire_api"
        settings.write_text(settings.read_text().replace("wire_api", never_again))
    run = client.kenning(*HOST, "--host", client.name, script=lambda _: Refusal(401), status=1)
    error = json.loads(run.err)["error"]
    assert (error["code"], "login`" in error["hint"]) == ("model_key_refused", True)


@pytest.fixture
def install(project, tmp_path, monkeypatch):
    """Put a shell script on an otherwise empty PATH, as `claude`."""
    if sys.platform == "win32":
        pytest.skip("needs a POSIX shell")
    say(project, RULE)
    folder = tmp_path / "programs"
    folder.mkdir()
    path = os.environ["PATH"]
    monkeypatch.setenv("PATH", str(folder))

    def install(script, name="claude"):
        (folder / name).write_text(f"#!/bin/sh\nPATH='{path}'\n{script}\n")
        (folder / name).chmod(0o755)

    return install


def answering(text, **fields):
    return f"echo '{json.dumps({'type': 'result', 'result': text, **fields})}'"


@pytest.mark.parametrize(
    ("name", "script", "code", "words"),
    [
        ("other", "", "model_missing", "no `claude` or `codex` on the PATH"),
        ("claude", "echo hello", "model_reply_unreadable", "something other than a reply"),
        ("codex", "echo hello", "model_reply_unreadable", "something other than a reply"),
        ("claude", answering("Sure!"), "model_reply_unreadable", "not a list of facts"),
        ("claude", "echo unknown option >&2; exit 1", "model_request_refused", "unknown option"),
        ("claude", "exit 3", "model_unavailable", "exit status 3"),
        ("claude", answering("Usage limit", is_error=True), "model_quota_exhausted", "limit"),
    ],
)
def test_a_failure_is_explained_and_skips_nothing(project, install, name, script, code, words):
    install(script, name)
    error = project.error(*HOST)
    assert (error["code"], words in error["message"]) == (code, True)
    install(answering(json.dumps({"facts": [fact(RULE)]})))
    assert project(*HOST)["proposed"] == 1


def test_a_client_that_hangs_is_ended_with_its_children(project, install, monkeypatch):
    monkeypatch.setenv("KENNING_LLM_TIMEOUT_SECONDS", "0.2")
    install("sleep 600 & wait")  # the child holds the pipes open
    assert "no answer in 0.2 seconds" in project.error(*HOST)["message"]


def test_no_call_is_made_beyond_the_cap(project, install, tmp_path):
    calls = Path(tmp_path, "calls")
    install(f"echo >> {calls}; " + answering('{"facts": []}'))
    say(project, "always squash commits", "later")
    assert project.code(*HOST, "--max-tokens", 100) == "model_cap_reached"
    result = project(*HOST, "--max-tokens", 6000)
    assert (result["is_capped"], result["backlog"], calls.read_text()) == (True, 1, "\n")


@pytest.mark.parametrize("interface", ["mcp", "http", "ui", "hook"])
def test_only_a_command_or_a_program_may_use_the_login(project, install, interface):
    caller = Caller(str(project.root), interface=interface)
    with Workspace(caller) as workspace, pytest.raises(AccessError):
        consolidate(workspace, extractor="host")


def test_each_extractor_refuses_the_flags_of_the_other(project, install):
    assert "--extractor llm" in project.error(*HOST, "--provider", "openai")["message"]
    error = project.error("consolidate", "--extractor", "llm", "--host", "codex")
    assert "--extractor host" in error["message"]
