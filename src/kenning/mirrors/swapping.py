"""Change a file that an editor may be saving at this very moment.

Looking first and renaming afterwards would lose a save that comes between the two. So the file that
was displaced is looked at again, and put back if it isn't the one that was expected. Only Linux can
exchange two files in one step; elsewhere the look just before the rename has to do.
"""

import errno
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from kenning.mirrors.files import move_over, staged

#: Whether the file at a path, or its absence, is what the caller means to replace.
Expectation = Callable[[str], bool]

_AT_FDCWD, _RENAME_NOREPLACE, _RENAME_EXCHANGE = -100, 1, 2


def replace_expected(path: str, content: bytes, is_expected: Expectation, writer: str) -> bool:
    """Replace a file if it is as expected. False if someone else's save was left in place."""
    with staged(path, content, writer=writer) as temporary:
        is_there = os.path.lexists(path)
        if not is_expected(path):
            return False
        try:
            is_done = _rename(temporary, path, _RENAME_EXCHANGE if is_there else _RENAME_NOREPLACE)
        except (FileExistsError, FileNotFoundError):
            return False
        if not is_done:
            move_over(temporary, path)
        elif is_there and not is_expected(temporary):
            move_over(temporary, path)
            return False
    return True


def remove_expected(path: str, is_expected: Expectation, temporary: str) -> None:
    with suppress(FileNotFoundError):
        move_over(path, temporary)
        if is_expected(temporary):
            os.remove(temporary)
        else:
            move_over(temporary, path)


def _rename(source: str, target: str, flag: int) -> bool:
    """False where the system, or the file system, has no such rename."""
    if (renameat2 := _renameat2()) is None:
        return False
    from ctypes import get_errno

    if renameat2(_AT_FDCWD, os.fsencode(source), _AT_FDCWD, os.fsencode(target), flag) == 0:
        return True
    if (number := get_errno()) in (errno.EEXIST, errno.ENOENT):
        raise OSError(number, os.strerror(number), target)
    return False  # a plain rename names any other cause


@cache
def _renameat2() -> Callable[[int, bytes, int, bytes, int], int] | None:
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            from ctypes import CDLL

            return CDLL(None, use_errno=True).renameat2
    return None
