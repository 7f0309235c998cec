"""Put a backup's rows in place of a store's, in one transaction, and let the mirrors follow."""

import os
from contextlib import closing, suppress
from typing import NamedTuple

from kenning.commit.tokens import revoke
from kenning.commit.verifying import first_damage
from kenning.mirrors.cursor import is_on_log
from kenning.mirrors.files import replace_file
from kenning.model.errors import ConflictError, NotFoundError, StoreError
from kenning.model.log import LIVE
from kenning.store import log
from kenning.store.copying import replace_rows
from kenning.store.database import Database
from kenning.store.erasures import erasures
from kenning.store.schema import create_store, open_shared, open_store
from kenning.store.tokens import every_token
from kenning.store.view import View
from kenning.upkeep.stores import remove_store
from kenning.withdrawal.backups import without_erased
from kenning.withdrawal.echoes import echoes_in, kept_echoes, repeat
from kenning.withdrawal.finishing import drop_reminder, finish
from kenning.workspace.backups.archive import Unpacked, unpacked
from kenning.workspace.backups.shelf import Shelf
from kenning.workspace.config import move_private_settings
from kenning.workspace.founding import found, prepared
from kenning.workspace.location import DAMAGED_NAME, LINEAGE_NAME, PRIVATE_CONFIG, Location
from kenning.workspace.own_files import add_own_files, own_files
from kenning.workspace.reclaiming import is_gone, reclaim
from kenning.workspace.registering import make_home
from kenning.workspace.registry import Record
from kenning.workspace.workspace import Workspace

_MOST_ABSORBED = 10


class Restored(NamedTuple):
    backup: str
    created_at: str
    operations: int
    #: How many erasures the backup lacked.
    erasures_repeated: int
    #: Where the store that was here is now, if it had anything that the backup lacked.
    replaced: str | None


def restore_from(
    workspace: Workspace, path: str, *, replace: bool = False, exclude: bool = True
) -> Restored:
    if workspace.location.is_unmoved:
        workspace.database.check_writable()
    make_home()
    shelf = Shelf.of(workspace.location)
    workspace.close()  # Windows moves no file that is open
    with shelf.lock(), unpacked(path, shelf.folder, workspace.caller.progress) as backup:
        location = workspace.location = prepared(workspace.location, exclude=exclude)
        damaged = _clear_the_way(workspace, replace=replace)
        with closing(_open(location)) as target:
            with target.writing():
                was_empty = not log.head(target)[0]
                replaced = None
                if not log.is_blank(target) and not is_on_log(backup.database, log.head(target)):
                    _check_wanted(f"{target.path} has writes that the backup lacks", replace)
                    replaced = shelf.add(target, own_files(location)).path
                repeated, files = _withdraw(workspace, backup, target)
                with backup.database.reading():
                    replace_rows(backup.database, target, workspace.caller.progress)
            if not was_empty:
                target.compact()
            if location.url:
                replace_file(location.inside(LINEAGE_NAME), log.lineage(target).encode())
        _add_files(location, files)
        # From here on this is the newest, and the one that `init` would offer.
        if replaced:
            shelf.add(backup.database, files)
    if workspace.adopted is None and replaced:
        # The files that this overwrites are in the replaced store. Otherwise they are absorbed.
        workspace.folder.rewrite()
    found(workspace, exclude=exclude)
    _settle(workspace)
    manifest = backup.manifest
    return Restored(path, manifest.created_at, manifest.operations, repeated, replaced or damaged)


def bring_back(workspace: Workspace, record: Record, *, replace: bool = False) -> Restored:
    """Make the store of a project that is gone this project's."""
    location, replaced = workspace.location, None
    if not is_gone(record):
        message = f"{record.name} is the store of {record.home}"
        raise ConflictError("store_conflict", message, hint="`kenning store copy` copies it.")
    if not is_unused(workspace):
        _check_wanted(f"{location.folder} has writes that {record.name} lacks", replace)
        replaced = location.folder
    workspace.close()
    workspace.location = reclaim(location, record)
    if location.record and location.exists and not replaced:
        remove_store(location.record.name)
    found(workspace)
    [last] = log.recent(workspace.database, LIVE, 1)
    return Restored(workspace.location.folder, last.created_at, last.id, 0, replaced)


