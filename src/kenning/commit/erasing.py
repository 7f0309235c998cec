"""The two commits that rewrite history: an erasure, and a garbage collection."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from kenning.commit.change import Change, canonical
from kenning.commit.path import commit
from kenning.model.entities import Actor
from kenning.model.erasure import ERASE, LIFT, Ban, Copy, Erasure
from kenning.model.identity import sha256
from kenning.model.log import Intent, LogEntry
from kenning.store import rewriting, writing
from kenning.store.contents import StoredVersion
from kenning.store.erasure_filter import ErasureFilter
from kenning.store.view import View


class HistoryRewrite(NamedTuple):
    """Everything that an erasure changes in the stored history."""

    #: Each version that changes, as it was and as it becomes.
    versions: list[tuple[StoredVersion, StoredVersion]]
    #: With their new targets and details.
    operations: list[LogEntry]
    #: The ids of requests whose receipts must go.
    receipts: list[str]
    new_texts: list[bytes]
    #: The hashes of the texts that no version has any more.
    old_texts: set[str]


def commit_erasure(
    live: View,
    rewrite: HistoryRewrite,
    erasure_filter: ErasureFilter,
    actor: Actor,
    reached: dict[str, int],
    copies: list[Copy],
) -> Erasure:
    """Rewrite history in one transaction. The steps after it don't need the erased text."""
    database = live.database
    database.zero_what_is_deleted()
    with database.writing():
        for content in rewrite.new_texts:
            writing.write_blob(database, sha256(content), content)
        for old, new in rewrite.versions:
            rewriting.rewrite_version(
                database, old, new.entity, new.state, new.state and canonical(new.state)
            )
        rewriting.delete_texts(database, rewrite.old_texts)
        for entry in rewrite.operations:
            rewriting.rewrite_entry(database, entry.id, entry.intent.target, entry.intent.detail)
        for id in rewrite.receipts:
            rewriting.void_receipt(database, id, keeps_id=not erasure_filter.holds_string(id))
        entry = commit(live, Intent(ERASE, "", reached, actor), [])
        rewriting.write_bans(database, entry.id, erasure_filter.key, erasure_filter.bans)
        erasure = Erasure(entry.id, False, reached, copies)
        rewriting.write_erasure(database, erasure)
    return erasure


def complete_erasure(live: View, erasure: Erasure) -> None:
    live.database.zero_what_is_deleted()
    with live.database.writing():
        rewriting.write_erasure(live.database, erasure._replace(is_complete=True, copies=[]))


def lift_bans(live: View, erasure: Erasure, actor: Actor) -> None:
    with live.database.writing():
        rewriting.delete_bans(live.database, erasure.id)
        commit(live, Intent(LIFT, str(erasure.id), {}, actor, "note"), [])


def commit_collection(
    live: View,
    hashes: Collection[str],
    changes: Sequence[Change],
    key: bytes,
    bans: Sequence[Ban],
    actor: Actor,
    detail: Mapping[str, object],
) -> None:
    """Delete collected texts. The entry is a note, so that a bare `undo` skips it."""
    database = live.database
    with database.writing():
        entry = commit(live, Intent("gc", "", detail, actor, "note"), changes)
        rewriting.delete_texts(database, hashes)
        rewriting.write_collected(database, entry.id, hashes)
        if bans:
            rewriting.write_bans(database, entry.id, key, bans)
