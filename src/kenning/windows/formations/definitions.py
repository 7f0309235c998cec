"""The library's entries (concepts, skills, agents and formations), and their validation."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from types import MappingProxyType
from typing import Any, NamedTuple

#: The material that every formation has, and that holds the task.
TASK = "task"
#: The material that every role reads: the constitution, and the skills' instructions.
GUIDANCE = "guidance"

_EMPTY: Mapping[str, Any] = MappingProxyType({})
MOST_ROLES = 24
MOST_ROUNDS = 10
_NAME = re.compile(r"[a-z][a-z0-9]*(?:-[a-z0-9]+)*")
_LONGEST_NAME = 40


class Concept(NamedTuple):
    summary: str
    tags: tuple[str, ...]
    #: Tags that everyday speech uses too, such as "port". One of them alone matches nothing.
    cues: tuple[str, ...] = ()


class Skill(NamedTuple):
    summary: str
    concepts: tuple[str, ...]
    instructions: str
    formation: str = "maker-checker"
    tags: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()


class Agent(NamedTuple):
    summary: str
    instructions: str
    concepts: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()


class Material(NamedTuple):
    """Something that the host supplies, and that roles can only read."""

    about: str = ""
    #: What it holds unless the host gives something else.
    text: str = ""
    optional: bool = False
    budget: int = 8000


class FormationRole(NamedTuple):
    agent: str
    goal: str
    #: Materials, and the roles whose output it waits for.
    reads: tuple[str, ...] = ()
    #: The roles whose output it gets in the next round.
    feedback: tuple[str, ...] = ()
    #: What the formation exists to keep from it. Whatever it doesn't read is denied anyway.
    never: tuple[str, ...] = ()
    judges: tuple[str, ...] = ()
    #: What it may recall in a window, as `window scope bind --memory` takes it.
    memory: tuple[str, ...] = ()
    #: For its output.
    budget: int = 2000
    #: In place of its agent's.
    tools: tuple[str, ...] | None = None

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.reads, *self.feedback)))


class Formation(NamedTuple):
    summary: str
    roles: Mapping[str, FormationRole]
    concepts: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()
    materials: Mapping[str, Material] = _EMPTY
    #: The material that judges decide by.
    criterion: str | None = None
    #: How often each role is called in a cross-window run.
    rounds: int = 1

    @property
    def order(self) -> list[str]:
        """The roles, each after those that it reads. Raises `graphlib.CycleError`."""
        sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(self.roles, ()))
        for name, role in self.roles.items():
            sorter.add(name, *(source for source in role.reads if source in self.roles))
        return list(sorter.static_order())

    def judges_of(self, maker: str) -> list[str]:
        return [name for name, role in self.roles.items() if maker in role.judges]


class Entries(NamedTuple):
    """One file's entries, or the whole library's, by name."""

    concepts: Mapping[str, Concept] = _EMPTY
    skills: Mapping[str, Skill] = _EMPTY
    agents: Mapping[str, Agent] = _EMPTY
    formations: Mapping[str, Formation] = _EMPTY


class FormationProblem(NamedTuple):
    #: A dotted path into the TOML, such as formations.debate.roles.judge.reads.
    place: str
    message: str
    hint: str | None = None
    file: str | None = None


Entry = Concept | Skill | Agent | Formation


def faults_of(kind: str, name: str, entry: Entry, library: Entries) -> list[FormationProblem]:
    """List what is wrong with an entry whose TOML has the right shape."""
    place = f"{kind}.{name}"
    faults = [*_name_faults(place, name)]
    if not isinstance(entry, Concept):
        faults += _unknown(f"{place}.concepts", "concept", entry.concepts, library.concepts)
    if isinstance(entry, Skill):
        faults += _unknown(f"{place}.formation", "formation", [entry.formation], library.formations)
    if isinstance(entry, Formation):
        faults += _formation_faults(place, entry, library)
    return faults


def crossed_walls(formation: Formation) -> bool:
    """Whether a role is given what it must never read. A check shows it by a real read."""
    return any(set(role.sources) & set(role.never) for role in formation.roles.values())


def choices(name: str, known: Collection[str]) -> str:
    """A hint for a name that isn't among those known."""
    if close := difflib.get_close_matches(name, known, n=1):
        return f"Did you mean {close[0]}?"
    return f"There are: {', '.join(known) or 'none'}."


