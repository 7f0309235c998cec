"""`doctor`'s check of sync."""

from collections.abc import Iterator

from kenning.model.check import Check
from kenning.workspace.sync_links import sync_statuses
from kenning.workspace.workspace import Workspace


def check_sync(workspace: Workspace) -> Iterator[Check]:
    """Say when each sync last worked, the global store's too. It doesn't contact the remotes."""
    stores = {store.location.folder: store.location for store in (workspace, workspace.personal())}
    for location in stores.values():
        for status in sync_statuses(location):
            name = "global" if location.scope == "global" else status.audience
            command = f"{location.program} sync{' --personal' if name == 'personal' else ''}"
            worked = f"last worked at {status.worked_at}" if status.worked_at else "has not worked"
            how = "automatic" if status.is_automatic else "by hand"
            parts = [f"{how} with {status.remote}, {worked}", status.problem, *(status.notes or ())]
            is_failing = status.is_automatic and status.problem is not None
            remedy = f"Run `{command}`, which may ask for credentials, or `{command} --stop`."
            detail = "; ".join(filter(None, parts))
            yield Check(f"{name} sync", not is_failing, detail, remedy if is_failing else None)
