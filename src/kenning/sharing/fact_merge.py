"""Merge a teammate's revision of a fact. Nothing in a revision can make a fact verified."""

from kenning.commit.change import Change, change
from kenning.facts.wording import checked_statement
from kenning.mirrors.branch.records import SharedFact, fact_name, split_name
from kenning.model.entities import Citation, Decision, Fact, Share, Veil, reference
from kenning.model.identity import now
from kenning.sharing.arrival import ORIGIN, Arrival, Merge
from kenning.sharing.contents import quote_of
from kenning.sharing.evidence import Evidence
from kenning.sharing.marking import successors
from kenning.store.facts import wording_of
from kenning.store.shares import exchanged_version
from kenning.store.view import View
from kenning.withdrawal.forget import Hidden, forgetting, veil_of
from kenning.workspace.holding import new_proposal
from kenning.workspace.workspace import Workspace

_CURRENT = ("active", "disputed")


def merge_fact(workspace: Workspace, arrival: Arrival, evidence: Evidence) -> Merge:
    """Forgetting outweighs a correction, and a correction outweighs new evidence."""
    view, theirs, share = workspace.live, arrival.record.content, arrival.share
    ours = arrival.document if isinstance(arrival.document, Fact) else None
    if not isinstance(theirs, SharedFact):
        return _forgotten(workspace, arrival, ours)
    if arrival.is_contested and (ours is None or ours.status == "forgotten"):
        target = reference(ours) if ours else share.target
        return Merge([], share._replace(target=target), is_theirs=False)
    fact, share = _as_told(workspace, arrival, theirs, ours, evidence)
    if ours is None:
        return Merge([change(None, fact)], share)
    merged, changes, rivals = fact, [], []
    if arrival.is_contested:
        merged = fact._replace(citations=tuple(dict.fromkeys(fact.citations + ours.citations)))
        if ours.status == "superseded" and fact.status != "superseded":
            merged = merged._replace(
                status=ours.status, replaced_by=ours.replaced_by, valid_to=ours.valid_to
            )
        elif ours.replaced_by and fact.replaced_by and ours.replaced_by != fact.replaced_by:
            rivals.append((ours.replaced_by, fact.replaced_by))
        elif ours.status in _CURRENT and _terms(ours) not in (_terms(fact), _agreed(view, arrival)):
            if _terms(fact) == _agreed(view, arrival) and fact.status in _CURRENT:
                merged = merged._replace(
                    statement=ours.statement, kind=ours.kind, expires_at=ours.expires_at
                )
            else:
                changes.append(_conflict(workspace, ours, fact.replaced_by or fact.id))
    is_theirs = merged == fact
    is_vouched = _terms(merged) == _terms(ours) and (
        ours.status in _CURRENT and merged.valid_from == ours.valid_from
    )
    merged = merged._replace(verified=ours.verified and is_vouched)
    if merged._replace(updated_at=ours.updated_at) != ours:
        changes.append(change(ours, merged))
    if veil := view.get(Veil, ours.id):
        changes.append(change(veil, None))
    _warn_if_fallen(workspace, arrival, ours, merged.verified and merged.status in _CURRENT)
    return Merge(changes, share, is_theirs, tuple(rivals))


def settle_rivals(workspace: Workspace, our_id: str, their_id: str) -> list[Change]:
    """Of two corrections of one fact, the teammate's replaces ours, which waits in the inbox."""
    view = workspace.live
    ours, theirs = (_latest(view, id) for id in (our_id, their_id))
    if not (ours and theirs and {ours.status, theirs.status} <= set(_CURRENT)) or ours == theirs:
        return []
    time = now()
    replaced = ours._replace(
        status="superseded", replaced_by=theirs.id, valid_to=time, updated_at=time, disputed_by=None
    )
    if wording_of(ours.statement) == wording_of(theirs.statement):
        is_vouched = theirs.verified or (ours.verified and ours.kind == theirs.kind)
        return [change(ours, replaced), change(theirs, theirs._replace(verified=is_vouched))]
    return [change(ours, replaced), _conflict(workspace, ours, theirs.id)]


