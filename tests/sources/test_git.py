"""Git is followed by the hooks, and each commit is shown once, with what became of it."""

import os
import shutil
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest

from kenning.sources.capture.controls import Controls, Pause
from tests.support.hooks import prompt, reply

LONG_AGO = "2021-03-04T05:06:07+00:00"


@pytest.fixture
def repo(project):
    project.git("init", "-b", "main")
    commit(project, "Begin", "README.md")
    return project


def commit(project, message, file, *flags):
    project.write(file, message)
    project.git("add", file)
    project.git("commit", "-m", message, *flags)
    return head(project)


def head(project):
    return project.git("rev-parse", "HEAD").stdout.strip()


def stop(project, **fields):
    assert reply(project, "Stop", **fields) is None


def hashes(project, query):
    return [item["commit"]["hash"] for item in project.recall(query) if item.get("commit")]


@pytest.fixture
def git_calls(repo, tmp_path, monkeypatch):
    """Put a `git` on the PATH that notes each call, and return the file of notes."""
    if os.name == "nt":
        pytest.skip("needs a shell")
    spy, calls = tmp_path / "spy" / "git", tmp_path / "calls"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >> {calls}\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy.parent}{os.pathsep}{os.environ['PATH']}")
    return calls


def test_a_hook_takes_new_commits_and_runs_no_git_while_nothing_moves(repo, git_calls):
    made = commit(repo, "Cap retries at five", "retry.py")
    stop(repo)
    assert f"[commit {made[:7]} | test | " in repo.text("recall", "retries")
    git_calls.unlink()
    stop(repo)
    assert not git_calls.exists()
    assert repo("backfill")["turns"] == 0
    assert repo("add", ".git")["created"] == 0


def test_a_commit_is_found_by_its_hash(repo):
    made = commit(repo, "Cap retries at five", "retry.py")
    stop(repo)
    for name in (made[:7], made[:9].upper(), made, f"why did we make {made[:8]}?"):
        assert hashes(repo, name)[0] == made[:7]
    assert "Cap retries" in prompt(repo, f"please look at {made} and port it to the old client")


def test_a_revert_shows_until_it_is_reverted_itself(repo):
    made = commit(repo, "Cap retries at five", "retry.py")
    stop(repo)
    repo.git("revert", "--no-edit", "HEAD")
    flag = f"REVERTED by {head(repo)[:7]}"
    stop(repo)
    assert flag in repo.text("recall", made)
    assert flag in repo.text("recall", "", "--file", "retry.py")
    assert flag in prompt(repo, f"what was {made[:7]}")
    assert flag in repo.text("evidence", "source", repo.recall(made)[0]["id"])
    repo.git("revert", "--no-edit", "HEAD")
    stop(repo)
    assert not repo.recall(made)[0]["commit"].get("reverted_by")


def test_a_rebased_commit_counts_once_and_stays_reverted(repo):
    repo.git("switch", "-c", "work")
    old = commit(repo, "Cap retries", "retry.py")
    repo.git("revert", "--no-edit", "HEAD")
    stop(repo)
    repo.git("switch", "main")
    commit(repo, "Add a licence", "LICENSE")
    repo.git("rebase", "main", "work")
    stop(repo)
    revert, new = repo.git("log", "-2", "--format=%H").stdout.split()
    assert sorted(hashes(repo, "retries")) == sorted([new[:7], revert[:7]])
    found = repo.recall(old)[0]["commit"]
    assert (found["hash"], found["reverted_by"]) == (new[:7], revert[:7])


def test_an_amended_commit_counts_once(repo):
    commit(repo, "Cap retries", "retry.py")
    stop(repo)
    repo.git("commit", "--amend", "-m", "Cap retries at five")
    stop(repo)
    assert repo.texts("retries") == ["Cap retries at five"]


