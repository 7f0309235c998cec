"""The site's addresses. Each request opens the store afresh, so it sees what others committed."""

import logging
import os
from collections.abc import Callable
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from kenning.curation.inbox import inbox_list
from kenning.doors.requests import as_kenning_error, failure_of, reply_of
from kenning.doors.statuses import status_of
from kenning.doors.watching import Watcher
from kenning.doors.web import actions
from kenning.doors.web.rendering import STATIC, render
from kenning.doors.web.views import documents, finding, formations, graph, review, upkeep, windows
from kenning.doors.web.visit import Screen, View, Visit
from kenning.model.errors import KenningError, NotFoundError
from kenning.workspace.caller import Caller

VIEWS: dict[str, View] = {
    "/": finding.find,
    "/pages": documents.pages,
    "/page": documents.page,
    "/facts": documents.facts,
    "/fact": documents.fact,
    "/source": documents.source,
    "/graph": graph.graph,
    "/inbox": review.inbox,
    "/drafts": review.drafts,
    "/lint": upkeep.issues,
    "/queue": upkeep.queue,
    "/conversations": upkeep.conversations,
    "/log": upkeep.operations,
    "/windows": windows.access,
    "/windows/role": windows.as_role,
    "/windows/ledger": windows.ledger,
    "/windows/gate": windows.gate,
    "/formations": formations.editor,
}


def site(caller: Caller) -> Starlette:
    handlers = _Handlers(caller)
    routes = [
        Route("/do/{operation}", handlers.act, methods=["POST"]),
        Route("/check", handlers.check, methods=["POST"]),
        Mount("/static", StaticFiles(directory=STATIC)),
        Route("/{view:path}", handlers.show),
    ]
    return Starlette(routes=routes)


class _Handlers:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._watcher = Watcher()

    def show(self, request: Request) -> Response:
        path, query = "/" + request.path_params["view"], dict(request.query_params)
        root = request.scope["root_path"]
        is_agents = self._caller.actor != "person"
        frame = {"root": root, "path": path, "query": query, "is_agents": is_agents}

        def shown() -> Response:
            with self._watcher.workspace(self._caller_of(request), only_reads=True) as workspace:
                top = workspace.location.root
                is_global = workspace.location.scope == "global"
                frame["store"] = os.path.basename(top) if top and not is_global else "global"
                frame["waiting"] = len(inbox_list(workspace).proposals)
                if path not in VIEWS:
                    raise NotFoundError("not_found", f"there is nothing at {path}")
                screen = VIEWS[path](Visit(workspace, query, root))
                return HTMLResponse(render(screen, **frame, warnings=workspace.warnings))

        def failed(error: KenningError[Any], status: int) -> Response:
            screen = Screen("error.html", error=error, status=status)
            return HTMLResponse(render(screen, **frame), status)

        return _answer(shown, failed)

    async def act(self, request: Request) -> Response:
        body = await request.body()

        def done() -> Response:
            operation, arguments = actions.parse(request.path_params["operation"], body)
            with self._watcher.workspace(self._caller_of(request), only_reads=False) as workspace:
                reply = reply_of(operation, workspace, operation(workspace, **arguments))
                return JSONResponse({"reply": reply, "undo": actions.undoing(workspace)})

        return await run_in_threadpool(_answer, done, _failure)

    async def check(self, request: Request) -> Response:
        """A part of the formation editor, for the text that is in it now."""
        given = {"definition": (await request.body()).decode(errors="replace")}

        def checked() -> Response:
            with self._watcher.workspace(self._caller_of(request), only_reads=True) as workspace:
                root = request.scope["root_path"]
                screen = formations.check(Visit(workspace, given, root))
                return HTMLResponse(render(screen, root=root))

        return await run_in_threadpool(_answer, checked, _failure)

    def _caller_of(self, request: Request) -> Caller:
        """Recall finds the global store's items too, and their links say so."""
        is_global = request.query_params.get("scope") == "global"
        return self._caller._replace(scope="global") if is_global else self._caller


def _failure(error: KenningError[Any], status: int) -> Response:
    return JSONResponse(failure_of(error), status)


def _answer(
    work: Callable[[], Response], failed: Callable[[KenningError[Any], int], Response]
) -> Response:
    try:
        return work()
    except Exception as raised:
        if os.environ.get("KENNING_DEBUG") and not isinstance(raised, KenningError | OSError):
            logging.getLogger(__name__).exception("a request failed")
        error = as_kenning_error(raised)
        return failed(error, status_of(error))
