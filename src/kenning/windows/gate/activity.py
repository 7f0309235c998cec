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
    #: Each that has played it.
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
            f"{each.role}: {each.passed} passed, {each.denied} denied, {each.flagged} flagged"
            f" ({', '.join(each.agents) or 'no agent yet'})"
            for each in activity.by_role
        ],
        "Ledger": activity.chain.problems,
        "Not seen": [f"{each.message} ({each.times})" for each in activity.unseen],
        "Faults": [f"{each.at}  {each.cause}" for each in activity.faults],
        "Latest calls": [
            f"{each.at[11:19]}  {each.outcome:<7}  {_who(each)}"
            f"  {each.tool} {each.target}" + f"  ({each.reason})" * bool(each.reason)
            for each in activity.recent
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
    """With every call of the window's present run."""
    view = workspace.live
    start = this_run(view, window)
    ledger = events(view, window.id, types=["gate."], since=start.seq, limit=EVERY)
    strangers = [
        each
        for each in events(view, NO_WINDOW, types=["gate.call"], limit=EVERY)
        if each.operation > start.operation and window.id in str(each.detail.get("windows"))
    ]
    in_order = sorted([*ledger, *strangers], key=lambda event: event.operation)
    calls = [_call(each) for each in in_order if "tool" in each.detail]
    by_role = [_of_role(view, each, ledger, calls) for each in view.find(Role, window=window.id)]
    faults = faults_since(workspace.location, start.at)
    unseen = [each for each in _unseen(view, window, ledger, calls, by_role, faults) if each.times]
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
    agent, program, tool, kind, target, message = (str(event.detail.get(n, "")) for n in names)
    outcome: Outcome = "flagged" if event.error else "passed"
    if event.detail.get("denied"):
        outcome = "denied"
    return GateCall(
        event.at, event.role, agent, program, tool, kind, target, outcome, event.error, message
    )


def _of_role(
    view: View, role: Role, ledger: Sequence[LedgerEvent], calls: Sequence[GateCall]
) -> RoleActivity:
    ties = (each for each in ledger if each.type == "gate.tie" and each.role == role.name)
    counts = Counter(call.outcome for call in calls if call.role == role.name)
    return RoleActivity(
        role.name,
        [str(each.detail["agent"]) for each in ties if not each.error],
        view.get(GateGrant, role.id),
        *(counts["passed"], counts["denied"], counts["flagged"]),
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
    absent = [each.role for each in roles if not each.agents]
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
        sum(each.agent is None for each in view.find(Verdict, window=window.id)),
        "The gate didn't see the judge's own agent submit a verdict.",
    )
    yield Unseen(
        "gate_off",
        sum(each.type == "gate.mode" and each.detail.get("mode") == "off" for each in ledger),
        "The gate was turned off, and recorded nothing meanwhile.",
    )
    yield Unseen(
        "unjudged_calls",
        sum(not each.is_denied for each in faults),
        "The gate failed while no window enforced, and the call went ahead.",
    )
    typing = " Codex also doesn't show what is typed into a process that is still running."
    yield Unseen(
        "shell",
        kinds["shell"],
        "Commands ran. The gate read their words, but not what the programs opened, ran or reached."
        + typing * any(call.program == "codex" for call in ran),
    )
    yield Unseen(
        "unknown_tools",
        kinds["unknown"],
        "Tools ran that the gate doesn't know. It checked what looked like paths and addresses.",
    )
    yield Unseen("web", kinds["web"], "The gate checked the address, but not where it redirects.")
