"""Keep a server's index built and its model warm, and embed what is new while nobody is asking."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kenning.model.errors import KenningError
from kenning.store import log
from kenning.workspace import vector_access
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

#: How long after a call the server counts as idle, and how often it then looks for work.
QUIET_SECONDS = 2.0


class _StoppedError(Exception):
    pass


class IdleWorker:
    """A background thread that runs, on one core, for the length of a `with` block."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller._replace(scans=False)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._calls: set[object] = set()
        self._last_call = 0.0
        #: For each store, how it and its vectors stood when nothing was missing.
        self._done: dict[str, object] = {}

    def __enter__(self) -> "IdleWorker":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Mark a request as in progress, which pauses embedding."""
        self._calls.add(call := object())
        try:
            yield
        finally:
            self._last_call = time.monotonic()
            self._calls.discard(call)

    def _work(self) -> None:
        with suppress(_StoppedError):
            while not self._stop.is_set():
                with suppress(KenningError, OSError), Workspace(self._caller) as workspace:
                    is_both = self._caller.scope in (None, "all")
                    for store in (workspace, workspace.personal()) if is_both else (workspace,):
                        # Recall and `doctor` say what is wrong with a model.
                        with suppress(KenningError):
                            self._tend(store)
                self._stop.wait(QUIET_SECONDS)

    def _tend(self, store: Workspace) -> None:
        if not store.location.exists:
            return
        if store.database.writable and store.index.cursor is None:
            # After an upgrade, say. A hook hasn't the time to build it.
            store.index.catch_up(self._check_stop)
        card, state = vector_access.card_for(store), vector_access.state_of(store)
        progress = log.head(store.database), card, state, store.settings.semantic
        if self._done.get(store.location.folder) == progress or not vector_access.is_enabled(store):
            return
        try:
            if state:
                vector_access.check_same_model(state, card)
            vector_access.load_embedder(card).query("warm", {})
            if store.settings.semantic.embed_when_idle and store.database.writable:
                self._wait_for_quiet()
                vector_access.top_up_vectors(store, card, self._wait_for_quiet)
        except KenningError as error:
            if error.code in ("database_busy", "work_busy"):
                return  # this passes, whereas a bad model stays bad until someone mends it
        except OSError:
            pass  # as on a full disk: the store's next write shows that it is worth another try
        self._done[store.location.folder] = progress

    def _wait_for_quiet(self, *_: object) -> None:
        while self._calls or time.monotonic() - self._last_call < QUIET_SECONDS:
            if self._stop.wait(QUIET_SECONDS / 10):
                break
        self._check_stop()

    def _check_stop(self, *_: object) -> None:
        if self._stop.is_set():
            raise _StoppedError
