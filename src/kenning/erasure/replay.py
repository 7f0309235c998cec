"""Repeat an erasure on a backup that was made before it.

A replay holds keyed digests, and never text. Replays are saved beside the backups, so that they are
still known when the store has been deleted.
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
    #: The hash of the erasure's log entry. A backup whose log has it is erased already.
    hash: str
    erasure_filter: ErasureFilter
    #: The digests of the versions that were left with no state.
    emptied: frozenset[str]


def replays_in(database: Database) -> Iterator[ErasureReplay]:
    """Yield a replay of each of the store's erasures, except those that have been lifted."""
    lifted = {entry.intent.target for entry in log.with_action(database, LIFT)}
    for erasure in erasures(database):
        if str(erasure.id) not in lifted and (
            erasure_filter := erasure_filter_of(database, [erasure.id])
        ):
            emptied = frozenset(contents.emptied_digests(database, erasure.id))
            yield ErasureReplay(log.hash_of(database, erasure.id) or "", erasure_filter, emptied)


def _folder(database: Database) -> str:
    return os.path.join(backups_folder(), "erased", log.lineage(database)[:16])


def keep_replays(database: Database) -> None:
    """Save the store's replays beside the backups."""
    for hash, erasure_filter, emptied in replays_in(database):
        path = os.path.join(_folder(database), f"{hash[:16]}.json")
        if not os.path.exists(path):
            os.makedirs(backups_folder(), mode=0o700, exist_ok=True)
            fields = [hash, erasure_filter.key.hex(), erasure_filter.bans, sorted(emptied)]
            replace_file(path, json.dumps(fields).encode())


def kept_replays(database: Database) -> dict[str, ErasureReplay]:
    """Load the saved replays of this store and its copies, by their files' paths."""
    replays = {}
    for name in sorted(glob("*.json", root_dir=_folder(database))):
        path = os.path.join(_folder(database), name)
        try:
            hash, key, bans, emptied = json.loads(read_file(path, path))
            erasure_filter = ErasureFilter(bytes.fromhex(key), map(Ban._make, bans))
            replays[path] = ErasureReplay(hash, erasure_filter, frozenset(emptied))
        except (ValueError, TypeError) as error:
            raise InvalidError(
                "backup_invalid",
                f"{path}, the record of an erasure, is damaged",
                hint="Delete it to go on, and then erase again whatever comes back.",
            ) from error
    return replays


def drop_replays(database: Database, erasure: int) -> None:
    """Delete an erasure's saved replay, and that of any erasure which it repeated."""
    erasure_filter = erasure_filter_of(database, [erasure])
    bans = set(erasure_filter.bans if erasure_filter else ())
    for path, replay in kept_replays(database).items():
        if replay.hash == log.hash_of(database, erasure) or (
            bans and bans == set(replay.erasure_filter.bans)
        ):
            os.remove(path)


def replay_erasure(
    replay: ErasureReplay, database: Database, actor: Actor, progress: Progress
) -> bool:
    """Carry out an erasure on an unpacked backup. Return False if there was nothing to do."""
    if log.has_hash(database, replay.hash):
        return False
    own = erasure_filter_of(database)
    history = StoreHistory(View(database))
    rewrite = Rewriter(
        history, _removed(history, replay), replay.erasure_filter, progress
    ).rewrite()
    # A store has one key, so bans under another can be carried out but not kept.
    kept = (
        replay.erasure_filter
        if own is None or own.key == replay.erasure_filter.key
        else ErasureFilter(own.key)
    )
    if not any(rewrite) and own and set(kept.bans) <= set(own.bans):
        return False
    revisions = erased_revisions(history, rewrite)
    commit_erasure(history.live, rewrite, kept, actor, reached_by(rewrite), [])
    if changes := burial(history.live, revisions):
        commit(history.live, Intent("tombstone", changes[0].id, {}, actor, "note"), changes)
    return True


def _removed(history: StoreHistory, replay: ErasureReplay) -> set[Key]:
    """The entities that the erasure removed. One that an erased draft only edited stays."""
    digests = contents.version_digests(history.live.database)
    fates: dict[Key, list[tuple[int, bool]]] = defaultdict(list)
    for version in history.versions:
        if version.state is not None:
            fates[version.kind, version.entity].append(
                (version.layer, digests[version.id] in replay.emptied)
            )
    return {
        key
        for key, fate in fates.items()
        if (LIVE, True) in fate or all(is_emptied for _, is_emptied in fate)
    }