@pytest.mark.parametrize("message", [(), ("-m", "Retry (#7)\n\n* Cap retries\n\n* Log retries")])
def test_a_squash_stands_for_its_commits_but_not_for_older_namesakes(repo, message):
    namesake = commit(repo, "Log retries", "log.py", "--date", LONG_AGO)
    repo.git("switch", "-c", "work")
    first = commit(repo, "Cap retries", "retry.py")
    repo.write("log.py", "more")
    repo.git("commit", "-am", "Log retries")
    stop(repo)
    repo.git("switch", "main")
    repo.git("merge", "--squash", "work")
    repo.git("commit", "--no-edit", *message)
    stop(repo)
    assert sorted(hashes(repo, "retries")) == sorted([namesake[:7], head(repo)[:7]])
    assert hashes(repo, first)[0] == first[:7]
    repo.git("branch", "-D", "work")
    stop(repo)
    assert hashes(repo, first)[0] == head(repo)[:7]


def reverts(project, query):
    commits = [
        item["commit"] for item in project.recall(query, "--limit", "20") if item.get("commit")
    ]
    return {found["hash"]: found.get("reverted_by") for found in commits}


@pytest.mark.parametrize("names_the_original", [False, True])
def test_a_revert_of_a_cherry_pick_leaves_the_original_in_force(repo, names_the_original):
    repo.git("switch", "-c", "rel")
    commit(repo, "Release", "VERSION")
    repo.git("switch", "main")
    made = commit(repo, "Cap retries at five so that the gateway is never flooded", "retry.py")
    stop(repo)
    repo.git("switch", "rel")
    repo.git("cherry-pick", made)
    copy = head(repo)
    stop(repo)
    assert (hashes(repo, made), hashes(repo, copy)) == ([made[:7]], [copy[:7]])
    assert len(hashes(repo, "retries")) == 1
    repo.git("revert", "--no-edit", made if names_the_original else copy)
    revert = head(repo)
    repo.git("switch", "main")
    stop(repo)
    assert hashes(repo, made)[0] == made[:7]
    assert reverts(repo, "retries").items() >= {made[:7]: None, copy[:7]: revert[:7]}.items()


def test_a_bullet_that_matches_by_chance_is_no_squash(repo):
    repo.git("switch", "-c", "work")
    live = commit(repo, "Fix typo", "README.md", "--date", LONG_AGO)
    stop(repo)
    repo.git("switch", "main")
    other = commit(repo, "Tidy up\n\n- Fix typo", "README.md")
    stop(repo)
    assert sorted(hashes(repo, "typo")) == sorted([live[:7], other[:7]])
    assert hashes(repo, live) == [live[:7]]


def test_an_amendment_can_be_undone_and_redone(repo):
    first = commit(repo, "Cap retries", "retry.py")
    stop(repo)
    repo.git("commit", "--amend", "-m", "Limit retries")
    second = head(repo)
    stop(repo)
    for current in (first, second, first):
        repo.git("reset", "--hard", current)
        stop(repo)
        assert hashes(repo, "retries") == hashes(repo, first) == [current[:7]]
    repo.person("erase", "--text", "Limit retries", "--yes")
    assert hashes(repo, "retries") == [first[:7]]
    logged = repo.operations()
    repo.git("branch", "spare")
    stop(repo)
    assert repo.operations() == logged


def test_a_discarded_revert_does_not_count(repo):
    made = commit(repo, "Cap retries", "retry.py")
    repo.git("revert", "--no-edit", "HEAD")
    revert = head(repo)
    stop(repo)
    repo.git("reset", "--hard", made)
    stop(repo)
    assert reverts(repo, made)[made[:7]] is None
    assert "REVERTED" not in repo.text("evidence", "source", repo.recall(made)[0]["id"])
    repo.git("reset", "--hard", revert)
    stop(repo)
    assert reverts(repo, made)[made[:7]] == revert[:7]


@pytest.mark.parametrize("gives_hash", [True, False])
def test_reverting_a_merge_marks_the_commits_that_it_brought(repo, gives_hash):
    repo.git("switch", "-c", "work")
    brought = [commit(repo, "Cap retries", "retry.py"), commit(repo, "Log retries", "log.py")]
    repo.git("switch", "main")
    kept = commit(repo, "Document retries", "retry.md")
    repo.git("merge", "--no-ff", "work", "-m", "Merge pull request #7 from ada/work\n\nBack off")
    stop(repo)
    repo.git("revert", "--no-edit", "-m", "1", "HEAD")
    if not gives_hash:
        repo.git("commit", "--amend", "-m", 'Revert "Back off"')
    stop(repo)
    marked = {made[:7]: head(repo)[:7] for made in brought}
    assert reverts(repo, "retries") == {kept[:7]: None} | marked
    repo.git("revert", "--no-edit", "HEAD")
    stop(repo)
    assert not any(reverts(repo, "retries").values())


