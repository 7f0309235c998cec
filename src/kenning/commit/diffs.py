"""An edit as a unified diff."""

from difflib import unified_diff

from kenning.commit.change import Edit
from kenning.model.entities import Entity, Fact, Page, Source, kind_name
from kenning.store.view import View
from kenning.text.encoding import decode


def diff_of(view: View, edit: Edit) -> list[str]:
    """Render an edit as a unified diff. Entities other than pages and facts are only named."""
    before, after = (_lines(view, entity) for entity in edit)
    old, new = map(_name, edit)
    return list(unified_diff(before, after, old, new, lineterm="")) or [f"--- {old}", f"+++ {new}"]


def _lines(view: View, entity: Entity | None) -> list[str]:
    if isinstance(entity, Page):
        return decode(view.content(entity.content_hash)).text.splitlines()
    if isinstance(entity, Fact):
        return f"{entity.statement} ({entity.status})".splitlines()
    return []


def _name(entity: Entity | None) -> str:
    if isinstance(entity, Page):
        return f"{entity.key}.md"
    if isinstance(entity, Source):
        return f"source {entity.id} ({entity.origin})"
    return f"{kind_name(type(entity))} {entity.id}" if entity else "/dev/null"
