"""`backup`, `restore` and the automatic backup."""

import json
import os
import shutil
import subprocess
import time
from contextlib import suppress
from zipfile import ZipFile

import pytest

from kenning.admin.init import init
from kenning.backups import archive, automatic
from kenning.model.errors import StoreError
from kenning.operation import processes
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.checks import holders

SECRET = "The zebracorn vault opens on Fridays"


@pytest.fixture
def filled(project):
    project.add("notes.md", f"# Notes\n\nHerons wade.\n{SECRET}.\n")
    project.remember("Herons wade", "--cite", "notes.md:3")
    project.put("heron", "A heron stands still.\n")
    return project


@pytest.fixture
def started(monkeypatch):
    """Automatic backups are on, and each is made at once, in this process, or not at all."""
    starts = []

    def start(_, location):
        starts.append(location)
        caller = Caller(location.root or location.folder, location.scope)
        with suppress(StoreError), Workspace(caller) as store:
            automatic.back_up(store)

    monkeypatch.delenv("KENNING_BACKUP")
    monkeypatch.setattr(processes, "start_on_store", start)
    return starts


def let_time_pass(home):
    for stamp in home.glob(".kenning/backups/*/started"):
        os.utime(stamp, (time.time() - 25 * 3600,) * 2)


def kept(project):
    return [each["path"] for each in project("backup", "list")["backups"]]


def members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, change):
    content = members(path)
    change(content)
    with ZipFile(path, "w") as archive:
        for name, each in content.items():
            archive.writestr(name, each)


def statements(project):
    return sorted(each["statement"] for each in project("fact", "list")["facts"])


def backed_up_bytes(home):
    return b"".join(b"".join(members(path).values()) for path in home.rglob("*.zip")).lower()


def test_a_backup_restores_elsewhere_with_history_drafts_and_own_files(filled):
    filled.add("wide.txt", "héron cendré\r\n".encode("utf-16"))
    filled.write(".kenning/wiki/pictures/heron.png", b"\x89PNG\0")
    filled("config", "set", "retention.versions_days", "30")
    filled("changeset", "begin", "draft")
    filled.put("otter", "An otter swims.\n", "--changeset", "draft")
    filled("backup", "../one.zip")
    log, elsewhere = filled("log")["operations"], filled.at("../elsewhere")
    assert elsewhere("restore", "../one.zip")["replaced"] is None
    assert elsewhere("log")["operations"] == log
    assert elsewhere.texts("cendré") == ["héron cendré"]
    assert elsewhere.texts("otter", "--changeset", "draft") == ["An otter swims."]
    for name in ("wiki/pictures/heron.png", "wiki/concepts/heron.md"):
        assert (elsewhere.in_tree / name).read_bytes() == (filled.in_tree / name).read_bytes()
    assert elsewhere("config", "show")["settings"] == {"retention": {"versions_days": 30}}
    assert elsewhere("doctor")["ok"]


def test_the_format_is_what_the_manual_says(filled):
    made = filled("backup", "../one.zip")
    content = members(made["path"])
    manifest = json.loads(content["manifest.json"])
    assert (manifest["kenning_backup"], manifest["head"]) == (1, made["head"])
    columns = manifest["tables"]["fact_rows"]["columns"]
    [fact] = map(json.loads, content["tables/fact_rows.jsonl"].splitlines())
    assert dict(zip(columns, fact, strict=True))["statement"] == "Herons wade"
    texts = [json.loads(line)[1] for line in content["tables/blobs.jsonl"].splitlines()]
    assert {"utf8": (filled.root / "notes.md").read_text()} in texts


def test_a_backup_is_never_written_over_something_else(filled):
    filled("backup", "../one.zip")
    assert filled.code("backup", "../one.zip") == "backup_exists"
    filled("backup", "../one.zip", "--force")
    assert filled.code("backup", "notes.md", "--force") == "backup_invalid"
    for path in (".kenning/one.zip", "absent/one.zip", ".."):
        assert filled.code("backup", path) == "invalid_input"


