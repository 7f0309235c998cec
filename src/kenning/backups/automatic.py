"""The process that makes an automatic backup, and the thread with which a server starts it."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kenning.backups import schedule
from kenning.model.errors import KenningError, StoreError
from kenning.operation.processes import leave_start_folder
from kenning.store import log
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

_LOOK_SECONDS = 600.0


def back_up(store: Workspace) -> None:
    """Make a backup, unless one is current, an erasure is unfinished or the log is damaged."""
    from kenning.backups.backup_folder import BackupFolder
    from kenning.commit.chain import first_damage
    from kenning.store.erasures import unfinished
    from kenning.workspace.own_files import own_files

    folder, database = BackupFolder.of(store.location), store.database
    with folder.lock(lock_timeout=0), database.reading():
        if unfinished(database):
            return  # a reader would keep it from compacting the store
        if any(backup.manifest.cursor == log.head(database) for backup in folder.backups()):
            return
        if problem := first_damage(database):
            raise StoreError("corrupt_store", problem)  # the backups that are there must stay
        folder.add(database, own_files(store.location))


@contextmanager
def backing_up(caller: Caller) -> Iterator[None]:
    """Start due backups from a thread while a server runs, since hooks start none."""
    stop = threading.Event()

    def look() -> None:
        while not stop.is_set():
            with suppress(OSError, KenningError), Workspace(caller) as workspace:
                for store in (workspace, workspace.personal()):
                    if store.location.exists and not store.is_linked:
                        _ = store.database
                schedule.start_due_backups(workspace)
            stop.wait(_LOOK_SECONDS)

    thread = threading.Thread(target=look, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    leave_start_folder()
    scope, folder = sys.argv[1:]
    with Workspace(Caller(folder, "global" if scope == "global" else "project")) as workspace:
        back_up(workspace)
