"""Read page files as they are now, since a prompt's or a tool's hook doesn't absorb edits."""

import os

from kenning.mirrors.files import read_file
from kenning.model.entities import Page
from kenning.model.errors import InvalidError
from kenning.store.erasures import as_admitted
from kenning.text.encoding import decode, storable
from kenning.workspace.workspace import Workspace


def text_now(store: Workspace, page: Page) -> str | None:
    """A page's current text. None if its file has been deleted, or is no longer text."""
    if not store.adopted and not os.path.isdir(store.folder.path):
        return decode(store.view.content(page.content_hash)).text  # only the mirror is lost
    return text_at(store, store.folder.path_of(page.key))


def text_at(store: Workspace, path: str) -> str | None:
    """A file's text as it will be once absorbed, without anything that has been erased."""
    if os.path.islink(path):
        return None
    try:
        return storable(decode(as_admitted(store.database, read_file(path, path), path)).text)
    except (OSError, InvalidError):
        return None
