"""One sync with the personal branch: fetch, erase, take in, and push what is new.

As on the team's branch, each record lists the revisions that it follows, so nothing depends on
Git's ancestry. A store knows the last revision that it has seen of each record. If the branch has
an earlier one, or none, that is never applied, and the store's own is sent again.
"""

import os
from typing import NamedTuple

from kenning.commit.change import change
from kenning.mirrors.branch.sealed import (
    SealedBranch,
    SealedContent,
    SealedFile,
    SealedRecord,
    SealedTree,
)
from kenning.model.entities import Page, Replica, Source, reference
from kenning.model.errors import InvalidError
from kenning.sharing.exchange_report import Event, ExchangeReport, Transfer
from kenning.sharing.personal import branch_labels
from kenning.sharing.personal.arrivals import REPORTED, label_of, take_in
from kenning.sharing.personal.erasures import KIND, erasure_contents, follow_erasures
from kenning.sharing.personal.portable import ATTACHMENTS, Catalogue
from kenning.store import log
from kenning.store.shares import is_erased, last_changes
from kenning.store.view import View
from kenning.workspace.settings_editing import write_settings
from kenning.workspace.sync_links import sent_unmarked
from kenning.workspace.workspace import Workspace

#: How often a sync starts over because another machine has pushed first.
_ATTEMPTS = 8
_NAMED_AFTER_PAGES = tuple(f"{kind}:" for kind in ATTACHMENTS)


class _Outgoing(NamedTuple):
    kept: dict[str, SealedFile]
    written: list[SealedRecord]
    #: As they will be once the remote has the records.
    replicas: list[Replica]
    transfers: list[Transfer]
    #: An erasure is among them, so the history must go.
    is_afresh: bool


def exchange_personal(
    workspace: Workspace,
    branch: SealedBranch,
    report: ExchangeReport,
    *,
    rewrites: bool,
    is_new: bool,
) -> tuple[str | None, bool]:
    """Return where the remote's branch now stands, and whether this sync moved it.

    Args:
        is_new: The store has just been linked to this remote, which may well lack its records.
    """
    view = workspace.live
    for _ in range(_ATTEMPTS):
        report.kept_back.clear()
        report.refused.clear()
        tree = _fetched(branch, rewrites)
        known = {replica.id: replica.revisions for replica in view.find(Replica)}
        names = [name for name, file in tree.files.items() if file[0] not in known.get(name, ())]
        unknown = branch.read(tree, names).values()
        labels = [record for record in unknown if record.content.kind == branch_labels.KIND]
        news = [record for record in unknown if record.content.kind != branch_labels.KIND]
        if news and is_new:
            workspace.warn(f"this is your memory as another machine left it at {tree.sealed_at}")
        _keep_withholding(workspace, news)
        has_erased, waiting = follow_erasures(workspace, branch.key, news, report)
        arrivals = (new for new in news if new.content.kind != KIND and new.name not in waiting)
        take_in(workspace, branch.key, arrivals, report)
        if has_erased:  # which has emptied the cache
            continue
        with workspace.database.reading():
            outgoing = _outgoing(workspace, branch, tree, rewrites)
        # A fresh start drops every machine's labels, which may name what was erased.
        labels = [record for record in labels if record.name in outgoing.kept]
        if own_labels := branch_labels.exchange_labels(workspace, branch.key, labels):
            outgoing.kept.pop(own_labels.name, None)
            outgoing.written.append(own_labels)
        # Even an empty store claims its branch, or another project could be linked to it unasked.
        if not (outgoing.written or (rewrites if tree.tip else is_new)):
            return tree.tip, False
        if tip := branch.push(tree.tip, *outgoing[:2], afresh=outgoing.is_afresh):
            _note_sent(workspace, outgoing.replicas)
            report.sent.extend(outgoing.transfers)
            if not (rewrites or is_new) and (count := _count_lost(tree, known)):
                workspace.warn(
                    f"the personal branch had lost {count:,} change(s), which were sent again."
                    " If you didn't reset it, see who else can push there"
                )
            return tip, True
    raise branch.transport.moved()


def _fetched(branch: SealedBranch, rewrites: bool) -> SealedTree:
    tip = branch.fetch()
    try:
        return branch.tree(tip)
    except InvalidError:
        if not rewrites:
            raise
        return SealedTree(tip, {})


def _keep_withholding(workspace: Workspace, news: list[SealedRecord]) -> None:
    """Stop sharing every page, as is the default, before one arrives that the team mustn't get."""
    if any(new.content.is_withheld for new in news) and workspace.settings.sharing.pages == "all":
        write_settings(workspace.location, {"sharing.pages": "marked"})
        del vars(workspace)["settings"]
        workspace.warn("sharing.pages is now `marked` here, as it is on another of your machines")


def _count_lost(tree: SealedTree, known: dict[str, tuple[str, ...]]) -> int:
    files = ((tree.files.get(name), revisions) for name, revisions in known.items())
    return sum(file is None or file.revision in revisions[:-1] for file, revisions in files)


