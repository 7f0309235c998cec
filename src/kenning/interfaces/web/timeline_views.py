"""The site's views of work over time: the episodes, what the hooks gave, and what is waiting."""

import os
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from itertools import groupby
from typing import NamedTuple

from kenning.admin.status import StatusResult, status
from kenning.history.changesets import changeset_list
from kenning.history.undo_command import log
from kenning.interfaces.hooks import journal
from kenning.interfaces.web.briefs import BriefReader
from kenning.interfaces.web.log_rows import described
from kenning.interfaces.web.stale_facts import stale_facts
from kenning.interfaces.web.templating import Screen, SiteRequest
from kenning.model.entities import Job
from kenning.recall.injections import KEPT_DAYS, Injection, Injections
from kenning.recall.timeline import timeline
from kenning.text.dates import local_day, local_today
from kenning.workspace.workspace import Workspace

_EPISODES_AT_ONCE = 30
_BRIEFS_AT_ONCE = 20
_LATEST_LOG_ENTRIES = 6
_FILTERS = ("file", "branch", "since", "until")


class Concern(NamedTuple):
    """Something that waits for a person."""

    number: int
    #: What follows the number, if that is 1 and otherwise.
    words: tuple[str, str]
    address: str


class Given(NamedTuple):
    conversation: str
    number: int
    record: Injection

    @property
    def warnings(self) -> int:
        return sum(item.reason == "lesson" for item in self.record.given)


def home(request: SiteRequest, **asked: object) -> Screen:
    counts = status(request.workspace)
    concerns = _concerns(request.workspace, counts)
    return Screen("home.html", **asked, **_episodes(request), status=counts, concerns=concerns)


def conversations(request: SiteRequest) -> Screen:
    return Screen("conversations.html", **_episodes(request))


def _episodes(request: SiteRequest) -> dict[str, object]:
    offset = request.number("offset")
    file, branch, since, until = (request.text(name).strip() or None for name in _FILTERS)
    root = request.workspace.location.root
    listed = timeline(
        request.workspace,
        since=since,
        until=until,
        file=os.path.join(root, file) if root and file else file,
        branch=branch,
        limit=_EPISODES_AT_ONCE,
        offset=offset,
    )
    days = groupby(listed.episodes, lambda entry: local_day(entry.date))
    return {
        "days": [list(entries) for _, entries in days],
        "filters": {name: request.text(name) for name in _FILTERS},
        "offset": offset,
        "has_more": listed.has_more,
        "size": _EPISODES_AT_ONCE,
    }


def activity(request: SiteRequest) -> Screen:
    """Show what the hooks have given lately, and what needs attention."""
    workspace, offset = request.workspace, request.number("offset")
    only = request.choice("only", ("warnings",))
    days = [str(local_today() - timedelta(days=ago)) for ago in reversed(range(KEPT_DAYS))]
    given = [brief for brief in _given(workspace) if local_day(brief.record.at) >= days[0]]
    given.sort(key=lambda brief: brief.record.at, reverse=True)
    listed = [brief for brief in given if brief.warnings or not only][offset:]
    per_day = Counter(local_day(brief.record.at) for brief in given)
    reader = BriefReader(workspace)
    counts = status(workspace)
    return Screen(
        "activity.html",
        concerns=[found for found in _concerns(workspace, counts) if found.address != "/activity"],
        fault=_hook_fault(workspace),
        syncs=counts.sync or [],
        given=given,
        per_day={day: per_day[day] for day in days},
        briefs=[reader.brief(*brief) for brief in listed[:_BRIEFS_AT_ONCE]],
        only=only,
        offset=offset,
        has_more=len(listed) > _BRIEFS_AT_ONCE,
        size=_BRIEFS_AT_ONCE,
        operations=described(workspace, log(workspace, limit=_LATEST_LOG_ENTRIES).operations),
    )


def _given(workspace: Workspace) -> Iterator[Given]:
    records = Injections(workspace.location)
    for conversation in records.conversations():
        for number, record in enumerate(records.of(conversation)):
            if record.given:
                yield Given(conversation, number, record)


def _hook_fault(workspace: Workspace) -> journal.Note | None:
    fault = journal.last(workspace.location, "error")
    return fault if fault and not fault.is_mended else None


def _concerns(workspace: Workspace, counts: StatusResult) -> list[Concern]:
    disputed = counts.facts_by_status.get("disputed", 0)
    drafts = len(changeset_list(workspace).changesets)
    failed = workspace.view.count(Job, status="failed")
    faults = sum(map(bool, [_hook_fault(workspace), *(sync.problem for sync in counts.sync or ())]))
    found = [
        Concern(faults, ("fault in a hook or sync", "faults in hooks or sync"), "/activity"),
        Concern(counts.inbox, ("proposal to review", "proposals to review"), "/inbox"),
        Concern(len(stale_facts(workspace)), ("stale fact", "stale facts"), "/stale"),
        Concern(disputed, ("disputed fact", "disputed facts"), "/facts?status=disputed"),
        Concern(drafts, ("open draft", "open drafts"), "/drafts"),
        Concern(failed, ("failed ingest", "failed ingests"), "/queue?status=failed"),
    ]
    return [concern for concern in found if concern.number]
