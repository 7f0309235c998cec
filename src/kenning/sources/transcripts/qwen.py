"""Qwen Code's session files: rows like Claude Code's, with messages in Gemini's parts."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from kenning.model.codec import dig
from kenning.sources.transcripts.events import Did, Event, Log, Said, Unknown
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.gemini import typed_in
from kenning.sources.transcripts.replies import answer, approved_plan
from kenning.sources.transcripts.rows import Row, row_of, rows_in, string, without_tags
from kenning.sources.transcripts.searching import rows_holding
from kenning.sources.transcripts.tools import call_of, ended, status_in
from kenning.text.dates import parse_time

_HOST_TAGS = ("system-reminder", "qwen:user-prompt-submit-context")
#: Nobody types a prompt this soon after a command, so it is the command's expanded template.
_AT_ONCE = timedelta(seconds=1)


def recognise(file: File) -> Log | None:
    for row in file.first_rows:
        if "sessionId" in row and (dig(row, "message", "parts") or "systemPayload" in row):
            reader = _Session(file)
            return Log("qwen", row["sessionId"], reader.read, reader)
    return None


class _Session:
    def __init__(self, file: File) -> None:
        self._file = file
        #: Each tool call that awaits its result.
        self._calls: dict[object, Row] = {}
        #: The row of a slash command that no message has followed yet.
        self._command: Row = {}
        self._rewinds_to: object = None

    def __len__(self) -> int:
        """How much a later reading must find again."""
        return len(self._calls) + bool(self._command) + bool(self._rewinds_to)

    def read(self, row: Row) -> Iterator[Event]:
        if row.get("type") == "system":
            self._note(row)
            return
        if row.get("type") not in ("user", "assistant", "tool_result"):
            yield Unknown(row.get("type"))
            return
        time, cwd, branch = row.get("timestamp"), row.get("cwd"), row.get("gitBranch")
        for event in self._events(row):
            if isinstance(event, Said) and event.text.strip() and self._rewinds_to:
                event, self._rewinds_to = event._replace(rewinds_to=self._rewinds_to), None
            yield event._replace(time=time, cwd=cwd, branch=branch)

    def _note(self, row: Row) -> None:
        if row.get("subtype") == "rewind":
            # It is a second child of the last row that stays, and the first child is taken back.
            parent = row.get("parentUuid")
            rows = rows_holding(self._file, f'"{parent}"' if parent else '"parentUuid"')
            first = next((child for child in rows if child.get("parentUuid") == parent), row)
            self._rewinds_to = first.get("timestamp")
        elif dig(row, "systemPayload", "phase") == "invocation":
            self._command = row

    def _events(self, row: Row) -> Iterator[Said | Did]:
        parts = rows_in(dig(row, "message", "parts"))
        text = "\n".join(string(part.get("text")) for part in parts if not part.get("thought"))
        command, self._command = self._command, {}
        if row["type"] == "assistant":
            yield Said(row.get("uuid"), "assistant", text)
            asked = filter(None, (row_of(part.get("functionCall")) for part in parts))
            self._calls |= {call.get("id"): call for call in asked}
        elif row["type"] == "tool_result":
            for result in (row_of(part.get("functionResponse")) for part in parts):
                call = self._calls.pop(result.get("id"), None)
                if call and dig(row, "toolCallResult", "status") != "cancelled":
                    yield from _outcome(call, row_of(result.get("response")))
        elif _is_prompt(row):
            if _expands(command, row):
                text = string(dig(command, "systemPayload", "rawCommand"))
            else:
                text = string(dig(row, "systemPayload", "displayText")) or text
            yield Said(row.get("uuid"), "user", typed_in(without_tags(text, *_HOST_TAGS)))


def _is_prompt(row: Row) -> bool:
    return (
        row.get("subtype") in (None, "mid_turn_user_message")
        and row.get("provenance") in (None, "real_user")
        and not row.get("isSidechain")
    )


def _expands(command: Row, prompt: Row) -> bool:
    """Whether a prompt is what a slash command sent. Older versions don't record that."""
    if isinstance(was_sent := dig(command, "systemPayload", "sentToModel"), bool):
        return was_sent
    start, end = parse_time(command.get("timestamp")), parse_time(prompt.get("timestamp"))
    if not (start and end):
        return False
    return datetime.fromisoformat(end) - datetime.fromisoformat(start) < _AT_ONCE


def _outcome(call: Row, response: Row) -> Iterator[Said | Did]:
    id, tool, arguments = call.get("id"), call.get("name"), row_of(call.get("args"))
    error = string(response.get("error"))
    output = error or without_tags(string(response.get("output")), *_HOST_TAGS)
    if tool == "ask_user_question":
        for number, question in enumerate(rows_in(arguments.get("questions")), start=1):
            header = re.escape(string(question.get("header")) or f"Question {number}")
            if given := re.search(
                rf"(?ms)^\*\*{header}\*\*: (.*?)(?=\n\*\*[^\n]+\*\*: |\Z)", output
            ):
                yield from answer(f"{id}.{number}", question, [given[1]], is_typed=False)
    elif tool == "exit_plan_mode":
        if re.match("User (?:has )?approved", output):
            yield approved_plan(id, string(arguments.get("plan")))
    elif work := call_of(id, tool, arguments):
        yield from ended(work, output, status_in(output), bool(error))
