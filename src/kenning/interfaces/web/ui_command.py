"""The `ui` command: start the local site. The web server is slow to import, so it loads late."""

import os
import sys
from argparse import ArgumentParser, Namespace

from kenning.interfaces.json_requests import as_kenning_error
from kenning.model.entities import Actor
from kenning.model.errors import KenningError
from kenning.workspace.caller import Caller
from kenning.workspace.presence import is_person_at_terminal


def add_own_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, default=0, metavar="N", help="The port. By default, any that is free."
    )
    parser.add_argument("--no-open", action="store_true", help="Only print the link.")
    parser.add_argument(
        "--view", choices=("inbox", "graph", "windows"), help="Where to start, instead of search."
    )
    parser.add_argument("--project", metavar="DIR", help="Where to look for the store.")
    parser.add_argument("--scope", choices=("project", "global"), help="Which store to use.")
    parser.add_argument(
        "--idle",
        type=float,
        metavar="MINUTES",
        help="Stop after this long without a request.",
    )


def run(arguments: Namespace) -> int:
    from kenning.interfaces.web.web_server import SiteServer

    folder = os.path.abspath(arguments.project or os.getcwd())
    # Whoever reads the link can press every button, so the site acts as whoever started it.
    actor: Actor = "person" if is_person_at_terminal() else "agent"
    caller = Caller(folder, arguments.scope, actor=actor, interface="ui")
    start = f"/{arguments.view or ''}"
    try:
        server = SiteServer(caller, arguments.port, arguments.idle)
        ending = "Ctrl+C stops it."
        if arguments.idle is not None:
            ending = f"It stops after {arguments.idle:g} idle minutes."
        print(f"kenning is at {server.guard.link(start)}\n{ending}", flush=True)
        if not arguments.no_open:
            server.open_browser(start)
        server.serve_until_stopped()
    except (KenningError, OSError) as raised:
        error = as_kenning_error(raised)
        print(f"kenning ui: {error.message}. {error.hint or ''}".strip(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        pass
    return 0
