"""A folder of people's own notes as the working copy."""

import subprocess

from tests.support.projects import Notes


def test_adoption_changes_nothing_and_skips_what_git_ignores(notes):
    files = {
        "docs/a.md": b"\xef\xbb\xbf# A\r\n[[b]]",
        "docs/b.md": "x",
        "docs/node_modules/c.md": "x",
        "docs/out/d.md": "x",
    }
    for name, content in (files | {".gitignore": "out/\n"}).items():
        notes.write(name, content)
    notes.git("init")
    before = notes.files()
    assert notes("init", "--pages", "docs", "--dry-run")["adopted"]["pages"] == 2
    assert not notes.store.exists() and not notes.in_tree.exists()
    assert notes("init", "--pages", "docs")["adopted"]["pages"] == 2
    assert not notes("init")["created"]
    assert notes.code("undo") == "nothing_to_undo"
    assert notes.files() == before
    assert notes.at("docs").run("find", "-f", "keys").out == "b\na\n"


def test_new_links_look_like_the_old_ones(notes):
    notes.adopt({"a.md": "# A\n\n[x](b.md)\n\n## Part\n", "b.md": ""})(
        "extract", "a", "--block", "2"
    )
    assert "[Part](part.md)" in notes.read("a")


def test_an_iwe_workspace_needs_no_set_up(notes):
    config = 'version = 3\n[library]\npath = "notes"\nfrontmatter_document_title = "name"\n'
    notes.write(".iwe/config.toml", config)
    notes.write("notes/a.md", "---\nname: Named\n---\n# Heading\n")
    assert notes.at("notes").run("tree").out == "- [Named](a)\n"
    assert (notes.root / ".iwe/config.toml").read_text() == config
    assert notes.store.exists()


def test_a_workspace_that_cannot_be_used_is_refused_untouched(notes):
    for config, words in [
        ('format = "djot"', "djot"),
        ("[markdown]\nrefs_extenson = ''", "[markdown] has no key 'refs_extenson'"),
        ("[workspace]\npath = '..'", "leads outside"),
    ]:
        notes.write(".iwe/config.toml", config)
        assert words in notes.error("init")["message"]
        assert words in notes.error("find")["message"]
        assert not notes.store.exists() and not notes.in_tree.exists()


def test_adoption_never_hides_pages(project):
    project.put("a", "text")
    assert project.code("init", "--pages", ".") == "pages_exist"


def test_outside_changes_have_history_and_can_be_undone(notes):
    files = notes.adopt({"a.md": "one\n", "b.md": "two\n"}).files()
    (notes.root / "a.md").rename(notes.root / "c.md")
    (notes.root / "b.md").unlink()
    [absorbed] = notes("log", "--limit", "1")["operations"]
    assert len(notes("history", "c")["versions"]) == 2
    notes("undo", absorbed["id"])
    assert notes.files() == files


def test_branches_merges_and_worktrees(notes, capsys, monkeypatch):
    notes.git("init", "-b", "main")
    notes.adopt({"a.md": "# A\n\nheron\n"})
    notes.git("add", ".")
    notes.git("commit", "-m", "one")
    notes.git("worktree", "add", "-b", "side", "../side")
    side = Notes(notes.root.parent / "side", capsys, monkeypatch)
    side("update", "-k", "a", "--replace-text", "{$text: heron, to: otter}")
    side("create", "b", "-c", "# B\n")
    side.git("add", ".")
    side.git("commit", "-m", "two")
    assert notes.keys("find") == ["a"]
    assert (notes.keys("find", "--lexical", "otter"), side.keys("find", "--lexical", "otter")) == (
        [],
        ["a"],
    )
    assert notes.code("undo") == "not_your_write"
    notes.git("checkout", "--detach", "side")
    assert notes.keys("find") == ["a", "b"]
    notes.git("checkout", "main")
    assert notes.keys("find") == ["a"]
    assert notes.git("status", "--porcelain").stdout == ""
    notes("update", "-k", "a", "--replace-text", "{$text: heron, to: stoat}")
    notes.git("commit", "-am", "three")
    try:
        notes.git("merge", "side")
    except subprocess.CalledProcessError:
        conflicted = notes.read("a")
    assert ("merge_conflict", "a", None) in notes.issues()
    assert notes.code("update", "-k", "a", "--set", "x=1") == "merge_in_progress"
    assert notes.read("a") == conflicted
    notes.git("merge", "--abort")
    assert notes.keys("find", "--lexical", "stoat") == ["a"]
    assert side.git("status", "--porcelain").stdout == ""


def test_no_page_is_written_where_the_next_scan_would_lose_it(notes):
    notes.git("init")
    notes.write(".gitignore", "*.draft.md\n!kept.draft.md\n/docs/out/\n")
    notes.write("docs/a.md", "# A\n")
    notes("init", "--pages", "docs")
    files = notes.files()
    for key in ("b.draft", "out/b", "node_modules/b"):
        assert notes.code("create", key, "-c", "# B") == "invalid_slug"
        assert notes.code("rename", "a", key) == "invalid_slug"
    assert notes.files() == files
    notes("rename", "a", "sub/out/kept.draft")
    assert notes.keys("find") == ["sub/out/kept.draft"]


def test_a_path_names_its_page_and_a_mistyped_key_is_named(notes):
    path = notes.write("docs/a.md", "# A\n")
    notes("init", "--pages", "docs")
    assert notes.keys("retrieve", "-k", "docs/a.md") == notes.keys("find", "-k", str(path)) == ["a"]
    for flag in ("-k", "--included-by"):
        outcome = notes.run("count", flag, "b")
        assert (outcome.out, outcome.err) == ("0\n", "warning: there is no document 'b'\n")


def test_a_file_that_cannot_be_read_is_named_when_it_is_first_seen(notes):
    notes.write("old.md", b"\0\1\xff\0\0")
    assert "old.md is left out" in notes("init", "--pages", ".")["warnings"][0]
    notes.write("new.md", b"\0\1\xff\0\0")
    assert [notes.run("count").err.count("is left out") for _ in range(2)] == [1, 0]
