"""Validators: the rules that every commit must keep.

Each refuses only what the commit itself introduces. Those on erased and collected text, and on
secrets in the log, can't be waived.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from kenning.commit.change import Change, Edit
from kenning.markdown.keys import key_problem
from kenning.markdown.links import fold_key
from kenning.mirrors.files import check_size
from kenning.mirrors.scanning import GENERATED_KEYS
from kenning.model.entities import (
    OWN_WIKI,
    Entity,
    Fact,
    Guide,
    Job,
    Page,
    Proposal,
    Relation,
    Revision,
    Source,
    Tag,
    Tagging,
    Task,
    Weight,
    kind_name,
)
from kenning.model.erasure import Mark
from kenning.model.errors import ConflictError, InvalidError, NotFoundError, RefusedError
from kenning.model.log import Intent
from kenning.store import attachments, facts, pages, sources
from kenning.store.view import View
from kenning.text.encoding import decode
from kenning.text.secrets import describe_secret, mask_secrets

if TYPE_CHECKING:
    from kenning.store.erasure_filter import ErasureFilter

Validator = Literal[
    "keys", "uniqueness", "content", "secrets", "citations", "references", "schemas", "admission"
]
Check = Callable[[View, Edit], None]
#: What may be waived for states that the store has accepted once, as when they are restored.
ENTRY_VALIDATORS: tuple[Validator, ...] = (
    "keys",
    "content",
    "secrets",
    "citations",
    "schemas",
    "admission",
)
#: What staged states have passed already. A schema may have been bound or changed since.
STAGED_VALIDATORS = tuple(name for name in ENTRY_VALIDATORS if name != "schemas")
#: What someone writes for the store, and so can reword if it holds a live-looking secret. The rest
#: is copied from elsewhere and is shown masked, so it is refused only for a certain secret.
_WRITTEN = (Fact, Proposal, Page, Guide, Task, Job, Tag, Tagging, Weight, Relation)


def is_erased(erasure_filter: "ErasureFilter", state: Entity, content: bytes | None = None) -> bool:
    from kenning.store.erasure_filter import statement_mark

    if isinstance(state, Fact | Proposal) and erasure_filter.has(statement_mark(state.statement)):
        return True
    if isinstance(state, Revision) and erasure_filter.has(Mark("origin", state.path)):
        return True
    if content is not None:
        format = state.format if isinstance(state, Source) else "markdown"
        if erasure_filter.is_banned(content) or erasure_filter.content(content, format) != content:
            return True
    return erasure_filter.value(state) != state


def check_not_erased(erasure_filter: "ErasureFilter", changes: Sequence[Change]) -> None:
    for change in changes:
        if change.state is not None and is_erased(erasure_filter, change.state, change.content):
            raise erased_refusal(f"the {change.kind} holds text that was erased")


def erased_refusal(message: str) -> RefusedError:
    hint = "`kenning erasure list` shows the erasures, and `kenning erasure lift` ends one's ban."
    return RefusedError("erased_text", message, hint=hint)


def check_not_collected(view: View, changes: Sequence[Change]) -> None:
    """Refuse to bring back a state that needs a text which `gc` has let go."""
    for change in changes:
        needed: list[Source | Page | None] = []
        before = view.get(Revision, change.id) if change.kind == "revision" else None
        if isinstance(change.state, Source | Page):
            is_back = isinstance(change.state, Page) or view.get(Source, change.id) is None
            needed = [change.state] if is_back else []
        elif isinstance(change.state, Fact):
            needed = [view.get(Source, citation.source_id) for citation in change.state.citations]
        elif before and change.state is None:
            needed = [view.get(Source, id) for id in sources.displaced_by(view, before)]
        for document in filter(None, needed):
            check_kept(view, document)


def check_kept(view: View, document: Source | Page) -> None:
    if view.is_collected(document.content_hash):
        if isinstance(document, Page):
            name = f"page {document.key}"
        else:
            name = f"{document.origin} (source {document.id})"
        raise RefusedError(
            "version_gone",
            f"that version of {name} is gone: `kenning gc` has collected it",
            hint="The retention settings say how long old versions and transcripts are kept.",
        )


def run_validators(
    view: View, edits: Sequence[Edit], waived: Collection[Validator], schemas: Check | None = None
) -> None:
    """Run all but the waived validators. `schemas` is passed in, as a checkout binds those."""
    checks: dict[Validator, Check] = {**_CHECKS, "schemas": schemas} if schemas else _CHECKS
    for name, check in checks.items():
        if name not in waived:
            for edit in edits:
                check(view, edit)


def without_secrets(intent: Intent) -> Intent:
    """Refuse a deliberate entry whose detail has a secret, and mask any other's: the log lasts."""
    detail = {name: _masked(value) for name, value in intent.detail.items()}
    for name, value in detail.items():
        if intent.nature == "deliberate" and value != intent.detail[name]:
            raise RefusedError(
                "possible_secret_detected",
                f"the {name.replace('_', ' ')} seems to hold a secret, and would stay in the log",
                hint="Take the secret out, or say where it is kept instead.",
            )
    return intent._replace(detail=detail)


