"""Take erased text out of the backups that kenning keeps."""

import os
from collections.abc import Iterable, Iterator, Mapping

from kenning.backups.archive import read_manifest, unpacked, write_archive
from kenning.backups.backup_folder import BackupFolder, StoredBackup, backup_folders
from kenning.erasure.replay import keep_replays, replay_erasure, replays_in
from kenning.erasure.scan import holds_text
from kenning.model.errors import InvalidError, StoreError
from kenning.store import log
from kenning.store.erasure_filter import ErasureFilter
from kenning.workspace.own_files import own_files
from kenning.workspace.workspace import Workspace


def clear_backups(store: Workspace, erasure_filter: ErasureFilter) -> None:
    """Remove erased text from the kept backups.

    Backups that are only earlier states of the store are replaced by a new one. Others are
    rewritten.
    """
    folders = list(_backup_folders(store))
    try:
        keep_replays(store.database)
    except OSError as error:
        if folders:
            raise
        store.warnings.append(
            f"if this store is lost, a restore won't know of the erasure: {error}"
        )
    for backups in folders:
        with backups.lock():
            outgrown = []
            for path in backups.paths():
                try:
                    if StoredBackup(path, read_manifest(path)).is_part_of(store.database):
                        outgrown.append(path)
                    else:
                        _rewrite(store, path)
                except (InvalidError, StoreError) as error:
                    message = f"{error}. Delete it, or move it away"
                    raise StoreError("artifact_write_failed", message) from error
            if outgrown and backups.folder == BackupFolder.of(store.location).folder:
                files = without_erased(own_files(store.location), [erasure_filter])
                backups.add(store.database, files, store.caller.progress)
            for path in filter(os.path.exists, outgrown):
                os.remove(path)


def backup_files(store: Workspace) -> list[str]:
    return [path for backups in _backup_folders(store) for path in backups.paths()]


def without_erased(
    files: Mapping[str, str], erasure_filters: Iterable[ErasureFilter]
) -> dict[str, str]:
    """Leave out the files that hold erased text. They are people's own, so none is rewritten."""
    erasure_filters = list(erasure_filters)
    return {
        name: path
        for name, path in files.items()
        if not any(
            erasure_filter.holds_string(name) or holds_text(path, erasure_filter)
            for erasure_filter in erasure_filters
        )
    }


def _backup_folders(store: Workspace) -> Iterator[BackupFolder]:
    """The store's own backup folder, and any ownerless one that holds backups of it."""
    own, lineage = BackupFolder.of(store.location), log.lineage(store.database)
    if os.path.isdir(own.folder):
        yield own
    for backups in backup_folders():
        if backups.folder == own.folder or not backups.is_abandoned:
            continue
        if any(backup.manifest.lineage == lineage for backup in backups.backups()):
            yield backups


def _rewrite(store: Workspace, path: str) -> None:
    actor, progress = store.caller.actor, store.caller.progress
    replays = list(replays_in(store.database))
    with unpacked(path, os.path.dirname(path), progress) as backup:
        changed = [replay_erasure(replay, backup.database, actor, progress) for replay in replays]
        files = without_erased(backup.files, (replay.erasure_filter for replay in replays))
        if any(changed) or files != backup.files:
            write_archive(path, backup.database, files, progress, backup.manifest.created_at)
