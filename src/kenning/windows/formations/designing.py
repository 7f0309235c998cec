"""Design a formation: `loops show`, `check`, `save` and `remove`."""

import os
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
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
from kenning.windows.formations.definitions import Entries, FormationProblem
from kenning.windows.formations.formation_library import (
    FOLDER,
    FormationLibrary,
    Layer,
    LibraryFile,
    described,
    load_library,
    malformed,
    parse,
    read_entries,
    saved_files,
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
    #: None for a file that holds only agents, skills or concepts.
    formation: str | None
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
    return LoopsShowResult(name, file.layer, file.path, file_version(text), text, definition)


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
        return checked_definition(workspace, _toml(definition))[0]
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
    origin: Annotated[str | None, CliOption(metavar="NAME")] = None,
) -> LoopsSaveResult:
    """Add a formation to this store's library, if it passes `loops check`.

    Args:
        definition: TOML that defines one formation, and any agents, skills and concepts for it.
        replace: Write over the file of a formation that was saved under this name.
        if_version: Do that only if the file is still as `loops show` gave it.
        origin: The name of the library's file that the text is an edit of, to mend one that is
            malformed or holds several formations.
    """
    check_not_a_role(workspace, "formation.save")
    with recording(workspace, NO_WINDOW, "formation.save") as act:
        text = _toml(definition)
        edited = own_file(workspace, origin)
        result, path = checked_definition(workspace, text, edited)
        if not result.ok or path is None:
            error = (uncontained if result.probes else malformed)(result.problems)
            if _is_in_editor(workspace):
                error.hint = result.problems[0].hint or "Mend it, and save again."
            raise error
        if is_in_the_way(path, if_version) and (if_version or not replace):
            raise _conflict(
                workspace, path, has_changed=bool(if_version) and edited in (None, path)
            )
        act.detail.update(formation=result.formation, version=file_version(text))
        approve_formation(workspace.location, text)
        replace_file(path, text.encode())
    return LoopsSaveResult(result.formation, path, file_version(text), result)


@operation("loops remove", "window")
def loops_remove(workspace: Workspace, name: str) -> LoopsRemoveResult:
    """Delete the file of a saved formation. One that it overrode comes back.

    Args:
        name: The formation.
    """
    check_not_a_role(workspace, "formation.remove")
    with recording(workspace, NO_WINDOW, "formation.remove") as act:
        path = _file_defining(workspace, name) or _path(workspace, name)
        if path not in _own_files(workspace):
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


def checked_definition(
    workspace: Workspace, text: str, edited: str | None = None
) -> tuple[FormationCheckResult, str | None]:
    """Check a text against the library as it would be once saved, and say where it would go.

    `edited` is the file that the text is an edit of, which may keep any number of formations.
    """
    entries, problems = parse(text)
    if secret := describe_secret(text, only_certain=True):
        problems.append(
            FormationProblem("", f"it seems to hold a secret: {secret}", "Take that out.")
        )
    names = list(entries.formations)
    name = next(iter(names), None)
    path = None if problems else _destination(workspace, entries, edited)
    if not problems and path is None:
        message = f"it must define one formation, not {len(names)}"
        how = "Open debate for" if _is_in_editor(workspace) else "`kenning loops show debate` is"
        problems.append(FormationProblem("formations", message, f"{how} an example."))
    if path is None:
        return FormationCheckResult(False, name, problems, [], []), None
    library = load_library(
        workspace.location, path, LibraryFile(workspace.location.scope, path, entries)
    )
    own = [problem._replace(file=None) for problem in library.problems if problem.file == path]
    others = _new_problems(load_library(workspace.location), library)
    if problems := own or others:
        return FormationCheckResult(False, name, problems, [], []), path
    results = [check(workspace, plan_of(formation, library.entries)) for formation in names]
    worst_first = sorted(results, key=lambda result: result.ok)
    return next(iter(worst_first), FormationCheckResult(True, None, [], [], [])), path


def _destination(workspace: Workspace, entries: Entries, edited: str | None) -> str | None:
    """Choose a text's file: the edited one, unless its only formation was renamed to make another.

    No file is chosen that holds a formation which the caller hasn't seen.
    """
    names = set(entries.formations)
    if edited and any(entries):
        before, faults = read_entries(edited)
        is_renamed = len(names) == len(before.formations) == 1 and names != set(before.formations)
        if faults or not is_renamed:
            return edited
    if len(names) != 1:
        return None
    [name] = names
    paths = (_path(workspace, name if number == 1 else f"{name}-{number}") for number in count(1))
    return _file_defining(workspace, name) or next(
        path for path in paths if not set(read_entries(path)[0].formations) - names
    )


def _file_defining(workspace: Workspace, name: str) -> str | None:
    """Find this store's file that holds a formation and no other, whatever the file is called."""
    paths = sorted(_own_files(workspace), key=lambda path: path != _path(workspace, name))
    return next((path for path in paths if list(read_entries(path)[0].formations) == [name]), None)


def _own_files(workspace: Workspace) -> list[str]:
    location = workspace.location
    return [path for path, layer in saved_files(location).items() if layer == location.scope]


def own_file(workspace: Workspace, name: str | None) -> str | None:
    """Give the path of the file of this name in the store's library, if it is still there."""
    if name is not None and os.path.basename(name) != name:
        hint = "Give its name alone, such as exam.toml."
        raise InvalidError("invalid_input", f"{name!r} is no file of the library", hint=hint)
    return next((path for path in _own_files(workspace) if os.path.basename(path) == name), None)


def editable_text(path: str) -> str:
    """Read a library file. One that isn't text has none to edit."""
    with suppress(OSError, InvalidError):
        return text_of(path)
    return ""


def is_in_the_way(path: str, version: str | None) -> bool:
    """Whether a save would write over something other than the version that the caller saw."""
    return os.path.exists(path) and version != file_version(editable_text(path))


def _new_problems(before: FormationLibrary, after: FormationLibrary) -> list[FormationProblem]:
    known = {problem._replace(hint=None) for problem in before.problems}
    return [problem for problem in after.problems if problem._replace(hint=None) not in known]


def _conflict(workspace: Workspace, path: str, *, has_changed: bool) -> ConflictError:
    if has_changed:
        message = f"{path} has changed since it was read"
        hint = "Read it again with `kenning loops show`."
    else:
        message = f"a formation is already saved as {path}"
        hint = "Give --replace, or another name."
    if _is_in_editor(workspace):
        hint = "Your text is kept. Compare the two, and replace the file if you mean to."
    return ConflictError("entity_conflict", message, hint=hint)


def _is_in_editor(workspace: Workspace) -> bool:
    """Whether the caller is the site's editor, which has no command line to advise."""
    return workspace.caller.interface == "ui"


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


def file_version(text: str) -> str:
    return sha256(text.encode())[:16]
