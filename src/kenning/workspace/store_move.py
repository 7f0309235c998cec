"""Move a store out of the work tree, where earlier versions kept it. Safe to interrupt and repeat.

Renaming the database aside is the point of no return. Before it, the store in the tree is whole.
After it, the record says that a move is under way, and whoever next opens the store finishes it.
"""

import errno
import os
import shutil
import sys
import time
from contextlib import closing, suppress
from fnmatch import fnmatch

from kenning.mirrors.files import discard, move_over, temporary_beside
from kenning.model.errors import StoreError
from kenning.store.schema import check_format
from kenning.store.sqlite import Sqlite
from kenning.workspace.discovery import private_location_for
from kenning.workspace.location import DAMAGED_NAME, DATABASE_NAME, LINEAGE_NAME, LOG_NAME, Location
from kenning.workspace.own_files import ensure_private_config
from kenning.workspace.postgres_link import open_linked
from kenning.workspace.registration import register, registry_lock, update_record
from kenning.workspace.settings_editing import move_private_settings
from kenning.workspace.store_origin import is_tracked, origin_of

_ASIDE = DATABASE_NAME + ".moving"
_PRIVATE = (
    *(LINEAGE_NAME, DAMAGED_NAME, "local-*.db*", "index", "index.lock", "vectors", "vectors*.lock"),
    *("graph-*", "raw", "hooks", "checkpoints", "anchors", "work", "reminded", "ui.*"),
)
_RETRY_SECONDS = 0.05


def move_out_of_tree(location: Location, lock_timeout: float, *, is_own: bool = False) -> Location:
    """Start the move, or finish an interrupted one. With `is_own`, a person vouches for it."""
    with registry_lock(lock_timeout):
        target = private_location_for(location)
        is_under_way = bool(target.record and target.record.is_moving)
        if target.exists and not is_under_way:
            return target  # another process has done it
        source = target._replace(folder=target.shared, record=None)
        if not is_under_way:
            if not os.path.isfile(source.database):  # raises unless it belongs to the user's server
                open_linked(source, lock_timeout, []).close()
            is_own = is_own or origin_of(source) == "own"
            is_ignored = _was_ignored(source)
            target = register(target, is_moving=True, is_confirmed=is_own, is_ignored=is_ignored)
        if not target.exists and os.path.isfile(source.database):
            _set_database_aside(source, lock_timeout)
        _move_private_files(source, target)
        ensure_private_config(target)
        if target.is_confirmed:
            adopt_settings(target)
        return update_record(target, is_moving=False)


def adopt_settings(location: Location) -> None:
    """Move private settings out of the tree's files, except from those that Git tracks."""
    move_private_settings(location, lambda name: not is_tracked(location.shared, name))


def _was_ignored(source: Location) -> bool:
    """False if the wiki was committed on purpose, that is, without the database."""
    return not is_tracked(source.folder, "wiki") or is_tracked(source.folder, DATABASE_NAME)


def _set_database_aside(source: Location, lock_timeout: float) -> None:
    """Leave WAL mode, which needs every other connection closed, and rename the database.

    In that state SQLite also refuses a write to a file that has been renamed since it was opened.
    """
    deadline = time.monotonic() + lock_timeout
    while not _leave_wal_mode(source.database):
        if time.monotonic() > deadline:
            raise StoreError(
                "database_busy",
                f"another process has {source.database} open",
                hint="Stop any `kenning serve`, `ui` or `lsp` that was started before the upgrade.",
            )
        time.sleep(_RETRY_SECONDS)
    move_over(source.database, source.inside(_ASIDE))


def _leave_wal_mode(path: str) -> bool:
    try:
        with closing(Sqlite(path, lock_timeout=0)) as database:
            check_format(path, database.format)
            database.rows("PRAGMA journal_mode = DELETE")
    except StoreError as error:
        if error.code == "database_busy":
            return False
        if error.code != "corrupt_store":  # a damaged one moves as it is, with its log
            raise
    else:
        discard(path + "-wal")
    return True


def _move_private_files(source: Location, target: Location) -> None:
    try:
        _transfer(source.inside(_ASIDE), target.database)
    except OSError:
        if not target.exists:  # the other disk is full, say, so it must stay readable where it was
            move_over(source.inside(_ASIDE), source.database)
        raise
    _transfer(source.database + "-wal", target.database + "-wal")
    names = os.listdir(source.folder) if os.path.isdir(source.folder) else []
    for name in names:
        if any(fnmatch(name, pattern) for pattern in _PRIVATE):
            _transfer(source.inside(name), target.inside(name))
        elif name.startswith((f"{DATABASE_NAME}-", f"{DATABASE_NAME}.", ".kenning-")):
            discard(source.inside(name))
    _transfer(source.inside(*LOG_NAME.split("/")), target.path_of(LOG_NAME))
    if os.path.isfile(target.database):
        os.chmod(target.database, 0o600)
        try:
            with closing(Sqlite(target.database)) as database:
                database.share()
        except StoreError as error:
            if error.code != "corrupt_store":
                raise


def _transfer(source: str, target: str) -> None:
    """Move a file or folder, across file systems too. A file already at `target` is whole."""
    if not os.path.lexists(source):
        return
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if not os.path.lexists(target):
        try:
            os.rename(source, target)
            return
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
    if os.path.isdir(source) and not os.path.islink(source):
        os.makedirs(target, exist_ok=True)
        for name in os.listdir(source):
            _transfer(os.path.join(source, name), os.path.join(target, name))
        os.rmdir(source)
        return
    if not os.path.lexists(target):
        _copy_durably(source, target)
    os.remove(source)


def _copy_durably(source: str, target: str) -> None:
    discard(temporary := temporary_beside(target, "move"))
    try:
        shutil.copy2(source, temporary, follow_symlinks=False)
        _flush(temporary, os.O_RDWR)
        move_over(temporary, target)
    finally:
        discard(temporary)
    if sys.platform != "win32":
        _flush(os.path.dirname(target), os.O_RDONLY)


def _flush(path: str, flags: int) -> None:
    with suppress(PermissionError, IsADirectoryError, FileNotFoundError):
        descriptor = os.open(path, flags)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
