"""File helpers for mirrors: change stamps, guarded reads and atomic writes."""

import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kenning.model.errors import InvalidError
from kenning.model.identity import sha256
from kenning.model.limits import MAX_FILE_BYTES, MEBIBYTE

#: The coarsest clock that a file system in common use has (FAT's).
_CLOCK_TICK_NS = 2_000_000_000
_SHARING_PAUSES = (0.001, 0.005, 0.02, 0.05, 0.1, 0.3, 0.5, 1.0)


def stamp_of(status: os.stat_result) -> str:
    """Make a stamp that changes with the file, even if an editor restores its mtime."""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def settled_stamp(status: os.stat_result) -> str:
    """Make the stamp to record: empty while the file could change again within a clock tick."""
    is_fresh = abs(time.time_ns() - status.st_mtime_ns) < _CLOCK_TICK_NS
    return "" if is_fresh else stamp_of(status)


def check_size(name: str, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise InvalidError(
            "input_too_large",
            f"{name} is too large: {size / MEBIBYTE:,.1f} MiB, over the limit of"
            f" {limit // MEBIBYTE:,} MiB",
            hint="Split it into smaller files.",
        )


def regular_file(path: str, name: str) -> os.stat_result:
    """Stat a path, and refuse all but a regular file: opening a pipe would block for ever."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise InvalidError("invalid_input", f"{name} is not a regular file")
    return status


def read_file(path: str, name: str) -> bytes:
    check_size(name, regular_file(path, name).st_size)
    with open(path, "rb") as file:
        return file.read()


def replace_file(path: str, content: bytes, *, durable: bool = True, writer: str = "") -> None:
    """Write a file atomically, so that a reader or a crash finds the old content or the new."""
    with staged(path, content, durable=durable, writer=writer) as temporary:
        move_over(temporary, path)


def temporary_beside(path: str, writer: str = "") -> str:
    """Name a temporary file. With `writer`, a lock's name, it is fixed, so crashes leave one."""
    mark = sha256(os.fsencode(writer))[:12] if writer else os.urandom(6).hex()
    return os.path.join(os.path.dirname(path), f".kenning-{mark}.tmp")


@contextmanager
def staged(path: str, content: bytes, *, durable: bool = True, writer: str = "") -> Iterator[str]:
    """Write content to a temporary file beside `path`, and yield that file's name."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    discard(temporary := temporary_beside(path, writer))
    try:
        with open(temporary, "xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
        yield temporary
    except OSError as error:
        if error.errno and error.filename in (None, temporary):
            raise OSError(error.errno, error.strerror, path) from error  # the name that people know
        raise
    finally:
        discard(temporary)


def discard(temporary: str) -> None:
    with suppress(OSError):
        os.remove(temporary)


def move_over(temporary: str, path: str) -> None:
    """Rename over a file. Retry on Windows, which refuses while either file is open."""
    if sys.platform == "win32":
        for pause in _SHARING_PAUSES:
            with suppress(PermissionError):
                return os.replace(temporary, path)
            time.sleep(pause)
    return os.replace(temporary, path)