def _unknown(
    place: str, noun: str, names: Iterable[str], known: Collection[str]
) -> Iterator[FormationProblem]:
    for name in names:
        if name not in known:
            yield FormationProblem(place, f"there is no {noun} {name!r}", choices(name, known))


def _name_faults(place: str, name: str) -> Iterator[FormationProblem]:
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        hint = f"Use at most {_LONGEST_NAME} small letters, digits and hyphens, a letter first."
        yield FormationProblem(place, f"{name!r} can't be a name", hint)


def _formation_faults(
    place: str, formation: Formation, library: Entries
) -> Iterator[FormationProblem]:
    roles, materials = formation.roles, formation.materials
    if not 1 <= len(roles) <= MOST_ROLES:
        hint = "Give each role a table, with an agent and a goal."
        yield FormationProblem(
            f"{place}.roles", f"it needs 1 to {MOST_ROLES} roles, not {len(roles)}", hint
        )
        return
    if not 1 <= formation.rounds <= MOST_ROUNDS:
        yield FormationProblem(f"{place}.rounds", f"rounds must be from 1 to {MOST_ROUNDS}")
    for table, members in (("materials", materials), ("roles", roles)):
        for name, member in members.items():
            here = f"{place}.{table}.{name}"
            yield from _name_faults(here, name)
            if name in (TASK, GUIDANCE) or (table == "roles" and name in materials):
                yield FormationProblem(here, f"{name!r} already names a material", "Rename it.")
            if member.budget < 1:
                yield FormationProblem(f"{here}.budget", "a budget must be at least 1 token")
    for name, role in roles.items():
        here = f"{place}.roles.{name}"
        yield from _unknown(f"{here}.agent", "agent", [role.agent], library.agents)
        yield from _role_faults(here, name, role, formation)
    if formation.criterion is not None:
        yield from _unknown(f"{place}.criterion", "material", [formation.criterion], materials)
    elif any(role.judges for role in roles.values()):
        hint = "Set criterion to the material that holds the rubric."
        yield FormationProblem(
            f"{place}.criterion", "it has a judge, but nothing to judge by", hint
        )
    try:
        _ = formation.order
    except CycleError as error:
        circle = " -> ".join(error.args[1])
        hint = "Move one of them from reads to feedback, which arrives a round later."
        yield FormationProblem(f"{place}.roles", f"roles wait for each other: {circle}", hint)


def _role_faults(
    place: str, name: str, role: FormationRole, formation: Formation
) -> Iterator[FormationProblem]:
    everything = [TASK, *formation.materials, *formation.roles]
    yield from _unknown(f"{place}.reads", "material or role", role.reads, everything)
    yield from _unknown(f"{place}.never", "material or role", role.never, everything)
    yield from _unknown(f"{place}.feedback", "role", role.feedback, formation.roles)
    yield from _unknown(f"{place}.judges", "role", role.judges, formation.roles)
    if not role.goal.strip():
        yield FormationProblem(f"{place}.goal", "the goal is empty", "Say what the role is to do.")
    if not role.reads:
        yield FormationProblem(
            f"{place}.reads", f"{name} has nothing to work from", 'Add "task" to reads.'
        )
    if name in role.judges:
        hint = "Give the verdict to a role that didn't make the work."
        yield FormationProblem(f"{place}.judges", f"{name} would judge its own work", hint)
    needed = [*role.judges, formation.criterion] if role.judges else []
    for source in needed:
        if source in everything and source != name and source not in role.reads:
            hint = f'Add "{source}" to reads.'
            yield FormationProblem(
                f"{place}.reads", f"{name} would judge without reading {source}", hint
            )
