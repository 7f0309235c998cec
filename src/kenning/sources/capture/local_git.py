"""Ask a repository questions without letting Git fetch what a partial clone lacks."""

import os
import subprocess


def git_output(folder: str, *arguments: str, stdin: str = "") -> bytes:
    """What Git prints when run in `folder`, even if it fails. Nothing if there is no Git."""
    command = ["git", "-c", "protocol.allow=never", "-C", folder, *arguments]
    environment = os.environ | {"GIT_NO_LAZY_FETCH": "1"}
    environment.pop("GIT_DIR", None)
    try:
        done = subprocess.run(command, input=stdin.encode(), capture_output=True, env=environment)
    except FileNotFoundError:
        return b""
    return done.stdout


def git_lines(folder: str, *arguments: str, stdin: str = "") -> list[str]:
    return git_output(folder, *arguments, stdin=stdin).decode(errors="replace").splitlines()
