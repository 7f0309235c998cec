"""`timeline`: episodes by title, for a period, a file or a branch."""

import os
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Literal, NamedTuple

from kenning.model.commits import DROPPED_MARK, ID_LENGTH, Unmerged
from kenning.model.errors import InvalidError
from kenning.model.limits import check_not_blank
from kenning.operation import CliOption, Path, operation
from kenning.recall.handles import turn_handle
from kenning.recall.items import HowOutdated
from kenning.recall.labels import outdated_mark
from kenning.recall.opening_words import standing_title
from kenning.recall.replaced import OutdatedTurns
from kenning.recall.work_history import (
    EpisodeFilter,
    ListedEpisode,
    latest_episodes,
    names_of_file,
)
from kenning.text.dates import local_time, read_range
from kenning.text.fences import CLOSE, OPEN, defuse
from kenning.text.printable import one_line
from kenning.workspace.searching import Opened, searching
from kenning.workspace.workspace import Workspace

_TRUNKS = ("main", "master", "trunk")
_MOST_BRANCH_COMMITS = 50_000
_USUAL_LIMIT = 50
#: Hosts cut a tool's reply at about 10,000 bytes.
_USUAL_BYTES = 9500
_LONGEST_PART = 200
_COMMITS_NAMED = 4


class TimelineEntry(NamedTuple):
    #: What `read` takes to open it.
    handle: str
    type: Literal["conversation", "commit"]
    title: str
    #: The time of its last turn that the period, file and branch select.
    date: str
    started_at: str
    ended_at: str
    #: The files that it changed.
    files: list[str]
    #: The short hashes of the commits that a conversation made, which aren't listed by themselves.
    commits: list[str]
    scope: str
    branch: str | None = None
    #: Of a commit.
    author: str | None = None
    #: Those of its commits that were reverted, each with its revert.
    reverted: dict[str, str] | None = None
    #: Those of the commits that are on no branch any more.
    dropped: list[str] | None = None
    #: Set if what the title says was since rejected or replaced, with the fact that holds, if any.
    outdated: HowOutdated | None = None
    replaced_by: str | None = None
    #: Set if its work hasn't reached the caller's branch.
    unmerged: Unmerged | None = None


class TimelineResult(NamedTuple):
    #: Latest first.
    episodes: list[TimelineEntry]
    has_more: bool


def _text(result: TimelineResult, *, offset: int = 0) -> str:
    if not result.episodes:
        return "No episode matches.\n"
    lines = []
    for day, entries in groupby(result.episodes, lambda entry: local_time(entry.date).date()):
        lines += [f"{day} {day:%A}", *map(_line, entries)]
    if result.has_more:
        lines.append(f"There are earlier ones, from offset {offset + len(result.episodes)}.")
    return "\n".join([OPEN, defuse("\n".join(lines)), CLOSE, ""])


def _line(entry: TimelineEntry) -> str:
    reverted, dropped = entry.reverted or {}, entry.dropped or []
    parts = [f"commit {entry.handle}" if entry.type == "commit" else entry.handle]
    parts += filter(None, [entry.author, entry.unmerged.mark if entry.unmerged else entry.branch])
    if len(entry.files) > 1:
        parts.append(f"{len(entry.files)} files")
    elif entry.files:
        parts.append(entry.files[0].rpartition("/")[2])
    if entry.commits:
        marks = dict.fromkeys(dropped, DROPPED_MARK) | dict.fromkeys(reverted, "REVERTED")
        named = [f"{name} ({marks[name]})" if name in marks else name for name in entry.commits]
        if len(named) > _COMMITS_NAMED:
            named[_COMMITS_NAMED:] = [f"and {len(named) - _COMMITS_NAMED} more"]
        parts.append(f"made {' '.join(named)}")
    if entry.handle in reverted:
        parts.append(f"REVERTED by {reverted[entry.handle]}")
    if entry.handle in dropped:
        parts.append(DROPPED_MARK)
    if entry.outdated:
        parts.append(outdated_mark(entry.outdated, entry.replaced_by, is_partly=False))
    label = " | ".join(one_line(part, _LONGEST_PART) for part in parts)
    return f"[{label}] {one_line(entry.title, _LONGEST_PART)}"


