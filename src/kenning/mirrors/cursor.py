"""A mirror's place in the log: the number and hash of the last entry that it has applied."""

from kenning.store import log
from kenning.store.database import Database
from kenning.store.erasures import erased_after

Cursor = tuple[int, str]

_START = (0, "")


def can_follow(database: Database, cursor: Cursor) -> bool:
    """Whether a mirror can continue from its cursor. After an erasure it must be rebuilt."""
    if cursor == _START:
        return not erased_after(database, 0)
    return log.continues_from(database, *cursor)


def is_on_log(database: Database, cursor: Cursor) -> bool:
    """Whether the log has this cursor. It may not if the database was swapped for a copy."""
    return cursor in (_START, (cursor[0], log.hash_of(database, cursor[0])))
