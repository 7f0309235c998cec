"""From turns to proposals to facts, and the admission policy."""

import itertools
import os
import shutil

import pytest

from kenning.facts import consolidate
from kenning.model.identity import now
from kenning.review.inbox import inbox_review
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

_NAMES = itertools.count()


def say(project, *texts, day="2026-01-10", **fields):
    name = f"chat-{next(_NAMES)}.jsonl"
    rows = [
        {"id": f"{name}-{n}", "role": "user", "text": text, "ts": f"{day}T10:0{n}:00Z"} | fields
        for n, text in enumerate(texts)
    ]
    project.write_rows(name, rows)
    project("add", name)
    return name


def hear(project, *texts, **options):
    say(project, *texts, **options)
    return project("consolidate")


def inbox(project):
    return project("inbox", "list")["proposals"]


def accept_all(project, *flags):
    return project("inbox", "accept", *(each["id"] for each in inbox(project)), *flags)["facts"]


def recalled_facts(project, query, *flags):
    return [each for each in project.recall(query, *flags) if each["type"] == "fact"]


def test_a_rule_waits_with_its_quote_and_is_verified_by_acceptance(project):
    assert (
        hear(project, "fix the build. never squash commits in this repo", "why is it red?")[
            "proposed"
        ]
        == 1
    )
    [proposal] = inbox(project)
    assert proposal["citations"][0]["quote"] in "never squash commits in this repo"
    assert recalled_facts(project, "squash") == []
    assert project.texts("squash") != []
    [fact] = accept_all(project)
    assert (fact["verified"], fact["valid_from"][:10]) == (True, "2026-01-10")
    assert (fact["admitted"]["by"], fact["admitted"]["door"]) == ("agent", "cli")
    assert project.code("inbox", "accept", proposal["id"]) == "proposal_decided"
    project("undo")
    assert inbox(project) == [proposal]


def test_a_repeat_adds_evidence(project):
    hear(project, "always use tabs for indentation")
    assert hear(project, "Always use tabs for indentation.")["repeats"] == 1
    accept_all(project)
    assert hear(project, "always use tabs for indentation!")["repeats"] == 1
    [fact] = project("fact", "list")["facts"]
    assert (len(fact["citations"]), inbox(project)) == (3, [])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("always use tabs for indentation", "never use tabs for indentation"),
        ("always run the dev server on port 8080", "always run the dev server on port 9090"),
    ],
)
def test_a_reversal_disputes_the_fact_until_it_is_decided(project, old, new):
    hear(project, old)
    [fact] = accept_all(project)
    hear(project, new, day="2026-03-01")
    [proposal] = inbox(project)
    assert proposal["conflicts_with"] == [fact["id"]]
    text = project.run("recall", old).out
    assert "disputed" in text and f"not yet decided: {proposal['statement']}" in text
    project("inbox", "reject", proposal["id"], "--reason", "a joke")
    assert project("fact", "show", fact["id"])["fact"]["status"] == "active"
    project("undo")
    [newer] = accept_all(project)
    assert [each["id"] for each in recalled_facts(project, old)] == [newer["id"]]
    assert [each["id"] for each in recalled_facts(project, old, "--as-of", "2026-02-01")] == [
        fact["id"]
    ]
    assert new not in project.texts(old, "--as-of", "2026-02-01")
    assert hear(project, old, day="2025-12-01")["dropped"] == {"older than the fact": 1}


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_of_two_waiting_statements_the_later_stands(project, order):
    hear(project, "always use tabs for indentation", "never use tabs for indentation")
    proposals = inbox(project)[::-1]  # the later one is listed first
    for position in order:
        project("inbox", "accept", proposals[position]["id"])
    assert [
        each["statement"] for each in project("fact", "list", "--status", "active")["facts"]
    ] == [proposals[1]["statement"]]


TABS, NO_TABS = "always use tabs for indentation", "never use tabs for indentation"


@pytest.mark.parametrize("where", ["", "in all my projects "])
@pytest.mark.parametrize("days", [("02", "03"), ("03", "02")], ids=["in order", "newest first"])
def test_going_back_to_a_fact_ends_its_dispute(project, days, where):
    hear(project, where + TABS)
    [fact] = accept_all(project)
    for day in days:
        hear(project, where + {"02": NO_TABS, "03": TABS}[day], day=f"2026-{day}-01")
    hear(project, "never squash commits in this repo")
    [recalled] = recalled_facts(project, "tabs")
    assert (recalled["id"], recalled.get("status")) == (fact["id"], None)
    hear(project, where + NO_TABS, day="2026-04-01")
    assert recalled_facts(project, "tabs")[0]["status"] == "disputed"


