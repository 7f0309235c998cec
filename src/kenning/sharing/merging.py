"""Merge a teammate's revision of a page or a fact. No revision can make a fact verified."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from kenning.commit.change import Change, change
from kenning.commit.validators import Validator
from kenning.erasure.forget import Hidden, forgetting, redaction_of
from kenning.facts.fact_lookup import checked_statement, distinct, superseded
from kenning.mirrors.branch.branch import Tree
from kenning.mirrors.branch.branch_files import (
    BranchRecord,
    SharedFact,
    fact_name,
    page_name,
    split_name,
)
from kenning.model.entities import (
    Decision,
    Document,
    Fact,
    Page,
    Plan,
    Redaction,
    Share,
    reference,
)
from kenning.model.errors import ConflictError, GuardError, InvalidError, RefusedError
from kenning.model.identity import new_id, now, sha256
from kenning.operation.review_queue import new_proposal
from kenning.pages.three_way import MergedText, merge_texts
from kenning.sharing.marking import successors
from kenning.sharing.shared_contents import has_changed, quote_of
from kenning.sharing.shared_evidence import SharedEvidence
from kenning.store import pages
from kenning.store.attachments import attached_to
from kenning.store.facts import wording_of
from kenning.store.shares import exchanged_version
from kenning.store.view import View
from kenning.text.encoding import decode, storable
from kenning.workspace.sync_links import sent_unmarked
from kenning.workspace.workspace import Workspace

#: The origin of the proposals that a sync makes.
ORIGIN = "sync"
#: A teammate's page cites sources that only they may have, and review has its own way here.
WAIVED: tuple[Validator, ...] = ("citations", "admission")
REFUSALS = (ConflictError, GuardError, InvalidError, RefusedError)
_CURRENT = ("active", "disputed")


class Arrival(NamedTuple):
    """A teammate's revision that is new to this store, with the local state that it meets."""

    record: BranchRecord
    #: What it came with.
    tree: Tree
    #: For each fact's file there, that of the fact which it replaced.
    predecessors: Mapping[str, str]
    #: It has no target if the document is new here.
    share: Share
    document: Document | None
    #: This store has an edit that the record doesn't know of.
    is_contested: bool
    #: For a contested page, the last version that both sides had, if that is known.
    base: Page | None = None
    #: The key that this store has since given the page.
    new_key: str | None = None


class OwnEdits(NamedTuple):
    """This store's edits of a page, to be made again once a teammate's revision has been taken.

    The revision is committed as it came, so that it can be the base of the next merge.
    """

    #: The page as the revision has it.
    page: Page
    body: bytes
    author: str
    merged: MergedText
    new_key: str | None = None


class Merge(NamedTuple):
    changes: list[Change]
    #: Without a target, there is nothing to keep on record.
    share: Share
    #: The document now says just what the record does, so no answer need be published.
    is_theirs: bool = True
    #: The ids of this store's correction of a fact and of a teammate's, which can't both stand.
    rivals: tuple[tuple[str, str], ...] = ()
    own_edits: OwnEdits | None = None


def merge_page(workspace: Workspace, arrival: Arrival, _: SharedEvidence) -> Merge:
    """Merge a page's revision. Between an edit and a removal the edit wins, in either order."""
    view, record, share = workspace.live, arrival.record, arrival.share
    ours = arrival.document if isinstance(arrival.document, Page) else None
    if record.content is None:
        if ours and not share.target:
            return Merge([], share._replace(target=_target_if_due(workspace, ours)), False)
        if ours and arrival.is_contested:
            workspace.warnings.append(
                f"{record.author} removed page {ours.key}, which stays because you have changed it"
            )
            return Merge([], share, is_theirs=False)
        removed = (ours, *attached_to(view, ours)) if ours else ()
        return Merge([change(entity, None) for entity in removed], share)
    key, body, time = split_name(record.name)[1], record.content.body, now()
    if ours and (ours.key, ours.content_hash) == (key, sha256(body)):
        return Merge([], share._replace(target=reference(ours)))
    old = ours or _moved(view, arrival)
    page = (old or Page(new_id("page"), key, "", time, time))._replace(
        key=key, content_hash=sha256(body), updated_at=time
    )
    changes = [change(old, page, body)]
    share = share._replace(target=reference(page), shared_by=record.author)
    if arrival.is_contested and ours:
        own, theirs = _text(view.content(ours.content_hash)), _text(body)
        merged = MergedText(own, theirs)
        if arrival.base:
            merged = merge_texts(_text(view.content(arrival.base.content_hash)), own, theirs)
        edits = OwnEdits(page, body, record.author, merged, arrival.new_key)
        return Merge(changes, share, own_edits=edits)
    if arrival.is_contested:
        changes.append(_page_conflict(workspace, record.author, Plan("remove", key)))
    return Merge(changes, share)


def _text(content: bytes) -> str:
    return storable(decode(content).text)


