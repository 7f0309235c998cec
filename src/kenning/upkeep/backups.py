"""`backup` and `restore`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from kenning.commit.verifying import first_damage
from kenning.mirrors.files import regular_file
from kenning.model.check import Check
from kenning.model.errors import ConflictError, InvalidError, NotFoundError, StoreError
from kenning.operation import Path, operation
from kenning.store import log
from kenning.upkeep.restoring import Restored, bring_back, is_unused, restore_from
from kenning.workspace.backups.archive import read_manifest, write_archive
from kenning.workspace.backups.schedule import is_automatic
from kenning.workspace.backups.shelf import Shelf, Shelved
from kenning.workspace.own_files import own_files
from kenning.workspace.reclaiming import earlier_stores, record_named
from kenning.workspace.workspace import Workspace


class Backup(NamedTuple):
    path: str
    created_at: str
    operations: int
    #: The hash of its last operation.
    head: str
    bytes: int


class Backups(NamedTuple):
    backups: list[Backup]


def _described(backup: Shelved) -> Backup:
    path, manifest = backup
    return Backup(path, manifest.created_at, *manifest.cursor, os.path.getsize(path))


def _text(made: Backup) -> str:
    return f"Backed up {made.operations:,} operations, in {made.bytes:,} bytes, to {made.path}"


def _list_text(reply: Backups) -> str:
    lines = [
        f"{each.created_at}  {each.operations:,} operations\n  {each.path}"
        for each in reply.backups
    ]
    return "\n".join(lines) or "There is no backup of this store yet. `kenning backup` makes one."


@operation("backup", "steps", text=_text, takes_draft=False, effect="adds")
def backup(workspace: Workspace, file: Path | None = None, *, force: bool = False) -> Backup:
    """Write the whole store, with its history and settings, to one file. Others may go on working.

    Args:
        file: The ZIP file to write. Without one it goes with the automatic backups.
        force: Write over an earlier backup at that path.
    """
    database, progress = workspace.database, workspace.caller.progress
    files = own_files(workspace.location)
    with database.reading():
        problem = first_damage(database)
    if problem:
        hint = "See `kenning doctor`. To keep it as it is, copy its folder."
        raise StoreError("corrupt_store", f"the store is damaged: {problem}", hint=hint)
    if file is None:
        shelf = Shelf.of(workspace.location)
        with shelf.lock():
            return _described(shelf.add(database, files, progress))
    path = _destination(workspace, file, force=force)
    return _described(Shelved(path, write_archive(path, database, files, progress)))


def _destination(workspace: Workspace, file: Path, *, force: bool) -> str:
    path = os.path.realpath(workspace.path(file))
    if workspace.location.owns(path):
        raise InvalidError("invalid_input", f"{file} is inside the store, and would go with it")
    if os.path.isdir(path):
        raise InvalidError("invalid_input", f"{file} is a folder", hint="Name a file in it.")
    if not os.path.isdir(os.path.dirname(path)):
        raise InvalidError("invalid_input", f"there is no folder {os.path.dirname(path)}")
    if os.path.exists(path):
        if not force:
            hint = "Add --force to write over an earlier backup."
            raise ConflictError("backup_exists", f"{file} exists", hint=hint)
        regular_file(path, os.fspath(file))
        read_manifest(path)  # nothing but a backup is ever written over
    return path


@operation("backup list", "setup", text=_list_text, takes_draft=False, effect="reads")
def backup_list(workspace: Workspace) -> Backups:
    """List the backups that are kept for this place, newest first, even if its store is gone."""
    return Backups([*map(_described, Shelf.of(workspace.location).backups())])


def _restored_text(reply: Restored) -> str:
    lines = [f"Restored {reply.operations:,} operations, as of {reply.created_at}."]
    if reply.erasures_repeated:
        lines.append(f"{reply.erasures_repeated} later erasure(s) were carried out on it again.")
    if reply.replaced:
        lines.append(f"The store that was here is kept in {reply.replaced}")
    return "\n".join(lines)


@operation("restore", "setup", text=_restored_text, takes_draft=False)
def restore(workspace: Workspace, file: Path | None = None, *, replace: bool = False) -> Restored:
    """Bring back a backup, or the store of an earlier checkout. What was erased stays erased.

    Args:
        file: A file from `kenning backup`, or a store's name from `kenning store list`. By default,
            the store that an earlier checkout of this project left, or else its newest backup.
        replace: Go ahead although the store has writes that the backup lacks, or is damaged. It
            is kept, and the reply says where.
    """
    location = workspace.location
    if location.home and not location.url:
        if file is not None and (record := record_named(os.fspath(file))):
            return bring_back(workspace, record, replace=replace)
        if file is None and (earlier := earlier_stores(location)) and is_unused(workspace):
            return bring_back(workspace, earlier[0])
    path = _newest(workspace) if file is None else workspace.path(file)
    regular_file(path, path)
    return restore_from(workspace, path, replace=replace)


def _newest(workspace: Workspace) -> str:
    """A new store's own backups don't hide those of the store that was here before it."""
    backups = Shelf.of(workspace.location).backups()
    if not backups:
        raise NotFoundError(
            "backup_not_found",
            f"no backup is kept for {workspace.location.home or workspace.location.folder}",
            hint="Name a backup's file, or one of the stores in `kenning store list`.",
        )
    with suppress(NotFoundError, StoreError), workspace.database.reading():
        if not first_damage(workspace.database):
            backups.sort(key=lambda each: each.is_part_of(workspace.database))
    return backups[0].path


def check_backup(workspace: Workspace) -> Iterator[Check]:
    """A store without one isn't broken, so this only advises."""
    database, backups = workspace.database, Shelf.of(workspace.location).backups()
    own = [each for each in backups if each.is_part_of(database)]
    detail = "there is none yet"
    if own:
        newer = log.head(database)[0] - own[0].manifest.operations
        detail = f"{own[0]}; " + (f"{newer:,} more since" if newer else "none is newer")
    if others := len(backups) - len(own):
        detail += f"; {others} of an earlier store, in `kenning backup list`"
    yield Check("backup", True, detail + "; automatic ones are off" * (not is_automatic(workspace)))
