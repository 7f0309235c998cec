import hashlib
import sqlite3
from contextlib import closing

import pytest

from kenning.text.fingerprint import query_fingerprint

TIME = "2025-01-02T03:04:05.000Z"
BODY = "---\nits: own\n---\nThe heron. [[why?]]\n"


def source(id, content, title="T"):
    digest = hashlib.sha256(content.encode()).hexdigest()
    return [id, digest, title, "docs/a.md", content, TIME]


#: Each table of lwc's format 16 that matters, with its columns and rows.
TABLES = {
    "meta(key, value)": [["purpose", "Know birds."], ["store_id", "s1"]],
    "sources(id, content_hash, title, origin, content, created_at)": [
        source(1, "old"),
        source(3, "new", None),
    ],
    "source_path_revisions(tracked_path, revision, source_id, observed_at)": [
        ["docs/a.md", 1, 1, TIME],
        ["docs/a.md", 2, 3, TIME],
    ],
    "ingest_jobs(source_id, status, attempts, analysis, updated_at)": [
        [1, "completed", 1, None, TIME],
        [3, "generating", 1, "So far", TIME],
    ],
    "pages(slug, title, kind, summary, body, created_at, updated_at)": [
        ["bird", "no", "entity", "1.10", BODY, TIME, TIME],
        ["why?", "Why", None, None, "Because.", TIME, TIME],
    ],
    "page_sources(page_slug, source_id)": [["bird", 1]],
    "page_provenance(page_slug, provenance)": [["bird", "hypothesis"]],
    "semantic_relations(relation_type, from_identifier, to_identifier, confidence, provenance,"
    " reason, source_ids_json)": [
        ["CAUSES", "page:why?", "page:bird", 0.5, "source-grounded", "r", "[3]"],
    ],
    "retrieval_weights(target_type, target_identifier, provenance, weight, reason, updated_at)": [
        ["page", "bird", "user-provided", 2, "r", TIME],
        ["page", "gone", "user-provided", 2, "r", TIME],
    ],
    "retrieval_feedback(query_fingerprint, target_type, target_identifier, provenance, signal,"
    " reason, updated_at)": [
        [query_fingerprint("heron"), "page", "bird", "user-provided", -1, "r", TIME],
    ],
    "tags(name, autoload, autoload_priority, autoload_limit, autoload_max_chars, reason)": [
        ["core", 1, 0, 5, 900, "r"]
    ],
    "page_tags(tag_name, page_slug, priority, reason)": [["core", "bird", 3, "r"]],
    "memory_events(id, event_type, context, occurred_at, pinned, valid_until)": [
        ["e1", "decision", "ports", TIME, 0, None],
        ["e2", "decision", "ports", TIME, 0, "2999-01-02T00:00:00Z"],
    ],
    "memory_fragments(event_id, kind, ordinal, value)": [
        ["e1", "decision", 0, "8080"],
        ["e2", "decision", 0, "9090"],
    ],
    "memory_relations(event_id, relation_type, target_event_id)": [["e2", "supersedes", "e1"]],
    "operations(id, action, target, detail_json, created_at)": [
        [1, "page_put", "bird", "{}", TIME]
    ],
    "todo_items(title)": [["Feed it"]],
}


@pytest.fixture
def lwc(bare):
    """A wiki whose rows are still in its write-ahead log, as while lwc is running."""
    (bare.root / ".lwc").mkdir()
    connection = sqlite3.connect(bare.root / ".lwc/wiki.db", isolation_level=None)
    connection.execute("PRAGMA journal_mode = WAL")
    for table, rows in TABLES.items():
        connection.execute(f"CREATE TABLE {table}")
        connection.executemany(
            f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows
        )
    yield bare
    connection.close()


