"""Stores of other versions. tests/fixtures/make_format_1.py wrote the old one."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from kenning.store import schema
from tests.support.checks import within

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
