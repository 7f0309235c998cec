"""Citations follow their lines through a real repository, and stale ones show what is there."""

import shutil

import pytest

from kenning.sources.tracking.work_tree import WorkTree
from kenning.workspace.discovery import project_location

pytestmark = pytest.mark.usefixtures("index_on_demand")

RETRY = "def retry(call):\n    for attempt in range(3):\n        if call():\n            break\n"
EDITED = RETRY.replace("3", "5")
REST = "".join(f"\n\ndef other_{number}():\n    return {number}\n" for number in range(4))
CLAIM = "Calls are retried three times"


def commit(project):
    project.git("add", "--all", "--", ".", ":!.kenning")
    project.git("commit", "-qm", "Change")


@pytest.fixture
def repo(project):
    project.git("init", "-qb", "main")
    project.write("src/net.py", RETRY + REST)
    commit(project)
    return project


def cite(project, reference="src/net.py:1-4"):
    return project.remember(CLAIM, "--cite", reference)["id"]


def state(project):
    (item,) = (item for item in project.recall("retried") if item["type"] == "fact")
    return item["freshness"], item["place"]


def test_renames_are_followed_whether_committed_staged_or_neither(repo):
    cite(repo)
    repo.git("mv", "src/net.py", "src/_net.py")
    assert state(repo) == ("moved", "src/_net.py:1-4")
    commit(repo)
    (repo.root / "src").rename(repo.root / "lib")
    assert state(repo) == ("moved", "lib/_net.py:1-4")
    tree = WorkTree(project_location(str(repo.root)))
    assert tree.present_name("src/net.py") == "lib/_net.py"
    assert tree.former_names("lib/_net.py") == ["src/_net.py", "src/net.py"]
    assert tree.present_name("src/never.py") is None
    repo.write("lib/_net.py", EDITED + REST)
    assert state(repo) == ("changed", "src/net.py:1-4")


def test_a_function_is_found_once_it_is_pasted_into_another_file(repo):
    repo.write("src/util.py", "import os\n")
    repo.write("src/net.py", "# not committed\n" + RETRY + REST)
    cite(repo, "src/net.py:2-5")
    repo.write("src/net.py", REST)
    assert state(repo)[0] == "changed"
    repo.write("src/util.py", "import os\n" + RETRY.replace("    ", "  "))
    assert state(repo) == ("moved", "src/util.py:2-5")
    commit(repo)
    shutil.rmtree(repo.store / "tracking")
    assert state(repo) == ("moved", "src/util.py:2-5")
    repo.write("src/util.py", "import os\n" + EDITED)
    assert state(repo)[0] == "changed"


def test_a_copy_is_no_proof(repo):
    repo.write("src/twin.py", RETRY)
    repo.write("src/net.py", RETRY + REST + "\n")
    commit(repo)
    cite(repo)
    repo.write("vendor/net.py", RETRY + REST)
    repo.write("tests/test_net.py", RETRY)
    repo.write("src/net.py", REST)
    assert state(repo)[0] == "changed"
    repo.git("mv", "src/twin.py", "src/renamed_twin.py")
    assert state(repo)[0] == "changed"
    repo.write("src/copy.py", RETRY)
    repo.write("src/heir.py", EDITED)
    assert state(repo)[0] == "changed"
    repo.write("src/net.py", EDITED + REST)
    (repo.root / "src/heir.py").unlink()
    assert state(repo)[0] == "changed"


def test_a_move_is_followed_after_history_is_rewritten_and_in_each_worktree(repo):
    cite(repo)
    repo.git("worktree", "add", "-q", "../other")
    repo.write("src/net.py", REST)
    repo.write("src/again.py", RETRY)
    repo.git("add", "src")
    repo.git("commit", "-qm", "Squashed", "--amend")
    assert state(repo.at("../other")) == ("current", "src/net.py:1-4")
    assert state(repo) == ("moved", "src/again.py:1-4")


def test_without_history_only_a_whole_file_is_followed(repo):
    cite(repo)
    (repo.root / "src/net.py").unlink()
    repo.write("src/part.py", RETRY)
    repo.git("checkout", "-q", "--orphan", "fresh")
    commit(repo)
    repo.git("branch", "-D", "main")
    repo.git("reflog", "expire", "--expire=now", "--all")
    assert state(repo)[0] == "missing"
    repo.write("src/whole.py", RETRY + REST)
    assert state(repo) == ("moved", "src/whole.py:1-4")


def test_without_git_lines_are_compared_in_their_own_file(project):
    project.write("src/net.py", RETRY + REST)
    cite(project)
    project.write("src/net.py", "\n" + RETRY.replace("    ", "\t") + REST)
    assert state(project) == ("moved", "src/net.py:2-5")
    (project.root / "src/net.py").rename(project.root / "src/other.py")
    assert state(project)[0] == "missing"
