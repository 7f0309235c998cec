"""Queries on what is attached to pages and sources: tags, weights and relations."""

from collections.abc import Iterable, Sequence

from kenning.model.entities import Entity, Page, Relation, Source, Tagging, Weight, reference
from kenning.model.records import NamedTuple
from kenning.store.view import View, from_row


class Judgment(NamedTuple):
    weight: int = 0
    feedback: int = 0


def attached_to(view: View, document: Page | Source) -> list[Entity]:
    """List a document's tags, weights and relations, which are removed along with it."""
    return attached_at(view, reference(document))


def attached_at(view: View, target: str) -> list[Entity]:
    relations = view.find(Relation, origin=target) + view.find(Relation, target=target)
    marks: list[Entity] = [*view.find(Tagging, target=target), *view.find(Weight, target=target)]
    return [*marks, *dict.fromkeys(relations)]


def grounded_in(view: View, source_id: int) -> list[Relation]:
    sql = "FROM relation_sources c JOIN relations e ON e.entity = c.entity WHERE c.source_id = ?"
    return view.select(Relation, sql, source_id)


def prevailing(weights: Iterable[Weight]) -> Weight | None:
    """Pick the weight that counts: a person's outranks an agent's."""
    return max(weights, key=lambda weight: weight.provenance == "user-provided", default=None)


def judgments(view: View, targets: Sequence[str], query: str) -> dict[str, Judgment]:
    """Look up each document's general weight, and its feedback for this query."""
    sql = f"SELECT {', '.join(Weight._fields)} FROM weights WHERE target IN ?"
    found: dict[str, list[Weight]] = {}
    for row in view.rows_among(sql, targets):
        found.setdefault(row[0], []).append(from_row(Weight, row))
    if not found:
        return {}
    from kenning.text.fingerprint import query_fingerprint

    def value(weights: list[Weight], about: str) -> int:
        weight = prevailing(weight for weight in weights if weight.query == about)
        return weight.value if weight else 0

    fingerprint = query_fingerprint(query)
    return {
        target: Judgment(value(weights, ""), value(weights, fingerprint))
        for target, weights in found.items()
    }
