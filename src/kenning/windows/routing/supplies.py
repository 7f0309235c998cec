"""What a caller hands a formation: its materials, as `NAME=VALUE` arguments."""

import os
from collections.abc import Collection, Iterator, Sequence
from typing import Annotated

from kenning.model.errors import InvalidError, RefusedError
from kenning.operation import Spelling
from kenning.text.secrets.files import describe_secret_file
from kenning.windows.routing.entries import Formation
from kenning.windows.routing.faults import choices
from kenning.windows.routing.library import text_of
from kenning.workspace.location import is_inside
from kenning.workspace.workspace import Workspace

Texts = Annotated[Sequence[str], Spelling(metavar="NAME=TEXT")]
Files = Annotated[Sequence[str], Spelling(metavar="NAME=PATH")]


def supplied(
    workspace: Workspace,
    formation: Formation,
    texts: Sequence[str],
    files: Sequence[str],
    criterion: str | None,
) -> dict[str, str]:
    """Each material's text. Several values for one name are joined."""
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
    if empty := [name for name, each in parts.items() if not "".join(each).strip()]:
        raise InvalidError("invalid_input", f"the text given for {empty[0]} is empty")
    return {name: "\n\n".join(each) for name, each in parts.items()}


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
    """The text may go to a model, so a path can't fetch just any file of the user's."""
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
