"""Graph traversals: `graph explore`, `neighbors`, `path`, `impact`, `node` and `overview`."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated, Literal, NamedTuple

from kenning.model.entities import reference
from kenning.model.errors import InvalidError, NotFoundError
from kenning.operation import CliOption, operation
from kenning.pages.graph.relations import TYPES
from kenning.pages.page_lookup import document_named
from kenning.store.graph import CITES, LINKS_TO, Graph, GraphEdge, GraphNode
from kenning.store.view import View
from kenning.workspace.workspace import Workspace

Direction = Literal["outgoing", "incoming", "both"]
EdgeTypes = Annotated[Sequence[str], CliOption("--edge-type", "TYPE")]

_DEEPEST = 10
_MOST_NODES = 5000
_EDGE_TYPES = (LINKS_TO, CITES, *TYPES)


class HubNode(NamedTuple):
    identifier: str
    degree: int


class GraphOverviewResult(NamedTuple):
    documents: int
    edges: int
    hubs: list[HubNode]


class NeighborhoodResult(NamedTuple):
    start: GraphNode
    nodes: list[GraphNode]
    edges: list[GraphEdge]
    depth: int
    limit: int
    #: Whether the limit cut the walk short.
    truncated: bool
    neighbors: list[GraphNode] | None = None


class GraphPathResult(NamedTuple):
    from_: str
    to: str
    found: bool
    path: list[str]
    #: Whether the limit ended the search, so that there may be a path although none was found.
    truncated: bool


class GraphNodeResult(NamedTuple):
    node: GraphNode
    outgoing_degree: int
    incoming_degree: int


class _Walk(NamedTuple):
    depth: int
    limit: int
    direction: Direction
    edge_types: Sequence[str] = ()

    def follows(self, edge: GraphEdge) -> bool:
        return not self.edge_types or edge.type in map(str.upper, self.edge_types)

    def steps(self, graph: Graph, start: str) -> Iterator[tuple[str, str | None, int]]:
        """Walk breadth first, yielding each node with its predecessor and its depth."""
        seen = {start}
        waiting = deque([(start, 0)])
        yield start, None, 0
        while waiting and waiting[0][1] < self.depth:
            here, depth = waiting.popleft()
            for edge in filter(self.follows, graph.edges_at(here)):
                is_outgoing = edge.from_ == here
                there = edge.to if is_outgoing else edge.from_
                excluded_by = "incoming" if is_outgoing else "outgoing"
                if there not in seen and self.direction != excluded_by:
                    seen.add(there)
                    waiting.append((there, depth + 1))
                    yield there, here, depth + 1


@operation("graph explore", "read", served="read")
def graph_explore(
    workspace: Workspace,
    identifier: str | None = None,
    *,
    depth: int = 2,
    limit: int = 100,
    direction: Direction = "both",
    edge_types: EdgeTypes = (),
) -> NeighborhoodResult | GraphOverviewResult:
    """Give the nodes around one, and the edges among them. With no node, give the overview.

    Args:
        identifier: A node: `page:SLUG` or `source:ID`.
        depth: How many edges away to go, up to 10.
        limit: The most nodes, up to 5,000.
        direction: Which way to follow edges.
        edge_types: Follow only edges of this type.
    """
    if identifier is None:
        _check(depth, limit, edge_types)
        return _overview(workspace.view, limit)
    return _around(workspace.view, identifier, _Walk(depth, limit, direction, edge_types))


@operation("graph neighbors", "read", served="read")
def graph_neighbors(
    workspace: Workspace,
    identifier: str,
    *,
    limit: int = 100,
    direction: Direction = "both",
    edge_types: EdgeTypes = (),
) -> NeighborhoodResult:
    """Give the nodes that are one edge away.

    Args:
        identifier: A node: `page:SLUG` or `source:ID`.
        limit: The most nodes, up to 5,000.
        direction: Which way to follow edges.
        edge_types: Follow only edges of this type.
    """
    found = _around(workspace.view, identifier, _Walk(1, limit, direction, edge_types))
    return found._replace(neighbors=found.nodes[1:])


@operation("graph impact", "read", served="read")
def graph_impact(
    workspace: Workspace, identifier: str, *, max_depth: int = 4, limit: int = 100
) -> NeighborhoodResult:
    """Give what leads to a node, and so may need review when it changes.

    Args:
        identifier: A node: `page:SLUG` or `source:ID`.
        max_depth: How many edges away to go, up to 10.
        limit: The most nodes, up to 5,000.
    """
    return _around(workspace.view, identifier, _Walk(max_depth, limit, "incoming"))


@operation("graph path", "read", served="read")
def graph_path(
    workspace: Workspace,
    from_: str,
    to: str,
    *,
    max_depth: int = 6,
    limit: int = 200,
    direction: Direction = "outgoing",
    edge_types: EdgeTypes = (),
) -> GraphPathResult:
    """Find a shortest path between two nodes.

    Args:
        from_: Where it starts.
        to: Where it ends.
        max_depth: The most edges in it, up to 10.
        limit: The most nodes to look beyond, up to 5,000.
        direction: Which way to follow edges.
        edge_types: Follow only edges of this type.
    """
    _check(max_depth, limit, edge_types)
    graph = Graph(workspace.view)
    start, goal = (_find(workspace.view, graph, name) for name in (from_, to))
    routes: dict[str | None, list[str]] = {None: []}
    allowed: set[str | None] = {None}
    for node, previous, _ in _Walk(max_depth, limit, direction, edge_types).steps(graph, start):
        if previous not in allowed:
            return GraphPathResult(from_, to, found=False, path=[], truncated=True)
        routes[node] = [*routes[previous], graph.known(node).identifier]
        if node == goal:
            break
        if len(allowed) <= limit:
            allowed.add(node)
    return GraphPathResult(from_, to, goal in routes, routes.get(goal, []), truncated=False)


@operation("graph node", "read", served="read")
def graph_node(workspace: Workspace, identifier: str) -> GraphNodeResult:
    """Show a node, and count its edges.

    Args:
        identifier: A node: `page:SLUG` or `source:ID`.
    """
    graph = Graph(workspace.view)
    node = _find(workspace.view, graph, identifier)
    edges = graph.edges_at(node)
    outgoing, incoming = (sum(edge[end] == node for edge in edges) for end in (0, 1))
    return GraphNodeResult(graph.known(node), outgoing, incoming)


@operation("graph overview", "read", served="read")
def graph_overview(workspace: Workspace, *, limit: int = 10) -> GraphOverviewResult:
    """Count the graph, and list its best connected nodes.

    Args:
        limit: The most hubs, up to 5,000.
    """
    _check(1, limit)
    return _overview(workspace.view, limit)


def _overview(view: View, limit: int) -> GraphOverviewResult:
    nodes, edges = Graph(view).whole()
    degrees = Counter(end for edge in edges for end in edge[:2])
    hubs = [HubNode(node.identifier, degrees[node.identifier]) for node in nodes]
    return GraphOverviewResult(
        len(nodes), len(edges), sorted(hubs, key=lambda hub: -hub.degree)[:limit]
    )


def _around(view: View, identifier: str, walk: _Walk) -> NeighborhoodResult:
    _check(walk.depth, walk.limit, walk.edge_types)
    graph = Graph(view)
    steps = list(islice(walk.steps(graph, _find(view, graph, identifier)), walk.limit + 1))
    depths = {node: depth for node, _, depth in steps[: walk.limit]}
    nodes = [graph.known(node)._replace(depth=depth) for node, depth in depths.items()]
    among = [
        graph.shown(edge)
        for node in depths
        for edge in graph.edges_from(node)
        if edge.to in depths and walk.follows(edge)
    ]
    return NeighborhoodResult(
        nodes[0], nodes, sorted(among), walk.depth, walk.limit, len(steps) > walk.limit
    )


def _find(view: View, graph: Graph, identifier: str) -> str:
    document = document_named(view, identifier)
    if document is None or graph.node(reference(document)) is None:
        raise NotFoundError(
            "graph_node_not_found",
            f"there is no node {identifier}" + (": it has been superseded" if document else ""),
            hint="A node is page:SLUG or source:ID.",
        )
    return reference(document)


def _check(depth: int, limit: int, edge_types: Sequence[str] = ()) -> None:
    for type in edge_types:
        if type.upper() not in _EDGE_TYPES:
            hint = f"Give one of {', '.join(_EDGE_TYPES)}."
            raise InvalidError("invalid_input", f"there is no edge type {type!r}", hint=hint)
    if not 1 <= depth <= _DEEPEST:
        raise InvalidError(
            "invalid_graph_depth", f"depth must be from 1 to {_DEEPEST}, not {depth}"
        )
    if not 1 <= limit <= _MOST_NODES:
        raise InvalidError(
            "invalid_graph_limit", f"limit must be from 1 to {_MOST_NODES}, not {limit}"
        )
