"""Find the store of the project that a folder is in, without writing anything."""

import os
from collections.abc import Iterator

from kenning.model.entities import MAIN_CHECKOUT
from kenning.model.errors import InvalidError, RefusedError
from kenning.model.identity import sha256
from kenning.model.records import NamedTuple
from kenning.workspace.checkout import Checkout, ancestors, find_checkout
from kenning.workspace.location import (
    Location,
    global_location,
    is_inside,
    name_for,
    path_checksum,
    registry,
)
from kenning.workspace.registry import ProjectRecord, Registry, inode_of, name_in, read_marker


def project_location(start: str) -> Location:
    """The nearest store at or above `start`, or else where a new one belongs."""
    start = os.path.realpath(start)
    bound = _declared_root(start)
    personal = global_location()
    stores = Registry(personal.folder)
    candidates = list(_candidates(start, bound))
    found = []
    for candidate in candidates:
        if candidate.location.shared != personal.folder and (store := _store_of(candidate, stores)):
            found.append(store)
            if not bound:
                break
    if len({store.root for store in found}) > 1:
        raise InvalidError(
            "project_scope_conflict",
            f"there are two stores within {bound}: those of {found[0].root} and {found[-1].root}",
        )
    location = found[0] if found else _unmarked_store(candidates, stores)
    if location is None:
        root = bound or start
        top = next(place for place, _ in candidates if place.root == root)
        location = _private_location(top, stores)
    return personal if location.shared == personal.folder else _refusing_links(location)


def location_at(top: str) -> Location:
    """The store of the project whose top is this very folder, or else where a new one belongs."""
    stores, candidate = registry(), next(_candidates(top, top))
    found = _store_of(candidate, stores) or _unmarked_store([candidate], stores)
    return _refusing_links(found or _private_location(candidate.location, stores))


def _refusing_links(location: Location) -> Location:
    for path in (location.shared, location.path_of("wiki"), location.database):
        # A cloned repository could otherwise point kenning at any folder.
        if os.path.islink(path):
            raise RefusedError("project_root_escape", f"{path} is a symbolic link")
    return location


class _Candidate(NamedTuple):
    """A folder that may be a project's top. `location.folder` is not filled in yet."""

    location: Location
    checkout: Checkout | None

    def with_store(self, record: ProjectRecord, stores: Registry) -> Location:
        location = self.location._replace(folder=stores.folder_of(record.name), record=record)
        # A linked worktree can only guess where the main checkout is.
        if self.checkout and self.checkout.is_orphaned:
            return location._replace(home=record.home, git_marker=record.git_marker)
        if location.checkout != MAIN_CHECKOUT and record.git_marker == location.git_marker:
            return location._replace(home=record.home)
        return location


def checkout_number(name: str) -> int:
    """The number by which a store knows the linked worktree that Git calls `name`."""
    return int(sha256(os.fsencode(name))[:12], 16)


def _candidates(start: str, bound: str | None) -> Iterator[_Candidate]:
    """Yield possible projects, nearest first. A worktree maps to its main checkout."""
    top = bound or os.path.realpath(os.path.expanduser("~"))
    innermost = checkout = find_checkout(start)
    for root in ancestors(start):
        if checkout and not is_inside(root, checkout.top):
            checkout = find_checkout(root)
        own = Location("project", "", root, home=root)
        if checkout:
            within = os.path.relpath(root, checkout.top)
            name = "top" if root == checkout.top else path_checksum(within)
            marker = os.path.join("kenning", name)
            if checkout.name:
                main = own._replace(
                    checkout=checkout_number(checkout.name),
                    home=os.path.normpath(os.path.join(checkout.main, within)),
                    git_marker=os.path.join(checkout.common, marker),
                )
                yield _Candidate(main, checkout)
            own = own._replace(git_marker=os.path.join(checkout.own, marker))
        yield _Candidate(own, checkout)
        # A repository is a project of its own, unless it is a submodule of another.
        is_repository = innermost and innermost.top == root and not innermost.is_submodule
        if root == top or (is_repository and not bound):
            if innermost and innermost.name and innermost.top == root and not bound:
                yield from _superprojects(innermost)
            return