def keep_own_edits(workspace: Workspace, edits: OwnEdits | None) -> list[str]:
    """Commit the edits that overlap none of the teammate's, and queue the rest as a conflict.

    If the merged page is refused, as by its schema, they all wait. Give the conflict's id, if any.
    """
    if edits is None:
        return []
    page, body, author, merged, new_key = edits
    if new_key:
        renamed = page._replace(key=new_key)
        workspace.commit("sync", new_key, [change(page, renamed)], waived=(*WAIVED, "schemas"))
        page = renamed
    standing = _text(body)
    if merged.theirs != standing:
        content = decode(body).encode(merged.theirs)
        edit = change(page, page._replace(content_hash=sha256(content)), content)
        with suppress(*REFUSALS), workspace.database.attempting():
            workspace.commit("sync", page.key, [edit], waived=WAIVED)
            standing = merged.theirs
    if merged.ours == standing:
        return []
    plan = Plan("replace", page.key, text=merged.ours, base=standing)
    conflict = _page_conflict(workspace, author, plan)
    workspace.commit("sync", page.key, [conflict], waived=WAIVED)
    return [conflict.id]


def _target_if_due(workspace: Workspace, page: Page) -> str:
    """Return a page's reference if the page is shared, and otherwise "".

    A new page isn't shared merely because a removed page with the same key was.
    """
    is_shared = workspace.live.first(Share, target=reference(page)) is not None
    unmarked = sent_unmarked(workspace.location, workspace.settings.sharing)
    return reference(page) if is_shared or "pages" in unmarked else ""


def _moved(view: View, arrival: Arrival) -> Page | None:
    """Find the page, by text or name, that this one was renamed from, to keep tags and history."""
    record = arrival.record
    assert record.content
    twins = view.find(Page, content_hash=sha256(record.content.body))
    for page in twins + pages.namesakes(view, split_name(record.name)[1].rpartition("/")[2]):
        left = arrival.tree.records.get(page_name(page.key))
        share = view.get(Share, page_name(page.key))
        if not (left and left.content is None and share) or has_changed(view, share):
            continue
        if share.revisions[-1] in left.revisions[:-1]:
            return page
    return None


def _page_conflict(workspace: Workspace, author: str, plan: Plan) -> Change:
    act = "removal" if plan.action == "remove" else "edit"
    statement = f"Your {act} of page {plan.key}, which {author} changed too"
    return change(None, new_proposal(workspace, statement, "conflict", ORIGIN)._replace(plan=plan))


def merge_fact(workspace: Workspace, arrival: Arrival, evidence: SharedEvidence) -> Merge:
    """Merge a fact's revision. Forgetting beats a correction, which beats new evidence."""
    view, theirs, share = workspace.live, arrival.record.content, arrival.share
    ours = arrival.document if isinstance(arrival.document, Fact) else None
    if not isinstance(theirs, SharedFact):
        return _forgotten(workspace, arrival, ours)
    if arrival.is_contested and (ours is None or ours.status == "forgotten"):
        target = reference(ours) if ours else share.target
        return Merge([], share._replace(target=target), is_theirs=False)
    fact, share = _incoming_fact(workspace, arrival, theirs, ours, evidence)
    if ours is None:
        return Merge([change(None, fact)], share)
    merged, changes, rivals = fact, [], []
    if arrival.is_contested:
        merged = fact._replace(citations=distinct(fact.citations, ours.citations))
        if ours.status == "superseded" and fact.status != "superseded":
            merged = merged._replace(
                status=ours.status, replaced_by=ours.replaced_by, valid_to=ours.valid_to
            )
        elif ours.replaced_by and fact.replaced_by and ours.replaced_by != fact.replaced_by:
            rivals.append((ours.replaced_by, fact.replaced_by))
        elif ours.status in _CURRENT and _terms(ours) not in (
            _terms(fact),
            _base_terms(view, arrival),
        ):
            if _terms(fact) == _base_terms(view, arrival) and fact.status in _CURRENT:
                merged = merged._replace(
                    statement=ours.statement, kind=ours.kind, expires_at=ours.expires_at
                )
            else:
                changes.append(fact_conflict(workspace, ours, fact.replaced_by or fact.id))
    is_theirs = merged == fact
    is_vouched = _terms(merged) == _terms(ours) and (
        ours.status in _CURRENT and merged.valid_from == ours.valid_from
    )
    merged = merged._replace(verified=ours.verified and is_vouched)
    if merged._replace(updated_at=ours.updated_at) != ours:
        changes.append(change(ours, merged))
    if redaction := view.get(Redaction, ours.id):
        changes.append(change(redaction, None))
    _warn_if_unverified(workspace, arrival, ours, merged.verified and merged.status in _CURRENT)
    return Merge(changes, share, is_theirs, tuple(rivals))


