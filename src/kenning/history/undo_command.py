"""`log` and `undo`: list the log's entries, and reverse one with a new entry."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from kenning.commit.change import Change
from kenning.commit.undo import inverse, standing_commands, standing_reversal
from kenning.commit.validators import ENTRY_VALIDATORS
from kenning.history.undo_effects import UndoEffect, effects_of
from kenning.model.erasure import ERASE
from kenning.model.errors import ConflictError, NotFoundError, RefusedError
from kenning.model.limits import check_paging
from kenning.model.log import LogEntry, Logged, logged
from kenning.operation import operation
from kenning.operation.linked_operations import link_detail, linked_entry
from kenning.store import log as store_log
from kenning.text.dates import local_clock
from kenning.workspace.workspace import Workspace
from kenning.workspace.writer import Writer, recorded_writer, writer_of

_MOST_LISTED = 20


class LogResult(NamedTuple):
    operations: list[Logged]


class UndoResult(NamedTuple):
    undone: Logged
    #: The new operation. Undoing it does the old one again. A dry run has none.
    operation: Logged | None
    changes: int
    #: The pages, facts and other things that it changes, in both stores.
    effects: list[UndoEffect]


def _log_text(log: LogResult) -> str:
    return "\n".join(
        f"{entry.id:>5}  {local_clock(entry.created_at)}  {entry.actor:<6}"
        f"  {entry.action} {entry.target}"
        for entry in log.operations
    )


def _undone_text(result: UndoResult) -> str:
    undone, done = result.undone, result.operation
    verb = "Undid" if done else "Would undo"
    lines = [f"{verb} operation {undone.id}: {undone.action} {undone.target}"]
    for effect in result.effects[: _MOST_LISTED if done else None]:
        notes = [f"{effect.status} again"] if effect.status else []
        notes += ["global"] if effect.scope == "global" else []
        suffix = f"  ({', '.join(notes)})" if notes else ""
        lines.append(f"  {effect.outcome} {effect.noun} {effect.name}{suffix}")
    if done:
        unlisted = result.effects[_MOST_LISTED:]
        lines += [f"  and {len(unlisted)} more"] if unlisted else []
        lines.append(f"`kenning undo {done.id}` does it again.")
    return "\n".join(lines)


@operation("log", "read", text=_log_text, served="read")
def log(workspace: Workspace, *, limit: int = 20, offset: int = 0) -> LogResult:
    """List operations, newest first.

    Args:
        limit: At most this many.
        offset: Skip this many first.
    """
    check_paging(limit, offset)
    entries = store_log.recent(workspace.database, workspace.view.layer, limit, offset)
    return LogResult([logged(entry) for entry in entries])


@operation("undo", "write", text=_undone_text, is_located=False, served="admin")
def undo(
    workspace: Workspace, operation: int | None = None, *, dry_run: bool = False
) -> UndoResult:
    """Take back your own last command, or a given operation.

    Someone else's is undone only by its number. The undo is itself a new operation. It is refused
    if what it would restore has changed since.

    Args:
        operation: Its number in `kenning log`.
        dry_run: List all that it would change, and change nothing.
    """
    view = workspace.view
    entry = _last_own(workspace) if operation is None else store_log.entry(view.database, operation)
    if entry is None:
        raise NotFoundError(
            "operation_not_found", f"there is no operation {operation}", hint="See `kenning log`."
        )
    changes = inverse(view, entry)
    linked = linked_entry(workspace, entry)
    effects = list(effects_of(workspace, changes, with_diffs=dry_run))
    if linked and not standing_reversal(workspace.personal().database, linked.command):
        with _in_global_store():
            theirs = inverse(workspace.personal().view, linked)
        effects += effects_of(workspace.personal(), theirs, with_diffs=dry_run)
    if dry_run:
        return UndoResult(logged(entry), None, len(changes), effects)
    # The global store's transaction ends first, and only if the project's validators have passed.
    with workspace.personal().writing() if linked else nullcontext():
        detail = link_detail(_undo_linked(workspace.personal(), linked)) if linked else {}
        done = _reverse(workspace, entry, changes, detail)
    return UndoResult(logged(entry), logged(done), len(changes), effects)


def _last_own(workspace: Workspace) -> LogEntry:
    """Find the caller's latest command that still stands. Repeated undos walk back through them.

    It stops at a write that the caller may have meant, rather than take an older one by mistake.
    """
    caller = writer_of(workspace.caller, workspace.location)
    latest = None
    for entry in standing_commands(workspace.view):
        if entry.intent.action == ERASE:  # whoever made it, nothing is undone past it unasked
            return entry
        writer = recorded_writer(entry)
        if writer and caller.is_same(writer):
            if latest:
                workspace.warn(f"a later write is not yours, and stays: {_whose(latest, caller)}")
            return entry
        latest = latest or entry
        if writer is None or not caller.is_unrelated(writer):
            raise _not_yours(workspace, caller, latest, entry)
    if latest:
        raise _not_yours(workspace, caller, latest, latest)
    raise NotFoundError(
        "nothing_to_undo",
        "there is nothing to undo",
        hint="To undo an outside edit or an earlier undo, give its number from `kenning log`.",
    )


def _not_yours(
    workspace: Workspace, caller: Writer, latest: LogEntry, nearest: LogEntry
) -> RefusedError:
    """The refusal of a bare undo. `nearest` is the write that the caller likeliest meant."""
    message = f"the last write is not known to be yours: {_whose(latest, caller)}"
    if nearest != latest:
        message += f". Nor is {_whose(nearest, caller)}"
    command = f"{workspace.location.program} undo {nearest.id}"
    return RefusedError(
        "not_your_write",
        message,
        hint=f"Nothing was undone. If you mean operation {nearest.id}, run `{command}`.",
        details={"operation": nearest.id},
    )


def _whose(entry: LogEntry, caller: Writer) -> str:
    intent = entry.intent
    if writer := recorded_writer(entry):
        who = writer.described_to(caller)
    else:
        who = f"some {intent.actor}, of whom the log says no more"
    return f"operation {entry.id} ({intent.action} {intent.target}), by {who}"


def _undo_linked(personal: Workspace, linked: LogEntry) -> LogEntry:
    """Undo the linked entry in the global store, unless that was done, as before a crash."""
    if reversal := standing_reversal(personal.database, linked.command):
        return reversal
    with _in_global_store():
        return _reverse(personal, linked, inverse(personal.view, linked), {})


@contextmanager
def _in_global_store() -> Iterator[None]:
    """Make a refusal say that it comes from the global store."""
    try:
        yield
    except (ConflictError, RefusedError) as error:
        error.message = f"in the global store, {error.message}"
        error.hint = f"{error.hint or ''} Give `--scope global` for that store's log.".strip()
        raise


def _reverse(
    workspace: Workspace, entry: LogEntry, changes: list[Change], detail: dict[str, object]
) -> LogEntry:
    return workspace.commit(
        "undo",
        f"{entry.intent.action} {entry.intent.target}",
        changes,
        detail={"operation": entry.command, **detail},
        waived=ENTRY_VALIDATORS,
        reverses=entry.command,
    )