@pytest.mark.parametrize("granularity", ["document", "passage", "all"])
def test_search_counts_copies_once_and_marks_a_reverted_commit(repo, granularity):
    repo.git("switch", "-c", "work")
    commit(repo, "Cap retries\n\nThe gateway floods.", "retry.py")
    stop(repo)
    repo.git("switch", "main")
    commit(repo, "Add a licence", "LICENSE")
    repo.git("rebase", "main", "work")
    stop(repo)
    search = ("search", "gateway", "--granularity", granularity)
    assert [found.get("reverted_by") for found in repo(*search)["results"]] == [None]
    repo.git("revert", "--no-edit", "HEAD")
    stop(repo)
    assert [found["reverted_by"] for found in repo(*search)["results"]] == [head(repo)[:7]]
    assert f"REVERTED by {head(repo)[:7]}" in repo.text(*search)


def test_a_commit_names_the_conversation_that_made_it(repo, tmp_path):
    commit(repo, "Cap retries at five", "retry.py")
    commit(repo, "Log retries by hand", "log.py")
    common = {"sessionId": "s1", "cwd": str(repo.root), "timestamp": datetime.now(UTC).isoformat()}
    call = {"command": "git add -A && git commit -m 'Cap retries at five'"}
    blocks = {
        "assistant": {"type": "tool_use", "id": "t1", "name": "Bash", "input": call},
        "user": {"type": "tool_result", "tool_use_id": "t1", "content": "done"},
    }
    rows = [
        {"type": role, "uuid": role, "message": {"role": role, "content": [block]}} | common
        for role, block in blocks.items()
    ]
    stop(repo, transcript_path=repo.write_rows(tmp_path / "s1.jsonl", rows))
    commits = [item for item in repo.recall("retries") if item.get("commit")]
    assert {item["text"]: item["commit"].get("conversation") for item in commits} == {
        "Cap retries at five": "s1",
        "Log retries by hand": None,
    }
    assert "made in conversation t1.2" in repo.text("recall", "retries")


def test_capture_controls_apply(repo):
    repo.person("capture", "pause")
    commit(repo, "Try the paused idea", "a.py")
    stop(repo)
    repo.person("capture", "resume")
    time.sleep(1)  # Git notes whole seconds
    repo.person("capture", "exclude")
    commit(repo, "Try the later idea", "b.py")
    stop(repo)
    assert repo.texts("idea") == []
    repo.person("capture", "include")
    stop(repo)
    assert repo.texts("idea") == ["Try the later idea"]


def test_an_excluded_folders_commits_wait_until_it_is_included(repo):
    commit(repo, "Draft the merger idea", "deals/merger.md")
    repo.write("deals/zebrafinch.md", "A name")
    repo.git("add", "deals")
    commit(repo, "Tidy the layout idea", "deals.py")
    repo.person("capture", "exclude", "deals")
    stop(repo)
    repo("backfill")
    assert repo.texts("idea") == ["Tidy the layout idea"]
    assert b"zebrafinch" not in repo.stored_bytes()
    repo.person("capture", "include", "deals")
    stop(repo)
    assert len(repo.texts("idea")) == 2


def test_a_discarded_commit_is_marked_until_something_reaches_it(repo):
    made = commit(repo, "Cap retries", "retry.py")
    repo("backfill")
    repo.git("reset", "--hard", "HEAD~")
    stop(repo)
    [item] = repo.recall("retries")
    assert item["commit"]["is_dropped"]
    for command in (
        ["recall", "retries"],
        ["search", "retries"],
        ["evidence", "source", item["id"]],
    ):
        assert "ON NO BRANCH" in repo.text(*command)
    assert "ON NO BRANCH" in repo.text("timeline")
    repo.git("update-ref", "refs/remotes/origin/review", made)
    repo("backfill")
    assert "ON NO BRANCH" not in repo.text("recall", "retries")


