"""`graph status`, `verify` and `query`: the commands of the optional graph database mirror."""

from typing import Any, NamedTuple

from kenning.mirrors.engines.engine_mirror import EngineMirror, differences, project
from kenning.model.codec import plain
from kenning.model.entities import Page, reference
from kenning.model.errors import RefusedError
from kenning.model.limits import check_not_blank
from kenning.operation import Words, operation
from kenning.store import sources
from kenning.store.graph import Graph
from kenning.workspace.graph_engine import NO_ENGINE, graph_engine, graph_state
from kenning.workspace.workspace import Workspace


class GraphStatusResult(NamedTuple):
    engine: str
    status: str
    documents: int


class GraphVerifyResult(NamedTuple):
    ok: bool
    missing: list[str]
    stale: list[str]
    mismatched: list[str]


class GraphQueryResult(NamedTuple):
    engine: str
    rows: list[Any]


def engine_mirror(workspace: Workspace) -> EngineMirror | None:
    name = graph_engine(workspace.location).setting
    if name == NO_ENGINE:
        return None
    return EngineMirror(name, workspace.location.folder, workspace.view)


@operation("graph status", "batched", effect="reads")
def graph_status(workspace: Workspace) -> GraphStatusResult:
    """Say which engine mirrors the graph, after bringing it up to date."""
    if mirror := engine_mirror(workspace):
        mirror.catch_up()
    documents = workspace.view.count(Page) + len(sources.current(workspace.view))
    return GraphStatusResult(graph_state(workspace).engine, "ready", documents)


@operation("graph verify", "batched", effect="reads")
def graph_verify(workspace: Workspace) -> GraphVerifyResult:
    """Compare the engine's nodes and edges with the store's.

    Without an engine, compare what walks see, node by node, with the graph read as a whole.
    """
    if mirror := engine_mirror(workspace):
        found = mirror.verify()
    else:
        view = workspace.view
        with workspace.database.reading():
            graph = Graph(view)
            names = [*map(reference, view.find(Page)), *map(reference, sources.current(view))]
            edges = [graph.shown(edge) for name in names for edge in graph.edges_from(name)]
            found = differences(
                project(*Graph(view).whole()), project(list(map(graph.known, names)), edges)
            )
    return GraphVerifyResult(not any(found), *found)


@operation("graph query", "batched", effect="reads")
def graph_query(workspace: Workspace, query: Words) -> GraphQueryResult:
    """Run a read-only query in the engine's own language: GQL or SurrealQL.

    Args:
        query: The query.
    """
    check_not_blank("the query", query)
    mirror = engine_mirror(workspace)
    if mirror is None:
        raise RefusedError(
            "graph_engine_unavailable",
            "a graph query needs an engine, and none is set",
            hint="Run `kenning config set --graph surrealdb`, or grafeo.",
        )
    return GraphQueryResult(graph_state(workspace).engine, plain(mirror.query(query)))
