"""`policy`: check the MEMORY page."""

from collections.abc import Iterator
from typing import NamedTuple

from kenning.model.errors import GuardError, InvalidError
from kenning.operation import operation
from kenning.review.policy import KEY, NEEDED_SECTIONS, NUMBERS, MemoryPolicy, read_policy
from kenning.review.slices import read_exclusion, read_slices
from kenning.review.start_text import opening
from kenning.workspace.workspace import Workspace

_PREVIEW_TOKENS = 1000


class PolicyResult(NamedTuple):
    enabled: bool
    #: Each starts with its place.
    problems: list[str]
    sections: list[str]
    #: Those that have a usable value.
    knobs: dict[str, int]
    #: What a conversation would start with.
    session_start: str


def checked_text(checked: PolicyResult) -> str:
    if checked.problems:
        return "\n".join(f"problem: {problem}" for problem in checked.problems)
    knobs = ", ".join(f"{path} {value}" for path, value in checked.knobs.items())
    return f"{KEY} is sound.\nSections: {', '.join(checked.sections)}\nKnobs: {knobs}"


def _text(checked: PolicyResult, *, preview: bool = False) -> str:
    """The problems, or the settings.

    Args:
        preview: Also show what a conversation would start with.
    """
    start = checked.session_start if preview else ""
    return f"{checked_text(checked)}\n\n{start}".strip()


@operation(
    "policy",
    "read",
    text=_text,
    fails=lambda checked: bool(checked.problems),
    bare_output=True,
    adopts=True,
    served="read",
)
def policy(workspace: Workspace) -> PolicyResult:
    """Check the MEMORY page: its sections, its knobs and its slices.

    The exit status is 1 if there are problems, or if there is no such page.
    """
    found = read_policy(workspace.view)
    knobs = {}
    for knob in NUMBERS:
        try:
            knobs[knob.path] = found.number(knob)
        except InvalidError:
            continue  # it is among the problems
    problems = [*missing_sections(found), *knob_problems(found)]
    start = opening(workspace, _PREVIEW_TOKENS).text
    return PolicyResult(found.is_on, problems, list(found.sections), knobs, start)


def missing_sections(policy: MemoryPolicy) -> list[str]:
    if not policy.is_on:
        return [f"{KEY}.md: there is no such page, so the defaults apply; see `kenning enable`"]
    return [
        f"{KEY}.md: the section `## {name}` is {'empty' if name in policy.sections else 'missing'}"
        for name in NEEDED_SECTIONS
        if not policy.sections.get(name)
    ]


def knob_problems(policy: MemoryPolicy) -> list[str]:
    return list(dict.fromkeys(error.message for error in _knob_errors(policy)))


def _knob_errors(policy: MemoryPolicy) -> Iterator[GuardError | InvalidError]:
    yield from policy.unknown_knobs()
    for knob in NUMBERS:
        try:
            policy.number(knob)
        except InvalidError as error:
            yield error
    try:
        read_exclusion(policy)
    except (GuardError, InvalidError) as error:
        yield error
    try:
        yield from (slice for slice in read_slices(policy) if isinstance(slice, GuardError))
    except (GuardError, InvalidError) as error:
        yield error
