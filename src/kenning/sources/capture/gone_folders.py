"""Tell whether a folder that is gone was this project: a removed worktree, or its earlier name."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from kenning.model.errors import KenningError
from kenning.model.limits import MEBIBYTE
from kenning.sources.capture.local_git import git_lines
from kenning.sources.transcripts.file import File

#: The commit that was checked out, in the header of a Codex or Copilot log.
_HEAD = re.compile(r'"(?:commit_hash|headCommit)": ?"([0-9a-f]{40,64})"')
_BRANCH = re.compile(r'"(?:gitBranch|branch)": ?"([^"\\]+)"')
#: What `git commit` prints.
_COMMITTED = re.compile(rb"\[[\w./-]{1,200} (?:\(root-commit\) )?([0-9a-f]{7,40})\] ")
_USUAL_BRANCHES = {"HEAD", "main", "master", "trunk", "dev", "develop", "development", "staging"}


class Repository:
    """The evidence that the repository at `home` has of where it was worked on."""

    def __init__(self, home: str) -> None:
        self._home = home

    def was_at(self, folder: str, transcripts: Iterable[str]) -> bool:
        """Judge a gone folder by the transcripts that began in it. A name alone isn't enough."""
        parent, name = os.path.split(self._home)
        if re.match(re.escape(self._home) + r"[._-]+worktrees[/\\]", folder):
            return True
        commits: set[str] = set()
        branches: set[str] = set()
        for path in transcripts:
            with suppress(OSError, KenningError):
                file = File(path, path, lambda *_: None)
                named = set(_BRANCH.findall(file.start)[:1]) - {"HEAD"}
                branches |= named - _USUAL_BRANCHES
                commits.update(_HEAD.findall(file.start)[:1] or (_made_in(file) if named else ()))
        is_beside = re.match(re.escape(os.path.join(parent, name)) + "[._-]", folder)
        if branches and (is_beside or name in folder.split(os.sep)) and branches & self._branches:
            return True
        return bool(commits) and self._has_any(commits)

    @cached_property
    def _branches(self) -> set[str]:
        return set(git_lines(self._home, "for-each-ref", "--format=%(refname:short)", "refs/heads"))

    def _has_any(self, commits: set[str]) -> bool:
        question = "".join(f"{commit}\n" for commit in commits)
        kinds = git_lines(self._home, "cat-file", "--batch-check=%(objecttype)", stdin=question)
        return "commit" in kinds


def _made_in(file: File) -> set[str]:
    commits: set[str] = set()
    with file.open() as opened:
        while chunk := opened.read(MEBIBYTE) + opened.readline(MEBIBYTE):
            commits.update(map(bytes.decode, _COMMITTED.findall(chunk)))
    return commits
