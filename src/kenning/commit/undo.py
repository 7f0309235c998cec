"""Undo: compute the inverse of a command's changes, to be committed as a new log entry."""

from collections.abc import Iterator

from kenning.commit.change import Change, change, net_edits
from kenning.commit.path import conflicts
from kenning.commit.validators import check_not_collected
from kenning.model.entities import Page
from kenning.model.erasure import ERASE
from kenning.model.errors import ConflictError, RefusedError
from kenning.model.log import LIVE, LogEntry
from kenning.store import log
from kenning.store.database import Database
from kenning.store.view import View

_FOR_GOOD = (ERASE, "gc")


def is_undone(database: Database, command: int) -> bool:
    return standing_reversal(database, command) is not None


def standing_reversal(database: Database, command: int) -> LogEntry | None:
    """The undo of a command, unless that has been undone in turn."""
    undos = log.reversals(database, command)
    return next((undo for undo in undos if not is_undone(database, undo.id)), None)


def standing_commands(view: View) -> Iterator[LogEntry]:
    """The deliberate commands that haven't been undone, newest first, apart from undos."""
    seen = set()
    for entry in log.newest_first(view.database, view.layer):
        is_candidate = entry.intent.nature == "deliberate" and entry.intent.action != "undo"
        if is_candidate and entry.command not in seen:
            seen.add(entry.command)
            if not is_undone(view.database, entry.command):
                yield entry


def inverse(view: View, entry: LogEntry) -> list[Change]:
    """The changes that take back the whole command that `entry` belongs to."""
    if entry.intent.action in _FOR_GOOD:
        raise RefusedError(
            "not_undoable",
            f"operation {entry.id} can't be undone: what `{entry.intent.action}` removes is gone",
            hint="To undo something earlier, give its number from `kenning log`.",
        )
    if entry.intent.nature == "window":
        raise RefusedError(
            "not_undoable",
            f"operation {entry.id} can't be undone: a window's ledger only grows",
            hint="Before its seal a window can be reset. After that, create another.",
        )
    versions = log.versions_of_command(view.database, entry.command)
    edits = net_edits(versions)
    if not edits and any(version.is_erased for version in versions):
        message = f"operation {entry.id} can't be undone: what it changed has been erased"
        raise RefusedError("not_undoable", message)
    if edits and entry.layer == LIVE != view.layer:
        message = f"operation {entry.id} changed live data, so it can't be undone in a changeset"
        raise RefusedError("not_undoable", message, hint="Leave out --changeset.")
    if not edits or entry.layer != view.layer:
        reason = "it was staged in a changeset" if edits else "it changed nothing"
        raise RefusedError("not_undoable", f"operation {entry.id} can't be undone: {reason}")
    if not all(view.holds(version.before or version.after) for version in versions):
        raise RefusedError("not_undoable", f"operation {entry.id} changed another worktree's pages")
    if is_undone(view.database, entry.command):
        raise RefusedError("not_undoable", f"operation {entry.id} has been undone already")
    changes = [change(after, before) for before, after in edits]
    for conflict in conflicts(view, changes):
        latest = log.versions_of_entity(view.database, view.layer, conflict.kind, conflict.id)[-1]
        state = latest.after or latest.before
        name = state.name if isinstance(state, Page) else conflict.id
        raise ConflictError(
            "undo_conflict",
            f"{conflict.kind} {name} has changed since operation {entry.id}",
            hint=f"Undo operation {latest.operation} first.",
            details={"entity_type": conflict.kind, "identifier": name},
        )
    check_not_collected(view, changes)
    return changes
