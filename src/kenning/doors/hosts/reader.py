"""The subagent that distils a conversation. The host holds it to reading and staging."""

import json
import os
from importlib.resources import files

from kenning.doors.hosts.files import OwnFile
from kenning.doors.hosts.kit import NAME, Kit
from kenning.doors.mcp.tools import tools_in

READER = f"{NAME}-reader"
_PREFIX = f"mcp__{READER}__"
READING = tuple(_PREFIX + each for each in ("session_brief", "session_read", "recall", "retrieve"))
STAGING = f"{_PREFIX}session_stage"


def reader_file(folder: str, kit: Kit) -> OwnFile:
    """It has a server of its own, so no other conversation pays for these tools' schemas."""
    servers = [{READER: kit._replace(tools="all").server()}]
    template = files(__package__).joinpath("reader-agent.md").read_text("utf-8")
    tools = (*READING, STAGING)
    # A subagent gets every tool of its own server, whatever `tools` lists, unless it is refused.
    others = [name for each in tools_in("all") if (name := _PREFIX + each) not in tools]
    text = template.format(
        tools=", ".join(tools), others=", ".join(others), servers=json.dumps(servers)
    )
    return OwnFile(os.path.join(folder, "agents", f"{READER}.md"), text, chosen_line="mcpServers:")
