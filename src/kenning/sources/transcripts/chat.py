"""Plain chat: messages with a `role` and a `text` or `content`, as JSON Lines or in an array."""

import re

from kenning.sources.transcripts.events import Dialogue, Event, Log, Said, Unknown
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, array_in, row_of, rows_in, text_in

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant"}
_ROLE_KEY = r'(?i)"(?:role|speaker)"'
_CHAT_ROLES = ("user", "assistant")


def recognise(file: File) -> Log | list[Dialogue] | None:
    # A project's prompts and test data are arrays of messages too, so one has to be asked for.
    if file.is_named and _may_be_array(file) and (messages := messages_in_array(file.text())):
        return [Dialogue("chat", None, [event for row in messages for event in _read(row)])]
    if file.start.startswith("["):
        return None
    rows = list(map(_in_lower_case, file.first_rows))
    turns = [row for row in rows if _text(row) and ("role" in row or "speaker" in row)]
    # One object with a `role` and a `content` may well be a settings file.
    is_plain = len(rows) > 1 or any("text" in row for row in rows)
    return Log("chat", None, _read) if is_plain and 2 * len(turns) >= len(rows) else None


def _may_be_array(file: File) -> bool:
    is_object = len(file.first_rows) < 2 and re.search(r'"messages"\s*:', file.start)
    return bool((is_object or file.start.startswith("[")) and re.search(_ROLE_KEY, file.start))


def messages_in_array(text: str) -> list[Row]:
    """The chat messages in a JSON array, bare or under `messages`. Other arrays give none."""
    if not re.search(_ROLE_KEY, text):
        return []
    rows = list(map(_in_lower_case, array_in(text) or rows_in(row_of(text).get("messages"))))
    turns = [row for row in rows if _text(row) and ("speaker" in row or _role(row) in _CHAT_ROLES)]
    return rows if turns and 2 * len(turns) >= len(rows) else []


def _in_lower_case(row: Row) -> Row:
    """Add lower-case keys, since a file from a spreadsheet may have `Role` and `Text`."""
    return {name.lower(): value for name, value in row.items()} | row


def _text(row: Row) -> str:
    return text_in(row.get("text", row.get("content")), "text", "input_text", "output_text")


def _role(row: Row) -> str:
    role = str(row.get("role") or "unknown").strip().lower()
    return _ROLES.get(role, role)


def _read(row: Row) -> list[Event]:
    row = _in_lower_case(row)
    if "text" not in row and "content" not in row:
        return [Unknown(row.get("type"))]
    time = row.get("ts", row.get("timestamp"))
    return [Said(row.get("id"), _role(row), _text(row), time, row.get("speaker"), is_typed=True)]
