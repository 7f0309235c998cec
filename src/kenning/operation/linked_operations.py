"""Link the two log entries of a command that writes to both the project and the global store.

Accepting a preference is one. The project's entry names the other, so `undo` takes back both.
"""

from kenning.model.log import LogEntry
from kenning.store import log
from kenning.workspace.workspace import Workspace

_FIELD = "global"


def link_detail(linked: LogEntry) -> dict[str, object]:
    """Build the detail with which the project's entry refers to a global one."""
    return {_FIELD: {"operation": linked.id, "hash": linked.hash}}


def linked_entry(workspace: Workspace, entry: LogEntry) -> LogEntry | None:
    """Find the global entry that `entry` refers to. A teammate's or restored store may lack it."""
    details = (part.intent.detail for part in log.of_command(workspace.database, entry.command))
    name = next((detail[_FIELD] for detail in details if _FIELD in detail), None)
    if not isinstance(name, dict):
        return None
    personal = workspace.personal()
    linked = log.entry(personal.database, name["operation"]) if personal.location.exists else None
    if linked and linked.hash == name["hash"]:
        return linked
    workspace.warnings.append(
        f"operation {entry.id} also changed a global store, and this one has no record of that"
    )
    return None