def test_going_back_must_be_asked_for_and_can_be_taken_back(filled):
    filled("backup", "../one.zip")
    filled.remember("Otters swim")
    filled.page_file("concepts/heron").write_text("A heron flies.\n")
    filled.put("otter", "An otter swims.\n")
    assert filled.code("restore", "../one.zip") == "store_conflict"
    replaced = filled("restore", "../one.zip", "--replace")["replaced"]
    assert (statements(filled), filled.texts("otter flies")) == (["Herons wade"], [])
    assert "stands still" in filled.page_file("concepts/heron").read_text()
    assert filled("doctor")["ok"]
    filled("restore", replaced)
    assert statements(filled) == ["Herons wade", "Otters swim"]
    assert filled.page_file("concepts/heron").read_text() == "A heron flies.\n"
    assert filled("doctor")["ok"]


def test_peoples_own_notes_are_not_put_back_as_they_were(notes):
    notes.adopt({"heron.md": "Old.\n"})("backup", "../one.zip")
    notes.write("heron.md", "New.\n")
    notes("restore", "../one.zip", "--replace")
    assert (notes.read("heron"), notes.texts("new")) == ("New.\n", ["New."])


def edit(name, old, new):
    return lambda content: content.update({name: content[name].replace(old, new)})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (edit("tables/blobs.jsonl", b"wade", b"wads"), "has been changed"),
        (edit("tables/versions.jsonl", b"Herons wade", b"Herons swim"), "has been changed"),
        (edit("tables/fact_rows.jsonl", b'"Herons wade",', b""), "doesn't fit"),
        (edit("manifest.json", b'"salt"', b'"pepper"'), "other columns"),
        (edit("manifest.json", b'"store_format": 2', b'"store_format": "2"'), "wrong type"),
        (edit("manifest.json", b'"store_format": 2', b'"store_format": 99'), "has format 99"),
        (edit("manifest.json", b'"kenning_backup": 1', b'"kenning_backup": 2'), "newer kenning"),
        (lambda content: content.update({"tables/page_rows.jsonl": b""}), "as many rows"),
        (lambda content: content.pop("manifest.json"), "manifest.json"),
        (lambda content: content.update({"files/wiki/../../x": b""}), "no file of a store's"),
    ],
)
def test_a_bad_backup_is_named_and_nothing_changes(filled, change, cause):
    repack(filled("backup", "../one.zip")["path"], change)
    assert cause in filled.error("restore", "../one.zip", "--replace")["message"]


def test_what_is_no_backup_makes_no_store(filled):
    path = filled.root / "../one.zip"
    filled("backup", path)
    path.write_bytes(path.read_bytes()[:2000])
    elsewhere = filled.at("../elsewhere")
    assert elsewhere.code("restore", path) == "backup_invalid"
    assert elsewhere.code("restore", "absent.zip") == "io_error"
    assert elsewhere.code("restore") == "backup_not_found"
    assert not elsewhere.store.exists()


@pytest.mark.sqlite
def test_a_damaged_store_is_set_aside_and_newer_page_files_are_kept(filled):
    filled("backup")
    filled.put("otter", "An otter swims.\n")
    database = filled.store / "kenning.db"
    database.write_bytes(b"nonsense" * 100 + database.read_bytes()[800:])
    assert "damaged" in filled.error("restore")["message"]
    assert "store.db" in os.listdir(filled("restore", "--replace")["replaced"])
    assert (statements(filled), filled.texts("otter")) == (["Herons wade"], ["An otter swims."])
    assert filled("erase", "--text", "zebracorn", "--yes")["complete"]
    assert holders(filled.store, filled.in_tree) == []


def test_a_token_comes_back_only_if_it_is_known_not_to_be_revoked(filled):
    filled("token", "create", "kept")
    filled("token", "create", "leaked")
    filled("backup", "../one.zip")
    filled("token", "revoke", "leaked")
    filled("restore", "../one.zip", "--replace")
    tokens = filled("token", "list")["tokens"]
    assert [each["name"] for each in tokens if not each.get("revoked_at")] == ["kept"]


# Erasing


