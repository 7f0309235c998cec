"""The worker: a child of `kenning serve` that answers a project's hooks, one at a time.

It is a process of its own so that it can take on each hook's environment and working folder, and so
that a hook which hangs or crashes takes nothing else with it. `handover` describes the exchange.
"""

import gc
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from typing import NamedTuple

from kenning.interfaces.hooks import handover
from kenning.interfaces.hooks.deadline import set_deadline
from kenning.interfaces.hooks.hook_request import CallerLeftError, HookRequest
from kenning.interfaces.hooks.warm_recall import recall_warm
from kenning.interfaces.hooks.warm_state import WarmState
from kenning.mirrors.files import stamp_of
from kenning.workspace.worker_address import LOCK_SUFFIX, SOCKET_SUFFIX

assert sys.platform != "win32"

#: Once so many callers have given up on a frozen worker, the next are refused without a wait.
_BACKLOG = 16
_SECONDS_BETWEEN_CHECKS = 1.0
_SECONDS_TO_LOAD = 120.0


class Request(NamedTuple):
    argv: list[str]
    content: bytes
    folder: str
    environment: dict[bytes, bytes]
    umask: int
    #: The `time.monotonic()` at which the caller stops waiting for output.
    ends_at: float


class Worker:
    def __init__(self, address: str, project: str) -> None:
        self._address = address
        self._warm = WarmState(project, os.path.basename(address))
        self._lock = os.stat(address + LOCK_SUFFIX)
        self._code_stamps: dict[str, str] = {}
        self._checked_at = 0.0

    def run(self) -> None:
        """Answer callers until the code changes, the worker is turned off, or its files go."""
        with _deadline(_SECONDS_TO_LOAD):
            self._warm.rehearse()
        gc.freeze()
        with self._listening() as listener:
            while self._is_current():
                try:
                    connection, _ = listener.accept()
                except TimeoutError:
                    with _deadline(_SECONDS_TO_LOAD):
                        if self._warm.is_turned_off():
                            return
                        self._warm.load_models()
                    continue
                with connection, suppress(OSError, EOFError, ValueError, CallerLeftError):
                    if self._is_current():
                        self._answer(connection)

    def remove_socket(self) -> None:
        with suppress(OSError):
            if self._has_lock():  # or the name is its successor's
                os.remove(self._address + SOCKET_SUFFIX)

    @contextmanager
    def _listening(self) -> Iterator[socket.socket]:
        folder, name = os.path.split(self._address + SOCKET_SUFFIX)
        with socket.socket(socket.AF_UNIX) as listener:
            with chdir(folder):  # since a socket's whole path may have only about 100 bytes
                unready = f"{name}.new"
                with suppress(FileNotFoundError):
                    os.remove(unready)
                listener.bind(unready)
                os.chmod(unready, 0o600)
                listener.listen(_BACKLOG)
                os.replace(unready, name)
            listener.settimeout(_SECONDS_BETWEEN_CHECKS)
            yield listener

    def _has_lock(self) -> bool:
        return os.path.samestat(self._lock, os.stat(self._address + LOCK_SUFFIX))

    def _is_current(self) -> bool:
        """Whether callers can still find this worker, and would run the code that it has loaded."""
        if time.monotonic() - self._checked_at < _SECONDS_BETWEEN_CHECKS:
            return True
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] == "kenning" and (file := module.__file__):
                stamp = stamp_of(os.stat(file))
                if self._code_stamps.setdefault(file, stamp) != stamp:
                    return False
        if not self._has_lock() or not os.path.exists(self._address + SOCKET_SUFFIX):
            return False
        self._checked_at = time.monotonic()
        return True

    def _answer(self, connection: socket.socket) -> None:
        connection.settimeout(handover.SECONDS_FOR_A_STEP)
        connection.sendall(handover.READY)
        if not self._may_write_stores(connection):
            return
        request = Request(*handover.receive(connection))
        if (seconds := request.ends_at - time.monotonic()) <= 0:
            return

        def write(output: str, errors: str = "") -> None:
            set_deadline(handover.SECONDS_OF_GRACE + handover.SECONDS_FOR_A_STEP)
            with suppress(OSError):
                handover.send(connection, (output, errors))
                if connection.recv(1) == handover.PRINTED:
                    return
            raise CallerLeftError

        with _deadline(seconds + handover.SECONDS_OF_GRACE), _standing_in(request):
            if request.argv[0] == "recall":
                is_done = recall_warm(request.argv, self._warm, write)
            else:
                is_done = HookRequest(request.argv, request.content).answer_warm(self._warm, write)
            if is_done:
                handover.send(connection, handover.DONE)

    def _may_write_stores(self, connection: socket.socket) -> bool:
        """Whether the caller has sent this worker's lock file, open for writing."""
        import fcntl

        _, descriptors, *_ = socket.recv_fds(connection, 1, 1)
        try:
            return any(
                os.path.samestat(self._lock, os.fstat(descriptor))
                and fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY
                for descriptor in descriptors
            )
        finally:
            for descriptor in descriptors:
                os.close(descriptor)


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    set_deadline(seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


@contextmanager
def _standing_in(request: Request) -> Iterator[None]:
    """Take on the caller's environment, working folder and umask."""
    environment, umask = dict(os.environb), os.umask(request.umask)
    try:
        _set_environment(request.environment)
        with chdir(request.folder):
            yield
    finally:
        _set_environment(environment)
        os.umask(umask)


def _set_environment(wanted: Mapping[bytes, bytes]) -> None:
    present = dict(os.environb)
    for name in present.keys() - wanted.keys():
        del os.environb[name]
    os.environb.update(wanted.items() - present.items())
    time.tzset()


def main(address: str, project: str) -> None:
    worker = Worker(address, project)

    def end() -> None:
        worker.remove_socket()
        os._exit(0)

    def end_with_server() -> None:
        os.read(0, 1)  # the server never writes to this pipe, which closes however it ends
        end()

    threading.Thread(target=end_with_server, daemon=True).start()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    gc.set_threshold(50_000)
    try:
        worker.run()
    finally:
        end()


if __name__ == "__main__":
    main(*sys.argv[1:])
