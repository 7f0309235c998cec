"""Where a store is, and what its paths are relative to."""

import os
import stat
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from kenning.model.entities import MAIN_CHECKOUT
from kenning.model.records import Literal, NamedTuple
from kenning.workspace.checkout import find_checkout
from kenning.workspace.registry import FOLDER_NAME, ProjectRecord, Registry

if TYPE_CHECKING:
    from kenning.model.remote_caller import RemoteCaller

DATABASE_NAME = "kenning.db"
#: In a folder whose store is in PostgreSQL, the file that says which store its mirrors follow.
LINEAGE_NAME = "lineage"
#: Where `restore` puts a database that it couldn't back up.
DAMAGED_NAME = "damaged"
BACKUPS_NAME = "backups"
URL_VARIABLE = "KENNING_DATABASE_URL"
#: What people read and edit, which is all that a project has in its work tree.
SHARED_NAMES = ("wiki", "schemas", "formations", "config.toml", "schema.md", "purpose.md")
LOG_NAME = "wiki/log.md"
#: In a project's private folder, the settings that no file in its tree may make.
PRIVATE_CONFIG = "private.toml"
#: The remotes that a person has linked the store to.
SYNC_LINKS = "sync.json"


class Location(NamedTuple):
    """A store's folders, and the project and checkout from which it is used."""

    scope: Literal["project", "global"]
    #: Holds all that is private: the database, the index, copies of sources and hooks' records.
    folder: str
    #: The top of the project in the caller's own checkout. The global store has none.
    root: str | None
    checkout: int = MAIN_CHECKOUT
    #: Set if the caller's checkout is on another machine, and the files under `root` aren't its.
    remote_caller: "RemoteCaller | None" = None
    #: The top of the project in the main checkout.
    home: str | None = None
    #: Where its marker in Git's folder is, or would be.
    git_marker: str | None = None
    #: None until the project has been registered.
    record: ProjectRecord | None = None

    @property
    def shared(self) -> str:
        """The folder of files that people edit: for a project, `.kenning/` in its work tree."""
        return os.path.join(self.home, FOLDER_NAME) if self.home else self.folder

    @property
    def is_unmoved(self) -> bool:
        """Whether any of the store is still in the work tree, where earlier versions kept it."""
        return bool(self.home) and (
            self.folder == self.shared or bool(self.record and self.record.is_moving)
        )

    @property
    def is_confirmed(self) -> bool:
        """False for a store that may be a stranger's, and so is not used automatically."""
        return self.record is None or self.record.is_confirmed

    @property
    def database(self) -> str:
        return os.path.join(self.folder, DATABASE_NAME)

    @property
    def exists(self) -> bool:
        return os.path.isfile(self.database) or os.path.isfile(self.inside(LINEAGE_NAME))

    @property
    def url(self) -> str | None:
        """The PostgreSQL URL. It is never read from a file, which a clone could bring."""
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


def backups_folder() -> str:
    return global_location().inside(BACKUPS_NAME)


def backups_of(location: Location) -> str:
    name = "global" if location.scope == "global" else os.path.basename(location.folder)
    return os.path.join(backups_folder(), name)


def has_backups(location: Location) -> bool:
    with suppress(OSError):
        return any(name.endswith(".zip") for name in os.listdir(backups_of(location)))
    return False


def make_private(folder: str) -> None:
    """Close a folder of the user's own to everyone else, unless it is a public one like /tmp."""
    with suppress(OSError):
        status = os.stat(folder)
        is_own = sys.platform != "win32" and status.st_uid == os.geteuid()
        if is_own and status.st_mode & 0o077 and not status.st_mode & stat.S_ISVTX:
            os.chmod(folder, status.st_mode & 0o700)


def withheld_notes_path() -> str:
    """The file that tells what hosts' notes gained while capture was paused, once any has."""
    return global_location().inside("capture-withheld")


def registry() -> Registry:
    return Registry(global_location().folder)


def name_for(home: str) -> str:
    """The folder name for a new store. It matches the name that its backups already have."""
    shared = os.path.normcase(os.path.join(home, FOLDER_NAME))
    label = os.path.basename(home)[:40].lstrip()
    label = "".join(sign if sign.isprintable() and sign not in ":\\" else "_" for sign in label)
    return f"{label}-{path_checksum(shared)}"


def path_checksum(path: str) -> str:
    from binascii import crc32

    return f"{crc32(os.fsencode(path)):08x}"


def current_branch(location: Location) -> str | None:
    if location.remote_caller:
        return location.remote_caller.checkout.branch if location.remote_caller.checkout else None
    checkout = find_checkout(location.root) if location.root else None
    return checkout.branch if checkout else None
