"""`backup` and `restore`: write a store to an archive, and put an archive's rows in its place."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import NamedTuple

from kenning.admin.stores import remove_store
from kenning.backups.archive import Unpacked, read_manifest, unpacked, write_archive
from kenning.backups.backup_folder import BackupFolder, StoredBackup
from kenning.backups.schedule import is_automatic
from kenning.commit.chain import first_damage
from kenning.commit.token_grants import revoke
from kenning.erasure.backup_clearing import without_erased
from kenning.erasure.places import drop_reminder, finish
from kenning.erasure.replay import kept_replays, replay_erasure, replays_in
from kenning.mirrors.cursor import is_on_log
from kenning.mirrors.files import regular_file, replace_file
from kenning.model.check import Check
from kenning.model.errors import (
    ConflictError,
    InvalidError,
    NotFoundError,
    RefusedError,
    StoreError,
)
from kenning.model.log import LIVE
from kenning.operation import Path, operation
from kenning.store import log
from kenning.store.copying import replace_rows
from kenning.store.database import Database
from kenning.store.erasures import erasures
from kenning.store.schema import create_store, open_shared, open_store
from kenning.store.tokens import every_token
from kenning.store.view import View
from kenning.workspace.checkout import find_checkout
from kenning.workspace.creation import ensure_store, prepare_folders
from kenning.workspace.location import (
    DAMAGED_NAME,
    LINEAGE_NAME,
    PRIVATE_CONFIG,
    Location,
    is_inside,
)
from kenning.workspace.orphaned_stores import is_gone, orphaned_stores_of, reclaim, record_named
from kenning.workspace.own_files import add_own_files, own_files
from kenning.workspace.presence import agent_sign
from kenning.workspace.registration import make_home
from kenning.workspace.registry import ProjectRecord
from kenning.workspace.settings_editing import move_private_settings
from kenning.workspace.store_origin import is_tracked
from kenning.workspace.workspace import Workspace

_MOST_ABSORBED = 10


class RestoreResult(NamedTuple):
    backup: str
    created_at: str
    operations: int
    #: How many erasures the backup lacked.
    erasures_repeated: int
    #: Where the store that was here is now, if it had anything that the backup lacked.
    replaced: str | None


def restore_from(
    workspace: Workspace, path: str, *, replace: bool = False, exclude: bool = True
) -> RestoreResult:
    """Replace the store's rows with a backup's, in one transaction, and update the mirrors."""
    if workspace.location.is_unmoved:
        workspace.database.check_writable()
    make_home()
    backup_folder = BackupFolder.of(workspace.location)
    workspace.close()  # Windows moves no file that is open
    with (
        backup_folder.lock(),
        unpacked(path, backup_folder.folder, workspace.caller.progress) as backup,
    ):
        location = workspace.location = prepare_folders(workspace.location, exclude=exclude)
        damaged = _prepare_target(workspace, replace=replace)
        with closing(_open(location)) as target:
            with target.writing():
                was_empty = not log.head(target)[0]
                replaced = None
                if not log.is_blank(target) and not is_on_log(backup.database, log.head(target)):
                    _require_replace(f"{target.path} has writes that the backup lacks", replace)
                    replaced = backup_folder.add(target, own_files(location)).path
                repeated, files = _remove_withdrawn(workspace, backup, target)
                with backup.database.reading():
                    replace_rows(backup.database, target, workspace.caller.progress)
            if not was_empty:
                target.compact()
            if location.url:
                replace_file(location.inside(LINEAGE_NAME), log.lineage(target).encode())
        _add_files(location, files)
        # From here on this is the newest, and the one that `init` would offer.
        if replaced:
            backup_folder.add(backup.database, files)
    if workspace.adopted is None and replaced:
        # The files that this overwrites are in the replaced store. Otherwise they are absorbed.
        workspace.folder.rewrite()
    ensure_store(workspace, exclude=exclude)
    _update_mirrors(workspace)
    manifest = backup.manifest
    return RestoreResult(
        path, manifest.created_at, manifest.operations, repeated, replaced or damaged
    )


def bring_back(
    workspace: Workspace, record: ProjectRecord, *, replace: bool = False
) -> RestoreResult:
    """Give this project the store of a checkout that is gone."""
    location, replaced = workspace.location, None
    if not is_gone(record):
        message = f"{record.name} is the store of {record.home}"
        raise ConflictError("store_conflict", message, hint="`kenning store copy` copies it.")
    if not is_unused(workspace):
        _require_replace(f"{location.folder} has writes that {record.name} lacks", replace)
        replaced = location.folder
    workspace.close()
    workspace.location = reclaim(location, record)
    if location.record and location.exists and not replaced:
        remove_store(location.record.name)
    ensure_store(workspace)
    [last] = log.recent(workspace.database, LIVE, 1)
    return RestoreResult(workspace.location.folder, last.created_at, last.id, 0, replaced)


def is_unused(workspace: Workspace) -> bool:
    """Whether nothing would be lost with the store. Page files can be absorbed again."""
    if not workspace.location.exists:
        return True
    operations = log.recent(workspace.database, LIVE, _MOST_ABSORBED)
    is_absorbed = all(entry.intent.nature in ("absorbed", "note") for entry in operations)
    return is_absorbed and len(operations) < _MOST_ABSORBED


def _add_files(location: Location, files: dict[str, str]) -> None:
    """Restore a backup's files, and move private settings out of an older one's `config.toml`."""
    added = {name for name in files if not os.path.exists(location.path_of(name))}
    add_own_files(location, files)
    if location.home and PRIVATE_CONFIG not in files:
        move_private_settings(location, lambda name: name.replace(os.sep, "/") in added)


def _prepare_target(workspace: Workspace, *, replace: bool) -> str | None:
    """Absorb outside edits into a sound store. Move a damaged one aside, and return where to."""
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
    _require_replace(f"the store here is damaged ({problem})", replace)
    folder = location.inside(DAMAGED_NAME, os.urandom(4).hex())
    os.makedirs(folder)
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            os.replace(location.database + suffix, os.path.join(folder, f"store.db{suffix}"))
    return folder


def _require_replace(obstacle: str, replace: bool) -> None:
    if not replace:
        hint = "With --replace it is set aside and kept, and the backup takes its place."
        raise ConflictError("store_conflict", obstacle, hint=hint)


def _open(location: Location) -> Database:
    if location.url:
        return open_shared(location.url, create=True)
    create_store(location.database)
    with suppress(FileNotFoundError):
        os.remove(location.inside(LINEAGE_NAME))
    return open_store(location.database)


def _remove_withdrawn(
    workspace: Workspace, backup: Unpacked, target: Database
) -> tuple[int, dict[str, str]]:
    """Repeat later erasures on a backup and revoke its stale tokens.

    Returns the number of erasures repeated, and the backup's files that hold no erased text.
    """
    caller, database = workspace.caller, backup.database
    replays = [*replays_in(target), *kept_replays(database).values()]
    repeated = sum(
        replay_erasure(replay, database, caller.actor, caller.progress) for replay in replays
    )
    files = without_erased(backup.files, (replay.erasure_filter for replay in replays))
    if left_out := len(backup.files) - len(files):
        workspace.warnings.append(f"{left_out} of the store's own files held erased text")
    # Only the store that is replaced can say that a token hasn't been revoked since.
    valid = every_token(target)
    for token in every_token(database):
        if token.revoked_at is None and token not in valid:
            revoke(View(database), caller.actor, token)
            workspace.warnings.append(f"token {token.name} has been revoked: create it again")
    return repeated, files


def _update_mirrors(workspace: Workspace) -> None:
    """Bring the mirrors up to date, and clear them of what has just been erased."""
    workspace.follow()
    if due := [erasure for erasure in erasures(workspace.database) if not erasure.is_complete]:
        drop_reminder(workspace)
        for place, problem in finish(workspace, due).left:
            workspace.warnings.append(f"erased text is still in the {place}: {problem}")


class BackupResult(NamedTuple):
    path: str
    created_at: str
    operations: int
    #: The hash of its last operation.
    head: str
    bytes: int


class BackupListResult(NamedTuple):
    backups: list[BackupResult]


def _described(backup: StoredBackup) -> BackupResult:
    path, manifest = backup
    return BackupResult(path, manifest.created_at, *manifest.cursor, os.path.getsize(path))


def _text(made: BackupResult) -> str:
    return f"Backed up {made.operations:,} operations, in {made.bytes:,} bytes, to {made.path}"


def _list_text(reply: BackupListResult) -> str:
    lines = [
        f"{made.created_at}  {made.operations:,} operations\n  {made.path}"
        for made in reply.backups
    ]
    return "\n".join(lines) or "There is no backup of this store yet. `kenning backup` makes one."


@operation("backup", "batched", text=_text, takes_draft=False, effect="adds")
def backup(workspace: Workspace, file: Path | None = None, *, force: bool = False) -> BackupResult:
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
        backup_folder = BackupFolder.of(workspace.location)
        with backup_folder.lock():
            return _described(backup_folder.add(database, files, progress))
    path = _destination(workspace, file, force=force)
    return _described(StoredBackup(path, write_archive(path, database, files, progress)))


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
def backup_list(workspace: Workspace) -> BackupListResult:
    """List the backups that are kept for this place, newest first, even if its store is gone."""
    return BackupListResult([*map(_described, BackupFolder.of(workspace.location).backups())])


def _restored_text(reply: RestoreResult) -> str:
    lines = [f"Restored {reply.operations:,} operations, as of {reply.created_at}."]
    if reply.erasures_repeated:
        lines.append(f"{reply.erasures_repeated} later erasure(s) were carried out on it again.")
    if reply.replaced:
        lines.append(f"The store that was here is kept in {reply.replaced}")
    return "\n".join(lines)


@operation("restore", "setup", text=_restored_text, takes_draft=False)
def restore(
    workspace: Workspace, file: Path | None = None, *, replace: bool = False
) -> RestoreResult:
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
        if file is None and (earlier := orphaned_stores_of(location)) and is_unused(workspace):
            return bring_back(workspace, earlier[0])
    path = _newest(workspace) if file is None else workspace.path(file)
    regular_file(path, path)
    _check_may_restore(workspace, os.path.realpath(path))
    return restore_from(workspace, path, replace=replace)


def _check_may_restore(workspace: Workspace, path: str) -> None:
    """Let only a person restore another store's backup from the work tree.

    A backup brings its rules and settings, and one that came with a clone may be a stranger's.
    """
    checkout = find_checkout(os.path.realpath(workspace.caller.folder))
    top = checkout.top if checkout else workspace.location.root
    if workspace.caller.actor == "person" or top is None or not is_inside(path, top):
        return
    lineage = read_manifest(path).lineage
    with suppress(NotFoundError, StoreError):
        if log.lineage(workspace.database) == lineage:
            return
    if is_tracked(*os.path.split(path)) or agent_sign():
        raise RefusedError(
            "confirmation_required",
            f"{path} lies among the project's files, and is no backup of this store",
            hint="Only a person at a terminal can restore it, since its rules would stand.",
        )


def _newest(workspace: Workspace) -> str:
    """Choose the newest backup, preferring those of an earlier store to the present store's own."""
    backups = BackupFolder.of(workspace.location).backups()
    if not backups:
        raise NotFoundError(
            "backup_not_found",
            f"no backup is kept for {workspace.location.home or workspace.location.folder}",
            hint="Name a backup's file, or one of the stores in `kenning store list`.",
        )
    with suppress(NotFoundError, StoreError), workspace.database.reading():
        if not first_damage(workspace.database):
            backups.sort(key=lambda stored: stored.is_part_of(workspace.database))
    return backups[0].path


def check_backup(workspace: Workspace) -> Iterator[Check]:
    """Report the newest backup. It never fails, since a store without one isn't broken."""
    database, backups = workspace.database, BackupFolder.of(workspace.location).backups()
    own = [stored for stored in backups if stored.is_part_of(database)]
    detail = "there is none yet"
    if own:
        newer = log.head(database)[0] - own[0].manifest.operations
        detail = f"{own[0]}; " + (f"{newer:,} more since" if newer else "none is newer")
    if others := len(backups) - len(own):
        detail += f"; {others} of an earlier store, in `kenning backup list`"
    if not is_automatic(workspace):
        detail += "; automatic ones are off"
    yield Check("backup", True, detail)
