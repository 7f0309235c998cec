"""Warn of the similar pages, orphans, and dangling or ambiguous links that a write makes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kenning.commit.change import Change
from kenning.model.entities import Page
from kenning.pages.similarity import Similarity, is_comparable, wording_of
from kenning.store import pages
from kenning.store.links import LinkFollower
from kenning.store.view import View
from kenning.text.encoding import decode
from kenning.workspace.searching import Opened, searching
from kenning.workspace.workspace import Workspace

_MOST_COMPARED = 20
_MOST_NAMED = 10


@contextmanager
def advising(workspace: Workspace, changes: Sequence[Change]) -> Iterator[None]:
    """Goes around the commit of `changes`, under the write lock."""
    view = workspace.view
    changed = [each for each in changes if each.kind == "page"]
    before = {each.id: page for each in changed if (page := view.get(Page, each.id))}
    after = {each.id: each.state for each in changed if isinstance(each.state, Page)}
    similar = similar_pages(workspace, changed, before)
    old_keys = [page.key for page in before.values()]
    follower = LinkFollower(view)
    old_links = follower.leaving(old_keys)
    vacated = set(old_keys) - {page.key for page in after.values()}
    old_links += follower.entering(vacated)
    yield
    follower = LinkFollower(view)
    origins = {page.key for page in after.values()} | {each.origin for each in old_links}
    new_links = follower.leaving(origins)
    known = {each.link.name for each in old_links if not each.target}
    dangling = [
        f"{each.origin} links to {each.link.target}, which doesn't exist"
        for each in new_links
        if not each.target and each.link.name not in known
    ]
    unclear = {(each.origin, each.link.name) for each in old_links if len(each.candidates) > 1}
    ambiguous = [
        f"{each.origin} links to {each.link.target}, which may be {' or '.join(each.candidates)}"
        for each in new_links
        if len(each.candidates) > 1 and (each.origin, each.link.name) not in unclear
    ]
    unlinked = {each.target for each in old_links if each.target and each.target != each.origin}
    unlinked |= {page.key for id, page in after.items() if id not in before}
    unlinked -= {each.target for each in new_links if each.target != each.origin}
    orphans = [f"no page links to {key}" for key in _orphans(view, follower, unlinked)]
    workspace.warnings += _warnings("similar page", similar)
    workspace.warnings += _warnings("dangling link", dangling)
    workspace.warnings += _warnings("ambiguous link", ambiguous)
    workspace.warnings += _warnings("orphan", orphans)


def _warnings(kind: str, found: list[str]) -> list[str]:
    lines = list(dict.fromkeys(found))
    if len(lines) > _MOST_NAMED:
        lines[_MOST_NAMED:] = [f"and {len(lines) - _MOST_NAMED} more"]
    return [f"{kind}: {line}" for line in lines]


def _orphans(view: View, follower: LinkFollower, keys: set[str]) -> list[str]:
    linked = {each.target for each in follower.entering(keys) if each.origin != each.target}
    return [page.key for page in pages.at_keys(view, sorted(keys - linked)) if page.name != "index"]


def similar_pages(
    workspace: Workspace, changes: list[Change], before: dict[str, Page]
) -> list[str]:
    """Runs before the commit: the index must never follow rows that may yet be taken back."""
    written = []
    for each in sorted(changes, key=lambda each: each.id in before)[:_MOST_COMPARED]:
        if isinstance(each.state, Page) and each.content:
            new, old = wording_of(decode(each.content).text), None
            if page := before.get(each.id):
                old = wording_of(decode(workspace.view.content(page.content_hash)).text)
            if is_comparable(new) and new != old:
                written.append((each.state.key, new, old))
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
