"""The folder of one store's backups, kept apart from the store so that it outlasts it."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from glob import glob
from typing import NamedTuple

from kenning.backups.archive import UNFINISHED, Manifest, read_manifest, write_archive
from kenning.mirrors.cursor import is_on_log
from kenning.model.errors import KenningError
from kenning.model.identity import now
from kenning.model.progress import Progress, unwatched
from kenning.store.database import Database
from kenning.store.sqlite import locked
from kenning.workspace.location import Location, backups_folder, backups_of, registry

_KEPT = 2
_LOCK_TIMEOUT_SECONDS = 900.0


class StoredBackup(NamedTuple):
    path: str
    manifest: Manifest

    @property
    def order(self) -> tuple[int, int, str]:
        """A sort key that puts later backups last, whatever the clock said at the time."""
        return _serial(self.path), self.manifest.operations, self.manifest.created_at

    def is_part_of(self, database: Database) -> bool:
        """Whether that store has every log entry that this backup has."""
        return is_on_log(database, self.manifest.cursor)

    def __str__(self) -> str:
        day, _, time = self.manifest.created_at.partition("T")
        return f"a backup of {self.manifest.operations:,} operations from {day} {time[:5]} UTC"


class BackupFolder:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    @classmethod
    def of(cls, location: Location) -> "BackupFolder":
        return cls(backups_of(location))

    @property
    def is_abandoned(self) -> bool:
        """Whether there is no store of its name."""
        name = os.path.basename(self.folder)
        return name != "global" and not Location("project", registry().folder_of(name), None).exists

    def paths(self) -> list[str]:
        return [os.path.join(self.folder, name) for name in glob("*.zip", root_dir=self.folder)]

    def backups(self) -> list[StoredBackup]:
        """The readable backups, newest first."""
        found = []
        for path in self.paths():
            with suppress(KenningError, FileNotFoundError):
                found.append(StoredBackup(path, read_manifest(path)))
        return sorted(found, key=lambda backup: backup.order, reverse=True)

    @contextmanager
    def lock(self, lock_timeout: float = _LOCK_TIMEOUT_SECONDS) -> Iterator[None]:
        """Lock the folder. Do so before reading the store, or a backup may miss an erasure."""
        os.makedirs(os.path.dirname(self.folder), mode=0o700, exist_ok=True)
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
        with locked(os.path.join(self.folder, "shelf.lock"), lock_timeout):
            for name in glob(UNFINISHED + "*", root_dir=self.folder):  # of a process that died
                path = os.path.join(self.folder, name)
                remove = shutil.rmtree if os.path.isdir(path) else os.remove
                remove(path)
            yield

    def add(
        self, database: Database, files: Mapping[str, str], progress: Progress = unwatched
    ) -> StoredBackup:
        """Under the lock: write a backup, and prune older ones that it wholly contains."""
        serial = 1 + max(map(_serial, self.paths()), default=0)
        path = os.path.join(self.folder, f"{now()[:19].replace(':', '')}-n{serial}.zip")
        with database.reading():
            manifest = write_archive(path, database, files, progress)
            others = (backup for backup in self.backups() if backup.path != path)
            older = [backup for backup in others if backup.is_part_of(database)]
        for backup in older[_KEPT - 1 :]:
            with suppress(PermissionError):  # Windows removes no file that is being read
                os.remove(backup.path)
        return StoredBackup(path, manifest)


def backup_folders() -> list[BackupFolder]:
    paths = glob(os.path.join("*", "*.zip"), root_dir=backups_folder(), include_hidden=True)
    names = sorted(set(map(os.path.dirname, paths)))
    return [BackupFolder(os.path.join(backups_folder(), name)) for name in names]


def _serial(path: str) -> int:
    numbered = re.search(r"-n(\d+)\.zip$", path)
    return int(numbered[1]) if numbered else 0
