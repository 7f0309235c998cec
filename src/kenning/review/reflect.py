"""`reflect`: queue the improvements that `reflections` finds as proposals in the inbox."""

from collections.abc import Iterator
from typing import NamedTuple

from kenning.commit.change import change
from kenning.model.entities import Proposal
from kenning.model.errors import ConflictError, GuardError, InvalidError, RefusedError
from kenning.model.limits import check_limit
from kenning.operation import operation
from kenning.operation.review_queue import new_proposal
from kenning.pages.page_set import PageSet, reading
from kenning.review.plans import rehearse
from kenning.review.policy import MOST_PROPOSALS, read_policy
from kenning.review.reflections import (
    Improvement,
    PastProposals,
    area_pages,
    entity_pages,
    merges,
    missing_fields,
    policy_edits,
)
from kenning.workspace.workspace import Workspace


class ReflectResult(NamedTuple):
    proposals: list[Proposal]
    #: How many more there are, for the next run.
    omitted: int
    dry_run: bool


def _text(result: ReflectResult) -> str:
    if not result.proposals:
        return "Nothing to propose."
    lines = [
        f"{'would propose' if result.dry_run else proposal.id}  {proposal.statement}"
        for proposal in result.proposals
    ]
    lines += [f"and {result.omitted} more, next time"] if result.omitted else []
    advice = "`kenning inbox show ID` gives a diff. Decide with `kenning inbox review`."
    return "\n".join(lines if result.dry_run else [*lines, advice])


@operation(
    "reflect",
    "batched",
    text=_text,
    is_located=False,
    takes_draft=False,
    effect="adds",
    served="write",
)
def reflect(
    workspace: Workspace, *, limit: int | None = None, dry_run: bool = False
) -> ReflectResult:
    """Propose policy edits, merges, missing fields, and pages for areas and entities.

    It uses no model and changes no page: all of it waits in the inbox. Nothing is proposed twice.

    Args:
        limit: The most proposals, or 0 for all. By default, the policy's distill.max_proposals.
        dry_run: Only list them.
    """
    check_limit(limit)
    limit = read_policy(workspace.view).number(MOST_PROPOSALS) if limit is None else limit
    ideas = reading(workspace, lambda page_set: list(_ideas(page_set)), searches=True)
    proposals: list[Proposal] = []
    with workspace.writing():
        # Another run may have come first.
        known = {proposal.plan for proposal in workspace.view.find(Proposal, origin="reflect")}
        ideas = [idea for idea in ideas if idea.plan not in known]
        while ideas and not (limit and len(proposals) == limit):
            proposals += _rehearsed(workspace, ideas.pop(0))
        if proposals and not dry_run:
            changes = [change(None, proposal) for proposal in proposals]
            workspace.commit("reflect", f"{len(proposals)} proposal(s)", changes)
    return ReflectResult(proposals, len(ideas), dry_run)


def _ideas(page_set: PageSet) -> Iterator[Improvement]:
    proposals = page_set.view.find(Proposal)
    policy, past = read_policy(page_set.view), PastProposals(proposals)
    edits = list(policy_edits(policy, proposals, past))
    if policy.is_on:
        yield from edits
    elif edits:
        page_set.workspace.warnings.append(
            "the rejections show a pattern, but there is no policy to edit: see `kenning enable`"
        )
    for find in (merges, missing_fields, area_pages, entity_pages):
        yield from find(page_set, past)


def _rehearsed(workspace: Workspace, idea: Improvement) -> list[Proposal]:
    """Make an idea a proposal, unless a dry run shows that it couldn't be accepted."""
    proposal = new_proposal(workspace, idea.statement, idea.kind, "reflect")
    proposal = proposal._replace(plan=idea.plan, subject=idea.subject)
    try:
        rehearse(workspace, proposal)
    except (ConflictError, GuardError, InvalidError, RefusedError) as error:
        workspace.warnings.append(f"not proposed: {idea.statement}: {error}")
        return []
    return [proposal]
