"""List a store's episodes, latest first, reading only the conversations that are reached.

The index says which sources have turns on each day, so the cost follows the length of the list and
not the size of the store.
"""

import heapq
import json
import os
import sys
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime
from functools import cached_property
from itertools import count, islice

from kenning.mirrors.index.index_schema import Excerpt, Shape
from kenning.mirrors.index.searcher import Clause, Within
from kenning.model.citation import RecalledCommit
from kenning.model.commits import Unmerged
from kenning.model.conversation import read_turns
from kenning.model.entities import Source
from kenning.model.records import NamedTuple
from kenning.recall.commit_notes import CommitNotes
from kenning.recall.episodes import Episode, read_episodes
from kenning.recall.query import parse_query
from kenning.sources.source_lookup import current_series
from kenning.store.redactions import recallable_hits
from kenning.text.dates import ALL_TIME, TimeRange
from kenning.workspace.searching import Opened
from kenning.workspace.workspace import Workspace

_SHAPES = (Shape.TURN, Shape.RECORD, Shape.WORK, Shape.FAILURE)
#: How far a commit's date may be from the command that made it.
_SECONDS_TO_A_COMMIT = 3600


class EpisodeFilter(NamedTuple):
    period: TimeRange = ALL_TIME
    #: The names of one file or folder, which an episode must have changed.
    paths: Collection[str] = ()
    branch: str | None = None
    #: The ids of that branch's commits, since a stored commit doesn't know its branch.
    branch_commits: Collection[str] = ()


class ListedEpisode(NamedTuple):
    #: The time of its last turn that the filter selects.
    at: str
    #: Its turns haven't been masked.
    episode: Episode
    scope: str
    #: For a commit, what became of it.
    commit: RecalledCommit | None = None
    #: The commits that it made, oldest first.
    made: Sequence[RecalledCommit] = ()
    unmerged: Unmerged | None = None


def latest_episodes(
    opened: Sequence[Opened], wanted: EpisodeFilter, limit: int, offset: int = 0
) -> tuple[list[ListedEpisode], bool]:
    """List the stores' wanted episodes, latest first, and say whether there are earlier ones."""
    histories = [_WorkHistory(store, wanted) for store in opened]
    each_stores = [history.latest_first() for history in histories]
    merged = heapq.merge(*each_stores, key=lambda listed: listed.at, reverse=True)
    found = list(islice(merged, min(offset, sys.maxsize), min(offset + limit + 1, sys.maxsize)))
    shown = found[:limit]
    for history in histories:
        shown = history.with_commits(shown)
    return shown, len(found) > limit


def names_of_file(workspace: Workspace, path: str) -> set[str]:
    """The names by which turns and commits may know a file or folder. The top has none."""
    from kenning.recall.file_history import paths_over_time
    from kenning.sources.projects import Projects

    names, folder = set(), os.path.realpath(workspace.caller.folder)
    for absolute in paths_over_time(workspace, path):
        name = Projects().name_of(os.path.realpath(absolute), folder)
        names |= {absolute, name, workspace.location.tracked(absolute)}
    return set() if "." in names else names


