"""`loops route`: choose a formation for a task by the library's tags, its wording and examples."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from kenning.model.errors import InvalidError
from kenning.operation import Words, operation
from kenning.text.terms import analyzer, searchable
from kenning.windows.formations.definitions import (
    Agent,
    Concept,
    Entries,
    Formation,
    Skill,
    crossed_walls,
)
from kenning.windows.formations.example_similarity import ExampleSimilarity, similarity_of
from kenning.windows.formations.formation_library import open_library, shipped_entries
from kenning.windows.formations.role_briefs import estimate, plan_of
from kenning.windows.formations.wording import TaskWording, asks_for_several, wording_of
from kenning.workspace.workspace import Workspace

Decision = Literal["loop_hit", "fallback_skill", "fallback_agent", "no_match"]
Tagged = Concept | Skill | Agent | Formation

#: The formation for an agent that was matched alone. The agent takes its first role.
FALLBACK_FORMATION = "maker-checker"

_CONCEPTS_THAT_COUNT = 3
#: An entry's own tags say more than those of its concepts.
_OWN_WEIGHT = 3
#: A task that says "clean room" wants that formation, whatever other tags it holds.
_NAMED_OUTRIGHT = 20
#: One word could be chance, so a formation needs this many.
_WORDS_FOR_A_HIT = 2
#: These point to no entry, and show only that a task is about software.
_SOFTWARE = (
    *("app", "backend", "cache", "cli", "code", "codebase", "compiler", "config", "git", "json"),
    *("monorepo", "query", "repo", "repository", "server", "software", "version"),
)
#: So does a `quotation`, a --flag, a snake_case or camelCase name, a call or a file's name.
_CODE = re.compile(r"`|(?<!\S)--[a-z]|\w_\w|[a-z]{2}[A-Z][a-z]|\w\(\)|\w\w\.[a-z]{2,4}\b")
_MATCHES_SHOWN = 3
_PANEL, _ONE_REVIEWER = "review-panel", "second-opinion"
#: The formation for each kind of check that a task's wording may ask for.
_FOR_A_CHECK = {"checked work": FALLBACK_FORMATION, "review": _PANEL}
#: A task that the tags missed is work if it scores this much: with a model, and without.
_SURELY_WORK, _SURELY_WORK_BY_WORDS = 0.54, 0.6
#: With a model, the tags' choice is dropped below these: any choice, and that of a lone agent.
_HARDLY_WORK, _WORK_FOR_AN_AGENT = 0.34, 0.45
#: Below this, a task is like no formation's examples in particular.
_LEAST_SCORE = 0.2
#: A formation that scores this much alone needs only that the task may be work.
_CLEAR_SCORE = 0.6
#: A formation this far ahead of the one that the tags only suggest takes its place.
_CLEAR_LEAD = 0.15


class TagMatch(NamedTuple):
    name: str
    score: int
    #: Its own tags that the task holds.
    tags: tuple[str, ...]
    #: How many of the task's words speak for it, through those tags or its concepts'.
    words: int


class Matches(NamedTuple):
    """Each kind's entries with a tag in the task, best first."""

    concepts: list[TagMatch]
    formations: list[TagMatch]
    skills: list[TagMatch]
    agents: list[TagMatch]


class RouteChoice(NamedTuple):
    decision: Decision
    concept: str | None = None
    skill: str | None = None
    formation: str | None = None
    agent: str | None = None
    #: What decided, if the tags didn't.
    because: str | None = None


def matches_of(task: str, library: Entries, *, trusts_cues: bool = False) -> Matches:
    text = f" {_stems(task)} "
    is_work = trusts_cues or _is_about_software(task, text, library)

    def matched(entries: Mapping[str, Tagged], concepts: list[TagMatch]) -> Iterator[TagMatch]:
        for name, entry in entries.items():
            own = _tags_in((*entry.tags, *entry.cues), text)
            related = () if isinstance(entry, Concept) else entry.concepts
            support = [
                tag for concept in concepts if concept.name in related for tag in concept.tags
            ]
            if own and (is_work or _are_several([*own, *support])):
                weight = 1 if isinstance(entry, Concept) else _OWN_WEIGHT
                score = weight * _count(own) + _count(support)
                if isinstance(entry, Formation) and "-" in name and name.replace("-", " ") in own:
                    score += _NAMED_OUTRIGHT
                yield TagMatch(name, score, own, _count([*own, *support]))

    concepts = _ranked(matched(library.concepts, []))[:_CONCEPTS_THAT_COUNT]
    sound = {
        name: formation
        for name, formation in library.formations.items()
        if _is_sound(name, library)
    }
    skills = {name: skill for name, skill in library.skills.items() if skill.formation in sound}
    kinds = (sound, skills, library.agents)
    return Matches(concepts, *(_ranked(matched(entries, concepts)) for entries in kinds))


