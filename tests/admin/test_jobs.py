"""Checkpoints, background work and the generated files."""

import json
import shutil
from contextlib import closing

import pytest

from kenning.store.sqlite import Sqlite, locked


def test_a_restore_is_a_new_operation_with_a_way_back(project):
    project.put("a", "one\n")
    project("checkpoint", "create", "before")
    project.source("s.md", "heron\n")
    project.put("b", "heron\n", "--source", 1)
    project.page_file("concepts/a").write_text("typed just now\n")
    reply = project("checkpoint", "restore", "before")
    assert project.page_file("concepts/a").read_text().endswith("one\n")
    assert (project.recall("heron"), list((project.store / "raw/sources").iterdir())) == ([], [])
    assert [each["action"] for each in project("log")["operations"][:2]] == [
        "checkpoint_restore",
        "absorb",
    ]
    assert reply["safety_checkpoint"] in [
        each["name"] for each in project("checkpoint", "list")["checkpoints"]
    ]
    project("checkpoint", "restore", reply["safety_checkpoint"])
    assert project.page_file("concepts/a").read_text() == "typed just now\n"
    assert project.found("heron") == ["b", "1"]


def test_a_changeset_commit_leaves_a_checkpoint_of_what_came_before(project):
    project("changeset", "begin", "d")
    project.put("a", "x", "--changeset", "d")
    project("checkpoint", "restore", project("changeset", "commit", "d")["checkpoint"])
    assert project("page", "list")["pages"] == []


def test_bad_checkpoints(project):
    path = project("checkpoint", "create", "c")["path"]
    assert project.code("checkpoint", "create", "c") == "checkpoint_exists"
    assert project.code("checkpoint", "create", "../c") == "checkpoint_name_invalid"
    assert project.code("checkpoint", "restore", "absent") == "checkpoint_not_found"
    for content in ("nonsense", '{"operation": 1, "hash": "of another store"}'):
        project.write(path, content)
        assert project.code("checkpoint", "restore", "c") == "checkpoint_invalid"


def test_the_index_file_follows_each_change_as_a_rebuild_would(project):
    index = project.in_tree / "wiki/index.md"
    project.put("b", "x", "--title", "B ]] <b>", "--summary", "one\ntwo")
    project.put("a", "x", "--kind", "query")
    project.put("c", "x")
    project.put("a", "x", "--kind", "concept")
    project("page", "remove", "c")
    spliced = index.read_text()
    assert spliced.endswith(
        "## Concepts\n\n- [[concepts/a|a]]\n- [[concepts/b|B &#93;&#93; &lt;b>]]: one two\n"
    )
    index.unlink()
    assert [each["slug"] for each in project("page", "list")["pages"]] == ["a", "b"]
    assert index.read_text() == spliced
    assert "page_remove c" in (project.store / "wiki/log.md").read_text()


def test_materialize_restores_generated_files_and_leaves_peoples_own(project):
    project.source("a.md", "one\r\n")
    own = [project.store / "raw/assets/a.png", project.store / "raw/sources/mine.md"]
    kept = [project.write(path, "mine") for path in (*own, project.page_file("mine"))]
    project.write(project.store / "raw/sources/1--a.md", "damaged")
    (project.in_tree / "schema.md").unlink()
    assert "wiki/mine.md" in project.finish("maintenance", "materialize")["result"]["files"]
    assert (project.store / "raw/sources/1--a.md").read_bytes() == b"one\r\n"
    assert (project.in_tree / "schema.md").exists()
    assert [path.read_text() for path in kept] == ["mine"] * 3


@pytest.mark.sqlite
def test_compact_says_when_a_reader_is_in_the_way(project):
    with closing(Sqlite(str(project.store / "kenning.db"))) as reader:
        reader.rows("BEGIN")
        reader.rows("SELECT * FROM operations")
        assert project.process("remember", "heron").status == 0
        assert project.finish("maintenance", "compact")["result"]["busy"] is True
        reader.rows("COMMIT")
        result = project.finish("maintenance", "compact")["result"]
    assert (result["busy"], result["after_bytes"], result["before_bytes"] > 0) == (False, 0, True)


@pytest.fixture
def held_up(project):
    """A reindex that is waiting for the index's lock, and the lock."""
    project.remember("heron")
    lock = locked(str(project.store / "index.lock"), 1)
    lock.__enter__()
    return project("maintenance", "reindex")["work"]["id"], lambda: lock.__exit__(None, None, None)


def test_one_piece_of_work_runs_at_a_time_and_can_be_cancelled_and_resumed(project, held_up):
    id, release = held_up
    assert project.code("maintenance", "compact") == "work_busy"
    assert project.code("work", "resume", id) == "work_not_resumable"
    assert project.code("work", "watch", id, "--timeout", 0) == "work_timeout"
    assert project("work", "cancel", id)["work"]["cancel_requested"] is True
    release()
    assert project("work", "watch", id)["work"]["state"] == "cancelled"
    assert project.texts("heron") == ["heron"]
    assert project.finish("work", "resume", id)["state"] == "succeeded"
    assert project.code("work", "resume", id) == "work_not_resumable"
    assert [work["id"] for work in project("work", "list")["works"]] == [id]
    assert project.code("work", "status", "../x") == "work_not_found"


def test_work_whose_process_died_is_failed_and_can_be_resumed(project):
    id = project.finish("maintenance", "reindex")["id"]
    record = project.store / f"work/{id}.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"state": "running"}))
    assert project.code("work", "watch", id) == "work_failed"
    assert project.finish("work", "resume", id)["state"] == "succeeded"


def test_failed_work_names_its_cause(project):
    shutil.rmtree(project.store / "raw")
    project.write(project.store / "raw", "in the way")
    id = project("maintenance", "materialize")["work"]["id"]
    work = project.error("work", "watch", id)["details"]["work"]
    assert work["error"]["code"] == "artifact_write_failed"


def test_a_terminal_gets_each_work_id_whole(project):
    id = project.finish("maintenance", "compact")["id"]
    assert project.text("work", "list") == f"maintenance-compact  succeeded\n  {id}\n"
