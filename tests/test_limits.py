"""Limits that no other feature's tests reach. benchmarks/limits.py measures what each one costs."""

import pytest

from kenning.markdown.parsed_page import merge_conflict_line
from kenning.model.errors import GuardError
from kenning.pages import edited
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support import hosts


def test_a_query_given_as_data_has_the_same_depth_limit(project):
    filter = {}
    for _ in range(5000):
        filter = {"$and": [filter]}
    with pytest.raises(GuardError, match="nested more than 100 levels"):
        project.memory.count(filter=filter)


def test_an_update_changes_at_most_200_fields(notes):
    notes.adopt({"a.md": "Text.\n"})
    flags = [f"--set=k{number}=1" for number in range(201)]
    assert "limit of 200" in notes.refusal("update", "-k", "a", *flags)["message"]


def test_only_a_whole_set_of_conflict_markers_counts():
    opening = "text\n" + "<<<<<<< ours\n=======\n" * 100_000
    assert merge_conflict_line(">>>>>>> early\n" + opening) is None
    assert merge_conflict_line(opening + ">>>>>>> theirs\n") == 2


def test_a_long_command_and_its_error_are_cut(project):
    error = "Exit code 1\n" + "".join(f"error {number}: {'x ' * 500}\n" for number in range(50))
    project.write_rows("s.jsonl", hosts.claude_tool("c", "Bash", {"command": "ls " * 500}, error))
    project("add", "s.jsonl")
    ((_, [turn]),) = hosts.stored(project)
    assert turn.command == ("ls " * 500)[:400] + "…"
    lines = turn.error.split("\n")
    assert len(lines) == 8
    assert max(map(len, lines)) <= 240 + len("…")


def test_an_edit_names_at_most_100_files(project):
    changes = {f"/shop/{number}.py": {} for number in range(500)}
    item = {"type": "FileChange", "id": "e", "changes": changes, "status": "completed"}
    rows = [hosts.codex()[0], hosts.codex_row("event_msg", type="item_completed", item=item)]
    project("add", project.write_rows("s.jsonl", rows))
    ((_, [turn]),) = hosts.stored(project)
    assert turn.files == [f"{number}.py" for number in range(100)]


def test_a_quote_is_cut_and_freshness_still_covers_its_last_line(project):
    text = "".join(f"The ferry calls at pier {number}.\n" for number in range(200))
    project.write("piers.txt", text)
    fact = project.remember("The ferry calls at many piers.", "--cite", "piers.txt:1-200")
    assert len(fact["citations"][0]["quote"]) <= 2000 + len("…")
    project.write("piers.txt", text.replace("pier 199", "no pier"))
    facts = [item for item in project.recall("ferry") if item["type"] == "fact"]
    assert [item["freshness"] for item in facts] == ["changed"]


def test_a_hook_does_not_look_for_shell_writes_among_too_many_pages(project, monkeypatch):
    project.put("heron", "A heron stands still.\n")
    project.write(".kenning/wiki/otter.md", "Otters swim.\n")
    with Workspace(Caller(str(project.root), scans=False)) as workspace:
        assert edited.keys_edited_since(workspace, 0) == ["otter"]
        monkeypatch.setattr(edited, "MOST_PAGES", 0)
        assert edited.keys_edited_since(workspace, 0) == []
