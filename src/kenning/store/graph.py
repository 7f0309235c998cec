"""The graph of pages and current sources, read straight from the store's indexed rows."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from kenning.model.entities import Page, Relation, Source, reference
from kenning.store import pages, sources
from kenning.store.links import LinkFollower
from kenning.store.pages import PageInfo
from kenning.store.view import View

LINKS_TO = "LINKS_TO"
CITES = "CITES"


class GraphNode(NamedTuple):
    #: `page:SLUG` or `source:ID`.
    identifier: str
    type: str
    label: str
    fingerprint: str
    depth: int | None = None


class GraphEdge(NamedTuple):
    from_: str
    to: str
    type: str


class Graph:
    """The document graph. Methods take references; `shown` converts an edge to identifiers."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._follower = LinkFollower(view)
        self._nodes: dict[str, GraphNode | None] = {}

    def node(self, name: str) -> GraphNode | None:
        """Look up a node by its reference. None if it was removed or superseded."""
        if name not in self._nodes:
            document = self._view.referred(name)
            if isinstance(document, Page):
                self._nodes[name] = _page_node(pages.describe(self._view, document.id))
            elif isinstance(document, Source) and self._is_current(document):
                self._nodes[name] = _source_node(document)
            else:
                self._nodes[name] = None
        return self._nodes[name]

    def _is_current(self, source: Source) -> bool:
        return self._view.recallable_version("source", str(source.id)) is not None

    def known(self, name: str) -> GraphNode:
        node = self.node(name)
        assert node is not None
        return node

    def shown(self, edge: GraphEdge) -> GraphEdge:
        return GraphEdge(
            self.known(edge.from_).identifier, self.known(edge.to).identifier, edge.type
        )

    def edges_at(self, name: str) -> list[GraphEdge]:
        """The edges into and out of a node."""
        return self._between_nodes(chain(self._leaving(name), self._entering(name)))

    def edges_from(self, name: str) -> list[GraphEdge]:
        return self._between_nodes(self._leaving(name))

    def _leaving(self, name: str) -> Iterator[GraphEdge]:
        document = self._view.referred(name)
        if isinstance(document, Page):
            for page in self._follower.targets(document):
                yield GraphEdge(name, reference(page), LINKS_TO)
            for source in pages.cited_sources(self._view, document.id):
                yield GraphEdge(name, reference(source), CITES)
        yield from _relation_edges(self._view.find(Relation, origin=name))

    def _entering(self, name: str) -> Iterator[GraphEdge]:
        document = self._view.referred(name)
        if isinstance(document, Page):
            for page in self._follower.backlinks(document):
                yield GraphEdge(reference(page), name, LINKS_TO)
        elif isinstance(document, Source):
            for page in pages.citing(self._view, document.content_hash):
                yield GraphEdge(reference(page), name, CITES)
        yield from _relation_edges(self._view.find(Relation, target=name))

    def whole(self) -> tuple[list[GraphNode], list[GraphEdge]]:
        """Every node and edge, by identifier, in a few queries."""
        nodes = {reference(row.page): _page_node(row) for row in pages.describe_all(self._view)}
        nodes |= {reference(source): _source_node(source) for source in sources.current(self._view)}
        self._nodes.update(nodes)
        edges = self._between_nodes(self._all_edges())
        return sorted(nodes.values()), [self.shown(edge) for edge in edges]

    def _all_edges(self) -> Iterator[GraphEdge]:
        names = {page.key: reference(page) for page in self._view.find(Page)}
        for followed in self._follower.everything():
            if followed.target:
                yield GraphEdge(names[followed.origin], names[followed.target], LINKS_TO)
        for page_id, source_id in pages.all_citations(self._view):
            yield GraphEdge(f"page:{page_id}", f"source:{source_id}", CITES)
        yield from _relation_edges(self._view.find(Relation))

    def _between_nodes(self, edges: Iterator[GraphEdge]) -> list[GraphEdge]:
        real = [edge for edge in set(edges) if self.node(edge.from_) and self.node(edge.to)]
        return sorted(real, key=self.shown)


def _relation_edges(relations: list[Relation]) -> Iterator[GraphEdge]:
    """Convert relations to edges. One between two spans joins their documents."""
    return (
        GraphEdge(relation.origin, relation.target, relation.type)
        for relation in relations
        if relation.origin != relation.target
    )


def _page_node(described: PageInfo) -> GraphNode:
    return GraphNode(f"page:{described.slug}", "page", described.title, described.page.content_hash)


def _source_node(source: Source) -> GraphNode:
    return GraphNode(
        reference(source), "source", source.title or source.origin, source.content_hash
    )