def _is_about_software(task: str, text: str, library: Entries) -> bool:
    """Whether a task is about software. Only then is a lone cue taken in the library's sense."""
    kinds: tuple[Mapping[str, Tagged], ...] = library
    tags = (tag for kind in kinds for entry in kind.values() for tag in entry.tags)
    return bool(_CODE.search(task) or _tags_in((*_SOFTWARE, *tags), text))


def _are_several(tags: Iterable[str]) -> bool:
    return len(set(map(_tag_stems, tags))) > 1


def choose(matches: Matches, library: Entries) -> RouteChoice:
    """Pick a matching formation, else a skill, else an agent, else a skill of the concept."""
    concepts = [match.name for match in matches.concepts]
    skills = [match.name for match in matches.skills]
    if hits := [match.name for match in matches.formations if match.words >= _WORDS_FOR_A_HIT]:
        own = library.formations[hits[0]].concepts
        skill = _skill_for(hits[0], skills, _first_shared(concepts, own), library)
        named = own or (library.skills[skill].concepts if skill else ())
        return RouteChoice("loop_hit", _first_shared(concepts, named), skill, hits[0])
    if not skills and matches.agents and _is_sound(FALLBACK_FORMATION, library):
        agent = matches.agents[0].name
        concept = _first_shared(concepts, library.agents[agent].concepts)
        return RouteChoice("fallback_agent", concept, None, FALLBACK_FORMATION, agent)
    if not skills and concepts and matches.concepts[0].words >= _WORDS_FOR_A_HIT:
        related = skills_of(concepts[0], library)
        skills = [name for name in related if _is_sound(library.skills[name].formation, library)]
    if not skills:
        return RouteChoice("no_match")
    best = library.skills[skills[0]]
    return RouteChoice(
        "fallback_skill", _first_shared(concepts, best.concepts), skills[0], best.formation
    )


def _heeding_wording(
    matches: Matches, wording: TaskWording | None, library: Entries
) -> RouteChoice:
    """Choose by tags, unless they name only the subject and the wording says what is wanted."""
    by_tags = choose(matches, library)
    if wording is None or (by_tags.formation and _is_users_own(by_tags, library)):
        return by_tags
    if wording.want == "answer":
        return RouteChoice("no_match", because="It reads as a plain question.")
    if wording.want == "chore":
        named = [match for match in matches.formations if _names_a_method(match, library)]
        choice = choose(Matches(matches.concepts, named, [], []), library)
        is_hit = choice.decision == "loop_hit"
        return choice if is_hit else RouteChoice("no_match", because="It reads as a small chore.")
    # "Review my migration" names a subject that a formation would build, and wants nothing built.
    apt = [
        match
        for match in matches.formations
        if wording.want == "checked work"
        or _names_a_method(match, library)
        or "implementation" not in library.formations[match.name].concepts
    ]
    choice = choose(matches._replace(formations=apt), library)
    formation = _FOR_A_CHECK[wording.want]
    if choice.decision == "loop_hit" or not _is_sound(formation, library):
        return choice
    return _settled_on(formation, matches, library, f'It asks for a check: "{wording.phrase}".')


def _names_a_method(match: TagMatch, library: Entries) -> bool:
    """Whether a task holds a whole phrase of a formation's, and not only a word for its subject."""
    return any(" " in tag and tag in library.formations[match.name].tags for tag in match.tags)


