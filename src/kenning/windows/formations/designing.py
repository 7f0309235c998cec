"""Design a formation: `loops show`, `check`, `save` and `remove`."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import tomlkit

from kenning.mirrors.files import replace_file
from kenning.model.codec import plain
from kenning.model.errors import ConflictError, InvalidError, NotFoundError
from kenning.model.identity import sha256
from kenning.model.windows import NO_WINDOW
from kenning.operation import CliOption, operation
from kenning.text.secrets import describe_secret
from kenning.windows.acts import recording
from kenning.windows.formations.building import FormationCheckResult, check, uncontained
from kenning.windows.formations.definitions import FormationProblem
from kenning.windows.formations.formation_library import (
    FOLDER,
    FormationLibrary,
    Layer,
    LibraryFile,
    described,
    load_library,
    malformed,
    parse,
    text_of,
)
from kenning.windows.formations.role_briefs import plan_of
from kenning.windows.lifecycle import check_not_a_role
from kenning.workspace.settings_editing import approve_formation
from kenning.workspace.workspace import Workspace

_FROM_FILE = CliOption(flag="--file", metavar="PATH", from_file=True)


class LoopsShowResult(NamedTuple):
    name: str
    layer: Layer
    file: str
    #: Of the file, for `loops save --if-version`.
    version: str
    toml: str
    #: The same as data, with every default spelled out.
    definition: dict[str, Any]


class LoopsSaveResult(NamedTuple):
    formation: str
    file: str
    version: str
    check: FormationCheckResult


class LoopsRemoveResult(NamedTuple):
    formation: str
    file: str


def check_text(result: FormationCheckResult) -> str:
    denied = sum(probe.observed == "denied" for probe in result.probes)
    lines = [f"{result.formation or 'The formation'} {'holds' if result.ok else 'fails'}."]
    if result.probes:
        lines.append(f"Of {len(result.probes)} reads, {denied} were refused.")
    lines += [f"{described(problem)}. {problem.hint or ''}".strip() for problem in result.problems]
    lines += [
        f"{relay.source} could still reach {relay.role} if passed on by {', '.join(relay.through)}."
        for relay in result.relays
    ]
    return "\n".join(lines)


@operation(
    "loops show",
    "setup",
    text=lambda shown: shown.toml.rstrip(),
    prints_text=True,
    is_located=False,
    takes_draft=False,
    effect="reads",
    runs_on_client=True,
)
def loops_show(workspace: Workspace, name: str) -> LoopsShowResult:
    """Print the file that defines a formation, to read or to start another from.

    Args:
        name: The formation.
    """
    library = load_library(workspace.location, approves_all=True)
    library.find("formation", name, library.entries.formations)
    file = library.files[f"formations.{name}"]
    text = text_of(file.path)
    definition = {kind: entries for kind, entries in plain(file.entries).items() if entries}
    return LoopsShowResult(name, file.layer, file.path, _version(text), text, definition)


@operation(
    "loops check", "window", text=check_text, fails=lambda result: not result.ok, effect="reads"
)
def loops_check(
    workspace: Workspace,
    name: str | None = None,
    *,
    definition: Annotated[str | Mapping[str, Any] | None, _FROM_FILE] = None,
) -> FormationCheckResult:
    """Check a formation's walls, by having each role read each region of a trial window.

    Nothing is kept. It lists all that is wrong, and then exits with 1.

    Args:
        name: A formation in the library.
        definition: TOML that defines one formation, and any agents, skills and concepts for it.
    """
    check_not_a_role(workspace, "formation.check")
    if definition is not None and name is None:
        return _checked(workspace, _toml(definition))
    if name is None or definition is not None:
        raise InvalidError("invalid_input", "name a formation, or give a definition, but not both")
    library = load_library(workspace.location)
    if problems := library.problems_of(f"formations.{name}"):
        return FormationCheckResult(False, name, problems, [], [])
    library.find("formation", name, library.entries.formations)
    return check(workspace, plan_of(name, library.entries))


@operation(
    "loops save",
    "window",
    text=lambda saved: f"{check_text(saved.check)}\nSaved as {saved.file}",
)
def loops_save(
    workspace: Workspace,
    *,
    definition: Annotated[str | Mapping[str, Any], _FROM_FILE],
    replace: bool = False,
    if_version: Annotated[str | None, CliOption(metavar="VERSION")] = None,
) -> LoopsSaveResult:
    """Add a formation to this store's library, if it passes `loops check`.

    Args:
        definition: TOML that defines one formation, and any agents, skills and concepts for it.
        replace: Write over the file of a formation that was saved under this name.
        if_version: Do that only if the file is still as `loops show` gave it.
    """
    check_not_a_role(workspace, "formation.save")
    with recording(workspace, NO_WINDOW, "formation.save") as act:
        text = _toml(definition)
        result = _checked(workspace, text)
        if not result.ok or result.formation is None:
            raise (uncontained if result.probes else malformed)(result.problems)
        path = _path(workspace, result.formation)
        if os.path.exists(path):
            _check_replacing(path, result.formation, replace, if_version)
        act.detail.update(formation=result.formation, version=_version(text))
        approve_formation(workspace.location, text)
        replace_file(path, text.encode())
    return LoopsSaveResult(result.formation, path, _version(text), result)


@operation("loops remove", "window")
def loops_remove(workspace: Workspace, name: str) -> LoopsRemoveResult:
    """Delete the file of a saved formation. One that it overrode comes back.

    Args:
        name: The formation.
    """
    check_not_a_role(workspace, "formation.remove")
    with recording(workspace, NO_WINDOW, "formation.remove") as act:
        path = _path(workspace, name)
        if os.path.basename(path) != f"{name}.toml" or not os.path.isfile(path):
            raise NotFoundError(
                "not_found",
                f"this store has no saved formation {name!r}",
                hint="A shipped one can only be overridden. For a global one, add --scope global.",
            )
        before = load_library(workspace.location)
        if broken := _new_problems(before, load_library(workspace.location, path)):
            hint = "Change or remove that first."
            message = f"{broken[0].place} in {broken[0].file} needs it"
            raise InvalidError("invalid_formation", message, hint=hint)
        act.detail["formation"] = name
        os.remove(path)
    return LoopsRemoveResult(name, path)


def _checked(workspace: Workspace, text: str) -> FormationCheckResult:
    """Check a definition against the library as it would be once the file is saved."""
    entries, problems = parse(text)
    if secret := describe_secret(text, only_certain=True):
        problems.append(
            FormationProblem("", f"it seems to hold a secret: {secret}", "Take that out.")
        )
    if not problems and len(entries.formations) != 1:
        message = f"it must define one formation, not {len(entries.formations)}"
        problems.append(
            FormationProblem("formations", message, "`kenning loops show debate` is an example.")
        )
    name = next(iter(entries.formations), None)
    if problems or name is None:
        return FormationCheckResult(False, name, problems, [], [])
    path = _path(workspace, name)
    library = load_library(
        workspace.location, path, LibraryFile(workspace.location.scope, path, entries)
    )
    own = [problem._replace(file=None) for problem in library.problems if problem.file == path]
    others = _new_problems(load_library(workspace.location), library)
    if problems := own or others:
        return FormationCheckResult(False, name, problems, [], [])
    return check(workspace, plan_of(name, library.entries))


def _new_problems(before: FormationLibrary, after: FormationLibrary) -> list[FormationProblem]:
    known = {problem._replace(hint=None) for problem in before.problems}
    return [problem for problem in after.problems if problem._replace(hint=None) not in known]


def _check_replacing(path: str, name: str, replace: bool, if_version: str | None) -> None:
    if if_version is not None and if_version != _version(text_of(path)):
        hint = f"Read it again with `kenning loops show {name}`."
        raise ConflictError("entity_conflict", f"{path} has changed since it was read", hint=hint)
    if if_version is None and not replace:
        hint = "Give --replace, or another name."
        raise ConflictError("entity_conflict", f"{name} is already saved, as {path}", hint=hint)


def _toml(definition: str | Mapping[str, Any]) -> str:
    return definition if isinstance(definition, str) else tomlkit.dumps(_without_nulls(definition))


def _without_nulls(value: Any) -> Any:
    """Drop nulls, which TOML lacks. In a list, one becomes a name that the check will report."""
    if isinstance(value, Mapping):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return ["" if item is None else _without_nulls(item) for item in value]
    return value


def _path(workspace: Workspace, name: str) -> str:
    return workspace.location.path_of(f"{FOLDER}/{name}.toml")


def _version(text: str) -> str:
    return sha256(text.encode())[:16]
