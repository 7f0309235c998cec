"""Start the process that keeps a store's vectors up to date, whenever they may be behind.

Commands and hooks call this, so while nothing is due it imports little and reads two small files.
"""

import os
from contextlib import suppress
from typing import TYPE_CHECKING
from zlib import crc32

from kenning.model.errors import KenningError
from kenning.workspace.location import global_location

if TYPE_CHECKING:
    from subprocess import Popen

    from kenning.workspace.workspace import Workspace

#: The background process holds this for as long as it runs.
LOCK_NAME = "vectors-background.lock"
_FILLING_LOCK_NAME = "vectors-filling.lock"


def start_due_embedding(workspace: "Workspace") -> None:
    """Have the opened stores embedded, for as long as this command's host lives. Never raises."""
    for store in workspace.opened_stores():
        with suppress(OSError, KenningError):
            if due_stamp(store):
                start_embedding(store)


def due_stamp(store: "Workspace") -> str | None:
    """Say how the index and the models stand, if they have changed since the last embedding."""
    try:
        models = os.stat(os.path.join(global_location().folder, "models"))
    except OSError:
        return None
    if not store.database.writable or (cursor := store.index.cursor) is None:
        return None
    from kenning.mirrors.index.index_schema import FORMAT

    stamp = f"{FORMAT} {cursor} {models.st_mtime_ns}"
    with suppress(OSError), open(_record_path(store), "rb") as record:
        if record.read() == stamp.encode():
            return None
    from kenning.workspace.vector_access import is_embedded_in_background

    return stamp if is_embedded_in_background(store) else None


def record_attempt(store: "Workspace", stamp: str) -> None:
    """Note that nothing more can be embedded until the stamp changes."""
    path = _record_path(store)
    with suppress(FileExistsError):
        os.mkdir(os.path.dirname(path))
    with open(path, "wb") as record:
        record.write(stamp.encode())


def start_embedding(store: "Workspace", host: int | None = None) -> "Popen[bytes] | None":
    """Start a process that ends with the process `host`, unless one is at work on this store."""
    from kenning.store.sqlite import locked

    try:
        with locked(store.location.inside(LOCK_NAME), 0):
            if os.path.exists(filling := store.location.inside(_FILLING_LOCK_NAME)):
                with locked(filling, 0):  # `embed` holds it throughout
                    pass
    except KenningError:
        return None
    from kenning.operation.processes import start_at_low_priority
    from kenning.workspace.presence import lasting_ancestor

    if (host := host or lasting_ancestor()) is None:
        return None
    location = store.location
    arguments = location.scope, location.root or location.folder, str(host)
    return start_at_low_priority("kenning.operation.embedding_process", *arguments)


def _record_path(store: "Workspace") -> str:
    """Each worktree has a record of its own, since it sees its own versions of files."""
    worktree = crc32(os.fsencode(store.location.root or ""))
    return os.path.join(store.location.inside("vectors"), f"tried-{worktree:08x}")
