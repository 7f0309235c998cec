"""Context windows: who reaches what, what each role sees, and what was done and refused."""

from collections.abc import Callable

from kenning.interfaces.web.templating import PAGE_SIZE, Screen, SiteRequest, View
from kenning.windows.formations.browsing import loops_catalog
from kenning.windows.formations.designing import loops_check, loops_show
from kenning.windows.gate.activity import observe_gate_activity
from kenning.windows.inspection import WindowInspectResult, window_inspect
from kenning.windows.ledger import window_ledger, window_verify
from kenning.windows.lifecycle import window_list
from kenning.windows.observation import observe_attempts
from kenning.windows.region_rendering import window_render

# MERGED: The formation editor. `loops save` runs the same checks again, and has the last word.


def editor(visit: SiteRequest) -> Screen:
    workspace = visit.workspace
    catalog = loops_catalog(workspace)
    # The person's own come first.
    formations = sorted(catalog.formations, key=lambda each: each.layer == "shipped")
    shown = loops_show(workspace, visit.text("name") or formations[0].name)
    return Screen(
        "formations.html",
        formations=formations,
        problems=catalog.problems,
        shown=shown,
        is_own=shown.layer == workspace.location.scope,
    )


def check(visit: SiteRequest) -> Screen:
    checked = loops_check(visit.workspace, definition=visit.text("definition"))
    probes = {(each.role, each.region): each for each in checked.probes}
    return Screen("check.html", check=checked, probes=probes)


# MERGED: Context windows: who reaches what, what each role sees, and what was done and refused.

_MOST_CALLS = 200


def _of_a_window(show: Callable[[SiteRequest, WindowInspectResult], Screen]) -> View:
    """The window that was named, or else the newest.

    Names are checked here, because the operations would put a mistyped address in the ledger.
    """

    def view(visit: SiteRequest) -> Screen:
        known = {each.window: each for each in reversed(window_list(visit.workspace).windows)}
        if not known:
            return Screen("windows/none.html")
        window = window_inspect(
            visit.workspace, visit.choice("name", (*known,)) or next(iter(known))
        )
        screen = show(visit, window)
        return Screen(screen.template, **screen.values, window=window, known=known)

    return view


@_of_a_window
def access(visit: SiteRequest, window: WindowInspectResult) -> Screen:
    attempts = observe_attempts(visit.workspace, window=window.window).attempts
    refusals = {(each.role, each.region): each.refused for each in attempts}
    return Screen("windows/access.html", refusals=refusals)


@_of_a_window
def as_role(visit: SiteRequest, window: WindowInspectResult) -> Screen:
    roles = {each.role: each for each in window.roles}
    name = visit.choice("role", (*roles,)) or next(iter(roles), None)
    rendered = window_render(visit.workspace, window.window, role=name) if name else None
    return Screen("windows/role.html", role=roles.get(name or ""), rendered=rendered)


@_of_a_window
def ledger(visit: SiteRequest, window: WindowInspectResult) -> Screen:
    workspace, name = visit.workspace, window.window
    show = visit.choice("show", ("refused",))
    since = visit.number("since") if visit.text("since") else None
    found = window_ledger(workspace, name, refused=bool(show), since_seq=since, limit=PAGE_SIZE)
    verified = window_verify(workspace, name) if visit.text("verify") else None
    return Screen("windows/ledger.html", events=found.events[::-1], show=show, verified=verified)


@_of_a_window
def gate(visit: SiteRequest, window: WindowInspectResult) -> Screen:
    activity = observe_gate_activity(visit.workspace, window=window.window, limit=_MOST_CALLS)
    return Screen("windows/gate.html", activity=activity)
