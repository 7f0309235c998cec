"""Consistency checks between the store's tables. Each function yields the problems found."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

from kenning.model.codec import typed
from kenning.model.entities import KINDS
from kenning.model.identity import sha256
from kenning.model.log import LIVE
from kenning.store import log
from kenning.store.database import Database, Row
from kenning.store.rows import rows_of
from kenning.store.visibility import DETAILS

_LATEST = """
    SELECT id, layer, state FROM versions WHERE state IS NOT NULL
    AND id IN (SELECT max(id) FROM versions WHERE kind = '{kind}' GROUP BY entity, layer)
"""


def text_problems(database: Database) -> Iterator[str]:
    """Check that each text matches its hash, and each version has its text unless collected."""
    held = {row[0] for row in database.rows("SELECT hash FROM collected")}
    for hash, content in database.stream("SELECT hash, content FROM blobs"):
        held.add(hash)
        if not isinstance(content, bytes) or sha256(content) != hash:
            yield f"the text {hash[:12]} has been changed"
    sql = "SELECT kind, entity, state FROM versions WHERE kind IN ('source', 'page')"
    for kind, entity, state in database.stream(f"{sql} AND state IS NOT NULL"):
        try:
            if json.loads(state)["content_hash"] not in held:
                yield f"{kind} {entity} has lost a text"
        except (ValueError, LookupError, TypeError):
            yield f"a version of {kind} {entity} can't be read"


def row_problems(database: Database) -> Iterator[str]:
    """Check that each kind's tables hold exactly the latest versions of its entities."""
    layers = {LIVE, *log.open_layers(database)}
    counters: dict[str, int] = dict(database.rows("SELECT kind, value FROM counters"))
    for kind in KINDS:
        name = kind.replace("_", " ")
        wanted: dict[str, Counter[Row]] = defaultdict(Counter)
        for version, layer, state in database.stream(_LATEST.format(kind=kind)):
            if layer not in layers:
                continue
            try:
                entity = typed(KINDS[kind], json.loads(state))
                for table, rows in rows_of(layer, version, kind, entity):
                    wanted[table].update(rows)
            except (ValueError, TypeError, AttributeError):
                yield f"version {version}, of a {name}, can't be read"
                continue
            if isinstance(entity.id, int) and entity.id > counters.get(kind, 0):
                yield f"the number of {name} {entity.id} would be given out again"
        differing: set[str] = set()
        for table in (f"{part}_rows" for part in (kind, *DETAILS.get(kind, ()))):
            wanted[table].subtract(database.stream(f"SELECT * FROM {table}"))
            differing.update(row[0] for row, count in wanted[table].items() if count)
        yield from (f"{name} {id} is not as its last version says" for id in sorted(differing))
    undescribed = "content_hash NOT IN (SELECT content_hash FROM text_facets)"
    for (key,) in database.rows(f"SELECT key FROM page_rows WHERE {undescribed}"):
        yield f"the title and links of page {key} are lost"
