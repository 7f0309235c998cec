"""A write that must wait is staged in a draft, and the inbox keeps what that draft came to."""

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
    """Made now, and by the caller unless `by` says otherwise."""
    return Decision(by or workspace.caller.actor, workspace.caller.interface, now())


def hold(workspace: Workspace, proposal: Proposal, work: Callable[[], Result]) -> Result:
    """Propose whatever `work` writes. It passes the gates now, and takes effect once accepted.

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
    """The draft ends here. Its versions stay in the log, from where they can be published."""
    with workspace.writing():
        staged = drafts.staged_operations(workspace.live, draft)
        summary = "; ".join(
            f"{each.intent.action.replace('_', ' ')} {each.intent.target}"
            for each in reversed(staged[-5:])
        )
        proposal = proposal._replace(statement=proposal.statement or summary, draft=draft.id)
        drafts.discard(workspace.live, draft, workspace.caller.actor)
        workspace.commit("propose", proposal.id, [change(None, proposal)])
    workspace.held = proposal.id


def warn_of_unverified(workspace: Workspace, fact: Fact) -> None:
    """It also says why a terminal didn't count, in case a person is at it after all."""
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
