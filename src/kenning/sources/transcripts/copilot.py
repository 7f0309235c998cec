"""The session logs of GitHub Copilot CLI."""

import re
from collections.abc import Iterator

from kenning.model.codec import dig
from kenning.sources.transcripts.events import Did, Event, Log, Said, Unknown
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, row_of, string, without_tags
from kenning.sources.transcripts.tools import call_of, ended

#: The first words of the types of rows that hold no message.
_BOOKKEEPING = (
    *("abort", "assistant", "hook", "permission", "session", "skill", "subagent", "system"),
    *("tool", "user"),
)
_HOST_TAGS = ("reminder", "system_reminder", "system_notification", "current_datetime")
_STATUS = re.compile(r"<(?:exited|shellId: \S+ completed) with exit code (-?\d{1,10})>\s*$")
_ANSWER = re.compile(r"(?s)User (?:responded|selected): (.+)")


def recognise(file: File) -> Log | None:
    header = next((row for row in file.first_rows if row.get("type") == "session.start"), None)
    if not (session := dig(header, "data", "sessionId")):
        return None
    reader = _Session(row_of(dig(header, "data", "context")))
    return Log("copilot", session, reader.read, reader.calls, reader.cwd)


class _Session:
    def __init__(self, context: Row) -> None:
        self.cwd = string(context.get("cwd")) or None
        self._branch = context.get("branch")
        #: Open calls: a command, an edit, or None for a question to the person.
        self.calls: dict[object, Did | None] = {}

    def read(self, row: Row) -> Iterator[Event]:
        kind, data = string(row.get("type")), row_of(row.get("data"))
        call_id, time = data.get("toolCallId"), row.get("timestamp")

        def said(role: str, text: object) -> Said:
            return Said(row.get("id"), role, string(text), time, branch=self._branch)

        if kind == "user.message":
            if data.get("source") in (None, "user") and not row.get("agentId"):
                yield said("user", without_tags(string(data.get("content")), *_HOST_TAGS))
        elif kind == "assistant.message":
            yield said("assistant", data.get("content"))
        elif kind == "tool.execution_start":
            tool, arguments = data.get("toolName"), data.get("arguments")
            if tool == "ask_user":
                self.calls[call_id] = None
                yield said("assistant", dig(arguments, "question"))
            elif call := call_of(call_id, "write" if tool == "create" else tool, arguments):
                self.calls[call_id] = call._replace(time=time, branch=self._branch)
        elif kind == "tool.execution_complete" and call_id in self.calls:
            output = string(dig(data, "result", "content"))
            if (call := self.calls.pop(call_id)) is None:
                if answer := _ANSWER.match(output):
                    yield said("user", answer[1])
            elif data.get("success"):  # otherwise it was refused, or never started
                status = _STATUS.search(output)
                yield from ended(call, _STATUS.sub("", output), int(status[1]) if status else None)
        elif kind == "abort":
            self.calls.clear()
        elif kind.partition(".")[0] not in _BOOKKEEPING:
            yield Unknown(kind)
