"""`timeline`, and the questions and the handoff that are answered from episodes."""

from datetime import UTC, datetime, timedelta

import pytest

from kenning.mirrors.index import searcher
from tests.support.hooks import prompt, start
from tests.support.hosts import claude, claude_tool

HERON = "Add exponential backoff to the heron importer"
OTTER = "Migrate the otter dashboard to websockets"
STOAT = "Profile the stoat allocator under contention"


def work(project, session, time, request, file=None, subject=None, branch="main"):
    """The rows of one request and its answer, perhaps with an edit and a commit."""
    common = {"cwd": project.root, "session": session, "time": time, "gitBranch": branch}
    rows = [claude("user", request, **common)]
    if file:
        path = str(project.root / file)
        rows += claude_tool(f"e{time}", "Edit", {"file_path": path}, **common)
    rows.append(claude("assistant", f"Finished, and {session} passes its tests.", **common))
    if subject:
        rows.append(claude("user", "commit", **common))
        command = {"command": f"git commit -m '{subject}'"}
        rows += claude_tool(f"c{time}", "Bash", command, **common)
        rows.append(claude("assistant", "Committed.", **common))
    return rows


def talk(project, session, *rows):
    project("add", project.write_rows(project.root.parent / f"{session}.jsonl", rows))


def commit(project, subject, file, time):
    project.write(file, subject)
    project.git("add", file)
    project.git("commit", "-m", subject, "--date", time)
    return project.git("rev-parse", "--short=7", "HEAD").stdout.strip()


def titles(project, *flags):
    return [episode["title"] for episode in project("timeline", *flags)["episodes"]]


@pytest.fixture
def worked(project):
    project.git("init", "-b", "main")
    project.made = commit(project, "Back off", "src/heron.py", "2026-03-02T10:00:05Z")
    commit(project, "Fix a typo", "README.md", "2026-03-03T02:00:00Z")
    project.git("switch", "-c", "sockets")
    commit(project, "Pin the library", "ui/lock", "2026-03-05T10:00:00Z")
    first = work(project, "a", "2026-03-02T10:00:00Z", HERON, "src/heron.py", "Back off")
    talk(project, "a", *first, *work(project, "a", "2026-03-09T10:00:00Z", STOAT))
    otter = work(project, "b", "2026-03-04T10:00:00Z", OTTER, "ui/otter.js", branch="sockets")
    talk(project, "b", *otter)
    project("backfill", "--host", "git")
    return project


def test_episodes_and_commits_are_listed_once_by_period_file_and_branch(
    worked, set_zone, monkeypatch
):
    monkeypatch.setattr(searcher, "_FIRST_DEPTH_BY_DAY", 2)
    everything = [STOAT, "Pin the library", OTTER, "Fix a typo", HERON]
    assert titles(worked) == everything
    heron = worked("timeline")["episodes"][-1]
    assert (heron["commits"], heron["files"]) == ([worked.made], ["src/heron.py"])
    assert f"[{heron['handle']} | main | heron.py | made {worked.made}] {HERON}" in worked.text(
        "timeline"
    )
    assert titles(worked, "--since", "2026-03-03", "--until", "2026-03-04") == everything[2:4]
    assert titles(worked, "--file", "src/heron.py") == titles(worked, "--file", "src") == [HERON]
    assert titles(worked.at("ui"), "--file", ".") == everything[1:3]
    assert titles(worked, "--file", ".") == everything
    assert titles(worked, "--branch", "sockets") == everything[1:3]
    assert titles(worked, "--branch", "main") == [STOAT, "Fix a typo", HERON]
    assert titles(worked, "--branch=--all") == []
    assert titles(worked, "--limit", "2", "--offset", "2") == everything[2:4]
    assert "from offset 4" in worked.text("timeline", "--limit", "2", "--offset", "2")
    assert worked.code("timeline", "--limit", "0") == "invalid_limit"
    set_zone("PST8")
    assert titles(worked, "--until", "2026-03-02") == everything[3:]
    assert "2026-03-03" not in worked.text("timeline")


