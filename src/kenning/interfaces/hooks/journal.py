"""The last capture, the last injection and the last fault of a store's hooks.

Each is a small file of its own, so that hooks which run side by side need no lock. None holds
anything that was said or stored.
"""

import json
import os
from contextlib import suppress

from kenning.interfaces.client import URL_VARIABLE
from kenning.model.identity import now
from kenning.model.records import Literal, NamedTuple
from kenning.workspace.discovery import project_location
from kenning.workspace.location import Location, global_location
from kenning.workspace.location_refresh import refresh_location

Kind = Literal["capture", "injection", "error"]

_LOCK_TIMEOUT_SECONDS = 0.5


class Note(NamedTuple):
    at: str
    #: Empty where the input was too bad to tell.
    host: str
    event: str
    conversation: str
    #: How much was captured or injected, or what went wrong.
    summary: str
    #: What to do about an error.
    hint: str | None = None
    #: What the hook was there to do when it failed. Empty where the input was too bad to tell.
    moment: str = ""
    #: The same work has been done without a fault since.
    is_mended: bool = False


def store_for(folder: str) -> Location | None:
    """The store that hooks use in a folder: its project's, or else the person's own.

    Where the store is on a server, this holds only what the hooks note down.
    """
    if os.environ.get(URL_VARIABLE):
        from kenning.interfaces.client.client_location import client_location

        return client_location(folder)
    project = refresh_location(project_location(folder), _LOCK_TIMEOUT_SECONDS, [])
    return next((store for store in (project, global_location()) if store.exists), None)


def last(location: Location, kind: Kind) -> Note | None:
    try:
        with open(_path(location, kind), "rb") as file:
            return Note(**json.loads(file.readline()))
    except (OSError, ValueError, TypeError):
        return None


def note(
    location: Location,
    kind: Kind,
    who: tuple[str, ...],
    summary: str,
    hint: str | None = None,
    moment: str = "",
) -> None:
    """Record a capture, injection or error. `who` is the host, the event and the conversation."""
    host, event, conversation = who
    _write(location, kind, Note(now(), host, event, conversation, summary, hint, moment))


def note_success(location: Location, host: str, moment: str) -> None:
    """Mark the last error as mended, if the same kind of hook has now succeeded."""
    error = last(location, "error")
    if error and not error.is_mended and (error.host, error.moment) in (("", ""), (host, moment)):
        _write(location, "error", error._replace(is_mended=True))


def _write(location: Location, kind: Kind, note: Note) -> None:
    if location.is_unmoved:
        return  # nothing more is written into the work tree
    line = json.dumps(note._asdict()) + "\n"
    path = _path(location, kind)
    with suppress(OSError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        # It is written over, and cut afterwards: ext4 flushes a file that is emptied or replaced.
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(line.encode())
            file.truncate()


def _path(location: Location, kind: Kind) -> str:
    return location.inside("hooks", f"last-{kind}.json")
