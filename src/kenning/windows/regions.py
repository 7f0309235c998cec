"""Create, write, read and close regions. Each type of region is an overridable default policy."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, get_args

from kenning.model.entities import Citation
from kenning.model.errors import WindowError
from kenning.model.windows import Region, RegionEntry, RegionPolicy, RegionType, Role
from kenning.operation import CliOption, operation
from kenning.text.fences import CLOSE, OPEN, defuse, fenced
from kenning.windows import region_entries as entries
from kenning.windows.access import check_open, note_seen, way_to_read, way_to_write
from kenning.windows.acts import Act, acting, check_new, name_from
from kenning.windows.judged_files import work_to_judge
from kenning.windows.partition import Partition
from kenning.workspace.workspace import Workspace

#: In the order of rendering: what changes least comes first, so that a prompt cache keeps it.
POLICIES: dict[RegionType, RegionPolicy] = {
    "reference": RegionPolicy("readonly", "reject", None, False, True, True, False, "always"),
    "durable": RegionPolicy("writable", "lru", None, False, True, True, False, "auto"),
    "episodic": RegionPolicy("writable", "fifo", None, False, True, True, False, "auto"),
    "working": RegionPolicy("writable", "fifo", None, False, False, False, False, "auto"),
    "scratchpad": RegionPolicy("writable", "fifo", 2048, True, False, False, True, "auto"),
}

_POSITIONS_APART = 10
_DEEPEST = 16
_LONGEST_HISTORY = 100
_BETWEEN_ENTRIES = "\n\n"


def default_position(type: RegionType) -> int:
    return _POSITIONS_APART * list(POLICIES).index(type)


def policy_of(type: RegionType, overrides: str | Mapping[str, Any] | None) -> RegionPolicy:
    fields = _parsed(overrides) if isinstance(overrides, str) else overrides or {}
    for name, value in fields.items():
        if name not in RegionPolicy._fields:
            hint = f"There are: {', '.join(RegionPolicy._fields)}."
            raise WindowError("bad_argument", f"a policy has no field {name!r}", hint=hint)
        if wanted := _what_is_wanted(name, value):
            message = f"the policy's {name} can't be {value!r}"
            raise WindowError("bad_argument", message, hint=f"It takes {wanted}.")
    return POLICIES[type]._replace(**fields)


def _what_is_wanted(name: str, value: object) -> str | None:
    annotation = RegionPolicy.__annotations__[name]
    if annotation is bool:
        return None if isinstance(value, bool) else "true or false"
    if name == "token_budget":
        fits = value is None or (type(value) is int and 0 < value < 2**31)
        return None if fits else "a number above 0, or null"
    return None if value in get_args(annotation) else " or ".join(get_args(annotation))


def _parsed(text: str) -> Mapping[str, Any]:
    import yaml

    try:
        fields = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        hint = 'Give JSON or YAML, such as {"token_budget": 500}.'
        raise WindowError("bad_argument", "the policy is not a mapping", hint=hint)
    return fields


class RegionCreateResult(NamedTuple):
    region: str
    region_type: RegionType
    policy: RegionPolicy
    order: int


class RegionWriteResult(NamedTuple):
    entry_id: str
    tokens_written: int
    #: All that the region now holds.
    tokens: int
    evicted: list[str]
    via: str
    #: The tokens of the caller's next rendering that no prompt cache can serve because of this.
    cache_impact: int


class EntryShown(NamedTuple):
    entry_id: str
    region: str
    key: str | None
    #: Empty for the host.
    author: str
    tokens: int
    #: Where its text stands in `content`.
    start: int
    end: int
    came_from: str | None = None
    origin: str | None = None
    citations: tuple[Citation, ...] | None = None


class RegionReadResult(NamedTuple):
    region: str
    content: str
    entries: list[EntryShown]
    tokens: int
    via: str


class RegionCloseResult(NamedTuple):
    lifecycle: dict[str, str]
    bridges_revoked: list[str]


@operation("window region create", "window", effect="adds", served="write")
def region_create(
    workspace: Workspace,
    region: str | None = None,
    *,
    region_type: Annotated[RegionType, CliOption(also=("--type",))] = "working",
    label: str | None = None,
    parent: str | None = None,
    order: int | None = None,
    policy: Annotated[str | Mapping[str, Any] | None, CliOption(metavar="YAML", once=True)] = None,
) -> RegionCreateResult:
    """Add a region. The host does so before the seal, and a role only inside its own regions.

    Args:
        region: Its name. By default it is made from the label.
        region_type: Only the host writes a reference region. Working regions and scratchpads take
            no bridge, and a scratchpad is emptied at each tick.
        label: What it is for.
        parent: The region that it lies in.
        order: Its place in a rendering. The types have 0, 10, 20, 30 and 40.
        policy: Overrides any of mutability, eviction, token_budget, purge_on_close, bridgeable,
            versioned, reset_each_tick and cache.
    """
    region = name_from(label or "") if region is None else region
    with acting(workspace, "region.create", region=region) as act:
        rules = policy_of(region_type, policy)
        if role := act.role:
            rules = _within(act.partition, role, parent, rules)
        else:
            act.check_unsealed("add a region from outside")
        if parent is not None:
            _check_nesting(act.partition, parent)
        check_new("region", region, region in act.partition.regions)
        position = default_position(region_type) if order is None else order
        about = (label or region, region_type, rules, parent, position)
        act.put(Region(act.window.id, region, *about, act.seq, act.actor))
        act.detail |= {"region_type": region_type, "parent": parent}
        return RegionCreateResult(region, region_type, rules, position)


def _within(
    partition: Partition, role: Role, parent: str | None, rules: RegionPolicy
) -> RegionPolicy:
    """Check a role's new region: within its parent's budget, and not passing for the host's."""
    if parent is None or not role.descend or parent not in partition.own(role):
        raise WindowError(
            "isolation_violation",
            f"role {role.name} can add a region only inside its own",
            hint=f"Give {role.root} as the parent, if the role was bound with descend.",
        )
    way_to_write(partition, role, parent)
    if rules.mutability != "writable":
        message = "only the host can make a region that roles can't write"
        raise WindowError("policy_violation", message, hint="Use another type of region.")
    budgets = (rules.token_budget, partition.regions[parent].policy.token_budget)
    return rules._replace(token_budget=min(filter(None, budgets), default=None))


