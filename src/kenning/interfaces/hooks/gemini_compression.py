"""Find out from Gemini CLI's transcript whether a compression takes the rules from its context.

It has no event after a compression, and it announces one before every request, needed or not.
"""

import mmap
import os
import re
from contextlib import suppress
from datetime import datetime

from kenning.interfaces.hooks.host_events import HookEvent
from kenning.recall.injections import Injections
from kenning.workspace.location import Location

_CONTEXT_TOKENS = 1_048_576
#: The share of the context at which it compresses, unless its settings give another.
_DEFAULT_THRESHOLD = 0.5
_SNAPSHOT = b"<state_snapshot>"
#: The start of a text message in the user's role. A summary is one, and a tool's result isn't.
_USERS_TEXT = rb'\{"id":"[^"]*","timestamp":"([^"]+)","type":"user","content":\[\{"text":'
_TOKENS = b'"tokens":{"input":'


def loses_context(location: Location, event: HookEvent) -> bool:
    """Whether it has compressed since the rules were given, or will before sending this prompt."""
    injections = Injections(location).of(event.conversation) if event.conversation else []
    starts = [injection.at for injection in injections if injection.moment == "start"]
    if not starts:
        return False
    with (
        suppress(OSError, ValueError),  # the transcript may be missing or empty
        open(event.transcript, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as transcript,
    ):
        position, written_at = _last_summary(transcript)
        if written_at and written_at > datetime.fromisoformat(starts[-1]).timestamp():
            return True
        if event.name == "BeforeAgent":
            return _last_request_tokens(transcript, position) >= _most_tokens(event.folder)
    return False


def _last_summary(transcript: mmap.mmap) -> tuple[int, float | None]:
    """Return the position and time of the latest summary."""
    line = len(transcript)
    while (found := transcript.rfind(_SNAPSHOT, 0, line)) >= 0:
        line = transcript.rfind(b"\n", 0, found) + 1
        if message := re.match(_USERS_TEXT, transcript[line : line + 200]):
            return line, datetime.fromisoformat(message[1].decode()).timestamp()
    return 0, None


def _last_request_tokens(transcript: mmap.mmap, start: int) -> int:
    found = transcript.rfind(_TOKENS, start)
    if found < 0:
        return 0
    digits = found + len(_TOKENS)
    return int(transcript[digits : digits + 20].partition(b",")[0])


def _most_tokens(folder: str) -> float:
    for top in (folder, os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~")):
        with suppress(OSError), open(os.path.join(top, ".gemini", "settings.json"), "rb") as file:
            if threshold := re.search(rb'"compressionThreshold"\s*:\s*([\d.]+)', file.read()):
                return float(threshold[1]) * _CONTEXT_TOKENS
    return _DEFAULT_THRESHOLD * _CONTEXT_TOKENS
