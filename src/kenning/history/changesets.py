"""`changeset`: stage several writes in a draft, then publish them as one."""

from typing import NamedTuple

from kenning.commit import drafts
from kenning.commit.change import change
from kenning.commit.drafts import diff_of
from kenning.commit.undo import inverse, is_undone
from kenning.commit.validators import ENTRY_VALIDATORS, STAGED_VALIDATORS
from kenning.history.checkpoints import mark
from kenning.history.draft_checks import (
    ChangesetShowResult,
    Status,
    assess,
    base_revision,
    check_committable,
)
from kenning.history.undo_conflicts import refusing_conflicts
from kenning.model.errors import (
    ConflictError,
    InvalidError,
    NotFoundError,
    RefusedError,
    StoreCode,
    StoreError,
)
from kenning.model.limits import check_paging
from kenning.model.log import LogEntry
from kenning.operation import operation
from kenning.operation.review_queue import new_proposal, propose_draft, warn_of_waiting
from kenning.pages.lint.lint_command import all_issues
from kenning.store import log
from kenning.store.drafts import draft_named, find_draft
from kenning.text.dates import local_clock
from kenning.text.printable import one_line
from kenning.workspace.searching import Opened, searching
from kenning.workspace.workspace import Workspace


class ChangesetBeginResult(NamedTuple):
    changeset_id: str
    name: str
    status: Status
    base_revision: str


class ChangesetListResult(NamedTuple):
    changesets: list[ChangesetShowResult]


class ChangesetDiffResult(NamedTuple):
    #: A unified diff for each thing that the draft changes.
    diffs: list[str]


class ChangesetDiscardResult(NamedTuple):
    changeset_id: str
    name: str
    status: Status


class ChangesetCommitResult(NamedTuple):
    changeset_id: str
    name: str
    status: Status
    base_revision: str
    post_revision: str
    checkpoint: str
    staged_operation_count: int
    #: How many new lint errors were let through.
    lint_issues: int
    materialized: bool
    wal_checkpointed: bool


class ChangesetRollbackResult(NamedTuple):
    changeset_id: str
    name: str
    status: Status
    rollback_revision: str
    checkpoint: str
    materialized: bool


def _verdict(draft: ChangesetShowResult) -> str:
    count = draft.staged_operation_count
    staged = "1 staged operation" if count == 1 else f"{count} staged operations"
    if draft.empty:
        return "empty"
    if draft.committable:
        return f"{staged}, ready to commit"
    if draft.conflict:
        return f"{staged}, blocked by a conflict"
    return f"{staged}, blocked by {'lint errors' if draft.new_errors else 'a schema'}"


def _draft_text(draft: ChangesetShowResult) -> str:
    lines = [f"Changeset {draft.name}: {_verdict(draft)}", f"id {draft.changeset_id}"]
    lines += [f"{op.id:>5}  {op.action} {one_line(op.target, 60)}" for op in draft.operations]
    if more := draft.staged_operation_count - len(draft.operations):
        lines.append(f"       and {more} earlier; see --limit")
    lines += [f"conflict: {clash.message}" for clash in draft.conflicts]
    lines += [f"schema: {refusal}" for refusal in draft.schema_refusals]
    lines += [
        f"error: {issue.code}  {' -> '.join(filter(None, (issue.page, issue.target)))}"
        f"  ({issue.message})"
        for issue in draft.new_errors
    ]
    return "\n".join(lines)


def _diff_text(reply: ChangesetDiffResult) -> str:
    return "\n".join(reply.diffs) or "It changes nothing."


def _drafts_text(reply: ChangesetListResult) -> str:
    width = max((len(draft.name) for draft in reply.changesets), default=0)
    lines = [
        f"{draft.name:<{width}}  {local_clock(draft.created_at)[:16]}  {_verdict(draft)}"
        for draft in reply.changesets
    ]
    return "\n".join(lines) or "No changeset is open."


