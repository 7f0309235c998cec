"""What clients and servers say to each other, beyond an operation's arguments and its result."""

from typing import Any, Literal

from kenning.interfaces.hooks.host_events import HookEvent, Moment
from kenning.model.entities import Bookmark, Source
from kenning.model.records import NamedTuple
from kenning.model.remote_caller import Access, FreshnessAnswer, FreshnessQuestion, RemoteCheckout
from kenning.recall.injections import Injection

HEALTH = "/health"
OPENAPI = "/openapi.json"
MCP = "/mcp"
IDENTITY = "/v1/client/identity"
HOLDINGS = "/v1/client/holdings"
COMMITS = "/v1/client/commits"
UPLOAD = "/v1/client/upload"
OUTDATED = "/v1/client/outdated"
REREAD = "/v1/client/reread"
BRIEFING = "/v1/client/briefing"

REQUEST_ID_HEADER = "Idempotency-Key"
HANDLE_HEADER = "Kenning-Handle"
SESSION_HEADER = "Kenning-Session"


def route_of(operation: str) -> str:
    return "/v1/" + operation.replace(" ", "/")


class Client(NamedTuple):
    """What a caller that has the project's files adds to a request, under the key `client`."""

    checkout: RemoteCheckout | None = None
    #: It will judge the reply's `questions`, and ask again if any evidence isn't current.
    judges: bool = False
    verdicts: tuple[FreshnessAnswer, ...] = ()
    #: The files that it cites, in base64, by their paths from the project's top.
    files: dict[str, str] | None = None
    #: A person typed the command. Only an admin's token is believed.
    at_terminal: bool = False
    #: How far its clock is ahead of UTC. Without it, days are those of the server's zone.
    utc_offset_minutes: int | None = None


class OperationReply(NamedTuple):
    result: Any
    warnings: list[str]
    #: What the write became, if it has to wait for review.
    proposal: str | None = None
    questions: list[FreshnessQuestion] | None = None


class ErrorBody(NamedTuple):
    #: The class in the error tree, such as NotFoundError.
    type: str
    code: str
    message: str
    hint: str | None = None
    details: Any = None


class FailureReply(NamedTuple):
    error: ErrorBody


class Health(NamedTuple):
    ok: bool


class EmptyRequest(NamedTuple):
    pass


class Identity(NamedTuple):
    access: Access
    version: str


class PathList(NamedTuple):
    #: Files and folders. `.` is the project.
    paths: list[str]


class StoredPath(NamedTuple):
    path: str
    #: None once the file has gone.
    content_hash: str | None
    #: Set for a conversation.
    bookmark: Bookmark | None = None


class StoredPaths(NamedTuple):
    files: list[StoredPath]
    #: The files and folders that have been added by name.
    roots: list[str]


class StoredCommits(NamedTuple):
    #: Turns as JSON Lines, oldest first. Older commits have only their ids, dates and links.
    turns: str


class UploadedFile(NamedTuple):
    """A document or, if it has a `bookmark`, a run of turns as JSON Lines."""

    path: str
    #: In base64.
    content: str
    origin: str | None = None
    title: str | None = None
    #: Where the run begins, which must be where the store's copy ends. None starts afresh.
    follows: Bookmark | None = None
    bookmark: Bookmark | None = None
    host: str | None = None
    session: str | None = None


class Upload(NamedTuple):
    #: `source_add` takes all of the files or none. `capture` also proposes facts from the turns.
    action: Literal["add", "source_add", "capture", "backfill"]
    #: What the log calls it.
    target: str
    files: list[UploadedFile]
    #: Files that no longer exist.
    gone: tuple[str, ...] = ()
    #: What `add` without paths is to read again.
    roots: tuple[str, ...] = ()
    allows_secrets: bool = False


class UploadReceipt(NamedTuple):
    #: A run is `overtaken` if the store's copy doesn't end where it begins.
    state: Literal["created", "duplicate", "overtaken", "refused"]
    source: Source | None = None
    reason: str | None = None


class UploadResult(NamedTuple):
    #: One for each file.
    receipts: list[UploadReceipt]
    removed: int
    proposed: int


class OutdatedTranscripts(NamedTuple):
    #: The conversations that an earlier importer read, latest first.
    files: list[StoredPath]


class Rereading(NamedTuple):
    """A new reading of an outdated transcript, up to the bookmark that the store has."""

    path: str
    bookmark: Bookmark
    #: Turns as JSON Lines. One without text stays as it is stored.
    turns: str


class BriefingRequest(NamedTuple):
    event: HookEvent
    #: What to do at it. A start may first catch up on captures.
    moment: Moment
    #: What this agent has been given so far. The client keeps that, so any server can answer.
    earlier: list[Injection]


class BriefingReply(NamedTuple):
    text: str
    injection: Injection | None
    #: The moments, such as `capture`, at which the project's settings turn hooks off.
    switched_off: list[str]
