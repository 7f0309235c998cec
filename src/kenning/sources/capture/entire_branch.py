"""The transcripts that the Entire CLI commits to the branch `entire/checkpoints/v1`.

Each checkpoint has a folder for each session, with `metadata.json` and the host's transcript so
far as `full.jsonl`. A long one goes on in `full.jsonl.001`, and so on.
"""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kenning.mirrors.files import check_size
from kenning.model.limits import MAX_TRANSCRIPT_BYTES
from kenning.sources.git.repository import Repository
from kenning.sources.transcripts.rows import row_of, string

BRANCH = "entire/checkpoints/v1"

_ENTRY = re.compile(r"100\d+ blob (\w+) +(\w+)\t(.+)/(metadata\.json|full\.jsonl(?:\.\d+)?)")


class EntireCheckpoint(NamedTuple):
    """One session's transcript in one checkpoint."""

    session: str
    blobs: list[str]
    #: None if this clone lacks some of it.
    size: int | None


def fullest_checkpoints(home: str) -> list[EntireCheckpoint]:
    """For each session, its longest transcript on the local branch or a remote's."""
    refs = (f"refs/heads/{BRANCH}", f"refs/remotes/*/{BRANCH}")
    commits = dict.fromkeys(
        Repository(home).ask_lines("for-each-ref", "--format=%(objectname)", *refs)
    )
    found = [checkpoint for commit in commits for checkpoint in _checkpoints(home, commit)]
    found.sort(key=lambda checkpoint: checkpoint.size or 0)
    return list({checkpoint.session: checkpoint for checkpoint in found}.values())


def transcript_of(home: str, checkpoint: EntireCheckpoint, name: str) -> bytes:
    check_size(name, checkpoint.size or 0, MAX_TRANSCRIPT_BYTES)
    return b"".join(part.rstrip(b"\n") + b"\n" for part in _contents(home, checkpoint.blobs))


def _checkpoints(home: str, commit: str) -> Iterator[EntireCheckpoint]:
    metadata: dict[str, str] = {}
    parts: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for line in Repository(home).ask_lines("ls-tree", "-r", "-l", "--full-tree", commit):
        if entry := _ENTRY.fullmatch(line):
            blob, size, folder, name = entry.groups()
            if name == "metadata.json":
                metadata[folder] = blob
            else:
                parts[folder].append((blob, size))
    described = [folder for folder in parts if folder in metadata]
    contents = _contents(home, [metadata[folder] for folder in described])
    sessions = {
        folder: string(row_of(content).get("session_id"))
        for folder, content in zip(described, contents, strict=False)
    }
    for folder, chunks in parts.items():
        is_whole = all(size.isdecimal() for _, size in chunks)
        yield EntireCheckpoint(
            re.sub(r"[^\w-]", "-", sessions.get(folder) or folder),
            [blob for blob, _ in chunks],
            sum(int(size) for _, size in chunks) if is_whole else None,
        )


def _contents(home: str, blobs: list[str]) -> Iterator[bytes]:
    """Each blob's content, which is empty if the blob is missing."""
    question = "".join(f"{blob}\n" for blob in blobs)
    output = io.BytesIO(Repository(home).ask("cat-file", "--batch=%(objectsize)", stdin=question))
    while header := output.readline().strip():
        yield output.read(int(header) + 1)[:-1] if header.isdigit() else b""
