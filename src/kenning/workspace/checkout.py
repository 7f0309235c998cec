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
    #: It is a submodule's main checkout.
    is_submodule: bool = False
    #: It is a linked worktree, and its repository is no longer at `common`.
    is_orphaned: bool = False

    @property
    def main(self) -> str:
        """The main checkout, or the repository itself if that doesn't say where one is."""
        if os.path.basename(self.common) == ".git":
            return os.path.dirname(self.common)
        return _configured_work_tree(self.common) or self.common

    @property
    def own(self) -> str:
        """The Git folder of this worktree alone."""
        return os.path.join(self.common, "worktrees", self.name) if self.name else self.common

    @property
    def is_clone(self) -> bool:
        """Whether `git clone` made it, going by the first entry in its reflog."""
        if self._has_reftable:
            entries = self._git("reflog", "show", "--format=%gs", "main-worktree/HEAD")
            return entries.rpartition("\n")[2].startswith("clone: ")
        try:
            with open(os.path.join(self.common, "logs", "HEAD"), "rb") as file:
                return b"\tclone: " in file.readline()
        except OSError:
            return False

    @property
    def branch(self) -> str | None:
        """The branch that is checked out, or None if HEAD is detached."""
        if self._has_reftable:
            return self._git("symbolic-ref", "--quiet", "HEAD").partition("refs/heads/")[2] or None
        try:
            with open(os.path.join(self.own, "HEAD"), "rb") as file:
                head = file.readline().decode(errors="replace").strip()
        except OSError:
            return None
        return head.partition("refs/heads/")[2] or None

    @property
    def _has_reftable(self) -> bool:
        """Whether refs and reflogs are in binary tables, and the file HEAD is only a dummy."""
        return os.path.isdir(os.path.join(self.common, "reftable"))

    def _git(self, *arguments: str) -> str:
        """Return a command's output, which is empty if it fails."""
        from kenning.mirrors.git_process import run_git

        try:
            done = run_git(self.top, *arguments)
        except OSError:
            return ""
        return done.stdout.decode(errors="replace").strip()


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
            return Checkout(top, own, is_submodule=_is_submodule_folder(own))
    return None


def _is_submodule_folder(git_folder: str) -> bool:
    """Whether a Git folder lies under `modules` in another, as `--separate-git-dir` ones don't."""
    return (
        any(
            os.path.basename(folder) == "modules"
            and os.path.exists(os.path.join(os.path.dirname(folder), "HEAD"))
            for folder in ancestors(os.path.dirname(git_folder))
        )
        or f"{os.sep}.git{os.sep}modules{os.sep}" in git_folder
    )


def _configured_work_tree(git_folder: str) -> str | None:
    """Read `core.worktree`, by which a submodule's Git folder names its main checkout."""
    for name in ("config.worktree", "config"):
        try:
            with open(os.path.join(git_folder, name), "rb") as file:
                settings = [os.fsdecode(line).partition("=") for line in file]
        except OSError:
            continue
        for key, _, value in settings:
            if key.strip() == "worktree":
                top = os.path.realpath(os.path.join(git_folder, value.strip().strip('"')))
                if _pointer(os.path.join(top, ".git"), "gitdir:") == git_folder:
                    return top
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
