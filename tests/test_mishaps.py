"""Crashes, full disks and crowds: short runs of the benchmarks, and each fault that they found."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from kenning.admin import job_store
from kenning.mirrors import swapping
from kenning.mirrors.files import temporary_beside
from kenning.mirrors.index.index_mirror import IndexMirror
from kenning.model.errors import StoreError
from kenning.sources import batches
from kenning.store import schema, sqlite
from kenning.store.local_state import LocalState
from kenning.store.sqlite import Sqlite
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

BENCHMARKS = Path(__file__).parent.parent / "benchmarks"

pytestmark = pytest.mark.sqlite
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def benchmark(name, *argv):
    done = subprocess.run([sys.executable, BENCHMARKS / name, *argv], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return [json.loads(line) for line in done.stdout.splitlines()]


def full_disk(*_, **__):
    raise StoreError("io_error", "database or disk is full")


def bodies(project):
    slugs = [each["slug"] for each in project("page", "list")["pages"]]
    return sorted(project("page", "show", slug)["page"]["body"] for slug in slugs)


@linux_only
def test_each_command_survives_kills_a_full_disk_and_a_read_only_folder():
    trials = benchmark("crashes.py", "--trials", "2", "1", "1", "--renamed-files", "12")
    assert len(trials) == 36
    failed = [each for each in trials if each["problem"]]
    assert not failed, json.dumps(failed)


@linux_only
def test_sixteen_processes_lose_nothing_and_see_no_error():
    [result] = benchmark("crowds.py", "--seconds", "1")
    assert (result["lost"], result["errors"]) == ({}, [])
    assert set(result["acknowledged"]) == {"fact", "line", "raise", "save", "turn"}


@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize("step", ["staged", pytest.param("_rename", marks=linux_only)])
def test_a_save_while_its_file_is_being_replaced_is_kept(project, monkeypatch, step, is_new):
    project.put("b" if is_new else "a", "first\n")
    original = getattr(swapping, step)

    def after_a_save(*arguments, **options):
        project.page_file("concepts/a").write_text("the editor's\n")
        return original(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(swapping, step, after_a_save)
        project.put("a", "the agent's\n")
    assert bodies(project)[-2:] == ["the agent's\n", "the editor's\n"]


def test_a_save_while_its_file_is_being_removed_is_kept(project, monkeypatch):
    project.put("a", "first\n")
    original = swapping.remove_expected

    def after_a_save(path, *rest):
        Path(path).write_text("the editor's\n")
        original(path, *rest)

    monkeypatch.setattr(swapping, "remove_expected", after_a_save)
    project("page", "remove", "a")
    assert bodies(project) == ["the editor's\n"]


def test_a_file_written_without_its_record_is_not_taken_for_an_edit(project, monkeypatch):
    project.put("a", "first\n")
    with monkeypatch.context() as patch:
        patch.setattr(LocalState, "set_cursor", full_disk)
        project.put("a", "second\n")
    with monkeypatch.context() as patch:
        patch.setattr(Workspace, "absorb", lambda *_: None)  # as if it had looked a moment earlier
        project.put("a", "third\n")
    assert bodies(project) == ["third\n"]


def test_the_next_write_takes_over_a_temporary_file_that_a_crash_left(project):
    project.put("a", "first\n")
    path, lock = project.page_file("concepts/a"), project.store / "local-0.db"
    Path(temporary_beside(str(path), str(lock))).write_text("half of")
    project.put("a", "second\n")
    assert os.listdir(path.parent) == ["a.md"]


def test_a_removal_that_was_cut_short_leaves_no_temporary_file(project, monkeypatch):
    def cut_short(path, _, temporary):
        os.replace(path, temporary)
        full_disk()

    project.put("a", "first\n")
    project.put("b", "second\n")
    with monkeypatch.context() as patch:
        patch.setattr(swapping, "remove_expected", cut_short)
        project("page", "remove", "a")
    assert bodies(project) == ["second\n"]
    assert os.listdir(project.page_file("concepts/b").parent) == ["b.md"]


def test_add_ends_although_the_log_cannot_be_folded(project, monkeypatch):
    for number in range(6):
        project.write(f"docs/{number}.md", f"heron {number}\n")
    monkeypatch.setattr(batches, "BATCH_SNAPSHOTS", 1)
    monkeypatch.setattr(Sqlite, "fold_wal", full_disk)
    assert project("add", "docs")["created"] == 6
    assert len(project.found("heron")) == 6


def test_a_full_disk_leaves_the_store_readable_and_says_what_may_be_missing(project, monkeypatch):
    project.put("a", "heron\n")
    project.page_file("concepts/b").write_text("otter\n")
    monkeypatch.setattr(LocalState, "page_stamps", full_disk)
    monkeypatch.setattr(IndexMirror, "catch_up", full_disk)
    reply = project("recall", "heron")
    assert [item["text"] for item in reply["items"]] == ["heron"]
    assert ["taken in" in each for each in reply["warnings"]] == [True, False]
    assert project.code("remember", "Otters swim.") == "io_error"


def test_a_store_appears_already_able_to_be_shared(tmp_path, monkeypatch):
    replace, versions = os.replace, []

    def noting(source, target):
        versions.append(Path(source).read_bytes()[18])  # 2 with a write-ahead log
        replace(source, target)

    monkeypatch.setattr(os, "replace", noting)
    schema.create_store(str(tmp_path / "kenning.db"))
    assert versions == [2]


@pytest.mark.parametrize("is_moving", [True, False])
def test_a_writer_outwaits_its_patience_only_while_others_write(project, monkeypatch, is_moving):
    monkeypatch.setattr(sqlite, "LOCK_TIMEOUT_SECONDS", 0.05)
    path = str(project.store / "kenning.db")
    written = time.time() + (3600 if is_moving else -3600)
    with closing(Sqlite(path)) as other, closing(Sqlite(path, lock_timeout=0.05)) as waiting:
        other.rows("BEGIN IMMEDIATE")
        os.utime(path + "-wal", (written, written))
        if is_moving:
            threading.Timer(0.2, other.rows, ["ROLLBACK"]).start()
            with waiting.writing():
                assert waiting.is_writing
        else:
            with pytest.raises(StoreError, match="has held"), waiting.writing():
                pass


def test_erasing_reaches_the_part_of_a_string_that_a_subject_kept(project):
    assert "quillfeather" in project.remember("The heron has quillfeather-7731.")["subject"]
    project("erase", "--text", "quillfeather-7731", "--yes")
    assert b"quillfeather" not in project.stored_bytes()


def test_work_that_was_killed_before_it_started_blocks_no_other(project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(job_store, "start_on_store", full_disk)
        project.code("maintenance", "reindex")
    assert [each["state"] for each in project("work", "list")["works"]] == ["failed"]
    assert project.finish("maintenance", "reindex")["state"] == "succeeded"


def test_an_index_that_is_being_built_is_not_a_lost_one(project):
    project.remember("Herons wade.")
    shutil.rmtree(project.store / "index")
    with Workspace(Caller(str(project.root))) as workspace:
        assert not workspace.index.is_on_its_way
        with sqlite.locked(str(project.store / "index.lock"), 1):
            assert workspace.index.is_on_its_way
