"""Put a formation into a window: `window route bind` and `window formation build`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

from kenning.model.errors import InvalidError
from kenning.model.windows import NO_WINDOW
from kenning.operation import Words, operation
from kenning.store.windows import named
from kenning.windows.acts import Act, acting, note_start, recording, using_handle
from kenning.windows.formations.building import (
    BuildOptions,
    Layout,
    breaches,
    build,
    probes_of,
    uncontained,
)
from kenning.windows.formations.formation_library import open_library
from kenning.windows.formations.role_briefs import (
    Files,
    FormationPlan,
    Texts,
    estimate,
    missing,
    plan_of,
    supplied,
)
from kenning.windows.formations.routing import Decision, route_of, skills_of
from kenning.windows.harnesses import Commands
from kenning.windows.lifecycle import window_create
from kenning.workspace.workspace import Workspace

_CONCEPT_FORMATION = "maker-checker-judge"


class BoundRole(NamedTuple):
    role: str
    #: Secret. It goes into this role's prompt, and no other's.
    handle: str
    brief: str
    pad: str
    publishes_to: str
    reads: list[str]
    judges: list[str]


class GatePolicy(NamedTuple):
    """Arguments for `observe gate-policy`. The host adds the paths that the task needs."""

    role: str
    tools: tuple[str, ...]
    read_paths: tuple[str, ...] = ()
    write_paths: tuple[str, ...] = ()


class FormationBuildResult(NamedTuple):
    window: str
    formation: str
    skills: tuple[str, ...]
    harness_id: str
    #: In the order in which to dispatch them.
    roles: list[BoundRole]
    #: The region of each material, and of each role's output.
    region_map: dict[str, str]
    #: Regions that the host has to write before it seals the window.
    unfilled: list[str]
    estimated_tokens: int
    #: How many reads across its walls were tried. Each was refused.
    refused: int
    suggested_gate_policies: list[GatePolicy]
    #: The host's, if the window was made for this formation.
    handle: str | None = None


class RouteBindResult(NamedTuple):
    decision: Decision
    message: str
    concept: str | None
    skill: str | None
    agent: str | None
    #: Null if nothing matched.
    bound: FormationBuildResult | None


def built_text(built: FormationBuildResult) -> str:
    lines = [
        f"Built {built.formation} in window {built.window}; {built.refused} reads were refused."
    ]
    lines += [f"  host: {built.handle}"] if built.handle else []
    lines += [f"  {role.role}: {role.handle}" for role in built.roles]
    first = f"Write {', '.join(built.unfilled)}, set" if built.unfilled else "Set"
    return "\n".join([*lines, f"{first} each role's gate policy, and seal the window."])


def routed_text(routed: RouteBindResult) -> str:
    return "\n".join([routed.message, *([built_text(routed.bound)] if routed.bound else [])])


@operation(
    "window route bind",
    "window",
    text=routed_text,
    fails=lambda routed: routed.bound is None,
    effect="adds",
)
def window_route_bind(
    workspace: Workspace,
    task: Words,
    *,
    material: Texts = (),
    material_file: Files = (),
    criterion: str | None = None,
    max_iterations: int = 3,
    commands: Commands = (),
    name: str | None = None,
) -> RouteBindResult:
    """Route a task, and build its formation in the host's window, or else in a new one.

    If nothing matches, it says so and binds nothing.

    Args:
        task: What is to be done.
        material: The text of one of the formation's materials, as NAME=TEXT.
        material_file: The same from a file of the project, as NAME=PATH.
        criterion: What the judge decides by, in place of the formation's own rubric.
        max_iterations: The most ticks for each role.
        commands: Each as NAME=COMMAND. A pass then needs kenning to run one with success.
        name: For a new window.
    """
    with recorded_build(workspace, "route.bind") as act:
        library = open_library(workspace)
        route = route_of(task, library.entries, workspace)
        act.detail.update(decision=route.decision, formation=route.formation, skill=route.skill)
        bound = None
        if route.formation is not None:
            formation = library.find("formation", route.formation, library.entries.formations)
            plan = plan_of(
                route.formation,
                library.entries,
                task=task,
                skills=[route.skill] if route.skill else [],
                supplied=supplied(workspace, formation, material, material_file, criterion),
                agent=route.agent,
            )
            bound = bind_plan(act, plan, BuildOptions(max_iterations, commands), name)
    return RouteBindResult(
        route.decision, route.message, route.concept, route.skill, route.agent, bound
    )


@operation("window formation build", "window", text=built_text, effect="adds")
def window_formation_build(
    workspace: Workspace,
    concept: str | None = None,
    *,
    formation: str | None = None,
    task: str = "",
    constitution: str = "",
    criterion: str | None = None,
    skills: Sequence[str] = (),
    material: Texts = (),
    material_file: Files = (),
    max_iterations: int = 3,
    commands: Commands = (),
    name: str | None = None,
) -> FormationBuildResult:
    """Build a formation without routing, in the host's window, or else in a new one.

    Args:
        concept: A concept of the library. Every role reads its skills.
        formation: By default maker-checker-judge, where only the judge reads the criterion.
        task: What is to be done.
        constitution: Rules that every role reads.
        criterion: What the judge decides by, in place of the formation's own rubric.
        skills: The skills that every role reads, in place of the concept's.
        material: The text of one of the formation's materials, as NAME=TEXT.
        material_file: The same from a file of the project, as NAME=PATH.
        max_iterations: The most ticks for each role.
        commands: Each as NAME=COMMAND. A pass then needs kenning to run one with success.
        name: For a new window.
    """
    with recorded_build(workspace, "formation.build") as act:
        if concept is None and formation is None:
            hint = "`kenning loops concepts` and `kenning loops catalog` list them."
            raise InvalidError("invalid_input", "name a concept or a formation", hint=hint)
        library = open_library(workspace)
        entries = library.entries
        if concept is not None:
            library.find("concept", concept, entries.concepts)
        for skill in skills:
            library.find("skill", skill, entries.skills)
        chosen = formation or _CONCEPT_FORMATION
        shape = library.find("formation", chosen, entries.formations)
        plan = plan_of(
            chosen,
            entries,
            task=task,
            skills=list(dict.fromkeys(skills)) or skills_of(concept, entries),
            constitution=constitution,
            supplied=supplied(workspace, shape, material, material_file, criterion),
        )
        act.detail.update(formation=chosen, concept=concept)
        return bind_plan(act, plan, BuildOptions(max_iterations, commands), name)


@contextmanager
def recorded_build(workspace: Workspace, type_: str) -> Iterator[Act]:
    """Open an act in the caller's window, or else in the store's ledger and the new window's."""
    if workspace.caller.handle is not None:
        with acting(workspace, type_, host_only=True) as act:
            act.check_unsealed("build a formation")
            yield act
        note_start(workspace, act.window.id)
        return
    with recording(workspace, NO_WINDOW, type_) as act:
        yield act
    # Only an act that isn't nested anchors its ledger, so that a lost end can be noticed.
    if (name := act.detail.get("window")) and (window := named(workspace.live, str(name))):
        with recording(workspace, window.id, type_) as first:
            first.detail |= act.detail
        note_start(workspace, window.id)


