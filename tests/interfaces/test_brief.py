"""A prompt that starts a task is given the whole, current decision, and most others nothing."""

import pytest

from tests.interfaces.test_before_edit import AMENDED, CAPPED, MERGING, RETRY, commit, store, talk
from tests.support.hooks import prompt
from tests.support.hosts import claude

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


@pytest.mark.parametrize("words", ["yes, go ahead", "commit and push", "Book a table for dinner"])
def test_a_prompt_about_nothing_stored_gets_nothing(amended, words):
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
