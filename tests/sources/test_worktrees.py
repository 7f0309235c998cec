"""Worktrees share the revisions of identical files, and `gc` clears what a removed one left."""

import shutil

import pytest

FILES = {"src/net.py": "retries = 5\n", "src/db.py": "pool = 3\n", "docs/a.md": "Herons nest.\n"}


@pytest.fixture
def main(bare):
    bare.git("init", "-b", "main")
    for name, text in FILES.items():
        bare.write(name, text)
    bare.git("add", ".")
    bare.git("commit", "-m", "Begin")
    bare("init")
    return bare


def worktree(main, name):
    main.git("worktree", "add", f"../{name}")
    return main.at(f"../{name}")


def remove(main, name):
    main.git("worktree", "remove", "--force", f"../{name}")


def revisions(project, path):
    return len(project("history", path)["versions"])


def test_an_identical_worktree_records_nothing_for_each_file(main):
    main("add", ".")
    side = worktree(main, "side")
    side.write("src/db.py", "pool = 4\n")  # of the same size
    added = side("add", ".")
    assert (added["created"], added["duplicates"]) == (1, 2)
    assert (revisions(side, "src/net.py"), revisions(side, "src/db.py")) == (1, 2)
    assert (main.texts("pool"), side.texts("pool")) == (["pool = 3"], ["pool = 4"])
    assert side("add")["duplicates"] == 3


@pytest.mark.parametrize("first", ["main", "side"])
def test_a_shared_file_stays_as_it_was_added_when_another_worktree_changes_it(main, first):
    side, third = worktree(main, "side"), worktree(main, "third")
    owner, sharer = (main, side) if first == "main" else (side, main)
    for project in (owner, sharer, third):
        project("add", ".")
    sharer.remember("There are five", "--cite", "src/db.py:1")
    owner.write("src/net.py", "retries = 9\n")
    (owner.root / "docs/a.md").unlink()
    owner("add")
    assert (owner.texts("retries"), owner.texts("herons")) == (["retries = 9"], [])
    for project in (sharer, third):
        assert project.texts("retries") == ["retries = 5"]
        assert project.texts("herons") == ["Herons nest."]
    owner("undo")
    assert owner.texts("retries") == sharer.texts("retries") == ["retries = 5"]
    third.write("src/net.py", "retries = 7\n")
    third("source", "add", "src/net.py")
    assert (sharer.texts("retries"), third.texts("retries")) == (["retries = 5"], ["retries = 7"])
    assert sharer.recall("five")[0]["freshness"] == "current"


def test_a_worktree_follows_the_newest_outside_the_folders_that_it_added(main):
    main("add", ".")
    side = worktree(main, "side")
    side("add", "docs")
    main.write("src/net.py", "retries = 9\n")
    main("add")
    assert side.texts("retries") == ["retries = 9"]


def test_a_draft_that_was_staged_earlier_leaves_a_worktree_its_file(main):
    main("add", ".")
    main("changeset", "begin", "later")
    main.write("src/net.py", "retries = 9\n")
    main("--changeset", "later", "source", "add", "src/net.py")
    side = worktree(main, "side")
    side("add", ".")
    main("changeset", "commit", "later")
    assert (main.texts("retries"), side.texts("retries")) == (["retries = 9"], ["retries = 5"])


@pytest.mark.sqlite
def test_gc_frees_what_only_a_removed_worktree_had(main):
    main("add", ".")
    side, other = worktree(main, "side"), worktree(main, "other")
    side.write("src/net.py", "retries = 'zebracorn'\n")
    side.write("src/scratch.py", "stoat = 'quillback'\n")
    side.write("src/cited.py", "otter = 1\n")
    side.write("src/merged.py", "plover = 1\n")
    other.write("src/db.py", "pool = 8\n")
    for project in (other, side):
        project("add", ".")
    side.remember("There is one swimmer", "--cite", "src/cited.py:1")
    main.write("src/merged.py", "plover = 1\n")
    shutil.rmtree(side.root)
    assert main("gc")["bytes"] == 0  # it may only have been moved
    main.git("worktree", "prune")
    planned = main("gc", "--dry-run")
    assert b"zebracorn" in main.stored_bytes()
    assert main("gc") == planned | {"dry_run": False}
    assert (planned["worktrees"], planned["old_versions"]) == (1, 2)
    assert b"zebracorn" not in main.stored_bytes() and b"quillback" not in main.stored_bytes()
    assert (main.texts("retries"), other.texts("retries")) == (["retries = 5"], ["retries = 5"])
    assert (main.texts("stoat"), main.texts("plover")) == ([], ["plover = 1"])
    assert other.texts("pool") == ["pool = 8"]
    assert main.recall("swimmer")[0]["freshness"] == "missing"
    assert main("gc")["worktrees"] == 0
    assert main("doctor")["ok"]
    main.write("src/scratch.py", "stoat = 'quillback'\n")
    main("add")
    assert main.texts("stoat") == ["stoat = 'quillback'"]


