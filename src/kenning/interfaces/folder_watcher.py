"""Watch a large page folder for edits, so that a server needn't scan it at each request."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from kenning.model.entities import Page
from kenning.workspace.caller import Caller
from kenning.workspace.connection_cache import ConnectionCache
from kenning.workspace.workspace import Workspace

#: Below this a scan takes a few milliseconds, and leaves no moment in which an edit is unseen.
_LARGE_FOLDER = 500
#: Beyond this many changed paths, one scan is quicker than a look at each.
_MOST_TOUCHED = 1000
_STEP_MILLISECONDS = 5


class Watcher:
    """Opens a server's workspaces, with outside edits absorbed and connections reused."""

    def __init__(self) -> None:
        self._folder: str | None = None
        self._is_watching = False
        #: The paths that have changed since the last absorb. None if only a scan can tell.
        self._touched: set[str] | None = None
        self._noting = threading.Lock()
        self._lock = threading.Lock()
        self._connections = ConnectionCache()

    @contextmanager
    def workspace(self, caller: Caller, *, only_reads: bool) -> Iterator[Workspace]:
        """Open a workspace for one request. A write always scans: it must never miss an edit."""
        with Workspace(caller._replace(scans=not only_reads)) as workspace:
            if only_reads and workspace.location.exists:
                with self._connections.lent_to(workspace):
                    self.absorb_if_needed(workspace)
                    yield workspace
            else:
                self._connections.close()
                yield workspace

    def absorb_if_needed(self, workspace: Workspace) -> None:
        with self._lock:
            if self._folder is None and workspace.live.count(Page) >= _LARGE_FOLDER:
                self._folder = workspace.folder.path
                threading.Thread(target=self._watch, args=[self._folder], daemon=True).start()
            with self._noting:
                touched, self._touched = self._touched, set() if self._is_watching else None
            if self._folder != workspace.folder.path:  # it has adopted another since
                self._note(None)
                touched = None
            if touched == set():
                return
            caller = workspace.caller
            workspace.act_as(caller._replace(scans=True))
            try:
                if not workspace.absorb_to_read(touched):
                    self._note(None)
            except BaseException:
                self._note(None)
                raise
            finally:
                workspace.act_as(caller)

    def _note(self, paths: set[str] | None) -> None:
        with self._noting:
            if paths is None or self._touched is None or len(self._touched) > _MOST_TOUCHED:
                self._touched = None
            else:
                self._touched |= paths

    def _watch(self, folder: str) -> None:
        import watchfiles

        def matters(_: object, path: str) -> bool:
            name = path[len(folder) :].replace("\\", "/")
            return "/." not in name or name.endswith("/.gitignore")

        try:
            step = _STEP_MILLISECONDS
            for changes in watchfiles.watch(
                folder,
                watch_filter=matters,
                debounce=step,
                step=step,
                rust_timeout=500,
                yield_on_timeout=True,
            ):
                self._is_watching = True
                self._note({path for _, path in changes})
        except (OSError, RuntimeError):
            pass  # the system has no watches left, say. Every read scans, then.
        finally:
            self._is_watching = False
            self._note(None)
