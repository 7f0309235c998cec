"""`add`: files, folders and transcripts, in batches."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from kenning.commit.change import change
from kenning.mirrors.files import settled_stamp, stamp_of
from kenning.mirrors.walk import WalkedFile, walk
from kenning.model.entities import Revision, Root
from kenning.model.errors import RefusedError
from kenning.model.limits import check_not_blank
from kenning.operation import Path, operation
from kenning.sources.batches import AddResult, Batch, Batches
from kenning.sources.indexer import indexing_aside
from kenning.sources.intake import Intake
from kenning.sources.reading import snapshots
from kenning.sources.skipping import left_out_text, skipping
from kenning.sources.snapshot import Snapshot
from kenning.sources.transcripts.chat import is_chat_in_one_value
from kenning.sources.transcripts.file import File
from kenning.store import sources
from kenning.text.encoding import decode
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
        named = [root.id for root in workspace.view.find(Root)]
        # What was captured is left to capture, which takes only what its controls allow.
        others = [path for path in tracked if not is_under(path, named)]
        named += [path for path in others if not _is_captured(sources.head(workspace.view, path))]
        named = [path for path in named if os.path.lexists(location.on_disk(path))]
    folders = [path for path in named if os.path.isdir(location.on_disk(path))]
    emptied = [
        path for path in tracked if is_under(path, folders) and is_empty(location.on_disk(path))
    ]
    run = _Run(workspace, paths, named, emptied)
    files = dict.fromkeys(found for path in named for found in files_at(location.on_disk(path)))
    with indexing_aside(workspace):
        return run.add(list(files))


def files_at(path: str) -> list[WalkedFile]:
    """A repository's own folder stands for its commits."""
    is_repository = all(os.path.exists(os.path.join(path, name)) for name in ("HEAD", "objects"))
    return [WalkedFile(path)] if is_repository else walk(path)


def name_of(found: WalkedFile, root: str | None, tracked: Callable[[str], str]) -> str:
    """A link keeps its own name."""
    folder, name = os.path.split(found.path)
    return "." if found.path == root else f"{tracked(folder)}/{name}".removeprefix("./")


def warn_of_unknown_format(workspace: Workspace, snapshot: Snapshot) -> None:
    if snapshot.format == "conversation":
        return
    name = snapshot.path.lower()
    if name.endswith((".jsonl", ".ndjson")):
        workspace.warnings.append(
            f"{snapshot.path} is in an unknown format, so it is stored as text, not as turns"
        )
    elif name.endswith(".json") and is_chat_in_one_value(decode(snapshot.content).text):
        workspace.warnings.append(
            f"{snapshot.path} looks like a chat, but is stored as text. To have it read as turns,"
            " save it as JSON Lines, with one message a line"
        )


def _is_captured(head: Revision | None) -> bool:
    return bool(head and head.bookmark and head.bookmark.is_captured)


def is_under(path: str, folders: Sequence[str]) -> bool:
    prefixes = tuple(folder.rstrip("/") + "/" for folder in folders)
    return path.startswith(prefixes) or ("./" in prefixes and not os.path.isabs(path))


def is_empty(path: str) -> bool:
    try:
        return os.path.getsize(path) == 0
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)


def check_any_exists(workspace: Workspace, paths: Sequence[Path]) -> None:
    """One missing path among several is skipped, but a run with nothing to read has failed."""
    for path in paths:
        check_not_blank("a path", str(path))
    if paths and not any(os.path.exists(workspace.path(path)) for path in paths):
        os.stat(workspace.path(paths[0]))  # raises, naming the cause


class _Run:
    """One `add`. Files are read without the lock, and only committed with it."""

    def __init__(
        self, workspace: Workspace, paths: Sequence[str], named: list[str], emptied: list[str]
    ) -> None:
        self._workspace = workspace
        self._target = " ".join(paths) or "everything added before"
        self._named = named if paths else []
        self._emptied = emptied
        self._removed = 0
        self._tracked = cache(workspace.location.tracked)
        self._batches = Batches(
            workspace, self._commit, list(map(workspace.location.on_disk, named))
        )
        #: The stamps of the files in the batch that have been read to their end.
        self._stamps: dict[str, str] = {}

    def add(self, files: Sequence[WalkedFile]) -> AddResult:
        self._batches.run(files, self._add_file)
        return self._batches.added(self._removed)

    def _add_file(self, found: WalkedFile) -> None:
        location = self._workspace.location
        path = name_of(found, location.root, self._tracked)
        problem = found.problem
        if location.owns(found.path):
            problem = "it is part of the store"
        if problem:
            self._batches.skip(path, problem)
            return
        if self._workspace.folder.holds(found.path):
            self._batches.read.add(path)  # it is recalled as a page already
            return
        for snapshot in self._snapshots(found.path, path):
            self._batches.put(path, snapshot)

    def _snapshots(self, on_disk: str, path: str) -> Iterator[Snapshot]:
        workspace = self._workspace
        head = sources.latest_within(workspace.view, path)
        with skipping(path, self._batches.skipped) as report:
            status = os.stat(on_disk)
            outcome = workspace.local.outcome_of_adding(on_disk, stamp_of(status))
            # A repository, or a database in use, changes while its stamp stays the same.
            is_live = os.path.isdir(on_disk) or os.path.exists(on_disk + "-wal")
            if head is None or outcome != _outcome(head) or is_live:
                file = File(
                    on_disk, path, report, [workspace.location.root or workspace.caller.folder]
                )
                for snapshot in snapshots(workspace.view, file, self._batches.reader):
                    warn_of_unknown_format(workspace, snapshot)
                    yield snapshot
                self._stamps[path] = settled_stamp(status)
            self._batches.read.add(path)

    def _commit(self, batch: Batch) -> None:
        workspace = self._workspace
        with workspace.writing():
            intake = Intake(workspace.view)
            for path, snapshot in batch:
                self._take(intake, path, snapshot)
            self._removed += sum(map(intake.retire, self._emptied))
            roots = [Root(path) for path in dict.fromkeys(self._named) if self._is_new_root(path)]
            if changes := intake.changes + [change(None, root) for root in roots]:
                files = len({path for path, _ in batch})
                workspace.commit("add", self._target, changes, detail={"files": files})
            outcomes = [
                (workspace.location.on_disk(path), stamp, _outcome(head))
                for path, stamp in self._stamps.items()
                if path not in self._batches.overtaken
                and (head := sources.latest_within(workspace.view, path))
            ]
        workspace.local.set_outcomes(outcomes)
        self._stamps, self._emptied = {}, []

    def _take(self, intake: Intake, path: str, snapshot: Snapshot) -> None:
        """`path` is the file's, which may hold several conversations."""
        try:
            if snapshot.path in self._batches.refused:
                return
            if not intake.fits(snapshot):
                self._batches.overtaken.add(path)
            elif intake.take(snapshot).is_new:
                self._batches.created.add(path)
        except RefusedError as error:
            self._batches.refuse(snapshot, error.message)

    def _is_new_root(self, path: str) -> bool:
        is_added = path in self._batches.read or os.path.isdir(
            self._workspace.location.on_disk(path)
        )
        is_added = is_added and path not in self._batches.refused
        return is_added and self._workspace.view.get(Root, path) is None


def _outcome(head: Revision) -> str:
    """A file needn't be read again while its stamp and this are both unchanged."""
    return f"{head.number} {head.observed_at}"
