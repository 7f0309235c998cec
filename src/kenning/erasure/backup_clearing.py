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
    """Those that the store has outgrown give way to a new one. Any other is rewritten."""
    shelves = list(_shelves(store))
    try:
        keep_replays(store.database)
    except OSError as error:
        if shelves:
            raise
        store.warnings.append(
            f"if this store is lost, a restore won't know of the erasure: {error}"
        )
    for shelf in shelves:
        with shelf.lock():
            outgrown = []
            for path in shelf.paths():
                try:
                    if StoredBackup(path, read_manifest(path)).is_part_of(store.database):
                        outgrown.append(path)
                    else:
                        _rewrite(store, path)
                except (InvalidError, StoreError) as error:
                    message = f"{error}. Delete it, or move it away"
                    raise StoreError("artifact_write_failed", message) from error
            if outgrown and shelf.folder == BackupFolder.of(store.location).folder:
                files = without_erased(own_files(store.location), [erasure_filter])
                shelf.add(store.database, files, store.caller.progress)
            for path in filter(os.path.exists, outgrown):
                os.remove(path)


def backup_files(store: Workspace) -> list[str]:
    return [path for shelf in _shelves(store) for path in shelf.paths()]


def without_erased(
    files: Mapping[str, str], erasure_filters: Iterable[ErasureFilter]
) -> dict[str, str]:
    """People's own files aren't rewritten, so one that holds erased text is left out."""
    erasure_filters = list(erasure_filters)
    return {
        name: path
        for name, path in files.items()
        if not any(each.holds_string(name) or holds_text(path, each) for each in erasure_filters)
    }


def _shelves(store: Workspace) -> Iterator[BackupFolder]:
    """Its own, and any without a store that hold backups of it."""
    own, lineage = BackupFolder.of(store.location), log.lineage(store.database)
    if os.path.isdir(own.folder):
        yield own
    for shelf in backup_folders():
        if shelf.folder == own.folder or not shelf.is_abandoned:
            continue
        if any(backup.manifest.lineage == lineage for backup in shelf.backups()):
            yield shelf


def _rewrite(store: Workspace, path: str) -> None:
    actor, progress = store.caller.actor, store.caller.progress
    echoes = list(replays_in(store.database))
    with unpacked(path, os.path.dirname(path), progress) as backup:
        changed = [replay_erasure(echo, backup.database, actor, progress) for echo in echoes]
        files = without_erased(backup.files, (echo.erasure_filter for echo in echoes))
        if any(changed) or files != backup.files:
            write_archive(path, backup.database, files, progress, backup.manifest.created_at)
