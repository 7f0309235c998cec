"""Build a formation in a window, and test its isolation by having each role try each read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

from kenning.model.errors import RefusedError, WindowError
from kenning.text.tokens import count_tokens
from kenning.windows.acts import using_handle
from kenning.windows.assertions import assert_can_read, assert_cannot_read
from kenning.windows.bridges import bridge_open
from kenning.windows.criteria import criterion_pin
from kenning.windows.disjointness import window_disjointness
from kenning.windows.formations.definitions import Formation, FormationProblem
from kenning.windows.formations.role_briefs import FormationPlan, estimate
from kenning.windows.harnesses import harness_create
from kenning.windows.lifecycle import window_create
from kenning.windows.regions import region_create, region_write
from kenning.windows.scopes import scope_bind
from kenning.workspace.workspace import Workspace

Access = Literal["allowed", "denied"]

#: The verification level at which a model judges.
_JUDGED_BY_A_MODEL = 4


class Layout(NamedTuple):
    """The names that a plan's regions, roles and harness have in a window."""

    plan: FormationPlan
    #: Goes before each name, so that one window can hold several formations.
    prefix: str = ""
    #: The roles' briefs name the compact tools.
    is_compact: bool = False

    def role(self, name: str) -> str:
        return self.prefix + name

    def pad(self, role: str) -> str:
        return f"{self.prefix}{role}.pad"

    def region(self, source: str) -> str:
        """A material's region, or a role's output."""
        suffix = ".out" if source in self.plan.formation.roles else ""
        return self.prefix + source + suffix

    def brief(self, role: str) -> str:
        """Return the role's instructions, with the tool calls that it must make in a window."""
        formation = self.plan.formation
        if self.is_compact:
            makers = " and for ".join(formation.roles[role].judges)
            last = f"context_window_judge for {makers}" if makers else "context_window_submit"
            return f"{self.plan.briefs[role]} Last, call {last}, with your handle."
        steps = [f"Publish in {self.region(role)}, with context_region_write."]
        if judged := list(map(self.role, formation.roles[role].judges)):
            steps.append(f"Call context_verdict_submit for {' and for '.join(judged)}.")
        if judges := list(map(self.role, formation.judges_of(role))):
            steps.append(
                f"Then stop, until {' or '.join(judges)} has judged it: context_window_inspect"
                " shows the verdict. After a pass, call context_scope_tick with verified."
            )
        return f"{self.plan.briefs[role]}\n\n{' '.join(steps)}"

    @property
    def harness(self) -> str:
        return self.prefix + self.plan.name

    @property
    def regions(self) -> dict[str, str]:
        """Each region, with the material or the role that it belongs to."""
        roles = self.plan.formation.roles
        published = {self.region(name): name for name in (*self.plan.texts, *roles)}
        return published | {self.pad(name): name for name in roles}


class Probe(NamedTuple):
    role: str
    region: str
    expected: Access
    observed: Access
    holds: bool


class BuildOptions(NamedTuple):
    """The host's limits and checks on the roles' work."""

    max_iterations: int = 1
    #: As NAME=COMMAND. If there are any, a pass needs one of them to succeed.
    commands: Sequence[str] = ()
    #: It is built by `window start`, for the compact tools.
    is_compact: bool = False


def build(workspace: Workspace, layout: Layout, options: BuildOptions) -> dict[str, str]:
    """Make the regions and bind the roles, as the window's host. Gives each role's handle."""
    plan, formation = layout.plan, layout.plan.formation
    for name, text in plan.texts.items():
        material = formation.materials.get(name)
        policy = {"token_budget": max(material.budget, count_tokens(text))} if material else {}
        label = material.about if material and material.about else name
        region = layout.region(name)
        region_create(workspace, region, region_type="reference", label=label, policy=policy)
        if text:
            region_write(workspace, region, text)
    for name, role in formation.roles.items():
        # Work that is to be judged must not lose its beginning to make room for its end.
        kept_whole = {"token_budget": role.budget, "eviction": "reject"}
        region_create(workspace, layout.region(name), region_type="durable", policy=kept_whole)
        region_create(workspace, layout.pad(name), region_type="scratchpad")
    criterion = layout.region(formation.criterion) if formation.criterion else None
    if criterion:
        criterion_pin(workspace, criterion)
    harness_create(workspace, layout.harness, skills=plan.skills, commands=options.commands)
    handles = {}
    for name, role in formation.roles.items():
        judges = [layout.role(judge) for judge in formation.judges_of(name)]
        handles[name] = scope_bind(
            workspace,
            layout.role(name),
            layout.pad(name),
            reads=[layout.region(source) for source in plan.sources(name) if source != name],
            exposes=[layout.region(name)],
            judges=judges,
            goal=layout.brief(name),
            memory=role.memory,
            max_iterations=options.max_iterations,
            verification_level=_JUDGED_BY_A_MODEL if judges else None,
            harness_id=layout.harness,
            criterion_id=criterion if judges else None,
        ).handle
    return handles


