"""Describe what an undo changes, by the names that a person knows things by."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from kenning.commit.change import Change, Edit
from kenning.commit.drafts import diff_of, label
from kenning.model.entities import KINDS, Entity, Fact, Page, Proposal, Redaction, Source, Tagging
from kenning.store.view import View
from kenning.text.printable import one_line
from kenning.text.private import without_private
from kenning.workspace.workspace import Workspace

#: These only record how far the store has got with something else.
_BOOKKEEPING = ("revision", "reading", "share", "replica")
_FIRST = ("page", "fact", "proposal", "source")
_NOUNS = {"veil": "the hiding of", "tagging": "tag", "job": "the ingest job of source"}
_LONGEST_NAME = 200


class UndoEffect(NamedTuple):
    """What an undo does to one thing."""

    outcome: Literal["removes", "restores", "reverts"]
    kind: str
    #: A page's key, a fact's or a proposal's statement, or a source's path.
    name: str
    #: The store that holds it.
    scope: str
    #: The status to which it returns, if that changes.
    status: str | None = None
    #: In a dry run, how a page's text would change.
    diff: str | None = None

    @property
    def noun(self) -> str:
        return _NOUNS.get(self.kind, self.kind)


def effects_of(
    store: Workspace, changes: Iterable[Change], *, with_diffs: bool
) -> Iterator[UndoEffect]:
    """Describe changes that are yet to be committed, pages and facts first."""
    view = store.view
    shown = (change for change in changes if change.kind not in _BOOKKEEPING)
    for change in sorted(shown, key=lambda change: (*_FIRST, change.kind).index(change.kind)):
        before, after = view.get(KINDS[change.kind], change.id), change.state
        entity = before or after
        assert entity is not None
        old_status, status = (getattr(state, "status", None) for state in (before, after))
        has_diff = with_diffs and change.kind == "page"
        yield UndoEffect(
            "removes" if after is None else "restores" if before is None else "reverts",
            change.kind,
            one_line(without_private(_name(view, entity)), _LONGEST_NAME),
            store.location.scope,
            status if before and status != old_status else None,
            "\n".join(diff_of(view, Edit(before, after))) if has_diff else None,
        )


def _name(view: View, entity: Entity) -> str:
    if isinstance(entity, Redaction):
        texts = [entity.statement, *(passage.text for passage in entity.passages)]
        return next(filter(None, texts), entity.id)
    if isinstance(entity, Fact | Proposal):
        return entity.statement
    if isinstance(entity, Tagging):
        return f"{entity.tag} on {label(view, entity)}"
    if isinstance(entity, Source):
        return entity.origin
    return entity.key if isinstance(entity, Page) else label(view, entity)
