"""Complete a prefix of a conversation's id, from the store and the host's transcripts."""

import glob
import os
import re
from collections.abc import Sequence

from kenning.model.errors import InvalidError
from kenning.operation import Path
from kenning.store.conversations import ids_starting_with
from kenning.workspace.workspace import Workspace

_MOST_NAMED = 5


def whole_id(workspace: Workspace, typed: str, folders: Sequence[str] = ()) -> str:
    """Complete a unique prefix of the id of a stored conversation, or of a transcript in `folders`.

    A whole id, a path, and text that no id starts with are returned as they are.
    """
    ids = set(ids_starting_with(workspace.view, typed) if workspace.location.exists else ())
    for folder in folders if os.path.basename(typed) == typed else ():
        names = glob.glob(f"{glob.escape(typed)}*.jsonl", root_dir=folder)
        ids.update(name.removesuffix(".jsonl") for name in names)
    if typed in ids or os.path.isfile(workspace.path(typed)):
        return typed
    # A subagent's id starts with its parent's, which is the one that is meant.
    found = sorted(id for id in ids if id.partition("/")[0] not in ids - {id})
    if len(found) > 1:
        raise InvalidError(
            "invalid_input",
            f"{len(found)} conversations start with {typed}: {', '.join(found[:_MOST_NAMED])}"
            + (", …" if found[_MOST_NAMED:] else ""),
            hint="Give more of the id.",
        )
    return found[0] if found else typed


def transcript_folders(workspace: Workspace, transcripts: Path | None) -> list[str]:
    """The folder that is named, or else those where Claude Code keeps this project's."""
    variables = (os.environ.get(f"{program}_MEMORY_TRANSCRIPTS") for program in ("KENNING", "IWE"))
    if named := transcripts or next(filter(None, variables), None):
        if not os.path.isdir(workspace.path(named)):
            raise InvalidError("invalid_input", f"{named} is not a folder of transcripts")
        return [workspace.path(named)]
    home = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    starts = dict.fromkeys(filter(None, [workspace.caller.folder, workspace.location.root]))
    return [os.path.join(home, "projects", re.sub("[^A-Za-z0-9]", "-", start)) for start in starts]
