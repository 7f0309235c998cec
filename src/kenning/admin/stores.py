"""`store`: list and delete the stores on this machine, and copy one to a folder or PostgreSQL."""

import os
import shutil
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import Annotated, NamedTuple

from kenning.backups.backup_folder import BackupFolder, backup_folders
from kenning.mirrors.cursor import is_on_log
from kenning.mirrors.files import discard
from kenning.model.errors import ConflictError, InvalidError, NotFoundError, RefusedError
from kenning.model.identity import timestamp
from kenning.model.limits import MEBIBYTE
from kenning.operation import CliOption, operation
from kenning.operation.window_events import anchor_files
from kenning.sources.capture.controls import change_controls, controls_path
from kenning.store import log
from kenning.store.copying import replace_rows
from kenning.store.database import Database
from kenning.store.schema import create_store, open_shared, open_store
from kenning.text.dates import local_day
from kenning.workspace.caller import Caller
from kenning.workspace.creation import prepare_folders
from kenning.workspace.discovery import location_at
from kenning.workspace.location import (
    LINEAGE_NAME,
    PRIVATE_CONFIG,
    Location,
    backups_folder,
    registry,
)
from kenning.workspace.location_refresh import refresh_location
from kenning.workspace.orphaned_stores import is_gone
from kenning.workspace.own_files import add_own_files, own_files
from kenning.workspace.postgres_link import recorded_lineage
from kenning.workspace.registration import registry_lock
from kenning.workspace.registry import ProjectRecord, read_marker, tree_marker
from kenning.workspace.settings import private_table
from kenning.workspace.workspace import Workspace


class StoreEntry(NamedTuple):
    name: str
    #: Where its project was last seen. None if only backups are left, or its record is lost.
    project: str | None
    #: No project there uses it. One that has moved counts as gone until kenning is run in it.
    gone: bool
    folder: str
    #: With its backups.
    bytes: int
    changed_at: str


class StoreListResult(NamedTuple):
    stores: list[StoreEntry]


class StoreRemoveResult(NamedTuple):
    removed: list[StoreEntry]


def _line(store: StoreEntry) -> str:
    project = store.project or "an unknown project"
    if store.gone:
        project += ", which is gone"
    size = f"{store.bytes / MEBIBYTE:,.1f} MiB"
    return f"{store.name}  {size}  last changed {local_day(store.changed_at)}\n  {project}"


def _list_text(reply: StoreListResult) -> str:
    return "\n".join(map(_line, reply.stores)) or "No project on this machine has a store."


def _removed_text(reply: StoreRemoveResult) -> str:
    return "\n".join(f"Deleted {store.name}" for store in reply.removed) or "No project is gone."


@operation(
    "store list", "setup", text=_list_text, is_located=False, takes_draft=False, effect="reads"
)
def store_list(workspace: Workspace) -> StoreListResult:
    """List the projects' stores on this machine, and say whose project is gone."""
    stores = registry()
    records = {record.name: record for record in stores.records()}
    names = {
        os.path.basename(backups.folder) for backups in backup_folders() if backups.is_abandoned
    }
    names |= {name for name in stores.names() if _has_store(name)}
    return StoreListResult([_entry(name, records.get(name)) for name in sorted(names)])


def _has_store(name: str) -> bool:
    return Location("project", registry().folder_of(name), None).exists


def _entry(name: str, record: ProjectRecord | None) -> StoreEntry:
    folders = [registry().folder_of(name), os.path.join(backups_folder(), name)]
    size, changed = 0, 0.0
    for parent, _, files in (level for folder in folders for level in os.walk(folder)):
        for file in files:
            with suppress(FileNotFoundError):
                status = os.lstat(os.path.join(parent, file))
                size, changed = size + status.st_size, max(changed, status.st_mtime)
    return StoreEntry(
        name=name,
        project=record.home if record else None,
        gone=record is None or is_gone(record),
        folder=folders[0] if os.path.isdir(folders[0]) else folders[1],
        bytes=size,
        changed_at=timestamp(datetime.fromtimestamp(changed, UTC)),
    )


@operation("store remove", "setup", text=_removed_text, is_located=False, takes_draft=False)
def store_remove(
    workspace: Workspace,
    names: Annotated[Sequence[str], CliOption(metavar="NAME")] = (),
    *,
    gone: bool = False,
    force: bool = False,
    yes: bool = False,
) -> StoreRemoveResult:
    """Delete stores and their backups, for good. Pages in a project's folder stay.

    A project that has been moved, or is on a disk that isn't mounted, also looks gone.

    Args:
        names: Stores, as `kenning store list` names them.
        gone: Every store whose project is gone.
        force: Also a named store whose project is still there.
        yes: Don't ask first.
    """
    if not names and not gone:
        raise InvalidError("invalid_input", "name a store, or give --gone")
    stores = store_list.function(workspace).stores
    chosen = [store for store in stores if gone and store.gone]
    for name in names:
        store = next((store for store in stores if name in (store.name, store.folder)), None)
        if store is None:
            hint = "See `kenning store list`."
            raise NotFoundError("store_not_found", f"there is no store {name!r}", hint=hint)
        if not store.gone and not force:
            message = f"{store.name} is in use by {store.project}"
            raise RefusedError("confirmation_required", message, hint="Add --force to delete it.")
        if store not in chosen:
            chosen.append(store)
    if chosen and not yes:
        _confirm(workspace, chosen)
    workspace.close()
    for store in chosen:
        remove_store(store.name)
    return StoreRemoveResult(chosen)