def _heeding_examples(
    choice: RouteChoice, similarity: ExampleSimilarity, matches: Matches, library: Entries
) -> RouteChoice:
    """Let the examples find what the tags missed, and overrule what they only suggest."""
    best = next((name for name in similarity.scores if _is_sound(name, library)), None)
    if best is None or (choice.formation and _is_firm(choice, matches, library)):
        return choice
    is_work, score = similarity.is_work, similarity.scores[best]
    if choice.formation is None:
        least = _SURELY_WORK if similarity.by_meaning else _SURELY_WORK_BY_WORDS
        is_likely = is_work >= least or (score >= _CLEAR_SCORE and is_work >= _HARDLY_WORK)
        is_better = is_likely and score >= _LEAST_SCORE and choice.because is None
    else:
        least = _WORK_FOR_AN_AGENT if choice.decision == "fallback_agent" else _HARDLY_WORK
        if similarity.by_meaning and is_work < least:
            return RouteChoice("no_match", because="By its meaning, it needs no second role.")
        # Work that asks for its own check is always suited by a maker and a checker.
        # And a request for a review mustn't get a maker, who would edit the work.
        is_asked_for = choice.because is not None and FALLBACK_FORMATION in (choice.formation, best)
        lead = score - similarity.scores.get(choice.formation, 0)
        is_better = lead >= _CLEAR_LEAD and not is_asked_for
    because = "It is most like that formation's examples."
    return _settled_on(best, matches, library, because) if is_better else choice


def _sized(choice: RouteChoice, task: str, matches: Matches, library: Entries) -> RouteChoice:
    """Give a review to one reviewer, since a panel costs four dispatches."""
    if choice.formation != _PANEL or choice.decision != "loop_hit" or asks_for_several(task):
        return choice
    if _is_firm(choice, matches, library) or not _is_sound(_ONE_REVIEWER, library):
        return choice
    return choice._replace(formation=_ONE_REVIEWER)


def _is_firm(choice: RouteChoice, matches: Matches, library: Entries) -> bool:
    """Whether the tags leave no doubt, so that the examples have no say."""
    return _is_users_own(choice, library) or any(
        match.name == choice.formation
        and (_names_a_method(match, library) or match.words > _WORDS_FOR_A_HIT)
        for match in matches.formations
    )


def _is_users_own(choice: RouteChoice, library: Entries) -> bool:
    """Whether tags led to an entry that the user wrote, of which the examples know nothing."""
    kind, name = {
        "fallback_skill": ("skills", choice.skill),
        "fallback_agent": ("agents", choice.agent),
    }.get(choice.decision, ("formations", choice.formation))
    return bool(getattr(library, kind)[name] != getattr(shipped_entries(), kind).get(name))


def _settled_on(formation: str, matches: Matches, library: Entries, because: str) -> RouteChoice:
    """Choose a formation for a reason other than its tags, with a skill only if one matches."""
    concepts = [match.name for match in matches.concepts]
    skill = next((match.name for match in matches.skills), None)
    concept = _first_shared(concepts, library.formations[formation].concepts)
    return RouteChoice("loop_hit", concept, skill, formation, because=because)


def skills_of(concept: str | None, library: Entries) -> list[str]:
    """List a concept's skills, starting with those that name it first."""
    names = [name for name, skill in library.skills.items() if concept in skill.concepts]
    return sorted(names, key=lambda name: library.skills[name].concepts[0] != concept)


def _is_sound(formation: str, library: Entries) -> bool:
    return formation in library.formations and not crossed_walls(library.formations[formation])


def _skill_for(
    formation: str, matched: list[str], concept: str | None, library: Entries
) -> str | None:
    """A skill that the task names, or else one of the concept's that suits the formation."""
    related = skills_of(concept, library)
    suited = [name for name in related if library.skills[name].formation == formation]
    return next(
        iter([name for name in matched if name in related] + matched + suited + related), None
    )


def _first_shared(matched: list[str], own: tuple[str, ...]) -> str | None:
    return next(iter([name for name in matched if name in own] or own or matched), None)


def _ranked(matches: Iterable[TagMatch]) -> list[TagMatch]:
    return sorted(matches, key=lambda match: -match.score)


def _tags_in(tags: tuple[str, ...], text: str) -> tuple[str, ...]:
    return tuple(tag for tag in tags if _tag_stems(tag) and f" {_tag_stems(tag)} " in text)


def _count(tags: Iterable[str]) -> int:
    """Count distinct stems: "test" adds nothing to "unit test", nor "tests" to "test"."""
    return len({stem for tag in tags for stem in _tag_stems(tag).split()})


@lru_cache(maxsize=4096)
def _tag_stems(tag: str) -> str:
    return _stems(tag)


