"""End a role's iteration, and end the role."""

from typing import NamedTuple

from kenning.model.errors import WindowError
from kenning.model.windows import HOST, Role, TerminalState, Verdict
from kenning.operation import operation
from kenning.windows import region_entries
from kenning.windows.access import check_running
from kenning.windows.acts import Act, acting
from kenning.windows.attestation import spend_evidence
from kenning.windows.criteria import output_hash, standard_for
from kenning.windows.disjointness import IDENTITY, REMEDIES
from kenning.windows.judged_files import as_they_stand
from kenning.windows.partition import Partition
from kenning.windows.region_rendering import CachePlan, keep_baseline, render
from kenning.windows.verdicts import (
    VerdictSubmitResult,
    check_files_unchanged,
    earned,
    passing,
    policy_for,
    verdict_shown,
    verdicts_on,
)
from kenning.workspace.workspace import Workspace


class Verification(NamedTuple):
    accepted: bool
    #: Who passed it. Under a `declared` harness there may be nobody.
    verified_by: str | None
    verdicts: list[VerdictSubmitResult]


class Cost(NamedTuple):
    """A role's token use over its whole life, counting one rendering for each tick."""

    ticks: int
    accepted: int
    tokens_rendered: int
    tokens_reprocessed: int
    tokens_per_accepted: int | None


class ScopeTickResult(NamedTuple):
    role: str
    iteration: int
    status: str
    cache: CachePlan
    reset_regions: list[str]
    expired_bridges: list[str]
    verification: Verification
    ledger: Cost


class ScopeUnbindResult(NamedTuple):
    role: str
    terminal_state: TerminalState | None
    ledger: Cost
    verdict: VerdictSubmitResult | None = None


@operation("window scope tick", "window", served="write")
def scope_tick(
    workspace: Workspace,
    *,
    note: str | None = None,
    verified: bool = False,
    verified_by: str | None = None,
    evidence_id: str | None = None,
    role: str | None = None,
) -> ScopeTickResult:
    """End one iteration of your role: its scratchpads are emptied, and its bridges age.

    Args:
        note: A line for the ledger.
        verified: Claim that your published output has passed. A judge must have submitted that.
        verified_by: The judge whose verdict you mean, if there are several.
        evidence_id: The evidence for it, where the harness wants some.
        role: Refuse the call unless the handle is this role's.
    """

    def needs_files(act: Act) -> bool:
        return bool(act.role and (verified or verdicts_on(act.partition, act.role)))

    with acting(workspace, "scope.tick", needs_files=needs_files) as act:
        act.check_claim(role)
        return tick(act, note, verified, verified_by, evidence_id)


def tick(
    act: Act, note: str | None, verified: bool, verified_by: str | None, evidence_id: str | None
) -> ScopeTickResult:
    """End an iteration of the act's role."""
    partition, ticking = act.partition, act.as_role()
    _check_may_tick(partition, ticking)
    standard_for(partition, ticking)
    verdicts = [verdict_shown(partition, verdict) for verdict in verdicts_on(partition, ticking)]
    verdict = _accept(act, ticking, verified_by, evidence_id) if verified else None
    rendered = render(partition, ticking)
    keep_baseline(act, _after_tick(partition, ticking, rendered.cache, verified), rendered)
    act.put(act.window._replace(tick=act.window.tick + 1))
    ticked = act.as_role()
    reset, expired = _reset_regions(act, ticked), _expire_bridges(act, ticked)
    _restart_children(act, ticked)
    judge = verdict.judge if verdict else None
    act.detail |= {"iteration": ticked.iteration, "accepted": verified, "verified_by": judge}
    act.detail |= {"note": note, "evidence": evidence_id, "expired": expired}
    return ScopeTickResult(
        ticked.name,
        ticked.iteration,
        ticked.status,
        rendered.cache,
        reset,
        expired,
        Verification(verified, judge, verdicts),
        cost_of(ticked),
    )


def _check_may_tick(partition: Partition, role: Role) -> None:
    check_running(role)
    window, harness = partition.window, partition.harness_of(role)
    caps = [(f"window {window.name}", window.tick, window.max_total_iterations)]
    if harness:
        spent = sum(
            other.ticks for other in partition.roles.values() if other.harness == harness.name
        )
        caps.append((f"harness {harness.name}", spent, harness.iteration_budget))
    for owner, spent, cap in caps:
        if cap is not None and spent >= cap:
            raise WindowError(
                "loop_exhausted",
                f"{owner} allows {cap} iterations, and all have been used",
                hint="End the role with `scope unbind`, as exhausted.",
            )


