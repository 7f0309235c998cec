"""The part of `add` that is the same for every store: walk, read, batch, and count outcomes."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

from kenning.mirrors.walk import WalkedFile, walk
from kenning.model.errors import RefusedError
from kenning.model.source_store import Snapshot
from kenning.sources.capture.places import is_host_note
from kenning.sources.documents.conversion import missing_extra_note
from kenning.sources.intake import BATCH_BYTES, BATCH_SNAPSHOTS
from kenning.sources.local_store import source_store
from kenning.sources.reading import snapshots
from kenning.sources.skipping import Skipped, skipping
from kenning.sources.transcripts.chat import messages_in_array
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.runs import Reader
from kenning.text.encoding import decode
from kenning.workspace.checkout import ancestors, find_checkout
from kenning.workspace.location import is_inside
from kenning.workspace.presence import agent_sign
from kenning.workspace.workspace import Workspace

#: Each snapshot with the name of its file, which may hold several conversations.
Batch = list[tuple[str, Snapshot]]


class TranscriptTrust:
    """Decides whether to believe an added transcript that says a person typed a turn.

    Anyone can write such a file, so it is believed only if the user or their script chose it.
    `named` has the paths on disk that `add` was given.
    """

    def __init__(self, workspace: Workspace, named: Collection[str]) -> None:
        self._workspace = workspace
        self._named = {os.path.realpath(path) for path in named}
        self._is_in_repository = cache(_is_in_repository)

    def believes(self, path: str) -> bool:
        if self._is_run_by_agent:
            return False
        path, root = os.path.realpath(path), self._workspace.location.root
        is_projects = self._workspace.location.scope == "project" and root and is_inside(path, root)
        if is_projects and path not in self._named:
            return False
        return not (self._is_in_repository(os.path.dirname(path)) and _is_tracked_by_git(path))

    @cached_property
    def _is_run_by_agent(self) -> bool:
        return self._workspace.caller.interface == "mcp" or agent_sign() is not None


def _is_in_repository(folder: str) -> bool:
    return any(os.path.exists(os.path.join(above, ".git")) for above in ancestors(folder))


def _is_tracked_by_git(path: str) -> bool:
    """Whether Git tracks a file, which may then have come from anyone who can commit."""
    from kenning.mirrors.git_process import run_git

    folder, name = os.path.split(path)
    arguments = ["--literal-pathspecs", "ls-files", "--error-unmatch", "--", name]
    with suppress(OSError):
        # Status 1 says that it isn't tracked. Any other failure leaves that unknown.
        return run_git(folder, *arguments).returncode != 1
    return True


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


class BatchedAdd(ABC):
    """One run of `add`. A subclass commits each batch, or sends it to a server.

    `paths` are as the caller typed them, and `named` has what to read, as the store names it.
    """

    def __init__(self, workspace: Workspace, paths: Sequence[str], named: Sequence[str]) -> None:
        self.workspace, self.location = workspace, workspace.location
        self.target = " ".join(paths) or "everything added before"
        self.read: set[str] = set()
        self.created: set[str] = set()
        #: Files in which another process has read on. They are read again from where it stopped.
        self.overtaken: set[str] = set()
        #: The paths of refused snapshots. The runs that follow one don't fit, and never will.
        self.refused: set[str] = set()
        # Hosts' notes are refreshed by capture, which takes only this project's part of them.
        named = [path for path in named if paths or not is_host_note(path)]
        self._places = list(map(self.location.on_disk, named))
        self._named = set(self._places)
        self._reader = Reader(believes=TranscriptTrust(workspace, self._places).believes)
        self._skipped: dict[Skipped, None] = {}
        #: Documents whose reader isn't installed, which are reported together.
        self._need_extra: list[str] = []
        self._tracked = cache(self.location.tracked)

    @abstractmethod
    def is_store_file(self, on_disk: str, path: str) -> bool: ...

    def is_shared(self, on_disk: str, path: str) -> bool:
        """Whether another worktree has added this very file, so that there is nothing to read."""
        return False

    @abstractmethod
    def new_snapshots(self, file: File) -> Iterator[Snapshot]:
        """Those of `snapshots(file)` that the store may lack."""

    @abstractmethod
    def store(self, batch: Batch) -> None:
        """Store a batch, and note each snapshot's outcome. The last batch may be empty."""

    def run(self, when_long: Callable[[], None] = lambda: None) -> None:
        """Read and store everything. `when_long` is called before each batch that is full."""
        files = list(dict.fromkeys(found for place in self._places for found in _files_at(place)))
        while True:
            batch: Batch = []
            size = 0
            for done, found in enumerate(files):
                self.workspace.caller.progress(done, len(files), found.path)
                for path, snapshot in self._read(found):
                    batch.append((path, snapshot))
                    size += len(snapshot.content)
                    if size >= BATCH_BYTES or len(batch) >= BATCH_SNAPSHOTS:
                        when_long()
                        self.store(batch)
                        batch, size = [], 0
            self.store(batch)
            if not self.overtaken:
                return
            files = [WalkedFile(self.location.on_disk(path)) for path in sorted(self.overtaken)]
            self.overtaken.clear()

    def snapshots(self, file: File) -> Iterator[Snapshot]:
        for snapshot in snapshots(source_store(self.workspace), file, self._reader):
            _warn_of_unknown_format(self.workspace, snapshot)
            yield snapshot

    def refuse(self, snapshot: Snapshot, reason: str) -> None:
        self.refused.add(snapshot.path)
        self._skipped[Skipped(snapshot.path, reason)] = None

    def was_added(self, path: str) -> bool:
        """Whether a path is a folder, or a file that was read and not refused."""
        is_found = path in self.read or os.path.isdir(self.location.on_disk(path))
        return is_found and path not in self.refused

    def result(self, removed: int) -> AddResult:
        skipped = list(self._skipped)
        if self._need_extra:
            skipped.append(Skipped(self._need_extra[0], missing_extra_note(self._need_extra)))
        return AddResult(
            len(self.created),
            len(self.read - self.created - self.refused),
            skipped,
            removed or None,
            dict(self._reader.unknown_rows) or None,
        )

    def _read(self, found: WalkedFile) -> Iterator[tuple[str, Snapshot]]:
        root = self.location.root
        folder, name = os.path.split(found.path)  # a symbolic link keeps its own name
        path = "." if found.path == root else f"{self._tracked(folder)}/{name}".removeprefix("./")
        is_store_file = self.is_store_file(found.path, path)
        if problem := "it is part of the store" if is_store_file else found.problem:
            self._skipped[Skipped(path, f"{path}: {problem}")] = None
            return
        if self.is_shared(found.path, path):
            self.read.add(path)
            return
        with skipping(path, self._skipped) as report:
            folders = [root or self.workspace.caller.folder]
            file = File(found.path, path, report, folders, is_named=found.path in self._named)
            try:
                yield from ((path, snapshot) for snapshot in self.new_snapshots(file))
                self.read.add(path)
            except RefusedError as error:
                if error.code != "extra_missing":
                    raise
                self._need_extra.append(path)


def _files_at(path: str) -> list[WalkedFile]:
    """The files at or under a path. A `.git` folder counts as one file, of commit messages."""
    if os.path.basename(path) == ".git" and os.path.isfile(path):  # it points to the folder
        checkout = find_checkout(os.path.dirname(path))
        path = checkout.common if checkout else path
    is_repository = all(os.path.exists(os.path.join(path, name)) for name in ("HEAD", "objects"))
    return [WalkedFile(path)] if is_repository else walk(path)


def _warn_of_unknown_format(workspace: Workspace, snapshot: Snapshot) -> None:
    if snapshot.format == "conversation":
        return
    name = snapshot.path.lower()
    if name.endswith((".jsonl", ".ndjson")):
        workspace.warnings.append(
            f"{snapshot.path} is in an unknown format, so it is stored as text, not as turns"
        )
    elif name.endswith(".json") and messages_in_array(decode(snapshot.content).text):
        workspace.warnings.append(
            f"{snapshot.path} looks like a chat, but is stored as text. To have it read as turns,"
            " name the file itself to `kenning add`"
        )
