"""A confident proposal is of use while it waits: it lifts its turn, and is given as data."""

import pytest

from tests.interfaces.test_before_edit import store, talk
from tests.review.test_inbox import inbox
from tests.review.test_unreviewed import extract
from tests.support.hooks import prompt, start
from tests.support.hosts import claude
from tests.support.review import Review

SAID = "we should be using decimals for invoice totals"
RULE = "we should keep the ledger append only"
MARK = "said on 2024-03-01, not confirmed"
QUESTION = "which type do we use for invoice totals?"
CHATTER = (
    "The invoice totals page loads slowly, see why",
    "The invoice totals query is cached now.",
)


@pytest.fixture
def heard(project):
    talk(project, "first", (SAID, "Done."))
    extract(project, {SAID: 0.9})
    return project


def marked(project, query="invoice totals", *flags):
    return [item["unconfirmed"] for item in project.recall(query, *flags) if "unconfirmed" in item]


def test_it_rises_past_like_turns_and_is_given_once_as_data(project):
    talk(project, "first", (SAID, "Done."))
    talk(project, "second", CHATTER, day="2024-03-05")
    assert project.texts("invoice totals")[0] != SAID
    extract(project, {SAID: 0.9})
    best = project.recall("invoice totals", "--explain")[0]
    assert (best["text"], best["type"], best["unconfirmed"]) == (SAID, "source", SAID)
    assert "waits in the inbox" in best["reasons"][-1]["text"]
    for text in (project.text("recall", "invoice totals"), prompt(project, QUESTION)):
        assert (text.count(SAID), text.count(MARK)) == (1, 1)
    assert prompt(project, QUESTION) == ""
    assert prompt(project, "Make the sidebar icons sharper", session="other") == ""
    assert SAID not in start(project, session="later")


def test_a_task_gets_it_without_a_brief(heard):
    assert MARK in prompt(heard, "add tax to the invoice totals")


def test_a_long_episode_brings_it_though_it_doesnt_match(project):
    rule = "we should never round before summing"
    steps = [
        f"and the export for quarter {n}, which lists {'each ledger row, ' * 25}" for n in range(9)
    ]
    texts = ["the ledger export crashes on emoji", "Escaped.", rule, "Sure."]
    talk(project, "first", [*texts, *(text for step in steps for text in (step, "Done."))])
    extract(project, {rule: 0.9})
    assert [
        item["unconfirmed"]
        for item in project.recall("crashes on emoji", "--budget", 600)
        if "unconfirmed" in item
    ] == [rule]


def test_a_yes_comes_with_what_it_agreed_to(project):
    offer, agreed = "Shall I store invoice totals as decimals?", "yes, do that"
    talk(project, "first", ("the sums are off by a cent", offer, agreed, "Done."))
    extract(project, {agreed: 0.9}, prefix=f"{offer} ")
    alone = prompt(project, "add tax to the invoice totals")
    assert MARK in alone and alone.count(offer) == 1
    assert project.text("recall", "invoice totals").count(offer) == 1


def test_an_unsure_or_doubtful_one_is_left_alone(project):
    talk(project, "first", (SAID, "Done."))
    extract(project, {SAID: 0.5})
    scripted = "we should be using integers for invoice counts"
    store(
        project, "script", [claude("user", scripted, project.root, "script", entrypoint="sdk-cli")]
    )
    extract(project, {scripted: 0.99})
    assert (len(inbox(project)), marked(project)) == (2, [])
    assert "not confirmed" not in prompt(project, "add tax to the invoice counts")


@pytest.mark.parametrize("decision", ["reject", "accept"])
def test_a_decision_ends_it(heard, decision):
    heard("inbox", decision, inbox(heard)[0]["id"])
    assert marked(heard) == []
    heard("undo")
    assert marked(heard) == [SAID]


def test_forgetting_ends_it(heard):
    heard("forget", heard.remember(SAID)["id"])
    assert marked(heard) == []


@pytest.mark.parametrize(
    ("later", "stands"),
    [
        ("stop using decimals for invoice totals", False),
        ("lets use integer cents for the invoice totals", False),
        ("ok get rid of the decimals, they're slow", False),
        ("why are the invoice totals in bold? make them plain", True),
        ("we should be using decimals for invoice totals, as before", True),
    ],
)
def test_later_words_against_it_end_it_though_nothing_was_proposed_from_them(heard, later, stands):
    talk(heard, "second", (later, "Done."), day="2024-04-01")
    assert marked(heard, "decimals") == ([SAID] if stands else [])


@pytest.mark.parametrize(
    ("old", "new"),
    [("lets go with sqlite", "hm, use postgres"), ("rename it to heron", "rename it to egret")],
)
def test_another_answer_ends_it(project, old, new):
    talk(project, "first", (old, "Done."))
    extract(project, {old: 0.9})
    assert marked(project, old) == [old]
    talk(project, "second", (new, "Done."), day="2024-04-01")
    assert marked(project, old) == []


def test_a_rewind_ends_it(heard):
    rows = [
        claude("user", "hello there", heard.root, "r", "2024-05-01T10:00:00Z", uuid="a"),
        claude("user", RULE, heard.root, "r", "2024-05-01T10:01:00Z", uuid="b", parentUuid="a"),
        claude(
            "assistant", "Done.", heard.root, "r", "2024-05-01T10:02:00Z", uuid="c", parentUuid="b"
        ),
    ]
    store(heard, "r", rows)
    extract(heard, {RULE: 0.9})
    assert marked(heard, "ledger") == [RULE]
    again = claude(
        "user", "thanks", heard.root, "r", "2024-05-01T10:03:00Z", uuid="d", parentUuid="a"
    )
    store(heard, "r", [*rows, again])
    assert marked(heard, "ledger") == []


def test_taking_it_back_at_once_ends_it(project):
    talk(project, "first", (SAID, "Done.", "actually no, scratch that", "Reverted."))
    extract(project, {SAID: 0.9})
    assert marked(project) == []


def test_a_role_gets_it_only_with_the_conversation(heard):
    review = Review(heard)
    assert review.bind("blind", memory=("fact", "page")).recall("invoice totals").items == []
    items = review.bind("told", memory=("conversation",)).recall("invoice totals").items
    assert items[0].unconfirmed == SAID


def test_an_inbox_that_nobody_tends_isnt_mentioned(heard):
    assert "[inbox | 1 " in start(heard)
    more = [f"we keep the {name}_service on its own host" for name in "abcdefghijk"]
    talk(heard, "second", [text for said in more for text in (said, "Done.")], day="2024-04-01")
    extract(heard, dict.fromkeys(more, 0.9))
    assert (len(inbox(heard)), "[inbox" in start(heard, session="later")) == (12, False)
