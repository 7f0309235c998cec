"""Tell which facts and pages an action would change for the team too, at the next sync."""

from collections.abc import Iterable

from kenning.commit.change import Edit
from kenning.mirrors.branch.branch_files import fact_name, page_name
from kenning.model.entities import Entity, Fact, Page, Share
from kenning.sharing.marking import due_shares
from kenning.sharing.shared_contents import document_of, why_not_shared
from kenning.workspace.sync_links import outcome_of, sent_unmarked
from kenning.workspace.workspace import Workspace


def is_shared(workspace: Workspace, fact: Fact) -> bool:
    return bool(shared_among(workspace, [fact]))


def shared_among(workspace: Workspace, entities: Iterable[Entity | None]) -> list[Fact | Page]:
    """Select the facts and pages that are on the memory branch, or would go there once stored."""
    view, settings = workspace.live, workspace.settings.sharing
    has_team = outcome_of(workspace.location, "team").worked_at or view.first(Share)
    if not has_team or workspace.location.scope == "global":
        return []
    shares, unmarked = due_shares(workspace), sent_unmarked(workspace.location, settings)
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


def _file_of(document: Fact | Page) -> str:
    return fact_name(document.id) if isinstance(document, Fact) else page_name(document.key)
