"""Vectors keep up with no command, and `setup` gets the model. None of it needs an extra."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from kenning.embeddings import model_cache, pulling
from kenning.interfaces import mirror_upkeep
from kenning.interfaces.agents.setup import setup
from kenning.mirrors.vectors import vector_mirror
from kenning.model.errors import KenningError, ModelError
from kenning.operation import background_embedding, embedding_process, processes
from kenning.store.sqlite import locked
from kenning.workspace import presence, vector_access
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support import hooks, hosts
from tests.support.tiny_berts import embedding_bert

CAR = "The sedan needs new tyres."
START = processes.start_at_low_priority


@pytest.fixture
def model(project, tmp_path, monkeypatch):
    folder = project("models", "pull", embedding_bert(tmp_path / "tiny"))["model"]["path"]
    monkeypatch.delenv("KENNING_EMBED")
    return Path(folder)


@pytest.fixture
def starts(monkeypatch):
    """Record each start of the background process, and start none."""
    starts = []
    monkeypatch.setattr(processes, "start_at_low_priority", lambda *given: starts.append(given))
    return starts


def in_background(project):
    embedding_process.embed_while_due(Caller(str(project.root)))


def wait_until(is_so):
    deadline = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def vectors(project):
    state = project.store / "vectors/state.json"
    return json.loads(state.read_text())["rows"] if state.exists() else 0


def meaning_check(project):
    checks = json.loads(project.run("doctor").out)["checks"]
    return next(check for check in checks if check["name"] == "meaning")


def test_what_a_hook_captures_is_embedded_without_a_server(project, model, tmp_path):
    path = tmp_path / "s1.jsonl"
    path.write_text(hosts.lines([hosts.claude("user", CAR, cwd=str(project.root))]))
    hooks.reply(project, "Stop", session="s1", transcript_path=str(path))
    wait_until(lambda: list(project.store.glob("vectors/tried-*")))
    assert project.texts("automobile") == [CAR]


def test_a_command_starts_a_process_only_when_something_has_changed(project, model, starts):
    project.add("1.md", CAR)
    assert len(starts) == 1
    in_background(project)
    assert (project.texts("automobile"), len(starts)) == ([CAR], 1)
    with locked(str(project.store / background_embedding.LOCK_NAME), 0):
        project.add("2.md", "a heron")
    with locked(str(project.store / "vectors-filling.lock"), 0):  # as `embed` holds it
        project.recall("heron")
        in_background(project)
    assert (vectors(project), len(starts)) == (1, 1)
    project("embed")
    assert (vectors(project), len(starts)) == (2, 1)


def test_a_project_takes_up_a_model_that_came_later(project, tmp_path, monkeypatch, starts):
    monkeypatch.delenv("KENNING_EMBED")
    project.add("1.md", CAR)
    assert ("warnings" in project("recall", "sedan"), starts) == (False, [])
    project("--scope", "global", "models", "pull", embedding_bert(tmp_path / "tiny"))
    assert project.texts("sedan") == [CAR]
    assert starts[-1][1:3] == ("project", str(project.root))
    assert "in the background" in meaning_check(project)["detail"]


@pytest.mark.parametrize("setting", ["enabled", "embed_when_idle"])
def test_settings_turn_it_off(project, model, starts, setting):
    project("config", "set", f"semantic.{setting}", "false")
    starts.clear()
    project.add("1.md", CAR)
    in_background(project)
    assert (starts, vectors(project)) == ([], 0)


def test_recent_work_comes_first_and_new_work_goes_ahead(project, model, starts, monkeypatch):
    def chat(text, day):
        row = {"id": text, "role": "user", "text": text, "ts": f"{day}T10:00:00Z"}
        project("add", project.write_rows(f"{text}.jsonl", [row]))

    for text, day in [("heron", "2024-05-02"), ("otter", "2023-01-01"), ("port", "2024-05-01")]:
        chat(text, day)
    project("page", "put", "notes", "--file", project.write("notes.txt", "physician"))
    project.add("1.md", "credential")
    order, make_rows = [], vector_mirror._rows

    def watched(batch, *given):
        order.extend(passage.text.split()[-1] for passage in batch)
        if order == ["heron"]:
            chat("sedan", "2024-05-03")
        return make_rows(batch, *given)

    monkeypatch.setattr(vector_mirror, "_rows", watched)
    monkeypatch.setattr(vector_mirror, "_BATCH_A_THREAD", 1)
    monkeypatch.setattr(vector_mirror, "_SECONDS_A_PLAN", 0)
    in_background(project)
    assert order == ["heron", "sedan", "port", "physician", "otter", "credential"]


def test_a_turn_keeps_a_vector_for_each_different_word(project, model, starts):
    row = {"id": "1", "role": "user", "text": "heron " * 60 + "sedan heron"}
    project("add", project.write_rows("chat.jsonl", [row]))
    in_background(project)
    assert json.loads((project.store / "vectors/state.json").read_text())["words"] == 2


def test_only_a_command_that_failed_is_embedded(project, model, starts):
    rows = [
        hosts.claude("user", CAR),
        *hosts.claude_tool("a", "Bash", {"command": "make heron"}),
        *hosts.claude_tool("b", "Bash", {"command": "make otter"}, error="no rule"),
    ]
    project("add", project.write("s1.jsonl", hosts.lines(rows)))
    in_background(project)
    assert meaning_check(project)["detail"].endswith("for 2 of 2 passages")
    assert any("make otter" in text for text in project.texts("mammal"))
    assert any("make heron" in text for text in project.texts("heron"))


def test_a_bad_model_is_tried_once_and_doctor_names_it(project, model, starts, tmp_path):
    (model / "model.safetensors").write_bytes(b"")
    project.add("1.md", CAR)
    in_background(project)
    starts.clear()
    assert "warnings" not in project("recall", "sedan")
    assert "truncated" in meaning_check(project)["detail"]
    assert starts == []
    project("models", "pull", tmp_path / "tiny")
    in_background(project)
    assert project.texts("automobile") == [CAR]


def test_damaged_vectors_are_made_again(project, model, starts):
    project.add("1.md", CAR)
    in_background(project)
    [rows] = project.store.glob("vectors/*/rows")
    rows.write_bytes(b"\x7f" * rows.stat().st_size)
    project.add("2.md", "a heron")
    in_background(project)
    assert project.texts("automobile") == [CAR]


def test_a_change_of_model_is_not_undone(project, model, starts, tmp_path):
    project.add("1.md", CAR)
    with Workspace(Caller(str(project.root))) as store:
        embedder = vector_access.load_embedder(vector_access.card_for(store))
        project("models", "pull", embedding_bert(tmp_path / "other"), "--pooling", "cls")
        project("embed", "--model", "other")
        with pytest.raises(KenningError, match="replaced the vectors"):
            mirror = vector_access.mirror_of(store)
            mirror.top_up(lambda: vector_access._searcher(store), embedder, lambda *_: None)
        assert vector_access.state_of(store).model == "other"


def test_a_server_embeds_what_is_new_and_does_not_repeat_a_failure(project, model, monkeypatch):
    monkeypatch.setattr(mirror_upkeep, "SECONDS_BETWEEN_LOOKS", 0.02)
    monkeypatch.setattr("kenning.interfaces.cli.main.start_due_embedding", lambda _: None)
    started, start = [], processes.start_at_low_priority

    def failing_at_first(module, *arguments):
        started.append(start(module if started else "no_such_module", *arguments))
        return started[-1]

    monkeypatch.setattr(processes, "start_at_low_priority", failing_at_first)
    project.add("1.md", CAR)
    with mirror_upkeep.keeping_mirrors(Caller(str(project.root))):
        wait_until(lambda: started and started[0].poll())
        time.sleep(0.2)
        assert len(started) == 1
        project.add("2.md", "a heron")
        wait_until(lambda: vectors(project) == 2)
    assert started[1].poll() is not None


def test_the_process_has_a_low_priority_and_ends_with_its_host(project, model, starts, monkeypatch):
    project.add("1.md", CAR)
    monkeypatch.setattr(processes, "start_at_low_priority", START)
    host = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    # Without this lock it can't finish.
    with host, locked(str(project.store / "vectors.lock"), 0):
        with Workspace(Caller(str(project.root))) as store:
            process = background_embedding.start_embedding(store, host.pid)
        if os.name == "posix":
            assert psutil.Process(process.pid).nice() == min(os.nice(0) + 10, 19)
        wait_until((project.store / "vectors-filling.lock").exists)
        assert process.poll() is None
        host.kill()
        wait_until(lambda: process.poll() is not None)
    assert vectors(project) == 0


@pytest.mark.parametrize(
    ("command", "is_brief"),
    [
        ("/bin/sh -c kenning", True),
        ("bash -lc kenning", True),
        ("uv run kenning", True),
        ("python3.14 /bin/kenning hook", True),
        ("timeout 5 kenning", True),
        ("-zsh", False),
        ("bash --norc", False),
        ("bash build.sh -c", False),
        ("claude -c", False),
        ("python -c run()", False),
    ],
)
def test_a_host_is_what_outlasts_a_command(command, is_brief):
    assert presence._only_runs_a_command(command.split()) == is_brief


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
@pytest.mark.parametrize("system", [sys.platform, "darwin"])
def test_a_command_finds_its_host_behind_a_shell(system):
    program = f"""
