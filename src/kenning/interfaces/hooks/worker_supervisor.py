"""Keep one worker running for a project, as a child of any one of its servers."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kenning.model.errors import KenningError
from kenning.workspace.caller import Caller
from kenning.workspace.location import global_location, make_private
from kenning.workspace.worker_address import (
    LOCK_SUFFIX,
    SOCKET_SUFFIX,
    is_private,
    worker_names,
    workers_folder,
)
from kenning.workspace.workspace import Workspace

_SECONDS_BETWEEN_LOOKS = 1.0
#: A worker that ends sooner than this is started again after twice the last pause.
_SECONDS_OF_A_GOOD_RUN = 60.0
_LONGEST_PAUSE = 300.0


@contextmanager
def keeping_worker(folder: str) -> Iterator[None]:
    """For the length of the block, run the project's worker whenever no other server does."""
    if sys.platform == "win32":
        yield
        return
    supervisor = _Supervisor(folder)
    thread = threading.Thread(target=supervisor.run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        supervisor.stop.set()
        supervisor.kill_worker()
        thread.join(_SECONDS_BETWEEN_LOOKS)


class _Supervisor:
    def __init__(self, folder: str) -> None:
        self.stop = threading.Event()
        self._caller = Caller(folder, scans=False)
        self._worker: subprocess.Popen[bytes] | None = None

    def run(self) -> None:
        pause = _SECONDS_BETWEEN_LOOKS
        while True:
            started, has_run = time.monotonic(), False
            with suppress(KenningError, OSError):
                has_run = self._run_worker()
            is_failing = has_run and time.monotonic() - started < _SECONDS_OF_A_GOOD_RUN
            if not is_failing:
                pause = _SECONDS_BETWEEN_LOOKS
            if self.stop.wait(pause):
                return
            if is_failing:
                pause = min(2 * pause, _LONGEST_PAUSE)

    def kill_worker(self) -> None:
        if self._worker:
            self._worker.kill()

    def _run_worker(self) -> bool:
        """Run the worker until it ends. False if it isn't wanted, or another server runs it."""
        with Workspace(self._caller) as workspace:
            location = workspace.location
            if not (location.root and location.exists and location.is_confirmed):
                return False
            folder = os.path.abspath(workers_folder())
            addresses = [os.path.join(folder, name) for name in worker_names(location.root)]
            if not addresses or not _clear_if_free(addresses[0]) or not is_wanted(workspace):
                return False
        os.makedirs(folder, mode=0o700, exist_ok=True)
        make_private(folder)
        if not is_private(folder):
            return False
        _remove_stale_files(folder)
        return self._run_at(addresses[0], location.root)

    def _run_at(self, address: str, project: str) -> bool:
        if (lock := _take_lock(address)) is None:
            return False
        try:
            self._worker = _start(address, project, lock)
        finally:
            # The worker has it, so it is free when that ends, even if this server is frozen.
            os.close(lock)
        with self._worker:
            if self.stop.is_set():
                self.kill_worker()
            self._worker.wait()
        _clear_if_free(address)
        return True


def is_wanted(workspace: Workspace) -> bool:
    """Whether the settings allow a worker."""
    if not workspace.may_set("hooks"):
        return True
    return workspace.settings.hooks.enabled and workspace.settings.hooks.worker


def _start(address: str, project: str, lock: int) -> "subprocess.Popen[bytes]":
    environment = os.environ | {"KENNING_HOME": global_location().folder}
    environment.pop("KENNING_PROJECT_ROOT", None)  # which may be relative, and has done its job
    module = "kenning.interfaces.hooks.worker"
    return subprocess.Popen(
        [sys.executable, "-P", "-X", "utf8", "-m", module, address, project],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.sep,
        env=environment,
        pass_fds=[lock],
        process_group=0,  # so that Ctrl-Z on one agent doesn't stop the worker of all
    )


def _take_lock(address: str) -> int | None:
    """Open and lock a worker's lock file. None if another process holds it."""
    if sys.platform == "win32":
        return None
    import fcntl

    lock = os.open(address + LOCK_SUFFIX, os.O_WRONLY | os.O_CREAT, 0o600)
    with suppress(OSError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Its last holder may have just removed it.
        if os.path.samestat(os.fstat(lock), os.stat(address + LOCK_SUFFIX)):
            return lock
    os.close(lock)
    return None


def _clear_if_free(address: str) -> bool:
    """Remove the files of a worker that has ended. False if it is still running."""
    if not os.path.exists(address + LOCK_SUFFIX):
        return True
    if (lock := _take_lock(address)) is None:
        return False
    for suffix in (SOCKET_SUFFIX, LOCK_SUFFIX):
        with suppress(OSError):
            os.remove(address + suffix)
    os.close(lock)
    return True


def _remove_stale_files(folder: str) -> None:
    for name in os.listdir(folder):
        if name.endswith(LOCK_SUFFIX):
            _clear_if_free(os.path.join(folder, name.removesuffix(LOCK_SUFFIX)))
