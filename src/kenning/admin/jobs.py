"""`maintenance` and `work`: start background jobs, and follow, cancel or resume them."""

from typing import NamedTuple

from kenning.admin.job_store import JobStore, Kind, Work
from kenning.model.errors import RefusedError, StoreError
from kenning.operation import operation
from kenning.workspace.workspace import Workspace

#: Most work is done within this, and the caller is then spared a `work watch`.
_BRIEF_WAIT_SECONDS = 1.5


class WorkResult(NamedTuple):
    work: Work


class WorkListResult(NamedTuple):
    works: list[Work]


def _text(reply: WorkResult) -> str:
    work = reply.work
    facts = [
        f"{name}: {len(value) if isinstance(value, list) else value}"
        for name, value in (work.result or {}).items()
    ]
    advice = [f"`kenning work watch {work.id}` waits for it."] if work.is_active else []
    return "\n".join([work.message, *facts, *advice])


def _works_text(reply: WorkListResult) -> str:
    """List jobs, with each id on a line of its own so that it can be copied."""
    lines = [f"{work.kind}  {work.state}\n  {work.id}" for work in reply.works]
    return "\n".join(lines) or "There is no recent work."


def start(workspace: Workspace, kind: Kind, id: str | None = None) -> Work:
    """Start a job, and wait briefly for it to end."""
    workspace.database.check_writable()
    jobs = JobStore(workspace.location)
    return jobs.wait(jobs.start(kind, id).id, _BRIEF_WAIT_SECONDS)


@operation("maintenance reindex", "batched", text=_text, is_located=False, takes_draft=False)
def maintenance_reindex(workspace: Workspace) -> WorkResult:
    """Build the search index again from the store. Searches use the old one meanwhile."""
    return WorkResult(start(workspace, "maintenance-reindex"))


@operation("maintenance materialize", "batched", text=_text, is_located=False, takes_draft=False)
def maintenance_materialize(workspace: Workspace) -> WorkResult:
    """Absorb edits to the folder, then write whatever file is missing or out of date."""
    return WorkResult(start(workspace, "maintenance-materialize"))


@operation("maintenance compact", "batched", text=_text, is_located=False, takes_draft=False)
def maintenance_compact(workspace: Workspace) -> WorkResult:
    """Give back the space in the database's write-ahead log."""
    return WorkResult(start(workspace, "maintenance-compact"))


@operation("work list", "setup", text=_works_text, is_located=False, effect="reads")
def work_list(workspace: Workspace) -> WorkListResult:
    """List recent background work, newest first."""
    return WorkListResult(_job_store(workspace).all())


@operation("work status", "setup", text=_text, is_located=False, effect="reads")
def work_status(workspace: Workspace, id: str) -> WorkResult:
    """Say how far a piece of work has come.

    Args:
        id: The work's id.
    """
    return WorkResult(_job_store(workspace).get(id))


@operation("work watch", "setup", text=_text, is_located=False, effect="reads")
def work_watch(workspace: Workspace, id: str, *, timeout: float = 600) -> WorkResult:
    """Wait for a piece of work to end. It is an error if the work fails, or the time runs out.

    Args:
        id: The work's id.
        timeout: The most seconds to wait.
    """
    work = _job_store(workspace).wait(id, timeout)
    if work.is_active:
        message = f"{work.kind} is still going on after {timeout:g} seconds"
        raise StoreError("work_timeout", message, details={"work": work})
    if work.state == "failed":
        hint = f"`kenning work resume {id}` tries again."
        raise StoreError(
            "work_failed", f"{work.kind} failed: {work.message}", hint=hint, details={"work": work}
        )
    return WorkResult(work)


@operation("work cancel", "setup", text=_text, is_located=False)
def work_cancel(workspace: Workspace, id: str) -> WorkResult:
    """Stop a piece of work at its next step.

    Args:
        id: The work's id.
    """
    jobs = _job_store(workspace)
    if jobs.get(id).is_active:
        jobs.cancel(id)
    return WorkResult(jobs.wait(id, _BRIEF_WAIT_SECONDS))


@operation("work resume", "setup", text=_text, is_located=False)
def work_resume(workspace: Workspace, id: str) -> WorkResult:
    """Take up work that failed, was cancelled or was interrupted.

    Args:
        id: The work's id.
    """
    work = _job_store(workspace).get(id)
    if work.state not in ("failed", "cancelled"):
        raise RefusedError(
            "work_not_resumable", f"that work is {work.state}, so there is nothing to resume"
        )
    return WorkResult(start(workspace, work.kind, id))


def _job_store(workspace: Workspace) -> JobStore:
    """Open the job store without absorbing edits, since a job may hold the folder's lock."""
    _ = workspace.view  # fails if there is no such store or draft
    return JobStore(workspace.location)
