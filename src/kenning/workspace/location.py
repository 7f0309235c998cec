"""Where a store is, and what its paths are relative to."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from kenning.model.entities import MAIN_CHECKOUT
from kenning.model.errors import InvalidError, RefusedError
from kenning.model.identity import sha256
from kenning.model.records import Literal, NamedTuple
from kenning.workspace.checkout import Checkout, ancestors, find_checkout
from kenning.workspace.registry import (
    FOLDER_NAME,
    Record,
    Registry,
    inode_of,
    name_in,
    read_marker,
)

if TYPE_CHECKING:
    from kenning.model.visitor import Visitor

DATABASE_NAME = "kenning.db"
#: In a folder whose store is in PostgreSQL, the file that says which store its mirrors follow.
LINEAGE_NAME = "lineage"
#: Where `restore` puts a database that it couldn't back up.
DAMAGED_NAME = "damaged"
URL_VARIABLE = "KENNING_DATABASE_URL"
#: What people read and edit, which is all that a project has in its work tree.
SHARED_NAMES = ("wiki", "schemas", "formations", "config.toml", "schema.md", "purpose.md")
LOG_NAME = "wiki/log.md"
#: In a project's private folder, the settings that no file in its tree may make.
PRIVATE_CONFIG = "private.toml"


class Location(NamedTuple):
    scope: Literal["project", "global"]
    #: Holds all that is private: the database, the index, copies of sources and hooks' records.
    folder: str
    #: The top of the project in the caller's own checkout. The global store has none.
    root: str | None
    checkout: int = MAIN_CHECKOUT
    #: Set if the caller's checkout is on another machine, and the files under `root` aren't its.
    visitor: "Visitor | None" = None
    #: The top of the project in the main checkout.
    home: str | None = None
    #: Where its marker in Git's folder is, or would be.
    git_marker: str | None = None
    #: None until the project has been registered.
    record: Record | None = None

    @property
    def shared(self) -> str:
        """Holds what people read and edit. For a project that is `.kenning/`, in its work tree."""
        return os.path.join(self.home, FOLDER_NAME) if self.home else self.folder

    @property
    def is_unmoved(self) -> bool:
        """Whether any of the store is still in the work tree, where earlier versions kept it."""
        return bool(self.home) and (
            self.folder == self.shared or bool(self.record and self.record.is_moving)
        )

    @property
    def is_confirmed(self) -> bool:
        """False for a store that may be a stranger's, which nothing uses unasked."""
        return self.record is None or self.record.is_confirmed

    @property
    def database(self) -> str:
        return os.path.join(self.folder, DATABASE_NAME)

    @property
    def exists(self) -> bool:
        return os.path.isfile(self.database) or os.path.isfile(self.inside(LINEAGE_NAME))

    @property
    def url(self) -> str | None:
        """It is never read from a file, or a cloned repository could name any server."""
        return (os.environ.get(URL_VARIABLE) or None) if self.scope == "project" else None

    @property
    def address(self) -> str:
        """Where the store itself is, for people to read."""
        if self.url is None:
            return self.database
        from kenning.store.postgres.address import read_address

        return read_address(self.url).shown

    @property
    def program(self) -> str:
        """How a command for this store starts, for hints."""
        return "kenning --scope global" if self.scope == "global" else "kenning"

    def inside(self, *names: str) -> str:
        return os.path.join(self.folder, *names)

    def path_of(self, name: str) -> str:
        """Where one of the store's files is, given its name with `/`: private, or in the tree."""
        steps = name.split("/")
        is_shared = steps[0] in SHARED_NAMES and name != LOG_NAME
        return os.path.join(self.shared if is_shared else self.folder, *steps)

    def owns(self, path: str) -> bool:
        return is_inside(path, self.folder) or is_inside(path, self.shared)

    def tracked(self, path: str) -> str:
        """How the store names a file: from the root with `/`, or absolutely if it is outside."""
        real = os.path.realpath(path)
        if self.root and is_inside(real, self.root):
            real = os.path.relpath(real, self.root)
        return real.replace(os.sep, "/")

    def on_disk(self, tracked: str) -> str:
        return os.path.normpath(os.path.join(self.root or "", tracked))


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def global_location() -> Location:
    folder = os.environ.get("KENNING_HOME") or os.path.join("~", FOLDER_NAME)
    return Location("global", os.path.realpath(os.path.expanduser(folder)), None)


def make_private(folder: str) -> None:
    """Close a folder of the user's own to everyone else, unless it is a public one like /tmp."""
    with suppress(OSError):
        status = os.stat(folder)
        is_own = sys.platform != "win32" and status.st_uid == os.geteuid()
        if is_own and status.st_mode & 0o077 and not status.st_mode & stat.S_ISVTX:
            os.chmod(folder, status.st_mode & 0o700)


def registry() -> Registry:
    return Registry(global_location().folder)


def project_location(start: str) -> Location:
    """The nearest store at or above `start`, or else where a new one belongs. It writes nothing."""
    start = os.path.realpath(start)
    bound = _bound(start)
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
        location = _vacancy(next(c.location for c in candidates if c.location.root == root), stores)
    return personal if location.shared == personal.folder else _checked(location)


