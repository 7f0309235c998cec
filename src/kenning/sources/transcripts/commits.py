"""Commit messages, with the files that they changed: from a `.git` folder, or a saved `git log`."""

import os
import re
from collections.abc import Iterator
from email.utils import parsedate_to_datetime

from kenning.model.commits import COMMIT, ID_LENGTH
from kenning.sources.git.repository import Repository
from kenning.sources.transcripts.events import Dialogue, Said
from kenning.sources.transcripts.file import File
from kenning.text.encoding import split_lines


def recognise(file: File) -> list[Dialogue] | None:
    if os.path.isfile(os.path.join(file.path, "HEAD")):
        return [Dialogue("git", None, _commits(file))]
    is_log = re.match(r"commit .*\n(?:Merge: .*\n)?Author: ", file.start)
    return [Dialogue("git", None, _printed(file.text()))] if is_log else None


def _commits(file: File) -> Iterator[Said]:
    """Read a whole history, when there is no store to say which commits it has."""
    repository = Repository.with_git_folder(file.path, file.name, file.folders)
    hashes = [own for own, parents in reversed(repository.parents().items()) if len(parents) < 2]
    for commit in repository.commits(hashes):
        id = commit.hash[:ID_LENGTH]
        yield Said(
            id, COMMIT, commit.message, commit.authored_at, commit.author, files=commit.files
        )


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
