"""A prompt that starts a task is given the whole, current decision, and most others nothing."""

from types import SimpleNamespace

import pytest

from kenning.model.conversation import Turn
from kenning.model.entities import Source
from kenning.recall.brief import fitted
from kenning.recall.episode_items import EpisodeReader
from kenning.recall.items import EpisodeSummary, item_of_turn
from kenning.store.redactions import turns_of
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.interfaces.test_before_edit import (
    AMENDED,
    CAPPED,
    MERGING,
    RETRY,
    commit,
    edit,
    store,
    talk,
)
from tests.recall.test_replaced import REFUSAL
from tests.support.hooks import prompt
from tests.support.hosts import claude, claude_tool

REPORT = "After a sync the same contact is duplicated when the email differs in case. Fix it."
SIDEBAR = ("Make the sidebar icons sharper on retina screens.", "They are SVG now.")


@pytest.fixture
def amended(project):
    talk(project, "first", MERGING)
    talk(project, "other", SIDEBAR, day="2024-03-15")
    talk(project, "second", AMENDED, day="2024-04-01")
    return project


def in_order(text, parts):
    positions = [text.index(part) for part in parts]
    return positions == sorted(positions)


def test_an_episode_comes_whole_and_then_its_amendment(amended):
    brief = prompt(amended, REPORT)
    assert in_order(brief, ["MAY BE OUTDATED", *MERGING, *AMENDED])
    assert "sidebar" not in brief
    assert prompt(amended, REPORT) == ""
    assert "it matches the prompt" in amended.text("why")


def test_recall_gives_the_amendment_too_and_marks_what_it_changed(amended):
    found = amended.recall("email differs in case")
    assert {*MERGING, AMENDED[-1]} <= {item["text"] for item in found}
    later = next(item for item in found if item["text"] == AMENDED[-1])
    assert found[0]["changed_by"] == later["episode"]["handle"]
    assert found[0]["episode"]["title"] == MERGING[0]
    assert AMENDED[2] in amended.text("read", later["episode"]["handle"])


@pytest.mark.parametrize(
    "words", ["yes, go ahead", "commit and push", "好的，继续", "Book a table for dinner"]
)
def test_a_prompt_about_nothing_stored_gets_nothing(amended, words):
    talk(amended, "third", ("好的，继续", "已经完成了。"), day="2024-04-02")
    assert prompt(amended, words) == ""


def test_a_follow_up_gets_nothing_and_a_new_task_gets_its_brief(amended):
    talk(amended, "now", ("Why is the same contact duplicated after a sync?", "The email's case."))
    assert prompt(amended, "Then lowercase the contact's email in the sync") == ""
    assert SIDEBAR[1] in prompt(amended, "The sidebar icons look blurry on retina screens again")


def test_a_long_episode_gives_the_persons_words_the_match_and_the_conclusion(project):
    def said(role, text):
        return claude(role, text, project.root, "long", "2024-03-01T10:00:00Z")

    rows = [said("user", "Uploads stall under load."), said("assistant", "Let me read the files.")]
    for step in range(20):
        rows.append(said("assistant", f"Module {step} has no part in this. " * 30))
    finding = "The heron semaphore is released twice, so the pool leaks its permits under load."
    rows += [said("assistant", finding), said("user", "Don't add a lock, only fix the counting.")]
    rows.append(said("assistant", "Each permit is now returned once, in a finally block."))
    store(project, "long", rows)
    brief = prompt(project, "Why does the heron semaphore leak permits?")
    assert in_order(brief, ["in part", "Uploads stall", finding, "Don't add a lock", "finally"])
    assert ("Let me read" in brief, len(brief.encode()) < 10_000) == (False, True)


def test_a_refused_call_that_matches_brings_the_persons_reason(project):
    where = {"cwd": project.root, "session": "a", "time": "2024-03-01T10:00:00Z"}
    reason = "Never do that here: production shares the volume."
    command = {"command": "docker volume prune --force heron-cache"}
    rows = [claude("user", "The disk is full.", **where)]
    rows += claude_tool("c", "Bash", command, REFUSAL.format(reason), **where)
    store(project, "a", rows)
    with Workspace(Caller(str(project.root))) as workspace:
        [source] = workspace.view.find(Source)
        refused = item_of_turn("project", source, turns_of(workspace.view, source)[1])
        found = EpisodeReader(workspace).add(refused._replace(score=0.5)).found()
    assert [(item.text, item.score) for item in found] == [(reason, 0.5), (refused.text, 0.5)]


