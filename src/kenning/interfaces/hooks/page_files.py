"""A hook doesn't absorb the Markdown folder. It looks at the files that it is about to speak of."""

import os

from kenning.mirrors.files import read_file
from kenning.model.entities import Page
from kenning.model.errors import InvalidError
from kenning.store.erasures import as_admitted
from kenning.text.encoding import decode, storable
from kenning.workspace.workspace import Workspace


def text_now(store: Workspace, page: Page) -> str | None:
    """None if its file has been deleted, or is no longer text."""
    if not store.adopted and not os.path.isdir(store.folder.path):
        return decode(store.view.content(page.content_hash)).text  # only the mirror is lost
    return text_at(store, store.folder.path_of(page.key))


def text_at(store: Workspace, path: str) -> str | None:
    """Less anything that has been erased, as it will be once it is absorbed."""
    if os.path.islink(path):
        return None
    try:
        return storable(decode(as_admitted(store.database, read_file(path, path), path)).text)
    except (OSError, InvalidError):
        return None
