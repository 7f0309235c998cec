"""Queries on conversations. Each is the series of sources stored from one transcript."""

import sys
from bisect import insort
from collections.abc import Callable, Iterator
from itertools import islice
from operator import attrgetter

from kenning.model.conversation import RECORDS, WORK, Turn, read_turns
from kenning.model.entities import Source
from kenning.model.records import NamedTuple
from kenning.store import sources
from kenning.store.redactions import turns_of, unmasked_turns_of
from kenning.store.view import View

_HELD = "FROM current_revisions r JOIN current_sources s ON s.id = r.source_id"
_PATHS = f"SELECT DISTINCT r.path {_HELD} WHERE s.format = 'conversation'"
_FIRST_BATCH, _LARGEST_BATCH = 16, 1024
#: Most turns are shorter than this.
_TAIL_BYTES = 4000
_MOST_OPENED = 5


class Conversation(NamedTuple):
    #: The host's own id for it, or else its path. A subagent's is `PARENT/OWN`.
    id: str
    host: str
    #: In a file that holds several conversations, it is `FILE#ID`.
    path: str
    title: str | None
    sources: tuple[Source, ...]
    started_at: str | None
    ended_at: str | None
    #: The Git branch that it was last on.
    branch: str | None
    turns: int
    #: Of its turns: those that a person typed, and the commands and edits.
    user_turns: int
    work_turns: int


def conversations(view: View) -> list[Conversation]:
    """List conversations, latest first. One that is in several files comes from the fullest."""
    found = sorted(_at(view, view.column(_PATHS)), key=attrgetter("turns"))
    distinct = {(conversation.host, conversation.id): conversation for conversation in found}
    return sorted(distinct.values(), key=_recency, reverse=True)


def conversation_named(view: View, id_or_path: str) -> Conversation | None:
    """Find a conversation by its id, or by its path as `Location.tracked` gives it."""
    paths = view.column(f"{_PATHS} AND s.session = ?", id_or_path)
    paths = paths or view.column(f"{_PATHS} AND r.path = ?", id_or_path)
    return max(_at(view, paths), key=attrgetter("turns"), default=None)


def ids_starting_with(view: View, prefix: str) -> list[str]:
    sql = f"SELECT DISTINCT s.session {_HELD} WHERE s.format = 'conversation'"
    return view.column(f"{sql} AND substr(s.session, 1, {len(prefix)}) = ?", prefix)


def latest_on_branch(view: View, branch: str | None, but: str) -> Iterator[list[Source]]:
    """Yield the sources of the last main conversations on a branch, then of those with none."""
    paths = islice(_latest_paths(view, branch, but), _MOST_OPENED)
    return (sources.current_at(view, path) for path in paths)


def _latest_paths(view: View, branch: str | None, but: str) -> Iterator[str]:
    """Order conversations by their last turns, reading no further back than is needed.

    A backfill stores them in any order, but nothing is stored before it has been said.
    """
    seen: set[str] = set()
    waiting: list[tuple[bool, str, int, str]] = []
    for path, stored_at, turn in _last_turns(view, but):
        while waiting and waiting[-1][:2] >= (True, stored_at):
            yield waiting.pop()[-1]
        is_on_branch = branch is None or turn.branch in (branch, None)
        if is_on_branch and path not in seen and turn.role not in RECORDS:
            seen.add(path)
            insort(waiting, (turn.branch == branch, turn.ts or stored_at, -len(seen), path))
    yield from (path for *_, path in reversed(waiting))


def _last_turns(view: View, but: str) -> Iterator[tuple[str, str, Turn]]:
    """Yield the path, time of storing and last turn of each source, the last stored first."""
    sql = f"""
        SELECT s.id, r.path, s.created_at, s.content_hash,
            (SELECT substr(content, -{_TAIL_BYTES}) FROM blobs WHERE hash = s.content_hash) {_HELD}
        WHERE s.format = 'conversation' AND coalesce(s.session, r.path) <> ?
            AND coalesce(s.session, '') NOT LIKE '%/%' AND s.id < ?
        ORDER BY s.id DESC LIMIT ?
    """
    before, batch = sys.maxsize, _FIRST_BATCH
    while rows := view.rows(sql, but, before, batch):
        for _, path, stored_at, content_hash, tail in rows:
            is_enough = tail and (len(tail) < _TAIL_BYTES or b"\n" in tail.rstrip())
            content = tail if is_enough else view.content(content_hash)
            for turn in read_turns(content.rstrip().rpartition(b"\n")[2]):
                yield path, stored_at, turn
        before, batch = rows[-1][0], min(4 * batch, _LARGEST_BATCH)


def turns_in(view: View, conversation: Conversation) -> list[tuple[Source, Turn]]:
    return [(source, turn) for source in conversation.sources for turn in turns_of(view, source)]


def following(view: View, source: Source) -> Source | None:
    """Find the next source of the same conversation."""
    return _neighbour(view, source, "r.number > ? ORDER BY r.number")


def preceding(view: View, source: Source) -> Source | None:
    return _neighbour(view, source, "r.number < ? ORDER BY r.number DESC")


def _neighbour(view: View, source: Source, direction: str) -> Source | None:
    for revision in sources.revisions_holding(view, source.id)[:1]:
        sql = "FROM current_revisions r JOIN sources e ON e.id = r.source_id"
        sql += f" WHERE r.path = ? AND r.base = ? AND {direction} LIMIT 1"
        for found in view.select(Source, sql, revision.path, revision.base, revision.number):
            return found
    return None


def turns_from(
    view: View,
    source: Source | None,
    turn_id: str | None,
    line: int,
    read: Callable[[View, Source], list[Turn]] = unmasked_turns_of,
) -> Iterator[tuple[Source, Turn]]:
    """Yield a turn and the rest of its conversation, unmasked."""
    has_begun = False
    while source:
        for turn in read(view, source):
            has_begun = has_begun or (turn.id, turn.line) == (turn_id, line)
            if has_begun:
                yield source, turn
        source = following(view, source) if has_begun else None


def _at(view: View, paths: list[str]) -> list[Conversation]:
    return [_described(view, path, sources.current_at(view, path)) for path in sorted(paths)]


def _described(view: View, path: str, series: list[Source]) -> Conversation:
    first = series[0]
    turns = [turn for source in series for turn in turns_of(view, source)]
    times = [turn.ts for turn in turns if turn.ts]
    return Conversation(
        id=first.session or path,
        host=first.host or "chat",
        path=path,
        title=None if first.title == first.origin else first.title,
        sources=tuple(series),
        started_at=min(times, default=None),
        ended_at=max(times, default=None),
        branch=next((turn.branch for turn in reversed(turns) if turn.branch), None),
        turns=len(turns),
        user_turns=sum(turn.role == "user" for turn in turns),
        work_turns=sum(turn.role == WORK for turn in turns),
    )


def _recency(conversation: Conversation) -> tuple[str, int]:
    last = conversation.sources[-1]
    return conversation.ended_at or last.created_at, last.id
