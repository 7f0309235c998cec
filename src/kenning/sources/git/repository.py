"""Run `git` to read a repository's history."""

import os
import re
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from kenning.mirrors.git_process import run_git
from kenning.model.commits import ID_LENGTH
from kenning.model.errors import InvalidError
from kenning.text.encoding import decode_leniently
from kenning.workspace.checkout import find_checkout

_OPTIONS = ("--no-optional-locks", "--literal-pathspecs")
#: A repository's own settings must not start programs, or change the form of the output.
LOG = (
    *("-c", "log.showRoot=true", "-c", "log.follow=false", "-c", "diff.relative=false", "log"),
    *("--no-show-signature", "--no-renames", "--no-color", "--name-only", "-z", "--encoding=UTF-8"),
)
_FORMAT = "--format=%x00%x00%H%x00%aN%x00%aI%x00%cI%x00%B"
#: Entire keeps its checkpoints on these branches.
_CHECKPOINT_BRANCHES = "entire/*"


class Commit(NamedTuple):
    hash: str
    author: str
    authored_at: str
    committed_at: str
    message: str
    files: list[str]


class Repository:
    """A repository, read from within a work tree so that Git applies `safe.directory`."""

    def __init__(self, folder: str, name: str = "", deadline: float | None = None) -> None:
        self._folder = folder
        self._name = name or folder
        self._deadline = deadline

    @classmethod
    def with_git_folder(
        cls, path: str, name: str, folders: Collection[str], deadline: float | None = None
    ) -> "Repository":
        """Open a Git folder from its work tree, which is its parent or one of `folders`.

        A lone folder comes first, since it is the caller's worktree, whose HEAD may be detached.
        """
        parent = os.path.dirname(path)
        for folder in (*folders, parent) if len(folders) == 1 else (parent, *sorted(folders)):
            checkout = find_checkout(folder)
            if checkout and os.path.realpath(checkout.common) == os.path.realpath(path):
                return cls(checkout.top, name, deadline)
        return cls(path, name, deadline)

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Return a command's output. Raises `TimeoutError` at the deadline."""
        left = None if self._deadline is None else self._deadline - time.monotonic()
        done = run_git(self._folder, *_OPTIONS, *arguments, stdin=stdin, timeout=left)
        if done.returncode:
            reason = " ".join(decode_leniently(done.stderr).split())
            raise InvalidError("invalid_input", f"git can't read {self._name}: {reason}")
        return done.stdout

    def ask(self, *arguments: str, stdin: str = "") -> bytes:
        """Return a command's output even if it fails. Nothing is fetched into a partial clone."""
        offline, variables = ("-c", "protocol.allow=never"), {"GIT_NO_LAZY_FETCH": "1"}
        with suppress(OSError):
            return run_git(
                self._folder, *offline, *arguments, stdin=stdin.encode(), variables=variables
            ).stdout
        return b""

    def ask_lines(self, *arguments: str, stdin: str = "") -> list[str]:
        return self.ask(*arguments, stdin=stdin).decode(errors="replace").splitlines()

    def present(self, commit_ids: Collection[str]) -> set[str]:
        """Select the commits that the repository has, on a branch or not."""
        asked = "".join(f"{name}\n" for name in commit_ids if re.fullmatch(r"[0-9a-f]+", name))
        if not asked:
            return set()
        found = self.run("cat-file", "--batch-check", stdin=asked.encode()).decode().splitlines()
        return {line[:ID_LENGTH] for line in found if " commit " in line}

    def unreachable(self, commit_ids: Collection[str]) -> set[str]:
        """Select the commits that no branch, remote branch, tag or worktree's HEAD reaches."""
        if not commit_ids:
            return set()
        asked = "".join(f"{commit_id}\n" for commit_id in commit_ids).encode()
        kept = ("--branches", "--remotes", "--tags", "--exclude=refs/*", "--all")
        found = self.run("rev-list", "--stdin", "--not", *kept, "--", stdin=asked).decode().split()
        return {commit_hash[:ID_LENGTH] for commit_hash in found}.intersection(commit_ids)

    def parents(self, limit: int | None = None) -> dict[str, list[str]]:
        """Map each commit of the local branches and of HEAD to its parents, newest first."""
        order = "--date-order" if limit is None else f"--max-count={limit}"
        excluded = (
            f"--exclude={name}" for name in (_CHECKPOINT_BRANCHES, *self._memory_branches())
        )
        tips = (*excluded, "--branches", "--ignore-missing", "HEAD", "--")
        lines = self.run("rev-list", "--parents", order, *tips).decode().splitlines()
        return {hashes[0]: hashes[1:] for hashes in map(str.split, lines)}

    def _memory_branches(self) -> list[str]:
        """List the branches that `sync` keeps, whatever they are called."""
        names = self.run("for-each-ref", "--format=%(refname:strip=2)", "refs/heads").splitlines()
        asked = b"".join(b"refs/heads/%b:FORMAT %b\n" % (name, name) for name in names)
        found = self.run("cat-file", "--batch=%(rest)", stdin=asked)
        return list(map(os.fsdecode, re.findall(rb"(?m)^(\S+)\nkenning memory \d", found)))

    def differing_files(self, one: str, other: str) -> set[str]:
        """List the files whose contents differ between two commits."""
        names = self.run("diff-tree", "-r", "--name-only", "--no-renames", "-z", one, other, "--")
        return set(decode_leniently(names).split("\0"))

    def commits(self, hashes: Sequence[str]) -> list[Commit]:
        """Read these commits, in the order given."""
        if not hashes:
            return []
        stdin = "\n".join(hashes).encode() + b"\n"
        output = self.run(*LOG, _FORMAT, "--no-walk=unsorted", "--stdin", stdin=stdin)
        commits = []
        for record in re.split(r"\0\0(?=[0-9a-f]{40,64}\0)", decode_leniently(output))[1:]:
            commit_hash, author, authored_at, committed_at, message, *paths = record.split("\0")
            files = [name for path in paths if (name := path.strip("\n"))]
            commits.append(Commit(commit_hash, author, authored_at, committed_at, message, files))
        return commits
