"""Start a backup when the log has moved. Every command asks, so asking reads one small file.

That file holds the hash of the last operation that has been backed up, and its modification time
is the end of the pause after that backup. It is empty while a process is on its way to make the
next, and its time is then the moment at which that process is given up on.
"""

import os
import time
from binascii import crc32
from contextlib import suppress
from typing import TYPE_CHECKING

from kenning.model.errors import KenningError
from kenning.store import log
from kenning.workspace.location import Location, global_location

if TYPE_CHECKING:
    from kenning.workspace.workspace import Workspace

FOLDER_NAME = "backups"
VARIABLE = "KENNING_BACKUP"
LEAST_PAUSE_SECONDS = 60.0
LONGEST_PAUSE_SECONDS = 3600.0


def backups_folder() -> str:
    return global_location().inside(FOLDER_NAME)


def shelf_folder(location: Location) -> str:
    name = os.path.basename(os.path.dirname(location.folder))[:40]
    key = f"{name}-{crc32(os.fsencode(os.path.normcase(location.folder))):08x}"
    return os.path.join(backups_folder(), "global" if location.scope == "global" else key)


def has_backups(location: Location) -> bool:
    with suppress(OSError):
        return any(name.endswith(".zip") for name in os.listdir(shelf_folder(location)))
    return False


def is_automatic(store: "Workspace") -> bool:
    """A store in PostgreSQL is out of `git clean`'s reach, and is its server's to back up."""
    if os.environ.get(VARIABLE, "").lower() in ("off", "0", "false", "no") or store.is_joined:
        return False
    return not store.may_set("backup") or store.settings.backup.automatic


def start_due_backups(workspace: "Workspace") -> None:
    """For the stores that it has opened. It neither waits nor fails: `doctor` tells of trouble."""
    for store in workspace.opened_stores():
        with suppress(OSError, KenningError):
            _start_if_due(store)


def _start_if_due(store: "Workspace") -> None:
    """Within a pause the process waits for its end, since no later command may ever come."""
    location, last, pause = store.location, b"", 0.0
    with suppress(FileNotFoundError), open(_stamp(location), "rb") as file:
        last, pause = file.read(), os.fstat(file.fileno()).st_mtime - time.time()
    if not 0 < pause <= LONGEST_PAUSE_SECONDS + LEAST_PAUSE_SECONDS:
        pause = 0.0  # it is over, or comes from a clock that has been put back
    if pause and not last:
        return
    database = store.database
    head = log.head(database)[1]
    if head.encode() == last or not is_automatic(store) or log.is_blank(database):
        return
    from kenning.workspace.processes import start_on_store

    postpone(location, pause + LEAST_PAUSE_SECONDS)
    start_on_store("kenning.workspace.backups.automatic", location, str(pause))


def is_awaited(location: Location) -> bool:
    """False once another process has made the backup, or the backups have been deleted."""
    with suppress(OSError):
        return os.path.getsize(_stamp(location)) == 0
    return False


def postpone(location: Location, seconds: float, head: str = "") -> None:
    """With a head, there is no further backup until the log has moved on from that."""
    os.makedirs(backups_folder(), mode=0o700, exist_ok=True)
    os.makedirs(shelf_folder(location), mode=0o700, exist_ok=True)
    with open(_stamp(location), "wb") as file:
        file.write(head.encode())
    os.utime(_stamp(location), (time.time() + seconds,) * 2)


def _stamp(location: Location) -> str:
    return os.path.join(shelf_folder(location), "next")
