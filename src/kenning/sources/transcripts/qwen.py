"""Qwen Code's session files: rows like Claude Code's, with messages in Gemini's parts."""

from collections.abc import Iterator
from functools import partial

from kenning.model.codec import dig
from kenning.sources.transcripts.events import Did, Event, Log, Said, Unknown
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, row_of, rows_in, string, without_tags
from kenning.sources.transcripts.tools import call_of, ended, status_in

_CONTEXT = "--- Content from referenced files ---"


def recognise(file: File) -> Log | None:
    for row in file.first_rows:
        if "sessionId" in row and (dig(row, "message", "parts") or "systemPayload" in row):
            calls: dict[object, Did] = {}
            return Log("qwen", row["sessionId"], partial(_read, calls), calls)
    return None


def _read(calls: dict[object, Did], row: Row) -> Iterator[Event]:
    kind, parts = row.get("type"), rows_in(dig(row, "message", "parts"))
    time, cwd, branch = row.get("timestamp"), row.get("cwd"), row.get("gitBranch")
    text = "\n".join(string(part.get("text")) for part in parts if not part.get("thought"))
    if kind == "user":
        if _is_prompt(row):
            text = string(dig(row, "systemPayload", "displayText")) or text.partition(_CONTEXT)[0]
            text = without_tags(text, "system-reminder", "qwen:user-prompt-submit-context")
            yield Said(row.get("uuid"), "user", text, time, cwd=cwd, branch=branch)
    elif kind == "assistant":
        yield Said(row.get("uuid"), "assistant", text, time, cwd=cwd, branch=branch)
        for asked in (row_of(part.get("functionCall")) for part in parts):
            if call := call_of(asked.get("id"), asked.get("name"), asked.get("args")):
                calls[call.id] = call._replace(time=time, cwd=cwd, branch=branch)
    elif kind == "tool_result":
        for result in (row_of(part.get("functionResponse")) for part in parts):
            call = calls.pop(result.get("id"), None)
            if call and dig(row, "toolCallResult", "status") != "cancelled":
                error = string(dig(result, "response", "error"))
                output = error or string(dig(result, "response", "output"))
                yield from ended(call, output, status_in(output), bool(error))
    elif kind != "system":
        yield Unknown(kind)


def _is_prompt(row: Row) -> bool:
    return (
        row.get("subtype") in (None, "mid_turn_user_message")
        and row.get("provenance") in (None, "real_user")
        and not row.get("isSidechain")
    )
