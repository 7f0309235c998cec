"""Take in the records that the person's other machines have written.

They are authentic, so they arrive as they left: a verified fact is verified, and a typed turn is
typed. Two edits of one entity are merged field by field. Where they clash, the one that reached the
remote first stands, and a page's or a statement's other side waits in the inbox.
"""

from collections.abc import Iterable
from typing import NamedTuple

from kenning.commit.change import Change, change
from kenning.commit.validators import Validator
from kenning.erasure.forget import Hidden, forgetting
from kenning.mirrors.branch.branch import Tree
from kenning.mirrors.branch.branch_files import BranchRecord, SharedPage, page_name
from kenning.mirrors.branch.sealed import PersonalKey, SealedRecord
from kenning.model.entities import (
    KINDS,
    OWN_WIKI,
    Entity,
    Fact,
    Page,
    Proposal,
    Redaction,
    Replica,
    Revision,
    Share,
    Source,
    Tombstone,
    reference,
)
from kenning.model.errors import RefusedError
from kenning.model.identity import sha256
from kenning.sharing.exchange_report import Event, ExchangeReport, SkippedTransfer, Transfer
from kenning.sharing.merging import (
    REFUSALS,
    Arrival,
    OwnEdits,
    fact_conflict,
    keep_own_edits,
    merge_page,
    settle_rivals,
)
from kenning.sharing.personal.portable import (
    IDENTITIES,
    Catalogue,
    Fields,
    MissingRecordError,
)
from kenning.sharing.shared_evidence import SharedEvidence
from kenning.store import log
from kenning.store.erasures import erased_after, erasure_filter_of
from kenning.store.shares import exchanged_version, is_erased, last_common_page
from kenning.store.view import View
from kenning.workspace.workspace import Workspace

#: The kinds that a reply lists. The rest is their bookkeeping.
REPORTED = ("source", "page", "fact", "proposal", "guide", "task")

_AUTHOR = "your other machine"
#: The other store has admitted it already.
_WAIVED: tuple[Validator, ...] = ("secrets", "citations", "schemas", "admission")
#: So many are taken under one lock, which a hook may be waiting for.
_BATCH = 50
#: Of two changes of status, the later in this list stands.
_STATUSES = (
    *("pending", "active", "open", "disputed", "expired", "dropped", "rejected", "accepted"),
    *("superseded", "forgotten", "done"),
)
_WITH_STATUS = ("status", "replaced_by", "valid_to", "disputed_by", "decided", "reason", "fact_id")
#: What a person vouches for by verifying a fact.
_TERMS = ("statement", "kind", "expires_at")


class _Sides(NamedTuple):
    """One entity as each machine has it, and as both last did. None where it is absent."""

    ours: Fields | None
    theirs: Fields | None
    base: Fields | None
    has_base: bool

    @property
    def is_only_ours_changed(self) -> bool:
        return self.has_base and self.theirs == self.base != self.ours

    @property
    def is_contested(self) -> bool:
        is_unchanged = self.has_base and self.ours == self.base
        return not is_unchanged and self.ours != self.theirs


def base_of(view: View, replica: Replica) -> Entity | None:
    """The state in which an entity was last exchanged."""
    share = Share(replica.id, replica.local, as_of=replica.as_of)
    return exchanged_version(view.database, share)[1]


def label_of(record: SealedRecord, local: str) -> str:
    fields = record.content.fields or {}
    return str(fields.get("key") or local.partition(":")[2] or fields.get("id") or record.name)


def take_in(
    workspace: Workspace, key: PersonalKey, records: Iterable[SealedRecord], report: ExchangeReport
) -> None:
    """Apply new records. One that is refused doesn't stop the rest, and is tried at each sync."""
    ordered = sorted(records, key=_order)
    if not ordered:
        return
    with workspace.database.reading():
        taker = _Taker(workspace, Catalogue(workspace.live, key), report)
    for start in range(0, len(ordered), _BATCH):
        workspace.caller.progress(start, len(ordered), "taking in")
        with workspace.writing():
            for record in ordered[start : start + _BATCH]:
                taker.try_take(record)
    for ours, theirs in taker.rivals:
        with workspace.writing():
            if changes := settle_rivals(workspace, ours, theirs):
                workspace.commit("sync", ours, changes, waived=_WAIVED)
                report.conflicts.extend(edit.id for edit in changes if edit.kind == "proposal")


