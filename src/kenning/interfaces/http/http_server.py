"""The HTTP server: the JSON API and MCP behind the token guard, and its background tasks."""

import ipaddress
import json
import sys
import threading
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

import anyio
import uvicorn
from anyio import CapacityLimiter, create_task_group, to_thread
from mcp import types
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from kenning.backups.automatic import backing_up
from kenning.interfaces.http import messages, openapi
from kenning.interfaces.http.authentication import TokenGuard, failure
from kenning.interfaces.http.messages import HANDLE_HEADER, SESSION_HEADER
from kenning.interfaces.http.routes import Answer, Routes
from kenning.interfaces.http.served_operations import check_offered, offered_arguments
from kenning.interfaces.http_basics import listen
from kenning.interfaces.mcp.mcp_server import Context, Handlers
from kenning.interfaces.mcp.tool_sets import Tool
from kenning.interfaces.mirror_upkeep import keeping_mirrors
from kenning.model.codec import plain
from kenning.model.errors import InvalidError, KenningError, NotFoundError
from kenning.model.remote_caller import RemoteCaller, allows
from kenning.operation.roles import restrict_to_role
from kenning.store import log
from kenning.store.tokens import every_token
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

_SECONDS_BETWEEN = 3.0
#: Each holds a connection to the database. Python runs one at a time, so more would only wait.
_WORKERS = 4
_NOT_ALLOWED = 405


async def keep_following(folder: str) -> None:
    """Keep the mirrors in step with a store in PostgreSQL, even while no request comes.

    So no request waits for a long catching up, and text that was erased elsewhere leaves the files.
    """
    own_thread = anyio.CapacityLimiter(1)
    while True:
        await anyio.sleep(_SECONDS_BETWEEN)
        await to_thread.run_sync(_follow, folder, limiter=own_thread)


def _follow(folder: str) -> None:
    # A request or the health route says what is wrong.
    with suppress(KenningError, OSError), Workspace(Caller(folder, scans=False)) as workspace:
        if workspace.is_linked and workspace.database.writable:
            workspace.follow()


class ServedHandlers(Handlers):
    """MCP over HTTP. It keeps no sessions, so any of several servers can take the next request."""

    def __init__(self, folder: str, tools: Mapping[str, Tool], workers: int) -> None:
        super().__init__(lambda context: _caller(folder, context), tools)
        #: Each call has a thread, and one that is at work has a connection to the database.
        self._workers = threading.Semaphore(workers)

    def listed(self, caller: Caller) -> list[Tool]:
        """List the tools that the token may use, with the arguments that a server takes."""
        assert caller.remote_caller
        return [
            tool.narrowed_to(offered_arguments(tool.operation))
            for tool in super().listed(caller)
            if tool.operation.served and allows(caller.remote_caller.access, tool.operation.served)
        ]

    def perform(
        self, tool: Tool, caller: Caller, arguments: dict[str, Any]
    ) -> types.CallToolResult:
        operation = tool.operation
        check_offered(operation, (name.rstrip("_") for name in arguments))
        assert caller.remote_caller and operation.served
        caller.remote_caller.require(operation.served, operation.name)
        with self._workers:
            return super().perform(tool, caller._replace(ask=None), arguments)


def _caller(folder: str, context: Context) -> Caller:
    request = context.request
    assert request is not None
    handle = request.headers.get(HANDLE_HEADER) or None
    session = request.headers.get(SESSION_HEADER) or None
    token = request.state.token
    remote_caller = RemoteCaller(
        token.access, token=token.id, arrived_after=request.state.arrived_after
    )
    return Caller(
        folder, interface="mcp", handle=handle, remote_caller=remote_caller, session=session
    )


class Listening(NamedTuple):
    host: str
    port: int
    most_bytes: int
    certificate: str | None = None
    key: str | None = None