@operation("changeset begin", "write", takes_draft=False, effect="adds", served="write")
def changeset_begin(workspace: Workspace, name: str) -> ChangesetBeginResult:
    """Start a draft. Commands given `--changeset NAME` then read and write in it.

    Args:
        name: Its name.
    """
    if draft_named(workspace.live, name):
        hint = f"Go on with it, or run `kenning changeset discard {name}`."
        raise ConflictError("changeset_exists", f"changeset {name} is already open", hint=hint)
    draft = drafts.begin(workspace.live, name, workspace.caller.actor)
    return ChangesetBeginResult(draft.hash, name, "draft", base_revision(draft))


@operation(
    "changeset show", "batched", text=_draft_text, takes_draft=False, effect="reads", served="read"
)
def changeset_show(workspace: Workspace, name: str, *, limit: int = 20) -> ChangesetShowResult:
    """Say what a draft holds, and whether it could be committed now.

    Args:
        name: Its name.
        limit: The most operations to list.
    """
    check_paging(limit)

    def describe(opened: list[Opened]) -> ChangesetShowResult:
        draft = find_draft(workspace.live, name)
        issues = all_issues(opened[0], workspace.live.of_layer(draft.id))
        return assess(workspace, draft, limit)._replace(lint_issues=len(issues))

    return searching([workspace], describe)


@operation("changeset diff", "read", text=_diff_text, takes_draft=False, served="read")
def changeset_diff(workspace: Workspace, name: str) -> ChangesetDiffResult:
    """Show what committing a draft would change.

    Args:
        name: Its name.
    """
    edits = drafts.staged_edits(workspace.live, find_draft(workspace.live, name))
    return ChangesetDiffResult(["\n".join(diff_of(workspace.live, edit)) for edit in edits])


@operation("changeset list", "read", text=_drafts_text, takes_draft=False, served="read")
def changeset_list(workspace: Workspace) -> ChangesetListResult:
    """List the open drafts."""
    found = sorted(log.open_drafts(workspace.database), key=lambda draft: draft.intent.target)
    return ChangesetListResult([assess(workspace, draft, 0) for draft in found])


@operation("changeset discard", "write", takes_draft=False, served="write")
def changeset_discard(
    workspace: Workspace, name: str, *, if_revision: str | None = None
) -> ChangesetDiscardResult:
    """Throw a draft away.

    Args:
        name: Its name.
        if_revision: Only if the draft still has this `draft_revision`, from `changeset show`.
    """
    draft = _as_shown(workspace, name, if_revision)
    drafts.discard(workspace.live, draft, workspace.caller.actor)
    return ChangesetDiscardResult(draft.hash, name, "discarded")


def _as_shown(workspace: Workspace, name: str, revision: str | None) -> LogEntry:
    """Find a draft, and refuse it if anything has been staged in it since `revision`."""
    draft = find_draft(workspace.live, name)
    if revision not in (None, drafts.revision_of(workspace.live.of_layer(draft.id))):
        raise ConflictError(
            "entity_conflict",
            f"changeset {name} has changed since it was shown",
            hint="Look at it again.",
        )
    return draft


