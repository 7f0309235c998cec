"""The types that an importer returns. Values are as in the file, and are cleaned later."""

from collections.abc import Callable, Iterable, Sequence, Sized

from kenning.model.records import NamedTuple
from kenning.sources.transcripts.rows import Row


class Said(NamedTuple):
    """A message. The role `user` is only for a prompt that was sent to an agent."""

    id: object
    role: str
    text: str
    time: object = None
    speaker: object = None
    cwd: object = None
    branch: object = None
    files: Sequence[object] = ()
    #: Where it stands in the file. Without one, a dialogue's events are numbered.
    line: int | None = None
    #: The record shows that a person typed it, and that no script or template did.
    is_typed: bool = False
    #: The time of the first message that was taken back by a rewind just before this one.
    rewinds_to: object = None


class Did(NamedTuple):
    """A command that was run, or else an edit of some files."""

    id: object
    time: object = None
    command: str | None = None
    files: Sequence[object] = ()
    has_failed: bool | None = None
    exit_status: int | None = None
    output: str = ""
    #: Keep the start of its output even though it isn't known to have failed.
    keeps_output: bool = False
    cwd: object = None
    branch: object = None
    line: int | None = None
    #: The name of its tool, if a person refused the call and so nothing was done.
    refused_tool: str | None = None


class Unknown(NamedTuple):
    """A row of a type that the importer has never heard of. It is skipped, and counted."""

    type: object


Event = Said | Did | Unknown


class Log(NamedTuple):
    """JSON Lines that only grow, so that a reading can go on where the last one stopped."""

    host: str
    session: object
    read: Callable[[Row], Iterable[Event]]
    #: The calls that `read` holds until their results come. While there are any, the next reading
    #: first shows it the rows again from the one that opened them.
    open_calls: Sized = ()
    #: Where it took place, for events that don't say.
    cwd: str | None = None


class Dialogue(NamedTuple):
    """A conversation that has to be read whole, since its earlier parts may change."""

    host: str
    session: object
    events: Iterable[Event]
    title: object = None
    cwd: str | None = None
    #: Its file may hold others, so it is named `FILE#SESSION`.
    is_one_of_many: bool = False


Recognised = Log | Iterable[Dialogue]


def session_of(own: object, parent: object) -> object:
    """Name a conversation. A subagent's is `PARENT/OWN`, so it is excluded with its parent."""
    return f"{parent}/{own}" if parent and own and parent != own else own or parent
