"""Stores of other versions. tests/fixtures/make_format_1.py wrote the old one."""

import json
import os
import shutil
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from kenning.commit.chain import first_damage
from kenning.model.entities import Proposal
from kenning.model.errors import StoreError
from kenning.model.progress import unwatched
from kenning.store import schema
from kenning.store.auditing import row_problems
from kenning.store.copying import replace_rows
from kenning.store.sqlite import Sqlite
from kenning.store.view import View
from kenning.workspace.caller import Caller
from kenning.workspace.registration import update_record
from kenning.workspace.workspace import Workspace
from tests.support.checks import within
from tests.support.hooks import start

FIXTURE = Path(__file__).parents[1] / "fixtures/format-1.zip"


@pytest.fixture
def old(bare):
    with ZipFile(FIXTURE) as archive:
        archive.extractall(bare.root.parent)
    return bare


def check_whole(project):
    answers = json.loads((project.root.parent / "answers.json").read_text())
    for question, recorded in answers.items():
        assert within(project(*question.split()), recorded) == recorded, question
    assert project("doctor")["ok"]
    assert "鷺" in project.texts("café")[0]
    assert project.texts("otter") == []
    assert project.code("remember", "The zebracorn is back") == "erased_text"
    project("changeset", "commit", "rewrite")
    assert "twice" in project.page_file("concepts/policy").read_text()
    project("checkpoint", "restore", "before-facts")
    assert project("fact", "list")["facts"] == []
    assert project("doctor")["ok"]


@pytest.mark.sqlite
def test_a_store_of_format_1_opens_whole(old):
    check_whole(old)


@pytest.mark.sqlite
def test_a_request_id_of_format_1_replays(old):
    argv = ["--request-id", "once", "remember", "Staging needs the VPN"]
    assert "VPN" in old(*argv, "--cite", "docs/deploy.md:3")["fact"]["statement"]
    assert old.code(*argv) == "request_conflict"


def test_a_backup_of_format_1_is_restored_whole(old):
    shutil.rmtree(old.in_tree)
    old("restore", "../backup.zip")
    check_whole(old)


@pytest.mark.sqlite
def test_format_1_is_the_schema_that_the_first_migration_gives(old, tmp_path):
    """A change to the schema belongs in a new migration."""

    def definitions(database):
        with closing(database):
            return sorted(database.execute("SELECT name, sql FROM sqlite_schema"))

    fresh = sqlite3.connect(":memory:")
    fresh.executescript(Path(schema.MIGRATIONS, "0001_initial.sql").read_text("utf-8"))
    assert definitions(fresh) == definitions(sqlite3.connect(old.in_tree / "kenning.db"))


@pytest.mark.sqlite
def test_an_older_backup_goes_through_later_migrations(old, tmp_path, monkeypatch):
    shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    (tmp_path / "migrations/9999_more.sql").write_text("ALTER TABLE ban_key ADD COLUMN more TEXT;")
    monkeypatch.setattr(schema, "MIGRATIONS", str(tmp_path / "migrations"))
    shutil.rmtree(old.in_tree)
    old("restore", "../backup.zip")
    assert old("status")["format"] == len(list((tmp_path / "migrations").iterdir()))
    assert "VPN" in old.texts("staging")[0]


@pytest.fixture
def moved(old, monkeypatch):
    """A store of format 1 that has left the work tree."""
    first = schema._migrations()[:1]
    with monkeypatch.context() as patch:
        patch.setattr(schema, "_migrations", lambda: first)
        with Workspace(Caller(str(old.root))) as workspace:
            assert workspace.database.format == 1
            update_record(workspace.location, is_confirmed=True)
    return old


def stored_format(project):
    with closing(Sqlite(str(project.store / "kenning.db"))) as database:
        return database.format


@pytest.mark.sqlite
def test_a_read_only_store_of_format_1_is_read_and_backed_up_as_it_is(moved, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(schema.os, "access", lambda path, mode: mode != os.W_OK)
        waiting = moved("inbox", "list")["proposals"]
        assert "VPN" in moved.texts("staging")[0]
        assert moved.code("remember", "Use uv") == "store_read_only"
        moved("backup", "../copy.zip")
    assert waiting
    assert stored_format(moved) == 1
    moved("restore", "../copy.zip", "--replace")
    assert moved("inbox", "list")["proposals"] == waiting
    assert moved("doctor")["ok"]


@pytest.mark.sqlite
def test_a_busy_store_of_format_1_is_read_at_once_and_migrated_by_the_first_write(moved):
    path = str(moved.store / "kenning.db")
    with closing(Sqlite(path)) as other, ExitStack() as stack:
        with other.writing():
            database = stack.enter_context(closing(schema.open_store(path, lock_timeout=0)))
            with pytest.raises(StoreError, match="has held"), database.writing():
                pass
            waiting = View(database).find(Proposal)
            assert "[inbox" in start(moved)
        assert (stored_format(moved), bool(waiting)) == (1, True)
        with database.writing():
            database.rows("UPDATE proposal_rows SET confidence = NULL")
        assert (stored_format(moved), View(database).find(Proposal)) == (2, waiting)
    check_whole(moved)


@pytest.mark.sqlite
def test_a_store_of_format_1_in_postgresql_opens_whole(old, cluster, monkeypatch):
    url = f"{cluster.url}?schema=format_1"
    first = schema._migrations()[:1]
    with monkeypatch.context() as patch:
        patch.setattr(schema, "_migrations", lambda: first)
        with (
            closing(schema.open_store(str(old.in_tree / "kenning.db"))) as source,
            closing(schema.open_shared(url, create=True)) as target,
            source.reading(),
            target.writing(),
        ):
            replace_rows(source, target, unwatched)
    with closing(schema.open_shared(url)) as database, database.reading():
        assert (database.format, first_damage(database)) == (2, None)
        assert list(row_problems(database)) == []
        assert View(database).find(Proposal)


@pytest.mark.sqlite
def test_a_newer_store_is_refused_untouched(old):
    def contents():
        files = old.store_files()
        return {path: path.read_bytes() for path in files if not path.name.endswith("-shm")}

    old("status")
    with closing(sqlite3.connect(old.store / "kenning.db")) as database:
        database.execute("PRAGMA user_version = 999")
    old.page_file("new").write_text("An edit that waits.\n")
    old.run("status")  # SQLite makes its empty side files
    before = contents()
    for argv in (
        ["init"],
        ["recall", "vpn"],
        ["remember", "Use uv"],
        ["add", "docs"],
        ["erase", "--text", "staging", "--yes"],
        ["backup"],
        ["restore", "../backup.zip", "--replace"],
        ["maintenance", "reindex"],
    ):
        assert old.code(*argv) == "unsupported_store_version", argv
    assert "Upgrade kenning" in old.run("doctor", "--repair").out
    assert contents() == before
