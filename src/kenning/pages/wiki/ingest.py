"""The ingest queue, through which each source is compiled into pages.

pending -> analyzing -> generating -> completed, or from either middle state to failed.
"""

from datetime import UTC, datetime, timedelta
from typing import Annotated, NamedTuple, get_args

from kenning.commit.change import change
from kenning.model.entities import Job, JobStatus
from kenning.model.errors import ConflictError, InvalidError, NotFoundError, RefusedError
from kenning.model.identity import now, timestamp
from kenning.model.limits import check_not_blank, check_paging
from kenning.model.log import LIVE
from kenning.operation import CliOption, operation
from kenning.pages.page_lookup import PageSummary, brief
from kenning.sources.source_lookup import (
    ShownSource,
    SourceId,
    TextRange,
    find_source,
    source_named,
    with_text_range,
)
from kenning.store import log, pages, sources
from kenning.store.guides import guide_text
from kenning.store.view import View
from kenning.workspace.workspace import Workspace

CLAIM_SECONDS = 3600
_LONGEST_CLAIM_SECONDS = 30 * 24 * 3600
_CLAIMED: tuple[JobStatus, ...] = ("analyzing", "generating")


class ShownJob(NamedTuple):
    source_id: int
    status: JobStatus
    attempts: int
    last_error: str | None
    no_derived_pages_reason: str | None
    updated_at: str
    claim_expires_at: str | None


class IngestListResult(NamedTuple):
    jobs: list[ShownJob]
    limit: int
    offset: int
    has_more: bool


class ClaimedJob(NamedTuple):
    source: ShownSource
    source_window: TextRange
    status: JobStatus
    attempts: int
    #: What an earlier attempt had worked out.
    analysis: str | None
    claim_expires_at: str | None


class IngestClaimResult(NamedTuple):
    #: None if the queue is empty.
    job: ClaimedJob | None
    schema: str
    purpose: str
    pages: list[PageSummary]


class Integration(NamedTuple):
    source_summary_pages: int
    derived_pages: int
    no_derived_pages_reason: str | None


class IngestJobResult(NamedTuple):
    job: ShownJob
    integration: Integration | None = None


@operation("ingest list", "read", served="read")
def ingest_list(
    workspace: Workspace, *, status: str | None = None, limit: int = 100, offset: int = 0
) -> IngestListResult:
    """List the queue's jobs.

    Args:
        status: Only those that are pending, analyzing, generating, completed or failed. A job
            whose claim has expired is listed as pending too.
        limit: At most this many.
        offset: Skip this many first.
    """
    check_paging(limit, offset)
    if status is not None and status not in get_args(JobStatus):
        statuses = ", ".join(get_args(JobStatus))
        raise InvalidError(
            "invalid_ingest_status", f"status must be one of {statuses}, not {status!r}"
        )
    if status == "pending":
        found = sources.open_jobs(workspace.view, now(), limit + 1, offset)
    else:
        equal = {"status": status} if status else {}
        found = workspace.view.find(Job, "source_id", limit + 1, offset, **equal)
    return IngestListResult(
        [_shown(job) for job in found[:limit]], limit, offset, len(found) > limit
    )


@operation("ingest next", "write", served="write")
def ingest_next(
    workspace: Workspace,
    *,
    context_limit: int = 50,
    source_max_chars: int | None = None,
    claim_seconds: int = CLAIM_SECONDS,
) -> IngestClaimResult:
    """Claim the first job that is pending, or whose claim has expired.

    Args:
        context_limit: How many pages to list beside the source.
        source_max_chars: Give at most this many characters of the source.
        claim_seconds: After this long, someone else may claim it.
    """
    taken = _claimed_elsewhere(workspace.view)
    waiting = sources.open_jobs(workspace.view, now(), len(taken) + 1)
    job = next((job for job in waiting if job.id not in taken), None)
    if waiting and job is None:
        places = ", ".join(sorted({taken[job.id] for job in waiting}))
        workspace.warnings.append(f"the jobs that are left have been taken in {places}")
    return _claim(workspace, job, context_limit, source_max_chars, claim_seconds)


