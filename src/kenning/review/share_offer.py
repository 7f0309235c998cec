"""Offer to share a fact that has just been accepted, in a store that syncs with a team."""

from collections.abc import Sequence

from kenning.commit.change import change
from kenning.mirrors.branch.branch_files import fact_name
from kenning.model.entities import Fact, Share, reference
from kenning.workspace.sync_links import outcome_of
from kenning.workspace.workspace import Workspace


def shareable(workspace: Workspace, ids: Sequence[str]) -> list[str]:
    """Select the project's facts that won't reach the team unless they are marked."""
    view = workspace.live
    if workspace.caller.remote_caller or not ids:
        return []
    has_team = outcome_of(workspace.location, "team").worked_at or view.first(Share)
    if not has_team or workspace.settings.sharing.facts == "all":
        return []
    facts = filter(None, (view.get(Fact, id) for id in dict.fromkeys(ids)))
    return [
        fact.id
        for fact in facts
        if not any(id and view.get(Share, fact_name(id)) for id in (fact.id, fact.replaces))
    ]


def offer_to_share(workspace: Workspace, ids: Sequence[str]) -> None:
    """Ask the person about each fact. The mark is part of the command that accepted it."""
    ask, view = workspace.caller.ask, workspace.live
    for id in ids:
        if ask and ask("Share it with your team, with its quotes?", ("yes", "no")) == "yes":
            with workspace.writing():
                if (fact := view.get(Fact, id)) and not view.get(Share, fact_name(id)):
                    share = Share(fact_name(id), reference(fact)).with_every_quote(fact)
                    workspace.commit("share", id, [change(None, share)])
