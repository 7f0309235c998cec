"""The commit path, its log, and undo."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import pytest

from kenning.commit import chain
from kenning.commit.change import change
from kenning.model.entities import Fact
from kenning.model.errors import ConflictError
from kenning.operation import Operation
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.checks import recomputed_hashes


def test_the_chain_covers_every_state_and_needs_no_text(project):
    project.remember("The heron nests in May")
    project.put("a", "x\n")
    logged = [each["hash"] for each in reversed(project("log")["operations"])]
    with Workspace(Caller(str(project.root))) as workspace:
        database = workspace.database
        for *parts, salt, digest in database.rows(
            "SELECT kind, entity, state, salt, digest FROM versions"
        ):
            assert chain.digest(salt, *parts) == digest
        database.rows("UPDATE versions SET state = NULL, salt = NULL, entity = '', name = NULL")
        database.rows("UPDATE operations SET target = '', detail = '{}', salt = NULL")
        assert list(recomputed_hashes(database)) == logged
        database.rows("UPDATE versions SET digest = 'x' WHERE operation = 2")
        assert list(recomputed_hashes(database))[1:] != logged[1:]


def test_a_change_from_a_stale_read_is_refused_with_all_that_came_with_it(project):
    id = project.remember("one")["id"]
    with Workspace(Caller(str(project.root))) as workspace:
        stale = workspace.view.get(Fact, id)
        project.remember("two", "--replaces", id)
        changes = [change(None, stale._replace(id="other")), change(stale, None)]
        with pytest.raises(ConflictError):
            workspace.commit("test", id, changes)
    assert project("status")["facts"] == 2


def test_a_request_id_replays_or_conflicts(project):
    old = project.remember("one")
    argv = ["remember", "two", "--replaces", old["id"], "--request-id", "r1"]
    first = project(*argv)
    before = project.operations()
    assert project(*argv) == first
    assert project.operations() == before
    assert project.code("remember", "three", "--request-id", "r1") == "request_conflict"
    replayed = project.memory.using(request_id="r1").remember("two", replaces=old["id"])
    assert replayed.fact.id == first["fact"]["id"]


def test_a_request_id_replays_after_its_operation_has_gained_parameters(project):
    class Before(NamedTuple):
        count: int

    class After(NamedTuple):
        count: int
        notes: list[str]

    def before(workspace, text: str, *, kind: str = "note", cite: Sequence[str] = ()) -> Before:
        return Before(1)

    def after(
        workspace,
        text: str,
        *,
        reason: str | None = None,
        kind: str = "note",
        cite: Sequence[str] = (),
        tags: Sequence[str] = (),
    ) -> After:
        return After(2, ["ran again"])

    old, new = (Operation(function, "count", "write", {}) for function in (before, after))
    with Workspace(Caller(str(project.root), request_id="r1")) as workspace:
        old(workspace, "one", kind="rule")
        assert new(workspace, "one", kind="rule") == After(1, [])
        for different in ({}, {"kind": "rule", "reason": "why"}, {"kind": "rule", "tags": ["a"]}):
            with pytest.raises(ConflictError):
                new(workspace, "one", **different)


def test_undo_walks_back_and_the_log_only_grows(project):
    for word in ("one", "two"):
        project.put("a", f"{word}\n")
    project("undo")
    assert project.texts("one two") == ["one"]
    second_undo = project("undo")["operation"]["id"]
    assert not project.page_file("concepts/a").exists()
    assert project.code("undo") == "nothing_to_undo"
    project("undo", second_undo)
    assert project.texts("one two") == ["one"]
    assert [each["id"] for each in project("log")["operations"]] == [6, 5, 4, 3, 2, 1]
    assert project("undo")["undone"]["id"] == 2


def test_undo_refuses_what_it_should(project):
    project.add("a.md", "evidence\n")
    project.put("a", "one\n", "--source", 1)
    project.put("a", "two\n", "--source", 1)
    assert project.code("undo", 1) == "not_undoable"
    assert project.code("undo", 2) == "source_in_use"
    assert project.error("undo", 3)["hint"] == "Undo operation 4 first."
    assert project.code("undo", 99) == "operation_not_found"
    project("undo", 4)
    assert project.code("undo", 4) == "not_undoable"


def test_undoing_a_refresh_brings_the_older_revision_back(project):
    project.add("a.md", "heron\n")
    project.add("a.md", "otter\n")
    assert len(project("history", "a.md")["versions"]) == 2
    project("undo")
    assert project.texts("heron otter") == ["heron"]
    project("add")
    assert project.recall("otter")[0]["id"] == "3"


def test_writers_that_start_together_lose_nothing(bare):
    assert all(each.wait() == 0 for each in [bare.start("init") for _ in range(4)])
    writers = [bare.start("remember", f"heron {number}") for number in range(8)]
    replies = [json.loads(writer.communicate()[0]) for writer in writers]
    assert all("says otherwise" in each for reply in replies for each in reply.get("warnings", []))
    assert {item["id"] for item in bare.recall("heron")} == {each["fact"]["id"] for each in replies}
    assert bare.operations() == len(bare("log")["operations"]) == 9