def test_a_pause_within_one_second_covers_a_commit_of_that_second():
    controls = Controls((Pause("2026-01-01T10:00:05.200Z", "2026-01-01T10:00:05.600Z"),))
    times = [f"2026-01-01T10:00:0{second}.000Z" for second in (4, 5, 6)]
    assert [controls.was_paused(None, moment) for moment in times] == [False, True, False]


def test_erased_commits_do_not_come_back(repo):
    stop(repo)
    commit(repo, "Mention the codename bluebird", "a.py")
    stop(repo)
    repo.person("erase", "--text", "codename bluebird", "--yes")
    commit(repo, "Cap retries", "retry.py")
    stop(repo)
    assert (repo.texts("bluebird"), repo.texts("retries")) == ([], ["Cap retries"])


def test_an_erased_history_is_no_longer_followed(repo, git_calls):
    stop(repo)
    repo.person("erase", repo.recall("Begin")[0]["id"], "--yes")
    commit(repo, "Cap retries", "retry.py")
    stop(repo)
    git_calls.unlink()
    stop(repo)
    assert (repo.texts("Begin retries"), git_calls.exists()) == ([], False)


def test_the_memory_branch_is_not_history(repo):
    repo.git("switch", "--orphan", "notes")
    repo.write("FORMAT", "kenning memory 1\n")
    repo.git("add", "FORMAT")
    repo.git("commit", "-m", "Share 1 change")
    repo.git("switch", "main")
    assert repo("backfill")["turns"] == 1


@pytest.mark.parametrize("layout", ["--ref-format=reftable", "--separate-git-dir=../apart.git"])
def test_other_layouts_are_followed_from_any_worktree(bare, tmp_path, layout):
    try:
        bare.git("init", layout)
    except subprocess.CalledProcessError:
        pytest.skip("this Git has no reftable")
    bare("init")
    commit(bare, "Cap retries", "retry.py")
    stop(bare)
    bare.git("worktree", "add", "--detach", tmp_path / "side")
    side = bare.at(tmp_path / "side")
    stop(side)
    commit(side, "Log retries", "log.py")
    stop(side)
    assert sorted(bare.texts("retries")) == ["Cap retries", "Log retries"]
    assert bare("backfill")["turns"] == 0
    added = side("add", ".git")
    assert (added["created"], added["duplicates"], added["skipped"]) == (0, 1, [])


def test_a_repository_that_git_distrusts_is_not_read(repo, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    stop(repo)
    assert "safe.directory" in repo("backfill")["skipped"][0]["reason"]
    assert repo.texts("Begin") == []
    repo.git("config", "--global", "safe.directory", repo.root)
    assert repo("backfill")["turns"] == 1


@pytest.mark.parametrize("command", [("add", "docs"), ("source", "add-dir", "docs")])
def test_only_a_clean_tracked_file_is_dated_by_its_last_commit(repo, command):
    commit(repo, "The first plan", "docs/é old.md", "--date", "2020-01-01T00:00:00Z")
    commit(repo, "The old plan", "docs/é old.md", "--date", LONG_AGO)
    commit(repo, "A plan", "docs/edited.md", "--date", LONG_AGO)
    repo.write("docs/edited.md", "The edited plan")
    repo.write("docs/new.md", "The new plan")
    repo(*command)
    dates = {item["text"]: datetime.fromisoformat(item["date"]) for item in repo.recall("plan")}
    assert dates.pop("The old plan") == datetime.fromisoformat(LONG_AGO)
    assert [datetime.now(UTC) - date < timedelta(days=1) for date in dates.values()] == [True] * 2


def test_a_refresh_dates_a_file_that_was_stored_without_its_commits_date(repo):
    repo.add("plan.md", "The old plan")
    commit(repo, "The old plan", "plan.md", "--date", LONG_AGO)
    repo("add")
    assert repo.recall("plan")[0]["date"].startswith("2021-03-04")
    logged = repo.operations()
    repo("add")
    assert repo.operations() == logged
