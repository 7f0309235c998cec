import hashlib
import json

import pytest

TOKEN = "ghp_" + "a1B2" * 9


def states(project, *argv):
    checks = project("source", "status", *argv)["checks"]
    return [
        (each["tracked_path"], each["lineage_state"], each["filesystem_state"]) for each in checks
    ]


def test_a_source_is_an_immutable_snapshot_known_by_number_and_hash(project):
    project.write("a.md", "één\r\ntwee")
    reply = project("source", "add", "./a.md")
    digest = hashlib.sha256("één\r\ntwee".encode()).hexdigest()
    source = reply["source"]
    assert (reply["created"], reply["graph"]["status"]) == (True, "ready")
    assert (source["origin"], source["title"], source["content_hash"]) == (
        "./a.md",
        "./a.md",
        digest,
    )
    project.write("a.md", "other")
    assert project("source", "show", digest)["source"]["content"] == "één\r\ntwee"
    assert (project.store / "raw/sources/1--a.md").read_bytes() == "één\r\ntwee".encode()


def test_windows_count_characters_and_cover_the_source(project):
    project.source("a.md", "🦉é" * 5)
    offset, parts = 0, []
    while offset is not None:
        reply = project("source", "show", 1, "--offset-chars", offset, "--max-chars", 4)
        parts.append(reply["source"]["content"])
        offset = reply["window"]["next_offset_chars"]
    assert parts == ["🦉é🦉é", "🦉é🦉é", "🦉é"]
    assert project.code("source", "show", 1, "--offset-chars", 11) == "invalid_offset"
    assert project.code("source", "show", 1, "--max-chars", 0) == "invalid_limit"
    assert project.code("source", "show", 2) == "source_not_found"


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("a.md", " \n", "invalid_input"),
        ("a.md", b"caf\xe9 au lait", "invalid_utf8"),
        (".env.local", "A=b", "possible_secret_detected"),
        ("id_rsa", "x", "possible_secret_detected"),
        ("a.md", "-----BEGIN OPENSSH PRIVATE KEY-----", "possible_secret_detected"),
        ("a.md", TOKEN, "possible_secret_detected"),
        ("../outside.md", "x", "external_source_requires_acknowledgement"),
    ],
)
def test_what_source_add_refuses(project, name, content, code):
    project.write(name, content)
    assert project.code("source", "add", name) == code


def test_each_gate_opens_only_to_its_own_flag(project):
    outside = project.write("../outside.md", TOKEN)
    (project.root / "link.md").symlink_to(outside)
    external, sensitive = "--allow-external-source", "--acknowledge-sensitive-source"
    assert project.code("source", "add", "link.md", sensitive).startswith("external")
    assert project.code("source", "add", "link.md", external) == "possible_secret_detected"
    project("source", "add", "link.md", external, sensitive)
    assert project.code("source", "status", 1).startswith("external")
    assert project.code("source", "diff", 1, external) == "possible_secret_detected"
    assert project("source", "diff", 1, external, sensitive)["changed"] is False
    assert project.source(".env.example", "A=b") == 2
    assert project.code("source", "add", "-") == "invalid_input"
    assert project.code("source", "add", "absent.md") == "io_error"


def test_the_global_store_has_no_outside(project):
    project("--scope", "global", "init")
    project.source("../a.md", "x", "--scope", "global")
    assert states(project, 1, "--scope", "global")[0][0] == str(project.root.parent / "a.md")


def test_add_dir_takes_documents_in_order_and_reports_bad_ones_last(project):
    for name in ("d/b.md", "d/a/c.txt", "d/.hidden.md", "d/code.py"):
        project.write(name, f"about {name}")
    project.write("d/same.md", "about d/b.md")
    reply = project("source", "add-dir", "d")
    assert [reply[key] for key in ("discovered", "created", "duplicates", "skipped")] == [
        3,
        2,
        1,
        0,
    ]
    assert [each["title"] for each in project("source", "list")["sources"]] == ["a/c.txt", "b.md"]
    project.write("d/blank.md", "")
    project.write("d/new.md", "new")
    error = json.loads(project.run("source", "add-dir", "d").err)["error"]
    assert (error["code"], error["details"]["skipped_files"]) == ("partial_import", ["d/blank.md"])
    assert project("status")["sources"] == 3


