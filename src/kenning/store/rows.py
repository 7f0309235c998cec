"""Convert an entity's latest state to table rows."""

from collections.abc import Iterator

from kenning.markdown.links import fold_key
from kenning.model.entities import Entity, Fact, Page, Relation
from kenning.model.windows import Role
from kenning.store.database import Row
from kenning.store.facts import wording_of
from kenning.store.view import to_row


def rows_of(layer: int, version: int, kind: str, state: Entity) -> Iterator[tuple[str, list[Row]]]:
    """Yield (table, rows) pairs: the kind's own table first, then its detail tables."""
    owner = (str(state.id), layer)
    name = [fold_key(state.name)] if isinstance(state, Page) else []
    yield f"{kind}_rows", [(*owner, version, *to_row(state), *name)]
    for table, rows in _details(state):
        yield f"{table}_rows", [(*owner, *row) for row in rows]


def _details(state: Entity) -> Iterator[tuple[str, list[Row]]]:
    if isinstance(state, Fact):
        cited = {citation.source_id for citation in state.citations}
        yield "fact_wording", [(wording_of(state.statement),)]
        yield "fact_source", [(source_id,) for source_id in cited]
    elif isinstance(state, Role):
        yield "role_grant", list(set(state.memory))
    elif isinstance(state, Relation):
        yield "relation_source", [(source_id,) for source_id in set(state.source_ids)]
