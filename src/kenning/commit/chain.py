"""The hash chain over the log: computing its links, and verifying it."""

import json
from collections.abc import Iterable, Iterator

from kenning.model.erasure import ERASE
from kenning.model.identity import sha256
from kenning.model.log import LogEntry
from kenning.store import log
from kenning.store.auditing import text_problems
from kenning.store.database import Database
from kenning.store.log import digested_entries


def digest(salt: str, *parts: object) -> str:
    """Hash `parts` with a salt. Once the salt is erased, no guess at them can be checked."""
    return sha256(json.dumps([salt, *parts], sort_keys=True).encode())


def link(previous: str, entry: LogEntry, digests: Iterable[str]) -> str:
    """Compute an entry's hash from the previous hash, its own numbers and its digests."""
    intent = entry.intent
    place = (entry.id, entry.layer, intent.continues, intent.reverses, intent.closes)
    act = (entry.created_at, intent.action, intent.actor, intent.nature)
    return sha256(json.dumps([previous, *place, *act, *digests]).encode())


def chain_problems(database: Database) -> Iterator[str]:
    erased_before = max(log.numbers_of(database, ERASE), default=0)
    last, previous = 0, ""
    for entry, salt, recorded, versions in digested_entries(database):
        if entry.id != last + 1:
            yield f"operation {last + 1} is missing"
        elif link(previous, entry, [recorded, *(row.digest for row in versions)]) != entry.hash:
            yield f"the chain breaks at operation {entry.id}"
        digests = [
            (salt, recorded, (entry.intent.target, entry.intent.detail)),
            *((version.salt, version.digest, version[:3]) for version in versions),
        ]
        # Only an erasure takes a salt away, and it leaves its own entry in the chain.
        if not all(
            digest(salt, *parts) == expected if salt else entry.id < erased_before
            for salt, expected, parts in digests
        ):
            yield f"what operation {entry.id} wrote has been changed"
        last, previous = entry.id, entry.hash


def first_damage(database: Database) -> str | None:
    """Return the first fault in the files, chain or texts, if any. It needs a transaction."""
    problems = database.damage() or [*chain_problems(database), *text_problems(database)]
    return problems[0] if problems else None