def bind_plan(
    act: Act, plan: FormationPlan, options: BuildOptions, name: str | None
) -> FormationBuildResult:
    """Build a plan in the caller's window, or else in a new one."""
    workspace, criterion = act.workspace, plan.formation.criterion
    if criterion is not None and not plan.texts[criterion]:
        raise missing([criterion])  # it is pinned now, so it can't come later
    given, made = workspace.caller.handle, None
    if given is None:
        with using_handle(workspace, None):  # which keeps the request's id to this operation
            act.detail["window"], _, made = window_create(workspace, name)
    elif name is not None:
        hint = "Leave out the name, or the handle."
        raise InvalidError("invalid_input", "the handle names a window already", hint=hint)
    with using_handle(workspace, given or made):
        # The write lock is held, so nobody can be asked to allow a command.
        # `window start` has asked already.
        ask = (lambda question, choices: "yes") if options.is_compact else None
        workspace.act_as(workspace.caller._replace(ask=ask))
        return _built(workspace, plan, options)._replace(handle=made)


def _built(
    workspace: Workspace, plan: FormationPlan, options: BuildOptions
) -> FormationBuildResult:
    with acting(workspace, "formation.bind", host_only=True) as act:
        layout = _free_layout(act, plan)._replace(is_compact=options.is_compact)
        handles = build(workspace, layout, options)
        probes = list(probes_of(workspace, layout, walls_only=True))
        if problems := breaches(workspace, layout, probes):
            raise uncontained(problems)
        act.detail.update(formation=plan.name, prefix=layout.prefix, refused=len(probes))
    order = plan.formation.order
    return FormationBuildResult(
        window=act.window.name,
        formation=plan.name,
        skills=plan.skills,
        harness_id=layout.harness,
        roles=[_bound_role(layout, role, handles[role]) for role in order],
        region_map={source: layout.region(source) for source in (*plan.texts, *order)},
        unfilled=[layout.region(material) for material in plan.unfilled],
        estimated_tokens=estimate(plan).tokens,
        refused=len(probes),
        suggested_gate_policies=[GatePolicy(layout.role(role), plan.tools[role]) for role in order],
    )


def _free_layout(act: Act, plan: FormationPlan) -> Layout:
    """Find the first layout whose names aren't taken in the window."""
    layouts = (Layout(plan, f"f{number}." if number > 1 else "") for number in count(1))
    return next(
        layout
        for layout in layouts
        if act.partition.regions.keys().isdisjoint(layout.regions)
        and act.partition.roles.keys().isdisjoint(map(layout.role, plan.formation.roles))
        and layout.harness not in act.partition.harnesses
    )


def _bound_role(layout: Layout, name: str, handle: str) -> BoundRole:
    plan = layout.plan
    return BoundRole(
        layout.role(name),
        handle,
        layout.brief(name),
        layout.pad(name),
        layout.region(name),
        [layout.region(source) for source in plan.sources(name)],
        [layout.role(maker) for maker in plan.formation.roles[name].judges],
    )