@operation("ingest claim", "write", served="write")
def ingest_claim(
    workspace: Workspace,
    source_id: SourceId,
    *,
    context_limit: int = 50,
    source_max_chars: int | None = None,
    claim_seconds: int = CLAIM_SECONDS,
) -> IngestClaimResult:
    """Claim one source's job.

    Args:
        source_id: The source.
        context_limit: How many pages to list beside the source.
        source_max_chars: Give at most this many characters of the source.
        claim_seconds: After this long, someone else may claim it.
    """
    job = _find(workspace.view, source_id)
    if not (job.claim_expires_at and job.claim_expires_at <= now()):
        _expect(job, "pending")
    _check_not_taken(workspace.view, job)
    return _claim(workspace, job, context_limit, source_max_chars, claim_seconds)


@operation("ingest analyze", "write", served="write")
def ingest_analyze(
    workspace: Workspace,
    source_id: SourceId,
    *,
    analysis: Annotated[str, CliOption("--file", from_file=True)],
    attempt: int | None = None,
) -> IngestJobResult:
    """Keep your analysis of a claimed source, and go on to writing pages. It renews the claim.

    Args:
        source_id: The source.
        analysis: What the source says, and which pages that touches.
        attempt: The `attempts` of your claim. It is refused if the job has been claimed again.
    """
    check_not_blank("the analysis", analysis)
    job = _expect(_find_own(workspace.view, source_id, attempt), "analyzing")
    expiry = max(job.claim_expires_at or "", _expiry(CLAIM_SECONDS))
    analyzed = job._replace(status="generating", analysis=analysis, claim_expires_at=expiry)
    return IngestJobResult(_move(workspace, "ingest_analyze", job, analyzed))


@operation("ingest complete", "write", served="write")
def ingest_complete(
    workspace: Workspace,
    source_id: SourceId,
    *,
    no_derived_pages_reason: str | None = None,
    attempt: int | None = None,
) -> IngestJobResult:
    """Finish a job. A page of kind `source` and a page of another kind must both cite the source.

    Args:
        source_id: The source.
        no_derived_pages_reason: Why the source changes no page but its own summary.
        attempt: The `attempts` of your claim. It is refused if the job has been claimed again.
    """
    view = workspace.view
    job = _expect(_find_own(view, source_id, attempt), "generating")
    reason = (no_derived_pages_reason or "").strip() or None
    summaries, derived = check_integrated(view, job, reason)
    if derived and reason:
        message = f"other pages do cite source {job.id}, so --no-derived-pages-reason doesn't apply"
        raise InvalidError("invalid_input", message)
    done = job._replace(status="completed", last_error=None, no_derived_pages_reason=reason)
    return IngestJobResult(
        _move(workspace, "ingest_complete", job, done), Integration(summaries, derived, reason)
    )


@operation("ingest fail", "write", served="write")
def ingest_fail(
    workspace: Workspace, source_id: SourceId, *, message: str, attempt: int | None = None
) -> IngestJobResult:
    """Give up a claimed job for now.

    Args:
        source_id: The source.
        message: What went wrong.
        attempt: The `attempts` of your claim. It is refused if the job has been claimed again.
    """
    check_not_blank("message", message)
    job = _expect(_find_own(workspace.view, source_id, attempt), *_CLAIMED)
    failed = job._replace(status="failed", last_error=message)
    return IngestJobResult(_move(workspace, "ingest_fail", job, failed))


@operation("ingest retry", "write", served="write")
def ingest_retry(workspace: Workspace, source_id: SourceId) -> IngestJobResult:
    """Put a failed or claimed job back in the queue, with its analysis.

    Args:
        source_id: The source.
    """
    job = _expect(_find(workspace.view, source_id), "failed", *_CLAIMED)
    pending = job._replace(status="pending", last_error=None)
    return IngestJobResult(_move(workspace, "ingest_retry", job, pending))


def check_integrated(view: View, job: Job, reason: str | None) -> tuple[int, int]:
    """Refuse to complete a job until pages cite its source. Return `citing_pages`' counts."""
    summaries, derived = citing_pages(view, job)
    if not summaries:
        raise RefusedError(
            "source_summary_missing",
            f"no page of kind `source` cites source {job.id}",
            hint=f"Write one with `kenning page put SLUG --kind source --source {job.id} ...`.",
        )
    if not derived and not reason:
        raise RefusedError(
            "ingest_integration_required",
            f"only its summary cites source {job.id}",
            hint="Cite it from the pages that it bears on, or give --no-derived-pages-reason.",
        )
    return summaries, derived