def probes_of(workspace: Workspace, layout: Layout, *, walls_only: bool) -> Iterator[Probe]:
    """Have each role really read each region, or only those that it should be refused."""
    plan = layout.plan
    for name, role in plan.formation.roles.items():
        sources = {name, *plan.sources(name)} - set(role.never)
        allowed = {layout.pad(name), *map(layout.region, sources)}
        bound = layout.role(name)
        for region in layout.regions:
            if region not in allowed:
                holds = assert_cannot_read(workspace, bound, region).holds
                yield Probe(bound, region, "denied", "denied" if holds else "allowed", holds)
            elif not walls_only:
                holds = assert_can_read(workspace, bound, region).holds
                yield Probe(bound, region, "allowed", "allowed" if holds else "denied", holds)


def breaches(workspace: Workspace, layout: Layout, probes: list[Probe]) -> list[FormationProblem]:
    """The probes that failed, the pads that take a bridge, and the judges that aren't disjoint."""
    problems = []
    for name, role in layout.plan.formation.roles.items():
        place = f"formations.{layout.plan.name}.roles.{name}"
        for probe in probes:
            if probe.role == layout.role(name) and not probe.holds:
                problems.append(_failed(place, name, layout.regions[probe.region], probe))
        if _takes_bridge(workspace, layout, name):
            problems.append(
                FormationProblem(place, f"a bridge could be opened to {layout.pad(name)}")
            )
        for maker in role.judges:
            found = window_disjointness(workspace, layout.role(maker), layout.role(name))
            if not found.disjoint:
                message = f"{name} is not disjoint from {maker}: {found.reason}"
                problems.append(FormationProblem(f"{place}.judges", message))
    return problems


def _takes_bridge(workspace: Workspace, layout: Layout, role: str) -> bool:
    """Try to bridge to a role's pad. Even the host, who may open any other, must be refused."""
    other = next((name for name in layout.plan.formation.roles if name != role), None)
    if other is None:
        return False
    try:
        bridge_open(workspace, layout.pad(other), layout.pad(role), reason="probe", ttl_ticks=1)
    except WindowError as error:
        if error.code not in ("policy_violation", "isolation_violation"):
            raise
        return False
    return True


def _failed(place: str, role: str, source: str, probe: Probe) -> FormationProblem:
    if probe.expected == "allowed":
        return FormationProblem(
            f"{place}.reads", f"{role} was refused {probe.region}, which it needs"
        )
    hint = f'Take "{source}" out of its reads and its feedback, or else out of never.'
    return FormationProblem(
        f"{place}.never", f"{role} must never read {probe.region}, and did", hint
    )


def uncontained(problems: list[FormationProblem]) -> WindowError:
    more = f" (and {len(problems) - 1} more)" if problems[1:] else ""
    return WindowError(
        "containment_failed",
        f"the formation's walls don't hold: {problems[0].message}{more}",
        hint=problems[0].hint,
        details={"problems": problems},
    )


class Relay(NamedTuple):
    """A way by which something that a role must never read could reach it at second hand."""

    role: str
    source: str
    #: The roles that would each have to pass it on, in order.
    through: tuple[str, ...]


class FormationCheckResult(NamedTuple):
    ok: bool
    formation: str | None
    problems: list[FormationProblem]
    #: There are none if the formation is too malformed to be built.
    probes: list[Probe]
    relays: list[Relay]
    estimated_tokens: int | None = None


class _RollBack(Exception):  # noqa: N818
    """Leaves the trial's transaction without committing it."""


def check(workspace: Workspace, plan: FormationPlan) -> FormationCheckResult:
    """Build a formation in a trial window, try every read, and roll the window back."""
    # A read of an empty region would show nothing, allowed or not.
    layout = Layout(plan._replace(texts={name: text or name for name, text in plan.texts.items()}))
    with _trial(workspace):
        try:
            build(workspace, layout, BuildOptions())
        except (WindowError, RefusedError) as error:
            problem = FormationProblem(f"formations.{plan.name}", error.message, error.hint)
            return FormationCheckResult(False, plan.name, [problem], [], [])
        probes = list(probes_of(workspace, layout, walls_only=False))
        problems = breaches(workspace, layout, probes)
    relays = list(relays_of(plan.formation))
    return FormationCheckResult(
        not problems, plan.name, problems, probes, relays, estimate(plan).tokens
    )


def relays_of(formation: Formation) -> Iterator[Relay]:
    """Find the shortest chain of roles that could pass a forbidden source to each role."""
    for name, role in formation.roles.items():
        ways: dict[str, tuple[str, ...]] = {name: ()}
        readers = [name]
        for reader in readers:  # it grows as the search goes on
            for source in formation.roles[reader].sources:
                if source not in ways:
                    ways[source] = () if reader == name else (reader, *ways[reader])
                    readers += [source] if source in formation.roles else []
        yield from (Relay(name, source, ways[source]) for source in role.never if ways.get(source))


@contextmanager
def _trial(workspace: Workspace) -> Iterator[None]:
    with suppress(_RollBack), workspace.database.writing():
        with using_handle(workspace, None):
            handle = window_create(workspace).handle
        with using_handle(workspace, handle):
            yield
        raise _RollBack
