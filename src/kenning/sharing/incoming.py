"""Take in teammates' revisions, one document at a time and through the usual validators.

A revision lists those that it follows. If it follows the last that this store knows, and the
document hasn't changed here since, it simply applies. Otherwise it is a second edit of one thing:
the two are merged. Where they clash theirs stands, because others may have it already, and this
store's side waits in the inbox.
"""

from collections.abc import Iterable

from kenning.commit.change import Change, change
from kenning.mirrors.branch.branch import Tree
from kenning.mirrors.branch.branch_files import BranchRecord, SharedPage, SharedSource, split_name
from kenning.model.entities import Fact, Page, Proposal, Share, Source, reference
from kenning.model.errors import RefusedError
from kenning.operation.review_queue import hold, new_proposal
from kenning.sharing.exchange_report import Event, ExchangeReport, skipped, transfer
from kenning.sharing.merging import (
    ORIGIN,
    REFUSALS,
    WAIVED,
    Arrival,
    Merge,
    keep_own_edits,
    merge_fact,
    merge_page,
    settle_rivals,
)
from kenning.sharing.renames import edited_here, renamed_here
from kenning.sharing.shared_contents import document_of, has_changed, why_not_shared
from kenning.sharing.shared_evidence import SharedEvidence
from kenning.store import log
from kenning.store.facts import STANDING_KINDS
from kenning.store.shares import last_common_page
from kenning.store.view import View
from kenning.workspace.workspace import Workspace


def apply_incoming(workspace: Workspace, tree: Tree, report: ExchangeReport) -> None:
    """Apply a tree's new revisions, under the write lock. A refused one doesn't stop the rest."""
    view, erased = workspace.live, tree.erased
    known = {share.id: share.revisions for share in view.find(Share)}
    news = [
        record
        for name, record in tree.records.items()
        if record.revision not in known.get(name, ()) and erased.isdisjoint(known.get(name, ()))
    ]
    predecessors = {record.needs: name for name, record in tree.records.items() if record.needs}
    rivals, renames = [], edited_here(view, news)
    # Withdrawals come last: a page that has moved is still at its old key when the new one comes.
    for record in sorted(news, key=lambda record: (record.content is None, record.name)):
        kind, key = split_name(record.name)
        try:
            if kind == "page" and (reason := why_not_shared(view, key)):
                raise RefusedError("not_shareable", reason)
            with workspace.database.attempting():
                arrival = _arrival(view, record, tree, predecessors)
                rivals += _take(workspace, _across_rename(view, arrival, renames), report)
        except REFUSALS as error:
            refusal = skipped(record.name, error.message)
            if record.content and refusal not in report.refused:
                report.refused.append(refusal)
    for ours, theirs in rivals:
        if changes := settle_rivals(workspace, ours, theirs):
            workspace.commit("sync", ours, changes, waived=WAIVED)
            report.conflicts.extend(_proposals(changes))


def _arrival(view: View, record: BranchRecord, tree: Tree, predecessors: dict[str, str]) -> Arrival:
    share = view.get(Share, record.name) or Share(record.name, "")
    document = document_of(view, share)
    if share.revisions:
        is_contested = share.revisions[-1] not in record.revisions or has_changed(view, share)
    else:
        is_contested = document is not None
    has_base = is_contested and isinstance(document, Page)
    base = last_common_page(view, share, record.revisions) if has_base else None
    return Arrival(record, tree, predecessors, share, document, is_contested, base)


def _across_rename(view: View, arrival: Arrival, renames: dict[str, Page]) -> Arrival:
    """Set a revision against this store's page, if one side renamed what the other edited."""
    record = arrival.record
    if arrival.document or not isinstance(record.content, SharedPage):
        return arrival
    if arrival.is_contested:
        if found := renamed_here(view, arrival.share, record):
            page, base = found
            return arrival._replace(document=page, base=base, new_key=page.key)
    elif (common := renames.get(record.name)) and (edited := view.first(Page, key=common.key)):
        return arrival._replace(document=edited, base=common, is_contested=True)
    return arrival