def is_unused(workspace: Workspace) -> bool:
    """Whether nothing would be lost with the store. Page files can be absorbed again."""
    if not workspace.location.exists:
        return True
    operations = log.recent(workspace.database, LIVE, _MOST_ABSORBED)
    is_absorbed = all(entry.intent.nature in ("absorbed", "note") for entry in operations)
    return is_absorbed and len(operations) < _MOST_ABSORBED


def _add_files(location: Location, files: dict[str, str]) -> None:
    """An older backup has its private settings in `config.toml`, where they no longer count."""
    added = {name for name in files if not os.path.exists(location.path_of(name))}
    add_own_files(location, files)
    if location.home and PRIVATE_CONFIG not in files:
        move_private_settings(location, lambda name: name.replace(os.sep, "/") in added)


def _clear_the_way(workspace: Workspace, *, replace: bool) -> str | None:
    """A sound store takes in outside edits. A damaged one is moved, to the folder that is given."""
    location = workspace.location
    if location.url:
        with suppress(ConflictError, NotFoundError), Workspace(workspace.caller) as store:
            store.absorb()
        return None
    if not os.path.isfile(location.database):
        return None
    try:
        with Workspace(workspace.caller) as store:
            with store.database.reading():
                problem = first_damage(store.database)
            if problem is None:
                store.absorb()
                return None
    except StoreError as error:
        if error.code != "corrupt_store":
            raise
        problem = error.message
    _check_wanted(f"the store here is damaged ({problem})", replace)
    folder = location.inside(DAMAGED_NAME, os.urandom(4).hex())
    os.makedirs(folder)
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            os.replace(location.database + suffix, os.path.join(folder, f"store.db{suffix}"))
    return folder


def _check_wanted(obstacle: str, is_wanted: bool) -> None:
    if not is_wanted:
        hint = "With --replace it is set aside and kept, and the backup takes its place."
        raise ConflictError("store_conflict", obstacle, hint=hint)


def _open(location: Location) -> Database:
    if location.url:
        return open_shared(location.url, create=True)
    create_store(location.database)
    with suppress(FileNotFoundError):
        os.remove(location.inside(LINEAGE_NAME))
    return open_store(location.database)


def _withdraw(
    workspace: Workspace, backup: Unpacked, target: Database
) -> tuple[int, dict[str, str]]:
    """Take out what mustn't come back. Gives how many erasures that took, and the files left."""
    caller, database = workspace.caller, backup.database
    echoes = [*echoes_in(target), *kept_echoes(database).values()]
    repeated = sum(repeat(echo, database, caller.actor, caller.progress) for echo in echoes)
    files = without_erased(backup.files, (echo.censor for echo in echoes))
    if left_out := len(backup.files) - len(files):
        workspace.warnings.append(f"{left_out} of the store's own files held erased text")
    # Only the store that is replaced can say that a token hasn't been revoked since.
    honoured = every_token(target)
    for token in every_token(database):
        if token.revoked_at is None and token not in honoured:
            revoke(View(database), caller.actor, token)
            workspace.warnings.append(f"token {token.name} has been revoked: create it again")
    return repeated, files


def _settle(workspace: Workspace) -> None:
    """Bring the mirrors up to date, and clear them of what has just been erased."""
    workspace.follow()
    if due := [each for each in erasures(workspace.database) if not each.is_complete]:
        drop_reminder(workspace)
        for place, problem in finish(workspace, due).left:
            workspace.warnings.append(f"erased text is still in the {place}: {problem}")