def citing_pages(view: View, job: Job) -> tuple[int, int]:
    """Count the pages that cite the job's source: those of kind `source`, and the others."""
    citing = pages.citing(view, find_source(view, job.source_id).content_hash)
    described = pages.describe_many(view, [page.id for page in citing]).values()
    summaries = sum((page.kind or "").lower() == "source" for page in described)
    return summaries, len(citing) - summaries


def _claim(
    workspace: Workspace, job: Job | None, pages_limit: int, size: int | None, seconds: int
) -> IngestClaimResult:
    check_paging(pages_limit)
    view = workspace.view
    expiry = _expiry(seconds)
    claimed = None
    if job:
        source, text_range = with_text_range(view, find_source(view, job.source_id), 0, size)
        attempts = job.attempts + 1
        taken = job._replace(
            status="analyzing", attempts=attempts, last_error=None, claim_expires_at=expiry
        )
        _move(workspace, "ingest_claim", job, taken)
        claimed = ClaimedJob(source, text_range, taken.status, attempts, job.analysis, expiry)
    listed = [brief(page) for page in pages.most_useful(view, pages_limit)]
    return IngestClaimResult(
        claimed, guide_text(view, "schema"), guide_text(view, "purpose"), listed
    )


def _expiry(seconds: int) -> str:
    if not 0 <= seconds <= _LONGEST_CLAIM_SECONDS:
        raise InvalidError(
            "invalid_input", f"a claim lasts from 0 to {_LONGEST_CLAIM_SECONDS} seconds"
        )
    return timestamp(datetime.now(UTC) + timedelta(seconds=seconds))


def _find(view: View, source_id: SourceId) -> Job:
    source = source_named(view, source_id)
    job = view.get(Job, source.id) if source else None
    if job is None:
        raise NotFoundError(
            "ingest_job_not_found",
            f"there is no ingest job for source {source_id}",
            hint="See `kenning ingest list`.",
        )
    return job


def _find_own(view: View, source_id: SourceId, attempt: int | None) -> Job:
    """Find a job, and refuse if someone else has claimed it since the caller did."""
    job = _find(view, source_id)
    if attempt not in (None, job.attempts):
        raise ConflictError(
            "invalid_ingest_state",
            f"the job for source {job.id} is at attempt {job.attempts}, not {attempt}",
            hint="It has been claimed again. Take another with `kenning ingest next`.",
        )
    _check_not_taken(view, job)
    return job


def _claimed_elsewhere(view: View) -> dict[int, str]:
    """Map the jobs claimed in other layers to those layers: a draft is private, a claim isn't."""
    places = {
        draft.id: f"changeset {draft.intent.target}" for draft in log.open_drafts(view.database)
    }
    places[LIVE] = "the live store"
    return {
        source_id: place
        for layer, place in places.items()
        if layer != view.layer
        for source_id in sources.jobs_taken(view.of_layer(layer), now())
    }


def _check_not_taken(view: View, job: Job) -> None:
    is_claim_good = job.status in _CLAIMED and (job.claim_expires_at or "") > now()
    if not is_claim_good and (place := _claimed_elsewhere(view).get(job.id)):
        raise ConflictError(
            "invalid_ingest_state",
            f"the job for source {job.id} has been taken in {place}",
            hint="Take another with `kenning ingest next`. Discarding a changeset frees its jobs.",
        )


def _expect(job: Job, *statuses: JobStatus) -> Job:
    if job.status not in statuses:
        raise ConflictError(
            "invalid_ingest_state",
            f"the job for source {job.id} is {job.status}, and must be {' or '.join(statuses)}",
            hint="The order is claim, analyze, complete. `ingest retry` starts a job again.",
        )
    return job


def _move(workspace: Workspace, action: str, before: Job, after: Job) -> ShownJob:
    expiry = after.claim_expires_at if after.status in _CLAIMED else None
    after = after._replace(updated_at=now(), claim_expires_at=expiry)
    workspace.commit(action, str(after.id), [change(before, after)])
    return _shown(after)


def _shown(job: Job) -> ShownJob:
    return ShownJob._make(getattr(job, field) for field in ShownJob._fields)
