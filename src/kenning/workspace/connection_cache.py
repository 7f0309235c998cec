"""Keep a store open between a server's reads, since opening it is a quarter of a recall.

It is used again only if none of its files has been replaced or written over. Each is soon
closed, so that a server keeps no hold on files that should go.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from kenning.mirrors.files import stamp_of
from kenning.workspace.location import Location
from kenning.workspace.workspace import Workspace

_KEPT_SECONDS = 20.0
#: The parts of a workspace that know nothing of its caller, but that `local` is one worktree's.
_PARTS = ("database", "local", "index")


class _Cached(NamedTuple):
    owner: Workspace
    stamps: dict[str, str]
    checkout: int


class ConnectionCache:
    def __init__(self) -> None:
        self._connections: dict[str, _Cached] = {}
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None

    @contextmanager
    def lent_to(self, workspace: Workspace) -> Iterator[None]:
        """Lend open connections to a fresh workspace, and keep them unless the block fails."""
        with ExitStack() as stack:
            for store in {workspace, workspace.personal()}:
                if store.location.exists and not store.is_linked:
                    stack.enter_context(self._lent_to(store))
            yield

    @contextmanager
    def _lent_to(self, store: Workspace) -> Iterator[None]:
        stamps, checkout = _stamps(store.location), store.location.checkout
        if cached := self._take(store.location.folder):
            with cached.owner:
                if cached.checkout != checkout:
                    cached.owner.reopen()
                if stamps and cached.stamps == stamps:
                    _move(cached.owner, store)
        yield
        owner = Workspace(store.caller)
        with self._lock:
            if store.location.folder not in self._connections:  # another read may have ended first
                _move(store, owner)
                self._connections[store.location.folder] = _Cached(owner, stamps, checkout)
            if self._timer is None:
                self._timer = threading.Timer(_KEPT_SECONDS, self.close)
                self._timer.daemon = True
                self._timer.start()

    def close(self) -> None:
        with self._lock:
            connections, self._connections = self._connections, {}
            timer, self._timer = self._timer, None
        if timer:
            timer.cancel()
        for cached in connections.values():
            cached.owner.close()

    def _take(self, folder: str) -> _Cached | None:
        with self._lock:
            return self._connections.pop(folder, None)


def _move(giver: Workspace, taker: Workspace) -> None:
    vars(taker).update({name: vars(giver).pop(name) for name in _PARTS if name in vars(giver)})


def _stamps(location: Location) -> dict[str, str]:
    """Stamp the databases and index files. SQLite looks after its own side files."""
    stamps = {}
    with suppress(OSError):
        files = [entry for entry in os.scandir(location.folder) if entry.name.endswith(".db")]
        for folder in filter(os.DirEntry.is_dir, os.scandir(location.inside("index"))):
            files += [entry for entry in os.scandir(folder) if not entry.name.endswith(".lock")]
        stamps = {entry.path: stamp_of(entry.stat()) for entry in files}
    return stamps