def _stems(text: str) -> str:
    return " ".join(analyzer().analyze(searchable(text, single_characters=False)))


class RoutedRole(NamedTuple):
    role: str
    agent: str
    goal: str
    reads: tuple[str, ...]
    never: tuple[str, ...]
    estimated_tokens: int


class LoopsRouteResult(NamedTuple):
    decision: Decision
    message: str
    concept: str | None
    skill: str | None
    formation: str | None
    agent: str | None
    #: What the roles read in one round, if each output and each missing material fills its budget.
    estimated_tokens: int | None
    #: The same, if they all worked in one context.
    shared_tokens: int | None
    roles: list[RoutedRole]
    #: The materials that the host has to supply.
    needs: list[str]
    #: Other formations that a word of the task points to, even if nothing matched.
    alternatives: list[str]
    evidence: Matches


def route_text(route: LoopsRouteResult) -> str:
    lines = [route.message]
    if route.formation is not None:
        lines.append(
            f"concept {route.concept or 'none'}, skill {route.skill or 'none'}; about"
            f" {route.estimated_tokens:,} tokens read ({route.shared_tokens:,} in one context)"
        )
    for role in route.roles:
        never = f"; never {', '.join(role.never)}" if role.never else ""
        lines.append(f"  {role.role} reads {', '.join(role.reads)}{never}")
    if route.needs:
        lines.append(f"To supply: {', '.join(route.needs)}")
    if route.alternatives:
        lines.append(f"Alternatives: {', '.join(route.alternatives)}")
    return "\n".join(lines)


@operation(
    "loops route",
    "setup",
    text=route_text,
    is_located=False,
    takes_draft=False,
    effect="reads",
    runs_on_client=True,
)
def loops_route(workspace: Workspace, task: Words) -> LoopsRouteResult:
    """Choose a concept, a skill and a formation for a task, and say why. It binds nothing.

    Args:
        task: What is to be done, in a sentence or two.
    """
    return route_of(task, open_library(workspace).entries, workspace)


def route_of(task: str, library: Entries, workspace: Workspace) -> LoopsRouteResult:
    if not task.strip():
        raise InvalidError("invalid_input", "the task is empty", hint="Say what is to be done.")
    matches = matches_of(task, library)
    choice = _heeding_wording(matches, wording_of(task), library)
    choice = _heeding_examples(choice, similarity_of(task, library, workspace), matches, library)
    choice = _sized(choice, task, matches, library)
    evidence = Matches(*(ranked[:_MATCHES_SHOWN] for ranked in matches))
    near = matches_of(task, library, trusts_cues=True)
    others = [match.name for match in near.formations[:_MATCHES_SHOWN]]
    others += [library.skills[match.name].formation for match in near.skills[:_MATCHES_SHOWN]]
    route = LoopsRouteResult(
        choice.decision,
        " ".join(filter(None, (_message(choice), choice.because))),
        choice.concept,
        choice.skill,
        choice.formation,
        choice.agent,
        estimated_tokens=None,
        shared_tokens=None,
        roles=[],
        needs=[],
        alternatives=[name for name in dict.fromkeys(others) if name != choice.formation],
        evidence=evidence,
    )
    if choice.formation is None:
        return route
    skills = [choice.skill] if choice.skill else []
    plan = plan_of(choice.formation, library, task=task, skills=skills, agent=choice.agent)
    cost = estimate(plan)
    roles = [
        RoutedRole(name, role.agent, role.goal, role.sources, role.never, cost.by_role[name])
        for name, role in plan.formation.roles.items()
    ]
    return route._replace(
        estimated_tokens=cost.tokens, shared_tokens=cost.shared, roles=roles, needs=plan.unfilled
    )


def _message(choice: RouteChoice) -> str:
    match choice.decision:
        case "loop_hit":
            return f"The formation {choice.formation} matches this task."
        case "fallback_skill":
            return (
                f"No formation matches. The skill {choice.skill} does, and uses {choice.formation}."
            )
        case "fallback_agent":
            return (
                f"No formation or skill matches. The agent {choice.agent} does, and can be the"
                f" maker in {choice.formation}."
            )
        case "no_match":
            return (
                "Nothing in the library matches this task. Name a formation from"
                " `kenning loops catalog`, or add one with `kenning loops save`."
            )
