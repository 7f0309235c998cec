"""The hash chain over the log."""

import json
import os
from collections.abc import Iterable, Iterator

from kenning.model.erasure import ERASE
from kenning.model.identity import sha256
from kenning.model.log import LogEntry
from kenning.store import log
from kenning.store.auditing import text_problems
from kenning.store.database import Database
from kenning.store.salted_digests import digested_entries

# MERGED: The hash chain over the log.


def new_salt() -> str:
    return os.urandom(16).hex()


def digest(salt: str, *parts: object) -> str:
    """Stands in the chain for `parts`. Once the salt is erased, no guess at them can be checked."""
    return sha256(json.dumps([salt, *parts], sort_keys=True).encode())


def link(previous: str, entry: LogEntry, digests: Iterable[str]) -> str:
    """An operation's hash: over the one before it, its own numbers, and digests alone."""
    intent = entry.intent
    place = (entry.id, entry.layer, intent.continues, intent.reverses, intent.closes)
    act = (entry.created_at, intent.action, intent.actor, intent.nature)
    return sha256(json.dumps([previous, *place, *act, *digests]).encode())


# MERGED: Check the log against its hash chain.


def chain_problems(database: Database) -> Iterator[str]:
    erased_before = max(log.numbers_of(database, ERASE), default=0)
    last, previous = 0, ""
    for entry, salt, recorded, versions in digested_entries(database):
        if entry.id != last + 1:
            yield f"operation {last + 1} is missing"
        elif link(previous, entry, [recorded, *(v.digest for v in versions)]) != entry.hash:
            yield f"the chain breaks at operation {entry.id}"
        seals = [
            (salt, recorded, (entry.intent.target, entry.intent.detail)),
            *((each.salt, each.digest, each[:3]) for each in versions),
        ]
        # Only an erasure takes a salt away, and it leaves its own operation in the chain.
        if not all(
            digest(salt, *parts) == expected if salt else entry.id < erased_before
            for salt, expected, parts in seals
        ):
            yield f"what operation {entry.id} wrote has been changed"
        last, previous = entry.id, entry.hash


def first_damage(database: Database) -> str | None:
    """Within a transaction: something wrong with the history, from which all else follows."""
    problems = database.damage() or [*chain_problems(database), *text_problems(database)]
    return problems[0] if problems else None
