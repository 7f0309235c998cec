"""`observe isolation-level`: how far apart the roles can be shown to have been."""

from collections.abc import Iterator
from itertools import permutations
from typing import Literal, NamedTuple, get_args

from kenning.operation import operation
from kenning.windows.acts import observing
from kenning.windows.gate.activity import ObserveGateActivityResult, activity_of
from kenning.windows.partition import Partition
from kenning.workspace.workspace import Workspace

Level = Literal["L0", "L1", "L2", "L3"]


class Shortfall(NamedTuple):
    #: The level that it stands in the way of.
    level: Level
    message: str


class ObserveIsolationLevelResult(NamedTuple):
    declared: Level | None
    evidenced: Level
    #: Whether what is declared is evidenced.
    holds: bool | None
    shortfall: list[Shortfall]


@operation(
    "observe isolation-level", "window", fails=lambda found: found.holds is False, effect="reads"
)
def observe_isolation_level(
    workspace: Workspace, declared: Level | None = None, *, window: str | None = None
) -> ObserveIsolationLevelResult:
    """Say what level of isolation the ledger shows, and what stands in the way of the next.

    L0 is one shared context. At L1 each role has regions of its own. At L2 each was also played by
    an agent of its own. At L3 the gate also enforced, nothing went unseen, and roles read only
    what others published.

    Args:
        declared: The level that you mean to claim.
        window: A window's name, which a person may give in place of its host's handle.
    """
    with observing(workspace, "observe.isolation", name=window) as act:
        shortfall = list(_shortfalls(act.partition, activity_of(workspace, act.window)))
    levels: tuple[Level, ...] = get_args(Level)
    evidenced = levels[min((levels.index(gap.level) for gap in shortfall), default=4) - 1]
    return ObserveIsolationLevelResult(
        declared, evidenced, evidenced >= declared if declared else None, sorted(shortfall)
    )


def _shortfalls(partition: Partition, activity: ObserveGateActivityResult) -> Iterator[Shortfall]:
    roles = list(partition.roles.values())
    if len(roles) < 2:
        yield Shortfall("L1", "There are fewer than two roles.")
    for maker, reader in permutations(roles, 2):
        if maker.root in partition.greatest_reach(reader).reads:
            yield Shortfall("L1", f"{reader.name} can read {maker.root}, the root of {maker.name}.")
        elif shared := sorted(partition.overheard(maker, reader)):
            message = f"{reader.name} can read {', '.join(shared)}, which {maker.name} writes"
            yield Shortfall("L3", f"{message} but doesn't expose.")
    for gap in activity.unseen:
        yield Shortfall("L2" if gap.code == "role_never_seen" else "L3", gap.message)
    if activity.mode != "enforce":
        yield Shortfall("L3", f"The gate's mode is {activity.mode}.")
    if activity.containment.held is False:
        yield Shortfall("L3", "A call that was out of reach went ahead.")
    if not activity.chain.ok:
        yield Shortfall("L3", "The ledger has been changed or cut short.")