class _WorkHistory:
    def __init__(self, opened: Opened, wanted: EpisodeFilter) -> None:
        store, self._searcher = opened
        self._view = store.view
        self._branches = store.branches
        self._scope = store.location.scope
        self._wanted = wanted
        self._episodes: dict[int, list[Episode]] = {}
        self._described: dict[str, RecalledCommit | None] = {}

    def latest_first(self) -> Iterator[ListedEpisode]:
        """Yield the wanted episodes. A commit that one of them made isn't given by itself."""
        seen = set()
        for at, episode in self._in_order():
            if not episode.is_commit:
                # A conversation that was resumed or forked repeats its past in a second file.
                if (identity := _identity(episode)) not in seen:
                    seen.add(identity)
                    yield self._listed(at, episode, None)
            elif commit := self._describe(episode):
                maker = self._maker(commit)
                if maker is None or self._listed_at(maker) is None:
                    yield self._listed(at, episode, commit)

    def _listed(self, at: str, episode: Episode, commit: RecalledCommit | None) -> ListedEpisode:
        unmerged = self._branches.of_turn(episode.last_on_branch)
        return ListedEpisode(at, episode, self._scope, commit, unmerged=unmerged)

    def with_commits(self, shown: Sequence[ListedEpisode]) -> list[ListedEpisode]:
        """Add to those of these episodes that are this store's the commits that they made."""
        episodes = [listed.episode for listed in shown if listed.scope == self._scope]
        times = sorted(
            turn.ts for episode in episodes for _, turn in episode.commit_commands if turn.ts
        )
        days = {datetime.fromisoformat(time).toordinal() for time in times}
        seconds = list(map(_seconds, times))
        within = Within([Shape.RECORD], days=[(day - 1, day + 1) for day in sorted(days)])
        runs = (source for _, found in self._by_day(within) for source in found) if days else ()
        commits = [found for run in runs for found in self._episodes_of(run) if found.is_commit]
        made: dict[tuple[str, str], list[RecalledCommit]] = {}
        for found in sorted(commits, key=lambda episode: episode.started_at):
            moment = _seconds(found.started_at)
            nearest = seconds[bisect_left(seconds, moment - _SECONDS_TO_A_COMMIT) :][:1]
            if not nearest or nearest[0] > moment + _SECONDS_TO_A_COMMIT:
                continue
            if (commit := self._describe(found)) and (maker := self._maker(commit)):
                made.setdefault(_identity(maker), []).append(commit)
        return [
            listed._replace(made=made.get(_identity(listed.episode), listed.made))
            for listed in shown
        ]

    def _in_order(self) -> Iterator[tuple[str, Episode]]:
        """Yield an episode once no source that is still unread can hold a later one."""
        waiting: list[tuple[float, int, str, Episode]] = []
        order = count()
        read: set[int] = set()
        for latest, source in self._sources():
            while waiting and -waiting[0][0] > _seconds(latest):
                yield heapq.heappop(waiting)[2:]
            if source.id in read or not self._may_be_wanted(source):
                continue
            episodes = self._episodes_of(source)
            read.update(part.id for episode in episodes for part, _ in episode.turns)
            for episode in reversed(episodes):
                if at := self._listed_at(episode):
                    heapq.heappush(waiting, (-_seconds(at), next(order), at, episode))
        while waiting:
            yield heapq.heappop(waiting)[2:]

    def _sources(self) -> Iterator[tuple[str, Source]]:
        """Yield sources, latest first, each with a time that none of its wanted turns is after."""
        files = [Clause("files", path) for path in self._wanted.paths]
        within = Within(_SHAPES, days=[self._wanted.period.utc_days], files=files)
        dated = (
            pair
            for day, found in self._by_day(within)
            for pair in sorted(((self._end(source, day), source) for source in found), reverse=True)
        )
        undated = [
            (source.created_at, source)
            for _, found in self._by_day(within._replace(days=[(0, 0)]))
            for source in found
            if self._wanted.period.holds(source.created_at)
        ]
        merged = dated, sorted(undated, reverse=True)
        return heapq.merge(*merged, key=lambda pair: pair[0], reverse=True)

    def _by_day(self, within: Within) -> Iterator[tuple[int, list[Source]]]:
        for day, versions in self._searcher.versions_by_day(within):
            owners = recallable_hits(self._view, versions, self._searcher.operation)
            documents = self._view.documents(owners).values()
            yield day, [source for source in documents if isinstance(source, Source)]

    def _end(self, source: Source, day: int) -> str:
        """Bound a source's times on a day by its last turn. Commits and events are in no order."""
        start = date.fromordinal(day).isoformat()
        end = f"{start}T23:59:59.999Z"
        if source.host == "git":
            return end
        last_line = self._view.content(source.content_hash).rstrip().rpartition(b"\n")[2]
        times = [turn.ts for turn in read_turns(last_line) if turn.ts and turn.role != "event"]
        return times[0] if times and times[0].startswith(start) else end

    def _may_be_wanted(self, source: Source) -> bool:
        """Rule a source out without parsing it."""
        branch = self._wanted.branch
        if source.host == "git":
            return branch is None or bool(self._wanted.branch_commits)
        if not self._wanted.paths and _is_a_subagents(source):
            return False
        if branch is None:
            return True
        named = f'"branch": {json.dumps(branch, ensure_ascii=False)}'.encode(errors="replace")
        return named in self._view.content(source.content_hash)

    def _episodes_of(self, source: Source) -> list[Episode]:
        """Cut the conversation that a source is part of. A run of commits stands by itself."""
        if source.id not in self._episodes:
            series = [source] if source.host == "git" else current_series(self._view, source)[1]
            episodes = list(read_episodes(self._view, series))
            self._episodes |= {part.id: episodes for part in (source, *series)}
        return self._episodes[source.id]

    def _listed_at(self, episode: Episode) -> str | None:
        """Give the time at which an episode is listed, or None if it isn't wanted."""
        period, paths, branch, branch_commits = self._wanted
        source, first = episode.turns[0]
        if not paths and _is_a_subagents(source):
            return None
        turns = [turn for _, turn in episode.turns]
        if paths:
            folders = tuple(f"{path}/" for path in paths)
            turns = [
                turn
                for turn in turns
                if any(file in paths or file.startswith(folders) for file in turn.files or ())
            ]
        if branch is not None and not (episode.is_commit and first.id in branch_commits):
            turns = [turn for turn in turns if turn.branch == branch]
        times = [turn.ts for turn in turns if turn.ts]
        if turns and not times:
            times = [episode.ended_at]
        return max(filter(period.holds, times), default=None)

    @cached_property
    def _notes(self) -> CommitNotes:
        return CommitNotes(self._view, self._searcher, parse_query("", self._searcher))

    def _describe(self, episode: Episode) -> RecalledCommit | None:
        """Say what became of a commit. None if a rebased or squashed copy stands for it."""
        turn = episode.turns[0][1]
        if turn.id not in self._described:
            said = turn.line, turn.line, None, turn.id, turn.role, turn.speaker, turn.ts
            excerpt = Excerpt(turn.text, *said)
            is_copy = self._notes.is_copy(excerpt)
            self._described[turn.id] = None if is_copy else self._notes.describe(excerpt)
        return self._described[turn.id]

    def _maker(self, commit: RecalledCommit) -> Episode | None:
        command = commit.command
        source = self._view.get(Source, command.source_id) if command else None
        if command is None or source is None:
            return None
        for episode in self._episodes_of(source):
            for part, turn in episode.turns:
                if (part.id, turn.line) == (source.id, command.lines[0]):
                    return episode
        return None


def _identity(episode: Episode) -> tuple[str, str]:
    return episode.started_at, episode.title


def _is_a_subagents(source: Source) -> bool:
    """A subagent's work is part of its parent's episode. Only its edits are known to it alone."""
    return "/" in (source.session or "")


def _seconds(stored: str) -> float:
    return datetime.fromisoformat(stored).timestamp()
