"""The records of the log."""

from collections.abc import Mapping

from kenning.model.entities import Actor, Entity
from kenning.model.records import Literal, NamedTuple

#: The layer of live data. A draft's layer is the number of the entry that began it.
LIVE = 0
#: Where the detail of a deliberate entry says who made it. Replies leave that out.
WRITER_FIELD = "by"

#: `deliberate` entries are the ones that a bare `undo` takes. `absorbed` ones record what
#: happened outside, and are never refused. Hooks make `captured` ones, which nobody asked for.
#: A `note` changes nothing that could be undone. A `window` act is listed in that window's ledger,
#: and not with the rest, and is never undone.
Nature = Literal["deliberate", "absorbed", "captured", "note", "window"]


class Intent(NamedTuple):
    """The description of a commit: its action, target and author."""

    action: str
    target: str
    detail: Mapping[str, object]
    actor: Actor
    nature: Nature = "deliberate"
    #: The first entry of the same command, when a command commits in batches.
    continues: int | None = None
    #: The command that this one undoes.
    reverses: int | None = None
    #: The draft that this one ends.
    closes: int | None = None


class LogEntry(NamedTuple):
    """One commit in the hash-chained log."""

    id: int
    layer: int
    created_at: str
    hash: str
    intent: Intent

    @property
    def command(self) -> int:
        return self.intent.continues or self.id


class Version(NamedTuple):
    """An entity before and after one log entry. None means that it didn't exist."""

    id: int
    operation: int
    layer: int
    kind: str
    entity: str
    before: Entity | None
    after: Entity | None
    #: It had a state, which has been erased.
    is_erased: bool = False


class Logged(NamedTuple):
    """A log entry as replies give it."""

    id: int
    action: str
    target: str
    detail: Mapping[str, object]
    created_at: str
    actor: str
    hash: str


def logged(entry: LogEntry) -> Logged:
    action, target, detail, actor = entry.intent[:4]
    shown = {name: value for name, value in detail.items() if name != WRITER_FIELD}
    return Logged(entry.id, action, target, shown, entry.created_at, actor, entry.hash)
