"""`graph relation`: stated relations, such as CONTRADICTS, between pages, sources and spans."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, get_args

from kenning.commit.change import change
from kenning.model.entities import Page, Provenance, Relation, Source, reference
from kenning.model.errors import ConflictError, InvalidError, NotFoundError
from kenning.model.identity import sha256
from kenning.model.limits import check_not_blank, check_paging
from kenning.operation import CliOption, operation
from kenning.pages.page_lookup import document_named, identifier_of, page_named, removed_reference
from kenning.pages.wiki.spans import find_span
from kenning.sources.source_lookup import SourceId, find_source
from kenning.store.view import View
from kenning.workspace.workspace import Workspace

TYPES = ("SUPPORTS", "CONTRADICTS", "REFINES", "SUPERSEDES", "CAUSES", "DEPENDS_ON")


class ShownRelation(NamedTuple):
    from_: str
    type: str
    to: str
    confidence: float | None
    provenance: str
    reason: str | None
    source_ids: tuple[int, ...]
    identifier: str


class GraphRelationSetResult(NamedTuple):
    relation: ShownRelation


class GraphRelationListResult(NamedTuple):
    relations: list[ShownRelation]
    limit: int
    has_more: bool


class GraphRelationRetractResult(NamedTuple):
    identifier: str
    retracted: bool
    reason: str


@operation("graph relation set", "write", served="write")
def graph_relation_set(
    workspace: Workspace,
    from_: str,
    type: str,
    to: str,
    *,
    provenance: str,
    reason: str,
    confidence: float,
    sources: Annotated[Sequence[SourceId], CliOption("--source", "ID")] = (),
) -> GraphRelationSetResult:
    """State a relation, or restate it.

    Args:
        from_: A page's name, `page:SLUG`, `source:ID` or a span's id.
        type: SUPPORTS, CONTRADICTS, REFINES, SUPERSEDES, CAUSES or DEPENDS_ON.
        to: The other end.
        provenance: source-grounded, user-provided, agent-observed or hypothesis.
        reason: Why it holds.
        confidence: From 0 to 1.
        sources: A source that says so. A source-grounded relation needs one.
    """
    view = workspace.view
    type = _type(type)
    check_not_blank("reason", reason)
    if provenance not in get_args(Provenance):
        choices = ", ".join(get_args(Provenance))
        raise InvalidError("invalid_provenance", f"provenance must be one of {choices}")
    if not 0 <= confidence <= 1:
        raise InvalidError(
            "invalid_confidence", f"confidence must be from 0 to 1, not {confidence}"
        )
    if provenance == "source-grounded" and not sources:
        raise InvalidError("invalid_semantic_relation", "a source-grounded relation needs --source")
    (origin, origin_span), (target, target_span) = _end(view, from_), _end(view, to)
    if (origin, _current_id(view, origin_span)) == (target, _current_id(view, target_span)):
        raise InvalidError("invalid_semantic_relation", "a relation needs two different ends")
    source_ids = tuple(sorted({find_source(view, id).id for id in sources}))
    claim = (float(confidence), provenance, reason, source_ids)
    old = _stated(view, from_, type, to)
    spans = (old.origin_span, old.target_span) if old else (origin_span, target_span)
    new = Relation(origin, type, target, *claim, *spans)
    if new != old:
        workspace.commit("graph_relation_set", f"{from_} {type} {to}", [change(old, new)])
    return GraphRelationSetResult(shown_relation(view, new))


@operation("graph relation list", "read", served="read")
def graph_relation_list(
    workspace: Workspace,
    *,
    from_: str | None = None,
    to: str | None = None,
    type: str | None = None,
    limit: int = 100,
) -> GraphRelationListResult:
    """List stated relations.

    Args:
        from_: Only those that start here.
        to: Only those that end here.
        type: Only those of this type.
        limit: At most this many.
    """
    check_paging(limit)
    found = _matching(workspace.view, from_, type, to)
    listed = sorted(shown_relation(workspace.view, relation) for relation in found)
    return GraphRelationListResult(listed[:limit], limit, len(listed) > limit)


@operation("graph relation retract", "write", served="write")
def graph_relation_retract(
    workspace: Workspace, from_: str, type: str, to: str, *, reason: str
) -> GraphRelationRetractResult:
    """Withdraw a relation.

    Args:
        from_: Where it starts.
        type: Its type.
        to: Where it ends.
        reason: Why it no longer holds.
    """
    check_not_blank("reason", reason)
    view = workspace.view
    found = _stated(view, from_, type, to)
    target = f"{from_} {_type(type)} {to}"
    if found is None:
        hint = "See `kenning graph relation list`."
        raise NotFoundError(
            "semantic_relation_not_found", f"there is no relation {target}", hint=hint
        )
    workspace.commit(
        "graph_relation_retract", target, [change(found, None)], detail={"reason": reason}
    )
    return GraphRelationRetractResult(shown_relation(view, found).identifier, True, reason)


def shown_relation(view: View, relation: Relation) -> ShownRelation:
    origin = relation.origin_span or node_name(view, relation.origin)
    target = relation.target_span or node_name(view, relation.target)
    identifier = f"edge:{sha256(relation.id.encode())}"
    return ShownRelation(origin, relation.type, target, *relation[3:7], identifier)


def node_name(view: View, name: str) -> str:
    """Turn a reference into `page:SLUG` or `source:ID`, or keep it if its target is gone."""
    document = view.referred(name)
    if not isinstance(document, Page | Source):
        return name
    return f"{name.partition(':')[0]}:{identifier_of(view, document)}"


def _stated(view: View, from_: str, type: str, to: str) -> Relation | None:
    """Find the relation between exactly these ends, and not one between spans inside them."""
    wanted = (from_.startswith("span:"), to.startswith("span:"))
    found = _matching(view, from_, type, to)
    return next(
        (
            relation
            for relation in found
            if (bool(relation.origin_span), bool(relation.target_span)) == wanted
        ),
        None,
    )


def _matching(view: View, from_: str | None, type: str | None, to: str | None) -> list[Relation]:
    """Find relations by ends and type. A stale or removed end matches, to allow retracting."""
    equal = {} if type is None else {"type": _type(type)}
    spans = {}
    for field, end in (("origin", from_), ("target", to)):
        if end is None:
            continue
        try:
            equal[field], span = _end(view, end)
        except (ConflictError, NotFoundError):
            kind = "source" if end.startswith("source:") else "page"
            if end.startswith("span:"):
                equal[f"{field}_span"] = end
            elif gone := removed_reference(view, kind, end.removeprefix(f"{kind}:")):
                equal[field] = gone
            else:
                raise
        else:
            if span:
                spans[f"{field}_span"] = _current_id(view, span)
    return [
        relation
        for relation in view.find(Relation, "", None, 0, **equal)
        if all(_current_id(view, getattr(relation, field)) == span for field, span in spans.items())
    ]


def _current_id(view: View, span: str | None) -> str | None:
    """Return a span's current id, for comparing spans: each edit of a page changes their ids."""
    try:
        return find_span(view, span)[0].identifier if span else span
    except (ConflictError, NotFoundError):
        return span


def _end(view: View, name: str) -> tuple[str, str | None]:
    """Resolve one end of a relation to its document's reference and its span id, if any."""
    if name.startswith("span:"):
        return reference(find_span(view, name)[1].document), name
    document = document_named(view, name) or page_named(view, name)
    if document is None:
        raise NotFoundError(
            "graph_node_not_found",
            f"there is no node {name}",
            hint="Give a page's name, page:SLUG, source:ID or a span's id.",
        )
    return reference(document), None


def _type(type: str) -> str:
    if type.strip().upper() not in TYPES:
        raise InvalidError(
            "invalid_semantic_relation", f"a relation's type is one of {', '.join(TYPES)}"
        )
    return type.strip().upper()