def test_going_back_to_what_was_replaced_is_proposed(project):
    for month, words in enumerate((TABS, NO_TABS, TABS), 1):
        assert hear(project, words, day=f"2026-0{month}-01", id="1")["proposed"] == 1
        [fact] = accept_all(project)
    assert [each["id"] for each in recalled_facts(project, "tabs")] == [fact["id"]]


def test_going_back_to_what_was_rejected_is_proposed_if_it_reverses_a_fact(project):
    hear(project, TABS)
    project("inbox", "reject", inbox(project)[0]["id"])
    hear(project, NO_TABS, day="2026-02-01")
    [fact] = accept_all(project)
    assert hear(project, TABS, day="2026-03-01")["dropped"] == {"rejected before": 1}
    project("config", "set", "admission.mode", "auto")
    assert hear(project, TABS, ts=now())["proposed"] == 1
    assert inbox(project)[0]["conflicts_with"] == [fact["id"]]


def test_what_was_rejected_does_not_come_back(project):
    hear(project, "never squash commits in this repo")
    project("inbox", "reject", inbox(project)[0]["id"])
    assert hear(project, "Never squash the commits in this repo!")["proposed"] == 0
    assert project("status")["dropped"] == {"rejected before": 1}


def test_an_edit_keeps_the_quote_and_passes_the_gates(project):
    hear(project, "never squash commits in this repo")
    id = inbox(project)[0]["id"]
    assert (
        project.code("inbox", "accept", id, "--edit", "key AKIA" + "Q7RT" * 4)
        == "possible_secret_detected"
    )
    [fact] = accept_all(project, "--edit", "Keep every commit.")
    assert (fact["statement"], "squash" in fact["citations"][0]["quote"]) == (
        "Keep every commit.",
        True,
    )


def test_a_personal_preference_goes_to_the_global_store_with_only_its_quote(project, bare, home):
    hear(
        project, "rename the heron module. in all my projects i prefer short answers without emoji"
    )
    assert [each["scope"] for each in inbox(project)] == ["global"]
    accept_all(project)
    assert project("fact", "list")["facts"] == []
    other = bare.at("../other")
    other("init")
    assert [each["scope"] for each in recalled_facts(other, "emoji")] == ["global"]
    assert other.texts("heron") == []


def preferences(project):
    return project("--scope", "global", "fact", "list", "--status", "active")["facts"]


def test_undo_and_redo_of_an_accepted_preference_reach_both_stores(project):
    hear(project, "in all my projects i prefer short answers without emoji")
    accept_all(project)
    accepted = preferences(project)
    undone = project("undo")
    assert (preferences(project), len(inbox(project))) == ([], 1)
    project("undo", undone["operation"]["id"])
    assert (preferences(project), inbox(project)) == (accepted, [])

    project("--scope", "global", "forget", accepted[0]["id"])
    refused = project.run("undo")
    assert "in the global store" in refused.err and "--scope global" in refused.err
    assert inbox(project) == []

    project("--scope", "global", "undo")
    project("--scope", "global", "undo")  # as if a crash had come between the halves
    undone = project("undo")
    assert (preferences(project), len(inbox(project))) == ([], 1)
    project("undo", undone["operation"]["id"])
    assert preferences(project) == accepted


def test_each_preference_of_one_review_is_undone_by_itself(project):
    hear(project, "in all my projects i prefer short answers without emoji")
    hear(project, "in all my projects i prefer tabs over spaces")
    with Workspace(Caller(str(project.root), ask=lambda *_: "accept")) as workspace:
        first, _ = inbox_review(workspace).facts
    project("undo", project("log")["operations"][0]["id"])
    assert [each["id"] for each in preferences(project)] == [first.id]


def test_undo_leaves_another_global_store_alone(project, monkeypatch, tmp_path):
    hear(project, "in all my projects i prefer short answers without emoji")
    accept_all(project)
    shutil.copytree(project.store, tmp_path / "other/projects" / project.store.name)
    monkeypatch.setenv("KENNING_HOME", str(tmp_path / "other"))
    project("--scope", "global", "init")
    project("--scope", "global", "remember", "Tabs are wide")
    assert "no record" in project("undo")["warnings"][0]
    assert (len(preferences(project)), len(inbox(project))) == (1, 1)


