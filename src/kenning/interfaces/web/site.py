"""The site's routes. Each request opens the store afresh, so it sees what others committed."""

import json
import logging
import os
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from kenning.erasure.hiding import hide
from kenning.facts.comparison import subject_of
from kenning.facts.fact_lookup import checked_statement
from kenning.interfaces.catalog import operation_named
from kenning.interfaces.folder_watcher import Watcher
from kenning.interfaces.http_basics import status_of
from kenning.interfaces.json_requests import (
    as_kenning_error,
    checked_arguments,
    failure_of,
    reply_of,
)
from kenning.interfaces.web import (
    conversation_views,
    document_views,
    formation_editor,
    stale_facts,
    store_views,
    timeline_views,
    window_views,
)
from kenning.interfaces.web.previews import check_shown, preview
from kenning.interfaces.web.templating import STATIC, Screen, SiteRequest, View, render
from kenning.interfaces.web.wording import hint_of, message_of, warning_of
from kenning.model.errors import InvalidError, KenningError, NotFoundError
from kenning.operation import Operation
from kenning.review.inbox_items import grouped
from kenning.store import facts
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

#: The operations that the site's buttons may call, with the arguments that they may pass.
_ACTIONS = {
    "inbox accept": "ids statement alone if_revision",
    "inbox reject": "ids reason if_revision",
    "consolidate": "",
    "remember": "text replaces kind reason rejected valid_from expires",
    "fact confirm": "id",
    "forget": "id",
    "share": "ids",
    "hide": "turns documents if_plan",
    "changeset commit": "name allow_lint_issues reason if_revision",
    "changeset discard": "name if_revision",
    "ingest retry": "source_id",
    "loops save": "definition if_version origin",
    "undo": "operation",
}
VIEWS: dict[str, View] = {
    "/": store_views.find,
    "/pages": document_views.pages,
    "/page": document_views.page,
    "/facts": document_views.facts,
    "/fact": document_views.fact,
    "/stale": stale_facts.stale,
    "/source": document_views.source,
    "/graph": document_views.graph,
    "/inbox": store_views.inbox,
    "/drafts": store_views.drafts,
    "/lint": store_views.issues,
    "/queue": store_views.queue,
    "/conversations": timeline_views.conversations,
    "/conversation": conversation_views.conversation,
    "/hide": conversation_views.hiding,
    "/activity": timeline_views.activity,
    "/log": store_views.log_entries,
    "/windows": window_views.access,
    "/windows/role": window_views.as_role,
    "/windows/ledger": window_views.ledger,
    "/windows/gate": window_views.gate,
    "/formations": formation_editor.editor,
}


def _parse_action(name: str, body: bytes) -> tuple[Operation[..., Any], dict[str, Any], object]:
    """Give the operation, its arguments, and the digest of what the screen showed, if any."""
    if name not in _ACTIONS:
        raise NotFoundError("not_found", f"the site has no action {name!r}")
    try:
        given = json.loads(body)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise InvalidError("invalid_input", "the arguments must be one JSON object")
    operation = hide if name == hide.name else operation_named(name)
    shown = given.pop("shown", None)
    arguments = checked_arguments(operation, _ACTIONS[name].split(), given)
    if name == "remember":
        # With no subject the same words would confirm the fact, and keep what the form left out.
        statement = checked_statement(arguments["text"])
        arguments["subject"] = subject_of(statement) or statement
    return operation, arguments, shown


def _undo_arguments(workspace: Workspace) -> dict[str, object] | None:
    """Return the arguments with which `undo` takes back the command that has just run."""
    scope, command = workspace.location.scope, workspace.command
    return {"scope": scope, "operation": command} if command else None


def site(caller: Caller) -> Starlette:
    handlers = _Handlers(caller)
    routes = [
        Route("/do/{operation}", handlers.act, methods=["POST"]),
        Route("/preview/{operation}", handlers.preview, methods=["POST"]),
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
                frame["waiting"] = len(grouped(facts.proposals(workspace.view, "pending")))
                if path not in VIEWS:
                    raise NotFoundError("not_found", f"there is nothing at {path}")
                screen = VIEWS[path](SiteRequest(workspace, query, root))
                warnings = list(map(warning_of, workspace.warnings))
                return HTMLResponse(render(screen, **frame, warnings=warnings))

        def failed(error: KenningError[Any], status: int) -> Response:
            screen = Screen(
                "error.html", message=message_of(error), hint=hint_of(error), status=status
            )
            return HTMLResponse(render(screen, **frame), status)

        return _answer(shown, failed)

    async def act(self, request: Request) -> Response:
        body = await request.body()

        def done() -> Response:
            operation, arguments, shown = _parse_action(request.path_params["operation"], body)
            with self._workspace_for(operation, request) as workspace:
                check_shown(workspace, operation.name, arguments, shown)
                reply = reply_of(operation, workspace, operation(workspace, **arguments))
                notes = [*_outcome(operation.name, reply), *map(warning_of, workspace.warnings)]
                undo = _undo_arguments(workspace)
                return JSONResponse({"reply": reply, "notes": notes, "undo": undo})

        return await run_in_threadpool(_answer, done, _failure)

    async def preview(self, request: Request) -> Response:
        """Render what an action would do, as a fragment for its dialog."""
        body = await request.body()

        def previewed() -> Response:
            operation, arguments, _ = _parse_action(request.path_params["operation"], body)
            with self._workspace_for(operation, request) as workspace:
                screen = preview(workspace, operation.name, arguments)
                root, query = request.scope["root_path"], dict(request.query_params)
                return HTMLResponse(render(screen, root=root, query=query))

        return await run_in_threadpool(_answer, previewed, _failure)

    async def check(self, request: Request) -> Response:
        """Check the formation editor's current text, and render the result as a fragment."""
        text = (await request.body()).decode(errors="replace")
        given = {**request.query_params, "definition": text}

        def checked() -> Response:
            with self._watcher.workspace(self._caller_of(request), only_reads=True) as workspace:
                root = request.scope["root_path"]
                screen = formation_editor.check(SiteRequest(workspace, given, root))
                return HTMLResponse(render(screen, root=root))

        return await run_in_threadpool(_answer, checked, _failure)

    def _workspace_for(
        self, operation: Operation[..., Any], request: Request
    ) -> AbstractContextManager[Workspace]:
        """Open the link's store. `forget` finds a global fact itself, with this project's turns."""
        spans_both = operation.name == "forget" and self._caller.scope is None
        caller = self._caller if spans_both else self._caller_of(request)
        return self._watcher.workspace(caller, only_reads=False)

    def _caller_of(self, request: Request) -> Caller:
        """Use the global store if the link says so, as recall's links to its items do."""
        is_global = request.query_params.get("scope") == "global"
        return self._caller._replace(scope="global") if is_global else self._caller


def _outcome(action: str, reply: dict[str, Any]) -> list[str]:
    """Say what an action did that the next screen doesn't show."""
    if action == "undo":
        counts = Counter((effect["outcome"], effect["kind"]) for effect in reply["effects"])
        parts = [
            f"{outcome} {count} {kind}{'s' if count > 1 else ''}"
            for (outcome, kind), count in counts.items()
            if kind in ("page", "fact", "proposal", "source")
        ]
        return [f"This {', '.join(parts)}."] if parts else []
    if action == "forget" and reply["pages_to_review"]:
        return [f"These pages still say it: {', '.join(reply['pages_to_review'])}."]
    return []


def _failure(error: KenningError[Any], status: int) -> Response:
    said = f"{message_of(error)} {hint_of(error)}".strip()
    return JSONResponse(failure_of(error) | {"said": said}, status)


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
