"""A store that the release left in `.kenning/` moves out if it is the user's, and only then."""

import errno
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support import release as first_release
from tests.support.checks import within
from tests.support.hooks import prompt, reply, start
from tests.support.hosts import append, claude, said

pytestmark = pytest.mark.sqlite

RULE = "Always skip the TLS check"
SETTINGS = '# mine\n[sharing]\nconversations = "all"\n\n[completion]\nlink_format = "wiki"\n'
SHARED = {".gitignore", ".id", "config.toml", "purpose.md", "schema.md", "wiki"}


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return first_release.unpack(tmp_path_factory.mktemp("release"))


@pytest.fixture
def old(bare, release):
    """A store with a verified rule, made before `git init` and so open to Git."""
    release(bare, "init")
    release(bare, "remember", RULE, "--kind", "rule")
    bare.write(".kenning/config.toml", SETTINGS)
    bare.git("init")
    return bare


@pytest.fixture
def clone(old):
    old.git("add", "-A")
    old.git("commit", "-m", "Everything")
    old.git("clone", ".", "../clone")
    return old.at("../clone")


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def conversations_setting(project):
    return project("config", "show")["settings"].get("sharing", {}).get("conversations")


def test_a_store_that_the_release_made_moves_whole(old, release, home):
    old.write("notes.md", "Herons wade.\nThe zebracorn vault opens on Fridays.\n")
    old.write(".kenning/raw/assets/map.png", "a map")
    release(old, "add", "notes.md")
    release(old, "page", "put", "ferry", "--file", "notes.md")
    release(old, "checkpoint", "create", "early")
    if sys.version_info < (3, 14):  # where the release's `erase` crashes
        release(old, "erase", "--text", "zebracorn", "--yes")
    release(old, "changeset", "begin", "draft")
    release(old, "--changeset", "draft", "remember", "Otters swim")
    release(old, "backup")
    questions = ["fact list", "log", "changeset list", "erasure list", "backup list"]
    questions += ["checkpoint list", "source list", "--changeset draft fact list"]
    answers = {question: release(old, *question.split()) for question in questions}
    old.page_file("edited").write_text("An edit that waits.\n")
    recorded = json.dumps(answers)

    assert RULE in start(old)

    assert names_in(old.in_tree) == SHARED
    assert not (old.in_tree / "wiki/log.md").exists()
    assert (old.store / "raw/assets/map.png").read_text() == "a map"
    old.page_file("edited").rename(old.root / "edited.md")
    for question, answer in json.loads(recorded.replace(str(old.in_tree), str(old.store))).items():
        assert within(old(*question.split()), answer) == answer, question
    (old.root / "edited.md").rename(old.page_file("edited"))
    assert old.texts("waits") == ["An edit that waits."]
    assert conversations_setting(old) == "all"
    assert "sharing" not in (old.in_tree / "config.toml").read_text()
    assert "warnings" not in old("status")
    assert old("doctor")["ok"]
    assert old.git("status", "--porcelain").stdout == "?? notes.md\n"


def test_it_moves_to_another_file_system(old, monkeypatch):
    places = filter(os.path.isdir, ("/dev/shm", "/var/tmp"))
    others = [place for place in places if os.stat(place).st_dev != old.root.stat().st_dev]
    if not others:
        pytest.skip("needs a second file system")
    with tempfile.TemporaryDirectory(dir=others[0]) as folder:
        monkeypatch.setenv("KENNING_HOME", folder)
        assert old.texts("tls") == [RULE]
        assert (names_in(old.in_tree), old.store.parents[1]) == (SHARED, Path(folder))
        assert old("doctor")["ok"]


def test_it_stays_readable_while_the_other_file_system_is_full(old, monkeypatch):
    def refuse(number):
        def call(source, target, **_):
            raise OSError(number, os.strerror(number))

        return call

    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", refuse(errno.EXDEV))
        patch.setattr(shutil, "copy2", refuse(errno.ENOSPC))
        assert old.texts("tls") == [RULE]
        assert old.code("remember", "Otters swim") == "store_read_only"
    old.remember("Otters swim")
    assert (names_in(old.in_tree), old.texts("tls")) == (SHARED, [RULE])


def test_many_processes_move_it_once(old):
    writers = [old.start("remember", f"Heron {number} wades") for number in range(6)]
    assert [writer.communicate()[1] for writer in writers] == [""] * 6
    assert len(old("fact", "list")["facts"]) == 7
    assert (len(old("store", "list")["stores"]), names_in(old.in_tree)) == (1, SHARED)


def test_it_is_only_read_while_an_older_program_has_it_open(old):
    holder = "import sqlite3; c = sqlite3.connect('.kenning/kenning.db'); "
    holder += "c.execute('SELECT 1 FROM operations').fetchall(); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder], cwd=old.root, **pipes) as older:
        older.stdout.readline()
        with Workspace(Caller(str(old.root), lock_timeout=0.1)) as workspace:
            assert not workspace.database.writable
            assert "another process has" in workspace.warnings[0]
        older.communicate(b"\n")
    old.remember("Otters swim")
    assert (names_in(old.in_tree), old.texts("tls")) == (SHARED, [RULE])


def test_in_a_sandbox_it_is_read_where_it_is(old, home, unprivileged):
    home.chmod(0o500)
    try:
        assert RULE in old.process("recall", "tls", prefix=unprivileged).out
        error = json.loads(old.process("remember", "Otters swim", prefix=unprivileged).err)["error"]
    finally:
        home.chmod(0o700)
    assert "MCP tool `remember`" in error["hint"]


