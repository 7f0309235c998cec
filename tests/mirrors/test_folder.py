"""The Markdown folder as a working copy."""

import shutil

import pytest

from kenning.mirrors.folder import Folder


@pytest.fixture
def file(project):
    project.put("a", "heron\n", "--title", "A")
    return project.page_file("concepts/a")


def body(project, slug="a"):
    return project("page", "show", slug)["page"]["body"]


def slugs(project):
    return [each["slug"] for each in project("page", "list")["pages"]]


def edit(file, old, new):
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))


def test_an_outside_edit_is_absorbed_and_can_be_undone_by_number(project, file):
    edit(file, "heron", "otter")
    assert project.texts("heron otter") == ["otter"]
    absorbed = project("log")["operations"][0]
    assert (absorbed["action"], absorbed["actor"]) == ("absorb", "editor")
    project("undo", absorbed["id"])
    assert file.read_text().endswith("heron\n")


def test_bare_undo_passes_over_an_absorbed_edit(project, file):
    project.remember("A fact")
    edit(file, "heron", "otter")
    assert project("undo")["undone"]["action"] == "remember"
    assert project.code("undo") == "undo_conflict"
    assert body(project) == "otter\n"


def test_new_moved_and_removed_files(project, file):
    created = project("page", "show", "a")["page"]["created_at"]
    file.rename(file.with_name("b.md"))
    project.write(".kenning/wiki/mine/c.md", "# Sea\n")
    assert slugs(project) == ["b", "c"]
    assert project("page", "show", "b")["page"]["created_at"] == created
    file.with_name("b.md").unlink()
    assert slugs(project) == ["c"]


def test_a_file_that_comes_back_is_the_same_page(project, file):
    content = file.read_bytes()
    file.unlink()
    assert slugs(project) == []
    file.write_bytes(content + b"more\n")
    changes = [each["change"] for each in project("history", "a")["versions"]]
    assert changes == ["created", "removed", "created"]


def test_reading_never_changes_a_file(project):
    content = "\ufeff---\r\ntags:\r\n  - ops # keep\r\n---\r\n* heron  \r\n".encode()
    file = project.write(".kenning/wiki/a.md", content)
    before = file.stat().st_mtime_ns
    assert project.texts("ops") == ["* heron"]
    assert (file.read_bytes(), file.stat().st_mtime_ns) == (content, before)
    project.put("a", "* heron  \r\n", "--title", "T")
    assert file.read_bytes() == content.replace(
        b"keep\r\n", b"keep\r\ntitle: T\r\nkind: concept\r\n"
    )


@pytest.mark.parametrize("line", ["title: Cache: why it broke", "title: *draft*"])
def test_broken_front_matter_is_absorbed_and_never_edited(project, line):
    file = project.write(".kenning/wiki/a.md", f"---\n{line}\n---\nheron\n")
    assert project.texts("heron") == ["heron"]
    error = project.error("page", "put", "a", "--file", "-", stdin="otter")
    assert (error["code"], "a.md, line 2" in error["message"]) == ("invalid_front_matter", True)
    assert file.read_text() == f"---\n{line}\n---\nheron\n"


def test_an_outside_edit_is_never_refused(project, file):
    edit(file, "heron", "ghp_" + "a1" * 18)
    project.write(".kenning/wiki/why?.md", "odd\n")
    project.write(".kenning/wiki/binary.md", b"\0\1\2")
    assert slugs(project) == ["a", "why?"]


def test_if_version_turns_a_lost_update_into_a_conflict(project, file):
    version = project("page", "show", "a")["page"]["version"]
    edit(file, "heron", "heron\nappended")
    put = ["page", "put", "a", "--file", "-", "--if-version", version]
    assert project.code(*put, stdin="mine") == "entity_conflict"
    assert "appended" in file.read_text()


def test_a_put_over_an_unseen_edit_says_so_and_keeps_it_in_history(project, file):
    edit(file, "heron", "appended")
    assert "history" in project.put("a", "mine\n")["warnings"][0]
    project("undo")
    assert body(project) == "appended\n"


