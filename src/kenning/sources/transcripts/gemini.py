"""Gemini CLI's sessions: a journal of messages and amendments, or in older versions one object.

Qwen Code began as a fork of it, and its older sessions are such objects too.
"""

import os
import re
from collections.abc import Iterable, Iterator

from kenning.model.codec import dig
from kenning.model.errors import InvalidError
from kenning.model.identity import sha256
from kenning.sources.transcripts.events import Dialogue, Did, Event, Said, Unknown, session_of
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.replies import answer, is_bare_command
from kenning.sources.transcripts.rows import Row, row_of, rows_in, string, without_tags
from kenning.sources.transcripts.tools import call_of, ended, status_in

_HOST_TAGS = ("session_context", "hook_context", "state_snapshot", "system-reminder")
#: Where the files that were mentioned with `@` begin.
_ATTACHED = "--- Content from referenced files ---"
_HOST_OPENINGS = (
    *("System: ", "I ran the following shell command:", "[Function Response: "),
    *("This is the Gemini CLI.", "This is the Qwen Code."),
    "You are an AI agent that brings the power of Gemini",  # `/init`
    "You are Qwen Code, an interactive CLI agent. Analyze",
)
#: What older versions send when the model stops too early.
_NUDGE = "Please continue."
_AFTER_SUMMARY = "Got it. Thanks for the additional context!"
_NOTICES = ("info", "error", "warning")
#: The labels around a command's output.
_LABELS = (
    r"(?m)^(?:Command|Directory|Signal|Background PIDs|Process Group PGID): .*|^Error: \(none\)"
    r"|^Output: |</?untrusted_context>"
)

#: Each message by its id, with the line on which it was first written.
_Messages = dict[str, tuple[int | None, Row]]


def recognise(file: File) -> list[Dialogue] | None:
    if '"projectHash"' not in file.start or '"sessionId"' not in file.start:
        return None
    header = next((row for row in file.first_rows if "projectHash" in row), None)
    rows: Iterable[tuple[int | None, Row]] = file.rows()
    if header is None:
        header = file.json()
        if not header and re.match(r'\{\s*"sessionId"', file.start):
            raise InvalidError("invalid_input", f"{file.name} is a Gemini session, but isn't whole")
        if "projectHash" not in header:
            return None
        rows = [(None, header)]
    is_subagent = header.get("kind") == "subagent"
    parent = os.path.basename(os.path.dirname(file.path)) if is_subagent else None
    session = session_of(header.get("sessionId"), parent)
    kinds = [message.get("type") for message in rows_in(header.get("messages"))]
    host = "qwen" if "qwen" in kinds or ".qwen" in file.path.split(os.sep) else "gemini"
    return [Dialogue(host, session, _events(rows, is_subagent), cwd=_folder(file, header))]


def typed_in(prompt: str) -> str:
    """Take the host's own words, and attached files, out of a prompt."""
    is_from_host = prompt.startswith(_HOST_OPENINGS) or is_bare_command(prompt) or prompt == _NUDGE
    return "" if is_from_host else prompt.partition(_ATTACHED)[0]


def _folder(file: File, header: Row) -> str | None:
    """Find the working folder: noted beside `chats/`, or in older versions by its hash."""
    marker = os.path.join(file.path.rpartition(f"{os.sep}chats{os.sep}")[0], ".project_root")
    if os.path.isabs(marker) and os.path.isfile(marker):
        return File(marker, marker, file.report).text().strip()
    hashed = header["projectHash"]
    return next((folder for folder in file.folders if sha256(os.fsencode(folder)) == hashed), None)


def _events(rows: Iterable[tuple[int | None, Row]], is_subagent: bool) -> Iterator[Event]:
    messages: _Messages = {}
    #: The id of the message that each copy made by a compression stands for.
    originals: dict[str, str] = {}
    for line, row in rows:
        if "$rewindTo" in row:
            target = string(row["$rewindTo"])
            while originals.get(target, target) in messages:
                messages.popitem()
        elif "$patch" in row:
            _patch(messages, row_of(row["$patch"]), originals)
        elif "$set" in row or "sessionId" in row:
            if isinstance(listed := dig(row.get("$set", row), "messages"), list):
                _replace(messages, rows_in(listed), line if "$set" in row else None)
        elif id := string(row.get("id")):  # a message is written again whenever it changes
            messages[id] = (messages[id][0] if id in messages else line, row)
        else:
            yield Unknown(row.get("type") or next(iter(row)))
    for line, message in messages.values():
        yield from _message(message, line, is_subagent)


