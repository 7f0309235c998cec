"""OpenCode's older storage: a JSON file for each session, each message and each part."""

import os
from collections.abc import Iterator

from kenning.model.codec import dig
from kenning.model.errors import InvalidError
from kenning.sources.transcripts.events import Dialogue, Event, session_of
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.opencode_prompts import as_typed
from kenning.sources.transcripts.rows import Row, string


def recognise(file: File) -> list[Dialogue] | None:
    storage, kind = os.path.split(os.path.dirname(os.path.dirname(file.path)))
    if kind in ("message", "part") and '"sessionID"' in file.start:
        return []  # it is read with its session
    if kind != "session" or not os.path.isdir(os.path.join(storage, "message")):
        return None
    record = file.json()
    if "projectID" not in record and "directory" not in record:
        return None
    parent = record.get("parentID")
    events = _events(file, storage, is_subagent=bool(parent))
    session = session_of(record.get("id"), parent)
    folder = string(record.get("directory"))
    return [Dialogue("opencode", session, as_typed(events, folder), record.get("title"), folder)]


def _events(file: File, storage: str, *, is_subagent: bool) -> Iterator[Event]:
    from kenning.sources.transcripts.opencode import events_of

    messages = _records(file, os.path.join(storage, "message", file.stem))
    for name in sorted(messages, key=lambda name: dig(messages[name], "time", "created") or 0):
        parts = _records(file, os.path.join(storage, "part", name))
        yield from events_of(messages[name], list(parts.values()), is_subagent=is_subagent)


def _records(session: File, folder: str) -> dict[str, Row]:
    if not os.path.isdir(folder):
        return {}
    records = {}
    for name in sorted(os.listdir(folder)):
        file = File(os.path.join(folder, name), name, session.report)
        try:
            record = file.json()
        except (OSError, InvalidError):
            record = {}
        if record:
            records[file.stem] = record
        else:
            session.report(0, f"has a part that can't be read: {name}")
    return records
