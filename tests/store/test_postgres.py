"""What only a store in PostgreSQL does. `pytest --postgres` runs all the other tests on it too."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import pytest

from kenning.commit.path import commit
from kenning.model.errors import KenningError
from kenning.model.log import Intent
from kenning.model.remote_caller import RemoteCaller
from kenning.recall.recall import recall
from kenning.store import log, schema
from kenning.store.schema import open_shared, open_store
from kenning.store.view import View
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.serving import serving

pytestmark = pytest.mark.sqlite  # they choose the engine themselves
VARIABLE = "KENNING_DATABASE_URL"
_numbers = count()


@pytest.fixture
def url(cluster):
    return f"{cluster.url}?schema=own_{next(_numbers)}"


@pytest.fixture
def fleet(bare, url, monkeypatch):
    monkeypatch.setenv(VARIABLE, url)
    one, other = bare.at("one"), bare.at("other")
    assert [each("init")["created"] for each in (one, other)] == [True, False]
    return one, other


def every_row(database):
    with closing(database), database.reading():
        return {
            table: sorted(database.stream(f"SELECT * FROM {table}"), key=repr)
            for table in database.tables()
        }


def test_folders_share_one_store_and_keep_their_own_mirrors(fleet):
    one, other = fleet
    fact = one.remember("Herons nest in May")
    one.put("otter", "Otters swim.")
    assert other.texts("herons") == ["Herons nest in May"]
    [file] = other.in_tree.rglob("otter.md")
    file.write_text(file.read_text().replace("swim", "dive"))
    other("forget", fact["id"])
    assert "Otters dive." in one("page", "show", "otter")["page"]["body"]
    assert one.texts("herons") == []
    assert not list(one.store.glob("kenning.db*"))


def test_processes_that_start_together_make_one_store(bare, url, monkeypatch):
    monkeypatch.setenv(VARIABLE, url)
    processes = [bare.at(name).start("init") for name in "aabc"]
    replies = [process.communicate() for process in processes]
    assert [err for _, err in replies] == [""] * 4
    assert bare.at("a")("status")["operations"] == 1


def test_a_store_goes_there_and_back_whole(project, url, monkeypatch, tmp_path):
    source = project.source("net.md", "Retries are capped at 5.\n\nThe code is swordfish-77.\n")
    project.remember("Five tries", "--cite", "net.md:1")
    project.put("net", '---\nrank: 1.5\nodd: "a\\0b\\x01"\n---\n[[other]] 🦉', "--source", source)
    project("erase", "--text", "swordfish-77", "--yes")
    project("changeset", "begin", "draft")
    project("--changeset", "draft", "remember", "Staged words")
    project("checkpoint", "create", "before")
    original = every_row(open_store(str(project.store / "kenning.db")))
    project("store", "copy", url)
    assert every_row(open_shared(url)) == original

    monkeypatch.setenv(VARIABLE, url)
    project.remember("Written in PostgreSQL")
    project("changeset", "commit", "draft")
    project("store", "copy", tmp_path / "elsewhere")
    shared = every_row(open_shared(url))
    monkeypatch.delenv(VARIABLE)
    assert "the copy that was left" in project("status")["warnings"][0]
    elsewhere = project.at(tmp_path / "elsewhere")
    assert every_row(open_store(str(elsewhere.store / "kenning.db"))) == shared
    assert elsewhere.texts("staged") == ["Staged words"]
    assert elsewhere("checkpoint", "list")["checkpoints"][0]["name"] == "before"

    monkeypatch.setenv(VARIABLE, url)
    project("store", "copy", ".")
    monkeypatch.delenv(VARIABLE)
    assert "warnings" not in project("status")
    assert project.texts("postgresql") == ["Written in PostgreSQL"]


def test_tokens_windows_and_what_was_shared_still_work_in_a_copy(team, url, monkeypatch):
    one = team.join("one")
    one.shared("Herons nest in May")
    one.sync()
    one("config", "set", "sharing.pages", "marked")
    secret, revoked = (one("token", "create", name)["secret"] for name in ("kept", "lost"))
    one("token", "revoke", "lost")
    handle = one("window", "create", "review")["handle"]
    assert "private.toml" in one("store", "copy", url)["warnings"][0]

    two = team.join("two")  # `init` has been run there, and nothing else
    with monkeypatch.context() as patch:
        patch.setenv(VARIABLE, url)
        one("store", "copy", two.root)
    assert os.listdir(two.store / "anchors") == os.listdir(one.store / "anchors") != []
    two.put("diary", "Not marked.\n")
    reply = two.sync()
    assert (reply["sent"], reply["received"], reply["conflicts"]) == ([], [], [])
    two("window", "region", "create", "draft", "--region-type", "durable", "--handle", handle)
    with serving(two) as served:
        served.tokens |= {"kept": secret, "lost": revoked}
        assert [served.post("status", each).status_code for each in ("kept", "lost")] == [200, 401]


def test_a_copy_of_adopted_notes_brings_their_files(bare):
    first, second = bare.at("first"), bare.at("second")
    first.write("notes/heron.md", "# Heron\n")
    first("init", "--pages", "notes")
    first("store", "copy", second.root)
    assert second("status")["pages"] == 1
    assert (second.root / "notes/heron.md").read_text() == "# Heron\n"


def test_a_served_write_leaves_the_mirrors_and_holds_the_lock_briefly(fleet, monkeypatch):
    one, other = fleet
    for number in range(12):
        other.remember(f"The job number{number} runs nightly")
    from kenning.store.postgres.engine import Postgres  # which needs the extra

    locked, rows = [], Postgres.rows

    def counted(database, sql, *parameters):
        locked.extend([sql] * database.is_writing)
        return rows(database, sql, *parameters)

    with serving(one) as served:
        monkeypatch.setattr(Postgres, "rows", counted)
        served("remember", text="The job heron runs nightly")
        assert len(locked) <= 10
        assert "heron" in served("recall", query="heron")["items"][0]["text"]
        for body in ("Otters swim.", "Otters dive."):
            served("page put", slug="otter", body=body)
        assert "dive" in served("recall", query="otters")["items"][0]["text"]
    assert one.texts("otters") == other.texts("otters")
    assert "dive" in next(one.in_tree.rglob("otter.md")).read_text()


def test_a_search_waits_for_later_writes_only_if_they_outdate_the_index(fleet):
    one, other = fleet
    one.put("otter", "Otters swim.")
    with Workspace(Caller(str(one.root))) as workspace:
        _, cursor = workspace.index.open()
        other.remember("Herons nest in May")
        other("task", "add", "Count the herons")
        assert workspace.index.lacks_only_additions(cursor)
        other.put("otter", "Otters dive.")
        assert not workspace.index.lacks_only_additions(cursor)


def test_an_answer_is_reused_only_while_nothing_can_have_changed(fleet, url):
    with closing(open_shared(url)) as database:
        with database.reading():
            before = log.head(database)
        fleet[0].remember("Herons nest in May")
        with database.rehearsing():
            assert (after := log.head(database)) > before
            commit(View(database), Intent("note", "x", {}, "agent", "note"), [])
            assert log.head(database) > after
        assert log.head(database) == after


def test_a_queued_request_is_owed_what_came_before_it_and_edits_to_files(fleet):
    one, other = fleet
    one.put("otter", "Otters swim.")
    other.remember("Herons nest in May")

    def found(query):
        caller = Caller(str(one.root), remote_caller=RemoteCaller("read", arrived_after=arrival))
        with Workspace(caller) as workspace:
            return " ".join(item.text for item in recall(workspace, query).items)

    with Workspace(Caller(str(other.root))) as workspace:
        arrival = log.head(workspace.database)[0]
    assert "May" in found("herons")
    late = other.remember("Storks nest in June")
    assert found("storks") == ""
    other("forget", late["id"])
    other.put("otter", "Otters dive.")
    assert "dive" in found("otters")
    (one.in_tree / "wiki" / "vole.md").write_text("Voles dig.\n")
    with Workspace(Caller(str(one.root), remote_caller=RemoteCaller("read"))) as earlier_request:
        earlier_request.absorb()
    assert "dig" in found("voles")


def test_a_servers_thread_prepares_statements_and_outlives_their_failures(fleet, url, cluster):
    def work():
        with closing(open_shared(url)) as database:
            for number in range(300):
                assert database.value(f"SELECT {number} + ?", 1) == number + 1
            assert database.value("SELECT count(*) FROM pg_prepared_statements") == 256
            for length in (1, 5000):
                assert database.rows("SELECT id FROM operations WHERE id IN ?", [1] * length)
            with pytest.raises(KenningError, match="too large"), database.writing():
                database.rows("SELECT 1 FROM operations WHERE id IN ?", [2**70] * 5000)
            assert database.value("SHOW plan_cache_mode") == "force_generic_plan"
            with database.rehearsing(), database.batching():
                database.insert("blobs", [("a\0", b"\0\xff")])
                assert database.rows("SELECT * FROM blobs") == [("a\0", b"\0\xff")]
            assert database.count("blobs") == 0
            open_shared(url).close()  # which leaves an idle connection
            cluster.crash()
            cluster.start()
            with pytest.raises(KenningError) as lost:
                log.head(database)
            assert lost.value.code == "database_unavailable"
        with closing(open_shared(url)) as database:
            assert log.head(database)[0] == 1

    with ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()


def test_a_copy_never_replaces_writes(project, url, monkeypatch):
    project("store", "copy", url)
    with monkeypatch.context() as patch:
        patch.setenv(VARIABLE, url)
        project.remember("Only there")
        assert project.code("store", "copy", url) == "store_conflict"
    assert project.code("store", "copy", url) == "store_conflict"
    assert project.code("store", "copy", ".") == "store_conflict"


def test_a_folder_never_opens_a_store_that_is_not_its_own(fleet, bare, url, monkeypatch):
    monkeypatch.delenv(VARIABLE)
    private = bare.at("private")
    private("init")
    private.put("diary", "Private words.")
    assert VARIABLE in fleet[0].error("status")["message"]
    assert private.code("store", "copy", fleet[0].root) == "store_conflict"
    monkeypatch.setenv(VARIABLE, url)
    assert private.code("status") == private.code("init") == "store_conflict"
    assert fleet[0]("status")["pages"] == 0


def test_joining_a_store_with_adopted_notes_deletes_none(bare, url, monkeypatch):
    monkeypatch.setenv(VARIABLE, url)
    first, second = bare.at("first"), bare.at("second")
    first.write("notes/heron.md", "# Heron\n")
    first("init", "--pages", "notes")
    second("init")
    assert (second.root / "notes/heron.md").read_text() == "# Heron\n"
    assert first("status")["pages"] == second("status")["pages"] == 1


def test_erase_clears_the_tables_and_says_what_is_left(fleet, cluster):
    one, other = fleet
    one.add("note.md", "The gate code is swordfish-77, they say.\n")
    assert other.texts("gate code")
    reply = one("erase", "--text", "swordfish-77", "--yes")
    assert reply["complete"]
    assert "write-ahead log" in str(reply) and "backups" in str(reply)
    assert "swordfish" not in other.texts("gate code")[0]
    assert b"swordfish" not in one.stored_bytes() + other.stored_bytes()


def test_texts_of_any_length_and_with_any_character_are_kept(fleet):
    one, other = fleet
    long = os.urandom(4000).hex()
    fields = f'aliases: [{long}]\n{long[:1000]}: "{long}"\nzero: "a\\0b"'
    text = f"---\n{fields}\n---\n[[{long}]] 50% ? $1\n"
    one.page_file("odd").write_text(text)
    assert one.run("count", "--filter", f'{{aliases: "{long}"}}').out == "1\n"
    assert other.run("count", "--filter", '{zero: "a\\0b"}').out == "1\n"
    assert other.page_file("odd").read_text() == text


def test_a_crash_of_the_database_is_named_and_loses_nothing(fleet, cluster):
    one, other = fleet
    one.remember("Before the crash")
    cluster.crash()
    try:
        error = one.error("remember", "During it")
    finally:
        cluster.start()
    assert (error["code"], error["details"]["retryable"]) == ("database_unavailable", True)
    assert [each["statement"] for each in other("fact", "list")["facts"]] == ["Before the crash"]


def test_a_migration_is_whole_or_absent_and_a_newer_store_is_refused(fleet, tmp_path, monkeypatch):
    one, other = fleet
    before = one("status")["format"]
    later = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations") / "9999_more.sql"
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", str(later.parent))
        later.write_text("CREATE TABLE more (x INTEGER); DROP TABLE absent;")
        assert one.run("status").status == 1
        later.write_text("CREATE TABLE more (x INTEGER);")
        assert one("status")["format"] == other("status")["format"] == before + 1
    assert other.code("status") == "unsupported_store_version"


def test_no_reply_or_file_holds_the_password(bare, url, monkeypatch):
    monkeypatch.setenv(VARIABLE, url.replace("kenning@", "kenning:hunter2@"))
    assert bare("init")["database"] == url.replace("kenning@", "")
    assert b"hunter2" not in bare.stored_bytes()
    for bad in (
        "mysql://u:hunter2@h/d",
        "postgresql://u:hunter2@[/d",
        url + "-B;&password=hunter2",
    ):
        monkeypatch.setenv(VARIABLE, bad)
        error = bare.error("status")
        assert error["code"] == "invalid_config" and "hunter2" not in str(error)


def test_without_the_extra_it_says_how_to_get_it(bare, monkeypatch):
    monkeypatch.setenv(VARIABLE, "postgresql:///none")
    monkeypatch.setitem(sys.modules, "kenning.store.postgres.engine", None)
    assert "kenning[postgres]" in bare.error("init")["hint"]
