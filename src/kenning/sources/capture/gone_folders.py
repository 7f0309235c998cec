"""Tell whether a folder that is gone was this project: a removed worktree, or its earlier name."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from kenning.model.errors import KenningError
from kenning.model.limits import MEBIBYTE
from kenning.sources.git.repository import Repository
from kenning.sources.transcripts.file import File

#: The commit that was checked out, in the header of a Codex or Copilot log.
_HEAD = re.compile(r'"(?:commit_hash|headCommit)": ?"([0-9a-f]{40,64})"')
_REMOTE = re.compile(r'"(?:repository_url|repository)": ?"([^"\\]+)"')
_BRANCH = re.compile(r'"(?:gitBranch|branch)": ?"([^"\\]+)"')
#: What `git commit` prints: a short hash, and a subject, whose plain start is enough.
_COMMITTED = re.compile(
    rb"\[[\w./-]{1,200} (?:\(root-commit\) )?([0-9a-f]{7,40})\] ([\w :(),.-]{0,40})"
)
_USUAL_BRANCHES = {"HEAD", "main", "master", "trunk", "dev", "develop", "development", "staging"}


class ProjectTraces:
    """The evidence that the repository at `home` has of where it was worked on."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._repository = Repository(home)

    def was_at(self, folder: str, transcripts: Iterable[str]) -> bool:
        """Judge a gone folder by the transcripts that began in it. A name alone isn't enough."""
        parent, name = os.path.split(self._home)
        if re.match(re.escape(self._home) + r"[._-]+worktrees[/\\]", folder):
            return True
        commits: dict[str, str] = {}
        branches: set[str] = set()
        for path in transcripts:
            with suppress(OSError, KenningError):
                file = File(path, path, lambda *_: None)
                remote = _REMOTE.search(file.start)
                if remote and _owner_and_name(remote[1]) not in self._remotes:
                    return False  # a fork, or another project from the same template
                named = set(_BRANCH.findall(file.start)[:1]) - {"HEAD"}
                branches |= named - _USUAL_BRANCHES
                if checked_out := _HEAD.search(file.start):
                    commits[checked_out[1]] = ""
                elif named:
                    commits |= _made_in(file)
        is_beside = re.match(re.escape(os.path.join(parent, name)) + "[._-]", folder)
        if is_beside or name in os.path.dirname(folder).split(os.sep):
            # Unrelated projects share branch names, so the folder must be named for the branch.
            own = {branch for branch in branches if folder.endswith(branch.rpartition("/")[2])}
            if own and own & self._branches:
                return True
        return bool(commits) and self._has_any(commits)

    @cached_property
    def _branches(self) -> set[str]:
        return set(
            self._repository.ask_lines("for-each-ref", "--format=%(refname:short)", "refs/heads")
        )

    @cached_property
    def _remotes(self) -> set[str]:
        remotes = self._repository.ask_lines("config", "--get-regexp", r"^remote\..*\.url$")
        return {_owner_and_name(line.partition(" ")[2]) for line in remotes}

    def _has_any(self, commits: dict[str, str]) -> bool:
        """Look for commits by hash and subject, since a short hash may match by chance."""
        question = "".join(f"{commit} {subject}\n" for commit, subject in commits.items())
        check = "--batch-check=%(objecttype) %(objectname) %(rest)"
        for line in self._repository.ask_lines("cat-file", check, stdin=question):
            if line.startswith("commit "):
                _, commit, subject = line.split(" ", 2)
                content = self._repository.ask("cat-file", "commit", commit)
                if content.partition(b"\n\n")[2].startswith(subject.rstrip().encode()):
                    return True
        return False


def _owner_and_name(url: str) -> str:
    """The end of a remote's URL, which is the same over SSH and HTTPS."""
    return "/".join(re.split("[/:]", url.rstrip("/").removesuffix(".git").lower())[-2:])


def _made_in(file: File) -> dict[str, str]:
    """The commits that a transcript shows being made: each short hash, with its subject's start."""
    commits = {}
    with file.open() as opened:
        while chunk := opened.read(MEBIBYTE) + opened.readline(MEBIBYTE):
            for commit, subject in _COMMITTED.findall(chunk):
                commits[commit.decode()] = subject.decode()
    return commits
