"""mem's `*.ide.json`: `{"events": [{id, ts, command, result}]}`, the commands run in an editor."""

from collections.abc import Iterator

from kenning.model.codec import dig
from kenning.sources.transcripts.events import Dialogue, Did, Event, Unknown
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, rows_in, string
from kenning.sources.transcripts.tools import ended, status_among, status_in


def recognise(file: File) -> list[Dialogue] | None:
    if '"events"' not in file.start or '"command"' not in file.start:
        return None
    record = file.json()
    events = rows_in(record.get("events"))
    if not any({"command", "ts"} <= event.keys() for event in events):
        return None
    return [Dialogue("ide", record.get("session_id"), _events(events))]


def _events(events: list[Row]) -> Iterator[Event]:
    for event in events:
        if not string(event.get("command")):
            yield Unknown(event.get("type"))
            continue
        result = event.get("result")
        output = string(result) or string(dig(result, "output") or dig(result, "stderr"))
        status = status_among(result if isinstance(result, dict) else event, "exit_code")
        call = Did(event.get("id"), event.get("ts"), event["command"], keeps_output=True)
        yield from ended(call, output, status_in(output) if status is None else status)
