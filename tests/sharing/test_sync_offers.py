"""A clone is offered its team's memory, and an accepted fact is offered to the team."""

import pytest

from kenning.admin.init import init
from kenning.review.inbox import inbox_review
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.team import Clone, Machine, files_on_branch, git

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
