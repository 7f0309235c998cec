"""`gc`: delete the texts that are past their retention, or that only removed worktrees had.

Their sources, revisions and versions stay as a record, so a transcript that is found again is known
to have been read.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from kenning.commit.change import change
from kenning.commit.erasing import commit_collection
from kenning.erasure.removed_worktrees import RemovedWorktrees, clear_local_records
from kenning.erasure.store_history import StoreHistory, sources_named_in, text_hash
from kenning.model.conversation import RECORDS, read_turns
from kenning.model.entities import Entity, Job, Proposal, Revision, Source
from kenning.model.identity import now, timestamp
from kenning.model.log import LIVE
from kenning.model.settings_schema import RetentionSettings
from kenning.operation import operation
from kenning.store import contents, log, sources
from kenning.store.erasure_filter import turn_mark
from kenning.store.erasures import empty_erasure_filter
from kenning.store.view import View
from kenning.workspace.workspace import Workspace

#: These name a source without resting on it.
_BOOKKEEPING = ("source", "revision", "job", "reading", "weight", "replica")
_OF_A_PAGE = ("page", "tagging", "relation")
_LONGEST_DAYS = 365_000
#: The index keeps deleted entries' space, so it is rebuilt when this share of all text goes.
_SHARE_FOR_REBUILD = 0.1


class GcResult(NamedTuple):
    dry_run: bool
    retention: RetentionSettings
    #: The paths of the conversations.
    transcripts: list[str]
    #: How many texts of pages and files, which had been replaced or removed.
    old_versions: int
    bytes: int
    #: How many removed worktrees had left something in the store.
    worktrees: int = 0


def _text(reply: GcResult) -> str:
    if reply.retention == RetentionSettings() and not reply.worktrees:
        return (
            "Everything is kept for ever. `kenning config set retention.transcripts_days DAYS` and"
            " `retention.versions_days` change that."
        )
    summary = (
        f"{'Would collect' if reply.dry_run else 'Collected'} {len(reply.transcripts)}"
        f" transcript(s) and {reply.old_versions} old version(s): {reply.bytes:,} bytes."
    )
    lines = [summary, *(f"  {path}" for path in reply.transcripts)]
    if reply.worktrees:
        lines.append(f"That includes what {reply.worktrees} removed worktree(s) had left.")
    return "\n".join(lines)


@operation("gc", "batched", text=_text, takes_draft=False, served="admin")
def gc(workspace: Workspace, *, dry_run: bool = False) -> GcResult:
    """Let go of what removed worktrees left, and of what is past its retention.

    Uncited transcripts go only if retention.transcripts_days is set, and old versions only if
    retention.versions_days is. What a fact, a page, a draft or a pending proposal needs always
    stays. It can't be undone.

    Args:
        dry_run: Only say what would go.
    """
    retention, live, database = workspace.settings.retention, workspace.live, workspace.database
    with database.reading() if dry_run else workspace.writing():
        history = StoreHistory(live)
        sizes = contents.blob_sizes(database)
        removed = RemovedWorktrees(workspace.location, history)
        cited = _cited(history, {*removed.pages, *removed.attached})
        leftovers = removed.leftovers(cited)
        orphans = removed.sources_held_only_by(leftovers)
        abandoned = (removed.texts_held_only_by(orphans) - cited) & sizes.keys()
        unneeded = sizes.keys() - cited - _current_files(history)
        times = _steady_times(history)
        transcripts = dict(_old_transcripts(history, times, unneeded, retention.transcripts_days))
        runs = [run for series in transcripts.values() for run in series]
        versions = set(_old_versions(history, times, unneeded, retention.versions_days))
        hashes = (versions | {run.content_hash for run in runs}) & unneeded | abandoned
        versions |= abandoned
        size = sum(sizes[content_hash] for content_hash in hashes)
        worktrees = removed.checkouts_of(leftovers)
        reply = GcResult(
            dry_run, retention, sorted(transcripts), len(versions), size, len(worktrees)
        )
        if dry_run or not (hashes or leftovers):
            return reply
        stored = live.find(Source)
        gone = [source for source in stored if source.content_hash in hashes]
        changes = [change(entity, None) for entity in leftovers]
        # A version of each source tells the mirrors to look at it again.
        changes += [
            change(source, source._replace(is_retired=True) if source.id in orphans else source)
            for source in stored
            if source.content_hash in hashes or source.id in orphans
        ]
        changes += [change(job, None) for source in gone if (job := live.get(Job, source.id))]
        erasure_filter = empty_erasure_filter(database)
        turns = (turn for run in runs for turn in read_turns(history.content(run)))
        bans = [erasure_filter.ban(turn_mark(turn)) for turn in turns if turn.text]
        detail = {"transcripts": len(transcripts), "old_versions": len(versions), "bytes": size}
        actor = workspace.caller.actor
        commit_collection(View(database), hashes, changes, erasure_filter.key, bans, actor, detail)
    if worktrees:
        clear_local_records(workspace, worktrees)
    if size > _SHARE_FOR_REBUILD * sum(sizes.values()):
        workspace.index.rebuild(workspace.caller.progress)
    if not database.compact():
        workspace.warnings.append("another process is reading, so the store hasn't shrunk yet")
    return reply


def _current_files(history: StoreHistory) -> set[str]:
    """The hashes of the files that any worktree holds."""
    current = sources.current(View(history.live.database))
    return {source.content_hash for source in current if source.format != "conversation"}


def _cited(history: StoreHistory, leaving: Collection[Entity]) -> set[str]:
    """The hashes of live pages and staged texts, and of the sources that anything cites."""
    database = history.live.database
    pending = history.live.find(Proposal, status="pending")
    layers = {
        *log.open_layers(database),
        *(proposal.draft for proposal in pending if proposal.draft),
    }
    staged = [version for layer in layers for version in log.versions_of_layer(database, layer)]
    in_use = contents.versions_in_use(database)
    states = [state for version in staged for state in (version.before, version.after)]
    states += [
        version.state
        for version in history.versions
        if version.id in in_use and version.kind not in _BOOKKEEPING
        if not isinstance(version.state, Proposal) or version.state.status == "pending"
        if not (version.layer == LIVE and version.kind in _OF_A_PAGE and version.state in leaving)
    ]
    cited = (history.sources.get(id) for state in states for id in sources_named_in(state))
    hashes = {text_hash(state) for state in (*states, *cited)}
    return hashes | {source for page, source in contents.cited_by_texts(database) if page in hashes}


def _old_transcripts(
    history: StoreHistory, times: dict[int, str], unneeded: set[str], days: int | None
) -> Iterator[tuple[str, list[Source]]]:
    """Yield each expired conversation's path and sources. Its age is that of its last turn."""
    if days is None:
        return
    live, cutoff = history.live, _cutoff(days)
    recorded = {entry.id: entry.created_at for entry in log.every_entry(live.database)}
    for path in sources.tracked_paths(live):
        series = [run for run in sources.current_at(live, path) if run.format == "conversation"]
        series = [run for run in series if not live.is_collected(run.content_hash)]
        earlier = [
            run
            for run in sources.superseded_at(live, path)
            if run.format == "conversation" and not live.is_collected(run.content_hash)
        ]
        if series and all(run.content_hash in unneeded for run in earlier + series):
            turns = list(read_turns(history.content(series[-1])))
            added = series[-1].created_at
            ended = min(added, max((turn.ts or added for turn in turns), default=added))
            operation = log.entries_on(live.database, "source", str(series[-1].id))[0]
            if times[operation] > recorded[operation]:  # the clock was slow, for its turns too
                ended = times[operation]
            if ended <= cutoff and not all(turn.role in RECORDS for turn in turns):
                yield path, earlier + series


