"""The process that makes an automatic backup, and the thread with which a server starts it.

It only reads the store. If it absorbed, it could take a `git clean` in progress for people's edits.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kenning.model.errors import KenningError, StoreError
from kenning.workspace.backups import schedule
from kenning.workspace.caller import Caller
from kenning.workspace.location import global_location
from kenning.workspace.workspace import Workspace

#: The pause after a backup is so many times as long as the work, so a large store gets fewer.
_PAUSE_RATIO = 50
_LOOK_SECONDS = 20.0
_WAKING_SECONDS = 2.0


def back_up(store: Workspace) -> None:
    from kenning.commit.verifying import first_damage
    from kenning.store.erasures import unfinished
    from kenning.workspace.backups.shelf import Shelf
    from kenning.workspace.own_files import own_files

    shelf, database, started = Shelf.of(store.location), store.database, time.process_time()
    with shelf.lock(patience=0), database.reading():
        if unfinished(database):
            return  # a reader would keep it from compacting the store
        if problem := first_damage(database):
            raise StoreError("corrupt_store", problem)  # the backups that are there must stay
        made = shelf.add(database, own_files(store.location))
    pause = max(schedule.LEAST_PAUSE_SECONDS, _PAUSE_RATIO * (time.process_time() - started))
    schedule.postpone(
        store.location, min(pause, schedule.LONGEST_PAUSE_SECONDS), made.manifest.head
    )


def back_up_after(seconds: float, caller: Caller) -> None:
    """Nothing is held open while it waits."""
    with Workspace(caller) as store:
        location = store.location
    due = time.monotonic() + seconds
    while schedule.is_awaited(location) and (left := due - time.monotonic()) > 0:
        time.sleep(min(left, _WAKING_SECONDS))
    with Workspace(caller) as store:
        is_wanted = location.exists and schedule.is_awaited(location)
        if is_wanted and schedule.is_automatic(store):
            back_up(store)
            schedule.start_due_backups(store)  # for what was written while it worked


@contextmanager
def backing_up(caller: Caller) -> Iterator[None]:
    """While a server runs, whatever anyone writes gets backed up, hooks included."""
    stop = threading.Event()

    def look() -> None:
        while not stop.wait(_LOOK_SECONDS):
            with suppress(OSError, KenningError), Workspace(caller) as workspace:
                for store in (workspace, workspace.personal()):
                    if store.location.exists and not store.is_joined:
                        _ = store.database
                schedule.start_due_backups(workspace)

    threading.Thread(target=look, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    scope, folder, pause = sys.argv[1:]
    # Windows can't delete a folder that a process is in, and no system can unmount it.
    os.environ["KENNING_HOME"] = global_location().folder
    os.environ.pop("KENNING_PROJECT_ROOT", None)  # which may be relative, and has done its job
    os.chdir(os.path.abspath(os.sep))
    back_up_after(float(pause), Caller(folder, "global" if scope == "global" else "project"))
