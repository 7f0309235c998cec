"""The site's views of context windows (access, roles, ledger, gate) and the formation editor."""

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

_MOST_CALLS = 200


def editor(request: SiteRequest) -> Screen:
    workspace = request.workspace
    catalog = loops_catalog(workspace)
    # The person's own come first.
    formations = sorted(catalog.formations, key=lambda formation: formation.layer == "shipped")
    shown = loops_show(workspace, request.text("name") or formations[0].name)
    return Screen(
        "formations.html",
        formations=formations,
        problems=catalog.problems,
        shown=shown,
        is_own=shown.layer == workspace.location.scope,
    )


def check(request: SiteRequest) -> Screen:
    """Check the editor's text. `loops save` repeats these checks, and has the last word."""
    checked = loops_check(request.workspace, definition=request.text("definition"))
    probes = {(probe.role, probe.region): probe for probe in checked.probes}
    return Screen("check.html", check=checked, probes=probes)


def _of_a_window(show: Callable[[SiteRequest, WindowInspectResult], Screen]) -> View:
    """Decorate a view so that it gets the window named in the query, or else the newest.

    Names are checked here, because the operations would put a mistyped address in the ledger.
    """

    def view(request: SiteRequest) -> Screen:
        known = {
            summary.window: summary for summary in reversed(window_list(request.workspace).windows)
        }
        if not known:
            return Screen("windows/none.html")
        window = window_inspect(
            request.workspace, request.choice("name", (*known,)) or next(iter(known))
        )
        screen = show(request, window)
        return Screen(screen.template, **screen.values, window=window, known=known)

    return view


@_of_a_window
def access(request: SiteRequest, window: WindowInspectResult) -> Screen:
    attempts = observe_attempts(request.workspace, window=window.window).attempts
    refusals = {(attempt.role, attempt.region): attempt.refused for attempt in attempts}
    return Screen("windows/access.html", refusals=refusals)


@_of_a_window
def as_role(request: SiteRequest, window: WindowInspectResult) -> Screen:
    roles = {role.role: role for role in window.roles}
    name = request.choice("role", (*roles,)) or next(iter(roles), None)
    rendered = window_render(request.workspace, window.window, role=name) if name else None
    return Screen("windows/role.html", role=roles.get(name or ""), rendered=rendered)


@_of_a_window
def ledger(request: SiteRequest, window: WindowInspectResult) -> Screen:
    workspace, name = request.workspace, window.window
    show = request.choice("show", ("refused",))
    since = request.number("since") if request.text("since") else None
    found = window_ledger(workspace, name, refused=bool(show), since_seq=since, limit=PAGE_SIZE)
    verified = window_verify(workspace, name) if request.text("verify") else None
    return Screen("windows/ledger.html", events=found.events[::-1], show=show, verified=verified)


@_of_a_window
def gate(request: SiteRequest, window: WindowInspectResult) -> Screen:
    activity = observe_gate_activity(request.workspace, window=window.window, limit=_MOST_CALLS)
    return Screen("windows/gate.html", activity=activity)
