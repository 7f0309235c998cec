"""The session files of pi, and of omp, which is built on it. Every branch is read, in order."""

from collections.abc import Iterator
from functools import partial

from kenning.sources.transcripts.events import Did, Event, Log, Said, Unknown
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, row_of, rows_in, string, text_in, without_tags
from kenning.sources.transcripts.tools import call_of, ended, status_among, status_in

_BOOKKEEPING = (
    *("branch_summary", "compaction", "custom", "custom_message", "label", "mode_change"),
    *("model_change", "session", "session_info", "session_init", "thinking_level_change", "title"),
    "ttsr_injection",
)
_HOST_ROLES = (
    *("branchSummary", "compactionSummary", "custom", "developer", "fileMention", "hookMessage"),
    "system",
)


def recognise(file: File) -> Log | None:
    for header in file.first_rows[:2]:
        if header.get("type") == "session" and "id" in header and "cwd" in header:
            calls: dict[object, Did] = {}
            return Log("pi", header["id"], partial(_read, calls), calls, string(header["cwd"]))
    return None


def _read(calls: dict[object, Did], row: Row) -> Iterator[Event]:
    message = row_of(row.get("message"))
    id, time, role = row.get("id"), row.get("timestamp"), message.get("role")
    text = text_in(message.get("content"), "text")
    if row.get("type") != "message":
        if row.get("type") not in _BOOKKEEPING:
            yield Unknown(row.get("type"))
    elif role == "user":
        if not message.get("synthetic") and message.get("attribution") != "agent":
            calls.clear()
            yield Said(id, "user", without_tags(text, "skill", "file", "system-reminder"), time)
    elif role == "assistant":
        yield Said(id, "assistant", text, time)
        for block in rows_in(message.get("content")):
            if call := call_of(block.get("id"), block.get("name"), block.get("arguments")):
                calls[call.id] = call._replace(time=time)
    elif role == "toolResult":
        if call := calls.pop(message.get("toolCallId"), None):
            has_failed = bool(message.get("isError"))
            yield from ended(call, text, status_in(text) if has_failed else 0, has_failed)
    elif role == "bashExecution":  # with `!!`, the person has kept it from the model
        if not message.get("excludeFromContext"):
            call = Did(id, time, string(message.get("command")))
            yield from ended(call, string(message.get("output")), status_among(message, "exitCode"))
    elif role not in _HOST_ROLES:
        yield Unknown(role)