def _order(record: SealedRecord) -> tuple[object, ...]:
    """Put each record after those that it refers to, and removals last, in the reverse order."""
    kind, fields = record.content[:2]
    position = list(IDENTITIES).index(kind) if kind in IDENTITIES else 0
    if fields is None:
        return True, -position, "", 0
    return False, position, fields.get("created_at", ""), fields.get("first_turn", 0)


class _Taker:
    def __init__(self, workspace: Workspace, catalogue: Catalogue, report: ExchangeReport) -> None:
        self._workspace, self._view = workspace, workspace.live
        self._catalogue, self._report = catalogue, report
        self._erasure_filter = erasure_filter_of(workspace.database)
        self._buried = {id for grave in self._view.find(Tombstone) for id in grave.revisions}
        #: Pairs of facts, this store's first, of which only one can stand.
        self.rivals: list[tuple[str, str]] = []

    def try_take(self, record: SealedRecord) -> None:
        kind = record.content.kind
        try:
            if kind not in IDENTITIES:
                raise RefusedError("not_shareable", "a newer kenning wrote it")
            if kind == "page" and self._view.tree != OWN_WIKI:
                raise RefusedError("not_shareable", "this store's pages are an adopted folder")
            with self._workspace.database.attempting():
                self._take(record)
        except MissingRecordError:
            pass  # what it belongs to has been collected, erased or refused
        except REFUSALS as error:
            if record.content.fields is None:  # it is still needed here, so it is sent again
                with self._workspace.database.attempting():
                    self._commit(record, self._replica(record), [], None)
            elif error.code != "erased_text":
                refusal = SkippedTransfer(kind, label_of(record, ""), error.message)
                self._report.refused.append(refusal)

    def _replica(self, record: SealedRecord) -> Replica:
        return self._view.get(Replica, record.name) or Replica(record.name, "")

    def _take(self, sent: SealedRecord) -> None:
        record, replica = self._without_erased(sent), self._replica(sent)
        kind, theirs = record.content[:2]
        ours = self._ours(record)
        sides = self._sides(record, replica, ours)
        is_gone_for_good = ours is None and replica.local and self._was_erased(replica)
        changes: list[Change] = []
        own_edits = None
        if sides.is_only_ours_changed or (is_gone_for_good and theirs):
            pass
        elif kind == "page":
            changes, own_edits = self._page(record, replica, ours, sides)
        elif theirs is None:
            changes = [change(ours, None)] if ours and not sides.is_contested else []
        elif kind == "source":
            changes = self._source(record, theirs, ours)
        else:
            changes = self._entity(kind, theirs, ours, sides)
        own = next((edit for edit in changes if edit.kind == kind), None)
        result = own.state if own else ours
        if known := result or ours:
            replica = replica._replace(local=reference(known))
        is_theirs = (result and self._catalogue.fields(result)) == sent.content.fields
        matched_at = replica.as_of if sides.is_only_ours_changed else None
        if is_theirs or (kind == "source" and result and theirs and record == sent):
            matched_at = log.head(self._view.database)[0] + 1
        changes += self._team_share(record, replica, matched_at)
        self._commit(record, replica, changes, matched_at)
        if own_edits:
            self._report.conflicts.extend(keep_own_edits(self._workspace, own_edits))
            result = self._view.get(Page, own_edits.page.id)
        if result:
            self._catalogue.add(record.name, result)
        if own and kind in REPORTED:
            event: Event = "withdrawn" if result is None else "changed" if ours else "added"
            label = ours.key if isinstance(ours, Page) else label_of(record, replica.local)
            self._report.received.append(Transfer(kind, label, event))
        if kind != "proposal":
            new = (edit for edit in changes if edit.kind == "proposal" and edit.expected is None)
            self._report.conflicts.extend(edit.id for edit in new)

    def _commit(
        self, record: SealedRecord, replica: Replica, changes: list[Change], as_of: int | None
    ) -> None:
        """Commit with the record's revisions. Without `as_of`, the entity is sent back."""
        unmerged = [id for id in replica.revisions if id not in record.revisions]
        replica = replica._replace(
            revisions=(*unmerged, *record.revisions), as_of=0 if unmerged else as_of or 0
        )
        changes = [*changes, change(self._view.get(Replica, replica.id), replica)]
        detail: dict[str, object] = {"revision": record.revisions[-1]}
        target = record.content.kind
        if target in ("fact", "proposal"):  # so that the log can show its statement
            target = label_of(record, replica.local)
        self._workspace.commit("sync", target, changes, detail=detail, waived=_WAIVED)

    def _without_erased(self, record: SealedRecord) -> SealedRecord:
        """Cut out what was erased here, and that the other machine hadn't heard of."""
        content, erasure_filter = record.content, self._erasure_filter
        if not (erasure_filter and content.fields and content.kind in ("source", "page")):
            return record
        body = erasure_filter.content(content.body, content.fields.get("format", "markdown"))
        if body == content.body or erasure_filter.is_banned(content.body):
            return record
        fields = content.fields | {"content_hash": sha256(body)}
        fields |= {"bytes": len(body)} if content.kind == "source" else {}
        return record._replace(content=content._replace(fields=fields, body=body))

    def _was_erased(self, replica: Replica) -> bool:
        """Whether the entity was erased here, and the other machines have yet to be told."""
        database = self._view.database
        return is_erased(database, replica.local) and erased_after(database, replica.as_of)

    def _ours(self, record: SealedRecord) -> Entity | None:
        """Read the entity anew, since other processes have had their turns."""
        kind, fields = record.content[:2]
        if fields and kind == "page":
            return self._view.first(Page, key=fields["key"])
        listed = self._catalogue.entities.get(record.name)
        ours = self._view.referred(reference(listed)) if listed else None
        if isinstance(ours, Page) and isinstance(listed, Page) and ours.key != listed.key:
            return None
        if ours or fields is None or kind == "task":
            return ours
        if kind == "source":
            return self._view.first(Source, content_hash=fields["content_hash"])
        return self._view.referred(reference(self._catalogue.entity(kind, fields)))

    def _sides(self, record: SealedRecord, replica: Replica, ours: Entity | None) -> _Sides:
        own, theirs = ours and self._catalogue.fields(ours), record.content.fields
        if not replica.revisions:
            return _Sides(own or None, theirs, None, has_base=ours is None)
        has_base = bool(replica.as_of) and replica.revisions[-1] in record.revisions
        base = base_of(self._view, replica) if has_base and replica.local else None
        if isinstance(base, Page) and self._catalogue.name_of_page(base.key) != record.name:
            base = None
        try:
            return _Sides(
                own or None, theirs, (base and self._catalogue.fields(base)) or None, has_base
            )
        except MissingRecordError:
            return _Sides(own or None, theirs, None, has_base=False)

    def _page(
        self, record: SealedRecord, replica: Replica, ours: Entity | None, sides: _Sides
    ) -> tuple[list[Change], OwnEdits | None]:
        """Merge a page as a teammate's is, though a removal here yields to an edit unasked."""
        if (fields := sides.theirs or sides.ours) is None:
            return [], None
        name, page = page_name(fields["key"]), ours if isinstance(ours, Page) else None
        content = SharedPage(record.content.body) if sides.theirs else None
        theirs = BranchRecord(name, record.revisions, _AUTHOR, content, b"")
        as_of = replica.as_of if sides.base else 0
        share = Share(name, replica.local, replica.revisions, as_of)
        is_contested = sides.is_contested and page is not None
        base = last_common_page(self._view, replica, record.revisions) if is_contested else None
        arrival = Arrival(theirs, Tree({}, {}), {}, share, page, is_contested, base)
        merge = merge_page(self._workspace, arrival, SharedEvidence(self._view, _AUTHOR))
        return merge.changes, merge.own_edits

    def _source(self, record: SealedRecord, theirs: Fields, ours: Entity | None) -> list[Change]:
        """Add a source. One that is here already changes only by being retired or brought back."""
        if isinstance(ours, Source):
            is_held = self._view.first(Revision, source_id=ours.id) is not None
            is_same = is_held or ours.is_retired == theirs["is_retired"]
            return [] if is_same else [change(ours, ours._replace(is_retired=not ours.is_retired))]
        if "thread" in theirs and not self._catalogue.local(theirs["thread"]):
            theirs = {field: value for field, value in theirs.items() if field != "thread"}
        source = self._catalogue.entity("source", theirs, self._view.next_number(Source))
        return [change(None, self._filtered(source), record.content.body)]

    def _entity(
        self, kind: str, theirs: Fields, ours: Entity | None, sides: _Sides
    ) -> list[Change]:
        id = None
        if kind == "task":
            id = int(ours.id) if ours else self._view.next_number(KINDS[kind])
        fields = theirs
        if sides.ours and sides.is_contested:
            fields = _merged(sides.ours, theirs, sides.base or {})
        merged = self._filtered(self._catalogue.entity(kind, fields, id))
        if isinstance(merged, Redaction) and ours is None:
            return list(forgetting(self._view, merged, Hidden([], [], [], [])))
        changes = [change(ours, merged)] if merged != ours else []
        if ours and sides.ours and sides.is_contested:
            base = sides.base or {}
            lost = {
                field
                for field, value in sides.ours.items()
                if value not in (fields.get(field), base.get(field))
            }
            changes += self._keep_our_side(ours, merged, lost)
        return changes

    def _keep_our_side(self, ours: Entity, merged: Entity, lost: set[str]) -> list[Change]:
        """See that none of the fields that were `lost` in a merge takes words with it unnoticed."""
        if isinstance(ours, Fact) and isinstance(merged, Fact):
            if ours.replaced_by and merged.replaced_by and "replaced_by" in lost:
                self.rivals.append((ours.replaced_by, merged.replaced_by))
            elif merged.status != "forgotten" and not lost.isdisjoint(_TERMS):
                return [fact_conflict(self._workspace, ours, merged.replaced_by or merged.id)]
        elif isinstance(ours, Proposal) and isinstance(merged, Proposal):
            if ours.fact_id and merged.fact_id and "fact_id" in lost:
                self.rivals.append((ours.fact_id, merged.fact_id))
        elif not lost.isdisjoint(("text", "note", "title")):
            self._workspace.warn(
                f"{reference(ours)} was changed on {_AUTHOR} too, and that change stands."
                " `kenning log` has the one that was made here"
            )
        return []

    def _filtered(self, entity: Entity) -> Entity:
        return self._erasure_filter.value(entity) if self._erasure_filter else entity

    def _team_share(
        self, record: SealedRecord, replica: Replica, as_of: int | None
    ) -> list[Change]:
        """Learn what the other machine has exchanged with the team, or it would seem a rival edit.

        `as_of` is the log entry after which this store has what the record says, if there is one.
        """
        team = record.content.team
        if team is None:
            return []
        old = self._view.get(Share, team["id"])
        # An erasure here has renewed the share. A document that is new here must still meet it.
        if not self._buried.isdisjoint(team["revisions"]) and (old or not as_of):
            return []
        share = old or Share(team["id"], replica.local)
        known, told = set(share.revisions), set(team["revisions"])
        if as_of and (known < told or (known == told and team["is_settled"] and not share.as_of)):
            share = share._replace(
                target=replica.local,
                revisions=tuple(team["revisions"]),
                as_of=as_of if team["is_settled"] else 0,
            )
        cited = (self._catalogue.local(name) for name in team["sources"])
        more = {int(local.partition(":")[2]) for local in cited if local} - {*share.source_ids}
        share = share._replace(
            source_ids=(*share.source_ids, *sorted(more)),
            shared_by=share.shared_by or team["shared_by"],
        )
        return [change(old, share)] if share != old and share.target else []


