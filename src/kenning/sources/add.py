"""The `add` operation, which reads files, folders and transcripts into a local store."""

import os
from collections.abc import Iterator, Sequence

from kenning.commit.change import change
from kenning.mirrors.files import settled_stamp, stamp_of
from kenning.model.entities import Revision, Root, Source
from kenning.model.errors import RefusedError
from kenning.model.limits import check_not_blank
from kenning.model.source_store import Snapshot
from kenning.operation import Path, operation
from kenning.sources.batches import AddResult, Batch, BatchedAdd
from kenning.sources.documents.text_cache import note_stored
from kenning.sources.git.file_dates import FileDates
from kenning.sources.intake import Intake
from kenning.sources.shared_files import SharedFiles, is_under
from kenning.sources.skipping import left_out_text
from kenning.sources.transcripts.file import File
from kenning.store import sources
from kenning.text.parts import is_document
from kenning.workspace.indexer import indexing_aside
from kenning.workspace.workspace import Workspace


def _added_text(added: AddResult) -> str:
    lines = [
        f"{added.created} added, {added.duplicates} already known"
        + (f", {added.removed} gone" if added.removed else "")
    ]
    return "\n".join(lines + left_out_text(added.skipped, added.unknown_rows))


@operation("add", "batched", text=_added_text, is_located=False, effect="adds")
def add(workspace: Workspace, paths: Sequence[Path] | Path = ()) -> AddResult:
    """Add files, folders and agent transcripts, or refresh all that was added before.

    Folders are read as Git would read them, less hidden files and dependencies. A file that is
    binary, unreadable, too large or seems to hold a secret is skipped and named. In transcripts,
    secrets are masked. `.git` stands for the commit messages. An interrupted run keeps what it has
    finished.

    Args:
        paths: What to add. Without any, everything added before is read again.
    """
    assert isinstance(paths, tuple)
    check_any_exists(workspace, paths)
    workspace.database.check_writable()
    location = workspace.location
    tracked = sources.tracked_paths(workspace.view)
    if paths:
        named = [location.tracked(workspace.path(path)) for path in paths]
    else:
        named = sources.root_paths(workspace.view)
        # What was captured is left to capture, which takes only what its controls allow.
        others = [path for path in tracked if not is_under(path, named)]
        named += [path for path in others if not _is_captured(sources.head(workspace.view, path))]
        named = [path for path in named if os.path.lexists(location.on_disk(path))]
    folders = [path for path in named if os.path.isdir(location.on_disk(path))]
    emptied = [
        path for path in tracked if is_under(path, folders) and is_empty(location.on_disk(path))
    ]
    run = _LocalAdd(workspace, paths, named, folders, emptied)
    with indexing_aside(workspace) as start_indexer:
        run.run(when_long=start_indexer)
        run.correct_dates()
    return run.result(run.removed)


def _is_captured(head: Revision | None) -> bool:
    return bool(head and head.bookmark and head.bookmark.is_captured)


def is_empty(path: str) -> bool:
    """Whether a file is empty or gone."""
    try:
        return os.path.getsize(path) == 0
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)


def check_any_exists(workspace: Workspace, paths: Sequence[Path]) -> None:
    """Raise if none of the paths exists. One missing path among several is only skipped."""
    for path in paths:
        check_not_blank("a path", str(path))
    if paths and not any(os.path.exists(workspace.path(path)) for path in paths):
        os.stat(workspace.path(paths[0]))  # raises, naming the cause


class _LocalAdd(BatchedAdd):
    """`add` for a local store. Files are read without the write lock, and committed with it."""

    def __init__(
        self,
        workspace: Workspace,
        paths: Sequence[str],
        named: list[str],
        folders: list[str],
        emptied: list[str],
    ) -> None:
        super().__init__(workspace, paths, named)
        self.removed = 0
        self._roots = list(dict.fromkeys(named)) if paths else []
        self._emptied = emptied
        self._file_dates = FileDates(workspace.location)
        #: The stamps of the files in the batch that have been read to their end.
        self._stamps: dict[str, str] = {}
        self._shareable = SharedFiles(workspace, folders, self.target)
        self._shared: set[str] = set()

    def is_store_file(self, on_disk: str, path: str) -> bool:
        return self.location.owns(on_disk)

    def is_shared(self, on_disk: str, path: str) -> bool:
        if self._shareable.has(path, on_disk):
            self._shared.add(path)
        return path in self._shared

    def new_snapshots(self, file: File) -> Iterator[Snapshot]:
        if self.workspace.folder.holds(file.path):
            return  # it is recalled as a page already
        head = sources.latest_within(self.workspace.view, file.name)
        status = os.stat(file.path)
        outcome = self.workspace.local.outcome_of_adding(file.path, stamp_of(status))
        # A repository, or a database in use, changes while its stamp stays the same.
        is_live = os.path.isdir(file.path) or os.path.exists(file.path + "-wal")
        if head is None or outcome != _outcome(head) or is_live:
            for snapshot in self.snapshots(file):
                if is_document(file.name):
                    note_stored(self.location, file.name, settled_stamp(status), snapshot.content)
                yield snapshot
            self._stamps[file.name] = settled_stamp(status)

    def store(self, batch: Batch) -> None:
        workspace = self.workspace
        dated = self._file_dates.dated([snapshot for _, snapshot in batch])
        with workspace.writing():
            view = workspace.view
            intake = Intake(view)
            for (path, _), snapshot in zip(batch, dated, strict=True):
                if snapshot.path not in self.refused:
                    self._take(intake, path, snapshot)
            self.removed += sum(map(intake.retire, self._emptied))
            roots = [
                path for path in filter(self.was_added, self._roots) if not view.get(Root, path)
            ]
            if changes := intake.changes + [change(None, Root(path)) for path in roots]:
                files = len({path for path, _ in batch})
                workspace.commit("add", self.target, changes, detail={"files": files})
            outcomes = [
                (self.location.on_disk(path), stamp, _outcome(head))
                for path, stamp in self._stamps.items()
                if path not in self.overtaken and (head := sources.latest_within(view, path))
            ]
        workspace.local.set_outcomes(outcomes)
        self._stamps, self._emptied = {}, []

    def correct_dates(self) -> None:
        """Give unchanged files the date of their last commit, if they were stored without it."""
        workspace = self.workspace
        unchanged = sorted(self.read - self.created - self.refused - self._shared)
        if not (dates := self._file_dates.corrections(workspace.view, unchanged)):
            return
        with workspace.writing():
            changes = [
                change(source, source._replace(created_at=date))
                for source_id, date in dates.items()
                if (source := workspace.view.get(Source, source_id))
            ]
            if changes:
                workspace.commit("add", self.target, changes, detail={"files": len(changes)})

    def _take(self, intake: Intake, path: str, snapshot: Snapshot) -> None:
        try:
            if not intake.fits(snapshot):
                self.overtaken.add(path)
            elif intake.take(snapshot).is_new:
                self.created.add(path)
        except RefusedError as error:
            self.refuse(snapshot, error.message)


def _outcome(head: Revision) -> str:
    """Identify a path's newest revision. A file is skipped while this and its stamp hold."""
    outcome = f"{head.number} {head.observed_at}"
    # An earlier version stored notebooks as JSON, so what it recorded for them must not match.
    return f"{outcome} as text" if is_document(head.path) else outcome
