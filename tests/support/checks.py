"""Look into what a store holds, apart from its own code."""

from kenning.commit import chain
from kenning.store import log

WORDS = ("docword", "codeword", "pageword", "planword", "ruleword", "noteword", "chatword")


def words_in(value):
    return {word for word in WORDS if word in repr(value)}


def recomputed_hashes(database):
    """The chain from the stored digests alone, as it must be checkable after an erasure."""
    previous = ""
    for id, digest in database.rows("SELECT id, digest FROM operations ORDER BY id"):
        rows = database.rows("SELECT digest FROM versions WHERE operation = ? ORDER BY id", id)
        previous = chain.link(
            previous, log.entry(database, id), [digest, *(row[0] for row in rows)]
        )
        yield previous


def within(found, recorded):
    """As much of a reply as there is on record: fields may have been added since."""
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {key: within(found[key], recorded[key]) for key in found.keys() & recorded.keys()}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return list(map(within, found, recorded))
    return found


WORD = "zebracorn"


def holders(*folders, word=WORD):
    """The files that have the word in their names, or in their bytes in any common encoding."""
    return [
        path
        for folder in folders
        for path in folder.rglob("*")
        if word in path.name.lower()
        or (path.is_file() and word.encode() in path.read_bytes().replace(b"\0", b"").lower())
    ]
