"""A clone is offered its team's memory, and an accepted fact is offered to the team."""

import pytest

from kenning.admin.init import init
from kenning.review.inbox import inbox_review
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.team import Clone, Machine, every_object, files_on_branch, git, in_turn

pytestmark = [pytest.mark.sqlite, pytest.mark.usefixtures("index_on_demand")]


@pytest.fixture
def ann(team):
    ann = team.join("ann", Machine)
    ann.person("sync", "--auto")
    return ann


def test_init_in_a_clone_offers_the_teams_memory(team, ann):
    ann.put("cache", "One\n")
    ann.sync()
    bob = team.clone("bob", team.remote)
    assert "kenning sync --auto origin" in bob("init")["recommendations"][-1]
    assert "kenning sync --auto origin" in str(bob("setup", "claude", "--yes", "--no-model"))
    assert bob.pages() == {}

    git(team.folder, "clone", "--quiet", team.remote, "cy")
    cy = Clone(team.folder / "cy", *team._fixtures)
    with Workspace(Caller(str(cy.root), actor="person", ask=lambda *_: "yes")) as workspace:
        init(workspace)
    assert (list(cy.pages()), cy("status")["sync"][0]["is_automatic"]) == (["cache"], True)


def test_accepting_a_proposal_offers_to_share_it(team, ann):
    ann.say("here", "Always run the linter before you commit.", "Never use tabs in YAML files.")
    ann("consolidate")
    accepted = ann.text("inbox", "accept", ann.inbox()[0]["id"])
    assert "kenning share fact_" in accepted

    caller = Caller(str(ann.root), actor="person", ask=lambda _, choices: choices[0])
    with Workspace(caller) as workspace:
        [fact] = inbox_review(workspace).facts
    ann.sync_automatically()
    assert [name for name in files_on_branch(team.remote) if "fact" in name] == [
        f"facts/{fact.id}.md"
    ]


PRIVATE = "From now on the db host is not alpha, it is beta, because Bob broke it."


def overturn(ann):
    """Accept words from a conversation that replace a shared fact, and give the new fact's id."""
    ann.say("here", PRIVATE)
    ann("consolidate")
    accepted = ann.person("inbox", "accept", ann.inbox()[0]["id"])
    assert ann.statements() == [PRIVATE]
    [id] = accepted["unshared"]
    return id


@pytest.fixture
def bob(team, ann):
    bob = team.join("bob", Machine)
    bob.old = bob.shared("The db host is alpha")
    in_turn(bob, ann)
    return bob


@pytest.mark.parametrize("is_reworded", [False, True])
def test_words_from_a_conversation_replace_a_shared_fact_only_once_shared(
    team, ann, bob, is_reworded
):
    id = overturn(ann)
    if is_reworded:
        id = ann.remember("The db host is beta", "--replaces", id)["id"]
    ann.sync_automatically()
    assert "notes" not in ann("status")["sync"][0]
    bob.add("hosts.md", "The db host is alpha\n")
    bob("fact", "confirm", bob.old, "--cite", "hosts.md:1")
    reply = in_turn(bob, ann)
    assert ([held["id"] for held in reply["kept_back"]], reply["sent"]) == ([id], [])
    assert (bob.statements(), len(ann.statements())) == (["The db host is alpha"], 1)
    assert b"beta" not in every_object(team.remote)

    ann("share", id)
    assert ann.sync()["kept_back"] == []
    bob.sync()
    assert (bob.statements(), bob.fact(bob.old)["replaced_by"]) == (ann.statements(), id)
    assert (b"broke" in every_object(team.remote)) != is_reworded
    assert not (ann.sync()["pushed"] or bob.sync()["pushed"])


def test_words_that_a_policy_admits_stay_private(team, ann, bob):
    ann.person("config", "set", "admission.mode", "auto")
    ann.say("here", PRIVATE)
    ann("consolidate")
    assert ann.statements() == [PRIVATE]
    in_turn(ann, bob)
    assert bob.statements() == ["The db host is alpha"]
    assert b"broke" not in every_object(team.remote)


def test_private_words_that_win_a_conflict_stay_private(team, ann, bob):
    overturn(ann)
    bob.remember("The db host is gamma", "--replaces", bob.old)
    [conflict] = in_turn(ann, bob, ann)["conflicts"]
    assert ann.person("inbox", "accept", conflict)["unshared"]
    in_turn(ann, bob)
    assert (ann.statements(), bob.statements()) == ([PRIVATE], ["The db host is gamma"])
    assert b"broke" not in every_object(team.remote)