@operation("changeset commit", "batched", takes_draft=False, served="write")
def changeset_commit(
    workspace: Workspace,
    name: str,
    *,
    allow_lint_issues: bool = False,
    reason: str | None = None,
    if_revision: str | None = None,
) -> ChangesetCommitResult:
    """Publish a draft, all of it or none.

    It is refused if something that it touched has changed since, or if it introduces lint errors.

    Args:
        name: Its name.
        allow_lint_issues: Publish it despite new lint errors.
        reason: Why those are acceptable. It is kept in the log.
        if_revision: Only if the draft still has this `draft_revision`, from `changeset show`.
    """
    if allow_lint_issues != bool(reason and reason.strip()) or (
        reason is not None and not allow_lint_issues
    ):
        raise InvalidError(
            "changeset_lint_override_invalid", "--allow-lint-issues and --reason go together"
        )
    live = workspace.live
    with workspace.writing():
        draft = _as_shown(workspace, name, if_revision)
        state = assess(workspace, draft, 0)
        check_committable(state, allow_lint_issues)
        changes = [change(*edit) for edit in drafts.staged_edits(live, draft)]
        if workspace.must_wait(changes):
            propose_draft(
                workspace, new_proposal(workspace, "", "change", f"changeset {name}"), draft
            )
            warn_of_waiting(workspace)
            counts = (state.staged_operation_count, len(state.new_errors))
            return ChangesetCommitResult(
                draft.hash, name, "pending", state.base_revision, "", "", *counts, False, False
            )
        checkpoint = mark(workspace, _checkpoint_name("pre-changeset", draft))
        detail: dict[str, object] = {"changeset_id": draft.hash, "checkpoint": checkpoint}
        if allow_lint_issues:
            detail |= {"lint_issues": len(state.new_errors), "lint_override_reason": reason}
        entry = workspace.commit(
            "changeset_commit",
            name,
            changes,
            detail=detail,
            waived=STAGED_VALIDATORS,
            closes=draft.id,
        )
    _check_followed(workspace, "changeset_committed_materialization_failed", draft, checkpoint)
    return ChangesetCommitResult(
        changeset_id=draft.hash,
        name=name,
        status="committed",
        base_revision=state.base_revision,
        post_revision=entry.hash,
        checkpoint=checkpoint,
        staged_operation_count=state.staged_operation_count,
        lint_issues=len(state.new_errors),
        materialized=True,
        wal_checkpointed=workspace.database.fold_wal(),
    )


@operation("changeset rollback", "batched", takes_draft=False, served="admin")
def changeset_rollback(workspace: Workspace, changeset_id: str) -> ChangesetRollbackResult:
    """Take back a committed changeset. Later writes to anything else stay.

    It is refused if what it would restore has changed again, or if a later write depends on it.

    Args:
        changeset_id: The id that `begin` and `commit` gave.
    """
    database = workspace.database
    with workspace.writing():
        found = log.draft_commit(database, changeset_id.lower())
        if found is None:
            hint = "Give the id from `changeset commit`, which `kenning log` also has."
            message = f"no changeset {changeset_id} has been committed"
            raise NotFoundError("changeset_not_found", message, hint=hint)
        draft, published = found
        if not is_undone(database, published.id):
            _reverse(workspace, draft, published)
        reversal = log.reversals(database, published.id)[-1]
    checkpoint = str(
        reversal.intent.detail.get("checkpoint") or published.intent.detail["checkpoint"]
    )
    _check_followed(workspace, "changeset_rolled_back_materialization_failed", draft, checkpoint)
    return ChangesetRollbackResult(
        draft.hash, draft.intent.target, "rolled_back", reversal.hash, checkpoint, True
    )


def _reverse(workspace: Workspace, draft: LogEntry, published: LogEntry) -> None:
    name = draft.intent.target
    checkpoint = _checkpoint_name("pre-rollback", draft)
    before = log.head(workspace.database)
    try:
        changes = (
            inverse(workspace.live, published) if published.intent.nature == "deliberate" else []
        )
        detail: dict[str, object] = {"changeset_id": draft.hash, "checkpoint": checkpoint}
        with refusing_conflicts(workspace.live, published, changes):
            workspace.commit(
                "changeset_rollback",
                name,
                changes,
                detail=detail,
                waived=ENTRY_VALIDATORS,
                reverses=published.id,
            )
    except (ConflictError, RefusedError) as error:
        message = f"changeset {name} can't be rolled back: {error.message}"
        raise ConflictError(
            "changeset_rollback_conflict", message, hint=error.hint, details=error.details
        ) from None
    mark(workspace, checkpoint, before)


def _checkpoint_name(prefix: str, draft: LogEntry) -> str:
    return f"{prefix}-{draft.hash[:12]}"


def _check_followed(
    workspace: Workspace, code: StoreCode, draft: LogEntry, checkpoint: str
) -> None:
    if workspace.lag:
        recovery = f"kenning --scope {workspace.location.scope} maintenance materialize"
        raise StoreError(
            code,
            f"the store has been changed, but its files could not be: {workspace.lag}",
            hint=f"Don't repeat the change. Mend the cause, then run `{recovery}`.",
            details={
                "committed": True,
                "changeset_id": draft.hash,
                "checkpoint": checkpoint,
                "recovery_command": recovery,
            },
        )
