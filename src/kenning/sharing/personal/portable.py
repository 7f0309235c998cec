"""Convert entities to and from the form that is the same on every machine.

Stores number their sources and tasks for themselves, and give pages their own ids. So a record has
a name that follows from what it is, and refers to other records by their names.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kenning.erasure.store_history import sources_named_in
from kenning.mirrors.branch.branch_files import split_name
from kenning.mirrors.branch.sealed import PersonalKey, SealedContent
from kenning.model.codec import plain, typed
from kenning.model.entities import (
    KINDS,
    OWN_WIKI,
    Entity,
    Fact,
    Page,
    Proposal,
    Relation,
    Replica,
    Revision,
    Share,
    Source,
    Task,
    Weight,
    kind_name,
    reference,
)
from kenning.sharing.shared_contents import has_changed
from kenning.store import log, pages
from kenning.store.view import View

Fields = dict[str, Any]

#: The kinds that travel, each after those that it refers to, with the fields that identify one.
IDENTITIES = {
    "tombstone": ("id",),
    "source": ("content_hash",),
    "revision": ("path", "number"),
    "reading": ("source_id", "extractor"),
    "session": ("id",),
    "page": ("key",),
    "proposal": ("id",),  # before its fact, which only it shows to be from a conversation
    "fact": ("id",),
    "veil": ("id",),
    "guide": ("id",),
    "task": ("created_at", "title"),
    "tag": ("id",),
    "tagging": ("tag", "target"),
    "weight": ("target", "provenance", "query"),
    "relation": ("origin", "type", "target"),
}
_SOURCE_FIELDS = ("source_id", "thread", "finished_source")
ATTACHMENTS = ("tagging", "weight", "relation")
#: A path from another machine starts with this and that store's id, so none is a file's here.
_MACHINE = "/machine-"


class MissingRecordError(LookupError):
    """An entity refers to one that doesn't travel, or that hasn't arrived."""


def is_from_elsewhere(revision: Revision) -> bool:
    return revision.path.startswith(_MACHINE)


class Catalogue:
    """The entities of one store that travel, by their records' names."""

    def __init__(self, view: View, key: PersonalKey) -> None:
        self._view, self._key = view, key
        self._own_prefix = f"{_MACHINE}{log.lineage(view.database)[:8]}/"
        self._home = os.path.realpath(os.path.expanduser("~")).replace(os.sep, "/") + "/"
        self.replicas = {replica.id: replica for replica in view.find(Replica)}
        self.entities: dict[str, Entity] = {}
        self._names: dict[str, str] = {}
        self._sources = {source.id: source for source in view.find(Source, "id")}
        revisions = view.find(Revision)
        self._held = {revision.source_id for revision in revisions}
        self._placed = {revision.source_id for revision in revisions if self._travels(revision)}
        self._needed = {source_id for _, source_id in pages.all_citations(view)}
        for kind in (Fact, Proposal, Weight, Relation):
            self._needed.update(sources_named_in(tuple(view.find(kind))))
        for kind_of_record in IDENTITIES:
            self._list(kind_of_record)
        self.shares = {self._name_of_share(share): share for share in view.find(Share)}

    def _list(self, kind: str) -> None:
        found = {reference(entity): entity for entity in self._view.find(KINDS[kind])}
        if kind in ("source", "task"):  # these keep their names when their words change
            for replica in self.replicas.values():
                if replica.local in found:
                    self.add(replica.id, found[replica.local])
        for local, entity in found.items():
            if local not in self._names and self._travels(entity):
                with suppress(MissingRecordError):
                    fields = self.fields(entity)
                    identity = (fields[field] for field in IDENTITIES[kind])
                    self.add(self._key.name(kind, *identity), entity)

    def add(self, name: str, entity: Entity) -> None:
        self.entities.setdefault(name, entity)
        self._names.setdefault(reference(entity), name)

    def _travels(self, entity: Entity) -> bool:
        """Each machine has the project's files and commits from Git, so those go only if cited."""
        if isinstance(entity, Revision):
            source = self._sources.get(entity.source_id)
            is_own = entity.bookmark is not None or os.path.isabs(entity.path)
            return bool(source and source.host != "git") and (is_own or is_from_elsewhere(entity))
        if isinstance(entity, Source):
            is_wanted = entity.id in self._placed or entity.id in self._needed
            is_wanted = is_wanted or not (entity.id in self._held or entity.is_retired)
            return is_wanted and not self._view.is_collected(entity.content_hash)
        if isinstance(entity, Proposal):
            return entity.draft is None
        if isinstance(entity, Relation):
            return not (entity.origin_span or entity.target_span)
        return not isinstance(entity, Page) or entity.tree == OWN_WIKI

    def name_of_page(self, key: str) -> str:
        return self._key.name("page", key)

    def _name_of_share(self, share: Share) -> str:
        kind, id = split_name(share.id)
        return self._names.get(share.target, "") if kind == "source" else self._key.name(kind, id)

    # Going out

    def content(self, name: str, entity: Entity) -> SealedContent:
        body = self._view.content(entity.content_hash) if isinstance(entity, Source | Page) else b""
        kind = kind_name(type(entity))
        return SealedContent(kind, self.fields(entity), self.team_fields(name), body=body)

    def fields(self, entity: Entity) -> Fields:
        if isinstance(entity, Page):
            return {"key": entity.key, "content_hash": entity.content_hash}
        if isinstance(entity, Revision) and not is_from_elsewhere(entity):
            entity = entity._replace(path=self._own_prefix + entity.path)
        if isinstance(entity, Source) and entity.id in self._held and entity.id not in self._placed:
            entity = entity._replace(is_retired=True, host=None, thread=None)
        fields = _translated(kind_name(type(entity)), plain(entity), self._names.get)
        if isinstance(entity, Source | Task):
            del fields["id"]
        return _moved(fields, self._home, "~/")

    def team_fields(self, name: str) -> Fields | None:
        if (share := self.shares.get(name)) is None:
            return None
        names = (self._names.get(f"source:{id}") for id in share.source_ids)
        return {
            "id": share.id,
            "revisions": list(share.revisions),
            "is_settled": not has_changed(self._view, share),
            "sources": sorted(filter(None, names)),
            "shared_by": share.shared_by,
        }

    # Coming in

    def entity(self, kind: str, fields: Fields, id: int | None = None) -> Entity:
        """Build an entity of any kind but a page. `id` is for those that a store numbers."""
        fields = _moved(_translated(kind, fields, self.local), "~/", self._home)
        entity: Entity = typed(KINDS[kind], fields if id is None else fields | {"id": id})
        if isinstance(entity, Revision):
            return entity._replace(path=entity.path.removeprefix(self._own_prefix))
        return entity

    def local(self, name: str) -> str | None:
        return reference(self.entities[name]) if name in self.entities else None