def _check_nesting(partition: Partition, parent: str) -> None:
    region = partition.region(parent)
    check_open(region)
    for _ in range(_DEEPEST - 1):
        if region.parent is None:
            return
        region = partition.regions[region.parent]
    message = f"regions can be nested only {_DEEPEST} deep"
    raise WindowError("nesting_violation", message, hint="Choose a parent higher up.")


@operation("window region write", "window", served="write")
def region_write(
    workspace: Workspace,
    region: str,
    data: Annotated[str, CliOption(takes_dash=True)],
    *,
    mode: Literal["append", "replace"] = "append",
    key: str | None = None,
    role: str | None = None,
) -> RegionWriteResult:
    """Add an entry to a region. One that can't fit is refused, and evicts nothing.

    Args:
        region: The region.
        data: The text.
        mode: replace empties the region first.
        key: Replace the entry that has this key, if there is one.
        role: Refuse the call unless the handle is this role's.
    """
    with acting(workspace, "region.write", region=region) as act:
        act.check_claim(role)
        via = way_to_write(act.partition, act.role, region)
        if not data.strip():
            raise WindowError("bad_argument", "there is no text to write", hint="Give it as data.")
        drafted = entries.draft(act, data, key or None)
        [entry], evicted = entries.place(act, region, [drafted], replace=mode == "replace")
        entries.check_total(act)
        gone = [entry.name for entry in evicted]
        act.detail |= {"entry": entry.name, "tokens": entry.tokens, "evicted": gone, "via": via}
        total = act.partition.regions[region].tokens
        return RegionWriteResult(
            entry.name, entry.tokens, total, gone, via, _tokens_from(act, region)
        )


def _tokens_from(act: Act, name: str) -> int:
    """Count the tokens that the caller reads in this region and in those rendered after it."""
    partition = act.partition
    reads = partition.reach_of(act.role).reads
    tops = [region for region in partition.regions.values() if region.parent not in reads]
    trees = [set(partition.subtree(top.name)) for top in tops if top.name in reads]
    start = next((place for place, tree in enumerate(trees) if name in tree), len(trees))
    behind = {member for tree in trees[start:] for member in tree if member in reads}
    return sum(partition.regions[member].tokens for member in behind)


def _read_text(read: RegionReadResult) -> str:
    return f"{OPEN}\n{defuse(fenced(read.content))}\n{CLOSE}"


