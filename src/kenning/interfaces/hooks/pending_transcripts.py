"""The transcripts that may hold turns which no capture has taken.

A host writes its transcript late, and may be killed before its last hook. So a conversation leaves
a mark with its transcript's path, and any later capture in the project goes by the marks.
"""

import os
import time
from contextlib import suppress

from kenning.recall.injections import file_name
from kenning.workspace.location import Location

#: Until a conversation has been quiet for this long, it may be in the middle of a turn.
_SETTLED_SECONDS = 3600


class Pending:
    def __init__(self, location: Location) -> None:
        self._folder = location.inside("hooks", "pending")
        self._caught_up = location.inside("hooks", "caught-up")

    def mark(self, transcript: str) -> None:
        mark = self._mark_of(transcript)
        with suppress(OSError):
            try:
                os.utime(mark)
            except FileNotFoundError:
                os.makedirs(self._folder, exist_ok=True)
                with open(mark, "wb") as file:
                    file.write(os.fsencode(transcript))

    def transcripts(self) -> list[str]:
        """The marked transcripts, the one that has waited longest first."""
        return [transcript for _, transcript in sorted(self._marks()) if transcript]

    def is_behind(self, own: str) -> bool:
        """Whether another conversation has gone on since all were last read."""
        is_known = os.path.exists(self._caught_up)
        since = os.path.getmtime(self._caught_up) if is_known else 0
        return any(at > since and transcript != own for at, transcript in self._marks())

    def catch_up_to(self, moment: float) -> None:
        """Record that every transcript marked before `moment` has been read."""
        with suppress(OSError), open(self._caught_up, "ab"):
            os.utime(self._caught_up, (moment, moment))

    def settle(self, transcript: str) -> None:
        """Drop the mark of a transcript that has been read to its end, once it has gone quiet."""
        mark = self._mark_of(transcript)
        with suppress(OSError):
            if time.time() - os.path.getmtime(mark) > _SETTLED_SECONDS:
                os.remove(mark)

    def _marks(self) -> list[tuple[float, str]]:
        if not os.path.isdir(self._folder):
            return []
        found = []
        for name in os.listdir(self._folder):
            with suppress(OSError), open(os.path.join(self._folder, name), "rb") as file:
                found.append((os.fstat(file.fileno()).st_mtime, os.fsdecode(file.read())))
        return found

    def _mark_of(self, transcript: str) -> str:
        return os.path.join(self._folder, file_name(transcript))
