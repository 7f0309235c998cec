"""`source status`: say whether sources are superseded, and whether their files have changed."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from kenning.mirrors.files import read_file, stamp_of
from kenning.mirrors.walk import is_ignored
from kenning.model.entities import Revision, Source
from kenning.model.errors import InvalidError, KenningError
from kenning.model.identity import sha256
from kenning.operation import operation
from kenning.sources.consent import Consent
from kenning.sources.documents.conversion import is_unconverted, read_as_text
from kenning.sources.local_store import source_store
from kenning.sources.private_notes import public_content
from kenning.sources.reading import snapshots_of_one, split_part
from kenning.sources.source_lookup import SourceId, find_source
from kenning.store import sources
from kenning.store.erasures import as_admitted
from kenning.store.view import View
from kenning.text.secrets.files import mask_file
from kenning.workspace.workspace import Workspace

FileState = Literal["current", "modified", "missing", "unreadable", "oversized", "unstable"]


class LineageCheck(NamedTuple):
    requested_source_id: int
    tracked_path: str
    lineage_state: Literal["current", "superseded"]
    #: The file against the path's newest snapshot, which may not be the one asked about.
    filesystem_state: FileState
    head_source_id: int
    head_revision: int
    head_content_hash: str
    live_content_hash: str | None
    live_bytes: int | None
    message: str | None


class SourceStatusResult(NamedTuple):
    checked_at_unix_ms: int
    checks: list[LineageCheck]
    untracked_source_ids: list[int]


class LiveFile(NamedTuple):
    state: FileState
    content: bytes | None = None
    size: int | None = None
    message: str | None = None


def _status_text(status: SourceStatusResult) -> str:
    lines = []
    for check in status.checks:
        is_current = check.lineage_state == "current"
        lineage = "current" if is_current else f"superseded by source {check.head_source_id}"
        file: str = "unchanged" if check.filesystem_state == "current" else check.filesystem_state
        if check.message:
            file += f" ({check.message})"
        name = f"source {check.requested_source_id}  {check.tracked_path}"
        lines.append(f"{name}  {lineage}; the file is {file}")
    lines += [f"source {id}  no known file" for id in status.untracked_source_ids]
    return "\n".join(lines) or "There are no sources."


@operation("source status", "read", text=_status_text)
def source_status(
    workspace: Workspace,
    ids: Sequence[SourceId] = (),
    *,
    all: bool = False,
    allow_external_source: bool = False,
) -> SourceStatusResult:
    """Say whether sources have been superseded, and whether their files have changed.

    Args:
        ids: Sources, by number or hash.
        all: Check the newest source of every path instead.
        allow_external_source: Read files that are outside the project.
    """
    if bool(ids) == all:
        raise InvalidError("invalid_input", "give either source ids or --all")
    view = workspace.view
    if all:
        untracked = sources.untracked(view)
        pairs = [(head_of(view, path)[0].source_id, path) for path in sources.tracked_paths(view)]
    else:
        asked = [find_source(view, id) for id in ids]
        held = {source.id: sources.paths_that_held(view, source.id) for source in asked}
        untracked = sorted(id for id, paths in held.items() if not paths)
        pairs = [(id, path) for id in sorted(held) for path in held[id]]
    checks = [_check(workspace, id, path, Consent(allow_external_source)) for id, path in pairs]
    return SourceStatusResult(time.time_ns() // 1_000_000, checks, untracked)


def head_of(view: View, path: str) -> tuple[Revision, Source]:
    head = sources.head(view, path)
    assert head is not None
    return head, find_source(view, head.source_id)


def _check(workspace: Workspace, source_id: int, path: str, consent: Consent) -> LineageCheck:
    head, head_source = head_of(workspace.view, path)
    live = compare_with_file(workspace, head, head_source, consent)
    current = sources.current_at(workspace.view, path)
    is_current = source_id in (head.source_id, *(source.id for source in current))
    return LineageCheck(
        requested_source_id=source_id,
        tracked_path=path,
        lineage_state="current" if is_current else "superseded",
        filesystem_state=live.state,
        head_source_id=head.source_id,
        head_revision=head.number,
        head_content_hash=head_source.content_hash,
        live_content_hash=None if live.content is None else sha256(live.content),
        live_bytes=live.size,
        message=live.message,
    )


def compare_with_file(
    workspace: Workspace, head: Revision, source: Source, consent: Consent
) -> LiveFile:
    """Read a path's file, and compare it with its newest source."""
    on_disk = workspace.location.on_disk(head.path)
    consent.tracked(workspace, on_disk)
    status = None
    try:
        status = os.stat(split_part(on_disk)[0])
        if source.format == "conversation":
            has_news = any(snapshots_of_one(source_store(workspace), on_disk, head.path))
            return LiveFile("modified" if has_news else "current", None, status.st_size)
        read = read_file if is_unconverted(source, head.path) else read_as_text
        content = read(on_disk, head.path)
        if stamp_of(os.stat(on_disk)) != stamp_of(status):
            return LiveFile("unstable", message="the file changed while it was being read")
        content = as_admitted(workspace.database, public_content(content, on_disk), head.path)
        if sha256(content) != source.content_hash:
            with suppress(InvalidError):  # it is no longer text
                masked = mask_file(content, head.path, lambda: is_ignored(on_disk))
                content = masked if sha256(masked) == source.content_hash else content
    except (FileNotFoundError, NotADirectoryError):
        return LiveFile("missing")
    except OSError as error:
        return LiveFile("unreadable", message=error.strerror)
    except KenningError as error:
        state: FileState = "oversized" if error.code == "input_too_large" else "unreadable"
        return LiveFile(state, None, status.st_size if status else None, error.message)
    is_same = sha256(content) == source.content_hash
    return LiveFile("current" if is_same else "modified", content, len(content))
