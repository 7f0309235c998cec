"""What the hooks have put into each conversation: ids and scores, never a prompt or any text.

A conversation has a file, to which each injection appends a line. So a hook needs no lock.
"""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress

from kenning.model.records import Literal, NamedTuple
from kenning.workspace.location import Location

KEPT_DAYS = 14

Reason = Literal[
    "rule",
    "no-room",
    "withdrawn",
    "purpose",
    "autoload",
    "policy",
    "left-off",
    "prompt",
    "period",
    "episode",
    "later",
    "command",
    "file",
    "error",
    "lesson",
    "works",
    "problem",
]

_SUFFIX = ".jsonl"
_LONGEST_NAME = 200


class InjectedItem(NamedTuple):
    type: Literal["fact", "page", "source", "guide"]
    #: A page's is its stable id, since its name is someone's words.
    id: str
    scope: str
    reason: Reason
    #: Of a passage or a turn.
    line: int | None = None
    score: float | None = None
    #: For a decision about a file, a digest of that file's path.
    about: str | None = None

    @property
    def key(self) -> tuple[str, str, str, int | None]:
        return self.type, self.id, self.scope, self.line


class Injection(NamedTuple):
    at: str
    host: str
    moment: str
    #: Empty for the main agent.
    agent: str
    #: It follows a compaction, which has dropped what came before.
    is_compacted: bool
    given: tuple[InjectedItem, ...]
    #: An estimate for the whole reply. 0 in a record from before they were counted.
    tokens: int = 0


def still_held(injections: Iterable[Injection], agent: str) -> list[Injection]:
    """Select what is still in an agent's context: its own injections since its last compaction."""
    own = [injection for injection in injections if injection.agent == agent]
    compactions = [at for at, injection in enumerate(own) if injection.is_compacted]
    return own[max(compactions, default=0) :]


def in_context(injections: Iterable[Injection]) -> list[InjectedItem]:
    """List the items that these injections gave and haven't withdrawn."""
    held: dict[tuple[object, ...], InjectedItem] = {}
    for given in (given for injection in injections for given in injection.given):
        if given.reason == "withdrawn":
            held.pop(given.key, None)
        elif given.key not in held or given.reason not in ("no-room", "policy"):
            held[given.key] = given
    return list(held.values())


class Injections:
    def __init__(self, location: Location) -> None:
        self._folder = location.inside("hooks", "injections")

    def of(self, conversation: str) -> list[Injection]:
        """Read a conversation's injections, oldest first."""
        found = []
        path = self._path(conversation)
        if _is_expired(path):
            return []
        with suppress(OSError), open(path, "rb") as file:
            for line in file:
                with suppress(ValueError, TypeError):  # a line that a crash tore
                    written = Injection(*json.loads(line))
                    given = tuple(map(InjectedItem._make, written.given))
                    found.append(written._replace(given=given))
        return found

    def append(self, conversation: str, injection: Injection) -> None:
        with suppress(OSError):
            os.makedirs(self._folder, exist_ok=True)
            if _is_expired(path := self._path(conversation)):
                os.remove(path)
            with open(path, "ab", buffering=0) as file:
                file.write(json.dumps(injection).encode() + b"\n")

    def conversations(self) -> list[str]:
        """List the ids of the conversations on record, latest first."""
        from urllib.parse import unquote

        kept = [path for path in self._paths() if not _is_expired(path)]
        names = map(os.path.basename, sorted(kept, key=_written_at, reverse=True))
        return [unquote(name.removesuffix(_SUFFIX)) for name in names]

    def expire(self) -> None:
        for path in filter(_is_expired, self._paths()):
            with suppress(OSError):
                os.remove(path)

    def _paths(self) -> list[str]:
        names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        return [os.path.join(self._folder, name) for name in names if name.endswith(_SUFFIX)]

    def _path(self, conversation: str) -> str:
        return os.path.join(self._folder, file_name(conversation) + _SUFFIX)


def file_name(conversation: str) -> str:
    """Escape a conversation's id, which the host chooses, so that it can't name another file."""
    escaped = (
        chr(byte) if bytes([byte]).isalnum() or byte in b"-_" else f"%{byte:02X}"
        for byte in conversation.encode()
    )
    return "".join(escaped)[-_LONGEST_NAME:]


def _written_at(path: str) -> float:
    try:
        return os.path.getmtime(path)
    except OSError:
        return time.time()


def _is_expired(path: str) -> bool:
    return time.time() - _written_at(path) > KEPT_DAYS * 86400
