"""Plan a formation: gather its materials, write its roles' briefs, and estimate their tokens."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, NamedTuple

from kenning.model.errors import InvalidError, RefusedError
from kenning.operation import CliOption
from kenning.text.secrets.files import describe_secret_file
from kenning.text.tokens import count_tokens
from kenning.windows.formations.definitions import GUIDANCE, TASK, Entries, Formation, choices
from kenning.windows.formations.formation_library import text_of
from kenning.workspace.location import is_inside
from kenning.workspace.workspace import Workspace

Texts = Annotated[Sequence[str], CliOption(metavar="NAME=TEXT")]
Files = Annotated[Sequence[str], CliOption(metavar="NAME=PATH")]


def supplied(
    workspace: Workspace,
    formation: Formation,
    texts: Sequence[str],
    files: Sequence[str],
    criterion: str | None,
) -> dict[str, str]:
    """Parse `NAME=VALUE` arguments into each material's text. Values for one name are joined."""
    parts: dict[str, list[str]] = {}
    for name, text in _pairs(texts, formation.materials):
        parts.setdefault(name, []).append(text)
    for name, path in _pairs(files, formation.materials):
        parts.setdefault(name, []).append(f"File {path}:\n{_read(workspace, path)}")
    if criterion is not None:
        if formation.criterion is None:
            hint = "Leave it out, or choose a formation with a judge."
            raise InvalidError("invalid_input", "this formation has no criterion", hint=hint)
        parts.setdefault(formation.criterion, []).append(criterion)
    if empty := [name for name, values in parts.items() if not "".join(values).strip()]:
        raise InvalidError("invalid_input", f"the text given for {empty[0]} is empty")
    return {name: "\n\n".join(values) for name, values in parts.items()}


def missing(names: Sequence[str]) -> InvalidError:
    return InvalidError(
        "invalid_input",
        f"this formation needs {' and '.join(names)}",
        hint=f"Give --material {names[0]}=TEXT or --material-file {names[0]}=PATH.",
        details={"needs": names},
    )


def _pairs(arguments: Sequence[str], known: Collection[str]) -> Iterator[tuple[str, str]]:
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if not equals or name not in known:
            problem = "has no such material" if equals else "needs a name and = before"
            raise InvalidError(
                "invalid_input",
                f"the formation {problem}: {name[:40]!r}",
                hint=choices(name, known),
            )
        yield name, value


def _read(workspace: Workspace, path: str) -> str:
    """Read a material's file. It may go to a model, so secret and outside files are refused."""
    real = os.path.realpath(workspace.path(path))
    if not is_inside(real, os.path.realpath(workspace.location.root or workspace.caller.folder)):
        raise RefusedError(
            "project_root_escape",
            f"{path} is outside the project",
            hint="Copy it into the project, or give its text with --material.",
        )
    if reason := describe_secret_file(os.path.basename(real)):
        hint = "Use a copy without the secrets."
        raise RefusedError(
            "possible_secret_detected", f"{path} may hold secrets: {reason}", hint=hint
        )
    try:
        return text_of(real)
    except OSError as error:
        raise InvalidError("invalid_input", f"{path} can't be read: {error.strerror}") from None


class FormationPlan(NamedTuple):
    """A formation, with all that it takes from the library and from the caller."""

    name: str
    formation: Formation
    #: By role: who it is, and what it is to do.
    briefs: Mapping[str, str]
    tools: Mapping[str, tuple[str, ...]]
    #: By material, the task and the guidance included. One that wasn't supplied is empty.
    texts: Mapping[str, str]
    skills: tuple[str, ...]

    def sources(self, role: str) -> tuple[str, ...]:
        """The materials and the roles' outputs that a role may read."""
        return (GUIDANCE, *self.formation.roles[role].sources)

    @property
    def unfilled(self) -> list[str]:
        """The required materials that have no text yet."""
        materials = self.formation.materials
        needed = [TASK, *(name for name, material in materials.items() if not material.optional)]
        return [name for name in needed if not self.texts[name]]


class Estimate(NamedTuple):
    #: What the roles read in one round, if each output and each missing material fills its budget.
    tokens: int
    by_role: dict[str, int]
    #: The same, were each role to read everything that is there when its turn comes.
    shared: int


def plan_of(
    name: str,
    library: Entries,
    *,
    task: str = "",
    skills: Sequence[str] = (),
    constitution: str = "",
    supplied: Mapping[str, str] | None = None,
    agent: str | None = None,
) -> FormationPlan:
    """Resolve a formation into a plan. `agent` replaces the agent of its first role."""
    formation = library.formations[name]
    if agent is not None:
        first = formation.order[0]
        roles = {**formation.roles, first: formation.roles[first]._replace(agent=agent)}
        formation = formation._replace(roles=roles)
    briefs, tools = {}, {}
    for role_name, role in formation.roles.items():
        own = library.agents[role.agent]
        briefs[role_name] = f"{own.instructions.strip()}\n\nYour part: {role.goal.strip()}"
        tools[role_name] = own.tools if role.tools is None else role.tools
    guidance = [constitution, *(library.skills[skill].instructions for skill in skills)]
    texts = {
        GUIDANCE: "\n\n".join(filter(None, map(str.strip, guidance))),
        TASK: task.strip(),
        **{key: material.text for key, material in formation.materials.items()},
        **(supplied or {}),
    }
    return FormationPlan(name, formation, briefs, tools, texts, tuple(skills))


def estimate(plan: FormationPlan) -> Estimate:
    formation = plan.formation
    sizes = {name: count_tokens(text) for name, text in plan.texts.items()}
    sizes |= {name: formation.materials[name].budget for name in plan.unfilled if name != TASK}
    briefs = {name: count_tokens(brief) for name, brief in plan.briefs.items()}
    by_role, shared = {}, 0
    for name in formation.order:
        by_role[name] = briefs[name] + sum(sizes.get(source, 0) for source in plan.sources(name))
        shared += briefs[name] + sum(sizes.values())
        sizes[name] = formation.roles[name].budget
    return Estimate(sum(by_role.values()), by_role, shared)
