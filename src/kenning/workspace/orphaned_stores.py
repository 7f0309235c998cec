"""Find stores whose project is gone, and attach one to the project's new checkout."""

import os
import shlex

from kenning.model.errors import KenningError
from kenning.workspace.discovery import location_at
from kenning.workspace.location import Location, has_backups, registry
from kenning.workspace.registration import attach, has_commit, registry_lock
from kenning.workspace.registry import ProjectRecord, read_marker


def location_of(record: ProjectRecord) -> Location:
    folder = registry().folder_of(record.name)
    return Location("project", folder, record.home, home=record.home, record=record)


def record_named(name: str) -> ProjectRecord | None:
    """Find a record by a store's name or folder. A store that lost its record gets a new one."""
    stores = registry()
    for known in stores.names():
        folder = stores.folder_of(known)
        if name in (known, folder) and Location("project", folder, None).exists:
            return stores.read(known) or ProjectRecord(known, os.urandom(16).hex(), folder, 0)
    return None


def is_gone(record: ProjectRecord) -> bool:
    """Whether no project at the recorded place uses the store. It may only have moved."""
    if not os.path.isdir(record.home):
        return True
    try:
        return location_at(record.home).folder != location_of(record).folder
    except KenningError:
        return False


def orphaned_stores_of(location: Location) -> list[ProjectRecord]:
    """The stores without a project that were at this path, or in a checkout of this repository."""
    if location.home is None:
        return []
    records = [
        record
        for record in registry().records()
        if location_of(record).folder != location.folder
        and location_of(record).exists
        and is_gone(record)
        and (record.home == location.home or _is_same_repository(record, location))
    ]
    records.sort(key=lambda record: os.path.getmtime(location_of(record).folder), reverse=True)
    return sorted(records, key=lambda record: record.home != location.home)


def _is_same_repository(record: ProjectRecord, location: Location) -> bool:
    """Whether the checkout has the record's commit, and the project the same place in it."""
    if not (record.git_marker and location.git_marker and record.commit):
        return False
    is_same_place = os.path.basename(record.git_marker) == os.path.basename(location.git_marker)
    return is_same_place and has_commit(location, record.commit)


def lost_store_hint(location: Location) -> str | None:
    """How to get back the memory that this project once had, if there is any sign of it."""
    if record := next(iter(orphaned_stores_of(location)), None):
        command = f"kenning restore {shlex.quote(record.name)}"
        return f"the memory of {record.home} is still there: `{command}` brings it back"
    if has_backups(location):
        return f"there was a store here before: `{location.program} restore` brings it back"
    return None


def missing_store_hint(location: Location) -> str:
    from kenning.workspace.store_origin import foreign_store_notice

    hint = f"Run `{location.program} init` for a new one."
    if (
        remark := lost_store_hint(location)
        or foreign_store_notice(location)
        or _marker_hint(location)
    ):
        return f"{hint} But {remark}."
    return hint


def _marker_hint(location: Location) -> str | None:
    """Explain a Git marker that leads to no store: a copied project, or another home."""
    token = read_marker(location.git_marker)
    if token is None or location.record:
        return None
    for record in registry().records():
        if record.token == token:
            return f"this is a copy of {record.home}, where `kenning store copy` copies its memory"
    return f"this repository has had one that is not in {registry().folder}: check KENNING_HOME"


def reclaim(location: Location, record: ProjectRecord) -> Location:
    """Attach a record's store to the project. Its present store is detached, and not changed."""
    with registry_lock():
        if location.record and location.record.git_marker is None:
            registry().write(location.record._replace(inode=0))  # or its path would still find it
        return attach(location, record)
