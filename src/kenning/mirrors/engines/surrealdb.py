"""SurrealDB, queried in SurrealQL. The tables are `node` and the relation `edge`."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any

from surrealdb import RecordID, Surreal

from kenning.model.errors import InvalidError, StoreError
from kenning.store.graph import GraphEdge, GraphNode

_PROPERTIES = GraphNode._fields[:4]
_QUOTED = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|⟨[^⟩]*⟩""", re.S)
_WRITES = re.compile(
    r"(?<![\w.:$])(?:ALTER|CREATE|DEFINE|DELETE|INSERT|REBUILD|RELATE|REMOVE|UPDATE|UPSERT)\b", re.I
)


class _Session:
    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def run(self, text: str, **parameters: object) -> Any:
        """The last statement's result."""
        results = self._connection.query_raw(text, parameters)["result"]
        for result in results:
            if result["status"] != "OK":
                raise RuntimeError(result["result"])
        return results[-1]["result"] if results else []

    def read(self) -> tuple[list[GraphNode], list[GraphEdge]]:
        nodes = self.run("SELECT * FROM node")
        edges = self.run("SELECT in, out, type FROM edge")
        return (
            [GraphNode(*(node.get(name) for name in _PROPERTIES)) for node in nodes],
            [GraphEdge(edge["in"].id, edge["out"].id, edge["type"]) for edge in edges],
        )

    def remove_nodes(self, identifiers: Sequence[str]) -> None:
        self.run("DELETE $nodes", nodes=list(map(_record, identifiers)))

    def put_nodes(self, nodes: Sequence[GraphNode]) -> None:
        rows = [
            dict(zip(_PROPERTIES, node, strict=False), id=_record(node.identifier))
            for node in nodes
        ]
        self.run("FOR $row IN $rows { UPSERT $row.id CONTENT $row }", rows=rows)

    def replace_edges(self, origins: Sequence[str], edges: Sequence[GraphEdge]) -> None:
        self.run("FOR $node IN $nodes { DELETE $node->edge }", nodes=list(map(_record, origins)))
        rows = [
            {"in": _record(edge.from_), "out": _record(edge.to), "type": edge.type}
            for edge in edges
        ]
        self.run("INSERT RELATION INTO edge $rows RETURN NONE", rows=rows)


def _record(identifier: str) -> Any:
    return RecordID("node", identifier)


@contextmanager
def _connected(path: str) -> Iterator[_Session]:
    with Surreal(f"surrealkv://{path}") as connection:
        connection.use("kenning", "graph")
        yield _Session(connection)


@contextmanager
def session(path: str) -> Iterator[_Session]:
    try:
        with _connected(path) as connected:
            yield connected
    except RuntimeError as error:
        hint = "`kenning config set --graph surrealdb` builds it again."
        raise StoreError(
            "index_damaged", f"the SurrealDB mirror failed: {error}", hint=hint
        ) from error


def query(path: str, text: str) -> list[Any]:
    """Run a query on a copy of the data, since embedded SurrealDB has no read-only mode."""
    if write := _WRITES.search(_QUOTED.sub("", text)):
        raise InvalidError(
            "invalid_graph_query", f"a graph query only reads, so it can't {write[0]}"
        )
    with TemporaryDirectory(prefix="kenning-", ignore_cleanup_errors=True) as scratch:
        shutil.copytree(path, f"{scratch}/data")
        try:
            with _connected(f"{scratch}/data") as connected:
                result = connected.run(text)
        except RuntimeError as error:
            raise InvalidError("invalid_graph_query", str(error).strip()) from error
    return result if isinstance(result, list) else [result]
