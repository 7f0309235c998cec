"""MCP over HTTP. A server keeps no sessions, so any of several can take the next request."""

import threading
from collections.abc import Mapping
from typing import Any

from mcp import types

from kenning.doors.http.messages import HANDLE_HEADER, SESSION_HEADER
from kenning.doors.http.offer import check_offered, offered_arguments
from kenning.doors.idling import Idler
from kenning.doors.mcp.server import Context, Handlers
from kenning.doors.mcp.tools import Tool
from kenning.model.visitor import Visitor, allows
from kenning.workspace.caller import Caller


class ServedHandlers(Handlers):
    def __init__(self, folder: str, tools: Mapping[str, Tool], idler: Idler, workers: int) -> None:
        super().__init__(lambda context: _caller(folder, context), tools, idler.busy)
        #: Each call has a thread, and one that is at work has a connection to the database.
        self._workers = threading.Semaphore(workers)

    def listed(self, caller: Caller) -> list[Tool]:
        """Those that the token may use, with the arguments that a server takes."""
        assert caller.visitor
        return [
            tool.narrowed_to(offered_arguments(tool.operation))
            for tool in super().listed(caller)
            if tool.operation.served and allows(caller.visitor.access, tool.operation.served)
        ]

    def perform(
        self, tool: Tool, caller: Caller, arguments: dict[str, Any]
    ) -> types.CallToolResult:
        operation = tool.operation
        check_offered(operation, (name.rstrip("_") for name in arguments))
        assert caller.visitor and operation.served
        caller.visitor.require(operation.served, operation.name)
        with self._workers:
            return super().perform(tool, caller._replace(ask=None), arguments)


def _caller(folder: str, context: Context) -> Caller:
    request = context.request
    assert request is not None
    handle = request.headers.get(HANDLE_HEADER) or None
    session = request.headers.get(SESSION_HEADER) or None
    visitor = Visitor(request.state.token.access, token=request.state.token.id)
    return Caller(folder, door="mcp", handle=handle, visitor=visitor, session=session)
