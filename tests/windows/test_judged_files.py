"""A verdict is about the files that the maker could write or the judge read."""

import json
import os
import shlex
import shutil
import sys

import pytest

from kenning.interfaces.gate import gate_request
from kenning.windows import project_files
from tests.support import release as first_release
from tests.support.review import Review

CODE = (
    "import time\n\n\ndef backoff(attempt):\n    return {}\n\n\ndef pause():\n    time.sleep(1)\n"
)
CAPPED = CODE.format("min(30, 2**attempt)")
CLAIM = "Backoff is capped at 30 seconds."


@pytest.fixture
def review(project):
    project.write("src/net.py", CODE.format("2**attempt"))
    project.write("src/other.py", "LIMIT = 1\n")
    project.write("docs/notes.md", "Notes.\n")
    project.write(".gitignore", "*.log\nbuild/\n")
    return Review(project)


def made(review, **policy):
    review.staff().seal()
    if policy:
        review.host.observe_gate_policy("maker", **policy)
    review.project.write("src/net.py", CAPPED)
    return review


def voided(review):
    return review.refusal(review.maker.window_scope_tick, verified=True).details["files"]


def succeeds(review):
    review.maker.window_scope_tick(verified=True)
    return review.maker.window_scope_unbind(terminal_state="success").verdict.current


def through_gate(review, role, tool, **arguments):
    for name, given in (
        ("mcp__kenning__recall", {"handle": review.handles[role]}),
        (tool, arguments),
    ):
        event = {"hook_event_name": "PreToolUse", "cwd": str(review.project.root), "agent_id": role}
        event |= {"tool_name": name, "tool_input": given}
        assert not gate_request.judge(["gate", "--host", "claude"], json.dumps(event).encode())


