"""Create a store, and optionally adopt a folder of notes as its pages, without changing them."""

import os
from contextlib import closing, suppress
from typing import Literal, NamedTuple

from kenning.commit.change import change
from kenning.commit.path import commit
from kenning.mirrors.git_process import run_git
from kenning.model.entities import OWN_WIKI, Adoption, Page
from kenning.model.errors import AccessError, InvalidError, NotFoundError, RefusedError
from kenning.model.log import Intent
from kenning.store import log
from kenning.store.schema import create_store, open_shared
from kenning.store.view import View
from kenning.workspace.checkout import ancestors, find_checkout
from kenning.workspace.discovery import project_location
from kenning.workspace.indexer import indexing_aside
from kenning.workspace.location import Location, is_inside
from kenning.workspace.orphaned_stores import lost_store_hint
from kenning.workspace.own_files import ensure_private_config
from kenning.workspace.postgres_link import check_lineage
from kenning.workspace.registration import (
    ensure_registered,
    head_commit,
    registry_lock,
    update_record,
)
from kenning.workspace.registry import FOLDER_NAME
from kenning.workspace.settings import IWE_FOLDER, load_settings, pages_of
from kenning.workspace.shared_folder import set_up_shared_folder
from kenning.workspace.store_origin import foreign_store_notice
from kenning.workspace.workspace import Workspace

ExcludeStatus = Literal["added", "already_ignored", "not_git", "disabled", "not_applicable"]

_PATTERN = f"{FOLDER_NAME}/"


class StoreCreation(NamedTuple):
    created: bool
    git_exclude: ExcludeStatus


def ensure_store(workspace: Workspace, *, exclude: bool = True) -> StoreCreation:
    """Create the store unless it exists. Safe to run in several processes at once."""
    location = workspace.location
    if location.remote_caller:
        hint = "Keep it here, with --to project."
        raise AccessError("not_served", "a server has no global store", hint=hint)
    lost = None if location.exists or location.url else lost_store_hint(location)
    location = workspace.location = prepare_folders(location, exclude=exclude)
    if location.url:
        created = link_to_postgres(workspace, location.url)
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
        return StoreCreation(created, "not_applicable")
    return StoreCreation(created, _exclude(location) if exclude else "disabled")


def prepare_folders(location: Location, *, exclude: bool = True) -> Location:
    """Make the private folder and `.kenning/`, which are then ready for a database."""
    if location.is_unmoved:
        return location
    location = ensure_registered(location)
    if record := location.record:
        is_ignored = exclude and (record.is_ignored or not location.exists)
        commit = head_commit(location) or record.commit
        if (is_ignored, commit) != (record.is_ignored, record.commit):
            with registry_lock():
                location = update_record(location, is_ignored=is_ignored, commit=commit)
        ensure_private_config(location)
        with suppress(OSError):  # the mirrors say so, and the store works without them
            set_up_shared_folder(location)
    return location


def _exclude(location: Location) -> ExcludeStatus:
    """Add `.kenning/` to `info/exclude`, since a clone can bring another `.gitignore`."""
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
    try:
        return run_git(location.home, "check-ignore", "--quiet", "--", FOLDER_NAME).returncode == 0
    except OSError:
        return False


def folder_to_adopt(workspace: Workspace, path: str) -> str:
    """Resolve and validate a folder of notes and its settings, without writing anything."""
    folder = os.path.realpath(path)
    if not os.path.isdir(folder):
        raise InvalidError("invalid_input", f"{path} is not a folder")
    if os.path.isdir(os.path.join(folder, IWE_FOLDER)):
        top, folder = folder, pages_of(folder)
        # A cloned repository could otherwise point kenning at any folder.
        if not is_inside(folder, top):
            raise RefusedError(
                "project_root_escape",
                f"the workspace path in {top}/{IWE_FOLDER} leads outside, to {folder}",
                hint="To use that folder, name it with --pages.",
            )
    if workspace.location.owns(folder):
        raise InvalidError("invalid_input", f"{path} is inside the store")
    load_settings(workspace.location, folder)
    return folder


def adopt(workspace: Workspace, folder: str) -> None:
    """Make a folder the store's pages, and read its files in."""
    adoption, live = Adoption(workspace.location.tracked(folder)), workspace.live
    with workspace.database.writing():
        old = live.first(Adoption)
        if old != adoption:
            if live.tree == OWN_WIKI and (count := live.count(Page)):
                raise RefusedError(
                    "pages_exist",
                    f"the store has {count} page(s) of its own, which adoption would hide",
                    hint=f"Move them from {workspace.folder.path} into {folder} first.",
                )
            intent = Intent("adopt", adoption.path, {}, workspace.caller.actor, "absorbed")
            commit(live, intent, [change(old, adoption)])
    workspace.reopen()
    with indexing_aside(workspace), workspace.database.loading():
        workspace.absorb()
    workspace.index.catch_up(workspace.caller.progress)


def iwe_workspace(start: str) -> str | None:
    """The nearest folder with an `.iwe`, within the repository and below the home folder."""
    home = os.path.realpath(os.path.expanduser("~"))
    for top in ancestors(os.path.realpath(start)):
        if os.path.isdir(os.path.join(top, IWE_FOLDER)):
            return top
        if os.path.exists(os.path.join(top, ".git")) or top == home:
            break
    return None


def adopt_iwe_workspace(workspace: Workspace) -> None:
    """Create a store for the enclosing IWE workspace, as IWE's commands need no set-up."""
    if workspace.location.scope == "global":
        return
    top = iwe_workspace(workspace.caller.folder)
    if top is None:
        raise NotFoundError(
            "store_not_found",
            f"there is no store at or above {workspace.caller.folder}",
            hint="Run `kenning init --pages .` to use the Markdown files here.",
        )
    workspace.location = project_location(top)
    folder = folder_to_adopt(workspace, top)
    ensure_store(workspace)
    adopt(workspace, folder)


def link_to_postgres(workspace: Workspace, url: str) -> bool:
    """Make the store unless it is there, and fill this folder from it. True if it was made."""
    location, created = workspace.location, False
    if not location.exists:
        with closing(open_shared(url, create=True)) as database:
            with database.writing():
                if created := not log.head(database)[0]:
                    intent = Intent("init", location.scope, {}, workspace.caller.actor, "note")
                    commit(View(database), intent, [])
            check_lineage(location, database)
        # Or else the pages that this folder lacks would be taken to have been deleted.
        workspace.folder.rewrite()
    workspace.absorb()
    return created
