"""What waiting proposals are good for, and how the inbox orders and groups them."""

import json
from collections import Counter

import pytest

from kenning.facts.consolidate import Consolidation, LocalExtractor
from kenning.model.extraction import Extracted, Finding
from kenning.review.inbox import inbox_review
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.review.test_inbox import inbox, say


class Scored(LocalExtractor):
    """Finds the given statements, each with its confidence, in the turns that hold them."""

    def __init__(self, confidences, kind, prefix):
        self._confidences, self._kind, self._prefix = confidences, kind, prefix

    def extract(self, batch, *_):
        findings = [
            (turn, Finding(self._prefix + words, words, self._kind, confidence=confidence))
            for turn in batch
            for words, confidence in self._confidences.items()
            if turn.role == "user" and words in turn.text
        ]
        return Extracted(findings, Counter())


def extract(project, confidences, kind="decision", prefix=""):
    project.aim()
    with Workspace(Caller(str(project.root))) as workspace:
        return Consolidation(workspace, Scored(confidences, kind, prefix)).run()


def hear(project, confidences, kind="decision", **options):
    say(project, *confidences, **options)
    return extract(project, confidences, kind)


@pytest.mark.parametrize(("confidence", "admitted"), [(0.3, 0), (0.95, 1), (None, 1)])
def test_auto_admits_nothing_that_its_extractor_is_unsure_of(project, confidence, admitted):
    project.person("config", "set", "admission.mode", "auto")
    result = hear(project, {"ok lets rename it to heron": confidence})
    assert (result.admitted, result.proposed) == (admitted, 1 - admitted)


def test_auto_makes_no_standing_rule_of_thinking_aloud(project):
    project.person("config", "set", "admission.mode", "auto")
    musing = "I think we can go module by module. " + "Then see what depends on what. " * 4 + "Ok"
    result = hear(project, {musing: 0.9, "never squash commits": 0.9}, "rule")
    assert (result.admitted, statements(project)) == (1, [musing])


def test_a_repeat_keeps_the_higher_confidence(project):
    for confidence in (0.4, 0.95, 0.5):
        hear(project, {"we should be using the strong types": confidence})
    [proposal] = inbox(project)
    assert (proposal["confidence"], len(proposal["citations"])) == (0.95, 3)
    assert project("doctor")["ok"]


def statements(project):
    return [proposal["statement"] for proposal in inbox(project)]


def test_the_inbox_is_ordered_by_worth_and_a_repeated_correction_leads(project):
    hear(project, {"the docs live on port 8080": 0.9})
    project("inbox", "accept", inbox(project)[0]["id"])
    hear(project, {"keep the banner blue": 0.4, "we ship from the trunk": 0.95}, day="2026-02-01")
    hear(project, {"dont mock the database in tests": 0.5}, "correction", day="2026-02-02")
    hear(project, {"always wrap the logs at 100": 0.99}, "rule", day="2026-02-03")
    hear(project, {"the docs live on port 9090": 0.6}, day="2026-02-04")
    hear(project, {"no, stop mocking the database layer": 0.6}, "correction", day="2026-02-05")
    hear(project, {"always wrap the logs at 120": 0.8}, "rule", day="2026-02-06")
    worth = [
        "no, stop mocking the database layer",
        "the docs live on port 9090",
        "we ship from the trunk",
        "always wrap the logs at 120",
        "dont mock the database in tests",
        "keep the banner blue",
        "always wrap the logs at 100",
    ]
    assert statements(project) == worth
    first, *_, last = project.text("inbox", "list").splitlines()
    assert "said 2 times" in first and "later said otherwise" in last
    assert project("inbox", "list", "--limit", 1)["proposals"][0]["statement"] == worth[0]
    asked = []
    with Workspace(Caller(str(project.root), ask=lambda text, _: asked.append(text))) as workspace:
        inbox_review(workspace)
    assert all(statement in text for statement, text in zip(worth, asked, strict=True))


def test_a_copy_of_a_turn_is_not_a_repetition_and_i_told_you_is(project):
    for _ in range(2):
        hear(project, {"never log the tokens": 0.9}, "rule", id="3f9c2ab0-turn")
    hear(project, {"I told you to leave the lockfile alone": 0.5}, "correction")
    listed = project("inbox", "list")
    assert listed["times_said"] == {listed["proposals"][0]["id"]: 2}
    assert "lockfile" in listed["proposals"][0]["statement"]


