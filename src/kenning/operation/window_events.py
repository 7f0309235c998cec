"""Append events to a window's ledger. Each is one log entry, with the event among its changes.

A hash chain can't show that its own end is missing. So each window's last entry is also noted in a
small file outside the database, its anchor.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from kenning.commit.change import Change, change
from kenning.commit.path import commit
from kenning.mirrors.cursor import Cursor, is_on_log
from kenning.mirrors.files import replace_file
from kenning.model.errors import KenningError, WindowError
from kenning.model.log import Intent, LogEntry
from kenning.model.windows import NO_WINDOW, WindowEvent
from kenning.store.erasures import erasure_filter_of
from kenning.store.windows import last_seq
from kenning.text.secrets import mask_secrets
from kenning.workspace.workspace import Workspace

_ANCHORS = "anchors"
_LONGEST_NAME = 200
_LONGEST_MESSAGE = 1000


def append(
    workspace: Workspace,
    event: WindowEvent,
    detail: Mapping[str, object],
    changes: Sequence[Change] = (),
) -> LogEntry:
    """Number an event and commit it with `changes`. The caller holds the write lock."""
    live = workspace.live
    event = event._replace(
        seq=last_seq(live, event.window) + 1, region=mask_secrets(event.region)[:_LONGEST_NAME]
    )
    if erasure_filter := erasure_filter_of(live.database):
        event = erasure_filter.value(event)
    intent = Intent("window", event.window, detail, workspace.caller.actor, "window")
    return commit(live, intent, [*changes, change(None, event)])


def refuse(workspace: Workspace, event: WindowEvent, error: KenningError[Any]) -> None:
    """Record a refusal, unless the store can't be written."""
    error.message = mask_secrets(error.message)
    error.hint = error.hint and mask_secrets(error.hint)
    record(
        workspace, event._replace(error=error.code), {"message": error.message[:_LONGEST_MESSAGE]}
    )


def record(workspace: Workspace, event: WindowEvent, detail: Mapping[str, object]) -> None:
    """Append an event that changes nothing. A read-only store records none, but is still read."""
    if workspace.database.writable:
        with workspace.database.writing():
            entry = append(workspace, event, detail)
        write_anchor(workspace, entry)


def write_anchor(workspace: Workspace, entry: LogEntry) -> None:
    """Write a committed entry to its window's anchor, unless the anchor shows a loss."""
    window = entry.intent.target
    if not workspace.database.is_writing and not is_cut_short(workspace, window):
        with suppress(OSError):
            content = f"{entry.id} {entry.hash}".encode()
            replace_file(_anchor_path(workspace, window), content, durable=False)


def check_not_truncated(workspace: Workspace, window: str) -> None:
    """Refuse a window whose ledger is truncated: a lost event may have ended or narrowed a role."""
    if is_cut_short(workspace, window):
        raise WindowError(
            "chain_broken",
            "the end of this window's ledger is missing from the store",
            hint="`window verify` says more. Nothing new can be built on it: create a new window.",
        )


def is_cut_short(workspace: Workspace, window: str) -> bool:
    """Whether the window's anchor names an entry that the log lacks."""
    anchor = anchor_of(workspace, window)
    if window == NO_WINDOW or anchor is None or is_on_log(workspace.database, anchor):
        return False
    # Another process may have written it since this connection's transaction began.
    with Workspace(workspace.caller) as afresh:
        return not is_on_log(afresh.database, anchor)


def anchor_of(workspace: Workspace, window: str) -> Cursor | None:
    try:
        with open(_anchor_path(workspace, window), encoding="ascii") as file:
            number, hash = file.read().split()
        return int(number), hash
    except (OSError, ValueError):
        return None


def anchor_files(workspace: Workspace) -> dict[str, str]:
    """Map each anchor's name within the store's folder to its path."""
    folder = workspace.location.inside(_ANCHORS)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return {f"{_ANCHORS}/{name}": os.path.join(folder, name) for name in names if name[0] != "."}


def _anchor_path(workspace: Workspace, window: str) -> str:
    return workspace.location.inside(_ANCHORS, window or "store")
