"""Finding a store, opening it, and its mirrors after a crash."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from kenning.store import schema

#: Runs a command, and dies at the start of the named method.
CRASH = """
import os, sys
from kenning.interfaces.cli.main import main
from kenning.mirrors.folder import Folder
from kenning.mirrors.index.index_mirror import IndexMirror
owner, method = sys.argv[1].split(".")
setattr(globals()[owner], method, lambda *_: os._exit(9))
main(sys.argv[2:])
"""


def crash(project, method, *argv):
    command = [sys.executable, "-c", CRASH, method, *argv]
    assert subprocess.run(command, cwd=project.root).returncode == 9


def repository(folder):
    folder.git("init")
    folder.write("src/net.py", "RETRIES = 5\n")
    folder.git("add", ".")
    folder.git("commit", "-m", "start")
    return folder


def test_init_is_idempotent_and_keeps_the_store_out_of_git(bare):
    repository(bare)
    first, second = bare("init"), bare.at("src")("init")
    assert (first["created"], first["git_exclude"]["status"]) == (True, "added")
    assert (second["created"], second["git_exclude"]["status"]) == (False, "already_ignored")
    assert first["database"] == second["database"]
    assert bare.git("status", "--porcelain").stdout == ""


def test_init_outside_git_and_without_the_exclusion(bare):
    assert bare("init")["git_exclude"]["status"] == "not_git"
    assert bare("init", "--no-git-exclude")["git_exclude"]["status"] == "disabled"
    assert bare("--scope", "global", "init")["git_exclude"]["status"] == "not_applicable"


def test_a_subfolder_uses_the_store_above_it(project):
    project.write("src/net.py", "RETRIES = 5\n")
    inside = project.at("src")
    assert inside.remember("Retries", "--cite", "net.py:1")["citations"][0]["path"] == "src/net.py"
    assert inside.recall("retries")[0]["freshness"] == "current"


def test_worktrees_share_a_store_and_judge_freshness_in_their_own_files(bare):
    repository(bare)("init")
    bare.remember("Retries are capped", "--cite", "src/net.py:1")
    bare.git("worktree", "add", "../branch")
    branch = bare.at("../branch")
    branch.write("src/net.py", "RETRIES = 9\n")
    assert branch("init")["created"] is False
    assert branch.at("src").recall("capped")[0]["freshness"] == "changed"
    assert bare.recall("capped")[0]["freshness"] == "current"
    branch.remember("Said on the branch")
    assert bare.texts("branch") == ["Said on the branch"]


def test_repositories_of_one_name_have_two_memories(bare):
    first, second = repository(bare.at("x/api")), repository(bare.at("y/api"))
    for each in (first, second):
        each("init")
    first.remember("heron")
    assert second.recall("heron") == []


def test_the_global_store_is_not_a_project_store(bare, home):
    bare("--scope", "global", "init")
    assert bare.at(home / "code").code("remember", "x") == "store_not_found"


@pytest.mark.parametrize("damage", ["none", "index behind", "no side files"])
def test_a_read_only_store_answers_and_refuses_writes(project, unprivileged, damage):
    project.put("a", "The otter swims\n")
    if damage == "index behind":
        crash(project, "IndexMirror._advance", "remember", "The heron nests in May")
    else:
        project.remember("The heron nests in May")
    if damage == "no side files":
        for path in project.store.glob("kenning.db-*"):
            path.unlink()
    before = project.stored_bytes()
    subprocess.run(["chmod", "-R", "a-w", project.store], check=True)
    try:
        recalled = project.process("recall", "heron otter", prefix=unprivileged)
        status = project.process("status", prefix=unprivileged)
        refused = project.process("remember", "x", prefix=unprivileged)
    finally:
        subprocess.run(["chmod", "-R", "u+w", project.store], check=True)
    assert "The heron nests in May" in recalled.out, recalled.err
    assert "The otter swims" in recalled.out
    assert json.loads(status.out)["writable"] is False
    assert json.loads(refused.err)["error"]["code"] == "store_read_only"
    assert project.stored_bytes() == before


@pytest.mark.parametrize(
    "method", ["Folder._write_pages", "IndexMirror._advance", "IndexMirror._save_state"]
)
def test_mirrors_catch_up_after_a_crash(project, method):
    project.put("a", "heron\n")
    project.write("new.md", "otter\n")
    crash(project, method, "page", "put", "a", "--file", "new.md")
    assert project.texts("heron otter") == ["otter"]
    assert project.page_file("concepts/a").read_text().endswith("otter\n")
    assert [mirror["behind"] for mirror in project("status")["mirrors"]] == [0, 0]


@pytest.mark.parametrize("pattern", ["*.store", "*.idx", "*.term", "meta.json", "state.json"])
def test_a_damaged_index_is_rebuilt_even_if_a_rebuild_was_killed(project, pattern):
    for number in range(3):
        project.remember(f"heron {number}")
    for path in (project.store / "index").rglob(pattern):
        path.write_bytes(b"damaged")
    crash(project, "IndexMirror._save_state", "recall", "heron")
    assert len(project.recall("heron")) == 3
    assert len(list((project.store / "index").iterdir())) == 2


@pytest.mark.sqlite
def test_mirrors_notice_an_older_copy_of_the_database(project, tmp_path):
    project.remember("heron kept")
    shutil.copy(project.store / "kenning.db", tmp_path / "copy")
    project.remember("heron lost")
    project.put("a", "heron page\n")
    shutil.copy(tmp_path / "copy", project.store / "kenning.db")
    assert sorted(project.texts("heron")) == ["heron kept", "heron page"]


@pytest.mark.sqlite
def test_a_later_migration_runs_once_and_a_newer_store_is_refused(project, tmp_path, monkeypatch):
    project.remember("heron")
    shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    (tmp_path / "migrations/9999_more.sql").write_text("CREATE TABLE more (x); DROP TABLE absent;")
    before = project("status")["format"]
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", str(tmp_path / "migrations"))
        assert project.run("status").status == 1
        (tmp_path / "migrations/9999_more.sql").write_text("CREATE TABLE more (x);")
        assert project("status")["format"] == project("status")["format"] == before + 1
        assert project.texts("heron") == ["heron"]
    assert project.code("status") == "unsupported_store_version"


@pytest.mark.sqlite
def test_a_file_that_is_not_a_store_is_named(project):
    (project.store / "kenning.db").write_bytes(b"nonsense" * 1000)
    assert project.code("status") == "corrupt_store"


def test_a_reader_is_not_held_up_by_a_writer(project):
    project.remember("heron")
    with closing(sqlite3.connect(project.store / "kenning.db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert "heron" in project.process("recall", "heron").out


def test_each_worktree_recalls_its_own_revision_of_a_path(bare):
    repository(bare)("init")
    bare("add", "src")
    bare.git("worktree", "add", "../branch")
    branch = bare.at("../branch")
    assert branch.texts("retries") == ["RETRIES = 5"]
    branch.write("src/net.py", "RETRIES = 9\n")
    branch.write("src/new.py", "heron = 1\n")
    branch("add")
    bare("add")
    assert (bare.texts("retries"), branch.texts("retries")) == (["RETRIES = 5"], ["RETRIES = 9"])
    assert (bare.texts("heron"), branch.texts("heron")) == ([], ["heron = 1"])
    assert bare("lint")["errors"] == 0


def test_a_repository_does_not_use_a_store_above_it(project):
    inner = repository(project.at("x/api"))
    assert inner("init")["created"] is True


@pytest.mark.sqlite
def test_a_declared_project_root_bounds_the_search(project, monkeypatch, tmp_path):
    inner = project.at("a/b")
    monkeypatch.setenv("KENNING_PROJECT_ROOT", str(project.root / "a"))
    assert inner("init")["database"] == str(inner.store / "kenning.db")
    assert (project.root / "a/.kenning").is_dir()
    assert project.code("status") == "project_root_mismatch"
    monkeypatch.setenv("KENNING_PROJECT_ROOT", str(project.root))
    assert inner.code("status") == "project_scope_conflict"
    monkeypatch.setenv("KENNING_PROJECT_ROOT", str(tmp_path / "absent"))
    assert inner.code("status") == "project_root_invalid"


def test_a_store_that_is_a_link_is_refused(project):
    other = project.at("../other")
    other.in_tree.symlink_to(project.in_tree)
    assert other.code("status") == "project_root_escape"


def test_an_empty_git_folder_is_no_repository(bare):
    (bare.root / ".git").mkdir()
    assert bare("init")["git_exclude"]["status"] == "not_git"
    bare.remember("The code is zebracorn")
    assert bare("erase", "--text", "zebracorn", "--yes")["complete"]
    assert list((bare.root / ".git").iterdir()) == []
