"""Repeat on this machine what the person has erased on another.

An erasure travels as its bans, which are keyed digests, and as a mark on each record whose entity
it removed. So it reaches this store's history and its own copies of the text, as it did there.
"""

from collections.abc import Iterator, Mapping, Sequence

from kenning.commit.change import change
from kenning.commit.erasing import commit_erasure, lift_bans
from kenning.erasure.erasure_report import reached_by
from kenning.erasure.places import finish
from kenning.erasure.replay import drop_replays
from kenning.erasure.rewrite import Rewriter
from kenning.erasure.store_history import Key, StoreHistory
from kenning.erasure.tombstones import burial, erased_revisions
from kenning.mirrors.branch.sealed import PersonalKey, SealedContent, SealedRecord
from kenning.model.entities import Page, Replica, Revision, Source, reference
from kenning.model.erasure import LIFT, Ban, Erasure
from kenning.sharing.exchange_report import ExchangeReport, SkippedTransfer, Transfer
from kenning.sharing.personal.arrivals import REPORTED, base_of
from kenning.sharing.personal.portable import Catalogue, is_from_elsewhere
from kenning.store import log
from kenning.store.erasure_filter import ErasureFilter
from kenning.store.erasures import empty_erasure_filter, erasure_filter_of, erasures
from kenning.store.shares import is_erased
from kenning.store.view import View
from kenning.workspace.workspace import Workspace

KIND = "erasure"


def erasure_contents(
    view: View, key: PersonalKey, replicas: Mapping[str, Replica]
) -> Iterator[tuple[str, str, SealedContent]]:
    """Yield the record's name, the local name and the content of each of the store's erasures."""
    database = view.database
    names = {replica.local: name for name, replica in replicas.items()}
    lifted = {entry.intent.target for entry in log.with_action(database, LIFT)}
    for erasure in erasures(database):
        local, fields = f"{KIND}:{erasure.id}", None
        bans = erasure_filter_of(database, [erasure.id])
        if bans and str(erasure.id) not in lifted:
            fields = {"key": bans.key.hex(), "bans": sorted(map(list, bans.bans))}
        name = names.get(local) or key.name(KIND, log.hash_of(database, erasure.id))
        yield name, local, SealedContent(KIND, fields)


def follow_erasures(
    workspace: Workspace, key: PersonalKey, news: Sequence[SealedRecord], report: ExchangeReport
) -> tuple[bool, set[str]]:
    """Carry out the erasures among new records. Call it outside the write lock.

    Returns whether there were any, and the names of the records whose erasure has to wait.
    """
    orders = [record for record in news if record.content.kind == KIND]
    if not orders and not any(record.content.is_erased for record in news):
        return False, set()
    view, done = workspace.live, []
    filters = {record.name: _filter_in(record) for record in orders}
    buried = {
        revision
        for _, _, content in news
        if content.kind == "tombstone" and content.fields
        for revision in content.fields["revisions"]
    }
    with workspace.database.writing():
        removed, waiting = _removals(view, key, news, list(filter(None, filters.values())), report)
        for record in orders:
            old = view.get(Replica, record.name)
            local = old.local if old else ""
            if (erasure_filter := filters[record.name]) and not old:
                done.append(_erase(workspace, removed, erasure_filter, buried))
                removed, local = set(), f"{KIND}:{done[-1].id}"
            elif old and not erasure_filter:
                _lift(workspace, old)
            known = dict.fromkeys([*(old.revisions if old else ()), *record.revisions])
            replica = Replica(record.name, local, tuple(known), log.head(view.database)[0] + 1)
            workspace.commit("sync", KIND, [change(old, replica)], nature="note")
        if removed:
            done.append(_erase(workspace, removed, empty_erasure_filter(view.database), buried))
    # What the sync goes on to take in is a command of its own, which can be undone.
    workspace.act_as(workspace.caller)
    if done:
        workspace.warnings += [
            f"what was erased is still in the {leftover.place}: {leftover.problem}."
            " Mend that, then run `kenning erasure finish`"
            for leftover in finish(workspace, done).left
        ]
    return bool(done), waiting


def _filter_in(record: SealedRecord) -> ErasureFilter | None:
    fields = record.content.fields
    if fields is None:
        return None
    return ErasureFilter(bytes.fromhex(fields["key"]), map(Ban._make, fields["bans"]))


def _removals(
    view: View,
    key: PersonalKey,
    news: Sequence[SealedRecord],
    filters: Sequence[ErasureFilter],
    report: ExchangeReport,
) -> tuple[set[Key], set[str]]:
    catalogue = Catalogue(view, key)
    removed: set[Key] = set()
    waiting = set()
    for name in (record.name for record in news if record.content.is_erased):
        ours, replica = catalogue.entities.get(name), catalogue.replicas.get(name)
        local = reference(ours) if ours else replica.local if replica else ""
        if not local or is_erased(view.database, local):
            continue
        if isinstance(ours, Page):
            base = base_of(view, replica) if replica and replica.local else None
            if not isinstance(base, Page) or base.content_hash != ours.content_hash:
                if replica:  # otherwise it is another page, which merely has the same key
                    reason = "you erased it on another machine, but it has changed here since."
                    reason += " Remove the page to let the erasure go ahead"
                    report.kept_back.append(SkippedTransfer("page", ours.key, reason))
                    waiting.add(name)
                continue
        if isinstance(ours, Source) and _is_own_file(view, ours, filters):
            continue
        kind, _, id = local.partition(":")
        removed.add((kind, id))
        if kind in REPORTED:
            report.received.append(Transfer(kind, id, "erased"))
    return removed, waiting


def _is_own_file(view: View, source: Source, filters: Sequence[ErasureFilter]) -> bool:
    """Whether a source was added here, and only a teammate's tombstone took it from there."""
    revisions = view.find(Revision, source_id=source.id)
    is_added_here = not all(map(is_from_elsewhere, revisions))
    content = view.content(source.content_hash)
    return is_added_here and not any(banning.is_banned(content) for banning in filters)


def _erase(
    workspace: Workspace, removed: set[Key], erasure_filter: ErasureFilter, buried: set[str]
) -> Erasure:
    view = workspace.live
    history = StoreHistory(view)
    rewrite = Rewriter(history, removed, erasure_filter, workspace.caller.progress).rewrite()
    revisions = erased_revisions(history, rewrite)
    # A store has one key, so bans under another can be carried out but not kept.
    own = erasure_filter_of(view.database, [])
    kept = erasure_filter if own is None or own.key == erasure_filter.key else own
    erasure = commit_erasure(view, rewrite, kept, workspace.caller.actor, reached_by(rewrite), [])
    changes = burial(view, revisions)
    if revisions <= buried:  # the other machine's tombstone is on its way
        changes = [edit for edit in changes if edit.kind != "tombstone"]
    if changes:
        workspace.commit("tombstone", changes[0].id, changes, nature="note")
    return erasure


def _lift(workspace: Workspace, replica: Replica) -> None:
    for erasure in erasures(workspace.database):
        if replica.local == f"{KIND}:{erasure.id}":
            drop_replays(workspace.database, erasure.id)
            lift_bans(workspace.live, erasure, workspace.caller.actor)
