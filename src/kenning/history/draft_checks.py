"""What a draft holds, and whether it could be committed now."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from kenning.commit import drafts
from kenning.commit.change import Edit
from kenning.commit.drafts import Clash
from kenning.model.entities import Job
from kenning.model.errors import (
    ConflictError,
    GuardError,
    RefusedError,
)
from kenning.model.log import LogEntry, Logged, logged
from kenning.pages.lint.issue import Issue
from kenning.pages.lint.structure import introduced_errors
from kenning.pages.wiki.ingest import check_integrated
from kenning.store.view import View
from kenning.workspace.schema_bindings import check_edit
from kenning.workspace.workspace import Workspace

Status = Literal["draft", "pending", "committed", "discarded", "rolled_back"]


class ChangesetShowResult(NamedTuple):
    name: str
    status: Status
    created_at: str
    staged_operation_count: int
    empty: bool
    conflict: bool
    #: Whether a commit would succeed now, without an override.
    committable: bool
    changeset_id: str
    base_revision: str
    draft_revision: str
    action_counts: dict[str, int]
    operations: list[Logged]
    conflicts: list[Clash]
    #: The lint errors that the draft introduces.
    new_errors: list[Issue]
    #: Why its pages' schemas, as they are now, would refuse it.
    schema_refusals: list[str]
    scope: str
    database: str
    #: How many issues `lint` finds in live and staged data together.
    lint_issues: int | None = None


def base_revision(draft: LogEntry) -> str:
    return str(draft.intent.detail["base_revision"])


def assess(workspace: Workspace, draft: LogEntry, limit: int) -> ChangesetShowResult:
    """Summarise a draft and what blocks its commit, listing at most `limit` of its entries."""
    live = workspace.live
    view = live.of_layer(draft.id)
    operations = drafts.staged_entries(live, draft)
    edits = drafts.staged_edits(live, draft)
    clashes = drafts.clashes(live, draft, edits) or list(_unfinished_jobs(view, edits))
    new_errors = introduced_errors(live, view, edits)
    refusals = list(_schema_refusals(workspace, view, edits))
    return ChangesetShowResult(
        name=draft.intent.target,
        status="draft",
        created_at=draft.created_at,
        staged_operation_count=len(operations),
        empty=not operations,
        conflict=bool(clashes),
        committable=bool(operations) and not (clashes or new_errors or refusals),
        changeset_id=draft.hash,
        base_revision=base_revision(draft),
        draft_revision=drafts.revision_of(view),
        action_counts=dict(Counter(entry.intent.action for entry in operations)),
        operations=[logged(entry) for entry in operations[:limit]],
        conflicts=clashes,
        new_errors=new_errors,
        schema_refusals=refusals,
        scope=workspace.location.scope,
        database=workspace.location.address,
    )


def _schema_refusals(workspace: Workspace, view: View, edits: list[Edit]) -> Iterator[str]:
    for edit in edits:
        try:
            check_edit(workspace.settings, workspace.config_folders, view, edit)
        except GuardError as error:
            yield error.message


def _unfinished_jobs(view: View, edits: list[Edit]) -> Iterator[Clash]:
    """Recheck the draft's completed jobs, whose pages may have changed since."""
    for _, job in edits:
        if isinstance(job, Job) and job.status == "completed":
            try:
                check_integrated(view, job, job.no_derived_pages_reason)
            except RefusedError as error:
                yield Clash("job", str(job.id), f"it completes an ingest job, but {error.message}")


def check_committable(state: ChangesetShowResult, allow_lint_issues: bool) -> None:
    name = state.name
    if state.empty:
        hint = f"Stage something with `kenning --changeset {name} ...`, or discard it."
        raise RefusedError("changeset_empty", f"changeset {name} is empty", hint=hint)
    if state.conflicts:
        entity_type, identifier, message = state.conflicts[0]
        raise ConflictError(
            "changeset_conflict",
            f"changeset {name} conflicts with live data: {message}",
            hint="Discard it, begin another, and make the change again on what is there now.",
            details={
                "entity_type": entity_type,
                "identifier": identifier,
                "conflicts": state.conflicts,
            },
        )
    if state.new_errors and not allow_lint_issues:
        first = state.new_errors[0]
        raise RefusedError(
            "changeset_lint_failed",
            f"changeset {name} introduces {len(state.new_errors)} lint error(s), such as"
            f" {first.code} {first.target or ''} ({first.message})",
            hint="Mend them in the draft, or commit with --allow-lint-issues --reason.",
            details={"issues": state.new_errors[:100]},
        )
