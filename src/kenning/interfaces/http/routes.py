"""The JSON API: a route for each served operation, and a few for kenning's own client."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple, get_args

from starlette.requests import Request

from kenning.interfaces.folder_watcher import Watcher
from kenning.interfaces.hooks.addressed_role import role_addressed
from kenning.interfaces.hooks.briefing import Briefing
from kenning.interfaces.hooks.handlers import compose, is_on
from kenning.interfaces.hooks.host_events import Moment
from kenning.interfaces.http import messages, uploads
from kenning.interfaces.http.json_schemas import read_as, read_base64, read_object
from kenning.interfaces.http.messages import (
    BriefingReply,
    BriefingRequest,
    Client,
    EmptyRequest,
    Identity,
    OperationReply,
)
from kenning.interfaces.http.served_operations import (
    check_offered,
    every_operation,
    offered_arguments,
)
from kenning.interfaces.json_requests import checked_arguments
from kenning.mirrors.files import check_size
from kenning.model.errors import InvalidError
from kenning.model.remote_caller import Access, RemoteCaller
from kenning.operation import Operation
from kenning.operation.roles import restrict_to_role
from kenning.store.tokens import Token
from kenning.text.dates import in_zone
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

_LONGEST_REQUEST_ID = 200


def brief(workspace: Workspace, occasion: BriefingRequest) -> BriefingReply:
    """Compose a remote hook's briefing. It changes nothing, so it may be asked for again."""
    event, moment = occasion.event, occasion.moment
    switched_off: list[str] = [name for name in get_args(Moment) if not is_on(workspace, name)]
    if moment in ("capture", *switched_off):
        return BriefingReply("", None, switched_off)
    workspace.absorb()
    workspace.follow_index()  # the last write may have come through another server
    caller = workspace.caller
    workspace.act_as(caller._replace(role=role_addressed(workspace.live, event, caller.handle)))
    briefing = Briefing(workspace, event)
    briefing.earlier = occasion.earlier
    compose(briefing, moment)
    if briefing.fault:
        workspace.warnings.append(str(briefing.fault))
    return BriefingReply(briefing.text, briefing.injection(moment), switched_off)


class ClientRoute(NamedTuple):
    """A route that is no operation. Its function's second parameter is the request's type."""

    path: str
    access: Access
    function: Callable[[Workspace, Any], Any]
    #: Its function keeps to a role's grants. Any other is refused to a role.
    for_roles: bool = False

    @property
    def request_type(self) -> Any:
        return list(self.function.__annotations__.values())[1]


def identity(workspace: Workspace, _: EmptyRequest) -> Identity:
    """The token's access, and the server's version."""
    assert workspace.caller.remote_caller
    return Identity(workspace.caller.remote_caller.access, version("kenning"))


CLIENT_ROUTES = (
    ClientRoute(messages.IDENTITY, "read", identity),
    ClientRoute(messages.HOLDINGS, "read", uploads.holdings),
    ClientRoute(messages.COMMITS, "read", uploads.commits),
    ClientRoute(messages.BRIEFING, "read", brief, for_roles=True),
    ClientRoute(messages.UPLOAD, "write", uploads.upload),
    ClientRoute(messages.OUTDATED, "read", uploads.outdated),
    ClientRoute(messages.REREAD, "write", uploads.reread),
)

Answer = Callable[[Request, bytes], OperationReply]


class Routes:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._watcher = Watcher()

    def __iter__(self) -> Iterator[tuple[str, bool, Answer]]:
        """Each path, and whether it only reads. What isn't served has a route that says so."""
        for operation in every_operation():
            path = messages.route_of(operation.name)
            yield path, operation.served == "read", partial(self._operate, operation)
        for route in CLIENT_ROUTES:
            yield route.path, route.access == "read", partial(self._run, route)

    def _operate(
        self, operation: Operation[..., Any], request: Request, body: bytes
    ) -> OperationReply:
        check_offered(operation)
        assert operation.served
        caller, given, utc_offset = self._read(request, body, operation.served, operation.name)
        check_offered(operation, given)
        arguments = checked_arguments(operation, offered_arguments(operation), given)
        only_reads = operation.served == "read"
        caller = caller._replace(request_id=None if only_reads else _request_id(request))
        with (
            in_zone(utc_offset),
            self._watcher.workspace(caller, only_reads=only_reads) as workspace,
        ):
            return _reply(workspace, operation(workspace, **arguments))

    def _run(self, route: ClientRoute, request: Request, body: bytes) -> OperationReply:
        caller, given, utc_offset = self._read(request, body, route.access, route.path)
        message = read_as(route.request_type, given, "request")
        with (
            in_zone(utc_offset),
            self._watcher.workspace(caller, only_reads=route.access == "read") as workspace,
        ):
            if caller.handle is not None and not route.for_roles:
                restrict_to_role(workspace, route.path, is_allowed=False)
            return _reply(workspace, route.function(workspace, message))

    def _read(
        self, request: Request, body: bytes, access: Access, what: str
    ) -> tuple[Caller, dict[str, Any], int | None]:
        """Give a request's caller, its arguments, and its minutes ahead of UTC if it says."""
        token: Token = request.state.token
        RemoteCaller(token.access).require(access, what)
        if unknown := sorted(request.query_params.keys() - {"changeset"}):
            message = f"there is no query parameter {unknown[0]!r}"
            raise InvalidError("invalid_input", message, hint="Arguments go in a JSON body.")
        given = read_object(body)
        client = read_as(Client, given.pop("client", {}), "client")
        files = {path: _cited(path, content) for path, content in (client.files or {}).items()}
        # A write can't be worked out twice, so it assumes nothing about files that it wasn't sent.
        judges = client.judges and access == "read"
        caller = Caller(
            self._folder,
            changeset=request.query_params.get("changeset"),
            actor="person" if client.at_terminal and token.access == "admin" else "agent",
            interface="http",
            handle=request.headers.get(messages.HANDLE_HEADER) or None,
            remote_caller=RemoteCaller(
                token.access,
                client.checkout,
                files,
                client.verdicts,
                judges=judges,
                token=token.id,
                arrived_after=request.state.arrived_after,
            ),
            session=request.headers.get(messages.SESSION_HEADER) or None,
        )
        return caller, given, client.utc_offset_minutes


def _cited(path: str, encoded: str) -> bytes:
    content = read_base64(encoded, uploads.checked_path(path))
    check_size(path, len(content))
    return content


def _request_id(request: Request) -> str | None:
    """Each token has ids of its own, so none can be given another's answer."""
    name = messages.REQUEST_ID_HEADER
    id = request.headers.get(name)
    if id is not None and not 0 < len(id) <= _LONGEST_REQUEST_ID:
        raise InvalidError("invalid_input", f"{name} has 1 to {_LONGEST_REQUEST_ID} characters")
    return id and f"token {request.state.token.id}: {id}"


def _reply(workspace: Workspace, result: object) -> OperationReply:
    assert workspace.caller.remote_caller
    questions = list(workspace.caller.remote_caller.questions) or None
    return OperationReply(result, workspace.warnings, workspace.held, questions)
