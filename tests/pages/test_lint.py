import pytest

from kenning.commit.change import change
from kenning.model.entities import Weight
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

STATED = ["--provenance", "hypothesis", "--reason", "r", "--confidence", 1]


def only(project, code):
    return [issue[1:] for issue in project.issues() if issue[0] == code]


def test_a_sound_wiki_has_no_issues(project):
    project.put("a", "[[a]]", "--summary", "s", "--provenance", "user-provided")
    assert project("lint")["total"] == 0


def test_counts_describe_the_whole_wiki_and_lint_writes_only_when_asked(project):
    project.put("a", "[[ghost]] [[ghost]]")
    before = project.operations()
    reply = project("lint", "--limit", 1, "--offset", 1)
    assert reply["counts"] == dict.fromkeys(
        ["dangling_link", "missing_summary", "orphan_page", "uncited_page"], 1
    )
    assert (reply["issues"][0]["code"], reply["total"], reply["has_more"]) == (
        "missing_summary",
        4,
        True,
    )
    assert project.issues("--severity", "error") == [("dangling_link", "a", "ghost")]
    assert project.operations() == before
    project("lint", "--record")
    assert project("log")["operations"][0]["action"] == "lint"


@pytest.mark.parametrize(
    ("name", "content", "code", "words"),
    [
        ("a", "---\nx: 1\ntitle: Cache: why\n---\n", "invalid_front_matter", "a.md, line 3"),
        ("a", f"---\nsources: [sha256:{'0' * 64}]\n---\n", "unknown_source", "hash"),
        ("a", "\n[[twin]]", "ambiguous_link", "line 2"),
        ("a", b"\0\1", "unreadable_file", "binary"),
        ("a", "ghp_" + "a1" * 18, "possible_secret", "GitHub token"),
        ("why?", "x", "unportable_key", "Windows"),
    ],
)
def test_what_an_outside_edit_gets_wrong_becomes_an_issue(project, name, content, code, words):
    for key in ("x/twin", "y/twin"):
        project.write(f".kenning/wiki/{key}.md", key)
    project.write(f".kenning/wiki/{name}.md", content)
    [issue] = [each for each in project("lint")["issues"] if each["code"] == code]
    assert (issue["page"], words in issue["message"]) == (name, True)


def test_a_page_whose_evidence_changed_or_was_superseded(project):
    project.source("s.md", "one\n")
    project.put("a", "x", "--source", 1)
    project.write("s.md", "one\ntwo\n")
    assert only(project, "changed_evidence") == [("a", "1")]
    project("source", "add", "s.md")
    assert (only(project, "changed_evidence"), only(project, "superseded_evidence")) == (
        [],
        [("a", "1")],
    )
    project.put("a", "x", "--source", 2)
    assert only(project, "superseded_evidence") == []


def test_a_fact_whose_lines_changed_until_it_is_confirmed(project):
    project.write("a.py", "x = 1\ny = 2\n")
    id = project.remember("x is small", "--cite", "a.py:1")["id"]
    project.write("a.py", "x = 1\ny = 3\n")
    assert project("lint")["total"] == 0
    project.write("a.py", "x = 2\ny = 3\n")
    [issue] = project("lint")["issues"]
    assert (issue["code"], issue["severity"], issue["fact"]) == ("changed_evidence", "warning", id)
    project("fact", "confirm", id)
    assert project("lint")["total"] == 0


def test_a_contradiction_is_open_until_one_side_supersedes_the_other(project):
    for slug in "ab":
        project.put(slug, "x")
    project("graph", "relation", "set", "a", "CONTRADICTS", "b", *STATED)
    assert only(project, "unresolved_contradiction") == [("a", "page:b")]
    project("graph", "relation", "set", "b", "SUPERSEDES", "a", *STATED)
    assert only(project, "unresolved_contradiction") == []


def test_weights_are_orphaned_by_deleting_a_file_but_not_by_page_remove(project):
    judged = ["--reason", "r", "--provenance", "user-provided"]
    for slug in "ab":
        project.put(slug, slug)
        project("weight", "set", "page", slug, "--value", 1, *judged)
        project("weight", "feedback", "page", slug, "--query", "q", "--signal", "relevant", *judged)
    project("page", "remove", "a")
    project.page_file("concepts/b").unlink()
    assert project("lint")["counts"] == {
        "retrieval_feedback_orphan": 1,
        "retrieval_weight_orphan": 1,
    }


def test_an_index_that_lost_a_write_is_reported_and_reindexed(project):
    project.put("gone", "x")
    [meta] = (project.store / "index").rglob("meta.json")
    before = {path: path.read_bytes() for path in meta.parent.iterdir()}
    project("page", "remove", "gone")
    project.put("a", "heron")
    for path, content in before.items():
        path.write_bytes(content)
    assert only(project, "search_index_missing") == [("page:a", None)]
    assert len(only(project, "search_index_orphan")) == 1
    assert project.finish("maintenance", "reindex")["result"] == {"sources": 0, "pages": 1}
    assert (project("lint")["errors"], project.found("heron")) == (0, ["a"])


def test_an_orphaned_weight_says_what_kind_of_thing_it_has_lost(project):
    weight = Weight("source:7", "agent-observed", "", 1, "r", "2025-01-02T03:04:05.000Z")
    with Workspace(Caller(str(project.root))) as workspace:
        workspace.commit("weight_set", "source:7", [change(None, weight)], waived=["references"])
    [issue] = project("lint")["issues"]
    assert issue["message"].startswith("its source is gone")
    assert project("weight", "clear", "source", 7, "--provenance", "agent-observed")["removed"]