def test_a_later_renaming_is_given_with_the_old_name(project):
    talk(project, "a", ("Characters should tilt back and forth.", "I added RotationWobble."))
    renamed = "I renamed RotationWobble to StopMotion, and updated the docs and the level loader."
    talk(project, "b", ("That name is confusing.", renamed), day="2024-05-01")
    assert renamed in prompt(project, "What makes characters tilt back and forth?")


def test_a_long_commit_message_is_whole_and_its_revert_follows(project):
    project.git("init", "--quiet")
    message = CAPPED + "".join(
        f"\n\nTrial {number} " + "held up well. " * 9 for number in range(12)
    )
    commit(project, message.replace(" \n", "\n"), RETRY)
    project.git("revert", "--no-edit", "HEAD")
    project("add", ".git")
    question = "Why is MAX_ATTEMPTS 7 for the upstream's limiter?"
    for reply in (prompt(project, question), project.text("recall", question)):
        assert " ".join(message.split()) in " ".join(reply.split())
        assert in_order(reply, ["REVERTED by", "This reverts commit"])


def test_a_chat_without_times_is_amended_by_one_that_was_stored_later(project):
    project.write("crm/dedupe.py", "def merge_records(rows):\n    return rows\n")
    for name, texts in (("first.jsonl", MERGING), ("second.jsonl", AMENDED)):
        said = zip(("user", "assistant") * 2, texts, strict=True)
        rows = [{"role": role, "content": text} for role, text in said]
        project("add", project.write_rows(name, rows))
    assert in_order(prompt(project, REPORT), ["MAY BE OUTDATED", *MERGING, *AMENDED])
    assert AMENDED[-1] in edit(project, "crm/dedupe.py", "return rows", session="other")


@pytest.mark.parametrize(("day", "is_outdated"), [("01", False), ("09", True)])
def test_the_commit_of_an_episodes_own_edits_does_not_outdate_it(project, day, is_outdated):
    where = {"cwd": project.root, "session": "a", "time": "2024-03-01T10:00:00Z"}
    rows = [claude("user", "Give the heron importer exponential backoff.", **where)]
    rows += claude_tool("e", "Edit", {"file_path": str(project.root / RETRY)}, **where)
    rows.append(claude("assistant", "The heron importer has exponential backoff.", **where))
    store(project, "a", rows)
    project.git("init", "--quiet")
    project.git("add", project.write(RETRY, "pass"))
    subject = "Switch the heron importer to exponential backoff"
    project.git("commit", "--message", subject, "--date", f"2024-03-{day}T10:05:00Z")
    project("add", ".git")
    given = prompt(project, "Does the heron importer have exponential backoff?")
    assert (subject in given, "MAY BE OUTDATED" in given) == (True, is_outdated)


def test_a_commit_is_not_outdated_by_a_quotation_of_its_subject(project):
    subject = "Replace the heron semaphore with a bounded queue"
    project.git("init", "--quiet")
    project.git("add", project.write(RETRY, "pass"))
    project.git("commit", "--message", subject, "--date", "2024-01-01T10:00:00Z")
    project("add", ".git")
    talk(project, "log", ("What is on this branch?", f"One commit: {subject}"))
    found = project.recall("heron semaphore")
    assert [item.get("changed_by") for item in found if item.get("commit")] == [None]


def test_an_episode_whose_match_does_not_fit_is_left_out_altogether():
    def part(episode, line, text, score):
        source = SimpleNamespace(id=1, origin="a.jsonl", title="", shared_by=None)
        turn = Turn(str(line), "user", text, line, "2024-03-01T10:00:00Z")
        summary = EpisodeSummary(episode, "", turn.ts, turn.ts, None, [], 2, line)
        return item_of_turn("project", source, turn)._replace(episode=summary, score=score)

    parts = [part("best", 1, "Cap it.", 1), part("other", 3, "long " * 99, 0.9)]
    parts += [part("best", 2, "At seven.", 0), part("other", 4, "Now push.", 0)]
    [run] = fitted(parts, 300, len)
    assert [item.text for item in run] == ["Cap it.", "At seven."]