@pytest.mark.sqlite
def test_gc_keeps_what_another_worktree_shares_and_a_file_that_was_added_by_name(main):
    side = worktree(main, "side")
    side.write("paper.md", "Plovers migrate.\n")
    side("add", "src", "paper.md")
    main("add", "src")
    remove(main, "side")
    assert main("gc")["bytes"] == 0
    assert (main.texts("pool"), main.texts("plovers")) == (["pool = 3"], ["Plovers migrate."])


@pytest.mark.sqlite
def test_gc_frees_a_file_that_other_worktrees_only_knew_to_be_missing(main):
    side = worktree(main, "side")
    side.write("src/scratch.py", "stoat = 'quillback'\n")
    side.write("src/cited.py", "otter = 1\n")
    side("add", ".")
    side.remember("There is one swimmer", "--cite", "src/cited.py:1")
    assert main("add", ".")["removed"] == 2
    remove(main, "side")
    assert main("gc")["old_versions"] == 1
    assert b"quillback" not in main.stored_bytes()
    assert main.recall("swimmer")[0]["freshness"] == "missing"
    assert (main.texts("pool"), main.texts("otter")) == (["pool = 3"], [])
    assert main("doctor")["ok"]
    main.write("src/scratch.py", "stoat = 'quillback'\n")
    main("add")
    assert main.texts("stoat") == ["stoat = 'quillback'"]


@pytest.mark.sqlite
def test_gc_keeps_the_old_versions_that_another_worktree_once_shared(main):
    side = worktree(main, "side")
    side.write("src/db.py", "pool = 'zebracorn'\n")
    side("add", ".")
    main("add", ".")
    main.write("src/net.py", "retries = 9\n")
    (main.root / "docs/a.md").unlink()
    main("add")
    remove(main, "side")
    assert main("gc")["old_versions"] == 1
    assert b"zebracorn" not in main.stored_bytes()
    assert (main.texts("retries"), main.texts("herons")) == (["retries = 9"], [])
    main("undo")
    assert (main.texts("retries"), main.texts("herons")) == (["retries = 5"], ["Herons nest."])


@pytest.mark.sqlite
def test_gc_keeps_what_a_worktree_shares_while_only_its_mount_point_is_there(main):
    side, mounted = worktree(main, "side"), worktree(main, "mounted")
    for project in (side, mounted):
        project.write("src/new.py", "plover = 1\n")
        project("add", ".")
    remove(main, "side")
    disk = mounted.root.rename(mounted.root.with_name("disk"))
    mounted.root.mkdir()
    assert main("gc")["bytes"] == 0
    mounted.root.rmdir()
    disk.rename(mounted.root)
    assert mounted.texts("plover") == ["plover = 1"]


@pytest.mark.sqlite
def test_gc_frees_the_pages_of_a_removed_worktree(main):
    main("init", "--pages", "docs")
    side = worktree(main, "side")
    side.put("b", "The zebracorn grazes.\n")
    side("tag", "set", "beasts", "b", "--reason", "It is one")
    before = set(main.store.glob("local-*.db"))
    remove(main, "side")
    assert main("gc")["worktrees"] == 1
    assert b"zebracorn" not in (main.store / "kenning.db").read_bytes()
    assert len(before - set(main.store.glob("local-*.db"))) == 1
    assert main.texts("herons") != []
    assert main("doctor")["ok"]
