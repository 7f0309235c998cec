"""Tell which facts reach the team unmarked, and offer to share the others as they are accepted."""

from collections.abc import Sequence
from functools import cached_property

from kenning.commit.change import change
from kenning.mirrors.branch.branch_files import fact_name
from kenning.model.entities import Fact, Proposal, Share, reference
from kenning.model.log import LIVE
from kenning.store import facts, log
from kenning.store.shares import exchanged_version
from kenning.store.view import View
from kenning.workspace.sync_links import outcome_of, sent_unmarked
from kenning.workspace.workspace import Workspace


class TeamFacts:
    """The facts that are marked, and those that were written to correct one of them by its id.

    A fact that was drawn from a conversation is not among them, whatever it has replaced.
    """

    def __init__(self, view: View) -> None:
        self._view = view
        self._known: dict[str, bool] = {}

    @cached_property
    def _accepted(self) -> dict[str | None, list[Proposal]]:
        by_fact: dict[str | None, list[Proposal]] = {}
        for proposal in facts.proposals(self._view, "accepted"):
            by_fact.setdefault(proposal.fact_id, []).append(proposal)
        return by_fact

    def __contains__(self, id: str | None) -> bool:
        chain = []
        while id and id not in self._known:
            self._known[id] = is_marked = self._view.get(Share, fact_name(id)) is not None
            fact = None if is_marked else self._view.get(Fact, id)
            if fact and fact.replaces and self._is_correction(fact):
                chain.append(id)
                id = fact.replaces
        is_teams = bool(id and self._known[id])
        self._known |= dict.fromkeys(chain, is_teams)
        return is_teams

    def _is_correction(self, fact: Fact) -> bool:
        proposals = self._accepted.get(fact.id, ())
        return all(map(self.corrects, proposals)) or self.written_words(fact) is not None

    def written_words(self, fact: Fact) -> str | None:
        """The words in which a correction by id was made here, whatever was said since."""
        database = self._view.database
        for first in log.versions_of_entity(database, LIVE, "fact", fact.id)[:1]:
            made, entry = first.after, log.entry(database, first.operation)
            if isinstance(made, Fact) and entry and entry.intent.action == "remember":
                return made.statement if made.replaces and made.replaces == fact.replaces else None
        return None

    def is_reworded(self, fact: Fact, share: Share | None = None) -> bool:
        """Whether a team's fact has taken on the words of a conversation that wasn't shared.

        Args:
            share: What it leaves with, if the settings let out more than is stored.
        """
        share = share or self._view.get(Share, fact_name(fact.id))
        if share is None and fact.id in self:
            share = Share(fact_name(fact.id), reference(fact))
        if share is None or share.with_every_quote(fact) == share:
            return False
        sent = exchanged_version(self._view.database, share)[1]
        if isinstance(sent, Fact) and sent.statement == fact.statement:
            return False
        private = {cited.source_id for cited in fact.citations if not share.lets_out(cited)}
        return any(
            cited.quote and cited.source_id in private
            for proposal in self._accepted.get(fact.id, ())
            if proposal.statement == fact.statement and proposal.origin not in ("remember", "sync")
            for cited in proposal.citations
        )

    def corrects(self, proposal: Proposal) -> bool:
        """Whether a proposal's words are meant to take the place of one of the team's facts."""
        if proposal.origin == "sync":  # a conflict, which has the words of the fact that lost
            losers = self._worded.get(proposal.statement, ())
            return any(fact.id in self and not self.is_reworded(fact) for fact in losers)
        return proposal.origin == "remember" and any(id in self for id in proposal.conflicts_with)

    @cached_property
    def _worded(self) -> dict[str, list[Fact]]:
        by_statement: dict[str, list[Fact]] = {}
        for fact in self._view.find(Fact):
            by_statement.setdefault(fact.statement, []).append(fact)
        return by_statement


def has_team(workspace: Workspace) -> bool:
    """Whether a store has synced with a team, or has anything marked to go to one."""
    return bool(outcome_of(workspace.location, "team").worked_at or workspace.live.first(Share))


def shareable(workspace: Workspace, ids: Sequence[str]) -> list[str]:
    """Select the project's facts that won't reach the team unless they are marked."""
    view = workspace.live
    if workspace.caller.remote_caller or not ids or not has_team(workspace):
        return []
    if "facts" in sent_unmarked(workspace.location, workspace.settings.sharing):
        return []
    teams = TeamFacts(view)
    found = filter(None, (view.get(Fact, id) for id in dict.fromkeys(ids)))
    return [fact.id for fact in found if fact.id not in teams or teams.is_reworded(fact)]


def offer_to_share(workspace: Workspace, ids: Sequence[str]) -> None:
    """Ask the person about each fact. The mark is part of the command that accepted it."""
    ask, view = workspace.caller.ask, workspace.live
    for id in ids:
        if ask and ask("Share it with your team, with its quotes?", ("yes", "no")) == "yes":
            with workspace.writing():
                if fact := view.get(Fact, id):
                    old = view.get(Share, fact_name(id))
                    new = (old or Share(fact_name(id), reference(fact))).with_every_quote(fact)
                    if new != old:
                        workspace.commit("share", id, [change(old, new)])