@pytest.mark.parametrize("is_lost", [False, True])
def test_an_older_backup_does_not_bring_back_what_was_erased(filled, home, is_lost):
    short = filled.remember("Port 81")["id"]
    filled.put("plans", "Buy it.\n")
    filled.write(filled.store / "raw/assets/mine.txt", SECRET)
    filled("backup", "../old.zip")
    (filled.store / "raw/assets/mine.txt").unlink()
    for subject in (["--text", "zebracorn"], [short], ["plans"]):
        filled("erase", *subject, "--yes")
    if is_lost:
        filled = filled.at("../elsewhere")
    assert filled("restore", "../old.zip", "--replace")["erasures_repeated"] == 3
    assert statements(filled) == ["Herons wade"]
    for word in ("zebracorn", "port 81", "buy it"):
        assert holders(filled.store, filled.in_tree, home, word=word) == []
        assert word.encode() not in backed_up_bytes(home) + filled.stored_bytes().lower()
    assert filled.code("remember", SECRET) == "erased_text"
    assert filled("doctor")["ok"]


def test_a_teammates_erasure_is_repeated_too(team):
    one, two = team.join("one"), team.join("two")
    one.put("plans", f"{SECRET}.\n")
    one.sync(), two.sync()
    two("backup", "../two.zip")
    one("erase", "plans", "--yes")
    one("sync", "origin", "--rewrite")
    two.sync()
    assert two("restore", "../two.zip", "--replace")["erasures_repeated"] == 1
    assert b"zebracorn" not in two.stored_bytes()


def test_a_lifted_erasure_is_not_repeated(filled):
    filled("backup", "../old.zip")
    filled("erase", "--text", "zebracorn", "--yes")
    filled("erasure", "lift", filled("erasure", "list")["erasures"][0]["id"])
    assert filled("restore", "../old.zip", "--replace")["erasures_repeated"] == 0
    assert filled.texts("zebracorn")


def test_erase_reaches_the_kept_backups(filled, home):
    filled("backup")
    assert b"zebracorn" in backed_up_bytes(home)
    assert filled.error("erase", "--text", "zebracorn")["details"]["reached"]["backups (files)"]
    assert "backups" in filled("erase", "--text", "zebracorn", "--yes")["cleared"]
    assert b"herons wade" in backed_up_bytes(home)
    assert b"zebracorn" not in backed_up_bytes(home)


@pytest.mark.sqlite
def test_erase_reaches_an_earlier_stores_backups_and_keeps_the_rest_of_them(filled, home):
    filled("erase", "--text", "on Fridays", "--yes")  # so that it has a key of its own
    old = filled("backup")["path"]
    shutil.rmtree(filled.store)
    filled("init")
    filled("erase", "--text", "zebracorn", "--yes")
    assert b"zebracorn" not in backed_up_bytes(home)
    filled("restore", old, "--replace")
    assert statements(filled) == ["Herons wade"]
    assert filled("doctor")["ok"]


@pytest.mark.sqlite
def test_erase_reaches_the_backups_of_a_project_that_has_moved_and_no_others(filled, home):
    filled("backup")
    other, moved = filled.at(filled.root.parent / "other"), filled.at(filled.root.parent / "moved")
    other("init")
    other.remember("A zebracorn of its own")
    theirs = other("backup")["path"]
    other("--scope", "global", "init")
    moved.root.rmdir()
    os.rename(filled.root, moved.root)
    assert moved("erase", "--text", "zebracorn", "--yes")["complete"]
    for path in home.rglob("*.zip"):
        assert (b"zebracorn" in b"".join(members(path).values())) == (str(path) == theirs)


def test_a_backup_that_cannot_be_cleared_leaves_the_erasure_incomplete(filled):
    path = filled("backup")["path"]
    with open(path, "r+b") as file:
        file.truncate(3000)
    outcome = filled.run("erase", "--text", "zebracorn", "--yes")
    assert (outcome.status, json.loads(outcome.out)["left"][0]["place"]) == (1, "backups")
    os.remove(path)
    assert filled("erasure", "finish")["complete"]


# The automatic backup


