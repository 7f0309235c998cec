"""Find page files that were edited outside kenning, and that no command has absorbed yet."""

import os
from contextlib import suppress

from kenning.model.entities import Page
from kenning.model.progress import unwatched
from kenning.workspace.workspace import Workspace

#: A larger store isn't checked: a hook has a deadline, and the rules it injects matter more.
MOST_PAGES = 10_000


def keys_edited_since(workspace: Workspace, moment: float) -> list[str]:
    """List the pages edited after `moment`, with one `stat` a page and no write to the store."""
    if not workspace.database.writable or workspace.live.count(Page) > MOST_PAGES:
        return []
    folder, recent = workspace.folder, {}
    for key, is_found in folder.changed_keys().items():
        with suppress(OSError):
            status = os.lstat(folder.path_of(key))
            if is_found and max(status.st_mtime, status.st_ctime) > moment:  # `mv` keeps the first
                recent[key] = True
    return [file.key for file in folder.look_at(recent, unwatched) if file.is_edited]
