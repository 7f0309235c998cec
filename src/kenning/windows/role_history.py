"""What each role of a window could reach and did read, worked out from the replayed ledger."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from kenning.model.windows import Bridge, Region, Role, Window
from kenning.store.windows import LedgerEvent
from kenning.windows.partition import Partition, Reach
from kenning.windows.replay import Replay, Written

#: The refusals that come from access control, and not from a budget or a typing mistake.
WALLS = ("isolation_violation", "policy_violation")


class RegionRead(NamedTuple):
    seq: int
    #: The host rendered it for the role, which didn't ask for it itself.
    by_host: bool


class RoleHistory:
    """One role's part in a run, up to some event. Each mapping is by region."""

    def __init__(self) -> None:
        #: Its reach after that event, and all that it had reached by then, with the latest route.
        self.now, self.ever = Reach({}, {}), Reach({}, {})
        #: The last event after which it was bound.
        self.last_bound = 0
        self.readings: dict[str, list[RegionRead]] = defaultdict(list)
        self.refused: Counter[str] = Counter()
        #: Where the host tried a read in its name, to check a wall.
        self.probed: set[str] = set()
        self.recalls = 0


def role_histories(replay: Replay, seq: int | None = None) -> dict[str, RoleHistory]:
    """Follow each role through the run that an event belongs to, up to that event."""
    histories: dict[str, RoleHistory] = defaultdict(RoleHistory)
    steps = replay.run_at(seq)
    view = replay.view_at(steps[0].event.seq if steps else 0)
    shapes: dict[tuple[str, str], object] = {}
    for event, written in steps:
        before = {role.name: role for role in view.find(Role)}
        view.apply(written)
        roles = view.find(Role)
        changed = {(part.kind, part.entity): _shape(part) for part in written}
        if any(shapes.get(key) != shape for key, shape in changed.items()):
            shapes |= changed
            partition = Partition(view, Window(replay.window, "", ""))
            for role in roles:
                history = histories[role.name]
                history.now = partition.reach(role)
                history.ever.reads.update(history.now.reads)
                history.ever.writes.update(history.now.writes)
        for role in roles:
            history = histories[role.name]
            if role.is_bound:
                history.last_bound = event.seq
            _note(history, event, role, before.get(role.name))
    return histories


def _shape(part: Written) -> object:
    """Give what bears on reach in a version, which is worked out again only when that changes."""
    match part.state:
        case Region(status=status):
            return status
        case Role() as role:
            return role.is_bound, role.root, role.descend
        case Bridge() as bridge:
            return bridge
    return None


def _note(history: RoleHistory, event: LedgerEvent, role: Role, before: Role | None) -> None:
    is_own = event.role == role.name
    if is_own and event.detail.get("probe"):
        if event.error:
            history.probed.add(event.region)
    elif event.error:
        if is_own and event.error in WALLS:
            history.refused[event.region] += 1
    else:
        if is_own and event.type == "memory.read":
            history.recalls += 1
        earlier = before.seen if before else ()
        newly_seen = (read.region for read in role.seen if read not in earlier)
        for region in {*newly_seen, *_regions_given(history, event, role)}:
            history.readings[region].append(RegionRead(event.seq, by_host=not is_own))


def _regions_given(history: RoleHistory, event: LedgerEvent, role: Role) -> Iterable[str]:
    """Name the regions whose text an event gave a role, even if it had seen that text before."""
    if event.type == "window.render":
        return history.now.reads if event.detail.get("viewer") == role.name else ()
    if event.role != role.name:
        return ()
    if event.type == "window.inspect":
        return history.now.reads
    if event.type == "region.read":
        return [event.region]
    if event.type in ("bridge.promote", "admit") and "from" in event.detail:
        return [str(event.detail["from"])]
    return ()
