"""Commit messages, with the files that they changed: from a `.git` folder, or a saved `git log`."""

import os
import re
import subprocess
from collections.abc import Iterator
from email.utils import parsedate_to_datetime

from kenning.model.errors import InvalidError
from kenning.sources.transcripts.events import Dialogue, Said
from kenning.sources.transcripts.file import File
from kenning.text.encoding import decode_leniently, split_lines

#: Oldest first, and from every local branch, so that a later reading mostly finds it grown.
_LOG = (
    *("log", "--branches", "--ignore-missing", "HEAD", "--reverse", "--date-order", "--no-merges"),
    *("--no-show-signature", "--no-renames", "--no-color", "--name-only", "-z", "--encoding=UTF-8"),
    "--format=%x00%x00%H%x00%aN%x00%aI%x00%B",
)


def recognise(file: File) -> list[Dialogue] | None:
    if os.path.isfile(os.path.join(file.path, "HEAD")):
        return [Dialogue("git", None, _commits(file))]
    is_log = re.match(r"commit .*\n(?:Merge: .*\n)?Author: ", file.start)
    return [Dialogue("git", None, _printed(file.text()))] if is_log else None


def _commits(file: File) -> Iterator[Said]:
    done = subprocess.run(["git", "--git-dir", file.path, *_LOG], capture_output=True)
    if done.returncode:
        reason = decode_leniently(done.stderr).strip()
        raise InvalidError("invalid_input", f"git can't read {file.name}: {reason}")
    for record in re.split(r"\0\0(?=[0-9a-f]{40,64}\0)", decode_leniently(done.stdout))[1:]:
        id, author, time, message, *files = record.split("\0")
        files = [path.strip("\n") for path in files]
        yield Said(id[:12], "commit", message, time, author, files=files)


def _printed(text: str) -> Iterator[Said]:
    lines = split_lines(text)
    starts = [number for number, line in enumerate(lines) if re.match(r"commit [0-9a-f]{40}", line)]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        headers, _, rest = "\n".join(lines[start:end]).partition("\n\n")
        named = re.findall(r"(?m)^(\w+): +(.*)", headers)
        fields = {name: value.partition(" <")[0].rstrip() for name, value in named}
        indented = re.match(r"(?:(?: {4}.*| *)(?:\n|\Z))*", rest)
        message = re.sub(r"(?m)^ {4}", "", indented[0] if indented else "")
        time = _time(fields.get("Date") or fields.get("AuthorDate", ""))
        id = lines[start][7:19]
        yield Said(id, "commit", message, time, fields.get("Author"), line=start + 1)


def _time(printed: str) -> str:
    """Convert Git's mail-style date, or its ISO one with an extra space, to ISO 8601."""
    try:
        return parsedate_to_datetime(printed).isoformat()
    except ValueError:
        return printed.replace(" +", "+").replace(" -", "-")
