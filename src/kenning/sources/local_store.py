"""The `SourceStore` for a store that this process opens itself."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from kenning.model.conversation import Turn
from kenning.model.entities import Bookmark
from kenning.model.source_store import Action, Snapshot, SourceStore, Taken
from kenning.sources.intake import Intake
from kenning.store import sources
from kenning.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kenning.sources.git.file_dates import FileDates


def source_store(workspace: Workspace) -> SourceStore:
    """The store that takes the files which are read in this workspace."""
    return workspace.server or LocalStore(workspace)


class LocalStore:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.name = workspace.location.home or "global"

    @cached_property
    def _file_dates(self) -> "FileDates":
        from kenning.sources.git.file_dates import FileDates

        return FileDates(self._workspace.location)

    def has_file(self, file: str) -> bool:
        return sources.latest_within(self._workspace.view, file) is not None

    def bookmark(self, path: str) -> Bookmark | None:
        head = sources.head(self._workspace.view, path)
        return head.bookmark if head else None

    def commits(self) -> list[Turn]:
        from kenning.store.commits import stored_commits

        return stored_commits(self._workspace.view)

    def put(
        self,
        action: Action,
        target: str,
        snapshots: Sequence[Snapshot],
        *,
        allows_secrets: bool = False,
    ) -> list[Taken | None]:
        if not all(snapshot.bookmark for snapshot in snapshots):
            snapshots = self._file_dates.dated(snapshots)
        with self._workspace.writing():
            intake = Intake(self._workspace.view)
            take = intake.take if action == "source_add" else intake.try_take
            taken: list[Taken | None] = [take(snapshot) for snapshot in snapshots]
            new = new_among(snapshots, taken)
            detail: dict[str, object] = {"files": len(taken), "created": len(new)}
            if action != "source_add":
                detail = {"turns": sum(map(turns_in_run, new))}
            if intake.changes:
                self._workspace.commit(
                    action,
                    target,
                    intake.changes,
                    detail=detail,
                    waived=["secrets"] if allows_secrets else [],
                )
        return taken


def new_among(snapshots: Sequence[Snapshot], results: Sequence[Taken | None]) -> list[Snapshot]:
    """The snapshots that became new sources."""
    pairs = zip(snapshots, results, strict=True)
    return [snapshot for snapshot, taken in pairs if taken and taken.is_new]


def turns_in_run(run: Snapshot) -> int:
    return run.content.count(b"\n")
