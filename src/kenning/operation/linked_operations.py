"""A command may write to a project's store and to the global one, as accepting a preference does.

The project's operation names its other half, so that `undo` can take back both.
"""

from kenning.model.log import LogEntry
from kenning.store import log
from kenning.workspace.workspace import Workspace

_FIELD = "global"


def link_detail(half: LogEntry) -> dict[str, object]:
    """For the detail of the project's operation."""
    return {_FIELD: {"operation": half.id, "hash": half.hash}}


def linked_entry(workspace: Workspace, entry: LogEntry) -> LogEntry | None:
    """A teammate's global store doesn't have it, and nor may one that has been restored."""
    details = (each.intent.detail for each in log.of_command(workspace.database, entry.command))
    name = next((each[_FIELD] for each in details if _FIELD in each), None)
    if not isinstance(name, dict):
        return None
    personal = workspace.personal()
    half = log.entry(personal.database, name["operation"]) if personal.location.exists else None
    if half and half.hash == name["hash"]:
        return half
    workspace.warnings.append(
        f"operation {entry.id} also changed a global store, and this one has no record of that"
    )
    return None