@operation("window region read", "window", text=_read_text, effect="adds", served="write")
def region_read(
    workspace: Workspace,
    region: str,
    *,
    include_children: bool = False,
    keys: Annotated[Sequence[str], CliOption(flag="--key")] = (),
    history: bool = False,
    role: str | None = None,
) -> RegionReadResult:
    """Read a region that is within your reach.

    Args:
        region: The region.
        include_children: Also read the regions inside it that you reach.
        keys: Only the entries with these keys. To lru eviction, that is a use of them.
        history: Instead, the last 100 entries that a versioned region has evicted or replaced.
        role: Refuse the call unless the handle is this role's.
    """

    def is_work(act: Act) -> bool:
        return bool(act.role and region in work_to_judge(act.partition, act.role))

    with acting(workspace, "region.read", region=region, needs_files=is_work) as act:
        act.check_claim(role)
        via, by_region = read_as(
            act.partition, act.role, region, include_children=include_children, history=history
        )
        found = [entry for stored in by_region.values() for entry in stored]
        if keys:
            found = [entry for entry in found if entry.key in keys]
            for entry in found:
                act.put(entry._replace(used=act.seq))
        note_seen(act, by_region, is_whole=not (keys or history))
        read = shown(region, found, via)
        act.detail |= {"tokens": read.tokens, "via": via}
        return read


def read_as(
    partition: Partition,
    role: Role | None,
    region: str,
    *,
    include_children: bool = False,
    history: bool = False,
) -> tuple[str, dict[str, list[RegionEntry]]]:
    """Read a region as a role. Return the access route, and the entries by region."""
    via = way_to_read(partition, role, region)
    reads = partition.reach_of(role).reads
    tree = partition.subtree(region) if include_children else [region]
    source = _past if history else Partition.entries
    return via, {name: source(partition, name) for name in tree if name in reads}


def _past(partition: Partition, region: str) -> list[RegionEntry]:
    found = partition.view.find(
        RegionEntry,
        "number DESC",
        _LONGEST_HISTORY,
        window=partition.window.id,
        region=region,
        is_past=1,
    )
    return list(filter(partition.may_show, reversed(found)))


def shown(region: str, found: Sequence[RegionEntry], via: str) -> RegionReadResult:
    """Build a read's result. Each text appears once and verbatim, to cost the fewest tokens."""
    described, start = [], 0
    for entry in found:
        end = start + len(entry.text)
        about = (entry.name, entry.region, entry.key, entry.author, entry.tokens, start, end)
        described.append(EntryShown(*about, entry.came_from, entry.origin, entry.citations or None))
        start = end + len(_BETWEEN_ENTRIES)
    content = _BETWEEN_ENTRIES.join(entry.text for entry in found)
    return RegionReadResult(region, content, described, sum(entry.tokens for entry in found), via)


@operation("window region close", "window", served="write")
def region_close(workspace: Workspace, region: str, *, cascade: bool = False) -> RegionCloseResult:
    """End a region's writes and bridges, and purge it if its policy says so.

    The host closes any before the seal, and a role only those that it created.

    Args:
        region: The region.
        cascade: Close the regions inside it too.
    """
    with acting(workspace, "region.close", region=region) as act:
        partition = act.partition
        if act.role is None:
            act.check_unsealed("close a region from outside")
        way_to_read(partition, act.role, region)
        check_open(partition.regions[region])
        tree = [partition.regions[name] for name in partition.subtree(region)]
        closing = [inner for inner in tree if inner.status == "open"]
        if len(closing) > 1 and not cascade:
            message = f"region {region} has open regions inside it"
            raise WindowError("nesting_violation", message, hint="Close them too, with cascade.")
        lifecycle = {inner.name: _close(act, inner) for inner in closing}
        ends = [
            bridge
            for bridge in partition.bridges.values()
            if bridge.from_region in lifecycle or bridge.to_region in lifecycle
        ]
        for bridge in ends:
            act.drop(bridge)
        act.detail["lifecycle"] = lifecycle[region]
        return RegionCloseResult(lifecycle, [bridge.name for bridge in ends])


def _close(act: Act, region: Region) -> str:
    if act.actor and region.creator != act.actor:
        message = f"role {act.actor} didn't create all that it would close"
        raise WindowError("policy_violation", message, hint="Leave it open, or ask the host.")
    if owner := next((role for role in act.partition.bound if role.root == region.name), None):
        message = f"role {owner.name} is bound to region {region.name}"
        raise WindowError("policy_violation", message, hint="Unbind the role first.")
    if not region.policy.purge_on_close:
        act.put(region._replace(status="sealed"))
        return "sealed"
    for entry in act.view.find(RegionEntry, window=region.window, region=region.name):
        act.drop(entry)
    act.put(region._replace(status="purged", tokens=0, revision=region.revision + 1))
    return "purged"
