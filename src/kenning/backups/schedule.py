"""Start a daily backup, against damage to the store. Each command checks with one `stat`."""

import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from kenning.model.errors import KenningError
from kenning.store import log
from kenning.workspace.location import backups_folder, backups_of

if TYPE_CHECKING:
    from kenning.workspace.workspace import Workspace

VARIABLE = "KENNING_BACKUP"
_INTERVAL_SECONDS = 24 * 3600


def is_automatic(store: "Workspace") -> bool:
    """Whether daily backups are on. A store in PostgreSQL is left to its server's backups."""
    if os.environ.get(VARIABLE, "").lower() in ("off", "0", "false", "no") or store.is_linked:
        return False
    return not store.may_set("backup") or store.settings.backup.automatic


def start_due_backups(workspace: "Workspace") -> None:
    """Start any due backup of the opened stores. Never waits or raises: `doctor` reports."""
    for store in workspace.opened_stores():
        with suppress(OSError, KenningError):
            _start_if_due(store)


def _start_if_due(store: "Workspace") -> None:
    folder = backups_of(store.location)
    stamp = os.path.join(folder, "started")
    with suppress(FileNotFoundError):
        # A stamp from the future was made by a clock that was wrong, and must delay nothing.
        if -1 < time.time() - os.path.getmtime(stamp) < _INTERVAL_SECONDS:
            return
    if not store.database.writable or not is_automatic(store) or log.is_blank(store.database):
        return
    from kenning.operation.processes import start_on_store

    os.makedirs(backups_folder(), mode=0o700, exist_ok=True)
    os.makedirs(folder, mode=0o700, exist_ok=True)
    with open(stamp, "wb"):
        os.utime(stamp)
    start_on_store("kenning.backups.automatic", store.location)
