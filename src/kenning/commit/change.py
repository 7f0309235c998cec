"""A change to one entity. Features compute lists of these, and never write."""

import json
from collections.abc import Iterable

from kenning.model.codec import plain
from kenning.model.entities import Entity, kind_name
from kenning.model.identity import sha256
from kenning.model.log import Version
from kenning.model.records import NamedTuple


class Change(NamedTuple):
    kind: str
    id: str
    #: The fingerprint of the state that the change was computed from; None if there was none.
    expected: str | None
    #: None removes the entity.
    state: Entity | None
    #: The text behind `state.content_hash`, unless the store already has it.
    content: bytes | None = None


class Edit(NamedTuple):
    """An entity before and after. A missing side means that it doesn't exist."""

    before: Entity | None
    after: Entity | None


def canonical(state: Entity) -> str:
    return json.dumps(plain(state), ensure_ascii=False, separators=(",", ":"))


def fingerprint(state: Entity | None) -> str | None:
    return None if state is None else sha256(canonical(state).encode())


def change(before: Entity | None, after: Entity | None, content: bytes | None = None) -> Change:
    entity = after or before
    assert entity is not None
    return Change(kind_name(type(entity)), str(entity.id), fingerprint(before), after, content)


def net_edits(versions: Iterable[Version]) -> list[Edit]:
    """Collapse a run of versions into one edit for each entity that ends up different."""
    edits: dict[tuple[str, str], Edit] = {}
    for version in versions:
        first = edits.get((version.kind, version.entity))
        before = first.before if first else version.before
        edits[version.kind, version.entity] = Edit(before, version.after)
    return [edit for edit in edits.values() if edit.before != edit.after]
