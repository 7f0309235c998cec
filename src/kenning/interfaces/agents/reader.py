"""The Claude Code subagent that distils a conversation, limited to reading and staging tools."""

import json
import os
from importlib.resources import files

from kenning.interfaces.agents.registration import NAME, Kit
from kenning.interfaces.agents.settings_files import OwnFile
from kenning.interfaces.mcp.tool_sets import READER_READS, READER_WRITE

READER = f"{NAME}-reader"
_PREFIX = f"mcp__{READER}__"
READING = tuple(_PREFIX + name.replace(" ", "_") for name in READER_READS)
STAGING = _PREFIX + READER_WRITE.replace(" ", "_")


def reader_file(folder: str, kit: Kit) -> OwnFile:
    """Build the subagent's definition file.

    It has its own MCP server, so that no other conversation pays for these tools' schemas.
    """
    servers = [{READER: kit._replace(tools="reader").server()}]
    template = files(__package__).joinpath("reader-agent.md").read_text("utf-8")
    text = template.format(tools=", ".join((*READING, STAGING)), servers=json.dumps(servers))
    return OwnFile(os.path.join(folder, "agents", f"{READER}.md"), text, chosen_line="mcpServers:")
