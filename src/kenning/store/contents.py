"""Unfiltered reads of the whole database, across all layers and history, for erase and gc."""

from collections.abc import Iterator
from typing import NamedTuple

from kenning.model.entities import KINDS, Entity
from kenning.store import log
from kenning.store.database import Database
from kenning.store.visibility import DETAILS

#: What a page's text says, by the text's hash.
TEXT_TABLES = ("text_facets", "text_links", "text_citations", "text_aliases", "text_fields")
#: The tables that an erasure rewrites.
REWRITTEN_TABLES = (
    *("blobs", "versions", "operations", "receipts", "erasures"),
    *(f"{table}_rows" for kind in KINDS for table in (kind, *DETAILS.get(kind, ()))),
    *TEXT_TABLES,
)
#: The tables that hold only numbers and digests. A new table belongs in one of these two.
WORDLESS_TABLES = ("counters", "bans", "ban_key", "collected", "tokens")


class StoredVersion(NamedTuple):
    """One row of `versions`."""

    id: int
    operation: int
    layer: int
    kind: str
    entity: str
    state: Entity | None


class StoredReceipt(NamedTuple):
    request_id: str
    result: str


def every_version(database: Database) -> list[StoredVersion]:
    rows = database.rows(f"SELECT {', '.join(StoredVersion._fields)} FROM versions ORDER BY id")
    return [StoredVersion._make((*row[:5], log.read_state(row[3], row[5]))) for row in rows]


def versions_in_use(database: Database) -> set[int]:
    """Return the latest version number of each existing entity, live or in an open draft."""
    return {row[0] for kind in KINDS for row in database.rows(f"SELECT version FROM {kind}_rows")}


def version_digests(database: Database) -> dict[int, str]:
    return dict(database.rows("SELECT id, digest FROM versions"))


def emptied_digests(database: Database, erasure: int) -> list[str]:
    """Return the digests of the versions before this erasure whose state has been erased."""
    sql = "SELECT digest FROM versions WHERE state IS NULL AND salt IS NULL AND operation < ?"
    return [row[0] for row in database.rows(sql, erasure)]


def receipts(database: Database) -> list[StoredReceipt]:
    return [*map(StoredReceipt._make, database.rows("SELECT request_id, result FROM receipts"))]


def blob_sizes(database: Database) -> dict[str, int]:
    return dict(database.rows("SELECT hash, length(content) FROM blobs"))


def cited_by_texts(database: Database) -> list[tuple[str, str]]:
    """Return a (page text hash, cited source hash) pair for each citation."""
    return [(row[0], row[1]) for row in database.rows("SELECT * FROM text_citations")]


def every_value(database: Database) -> Iterator[tuple[str, str | bytes]]:
    """Yield each stored text with its table. In the file's bytes, one may span two pages."""
    for table in set(database.tables()) - set(WORDLESS_TABLES):
        for row in database.stream(f"SELECT * FROM {table}"):
            yield from ((table, value) for value in row if isinstance(value, str | bytes))
