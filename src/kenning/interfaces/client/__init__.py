"""The command line, the hooks and `serve`, when KENNING_URL says that the store is elsewhere."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from kenning.workspace.caller import Caller

URL_VARIABLE = "KENNING_URL"
TOKEN_VARIABLE = "KENNING_TOKEN"


def is_client(caller: "Caller") -> bool:
    """The global store is always this machine's."""
    return bool(os.environ.get(URL_VARIABLE)) and caller.scope != "global"
