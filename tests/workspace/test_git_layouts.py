"""Repositories that aren't a plain `.git` folder with loose refs."""

import subprocess

import pytest

from kenning.workspace.checkout import find_checkout
from kenning.workspace.discovery import project_location


def init_reftable(project):
    try:
        project.git("init", "--ref-format=reftable", "-b", "trunk")
    except subprocess.CalledProcessError:
        pytest.skip("this Git has no reftable")


def add_submodule(project, tmp_path):
    library = tmp_path / "library"
    project.git("init", library)
    project.git("-C", library, "commit", "--allow-empty", "-m", "Begin")
    project.git("init")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library, "lib")


def test_a_reftable_repository_tells_its_branch_and_whether_it_was_cloned(bare, tmp_path):
    init_reftable(bare)
    bare.git("commit", "--allow-empty", "-m", "Begin")
    bare.git("worktree", "add", "-b", "side", tmp_path / "side")
    bare.git("clone", "--ref-format=reftable", ".", tmp_path / "copy")
    found = [find_checkout(str(top)) for top in (bare.root, tmp_path / "side", tmp_path / "copy")]
    assert [checkout.branch for checkout in found] == ["trunk", "side", "trunk"]
    assert [checkout.is_clone for checkout in found] == [False, False, True]


def test_worktrees_share_the_store_of_a_repository_with_a_separate_git_folder(bare, tmp_path):
    (tmp_path / "modules").mkdir()
    bare.git("init", "--separate-git-dir", tmp_path / "modules" / "app.git")
    bare.git("commit", "--allow-empty", "-m", "Begin")
    bare.git("worktree", "add", tmp_path / "side")
    bare("init")
    assert not find_checkout(str(bare.root)).is_submodule
    main, side = project_location(str(bare.root)), project_location(str(tmp_path / "side"))
    assert (side.folder, side.home) == (main.folder, str(bare.root))


@pytest.mark.parametrize("place", ["outside", "inside"])
def test_a_submodules_worktree_uses_the_store_that_the_submodule_does(bare, tmp_path, place):
    add_submodule(bare, tmp_path)
    worktree = tmp_path / place if place == "outside" else bare.root / "inside"
    bare.git("-C", "lib", "worktree", "add", worktree)
    bare("init")
    assert project_location(str(worktree)).folder == project_location(str(bare.root)).folder
    bare.remember("The library is vendored")
    assert bare.at(worktree).texts("vendored") == ["The library is vendored"]


def test_a_store_made_in_a_submodules_worktree_belongs_to_the_submodule(bare, tmp_path):
    add_submodule(bare, tmp_path)
    bare.git("-C", "lib", "worktree", "add", tmp_path / "side")
    bare.at(tmp_path / "side")("init")
    side, main = project_location(str(tmp_path / "side")), project_location(str(bare.root / "lib"))
    assert (side.folder, side.home) == (main.folder, str(bare.root / "lib"))
