"""The capture controls: the pauses and exclusions that a person has set.

They are in one file beside the global store, and no part of any store's log: neither `undo`, nor
restoring a checkpoint, nor deleting a project's store may lift an exclusion. The file names
projects by their paths, and follows them when they move.
"""

import json
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kenning.mirrors.files import read_file, replace_file
from kenning.model.codec import checked, plain
from kenning.model.errors import InvalidError
from kenning.model.limits import LOCK_TIMEOUT_SECONDS
from kenning.sources.projects import home_of
from kenning.store.sqlite import locked
from kenning.text.encoding import decode
from kenning.workspace.checkout import find_checkout
from kenning.workspace.location import global_location, is_inside, registry
from kenning.workspace.registry import ProjectRecord

_FILE = "capture.json"


class Pause(NamedTuple):
    """A period without capture. It is kept after its end, so that its turns stay out."""

    since: str
    until: str | None = None
    #: A project's home folder, or None for all projects.
    project: str | None = None

    def ended(self, time: str) -> "Pause":
        """End the pause. If its start is in the future, it covers all uncaptured turns."""
        return self._replace(since=self.since if self.since <= time else "", until=time)


class Controls(NamedTuple):
    pauses: tuple[Pause, ...] = ()
    excluded_folders: tuple[str, ...] = ()
    #: Hosts' ids, and the paths of transcripts.
    excluded_conversations: tuple[str, ...] = ()
    #: The moves that it has followed, each as its project's old path and the time on record.
    followed_moves: tuple[tuple[str, str], ...] = ()

    def pause_on(self, project: str | None) -> Pause | None:
        return next((pause for pause in self._pauses_of(project) if pause.until is None), None)

    def was_paused(self, project: str | None, time: str) -> bool:
        # Some hosts note only the minute, and Git only the second.
        latest = time.replace(":00.000Z", ":59.999Z").replace(".000Z", ".999Z")
        return any(
            pause.since <= latest and time < (pause.until or "~")
            for pause in self._pauses_of(project)
        )

    def was_paused_in(self, folder: str, time: str) -> bool:
        """Like `was_paused`, for a folder that is gone, whose project can't be looked up."""
        projects = {pause.project for pause in self.pauses if pause.project}
        return any(is_inside(folder, top) and self.was_paused(top, time) for top in projects)

    def has_pause_within(self, project: str, start: str, end: str) -> bool:
        pauses = self._pauses_of(project)
        return any(pause.since <= end and start < (pause.until or "~") for pause in pauses)

    def excludes_folder(self, folder: str) -> bool:
        return any(is_inside(folder, excluded) for excluded in self.excluded_folders)

    def excludes_caller(self, home: str, folder: str) -> bool:
        """Whether the project at `home` is excluded, or the folder in it where a command runs."""
        if self.excludes_folder(home):
            return True
        return self.excludes_folder(os.path.realpath(folder)) and home_of(folder) == home

    def withholds(self, home: str, folder: str) -> bool:
        """Whether a project is paused, or excluded for a command that runs in `folder`."""
        return bool(self.pause_on(home)) or self.excludes_caller(home, folder)

    def excluded_in_repository(self, git_folder: str) -> list[str]:
        """List the excluded folders in a repository's work trees, as its commits name them."""
        names = []
        for folder in self.excluded_folders:
            checkout = find_checkout(os.path.dirname(folder))
            if checkout and os.path.realpath(checkout.common) == git_folder:
                names.append(os.path.relpath(folder, checkout.top).replace(os.sep, "/"))
        return names

    def excludes_conversation(self, session: str | None, path: str) -> bool:
        """Whether a conversation is excluded. A subagent's is excluded with its parent's."""
        names = (path, session, session and session.partition("/")[0])
        return any(name in self.excluded_conversations for name in names)

    def excluding(self, *, folder: str = "", conversation: str = "") -> "Controls":
        return self._replace(
            excluded_folders=_with(self.excluded_folders, folder),
            excluded_conversations=_with(self.excluded_conversations, conversation),
        )

    def following(self, records: Sequence[ProjectRecord]) -> "Controls":
        """Apply each project's controls to the place that it has since moved to."""
        moves = sorted(
            (noticed, old, new)
            for record in records
            for (old, noticed), new in zip(record.former, record.homes[1:], strict=True)
        )
        controls = self
        for noticed, old, new in moves:
            if (old, noticed) not in self.followed_moves:
                controls = controls._moved(old, new, noticed)
        return controls._replace(followed_moves=tuple((old, noticed) for noticed, old, _ in moves))

    def _moved(self, old: str, new: str, noticed: str) -> "Controls":
        """Copy controls to a new path. The old one keeps its own, as transcripts name it."""
        controls = self.excluding(folder=new) if self.excludes_folder(old) else self
        for folder in self.excluded_folders:
            if is_inside(folder, old):
                controls = controls.excluding(folder=new + folder[len(old) :])
        pauses = [pause for pause in self.pauses if pause.project != old]
        for pause in self.pauses:
            if pause.project == old:
                pauses += [
                    pause if pause.until else pause.ended(noticed),
                    pause._replace(project=new),
                ]
        return controls._replace(pauses=tuple(dict.fromkeys(pauses)))

    def _pauses_of(self, project: str | None) -> list[Pause]:
        return [pause for pause in self.pauses if pause.project in (None, project)]


def _with(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return (*names, name) if name and name not in names else names


def controls_path() -> str:
    return global_location().inside(_FILE)


def read_controls() -> Controls:
    """Read the controls. A damaged file raises, so that nothing is captured."""
    path = controls_path()
    if not os.path.exists(path):
        return Controls()
    try:
        controls: Controls = checked(Controls, json.loads(decode(read_file(path, path), path).text))
    except ValueError as error:
        message = f"{path} can't be read, so nothing is captured: {error}"
        raise InvalidError("invalid_config", message, hint="Mend it, or remove it.") from error
    return controls.following(registry().records())


def change_controls(edit: Callable[[Controls], Controls]) -> Controls:
    """Apply `edit` to the controls under their lock, and save the result."""
    from kenning.workspace.registration import make_home

    make_home()
    with locked((path := controls_path()) + ".lock", LOCK_TIMEOUT_SECONDS):
        controls = edit(read_controls().following(registry().records()))
        replace_file(path, json.dumps(plain(controls), indent=2).encode() + b"\n")
    return controls
