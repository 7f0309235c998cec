"""The subagent that distils a conversation. The host holds it to reading and staging."""

import json
import os
from importlib.resources import files

from kenning.interfaces.agents.registration import NAME, Kit
from kenning.interfaces.agents.settings_files import OwnFile

READER = f"{NAME}-reader"
_PREFIX = f"mcp__{READER}__"
READING = tuple(_PREFIX + each for each in ("session_brief", "session_read", "recall", "retrieve"))
STAGING = f"{_PREFIX}session_stage"


def reader_file(folder: str, kit: Kit) -> OwnFile:
    """It has a server of its own, so no other conversation pays for these tools' schemas."""
    servers = [{READER: kit._replace(tools="reader").server()}]
    template = files(__package__).joinpath("reader-agent.md").read_text("utf-8")
    text = template.format(tools=", ".join((*READING, STAGING)), servers=json.dumps(servers))
    return OwnFile(os.path.join(folder, "agents", f"{READER}.md"), text, chosen_line="mcpServers:")
