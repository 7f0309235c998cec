"""Check the five rules that make a judge provably independent of the maker whom it judges."""

from collections.abc import Iterable
from typing import NamedTuple

from kenning.model.windows import Role
from kenning.operation import operation
from kenning.windows.acts import observing
from kenning.windows.criteria import regions_of
from kenning.windows.partition import Partition
from kenning.workspace.workspace import Workspace

IDENTITY = "R1.identity"
REMEDIES = {
    IDENTITY: "Have another role, which has had no hand in the output, submit the verdict.",
    "R2.control_flow": "Bind the judge outside the maker's line of parents.",
    "R3.distinct_root": "Move the judge to a region of its own.",
    "R4.exposure": "Move the judge, or declare those regions in the maker's `exposes`.",
    "R5.criterion": "Keep the criterion in a reference region.",
}


class WindowDisjointnessResult(NamedTuple):
    maker: str
    judge: str
    disjoint: bool
    rules: dict[str, bool]
    failed: list[str]
    reason: str | None


@operation("window disjointness", "window", effect="reads", served="write")
def window_disjointness(workspace: Workspace, maker: str, judge: str) -> WindowDisjointnessResult:
    """Check the five rules that one role must meet in order to judge another.

    Args:
        maker: The role whose work is to be judged.
        judge: The role that is to judge it.
    """
    with observing(workspace, "window.disjointness", host_only=False) as act:
        if act.actor and act.actor != judge:
            act.check_claim(maker)
        return disjointness(act.partition, act.partition.role(maker), act.partition.role(judge))


def disjointness(partition: Partition, maker: Role, judge: Role) -> WindowDisjointnessResult:
    """Apply the rules to all that each role could or did reach, even over closed bridges."""
    writes = set(partition.greatest_reach(maker).writes)
    published = partition.published(maker)
    overlap = partition.overheard(maker, judge)
    standard = (
        regions_of(partition, partition.criterion(maker.criterion)) if maker.criterion else []
    )
    is_related = maker in partition.ancestors(judge) or judge in partition.ancestors(maker)
    faults = [
        _identity_fault(maker, judge, published),
        "one of them runs the other" if is_related else None,
        f"both are bound to {maker.root}" if maker.root == judge.root else None,
        _naming("the judge can read what the maker doesn't expose", overlap),
        _naming("the maker can write its own criterion", writes.intersection(standard)),
    ]
    failed = {rule: fault for rule, fault in zip(REMEDIES, faults, strict=True) if fault}
    rules = {rule: rule not in failed for rule in REMEDIES}
    reason = "; ".join(f"{rule}: {fault}" for rule, fault in failed.items()) or None
    return WindowDisjointnessResult(maker.name, judge.name, not failed, rules, list(failed), reason)


def _identity_fault(maker: Role, judge: Role, published: Iterable[str]) -> str | None:
    if maker.name == judge.name:
        return "a role can't approve its own work"
    if not judge.is_bound:
        return "the judge is no longer bound"
    return _naming("the judge wrote part of the output", set(judge.written) & set(published))


def _naming(fault: str, regions: set[str]) -> str | None:
    return f"{fault} ({', '.join(sorted(regions))})" if regions else None
