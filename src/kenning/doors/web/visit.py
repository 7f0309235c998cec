"""What a view is given, and what it gives back."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from kenning.model.errors import InvalidError
from kenning.workspace.workspace import Workspace

Choice = TypeVar("Choice", bound=str)

PAGE_SIZE = 50


class Visit(NamedTuple):
    workspace: Workspace
    query: Mapping[str, str]
    #: What every address of the site starts with.
    root: str

    def text(self, name: str) -> str:
        return self.query.get(name, "")

    def number(self, name: str, default: int = 0) -> int:
        given = self.text(name)
        if given and not (given.isascii() and given.isdigit() and len(given) < 16):
            raise InvalidError("invalid_input", f"{name} must be a whole number, not {given!r}")
        return int(given) if given else default

    def choice(self, name: str, choices: tuple[Choice, ...]) -> Choice | None:
        given = self.text(name)
        chosen = next((each for each in choices if each == given), None)
        if given and chosen is None:
            raise InvalidError(
                "invalid_input", f"{name} must be one of {', '.join(choices) or 'none'}"
            )
        return chosen


class Screen:
    """A template, and the values that it shows."""

    def __init__(self, template: str, /, **values: object) -> None:
        self.template = template
        self.values = values


View = Callable[[Visit], Screen]
