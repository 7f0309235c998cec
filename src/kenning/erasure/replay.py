"""Carry an erasure out again on a backup that was made before it.

An echo is what that takes: keyed digests, as the store has them, and never text. It is kept beside
the automatic backups, so that it is still known when the store has been deleted.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from glob import glob
from typing import NamedTuple

from kenning.commit.erasing import commit_erasure
from kenning.commit.path import commit
from kenning.erasure.erasure_report import reached_by
from kenning.erasure.rewrite import Rewriter
from kenning.erasure.store_history import Key, StoreHistory
from kenning.erasure.tombstones import burial, erased_revisions
from kenning.mirrors.files import read_file, replace_file
from kenning.model.entities import Actor
from kenning.model.erasure import LIFT, Ban
from kenning.model.errors import InvalidError
from kenning.model.log import LIVE, Intent
from kenning.model.progress import Progress
from kenning.store import contents, log
from kenning.store.database import Database
from kenning.store.erasure_filter import ErasureFilter
from kenning.store.erasures import erasure_filter_of, erasures
from kenning.store.view import View
from kenning.workspace.location import backups_folder


class ErasureReplay(NamedTuple):
    #: Of the erasure's operation. A log that has it needs nothing done.
    hash: str
    erasure_filter: ErasureFilter
    #: The digests of the versions that were left with no state.
    emptied: frozenset[str]


def replays_in(database: Database) -> Iterator[ErasureReplay]:
    """Of its erasures, except those that have been lifted."""
    lifted = {each.intent.target for each in log.with_action(database, LIFT)}
    for erasure in erasures(database):
        if str(erasure.id) not in lifted and (
            erasure_filter := erasure_filter_of(database, [erasure.id])
        ):
            emptied = frozenset(contents.emptied_digests(database, erasure.id))
            yield ErasureReplay(log.hash_of(database, erasure.id) or "", erasure_filter, emptied)


def _folder(database: Database) -> str:
    return os.path.join(backups_folder(), "erased", log.lineage(database)[:16])


def keep_replays(database: Database) -> None:
    for hash, erasure_filter, emptied in replays_in(database):
        path = os.path.join(_folder(database), f"{hash[:16]}.json")
        if not os.path.exists(path):
            os.makedirs(backups_folder(), mode=0o700, exist_ok=True)
            fields = [hash, erasure_filter.key.hex(), erasure_filter.bans, sorted(emptied)]
            replace_file(path, json.dumps(fields).encode())


def kept_replays(database: Database) -> dict[str, ErasureReplay]:
    """Of this store and of its copies, by their files' paths."""
    echoes = {}
    for name in sorted(glob("*.json", root_dir=_folder(database))):
        path = os.path.join(_folder(database), name)
        try:
            hash, key, bans, emptied = json.loads(read_file(path, path))
            erasure_filter = ErasureFilter(bytes.fromhex(key), map(Ban._make, bans))
            echoes[path] = ErasureReplay(hash, erasure_filter, frozenset(emptied))
        except (ValueError, TypeError) as error:
            raise InvalidError(
                "backup_invalid",
                f"{path}, the record of an erasure, is damaged",
                hint="Delete it to go on, and then erase again whatever comes back.",
            ) from error
    return echoes


def drop_replays(database: Database, erasure: int) -> None:
    """Its own, and that of any erasure which it was a repeat of."""
    erasure_filter = erasure_filter_of(database, [erasure])
    bans = set(erasure_filter.bans if erasure_filter else ())
    for path, echo in kept_replays(database).items():
        if echo.hash == log.hash_of(database, erasure) or (
            bans and bans == set(echo.erasure_filter.bans)
        ):
            os.remove(path)


def replay_erasure(
    echo: ErasureReplay, database: Database, actor: Actor, progress: Progress
) -> bool:
    """On an unpacked backup. False if there was nothing to do."""
    if log.has_hash(database, echo.hash):
        return False
    own = erasure_filter_of(database)
    history = StoreHistory(View(database))
    rewrite = Rewriter(history, _removed(history, echo), echo.erasure_filter, progress).rewrite()
    # A store has one key, so bans under another can be carried out but not kept.
    kept = (
        echo.erasure_filter
        if own is None or own.key == echo.erasure_filter.key
        else ErasureFilter(own.key)
    )
    if not any(rewrite) and own and set(kept.bans) <= set(own.bans):
        return False
    revisions = erased_revisions(history, rewrite)
    commit_erasure(history.live, rewrite, kept, actor, reached_by(rewrite), [])
    if changes := burial(history.live, revisions):
        commit(history.live, Intent("tombstone", changes[0].id, {}, actor, "note"), changes)
    return True


def _removed(history: StoreHistory, echo: ErasureReplay) -> set[Key]:
    """A draft that went with its proposal leaves the entities that it had only edited."""
    digests = contents.version_digests(history.live.database)
    fates: dict[Key, list[tuple[int, bool]]] = defaultdict(list)
    for each in history.versions:
        if each.state is not None:
            fates[each.kind, each.entity].append((each.layer, digests[each.id] in echo.emptied))
    return {
        key
        for key, fate in fates.items()
        if (LIVE, True) in fate or all(is_emptied for _, is_emptied in fate)
    }
