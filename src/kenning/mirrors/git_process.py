"""Start `git`. No other module does, so every call finds its repository in the same way."""

import os
import subprocess
from collections.abc import Mapping

#: In a hook of Git's own, these would point at some other repository or index.
_AIMING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE")


def run_git(
    folder: str | None,
    *arguments: str,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run Git on the repository that `folder` is in, whatever its exit status.

    Raises `OSError` if it can't start, which is a `TimeoutError` after `timeout` seconds.
    """
    environment = {name: value for name, value in os.environ.items() if name not in _AIMING}
    try:
        return subprocess.run(
            # A repository's own settings could name a command to run as its monitor.
            ["git", "-c", "core.fsmonitor=false", *arguments],
            cwd=folder,
            env={**environment, **(variables or {})},
            input=stdin,
            capture_output=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
