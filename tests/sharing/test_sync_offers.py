"""A clone is offered its team's memory, and an accepted fact is offered to the team."""

import pytest

from kenning.admin.init import init
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.team import Clone, Machine, git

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
