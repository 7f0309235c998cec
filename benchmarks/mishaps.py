"""Run a command in a forked process, and have something go wrong with it. For Linux.

A kill comes at a point in the victim's own progress, so a busy machine doesn't bunch the kills at
the start: either after so much CPU time, which may be inside SQLite or tantivy, or just before its
nth step, which is a statement that writes or a call that changes a file.
"""

import ctypes
import io
import itertools
import json
import os
import resource
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import NamedTuple

import apsw

_LIBC = ctypes.CDLL(None, use_errno=True)
_HUNG_SECONDS = 300
_FILE_EVENTS = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.truncate")
_WRITING_STATEMENTS = ("INSERT", "UPDATE", "DELETE", "COMMIT", "VACUUM", "BEGIN IMMEDIATE")

# From Linux's headers.
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_RDONLY, _MS_REMOUNT = 1, 32
_PR_CAPBSET_DROP, _PR_SET_CHILD_SUBREAPER = 24, 36
_CAP_DAC_OVERRIDE, _CAPABILITY_VERSION = 1, 0x20080522

Mishap = Callable[[], None]


class Outcome(NamedTuple):
    #: Negative if a signal ended it.
    status: int
    out: str = ""
    err: str = ""
    cpu_seconds: float = 0.0
    steps: int = 0


def command(*argv: object) -> Outcome:
    """Run the command line in this process."""
    from kenning.interfaces.cli.main import main

    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main(["--json", *map(str, argv)])
    return Outcome(status, out.getvalue(), err.getvalue())


def forked(argv: Sequence[str], mishap: Mishap = lambda: None, fatal_step: int = -1) -> Outcome:
    """It leads a process group of its own, and a fatal step ends the whole group."""
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            os.setpgid(0, 0)
            signal.alarm(_HUNG_SECONDS)
            _drop_inherited_locks()
            steps = _count_steps(fatal_step)
            mishap()
            outcome = command(*argv)._replace(cpu_seconds=time.process_time(), steps=next(steps))
        except BaseException:
            outcome = Outcome(os.EX_SOFTWARE, err=traceback.format_exc())
        with open(writing, "w") as pipe:
            json.dump(outcome, pipe)
        os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        report = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return Outcome(status) if status else Outcome(*json.loads(report))


def _drop_inherited_locks() -> None:
    """If a thread of tantivy's held its lock at the fork, this copy would keep it for ever."""
    for number in os.listdir("/proc/self/fd"):
        with suppress(FileNotFoundError):
            if ".tantivy-meta.lock" in os.readlink(f"/proc/self/fd/{number}"):
                os.close(int(number))


def _count_steps(fatal_step: int) -> Iterator[int]:
    steps = itertools.count()

    def step() -> None:
        if next(steps) == fatal_step:
            os.killpg(os.getpid(), signal.SIGKILL)

    def on_event(event: str, arguments: tuple) -> None:
        if event in _FILE_EVENTS or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            step()

    def on_statement(_cursor: object, sql: str, _bindings: object) -> bool:
        if sql.lstrip().startswith(_WRITING_STATEMENTS):
            step()
        return True

    sys.addaudithook(on_event)
    apsw.connection_hooks.append(lambda connection: connection.set_exec_trace(on_statement))
    return steps


def die_after(cpu_seconds: float) -> None:
    """Have the kernel send this process SIGKILL once it has used that much more CPU time."""
    event = (ctypes.c_int * 16)(0, 0, signal.SIGKILL)  # a `sigevent`
    timer = ctypes.c_void_p()
    _check(_LIBC.timer_create(time.CLOCK_PROCESS_CPUTIME_ID, event, ctypes.byref(timer)))
    once = (ctypes.c_long * 4)(0, 0, *divmod(max(1, int(cpu_seconds * 1e9)), 10**9))
    _check(_LIBC.timer_settime(timer, 0, once, None))


def adopt_orphans() -> None:
    """What a victim started becomes this process's child, so that it can be waited for."""
    _check(_LIBC.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))


def limit_files_to(size: int) -> None:
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def heed_permissions() -> None:
    """Give up root's right to ignore them, for this process and its children."""
    _LIBC.prctl(_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, 0, 0, 0)  # which only root may, or needs to
    _check(_LIBC.capset((ctypes.c_uint * 2)(_CAPABILITY_VERSION), (ctypes.c_uint * 6)()))


@contextmanager
def read_only(top: Path) -> Iterator[None]:
    modes = {path: path.stat().st_mode for path in [top, *top.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


class Disk:
    """A tmpfs that only this process and its children see. It raises OSError where none may be."""

    _ROOMY = 2**28

    def __init__(self, path: Path) -> None:
        self._path = path
        user, group = os.getuid(), os.getgid()
        _check(_LIBC.unshare(_CLONE_NEWUSER | _CLONE_NEWNS))
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
        self._mount(0, self._ROOMY)

    @property
    def used(self) -> int:
        usage = os.statvfs(self._path)
        return (usage.f_blocks - usage.f_bfree) * usage.f_frsize

    @contextmanager
    def leaving(self, free_bytes: int) -> Iterator[None]:
        self._mount(_MS_REMOUNT, self.used + free_bytes)
        try:
            yield
        finally:
            self._mount(_MS_REMOUNT, self._ROOMY)

    @contextmanager
    def read_only(self) -> Iterator[None]:
        try:
            self._mount(_MS_REMOUNT | _MS_RDONLY, self._ROOMY)
        except OSError:  # a thread of tantivy's in this process has its lock file open
            time.sleep(1)
            self._mount(_MS_REMOUNT | _MS_RDONLY, self._ROOMY)
        try:
            yield
        finally:
            self._mount(_MS_REMOUNT, self._ROOMY)

    def _mount(self, flags: int, size: int) -> None:
        options = f"size={size}".encode()
        _check(_LIBC.mount(b"tmpfs", bytes(self._path), b"tmpfs", ctypes.c_ulong(flags), options))


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


if __name__ == "__main__":  # `add`'s second process, doomed once it has started up
    import kenning.mirrors.index.entries  # noqa: F401
    from kenning.workspace import indexer
    from kenning.workspace.caller import Caller

    die_after(float(sys.argv[1]))
    indexer._serve(Caller(sys.argv[2], "project"))
