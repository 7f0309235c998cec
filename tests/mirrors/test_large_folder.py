"""The shortcuts in a large folder of pages lose no outside edit, and change no answer."""

import os
import shutil

import pytest

from kenning.commit import absorb
from kenning.mirrors import files, folder, scanning
from kenning.store import folder_digests
from kenning.store.local_state import LocalState

PAGES = {
    "top.md": "# Top\n",
    "birds/heron.md": "# Heron\n\nIt eats [[carp]].\n",
    "birds/owl.md": "# Owl\n\nIt hunts.\n",
    "birds/small/wren.md": "# Wren\n",
    "fish/carp.md": "# Carp\n",
}
APPEND = ("--append", "{$header: Heron, content: More.}")


@pytest.fixture(autouse=True)
def large(monkeypatch):
    monkeypatch.setattr(scanning, "LARGE_FOLDER", 2)
    monkeypatch.setattr(folder, "LARGE_FOLDER", 2)
    monkeypatch.setattr(files, "_CLOCK_TICK_NS", 0)


@pytest.fixture
def scans(monkeypatch):
    made, scan = [], scanning._scan
    monkeypatch.setattr(scanning, "_scan", lambda *given: made.append(given) or scan(*given))
    return made


@pytest.fixture
def pond(notes):
    notes.adopt(PAGES)
    notes("count")
    assert digested(notes) == {"", "birds/", "birds/small/", "fish/"}
    return notes


def digested(notes):
    [path] = notes.store.glob("local-[1-9]*.db")
    local = LocalState(str(path))
    try:
        return set(folder_digests.saved_digests(local))
    finally:
        local.database.close()


def warnings(notes, *argv):
    outcome = notes.run(*argv)
    assert outcome.status == 0, outcome.err
    return outcome.err


def test_retrieve_sees_a_link_added_in_place_with_the_size_and_time_kept(pond):
    path = pond.root / "birds/owl.md"
    before = path.stat()
    path.write_text("# Owl\n\n[[carp]]!\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    [carp] = pond("retrieve", "-k", "fish/carp")["documents"]
    assert [edge["key"] for edge in carp["referencedBy"]] == ["birds/heron", "birds/owl"]


def test_a_folder_is_missed_whether_or_not_it_has_a_digest(pond):
    pond.write("fish/carp.md", "# Carp\n\nEdited.\n")
    pond("count")
    assert "fish/" not in digested(pond)
    shutil.rmtree(pond.root / "fish")
    shutil.rmtree(pond.root / "birds/small")
    assert sorted(pond.keys("find")) == ["birds/heron", "birds/owl", "top"]


def test_a_folder_that_returns_untouched_is_absorbed_again(pond):
    (pond.root / "fish").rename(pond.root / ".fish")
    assert "fish/carp" not in pond.keys("find")
    (pond.root / ".fish").rename(pond.root / "fish")
    assert "fish/carp" in pond.keys("find")


def test_update_of_an_unedited_page_scans_nothing_and_other_edits_survive(pond, scans):
    pond.write("birds/owl.md", "# Owl\n\nEdited.\n")
    scans.clear()
    pond("update", "-k", "birds/heron", *APPEND)
    pond("update", "-k", "birds/heron", "--set", "size=large")
    assert not scans
    assert pond.read("birds/heron").endswith("More.\n")
    assert "Edited." in pond("retrieve", "-k", "birds/owl")["documents"][0]["content"]


def test_update_in_the_wiki_scans_nothing_either(project, scans):
    project.put("a", "heron\n")
    project.put("b", "otter\n")
    scans.clear()
    project("update", "-k", "concepts/a", "--set", "size=large")
    assert not scans
    assert "size: large" in project.page_file("concepts/a").read_text()


def test_update_builds_on_an_outside_edit_of_its_page(pond):
    pond.write("birds/heron.md", "# Heron\n\nEdited.\n")
    pond("update", "-k", "birds/heron", *APPEND)
    assert pond.read("birds/heron") == "# Heron\n\nEdited.\n\nMore.\n"


@pytest.mark.parametrize("how", ["removed", "ignored", "ignored above"])
def test_update_leaves_alone_what_is_no_longer_a_page(pond, how):
    if how == "removed":
        (pond.root / "birds/heron.md").unlink()
    else:
        pond.write("birds/.gitignore" if how == "ignored" else "../.gitignore", "heron.md\n")
    before = pond.files()
    pond.run("update", "-k", "birds/heron", *APPEND)
    assert pond.files() == before


def test_update_that_changes_links_judges_them_by_the_files(pond):
    pond.write("fish/pike.md", "# Pike\n")
    (pond.root / "top.md").unlink()
    edit = "{$header: Heron, content: 'Not [[pike]] or [[top]].'}"
    warned = warnings(pond, "update", "-k", "birds/heron", "--append", edit)
    assert "links to top" in warned
    assert "pike" not in warned
    assert pond.read("birds/heron").count("Not") == 1
    pond("undo")
    assert pond.read("birds/heron") == PAGES["birds/heron.md"]
    assert (pond.root / "fish/pike.md").exists()


def test_update_selects_blocks_by_where_links_lead_now(pond):
    pond.write("carp.md", "# A nearer carp\n")
    pond.run("update", "-k", "birds/heron", "--delete", "{$references: fish/carp}")
    assert pond.read("birds/heron") == PAGES["birds/heron.md"]


def test_update_by_filter_sees_every_edit(pond):
    pond.write("top.md", "---\nkind: bird\n---\n# Top\n")
    assert pond("update", "--filter", "kind: bird", "--set", "seen=true")["changed"] == ["top"]


def test_adoption_in_batches_indexes_every_page_and_warns_once(notes, monkeypatch):
    monkeypatch.setattr(absorb, "_BATCH_FILES", 2)
    for name, content in (PAGES | {"birds/noise.md": b"\0\1\2"}).items():
        notes.write(name, content)
    reply = notes("init", "--pages", ".")
    assert (reply["adopted"]["pages"], len(reply["warnings"])) == (5, 1)
    assert [entry["action"] for entry in notes("log")["operations"]].count("absorb") == 3
    assert notes.keys("find", "--lexical", "wren") == ["birds/small/wren"]
    assert notes.keys("find", "--references", "fish/carp") == ["birds/heron"]
