"""The stdio MCP server of a client: it forwards calls, and checks citations against local files."""

from typing import Any

from mcp import types

from kenning.interfaces.client.remote import RemoteStore
from kenning.interfaces.client.remote_calls import call, usable_arguments
from kenning.interfaces.mcp.mcp_server import Handlers, tool_result
from kenning.interfaces.mcp.tool_sets import Tool
from kenning.workspace.caller import Caller


class ForwardingHandlers(Handlers):
    offers_library = False

    def listed(self, caller: Caller) -> list[Tool]:
        usable = ((tool, usable_arguments(tool.operation)) for tool in super().listed(caller))
        return [tool.narrowed_to(names) for tool, names in usable if names is not None]

    def perform(
        self, tool: Tool, caller: Caller, arguments: dict[str, Any]
    ) -> types.CallToolResult:
        remote = RemoteStore(caller)
        with remote.workspace as workspace:
            return tool_result(tool, workspace, call(remote, tool.operation, arguments), arguments)
