"""List the formation library's entries: `loops concepts`, `skills`, `agents` and `catalog`."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeVar

from kenning.model.errors import InvalidError
from kenning.operation import operation
from kenning.windows.formations.definitions import (
    Agent,
    Formation,
    FormationProblem,
    Skill,
    crossed_walls,
)
from kenning.windows.formations.formation_library import FormationLibrary, Layer, open_library
from kenning.workspace.workspace import Workspace

Status = Literal["validated", "draft"]
Listed = TypeVar("Listed", Skill, Agent, Formation)
Row = TypeVar("Row")


class ConceptRow(NamedTuple):
    name: str
    summary: str
    tags: tuple[str, ...]
    cues: tuple[str, ...]
    layer: Layer


class LoopsConceptsResult(NamedTuple):
    concepts: list[ConceptRow]


class SkillRow(NamedTuple):
    name: str
    summary: str
    concepts: tuple[str, ...]
    formation: str
    tags: tuple[str, ...]
    cues: tuple[str, ...]
    instructions: str
    layer: Layer


class LoopsSkillsResult(NamedTuple):
    skills: list[SkillRow]
    total: int


class AgentRow(NamedTuple):
    name: str
    summary: str
    concepts: tuple[str, ...]
    tags: tuple[str, ...]
    cues: tuple[str, ...]
    tools: tuple[str, ...]
    instructions: str
    layer: Layer


class LoopsAgentsResult(NamedTuple):
    agents: list[AgentRow]
    total: int


class FormationRow(NamedTuple):
    name: str
    summary: str
    concepts: tuple[str, ...]
    roles: list[str]
    materials: list[str]
    #: A draft gives a role something that it must never read, so no route leads to it.
    status: Status
    layer: Layer


class LoopsCatalogResult(NamedTuple):
    formations: list[FormationRow]
    total: int
    #: What was left out of the library, and why.
    problems: tuple[FormationProblem, ...]


def _lines(rows: list[ConceptRow] | list[SkillRow] | list[AgentRow] | list[FormationRow]) -> str:
    width = max((len(row.name) for row in rows), default=0)
    return "\n".join(f"{row.name:{width}}  {row.summary}" for row in rows) or "There are none."


@operation(
    "loops concepts",
    "setup",
    text=lambda result: _lines(result.concepts),
    is_located=False,
    takes_draft=False,
    effect="reads",
    runs_on_client=True,
)
def loops_concepts(workspace: Workspace) -> LoopsConceptsResult:
    """List the subjects that the library knows, with the tags that point to each."""
    library = open_library(workspace)
    return LoopsConceptsResult(
        [
            ConceptRow(name, layer=library.files[f"concepts.{name}"].layer, **concept._asdict())
            for name, concept in library.entries.concepts.items()
        ]
    )


@operation(
    "loops skills",
    "setup",
    text=lambda result: _lines(result.skills),
    is_located=False,
    takes_draft=False,
    effect="reads",
    runs_on_client=True,
)
def loops_skills(
    workspace: Workspace, *, concept: str | None = None, limit: int | None = None
) -> LoopsSkillsResult:
    """List the skills: instructions for one kind of work, each with its formation.

    Args:
        concept: Only this concept's.
        limit: The most to list.
    """
    library = open_library(workspace)
    rows = [
        SkillRow(name, layer=library.files[f"skills.{name}"].layer, **skill._asdict())
        for name, skill in _about(concept, library.entries.skills, library).items()
    ]
    return LoopsSkillsResult(_first(rows, limit), len(rows))


@operation(
    "loops agents",
    "setup",
    text=lambda result: _lines(result.agents),
    is_located=False,
    takes_draft=False,
    effect="reads",
    runs_on_client=True,
)
def loops_agents(
    workspace: Workspace, *, concept: str | None = None, limit: int | None = None
) -> LoopsAgentsResult:
    """List the agents that can fill a role.

    Args:
        concept: Only this concept's.
        limit: The most to list.
    """
    library = open_library(workspace)
    rows = [
        AgentRow(name, layer=library.files[f"agents.{name}"].layer, **agent._asdict())
        for name, agent in _about(concept, library.entries.agents, library).items()
    ]
    return LoopsAgentsResult(_first(rows, limit), len(rows))


@operation(
    "loops catalog",
    "setup",
    text=lambda result: _lines(result.formations),
    is_located=False,
    takes_draft=False,
    effect="reads",
    runs_on_client=True,
)
def loops_catalog(
    workspace: Workspace,
    *,
    concept: str | None = None,
    status: Status | None = None,
    limit: int | None = None,
) -> LoopsCatalogResult:
    """List the formations.

    Args:
        concept: Only this concept's.
        status: Only those that can be built, or only the drafts, which break their own walls.
        limit: The most to list.
    """
    library = open_library(workspace)
    rows = [
        FormationRow(
            name,
            formation.summary,
            formation.concepts,
            list(formation.roles),
            list(formation.materials),
            "draft" if crossed_walls(formation) else "validated",
            library.files[f"formations.{name}"].layer,
        )
        for name, formation in _about(concept, library.entries.formations, library).items()
    ]
    rows = [row for row in rows if status in (None, row.status)]
    return LoopsCatalogResult(_first(rows, limit), len(rows), library.problems)


def _about(
    concept: str | None, entries: Mapping[str, Listed], library: FormationLibrary
) -> dict[str, Listed]:
    if concept is not None:
        library.find("concept", concept, library.entries.concepts)
    return {
        name: entry for name, entry in entries.items() if not concept or concept in entry.concepts
    }


def _first(rows: list[Row], limit: int | None) -> list[Row]:
    if limit is not None and limit < 1:
        raise InvalidError("invalid_limit", f"the limit must be at least 1, not {limit}")
    return rows[:limit]
