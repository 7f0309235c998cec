"""Warn of the similar pages, orphans, and dangling or ambiguous links that a write makes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kenning.commit.change import Change
from kenning.model.entities import Page
from kenning.pages.similarity import Similarity, is_comparable, term_counts
from kenning.store import pages
from kenning.store.links import LinkFollower, ResolvedLink
from kenning.store.view import View
from kenning.text.encoding import decode
from kenning.workspace.searching import Opened, searching
from kenning.workspace.workspace import Workspace

_MOST_COMPARED = 20
_MOST_NAMED = 10


@contextmanager
def warning_about(
    workspace: Workspace, changes: Sequence[Change], *, rewords: bool = True
) -> Iterator[None]:
    """Wrap the commit of `changes`, under the write lock, and warn of the problems it adds.

    A write that only moves pages and links, and `rewords` none, can make no near-duplicate.
    """
    view = workspace.view
    changed = [change for change in changes if change.kind == "page"]
    before = {change.id: page for change in changed if (page := view.get(Page, change.id))}
    after = {change.id: change.state for change in changed if isinstance(change.state, Page)}
    similar = similar_pages(workspace, changed, before) if rewords else []
    old_keys = [page.key for page in before.values()]
    follower = LinkFollower(view)
    old_links = follower.leaving(old_keys)
    vacated = set(old_keys) - {page.key for page in after.values()}
    old_links += follower.entering(vacated)
    yield
    follower = LinkFollower(view)
    origins = {page.key for page in after.values()} | {link.origin for link in old_links}
    new_links = follower.leaving(origins)
    if similar or _as_written(old_links) != _as_written(new_links):
        workspace.require_scan()
    known = {link.name for _, link, candidates in old_links if not candidates}
    dangling = [
        f"{origin} links to {link.target}, which doesn't exist"
        for origin, link, candidates in new_links
        if not candidates and link.name not in known
    ]
    unclear = {(origin, link.name) for origin, link, found in old_links if len(found) > 1}
    ambiguous = [
        f"{origin} links to {link.target}, which may be {' or '.join(candidates)}"
        for origin, link, candidates in new_links
        if len(candidates) > 1 and (origin, link.name) not in unclear
    ]
    unlinked = {link.target for link in old_links if link.target and link.target != link.origin}
    unlinked |= {page.key for id, page in after.items() if id not in before}
    unlinked -= {link.target for link in new_links if link.target != link.origin}
    orphans = [f"no page links to {key}" for key in _orphans(view, follower, unlinked)]
    workspace.warnings += _warnings("similar page", similar)
    workspace.warnings += _warnings("dangling link", dangling)
    workspace.warnings += _warnings("ambiguous link", ambiguous)
    workspace.warnings += _warnings("orphan", orphans)


def _as_written(links: list[ResolvedLink]) -> set[tuple[str, str, str, str | None]]:
    return {(found.origin, found.link.style, found.link.target, found.target) for found in links}


def _warnings(kind: str, found: list[str]) -> list[str]:
    lines = list(dict.fromkeys(found))
    if len(lines) > _MOST_NAMED:
        lines[_MOST_NAMED:] = [f"and {len(lines) - _MOST_NAMED} more"]
    return [f"{kind}: {line}" for line in lines]


def _orphans(view: View, follower: LinkFollower, keys: set[str]) -> list[str]:
    linked = {link.target for link in follower.entering(keys) if link.origin != link.target}
    found = [
        page.key for page in pages.at_keys(view, sorted(keys - linked)) if page.name != "index"
    ]
    if found and view.conventions.tool.has_undirected_graph:
        linking = {link.origin for link in follower.leaving(found)}
        found = [key for key in found if key not in linking]
    return [key for key in found if not view.conventions.is_listed(key)]


def similar_pages(
    workspace: Workspace, changes: list[Change], before: dict[str, Page]
) -> list[str]:
    """Describe the near-duplicates that the changes would create.

    Call it before the commit, since the index must never follow rows that may yet be rolled back.
    """
    written = []
    for change in sorted(changes, key=lambda change: change.id in before)[:_MOST_COMPARED]:
        if isinstance(change.state, Page) and change.content:
            new, old = term_counts(decode(change.content).text), None
            if page := before.get(change.id):
                old = term_counts(decode(workspace.view.content(page.content_hash)).text)
            if is_comparable(new) and new != old:
                written.append((change.state.key, new, old))
    touched = {page.key for page in before.values()}

    def compare(opened: list[Opened]) -> list[str]:
        similarity = Similarity(workspace.view, opened[0].searcher)
        return [
            f"{key} says nearly the same as {other} ({score:.2f})"
            for key, new, old in written
            for other, score in similarity.like(new).items()
            if other not in touched and not (old and other in similarity.like(old))
        ]

    return searching([workspace], compare) if written else []
