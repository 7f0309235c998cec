"""Keep each background job's state in a file, so that any process can follow or cancel it."""

import json
import os
import re
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, Literal, NamedTuple

from kenning.mirrors.files import replace_file
from kenning.model.codec import plain, typed
from kenning.model.errors import ConflictError, NotFoundError, StoreError
from kenning.operation.processes import start_on_store
from kenning.store.sqlite import locked
from kenning.workspace.location import Location

Kind = Literal[
    "maintenance-compact", "maintenance-reindex", "maintenance-materialize", "graph-project"
]
State = Literal["queued", "running", "succeeded", "failed", "cancelled"]

#: How long a queued piece of work may wait for its process to start.
_START_SECONDS = 30
_POLL_SECONDS = 0.02
_KEPT = 50


class Work(NamedTuple):
    kind: Kind
    state: State
    phase: str
    completed: int
    total: int | None
    percent: float | None
    message: str
    id: str
    cancel_requested: bool = False
    updated_at_unix_ms: int = 0
    result: dict[str, Any] | None = None
    error: dict[str, Any] | None = None

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")


class JobStore:
    def __init__(self, location: Location) -> None:
        self._location = location
        self._folder = location.inside("work")
        self._is_starting = False

    def running(self, lock_timeout: float) -> AbstractContextManager[None]:
        """The lock that the working process holds, and that tells others it is alive."""
        return locked(os.path.join(self._folder, "running.lock"), lock_timeout)

    def _starting(self, lock_timeout: float) -> AbstractContextManager[None]:
        """The lock that tells others that queued work is alive, until its process has started."""
        return locked(os.path.join(self._folder, "starting.lock"), lock_timeout)

    def save(self, work: Work) -> Work:
        work = work._replace(updated_at_unix_ms=time.time_ns() // 1_000_000)
        replace_file(
            self._path(work.id), json.dumps(plain(work)).encode(), durable=not work.is_active
        )
        return work

    def stored(self, id: str) -> Work:
        try:
            if not re.fullmatch("[0-9a-f]{64}", id):
                raise ValueError(id)
            with open(self._path(id), "rb") as file:
                work: Work = typed(Work, json.load(file))
        except (FileNotFoundError, ValueError, TypeError):
            raise NotFoundError(
                "work_not_found", f"there is no work {id}", hint="See `kenning work list`."
            ) from None
        return work._replace(cancel_requested=self.is_cancelled(id))

    def get(self, id: str) -> Work:
        """Read a job, and report it as failed if its process has died."""
        work = self.stored(id)
        if not work.is_active:
            return work
        is_anothers = work.state == "queued" and not self._is_starting
        with (
            suppress(StoreError),
            self._starting(lock_timeout=0) if is_anothers else nullcontext(),
            self.running(lock_timeout=0),
        ):
            if (work := self.stored(id)).is_active:
                message = "its process ended before it did"
                return work._replace(
                    state="failed",
                    message=message,
                    error={"code": "work_interrupted", "message": message},
                )
        return work

    def all(self) -> list[Work]:
        """List the jobs, newest first."""
        names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        found = []
        for name in names:
            with suppress(NotFoundError):
                found.append(self.get(name.removesuffix(".json")))
        return sorted(found, key=lambda work: -work.updated_at_unix_ms)

    def start(self, kind: Kind, id: str | None = None) -> Work:
        """Start a new job, or restart the one with this id. Only one runs at a time."""
        os.makedirs(self._folder, exist_ok=True)
        with self._starting(_START_SECONDS):
            self._is_starting = True
            try:
                earlier = self.all()
            finally:
                self._is_starting = False
            for other in earlier:
                if other.is_active:
                    hint = f"Wait for it with `kenning work watch {other.id}`."
                    raise ConflictError("work_busy", f"{other.kind} is still going on", hint=hint)
            id = id or os.urandom(32).hex()
            old = [self._path(work.id) for work in earlier[_KEPT:]]
            for path in [*old, *(job_path + ".cancel" for job_path in [*old, self._path(id)])]:
                with suppress(FileNotFoundError):
                    os.remove(path)
            work = self.save(Work(kind, "queued", "queued", 0, None, None, f"{kind} queued", id))
            start_on_store("kenning.admin.job_runner", self._location, id)
            deadline = time.monotonic() + _START_SECONDS
            while self.stored(id).state == "queued" and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
        return work

    def wait(self, id: str, seconds: float) -> Work:
        deadline = time.monotonic() + seconds
        while (work := self.get(id)).is_active and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return work

    def cancel(self, id: str) -> None:
        replace_file(self._path(id) + ".cancel", b"")

    def is_cancelled(self, id: str) -> bool:
        return os.path.exists(self._path(id) + ".cancel")

    def _path(self, id: str) -> str:
        return os.path.join(self._folder, f"{id}.json")
