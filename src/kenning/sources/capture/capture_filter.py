"""Choose the turns that a capture takes: one project's, less those paused or excluded."""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cached_property

from kenning.model.conversation import Turn
from kenning.model.identity import timestamp
from kenning.sources.capture.controls import Controls
from kenning.sources.projects import Projects
from kenning.sources.transcripts.cleaning import clean
from kenning.sources.transcripts.compression import uncompressed_name
from kenning.sources.transcripts.events import Dialogue, Log
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.runs import Reader

#: Sorts after every timestamp.
_LATEST = "~"


class CaptureFilter(Reader):
    is_capture = True

    def __init__(
        self,
        controls: Controls,
        projects: Projects,
        wants: Callable[[str | None], bool],
        deadline: float | None = None,
    ) -> None:
        """`wants` is given the home of a turn's project."""
        super().__init__(projects, deadline)
        self._controls = controls
        self._wants = wants
        self._home: str | None = None
        self._part = ""
        self._path = ""
        self._written_at = ""
        #: What `keeps` has decided, by a turn's folder and its file's home.
        self._decisions: dict[tuple[str | None, str | None], bool] = {}
        #: The paths of the conversations that were left out because they are excluded.
        self.excluded: set[str] = set()

    def start_file(self, file: File, home: str | None = None, part: str = "") -> None:
        """Begin a file. `home` serves turns in no project, and `part` picks one `#ID`."""
        self._home = home
        self._path, self._part = os.path.realpath(file.path), part
        self._written_at = timestamp(datetime.fromtimestamp(os.path.getmtime(file.path), UTC))

    def admits(self, conversation: Log | Dialogue, path: str) -> bool:
        if not path.endswith(self._part):
            return False
        if isinstance(conversation, Dialogue) and not self.takes_from(conversation.cwd):
            return False
        session, paths = clean(conversation.session), (self._path, uncompressed_name(self._path))
        if any(self._controls.excludes_conversation(session, on_disk) for on_disk in paths):
            self.excluded.add(path)
            return False
        return True

    def keeps(self, turn: Turn) -> bool:
        time = turn.ts or self._written_at
        if self._does_time_matter:
            return self._keeps_at(turn.cwd, time)
        place = (turn.cwd, self._home)
        if place not in self._decisions:
            self._decisions[place] = self._keeps_at(turn.cwd, time)
        return self._decisions[place]

    @cached_property
    def _does_time_matter(self) -> bool:
        return bool(self._controls.pauses) or any(record.former for record in self.projects.records)

    def _keeps_at(self, cwd: str | None, time: str) -> bool:
        is_wanted = self._takes(cwd, time)
        if cwd and self.projects.is_claimed(cwd):
            is_wanted = is_wanted and not self._controls.was_paused_in(cwd, time)
        return is_wanted and not self._controls.was_paused(self._home_of(cwd, time), time)

    def excluded_in_repository(self, git_folder: str) -> list[str]:
        return self._controls.excluded_in_repository(os.path.realpath(git_folder))

    def takes_from(self, cwd: str | None) -> bool:
        """Whether a turn in this folder may be wanted: one from today, or from before a move."""
        return self._takes(cwd, _LATEST) or self._takes(cwd, "")

    def _takes(self, cwd: str | None, time: str) -> bool:
        home = self._home_of(cwd, time)
        places = [self.projects.real(cwd), self.projects.today(cwd, time)] if cwd else []
        is_excluded = any(map(self._controls.excludes_folder, filter(None, (home, *places))))
        return self._wants(home) and not is_excluded and not self._controls.pause_on(home)

    def _home_of(self, cwd: str | None, time: str) -> str | None:
        project = self.projects.of(self.projects.today(cwd, time)) if cwd else None
        return project.home if project else self._home
