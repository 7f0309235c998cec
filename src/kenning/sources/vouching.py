"""Decide whether to believe an added transcript when it says that a person typed a turn.

Anyone can write such a file. It is believed only if the user, or a script of theirs, chose it.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from kenning.workspace.location import is_inside
from kenning.workspace.presence import agent_sign
from kenning.workspace.workspace import Workspace


class Voucher:
    """For one run of `add`. `named` has the paths on disk that it was given."""

    def __init__(self, workspace: Workspace, named: Collection[str]) -> None:
        self._workspace = workspace
        self._named = {os.path.realpath(path) for path in named}

    def believes(self, path: str) -> bool:
        if self._is_run_by_agent:
            return False
        path, root = os.path.realpath(path), self._workspace.location.root
        is_projects = self._workspace.location.scope == "project" and root and is_inside(path, root)
        if is_projects and path not in self._named:
            return False
        return not _is_tracked_by_git(path)

    @cached_property
    def _is_run_by_agent(self) -> bool:
        return self._workspace.caller.door == "mcp" or agent_sign() is not None


def _is_tracked_by_git(path: str) -> bool:
    """Such a file may have come from anyone who can commit."""
    import subprocess
    from pathlib import Path

    file = Path(path)
    if not any((folder / ".git").exists() for folder in file.parents):
        return False
    options = ["--literal-pathspecs", "-c", "core.fsmonitor=false"]
    command = ["git", *options, "ls-files", "--error-unmatch", "--", file.name]
    with suppress(OSError):
        # Status 1 says that it isn't tracked. Any other failure leaves that unknown.
        return subprocess.run(command, cwd=file.parent, capture_output=True).returncode != 1
    return True