def _masked(value: object) -> object:
    if isinstance(value, Mapping):
        return {name: _masked(field) for name, field in value.items()}
    if isinstance(value, list | tuple):
        masked = [_masked(element) for element in value]
        return value if masked == list(value) else masked
    return mask_secrets(value) if isinstance(value, str) and describe_secret(value) else value


def _keys(view: View, edit: Edit) -> None:
    """Check that a page's key can be a file's path on any system."""
    before, after = edit
    if not isinstance(after, Page) or (isinstance(before, Page) and before.key == after.key):
        return
    problem = key_problem(after.key)
    if after.tree == OWN_WIKI and after.key.lower() in GENERATED_KEYS:
        problem = "kenning generates a file of that name"
    if problem:
        raise InvalidError(
            "invalid_slug",
            f"{after.key!r} can't be a file name: {problem}",
            hint="Use letters, digits and hyphens.",
        )


def _uniqueness(view: View, edit: Edit) -> None:
    """Check that no two pages share a file, and no two sources share their content."""
    before, after = edit
    if isinstance(after, Page) and not (isinstance(before, Page) and before.key == after.key):
        for other in pages.namesakes(view, after.name):
            if other.id != after.id and fold_key(other.key) == fold_key(after.key):
                raise ConflictError(
                    "entity_conflict",
                    f"page {other.key} already has that file",
                    details={"entity_type": "page", "identifier": other.name},
                )
    # Erasing may leave two sources alike, so only one that is new is judged.
    if (
        isinstance(after, Source)
        and before is None
        and view.count(Source, content_hash=after.content_hash) > 1
    ):
        raise ConflictError(
            "entity_conflict",
            f"another source already has the content of {after.origin}",
            details={"entity_type": "source", "identifier": str(after.id)},
        )


def _content(view: View, edit: Edit) -> None:
    """Check that a page is small enough for its file to be absorbed again."""
    if isinstance(edit.after, Page):
        check_size(f"page {edit.after.key}", len(view.content(edit.after.content_hash)))


def _secrets(view: View, edit: Edit) -> None:
    """Check that no credential enters the store."""
    text, only_certain = _text(view, edit.after), not isinstance(edit.after, _WRITTEN)
    if describe_secret(text, only_certain=only_certain) and (
        secret := describe_secret(text, _text(view, edit.before), only_certain=only_certain)
    ):
        raise RefusedError(
            "possible_secret_detected",
            f"{_label(edit.after)} seems to hold {secret}",
            hint="Take the secret out, or say where it is kept instead.",
        )


