"""`backfill`, capturing one transcript, and the controls that both honour."""

import json
import re
import shutil
import time

import pytest

from kenning.model.identity import now, sha256
from tests.support import hosts
from tests.support.hooks import capture
from tests.support.hosts import RULE, append, claude, database, said, stored


def repository(project):
    project.git("init")
    project.git("commit", "--allow-empty", "-m", "Begin")
    return project


@pytest.fixture
def api(bare):
    project = repository(bare.at("x/api"))
    project("init")
    return project


@pytest.fixture
def other(bare):
    """Another repository of the same name, without a store."""
    return repository(bare.at("y/api"))


@pytest.fixture
def talk(home):
    def write(cwd, text, session="s1", **fields):
        row = claude("user", text, cwd, session, **fields)
        return append(home / f".claude/projects/any/{session}.jsonl", [row])

    return write


def typed(project):
    return sorted(text for role, text in said(project) if role == "user")


def cursor_folder(home, project):
    slug = re.sub(r"[^A-Za-z0-9]+", "-", str(project.root)).strip("-")
    return home / ".cursor/projects" / slug / "agent-transcripts"


def test_every_hosts_place_is_searched(api, other, home, tmp_path, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    for name, project in {"a": api, "b": other}.items():
        root = project.root
        append(tmp_path / f"CLAUDE_CONFIG_DIR/projects/{name}/s.jsonl", hosts.claude_code(root))
        append(tmp_path / f"CODEX_HOME/sessions/2024/03/01/{name}.jsonl", hosts.codex(root))
        database(tmp_path / "XDG_DATA_HOME/opencode/opencode.db", **hosts.opencode(root, name))
        append(home / f".omp/agent/sessions/{name}/s.jsonl", hosts.pi(root))
        append(home / f".gemini/tmp/{name}/chats/s.jsonl", hosts.gemini(sha256(bytes(root))))
        append(cursor_folder(home, project) / f"{name}/{name}.jsonl", hosts.cursor())
    append(home / ".claude/projects/c/novel.jsonl", [{"a": 1}, {"b": 2}])
    before = api.operations()
    planned = api("backfill", "--dry-run")
    assert (api.operations(), said(api)) == (before, [])
    reply = api("backfill")
    assert reply == planned | {"dry_run": False}
    found = sorted(each["host"] for each in reply["conversations"])
    assert found == ["claude", "codex", "cursor", "gemini", "git", "opencode", "pi"]
    assert (typed(api), reply["turns"]) == ([RULE] * 6, len(said(api)))
    assert "novel.jsonl is in an unknown format" in reply["skipped"][0]["reason"]
    assert api("backfill")["conversations"] == []
    assert api.text("backfill").startswith("0 turns added")


def test_folders_are_found_where_each_host_notes_them(api, home):
    append(home / ".gemini/tmp/slug/chats/s.jsonl", hosts.gemini())
    (home / ".gemini/tmp/slug/.project_root").write_text(str(api.root))
    user = home / ".config/Cursor/User"
    database(user / "globalStorage/state.vscdb", **hosts.cursor_editor(None))
    chats = {"key": "composer.composerData", "value": {"allComposers": [{"composerId": "s1"}]}}
    database(user / "workspaceStorage/1/state.vscdb", ItemTable=[chats])
    append(user / "workspaceStorage/1/workspace.json", [{"folder": api.root.as_uri()}])
    append(cursor_folder(home, api) / "s1/s1.jsonl", hosts.cursor())
    reply = api("backfill", "--host", "gemini", "--host", "cursor")
    paths = [each["path"].rpartition("/")[2] for each in reply["conversations"]]
    assert paths == ["state.vscdb#s1", "s.jsonl"]


def test_each_row_goes_by_the_project_of_its_own_folder(api, other, talk, bare):
    for name in ("tree", "deleted"):
        api.git("worktree", "add", bare.root / name)
    shutil.rmtree(bare.root / "deleted")
    nested = repository(api.at("vendor/lib"))
    talk(other.root, "other")
    talk(api.root / "src/gone", "subfolder")
    talk(bare.root / "tree", "worktree")
    talk(bare.root / "deleted", "deleted worktree")
    talk(f"{api.root}-two", "namesake")
    talk(nested.root, "nested")
    api("backfill")
    assert typed(api) == ["deleted worktree", "subfolder", "worktree"]
    talk(other.root, "other again")
    api("add")
    assert len(typed(api)) == 3


@pytest.mark.sqlite
def test_all_fills_each_projects_own_store(api, other, talk):
    talk(api.root, "ours")
    talk(other.root, "theirs")
    assert api("backfill", "--all")["without_store"] == [str(other.root)]
    assert not other.store.exists() and not other.in_tree.exists()
    other("init")
    api("backfill", "--all")
    assert (typed(api), typed(other)) == (["ours"], ["theirs"])


def test_the_global_store_takes_every_project_only_when_asked(api, other, talk, bare):
    talk(other.root, "heron")
    talk(bare.at("client").root / "a", "otter")
    api("--scope", "global", "init")
    api("capture", "exclude", bare.root / "client")
    api("backfill", "--all")
    assert api.texts("heron") == []
    api("--scope", "global", "backfill", "--all")
    assert [(item["text"], item["scope"]) for item in api.recall("heron otter")] == [
        ("heron", "global")
    ]


def test_a_hook_takes_new_turns_but_not_another_projects(api, other, talk, home):
    assert capture(api, home / "not-yet.jsonl") == (0, True, [], None, None)
    api.remember("Herons nest in May")
    talk(api.root, "one")
    talk(other.root, "theirs")
    path = talk("/nowhere", "two")
    assert [capture(api, path).turns, capture(api, path).turns] == [2, 0]
    api("undo")
    assert (typed(api), api.texts("herons")) == (["one", "two"], [])


def test_a_hook_can_name_one_conversation_of_a_database(api, home):
    for id in ("s1", "s2"):
        path = database(home / "opencode.db", **hosts.opencode(api.root, id))
    capture(api, f"{path}#s2")
    assert [each.id for each, _ in stored(api)] == ["s2"]


def test_a_deadline_leaves_the_rest_for_next_time(api, talk):
    for text in "abc":
        path = talk(api.root, text)
    assert capture(api, path, time.monotonic())[:2] == (1, False)
    assert capture(api, path, time.monotonic() + 600)[:2] == (2, True)
    assert typed(api) == ["a", "b", "c"]


@pytest.mark.parametrize("flags", [(), ("--all",)])
@pytest.mark.sqlite
def test_what_is_said_in_a_pause_is_never_captured(api, other, talk, flags):
    path = talk(api.root, "before")
    assert api.at("src")("capture", "pause", *flags)["state"] == "paused"
    assert other("capture", "status")["state"] == ("paused" if flags else "on")
    talk(api.root, "during", time=now())
    assert capture(api, path).withheld == "paused"
    assert "paused" in api("backfill")["warnings"][0]
    assert said(api) == []
    assert api("capture", "resume", *flags)["state"] == "on"
    talk(api.root, "after", time=now())
    capture(api, path)
    api("backfill")
    assert typed(api) == ["after", "before"]


def test_a_conversation_without_times_is_excluded_once_a_pause_touches_it(api, home):
    api("capture", "pause")
    path = append(home / "s.jsonl", [hosts.cursor_row("user", "<user_query>during</user_query>")])
    capture(api, path)
    api("capture", "resume")
    assert (capture(api, append(path, hosts.cursor())).withheld, said(api)) == ("excluded", [])


@pytest.mark.parametrize("by_path", [False, True])
def test_an_excluded_conversation_stays_out_with_its_subagents(api, talk, home, by_path):
    path = talk(api.root, "private")
    talk(api.root, "public", "s2")
    row = claude("assistant", "private too", api.root, isSidechain=True, agentId="a1")
    append(home / ".claude/projects/any/s1/subagents/agent-a1.jsonl", [row])
    name = path if by_path else "s1"
    assert api("capture", "exclude", name)["excluded_conversations"] == ["s1"]
    assert (capture(api, path).withheld, api("backfill")["excluded"]) == ("excluded", 2)
    assert b"private" not in api.stored_bytes()
    api("capture", "include", name)
    api("backfill")
    assert typed(api) == ["private", "public"]
    assert "stored already" in api("capture", "exclude", name)["warnings"][0]


def test_an_excluded_project_stays_excluded_without_its_store(api, talk):
    path = talk(api.root, "private")
    api("capture", "exclude")
    shutil.rmtree(api.store)
    assert "it is excluded" in api.text("capture", "status")
    api("init")
    assert (capture(api, path).withheld, api("backfill")["turns"]) == ("excluded", 0)
    assert api("capture", "include")["state"] == "on"
    assert capture(api, path).turns == 1


def test_a_mistyped_name_is_refused(api):
    assert api.code("capture", "exclude", "./missing.jsonl") == "io_error"
    assert api.code("capture", "include", "s9") == "not_found"
    assert api.code("capture", "exclude", " ") == "invalid_input"


@pytest.mark.parametrize(
    "text", ["{", "[]", json.dumps({"excluded_folders": "/x"}), '{"pauses": [1]}']
)
def test_controls_that_cant_be_read_stop_all_capture(api, talk, home, text):
    talk(api.root, "private")
    api("capture", "pause")
    (home / ".kenning/capture.json").write_text(text)
    assert api.code("backfill") == api.code("capture", "resume") == "invalid_config"
