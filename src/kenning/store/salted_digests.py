"""The log as it is stored, salts and digests included, for checking its chain."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from kenning.model.log import LogEntry
from kenning.store.database import Database
from kenning.store.log import ENTRY_COLUMNS, read_entry

_BATCH = 2000


class DigestedVersion(NamedTuple):
    kind: str
    entity: str
    #: As JSON.
    state: str | None
    #: None once it has been rewritten by an erasure.
    salt: str | None
    digest: str


class DigestedEntry(NamedTuple):
    entry: LogEntry
    salt: str | None
    digest: str
    versions: list[DigestedVersion]


def digested_entries(database: Database) -> Iterator[DigestedEntry]:
    """Yield every entry with its salts and digests, oldest first, reading in batches."""
    sql = f"SELECT salt, digest, {ENTRY_COLUMNS} FROM operations WHERE id > ? ORDER BY id LIMIT ?"
    last = 0
    while rows := database.rows(sql, last, _BATCH):
        entries = [read_entry(row[2:]) for row in rows]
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
