"""`graph related`: the pages that are closest to one by links and shared evidence."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from kenning.model.entities import Page
from kenning.model.limits import check_paging
from kenning.operation import operation
from kenning.pages.page_lookup import find_page
from kenning.store import pages
from kenning.store.links import LinkFollower
from kenning.store.view import View
from kenning.workspace.workspace import Workspace

_LINK = 3.0
_SHARED_SOURCE = 4.0
_COMMON_NEIGHBOUR = 1.5
#: How well two kinds of page go together. Any other pair has the least.
_AFFINITIES = {
    1.2: [{"concept", "entity"}, {"concept", "synthesis"}],
    1.0: [
        *({"source", kind} for kind in ("entity", "concept", "synthesis")),
        *({"query", "concept"}, {"query", "synthesis"}, {"entity", "synthesis"}),
    ],
    0.8: [{"entity"}, {"concept"}, {"synthesis"}, {"query", "entity"}, {"query", "source"}],
}
_LEAST_AFFINITY = 0.5


class Ties(NamedTuple):
    """How many links, and how many cited sources, each other page shares with a given page."""

    links: Counter[Page]
    shared_sources: Counter[Page]

    def strength(self, other: Page) -> float:
        return _LINK * self.links[other] + _SHARED_SOURCE * self.shared_sources[other]


class RelatedPage(NamedTuple):
    slug: str
    title: str
    kind: str | None
    score: float
    direct_links: int
    shared_sources: int
    adamic_adar: float
    type_affinity: float


class GraphRelatedResult(NamedTuple):
    seed: str
    related: list[RelatedPage]


def ties_of(view: View, follower: LinkFollower, page: Page) -> Ties:
    cited = pages.cited_sources(view, page.id)
    citers = (other for source in cited for other in pages.citing(view, source.content_hash))
    return Ties(_linked(follower, page), Counter(other for other in citers if other != page))


def _linked(follower: LinkFollower, page: Page) -> Counter[Page]:
    return Counter(
        other for other in follower.targets(page) + follower.backlinks(page) if other != page
    )


@operation("graph related", "read", served="read")
def graph_related(workspace: Workspace, slug: str, *, limit: int = 20) -> GraphRelatedResult:
    """Rank pages by their links to one, the sources they share, and the neighbours they share.

    Args:
        slug: The page's name or key.
        limit: At most this many.
    """
    check_paging(limit)
    view = workspace.view
    seed = find_page(view, slug)
    follower = LinkFollower(view)
    ties = ties_of(view, follower, seed)
    # Adamic and Adar's measure: a shared neighbour says less, the more neighbours it has.
    closeness: dict[Page, float] = defaultdict(float)
    for neighbour in ties.links:
        around = _linked(follower, neighbour)
        for other in around.keys() - {seed}:
            closeness[other] += 1 / math.log(max(around.total(), 2))
    candidates = {*ties.links, *ties.shared_sources, *closeness}
    seed_kind = pages.describe(view, seed.id).kind
    related = []
    for described in pages.describe_many(view, [page.id for page in candidates]).values():
        page, affinity = described.page, _affinity(seed_kind, described.kind)
        score = ties.strength(page) + _COMMON_NEIGHBOUR * closeness[page] + affinity
        parts = (ties.links[page], ties.shared_sources[page], closeness[page], affinity)
        related.append(RelatedPage(described.slug, described.title, described.kind, score, *parts))
    return GraphRelatedResult(
        slug, sorted(related, key=lambda entry: (-entry.score, entry.slug))[:limit]
    )


def _affinity(*kinds: str | None) -> float:
    pair = {(kind or "").lower() for kind in kinds}
    return next((value for value, pairs in _AFFINITIES.items() if pair in pairs), _LEAST_AFFINITY)