def test_everything_comes_over_and_the_rest_is_reported(lwc):
    original = {path: path.read_bytes() for path in (lwc.root / ".lwc").iterdir()}
    reply = lwc("import", "lwc", ".")
    assert {path: path.read_bytes() for path in (lwc.root / ".lwc").iterdir()} == original
    assert [each["what"] for each in reply["not_carried"]] == [
        "the name of page why?",
        "a weight on page:gone",
        "1 rows of todo_items",
    ]
    page = lwc("load", "tag", "core")["pages"][0]["page"]
    assert [page[key] for key in ("title", "summary", "body", "created_at")] == [
        "no",
        "1.10",
        BODY,
        TIME,
    ]
    assert (page["source_ids"], page["provenance"]) == ([1], ["source-grounded", "hypothesis"])
    assert lwc("source", "status", 1)["checks"][0]["head_source_id"] == 3
    assert lwc("ingest", "next")["job"]["analysis"] == "So far"
    assert lwc("purpose", "show")["purpose"] == "Know birds."
    assert lwc("graph", "relation", "list")["relations"][0]["from"] == "page:why-"
    signals = lwc("search", "heron", "--explain")["results"][0]["explanation"]["signals"]
    assert (signals["manual_adjustment"], signals["feedback_adjustment"]) == (1, -1)
    assert lwc.texts("ports") == ["ports\ndecision: 9090"]
    assert lwc.texts("ports", "--as-of", "2999-02-01") == []
    assert ("untitled_source", None, "3") in lwc.issues()
    assert any(
        each["detail"].get("lwc", {}).get("created_at") == TIME for each in lwc("log")["operations"]
    )


def test_a_second_import_adds_nothing_and_undo_takes_the_first_back(lwc):
    lwc("import", "lwc", ".lwc/wiki.db")
    before = lwc.operations()
    assert lwc("import", "lwc", ".lwc")["carried"] == {}
    assert lwc.operations() == before
    lwc("undo")
    assert [lwc("status")[key] for key in ("sources", "pages", "facts")] == [0, 0, 0]


def test_a_store_that_is_in_use_keeps_what_it_has(lwc):
    lwc("init")
    lwc.source("mine.md", "mine")
    lwc.put("why-", "mine")
    reply = lwc("import", "lwc", ".")
    assert reply["renumbered_sources"] == {"1": 2}
    assert lwc("page", "show", "bird")["page"]["source_ids"] == [2]
    assert lwc("page", "show", "why-")["page"]["body"] == "mine"
    assert "page why?" in [each["what"] for each in reply["not_carried"]]


@pytest.mark.sqlite
def test_what_is_not_an_lwc_wiki(project):
    project.write("text.db", "not a database" * 100)
    for path in ("text.db", project.store / "kenning.db", "."):
        assert project.code("import", "lwc", path) == "invalid_input"
    assert project.code("import", "lwc", "absent") == "io_error"


def test_sources_keep_their_numbers_through_an_undo_and_another_import(lwc):
    lwc("import", "lwc", ".")
    lwc("undo")
    assert lwc("import", "lwc", ".")["renumbered_sources"] == {}
    assert [each["id"] for each in lwc("source", "list")["sources"]] == [1, 3]


def test_another_import_brings_back_a_page_that_was_removed(lwc):
    lwc("import", "lwc", ".")
    lwc("page", "remove", "bird")
    assert lwc("import", "lwc", ".")["carried"]["pages"] == 1


@pytest.mark.parametrize(("ours", "is_theirs"), [("unrelated", True), ("new", False)])
def test_a_path_is_tracked_where_its_content_matches(lwc, ours, is_theirs):
    theirs = lwc.write("docs/a.md", "new")
    elsewhere = lwc.at("../elsewhere")
    elsewhere.write("docs/a.md", ours)
    elsewhere("import", "lwc", lwc.root)
    [check] = elsewhere("source", "status", 3, "--allow-external-source")["checks"]
    assert check["tracked_path"] == (theirs.as_posix() if is_theirs else "docs/a.md")
    assert check["filesystem_state"] == "current"


def test_secrets_in_lwcs_log_are_masked(lwc):
    secret = "ghp_" + "a1" * 18
    with closing(sqlite3.connect(lwc.root / ".lwc/wiki.db", isolation_level=None)) as connection:
        row = (secret, f'{{"terms": ["{secret}"]}}', TIME)
        connection.execute("INSERT INTO operations VALUES (2, 'search', ?, ?, ?)", row)
    assert lwc("import", "lwc", ".")["carried"]["operations"] == 2
    assert secret.encode() not in lwc.stored_bytes()
