"""Take in the files and turns that a client has read. They pass the checks that local ones do."""

import json
import posixpath
import time

from kenning.commit.change import change
from kenning.facts.consolidate import consolidate_until
from kenning.interfaces.http.json_schemas import read_as, read_base64
from kenning.interfaces.http.messages import (
    EmptyRequest,
    OutdatedTranscripts,
    PathList,
    Rereading,
    StoredCommits,
    StoredPath,
    StoredPaths,
    Upload,
    UploadedFile,
    UploadReceipt,
    UploadResult,
)
from kenning.mirrors.files import check_size
from kenning.model.conversation import Turn, read_turns, write_turns
from kenning.model.entities import Root
from kenning.model.errors import InvalidError, RefusedError
from kenning.model.source_store import Snapshot
from kenning.sources.capture.rereading import merge_reading, outdated_transcripts
from kenning.sources.intake import Intake
from kenning.sources.snapshot import file_snapshot
from kenning.store import sources
from kenning.store.commits import commit_outlines
from kenning.text.encoding import storable
from kenning.text.printable import one_line
from kenning.workspace.registry import FOLDER_NAME
from kenning.workspace.workspace import Workspace

#: The hook that sent the turns is waiting. What is left falls to the next capture.
_SECONDS_FOR_EXTRACTING = 0.5
_LONGEST_PATH = 2000


def holdings(workspace: Workspace, places: PathList) -> StoredPaths:
    """List what the store has at and under these paths, so that only changes need be sent."""
    view = workspace.view
    with workspace.database.reading():
        files = {
            head.path: StoredPath(head.path, None if head.is_gone else content_hash, head.bookmark)
            for path in places.paths
            for head, content_hash in sources.heads_within(view, path)
        }
        return StoredPaths(list(files.values()), sources.root_paths(view))


def commits(workspace: Workspace, _: EmptyRequest) -> StoredCommits:
    """List the stored commits, so that a client sends only new ones, linked to their copies."""
    with workspace.database.reading():
        return StoredCommits(write_turns(commit_outlines(workspace.view)).decode())


def upload(workspace: Workspace, upload: Upload) -> UploadResult:
    """Store documents and turns. Sending the same again changes nothing."""
    for path in (*upload.gone, *upload.roots):
        checked_path(path)
    is_trusted = _is_trusted(workspace)
    snapshots = [
        _snapshot(sent, allows_secrets=upload.allows_secrets, is_trusted=is_trusted)
        for sent in upload.files
    ]
    if upload.action == "capture":
        workspace.act_as(workspace.caller._replace(interface="hook"))
    workspace.absorb()
    with workspace.writing():
        view = workspace.view
        intake = Intake(view)
        receipts = [_take(intake, snapshot, upload) for snapshot in snapshots]
        removed = sum(map(intake.retire, upload.gone))
        roots = [Root(path) for path in dict.fromkeys(upload.roots) if not view.get(Root, path)]
        if changes := intake.changes + [change(None, root) for root in roots]:
            workspace.commit(
                upload.action,
                upload.target,
                changes,
                detail={"files": len({snapshot.path for snapshot in snapshots})},
                waived=["secrets"] if upload.allows_secrets else [],
            )
    return UploadResult(receipts, removed, _extract(workspace) if upload.action == "capture" else 0)


def outdated(workspace: Workspace, _: EmptyRequest) -> OutdatedTranscripts:
    """List the conversations that would gain from being read again by whoever has their files."""
    with workspace.database.reading():
        found = outdated_transcripts(workspace.view).items()
    return OutdatedTranscripts([StoredPath(path, None, bookmark) for path, bookmark in found])


def reread(workspace: Workspace, reading: Rereading) -> UploadResult:
    """Merge a new reading of a conversation. Nothing forgotten or erased comes back."""
    content = storable(reading.turns).encode()
    check_size(reading.path, len(content))
    turns = read_turns(_turns(reading.path, content, is_trusted=_is_trusted(workspace)))
    workspace.act_as(workspace.caller._replace(interface="hook"))
    workspace.absorb()
    merge_reading(workspace, reading.path, reading.bookmark, list(turns))
    return UploadResult([], 0, _extract(workspace))


def _is_trusted(workspace: Workspace) -> bool:
    """Agents hold `write` tokens, so only an admin's can say that a person typed a turn."""
    remote_caller = workspace.caller.remote_caller
    return remote_caller is not None and remote_caller.access == "admin"


def checked_path(path: str) -> str:
    """Require a normalised path outside `.kenning`. It only names a file on the client."""
    steps = path.split("/")
    is_plain = path == posixpath.normpath(path) and ".." not in steps and "\0" not in path
    if not is_plain or len(path) > _LONGEST_PATH or steps[0] == FOLDER_NAME:
        raise InvalidError(
            "invalid_input",
            f"{one_line(path, 100)!r} can't name a file",
            hint=f"Give a path from the project's top with `/`, outside {FOLDER_NAME}.",
        )
    return path


def _snapshot(sent: UploadedFile, *, allows_secrets: bool, is_trusted: bool) -> Snapshot:
    # What follows a `#` is a host's id for a conversation, which may hold anything.
    checked_path(sent.path.partition("#")[0] or sent.path if sent.bookmark else sent.path)
    path, content = sent.path, read_base64(sent.content, sent.path)
    check_size(path, len(content))
    if sent.bookmark is None:
        snapshot = file_snapshot(path, content, allow_secrets=allows_secrets)
    else:
        if min(sent.bookmark[:3]) < 0:
            raise InvalidError("invalid_input", f"the bookmark of {path} has a negative number")
        marks = sent.follows, sent.bookmark, sent.host, sent.session
        turns = _turns(path, content, is_trusted=is_trusted)
        snapshot = Snapshot(path, path, path, "conversation", turns, *marks)
    return snapshot._replace(origin=sent.origin or path, title=sent.title or snapshot.title)


def _turns(path: str, content: bytes, *, is_trusted: bool) -> bytes:
    """Validate turns and serialise them anew, since readers count on their exact form."""
    turns = []
    for number, line in enumerate(content.splitlines(), start=1):
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            raise InvalidError("invalid_input", f"{path}: line {number} is not JSON") from None
        turn = read_as(Turn, row, f"{path}: line {number}")
        turns.append(turn if is_trusted else turn._replace(is_typed=None))
    if not turns:
        raise InvalidError("invalid_input", f"{path} is a transcript without any turns")
    return write_turns(turns)


def _take(intake: Intake, snapshot: Snapshot, upload: Upload) -> UploadReceipt:
    if not intake.fits(snapshot):
        return UploadReceipt("overtaken")
    try:
        taken = intake.take(snapshot)
    except RefusedError as error:
        if upload.action == "source_add":
            raise
        return UploadReceipt("refused", reason=error.message)
    return UploadReceipt("created" if taken.is_new else "duplicate", taken.source)


def _extract(workspace: Workspace) -> int:
    result = consolidate_until(workspace, time.monotonic() + _SECONDS_FOR_EXTRACTING)
    return result.proposed + result.admitted if result else 0