def _outgoing(
    workspace: Workspace, branch: SealedBranch, tree: SealedTree, rewrites: bool
) -> _Outgoing:
    view = workspace.live
    catalogue = Catalogue(view, branch.key)
    withheld = _withheld(workspace, catalogue)
    replicas, head = catalogue.replicas, log.head(view.database)[0]

    def is_current(name: str) -> bool:
        file, replica = tree.files.get(name), replicas.get(name)
        return bool(file and replica and replica.revisions[-1:] == (file.revision,))

    def is_refused(name: str) -> bool:
        file, replica = tree.files.get(name), replicas.get(name)
        return file is not None and not (replica and file.revision in replica.revisions)

    erasures = list(erasure_contents(view, branch.key, replicas))
    is_afresh = rewrites or not all(is_current(name) for name, _, _ in erasures)
    # An erasure rewrites versions in place, so after one every record is compared.
    # So is each page that is kept back, since a change of the settings is in no log entry.
    current = set() if is_afresh else set(filter(is_current, replicas)) - withheld
    due = _due_contents(view, catalogue, current)
    due |= {name: (local, content) for name, local, content in erasures}
    compared = {*due, *filter(is_refused, tree.files)} if is_afresh else due
    standing = branch.read(tree, tree.files.keys() & compared)
    kept = dict(tree.files)
    if is_afresh:  # what this store can't vouch for goes, and a machine that has it sends it again
        for name in tree.files:
            is_known = name in due and not is_refused(name)
            is_removal = name in standing and standing[name].content.fields is None
            if not (is_known or is_removal):
                del kept[name]
    outgoing = _Outgoing(kept, [], [], [], is_afresh)
    for name, (local, content) in due.items():
        if name in kept and is_refused(name):
            continue
        content = content._replace(is_withheld=name in withheld)
        old, replica = standing.get(name), replicas.get(name) or Replica(name, local)
        if old and is_current(name) and replica.as_of and _says_the_same(old.content, content):
            continue
        record = SealedRecord(name, (*replica.revisions, os.urandom(8).hex()), content)
        kept.pop(name, None)
        outgoing.written.append(record)
        outgoing.replicas.append(Replica(name, local, record.revisions, head))
        if content.kind in REPORTED and not (old and old.content[:2] == content[:2]):
            outgoing.transfers.append(_transfer(old, record, local))
    return outgoing


def _withheld(workspace: Workspace, catalogue: Catalogue) -> set[str]:
    """The names of the pages that this machine keeps from the team."""
    if "pages" in sent_unmarked(workspace.location, workspace.settings.sharing):
        return set()
    pages = {name for name, entity in catalogue.entities.items() if isinstance(entity, Page)}
    return pages - catalogue.shares.keys()


def _due_contents(
    view: View, catalogue: Catalogue, current: set[str]
) -> dict[str, tuple[str, SealedContent]]:
    """By name, the local name and content of each record that the branch may have otherwise."""
    changed_at, due = last_changes(view.database), {}
    for name in catalogue.entities.keys() | catalogue.replicas.keys():
        entity, replica = catalogue.entities.get(name), catalogue.replicas.get(name)
        local = reference(entity) if entity else catalogue.replicas[name].local
        if replica and name in current and replica.local == local:
            share = catalogue.shares.get(name)
            parts = [local, *([f"share:{share.id}"] if share else [])]
            is_touched = any(changed_at.get(part, 0) > replica.as_of for part in parts)
            # A tag or a weight loses its name, untouched, when its page is renamed.
            if not is_touched and (entity or not local.startswith(_NAMED_AFTER_PAGES)):
                continue
        if isinstance(entity, Source) and view.is_collected(entity.content_hash):
            continue  # collecting is only housekeeping
        kind = local.partition(":")[0]
        if entity:
            due[name] = local, catalogue.content(name, entity)
        elif local and kind != KIND and not _is_kept_here(view, local):
            is_gone = is_erased(view.database, local)
            due[name] = local, SealedContent(kind, None, catalogue.team_fields(name), is_gone)
    return due


def _is_kept_here(view: View, local: str) -> bool:
    """Whether an entity is still there, and is left out only since its source was collected."""
    return local.startswith(("revision:", "reading:", "session:")) and bool(view.referred(local))


def _says_the_same(old: SealedContent, new: SealedContent) -> bool:
    if new.kind == KIND:  # this store may not have kept its bans
        return (old.fields is None) == (new.fields is None)
    return new in (old, old._replace(is_erased=False))


def _transfer(old: SealedRecord | None, new: SealedRecord, local: str) -> Transfer:
    kind = new.content.kind
    if new.content.is_erased:
        return Transfer(kind, local.partition(":")[2], "erased")
    event: Event = "changed" if old and old.content.fields else "added"
    if new.content.fields is None:
        return Transfer(kind, label_of(old or new, local), "withdrawn")
    return Transfer(kind, label_of(new, local), event)


def _note_sent(workspace: Workspace, replicas: list[Replica]) -> None:
    """Record what was pushed. After a crash before this, the next sync takes it in as the same."""
    with workspace.writing():
        view = workspace.live
        changes = [change(view.get(Replica, replica.id), replica) for replica in replicas]
        workspace.commit("publish", f"{len(changes)} records", changes, nature="note")