def _text(view: View, entity: Entity | None) -> str:
    if isinstance(entity, Source):
        return f"{decode(view.content(entity.content_hash)).text}\n{entity.title}"
    if isinstance(entity, Page):
        return f"{decode(view.content(entity.content_hash)).text}\n{entity.key}"
    # A quote is left out: it comes from a source, which has been judged already.
    plan = entity.plan if isinstance(entity, Proposal) else None
    rationale = entity.rationale if isinstance(entity, Fact | Proposal) else None
    fields = (*(entity or ()), *(plan or ()), *(rationale or ()))
    return "\n".join(field for field in fields if isinstance(field, str))


def _label(entity: Entity | None) -> str:
    if isinstance(entity, Source):
        return entity.origin
    return f"page {entity.name}" if isinstance(entity, Page) else "the text"


def _citations(view: View, edit: Edit) -> None:
    """Check that a page cites only sources that exist."""
    if isinstance(edit.after, Page):
        for content_hash in pages.unknown_citations(view, edit.after.id):
            if content_hash not in _text(view, edit.before):
                raise NotFoundError(
                    "source_not_found",
                    f"page {edit.after.name} cites {content_hash}, which no source has",
                    hint="See `kenning source list`.",
                    details={"entity_type": "source", "identifier": content_hash},
                )


def _references(view: View, edit: Edit) -> None:
    """Check that what an entity refers to exists, and that nothing in use is removed."""
    before, after = edit
    for name in sorted(set(_referred(after)) - set(_referred(before))):
        if view.referred(name) is None:
            kind, _, id = name.partition(":")
            raise ConflictError(
                "entity_conflict",
                f"{kind} {id} is needed, and is no longer there",
                details={"entity_type": kind, "identifier": id},
            )
    if isinstance(before, Source | Page | Tag) and after is None:
        _check_unneeded(view, before)


def _check_unneeded(view: View, removed: Source | Page | Tag) -> None:
    users = ", ".join(list(dict.fromkeys(_users(view, removed)))[:10])
    if not users:
        return
    hint = "Revise or remove what needs it first."
    kind = kind_name(type(removed))
    name = removed.name if isinstance(removed, Page) else str(removed.id)
    details = {"entity_type": kind, "identifier": name}
    if isinstance(removed, Source):
        message = f"source {name} ({removed.origin}) is needed by {users}"
        raise RefusedError("source_in_use", message, hint=hint, details=details)
    message = f"{kind} {name} is needed by {users}"
    raise ConflictError("entity_conflict", message, hint=hint, details=details)


def _users(view: View, removed: Source | Page | Tag) -> Iterator[str]:
    if isinstance(removed, Tag):
        for tagging in view.find(Tagging, tag=removed.id):
            page = view.referred(tagging.target)
            yield f"page {page.name}" if isinstance(page, Page) else tagging.target
        return
    attached = attachments.attached_to(view, removed)
    if isinstance(removed, Source):
        yield from (f"page {page.name}" for page in pages.citing(view, removed.content_hash))
        yield from (f"fact {fact.id}" for fact in facts.citing(view, removed.id))
        yield from (f"path {path}" for path in sources.paths_that_held(view, removed.id))
        attached += attachments.grounded_in(view, removed.id)
        if view.get(Job, removed.id):
            yield "its ingest job"
    for entity in attached:
        if isinstance(entity, Relation):
            yield f"a {entity.type} relation"
        else:
            yield f"tag {entity.tag}" if isinstance(entity, Tagging) else "a weight"


def _referred(entity: Entity | None) -> list[str]:
    if isinstance(entity, Fact):
        return [f"source:{citation.source_id}" for citation in entity.citations]
    if isinstance(entity, Revision | Job):
        return [f"source:{entity.source_id}"]
    if isinstance(entity, Relation):
        return [entity.origin, entity.target, *(f"source:{id}" for id in entity.source_ids)]
    if isinstance(entity, Tagging):
        return [entity.target, f"tag:{entity.tag}"]
    return [entity.target] if isinstance(entity, Weight) else []


_CHECKS: dict[Validator, Check] = {
    "keys": _keys,
    "uniqueness": _uniqueness,
    "content": _content,
    "secrets": _secrets,
    "citations": _citations,
    "references": _references,
}