import sys, psutil
from kenning.workspace.presence import lasting_ancestor
sys.platform = {system!r}
print(lasting_ancestor())
"""
    command = ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-c", program]
    assert int(subprocess.check_output(command)) == os.getpid()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Stand a folder in for the default model's repository, and list the downloads."""
    folder, downloads = embedding_bert(tmp_path / "default"), []
    files = "model.safetensors", "tokenizer.json"
    digests = tuple(model_cache.measure(folder / name)[1] for name in files)
    pin = model_cache.DEFAULTS["embedding"]._replace(name="default", file=files[0], digests=digests)
    monkeypatch.setitem(model_cache.DEFAULTS, "embedding", pin)
    monkeypatch.delenv("HF_HUB_OFFLINE")

    def repository(name, *_):
        downloads.append(name)
        return pulling.ModelFolder(folder)

    monkeypatch.setattr(pulling, "ModelRepository", repository)
    return downloads


def test_setup_downloads_the_model_once_unless_told_not_to(bare, hub, starts, monkeypatch):
    monkeypatch.delenv("KENNING_EMBED")
    assert "24 MB" in bare("setup", "claude", "--dry-run")["notes"][0]
    assert "model" not in bare("setup", "claude", "--yes", "--no-model")
    assert "model" not in bare("setup", "claude")  # there is nobody to ask
    bare("setup", "claude", "--yes", "--remove")
    assert (hub, starts) == ([], [])
    assert "24 MB" in meaning_check(bare)["detail"]
    assert [bare("setup", host, "--yes")["model"] for host in ("claude", "codex")] == [
        "default"
    ] * 2
    assert hub == ["default"]
    assert starts


@pytest.mark.parametrize(("answer", "model"), [("yes", "default"), ("no", None)])
def test_setup_asks_and_says_the_size(bare, hub, answer, model):
    def ask(question, _):
        return answer if "24 MB" in question else "yes"

    with Workspace(Caller(str(bare.root), ask=ask)) as workspace:
        assert setup(workspace, "claude").model == model
    assert hub == ["default"] * bool(model)


def test_offline_setup_succeeds_and_words_work_quietly(bare, hub, monkeypatch):
    def unreachable(*_):
        raise ModelError("model_unavailable", "there is no network")

    monkeypatch.setattr(pulling, "ModelRepository", unreachable)
    reply = bare("setup", "claude", "--yes")
    assert any("no network" in note and "models pull" in note for note in reply["notes"])
    bare.add("1.md", CAR)
    assert "warnings" not in bare("recall", "sedan")
    check = meaning_check(bare)
    assert (check["ok"], "models pull" in check["detail"]) == (True, True)