class HttpServer(uvicorn.Server):
    def __init__(self, folder: str, tools: Mapping[str, Tool], listening: Listening) -> None:
        # An access log would hold the names of changesets, which no erasure could reach.
        config = uvicorn.Config(
            TokenGuard(_app(folder, tools, listening.most_bytes), folder, listening.most_bytes),
            log_level="warning",
            access_log=False,
            lifespan="on",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=10,
            ssl_certfile=listening.certificate,
            ssl_keyfile=listening.key,
        )
        try:
            config.load()
        except OSError as error:
            message = f"the TLS certificate or its key can't be used: {error.strerror}"
            raise InvalidError("invalid_input", message) from None
        super().__init__(config)
        self.socket = listen(listening.host, listening.port)

    @property
    def url(self) -> str:
        host, port = self.socket.getsockname()[:2]
        scheme = "https" if self.config.is_ssl else "http"
        return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def serve(caller: Caller, tools: Mapping[str, Tool], listening: Listening) -> None:
    with Workspace(caller) as workspace:
        if caller.handle is not None:
            restrict_to_role(workspace, "serve --http", is_allowed=False)
        if workspace.location.root is None:
            raise InvalidError("scope_not_supported", "a server needs a project's store")
        workspace.check_confirmed()  # its tokens may be a stranger's
        workspace.absorb()
        workspace.follow()
        root, warnings = workspace.location.root, workspace.warnings
        if all(token.revoked_at for token in every_token(workspace.database)):
            warnings.append("nobody can connect until `kenning token create NAME` makes a token")
    server = HttpServer(root, tools, listening)
    if not (
        server.config.is_ssl or ipaddress.ip_address(server.socket.getsockname()[0]).is_loopback
    ):
        warnings.append("tokens cross the network in the clear. Use --tls-cert, or a TLS proxy")
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
    print(f"kenning is at {server.url}", flush=True)
    server.run([server.socket])


def _app(folder: str, tools: Mapping[str, Tool], most_bytes: int) -> ASGIApp:
    caller = Caller(folder, "project")
    sessions = StreamableHTTPSessionManager(
        ServedHandlers(folder, tools, _WORKERS).server(),
        json_response=True,
        stateless=True,
        max_request_body_size=most_bytes,
    )

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        with keeping_mirrors(caller), backing_up(caller):
            async with sessions.run(), create_task_group() as tasks:
                tasks.start_soon(keep_following, folder)
                yield
                tasks.cancel_scope.cancel()

    prober = CapacityLimiter(1)

    async def health(_: Request) -> Response:
        ok = await to_thread.run_sync(_is_healthy, folder, limiter=prober)
        return JSONResponse(plain(messages.Health(ok)), 200 if ok else 503)

    # Writers wait for the store's lock, and mustn't keep readers from a thread meanwhile.
    readers, writers = CapacityLimiter(_WORKERS), CapacityLimiter(_WORKERS)
    routes = [
        Route(messages.HEALTH, health),
        Route(messages.OPENAPI, lambda _: Response(_document(), media_type="application/json")),
        Route(messages.MCP, _Mcp(sessions), methods=["POST"]),
        *(
            _route(path, answer, readers if only_reads else writers)
            for path, only_reads, answer in Routes(folder)
        ),
    ]
    return Starlette(
        routes=routes, lifespan=lifespan, exception_handlers={HTTPException: _no_route}
    )


def _is_healthy(folder: str) -> bool:
    try:
        with Workspace(Caller(folder)) as workspace:
            log.head(workspace.database)
    except (KenningError, OSError):
        return False
    return True


def _route(path: str, answer: Answer, workers: CapacityLimiter) -> Route:
    def respond(request: Request, body: bytes) -> Response:
        try:
            return JSONResponse(plain(answer(request, body)))
        except Exception as error:
            return failure(error)

    async def endpoint(request: Request) -> Response:
        return await to_thread.run_sync(respond, request, await request.body(), limiter=workers)

    return Route(path, endpoint, methods=["POST"])


class _Mcp:
    """MCP as an ASGI app. Starlette would take a bare method for a function of a request."""

    def __init__(self, sessions: StreamableHTTPSessionManager) -> None:
        self._sessions = sessions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._sessions.handle_request(scope, receive, send)


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    path = request.scope["path"]
    if error.status_code != _NOT_ALLOWED:
        hint = f"{messages.OPENAPI} lists them."
        return failure(NotFoundError("not_found", f"there is no route {path}", hint=hint))
    allowed = (error.headers or {})["Allow"]
    response = failure(InvalidError("method_not_allowed", f"{path} takes only {allowed}"))
    response.headers["Allow"] = allowed
    return response


@cache
def _document() -> str:
    return json.dumps(openapi.document())
