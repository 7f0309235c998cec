"""The process that syncs in the background. A store has at most one at work, and one waiting."""

import os
import sys
from contextlib import ExitStack, suppress

from kenning.model.errors import KenningError
from kenning.operation.processes import leave_start_folder
from kenning.sharing.sync import sync
from kenning.store.sqlite import locked
from kenning.workspace.caller import Caller, Scope
from kenning.workspace.sync_links import links_of
from kenning.workspace.workspace import Workspace

_LONGEST_WAIT_SECONDS = 1800.0


def sync_automatically(folder: str, scope: Scope) -> None:
    """Sync with each remote for which a person has turned that on. `sync` records the outcome."""
    caller = Caller(folder, scope, interface="hook")
    with Workspace(caller) as workspace:
        location = workspace.location
    with suppress(KenningError, OSError), ExitStack() as stack:
        # The one at work may have missed what was just written, so another follows it.
        with locked(location.inside("sync-waiting.lock"), 0):
            stack.enter_context(locked(location.inside("sync.lock"), _LONGEST_WAIT_SECONDS))
        links = {name for name, link in links_of(location).items() if link.is_automatic}
        # Each of a person's machines should know what the others have told the team.
        if "personal" in links:
            _try(caller, personal=True)
        if "team" in links and _try(caller, personal=False) and "personal" in links:
            _try(caller, personal=True)


def _try(caller: Caller, *, personal: bool) -> bool:
    """Sync, and return whether anything went out or came in."""
    with suppress(Exception), Workspace(caller) as workspace:
        result = sync(workspace, personal=personal)
        return bool(result.sent or result.received)
    return False


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    leave_start_folder()
    sync_automatically(sys.argv[2], "global" if sys.argv[1] == "global" else "project")
