"""Start `git`. No other module does, so every call finds its repository in the same way."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress

#: In a hook of Git's own, these would point at some other repository or index.
_AIMING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_NAMESPACE")
#: A repository's own settings must not start programs, fetch, or change the form of the output.
_READING = (
    *("--no-optional-locks", "--literal-pathspecs", "-c", "protocol.allow=never"),
    *("-c", "core.quotePath=false", "-c", "log.follow=false", "-c", "log.showRoot=true"),
)


def read_git(
    folder: str, *arguments: str, stdin: bytes, timeout: float
) -> subprocess.CompletedProcess[bytes]:
    """Run a command that only reads: it takes no lock, and fetches nothing into a partial clone."""
    no_fetch = {"GIT_NO_LAZY_FETCH": "1"}
    return run_git(folder, *_READING, *arguments, stdin=stdin, variables=no_fetch, timeout=timeout)


def run_git(
    folder: str | None,
    *arguments: str,
    stdin: bytes = b"",
    variables: Mapping[str, str] | None = None,
    timeout: float | None = None,
    without_terminal: bool = False,
) -> subprocess.CompletedProcess[bytes]:
    """Run Git on the repository that `folder` is in, whatever its exit status.

    Raises `OSError` if it can't start, which is a `TimeoutError` after `timeout` seconds.
    """
    environment = {name: value for name, value in os.environ.items() if name not in _AIMING}
    with subprocess.Popen(
        # A repository's own settings could name a command to run as its monitor.
        ["git", "-c", "core.fsmonitor=false", *arguments],
        cwd=folder,
        env={**environment, **(variables or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=without_terminal,
    ) as process:
        try:
            output, errors = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            if without_terminal:
                _kill_descendants(process.pid)
            process.kill()
            raise TimeoutError from None
        except BaseException:
            process.kill()
            raise
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)


def _kill_descendants(pid: int) -> None:
    """End what Git has started, such as an `ssh` that would wait for ever."""
    import psutil

    with suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
