"""`lint --since` lists what a change makes stale."""

import json

import pytest

from tests.support.team import Clone, git

RETRY = "def retry(call, gateway):\n    for attempt in range(5):\n        call(gateway, attempt)\n"
NET = f"PORT = 8080\nDELAY = 2\n\n\n{RETRY}"


def commit(project, files):
    for name, text in files.items():
        project.write(name, text)
    project.git("add", "--all")
    project.git("commit", "--allow-empty", "-m", "Change")


def stale(project, ref="HEAD"):
    outcome = project.run("lint", "--since", ref)
    issues = json.loads(outcome.out)["issues"]
    assert outcome.status == bool(issues)
    return {issue["statement"]: issue["diff"] for issue in issues}


@pytest.fixture
def repository(team):
    project = team.join("one")
    commit(project, {"net.py": NET})
    project.git("branch", "-M", "main")
    project.shared("The port is 8080", "--cite", "net.py:1")
    project.shared("The delay is 2", "--cite", "net.py:2")
    project.put("retries", "# Retries\n", "--summary", "Five", "--source", "net.py::retry")
    return project


def test_it_lists_only_what_the_change_made_stale(repository):
    earlier = NET.replace("= 2", "= 3")
    commit(repository, {"net.py": earlier})
    assert stale(repository) == {}
    repository.write("net.py", "import os\n" + NET.replace("= 2", "= 4").replace("8080", "9090"))
    diff = "--- a/net.py\n+++ b/net.py\n@@ -1 +2 @@\n-PORT = 8080\n+PORT = 9090"
    assert stale(repository) == {"The port is 8080": diff}
    repository.git("add", "net.py")
    assert list(stale(repository)) == ["The port is 8080"]
    assert len(stale(repository, "HEAD~1")) == 2
    repository.write("net.py", earlier)  # the edit is still staged
    assert stale(repository) == {"The port is 8080": diff}


def test_a_move_is_no_change_and_is_followed_afterwards(repository):
    commit(repository, {"net.py": NET.replace(RETRY, ""), "retrying.py": RETRY})
    repository.git("mv", "net.py", "settings.py")
    assert stale(repository, "HEAD~1") == {}
    commit(repository, {})
    repository.write("retrying.py", RETRY.replace("5", "7"))
    assert "+    for attempt in range(7):" in stale(repository)["Retries: Five"]
    repository("page", "confirm", "retries")
    assert stale(repository) == {}
    repository.git("rm", "settings.py")
    assert len(stale(repository)) == 2


def test_a_branch_answers_for_its_own_commits_only(repository):
    repository.git("branch", "feature")
    commit(repository, {"other.py": "LIMIT = 3\n"})
    repository.remember("The limit is 3", "--cite", "other.py:1")
    repository.git("checkout", "feature")
    commit(repository, {"new.py": "SIZE = 10\n"})
    repository.remember("The size is 10", "--cite", "new.py:1")
    commit(repository, {"new.py": "SIZE = 20\n"})
    assert list(stale(repository, "main")) == ["The size is 10"]


def test_a_fresh_clone_needs_only_the_memory_branch(team, repository):
    long = "def total():\n" + "".join(f"    part_{n} = compute({n}) + 1000000\n" for n in range(90))
    commit(repository, {"long.py": long})
    repository.shared("The total has 90 parts", "--cite", "long.py::total")
    repository.git("push", "origin", "main")
    repository.sync()
    git(team.folder, "clone", "--quiet", "--branch", "main", team.remote, "ci")
    ci = Clone(team.folder / "ci", *team._fixtures)
    assert stale(ci, "origin/main") == {}
    changed = NET.replace("8080", "80").replace("5", "7")
    commit(ci, {"net.py": changed, "long.py": long.replace("compute(89)", "0")})
    expected = ["Retries: Five", "The port is 8080", "The total has 90 parts"]
    assert sorted(stale(ci, "origin/main")) == expected
    assert not ci.in_tree.exists()
    for command in ("init", "sync"):
        ci(command)
        assert sorted(stale(ci, "origin/main")) == expected


def test_bad_input_is_an_error_that_says_what_to_do(team, repository, project):
    assert project.code("lint", "--since", "HEAD") == "repository_not_found"
    for ref in ("nowhere", "--all", "", "HEAD..HEAD"):
        assert "knows no commit" in repository.error("lint", f"--since={ref}")["message"]
    commit(repository, {})
    git(team.folder, "clone", "--quiet", "--depth=1", repository.root.as_uri(), "shallow")
    shallow = Clone(team.folder / "shallow", *team._fixtures)
    assert "--unshallow" in shallow.error("lint", "--since", "HEAD~1")["hint"]
    assert "git fetch origin memory" in shallow.error("lint", "--since", "HEAD")["hint"]
