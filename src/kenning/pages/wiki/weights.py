"""`weight`: judgments that move a page or source up or down among the matches."""

from typing import Literal, NamedTuple

from kenning.commit.change import change
from kenning.model.entities import Judge, Weight, reference
from kenning.model.errors import InvalidError, NotFoundError
from kenning.model.identity import now
from kenning.model.limits import check_not_blank
from kenning.operation import operation
from kenning.pages.page_lookup import DocumentType, find_document, identifier_of, removed_reference
from kenning.store.attachments import prevailing
from kenning.text.fingerprint import query_fingerprint, query_words
from kenning.workspace.workspace import Workspace

Signal = Literal["relevant", "irrelevant"]


class Adjustment(NamedTuple):
    target_type: str
    target_identifier: str
    provenance: Judge
    weight: int
    reason: str
    updated_at: str


class WeightSetResult(NamedTuple):
    adjustment: Adjustment


class WeightListResult(NamedTuple):
    adjustments: list[Adjustment]
    #: The one that counts: a person's, if there is one.
    effective: Adjustment | None


class WeightFeedbackResult(NamedTuple):
    query_fingerprint: str
    target_type: str
    target_identifier: str
    provenance: Judge
    signal: Signal
    reason: str
    updated_at: str


class WeightClearResult(NamedTuple):
    removed: bool


class _Target(NamedTuple):
    type: str
    identifier: str
    reference: str

    def adjustment(self, weight: Weight) -> Adjustment:
        return Adjustment(
            *self[:2], weight.provenance, weight.value, weight.reason, weight.updated_at
        )


@operation("weight set", "write", served="write")
def weight_set(
    workspace: Workspace,
    target: DocumentType,
    identifier: str,
    *,
    value: int,
    reason: str,
    provenance: Judge,
) -> WeightSetResult:
    """Say how much a document matters, whatever the query.

    Args:
        target: What kind of document.
        identifier: A page's name, or a source's number.
        value: -2, -1, 1 or 2.
        reason: The evidence for it.
        provenance: Whose judgment it is. A person's outranks an agent's.
    """
    if value not in (-2, -1, 1, 2):
        raise InvalidError("invalid_weight", f"a weight is -2, -1, 1 or 2, not {value}")
    found = _target(workspace, target, identifier)
    weight = Weight(found.reference, provenance, "", value, reason, now())
    return WeightSetResult(found.adjustment(_put(workspace, "weight_set", found, weight)))


@operation("weight list", "read", served="read")
def weight_list(workspace: Workspace, target: DocumentType, identifier: str) -> WeightListResult:
    """List a document's weights.

    Args:
        target: What kind of document.
        identifier: A page's name, or a source's number.
    """
    found = _target_or_removed(workspace, target, identifier)
    weights = workspace.view.find(Weight, "provenance DESC", target=found.reference, query="")
    effective = prevailing(weights)
    return WeightListResult(
        list(map(found.adjustment, weights)), found.adjustment(effective) if effective else None
    )


@operation("weight clear", "write", served="write")
def weight_clear(
    workspace: Workspace, target: DocumentType, identifier: str, *, provenance: Judge
) -> WeightClearResult:
    """Remove a document's weight.

    Args:
        target: What kind of document.
        identifier: A page's name, or a source's number.
        provenance: Whose weight.
    """
    return _clear(
        workspace, "weight_clear", _target_or_removed(workspace, target, identifier), provenance, ""
    )


@operation("weight feedback", "write", served="write")
def weight_feedback(
    workspace: Workspace,
    target: DocumentType,
    identifier: str,
    *,
    query: str,
    signal: Signal,
    reason: str,
    provenance: Judge,
) -> WeightFeedbackResult:
    """Say whether a document answers one query. Only a hash of the query's words is kept.

    Args:
        target: What kind of document.
        identifier: A page's name, or a source's number.
        query: The query. The feedback holds for the same words in the same order.
        signal: The verdict.
        reason: How you checked. This is kept as typed.
        provenance: Whose judgment it is. A person's outranks an agent's.
    """
    fingerprint = _fingerprint(query)
    found = _target(workspace, target, identifier)
    value = 1 if signal == "relevant" else -1
    weight = Weight(found.reference, provenance, fingerprint, value, reason, now())
    kept = _put(workspace, "weight_feedback", found, weight)
    return WeightFeedbackResult(
        fingerprint, *found[:2], provenance, signal, reason, kept.updated_at
    )


@operation("weight feedback-clear", "write", served="write")
def weight_feedback_clear(
    workspace: Workspace, target: DocumentType, identifier: str, *, query: str, provenance: Judge
) -> WeightClearResult:
    """Remove feedback on one query.

    Args:
        target: What kind of document.
        identifier: A page's name, or a source's number.
        query: The query.
        provenance: Whose feedback.
    """
    fingerprint = _fingerprint(query)
    found = _target_or_removed(workspace, target, identifier)
    return _clear(workspace, "weight_feedback_clear", found, provenance, fingerprint)


def _target(workspace: Workspace, type: DocumentType, identifier: str) -> _Target:
    document = find_document(workspace.view, type, identifier)
    return _Target(type, identifier_of(workspace.view, document), reference(document))


def _target_or_removed(workspace: Workspace, type: DocumentType, identifier: str) -> _Target:
    """Find a page or source, even one that has been removed and left its weights behind."""
    try:
        return _target(workspace, type, identifier)
    except NotFoundError:
        if gone := removed_reference(workspace.view, type, identifier):
            return _Target(type, identifier, gone)
        raise


def _fingerprint(query: str) -> str:
    check_not_blank("the query", query)
    if not query_words(query):
        raise InvalidError("invalid_query", "the query has no word that could be searched for")
    return query_fingerprint(query)


def _put(workspace: Workspace, action: str, target: _Target, weight: Weight) -> Weight:
    check_not_blank("reason", weight.reason)
    old = workspace.view.get(Weight, weight.id)
    if old and old._replace(updated_at=weight.updated_at) == weight:
        return old
    detail: dict[str, object] = {"provenance": weight.provenance, "value": weight.value}
    workspace.commit(action, ":".join(target[:2]), [change(old, weight)], detail=detail)
    return weight


def _clear(
    workspace: Workspace, action: str, target: _Target, provenance: Judge, query: str
) -> WeightClearResult:
    old = workspace.view.first(Weight, target=target.reference, provenance=provenance, query=query)
    if old:
        workspace.commit(action, ":".join(target[:2]), [change(old, None)])
    return WeightClearResult(old is not None)
