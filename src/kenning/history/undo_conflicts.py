"""Refuse an undo that would break links or names in pages that were written since.

Faults that it only brings back, as they were before the operation, are no reason to refuse.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kenning.commit.change import Change, Edit, net_edits
from kenning.markdown.links import name_of
from kenning.model.entities import Entity, Page
from kenning.model.errors import ConflictError
from kenning.model.log import LIVE, LogEntry
from kenning.store import links, log, pages
from kenning.store.links import LinkFollower, ResolvedLink
from kenning.store.view import View


@contextmanager
def refusing_conflicts(live: View, entry: LogEntry, changes: Sequence[Change]) -> Iterator[None]:
    """Wrap the commit of `changes`, the inverse of `entry`, and raise if it breaks later pages.

    The caller holds the transaction.
    """
    edits = [
        Edit(live.get(Page, change.id), change.state) for change in changes if change.kind == "page"
    ]
    versions = log.versions_after(live.database, entry.id, ["page"])
    later = net_edits(version for version in versions if version.layer == LIVE)
    known = _broken_links(live, edits, side=0)
    yield
    _check_names(live, edits, later)
    for (page_id, _), followed in _broken_links(live, edits, side=1).items():
        is_new = (page_id, followed.link.label) not in known
        if is_new and _is_due_to(live, later, page_id, followed.link.name):
            name = followed.origin.rpartition("/")[2]
            fate = "be ambiguous" if followed.candidates else "lead nowhere"
            raise ConflictError(
                "entity_conflict",
                f"the link from page {name} to {followed.link.label} would {fate}",
                hint="Take back the later change that it depends on first.",
                details={"entity_type": "page", "identifier": name},
            )


def _check_names(live: View, edits: Sequence[Edit], later: Sequence[Edit]) -> None:
    newcomers = set(_newly_named(later))
    for page in _newly_named(edits):
        for other in newcomers.intersection(pages.namesakes(live, page.name)) - {page}:
            raise ConflictError(
                "entity_conflict",
                f"page {other.key} has been given the name {page.name} since",
                hint="Remove or rename that page first.",
                details={"entity_type": "page", "identifier": page.name},
            )


def _newly_named(edits: Sequence[Edit]) -> Iterator[Page]:
    for before, after in edits:
        if isinstance(after, Page) and not (isinstance(before, Page) and before.name == after.name):
            yield after


def _broken_links(
    live: View, edits: Sequence[Edit], side: int
) -> dict[tuple[str, str], ResolvedLink]:
    """The broken links that `edits` bear on, by page and label.

    `side` says whether the store now holds their old states (0) or their new ones (1).
    """
    follower = LinkFollower(live)
    names = {name for edit in edits for page in edit for name in _names(live, page)}
    keys = [page.key for edit in edits if isinstance(page := edit[side], Page)]
    broken = [
        followed
        for followed in follower.named(names) + follower.leaving(keys)
        if len(followed.candidates) != 1
    ]
    ids = {
        page.key: page.id for page in pages.at_keys(live, [followed.origin for followed in broken])
    }
    return {(ids[followed.origin], followed.link.label): followed for followed in broken}


def _is_due_to(live: View, later: Sequence[Edit], page_id: str, name: str) -> bool:
    """Whether a later edit made this page's link to `name`, or changed what has that name."""
    for before, after in later:
        is_origin = isinstance(after, Page) and after.id == page_id
        if is_origin and name not in _linked(live, before):
            return True
        if name in _names(live, before) ^ _names(live, after):
            return True
    return False


def _names(live: View, page: Entity | None) -> set[str]:
    """What links may call a page."""
    if not isinstance(page, Page):
        return set()
    return {name_of(page.key), *links.aliases_in(live, page.content_hash)}


def _linked(live: View, page: Entity | None) -> set[str]:
    return set(links.names_in(live, page.content_hash)) if isinstance(page, Page) else set()