def location_at(top: str) -> Location:
    """The store of the project whose top is this very folder, or else where a new one belongs."""
    stores, candidate = registry(), next(_candidates(top, top))
    found = _store_of(candidate, stores) or _unmarked_store([candidate], stores)
    return _checked(found or _vacancy(candidate.location, stores))


def _checked(location: Location) -> Location:
    for path in (location.shared, location.path_of("wiki"), location.database):
        # A cloned repository could otherwise point kenning at any folder.
        if os.path.islink(path):
            raise RefusedError("project_root_escape", f"{path} is a symbolic link")
    return location


class _Candidate(NamedTuple):
    """A folder that may be a project's top. Its location has no store's folder yet."""

    location: Location
    checkout: Checkout | None

    def with_store(self, record: Record, stores: Registry) -> Location:
        location = self.location._replace(folder=stores.folder_of(record.name), record=record)
        # A linked worktree can only guess where the main checkout is.
        if self.checkout and self.checkout.is_orphaned:
            return location._replace(home=record.home, git_marker=record.git_marker)
        if location.checkout != MAIN_CHECKOUT and record.git_marker == location.git_marker:
            return location._replace(home=record.home)
        return location


def _candidates(start: str, bound: str | None) -> Iterator[_Candidate]:
    """Nearest first. A linked worktree's project is the same place in the main checkout."""
    top = bound or os.path.realpath(os.path.expanduser("~"))
    innermost = checkout = find_checkout(start)
    for root in ancestors(start):
        if checkout and not is_inside(root, checkout.top):
            checkout = find_checkout(root)
        own = Location("project", "", root, home=root)
        if checkout:
            within = os.path.relpath(root, checkout.top)
            marker = os.path.join("kenning", "top" if root == checkout.top else _checksum(within))
            if checkout.name:
                main = own._replace(
                    checkout=int(sha256(os.fsencode(checkout.name))[:12], 16),
                    home=os.path.normpath(os.path.join(checkout.main, within)),
                    git_marker=os.path.join(checkout.common, marker),
                )
                yield _Candidate(main, checkout)
            own = own._replace(git_marker=os.path.join(checkout.own, marker))
        yield _Candidate(own, checkout)
        # A repository is a project of its own, unless it is a submodule of another.
        is_repository = innermost and innermost.top == root and not innermost.is_submodule
        if root == top or (is_repository and not bound):
            return


def _store_of(candidate: _Candidate, stores: Registry) -> Location | None:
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
        from kenning.workspace.origins import origin_of

        if origin_of(unmoved) != "foreign":
            return unmoved
    return None


def _store_of_orphan(
    candidate: _Candidate, checkout: Checkout, stores: Registry
) -> Location | None:
    """The main checkout has moved, and this worktree knows only where it used to be."""
    for record in stores.records():
        if record.git_marker and candidate.location.home in record.homes:
            common = os.path.dirname(os.path.dirname(record.git_marker))
            has_worktree = os.path.isdir(os.path.join(common, "worktrees", checkout.name or ""))
            if has_worktree or read_marker(record.git_marker) != record.token:
                return candidate.with_store(record, stores)
    return None


def _unmarked_store(candidates: list[_Candidate], stores: Registry) -> Location | None:
    """A store that was made without Git is found by its path, if `.kenning/` has been deleted."""
    records = stores.records()
    for candidate in candidates:
        # The markers are read again: another process may have moved the store out of the tree.
        if record := _record_at(candidate.location, stores, records):
            store = candidate.with_store(record, stores)
            if store.exists or record.is_moving:
                return store
    return None


def _record_at(location: Location, stores: Registry, records: list[Record]) -> Record | None:
    for record in records:
        if record.home == location.home:
            if record.git_marker is None and record.inode == inode_of(record.home):
                checkout = find_checkout(record.home)
                if not (checkout and checkout.is_clone):
                    return record
            if marked := stores.marked(record.home, location.git_marker):
                return marked
    return None


def vacancy_for(location: Location) -> Location:
    """Where the store of this project belongs, if the one in its tree is left out of account."""
    return _vacancy(location, registry())


def _vacancy(location: Location, stores: Registry) -> Location:
    """A project may be registered without a store, as it is when capture is paused in it."""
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


def name_for(home: str) -> str:
    """A new store's name. Its backups have always been kept under this one."""
    shared = os.path.normcase(os.path.join(home, FOLDER_NAME))
    label = os.path.basename(home)[:40].lstrip()
    label = "".join(sign if sign.isprintable() and sign not in ":\\" else "_" for sign in label)
    return f"{label}-{_checksum(shared)}"


def _checksum(path: str) -> str:
    from binascii import crc32

    return f"{crc32(os.fsencode(path)):08x}"


def _bound(start: str) -> str | None:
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


def current_branch(location: Location) -> str | None:
    if location.visitor:
        return location.visitor.checkout.branch if location.visitor.checkout else None
    checkout = find_checkout(location.root) if location.root else None
    if checkout is None:
        return None
    try:
        with open(os.path.join(checkout.own, "HEAD"), "rb") as file:
            return (
                file.readline().decode(errors="replace").strip().partition("refs/heads/")[2] or None
            )
    except OSError:
        return None
