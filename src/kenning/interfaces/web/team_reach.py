"""Tell which facts and pages an action would change for the team too, at the next sync."""

from collections.abc import Iterable
from contextlib import suppress

from kenning.commit.change import Edit
from kenning.mirrors.branch.branch_files import fact_name, page_name
from kenning.model.entities import Entity, Fact, Page, Share
from kenning.model.errors import ConflictError, GuardError, InvalidError
from kenning.review.inbox import InboxShowResult, staged
from kenning.review.plans import rewrites_of
from kenning.review.share_offer import TeamFacts, has_team
from kenning.sharing.marking import due_shares, successors
from kenning.sharing.shared_contents import document_of, why_not_shared
from kenning.workspace.sync_links import sent_unmarked
from kenning.workspace.workspace import Workspace


def is_shared(workspace: Workspace, fact: Fact) -> bool:
    return bool(shared_among(workspace, [fact]))


def shared_among(workspace: Workspace, entities: Iterable[Entity | None]) -> list[Fact | Page]:
    """Select the facts and pages that are on the memory branch, or would go there once stored."""
    if not _is_team_project(workspace):
        return []
    view, shares, unmarked = workspace.live, due_shares(workspace), _unmarked(workspace)
    found = {}
    for entity in entities:
        if isinstance(entity, Page) and why_not_shared(view, entity.key):
            continue
        if isinstance(entity, Fact | Page):
            kind = "facts" if isinstance(entity, Fact) else "pages"
            if kind in unmarked or _file_of(entity) in shares:
                found[_file_of(entity)] = entity
    return list(found.values())


def sent_by(workspace: Workspace, edits: list[Edit]) -> list[Entity]:
    """List the documents whose edits would be sent, and those that the edits mark to be.

    An edit that comes with one to the document's `Share` only takes a sync back, or repeats it.
    """
    states = [state for edit in edits for state in edit]
    synced = {state.id for state in states if isinstance(state, Share) and state.revisions}
    edited = [one for one in shared_among(workspace, states) if _file_of(one) not in synced]
    marks = (after for _, after in edits if isinstance(after, Share) and not after.revisions)
    marked = (document_of(workspace.live, mark) for mark in marks)
    return list(dict.fromkeys([*edited, *filter(None, marked)]))


def sent_by_accepting(
    workspace: Workspace, detail: InboxShowResult
) -> tuple[list[Entity], list[Fact | Page]]:
    """List what a proposal would change for the team, and what it would replace only here."""
    view = workspace.live
    sent = sent_by(workspace, staged(workspace, detail.proposal))
    kept: list[Fact | Page] = []
    sends_all = _is_team_project(workspace) and "facts" in _unmarked(workspace)
    for member in (detail.proposal, *(detail.companions or ())):
        if member.plan:
            with suppress(ConflictError, GuardError, InvalidError):  # the screen warns of it
                keys = (rewrite.key for rewrite in rewrites_of(workspace, member))
                pages = (view.first(Page, key=key) or Page("", key, "", "", "") for key in keys)
                sent += shared_among(workspace, pages)
        elif member.is_fact:
            replaced = shared_among(workspace, (view.get(Fact, id) for id in member.conflicts_with))
            if member.scope == "global":
                sent += replaced
            elif sends_all or (replaced and TeamFacts(view).corrects(member)):
                sent += [*replaced, member]
            else:
                kept += replaced
    return sent, kept


def holds_for_team(workspace: Workspace, fact: Fact) -> bool:
    """Whether a shared fact has been replaced only by facts that stay private."""
    later = list(successors(workspace.live, fact))
    return bool(later) and shared_among(workspace, [fact, *later]) == [fact]


def _is_team_project(workspace: Workspace) -> bool:
    return workspace.location.scope != "global" and has_team(workspace)


def _unmarked(workspace: Workspace) -> tuple[str, ...]:
    return sent_unmarked(workspace.location, workspace.settings.sharing)


def _file_of(document: Fact | Page) -> str:
    return fact_name(document.id) if isinstance(document, Fact) else page_name(document.key)