def settle_rivals(workspace: Workspace, our_id: str, their_id: str) -> list[Change]:
    """Of two corrections of one fact, the teammate's replaces ours, which waits in the inbox."""
    view = workspace.live
    ours, theirs = (_latest(view, id) for id in (our_id, their_id))
    if not (ours and theirs and {ours.status, theirs.status} <= set(_CURRENT)) or ours == theirs:
        return []
    time = now()
    replaced = superseded(ours, theirs.id, time, time)
    if wording_of(ours.statement) == wording_of(theirs.statement):
        is_vouched = theirs.verified or (ours.verified and ours.kind == theirs.kind)
        return [change(ours, replaced), change(theirs, theirs._replace(verified=is_vouched))]
    return [change(ours, replaced), fact_conflict(workspace, ours, theirs.id)]


def _latest(view: View, id: str) -> Fact | None:
    fact = view.get(Fact, id)
    return [fact, *successors(view, fact)][-1] if fact else None


def _terms(fact: Fact) -> tuple[str, str, str | None]:
    """The fields that a person vouches for by verifying a fact."""
    return fact.statement, fact.kind, fact.expires_at


def _base_terms(view: View, arrival: Arrival) -> tuple[str, str, str | None] | None:
    """The terms of the last version that both sides had, if that is known."""
    _, base = exchanged_version(view.database, arrival.share)
    is_common = bool(set(arrival.share.revisions[-1:]) & set(arrival.record.revisions))
    return _terms(base) if isinstance(base, Fact) and is_common else None


def _forgotten(workspace: Workspace, arrival: Arrival, ours: Fact | None) -> Merge:
    view = workspace.live
    if ours is None:
        return Merge([], arrival.share)
    _warn_if_unverified(workspace, arrival, ours, stands=False)
    # Evidence that never left this store is not the teammate's to hide.
    shared = ours._replace(citations=tuple(filter(arrival.share.lets_out, ours.citations)))
    redaction = redaction_of(view, shared)
    changes = list(forgetting(view, redaction, Hidden([], [], [], []), by_teammate=True))
    return Merge(changes, arrival.share._replace(target=reference(ours)))


def _incoming_fact(
    workspace: Workspace,
    arrival: Arrival,
    theirs: SharedFact,
    ours: Fact | None,
    evidence: SharedEvidence,
) -> tuple[Fact, Share]:
    """Build the fact as the revision has it, keeping the fields and citations that are local."""
    view, record, share = workspace.live, arrival.record, arrival.share
    id, time = split_name(record.name)[1], now()
    statement = checked_statement(theirs.body.decode())
    own = ours.citations if ours else ()
    known = {quote_of(view, citation).key: citation for citation in own}
    told = [known.get(quote.key) or evidence.cite(quote) for quote in theirs.quotes]
    private = [citation for citation in own if not share.lets_out(citation)]
    is_reworded = ours is None or ours.statement != statement
    fact = ours or Fact(
        *(id, statement, theirs.kind, "active", theirs.provenance, False, theirs.actor, ()),
        *(theirs.created_at, time),
        replaces=_predecessor(arrival, id),
        admitted=Decision(ORIGIN, workspace.caller.interface, time),
    )
    is_disputed = fact.status == "disputed" and not theirs.valid_to
    fact = fact._replace(
        statement=statement,
        kind=theirs.kind,
        status="superseded" if theirs.valid_to else "disputed" if is_disputed else "active",
        provenance=theirs.provenance,
        citations=distinct(told, private),
        updated_at=time,
        replaced_by=theirs.replaced_by,
        subject=theirs.subject,
        valid_from=theirs.valid_from,
        valid_to=theirs.valid_to,
        expires_at=theirs.expires_at,
        model=theirs.model,
        disputed_by=fact.disputed_by if is_disputed else None,
        shared_by=(theirs.said_by or record.author) if is_reworded else fact.shared_by,
    )
    new_ids = {cited.source_id for cited in told if not share.lets_out(cited)} - {*share.source_ids}
    source_ids = (*share.source_ids, *sorted(new_ids))
    return fact, share._replace(target=reference(fact), source_ids=source_ids)


def _predecessor(arrival: Arrival, id: str) -> str | None:
    name = arrival.predecessors.get(fact_name(id))
    return split_name(name)[1] if name else None


def fact_conflict(workspace: Workspace, ours: Fact, standing: str) -> Change:
    proposal = new_proposal(workspace, ours.statement, ours.kind, ORIGIN)._replace(
        citations=ours.citations,
        conflicts_with=(standing,),
        provenance=ours.provenance,
        author=ours.author,
        subject=ours.subject,
        valid_from=ours.valid_from,
        expires_at=ours.expires_at,
        model=ours.model,
        rationale=ours.rationale,
    )
    return change(None, proposal)


def _warn_if_unverified(workspace: Workspace, arrival: Arrival, ours: Fact, stands: bool) -> None:
    if ours.verified and ours.status in _CURRENT and not stands:
        workspace.warnings.append(
            f"{arrival.record.author} has changed or withdrawn {ours.id}, which was verified here"
        )