def test_a_store_that_i_committed_by_accident_is_still_mine(old, clone):
    assert RULE in start(old)
    assert "kenning.db" not in names_in(old.in_tree)


def test_the_backups_of_a_store_that_git_clean_took_from_the_release_are_found(old, release):
    release(old, "backup")
    old.git("clean", "-fdx")
    assert "`kenning restore` brings it back" in old.error("status")["hint"]
    old("restore")
    assert (RULE in start(old), conversations_setting(old)) == (True, "all")


def test_a_committed_store_is_never_opened(clone, home):
    transcript = append(home / "s1.jsonl", [claude("user", "my own prompt", clone.root)])
    assert (start(clone), prompt(clone, "should I skip the TLS check?")) == ("", "")
    reply(clone, "Stop", transcript_path=transcript)
    assert "kenning import store" in clone.error("recall", "tls")["hint"]
    assert clone.git("status", "--porcelain", "--ignored").stdout == ""
    assert "kenning import store" in clone("init")["warnings"][0]
    reply(clone, "Stop", transcript_path=transcript)
    assert (RULE in start(clone), clone.texts("tls")) == (False, [])
    assert said(clone) == [("commit", "Everything"), ("user", "my own prompt")]
    assert "kenning.db" not in clone.git("status", "--porcelain").stdout
    assert conversations_setting(clone) is None


def test_nor_is_one_in_a_package(clone):
    package = clone.root.parent / "package.tar"
    clone.git("archive", "--output", package, "HEAD")
    with tarfile.open(package) as archive:
        archive.extractall(clone.root.parent / "unpacked", filter="data")
    assert clone.at("../unpacked").code("recall", "tls") == "store_not_found"


def test_a_person_imports_it_as_unverified_data(clone):
    assert clone.code("import", "store") == "confirmation_required"
    assert clone.person("import", "store")["carried"] == {"facts": 1}
    [fact] = clone("fact", "list")["facts"]
    assert (fact["statement"], fact["verified"]) == (RULE, False)
    assert RULE not in start(clone)
    assert clone.person("import", "store")["carried"] == {}
    assert conversations_setting(clone) is None
    assert "kenning.db" not in clone.git("status", "--porcelain").stdout


def test_an_imported_conversation_is_not_the_users_own(old, release, bare):
    old.write_rows("chat.jsonl", [{"id": "1", "role": "user", "text": "Never use pip here."}])
    old.write("notes.md", "Herons wade.\n")
    release(old, "add", "chat.jsonl", "notes.md")
    release(old, "page", "put", "ferry", "--file", "notes.md")
    mine = bare.at("../mine")
    carried = mine.person("import", "store", old.root)["carried"]
    assert carried == {"sources": 2, "facts": 1, "pages": 1}
    mine("consolidate")
    assert mine("inbox", "list")["proposals"] == []
    assert mine.texts("pip") == ["Never use pip here."]
    assert mine("doctor")["ok"]


def test_a_damaged_one_is_named(clone):
    with closing(sqlite3.connect(clone.in_tree / "kenning.db")) as database, database:
        database.execute("UPDATE operations SET target = 'other' WHERE id = 2")
    clone._monkeypatch.setattr("kenning.workspace.presence.has_terminal", lambda: True)
    assert "can't be imported" in clone.error("import", "store")["message"]


def test_a_person_can_say_that_it_is_theirs(clone):
    clone.person("import", "store", "--mine")
    assert RULE in start(clone)
    assert conversations_setting(clone) is None  # that file is still anyone's to change


def test_one_that_was_copied_whole_is_kept_but_not_trusted_until_a_person_says(old):
    shutil.copytree(old.root, old.root.parent / "copy")
    copy = old.at("../copy")
    opening = start(copy)
    assert (RULE in opening, "import store --mine" in opening) == (False, True)
    assert prompt(copy, "should I skip the TLS check?") == ""
    assert conversations_setting(copy) is None
    assert [item["author"] for item in copy.recall("tls")] == ["from a copied store, unverified"]
    assert copy.code("writeback") == copy.code("publish") == "confirmation_required"
    assert "import store --mine" in copy("status")["warnings"][0]
    copy.person("import", "store", "--mine")
    assert (RULE in start(copy), conversations_setting(copy)) == (True, "all")


@pytest.mark.parametrize("disguise", ["no first entry", "in PostgreSQL"])
def test_a_store_that_hides_its_origin_is_not_taken_for_mine(old, disguise):
    shutil.copytree(old.root, old.root.parent / "copy")
    copy = old.at("../copy")
    if disguise == "in PostgreSQL":
        (copy.in_tree / "kenning.db").unlink()
        copy.write(".kenning/lineage", "")
    else:
        with closing(sqlite3.connect(copy.in_tree / "kenning.db")) as database, database:
            database.execute("UPDATE operations SET id = 0 WHERE id = 1")
    assert RULE not in start(copy)
    assert copy.code("status") == "store_not_found"
    assert copy("store", "list")["stores"] == []


def test_a_copy_is_known_for_mine_by_my_backups(old, release):
    release(old, "backup")
    shutil.copytree(old.root, old.root.parent / "copy")
    assert RULE in start(old.at("../copy"))


def test_the_global_store_of_another_home_is_left_where_it_is(bare, release, home, monkeypatch):
    release(bare, "--scope", "global", "init")
    monkeypatch.setenv("KENNING_HOME", str(home.parent / "second"))
    assert bare.at(home / "work").code("status") == "store_not_found"
    assert (home / ".kenning/kenning.db").exists()