def test_a_correction_that_was_overturned_before_it_left_holds_for_the_team(team, ann):
    bob = team.join("bob", Machine)
    old = bob.shared("The db host is omega")
    in_turn(bob, ann)
    ann.remember("The db host is alpha", "--replaces", old)
    id = overturn(ann)
    in_turn(ann, bob)
    assert (bob.statements(), ann.sync()["pushed"]) == (["The db host is alpha"], False)
    ann("share", id)
    in_turn(ann, bob)
    assert bob.statements() == [PRIVATE]


def test_private_words_dont_leave_by_another_machine_or_once_their_source_is_gone(team):
    laptop, desktop = team.machines()
    laptop.add("hosts.md", "The db host is alpha\n")
    laptop.shared("The db host is alpha", "--cite", "hosts.md:1")
    laptop.sync()
    laptop.say("here", PRIVATE)
    laptop("consolidate")
    words = "The db host is beta since it broke"
    laptop.person("inbox", "accept", laptop.inbox()[0]["id"], "--text", words)
    for machine in (laptop, desktop):
        machine.sync_mine()
    desktop.sync()
    desktop("config", "set", "retention.transcripts_days", "0")
    desktop("gc")
    desktop.sync()
    laptop("erase", "source:2", "--yes")
    laptop.sync()
    assert b"broke" not in every_object(team.remote)


@pytest.mark.parametrize("then", ["shares", "corrects"])
def test_a_shared_fact_that_takes_on_a_conversations_words_keeps_its_old_ones(team, ann, then):
    bob = team.join("bob", Machine)
    id = ann.shared("The db host is beta")
    in_turn(ann, bob)
    ann.say("here", "Remember that the db host is beta, because Bob broke the other.")
    ann("consolidate")
    assert "broke" in ann.fact(id)["statement"]
    assert [held["id"] for held in ann.sync()["kept_back"]] == [id]
    assert b"broke" not in every_object(team.remote)

    if then == "shares":
        ann("share", id)
    else:
        ann.remember("The db host is gamma", "--replaces", id)
    in_turn(ann, bob)
    assert (bob.statements(), ann.sync()["kept_back"]) == (ann.statements(), [])
    assert (b"broke" in every_object(team.remote)) == (then == "shares")


REWORDING = "Remember that the db host is beta, because Bob broke the other."


@pytest.mark.parametrize("said", ["Remember that the db host is beta.", REWORDING])
def test_a_correction_by_id_leaves_although_a_conversation_says_it_too(team, ann, bob, said):
    id = ann.remember("The db host is beta", "--replaces", bob.old)["id"]
    ann.say("here", said)
    ann("consolidate")
    assert ann.fact(id)["verified"]
    in_turn(ann, bob)
    assert [words.lower().rstrip(".") for words in bob.statements()] == ["the db host is beta"]
    again = ann.sync()
    assert (again["pushed"], bool(again["kept_back"])) == (False, said == REWORDING)
    bob.add("hosts.md", "The db host is beta\n")
    bob("fact", "confirm", id, "--cite", "hosts.md:1")
    in_turn(bob, ann)
    assert b"broke" not in every_object(team.remote)


def test_undoing_a_correction_sends_no_private_rewording(team, ann):
    bob = team.join("bob", Machine)
    id = ann.shared("The db host is beta")
    ann.sync()
    ann.say("here", REWORDING)
    ann("consolidate")
    ann.remember("The db host is gamma", "--replaces", id)
    correction = ann("log")["operations"][0]["id"]
    ann.sync()
    assert not ann.sync()["pushed"]
    ann.person("undo", correction)
    in_turn(ann, bob)
    assert b"broke" not in every_object(team.remote)
    assert bob.statements() == ["The db host is beta"]


def test_a_rewording_leaves_where_all_facts_are_shared(team, ann):
    bob = team.join("bob", Machine)
    ann.person("config", "set", "sharing.facts", "all")
    ann.remember("The db host is beta")
    ann.sync()
    ann.say("here", REWORDING)
    ann("consolidate")
    in_turn(ann, bob)
    assert "broke" in bob.statements()[0]


@pytest.mark.parametrize("first", [0, 1])
def test_a_reworded_correction_stays_private_on_another_machine(team, first):
    machines = laptop, desktop = team.machines()
    old = laptop.shared("The db host is alpha")
    laptop.sync()
    id = laptop.remember("The db host is beta", "--replaces", old)["id"]
    laptop.say("here", REWORDING)
    laptop("consolidate")
    laptop.sync_mine()
    for machine in (machines[first], *machines):  # in the order of an automatic sync
        machine.sync_mine()
        machine.sync()
        machine.sync_mine()
    desktop.add("hosts.md", "The db host is beta\n")
    desktop("fact", "confirm", id, "--cite", "hosts.md:1")
    desktop.sync()
    assert f"facts/{id}.md" in files_on_branch(team.remote)
    assert b"broke" not in every_object(team.remote)
    assert laptop.statements() == desktop.statements()
