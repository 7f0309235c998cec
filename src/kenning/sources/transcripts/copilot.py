"""The session logs of GitHub Copilot CLI."""

import re
from collections.abc import Iterator

from kenning.model.codec import dig
from kenning.sources.transcripts.events import Did, Event, Log, Said, Unknown
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.replies import refusal
from kenning.sources.transcripts.rows import Row, row_of, string, without_tags
from kenning.sources.transcripts.tools import call_of, ended, status_among

#: The first words of the types of rows that hold no message.
_BOOKKEEPING = (
    *("abort", "assistant", "hook", "permission", "session", "skill", "subagent", "system"),
    *("tool", "user", "auto_mode_switch", "command", "elicitation", "exit_plan_mode", "mcp"),
    *("external_tool", "human_response", "model", "tool_search", "user_input", "workflow"),
)
_HOST_TAGS = ("reminder", "system_reminder", "system_notification", "current_datetime")
_STATUS = re.compile(r"<(?:exited|shellId: \S+ completed) with exit code (-?\d{1,10})>\s*$")
_ANSWER = re.compile(r"(?s)User (responded|selected): (.+)")
_REASON = re.compile(
    r"(?s)(?:The user rejected this tool call|Plan not approved)\. User feedback: (.+)"
)


def recognise(file: File) -> Log | None:
    header = next((row for row in file.first_rows if row.get("type") == "session.start"), None)
    if not (session := dig(header, "data", "sessionId")):
        return None
    reader = _Session(row_of(dig(header, "data", "context")))
    return Log("copilot", session, reader.read, reader, reader.first_cwd)


class _Session:
    def __init__(self, context: Row) -> None:
        self.first_cwd = string(context.get("cwd")) or None
        #: The working folder and the branch.
        self._place = self._first_place = (self.first_cwd, context.get("branch"))
        #: The row that started each tool call that awaits its result.
        self._calls: dict[object, Row] = {}

    def __len__(self) -> int:
        """How much a later reading must find again: the open calls, and a change of place."""
        return len(self._calls) + (self._place != self._first_place)

    def read(self, row: Row) -> Iterator[Event]:
        kind, data = string(row.get("type")), row_of(row.get("data"))
        id, call_id = row.get("id"), data.get("toolCallId")
        events: list[Said | Did] = []
        if kind == "user.message":
            if _is_prompt(row, data):
                text = without_tags(string(data.get("content")), *_HOST_TAGS)
                events.append(Said(id, "user", text))
        elif kind == "assistant.message":
            events.append(Said(id, "assistant", string(data.get("content"))))
        elif kind == "session.task_complete":
            events.append(Said(id, "assistant", string(data.get("summary"))))
        elif kind in ("session.context_changed", "session.resume"):
            context = row_of(data.get("context")) or data
            if cwd := string(context.get("cwd")):
                self._place = (cwd, context.get("branch"))
        elif kind == "tool.execution_start":
            self._calls[call_id] = data
            if data.get("toolName") == "ask_user":
                question = dig(data, "arguments", "question") or dig(data, "arguments", "message")
                events.append(Said(id, "assistant", string(question)))
        elif kind == "tool.execution_complete" and call_id in self._calls:
            events += _outcome(id, self._calls.pop(call_id), data)
        elif kind == "abort":
            self._calls.clear()
        elif kind.partition(".")[0] not in _BOOKKEEPING:
            yield Unknown(kind)
        cwd_now, branch = self._place
        for event in events:
            yield event._replace(time=row.get("timestamp"), cwd=cwd_now, branch=branch)


def _is_prompt(row: Row, message: Row) -> bool:
    is_from_host = row.get("agentId") or message.get("isAutopilotContinuation")
    return message.get("source") in (None, "user") and not is_from_host


def _outcome(id: object, call: Row, result: Row) -> Iterator[Said | Did]:
    call_id, arguments = call.get("toolCallId"), call.get("arguments")
    tool = "write" if call.get("toolName") == "create" else call.get("toolName")
    output = string(dig(result, "result", "content") or dig(result, "error", "message"))
    may_be_refusal = not result.get("success") or tool == "exit_plan_mode"
    if may_be_refusal and (reason := _REASON.match(output)):
        yield from refusal(call_id, tool, arguments, reason[1], is_typed=False)
    elif tool == "ask_user":
        if given := _ANSWER.match(output):
            yield Said(id, "user", f"Picked: {given[2]}" if given[1] == "selected" else given[2])
    elif result.get("success") and (work := call_of(call_id, tool, arguments)):
        shown = _STATUS.search(output)
        status = int(shown[1]) if shown else status_among(result.get("shellExecution"), "exitCode")
        yield from ended(work, _STATUS.sub("", output), status)
