"""Let a worktree share the revisions of files that another worktree added, copy-on-write.

A checkout without a revision of a path sees the newest one, so an identical file needs no record.
One `Root` says that the worktree relies on that within a folder. Before a newer revision hides the
shared one, `copies_for_sharers` gives the worktree a copy of its own.
"""

import os
from collections.abc import Sequence

from kenning.commit.change import change
from kenning.model.entities import Revision, Root
from kenning.model.identity import sha256
from kenning.model.log import LIVE
from kenning.store import log, sources
from kenning.store.view import View
from kenning.workspace.workspace import Workspace


def is_under(path: str, folders: Sequence[str]) -> bool:
    prefixes = tuple(folder.rstrip("/") + "/" for folder in folders)
    return path.startswith(prefixes) or ("./" in prefixes and not os.path.isabs(path))


class Sharers:
    """The worktrees that share other worktrees' revisions."""

    def __init__(self, view: View) -> None:
        self._folders: dict[int, list[str]] = {}
        for root in view.find(Root):
            if root.sharer is not None:
                self._folders.setdefault(root.sharer, []).append(root.path)

    def __bool__(self) -> bool:
        return bool(self._folders)

    def relying_on(self, revisions: Sequence[Revision]) -> list[int]:
        """Given all of a path's revisions, list the worktrees that share the newest."""
        owners = {revision.checkout for revision in revisions}
        return [
            checkout
            for checkout, folders in self._folders.items()
            if checkout not in owners and is_under(revisions[0].path, folders)
        ]


def newest(revisions: Sequence[Revision]) -> Revision:
    return max(revisions, key=lambda revision: (revision.number, revision.checkout))


def copies_for_sharers(view: View, sharers: Sharers, coming: Revision) -> list[Revision]:
    """The revisions that keep each other worktree's view of a path as it is, despite `coming`."""
    revisions = view.find(Revision, path=coming.path) if sharers else []
    if not revisions:
        return []
    shared = newest(revisions)
    if shared.bookmark or (shared.source_id, shared.is_gone) == (coming.source_id, coming.is_gone):
        return []
    others = set(sharers.relying_on(revisions)) - {coming.checkout}
    return [shared._replace(checkout=checkout) for checkout in sorted(others)]


class SharedFiles:
    """The files in some folders that this worktree can share, if its own are identical."""

    def __init__(self, workspace: Workspace, folders: Sequence[str], target: str) -> None:
        self._files: dict[str, tuple[int, str]] = {}
        view, checkout = workspace.view, workspace.location.checkout
        folders = [folder for folder in folders if not os.path.isabs(folder)]
        if not folders or view.layer != LIVE or not sources.has_others_files(view):
            return
        # What is read under the lock that records the sharing is what later writers will copy.
        with workspace.writing():
            files = sources.others_files(view)
            for layer in log.open_layers(view.database):  # a draft has made its copies already
                for staged in view.of_layer(layer).find(Revision, layer=layer):
                    files.pop(staged.path, None)
            roots = [
                Root.shared_by(checkout, folder)
                for folder in dict.fromkeys(folders)
                if any(is_under(path, [folder]) for path in files)
            ]
            if changes := [change(None, root) for root in roots if not view.get(Root, root.id)]:
                workspace.commit("add", target, changes, detail={"files": 0})
        if "." not in folders:
            files = {path: file for path, file in files.items() if is_under(path, folders)}
        self._files = files

    def has(self, path: str, on_disk: str) -> bool:
        """Whether the file holds exactly the bytes of the source that it would share."""
        if path not in self._files:
            return False
        size, content_hash = self._files[path]
        try:
            if os.stat(on_disk).st_size != size:  # which also keeps a pipe from being opened
                return False
            with open(on_disk, "rb", buffering=0) as file:
                return sha256(file.read()) == content_hash
        except OSError:
            return False
