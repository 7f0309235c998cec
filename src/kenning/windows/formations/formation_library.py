"""Load the formation library in layers: shipped files, the global store's, then the project's."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar

from kenning.mirrors.files import read_file
from kenning.model.codec import checked_table, typed
from kenning.model.errors import InvalidError, NotFoundError
from kenning.text.encoding import decode
from kenning.windows.formations.definitions import Entries, FormationProblem, choices, faults_of
from kenning.workspace.location import Location, global_location
from kenning.workspace.settings_editing import approved_formations, formation_digest
from kenning.workspace.shared_folder import shared_config_folder
from kenning.workspace.workspace import Workspace

FOLDER = "formations"

Layer = Literal["shipped", "global", "project"]
Named = TypeVar("Named")

_SHIPPED = os.path.join(os.path.dirname(__file__), "shipped")
#: Each kind names only those before it.
_KINDS = ("concepts", "agents", "formations", "skills")


class LibraryFile(NamedTuple):
    layer: Layer
    path: str
    entries: Entries
    #: False for a file that may have come with a clone, which can add entries but replace none.
    may_replace: bool = True


class FormationLibrary(NamedTuple):
    entries: Entries
    #: By an entry's place, such as formations.debate.
    files: Mapping[str, LibraryFile]
    #: What was left out, and why.
    problems: tuple[FormationProblem, ...]

    def problems_of(self, place: str) -> list[FormationProblem]:
        return [problem for problem in self.problems if f"{problem.place}.".startswith(f"{place}.")]

    def find(self, kind: str, name: str, among: Mapping[str, Named]) -> Named:
        """Look an entry up by name. A malformed one raises, and is never replaced by another."""
        if faults := self.problems_of(f"{kind}s.{name}"):
            raise malformed(faults)
        if name not in among:
            message = f"the library has no {kind} {name!r}"
            if unread := self.problems_of(""):
                message += f", unless it is in {described(unread[0])}"
            raise NotFoundError("not_found", message, hint=choices(name, among))
        return among[name]


def open_library(workspace: Workspace) -> FormationLibrary:
    """Load the caller's library, with a warning for each entry that had to be left out."""
    library = load_library(workspace.location)
    workspace.warnings += [
        f"left out of the library: {described(problem)}" for problem in library.problems
    ]
    return library


def load_library(
    location: Location, without: str | None = None, *extra: LibraryFile, approves_all: bool = False
) -> FormationLibrary:
    """Load the library as it is, or as it would be with the file `without` replaced by `extra`.

    `approves_all` is for showing a file, which a person must read before approving it.
    """
    files, problems = list(_shipped()), []
    for path, layer in saved_files(location).items():
        if path != without:
            entries, faults = read_entries(path)
            may_replace = approves_all or layer == "global" or _is_approved(location, path)
            files.append(LibraryFile(layer, path, entries, may_replace))
            problems += [fault._replace(file=path) for fault in faults]
    return _merged([*files, *extra], problems)


def saved_files(location: Location) -> dict[str, Layer]:
    """Map the path of each file in the global library, then in the project's, to its layer."""
    stores = {store.folder: store for store in (global_location(), location)}.values()
    return {
        path: store.scope
        for store in stores
        for path in _paths(os.path.join(shared_config_folder(store), FOLDER))
    }


def _is_approved(location: Location, path: str) -> bool:
    with suppress(OSError, InvalidError):
        return formation_digest(text_of(path)) in approved_formations(location)
    return False


def parse(text: str) -> tuple[Entries, list[FormationProblem]]:
    """Parse a library file into its well-shaped entries and the problems with the others."""
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        return Entries(), [FormationProblem("", f"it is not TOML: {error}")]
    sound: dict[str, dict[str, Any]] = {kind: {} for kind in _KINDS}
    problems = []
    for kind, table in document.items():
        if kind not in _KINDS or not isinstance(table, dict):
            hint = f"Each entry is a table such as [formations.NAME], under {', '.join(_KINDS)}."
            problems.append(
                FormationProblem(kind, f"a library file can't hold {kind!r} here", hint)
            )
            continue
        for name, entry in table.items():
            try:
                sound[kind] |= checked_table(Entries, {kind: {name: entry}})[kind]
            except ValueError as error:
                problems.append(FormationProblem(f"{kind}.{name}", str(error)))
    return typed(Entries, sound), problems


def malformed(problems: list[FormationProblem]) -> InvalidError:
    more = f" (and {len(problems) - 1} more)" if problems[1:] else ""
    return InvalidError(
        "invalid_formation",
        described(problems[0]) + more,
        hint=problems[0].hint or "Mend it, and try it with `kenning loops check`.",
        details={"problems": problems},
    )


def described(problem: FormationProblem) -> str:
    place = "" if problem.place in problem.message else problem.place
    return ": ".join(filter(None, (problem.file, place, problem.message)))


def _merged(files: list[LibraryFile], problems: list[FormationProblem]) -> FormationLibrary:
    kept: dict[str, dict[str, Any]] = {kind: {} for kind in _KINDS}
    entries = Entries(**kept)
    origins: dict[str, LibraryFile] = {}
    for kind in _KINDS:
        for file in files:
            for name, entry in getattr(file.entries, kind).items():
                place = f"{kind}.{name}"
                faults = faults_of(kind, name, entry, entries)
                if place in origins and origins[place].layer == file.layer:
                    hint = "Rename or remove one of the two."
                    faults.append(
                        FormationProblem(place, f"{origins[place].path} has it too", hint)
                    )
                elif place in origins and not file.may_replace:
                    message = f"it would replace the {origins[place].layer} entry of that name"
                    hint = "Rename it, or approve it with `kenning loops save --replace`."
                    faults.append(FormationProblem(place, message, hint))
                problems += [fault._replace(file=file.path) for fault in faults]
                if not faults:
                    kept[kind][name], origins[place] = entry, file
    return FormationLibrary(entries, origins, tuple(problems))


@cache
def shipped_entries() -> Entries:
    return _merged(list(_shipped()), []).entries


@cache
def _shipped() -> tuple[LibraryFile, ...]:
    paths = [*_paths(_SHIPPED), *_paths(os.path.join(_SHIPPED, FOLDER))]
    return tuple(LibraryFile("shipped", path, read_entries(path)[0]) for path in paths)


def _paths(folder: str) -> Iterator[str]:
    if not os.path.isdir(folder):
        return
    for name in sorted(os.listdir(folder)):
        if name.lower().endswith(".toml") and not name.startswith("."):
            yield os.path.join(folder, name)


def read_entries(path: str) -> tuple[Entries, list[FormationProblem]]:
    try:
        return parse(text_of(path))
    except (OSError, InvalidError) as error:
        return Entries(), [FormationProblem("", f"it can't be read: {error}")]


def text_of(path: str) -> str:
    return decode(read_file(path, path), path).text