@pytest.mark.parametrize("has_git", [False, True])
def test_an_edit_a_new_file_or_a_deletion_voids_it_and_a_cache_does_not(review, project, has_git):
    project.write("build/kept.txt", "Tracked, though ignored.")
    if has_git:
        project.git("init")
        project.git("add", "-f", "build/kept.txt")
    made(review).host.observe_gate_mode("off")
    review.judged(CLAIM)
    path = project.root / "src/net.py"
    before = path.stat()
    path.write_text(CAPPED.replace("30", "99"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    project.write(".github/ci.yml", "on: push")
    (project.root / "src/other.py").unlink()
    project.write("build/kept.txt", "Changed.")
    names = [
        ".github/ci.yml",
        *(["build/kept.txt"] if has_git else []),
        "src/net.py",
        "src/other.py",
    ]
    assert voided(review) == names
    [verdict] = review.host.window_inspect().verdicts
    assert (verdict.current, verdict.changed_files) == (False, names)

    review.judged(CLAIM)
    for name in ("run.log", "src/__pycache__/net.pyc", ".pytest_cache/v/last", "env/pyvenv.cfg"):
        project.write(name, "A test run's.")
    project.write("src/net.py", path.read_text())
    assert succeeds(review)


def test_a_change_after_the_tick_bars_success_and_the_fact(review, project):
    made(review).judged(CLAIM)
    review.maker.window_scope_tick(verified=True)
    project.write("src/net.py", CAPPED.replace("30", "300"))
    refusal = review.refusal(review.maker.window_scope_unbind, terminal_state="success")
    assert (refusal.code, "src/net.py" in refusal.message) == ("verdict_violation", True)
    assert review.code(review.host.window_propose, "maker") == "verdict_violation"
    review.judged(CLAIM)
    refusal = review.refusal(review.maker.window_scope_unbind, terminal_state="success")
    assert "last accepted tick" in refusal.message
    assert succeeds(review)


def test_only_the_makers_paths_count_but_one_that_is_granted_later_does(review, project):
    made(review, write_paths=["src", "!src/other.py", "build"]).judged(CLAIM)
    project.write("docs/notes.md", "Edited.")
    project.write("src/other.py", "LIMIT = 2\n")
    assert review.host.window_inspect().verdicts[0].current
    project.write("build/out.js", "Ignored, but granted by name.")
    assert voided(review) == ["build/out.js"]
    review.judged(CLAIM)
    project.write("src/net.py", "")
    project.write("docs/notes.md", "Edited again.")
    review.host.observe_gate_policy("maker", write_paths=["../docs", "../build"], workdir="src")
    assert voided(review) == ["docs/notes.md", "src/net.py"]


def test_a_change_between_the_reading_and_the_verdict_is_refused(review, project):
    made(review).maker.window_region_write("out", CLAIM)
    review.judge.window_render()
    project.write("src/net.py", CAPPED.replace("30", "300"))
    review.judge.window_region_read("rubric")
    refusal = review.refusal(review.judge.window_verdict_submit, "maker", "pass")
    assert refusal.details["files"] == ["src/net.py"]
    review.judge.window_region_read("out")
    assert review.judge.window_verdict_submit("maker", "pass").current


def test_what_the_gate_saw_read_or_written_counts_wherever_it_lies(review, project):
    made(review, write_paths=["src"]).maker.window_region_write("out", CLAIM)
    project.write("test.log", "3 passed")
    through_gate(review, "judge", "Read", file_path="docs/notes.md")
    through_gate(review, "judge", "Bash", command="cd docs && cat ../test.log")
    project.write("docs/notes.md", "Changed before the judge came to the window.")
    review.judge.window_render()
    refusal = review.refusal(review.judge.window_verdict_submit, "maker", "pass")
    assert refusal.details["files"] == ["docs/notes.md"]
    through_gate(review, "judge", "Read", file_path="docs/notes.md")
    review.judge.window_verdict_submit("maker", "pass")
    project.write("test.log", "1 failed")
    project.write("docs/unread.md", "Nobody's.")
    through_gate(review, "maker", "Write", file_path="build/late.js")
    project.write("build/late.js", "Out of its paths, while the gate only observes.")
    assert voided(review) == ["build/late.js", "test.log"]
    review.judged(CLAIM)
    project.write("docs/notes.md", "It was read for the earlier verdict, and still counts.")
    assert voided(review) == ["docs/notes.md"]


def test_a_judge_whom_the_gate_never_saw_is_taken_to_have_read_its_paths(review, project):
    made(review, write_paths=["src"]).host.observe_gate_policy("judge", read_paths=[".", "docs"])
    review.judged(CLAIM)
    project.write("docs/notes.md", "Edited.")
    project.write("elsewhere.txt", "New.")
    assert voided(review) == ["docs/notes.md"]


def test_a_test_run_is_no_evidence_for_other_files(review, project):
    command = shlex.join([sys.executable, "-c", "open('report.xml', 'w').write('ok')"])
    review.host.window_harness_create("h", commands=[f"tests={command}"])
    review.staff(maker={"harness_id": "h"}).maker.window_region_write("out", CLAIM)
    evidence = review.maker.window_evidence_attest("command", command="tests").evidence_id
    project.write("src/net.py", CAPPED)
    review.judged(CLAIM)
    refusal = review.refusal(review.maker.window_scope_tick, verified=True, evidence_id=evidence)
    assert refusal.message.endswith("files have changed since it was taken: src/net.py")


def test_a_verdict_whose_snapshot_is_lost_holds_no_longer(review, project):
    made(review).judged(CLAIM)
    shutil.rmtree(project.store / project_files.FOLDER_NAME)
    assert "not on this machine" in voided(review)[0]
    review.judged(CLAIM)
    assert succeeds(review)
    review.host.window_close()
    assert not list((project.store / project_files.FOLDER_NAME).glob("win_*"))
    assert review.host.window_inspect().verdicts[0].current


def test_erasing_a_files_name_reaches_the_snapshots(review, project):
    path = project.write("src/heron-shortcut-plan.py", "x = 1\n")
    made(review).judged(CLAIM)
    path.unlink()
    assert project.person("erase", "--text", "heron-shortcut-plan", "--yes")["left"] == []
    kept = (file for file in (project.store / "window-files").rglob("*") if file.is_file())
    assert not any(b"heron-shortcut" in file.read_bytes() for file in kept)
    assert review.host.window_verify().ok


@pytest.mark.parametrize("by", ["checksums", "git", "words"])
def test_the_fact_cites_the_lines_and_follows_them(review, project, monkeypatch, by):
    if by == "git":
        project.git("init")
        project.git("add", "src")
        project.git("commit", "-m", "Start")
        monkeypatch.setattr(project_files, "_MOST_LINE_BYTES", 0)
    if by == "words":  # the work was done before the window began
        project.write("src/net.py", CAPPED)
    made(review).judged(CLAIM)
    assert succeeds(review)
    proposal = review.host.window_propose("maker").proposal
    places = [citation.place for citation in proposal.citations if not citation.turn_id]
    assert places == ["src/net.py:4-5" if by == "words" else "src/net.py:5"]
    project.person("inbox", "accept", proposal.id)

    def freshness():
        items = project.memory.recall("backoff capped").items
        return next(item.freshness for item in items if item.type == "fact")

    assert freshness() == "current"
    project.write("src/net.py", "# Networking.\n" + CAPPED)
    assert freshness() == "moved"
    project.write("src/net.py", CAPPED.replace("30", "300"))
    assert freshness() == "changed"


@pytest.mark.sqlite
def test_a_verdict_that_the_release_stored_still_verifies_and_earns(bare, tmp_path):
    program = """
from kenning import Memory
memory = Memory.open(".")
memory.init()
host = memory.using(handle=(handle := memory.window_create("old").handle))
for name, kind in (("out", "durable"), ("a", "scratchpad"), ("b", "scratchpad")):
    host.window_region_create(name, region_type=kind)
makers = host.window_scope_bind("maker", "a", exposes=["out"]).handle
maker = memory.using(handle=makers)
judge = memory.using(handle=host.window_scope_bind("judge", "b", reads=["out"]).handle)
maker.window_region_write("out", "Done.")
maker.window_evidence_attest("human", approver="Ann")
judge.window_render()
judge.window_verdict_submit("maker", "pass")
print(handle, makers)
"""
    handles = first_release.unpack(tmp_path / "release").python(bare, program).split()
    host, maker = (bare.memory.using(handle=handle) for handle in handles)
    assert host.window_verify().ok
    maker.window_scope_tick(verified=True)
    assert maker.window_scope_unbind(terminal_state="success").verdict.files_hash is None
    assert host.window_verify().ok
