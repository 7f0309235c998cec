"""Plain chat: JSON Lines of `{id, role, text, ts, speaker?}`, one conversation a file."""

import json
import re

from kenning.sources.transcripts.events import Event, Log, Said, Unknown
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, rows_in, text_in

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant"}
_CHAT_ROLES = ("user", "assistant")


def recognise(file: File) -> Log | None:
    rows = list(map(_in_lower_case, file.first_rows))
    turns = [row for row in rows if _text(row) and ("role" in row or "speaker" in row)]
    # One object with a `role` and a `content` may well be a settings file.
    is_plain = len(rows) > 1 or any("text" in row for row in rows)
    return Log("chat", None, _read) if is_plain and 2 * len(turns) >= len(rows) else None


def is_chat_in_one_value(text: str) -> bool:
    """Whether JSON text is an array of chat messages, bare or under `messages`.

    It isn't read as turns, since a project's prompts and test data have this form too.
    """
    if not re.search(r'(?i)"(?:role|speaker)"', text):
        return False
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    messages = value.get("messages") if isinstance(value, dict) else value
    rows = list(map(_in_lower_case, rows_in(messages)))
    turns = [row for row in rows if _text(row) and ("speaker" in row or _role(row) in _CHAT_ROLES)]
    return bool(turns) and 2 * len(turns) >= len(rows)


def _in_lower_case(row: Row) -> Row:
    """Add lower-case keys, since a file from a spreadsheet may have `Role` and `Text`."""
    return {name.lower(): value for name, value in row.items()} | row


def _text(row: Row) -> str:
    return text_in(row.get("text", row.get("content")), "text")


def _role(row: Row) -> str:
    role = str(row.get("role") or "unknown").strip().lower()
    return _ROLES.get(role, role)


def _read(row: Row) -> list[Event]:
    row = _in_lower_case(row)
    if "text" not in row and "content" not in row:
        return [Unknown(row.get("type"))]
    time = row.get("ts", row.get("timestamp"))
    return [Said(row.get("id"), _role(row), _text(row), time, row.get("speaker"), is_typed=True)]