def test_an_edit_that_races_a_commit_is_not_written_over(project, file, monkeypatch):
    write_pages = Folder._write_pages

    def edit_first(folder, page_ids):
        edit(file, "heron", "theirs")
        write_pages(folder, page_ids)

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "_write_pages", edit_first)
        project.put("a", "ours\n")
    assert (body(project), body(project, "a.conflict-1")) == ("theirs\n", "ours\n")


def test_a_lost_folder_or_record_is_rebuilt(project, file):
    content = file.read_bytes()
    shutil.rmtree(project.in_tree / "wiki")
    assert slugs(project) == ["a"]
    assert file.read_bytes() == content
    (project.store / "local-0.db").write_bytes(b"not a database" * 100)
    edit(file, "heron", "otter")
    assert (slugs(project), body(project)) == (["a"], "otter\n")


def test_a_page_is_not_written_through_a_link_out_of_the_folder(project, tmp_path):
    (tmp_path / "outside").mkdir()
    (project.in_tree / "wiki/concepts").symlink_to(tmp_path / "outside")
    assert project.code("page", "put", "a", "--file", "-", stdin="x") == "project_root_escape"
    assert list((tmp_path / "outside").iterdir()) == []


def test_a_put_of_what_was_shown_never_drops_a_line_typed_since(project, file):
    shown = body(project)
    edit(file, "heron", "heron\nappended")
    project("status")
    assert (
        project.code("page", "put", "a", "--file", "-", stdin=shown + "mine") == "entity_conflict"
    )
    assert "warnings" not in project.put("a", body(project).replace("appended", "mine"))


def test_removing_files_warns_of_how_to_restore_their_pages(project, file):
    for slug in "bcdefg":
        project.put(slug, slug)
    for each in list(file.parent.iterdir()):
        each.unlink()
    [warning] = project("page", "list")["warnings"]
    absorbed = project("log")["operations"][0]["id"]
    assert "concepts/a, " in warning
    assert warning.endswith(f"concepts/e and 2 more. `kenning undo {absorbed}` restores them")
    project("undo", absorbed)
    assert file.exists()


def test_a_file_that_is_moved_and_edited_at_once_is_the_same_page(project, file):
    project("tag", "set", "t", "a", "--reason", "r")
    project.write(".kenning/wiki/mine/a.md", file.read_bytes() + b"more\n")
    file.unlink()
    reply = project("load", "tag", "t")
    assert [(each["page"]["key"], each["page"]["body"]) for each in reply["pages"]] == [
        ("mine/a", "heron\nmore\n")
    ]
    assert "warnings" not in reply


def test_two_new_files_with_a_lost_pages_name_are_both_new_pages(project, file):
    project("tag", "set", "t", "a", "--reason", "r")
    for folder in ("x", "y"):
        project.write(f".kenning/wiki/{folder}/a.md", folder)
    file.unlink()
    assert project("load", "tag", "t")["pages"] == []


def test_what_was_attached_to_a_deleted_file_can_be_cleared_away(project, file):
    judged = ["--reason", "r", "--provenance", "agent-observed"]
    project.put("b", "x")
    project("weight", "set", "page", "a", "--value", 1, *judged)
    project("weight", "feedback", "page", "a", "--query", "q1", "--signal", "relevant", *judged)
    project("tag", "set", "t", "a", "--reason", "r")
    for type in ("REFINES", "CAUSES"):
        project("graph", "relation", "set", "b", type, "a", "--confidence", 1, *judged)
    file.unlink()
    [id] = [target for code, _, target in project.issues() if code == "retrieval_weight_orphan"]
    assert project("weight", "clear", "page", id, *judged[2:])["removed"]
    assert project("weight", "feedback-clear", "page", "a", "--query", "q1", *judged[2:])["removed"]
    assert project("tag", "remove", "t", "a")["action"] == "removed"
    project("graph", "relation", "retract", "b", "REFINES", "a", "--reason", "gone")
    project("graph", "relation", "retract", "b", "CAUSES", id, "--reason", "gone")
    assert project("graph", "relation", "list")["relations"] == []
    assert project.code("weight", "clear", "page", "a", *judged[2:]) == "page_not_found"
