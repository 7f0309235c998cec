"""Run the command line, the hooks and `serve` against the server that KENNING_URL names."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kenning.workspace.caller import Caller

URL_VARIABLE = "KENNING_URL"
TOKEN_VARIABLE = "KENNING_TOKEN"


def is_client(caller: "Caller") -> bool:
    """Whether this caller's store is on a server. The global store never is."""
    return bool(os.environ.get(URL_VARIABLE)) and caller.scope != "global"
