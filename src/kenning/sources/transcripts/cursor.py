"""Cursor's `agent-transcripts`. They have no ids and no tool results, and name no folder."""

import os
import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from kenning.model.codec import dig
from kenning.sources.transcripts.events import Event, Log, Said, Unknown, session_of
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, rows_in, text_in, without_tags
from kenning.sources.transcripts.tools import call_of

_FOLDER = f"{os.sep}agent-transcripts{os.sep}"
_TIME = r"<timestamp>\w+, (\w+ \d+, \d+, \d+:\d+ [AP]M) \(UTC(?:([+-])(\d+)(?::(\d+))?)?\)"
#: The host words its own follow-ups as queries too.
_HOST_QUERIES = ("Briefly inform the user about the task result", "Implement the plan as specified")


def recognise(file: File) -> Log | None:
    rows = file.first_rows
    is_cursor = any(
        "type" not in row and "role" in row and dig(row, "message", "content") for row in rows
    )
    if not is_cursor:
        return None
    folder, name = os.path.split(os.path.dirname(file.path))
    parent = os.path.basename(folder) if name == "subagents" else None
    transcript = _Transcript(is_subagent=bool(parent))
    session = session_of(file.stem, parent)
    return Log("cursor", session, transcript.read, transcript.times, _folder(file))


class _Transcript:
    def __init__(self, *, is_subagent: bool) -> None:
        self._is_subagent = is_subagent
        #: Only a prompt has a time, which serves for its answers too. It is held as an open call
        #: is, so that a later reading finds it again.
        self.times: list[str] = []

    @property
    def _time(self) -> str | None:
        return self.times[0] if self.times else None

    def read(self, row: Row) -> Iterator[Event]:
        content = dig(row, "message", "content")
        text = text_in(content, "text")
        if row.get("role") == "user":
            self.times[:] = filter(None, [_time_in(text)])
            if not self._is_subagent:
                yield Said(None, "user", _typed(text), self._time)
        elif row.get("role") == "assistant":
            yield Said(None, "assistant", text.replace("[REDACTED]", ""), self._time)
            for block in rows_in(content):
                if call := call_of(block.get("id"), block.get("name"), block.get("input")):
                    yield call._replace(time=self._time)
        elif row.get("type") == "turn_ended":
            self.times.clear()
        else:
            yield Unknown(row.get("type") or row.get("role"))


def _typed(text: str) -> str:
    """Extract the user's query from among Cursor's tags, which may quote an earlier one."""
    if "<system_notification>" in text:
        return ""
    if "<user_query>" not in text:
        return without_tags(text, r"[a-z]+(?:_[a-z]+)+", "timestamp", "rules")
    query = text.rpartition("<user_query>")[2].partition("</user_query>")[0].strip()
    return "" if query.startswith(_HOST_QUERIES) else query


def _time_in(text: str) -> str | None:
    found = re.search(_TIME, text)
    if found is None:
        return None
    try:
        local = datetime.strptime(found[1], "%b %d, %Y, %I:%M %p")
    except ValueError:
        return None
    ahead = timedelta(hours=int(found[3] or 0), minutes=int(found[4] or 0))
    return (local + ahead if found[2] == "-" else local - ahead).isoformat()


def _folder(file: File) -> str | None:
    """Find the project's folder from the slug of its path. None if several paths match."""
    slug = _slug(os.path.basename(file.path.rpartition(_FOLDER)[0]))
    top = os.sep
    if os.name == "nt":
        drive, _, slug = slug.partition("-")
        top = f"{drive}:{os.sep}"
    found = set(map(os.path.realpath, _folders_with_slug(top, slug))) if slug else set()
    return found.pop() if len(found) == 1 else None


def _folders_with_slug(folder: str, slug: str) -> Iterator[str]:
    try:
        names = os.listdir(folder)
    except OSError:
        return
    for name in names:
        path, own = os.path.join(folder, name), _slug(name)
        if own == slug and os.path.isdir(path):
            yield path
        elif slug.startswith(own + "-"):
            yield from _folders_with_slug(path, slug[len(own) + 1 :])


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")
