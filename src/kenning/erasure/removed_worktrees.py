"""Find what only removed worktrees left in a store, for `gc`."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from glob import escape, glob

from kenning.erasure.store_history import StoreHistory
from kenning.model.entities import MAIN_CHECKOUT, OWN_WIKI, Entity, Page, Revision, Root
from kenning.sources.projects import linked_worktrees
from kenning.sources.shared_files import Sharers, is_under, newest
from kenning.store import log
from kenning.store.attachments import attached_to
from kenning.store.view import View
from kenning.workspace.checkout import find_checkout
from kenning.workspace.discovery import checkout_number
from kenning.workspace.location import Location
from kenning.workspace.workspace import Workspace


def _living_checkouts(location: Location) -> dict[int, str]:
    """Map each checkout that Git has on record to the project's top in it.

    A worktree that is missing counts until it is pruned, with an empty top: it may have been moved,
    or be on a disk that isn't mounted. The result is empty if the store may have checkouts that Git
    doesn't know here.
    """
    checkout = find_checkout(location.root) if location.root else None
    if not (checkout and location.root and location.home) or checkout.is_orphaned or location.url:
        return {}
    within = os.path.relpath(location.root, checkout.top)
    linked = {
        checkout_number(name): os.path.join(top, within) if top and _is_present(top) else ""
        for name, top in linked_worktrees(checkout).items()
    }
    return linked | {MAIN_CHECKOUT: location.home, location.checkout: location.root}


def _is_present(top: str) -> bool:
    return os.path.lexists(os.path.join(top, ".git"))


def _sources_held_by(revisions: Iterable[Revision]) -> set[int]:
    """A record that a file is missing may name a source which only another worktree ever had."""
    return {revision.source_id for revision in revisions if not revision.is_gone}


def _checkout_of(entity: Entity) -> int:
    """The checkout that an entity belongs to. What belongs to all counts as the main one's."""
    if isinstance(entity, Page) and entity.tree != OWN_WIKI:
        return entity.tree - 1
    if isinstance(entity, Root) and entity.sharer is not None:
        return entity.sharer
    return entity.checkout if isinstance(entity, Revision) else MAIN_CHECKOUT


class RemovedWorktrees:
    """The pages and revisions of removed worktrees that no other worktree relies on."""

    def __init__(self, location: Location, history: StoreHistory) -> None:
        self._history, self._tops = history, _living_checkouts(location)
        self._view = view = View(history.live.database)
        self._revisions, self._roots = view.find(Revision), view.find(Root)
        pages = view.find(Page)
        entities: list[Entity] = [*self._revisions, *self._roots, *pages]
        used = set(map(_checkout_of, entities))
        self.checkouts = used - self._tops.keys() if self._tops else set()
        self.pages = [page for page in pages if _checkout_of(page) in self.checkouts]
        self.attached = {entity for page in self.pages for entity in attached_to(view, page)}

    def leftovers(self, cited: Collection[str]) -> list[Entity]:
        """List the entities to remove. `cited` has the hashes of texts that must stay."""
        roots = [root for root in self._roots if root.sharer in self.checkouts]
        return [*self.attached, *self.pages, *roots, *self._unused_revisions(cited)]

    def checkouts_of(self, leftovers: Collection[Entity]) -> set[int]:
        return self.checkouts.intersection(map(_checkout_of, leftovers))

    def sources_held_only_by(self, leftovers: Collection[Entity]) -> set[int]:
        leaving = {entity for entity in leftovers if isinstance(entity, Revision)}
        return _sources_held_by(leaving) - _sources_held_by(set(self._revisions) - leaving)

    def texts_held_only_by(self, source_ids: Collection[int]) -> set[str]:
        """The hashes of these sources and of the removed pages, unless anything else had them."""
        leaving: set[str] = set()
        staying: set[str] = set()
        for document in self._history.documents:
            if isinstance(document, Page):
                is_leaving = _checkout_of(document) in self.checkouts
            else:
                is_leaving = document.id in source_ids
            (leaving if is_leaving else staying).add(document.content_hash)
        return leaving - staying

    def _unused_revisions(self, cited: Collection[str]) -> Iterator[Revision]:
        """A worktree's revisions of a path go together, or an older one would become current."""
        by_path: dict[str, list[Revision]] = defaultdict(list)
        for revision in self._revisions:
            by_path[revision.path].append(revision)
        held = _sources_held_by(
            revision for revision in self._revisions if revision.checkout not in self.checkouts
        )
        sharers = Sharers(self._view)
        for revisions in by_path.values():
            left = [revision for revision in revisions if revision.checkout in self.checkouts]
            if not left:
                continue
            kept = {
                revision.checkout
                for revision in left
                if revision.source_id not in held
                and self._history.sources[revision.source_id].content_hash in cited
            }
            kept.update(revision.checkout for revision in self._once_shared(revisions))
            last = newest(revisions)
            relying = set(sharers.relying_on(revisions)) - self.checkouts
            if self._is_wanted(last, relying, is_alone=left == revisions):
                kept.add(last.checkout)
            yield from (revision for revision in left if revision.checkout not in kept)

    def _once_shared(self, revisions: Sequence[Revision]) -> Iterator[Revision]:
        """Yield the revisions of a path that a living checkout shared until its own file changed.

        Each is an old version of that checkout's too, and `undo` goes back to it.
        """
        for checkout in {revision.checkout for revision in revisions} - self.checkouts:
            own = (revision for revision in revisions if revision.checkout == checkout)
            first = min(own, key=lambda revision: revision.number)
            if sum(revision.number == first.number for revision in revisions) > 1:
                continue  # it is a copy of what was shared
            earlier = [revision for revision in revisions if revision.number < first.number]
            began = [
                self._commands[root]
                for root in self._roots
                if root.sharer == checkout and is_under(first.path, [root.path])
            ]
            # The command that began the sharing recorded the files that differed from the start.
            if earlier and began and min(began) < self._commands[first]:
                shared = newest(earlier)
                # A file that came later, and was then found missing, may never have been there.
                if not first.is_gone or self._commands[shared] < min(began):
                    yield shared

    @cached_property
    def _commands(self) -> dict[Entity, int]:
        """For each root and revision, the command that recorded it."""
        commands = {entry.id: entry.command for entry in log.every_entry(self._view.database)}
        return {
            version.state: commands[version.operation]
            for version in self._history.versions
            if isinstance(version.state, Root | Revision)
        }

    def _is_wanted(self, last: Revision, relying: Collection[int], *, is_alone: bool) -> bool:
        """Whether a path's newest revision still serves a checkout that has none of its own.

        `is_alone` says that only removed worktrees have revisions of the path.
        """
        if last.is_gone:
            return bool(relying) and not is_alone  # it hides an older one from them
        if is_alone and not is_under(last.path, [root.path for root in self._roots]):
            return True  # it was added by name, so it may be the only copy
        tops = [self._tops[checkout] for checkout in (self._tops if is_alone else relying)]
        return any(
            os.path.lexists(os.path.join(top, last.path)) or not os.path.isdir(top) for top in tops
        )


def clear_local_records(workspace: Workspace, checkouts: Collection[int]) -> None:
    """Delete what this machine had noted about the files of removed worktrees."""
    location = workspace.location
    for checkout in checkouts:
        database = location.inside(f"local-{1 + checkout}.db")
        for path in (*glob(escape(database) + "*"), location.inside("hooks", f"refs-{checkout}")):
            with suppress(OSError):
                os.remove(path)
    workspace.local.forget_outcomes(lambda path: not os.path.lexists(path))
