"""Queries on the log: its entries (the table `operations`) and the versions that they wrote."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from kenning.model.codec import typed
from kenning.model.entities import KINDS, Entity
from kenning.model.log import LIVE, Intent, LogEntry, Version
from kenning.model.records import NamedTuple
from kenning.store.database import Database, Row

_ENTRY_COLUMNS = f"id, layer, created_at, hash, {', '.join(Intent._fields)}"
_VERSION = """
    SELECT v.id, v.operation, v.layer, v.kind, v.entity, earlier.state, v.state, v.salt
    FROM versions v LEFT JOIN versions earlier ON earlier.id = v.previous
"""
_BATCH = 200
_DIGEST_BATCH = 2000


def _entries(database: Database, clauses: str, *parameters: object) -> list[LogEntry]:
    rows = database.rows(f"SELECT {_ENTRY_COLUMNS} FROM operations {clauses}", *parameters)
    return list(map(_read_entry, rows))


def _read_entry(row: Row) -> LogEntry:
    id, layer, created_at, hash, action, target, written, *rest = row
    return LogEntry(
        id, layer, created_at, hash, Intent(action, target, read_detail(written), *rest)
    )


def read_detail(written: str) -> dict[str, object]:
    """Parse an entry's detail. A damaged one is left for the chain check to find."""
    try:
        return dict(json.loads(written))
    except (ValueError, TypeError):
        return {"unreadable": written}


def head(database: Database) -> tuple[int, str]:
    """Return the number and hash of the newest entry, in any layer."""
    rows = database.reread("SELECT id, hash FROM operations ORDER BY id DESC LIMIT 1")
    return (rows[0][0], rows[0][1]) if rows else (0, "")


def hash_of(database: Database, id: int) -> str | None:
    hash: str | None = database.value("SELECT hash FROM operations WHERE id = ?", id)
    return hash


def continues_from(database: Database, id: int, hash: str) -> bool:
    """Whether the log has this entry, and no erasure has rewritten history since."""
    erased = "SELECT 1 FROM erasures WHERE id > ?"
    sql = f"SELECT 1 FROM operations WHERE id = ? AND hash = ? AND NOT EXISTS ({erased})"
    return bool(database.reread(sql, id, hash, id))


def has_hash(database: Database, hash: str) -> bool:
    return bool(database.rows("SELECT 1 FROM operations WHERE hash = ?", hash))


def lineage(database: Database) -> str:
    """Return the hash of the first entry, which identifies a store and all copies of it."""
    return hash_of(database, 1) or ""


def is_blank(database: Database) -> bool:
    """Whether the store is unchanged since its creation."""
    return head(database)[0] <= 1


def numbers_of(database: Database, action: str) -> list[int]:
    return [row[0] for row in database.rows("SELECT id FROM operations WHERE action = ?", action)]


def entry(database: Database, id: int) -> LogEntry | None:
    return next(iter(_entries(database, "WHERE id = ?", id)), None)


def recent(database: Database, layer: int, limit: int, offset: int = 0) -> list[LogEntry]:
    """List the entries that a layer sees, newest first, with those of committed drafts."""
    return _entries(
        database,
        "o WHERE layer <> id AND nature <> 'window'"
        " AND (layer + 0 IN (?, ?) OR EXISTS (SELECT 1 FROM operations ending"
        " WHERE ending.closes = o.layer AND ending.layer = ?)) ORDER BY id DESC LIMIT ? OFFSET ?",
        *(LIVE, layer, LIVE, limit, offset),
    )


def newest_first(database: Database, layer: int) -> Iterator[LogEntry]:
    clauses = "WHERE layer = ? AND id < ? AND nature <> 'window' ORDER BY id DESC LIMIT ?"
    before = head(database)[0] + 1
    while entries := _entries(database, clauses, layer, before, _BATCH):
        yield from entries
        before = entries[-1].id


def every_entry(database: Database) -> list[LogEntry]:
    return _entries(database, "ORDER BY id")


def with_action(database: Database, action: str) -> list[LogEntry]:
    return _entries(database, "WHERE action = ? ORDER BY id", action)


def of_command(database: Database, command: int) -> list[LogEntry]:
    return _entries(database, "WHERE id = ? OR continues = ? ORDER BY id", command, command)


def reversals(database: Database, command: int) -> list[LogEntry]:
    return _entries(database, "WHERE reverses = ? ORDER BY id", command)


def last_absorbed_after(database: Database, operation: int) -> int | None:
    sql = "SELECT id FROM operations WHERE id > ? AND nature = 'absorbed'"
    return max((row[0] for row in database.rows(sql, operation)), default=None)


def layers_closed_after(database: Database, operation: int) -> list[int]:
    rows = database.rows("SELECT closes FROM operations WHERE id > ? AND closes > 0", operation)
    return [row[0] for row in rows]


def open_drafts(database: Database) -> list[LogEntry]:
    """List the first entry of each open draft. Its number is the draft's layer."""
    ended = "SELECT 1 FROM operations ending WHERE ending.closes = o.id"
    return _entries(database, f"o WHERE layer = id AND NOT EXISTS ({ended}) ORDER BY id")


