"""Who made a write. The log records it, so that a bare `undo` takes only the caller's own."""

import os

from kenning.model.identity import sha256
from kenning.model.log import WRITER_FIELD, LogEntry
from kenning.model.records import NamedTuple
from kenning.text.secrets import mask_secrets
from kenning.workspace.caller import Caller
from kenning.workspace.checkout import find_checkout
from kenning.workspace.location import Location
from kenning.workspace.presence import host_process

#: The variables in which hosts name the conversation that runs a command.
_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")


class Writer(NamedTuple):
    actor: str
    interface: str
    #: A digest that tells checkouts apart, on any machine.
    place: str
    #: The name of the checkout's folder, for messages.
    worktree: str
    #: A digest of an agent's conversation or, where its host names none, of its process.
    session: str | None = None
    #: The number of the token that a server was given.
    token: int | None = None

    def is_same(self, other: "Writer") -> bool:
        """Compare all but the interface: an agent has tools and a shell, a person the site."""
        return self._has_same_origin(other) and (self.actor, self.session) == (
            other.actor,
            other.session,
        )

    def is_unrelated(self, other: "Writer") -> bool:
        """Whether `other`'s write is surely not the one that this writer means to take back.

        A person may mean their agent's, or one of their own that went through a pipe. And a host
        doesn't always give its MCP server the session that it gives its shell.
        """
        if not self._has_same_origin(other):
            return True
        if self.session is None:
            return False
        is_same_route = (self.interface == "mcp") == (other.interface == "mcp")
        is_comparable = other.session is not None and is_same_route
        return other.actor == "person" or (is_comparable and self.session != other.session)

    def described_to(self, reader: "Writer") -> str:
        who = "a person" if self.actor == "person" else "an agent"
        if self.actor == reader.actor:
            who = f"another {self.actor}"
        words = [who, f"through {self.interface}"]
        if self.token is not None and self.token != reader.token:
            words.append(f"with token {self.token}")
        if self.place == reader.place:
            words.append("in this checkout")
        elif self.worktree:
            words.append(f"in the checkout {self.worktree}")
        return " ".join(words)

    def _has_same_origin(self, other: "Writer") -> bool:
        return (self.place, self.token) == (other.place, other.token)


def writer_of(caller: Caller, location: Location) -> Writer:
    if caller.remote_caller:
        place = top = caller.remote_caller.checkout.root if caller.remote_caller.checkout else ""
    elif location.root is None:  # every project writes to the global store
        checkout = find_checkout(os.path.realpath(caller.folder))
        place = top = checkout.top if checkout else ""
    elif location.url:  # and every machine to one in PostgreSQL
        import platform

        place, top = f"{platform.node()} {location.root}", location.root
    else:
        place, top = str(location.checkout), location.root
    return Writer(
        caller.actor,
        caller.interface,
        _digest(place),
        mask_secrets(os.fsencode(os.path.basename(top)).decode(errors="replace")),
        session_of(caller),
        caller.remote_caller.token if caller.remote_caller else None,
    )


def signature(caller: Caller, location: Location) -> dict[str, object]:
    """The field that records the writer in a deliberate log entry's detail."""
    return {WRITER_FIELD: list(writer_of(caller, location))}


def recorded_writer(entry: LogEntry) -> Writer | None:
    """The writer that a log entry records, if any."""
    fields = entry.intent.detail.get(WRITER_FIELD)
    if isinstance(fields, list) and len(fields) == len(Writer._fields):
        return Writer(*fields)
    return None


def session_of(caller: Caller) -> str | None:
    """A digest of an agent's session. For a remote caller, our environment isn't consulted."""
    if caller.actor == "person":
        return None
    session = caller.session if caller.remote_caller else local_session(caller)
    return _digest(session) if session else None


def local_session(caller: Caller) -> str | None:
    return caller.session or named_session() or host_process()


def named_session() -> str | None:
    """The session ids in the environment: all of them, as one host may run inside another."""
    return " ".join(filter(None, map(os.environ.get, _SESSION_VARIABLES))) or None


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace"))[:12]
