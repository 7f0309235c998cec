"""Drafts (changesets): layers over the store, whose net edits are published in one commit."""

from collections.abc import Iterator
from typing import NamedTuple

from kenning.commit.change import Edit, change, net_edits
from kenning.commit.path import commit, conflicts
from kenning.commit.validators import run_validators
from kenning.markdown.links import file_name
from kenning.model.entities import (
    KINDS,
    Actor,
    Entity,
    Fact,
    FileEdit,
    Page,
    Revision,
    Source,
    Tag,
    Tagging,
    Weight,
    kind_name,
)
from kenning.model.errors import KenningError
from kenning.model.log import Intent, LogEntry, Version
from kenning.store import log, pages
from kenning.store.view import View
from kenning.text.encoding import decode


class Clash(NamedTuple):
    """Why a staged change can't be published."""

    entity_type: str
    identifier: str
    message: str


def begin(live: View, name: str, actor: Actor) -> LogEntry:
    with live.database.writing():
        layer = log.head(live.database)[0] + 1
        detail = {"base_revision": revision_of(live)}
        return commit(
            live.of_layer(layer), Intent("changeset_begin", name, detail, actor, "note"), []
        )


def discard(live: View, draft: LogEntry, actor: Actor) -> LogEntry:
    intent = Intent("changeset_discard", draft.intent.target, {}, actor, "note", closes=draft.id)
    return commit(live.of_layer(draft.id), intent, [])


def revision_of(view: View) -> str:
    """Return the hash of the newest log entry in the view's own layer."""
    newest = next(log.newest_first(view.database, view.layer), None)
    return newest.hash if newest else "0" * 64


def staged_entries(live: View, draft: LogEntry) -> list[LogEntry]:
    """List a draft's log entries, newest first, without the one that began it."""
    return list(log.newest_first(live.database, draft.id))[:-1]


def staged_edits(live: View, draft: LogEntry) -> list[Edit]:
    """List a draft's net edits, each from the live state that the draft first saw."""
    edits = net_edits(log.versions_of_layer(live.database, draft.id))
    return [edit for edit in edits if not _is_made_already(live, edit)]


def _is_made_already(live: View, edit: Edit) -> bool:
    """Whether an edit only creates a bare tag, to put a page in, that now exists live."""
    before, tag = edit
    if before is not None or not isinstance(tag, Tag):
        return False
    return tag == Tag(tag.id, tag.reason, tag.updated_at) and live.get(Tag, tag.id) is not None


def clashes(live: View, draft: LogEntry, edits: list[Edit]) -> list[Clash]:
    """List what blocks publishing, by validating the draft's view as if it were live."""
    view = live.of_layer(draft.id)
    found = [clash for edit in edits for clash in _clashes(live, view, edit)]
    return list(dict.fromkeys([*found, *_outdated(live, view)]))


def _outdated(live: View, view: View) -> Iterator[Clash]:
    """Find entities that the draft changed and restored, and that have since changed live.

    Those are no edits, but the draft still sees their old states, and its edits may depend on them.
    """
    first_versions: dict[tuple[str, str], Version] = {}
    for version in log.versions_of_layer(live.database, view.layer):
        first_versions.setdefault((version.kind, version.entity), version)
    for (kind, id), first in first_versions.items():
        seen = first.before
        if view.get(KINDS[kind], id) == seen != (now := live.get(KINDS[kind], id)):
            entity = seen or now
            assert entity is not None
            yield _changed_since(kind, label(view, entity))


def _changed_since(kind: str, name: str) -> Clash:
    return Clash(kind, name, f"{kind} {name} has changed since the draft first touched it")


def _clashes(live: View, view: View, edit: Edit) -> Iterator[Clash]:
    before, after = edit
    entity = after or before
    assert entity is not None
    kind, name = kind_name(type(entity)), label(view, entity)
    if not live.holds(entity):
        yield Clash(kind, name, f"page {name} was staged in another worktree")
    elif conflicts(live, [change(before, after)]):
        yield _changed_since(kind, name)
    elif isinstance(after, Page) and before is None and _is_taken(live, view, after):
        yield Clash(kind, name, f"a live page has been given the name {name} since")
    else:
        try:
            run_validators(view, [edit], waived=("keys", "content", "secrets"))
        except KenningError as error:
            details = error.details or {}
            about = (details.get("entity_type", kind), details.get("identifier", name))
            yield Clash(str(about[0]), str(about[1]), error.message)


def _is_taken(live: View, view: View, page: Page) -> bool:
    return any(view.get(Page, other.id) == other for other in pages.namesakes(live, page.name))


def label(view: View, entity: Entity) -> str:
    """What a person would call the entity."""
    if isinstance(entity, Weight | Tagging) and (target := view.referred(entity.target)):
        return label(view, target)
    if isinstance(entity, Revision):
        return entity.path
    return entity.name if isinstance(entity, Page) else str(entity.id)


def diff_of(view: View, edit: Edit) -> list[str]:
    """Render an edit as a unified diff. Entities other than pages and facts are only named."""
    from difflib import unified_diff

    before, after = (_lines(view, entity) for entity in edit)
    old, new = map(_name, edit)
    return list(unified_diff(before, after, old, new, lineterm="")) or [f"--- {old}", f"+++ {new}"]


def _lines(view: View, entity: Entity | None) -> list[str]:
    if isinstance(entity, Page):
        return decode(view.content(entity.content_hash)).text.splitlines()
    if isinstance(entity, FileEdit):
        return [f"{old} -> {new}" for _, old, new in entity.replacements]
    if isinstance(entity, Fact):
        return f"{entity.statement} ({entity.status})".splitlines()
    return []


def _name(entity: Entity | None) -> str:
    if isinstance(entity, Page):
        return file_name(entity.key)
    if isinstance(entity, FileEdit):
        return entity.path
    if isinstance(entity, Source):
        return f"source {entity.id} ({entity.origin})"
    return f"{kind_name(type(entity))} {entity.id}" if entity else "/dev/null"
