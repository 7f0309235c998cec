"""Carry out teammates' erasures.

A tombstone reaches a shared document, with its history and the excerpts that came with it. It bans
no words, and leaves this store's own sources alone: a teammate has no say over those.
"""

from collections.abc import Container, Iterator

from kenning.commit.change import change
from kenning.commit.erasing import commit_erasure
from kenning.erasure.erasure_report import reached_by
from kenning.erasure.places import finish
from kenning.erasure.rewrite import Rewriter
from kenning.erasure.store_history import Key, StoreHistory, key_of
from kenning.erasure.targets import linked_claims
from kenning.mirrors.branch.branch import Tree
from kenning.mirrors.branch.branch_files import split_name
from kenning.model.entities import Page, Proposal, Revision, Share, Source, Tombstone
from kenning.model.erasure import Erasure
from kenning.model.log import LIVE
from kenning.sharing.exchange_report import ExchangeReport, skipped, transfer
from kenning.sharing.merging import ORIGIN
from kenning.sharing.shared_contents import document_of, has_changed
from kenning.store.erasures import empty_erasure_filter
from kenning.store.view import View
from kenning.workspace.workspace import Workspace


def follow_erasures(workspace: Workspace, tree: Tree, report: ExchangeReport) -> None:
    """Apply a tree's tombstones. Call it outside the write lock: it compacts the database."""
    view, erased = workspace.live, tree.erased
    if not erased:
        return
    with workspace.database.writing():
        new = [
            tombstone
            for tombstone in tree.tombstones.values()
            if not view.get(Tombstone, tombstone.id)
        ]
        if new:
            changes = [change(None, tombstone) for tombstone in new]
            workspace.commit("tombstone", new[0].id, changes, nature="note")
        shares = []
        for share in view.find(Share):
            if erased.isdisjoint(share.revisions):
                continue
            if reason := _why_kept(workspace, share, erased):
                report.kept_back.append(
                    skipped(share.id, f"a teammate has erased it, but {reason}")
                )
            else:
                shares.append(share)
        proposed = [
            proposal
            for proposal in view.find(Proposal, origin=ORIGIN)
            if proposal.draft and (proposal.subject or "").partition(" ")[0] in erased
        ]
        erasure = _erase(workspace, shares, proposed) if shares or proposed else None
    # What the sync goes on to take in is a command of its own, which can be undone.
    workspace.act_as(workspace.caller)
    if erasure:
        # A page's key may be the very thing that was erased.
        names = (
            "pages/(erased)" if share.id.startswith("pages/") else share.id for share in shares
        )
        report.received.extend(transfer(name, "erased") for name in names)
        workspace.warnings += [
            f"what was erased is still in the {leftover.place}: {leftover.problem}."
            " Mend that, then run `kenning erasure finish`"
            for leftover in finish(workspace, [erasure]).left
        ]


def _why_kept(workspace: Workspace, share: Share, erased: set[str]) -> str | None:
    """Why an erasure must wait. An edit that the eraser never saw is neither destroyed nor sent."""
    view = workspace.live
    if not workspace.settings.sharing.follow_erasures:
        return "sharing.follow_erasures is off. `kenning erase` erases it here"
    if split_name(share.id)[0] != "page":
        return None
    if any(proposal.status == "pending" for proposal in _conflicts_over(view, share)):
        return "your edit of it waits in the inbox. Decide that first"
    page = document_of(view, share) or view.referred(share.target)
    is_edited = share.revisions[-1] not in erased or has_changed(view, share)
    if isinstance(page, Page) and is_edited:
        return (
            "it has changed since. Remove the page to let the erasure go ahead,"
            " or name it to `kenning share` to send it again as it is"
        )
    return None


def _conflicts_over(view: View, share: Share) -> list[Proposal]:
    key = split_name(share.id)[1]
    return [
        proposal
        for proposal in view.find(Proposal, origin=ORIGIN)
        if proposal.plan and proposal.plan.key == key
    ]


def _erase(workspace: Workspace, shares: list[Share], proposed: list[Proposal]) -> Erasure:
    history = StoreHistory(workspace.live)
    removed = {key for share in shares for key in _reach(history, share)}
    drafts = {proposal.draft for proposal in proposed}
    removed |= {key_of(proposal) for proposal in proposed}
    staged = {version.state for version in history.versions if version.layer in drafts}
    removed |= set(_excerpts(history, removed, staged))
    erasure_filter = empty_erasure_filter(workspace.database)
    rewrite = Rewriter(history, removed, erasure_filter, workspace.caller.progress).rewrite()
    actor = workspace.caller.actor
    return commit_erasure(workspace.live, rewrite, erasure_filter, actor, reached_by(rewrite), [])


def _reach(history: StoreHistory, share: Share) -> Iterator[Key]:
    yield key_of(share)
    kind, id = split_name(share.id)
    if kind == "fact":
        ids = linked_claims([history], id)
        statements = {claim.statement for claim in history.claims if claim.id in ids}
        for claim in history.claims:
            is_conflict = isinstance(claim, Proposal) and claim.origin == ORIGIN
            if claim.id in ids or (is_conflict and claim.statement in statements):
                yield key_of(claim)
    elif kind == "page":
        targets = {state.target for state in history.states(Share) if state.id == share.id}
        yield from (("page", target.partition(":")[2]) for target in targets)
        yield from map(key_of, _conflicts_over(history.live, share))
    else:
        source = document_of(history.live, share)
        if isinstance(source, Source) and _came_in(history, source):
            yield key_of(source)


def _excerpts(history: StoreHistory, removed: set[Key], staged: Container[object]) -> Iterator[Key]:
    """The excerpts that came with erased claims, and that no remaining claim has ever cited."""
    going, staying = set[int](), set[int]()
    live = {version.state for version in history.versions if version.layer == LIVE}
    for claim in history.claims:
        is_going = key_of(claim) in removed or (claim in staged and claim not in live)
        (going if is_going else staying).update(citation.source_id for citation in claim.citations)
    for id in going - staying:
        if (source := history.sources.get(id)) and source.is_retired and _came_in(history, source):
            yield key_of(source)


def _came_in(history: StoreHistory, source: Source) -> bool:
    """Whether a source is a teammate's, and hasn't been added from a file here too."""
    return bool(source.shared_by) and not history.live.first(Revision, source_id=source.id)