def _take(workspace: Workspace, arrival: Arrival, report: ExchangeReport) -> list[tuple[str, str]]:
    record = arrival.record
    kind, key = split_name(record.name)
    evidence = SharedEvidence(workspace.live, record.author)
    merge = _MERGERS[kind](workspace, arrival, evidence)
    is_forgetting = kind == "fact" and record.content is None
    if merge.changes and not is_forgetting and workspace.settings.admission.mode == "review":
        _propose(workspace, arrival, merge, evidence, report)
        workspace.warnings += [
            f"{theirs} and your {ours} both correct {key}. If you accept theirs, forget yours"
            for ours, theirs in merge.rivals
        ]
        return []
    if merge.share.target:
        report.conflicts.extend(_commit(workspace, arrival, merge, evidence.changes))
    if merge.changes or evidence.changes:
        event: Event = "changed" if arrival.document else "added"
        event = event if record.content else "withdrawn"
        report.received.append(transfer(record.name, event, record.author))
    report.conflicts.extend(_proposals(merge.changes))
    fact = workspace.live.get(Fact, key) if kind == "fact" else None
    is_rule = fact is not None and fact.kind in STANDING_KINDS and fact.status == "active"
    if fact and is_rule and fact.shared_by and not fact.verified:
        report.rules.append(fact.id)
    return list(merge.rivals)


def _commit(workspace: Workspace, arrival: Arrival, merge: Merge, more: list[Change]) -> list[str]:
    """Commit a revision, and then this store's own edits. Give the id of a conflict among those."""
    record = arrival.record
    unmerged = [
        revision for revision in arrival.share.revisions if revision not in record.revisions
    ]
    is_settled = merge.is_theirs and not unmerged
    share = merge.share._replace(
        revisions=(*unmerged, *record.revisions),
        as_of=log.head(workspace.database)[0] + 1 if is_settled else 0,
    )
    changes = [*more, *merge.changes]
    workspace.commit(
        "sync",
        split_name(record.name)[1],
        [*changes, change(workspace.live.get(Share, share.id), share)],
        detail={"author": record.author, "revision": record.revision},
        waived=WAIVED,
    )
    return keep_own_edits(workspace, merge.own_edits)


def _propose(
    workspace: Workspace,
    arrival: Arrival,
    merge: Merge,
    evidence: SharedEvidence,
    report: ExchangeReport,
) -> None:
    """Queue a revision for review, once, in place of any earlier one that still waits."""
    record, view = arrival.record, workspace.live
    earlier = [proposal for proposal in view.find(Proposal, origin=ORIGIN) if proposal.draft]
    # One that was worked out against another state of the document could never be accepted.
    basis = " ".join(filter(None, (edit.expected for edit in merge.changes)))[:16]
    subject = f"{record.revision} {basis}"
    for proposal in earlier:
        if proposal.status == "rejected" and (proposal.subject or "").startswith(record.revision):
            raise RefusedError("proposal_decided", f"it was rejected, as {proposal.id}")
        if proposal.status == "pending" and proposal.subject == subject:
            report.waiting.extend({proposal.id} - set(report.waiting))
            return
    outdated = [
        change(proposal, proposal._replace(status="dropped", reason="it has changed again"))
        for proposal in earlier
        if proposal.status == "pending"
        and (proposal.subject or "").partition(" ")[0] in record.revisions
    ]
    kind, key = split_name(record.name)
    if prepared := [*evidence.changes, *outdated]:
        workspace.commit("sync", key, prepared, detail={"author": record.author})
    statement = f"{record.author} {'shares' if record.content else 'removes'} {kind} {key}"
    proposal = new_proposal(workspace, statement, "change", ORIGIN)._replace(subject=subject)
    hold(workspace, proposal, lambda: _commit(workspace, arrival, merge, []))
    workspace.held = None
    report.waiting.append(proposal.id)


def _merge_source(workspace: Workspace, arrival: Arrival, evidence: SharedEvidence) -> Merge:
    """Store a shared source. Sources never change, so there is no conflict to resolve."""
    content, source = arrival.record.content, arrival.document
    if isinstance(content, SharedSource) and not isinstance(source, Source):
        source = evidence.take(content)
    changes, evidence.changes = evidence.changes, []
    return Merge(changes, arrival.share._replace(target=reference(source) if source else ""))


def _proposals(changes: Iterable[Change]) -> list[str]:
    return [edit.id for edit in changes if edit.kind == "proposal" and edit.expected is None]


_MERGERS = {"fact": merge_fact, "page": merge_page, "source": _merge_source}