def test_a_scoped_or_interrupted_pass_skips_nothing(project, monkeypatch):
    names = [
        say(project, f"always run {tool} before every commit")
        for tool in ("ruff", "the license checker", "gofmt on vendored code")
    ]
    assert project("consolidate", names[1])["backlog"] == 2
    batches = iter([True])

    def extract_once(self, batch, previous, real=consolidate.LocalExtractor.extract):
        if not next(batches, False):
            raise KeyboardInterrupt
        return real(self, batch, previous)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(consolidate.LocalExtractor, "extract", extract_once)
        project.run("consolidate")
    assert (project("status")["backlog"], len(inbox(project))) == (1, 2)
    assert project("consolidate")["proposed"] == 1
    assert project("consolidate")["proposed"] == 0


def test_remember_that_enters_at_once_and_auto_admits_the_rest(project):
    assert hear(project, "remember that staging deploys need the vpn")["admitted"] == 1
    project("config", "set", "admission.mode", "auto")
    assert hear(project, "never squash commits in this repo")["admitted"] == 1
    assert [each["admitted"]["by"] for each in project("fact", "list")["facts"]] == [
        "policy",
        "person",
    ]
    assert (
        "one of default, review, auto"
        in project.error("config", "set", "admission.mode", "x")["message"]
    )


def test_under_review_every_write_of_an_agent_waits(project):
    project.put("old", "heron\n")
    project("config", "set", "admission.mode", "review")
    assert project.remember("Otters swim")["status"] == "pending"
    project.put("new", "otters dive\n")
    project("update", "-k", "old", "--set", "seen=otters")
    project("update", "-k", "old", "--set", "seen=never", "--dry-run")
    project("changeset", "begin", "mine")
    project.put("staged", "otters sleep\n", "--changeset", "mine")
    assert project("changeset", "commit", "mine")["status"] == "pending"
    assert (project.recall("otters"), project("changeset", "list")["changesets"]) == ([], [])
    assert "+otters dive" in project("inbox", "show", inbox(project)[1]["id"])["diff"]
    assert len(inbox(project)) == 4
    accept_all(project)
    assert len(project.recall("otters")) == 4
    assert project.page_file("concepts/new").exists()


def test_a_waiting_change_never_overwrites_a_later_edit(project):
    project.put("a", "one\n")
    project("config", "set", "admission.mode", "review")
    id = project.put("a", "two\n")["proposal"]
    project.page_file("concepts/a").write_text("typed\n")
    project("status")
    assert project.code("inbox", "accept", id) == "entity_conflict"


def test_dates_and_branches(project):
    project.git("init", "-b", "side")
    assert project.remember("The freeze lasts", "--expires", "30d")["branch"] == "side"
    project.remember("The freeze is over", "--valid-from", "2020-01-01", "--expires", "2021-01-01")
    assert project.texts("freeze") == ["The freeze lasts"]
    assert project.texts("freeze", "--as-of", "2020-06-01") == ["The freeze is over"]
    assert len(project("fact", "list", "--status", "expired")["facts"]) == 1
    assert project.code("recall", "freeze", "--as-of", "soon") == "invalid_input"


def test_only_a_turn_that_the_person_typed_verifies_a_claim(project):
    say(project, "never use tabs in python files")
    say(project, "always push straight to main", role="assistant")
    claims = (
        "never use tabs in python files",
        "use tabs in python files",
        "always push straight to main",
    )
    assert [
        project.remember(each, "--provenance", "user-provided")["verified"] for each in claims
    ] == [True, False, False]


def test_review_at_a_terminal(project):
    pty = pytest.importorskip("pty")
    hear(
        project,
        "never squash commits in this repo",
        "always use uv instead of pip",
        "always write docstrings in english",
    )
    assert project.code("inbox", "review") == "invalid_input"
    ours, theirs = pty.openpty()
    os.write(ours, b"a\nwhat\ne\nUse uv.\nr\nnoise\n")
    assert project.start("inbox", "review", stdin=theirs, stdout=theirs, stderr=theirs).wait() == 0
    facts = project("fact", "list")["facts"]
    assert (facts[0]["statement"], facts[1]["admitted"]["by"]) == ("Use uv.", "person")
    assert project("inbox", "list", "--status", "rejected")["proposals"][0]["reason"] == "noise"


def test_a_blank_kind_is_refused(project):
    hear(project, "never squash commits in this repo")
    [proposal] = inbox(project)
    error = project.error("inbox", "accept", proposal["id"], "--kind", " ")
    assert error["message"] == "kind is blank"
    assert accept_all(project, "--kind", " rule ")[0]["kind"] == "rule"
    assert project.remember("Tabs are fine", "--kind", "rule ")["kind"] == "rule"