def test_recall_lists_the_work_of_the_days_that_are_asked_about(worked):
    found = worked.recall("what did we do between March 2, 2026 and March 4, 2026?")
    assert [item["title"] for item in found] == [HERON, "Fix a typo", OTTER]
    assert found[0]["text"].endswith(f"a passes its tests.\nCommits: {worked.made}")
    assert [item["title"] for item in worked("recall", "--since", "2026-03-06")["items"]] == [STOAT]
    assert worked.recall("what did I do in 2019") == []
    assert worked("recall", "--until", "2019-01-01")["items"] == []
    tight = worked("recall", "--since", "2026-01-01", "--budget", "130")
    assert (tight["items"][0]["title"], tight["tokens"] <= 130) == (HERON, True)
    assert "kenning timeline --since 2026-01-01" in tight["warnings"][0]


def test_a_prompt_about_last_week_gets_its_episodes_less_what_was_forgotten(project):
    for session, request, days in (("a", HERON, 7), ("b", OTTER, 30), ("c", STOAT, 7)):
        time = (datetime.now(UTC) - timedelta(days)).isoformat()
        talk(project, session, *work(project, session, time, request))
    stoat = project("timeline", "--limit", "1")["episodes"][0]
    project("forget", project.remember(STOAT, "--cite", stoat["handle"])["id"])
    context = prompt(project, "What did I do last week?")
    assert (HERON in context, "otter" in context, "stoat" in context) == (True, False, False)
    assert "stoat" not in project.text("timeline")


def test_the_start_introduces_memory_and_hands_over_the_last_task(project):
    talk(project, "a", *work(project, "a", "2026-03-02T10:00:00Z", HERON, "heron.py", "Back off"))
    talk(project, "b", *work(project, "b", "2026-03-03T10:00:00Z", "commit and push"))
    project("task", "add", "Tune the jitter")
    project("task", "finish", project("task", "add", "Name the module")["task"]["id"])
    first, second, _, *rest = start(project).splitlines()
    assert ("holds 2 earlier conversations:" in first, "`recall`" in second) == (True, True)
    assert [line for line in rest[1:-1] if line != "```"] == [
        "[t1.1 | the last task on main | claude | 2026-03-02]",
        HERON,
        "[t1.4 | how far it got]",
        "Finished, and a passes its tests.",
        "Edited: heron.py. It then committed.",
        "[open tasks | `kenning task finish NUMBER` closes one]",
        "1. Tune the jitter",
    ]
    talk(project, "c", *work(project, "c", "2026-03-04T10:00:00Z", OTTER, "otter.js")[:-1])
    context = start(project, session="later")
    assert ("stopped in mid-work" in context, "ran no commit" in context) == (True, True)
    assert project.code("remember", context.partition("<kenning-recall>")[0]) == "invalid_input"


def test_titles_without_spaces_are_cut_and_a_page_of_them_fits_a_hosts_limit(project):
    request = "数据库连接池在高负载下会泄漏许可" * 10
    for number in range(40):
        rows = work(project, f"c{number}", f"2026-03-02T10:{number:02}:00Z", f"{number} {request}")
        project.write_rows(f"chats/{number}.jsonl", rows)
    project("add", "chats")
    first, page = titles(project), project.text("timeline")
    assert first[0] == f"39 {request}"[:100] + "…"
    assert (len(page.encode()) < 10_000, f"from offset {len(first)}." in page) == (True, True)
    assert first + titles(project, "--offset", len(first)) == titles(project, "--limit", 40)


def test_the_last_task_is_the_last_said_in_whatever_order_it_was_stored(project, monkeypatch):
    project.git("init", "-b", "main")
    latest = work(project, "z", "2026-03-09T10:00:00Z", STOAT)
    long_answer = "It spins on the lock. " * 300
    common = {"cwd": project.root, "session": "z", "gitBranch": "main"}
    talk(
        project,
        "z",
        *latest,
        claude("assistant", long_answer, time="2026-03-09T10:01:00Z", **common),
    )
    older = [
        project.write_rows(
            project.root.parent / f"old{number}.jsonl",
            work(project, f"old{number}", f"2026-03-02T10:{number:02}:00Z", f"{HERON} {number}"),
        )
        for number in range(20)
    ]
    project("add", *older)
    given = start(project)
    assert STOAT in given and HERON not in given