def _superprojects(worktree: Checkout) -> Iterator[_Candidate]:
    """Yield the projects around a submodule, to which its linked worktrees belong as it does."""
    main = find_checkout(worktree.main)
    if main and main.is_submodule and main.common == worktree.common:
        yield from _candidates(os.path.dirname(main.top), None)


def _store_of(candidate: _Candidate, stores: Registry) -> Location | None:
    """The store that a candidate's markers name, or else a trusted one in its tree."""
    location, checkout = candidate
    assert location.home
    if checkout and checkout.is_orphaned and location.checkout != MAIN_CHECKOUT:
        return _store_of_orphan(candidate, checkout, stores)
    if record := stores.marked(location.home, location.git_marker):
        marked = candidate.with_store(record, stores)
        if marked.exists or record.is_moving:
            return marked
    unmoved = location._replace(folder=location.shared)
    if unmoved.exists:
        from kenning.workspace.store_origin import origin_of

        if origin_of(unmoved) != "foreign":
            return unmoved
    return None


def _store_of_orphan(
    candidate: _Candidate, checkout: Checkout, stores: Registry
) -> Location | None:
    """Find the store of a linked worktree whose main checkout has moved, by its old path."""
    for record in stores.records():
        if record.git_marker and candidate.location.home in record.homes:
            common = os.path.dirname(os.path.dirname(record.git_marker))
            has_worktree = os.path.isdir(os.path.join(common, "worktrees", checkout.name or ""))
            if has_worktree or read_marker(record.git_marker) != record.token:
                return candidate.with_store(record, stores)
    return None


def _unmarked_store(candidates: list[_Candidate], stores: Registry) -> Location | None:
    """Find by its path a store that was made without Git and has lost `.kenning/`."""
    records = stores.records()
    for candidate in candidates:
        # The markers are read again: another process may have moved the store out of the tree.
        if record := _record_at(candidate.location, stores, records):
            store = candidate.with_store(record, stores)
            if store.exists or record.is_moving:
                return store
    return None


def _record_at(
    location: Location, stores: Registry, records: list[ProjectRecord]
) -> ProjectRecord | None:
    for record in records:
        if record.home == location.home:
            if record.git_marker is None and record.inode == inode_of(record.home):
                checkout = find_checkout(record.home)
                if not (checkout and checkout.is_clone):
                    return record
            if marked := stores.marked(record.home, location.git_marker):
                return marked
    return None


def private_location_for(location: Location) -> Location:
    """The project's location under `KENNING_HOME`, ignoring any store in its work tree."""
    return _private_location(location, registry())


def _private_location(location: Location, stores: Registry) -> Location:
    """Use the project's record, which a pause can create without a store, or a free name."""
    assert location.home
    marked = stores.marked(location.home, location.git_marker)
    if record := marked or _record_at(location, stores, stores.records()):
        return location._replace(folder=stores.folder_of(record.name), record=record)
    # The marker may be that of a store under another KENNING_HOME, which it must go on naming.
    name = wanted = name_in(read_marker(location.git_marker)) or name_for(location.home)
    number = 1
    while _is_taken(stores.folder_of(name)):
        number += 1
        name = f"{wanted}-{number}"
    return location._replace(folder=stores.folder_of(name), record=None)


def _is_taken(folder: str) -> bool:
    return os.path.isdir(folder) and any(name[0] != "." for name in os.listdir(folder))


def _declared_root(start: str) -> str | None:
    """The folder that a host has declared to be the project, beyond which no store is sought."""
    for variable in ("KENNING_PROJECT_ROOT", "LWC_PROJECT_ROOT"):
        if (root := os.environ.get(variable)) is None:
            continue
        if not os.path.isdir(root):
            raise InvalidError("project_root_invalid", f"{variable} is not a folder: {root!r}")
        if not is_inside(start, os.path.realpath(root)):
            raise InvalidError("project_root_mismatch", f"{start} is outside {variable}, {root}")
        return os.path.realpath(root)
    return None
