"""`observe gate-activity`: what the gate saw, and what it could not see."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from kenning.model.gate import GateGrant, GateMode, GateSetting
from kenning.model.windows import HOST, Role, Verdict, Window
from kenning.operation import operation
from kenning.store.view import View
from kenning.store.windows import LedgerEvent
from kenning.windows.acts import observing
from kenning.windows.gate.faults import GateFault, faults_since
from kenning.windows.gate.modes import mode_of
from kenning.windows.ledger import WindowVerifyResult, verified
from kenning.windows.observation import latest
from kenning.windows.replay import Replay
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
    #: Whether every call that was out of reach was denied. None if there was no such call,
    #: or if the ledger is damaged and may have lost one that went ahead.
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
        None: "No call was out of reach, so no wall was tried."
        if activity.chain.ok
        else "The ledger is damaged, so it can't show that the walls held.",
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
    replay = Replay(workspace.live, window.id)
    return activity_in(workspace, replay, verified(workspace, replay, window.name))


def activity_in(
    workspace: Workspace, replay: Replay, chain: WindowVerifyResult, seq: int | None = None
) -> ObserveGateActivityResult:
    """Do that for the run that an event belongs to, up to that event."""
    view, run = replay.view_at(seq), [step.event for step in replay.run_at(seq)]
    ledger = [event for event in run if event.type.startswith("gate.")]
    end = next((event for event in run if event.type == "window.close" and not event.error), None)
    if end is None and seq is not None and run:
        end = run[-1]
    strays = [
        event
        for event, _ in replay.strays
        if run and run[0].operation < event.operation
        if end is None or event.operation < end.operation
        if _is_this_windows(replay, event)
    ]
    in_order = sorted([*ledger, *strays], key=lambda event: event.operation)
    calls = [_call(event) for event in in_order if "tool" in event.detail]
    by_role = [_of_role(view, role, ledger, calls) for role in view.find(Role, "name")]
    faults = [
        fault
        for fault in faults_since(workspace.location, run[0].at if run else "")
        if end is None or fault.at <= end.at
    ]
    unseen = [gap for gap in _unseen(view, ledger, calls, by_role, faults) if gap.times]
    outcomes = {call.outcome for call in calls} - {"passed"}
    held = None
    if "flagged" in outcomes:
        held = False
    elif outcomes and chain.ok:
        held = True
    mode = mode_of(view, replay.window)
    is_claimable = mode == "enforce" and chain.ok and held is not False and bool(calls)
    containment = Containment(held, is_claimable and not unseen)
    return ObserveGateActivityResult(
        chain.window, mode, chain, containment, by_role, unseen, faults, calls
    )


def _is_this_windows(replay: Replay, stray: LedgerEvent) -> bool:
    """Whether a call of no role went ahead, or was denied for this window and not only another."""
    if not stray.detail.get("denied") or stray.detail.get("windows") == [replay.window]:
        return True
    if "enforced_by" in stray.detail:
        return replay.window in str(stray.detail["enforced_by"])
    # Where the event doesn't say, the window's own setting at the time does.
    earlier = (event.seq for event, _ in replay.steps if event.operation < stray.operation)
    setting = replay.view_at(max(earlier, default=0)).get(GateSetting, replay.window)
    return setting is not None and setting.mode == "enforce"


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
        [str(event.detail.get("agent", "?")) for event in ties if not event.error],
        view.get(GateGrant, role.id),
        counts["passed"],
        counts["denied"],
        counts["flagged"],
    )


def _unseen(
    view: View,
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
        sum(verdict.agent is None for verdict in view.find(Verdict)),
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
