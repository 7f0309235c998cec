"""A window in the store: its ledger, and how it meets undo, erasure and other processes."""

import json
import sqlite3
from contextlib import closing

import pytest

from kenning.store.windows import named
from kenning.windows.ledger import verify
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.review import Review

LAST = "(SELECT max(id) FROM operations)"
CUT = f"""
    DELETE FROM window_event_rows
        WHERE version IN (SELECT id FROM versions WHERE operation = {LAST});
    DELETE FROM versions WHERE operation = {LAST};
    DELETE FROM operations WHERE id = {LAST};
"""


@pytest.fixture
def review(project):
    review = Review(project).staff().seal()
    review.judged()
    review.code(review.judge.window_region_read, "maker.pad")
    return review


def alter(project, script):
    [path] = (each for each in project.store.glob("*.db") if not each.name.startswith("local"))
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (CUT, "cut short"),
        (f"UPDATE operations SET detail = '{{}}' WHERE id = {LAST}", "has been changed"),
        (f"UPDATE operations SET detail = 'x', salt = NULL WHERE id = {LAST}", "has been changed"),
        ("UPDATE versions SET state = replace(state, 'March', 'April')", "has been changed"),
        ("UPDATE operations SET created_at = '2001' WHERE id = 5", "chain breaks"),
        ("DELETE FROM operations WHERE id = 5", "chain breaks"),
        ("UPDATE verdict_rows SET passed = 0", "verdict maker/judge is not what replaying"),
        ("DELETE FROM window_event_rows WHERE error IS NOT NULL", "is not what replaying"),
    ],
)
def test_a_changed_or_truncated_ledger_is_detected(review, project, script, problem):
    assert review.host.window_verify().ok
    alter(project, script)
    outcome = project.run("window", "verify", "--handle", review.handles["host"])
    assert outcome.status == 1
    assert problem in json.loads(outcome.out)["problems"][0]


@pytest.mark.sqlite
def test_later_acts_do_not_cover_up_a_truncation(review, project):
    head = review.host.window_verify().head
    alter(project, CUT)
    assert review.code(review.maker.window_scope_tick) == "chain_broken"
    assert not review.host.window_verify().ok
    for anchor in (project.store / "anchors").iterdir():
        anchor.unlink()
    assert not review.host.window_verify().anchored
    assert not review.host.window_verify(head=head).ok


def test_an_act_during_a_check_is_not_taken_for_a_loss(review, project):
    with Workspace(Caller(str(project.root))) as workspace, workspace.database.reading():
        window = named(workspace.live, "review")
        review.maker.window_scope_tick()
        assert verify(workspace, window).problems == []


def test_undo_and_restore_leave_windows_alone(project):
    project("checkpoint", "create", "before")
    project.remember("Herons eat fish")
    review = Review(project).staff().seal()
    assert project("undo")["undone"]["action"] == "remember"
    [seal] = review.host.window_ledger(types=["window.seal"]).events
    assert project.code("undo", seal.operation) == "not_undoable"
    project("checkpoint", "restore", "before")
    assert review.host.window_inspect().status == "sealed"
    assert review.host.window_verify().ok
    assert "window" not in {each["action"] for each in project("log")["operations"]}


def test_erasure_reaches_a_window_and_leaves_its_ledger_whole(review, project):
    maker = review.maker
    maker.window_region_write("maker.pad", "The zebracorn is near.", key="zebracorn")
    maker.window_scope_tick(note="saw a zebracorn")
    review.judged("A zebracorn nests in March.")
    review.code(maker.window_region_read, "zebracorn")
    assert project("erase", "--text", "zebracorn", "--yes")["complete"]
    assert maker.window_region_read("out").content == "A (erased) nests in March."
    assert review.code(maker.window_region_write, "out", "zebracorn") == "erased_text"
    assert review.code(maker.window_region_read, "zebracorn") == "unknown_region"
    assert review.code(maker.window_scope_tick, verified=True) == "verdict_violation"
    assert b"zebracorn" not in project.stored_bytes()
    assert review.host.window_verify().ok


def test_processes_share_a_window_beside_another(review, project):
    other = Review(project, "other").staff()
    writers = [
        project.start(
            "window", "region", "write", "maker.pad", f"{name} {number}", "--handle", handle
        )
        for name, handle in (("ours", review.handles["maker"]), ("theirs", other.handles["maker"]))
        for number in range(2)
    ]
    assert [each.communicate()[1] for each in writers] == [""] * 4
    content = review.maker.window_region_read("maker.pad").content
    assert sorted(content.split("\n\n")) == ["ours 0", "ours 1"]
    assert review.host.window_verify().ok
    assert other.host.window_verify().ok
    assert [each.window for each in project.memory.window_list().windows] == ["review", "other"]
    assert {each.role for each in review.judge.window_ledger().events} == {"judge"}
