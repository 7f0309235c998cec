"""A window's regions, roles and bridges, and how far each role reaches."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeVar

from kenning.model.errors import WindowCode, WindowError
from kenning.model.windows import (
    Bridge,
    Criterion,
    Harness,
    Region,
    RegionAccess,
    RegionEntry,
    Role,
    Window,
    WindowPrompt,
)
from kenning.store.redactions import still_shows
from kenning.store.view import View
from kenning.windows.project_files import ProjectFiles

Named = TypeVar("Named", Region, Role, Bridge, WindowPrompt, Harness, Criterion)

OWN = "scope"


class Reach(NamedTuple):
    """The regions that a role reads and writes, each with its route: `OWN` or a bridge's name."""

    reads: dict[str, str]
    writes: dict[str, str]


class Partition:
    """A window's parts, loaded by kind when first needed. None of them grows with the ledger."""

    def __init__(self, view: View, window: Window, files: ProjectFiles | None = None) -> None:
        self.view = view
        self.window = window
        #: The caller's checkout, unless there is none or it is on another machine.
        self.files = files

    def _load(self, kind: type[Named]) -> dict[str, Named]:
        return {part.name: part for part in self.view.find(kind, "name", window=self.window.id)}

    @cached_property
    def regions(self) -> dict[str, Region]:
        found = self.view.find(Region, "position, number", window=self.window.id)
        return {region.name: region for region in found}

    @cached_property
    def roles(self) -> dict[str, Role]:
        return self._load(Role)

    @cached_property
    def bridges(self) -> dict[str, Bridge]:
        return self._load(Bridge)

    @cached_property
    def prompts(self) -> dict[str, WindowPrompt]:
        return self._load(WindowPrompt)

    @cached_property
    def harnesses(self) -> dict[str, Harness]:
        return self._load(Harness)

    @cached_property
    def criteria(self) -> dict[str, Criterion]:
        return self._load(Criterion)

    def region(self, name: str) -> Region:
        return _found(self.regions, name, "unknown_region", "`window inspect` lists yours.")

    def role(self, name: str) -> Role:
        return _found(self.roles, name, "unknown_role", "The host makes one with `scope bind`.")

    def bridge(self, name: str) -> Bridge:
        return _found(self.bridges, name, "unknown_bridge", "It may have expired or been closed.")

    def prompt(self, name: str) -> WindowPrompt:
        return _found(self.prompts, name, "unknown_prompt", "Make one with `prompt create`.")

    def harness(self, name: str) -> Harness:
        return _found(self.harnesses, name, "unknown_harness", "Make one with `harness create`.")

    def criterion(self, name: str) -> Criterion:
        return _found(self.criteria, name, "unknown_criterion", "Make one with `criterion pin`.")

    def harness_of(self, role: Role) -> Harness | None:
        return self.harness(role.harness) if role.harness else None

    @property
    def bound(self) -> list[Role]:
        return [role for role in self.roles.values() if role.is_bound]

    def stored(self, region: str) -> list[RegionEntry]:
        return self.view.find(
            RegionEntry, "position", window=self.window.id, region=region, is_past=0
        )

    def entries(self, region: str) -> list[RegionEntry]:
        return [entry for entry in self.stored(region) if self.may_show(entry)]

    def may_show(self, entry: RegionEntry) -> bool:
        """Apply the visibility rule to a recalled entry, so that forgetting reaches it too."""
        kind, _, entity = (entry.origin or "").partition(":")
        return entry.origin is None or still_shows(self.view, kind, entity, entry.text)

    def subtree(self, name: str, *, bridged: bool = False) -> Iterator[str]:
        """Yield a region and its descendants. `bridged` skips branches that are unbridgeable."""
        yield name
        for child in self.regions.values():
            if child.parent == name and (child.policy.bridgeable or not bridged):
                yield from self.subtree(child.name, bridged=bridged)

    def own(self, role: Role) -> list[str]:
        return list(self.subtree(role.root)) if role.descend else [role.root]

    def ancestors(self, role: Role) -> list[Role]:
        parent = self.roles.get(role.parent or "")
        return [parent, *self.ancestors(parent)] if parent else []

    def reach(self, role: Role) -> Reach:
        """What a role can read and write now."""
        own = self.own(role) if role.is_bound else []
        routes = {
            bridge.name: [RegionAccess(bridge.to_region, bridge.mode)]
            for bridge in self.bridges.values()
            if bridge.from_region in own and bridge.holder in (None, role.name)
        }
        return self._reach(own, routes)

    def greatest_reach(self, role: Role) -> Reach:
        """What a role reaches now, may open a bridge to, or has read or written before."""
        now = self.reach(role)
        more = self._reach(self.own(role), {"may_bridge": list(role.may_bridge)})
        return Reach(
            {read.region: "earlier" for read in role.seen} | more.reads | now.reads,
            dict.fromkeys(role.written, "earlier") | more.writes | now.writes,
        )

    def _reach(self, own: list[str], routes: Mapping[str, list[RegionAccess]]) -> Reach:
        reads = dict.fromkeys(own, OWN)
        writes = dict(reads)
        for via, accesses in routes.items():
            for target, mode in accesses:
                if mode != "write":
                    for name in self.subtree(target, bridged=True):
                        reads.setdefault(name, via)
                if mode != "read":
                    writes.setdefault(target, via)
        writable = {name: via for name, via in writes.items() if self._is_writable(name)}
        return Reach(reads, writable)

    def _is_writable(self, name: str) -> bool:
        region = self.regions[name]
        return region.status == "open" and region.policy.mutability == "writable"

    def published(self, role: Role) -> list[str]:
        """The regions that a role hands on, as a bridge to them shows them."""
        names = (name for exposed in role.exposes for name in self.subtree(exposed, bridged=True))
        return list(dict.fromkeys(names))

    def output(self, role: Role) -> str:
        return "\n\n".join(
            entry.text for name in self.published(role) for entry in self.entries(name)
        )

    def overheard(self, maker: Role, reader: Role) -> set[str]:
        """What the maker could write and the reader read, although the maker doesn't expose it."""
        shared = self.greatest_reach(maker).writes.keys() & self.greatest_reach(reader).reads
        return shared.difference(self.published(maker))

    def reach_of(self, role: Role | None) -> Reach:
        return self.reach(role) if role else self._hosts_reach()

    def _hosts_reach(self) -> Reach:
        """The host's reach. After the seal, it reads only what it supplied or roles published."""
        names = list(self.regions)
        if self.window.status != "open":
            names = [name for name in names if self.regions[name].policy.mutability == "readonly"]
        elif self.window.strict_scope:
            taken = {name for role in self.roles.values() for name in self.own(role)}
            names = [name for name in names if name not in taken]
        published = [name for role in self.roles.values() for name in self.published(role)]
        writes = dict.fromkeys(names, "host") if self.window.status == "open" else {}
        return Reach(dict.fromkeys([*names, *published], "host"), writes)


def _found(known: Mapping[str, Named], name: str, code: WindowCode, hint: str) -> Named:
    if name not in known:
        noun = code.removeprefix("unknown_")
        raise WindowError(code, f"this window has no {noun} {name!r}", hint=hint)
    return known[name]
