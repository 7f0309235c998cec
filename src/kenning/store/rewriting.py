"""The SQL statements that rewrite history. Only erasure and gc may import this.

A row that is rewritten loses its salt and keeps its digest, so the chain stays valid.
"""

import json
from collections.abc import Iterable, Mapping

from kenning.markdown.links import fold_key
from kenning.model.entities import Entity, Page
from kenning.model.erasure import Ban, Erasure
from kenning.store import writing
from kenning.store.contents import TEXT_TABLES, StoredVersion
from kenning.store.database import Database


def rewrite_version(
    database: Database,
    old: StoredVersion,
    entity: str,
    state: Entity | None,
    state_json: str | None,
) -> None:
    name = fold_key(state.name) if isinstance(state, Page) else None
    database.rows(
        "UPDATE versions SET entity = ?, name = ?, state = ?, salt = NULL WHERE id = ?",
        *(entity, name, state_json, old.id),
    )
    if isinstance(state, Page):
        writing.describe_text(database, state.content_hash)
    sql = f"SELECT 1 FROM {old.kind}_rows WHERE entity = ? AND layer = ? AND version = ?"
    if database.rows(sql, old.entity, old.layer, old.id):
        for id in (old.entity, entity):
            writing.delete_rows(database, old.layer, old.kind, id)
        if state is not None:
            writing.write_rows(database, old.layer, old.id, old.kind, state)


def rewrite_entry(database: Database, id: int, target: str, detail: Mapping[str, object]) -> None:
    sql = "UPDATE operations SET target = ?, detail = ?, salt = NULL WHERE id = ?"
    database.rows(sql, target, json.dumps(detail), id)


def void_receipt(database: Database, request_id: str, *, keeps_id: bool) -> None:
    """Delete a request's result. If its id stays, a retry conflicts and doesn't run again."""
    database.rows("DELETE FROM receipts WHERE request_id = ?", request_id)
    if keeps_id:
        writing.write_receipt(database, request_id, "", "null")


def delete_texts(database: Database, hashes: Iterable[str]) -> None:
    rows = [(hash,) for hash in hashes]
    database.run_many("DELETE FROM blobs WHERE hash = ?", rows)
    if rows:
        for table in TEXT_TABLES:
            database.rows(f"DELETE FROM {table} WHERE content_hash NOT IN (SELECT hash FROM blobs)")


def write_collected(database: Database, operation: int, hashes: Iterable[str]) -> None:
    database.run_many("INSERT INTO collected VALUES (?, ?)", [(hash, operation) for hash in hashes])


def write_bans(database: Database, operation: int, key: bytes, bans: Iterable[Ban]) -> None:
    database.rows("INSERT INTO ban_key SELECT ? WHERE NOT EXISTS (SELECT 1 FROM ban_key)", key)
    rows = [(operation, *ban) for ban in set(bans)]
    database.run_many("INSERT INTO bans VALUES (?, ?, ?, ?, ?, ?)", rows)


def delete_bans(database: Database, operation: int) -> None:
    database.rows("DELETE FROM bans WHERE operation = ?", operation)


def write_erasure(database: Database, erasure: Erasure) -> None:
    database.rows("DELETE FROM erasures WHERE id = ?", erasure.id)
    database.rows(
        "INSERT INTO erasures VALUES (?, ?, ?, ?)",
        *(*erasure[:2], json.dumps(erasure.reached), json.dumps(erasure.copies)),
    )
