"""Settle a dispute in a fact's favour when a person confirms the fact."""

from kenning.facts.deduplication import Deduplicator
from kenning.model.entities import Fact, Proposal
from kenning.operation.review_queue import new_decision
from kenning.store import facts
from kenning.store.view import View
from kenning.workspace.workspace import Workspace


def disputing(view: View, fact: Fact) -> list[Proposal]:
    """List the waiting proposals in which the person has said otherwise than a disputed fact."""
    if fact.status != "disputed":
        return []
    return [
        proposal
        for proposal in facts.proposals(view, "pending")
        if fact.id in proposal.conflicts_with
        if proposal.is_fact and proposal.author == "person" and proposal.origin != "sync"
    ]


def settle_dispute(workspace: Workspace, fact: Fact) -> None:
    """Reject what disputes a fact. An agent can't overrule the person, and is warned instead."""
    if workspace.branches.as_seen(fact).status != "disputed":
        return
    against = disputing(workspace.view, fact)
    if not against or workspace.caller.actor != "person":
        ids = ", ".join(proposal.id for proposal in against)
        where = f"{ids} in the inbox" if ids else "it in the inbox of the project where it was said"
        workspace.warn(f"{fact.id} stays disputed until a person decides {where}")
        return
    deduplicator, decision = Deduplicator(workspace), new_decision(workspace)
    reason = f"{fact.id} was confirmed"
    for proposal in against:
        deduplicator.put(proposal._replace(status="rejected", decided=decision, reason=reason))
        workspace.warn(f"this rejects what was said since: “{proposal.statement}”")
    deduplicator.commit("inbox_reject", against[0].id)
