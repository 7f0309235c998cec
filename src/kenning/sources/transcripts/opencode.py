"""OpenCode's database. Version 1 keeps a message's parts in a table, and version 2 inside it."""

from collections.abc import Iterator

from kenning.model.codec import dig
from kenning.sources.transcripts.cells import Cells
from kenning.sources.transcripts.events import Dialogue, Did, Event, Said, Unknown, session_of
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.opencode_prompts import as_typed
from kenning.sources.transcripts.replies import answer, refusal
from kenning.sources.transcripts.rows import Row, row_of, rows_in, string, text_in
from kenning.sources.transcripts.tools import call_of, ended, status_among, status_in
from kenning.store.foreign import ForeignDatabase, live_database

#: The tables and columns without which nothing can be read.
_VERSIONS = (
    {"session": ["id"], "message": ["id", "session_id", "data"], "part": ["message_id", "data"]},
    {"session_v2": ["id"], "session_message": ["session_id", "type", "data"]},
)
_OTHER_PARTS = (
    *("agent", "compaction", "file", "patch", "reasoning", "retry", "snapshot", "step-finish"),
    *("step-start", "subtask"),
)
_HOST_MESSAGES = (
    *("agent-switched", "compaction", "idle", "location-switched", "model-switched", "skill"),
    *("synthetic", "system"),
)


def recognise(file: File) -> Iterator[Dialogue] | None:
    with live_database(file.path, file.name) as database:
        is_opencode = any(
            all(database.has(table, *columns) for table, columns in version.items())
            for version in _VERSIONS
        )
    return _dialogues(file) if is_opencode else None


def _dialogues(file: File) -> Iterator[Dialogue]:
    with live_database(file.path, file.name) as database:
        # A migrated session is in both tables, and only the newer one goes on.
        sessions = {
            row.get("id"): row
            for table in ("session", "session_v2")
            for row in database.rows(table)
        }
        for id, row in sessions.items():
            parent = row.get("parent_id")
            events = _session_events(database, Cells(file, id), id, is_subagent=bool(parent))
            session, folder = session_of(id, parent), string(row.get("directory"))
            events = as_typed(events, folder)
            yield Dialogue(
                "opencode", session, events, row.get("title"), folder, is_one_of_many=True
            )


def _session_events(
    database: ForeignDatabase, cells: Cells, id: object, *, is_subagent: bool
) -> Iterator[Event]:
    newer = database.rows("session_message", session_id=id)
    if any(message.get("type") in ("user", "assistant", "shell") for message in newer):
        for message in _records(cells, newer, "seq"):
            yield from _newer_events(message, is_subagent=is_subagent)
        return
    for message in _records(cells, database.rows("message", session_id=id), "time_created"):
        parts = _records(cells, database.rows("part", message_id=message.get("id")), "id")
        yield from events_of(message, parts, is_subagent=is_subagent)


def _records(cells: Cells, rows: list[Row], order: str) -> list[Row]:
    """Sort rows, and merge each with the JSON in its `data` column, which has most fields."""
    ordered = sorted(rows, key=lambda row: (_rank(row.get(order)), _rank(row.get("id"))))
    records = ((row, cells.record(row.get("data"))) for row in ordered)
    return [row | record for row, record in records if record is not None]


def _rank(cell: object) -> tuple[float, str]:
    """A sort key for a cell, which may hold any type."""
    return (cell, "") if isinstance(cell, int | float) else (0, string(cell))


def _newer_events(message: Row, *, is_subagent: bool) -> Iterator[Event]:
    kind = message.get("type")
    if kind in ("user", "assistant"):
        parts = rows_in(message.get("content")) or [{"type": "text", "text": message.get("text")}]
        yield from events_of(message | {"role": kind}, parts, is_subagent=is_subagent)
    elif kind == "shell":
        call = Did(message.get("id"), _time(message), string(message.get("command")))
        output = string(message.get("output")) or string(dig(message, "output", "output"))
        if message.get("status") != "running":
            yield from ended(call, output, status_among(message, "exit"))
    elif kind not in _HOST_MESSAGES:
        yield Unknown(kind)


def events_of(message: Row, parts: list[Row], *, is_subagent: bool) -> Iterator[Event]:
    role, time = message.get("role"), _time(message)
    if role not in ("user", "assistant"):
        yield Unknown(role)
        return
    if message.get("summary") is True or (role == "user" and is_subagent):
        return
    for position, part in enumerate(parts):
        id = part.get("id") or f"{message.get('id')}.{position}"
        if part.get("type") == "text":
            if not part.get("synthetic") and not part.get("ignored"):
                yield Said(id, role, string(part.get("text")), time)
        elif part.get("type") == "tool":
            yield from (
                event._replace(time=time) for event in (*_work(id, part), *_replies(id, part))
            )
        elif part.get("type") not in _OTHER_PARTS:
            yield Unknown(part.get("type"))


def _time(message: Row) -> object:
    return dig(message, "time", "created") or message.get("time_created")


def _replies(id: object, part: Row) -> Iterator[Said | Did]:
    """Read what a person said to a tool call: why they refused it, or their answers."""
    state, tool = row_of(part.get("state")), part.get("tool") or part.get("name")
    error = string(state.get("error")) or string(dig(state, "error", "message"))
    opening, _, reason = error.partition(" with the following feedback: ")
    if opening.removeprefix("Error: ").startswith("The user rejected permission"):
        yield from refusal(id, tool, state.get("input"), reason, is_typed=False)
    elif tool == "question":
        given = dig(state.get("metadata") or state.get("structured"), "answers") or ()
        asked = zip(rows_in(dig(state, "input", "questions")), given, strict=False)
        for number, (question, words) in enumerate(asked, start=1):
            yield from answer(f"{id}.{number}", question, map(string, words), is_typed=False)


def _work(id: object, part: Row) -> list[Did]:
    """Read a tool call. A failed command is `completed` too; `error` means it never ran."""
    state = row_of(part.get("state"))
    call = call_of(id, part.get("tool") or part.get("name"), state.get("input"))
    if call is None or state.get("status") != "completed":
        return []
    output = string(state.get("output")) or text_in(state.get("content"), "text")
    status = status_among(state.get("metadata") or state.get("structured"), "exit")
    return ended(call, output, status_in(output) if status is None else status)
