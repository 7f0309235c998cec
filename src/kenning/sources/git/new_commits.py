"""Read the commits that a store lacks, as runs of turns.

A repository's series of sources only grows. A rewritten commit is appended and names the copies
that it replaces, so a rebase costs no more than its own commits, and citations stay where they are.
When a commit leaves the branches or comes back, a turn without text says so.
"""

import time
from collections.abc import Iterator, Sequence

from kenning.model.commits import COMMIT, ID_LENGTH
from kenning.model.conversation import Turn, write_turns
from kenning.model.entities import Bookmark
from kenning.model.identity import sha256
from kenning.model.source_store import Snapshot
from kenning.sources.git.ancestry import Ancestry
from kenning.sources.git.copies import CopyFinder
from kenning.sources.git.fates import changed_fates
from kenning.sources.git.repository import Commit, Repository
from kenning.sources.transcripts.cleaning import turn_of
from kenning.sources.transcripts.events import Dialogue, Said
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.runs import Reader
from kenning.text.dates import parse_time

_RUN_COMMITS = 1000
#: Against a deadline, only so many are taken at a time, from among so many of the newest.
_DEADLINE_RUN_COMMITS = 200
_DEADLINE_HISTORY = 20_000


def commit_runs(
    file: File, known: Sequence[Turn], bookmark: Bookmark | None, reader: Reader
) -> Iterator[Snapshot]:
    """Yield the commits of the Git folder `file` that aren't `known`, to follow `bookmark`."""
    if not reader.admits(Dialogue("git", None, ()), file.name):
        return
    repository = Repository.with_git_folder(file.path, file.name, file.folders, reader.deadline)
    parents = repository.parents(None if reader.deadline is None else _DEADLINE_HISTORY)
    known_ids = {commit.id for commit in known}
    missing = [
        commit_hash
        for commit_hash, own in reversed(parents.items())
        if len(own) < 2 and commit_hash[:ID_LENGTH] not in known_ids
    ]
    ancestry, since = Ancestry(parents), None
    if reader.deadline is not None and len(parents) == _DEADLINE_HISTORY:
        since = parse_time(repository.commits([next(reversed(parents))])[0].committed_at)

    def runs() -> Iterator[list[Turn]]:
        stored = list(known)
        if missing:
            excluded = reader.excluded_in_repository(file.path)
            copies = CopyFinder(known, ancestry, repository)
            for batch in _batches(repository, missing, reader, excluded):
                linked = list(map(copies.linked, batch))
                stored += linked
                yield linked
        if fates := changed_fates(stored, ancestry, repository, since):
            yield [Turn(f"fates-{len(stored)}", COMMIT, "", 0, fates=fates)]

    for turns in runs():
        count = bookmark.turns if bookmark else 0
        content = write_turns(
            turn._replace(line=line) for line, turn in enumerate(turns, count + 1)
        )
        reached = Bookmark(0, 0, count + len(turns), sha256(content), None, reader.is_capture)
        name = file.name
        yield Snapshot(name, name, name, "conversation", content, bookmark, reached, host="git")
        bookmark = reached


def _batches(
    repository: Repository, missing: list[str], reader: Reader, excluded: list[str]
) -> Iterator[list[Turn]]:
    """Read commits oldest first or, against a deadline, one batch of the newest."""
    if reader.deadline is None:
        for start in range(0, len(missing), _RUN_COMMITS):
            commits = repository.commits(missing[start : start + _RUN_COMMITS])
            if turns := _turns(commits, reader, excluded):
                yield turns
        return
    turns = []
    while missing and not turns and time.monotonic() < reader.deadline:
        missing, newest = missing[:-_DEADLINE_RUN_COMMITS], missing[-_DEADLINE_RUN_COMMITS:]
        turns = _turns(repository.commits(newest), reader, excluded)
    reader.was_cut_short = bool(missing)
    if turns:
        yield turns


def _turns(commits: list[Commit], reader: Reader, excluded: list[str]) -> list[Turn]:
    """Convert commits, less their files in `excluded` folders and those that changed no other."""
    turns, folders = [], tuple(f"{folder}/" for folder in excluded)
    for commit in commits:
        files = [name for name in commit.files if not f"{name}/".startswith(folders)]
        if commit.files and not files:
            continue
        commit_id = commit.hash[:ID_LENGTH]
        said = Said(
            commit_id, COMMIT, commit.message, commit.authored_at, commit.author, files=files
        )
        turn = turn_of(said, commit_id, 0, None, reader.projects)
        # A message may have been written at either of a commit's dates.
        rewritten_at = parse_time(commit.committed_at)
        if turn and reader.keeps(turn) and reader.keeps(turn._replace(ts=rewritten_at)):
            turns.append(turn)
    return turns
