"""The context of a call: who makes it, from which folder, and how to prompt them."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from kenning.model.entities import Actor, Interface
from kenning.model.limits import LOCK_TIMEOUT_SECONDS
from kenning.model.progress import Progress, unwatched
from kenning.model.records import Literal, NamedTuple

if TYPE_CHECKING:
    from kenning.model.remote_caller import RemoteCaller

Scope = Literal["project", "global", "all"]


class Caller(NamedTuple):
    #: Stores are looked for from here, and relative paths start here.
    folder: str
    #: None leaves it to the operation.
    scope: Scope | None = None
    #: The draft to read and write in.
    changeset: str | None = None
    actor: Actor = "agent"
    request_id: str | None = None
    progress: Progress = unwatched
    interface: Interface = "python"
    #: Whether to look for outside edits. A hook can't wait for that, and a server watches instead.
    scans: bool = True
    #: Puts a question to a person, if one is there, with any choices for the answer.
    ask: Callable[[str, Sequence[str]], str] | None = None
    #: How many seconds to wait for another process that holds the store.
    lock_timeout: float = LOCK_TIMEOUT_SECONDS
    #: The secret by which a context window knows its host, or one of its roles.
    handle: str | None = None
    #: The id of the role that is asking, where its handle or the gate has shown that.
    role: str | None = None
    #: Set if the caller is on another machine. `folder` is then the server's.
    remote_caller: "RemoteCaller | None" = None
    #: The agent's conversation, where the interface knows it. Otherwise the environment is asked.
    session: str | None = None
    #: This process has the embedding model loaded. A hook searches by meaning only then, since
    #: loading it takes several times as long as the search.
    has_model: bool = False


def inherited_handle() -> str | None:
    """The handle that this process was started with, which makes it a window's host or role."""
    return os.environ.get("KENNING_HANDLE") or None
