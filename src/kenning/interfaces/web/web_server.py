"""Serve the site on loopback, to the person who launched it, until it is interrupted or idle."""

import secrets
import threading
import time
import webbrowser

import uvicorn
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kenning.backups.automatic import backing_up
from kenning.history.undo_command import log
from kenning.interfaces.http_basics import listen
from kenning.interfaces.web.running_instance import RunningInstance
from kenning.interfaces.web.site import site
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

HOST = "127.0.0.1"

_HEADERS = {
    # Were stored text ever to reach a page as markup, it could neither run nor load anything.
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
}


class SiteGuard:
    """ASGI middleware that lets in only the person who launched the site.

    Loopback is open to every user of the machine, so a request needs the launch token. It is also
    open to every page in the person's browser, so a request must name this host, and a write must
    come from this origin.

    The token is the first segment of every path. A cookie won't do: browsers send cookies to every
    port of a host, whereas the referrer policy keeps an address from all other origins.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._token = secrets.token_urlsafe(24)
        self._tickets: list[str] = []
        #: What every path of the site starts with.
        self.root = f"/{self._token}"
        self._hosts = [name if port == 80 else f"{name}:{port}" for name in (HOST, "localhost")]
        self.origin = f"http://{self._hosts[0]}"
        self.last_used = time.monotonic()

    def link(self, path: str = "/") -> str:
        return f"{self.origin}{path}?token={self._token}"

    def link_for_one_use(self, path: str) -> str:
        """Make a single-use link for a browser's command line, which other users can read."""
        self._tickets.append(secrets.token_urlsafe(24))
        return f"{self.origin}{path}?token={self._tickets[-1]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_static = scope["path"].startswith(f"{self.root}/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                # Text that is erased mustn't live on in the browser's cache.
                is_asset = is_static and message["status"] in (200, 304)
                headers["cache-control"] = "private, max-age=600" if is_asset else "no-store"
            await send(message)

        answer = self._intercept(Request(scope)) or self._app
        await answer({**scope, "root_path": self.root}, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host")
        if host not in self._hosts:
            return PlainTextResponse(f"This site answers only at {self.origin}.", 421)
        origin = request.headers.get("origin")
        is_reading = request.method in ("GET", "HEAD")
        if origin != f"http://{host}" and not (is_reading and origin is None):
            return PlainTextResponse("This request didn't come from the site's own pages.", 403)
        if is_reading and self._redeem(request.query_params.get("token", "")):
            return self._admit(request)
        if not _same(request.scope["path"].removeprefix("/").partition("/")[0], self._token):
            return PlainTextResponse(
                "Open the link that `kenning ui` printed, with its token.", 401
            )
        self.last_used = time.monotonic()
        return None

    def _redeem(self, token: str) -> bool:
        for ticket in self._tickets:
            if _same(token, ticket):
                self._tickets.remove(ticket)
                return True
        return _same(token, self._token)

    def _admit(self, request: Request) -> Response:
        """Send the browser on to the same view, under the site's root."""
        url = request.url.remove_query_params("token")
        return RedirectResponse(url.replace(path=self.root + url.path), 303)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


class SiteServer(uvicorn.Server):
    def __init__(self, caller: Caller, port: int = 0, idle_minutes: float | None = None) -> None:
        with Workspace(caller) as workspace:
            log(workspace, limit=1)  # says so if there is no store, or it can't be read
            self._caller = caller
        self._running_instance = RunningInstance(workspace.location, caller.actor)
        self._socket = listen(HOST, port)
        self._idle_minutes = idle_minutes
        self.guard = SiteGuard(site(caller), self._socket.getsockname()[1])
        config = uvicorn.Config(
            self.guard,
            log_level="warning",
            access_log=False,  # it would hold the token, and every query
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)

    def open_browser(self, path: str) -> None:
        link = self.guard.link_for_one_use(path)
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    def serve_until_stopped(self) -> None:
        with self._running_instance.registered(self.guard.origin), backing_up(self._caller):
            self.run([self._socket])

    async def on_tick(self, counter: int) -> bool:
        if self._running_instance.take_open_request():
            self.guard.last_used = time.monotonic()
            self.open_browser("/windows")
        minutes = (time.monotonic() - self.guard.last_used) / 60
        is_idle = self._idle_minutes is not None and minutes > self._idle_minutes
        return await super().on_tick(counter) or is_idle