def open_layers(database: Database) -> list[int]:
    return [draft.id for draft in open_drafts(database)]


def draft_commit(database: Database, draft_hash: str) -> tuple[LogEntry, LogEntry] | None:
    """Find the entries that began and committed the draft with this id."""
    for begun in _entries(database, "WHERE layer = id AND hash = ?", draft_hash):
        for ending in _entries(database, "WHERE closes = ? AND layer + 0 = ?", begun.id, LIVE):
            return begun, ending
    return None


def _versions(database: Database, condition: str, *parameters: object) -> list[Version]:
    rows = database.rows(f"{_VERSION} WHERE {condition} ORDER BY v.id", *parameters)
    return [
        Version(
            *(id, operation, layer, kind, entity),
            read_state(kind, before),
            read_state(kind, after),
            is_erased=not (before or after or salt),
        )
        for id, operation, layer, kind, entity, before, after, salt in rows
    ]


def read_state(kind: str, state: str | None) -> Entity | None:
    """Parse an entity from the JSON in the `versions` table."""
    return None if state is None else typed(KINDS[kind], json.loads(state))


def versions_after(database: Database, operation: int, kinds: Sequence[str]) -> list[Version]:
    """List the versions written after a log entry, which a mirror there has yet to apply."""
    first = database.value(
        "SELECT id FROM versions WHERE operation > ? ORDER BY operation, id LIMIT 1", operation
    )
    # `|| ''` keeps the planner on the range of ids, and off the index of all versions of a kind.
    return _versions(database, "v.id >= ? AND v.kind || '' IN ?", first, kinds) if first else []


def versions_of_command(database: Database, command: int) -> list[Version]:
    operations = "SELECT id FROM operations WHERE id = ? OR continues = ?"
    return _versions(database, f"v.operation IN ({operations})", command, command)


def versions_of_layer(database: Database, layer: int) -> list[Version]:
    return _versions(database, "v.operation IN (SELECT id FROM operations WHERE layer = ?)", layer)


def versions_of_entity(database: Database, layer: int, kind: str, entity: str) -> list[Version]:
    condition = "v.kind = ? AND v.entity = ? AND v.layer IN (?, ?)"
    return _versions(database, condition, kind, entity, LIVE, layer)


def versions_named(database: Database, layer: int, name: str) -> list[Version]:
    """Versions of pages, removed ones too, whose folded last segment was `name`."""
    return _versions(database, "v.name = ? AND v.layer IN (?, ?)", name, LIVE, layer)


def entries_on(database: Database, kind: str, entity: str) -> list[int]:
    """List the numbers of the entries that wrote an entity, in any layer, oldest first."""
    sql = "SELECT operation FROM versions WHERE kind = ? AND entity = ? ORDER BY id"
    return [row[0] for row in database.rows(sql, kind, entity)]


def earliest_time_from(database: Database, operation: int) -> str | None:
    """Return the lowest timestamp from an entry on: its own, unless the clock was set back."""
    sql = "SELECT min(created_at) FROM operations WHERE id >= ?"
    time: str | None = database.value(sql, operation)
    return time


def last_time_before(database: Database, operation: int, ceiling: str) -> str:
    """Return the timestamp of the last earlier entry not dated after `ceiling`, or else ''."""
    earlier = "FROM operations WHERE id < ? AND created_at <= ?"
    sql = f"SELECT created_at {earlier} ORDER BY id DESC LIMIT 1"
    return str(database.value(sql, operation, ceiling) or "")


def receipt(database: Database, request_id: str) -> tuple[str, str] | None:
    """The payload hash and the result of an earlier request."""
    sql = "SELECT payload_hash, result FROM receipts WHERE request_id = ?"
    rows = database.rows(sql, request_id)
    return (rows[0][0], rows[0][1]) if rows else None


class DigestedVersion(NamedTuple):
    kind: str
    entity: str
    #: As JSON.
    state: str | None
    #: None once it has been rewritten by an erasure.
    salt: str | None
    digest: str
    id: int


class DigestedEntry(NamedTuple):
    entry: LogEntry
    salt: str | None
    digest: str
    versions: list[DigestedVersion]


def digested_entries(database: Database, after: int = 0) -> Iterator[DigestedEntry]:
    """Yield the entries with their salts and digests, oldest first, reading in batches."""
    sql = f"SELECT salt, digest, {_ENTRY_COLUMNS} FROM operations WHERE id > ? ORDER BY id LIMIT ?"
    last = after
    while rows := database.rows(sql, last, _DIGEST_BATCH):
        entries = [_read_entry(row[2:]) for row in rows]
        versions = database.rows(
            f"SELECT operation, {', '.join(DigestedVersion._fields)} FROM versions"
            " WHERE operation > ? AND operation <= ? ORDER BY operation, id",
            *(last, entries[-1].id),
        )
        made = {
            operation: [DigestedVersion._make(row[1:]) for row in group]
            for operation, group in groupby(versions, itemgetter(0))
        }
        for entry, (salt, digest, *_) in zip(entries, rows, strict=True):
            yield DigestedEntry(entry, salt, digest, made.get(entry.id, []))
        last = entries[-1].id