SQLITE = "we settled on sqlite for the session cache"


def stage(project, chat, key, title, body, evidence=SQLITE):
    content = json.dumps({"title": title, "key": key, "body": body, "evidence": evidence})
    return project("session", "stage", chat, "--content", content)


@pytest.fixture
def item(project):
    """The ids of a fact and two pages from one sentence, and of a page from the next."""
    chat = say(project, f"{SQLITE}. Deploys need the vpn.")
    extract(project, {SQLITE: 0.9})
    pages = [
        ("cache", "Session cache", "The session cache uses SQLite."),
        ("storage", "Why SQLite", "SQLite holds the session cache."),
        ("vpn", "Deploys", "A deploy needs the VPN.", "deploys need the vpn"),
    ]
    ids = [stage(project, chat, *page)["candidate"]["id"] for page in pages]
    return chat, inbox(project)[0]["id"], *ids


@pytest.mark.parametrize("named", [1, 2])
@pytest.mark.parametrize("decision", ["accept", "reject"])
def test_one_decision_settles_all_that_one_sentence_gave(project, item, named, decision):
    _, fact, cache, storage, vpn = item
    listed = project("inbox", "list")
    assert [proposal["id"] for proposal in listed["proposals"]] == [fact, vpn]
    assert [proposal["id"] for proposal in listed["companions"][fact]] == [cache, storage]
    assert project("status")["inbox"] == 2
    assert "+SQLite holds the session cache." in project("inbox", "show", fact)["diff"]
    decided = project("inbox", decision, item[named])
    assert {proposal["id"] for proposal in decided["proposals"]} == {fact, cache, storage}
    assert [proposal["id"] for proposal in inbox(project)] == [vpn]
    is_kept = decision == "accept"
    assert (bool(decided["facts"]), project.page_file("storage").exists()) == (is_kept, is_kept)
    before = project.operations()
    project("inbox", decision, storage)  # as a script that goes through `session inbox` would
    assert project.operations() == before
    project("undo")
    assert project("inbox", "list") == listed
    assert (project("fact", "list")["facts"], project.page_file("cache").exists()) == ([], False)


def test_a_member_can_be_decided_alone_and_other_words_drop_the_rest(project, item):
    _, fact, cache, storage, _ = item
    project("inbox", "reject", "--alone", storage)
    assert [each["id"] for each in project("inbox", "list")["companions"][fact]] == [cache]
    decided = project("inbox", "accept", fact, "--edit", "The session cache uses Redis.")
    assert [proposal["status"] for proposal in decided["proposals"]] == ["accepted", "dropped"]
    assert not project.page_file("cache").exists()


@pytest.mark.parametrize("flags", [("--wrote", "cache"), ("--rejected", "Session cache — noise")])
def test_completing_a_session_settles_a_candidates_fact(project, item, flags):
    chat, fact, *_ = item
    project("create", "cache", "-c", "# Session cache\n\nIt uses SQLite.\n")
    project("session", "complete", chat, *flags)
    status = "accepted" if flags[0] == "--wrote" else "rejected"
    assert project("inbox", "show", fact)["proposal"]["status"] == status


def test_a_page_that_departs_from_its_quote_waits_even_in_auto_and_cites_nothing(project):
    chat = say(project, "should it be MongoDB?", SQLITE)
    extract(project, {SQLITE: 0.9})
    project("config", "set", "admission.mode", "auto")
    reply = stage(project, chat, "cache", "Session cache", "The session cache uses MongoDB.")
    assert (reply["outcome"], len(inbox(project))) == ("staged", 2)
    assert "doesn't follow from its quote" in project.text("inbox", "list")
    project("inbox", "accept", reply["candidate"]["id"])
    page = project("page", "show", "cache")["page"]
    assert (page["provenance"], page["source_ids"]) == (["agent-observed"], [])
    assert statements(project) == [SQLITE]
    wrong = stage(project, chat, "store", "Store", "Sessions are cached in Redis.")
    mended = stage(project, chat, "store", "Store", "Sessions are cached in SQLite.")
    assert (wrong["outcome"], mended["outcome"]) == ("staged", "admitted")
    assert project("page", "show", "store")["page"]["provenance"] == ["source-grounded"]
