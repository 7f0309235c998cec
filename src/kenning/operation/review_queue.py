"""Queue writes for review: each is staged in a draft, to which a proposal in the inbox refers."""

from collections.abc import Callable
from typing import TypeVar

from kenning.commit import drafts
from kenning.commit.change import change
from kenning.model.entities import Decision, Fact, Proposal
from kenning.model.identity import new_id, now
from kenning.model.log import LogEntry
from kenning.workspace.presence import agent_sign, has_terminal
from kenning.workspace.workspace import Workspace

Result = TypeVar("Result")


def new_proposal(workspace: Workspace, statement: str, kind: str, origin: str) -> Proposal:
    scope, actor = workspace.location.scope, workspace.caller.actor
    return Proposal(
        new_id("prop"),
        "pending",
        statement,
        kind,
        (),
        (),
        scope,
        origin,
        "agent-observed",
        actor,
        now(),
    )


def new_decision(workspace: Workspace, by: str | None = None) -> Decision:
    """Record who decides a proposal, and when: the caller, unless `by` says otherwise."""
    return Decision(by or workspace.caller.actor, workspace.caller.interface, now())


def hold(workspace: Workspace, proposal: Proposal, work: Callable[[], Result]) -> Result:
    """Turn whatever `work` writes into a proposal: validated now, in effect once accepted.

    Call it outside `writing`: the index must never follow a draft that may yet be rolled back.
    """
    caller = workspace.caller
    draft = drafts.begin(workspace.live, f"inbox-{proposal.id}", caller.actor)
    is_proposed = False
    try:
        workspace.act_as(caller._replace(changeset=draft.intent.target))
        with workspace.writing():
            result = work()
        is_proposed = bool(drafts.staged_edits(workspace.live, draft))
    finally:
        workspace.act_as(caller)
        if not is_proposed:
            drafts.discard(workspace.live, draft, caller.actor)
    if is_proposed:
        propose_draft(workspace, proposal, draft)
    return result


def propose_draft(workspace: Workspace, proposal: Proposal, draft: LogEntry) -> None:
    """Close a draft and propose it. Its versions stay in the log, to be published on acceptance."""
    with workspace.writing():
        staged = drafts.staged_entries(workspace.live, draft)
        summary = "; ".join(
            f"{entry.intent.action.replace('_', ' ')} {entry.intent.target}"
            for entry in reversed(staged[-5:])
        )
        proposal = proposal._replace(statement=proposal.statement or summary, draft=draft.id)
        drafts.discard(workspace.live, draft, workspace.caller.actor)
        workspace.commit("propose", proposal.id, [change(None, proposal)])
    workspace.held = proposal.id


def warn_of_unverified(workspace: Workspace, fact: Fact) -> None:
    """Warn that a fact is unverified, and say why a terminal wasn't taken for a person's."""
    sign = agent_sign() if workspace.caller.interface == "cli" and has_terminal() else None
    workspace.warnings.append(
        f"{fact.id} is unverified, so it is recalled as data and is no standing rule. A person can"
        f" run `kenning fact confirm {fact.id}` in a terminal of their own"
        + (f". This one is taken for an agent's, because {sign}" if sign else "")
    )


def warn_of_waiting(workspace: Workspace) -> None:
    workspace.warnings.append(
        f"this waits for review, and takes effect with `kenning inbox accept {workspace.held}`"
    )
