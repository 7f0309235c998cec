"""Put the routes together behind the guard, and listen."""

import ipaddress
import json
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache
from typing import NamedTuple

import uvicorn
from anyio import CapacityLimiter, create_task_group, to_thread
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from kenning.doors.http import messages, openapi
from kenning.doors.http.failures import failure
from kenning.doors.http.following import keep_following
from kenning.doors.http.guard import Guard
from kenning.doors.http.routes import Answer, Routes
from kenning.doors.http.tools import ServedHandlers
from kenning.doors.idling import Idler
from kenning.doors.listening import listen
from kenning.doors.mcp.tools import Tool
from kenning.model.codec import plain
from kenning.model.errors import InvalidError, KenningError, NotFoundError, RefusedError
from kenning.store import log
from kenning.store.tokens import every_token
from kenning.workspace.backups.automatic import backing_up
from kenning.workspace.caller import Caller
from kenning.workspace.identity import narrow
from kenning.workspace.workspace import UNCONFIRMED, Workspace

#: Each holds a connection to the database. Python runs one at a time, so more would only wait.
_WORKERS = 4
_NOT_ALLOWED = 405


class Listening(NamedTuple):
    host: str
    port: int
    most_bytes: int
    certificate: str | None = None
    key: str | None = None


class Server(uvicorn.Server):
    def __init__(self, folder: str, tools: Mapping[str, Tool], listening: Listening) -> None:
        # An access log would hold the names of changesets, which no erasure could reach.
        config = uvicorn.Config(
            Guard(_app(folder, tools, listening.most_bytes), folder, listening.most_bytes),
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
            narrow(workspace, "serve --http", is_allowed=False)
        if workspace.location.root is None:
            raise InvalidError("scope_not_supported", "a server needs a project's store")
        if not workspace.location.is_confirmed:  # its tokens may be a stranger's
            raise RefusedError("confirmation_required", UNCONFIRMED)
        workspace.absorb()
        workspace.follow()
        root, warnings = workspace.location.root, workspace.warnings
        if all(token.revoked_at for token in every_token(workspace.database)):
            warnings.append("nobody can connect until `kenning token create NAME` makes a token")
    server = Server(root, tools, listening)
    if not (
        server.config.is_ssl or ipaddress.ip_address(server.socket.getsockname()[0]).is_loopback
    ):
        warnings.append("tokens cross the network in the clear. Use --tls-cert, or a TLS proxy")
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
    print(f"kenning is at {server.url}", flush=True)
    server.run([server.socket])


def _app(folder: str, tools: Mapping[str, Tool], most_bytes: int) -> ASGIApp:
    idler = Idler(Caller(folder, "project"))
    sessions = StreamableHTTPSessionManager(
        ServedHandlers(folder, tools, idler, _WORKERS).server(),
        json_response=True,
        stateless=True,
        max_request_body_size=most_bytes,
    )

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        with idler, backing_up(Caller(folder, "project")):
            async with sessions.run(), create_task_group() as tasks:
                tasks.start_soon(keep_following, folder)
                yield
                tasks.cancel_scope.cancel()

    prober = CapacityLimiter(1)

    async def health(_: Request) -> Response:
        ok = await to_thread.run_sync(_answers, folder, limiter=prober)
        return JSONResponse(plain(messages.Health(ok)), 200 if ok else 503)

    # Writers wait for the store's lock, and mustn't keep readers from a thread meanwhile.
    readers, writers = CapacityLimiter(_WORKERS), CapacityLimiter(_WORKERS)
    routes = [
        Route(messages.HEALTH, health),
        Route(messages.OPENAPI, lambda _: Response(_document(), media_type="application/json")),
        Route(messages.MCP, _Mcp(sessions), methods=["POST"]),
        *(
            _route(path, answer, readers if only_reads else writers, idler)
            for path, only_reads, answer in Routes(folder)
        ),
    ]
    return Starlette(routes=routes, lifespan=lifespan, exception_handlers={HTTPException: _lost})


def _answers(folder: str) -> bool:
    try:
        with Workspace(Caller(folder)) as workspace:
            log.head(workspace.database)
    except (KenningError, OSError):
        return False
    return True


def _route(path: str, answer: Answer, workers: CapacityLimiter, idler: Idler) -> Route:
    def respond(request: Request, body: bytes) -> Response:
        try:
            with idler.busy():
                return JSONResponse(plain(answer(request, body)))
        except Exception as error:
            return failure(error)

    async def endpoint(request: Request) -> Response:
        return await to_thread.run_sync(respond, request, await request.body(), limiter=workers)

    return Route(path, endpoint, methods=["POST"])


class _Mcp:
    """Starlette would take a bare method for a function of a request."""

    def __init__(self, sessions: StreamableHTTPSessionManager) -> None:
        self._sessions = sessions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._sessions.handle_request(scope, receive, send)


async def _lost(request: Request, error: Exception) -> Response:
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
