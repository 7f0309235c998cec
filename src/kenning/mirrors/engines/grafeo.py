"""Grafeo, queried in GQL. Nodes are labelled `Page` or `Source`; an edge's type is its label."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import grafeo

from kenning.model.errors import InvalidError, StoreError
from kenning.store.graph import GraphEdge, GraphNode

_PROPERTIES = GraphNode._fields[:4]


class _Session:
    def __init__(self, database: Any) -> None:
        self._database = database
        rows = database.execute("MATCH (n) RETURN n")
        self._nodes = {row["n"]["identifier"]: row["n"] for row in rows}
        self._ids = {identifier: node["_id"] for identifier, node in self._nodes.items()}

    def read(self) -> tuple[list[GraphNode], list[GraphEdge]]:
        nodes = [
            GraphNode(*(node.get(name) for name in _PROPERTIES)) for node in self._nodes.values()
        ]
        rows = self._database.execute(
            "MATCH (a)-[e]->(b) RETURN a.identifier AS a, b.identifier AS b, type(e) AS e"
        )
        return nodes, [GraphEdge(row["a"], row["b"], row["e"]) for row in rows]

    def remove_nodes(self, identifiers: Sequence[str]) -> None:
        for identifier in identifiers:
            self._database.detach_delete_node(self._ids.pop(identifier))

    def put_nodes(self, nodes: Sequence[GraphNode]) -> None:
        for node in nodes:
            properties = dict(zip(_PROPERTIES, node, strict=False))
            if node.identifier in self._ids:
                for name, value in properties.items():
                    self._database.set_node_property(self._ids[node.identifier], name, value)
            else:
                created = self._database.create_node([node.type.capitalize()], properties)
                self._ids[node.identifier] = created.id

    def replace_edges(self, origins: Sequence[str], edges: Sequence[GraphEdge]) -> None:
        if known := [origin for origin in origins if origin in self._nodes]:
            statement = "MATCH (a)-[e]->() WHERE a.identifier IN $origins DELETE e"
            self._database.execute(statement, {"origins": known})
        for edge in edges:
            self._database.create_edge(self._ids[edge.from_], self._ids[edge.to], edge.type)


@contextmanager
def session(path: str) -> Iterator[_Session]:
    try:
        with closing(grafeo.GrafeoDB(path)) as database:
            yield _Session(database)
    except grafeo.GrafeoError as error:
        hint = "`kenning config set --graph grafeo` builds it again."
        raise StoreError(
            "index_damaged", f"the Grafeo mirror failed: {error}", hint=hint
        ) from error


def query(path: str, text: str) -> list[Any]:
    try:
        with closing(grafeo.GrafeoDB.open_read_only(path)) as database:
            return list(database.execute(text))
    except grafeo.GrafeoError as error:
        raise InvalidError("invalid_graph_query", str(error)) from error
