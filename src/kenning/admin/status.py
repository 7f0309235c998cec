"""`status`: the store's location, its counts, and how far each mirror lags."""

from collections import Counter
from typing import NamedTuple

from kenning.model.entities import Fact, Page, Reading, Source
from kenning.model.extraction import LOCAL_PROGRESS
from kenning.operation import operation
from kenning.review.inbox_items import grouped
from kenning.sources.capture.controls import controls_path
from kenning.store import facts, log
from kenning.workspace.location import backups_of
from kenning.workspace.settings_editing import private_config_path
from kenning.workspace.store_origin import foreign_store_notice
from kenning.workspace.sync_links import SyncStatus, sync_statuses
from kenning.workspace.workspace import Workspace


class Mirror(NamedTuple):
    name: str
    #: How many operations it has still to follow. None if it must be rebuilt.
    behind: int | None


class Paths(NamedTuple):
    #: The private folder: the database, index, copies of sources, log and hooks' records.
    store: str
    #: What people read and edit: shared settings, schemas and formations.
    shared: str
    pages: str
    private_settings: str
    backups: str
    capture_controls: str


class StatusResult(NamedTuple):
    root: str | None
    format: int
    writable: bool
    bytes: int
    sources: int
    pages: int
    facts: int
    facts_by_status: dict[str, int]
    #: Proposals that wait.
    inbox: int
    #: Conversations, or runs of their turns, that `consolidate` hasn't read.
    backlog: int
    #: How many candidates it has dropped, by reason.
    dropped: dict[str, int]
    operations: int
    mirrors: list[Mirror]
    #: A server keeps these to itself.
    paths: Paths | None = None
    #: When sync with the team, and with your own machines, last worked.
    sync: list[SyncStatus] | None = None


@operation("status", "read", served="read")
def status(workspace: Workspace) -> StatusResult:
    """Say where the store is, what it holds, and whether its mirrors are up to date."""
    view, database = workspace.view, workspace.database
    operations, _ = log.head(database)
    cursors = {"index": workspace.index.cursor}
    if database.writable:
        cursors["folder"] = workspace.folder.cursor
    by_status = Counter(facts.as_it_stands(fact).status for fact in view.find(Fact))
    dropped = sum(
        (Counter(dict(reading.dropped)) for reading in view.find(Reading)), Counter[str]()
    )
    return StatusResult(
        root=workspace.location.root,
        format=database.format,
        writable=database.writable,
        bytes=database.size,
        sources=view.count(Source),
        pages=view.count(Page),
        facts=sum(by_status.values()),
        facts_by_status={state: count for state, count in by_status.items() if count},
        inbox=len(grouped(facts.proposals(view, "pending"))),
        backlog=len(facts.unread(view, LOCAL_PROGRESS)),
        dropped=dict(dropped.most_common()),
        operations=operations,
        mirrors=[
            Mirror(name, None if cursor is None else max(0, operations - cursor))
            for name, cursor in cursors.items()
        ],
        paths=None if workspace.caller.remote_caller else _paths(workspace),
        sync=None if workspace.caller.remote_caller else sync_statuses(workspace.location) or None,
    )


def _paths(workspace: Workspace) -> Paths:
    location = workspace.location
    if notice := foreign_store_notice(location):
        workspace.warn(notice)
    return Paths(
        store=location.folder,
        shared=location.shared,
        pages=workspace.folder.path,
        private_settings=private_config_path(location),
        backups=backups_of(location),
        capture_controls=controls_path(),
    )
