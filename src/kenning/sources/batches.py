"""Gather what an `add` reads into batches, and keep count of what becomes of each file."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from kenning.mirrors.walk import WalkedFile
from kenning.sources.intake import BATCH_BYTES, BATCH_SNAPSHOTS
from kenning.sources.skipping import Skipped
from kenning.sources.snapshot import Snapshot
from kenning.sources.transcripts.runs import Reader
from kenning.workspace.location import is_inside
from kenning.workspace.presence import agent_sign
from kenning.workspace.workspace import Workspace

# MERGED: Decide whether to believe an added transcript when it says that a person typed a turn.
#
# Anyone can write such a file. It is believed only if the user, or a script of theirs, chose it.


class Voucher:
    """For one run of `add`. `named` has the paths on disk that it was given."""

    def __init__(self, workspace: Workspace, named: Collection[str]) -> None:
        self._workspace = workspace
        self._named = {os.path.realpath(path) for path in named}

    def believes(self, path: str) -> bool:
        if self._is_run_by_agent:
            return False
        path, root = os.path.realpath(path), self._workspace.location.root
        is_projects = self._workspace.location.scope == "project" and root and is_inside(path, root)
        if is_projects and path not in self._named:
            return False
        return not _is_tracked_by_git(path)

    @cached_property
    def _is_run_by_agent(self) -> bool:
        return self._workspace.caller.interface == "mcp" or agent_sign() is not None


def _is_tracked_by_git(path: str) -> bool:
    """Such a file may have come from anyone who can commit."""
    import subprocess
    from pathlib import Path

    file = Path(path)
    if not any((folder / ".git").exists() for folder in file.parents):
        return False
    options = ["--literal-pathspecs", "-c", "core.fsmonitor=false"]
    command = ["git", *options, "ls-files", "--error-unmatch", "--", file.name]
    with suppress(OSError):
        # Status 1 says that it isn't tracked. Any other failure leaves that unknown.
        return subprocess.run(command, cwd=file.parent, capture_output=True).returncode != 1
    return True


# MERGED: Gather what an `add` reads into batches, and keep count of what becomes of each file.

#: Each snapshot with the name of its file, which may hold several conversations.
Batch = list[tuple[str, Snapshot]]


class AddResult(NamedTuple):
    #: Files that brought something new.
    created: int
    #: Files whose content the store already had.
    duplicates: int
    skipped: list[Skipped]
    #: Files that have gone from an added folder, and no longer rank.
    removed: int | None = None
    #: How many rows of transcripts were skipped because their type is unknown, by host and type.
    unknown_rows: dict[str, int] | None = None


class Batches:
    """`store` commits a batch, or sends it to a server, and notes here how each snapshot fared.

    `named` has the paths on disk that the `add` was given.
    """

    def __init__(
        self, workspace: Workspace, store: Callable[[Batch], None], named: Sequence[str]
    ) -> None:
        self._workspace = workspace
        self._store = store
        self._batch: Batch = []
        self._bytes = 0
        self.reader = Reader(believes=Voucher(workspace, named).believes)
        self.skipped: dict[Skipped, None] = {}
        self.read: set[str] = set()
        self.created: set[str] = set()
        #: Files in which another process has read on. They are read again from where it stopped.
        self.overtaken: set[str] = set()
        #: The paths of snapshots. The runs that follow one of these don't fit, and never will.
        self.refused: set[str] = set()

    def run(self, files: Sequence[WalkedFile], read: Callable[[WalkedFile], None]) -> None:
        """`read` gives a file's snapshots to `put`. The last batch may be empty."""
        while True:
            for done, found in enumerate(files):
                self._workspace.caller.progress(done, len(files), found.path)
                read(found)
            self._flush()
            if not self.overtaken:
                return
            on_disk = self._workspace.location.on_disk
            files = [WalkedFile(on_disk(path)) for path in sorted(self.overtaken)]
            self.overtaken.clear()

    def put(self, path: str, snapshot: Snapshot) -> None:
        self._batch.append((path, snapshot))
        self._bytes += len(snapshot.content)
        if self._bytes >= BATCH_BYTES or len(self._batch) >= BATCH_SNAPSHOTS:
            self._flush()

    def skip(self, path: str, problem: str) -> None:
        self.skipped[Skipped(path, f"{path}: {problem}")] = None

    def refuse(self, snapshot: Snapshot, reason: str) -> None:
        self.refused.add(snapshot.path)
        self.skipped[Skipped(snapshot.path, reason)] = None

    def added(self, removed: int) -> AddResult:
        return AddResult(
            len(self.created),
            len(self.read - self.created - self.refused),
            list(self.skipped),
            removed or None,
            dict(self.reader.unknown_rows) or None,
        )

    def _flush(self) -> None:
        batch, self._batch, self._bytes = self._batch, [], 0
        self._store(batch)