def _merged(ours: Fields, theirs: Fields, base: Fields) -> Fields:
    """Merge two edits of one entity. A field that both have changed is theirs."""
    merged = {}
    for field in ours | theirs:
        side = ours if theirs.get(field) == base.get(field) else theirs
        if field in side:
            merged[field] = side[field]
    if "status" in merged and base.get("status") not in (ours["status"], theirs["status"]):
        further = max(theirs, ours, key=lambda side: _STATUSES.index(side["status"]))
        merged = {field: value for field, value in merged.items() if field not in _WITH_STATUS}
        merged |= {field: further[field] for field in _WITH_STATUS if field in further}
    if "citations" in merged:
        before, own, other = (side.get("citations", []) for side in (base, ours, theirs))
        kept = [cited for cited in other if cited in own or cited not in before]
        merged["citations"] = kept + [cited for cited in own if cited not in other + before]
    if "verified" in merged:
        agreeing = [
            side for side in (ours, theirs) if all(side.get(f) == merged.get(f) for f in _TERMS)
        ]
        is_revoked = base.get("verified") and not merged["verified"]
        merged["verified"] = not is_revoked and any(side["verified"] for side in agreeing)
        if any("shared_by" not in side for side in agreeing):  # it came back by way of the team
            merged.pop("shared_by", None)
    return merged
