"""One store's whole history, for the work that must look at all of it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from kenning.model.entities import Entity, EntityT, Fact, Page, Proposal, Source, kind_name
from kenning.store import contents
from kenning.store.view import View

#: An entity's kind and id.
Key = tuple[str, str]


class StoreHistory:
    """Every state that anything has had: live, in a draft, or in a draft that has ended."""

    def __init__(self, live: View) -> None:
        self.live = live
        self.versions = contents.every_version(live.database)
        self._states: dict[type, dict[Any, None]] = {}
        for version in self.versions:
            self._states.setdefault(type(version.state), {})[version.state] = None

    def states(self, kind: type[EntityT]) -> list[EntityT]:
        """Every distinct state of the entities of one kind, oldest first."""
        return list(self._states.get(kind, ()))

    @cached_property
    def sources(self) -> dict[int, Source]:
        return {source.id: source for source in self.states(Source)}

    @cached_property
    def documents(self) -> list[Source | Page]:
        return [*self.sources.values(), *self.states(Page)]

    @cached_property
    def claims(self) -> list[Fact | Proposal]:
        return [*self.states(Fact), *self.states(Proposal)]

    def content(self, document: Source | Page) -> bytes:
        return self.live.content(document.content_hash)


def key_of(entity: Entity) -> Key:
    return kind_name(type(entity)), str(entity.id)


def text_hash(entity: Entity | None) -> str:
    """The hash of an entity's text, if it has one."""
    return getattr(entity, "content_hash", "")


def sources_named_in(value: Any) -> Iterator[int]:
    """Yield the ids of the sources that a value refers to, in any field and at any depth."""
    if isinstance(value, tuple):
        if hasattr(value, "source_id"):
            yield value.source_id
        yield from getattr(value, "source_ids", ())
        for field in value:
            yield from sources_named_in(field)
    elif isinstance(value, str) and value.startswith("source:") and value[7:].isdecimal():
        yield int(value[7:])
