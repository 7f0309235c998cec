"""Queries on erasures, and on what they keep out."""

import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kenning.store.database import Database

if TYPE_CHECKING:  # every command imports this module, and few stores have an erasure
    from kenning.model.erasure import Ban, Erasure
    from kenning.store.erasure_filter import ErasureFilter


def erasures(database: Database) -> "list[Erasure]":
    from kenning.model.erasure import Copy, Erasure

    rows = database.rows(f"SELECT {', '.join(Erasure._fields)} FROM erasures ORDER BY id")
    return [
        Erasure(id, bool(is_complete), json.loads(reached), [*map(Copy._make, json.loads(copies))])
        for id, is_complete, reached, copies in rows
    ]


def unfinished(database: Database) -> list[int]:
    return [row[0] for row in database.rows("SELECT id FROM erasures WHERE is_complete = 0")]


def erased_after(database: Database, operation: int) -> bool:
    """Whether an erasure follows this log entry, and so has rewritten what a mirror saw."""
    return bool(database.reread("SELECT 1 FROM erasures WHERE id > ? LIMIT 1", operation))


def banned_by(database: Database, ban: "Ban") -> list[int]:
    sql = "SELECT operation FROM bans WHERE digest = ? ORDER BY operation"
    return [row[0] for row in database.rows(sql, ban.digest)]


def erasure_filter_of(
    database: Database, operations: Sequence[int] | None = None
) -> "ErasureFilter | None":
    """Build a filter from all bans, or these log entries'. None if there never was a ban."""
    keys = database.reread("SELECT secret FROM ban_key")
    if not keys:
        return None
    from kenning.model.erasure import Ban
    from kenning.store.erasure_filter import ErasureFilter

    sql = f"SELECT {', '.join(Ban._fields)} FROM bans"
    if operations is None:
        rows = database.rows(sql)
    else:
        rows = database.rows(f"{sql} WHERE operation IN ?", operations)
    return ErasureFilter(bytes(keys[0][0]), map(Ban._make, dict.fromkeys(rows)))


def empty_erasure_filter(database: Database) -> "ErasureFilter":
    """Build a filter without bans, under the store's key or, if it has none, a new one."""
    from kenning.store.erasure_filter import KEY_BYTES, ErasureFilter

    return erasure_filter_of(database, []) or ErasureFilter(os.urandom(KEY_BYTES))


def as_admitted(database: Database, content: bytes, path: str) -> bytes:
    """Filter a file's content as storing it would, so that it compares with a snapshot."""
    erasure_filter = erasure_filter_of(database)
    return erasure_filter.content(content, "prose", [path]) if erasure_filter else content
