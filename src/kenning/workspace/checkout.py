"""Find the Git checkout that a folder is in."""

import os
from collections.abc import Iterator

from kenning.model.records import NamedTuple


def ancestors(path: str) -> Iterator[str]:
    yield path
    while (parent := os.path.dirname(path)) != path:
        path = parent
        yield path


class Checkout(NamedTuple):
    top: str
    #: The Git folder that all of the repository's worktrees share.
    common: str
    #: What Git calls a linked worktree.
    name: str | None = None
    is_submodule: bool = False
    #: It is a linked worktree, and its repository is no longer at `common`.
    is_orphaned: bool = False

    @property
    def main(self) -> str:
        """The main checkout, or the repository itself if that is bare."""
        is_bare = os.path.basename(self.common) != ".git"
        return self.common if is_bare else os.path.dirname(self.common)

    @property
    def own(self) -> str:
        """The Git folder of this worktree alone."""
        return os.path.join(self.common, "worktrees", self.name) if self.name else self.common

    @property
    def is_clone(self) -> bool:
        """Whether `git clone` made it, going by the first entry in its reflog."""
        try:
            with open(os.path.join(self.common, "logs", "HEAD"), "rb") as file:
                return b"\tclone: " in file.readline()
        except OSError:
            return False


def find_checkout(start: str) -> Checkout | None:
    """Find the checkout from Git's files, as running `git` would cost more than a recall."""
    for top in ancestors(start):
        marker = os.path.join(top, ".git")
        if os.path.lexists(os.path.join(marker, "HEAD")):  # Codex's sandbox makes an empty `.git`
            return Checkout(top, marker)
        if own := _pointer(marker, "gitdir:"):
            if common := _pointer(os.path.join(own, "commondir"), ""):
                return Checkout(top, common, os.path.basename(own))
            worktrees, name = os.path.split(own)
            if os.path.basename(worktrees) == "worktrees" and not os.path.exists(own):
                return Checkout(top, os.path.dirname(worktrees), name, is_orphaned=True)
            return Checkout(top, own, is_submodule="modules" in own.split(os.sep))
    return None


def _pointer(path: str, prefix: str) -> str | None:
    try:
        with open(path, "rb") as file:
            target = os.fsdecode(file.readline()).strip()
    except OSError:
        return None
    if not target.startswith(prefix):
        return None
    return os.path.realpath(os.path.join(os.path.dirname(path), target[len(prefix) :].strip()))