@operation(
    "timeline",
    "multi-store",
    text=_text,
    prints_text=True,
    is_located=False,
    for_roles=True,
    served="read",
)
def timeline(
    workspace: Workspace,
    *,
    since: Annotated[str | None, CliOption(metavar="DATE")] = None,
    until: Annotated[str | None, CliOption(metavar="DATE")] = None,
    file: Annotated[Path | None, CliOption(metavar="PATH", only_names=True)] = None,
    branch: str | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> TimelineResult:
    """List the work that was done, latest first: episodes of conversations, and commits.

    Each has a title, and a handle that `read` opens. A commit that a listed episode made is named
    there, and not listed again. Days are your local days.

    Args:
        since: Only from this date on. It may be an age such as 7d, or words such as "last week".
        until: Only up to this date.
        file: Only the episodes that changed this file, or any in this folder.
        branch: Only those on this Git branch.
        limit: The most episodes to give. By default 50, or as many as fit in 10,000 bytes.
        offset: How many to pass over first.
    """
    if limit is not None and limit < 1:
        raise InvalidError("invalid_limit", f"limit must be at least 1, not {limit}")
    if offset < 0:
        raise InvalidError("invalid_offset", f"offset can't be negative, and is {offset}")
    wanted = EpisodeFilter(read_range(since, until))
    if file is not None:
        check_not_blank("the file's path", str(file))
        wanted = wanted._replace(paths=names_of_file(workspace, str(file)))
    if branch is not None:
        check_not_blank("the branch", branch)
        wanted = wanted._replace(branch=branch, branch_commits=_commits_on(workspace, branch))

    def answer(opened: Sequence[Opened]) -> TimelineResult:
        listed, has_more = latest_episodes(opened, wanted, limit or _USUAL_LIMIT, offset)
        outdated = {str(store.location.scope): OutdatedTurns.of(store) for store, _ in opened}
        entries = [_entry(found, outdated[found.scope]) for found in listed]
        result = TimelineResult(entries, has_more)
        while limit is None and len(_text(result).encode(errors="replace")) > _USUAL_BYTES:
            result = TimelineResult(result.episodes[:-1], has_more=True)
        return result

    return searching(workspace.stores(both_by_default=True), answer)


def _entry(listed: ListedEpisode, outdated_turns: OutdatedTurns) -> TimelineEntry:
    episode, own = listed.episode, listed.commit
    source, first = episode.turns[0]
    title, outdated = standing_title(episode, outdated_turns)
    commits = [own] if own else listed.made
    reverted = {commit.hash: commit.reverted_by for commit in commits if commit.reverted_by}
    return TimelineEntry(
        handle=own.hash if own else turn_handle(listed.scope, source.id, first.line),
        type="commit" if own else "conversation",
        title=title,
        date=listed.at,
        started_at=episode.started_at,
        ended_at=episode.ended_at,
        files=episode.files,
        commits=[commit.hash for commit in listed.made],
        scope=listed.scope,
        branch=episode.branch,
        author=first.speaker if own else None,
        reverted=reverted or None,
        dropped=[commit.hash for commit in commits if commit.is_dropped] or None,
        outdated=outdated.how if outdated else None,
        replaced_by=outdated.fact_id if outdated else None,
        unmerged=listed.unmerged,
    )


def _commits_on(workspace: Workspace, branch: str) -> set[str]:
    """Ask Git for the ids of a branch's own commits: those that the trunk lacks."""
    from kenning.sources.git.repository import Repository

    root = workspace.location.root
    if root is None or workspace.caller.remote_caller or not os.path.isdir(root):
        return set()
    others = [] if branch in _TRUNKS else [f"^refs/heads/{trunk}" for trunk in _TRUNKS]
    command = ("rev-list", f"--max-count={_MOST_BRANCH_COMMITS}", "--ignore-missing")
    try:
        listed = Repository(root, root).run(*command, f"refs/heads/{branch}", *others, "--")
    except (InvalidError, OSError, ValueError):  # no repository, no Git, or no branch's name
        return set()
    return {commit_hash[:ID_LENGTH] for commit_hash in listed.decode().split()}
