"""The background process that runs one job. Every kind of job is safe to restart."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from kenning.admin.job_store import JobStore, Kind
from kenning.model.entities import Page, Source
from kenning.model.errors import KenningError, StoreError, io_error
from kenning.model.limits import LOCK_TIMEOUT_SECONDS
from kenning.model.progress import Progress
from kenning.pages.graph.engine_commands import engine_mirror
from kenning.store.sqlite import Sqlite
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

_REPORT_SECONDS = 0.1


class _CancelledError(Exception):
    pass


def _reindex(workspace: Workspace, progress: Progress) -> dict[str, Any]:
    workspace.index.rebuild(progress)
    return {"sources": workspace.live.count(Source), "pages": workspace.live.count(Page)}


def _materialize(workspace: Workspace, progress: Progress) -> dict[str, Any]:
    try:
        workspace.folder.rewrite()
        pages = [f"wiki/{page.key}.md" for page in workspace.live.find(Page)]
        return {"files": sorted(workspace.generated.rewrite(progress) + pages)}
    except OSError as error:
        raise StoreError("artifact_write_failed", io_error(error).message) from error


def _compact(workspace: Workspace, progress: Progress) -> dict[str, Any]:
    progress(0, 1, "compacting")
    if workspace.location.url:
        before = workspace.database.size
        is_done = workspace.database.compact()
        return {"busy": not is_done, "before_bytes": before, "after_bytes": workspace.database.size}
    wal = workspace.location.database + "-wal"
    before = os.path.getsize(wal)
    # Writers wait while this waits for readers, so it gives up long before they would.
    with closing(Sqlite(workspace.location.database, lock_timeout=1)) as database:
        is_done = database.fold_wal(truncate=True)
    return {"busy": not is_done, "before_bytes": before, "after_bytes": os.path.getsize(wal)}


def _project_graph(workspace: Workspace, progress: Progress) -> dict[str, Any]:
    if mirror := engine_mirror(workspace):
        mirror.catch_up(progress)
    return {"projected": mirror is not None}


_TASKS: dict[Kind, Callable[[Workspace, Progress], dict[str, Any]]] = {
    "maintenance-reindex": _reindex,
    "maintenance-materialize": _materialize,
    "maintenance-compact": _compact,
    "graph-project": _project_graph,
}


def run(workspace: Workspace, id: str) -> None:
    jobs = JobStore(workspace.location)
    with jobs.running(LOCK_TIMEOUT_SECONDS):
        work = jobs.save(jobs.stored(id)._replace(state="running", phase="starting"))
        reported = 0.0

        def progress(done: int, total: int, step: str) -> None:
            nonlocal work, reported
            work = work._replace(phase=step, completed=done, total=total)
            if time.monotonic() - reported >= _REPORT_SECONDS:
                if jobs.is_cancelled(id):
                    raise _CancelledError
                percent = round(100 * done / max(total, 1), 1)
                work = jobs.save(
                    work._replace(percent=percent, message=f"{step}: {done} of {total}")
                )
                reported = time.monotonic()

        try:
            progress(0, 0, "starting")
            workspace.absorb()
            result = _TASKS[work.kind](workspace, progress)
        except _CancelledError:
            jobs.save(work._replace(state="cancelled", message=f"{work.kind} cancelled"))
        except Exception as error:
            code = error.code if isinstance(error, KenningError) else "internal_error"
            failure = {
                "code": "io_error" if isinstance(error, OSError) else code,
                "message": str(error),
            }
            jobs.save(work._replace(state="failed", message=str(error), error=failure))
        else:
            done = work._replace(state="succeeded", phase="complete", completed=work.total or 0)
            jobs.save(done._replace(percent=100.0, message=f"{work.kind} complete", result=result))


if __name__ == "__main__":
    scope, folder, work_id = sys.argv[1:]
    with Workspace(Caller(folder, "global" if scope == "global" else "project")) as opened:
        run(opened, work_id)
