"""Register a project's private folder, and update its record and markers when it moves."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kenning.mirrors.files import discard, replace_file
from kenning.mirrors.git_process import run_git
from kenning.model.identity import now
from kenning.model.limits import LOCK_TIMEOUT_SECONDS
from kenning.store.sqlite import locked
from kenning.workspace.discovery import private_location_for
from kenning.workspace.location import Location, global_location, make_private, registry
from kenning.workspace.registry import ProjectRecord, inode_of, name_in, read_marker


def make_home() -> None:
    """Make `KENNING_HOME`, and close it to other users and to Git."""
    home = global_location().folder
    os.makedirs(home, mode=0o700, exist_ok=True)
    make_private(home)
    if not os.path.exists(ignore := os.path.join(home, ".gitignore")):
        replace_file(ignore, b"*\n")


@contextmanager
def registry_lock(lock_timeout: float = LOCK_TIMEOUT_SECONDS) -> Iterator[None]:
    make_home()
    folder = registry().folder
    os.makedirs(folder, mode=0o700, exist_ok=True)
    with locked(os.path.join(folder, "registry.lock"), lock_timeout):
        yield


def ensure_registered(location: Location) -> Location:
    """Return the location with a private folder, registering the project if it has none."""
    if location.home is None:
        make_home()
        return location
    if location.record:
        return location
    with registry_lock():
        return register(private_location_for(location))


def register(location: Location, **fields: Any) -> Location:
    """Under the lock: create or update the record of a location from `private_location_for`."""
    assert location.home
    record = location.record
    if record is None:
        os.makedirs(location.home, exist_ok=True)
        os.makedirs(location.folder, mode=0o700, exist_ok=True)
        name, token = os.path.basename(location.folder), read_marker(location.git_marker)
        secret = token.rpartition(" ")[2] if token and name_in(token) == name else None
        record = ProjectRecord(name, secret or os.urandom(16).hex(), location.home, 0, now())
    return attach(location, record._replace(**fields))


def attach(location: Location, record: ProjectRecord) -> Location:
    """Under the lock: make `record`'s store the one of the project at `location`."""
    from kenning.workspace.shared_folder import set_up_shared_folder

    home, stores = location.home, registry()
    assert home
    old_marker = record.git_marker
    if record.home != home:
        record = record._replace(former=(*record.former, (record.home, now())), arrived_at=now())
    if (inode := inode_of(home) or 0) != record.inode:
        is_claimed_back = inode == record.earlier_inode
        record = record._replace(earlier_inode=None if is_claimed_back else record.inode or None)
    record = record._replace(home=home, inode=inode, git_marker=None)
    record = record._replace(commit=head_commit(location) or record.commit)
    # Without a marker in Git's folder the record is found by its path, so no crash can lose it.
    if read_marker(location.git_marker) != record.token:
        stores.write(record)
        if location.git_marker:
            with suppress(OSError):  # a sandbox may keep Git's folder read-only
                replace_file(location.git_marker, f"{record.token}\n".encode())
    if read_marker(location.git_marker) == record.token:
        record = record._replace(git_marker=location.git_marker)
    stores.write(record)
    is_left_behind = old_marker != location.git_marker and read_marker(old_marker) == record.token
    if old_marker and is_left_behind and not _is_same_file(old_marker, location.git_marker):
        discard(old_marker)
    location = location._replace(folder=stores.folder_of(record.name), record=record)
    if location.exists or record.is_moving:
        with suppress(OSError):
            set_up_shared_folder(location)
    return location


def update_record(location: Location, **fields: Any) -> Location:
    """Under the lock: change some of the record's fields."""
    assert location.record
    stores = registry()
    record = (stores.read(location.record.name) or location.record)._replace(**fields)
    stores.write(record)
    return location._replace(record=record)


def record_project_move(location: Location, lock_timeout: float) -> Location:
    """Update the record of a project that has moved, or has become a Git repository."""
    assert location.record
    with registry_lock(lock_timeout):
        return attach(location, registry().read(location.record.name) or location.record)


def head_commit(location: Location) -> str | None:
    return _commit_named(location, "HEAD")


def has_commit(location: Location, commit: str) -> bool:
    return commit.isalnum() and _commit_named(location, commit) is not None


def _commit_named(location: Location, name: str) -> str | None:
    if location.git_marker is None:
        return None
    with suppress(OSError):
        found = run_git(location.root, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
        return found.stdout.decode().strip() or None
    return None


def _is_same_file(path: str, other: str | None) -> bool:
    return other is not None and os.path.exists(other) and os.path.samefile(path, other)
