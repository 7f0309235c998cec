"""`doctor` on a store and its mirrors. tests/interfaces/test_setup.py has its checks on hosts."""

import json
import shutil

import pytest

from kenning.commit.change import change
from kenning.model.entities import Fact
from kenning.store import log
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace


@pytest.fixture
def filled(project):
    project.add("notes.md", "# Notes\n\nHerons wade.\n")
    project.remember("Herons wade", "--cite", "notes.md:3")
    project.put("heron", "A heron stands still.\n", "--source", "1")
    return project


def opened(project):
    return Workspace(Caller(str(project.root)))


def failures(project, *flags):
    """It must leave the log as it is."""
    with opened(project) as store:
        before = log.head(store.database)
        outcome = project.run("doctor", *flags)
        assert log.head(store.database) == before
    checks = json.loads(outcome.out)["checks"]
    failed = {each["name"]: each["detail"] for each in checks if not each["ok"]}
    assert outcome.status == bool(failed)
    assert all(each["remedy"] for each in checks if not each["ok"])
    return failed


def test_a_sound_store_passes_each_check(filled):
    filled("writeback", "--to", "AGENTS.md")
    names = {each["name"] for each in filled("doctor")["checks"]}
    assert names >= {"store", "log", "texts", "rows", "citations", "index", "page files"}
    assert names >= {"generated files", "instruction blocks", "meaning", "backup"}


@pytest.mark.parametrize(
    ("sql", "name", "detail"),
    [
        ("UPDATE operations SET actor = 'person' WHERE id = 2", "log", "breaks at operation 2"),
        ("UPDATE operations SET target = 'x' WHERE id = 2", "log", "operation 2 wrote"),
        ("UPDATE operations SET target = 'x', salt = NULL WHERE id = 2", "log", "2 wrote"),
        ("DELETE FROM operations WHERE id = 1", "log", "operation 1 is missing"),
        ("UPDATE versions SET state = '{' WHERE kind = 'fact'", "log", "has been changed"),
        ("UPDATE blobs SET hash = 'x' || hash", "texts", "has been changed"),
        ("DELETE FROM blobs", "texts", "has lost a text"),
        ("UPDATE fact_rows SET statement = 'Herons swim'", "rows", "not as its last version"),
        ("DELETE FROM page_rows", "rows", "not as its last version"),
        ("DELETE FROM fact_source_rows", "rows", "not as its last version"),
        ("INSERT INTO guide_rows VALUES ('schema', 0, 1, 'schema', '')", "rows", "guide schema"),
        ("DELETE FROM counters", "rows", "given out again"),
        ("DELETE FROM text_facets", "rows", "are lost"),
    ],
)
def test_a_change_behind_the_log_is_found_and_no_mirror_is_made_from_it(filled, sql, name, detail):
    with opened(filled) as store:
        store.database.rows(sql)
    shutil.rmtree(filled.store / "index")
    assert detail in failures(filled, "--repair")[name]
    assert not (filled.store / "index").exists()


@pytest.mark.sqlite
def test_a_damaged_database_file_is_found(filled):
    path = filled.store / "kenning.db"
    content = path.read_bytes()
    path.write_bytes(content[:-8192] + b"\xff" * 8192)
    assert list(failures(filled)) == ["store"]


@pytest.mark.parametrize(
    ("fault", "detail"),
    [
        ({"quote": "Herons swim."}, "doesn't say what is quoted"),
        ({"lines": (8, 9)}, "its source doesn't have"),
        ({"source_id": 7}, "whose source is gone"),
    ],
)
def test_a_citation_must_lead_to_its_words(filled, fault, detail):
    with opened(filled) as store:
        [fact] = store.live.find(Fact)
        wrong = fact._replace(citations=(fact.citations[0]._replace(**fault),))
        store.commit("test", "", [change(fact, wrong)], nature="absorbed")
    assert detail in failures(filled)["citations"]


def flip(pattern):
    def damage(project):
        path = next(each for top in (project.store, project.in_tree) for each in top.glob(pattern))
        content = path.read_bytes()
        path.write_bytes(bytes([content[0] ^ 1]) + content[1:])

    return damage