def _latest(view: View, id: str) -> Fact | None:
    fact = view.get(Fact, id)
    return fact and [fact, *successors(view, fact)][-1]


def _terms(fact: Fact) -> tuple[str, str, str | None]:
    """What a person who verifies a fact stands behind."""
    return fact.statement, fact.kind, fact.expires_at


def _agreed(view: View, arrival: Arrival) -> tuple[str, str, str | None] | None:
    """The terms from which both sides set out, if those are known."""
    _, base = exchanged_version(view.database, arrival.share)
    is_common = bool(set(arrival.share.revisions[-1:]) & set(arrival.record.revisions))
    return _terms(base) if isinstance(base, Fact) and is_common else None


def _forgotten(workspace: Workspace, arrival: Arrival, ours: Fact | None) -> Merge:
    view = workspace.live
    if ours is None:
        return Merge([], arrival.share)
    _warn_if_fallen(workspace, arrival, ours, stands=False)
    # Evidence that never left this store is not the teammate's to hide.
    shared = ours._replace(citations=tuple(filter(arrival.share.lets_out, ours.citations)))
    veil = veil_of(view, shared)
    changes = list(forgetting(view, veil, Hidden([], [], [], []), by_teammate=True))
    return Merge(changes, arrival.share._replace(target=reference(ours)))


def _as_told(
    workspace: Workspace,
    arrival: Arrival,
    theirs: SharedFact,
    ours: Fact | None,
    evidence: Evidence,
) -> tuple[Fact, Share]:
    """The fact as the record has it, with what only this store knows of it."""
    view, record, share = workspace.live, arrival.record, arrival.share
    id, time = split_name(record.name)[1], now()
    statement = checked_statement(theirs.body.decode())
    own = ours.citations if ours else ()
    known = {quote_of(view, each).key: each for each in own}
    told = [known.get(each.key) or evidence.cite(each) for each in theirs.quotes]
    private = [each for each in own if not share.lets_out(each)]
    is_reworded = ours is None or ours.statement != statement
    fact = ours or Fact(
        *(id, statement, theirs.kind, "active", theirs.provenance, False, theirs.actor, ()),
        *(theirs.created_at, time),
        replaces=_predecessor(arrival, id),
        admitted=Decision(ORIGIN, workspace.caller.door, time),
    )
    is_disputed = fact.status == "disputed" and not theirs.valid_to
    fact = fact._replace(
        statement=statement,
        kind=theirs.kind,
        status="superseded" if theirs.valid_to else "disputed" if is_disputed else "active",
        provenance=theirs.provenance,
        citations=tuple(dict.fromkeys([*told, *private])),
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
    return fact, _letting_out(share._replace(target=reference(fact)), told)


def _letting_out(share: Share, citations: list[Citation]) -> Share:
    more = {each.source_id for each in citations if not share.lets_out(each)} - {*share.source_ids}
    return share._replace(source_ids=(*share.source_ids, *sorted(more)))


def _predecessor(arrival: Arrival, id: str) -> str | None:
    name = arrival.predecessors.get(fact_name(id))
    return name and split_name(name)[1]


def _conflict(workspace: Workspace, ours: Fact, standing: str) -> Change:
    proposal = new_proposal(workspace, ours.statement, ours.kind, ORIGIN)._replace(
        citations=ours.citations,
        conflicts_with=(standing,),
        provenance=ours.provenance,
        author=ours.author,
        subject=ours.subject,
        expires_at=ours.expires_at,
    )
    return change(None, proposal)


def _warn_if_fallen(workspace: Workspace, arrival: Arrival, ours: Fact, stands: bool) -> None:
    if ours.verified and ours.status in _CURRENT and not stands:
        workspace.warnings.append(
            f"{arrival.record.author} has changed or withdrawn {ours.id}, which was verified here"
        )
