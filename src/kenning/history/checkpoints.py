"""`checkpoint`: name a moment in the log, and go back to it.

The log already holds every earlier state, so a checkpoint is only a small file that points into it.
"""

import json
import os
from typing import NamedTuple

from kenning.commit.change import change, net_edits
from kenning.commit.validators import ENTRY_VALIDATORS, check_not_collected
from kenning.markdown.keys import name_problem
from kenning.mirrors.cursor import Cursor, is_on_log
from kenning.mirrors.files import read_file, replace_file
from kenning.model.entities import KINDS
from kenning.model.errors import ConflictError, InvalidError, NotFoundError
from kenning.model.log import LIVE
from kenning.model.windows import WINDOW_KINDS
from kenning.operation import operation
from kenning.store import log
from kenning.workspace.workspace import Workspace

_SUFFIX = ".json"


class CheckpointCreateResult(NamedTuple):
    checkpoint: str
    path: str


class CheckpointRestoreResult(NamedTuple):
    checkpoint: str
    path: str
    #: Names the moment just before the restore.
    safety_checkpoint: str


class Checkpoint(NamedTuple):
    name: str
    path: str
    bytes: int


class CheckpointListResult(NamedTuple):
    checkpoints: list[Checkpoint]


@operation("checkpoint create", "write", takes_draft=False, effect="adds")
def checkpoint_create(workspace: Workspace, name: str) -> CheckpointCreateResult:
    """Name the store's present state.

    Args:
        name: The name.
    """
    path = _path(workspace, name)
    if os.path.lexists(path):
        raise ConflictError(
            "checkpoint_exists", f"there is already a checkpoint {name}", hint="Use another name."
        )
    return CheckpointCreateResult(mark(workspace, name), path)


@operation("checkpoint list", "read", takes_draft=False)
def checkpoint_list(workspace: Workspace) -> CheckpointListResult:
    """List checkpoints, those that were made automatically too."""
    folder = workspace.location.inside("checkpoints")
    files = sorted(os.scandir(folder), key=lambda file: file.name) if os.path.isdir(folder) else []
    return CheckpointListResult(
        [
            Checkpoint(file.name.removesuffix(_SUFFIX), file.path, file.stat().st_size)
            for file in files
            if file.name.endswith(_SUFFIX)
        ]
    )


@operation("checkpoint restore", "write", takes_draft=False)
def checkpoint_restore(workspace: Workspace, name: str) -> CheckpointRestoreResult:
    """Put everything back as it was at a checkpoint. It is one new operation, and can be undone.

    Args:
        name: The checkpoint.
    """
    database = workspace.database
    path = _path(workspace, name)
    # Were replicas put back too, the next personal sync would take the restore back.
    kinds = [kind for kind in KINDS if kind not in (*WINDOW_KINDS, "replica")]
    versions = log.versions_after(database, _operation_at(workspace, name, path), kinds)
    live = (version for version in versions if version.layer == LIVE and version.kind != "adoption")
    edits = [edit for edit in net_edits(live) if workspace.live.holds(edit.before or edit.after)]
    before = log.head(database)
    changes = [change(after, earlier) for earlier, after in edits]
    check_not_collected(workspace.live, changes)
    safety = f"pre-restore-{before[0] + 1}"
    detail: dict[str, object] = {"safety_checkpoint": safety}
    # The store was in this very state once, outside edits and all, so it is not validated.
    waived = (*ENTRY_VALIDATORS, "uniqueness", "references")
    workspace.commit("checkpoint_restore", name, changes, detail=detail, waived=waived)
    return CheckpointRestoreResult(name, path, mark(workspace, safety, before))


def mark(workspace: Workspace, name: str, cursor: Cursor | None = None) -> str:
    """Write a checkpoint, by default of this moment. The caller holds the write lock."""
    number, hash = cursor or log.head(workspace.database)
    replace_file(_path(workspace, name), json.dumps({"operation": number, "hash": hash}).encode())
    return name


def _path(workspace: Workspace, name: str) -> str:
    if problem := name_problem(name):
        hint = "Use letters, digits and hyphens."
        raise InvalidError(
            "checkpoint_name_invalid", f"{name!r} can't name a checkpoint: {problem}", hint=hint
        )
    return workspace.location.inside("checkpoints", name + _SUFFIX)


def _operation_at(workspace: Workspace, name: str, path: str) -> int:
    if not os.path.lexists(path):
        hint = "See `kenning checkpoint list`."
        raise NotFoundError("checkpoint_not_found", f"there is no checkpoint {name}", hint=hint)
    try:
        pointer = json.loads(read_file(path, path))
        cursor = (int(pointer["operation"]), str(pointer["hash"]))
        if is_on_log(workspace.database, cursor):
            return cursor[0]
    except (InvalidError, ValueError, LookupError, TypeError, OverflowError, RecursionError):
        pass
    raise InvalidError("checkpoint_invalid", f"{path} is damaged, or belongs to another store")
