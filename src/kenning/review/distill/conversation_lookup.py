"""Find a conversation by its id, capturing whatever its transcript has gained."""

import glob
import os
from collections.abc import Sequence
from typing import Annotated

from kenning.model.errors import InvalidError, NotFoundError
from kenning.operation import CliOption, Path
from kenning.review.distill.backlog import current_id
from kenning.sources.capture.conversation_ids import transcript_folders, whole_id
from kenning.sources.capture.transcript import capture_transcript
from kenning.sources.reading import split_part
from kenning.store.conversations import Conversation, conversation_named
from kenning.workspace.workspace import Workspace

SessionId = Annotated[str | None, CliOption(metavar="ID")]
Transcripts = Annotated[Path | None, CliOption(metavar="FOLDER")]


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
    folders = transcript_folders(workspace, transcripts)
    id = whole_id(workspace, id, folders)
    location = workspace.location
    known = conversation_named(workspace.view, id)
    places = [location.on_disk(known.path)] if known else []
    places += [os.path.join(folder, f"{id}.jsonl") for folder in folders]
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


def capture_all(workspace: Workspace, transcripts: Path | None) -> None:
    for folder in transcript_folders(workspace, transcripts):
        _capture(workspace, sorted(glob.glob(os.path.join(glob.escape(folder), "*.jsonl"))))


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