def _old_versions(
    history: StoreHistory, times: dict[int, str], unneeded: set[str], days: int | None
) -> Iterator[str]:
    """Yield the hashes of expired texts. Their age counts from when they were replaced."""
    if days is None:
        return
    database = history.live.database
    ended: dict[str, str] = defaultdict(str)
    last: dict[tuple[str, str], list[str]] = defaultdict(list)
    for version in history.versions:
        state = version.state
        key = (
            ("path", state.path) if isinstance(state, Revision) else (version.kind, version.entity)
        )
        document = history.sources.get(state.source_id) if isinstance(state, Revision) else state
        hashes = [text_hash(document)]
        ended.update(dict.fromkeys(last[key] + hashes, times[version.operation]))
        has_grown = isinstance(state, Revision) and state.base != state.number
        last[key] = last[key] + hashes if has_grown or version.layer else hashes
    current = {source.content_hash for source in sources.current(View(database))}
    cutoff = _cutoff(days)
    yield from (
        content_hash for content_hash in unneeded - current if ended[content_hash] <= cutoff
    )


def _steady_times(history: StoreHistory) -> dict[int, str]:
    """Give each log entry a time that never runs backwards, so that a slow clock ages nothing.

    An entry dated in the future had a fast clock, and doesn't affect later ones.
    """
    times, latest, present = {}, "", now()
    for entry in log.every_entry(history.live.database):
        if entry.created_at <= present:
            latest = max(latest, entry.created_at)
        times[entry.id] = max(latest, entry.created_at)
    return times


def _cutoff(days: int) -> str:
    return timestamp(datetime.now(UTC) - timedelta(days=min(days, _LONGEST_DAYS)))
