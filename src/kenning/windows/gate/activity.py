"""`observe gate-activity`: what the gate saw, and what it could not see."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from kenning.model.gate import GateGrant, GateMode
from kenning.model.windows import HOST, NO_WINDOW, Role, Verdict, Window
from kenning.operation import operation
from kenning.store.view import View
from kenning.store.windows import LedgerEvent, events
from kenning.windows.acts import observing
from kenning.windows.gate.faults import GateFault, faults_since
from kenning.windows.gate.modes import mode_of
from kenning.windows.ledger import WindowVerifyResult, verify
from kenning.windows.observation import EVERY, latest, this_run
from kenning.workspace.workspace import Workspace

#: A `flagged` call was out of reach, and went ahead because the gate was only observing.
Outcome = Literal["passed", "denied", "flagged"]


class GateCall(NamedTuple):
    at: str
    #: Empty for the host, and None for a subagent that plays no role.
    role: str | None
    agent: str
    program: str
    tool: str
    kind: str
    target: str
    outcome: Outcome
    reason: str | None
    message: str


class RoleActivity(NamedTuple):
    role: str
    #: Every agent that has played the role.
    agents: list[str]
    policy: GateGrant | None
    passed: int
    denied: int
    flagged: int


class Unseen(NamedTuple):
    code: str
    times: int
    message: str


class Containment(NamedTuple):
    #: Whether every call that was out of reach was denied. None if there was no such call.
    held: bool | None
    #: Whether, besides, the gate enforces, the chain is whole, and nothing went unseen.
    claimable: bool


class ObserveGateActivityResult(NamedTuple):
    window: str
    mode: GateMode
    chain: WindowVerifyResult
    containment: Containment
    by_role: list[RoleActivity]
    unseen: list[Unseen]
    faults: list[GateFault]
    recent: list[GateCall]


def _who(call: GateCall) -> str:
    return "?" if call.role is None else call.role or "host"


def _text(activity: ObserveGateActivityResult) -> str:
    held = {
        True: "Every call that was out of reach was denied.",
        False: "A call that was out of reach went ahead.",
        None: "No call was out of reach, so no wall was tried.",
    }[activity.containment.held]
    claim = f"Containment {'can' if activity.containment.claimable else 'cannot'} be claimed."
    sections = {
        "Roles": [
            f"{role.role}: {role.passed} passed, {role.denied} denied, {role.flagged} flagged"
            f" ({', '.join(role.agents) or 'no agent yet'})"
            for role in activity.by_role
        ],
        "Ledger": activity.chain.problems,
        "Not seen": [f"{gap.message} ({gap.times})" for gap in activity.unseen],
        "Faults": [f"{fault.at}  {fault.cause}" for fault in activity.faults],
        "Latest calls": [
            f"{call.at[11:19]}  {call.outcome:<7}  {_who(call)}"
            f"  {call.tool} {call.target}" + (f"  ({call.reason})" if call.reason else "")
            for call in activity.recent
        ],
    }
    blocks = ("\n  ".join([title, *lines]) for title, lines in sections.items() if lines)
    return "\n\n".join([f"Window {activity.window}, mode {activity.mode}. {held} {claim}", *blocks])


@operation("observe gate-activity", "window", text=_text, effect="reads")
def observe_gate_activity(
    workspace: Workspace,
    *,
    window: str | None = None,
    role: str | None = None,
    kinds: Sequence[Outcome] = (),
    limit: int = 20,
) -> ObserveGateActivityResult:
    """Report the calls that the gate passed and denied in this run, and what it could not see.

    Args:
        window: A window's name, which a person may give in place of its host's handle.
        role: List only this role's calls.
        kinds: List only calls that were passed, denied, or flagged and let through.
        limit: How many of the latest calls to list.
    """
    with observing(workspace, "observe.gate", name=window) as act:
        if role is not None:
            act.partition.role(role)
        activity = activity_of(workspace, act.window)
        chosen = [
            call
            for call in activity.recent
            if role in (None, call.role) and (not kinds or call.outcome in kinds)
        ]
        return activity._replace(recent=latest(chosen, limit))


def activity_of(workspace: Workspace, window: Window) -> ObserveGateActivityResult:
    """Summarise the gate's activity, listing every call of the window's present run."""
    view = workspace.live
    start = this_run(view, window)
    ledger = events(view, window.id, types=["gate."], since=start.seq, limit=EVERY)
    unattributed = [
        event
        for event in events(view, NO_WINDOW, types=["gate.call"], limit=EVERY)
        if event.operation > start.operation and window.id in str(event.detail.get("windows"))
    ]
    in_order = sorted([*ledger, *unattributed], key=lambda event: event.operation)
    calls = [_call(event) for event in in_order if "tool" in event.detail]
    by_role = [_of_role(view, role, ledger, calls) for role in view.find(Role, window=window.id)]
    faults = faults_since(workspace.location, start.at)
    unseen = [gap for gap in _unseen(view, window, ledger, calls, by_role, faults) if gap.times]
    outcomes = {call.outcome for call in calls} - {"passed"}
    held = "flagged" not in outcomes if outcomes else None
    mode, chain = mode_of(view, window.id), verify(workspace, window)
    is_claimable = mode == "enforce" and chain.ok and held is not False and bool(calls)
    containment = Containment(held, is_claimable and not unseen)
    return ObserveGateActivityResult(
        window.name, mode, chain, containment, by_role, unseen, faults, calls
    )


def _call(event: LedgerEvent) -> GateCall:
    names = ("agent", "program", "tool", "kind", "target", "message")
    texts = {name: str(event.detail.get(name, "")) for name in names}
    outcome: Outcome = "flagged" if event.error else "passed"
    if event.detail.get("denied"):
        outcome = "denied"
    return GateCall(event.at, event.role, outcome=outcome, reason=event.error, **texts)


def _of_role(
    view: View, role: Role, ledger: Sequence[LedgerEvent], calls: Sequence[GateCall]
) -> RoleActivity:
    ties = (event for event in ledger if event.type == "gate.tie" and event.role == role.name)
    counts = Counter(call.outcome for call in calls if call.role == role.name)
    return RoleActivity(
        role.name,
        [str(event.detail["agent"]) for event in ties if not event.error],
        view.get(GateGrant, role.id),
        counts["passed"],
        counts["denied"],
        counts["flagged"],
    )


def _unseen(
    view: View,
    window: Window,
    ledger: Sequence[LedgerEvent],
    calls: Sequence[GateCall],
    roles: Sequence[RoleActivity],
    faults: Sequence[GateFault],
) -> Iterator[Unseen]:
    ran = [call for call in calls if call.outcome != "denied" and call.role != HOST]
    kinds = Counter(call.kind for call in ran if call.role)
    absent = [role.role for role in roles if not role.agents]
    yield Unseen(
        "role_never_seen",
        len(absent),
        f"No agent was seen to play {', '.join(absent)}. Either none has yet, or the gate isn't"
        " registered: see `kenning doctor`.",
    )
    yield Unseen(
        "unattributed_calls",
        sum(call.role is None for call in ran),
        "Subagents that played no role made calls, and no policy was applied to them.",
    )
    yield Unseen(
        "unattributed_verdicts",
        sum(verdict.agent is None for verdict in view.find(Verdict, window=window.id)),
        "The gate didn't see the judge's own agent submit a verdict.",
    )
    yield Unseen(
        "gate_off",
        sum(event.type == "gate.mode" and event.detail.get("mode") == "off" for event in ledger),
        "The gate was turned off, and recorded nothing meanwhile.",
    )
    yield Unseen(
        "unjudged_calls",
        sum(not fault.is_denied for fault in faults),
        "The gate failed while no window enforced, and the call went ahead.",
    )
    shell_limits = (
        "Commands ran. The gate read their words, but not what the programs opened, ran or reached."
    )
    if any(call.program == "codex" for call in ran):
        shell_limits += (
            " Codex also doesn't show what is typed into a process that is still running."
        )
    yield Unseen("shell", kinds["shell"], shell_limits)
    yield Unseen(
        "unknown_tools",
        kinds["unknown"],
        "Tools ran that the gate doesn't know. It checked what looked like paths and addresses.",
    )
    yield Unseen("web", kinds["web"], "The gate checked the address, but not where it redirects.")
