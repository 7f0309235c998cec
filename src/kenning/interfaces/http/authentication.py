"""Middleware that checks each request's token, origin and size, so that no route can forget to."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager

from anyio import CapacityLimiter, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kenning.admin.access_tokens import admitted, digest_of
from kenning.interfaces.http.messages import HEALTH, ErrorBody, FailureReply
from kenning.interfaces.http_basics import status_of
from kenning.interfaces.json_requests import as_kenning_error
from kenning.model.codec import plain
from kenning.model.errors import AccessError, InvalidError
from kenning.model.limits import MEBIBYTE
from kenning.store import log
from kenning.store.database import Database
from kenning.store.schema import open_shared
from kenning.store.tokens import Token, token_with
from kenning.workspace.caller import Caller
from kenning.workspace.connection_cache import ConnectionCache
from kenning.workspace.workspace import Workspace

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
#: Threads of its own, so that no slow request keeps another from being let in or turned away.
_CHECKERS = 2


def failure(raised: Exception) -> Response:
    """Turn an exception into an HTTP error reply."""
    error = as_kenning_error(raised)
    if error.code == "internal_error":
        logging.getLogger("uvicorn.error").error("a request failed", exc_info=raised)
    status = status_of(error)
    fault = ErrorBody(type(error).__name__, error.code, error.message, error.hint, error.details)
    return JSONResponse(plain(FailureReply(fault)), status, _HEADERS.get(status))


class TokenGuard:
    """Authenticates all but the health check before reading a body; sets `request.state.token`."""

    def __init__(self, app: ASGIApp, folder: str, most_bytes: int) -> None:
        self._app = app
        self._folder = folder
        self._most_bytes = most_bytes
        self._connections = ConnectionCache()
        #: That of a store in PostgreSQL, once the folder has been found to belong to it.
        self._url: str | None = None
        self._checkers = CapacityLimiter(_CHECKERS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == HEALTH:
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            _check_origin(request)
            request.state.token, request.state.arrived_after = await to_thread.run_sync(
                self._authenticate, _bearer_secret(request), limiter=self._checkers
            )
            unread: list[Message] = [{"type": "http.request", "body": await self._body(request)}]
        except ClientDisconnect:
            return
        except Exception as error:
            await failure(error)(scope, receive, send)
            return

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replay, send)

    def _authenticate(self, secret: str) -> tuple[Token, int]:
        """Look up the token, and the number of the newest log entry.

        There is no cache, so that a revocation holds on every server at once.
        """
        with self._database() as database:
            token, newest = token_with(database, digest_of(secret)), log.head(database)[0]
        return admitted(token), newest

    @contextmanager
    def _database(self) -> Iterator[Database]:
        if self._url:  # finding the project again would take longer than the look-up
            with closing(open_shared(self._url)) as database:
                yield database
            return
        with Workspace(Caller(self._folder)) as workspace, self._connections.lent_to(workspace):
            yield workspace.database
            self._url = workspace.location.url

    async def _body(self, request: Request) -> bytes:
        self._check_size(int(request.headers.get("content-length", 0)))
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            self._check_size(len(body))
        return bytes(body)

    def _check_size(self, size: int) -> None:
        if size > self._most_bytes:
            raise InvalidError(
                "input_too_large",
                f"the request is over this server's limit of {self._most_bytes / MEBIBYTE:g} MiB",
                hint="Send less at a time, or raise the server's --max-request.",
            )


def _bearer_secret(request: Request) -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise AccessError(
            "token_required",
            "the request has no bearer token",
            hint="Set KENNING_TOKEN, or send `Authorization: Bearer TOKEN`.",
        )
    return secret.strip()


def _check_origin(request: Request) -> None:
    origin = request.headers.get("origin")
    if origin is not None and origin.partition("://")[2] != request.headers.get("host"):
        raise AccessError("origin_refused", "this server doesn't answer other sites' web pages")