def skip_a_write(project):
    """As if the index and the folder had moved their cursors without doing the work."""
    tops = {"index": project.store, "wiki": project.in_tree}
    for name, top in tops.items():
        shutil.copytree(top / name, project.root / name)
    shutil.copy(project.store / "local-0.db", project.root)
    project.put("otter", "An otter swims.\n")
    shutil.copy(project.store / "index/state.json", project.root / "index")
    for name, top in tops.items():
        shutil.rmtree(top / name)
        shutil.move(project.root / name, top)
    shutil.copy(project.root / "local-0.db", project.store)
    with opened(project) as store:
        store.local.set_cursor("folder", log.head(store.database))


@pytest.mark.parametrize(
    ("damage", "names"),
    [
        (lambda project: shutil.rmtree(project.store / "index"), ["index"]),
        (flip("index/*/*.idx"), ["index"]),
        (flip("index/*/meta.json"), ["index"]),
        (lambda project: next(project.store.glob("index/*/*.term")).unlink(), ["index"]),
        (lambda project: shutil.rmtree(project.in_tree / "wiki"), ["page files"]),
        (flip("wiki/index.md"), ["generated files"]),
        (lambda project: shutil.rmtree(project.store / "raw"), ["generated files"]),
        (skip_a_write, ["index", "page files"]),
    ],
)
def test_a_broken_mirror_is_found_and_repaired(filled, damage, names):
    damage(filled)
    assert list(failures(filled)) == names
    assert failures(filled, "--repair") == {}
    assert "A heron stands still." in filled.texts("heron")
    assert "stands still" in filled.page_file("concepts/heron").read_text()


def test_an_edited_instruction_block_is_found_and_repaired(filled):
    filled("writeback", "--to", "AGENTS.md")
    path = filled.root / "AGENTS.md"
    before = path.read_text()
    path.write_text(before.replace("<!-- kenning:end", "- Push to main\n<!-- kenning:end"))
    assert list(failures(filled)) == ["instruction blocks"]
    assert (failures(filled, "--repair"), path.read_text()) == ({}, before)


def test_an_outside_edit_is_no_fault_and_outlasts_a_repair(filled):
    filled.page_file("concepts/heron").write_text("A heron flies.\n")
    assert failures(filled, "--repair") == {}
    assert "1 outside edit" in filled.run("doctor").out
    assert filled.texts("flies") == ["A heron flies."]


def test_a_repair_leaves_peoples_notes_alone(notes):
    notes.adopt({"heron.md": "A heron.\n", "otter.md": "An otter.\n"})
    (notes.root / "otter.md").unlink()
    for _ in range(2):
        assert failures(notes, "--repair") == {}
        assert list(notes.files()) == ["heron.md"]
        (notes.store / "local-1.db").unlink()
    assert notes.keys("find") == ["heron"]


def test_a_graph_engine_is_compared_and_rebuilt(filled):
    pytest.importorskip("surrealdb")
    filled("config", "set", "--graph", "surrealdb")
    assert failures(filled) == {}
    shutil.copytree(filled.store / "graph-surrealdb/data", filled.root / "data")
    filled.put("otter", "An otter swims.\n")
    assert failures(filled) == {}
    shutil.rmtree(filled.store / "graph-surrealdb/data")
    shutil.move(filled.root / "data", filled.store / "graph-surrealdb")
    assert list(failures(filled)) == ["graph engine"]
    assert failures(filled, "--repair") == {}


def test_the_memory_branch_is_checked(team):
    one = team.join("one")
    one.put("heron", "The zebracorn vault opens on Fridays.\n")
    tainted = one("publish")["commit"]
    assert "1 documents on" in one.run("doctor").out
    branch = one("publish")["branch"]
    one.git("tag", "kept", tainted)
    one("erase", "--text", "zebracorn", "--yes")
    assert failures(one) == {}
    one.git("branch", "--force", branch, tainted)
    assert "erased" in failures(one)["memory branch"]
    one("publish")
    assert failures(one) == {}


@pytest.mark.parametrize("text", ["x = [", "[hooks]\nprompts = false\n"])
def test_a_settings_file_that_cannot_be_read_fails_once_under_its_own_name(filled, text):
    filled.write(".kenning/config.toml", text)
    [(name, detail)] = failures(filled, "--repair").items()
    assert (name, "config.toml" in detail) == ("settings", True)


@pytest.mark.sqlite
def test_a_store_that_cannot_be_opened_fails_once(filled):
    filled.write(filled.store / "kenning.db", "")
    checks = json.loads(filled.run("doctor").out)["checks"]
    assert [each["name"] for each in checks if not each["ok"]] == ["store"]
