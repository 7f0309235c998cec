"""`store copy`."""

import os
from contextlib import closing, suppress
from typing import NamedTuple

from kenning.mirrors.cursor import is_on_log
from kenning.model.errors import ConflictError
from kenning.operation import operation
from kenning.store import log
from kenning.store.copying import replace_rows
from kenning.store.database import Database
from kenning.store.schema import create_store, open_shared, open_store
from kenning.workspace.caller import Caller
from kenning.workspace.founding import prepared
from kenning.workspace.joining import recorded_lineage
from kenning.workspace.ledger import anchor_files
from kenning.workspace.location import LINEAGE_NAME, PRIVATE_CONFIG, Location, location_at
from kenning.workspace.own_files import add_own_files, own_files
from kenning.workspace.settings import private_table
from kenning.workspace.shared_folder import settled
from kenning.workspace.workspace import Workspace


class Copied(NamedTuple):
    destination: str
    operations: int
    rows: int
    #: The hash of the newest operation, which both now share.
    head: str


def _text(copied: Copied) -> str:
    return (
        f"Copied {copied.operations:,} operations, in {copied.rows:,} rows, to {copied.destination}"
    )


@operation("store copy", "steps", text=_text, takes_draft=False, effect="adds")
def store_copy(workspace: Workspace, destination: str) -> Copied:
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
    location = settled(location_at(root), workspace.caller.patience, workspace.warnings)
    if recorded_lineage(location) not in (None, log.lineage(workspace.database)):
        raise ConflictError(
            "store_conflict",
            f"{location.folder} belongs to another store, in PostgreSQL",
            hint="Copy it to an empty place.",
        )
    location = prepared(location)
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
    """Or else the pages that the new folder lacks would be taken to have been deleted."""
    with Workspace(Caller(location.folder)) as copy:
        copy.location, copy.database = location, open_store(location.database)
        copy.folder.rewrite()


def _copy(workspace: Workspace, target: Database, *, replaces_blank: bool = False) -> Copied:
    """`init` leaves a store blank. In PostgreSQL, other folders may have joined it already."""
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
    return Copied(target.path, head[0], sum(counts.values()), head[1])
