"""Find a conversation by its id, capturing whatever its transcript has gained."""

import glob
import os
import re
from collections.abc import Sequence
from typing import Annotated

from kenning.model.errors import InvalidError, NotFoundError
from kenning.operation import CliOption, Path
from kenning.review.distill.backlog import current_id
from kenning.sources.capture.transcript import capture_transcript
from kenning.sources.reading import split_part
from kenning.store.conversations import Conversation, conversation_named, ids_starting_with
from kenning.workspace.workspace import Workspace

SessionId = Annotated[str | None, CliOption(metavar="ID")]
Transcripts = Annotated[Path | None, CliOption(metavar="FOLDER")]

_MOST_NAMED = 5


def find_conversation(
    workspace: Workspace, id: str | None, transcripts: Path | None
) -> Conversation:
    """Capture and return a conversation, by id, prefix or path; by default, the caller's own."""
    id = id or current_id()
    if id is None:
        raise InvalidError(
            "invalid_input",
            "no conversation is named, and CLAUDE_CODE_SESSION_ID isn't set",
            hint="Give an id from `kenning session list`.",
        )
    id = whole_id(workspace, id, _folders(workspace, transcripts))
    location = workspace.location
    known = conversation_named(workspace.view, id)
    places = [location.on_disk(known.path)] if known else []
    places += [os.path.join(folder, f"{id}.jsonl") for folder in _folders(workspace, transcripts)]
    places.append(workspace.path(id))
    paths = [place for place in places if os.path.isfile(split_part(place)[0])][:1]
    withheld = _capture(workspace, paths)
    for name in (id, *map(location.tracked, paths)):
        if conversation := conversation_named(workspace.view, name):
            return conversation
    message, hint = f"there is no conversation {id}", "See `kenning session list`."
    if withheld:
        message, hint = f"{id} isn't captured: it is {withheld}", "See `kenning capture status`."
    elif paths:
        message = f"{paths[0]} has no turns from this project"
        hint = "`kenning add` takes a transcript from anywhere."
    raise NotFoundError("session_not_found", message, hint=hint)


def whole_id(workspace: Workspace, typed: str, folders: Sequence[str] = ()) -> str:
    """Complete a unique prefix of the id of a stored conversation, or of a transcript in `folders`.

    A whole id, a path, and text that no id starts with are returned as they are.
    """
    ids = set(ids_starting_with(workspace.view, typed))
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


def capture_all(workspace: Workspace, transcripts: Path | None) -> None:
    for folder in _folders(workspace, transcripts):
        _capture(workspace, sorted(glob.glob(os.path.join(glob.escape(folder), "*.jsonl"))))


def _folders(workspace: Workspace, transcripts: Path | None) -> list[str]:
    variables = (os.environ.get(f"{program}_MEMORY_TRANSCRIPTS") for program in ("KENNING", "IWE"))
    if named := transcripts or next(filter(None, variables), None):
        if not os.path.isdir(workspace.path(named)):
            raise InvalidError("invalid_input", f"{named} is not a folder of transcripts")
        return [workspace.path(named)]
    home = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    starts = dict.fromkeys(filter(None, [workspace.caller.folder, workspace.location.root]))
    return [os.path.join(home, "projects", re.sub("[^A-Za-z0-9]", "-", start)) for start in starts]


def _capture(workspace: Workspace, paths: Sequence[str]) -> str | None:
    """Capture transcripts. Return the reason if the person's capture controls kept any out."""
    withheld = None
    paths = paths if workspace.database.writable else []
    for done, path in enumerate(paths):
        workspace.caller.progress(done, len(paths), path)
        captured = capture_transcript(workspace, path)
        workspace.warnings += [skipped.reason for skipped in captured.skipped]
        withheld = withheld or captured.withheld
    workspace.act_as(workspace.caller)  # so that `undo` takes back only what follows
    return withheld
