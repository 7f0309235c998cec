"""The registry of which store under `KENNING_HOME/projects/` belongs to which project.

Each store has a record of where its project is. The project points back with a marker that holds
the store's name and a secret. The marker in Git's common folder survives `git clean`, a rename and
a move, and no clone carries it. A second one in `.kenning/` serves where there is no Git. Files in
the tree can come from anywhere, so that one counts only in the very folder that the record names.
"""

import json
import os
from contextlib import suppress

from kenning.model.errors import StoreError
from kenning.model.records import NamedTuple

PROJECTS = "projects"
RECORD_NAME = "project.json"
#: The folder in the work tree, and the marker in it.
FOLDER_NAME = ".kenning"
MARKER_NAME = ".id"


class ProjectRecord(NamedTuple):
    #: The name of the store's folder.
    name: str
    secret: str
    #: The project's top folder, in the main checkout.
    home: str
    inode: int
    #: When the project was first seen at `home`.
    arrived_at: str = ""
    #: The path of the marker in Git's folder, if there is one.
    git_marker: str | None = None
    #: The inode of the folder that had the store before this one did, and may claim it back.
    earlier_inode: int | None = None
    #: Each place that the project has left, with the time at which that was noticed, oldest first.
    former: tuple[tuple[str, str], ...] = ()
    #: A commit of its repository, by which a new clone is recognised.
    commit: str | None = None
    #: Whether `.kenning/` keeps itself out of Git.
    is_ignored: bool = True
    #: Some of the store's files may still be in `.kenning/`.
    is_moving: bool = False
    #: False for a store that was found in the tree, until a person says that it is theirs.
    is_confirmed: bool = True

    @property
    def token(self) -> str:
        return f"{self.name} {self.secret}"

    @property
    def homes(self) -> list[str]:
        """Every place where the project has been, oldest first."""
        return [*(path for path, _ in self.former), self.home]


def tree_marker(home: str) -> str:
    return os.path.join(home, FOLDER_NAME, MARKER_NAME)


def read_marker(path: str | None) -> str | None:
    if path is None or not os.path.isfile(path):  # opening a pipe would wait for ever
        return None
    with suppress(OSError, ValueError), open(path, "rb") as file:
        return file.read(300).decode().strip()
    return None


def name_in(token: str | None) -> str | None:
    """The store that a marker names, unless that could lead out of the stores' folder."""
    name = (token or "").rpartition(" ")[0]
    is_plain = name.isprintable() and not any(sign in name for sign in "/\\:")
    return name if name.strip(".") and is_plain else None


class Registry:
    def __init__(self, kenning_home: str) -> None:
        self.folder = os.path.join(kenning_home, PROJECTS)

    def folder_of(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def read(self, name: str) -> ProjectRecord | None:
        path = os.path.join(self.folder, name, RECORD_NAME)
        try:
            with open(path, "rb") as file:
                fields = json.loads(file.read())
            known = {key: fields[key] for key in ProjectRecord._fields if key in fields}
            record = ProjectRecord(**known)
            former = tuple((path, noticed) for path, noticed in record.former)
            return record._replace(name=name, former=former)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, TypeError) as error:
            raise StoreError(
                "corrupt_store",
                f"{path}, which says whose store this is, is damaged",
                hint=f"Delete that file, and run `kenning restore {name}` in the project.",
            ) from error

    def records(self) -> list[ProjectRecord]:
        """All readable records. Damaged ones are skipped, so as not to affect other projects."""
        records = []
        for name in self.names():
            with suppress(OSError, StoreError):
                if record := self.read(name):
                    records.append(record)
        return records

    def names(self) -> list[str]:
        try:
            return sorted(entry.name for entry in os.scandir(self.folder) if entry.is_dir())
        except OSError:
            return []

    def write(self, record: ProjectRecord) -> None:
        from kenning.mirrors.files import replace_file

        path = os.path.join(self.folder, record.name, RECORD_NAME)
        replace_file(path, json.dumps(record._asdict(), indent=2).encode() + b"\n")

    def marked(self, home: str, git_marker: str | None) -> ProjectRecord | None:
        """The store that a project's markers name, unless the project is a copy of its owner."""
        record = self._named_by(git_marker)
        if record and git_marker:
            # A copy takes the store if it is opened first after the original has been renamed.
            is_original = record.earlier_inode and record.earlier_inode == inode_of(home)
            if is_original or not _is_owned_elsewhere(record, git_marker):
                return record
        record = self._named_by(tree_marker(home))
        if record is None:
            return None
        is_in_place = record.home == home and record.git_marker is None
        return record if is_in_place or record.inode == inode_of(home) else None

    def _named_by(self, marker: str | None) -> ProjectRecord | None:
        token = read_marker(marker)
        name = name_in(token)
        record = self.read(name) if name else None
        return record if record and record.token == token else None


def _is_owned_elsewhere(record: ProjectRecord, git_marker: str) -> bool:
    """Whether this marker is a copy, as from `cp -r`, of one whose project has the store."""
    owner = record.git_marker
    if owner is None or owner == git_marker or read_marker(owner) != record.token:
        return False
    return not os.path.samefile(owner, git_marker)


def inode_of(folder: str) -> int | None:
    try:
        return os.stat(folder).st_ino
    except OSError:
        return None
