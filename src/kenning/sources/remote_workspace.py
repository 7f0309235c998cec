"""A workspace with a project's files, whose store is on a server.

Whatever reads files for a store asks it only how far each transcript has been read, and hands it
snapshots. So the same code serves here, and secrets are masked before anything leaves.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from kenning.model.entities import Bookmark
from kenning.store.view import View
from kenning.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kenning.sources.intake import Taken
    from kenning.sources.snapshot import Snapshot

Action = Literal["add", "source_add", "capture", "backfill"]


class RemoteWorkspace(Workspace, ABC):
    @abstractmethod
    def describe(self) -> str:
        """The server, and what may be done there. Raises if it refuses or can't be reached."""

    @abstractmethod
    def bookmarks(self, file: str) -> Mapping[str, Bookmark | None]:
        """Those of a file, or of each conversation in it. Empty if the store has nothing of it."""

    @abstractmethod
    def send(
        self,
        action: Action,
        target: str,
        snapshots: Sequence["Snapshot"],
        *,
        allows_secrets: bool = False,
    ) -> list["Taken | None"]:
        """None stands for one that was erased, or that another process has just taken."""


#: What knows how far transcripts have been read.
Holder = View | RemoteWorkspace


def holder_for(workspace: Workspace) -> Holder:
    return workspace if isinstance(workspace, RemoteWorkspace) else workspace.view
