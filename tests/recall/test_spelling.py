"""Slips in a query are corrected, openly, and only to words that the caller may see."""

import pytest

from kenning.text.tokens import count_tokens
from tests.support.hooks import prompt

NOTE = "The kubernetes ingress drops websockets after a migration; see parseHTTPHeader."


def corrections(project, query, *flags):
    reply = project(*flags, "recall", query)
    return {change["typed"]: change["searched"] for change in reply.get("corrections") or ()}


def test_each_kind_of_slip_is_corrected_and_said_to_be(project):
    project.add("a.md", NOTE)
    project.add("b.md", "Миграция требует резервной копии.")
    project.put("ops", "It runs the queue.", "--title", "RabbitMQ")
    slips = {
        "kuberntes": "kubernetes",
        "kuberneetes": "kubernetes",
        "kubernetse": "kubernetes",
        "kubermetes": "kubernetes",
        "migratoin": "migration",
        "ingres": "ingress",
        "parseHTTPHaeder": "parseHTTPHeader",
        "мигарция": "миграция",
        "rabitmq": "rabbitmq",
    }
    for typed, searched in slips.items():
        assert corrections(project, typed) == {typed: searched}
    assert project.texts("why does Kuberntes fail") == [NOTE]
    said = 'Searched for "kubernetes" in place of "kuberntes".\n'
    assert project.run("recall", "kuberntes").out.startswith(said)
    assert project.text("search", "kuberntes").startswith(said + "source 1")
    assert project("search", "kuberntes")["corrections"][0]["searched"] == "kubernetes"


def test_the_prompt_hook_corrects_a_slip_and_says_so(project):
    project.remember("The kubernetes ingress drops websockets after a minute")
    told = prompt(project, "why does the kuberntes ingress drop websockets")
    assert "after a minute" in told and "in place of" in told
    assert prompt(project, "paint the kuberntes logo on a banner", session="other") == ""


def test_the_notice_is_inside_the_budget(project):
    project.add("a.md", NOTE * 9)
    for budget in (5, 25, 120):
        assert count_tokens(project.run("recall", "kuberntes", "--budget", budget).out) <= budget


def test_other_words_are_left_alone(project):
    project.add("a.md", "The house has a patch for the stable branch. We were looking at a locker.")
    project.add("b.md", "The docker image is on the wharf.")
    for query in ("horse", "batch", "locking", "docker", "stale wharf"):
        assert corrections(project, query) == {}


@pytest.mark.parametrize("command", ["forget", "erase"])
def test_a_word_that_was_taken_back_is_never_suggested(project, command):
    project.add("a.md", NOTE)
    fact = project.remember("The merger is called zanzibar")
    assert corrections(project, "zanzibr") == {"zanzibr": "zanzibar"}
    project.person(command, fact["id"], *(["--yes"] if command == "erase" else []))
    assert corrections(project, "zanzibr") == {}


def test_a_drafts_word_is_suggested_only_in_that_draft(project):
    project.add("a.md", NOTE)
    project("changeset", "begin", "plan")
    project("--changeset", "plan", "remember", "The merger is called zanzibar, not kuberntes")
    assert corrections(project, "zanzibr") == {}
    assert corrections(project, "zanzibr", "--changeset", "plan") == {"zanzibr": "zanzibar"}
    # Nor does the want of a correction show that the draft has a word.
    assert corrections(project, "kuberntes") == {"kuberntes": "kubernetes"}
