"""The inbox shows the facts as they stand, and a decision does no more than was shown."""

import pytest

from kenning import KenningError
from tests.support.furnishing import say

TUESDAYS, THURSDAYS, FRIDAYS = (f"Always deploy on {day}days." for day in ("Tues", "Thurs", "Fri"))


def standing(project):
    return {fact.statement for fact in project.memory.fact_list(status="active").facts}


def against(project, id):
    return [fact.statement for fact in project.memory.inbox_show(id).conflicts]


def test_a_proposal_is_set_against_what_has_replaced_its_fact(project):
    old = project.remember("Retries are capped at 3")["id"]
    project("config", "set", "admission.mode", "review")
    id = project.remember("Five tries is the limit", "--replaces", old)["id"]
    shown = project.memory.inbox_show(id)
    new = project.person("remember", "Retries back off for a minute", "--replaces", old)["fact"]

    assert against(project, id) == [new["statement"]]
    assert project.memory.inbox_list().proposals[0].conflicts_with == (new["id"],)
    for decide in (project.memory.inbox_accept, project.memory.inbox_reject):
        with pytest.raises(KenningError, match="has changed since it was shown"):
            decide([id], if_revision=shown.revision)
    revision = project.memory.inbox_show(id).revision
    project.person("inbox", "accept", id, "--if-revision", revision)
    assert standing(project) == {"Five tries is the limit"}


def test_a_later_fact_is_shown_to_stay(project):
    [earlier] = say(project, "a.jsonl", 1, TUESDAYS)
    [later] = set(say(project, "b.jsonl", 2, THURSDAYS)) - {earlier}
    [fact] = project.memory.inbox_accept([later]).facts
    detail = project.memory.inbox_show(earlier)
    assert (against(project, earlier), detail.newer) == ([THURSDAYS], [fact.id])
    assert project.memory.inbox_list().overtaken_by == {earlier: fact.id}
    project.memory.inbox_accept([earlier], if_revision=detail.revision)
    assert standing(project) == {THURSDAYS}


def test_a_fact_that_was_remembered_since_is_shown(project):
    [id] = say(project, "a.jsonl", 1, TUESDAYS)
    project.remember(FRIDAYS)
    assert against(project, id) == [FRIDAYS]


def test_other_words_replace_another_fact_only_once_it_is_named(project):
    project.remember("Retries are capped at 3")
    [id] = say(project, "a.jsonl", 1, TUESDAYS)
    accept, words = project.memory.inbox_accept, "Retries are capped at 5"
    with pytest.raises(KenningError, match="also replace “Retries are capped at 3”") as refusal:
        accept([id], statement=words, if_revision=project.memory.inbox_show(id).revision)
    accept([id], statement=words, **refusal.value.details)
    assert standing(project) == {words}


def test_only_a_person_ends_a_dispute_by_confirming(project):
    [fact] = project.memory.inbox_accept(say(project, "a.jsonl", 1, TUESDAYS)).facts
    [id] = say(project, "b.jsonl", 2, THURSDAYS)
    reply = project("fact", "confirm", fact.id)
    assert reply["fact"]["status"] == "disputed"
    assert f"stays disputed until a person decides {id}" in str(reply["warnings"])

    reply = project.person("fact", "confirm", fact.id)
    assert (reply["fact"]["status"], project.memory.inbox_list().proposals) == ("active", [])
    assert THURSDAYS in str(reply["warnings"])
    project.person("undo")
    assert project.memory.fact_show(fact.id).fact.status == "disputed"
    assert against(project, id) == [TUESDAYS]


def test_dry_runs_list_what_undo_and_forget_reach_in_both_stores(project):
    words = "I prefer short commit messages"
    project.put("style", f"{words}.\n")
    [fact] = project.memory.inbox_accept(say(project, "a.jsonl", 1, words)).facts
    before = project.operations()
    effects = project.memory.undo(dry_run=True).effects
    assert {("removes", "fact", "global"), ("reverts", "proposal", "project")} <= {
        (effect.outcome, effect.kind, effect.scope) for effect in effects
    }
    plan = project.memory.forget(fact.id, dry_run=True)
    assert (plan.pages_to_review, plan.undo) == (["concepts/style"], [])
    assert project.operations() == before

    assert project.memory.forget(fact.id).reached == plan.reached
    project.memory.undo()
    assert project("--scope", "global", "fact", "show", fact.id)["fact"]["status"] == "active"