def test_a_secret_stops_all_of_add_dir(project):
    for number in range(510):
        project.write(f"d/{number:03}.md", f"note {number}")
    project.write("d/z.md", TOKEN)
    assert project.code("source", "add-dir", "d") == "possible_secret_detected"


def test_a_manifest_resolves_from_its_own_folder(project):
    project.write("set/a.md", "one")
    project.write("b.md", "one")
    project.write(
        "set/m.json", json.dumps({"sources": [{"path": "a.md", "title": "A"}, {"path": "../b.md"}]})
    )
    reply = project("source", "add-manifest", "set/m.json")
    assert (reply["created"], reply["duplicates"]) == (1, 1)
    assert [(each["path"], each["source"]["title"]) for each in reply["sources"]] == [
        ("a.md", "A"),
        ("../b.md", "A"),
    ]


@pytest.mark.parametrize(
    ("second", "code"),
    [
        ({"path": "absent.md"}, "io_error"),
        ({"path": "a.md", "tile": "x"}, "invalid_manifest"),
        ({"path": 7}, "invalid_manifest"),
        ("a.md", "invalid_manifest"),
        ({"path": "secret.md"}, "possible_secret_detected"),
    ],
)
def test_one_bad_manifest_entry_stops_them_all(project, second, code):
    project.write("a.md", "one")
    project.write("secret.md", TOKEN)
    project.write("m.json", json.dumps({"sources": [{"path": "a.md"}, second]}))
    error = project.error("source", "add-manifest", "m.json")
    assert (error["code"], "entry 2" in error["message"] + error["hint"]) == (code, True)


@pytest.mark.parametrize(
    "text", ['{"sources": []}', "[]", "{", '{"sources": [{"path": "a"}], "x": 1}']
)
def test_a_malformed_manifest(project, text):
    project.write("m.json", text)
    assert project.code("source", "add-manifest", "m.json") == "invalid_manifest"


def test_status_tells_lineage_from_the_state_of_the_file(project):
    project.source("a.md", "one\n")
    project.write("a.md", "two\n")
    assert states(project, 1) == [("a.md", "current", "modified")]
    project.source("a.md", "two\n")
    assert states(project, 1, 2) == [
        ("a.md", "superseded", "current"),
        ("a.md", "current", "current"),
    ]
    assert project.source("a.md", "one\n") == 1
    assert project("source", "status", "--all")["checks"][0]["head_revision"] == 3
    (project.root / "a.md").unlink()
    assert states(project, 1) == [("a.md", "current", "missing")]
    (project.root / "a.md").mkdir()
    assert states(project, 1) == [("a.md", "current", "unreadable")]
    assert project.code("source", "status") == "invalid_input"


def test_diff_against_the_file_or_another_source(project):
    project.source("a.md", "one\ntwo\n")
    project.write("a.md", "one\n2")
    before = project.operations()
    reply = project("source", "diff", 1)
    assert reply["diff"]["text"] == (
        "--- source:1\n+++ live:a.md\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
        "\\ No newline at end of file\n"
    )
    assert (reply["from"]["source_id"], reply["to"]["kind"], reply["changed"]) == (1, "live", True)
    assert project("source", "diff", 1, "--max-chars", 5)["diff"]["truncated"] is True
    assert project.operations() == before
    project.source("a.md", "one\n2")
    (project.root / "a.md").unlink()
    assert "+++ source:2" in project("source", "diff", 1, "--to-source", 2)["diff"]["text"]
    assert project.code("source", "diff", 1) == "source_diff_unavailable"
    assert project.code("source", "diff", 1, "--max-chars", 100_001) == "invalid_limit"


