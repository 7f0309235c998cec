"""The site's views of context windows: access, roles, the ledger and the gate.

They show what replaying the log gives, and call no operation. So they can show any point of a
ledger, a changed table can hide nothing from them, and looking writes no event.

Only a person may read behind a window's walls. A site that an agent started shows the structure
(roles, regions, rights and outcomes), and nothing that the host or a role wrote.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar, get_args

from kenning.interfaces.web.templating import PAGE_SIZE, Screen, SiteRequest, View
from kenning.model.windows import HOST, Verdict, Window
from kenning.store.windows import LedgerEvent
from kenning.windows.acts import files_of
from kenning.windows.gate.activity import Outcome, activity_in
from kenning.windows.inspection import advisories
from kenning.windows.ledger import verified
from kenning.windows.partition import Partition
from kenning.windows.region_rendering import render
from kenning.windows.replay import Replay, window_names
from kenning.windows.role_history import role_histories
from kenning.windows.verdicts import verdict_shown, voided_in

Item = TypeVar("Item")

#: How a filter spells the actors that are no role. Neither can be a role's name.
_OTHER_ACTORS = {"(host)": HOST, "(no role)": None}
#: The parts of an event's detail that can't hold a role's words.
_STRUCTURAL_DETAILS = ("probe", "denied", "tool")


class ShownWindow:
    """The window that a request names, at the point of its ledger that the request names."""

    def __init__(self, request: SiteRequest, name: str, id: str) -> None:
        self.name = name
        self.shows_text = request.workspace.caller.actor == "person"
        self.replay = Replay(request.workspace.live, id)
        self.verification = verified(request.workspace, self.replay, name)
        asked = request.number("at")
        #: None for the present.
        self.at = asked if 0 < asked < self.replay.last else None
        self.events = self.events_until(self.at)
        self.view = self.replay.view_at(self.at)
        self.window = self.view.get(Window, id) or Window(id, name, "")
        # The project's files say nothing of an earlier point.
        self._files = None if self.at else files_of(request.workspace, id)

    @cached_property
    def partition(self) -> Partition:
        return Partition(self.view, self.window, self._files)

    def events_until(self, seq: int | None) -> list[LedgerEvent]:
        """List the events as they may be shown, and searched."""
        events = [step.event for step in self.replay.until(seq)]
        if self.shows_text:
            return events
        # A refused call names whatever its caller typed.
        regions = set(self.names_ever("region"))
        return [
            event._replace(
                region=event.region if event.region in regions else "",
                detail={
                    key: event.detail[key] for key in event.detail.keys() & _STRUCTURAL_DETAILS
                },
            )
            for event in events
        ]

    def partition_at(self, seq: int) -> Partition:
        return Partition(self.replay.view_at(seq), self.window)

    def names_ever(self, kind: str) -> list[str]:
        parts = (part for step in self.replay.steps for part in step.written if part.kind == kind)
        return sorted({part.entity.partition("/")[2] for part in parts})


def _of_a_window(show: Callable[[SiteRequest, ShownWindow], Screen]) -> View:
    """Decorate a view so that it gets the window named in the query, or else the newest."""

    def view(request: SiteRequest) -> Screen:
        with request.workspace.database.reading():
            known = dict(reversed(window_names(request.workspace.live).items()))
            if not known:
                return Screen("windows/none.html")
            name = request.choice("name", (*known,)) or next(iter(known))
            shown = ShownWindow(request, name, known[name])
            frame = {"shown": shown, "known": known, "here": {"name": name, "at": shown.at}}
            try:
                screen = show(request, shown)
            except Exception:  # a part that is lost may be missed anywhere
                if shown.verification.ok:
                    raise
                screen = Screen("windows/damaged.html")
        return Screen(screen.template, **screen.values, **frame)

    return view


@_of_a_window
def access(_: SiteRequest, shown: ShownWindow) -> Screen:
    partition = shown.partition
    given = {
        part.state.seq: part.state
        for step in shown.replay.run_at(shown.at)
        for part in step.written
        if isinstance(part.state, Verdict)
    }
    verdicts = [verdict_shown(partition, verdict) for verdict in reversed(given.values())]
    if not shown.shows_text:
        verdicts = [verdict._replace(reason="") for verdict in verdicts]
    return Screen(
        "windows/access.html",
        histories=role_histories(shown.replay, shown.at),
        greatest={name: partition.greatest_reach(role) for name, role in partition.roles.items()},
        verdicts=verdicts,
        standing={verdict.seq for verdict in shown.view.find(Verdict)},
        voided=voided_in([step.event for step in shown.replay.until(shown.at)]),
        advisories=advisories(partition),
    )


@_of_a_window
def as_role(request: SiteRequest, shown: ShownWindow) -> Screen:
    roles = shown.partition.roles
    name = request.choice("role", (*shown.names_ever("role"),)) or next(iter(roles), "")
    histories = role_histories(shown.replay, shown.at)
    if name not in roles:
        return Screen("windows/role.html", role=None)
    history = histories[name]
    # A role that has ended is given nothing, so it is shown as it was just before.
    then = shown.partition_at(history.last_bound)
    reach = then.reach(then.role(name))
    optional = then.greatest_reach(then.role(name)).reads
    structure = {"histories": histories, "reach": reach, "optional": optional}
    if not shown.shows_text:
        role = roles[name]._replace(goal="")
        return Screen("windows/role.html", role=role, rendered=None, earlier=[], **structure)
    earlier = []
    for region, readings in sorted(history.readings.items()):
        # Just before that event, which may have moved the entries elsewhere.
        entries = shown.partition_at(readings[-1].seq - 1).entries(region)
        texts = [entry.text for entry in entries]
        still_given = then.entries(region) if region in reach.reads else []
        if not set(texts) <= {entry.text for entry in still_given}:
            earlier.append((region, readings[-1], "\n\n".join(texts)))
    text = {"rendered": render(then, then.role(name)), "earlier": earlier}
    return Screen("windows/role.html", role=roles[name], **text, **structure)


@_of_a_window
def ledger(request: SiteRequest, shown: ShownWindow) -> Screen:
    everything = shown.events_until(None)
    filters = {
        "role": [*_OTHER_ACTORS, *shown.names_ever("role")],
        "region": sorted(
            {*shown.names_ever("region"), *(event.region for event in everything)} - {""}
        ),
        "type": sorted({event.type.partition(".")[0] for event in everything}),
    }
    role, region, type = (request.choice(name, (*values,)) for name, values in filters.items())
    show = request.choice("show", ("refused",))
    events = [
        event
        for event in shown.events
        if (not show or event.error)
        and _is_by(role, event.role)
        and region in (None, event.region)
        and type in (None, event.type.partition(".")[0])
        and _has_text(request, event.type, event.region, event.error, *event.detail.values())
    ]
    return Screen("windows/ledger.html", **_page(request, events), show=show, filters=filters)


@_of_a_window
def gate(request: SiteRequest, shown: ShownWindow) -> Screen:
    activity = activity_in(request.workspace, shown.replay, shown.verification, shown.at)
    if not shown.shows_text:
        blanked = [call._replace(target="", message="") for call in activity.recent]
        activity = activity._replace(recent=blanked)
    filters = {"role": [*_OTHER_ACTORS, *shown.names_ever("role")], "outcome": get_args(Outcome)}
    role, outcome = (request.choice(name, (*values,)) for name, values in filters.items())
    calls = [
        call
        for call in activity.recent
        if _is_by(role, call.role)
        and outcome in (None, call.outcome)
        and _has_text(request, call.tool, call.target, call.reason, call.message, call.agent)
    ]
    return Screen("windows/gate.html", **_page(request, calls), activity=activity, filters=filters)


def _is_by(chosen: str | None, actor: str | None) -> bool:
    return chosen is None or _OTHER_ACTORS.get(chosen, chosen) == actor


def _has_text(request: SiteRequest, *values: object) -> bool:
    wanted = request.text("text").strip().casefold()
    return not wanted or any(wanted in str(value).casefold() for value in values if value)


def _page(request: SiteRequest, items: Sequence[Item]) -> dict[str, object]:
    """Cut out the page that is asked for, newest first. One past the end gives the last."""
    last_page = max(len(items) - 1, 0) // PAGE_SIZE * PAGE_SIZE
    offset = request.number("offset")
    offset = offset if offset < len(items) else last_page
    rows = items[::-1][offset : offset + PAGE_SIZE]
    return {"rows": rows, "offset": offset, "total": len(items), "size": PAGE_SIZE}