@pytest.mark.sqlite
def test_a_store_that_is_lost_comes_back(bare, monkeypatch):
    monkeypatch.delenv("KENNING_BACKUP")
    bare.git("init")
    bare("init")
    assert bare.process("remember", "Herons wade").status == 0
    deadline = time.monotonic() + 60
    while not kept(bare) and time.monotonic() < deadline:
        time.sleep(0.05)
    monkeypatch.setenv("KENNING_BACKUP", "off")
    shutil.rmtree(bare.store)
    assert "`kenning restore` brings it back" in bare.error("recall", "heron")["hint"]
    with Workspace(Caller(str(bare.root), ask=lambda *_: "yes")) as workspace:
        assert init(workspace).restored == kept(bare)[0]
    assert bare.texts("heron") == ["Herons wade"]
    assert bare.git("status", "--porcelain").stdout == ""


def test_the_newest_backup_is_restored_whatever_the_clock_said(filled, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "now", lambda: "2999-01-01T00:00:00.000Z")
        filled("backup")
    filled.remember("Otters swim")
    newest = filled("backup")["path"]
    assert kept(filled)[0] == newest
    filled.remember("Terns dive")
    filled("backup")
    assert kept(filled)[1] == newest
    filled("restore", "--replace")
    assert statements(filled) == ["Herons wade", "Otters swim", "Terns dive"]


@pytest.mark.sqlite
def test_a_new_store_says_so_and_never_pushes_out_the_old_ones_backup(filled, started, home):
    filled("status")
    shutil.rmtree(filled.store)
    assert "`kenning restore` brings it back" in filled("init")["warnings"][0]
    for number in range(4):
        let_time_pass(home)
        filled.remember(f"Otter {number}")
    assert len(kept(filled)) == 3
    filled("restore", "--replace")
    assert statements(filled) == ["Herons wade"]


@pytest.mark.sqlite
def test_a_backup_is_made_once_a_day_if_anything_has_changed(project, started, home):
    project("status")
    assert started == []
    project.remember("One")
    project.remember("Two")
    assert len(started) == 1
    for _ in range(2):
        let_time_pass(home)
        project.recall("one")
        assert [backup["operations"] for backup in project("backup", "list")["backups"]] == [3, 2]
    project("config", "set", "backup.automatic", "false")
    let_time_pass(home)
    project.remember("Three")
    assert len(started) == 3


@pytest.mark.sqlite
def test_a_clock_that_was_fast_delays_no_backup(project, started, home):
    project.remember("One")
    [stamp] = home.glob(".kenning/backups/*/started")
    os.utime(stamp, (time.time() + 24 * 3600,) * 2)
    project.remember("Two")
    assert len(kept(project)) == 2


@pytest.mark.sqlite
def test_a_hook_starts_no_backup_but_a_server_does(project, started, home, monkeypatch):
    project.memory.remember("Herons wade")
    event = {"hook_event_name": "Stop", "session_id": "s", "cwd": str(project.root)}
    project.start("hook", "--host", "claude", stdin=subprocess.PIPE).communicate(json.dumps(event))
    assert not (home / ".kenning/backups").exists()
    deadline = time.monotonic() + 60
    with automatic.backing_up(Caller(str(project.root))):
        while not list(home.rglob("*.zip")):
            assert time.monotonic() < deadline
            time.sleep(0.01)
    assert b"herons wade" in backed_up_bytes(home)


@pytest.mark.sqlite
def test_a_damaged_store_is_not_backed_up_over_a_sound_backup(filled, started, home):
    filled("status")
    before = kept(filled)
    with Workspace(Caller(str(filled.root))) as store:
        store.database.rows("UPDATE operations SET target = 'other' WHERE id = 2")
    let_time_pass(home)
    filled.remember("Otters swim")
    assert (len(started), kept(filled)) == (2, before)
    assert filled.code("backup") == "corrupt_store"


def test_a_command_succeeds_where_no_backup_can_be_kept(project, started, home):
    (home / ".kenning/backups").write_text("in the way")
    assert "warnings" not in project("remember", "Herons wade")
    assert started == []
