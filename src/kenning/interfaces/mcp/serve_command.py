"""`serve`: start MCP on stdio or HTTP. The SDK takes a second to import, so it is loaded late."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import TYPE_CHECKING, get_args

from kenning.interfaces.client import is_client
from kenning.model.errors import InvalidError, KenningError
from kenning.model.limits import MEBIBYTE
from kenning.workspace.caller import Caller, Scope, inherited_handle

if TYPE_CHECKING:
    from kenning.interfaces.mcp.tool_sets import Tool

_HOST = "127.0.0.1"
_PORT = 8417
#: Room for the largest file that can be added, in base64.
_MOST_MEBIBYTES = 96
_HTTP_OPTIONS = ("host", "port", "tls_cert", "tls_key", "max_request")


def add_own_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--tools",
        default="",
        metavar="SETS",
        help="Tools beyond the everyday ones: wiki, docs, formations, windows or all, with commas"
        " between. With reader, there are only those that distil a conversation.",
    )
    parser.add_argument(
        "--project",
        metavar="DIR",
        help="Where to look for the store. By default, the host's project or this folder.",
    )
    parser.add_argument("--scope", choices=get_args(Scope), help="Which store to use.")
    transport = parser.add_mutually_exclusive_group()
    transport.add_argument(
        "--stdio",
        action="store_true",
        help="Speak on standard input and output, which is the default.",
    )
    transport.add_argument(
        "--http",
        action="store_true",
        help="Serve MCP and a JSON API over HTTP, to callers with a token.",
    )
    parser.add_argument(
        "--host", help=f"With --http, the address to listen on: {_HOST} by default."
    )
    parser.add_argument(
        "--port",
        type=int,
        metavar="N",
        help=f"With --http, the port: {_PORT} by default, or 0 for any free one.",
    )
    parser.add_argument("--tls-cert", metavar="FILE", help="With --http, a PEM certificate chain.")
    parser.add_argument(
        "--tls-key", metavar="FILE", help="Its key, unless that is in the same file."
    )
    parser.add_argument(
        "--max-request",
        type=int,
        metavar="MIB",
        help=f"With --http, the largest request: {_MOST_MEBIBYTES} by default.",
    )


def run(arguments: Namespace) -> int:
    from kenning.interfaces.mcp.tool_sets import tools_in

    folder = arguments.project or os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
    try:
        tools = tools_in(arguments.tools)
        _check_options(arguments)
    except KenningError as error:
        print(f"kenning serve: {error}", file=sys.stderr)
        return 2
    serve = _serve_http if arguments.http else _serve_stdio
    try:
        serve(os.path.abspath(folder), tools, arguments)
    except KenningError as error:
        print(f"kenning serve: {error}. {error.hint or ''}".strip(), file=sys.stderr)
        return 1
    return 0


def _check_options(arguments: Namespace) -> None:
    given = [name for name in _HTTP_OPTIONS if getattr(arguments, name) is not None]
    problem = None
    if given and not arguments.http:
        problem = f"--{given[0].replace('_', '-')} needs --http"
    elif arguments.http and arguments.scope not in (None, "project"):
        problem = "--http serves a project's store, and never the global one"
    elif arguments.tls_key and not arguments.tls_cert:
        problem = "--tls-key needs --tls-cert"
    elif "max_request" in given and arguments.max_request < 1:
        problem = "--max-request must be at least 1"
    if problem:
        raise InvalidError("invalid_input", problem)


def _serve_stdio(folder: str, tools: "Mapping[str, Tool]", arguments: Namespace) -> None:
    from kenning.interfaces.hooks.worker_supervisor import keeping_worker
    from kenning.workspace.writer import named_session

    # Each agent starts a server of its own, which stands for it if its host names no session.
    session = named_session() or os.urandom(8).hex()
    caller = Caller(
        folder, arguments.scope, interface="mcp", handle=inherited_handle(), session=session
    )
    if is_client(caller):
        from kenning.interfaces.client.remote_tools import ForwardingHandlers
        from kenning.interfaces.mcp.mcp_server import run_on_stdio

        run_on_stdio(ForwardingHandlers(lambda _: caller, tools).server())
        return
    # The worker loads while the SDK is imported, and so is ready for a headless agent's one prompt.
    with keeping_worker(folder):
        from kenning.interfaces.mcp.mcp_server import serve_stdio

        serve_stdio(caller, tools)


def _serve_http(folder: str, tools: "Mapping[str, Tool]", arguments: Namespace) -> None:
    from kenning.interfaces.http.http_server import Listening, serve

    listening = Listening(
        arguments.host or _HOST,
        _PORT if arguments.port is None else arguments.port,
        (arguments.max_request or _MOST_MEBIBYTES) * MEBIBYTE,
        arguments.tls_cert,
        arguments.tls_key,
    )
    serve(Caller(folder, handle=inherited_handle()), tools, listening)
