"""Make a folder of people's own notes the store's pages. No byte in it changes."""

import os

from kenning.commit.change import change
from kenning.commit.path import commit
from kenning.model.entities import OWN_WIKI, Adoption, Page
from kenning.model.errors import InvalidError, NotFoundError, RefusedError
from kenning.model.log import Intent
from kenning.workspace.checkout import ancestors
from kenning.workspace.founding import found
from kenning.workspace.location import is_inside, project_location
from kenning.workspace.settings import IWE_FOLDER, load_settings, pages_of
from kenning.workspace.workspace import Workspace


def folder_to_adopt(workspace: Workspace, path: str) -> str:
    """Check a folder and its settings, before anything is written."""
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
    """IWE needs no set-up in a workspace of its own, so its commands need none here."""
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
    found(workspace)
    adopt(workspace, folder)
