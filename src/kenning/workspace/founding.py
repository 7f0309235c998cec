"""Make a store, and keep its folder in the work tree out of Git."""

import os
import subprocess
from contextlib import suppress
from typing import Literal, NamedTuple

from kenning.model.errors import AccessError
from kenning.store.schema import create_store
from kenning.workspace.checkout import find_checkout
from kenning.workspace.location import Location
from kenning.workspace.origins import foreign_store_notice
from kenning.workspace.own_files import mark_settings_apart
from kenning.workspace.reclaiming import lost_store_hint
from kenning.workspace.registering import head_commit, registered, registry_lock, rewritten
from kenning.workspace.registry import FOLDER_NAME
from kenning.workspace.shared_folder import lay_out
from kenning.workspace.workspace import Workspace

ExcludeStatus = Literal["added", "already_ignored", "not_git", "disabled", "not_applicable"]

_PATTERN = f"{FOLDER_NAME}/"


class Founded(NamedTuple):
    created: bool
    git_exclude: ExcludeStatus


def found(workspace: Workspace, *, exclude: bool = True) -> Founded:
    """Safe to repeat, and to run in several processes at once."""
    location = workspace.location
    if location.visitor:
        raise AccessError(
            "not_served", "a server has no global store", hint="Keep it here, with --to project."
        )
    lost = None if location.exists or location.url else lost_store_hint(location)
    location = workspace.location = prepared(location, exclude=exclude)
    if location.url:
        from kenning.workspace.joining import join

        created = join(workspace, location.url)
    else:
        created = not location.exists and create_store(location.database)
        workspace.absorb()
        if created:
            workspace.commit("init", location.scope, [])
        if created and lost:
            workspace.warnings.append(f"this store is new, but {lost}")
    if notice := foreign_store_notice(location):
        workspace.warn(notice)
    if location.scope == "global":
        return Founded(created, "not_applicable")
    return Founded(created, _exclude(location) if exclude else "disabled")


def prepared(location: Location, *, exclude: bool = True) -> Location:
    """Make the private folder and `.kenning/`, which are then ready for a database."""
    if location.is_unmoved:
        return location
    location = registered(location)
    if record := location.record:
        is_ignored = exclude and (record.is_ignored or not location.exists)
        commit = head_commit(location) or record.commit
        if (is_ignored, commit) != (record.is_ignored, record.commit):
            with registry_lock():
                location = rewritten(location, is_ignored=is_ignored, commit=commit)
        mark_settings_apart(location)
        with suppress(OSError):  # the mirrors say so, and the store works without them
            lay_out(location)
    return location


def _exclude(location: Location) -> ExcludeStatus:
    """Use `info/exclude` too, since a clone can bring another `.kenning/.gitignore`."""
    checkout = find_checkout(location.root or location.folder)
    if checkout is None or checkout.is_orphaned:
        return "not_git"
    if location.record and not location.record.is_ignored:
        return "disabled"
    path = os.path.join(checkout.common, "info", "exclude")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "a+b") as file:
        file.seek(0)
        patterns = file.read()
        if _PATTERN.encode() in patterns.splitlines() or _is_ignored(location):
            return "already_ignored"
        separator = "" if patterns.endswith(b"\n") or not patterns else "\n"
        file.write(f"{separator}{_PATTERN}\n".encode())
    return "added"


def _is_ignored(location: Location) -> bool:
    command = ["git", "-c", "core.fsmonitor=false", "check-ignore", "--quiet", "--", FOLDER_NAME]
    try:
        folder = location.home
        return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0
    except OSError:
        return False
