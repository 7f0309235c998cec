"""Maintain `.kenning/`, the folder in the work tree that holds what people read and edit.

Git ignores it, so `git clean` deletes it. Pages come back from the store. So that settings,
schemas, formations and attachments do too, the store keeps a copy of each.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress

from kenning.mirrors.files import discard, move_over, replace_file, temporary_beside
from kenning.workspace.location import Location
from kenning.workspace.registry import MARKER_NAME, read_marker

KEPT_NAME = "kept"

_CONFIG_NAMES = ("config.toml", "schemas", "formations")


def has_shared_folder(location: Location) -> bool:
    return location.home is None or os.path.exists(marker_of(location))


def marker_of(location: Location) -> str:
    return os.path.join(location.shared, MARKER_NAME)


def shared_config_folder(location: Location) -> str:
    """The folder with settings, schemas and formations: `.kenning/`, or if lost its copy."""
    is_lost = location.record is not None and not os.path.isdir(location.shared)
    return location.inside(KEPT_NAME) if is_lost else location.shared


def set_up_shared_folder(location: Location) -> None:
    """Create `.kenning/`, restore missing files from their copies, and write the marker last."""
    assert location.record
    with suppress(FileExistsError):
        os.mkdir(location.shared)  # but never the project's own folder, which may have moved
    write_ignore_file(location)
    kept = location.inside(KEPT_NAME)
    tops = os.listdir(kept) if os.path.isdir(kept) else []
    for name in _files_under(kept, tops):
        path = os.path.join(location.shared, name)
        if os.path.realpath(path) == path and not os.path.exists(path):
            _copy(os.path.join(kept, name), path)
    if read_marker(marker_of(location)) != location.record.token:
        replace_file(marker_of(location), f"{location.record.token}\n".encode())


def write_ignore_file(location: Location) -> None:
    assert location.record
    path = os.path.join(location.shared, ".gitignore")
    own = [b"*\n", f"/.gitignore\n/{MARKER_NAME}\n".encode()]
    wanted = own[0] if location.record.is_ignored else own[1]
    # A file that a person has written stays as it is.
    if not os.path.lexists(path) or f"{read_marker(path)}\n".encode() in set(own) - {wanted}:
        replace_file(path, wanted)


def save_config_copies(location: Location) -> None:
    if location.record:
        _sync_copies(location, _CONFIG_NAMES, set(_files_under(location.shared, _CONFIG_NAMES)))


def save_attachment_copies(location: Location, names: Collection[str]) -> None:
    """Update the store's copies of `names`, the wiki's files that aren't pages."""
    if location.record:
        _sync_copies(location, ["wiki"], {os.path.join("wiki", *name.split("/")) for name in names})


def _sync_copies(location: Location, tops: Collection[str], names: set[str]) -> None:
    """Make the copies under `tops` match `names`. The next command retries if this fails."""
    kept = location.inside(KEPT_NAME)
    with suppress(OSError):
        stale = set(_files_under(kept, tops)) - names
        if not (names or stale) or location.is_unmoved or not has_shared_folder(location):
            return
        for name in stale:
            discard(os.path.join(kept, name))
        for name in names:
            original, copy = os.path.join(location.shared, name), os.path.join(kept, name)
            if _stamp(original) != _stamp(copy) and location.exists:
                _copy(original, copy)


def _files_under(folder: str, names: Collection[str]) -> Iterator[str]:
    """List files recursively, without hidden ones, or links, which could lead anywhere."""
    for name in names:
        path = os.path.join(folder, name)
        if os.path.islink(path) or os.path.basename(name).startswith("."):
            continue
        if os.path.isdir(path):
            yield from _files_under(folder, [os.path.join(name, own) for own in os.listdir(path)])
        elif os.path.isfile(path):
            yield name


def _stamp(path: str) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns
    return None


def _copy(source: str, target: str) -> None:
    import shutil

    os.makedirs(os.path.dirname(target), exist_ok=True)
    try:
        shutil.copy2(source, temporary := temporary_beside(target))
        move_over(temporary, target)
    finally:
        discard(temporary)
