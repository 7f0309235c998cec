"""Decide whether a store in the work tree is the user's own, or came with the project's files.

Earlier versions kept the whole store in `.kenning/`. So a clone, a package or an archive can bring
one, with rules that its author verified and settings that its author chose.
"""

import json
import os
import sys
from contextlib import closing, suppress
from datetime import datetime
from glob import escape, glob
from typing import Literal
from zipfile import BadZipFile, ZipFile

from kenning.mirrors.git_process import run_git
from kenning.model.entities import Adoption, Writeback
from kenning.model.errors import KenningError, StoreError
from kenning.store import log
from kenning.store.sqlite import Sqlite
from kenning.store.view import View
from kenning.workspace.checkout import find_checkout
from kenning.workspace.location import (
    DATABASE_NAME,
    LINEAGE_NAME,
    Location,
    backups_folder,
    is_inside,
)
from kenning.workspace.registry import PROJECTS

#: A `copied` store came as a whole folder. Nothing tells a person's own copy from a stranger's.
Origin = Literal["own", "copied", "foreign"]

_LONGEST_INIT_SECONDS = 30


def origin_of(location: Location) -> Origin:
    """Classify the store in `location.folder`, which is a `.kenning/` in a work tree."""
    folder = location.folder
    is_others = sys.platform != "win32" and os.lstat(folder).st_uid != os.geteuid()
    if is_others or os.path.isdir(os.path.join(folder, PROJECTS)):
        return "foreign"
    if not os.path.isfile(location.database):  # the move asks PostgreSQL whether it is its store
        return "foreign" if _was_shipped(folder, LINEAGE_NAME) else "own"
    try:
        return _origin_by_log(location)
    except (KenningError, ValueError, TypeError):  # it is damaged
        is_foreign = _was_shipped(folder, DATABASE_NAME) or _has_links(folder)
        return "foreign" if is_foreign else "copied"


def _origin_by_log(location: Location) -> Origin:
    folder = location.folder
    if os.path.islink(location.database):
        return "foreign"
    untouched = StoreError("store_read_only", f"{location.database} is only being looked at")
    with closing(Sqlite(location.database, writable=False, obstacle=untouched)) as database:
        if database.rows("SELECT 1 FROM sqlite_schema WHERE type IN ('view', 'trigger')"):
            return "foreign"  # kenning makes neither, and one could run for ever
        first = log.entry(database, 1)
        if first is None or first.intent.target == "global":  # of another HOME, and no project's
            return "foreign"
        if _was_made_in_place(location, first.created_at):
            return "own"
        if _was_shipped(folder, DATABASE_NAME):
            return "foreign"
        if _has_been_backed_up(first.hash):
            return "own"
        view = View(database)
        written = [adoption.path for adoption in view.find(Adoption)]
        written += [writeback.id for writeback in view.find(Writeback)]
    paths = (os.path.realpath(location.on_disk(name)) for name in written)
    reaches_out = not all(is_inside(path, location.root or folder) for path in paths)
    return "foreign" if reaches_out or _has_links(folder) else "copied"


def _was_made_in_place(location: Location, first_logged_at: str) -> bool:
    """Whether the lock file is as old as the first log entry, as `init` left it.

    The system sets a file's change time, so a copy always has a later one.
    """
    try:
        made = os.lstat(location.database + ".lock").st_ctime
    except OSError:
        return False
    return 0 <= datetime.fromisoformat(first_logged_at).timestamp() - made < _LONGEST_INIT_SECONDS


def _was_shipped(folder: str, name: str) -> bool:
    """Whether Git or a package brought it. Both drop the empty `raw/assets` of a used store."""
    return not os.path.isdir(os.path.join(folder, "raw", "assets")) or is_tracked(folder, name)


def is_tracked(folder: str, name: str) -> bool:
    """Whether Git tracks a file. True if Git can't tell."""
    if find_checkout(folder) is None:
        return False
    try:
        listed = run_git(folder, "ls-files", "--", f":(icase,literal){name}")
    except OSError:
        return True
    return bool(listed.returncode or listed.stdout)


def _has_been_backed_up(lineage: str) -> bool:
    for path in glob(os.path.join(escape(backups_folder()), "*", "*.zip"), include_hidden=True):
        with suppress(OSError, ValueError, LookupError, BadZipFile), ZipFile(path) as archive:
            if json.loads(archive.read("manifest.json"))["lineage"] == lineage:
                return True
    return False


def _has_links(folder: str) -> bool:
    return any(
        os.path.islink(os.path.join(parent, name))
        for parent, folders, files in os.walk(folder)
        for name in folders + files
    )


def foreign_store_notice(location: Location) -> str | None:
    """What to tell a person whose `.kenning/` holds a store that is not in use."""
    path = os.path.join(location.shared, DATABASE_NAME)
    if location.home is None or location.is_unmoved or not os.path.isfile(path):
        return None
    return (
        f"{path} came with the project's files, and isn't opened. `kenning import store` takes in"
        " what it holds, as unverified data; add --mine if you made it yourself"
    )
