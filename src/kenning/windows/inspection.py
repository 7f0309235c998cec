"""`window inspect`: show the host a whole window, with advisories, and a role its own part."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from kenning.model.windows import (
    Attestation,
    Region,
    RegionPolicy,
    RegionType,
    Role,
    TerminalState,
    Trigger,
    Verdict,
)
from kenning.operation import operation
from kenning.text.printable import one_line
from kenning.windows.access import note_seen, reads_work
from kenning.windows.acts import acting, observing
from kenning.windows.attestation import OBJECTIVE_LEVELS, EvidenceAttestResult, attested
from kenning.windows.bridges import BridgeResult, bridge_shown
from kenning.windows.criteria import CriterionResult, pinned
from kenning.windows.disjointness import disjointness
from kenning.windows.harnesses import HarnessCreateResult, profile
from kenning.windows.lifecycle import run_id
from kenning.windows.partition import Partition
from kenning.windows.prompts import WindowPromptResult, prompt_shown
from kenning.windows.region_rendering import CachePlan, render
from kenning.windows.regions import shown
from kenning.windows.ticks import Cost, cost_of
from kenning.windows.verdicts import VerdictSubmitResult, policy_for, verdict_shown, verdicts_on
from kenning.workspace.workspace import Workspace

_PRESSURE = 0.9
_STALLED_TICKS = 3
_MOST_EVIDENCE = 50
_LONGEST_REASON = 200


class Advisory(NamedTuple):
    code: str
    #: The name of the region, role or other part that it is about.
    subject: str
    message: str


def advisories(partition: Partition) -> list[Advisory]:
    """List what is allowed in a window, but is still worth a second look."""
    found = [*_on_regions(partition), *_on_parts(partition)]
    for role in partition.roles.values():
        remarks = (*_on_progress(partition, role), *_on_verification(partition, role))
        found += [Advisory(code, role.name, message) for code, message in remarks]
    return found


def _on_regions(partition: Partition) -> Iterator[Advisory]:
    window, regions = partition.window, partition.regions.values()
    total = sum(region.tokens for region in regions)
    if window.total_budget and total >= _PRESSURE * window.total_budget:
        message = f"It holds {total} of its {window.total_budget} tokens."
        yield Advisory("window.pressure", window.name, message)
    seen = {read.region for role in partition.roles.values() for read in role.seen}
    for region in regions:
        budget = region.policy.token_budget
        if budget and region.tokens >= _PRESSURE * budget:
            message = f"It holds {region.tokens} of its {budget} tokens."
            yield Advisory("budget.pressure", region.name, message)
        if window.tick and region.tokens and region.name not in seen:
            yield Advisory("region.unread", region.name, "It holds text that no role has read.")


def _on_parts(partition: Partition) -> Iterator[Advisory]:
    for bridge in partition.bridges.values():
        # Those that binding builds are part of the formation, and are meant to stand.
        if bridge.expires_at_tick is None and bridge.holder is None:
            message = f"The bridge to {bridge.to_region} never expires. Give it ttl_ticks."
            yield Advisory("bridge.unbounded", bridge.name, message)
    for harness in partition.harnesses.values():
        if harness.architecture != "solo" and harness.verification_policy != "disjoint":
            message = "It accepts ticks from a judge who isn't provably disjoint."
            yield Advisory("harness.judge_unhardened", harness.name, message)
    used = {role.criterion for role in partition.roles.values()}
    for criterion in partition.criteria.values():
        if pinned(partition, criterion).drifted:
            yield Advisory("criterion.drift", criterion.name, "It changed after it was pinned.")
        if partition.roles and criterion.name not in used:
            message = "No role is judged by it. Give criterion_id when binding the maker."
            yield Advisory("criterion.unused", criterion.name, message)


def _on_progress(partition: Partition, role: Role) -> Iterator[tuple[str, str]]:
    if role.is_bound and role.ticks_since_accepted >= _STALLED_TICKS:
        yield "loop.stalled", f"It has taken {role.ticks_since_accepted} ticks without a pass."
    if not role.is_bound and role.terminal_state is None:
        yield "loop.unnamed_terminal", "It ended without saying how."
    if role.prompt and (version := partition.prompt(role.prompt).revision) != role.prompt_version:
        message = f"It was bound with version {role.prompt_version} of a prompt now at {version}."
        yield "prompt.version_drift", message
    if role.undeclared_calls:
        message = f"It made {role.undeclared_calls} call(s) of skills that its harness lacks."
        yield "harness.undeclared_calls", message
    if role.is_bound and (wasted := _out_of_order(partition, role)):
        yield "cache.ordering", f"{wasted} tokens are rendered behind a region that changes more."


def _out_of_order(partition: Partition, role: Role) -> int:
    """Count read-only tokens that are rendered after writable ones, and reprocessed with them."""
    wasted, is_behind = 0, False
    for segment in render(partition, role).segments:
        is_fixed = partition.regions[segment.region].policy.mutability == "readonly"
        if is_fixed and is_behind:
            wasted += segment.tokens
        is_behind |= not is_fixed
    return wasted


def _on_verification(partition: Partition, role: Role) -> Iterator[tuple[str, str]]:
    harness, level = partition.harness_of(role), role.verification_level
    if level is None and role.exposes and role.is_bound:
        yield "verification.undeclared", "It doesn't say at which level its work is verified."
    is_unchecked = harness is None or harness.evidence_policy == "none"
    if level in OBJECTIVE_LEVELS and is_unchecked:
        yield "verification.overclaimed", f"It claims level {level}, and needs no evidence."
    if policy_for(partition, role) == "declared":
        yield "verification.self_approving", "Its ticks pass on its own word, short of success."
    if any(verdict.agent is None for verdict in verdicts_on(partition, role)):
        yield "verdict.unattributed", "The gate didn't see who submitted a verdict on it."
    writes = partition.greatest_reach(role).writes
    if role.exposes and writes.keys() <= set(partition.published(role)):
        yield "partition.vacuous_exposure", "It exposes all that it writes, so nothing is private."
    if not role.is_bound:
        return
    for judge in filter(None, map(partition.roles.get, role.judges)):
        if judge.is_bound and (reason := disjointness(partition, role, judge).reason):
            yield "harness.judge_unhardened", f"Its judge {judge.name} fails {reason}."


class RegionShown(NamedTuple):
    region: str
    label: str
    region_type: RegionType
    policy: RegionPolicy
    parent: str | None
    order: int
    status: str
    tokens: int
    content: str | None = None


class RoleShown(NamedTuple):
    role: str
    region: str
    status: str
    terminal_state: TerminalState | None
    reads: list[str]
    writes: list[str]
    exposes: tuple[str, ...]
    may_bridge: list[str]
    memory: list[str]
    judges: tuple[str, ...]
    goal: str | None
    trigger: Trigger
    iteration: int
    max_iterations: int | None
    verification_level: int | None
    prompt_id: str | None
    harness_id: str | None
    criterion_id: str | None
    parent: str | None
    agent: str | None
    ledger: Cost


class WindowInspectResult(NamedTuple):
    window: str
    run_id: str
    status: str
    tick: int
    regions: list[RegionShown]
    roles: list[RoleShown]
    bridges: list[BridgeResult]
    prompts: list[WindowPromptResult]
    harnesses: list[HarnessCreateResult]
    criteria: list[CriterionResult]
    #: The latest.
    evidence: list[EvidenceAttestResult]
    verdicts: list[VerdictSubmitResult]
    cache: CachePlan
    advisories: list[Advisory]


def _access_letters(role: RoleShown, region: str) -> str:
    if region in role.reads:
        return "rw" if region in role.writes else "r"
    return "w" if region in role.writes else "-"


def _text(found: WindowInspectResult) -> str:
    """The access matrix, and then what needs attention."""
    header = ["region", "type", "tokens", *(role.role for role in found.roles)]
    rows = [header]
    for region in found.regions:
        access = (_access_letters(role, region.region) for role in found.roles)
        rows.append([region.region, region.region_type, str(region.tokens), *access])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [f"{found.window}: {found.status}, tick {found.tick}"]
    lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    for role in found.roles:
        lines.append(
            f"{role.role}: {role.terminal_state or role.status}, {role.ledger.ticks} tick(s)"
        )
    for verdict in found.verdicts:
        said = f"{verdict.judge} {'passed' if verdict.passed else 'failed'} {verdict.maker}"
        if not verdict.current:
            said += ", lapsed"
        if verdict.changed_files:
            said += f" (changed: {', '.join(verdict.changed_files)})"
        if not verdict.attributed:
            said += ", unattributed"
        lines.append(f"{said}. {one_line(verdict.reason or '', _LONGEST_REASON)}")
    lines += [
        f"{advisory.code} ({advisory.subject}): {advisory.message}" for advisory in found.advisories
    ]
    lines += [
        f"\n[{region.region}]\n{region.content}" for region in found.regions if region.content
    ]
    return "\n".join(lines)


@operation("window inspect", "window", text=_text, effect="adds", served="write")
def window_inspect(
    workspace: Workspace, window: str | None = None, *, include_content: bool = False
) -> WindowInspectResult:
    """Show who reaches what, with verdicts and advisories. A role sees only its own part.

    Args:
        window: Its name, with which a person at a terminal needs no handle.
        include_content: Also give the text of the regions that you can read. It takes a handle.
    """
    with observing(workspace, "window.inspect", name=window, host_only=False) as act:
        if not include_content:
            return inspect(act.partition, act.role)
    with acting(workspace, "window.inspect", needs_files=reads_work) as act:
        readable = list(act.partition.reach_of(act.role).reads)
        note_seen(act, readable)
        act.detail["regions"] = readable
        return inspect(act.partition, act.role, readable)


def inspect(
    partition: Partition, viewer: Role | None, opened: Collection[str] = ()
) -> WindowInspectResult:
    """Describe a window as `viewer` may see it, with the text of the `opened` regions."""
    window, view = partition.window, partition.view
    roles = [viewer] if viewer else list(partition.roles.values())
    reads, writes = partition.reach_of(viewer)
    visible = reads | writes if viewer else partition.regions
    about = {"role": viewer.name} if viewer else {}
    evidence = view.find(Attestation, "version DESC", _MOST_EVIDENCE, 0, window=window.id, **about)
    verdicts = view.find(Verdict, "seq", window=window.id)
    prompts, harnesses = partition.prompts.values(), partition.harnesses.values()
    bridges, criteria = partition.bridges.values(), partition.criteria.values()
    ways = {*reads.values(), *writes.values()}
    return WindowInspectResult(
        window.name,
        run_id(window),
        window.status,
        window.tick,
        [
            _region(partition, region, is_opened=region.name in opened)
            for region in partition.regions.values()
            if region.name in visible
        ],
        [_role(partition, role) for role in roles],
        [bridge_shown(bridge) for bridge in bridges if not viewer or bridge.name in ways],
        [prompt_shown(prompt) for prompt in prompts if not viewer or prompt.name == viewer.prompt],
        [profile(harness) for harness in harnesses if not viewer or harness.name == viewer.harness],
        [
            pinned(partition, criterion)
            for criterion in criteria
            if not viewer or criterion.region in reads
        ],
        [attested(attestation) for attestation in reversed(evidence)],
        [
            verdict_shown(partition, verdict)
            for verdict in verdicts
            if not viewer or viewer.name in (verdict.maker, verdict.judge)
        ],
        render(partition, viewer).cache,
        [] if viewer else advisories(partition),
    )


def _region(partition: Partition, region: Region, *, is_opened: bool) -> RegionShown:
    content = shown(region.name, partition.entries(region.name), "").content if is_opened else None
    about = (region.name, region.label, region.type, region.policy, region.parent, region.position)
    return RegionShown(*about, region.status, region.tokens, content)


def _role(partition: Partition, role: Role) -> RoleShown:
    reads, writes = partition.reach(role)
    return RoleShown(
        role.name,
        role.root,
        role.status,
        role.terminal_state,
        sorted(reads),
        sorted(writes),
        role.exposes,
        [":".join(access) for access in role.may_bridge],
        [":".join(filter(None, grant)) for grant in role.memory],
        role.judges,
        role.goal,
        role.trigger_kind,
        role.iteration,
        role.max_iterations,
        role.verification_level,
        role.prompt,
        role.harness,
        role.criterion,
        role.parent,
        role.agent,
        cost_of(role),
    )
