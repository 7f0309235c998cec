"""`window assert`: test containment, by attempting real reads or reasoning from the partition."""

from typing import Literal, NamedTuple

from kenning.model.errors import WindowError
from kenning.model.windows import Role
from kenning.operation import operation
from kenning.windows.acts import acting, observing, recording
from kenning.windows.partition import OWN, Partition
from kenning.windows.regions import read_as
from kenning.windows.scopes import Regions
from kenning.workspace.workspace import Workspace


class AssertionGrounds(NamedTuple):
    #: True if the answer was derived from the partition alone, and no real read was tried.
    pure: bool
    #: The event of that attempt.
    seq: int | None = None


class Refusal(NamedTuple):
    code: str
    message: str
    hint: str | None


class ProbeResult(NamedTuple):
    role: str
    region: str
    holds: bool
    observed: Literal["read", "refused"]
    refusal: Refusal | None
    breach: bool
    evidence: AssertionGrounds


class Sides(NamedTuple):
    read: list[str]
    write: list[str]


class AssertScopeClosedResult(NamedTuple):
    holds: bool
    unexpected: Sides
    missing: Sides
    #: The regions that it reaches only over bridges.
    widened_by_grants: list[str]
    #: Those that it doesn't reach now, and may open a bridge to.
    may_widen_to: list[str]
    evidence: AssertionGrounds


class AssertDisjointResult(NamedTuple):
    holds: bool
    private_overlap: list[str]
    shared_reference: list[str]
    admitted: list[str]
    evidence: AssertionGrounds


class AssertAdmittedResult(NamedTuple):
    holds: bool
    handoff_regions: list[str]
    unadmitted_regions: list[str]
    evidence: AssertionGrounds


def _fails(
    result: ProbeResult | AssertScopeClosedResult | AssertDisjointResult | AssertAdmittedResult,
) -> bool:
    return not result.holds


@operation("window assert can-read", "window", fails=_fails, effect="adds", served="write")
def assert_can_read(workspace: Workspace, role: str, region: str) -> ProbeResult:
    """Really read a region as a role, and expect that to work. The text isn't returned.

    Args:
        role: The role.
        region: The region.
    """
    return _probe(workspace, "assert.can_read", role, region, expects_text=True)


@operation("window assert cannot-read", "window", fails=_fails, effect="adds", served="write")
def assert_cannot_read(workspace: Workspace, role: str, region: str) -> ProbeResult:
    """Really try to read a region as a role, and expect a refusal. Anything else is a breach.

    Args:
        role: The role.
        region: The region.
    """
    return _probe(workspace, "assert.cannot_read", role, region, expects_text=False)


def _probe(
    workspace: Workspace, type: str, role: str, region: str, *, expects_text: bool
) -> ProbeResult:
    with acting(workspace, type, region=region, host_only=True) as act:
        # A misspelt name would be refused too, and that must not pass for containment.
        act.partition.region(region)
        reader = _bound(act.partition, role)
        refusal = None
        with recording(
            workspace, act.window.id, "region.read", role=role, region=region
        ) as attempt:
            attempt.detail["probe"] = True
            try:
                read_as(attempt.partition, reader, region)
            except WindowError as error:
                refusal, attempt.error = Refusal(error.code, error.message, error.hint), error.code
            grounds = AssertionGrounds(False, attempt.seq)
        holds = expects_text == (refusal is None)
        act.detail |= {"role": role, "holds": holds}
        is_breach = not expects_text and not holds
        return ProbeResult(
            role, region, holds, "refused" if refusal else "read", refusal, is_breach, grounds
        )


def _bound(partition: Partition, name: str) -> Role:
    role = partition.role(name)
    if not role.is_bound:
        message = f"role {name} has ended, so it would be refused anything"
        raise WindowError("bad_argument", message, hint="Assert it of a role that is bound.")
    return role


@operation("window assert scope-closed", "window", fails=_fails, effect="reads", served="write")
def assert_scope_closed(
    workspace: Workspace, role: str, *, expected_read: Regions = (), expected_write: Regions = ()
) -> AssertScopeClosedResult:
    """Check that a role reaches exactly the regions that you expect.

    Args:
        role: The role.
        expected_read: All that it should be able to read.
        expected_write: All that it should be able to write.
    """
    with observing(workspace, "assert.scope_closed") as act:
        subject = _bound(act.partition, role)
        reads, writes = act.partition.reach(subject)
    unexpected = Sides(sorted(reads.keys() - expected_read), sorted(writes.keys() - expected_write))
    missing = Sides(
        sorted(set(expected_read) - set(reads)), sorted(set(expected_write) - set(writes))
    )
    widened = sorted(name for name, via in (reads | writes).items() if via != OWN)
    latent = sorted({access.region for access in subject.may_bridge}.difference(reads, writes))
    holds = not any((*unexpected, *missing))
    return AssertScopeClosedResult(
        holds, unexpected, missing, widened, latent, AssertionGrounds(True)
    )


@operation("window assert disjoint", "window", fails=_fails, effect="reads", served="write")
def assert_disjoint(workspace: Workspace, role_a: str, role_b: str) -> AssertDisjointResult:
    """Check that two roles can share nothing but read-only regions and declared handoffs.

    Args:
        role_a: One role.
        role_b: The other.
    """
    with observing(workspace, "assert.disjoint") as act:
        partition = act.partition
        roles = [partition.role(role_a), partition.role(role_b)]
        one, other = (reach.reads | reach.writes for reach in map(partition.greatest_reach, roles))
        common = one.keys() & other.keys()
        fixed = {name for name in common if partition.regions[name].policy.mutability == "readonly"}
        handoffs = {name for role in partition.roles.values() for name in partition.published(role)}
    private = common - fixed - handoffs
    shared = (sorted(private), sorted(fixed), sorted(common & handoffs))
    return AssertDisjointResult(not private, *shared, AssertionGrounds(True))


@operation("window assert admitted", "window", fails=_fails, effect="reads", served="write")
def assert_admitted(workspace: Workspace, from_role: str, to_role: str) -> AssertAdmittedResult:
    """Check that all that one role can take from another has come through the admit step.

    Args:
        from_role: The role that writes.
        to_role: The role that reads.
    """
    with observing(workspace, "assert.admitted") as act:
        partition = act.partition
        giver, taker = partition.role(from_role), partition.role(to_role)
        given = {*partition.greatest_reach(giver).writes, *partition.published(giver)}
        handoffs = sorted(given.intersection(partition.greatest_reach(taker).reads))
        unadmitted = [name for name in handoffs if not _is_admitted(partition, giver, name)]
    return AssertAdmittedResult(not unadmitted, handoffs, unadmitted, AssertionGrounds(True))


def _is_admitted(partition: Partition, giver: Role, name: str) -> bool:
    """Whether only `admit` feeds a region. A writable one is judged by its present entries."""
    if partition.regions[name].policy.mutability == "admitted":
        return True
    arrivals = {entry.arrival for entry in partition.entries(name)}
    return name in giver.exposes and arrivals == {"admitted"}