def _patch(messages: _Messages, patch: Row, originals: dict[str, str]) -> None:
    for update in (patch, *rows_in(patch.get("updates"))):
        if (id := string(update.get("id"))) in messages:
            line, message = messages[id]
            # Later patches blank old tool results to save room, so only the words are taken.
            content = update.get("content", message.get("content"))
            messages[id] = (line, message | {"content": content})
    removed = [originals.get(id, id) for id in map(string, patch.get("removeIds") or ())]
    if removed and not _undo_compression(messages, removed, originals):
        for id in removed:
            messages.pop(id, None)


def _undo_compression(messages: _Messages, removed: list[str], originals: dict[str, str]) -> bool:
    """If a summary has just replaced `removed`, drop it and the copies that follow it instead."""
    ids = list(messages)
    words = {id: (row.get("type"), _text(row.get("content"))) for id, (_, row) in messages.items()}
    last_removed = max((at for at, id in enumerate(ids) if id in removed), default=len(ids))
    later = ids[last_removed + 1 :]
    summary = next((id for id in later if "<state_snapshot>" in words[id][1]), None)
    if summary is None:
        return False
    del messages[summary]
    earlier = ids[: ids.index(summary)]
    for id in reversed(ids[len(earlier) + 1 :]):
        if original := next((old for old in reversed(earlier) if words[old] == words[id]), None):
            earlier.remove(original)
            originals[id] = original
            del messages[id]
    return True


def _replace(messages: _Messages, listed: list[Row], line: int | None) -> None:
    """Replace the history with `listed`. If that is a summary, earlier messages are kept."""
    earlier = dict(messages)
    if not any("<state_snapshot>" in _text(message.get("content")) for message in listed):
        messages.clear()
    for position, message in enumerate(listed):
        id = string(message.get("id")) or f"{line}.{position}"
        messages[id] = (earlier[id][0] if id in earlier else line, message)


def _message(message: Row, line: int | None, is_subagent: bool) -> Iterator[Event]:
    kind, time = message.get("type"), message.get("timestamp")
    text = without_tags(_text(message.get("displayContent") or message.get("content")), *_HOST_TAGS)
    if kind == "user":
        if not is_subagent and (words := typed_in(text)):
            yield Said(message.get("id"), "user", words, time, line=line)
    elif kind in ("gemini", "qwen"):
        if text != _AFTER_SUMMARY:
            yield Said(message.get("id"), "assistant", text, time, line=line)
        for record in rows_in(message.get("toolCalls")):
            if record.get("name") == "ask_user":
                yield from (said._replace(time=time, line=line) for said in _answers(record))
            call = call_of(record.get("id"), record.get("name"), record.get("args"))
            if call and record.get("status") in ("success", "error"):
                yield from _result(call._replace(time=time, line=line), record)
    elif kind not in _NOTICES:
        yield Unknown(kind)


def _answers(record: Row) -> Iterator[Said]:
    reply = next(iter(_parts(record.get("result"))), None)
    given = row_of(dig(reply, "functionResponse", "response", "output"))
    for number, question in enumerate(rows_in(dig(record, "args", "questions"))):
        words = [string(dig(given, "answers", str(number)))]
        yield from answer(f"{record.get('id')}.{number + 1}", question, words, is_typed=False)


def _parts(content: object) -> list[object]:
    return content if isinstance(content, list) else [content]


def _text(content: object) -> str:
    parts = [part for part in _parts(content) if not dig(part, "thought")]
    return "\n\n".join(filter(None, (string(part) or string(dig(part, "text")) for part in parts)))


def _result(call: Did, record: Row) -> list[Did]:
    replies = [dig(part, "functionResponse", "response") for part in _parts(record.get("result"))]
    output = "\n".join(string(dig(reply, "output") or dig(reply, "error")) for reply in replies)
    output = re.sub(_LABELS, "", without_tags(output, *_HOST_TAGS))
    return ended(call, output, status_in(output), record["status"] == "error")
