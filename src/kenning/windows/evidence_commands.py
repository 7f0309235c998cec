"""Run a command that the host declared, so that its result is witnessed and not just reported."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from typing import NamedTuple

from kenning.model.errors import WindowError
from kenning.operation.processes import kill_with_children
from kenning.text.command_lines import split_command
from kenning.text.secrets import mask_secrets

#: The exit status that `timeout` uses.
TIMED_OUT = 124

_TAIL_BYTES = 2000
#: Extra output that is scanned, so that a secret which the tail cuts in two is still masked.
_MARGIN_BYTES = 20_000


class CommandRun(NamedTuple):
    exit_code: int
    printed_hash: str
    printed_bytes: int
    tail: str


def words_of(command: str) -> list[str]:
    """Split a command into arguments. No shell reads it, so a role's text can't get into it."""
    try:
        words = split_command(command)
    except ValueError:
        words = []
    if not words:
        message = f"{command!r} is no command line"
        raise WindowError("bad_argument", message, hint="Give NAME=COMMAND, with quotes in pairs.")
    return words


def run(command: str, folder: str, given: str, seconds: int) -> CommandRun:
    """Run a command on `given`. It uses files, since a stray child could hold a pipe open."""
    program, *arguments = words_of(command)
    executable = program if os.path.dirname(program) else shutil.which(program) or program
    environment = {name: value for name, value in os.environ.items() if name != "KENNING_HANDLE"}
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as printed:
        stdin.write(given.encode())
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                [executable, *arguments],
                cwd=folder,
                env=environment,
                stdin=stdin,
                stdout=printed,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise WindowError(
                "attestation_violation",
                f"{program} can't be run: {getattr(error, 'strerror', None) or error}",
                hint="Install it, or have the host declare another command.",
            ) from error
        exit_code = _wait(process, seconds)
        size = printed.seek(0, os.SEEK_END)
        printed.seek(max(0, size - _TAIL_BYTES - _MARGIN_BYTES))
        tail = mask_secrets(printed.read().decode(errors="replace"))[-_TAIL_BYTES:]
        printed.seek(0)
        return CommandRun(exit_code, hashlib.file_digest(printed, "sha256").hexdigest(), size, tail)


def _wait(process: "subprocess.Popen[bytes]", seconds: int) -> int:
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return TIMED_OUT
    finally:
        if process.returncode is None:
            kill_with_children(process)
