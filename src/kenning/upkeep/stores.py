"""`store list` and `store remove`: the projects' stores on this machine."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, NamedTuple

from kenning.mirrors.files import discard
from kenning.model.errors import InvalidError, NotFoundError, RefusedError
from kenning.model.identity import timestamp
from kenning.model.limits import MEBIBYTE
from kenning.operation import Spelling, operation
from kenning.sources.capture.controls import change_controls, controls_path
from kenning.workspace.backups.schedule import backups_folder
from kenning.workspace.backups.shelf import Shelf, every_shelf
from kenning.workspace.location import Location, registry
from kenning.workspace.reclaiming import is_gone
from kenning.workspace.registering import registry_lock
from kenning.workspace.registry import Record, read_marker, tree_marker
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


class StoreList(NamedTuple):
    stores: list[StoreEntry]


class RemovedStores(NamedTuple):
    removed: list[StoreEntry]


def _line(store: StoreEntry) -> str:
    project = store.project or "an unknown project"
    if store.gone:
        project += ", which is gone"
    size = f"{store.bytes / MEBIBYTE:,.1f} MiB"
    return f"{store.name}  {size}  last changed {store.changed_at[:10]}\n  {project}"


def _list_text(reply: StoreList) -> str:
    return "\n".join(map(_line, reply.stores)) or "No project on this machine has a store."


def _removed_text(reply: RemovedStores) -> str:
    return "\n".join(f"Deleted {store.name}" for store in reply.removed) or "No project is gone."


@operation(
    "store list", "setup", text=_list_text, is_located=False, takes_draft=False, effect="reads"
)
def store_list(workspace: Workspace) -> StoreList:
    """List the projects' stores on this machine, and say whose project is gone."""
    stores = registry()
    records = {record.name: record for record in stores.records()}
    names = {os.path.basename(shelf.folder) for shelf in every_shelf() if shelf.is_abandoned}
    names |= {name for name in stores.names() if _has_store(name)}
    return StoreList([_entry(name, records.get(name)) for name in sorted(names)])


def _has_store(name: str) -> bool:
    return Location("project", registry().folder_of(name), None).exists


def _entry(name: str, record: Record | None) -> StoreEntry:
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
    names: Annotated[Sequence[str], Spelling(metavar="NAME")] = (),
    *,
    gone: bool = False,
    force: bool = False,
    yes: bool = False,
) -> RemovedStores:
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
    return RemovedStores(chosen)


def _confirm(workspace: Workspace, stores: list[StoreEntry]) -> None:
    if (ask := workspace.caller.ask) is None:
        raise RefusedError(
            "confirmation_required",
            f"this would delete {', '.join(store.name for store in stores)} for good",
            hint="Add --yes to go ahead.",
            details={"stores": stores},
        )
    question = f"{_list_text(StoreList(stores))}\n\nDelete these for good, with their backups?"
    if ask(question, ("yes", "no")) != "yes":
        raise RefusedError("confirmation_required", "you said no, so nothing was deleted")


def remove_store(name: str) -> None:
    """The database outlasts the folders beside it, so an interrupted removal is still listed."""
    if os.path.exists(controls_path()):
        change_controls(lambda controls: controls)  # which may rest on the record's former paths
    stores, shelf = registry(), Shelf(os.path.join(backups_folder(), name))
    record = next((record for record in stores.records() if record.name == name), None)
    if os.path.isdir(shelf.folder):
        shutil.rmtree(shelf.folder)
    with registry_lock():
        if record:
            for marker in filter(None, (record.git_marker, tree_marker(record.home))):
                if read_marker(marker) == record.token:
                    discard(marker)
        if os.path.isdir(folder := stores.folder_of(name)):
            for inner in [entry.path for entry in os.scandir(folder) if entry.is_dir()]:
                shutil.rmtree(inner)
            shutil.rmtree(folder)
