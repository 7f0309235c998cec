"""Every statement that changes the store. Only the commit path may import this."""

import json
from collections.abc import Sequence

from kenning.markdown.links import fold_key
from kenning.model.entities import KINDS, Entity, Page
from kenning.model.log import LIVE, LogEntry
from kenning.model.progress import Progress
from kenning.model.records import NamedTuple
from kenning.store.database import Database, Row
from kenning.store.pages import PARSER_EDITION, outdated_texts
from kenning.store.rows import rows_of
from kenning.store.view import View
from kenning.store.visibility import DETAILS


class SaltedDigest(NamedTuple):
    """A salted digest, which stands in the chain for text that may have to be erased."""

    salt: str
    digest: str


class VersionRecord(NamedTuple):
    """One entity's new state, ready to be written."""

    kind: str
    entity: str
    state: Entity | None
    state_json: str | None
    salted: SaltedDigest


def write_blob(database: Database, content_hash: str, content: bytes) -> None:
    database.rows("INSERT INTO blobs VALUES (?, ?) ON CONFLICT DO NOTHING", content_hash, content)
    database.rows("DELETE FROM collected WHERE hash = ?", content_hash)


def write_entry(
    database: Database,
    entry: LogEntry,
    salted: SaltedDigest,
    records: Sequence[VersionRecord],
    progress: Progress,
) -> None:
    """Append a log entry with its versions, and update the entities' rows."""
    intent = entry.intent._replace(detail=json.dumps(entry.intent.detail))  # type: ignore[arg-type]
    with database.batching():
        database.insert("operations", [(*entry[:-1], *intent, *salted)])
        for done, record in enumerate(records):
            progress(done, len(records), "storing")
            _write_version(database, entry, record)


def _write_version(database: Database, entry: LogEntry, record: VersionRecord) -> None:
    [(version, previous)] = database.rows(
        "SELECT coalesce((SELECT max(id) FROM versions), 0) + 1,"
        " (SELECT id FROM versions WHERE kind = ? AND entity = ? AND layer IN (?, ?)"
        " ORDER BY layer DESC, id DESC LIMIT 1)",
        *(record.kind, record.entity, LIVE, entry.layer),
    )
    name = fold_key(record.state.name) if isinstance(record.state, Page) else None
    place = (version, entry.id, entry.layer, record.kind, record.entity, name, previous)
    database.insert("versions", [(*place, record.state_json, *record.salted)])
    if previous is not None:
        delete_rows(database, entry.layer, record.kind, record.entity)
    if record.state is not None:
        write_rows(database, entry.layer, version, record.kind, record.state)


def drop_layer(database: Database, layer: int) -> None:
    """Remove a draft's rows. Its entries stay in the log."""
    touched = database.rows(
        "SELECT DISTINCT v.kind, v.entity FROM operations o JOIN versions v ON v.operation = o.id"
        " WHERE o.layer = ?",
        layer,
    )
    for kind, entity in touched:
        delete_rows(database, layer, kind, entity)


def write_receipt(database: Database, request_id: str, payload_hash: str, result: str) -> None:
    database.insert("receipts", [(request_id, payload_hash, result)])


def write_token(database: Database, operation: int, digest: str, access: str) -> None:
    database.insert("tokens", [(operation, digest, access, None)])


def revoke_token(database: Database, id: int, operation: int) -> None:
    database.rows("UPDATE tokens SET revoked_by = ? WHERE id = ?", operation, id)


def delete_rows(database: Database, layer: int, kind: str, entity: str) -> None:
    assert kind in KINDS
    for table in (kind, *DETAILS.get(kind, ())):
        database.rows(f"DELETE FROM {table}_rows WHERE entity = ? AND layer = ?", entity, layer)


def write_rows(database: Database, layer: int, version: int, kind: str, state: Entity) -> None:
    if isinstance(state, Page):
        describe_text(database, state.content_hash)
    for table, rows in rows_of(layer, version, kind, state):
        database.insert(table, rows)
    if isinstance(state.id, int):
        database.rows(
            "INSERT INTO counters VALUES (?, ?) ON CONFLICT (kind) DO UPDATE"
            " SET value = excluded.value WHERE excluded.value > counters.value",
            *(kind, state.id),
        )


def describe_again(database: Database) -> None:
    """Parse the texts that an earlier edition of the parser described."""
    from kenning.store.contents import TEXT_TABLES

    hashes = outdated_texts(database)
    for table in sorted(TEXT_TABLES, key="text_facets".__eq__):
        database.rows(
            f"DELETE FROM {table} WHERE content_hash IN"
            " (SELECT content_hash FROM text_facets WHERE edition < ?)",
            PARSER_EDITION,
        )
    for content_hash in hashes:
        describe_text(database, content_hash)


def describe_text(database: Database, content_hash: str) -> None:
    """Parse a page's text into the `text_*` tables, unless that has been done."""
    if database.value("SELECT 1 FROM text_facets WHERE content_hash = ?", content_hash):
        return
    from kenning.markdown.parsed_page import parse_page
    from kenning.markdown.yaml_values import for_display
    from kenning.store.fields import field_rows
    from kenning.text.encoding import decode, storable

    page = parse_page(storable(decode(View(database).content(content_hash)).text))
    front = page.front
    problem = (page.problem.line, page.problem.message) if page.problem else (None, None)
    facets = (
        page.title,
        front.text("kind"),
        front.text("summary") or "",
        " ".join(page.provenance),
        front.body_start,
        *problem,
        json.dumps(for_display(front.fields)),
        page.heading,
        PARSER_EDITION,
    )
    tables: dict[str, list[Row]] = {
        "text_facets": [facets],
        "text_links": [(position, link.name, *link) for position, link in enumerate(page.links)],
        "text_citations": [(source_hash,) for source_hash in page.source_hashes],
        "text_aliases": [(name,) for name in set(map(fold_key, page.aliases))],
        "text_fields": list(field_rows(front.fields)),
    }
    for table, rows in tables.items():
        database.insert(table, [(content_hash, *row) for row in rows])