def _translated(kind: str, fields: Fields, convert: Callable[[str], str | None]) -> Fields:
    """Exchange references for names, or the reverse. Evidence without its source is dropped."""

    def converted(value: int | str) -> int | str:
        found = convert(f"source:{value}" if isinstance(value, int) else value)
        if found is None:
            raise MissingRecordError(value)
        return found

    def source(value: int | str) -> int | str:
        found = converted(value)
        return found if isinstance(value, int) else int(str(found).removeprefix("source:"))

    def has(value: int | str) -> bool:
        return convert(f"source:{value}" if isinstance(value, int) else value) is not None

    new = fields | {field: source(fields[field]) for field in _SOURCE_FIELDS if fields.get(field)}
    if kind in ATTACHMENTS:
        new |= {end: converted(fields[end]) for end in ("origin", "target") if end in fields}
    if "source_ids" in fields:
        new["source_ids"] = [source(id) for id in fields["source_ids"] if has(id)]
    if "citations" in fields:
        kept = (cited for cited in fields["citations"] if has(cited["source_id"]))
        new["citations"] = [cited | {"source_id": source(cited["source_id"])} for cited in kept]
    return new


def _moved(fields: Fields, old: str, new: str) -> Fields:
    """Move the cited files that are under one home folder to another."""
    for cited in fields.get("citations", ()):
        if "turn_id" not in cited and cited["path"].startswith(old):
            cited["path"] = new + cited["path"].removeprefix(old)
    return fields
