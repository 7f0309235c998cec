"""Queries on conversations. Each is the series of sources stored from one transcript."""

from collections.abc import Iterator
from operator import attrgetter

from kenning.model.conversation import RECORDS, WORK, Turn, read_turns
from kenning.model.entities import Source
from kenning.model.records import NamedTuple
from kenning.store import sources
from kenning.store.redactions import turns_of
from kenning.store.view import View

_HELD = "FROM current_revisions r JOIN current_sources s ON s.id = r.source_id"
_PATHS = f"SELECT DISTINCT r.path {_HELD} WHERE s.format = 'conversation'"
_MOST_EXAMINED = 2000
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


def latest_on_branch(view: View, branch: str | None, but: str) -> Iterator[list[Source]]:
    """Yield the sources of the last main conversations on a branch, then of those with none."""
    sql = f"""
        SELECT r.path, s.content_hash, s.created_at {_HELD}
        WHERE s.format = 'conversation' AND coalesce(s.session, r.path) <> ?
            AND coalesce(s.session, '') NOT LIKE '%/%'
        ORDER BY s.id DESC LIMIT {_MOST_EXAMINED}
    """
    endings: dict[str, tuple[bool, str]] = {}
    for path, content_hash, created_at in view.rows(sql, but):
        if path in endings:
            continue
        last_line = view.content(content_hash).rstrip().rpartition(b"\n")[2]
        for turn in read_turns(last_line):
            if turn.role not in RECORDS and (branch is None or turn.branch in (branch, None)):
                endings.setdefault(path, (turn.branch == branch, turn.ts or created_at))
    latest = sorted(endings, key=endings.__getitem__, reverse=True)[:_MOST_OPENED]
    return (sources.current_at(view, path) for path in latest)


def turns_in(view: View, conversation: Conversation) -> list[tuple[Source, Turn]]:
    return [(source, turn) for source in conversation.sources for turn in turns_of(view, source)]


def following(view: View, source: Source) -> Source | None:
    """Find the next source of the same conversation."""
    for revision in sources.revisions_holding(view, source.id)[:1]:
        sql = "FROM current_revisions r JOIN sources e ON e.id = r.source_id"
        sql += " WHERE r.path = ? AND r.base = ? AND r.number > ? ORDER BY r.number LIMIT 1"
        for later in view.select(Source, sql, revision.path, revision.base, revision.number):
            return later
    return None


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