def _accept(act: Act, role: Role, judge: str | None, evidence_id: str | None) -> Verdict | None:
    partition = act.partition
    needs_judge = policy_for(partition, role) != "declared"
    if needs_judge and judge == role.name:
        raise WindowError(
            "disjointness_violation",
            f"role {role.name} can't approve its own work",
            hint=REMEDIES[IDENTITY],
            details={"failed": [IDENTITY]},
        )
    standing = passing(partition, role)
    if needs_judge and not standing and verdicts_on(partition, role):
        if evidence_id:  # it must be taken again before the judge reads, so its faults come first
            spend_evidence(act, role, evidence_id)
        check_files_unchanged(partition, verdicts_on(partition, role))
        raise WindowError(
            "verdict_violation",
            f"the output or the criterion of {role.name} has changed since it was judged",
            hint="Have the judge read it again, and submit a new verdict.",
        )
    found = [
        verdict for verdict in standing if judge in (None, verdict.judge) and not verdict.is_used
    ]
    if not found and (needs_judge or judge not in (None, role.name)):
        named = (verdict for verdict in verdicts_on(partition, role) if verdict.judge == judge)
        check_files_unchanged(partition, named)
        raise WindowError(
            "harness_violation",
            f"there is no new verdict on {role.name} from {judge or 'any judge'},"
            " and a role can't vouch for itself",
            hint=f'The judge itself must call context_verdict_submit(maker="{role.name}",'
            ' verdict="pass"), with its own handle.',
        )
    spend_evidence(act, role, evidence_id)
    for verdict in found:
        act.put(verdict._replace(is_used=True))
    return max(found, key=lambda verdict: verdict.is_earned, default=None)


def _after_tick(partition: Partition, role: Role, cache: CachePlan, is_accepted: bool) -> Role:
    iteration = role.iteration + 1
    return role._replace(
        status="exhausted" if iteration == role.max_iterations else role.status,
        iteration=iteration,
        ticks=role.ticks + 1,
        accepted_ticks=role.accepted_ticks + is_accepted,
        ticks_since_accepted=0 if is_accepted else role.ticks_since_accepted + 1,
        tokens_rendered=role.tokens_rendered + cache.cached_tokens + cache.reprocessed_tokens,
        tokens_reprocessed=role.tokens_reprocessed + cache.reprocessed_tokens,
        accepted_hash=output_hash(partition, role) if is_accepted else role.accepted_hash,
        accepted_files=as_they_stand(partition, role) if is_accepted else role.accepted_files,
    )


def _reset_regions(act: Act, role: Role) -> list[str]:
    """Empty a role's per-tick regions, except those of roles that are bound inside them."""
    partition = act.partition
    own = partition.own(role)
    inner = (other for other in partition.bound if other.root in own and other.root != role.root)
    theirs = {name for other in inner for name in partition.own(other)}
    regions = (partition.regions[name] for name in own if name not in theirs)
    per_tick = (region for region in regions if region.policy.reset_each_tick)
    names = [region.name for region in per_tick if region.status == "open"]
    for name in names:
        region_entries.empty(act, name)
    return names


def _expire_bridges(act: Act, role: Role) -> list[str]:
    clocks = {HOST: act.window.tick, role.name: role.ticks}
    expired = [
        bridge
        for bridge in act.partition.bridges.values()
        if bridge.expires_at_tick and clocks.get(bridge.opened_by, 0) >= bridge.expires_at_tick
    ]
    for bridge in expired:
        act.drop(bridge)
    return [bridge.name for bridge in expired]


def _restart_children(act: Act, role: Role) -> None:
    """Reset the children's iteration counts: their caps are per iteration of the parent."""
    for child in act.partition.bound:
        if role.status == "bound" and child.parent == role.name:
            act.put(child._replace(iteration=0, status="bound"))


def cost_of(role: Role) -> Cost:
    per_accepted = role.tokens_reprocessed // role.accepted_ticks if role.accepted_ticks else None
    return Cost(
        role.ticks, role.accepted_ticks, role.tokens_rendered, role.tokens_reprocessed, per_accepted
    )


@operation("window scope unbind", "window", served="write")
def scope_unbind(
    workspace: Workspace, role: str | None = None, *, terminal_state: TerminalState | None = None
) -> ScopeUnbindResult:
    """End a role, which revokes its handle and its bridges. Success is refused unless it is earned.

    Args:
        role: The host must name it. A role ends only itself.
        terminal_state: How it ended. success needs a tick that was accepted on the verdict of a
            disjoint judge, and an output and files that haven't changed since.
    """
    is_success = terminal_state == "success"
    with acting(workspace, "scope.unbind", needs_files=lambda _: is_success) as act:
        partition, ending = act.partition, act.subject(role)
        if ending is None or not ending.is_bound:
            message = f"role {role} has ended already" if ending else "no role is named"
            raise WindowError("bad_argument", message, hint="Name a role that is bound.")
        if children := [child.name for child in partition.bound if child.parent == ending.name]:
            message = f"role {ending.name} still runs {', '.join(children)}"
            raise WindowError("nesting_violation", message, hint="End those first.")
        verdict = earned(partition, ending) if is_success else None
        for bridge in list(partition.bridges.values()):
            if bridge.holder == ending.name:
                act.drop(bridge)
        act.put(ending._replace(status="ended", terminal_state=terminal_state))
        act.revoke_handles(ending.name)
        act.detail |= {"role": ending.name, "terminal_state": terminal_state}
        shown = verdict_shown(partition, verdict) if verdict else None
        return ScopeUnbindResult(ending.name, terminal_state, cost_of(ending), shown)
