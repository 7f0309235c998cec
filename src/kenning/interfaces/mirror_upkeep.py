"""Keep the index built and the vectors up to date for as long as a server runs."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import Popen

from kenning.model.errors import KenningError
from kenning.operation.background_embedding import due_stamp, start_embedding
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

SECONDS_BETWEEN_LOOKS = 2.0


class _StoppedError(Exception):
    pass


@contextmanager
def keeping_mirrors(caller: Caller) -> Iterator[None]:
    """Look after the caller's stores from a thread. What it starts ends with the block."""
    upkeep = _Upkeep(caller._replace(scans=False))
    thread = threading.Thread(target=upkeep.run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        upkeep.stop.set()
        thread.join()


class _Upkeep:
    def __init__(self, caller: Caller) -> None:
        self.stop = threading.Event()
        self._caller = caller
        #: For each store's folder, the process that last embedded it, and the stamp it began at.
        self._embedding: dict[str, tuple[Popen[bytes], str]] = {}

    def run(self) -> None:
        with suppress(_StoppedError):
            while not self.stop.is_set():
                with suppress(KenningError, OSError), Workspace(self._caller) as workspace:
                    is_both = self._caller.scope in (None, "all")
                    for store in (workspace, workspace.personal()) if is_both else (workspace,):
                        with suppress(KenningError):  # `doctor` says what is wrong
                            self._tend(store)
                self.stop.wait(SECONDS_BETWEEN_LOOKS)
        for process, _ in self._embedding.values():
            process.kill()
            process.wait()

    def _tend(self, store: Workspace) -> None:
        if not store.location.exists or not store.database.writable:
            return
        if store.index.cursor is None:
            # After an upgrade, say. A hook hasn't the time to build it.
            store.index.catch_up(self._check_stop)
        if not (stamp := due_stamp(store)):
            return
        if last := self._embedding.get(store.location.folder):
            status = last[0].poll()
            # One that has failed, as on a full disk, is worth another try after the next write.
            if status is None or (status != 0 and last[1] == stamp):
                return
        if process := start_embedding(store, os.getpid()):
            self._embedding[store.location.folder] = process, stamp

    def _check_stop(self, *_: object) -> None:
        if self.stop.is_set():
            raise _StoppedError