def test_diff_needs_to_know_which_path(project):
    project.source("a.md", "one\n")
    project.source("b.md", "one\n")
    assert project.code("source", "diff", 1) == "source_diff_path_required"
    assert project.code("source", "diff", 1, "--path", "c.md") == "source_diff_path_not_found"
    project.write("b.md", "\n" * 200_001)
    assert project.code("source", "diff", 1, "--path", "b.md") == "source_diff_too_large"


def test_refs_lists_what_cites_a_source_and_remove_refuses_it(project):
    project.source("a.md", "one\n")
    for slug in "cab":
        project.put(slug, "x", "--source", 1)
    fact = project.remember("One", "--cite", "a.md:1")
    reply = project("source", "refs", 1, "--limit", 2)
    assert ([each["slug"] for each in reply["pages"]], reply["has_more"]) == (["a", "b"], True)
    assert reply["facts"] == [fact["id"]]
    assert project.code("source", "remove", 1) == "source_in_use"


def test_removing_the_current_revision_does_not_promote_an_older_one(project):
    project.source("a.md", "one\n")
    project.source("a.md", "two\n")
    reply = project("source", "remove", 2)
    assert (reply["removed_path_revisions"], reply["untracked_paths"]) == (2, ["a.md"])
    assert project("source", "status", 1)["untracked_source_ids"] == [1]
    assert project.code("source", "diff", 1) == "source_diff_untracked"
    assert not (project.store / "raw/sources/2--a.md").exists()
    assert [job["source_id"] for job in project("ingest", "list")["jobs"]] == [1]
    assert project.source("b.md", "three\n") == 3


def test_a_superseded_source_stays_so_when_its_successor_is_removed(project):
    project.source("a.md", "old heron\n")
    project.put("p", "x", "--source", 1)
    project.source("a.md", "new heron\n")
    project("source", "remove", 2)
    assert (project.found("heron"), project.texts("heron")) == ([], [])
    assert ("superseded_evidence", "p", "1") in project.issues()
    assert project("lint")["errors"] == 0
    project("undo")
    assert project.found("heron") == ["2"]
    project("source", "remove", 2)
    project.source("a.md", "old heron\n")
    assert project.found("heron") == ["1"]


def test_status_on_a_terminal_is_a_line_for_each_path(project):
    project.source("a.md", "one\n")
    project.source("a.md", "two\n")
    project.write("a.md", "three\n")
    assert project.text("source", "status", 1, 2).splitlines() == [
        "source 1  a.md  superseded by source 2; the file is modified",
        "source 2  a.md  current; the file is modified",
    ]


def test_a_manifest_finds_a_file_by_either_spelling_of_an_accent(project):
    project.write("caf\u00e9.md", "one\n")
    project.write("the\u0301.md", "two\n")
    entries = [{"path": "cafe\u0301.md"}, {"path": "th\u00e9.md"}]
    project.write_rows("m.json", [{"sources": entries}])
    assert project("source", "add-manifest", "m.json")["created"] == 2
    checks = project("source", "status", "--all")["checks"]
    assert [each["filesystem_state"] for each in checks] == ["current", "current"]


@pytest.mark.parametrize(
    ("extra", "cause"), [({"note": "x"}, "'note'"), ({"title": ""}, "blank title")]
)
def test_a_bad_manifest_entry_is_named_with_its_fault(project, extra, cause):
    project.write_rows("m.json", [{"sources": [{"path": "a.md", **extra}]}])
    assert cause in project.error("source", "add-manifest", "m.json")["message"]


def test_source_add_takes_several_files_or_none_of_them(project):
    for name in "abc":
        project.write(f"{name}.md", f"All about {name}.\n")
    assert "sources" not in project("source", "add", "a.md")
    assert project.code("source", "add", "b.md", "gone.md") == "io_error"
    assert project.code("source", "add", "b.md", "c.md", "--title", "Both") == "invalid_input"
    added = project("source", "add", "a.md", "b.md")["sources"]
    assert [(file["path"], file["created"]) for file in added] == [("a.md", False), ("b.md", True)]
    assert project.memory.source_add(file="c.md").created
