"""Citations follow their lines through a real repository, and stale ones show what is there."""

import shutil
from pathlib import Path
from textwrap import indent

import pytest

from kenning.model.entities import Fact
from kenning.sources.freshness import FreshnessChecker
from kenning.sources.tracking import tracker
from kenning.sources.tracking.work_tree import WorkTree
from kenning.text import fences
from kenning.workspace.caller import Caller
from kenning.workspace.discovery import project_location
from kenning.workspace.workspace import Workspace
from tests.support import hooks
from tests.support.team import in_turn

pytestmark = pytest.mark.usefixtures("index_on_demand")

RETRY = "def retry(call):\n    for attempt in range(3):\n        if call():\n            break\n"
EDITED = RETRY.replace("3", "5")
REST = "".join(f"\n\ndef other_{number}():\n    return {number}\n" for number in range(4))
CLAIM = "Calls are retried three times"


def commit(project):
    project.git("add", "--all")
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


def test_a_fact_is_given_for_the_file_that_its_definition_moved_to(repo):
    cite(repo)
    repo.write("src/util.py", RETRY)
    assert repo("recall", "--file", "src/util.py")["items"] == []  # so far it is a copy
    repo.write("src/net.py", REST)
    (item,) = repo("recall", "--file", "src/util.py")["items"]
    assert (item["text"], item["place"]) == (CLAIM, "src/util.py:1-4")
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(repo.root / "src/util.py")}}
    assert CLAIM in hooks.told(repo, "PreToolUse", **edit)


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


def test_a_teammates_quote_is_followed_through_my_own_history(team):
    one, two = team.join("one"), team.join("two")
    method = "class Client:\n" + indent(RETRY, "    ")
    for clone in (one, two):
        clone.write("src/net.py", method + REST)
    commit(two)
    one.shared(CLAIM, "--cite", "src/net.py::retry")
    in_turn(one, two)
    assert state(two) == ("current", "src/net.py:2-5")
    two.write("src/net.py", REST)
    two.write("src/client.py", "\n" + method.replace("    ", "  "))
    assert state(two) == ("moved", "src/client.py:3-6")


def test_a_definition_is_cited_by_its_name(project):
    text = "class A:\n    @cached\n    def get(self): ...\n    def put(self): ...\n"
    project.write("a.py", text + "class B:\n    def get(self): ...\n")
    project.write("broken.py", "def get(:\n")
    project.write("notes.txt", "get\n")
    for name, lines in [("A.get", [2, 3]), ("put", [4, 4]), ("B", [5, 6])]:
        fact = project.remember(f"It has {name}", "--cite", f"a.py::{name}")
        assert fact["citations"][0]["lines"] == lines

    def refusal(reference):
        error = project.error("remember", CLAIM, "--cite", reference)
        assert error["code"] == "invalid_citation"
        return f"{error['message']} {error['hint']}"

    assert "A.get (a.py:2-3), B.get (a.py:6-6)" in refusal("a.py::get")
    assert "Did you mean A.put?" in refusal("a.py::puts")
    assert "doesn't parse" in refusal("broken.py::get")
    assert "Cite its lines" in refusal("notes.txt::get")


def test_stale_evidence_shows_the_lines_that_differ_where_there_is_room(repo):
    steps = "".join(f"    step({number})\n" for number in range(20))
    repo.write("src/net.py", RETRY + steps)
    fact = repo.person("remember", CLAIM, "--cite", "src/net.py::retry", "--kind", "rule")["fact"]
    repo.write("src/net.py", "\n" + EDITED + steps)
    now = "Now at src/net.py:2-25:\n3: for attempt in range(5):\n"
    whole = repo("recall", "retried", "--limit", 1)
    assert now in repo.run("recall", "retried").out
    assert "3: for attempt in range(5):" in repo.run("read", fact["id"]).out
    rules, data = hooks.start(repo).split(fences.CLOSE_RULES)
    assert "EVIDENCE CHANGED" in rules and "range(5)" not in rules and now in data
    [item] = repo.recall("retried", "--limit", 1, "--budget", whole["tokens"] - 1)
    assert (item["freshness"], item.get("now")) == ("changed", None)
    repo.write("src/net.py", "import os\n")
    assert (
        "gone. In their place, at src/net.py:1:\n1: import os" in repo.run("recall", "retried").out
    )


def test_what_stands_there_now_is_masked_and_never_from_a_private_file(repo, home):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    cite(repo)
    repo.write("src/net.py", RETRY.replace("call()", f"call('{token}')"))
    for _ in range(2):
        [now] = repo.recall("retried")[0]["now"]
        assert "call('[secret]')" in now["text"]
    assert b"attempt" not in b"".join(map(Path.read_bytes, (repo.store / "tracking").iterdir()))
    repo.write(".gitignore", "src/\n")
    assert repo.recall("retried")[0]["now"] == [{"path": "src/net.py", "lines": [1, 4]}]
    (repo.root / ".gitignore").unlink()
    (home / "private.py").write_text(EDITED)
    (repo.root / "src/net.py").unlink()
    (repo.root / "src/net.py").symlink_to(home / "private.py")
    assert "range(5)" not in repo.run("recall", "retried").out


def test_a_role_is_shown_no_text_of_a_file(repo):
    id = cite(repo)
    repo.write("src/net.py", EDITED + REST)
    with Workspace(Caller(str(repo.root))) as workspace:
        [citation] = workspace.view.get(Fact, id).citations
        view = workspace.view.of_role(None)
        checker = FreshnessChecker(view, workspace.location)
        assert checker.follow(citation) == ("changed", "src/net.py", (1, 4), EDITED.rstrip())
        view.role = "reviewer"  # as one that has been granted the stored source
        assert (checker.follow(citation).text, checker.present_text(citation)) == (None, None)


def test_an_answer_is_kept_and_erasing_clears_it(repo, monkeypatch):
    monkeypatch.setattr(tracker, "_WATCH_SECONDS", 10**10)
    cite(repo)
    repo.write("src/net.py", REST)
    assert state(repo)[0] == "changed"
    with monkeypatch.context() as patch:
        patch.setattr(tracker.Tracker, "_work_out", None)
        assert state(repo)[0] == "changed"
    repo.write("src/quokka_calls.py", RETRY)
    assert state(repo) == ("moved", "src/quokka_calls.py:1-4")
    repo.person("erase", repo.remember("The quokka_calls are ours")["id"], "--yes")
    assert b"quokka_calls" not in repo.stored_bytes()


def test_a_store_that_cannot_keep_answers_still_gives_them(repo):
    cite(repo)
    (repo.store / "tracking").write_text("in the way")
    repo.git("mv", "src/net.py", "src/_net.py")
    assert state(repo) == ("moved", "src/_net.py:1-4")
