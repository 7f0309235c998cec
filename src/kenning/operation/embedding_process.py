"""The background process that embeds what a store has gained, and then exits.

It runs on one core at a low priority. It may be ended at any moment, and loses at most one batch.
"""

import os
import sys
import threading
import time
from contextlib import suppress

import psutil

from kenning.model.errors import KenningError, ModelError
from kenning.model.progress import Progress
from kenning.operation.background_embedding import LOCK_NAME, due_stamp, record_attempt
from kenning.operation.processes import leave_start_folder
from kenning.store.sqlite import locked
from kenning.workspace import vector_access
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

_SECONDS_BETWEEN_LOOKS = 0.2
#: Others take the lock for an instant, to see whether it is free.
_LOCK_TIMEOUT_SECONDS = 0.5


class _UnwantedError(Exception):
    pass


def embed_while_due(caller: Caller) -> None:
    """Embed until nothing is due, or another process is doing it."""

    def check_is_wanted(*_: object) -> None:
        with Workspace(caller) as present:  # whose settings are read anew
            if not vector_access.is_embedded_in_background(present):
                raise _UnwantedError

    try:
        # A writer starts no process while the lock is held, so look again after letting it go.
        while _embed_if_due(caller, check_is_wanted):
            pass
    except _UnwantedError:
        pass
    except KenningError as error:
        if error.code not in ("database_busy", "work_busy"):
            raise


def _embed_if_due(caller: Caller, progress: Progress) -> bool:
    with Workspace(caller) as store:
        if not store.location.exists or not (stamp := due_stamp(store)):
            return False
        with locked(store.location.inside(LOCK_NAME), _LOCK_TIMEOUT_SECONDS):
            with suppress(ModelError):  # it stays bad until it is mended, and `doctor` says how
                vector_access.top_up_vectors(store, progress)
            record_attempt(store, stamp)
    return True


def _exit_with(host: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(host)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
    os._exit(0)


def main(scope: str, folder: str, host: str) -> None:
    threading.Thread(target=_exit_with, args=[int(host)], daemon=True).start()
    leave_start_folder()
    embed_while_due(Caller(folder, "global" if scope == "global" else "project", scans=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