def _confirm(workspace: Workspace, stores: list[StoreEntry]) -> None:
    if (ask := workspace.caller.ask) is None:
        raise RefusedError(
            "confirmation_required",
            f"this would delete {', '.join(store.name for store in stores)} for good",
            hint="Add --yes to go ahead.",
            details={"stores": stores},
        )
    question = (
        f"{_list_text(StoreListResult(stores))}\n\nDelete these for good, with their backups?"
    )
    if ask(question, ("yes", "no")) != "yes":
        raise RefusedError("confirmation_required", "you said no, so nothing was deleted")


def remove_store(name: str) -> None:
    """Delete a store and its backups, the database last, so an interrupted removal stays listed."""
    if os.path.exists(controls_path()):
        change_controls(lambda controls: controls)  # which may rest on the record's former paths
    stores, backups = registry(), BackupFolder(os.path.join(backups_folder(), name))
    record = next((record for record in stores.records() if record.name == name), None)
    if os.path.isdir(backups.folder):
        shutil.rmtree(backups.folder)
    with registry_lock():
        if record:
            for marker in filter(None, (record.git_marker, tree_marker(record.home))):
                if read_marker(marker) == record.token:
                    discard(marker)
        if os.path.isdir(folder := stores.folder_of(name)):
            for inner in [entry.path for entry in os.scandir(folder) if entry.is_dir()]:
                shutil.rmtree(inner)
            shutil.rmtree(folder)


class StoreCopyResult(NamedTuple):
    destination: str
    operations: int
    rows: int
    #: The hash of the newest operation, which both now share.
    head: str


def _text(copied: StoreCopyResult) -> str:
    return (
        f"Copied {copied.operations:,} operations, in {copied.rows:,} rows, to {copied.destination}"
    )


@operation("store copy", "batched", text=_text, takes_draft=False, effect="adds")
def store_copy(workspace: Workspace, destination: str) -> StoreCopyResult:
    """Copy this store whole, with its history, drafts and erasures. The original stays.

    The destination must be empty, or an earlier copy to which nothing has been written since.
    A folder also gets the settings, schemas, checkpoints and attachments that it lacks.

    Args:
        destination: A postgresql:// URL, or the folder of a project, for a store in SQLite.
    """
    if "://" in destination:
        with closing(open_shared(destination, create=True)) as target:
            copied = _copy(workspace, target)
        if names := sorted({name.partition("/")[0] for name in _files_in_use(workspace)}):
            workspace.warnings.append(
                f"a database holds no files, so those under {', '.join(names)} stay in"
                " the folders that `status` names. Give each other server the ones that it needs"
            )
        return copied
    root = os.path.realpath(workspace.path(destination))
    location = refresh_location(
        location_at(root), workspace.caller.lock_timeout, workspace.warnings
    )
    if recorded_lineage(location) not in (None, log.lineage(workspace.database)):
        raise ConflictError(
            "store_conflict",
            f"{location.folder} belongs to another store, in PostgreSQL",
            hint="Copy it to an empty place.",
        )
    location = prepare_folders(location)
    create_store(location.database)
    with closing(open_store(location.database)) as target:
        copied = _copy(workspace, target, replaces_blank=True)
    with suppress(FileNotFoundError):
        os.remove(location.inside(LINEAGE_NAME))
    if location.folder != workspace.location.folder:
        add_own_files(location, own_files(workspace.location) | anchor_files(workspace))
        _write_pages(location)
    return copied


def _files_in_use(workspace: Workspace) -> list[str]:
    has_private = private_table(workspace.location)
    return [name for name in own_files(workspace.location) if has_private or name != PRIVATE_CONFIG]


def _write_pages(location: Location) -> None:
    """Write the copy's page files, or its first absorb would take them for deleted."""
    with Workspace(Caller(location.folder)) as copy:
        copy.location, copy.database = location, open_store(location.database)
        copy.folder.rewrite()


def _copy(
    workspace: Workspace, target: Database, *, replaces_blank: bool = False
) -> StoreCopyResult:
    """Copy all rows to a database that is empty or an earlier copy.

    A blank store from `init` is replaced only on request: in PostgreSQL, other folders may be
    linked to it already.
    """
    source = workspace.database
    with source.reading(), target.writing():
        if source.path == target.path:
            raise ConflictError("store_conflict", f"{target.path} is this very store")
        if not (is_on_log(source, log.head(target)) or (replaces_blank and log.is_blank(target))):
            raise ConflictError(
                "store_conflict",
                f"{target.path} holds writes that this store lacks",
                hint="Copy it to an empty place.",
            )
        was_empty = not log.head(target)[0]
        counts = replace_rows(source, target, workspace.caller.progress)
        head = log.head(target)
    if not was_empty:
        target.compact()  # the earlier copy may have held text that has been erased since
    return StoreCopyResult(target.path, head[0], sum(counts.values()), head[1])
