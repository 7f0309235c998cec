"""The files that `setup` writes: settings shared with the host, and files that kenning owns."""

import os
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from kenning.interfaces.agents import jsonc
from kenning.interfaces.agents.registration import NAME, Kit
from kenning.interfaces.agents.settings_entries import ListEntry, Part, ServerEntry, Settings, found
from kenning.interfaces.agents.skills import skill_text
from kenning.interfaces.agents.toml_tables import with_line, with_table, without_line
from kenning.mirrors.files import read_file
from kenning.model.errors import InvalidError

#: The syntax that the host accepts. It ignores a whole file that uses anything more.
Dialect = Literal["json", "json with comments", "jsonc", "toml"]

_BOM = "\ufeff"


class SettingsFile(NamedTuple):
    path: str
    dialect: Dialect
    parts: Sequence[Part]
    #: What the host requires in any such file.
    required: Mapping[str, Any] = MappingProxyType({})
    #: A line of TOML that sets a top-level key, where the user hasn't set it.
    line: str | None = None

    def settings(self, text: str | None) -> Settings:
        text = (text or "").removeprefix(_BOM)
        with _as_invalid_config(self.path):
            if self.dialect == "toml":
                return tomllib.loads(text)
            settings = jsonc.loads(
                text if text.strip() else "{}",
                comments=self.dialect != "json",
                last_commas=self.dialect == "jsonc",
            )
            if not isinstance(settings, dict):
                raise ValueError("it must hold an object")
            return settings

    def added(self, text: str | None) -> str:
        settings = {**self.required, **self.settings(text)}
        with _as_invalid_config(self.path):
            for part in self.parts:
                part.add(settings)
            return self._rewrite(text or "", settings, with_line)

    def removed(self, text: str | None) -> str | None:
        before = self.settings(text)
        settings = deepcopy(before)
        for part in self.parts:
            part.remove(settings)
        if text is None or settings == before:
            return text
        with _as_invalid_config(self.path):
            text = self._rewrite(text, settings, without_line)
        has_comments = any(mark in text for mark in "#/")
        return text if has_comments or self.settings(text) not in ({}, self.required) else None

    def lacks(self, text: str | None) -> list[str]:
        settings = self.settings(text)
        needed = [part for part in self.parts if not isinstance(part, ListEntry)]
        return [lack for part in needed if (lack := part.lacks(settings))]

    def executables(self, text: str | None) -> list[str]:
        settings = self.settings(text)
        needed = [part for part in self.parts if not isinstance(part, ListEntry)]
        return [program for part in needed for program in part.executables(settings)]

    def _rewrite(self, text: str, settings: Settings, edit_line: Callable[[str, str], str]) -> str:
        mark = _BOM if text.startswith(_BOM) else ""
        text = text.removeprefix(_BOM)
        if self.dialect != "toml":
            return mark + jsonc.updated(text if text.strip() else "{}\n", settings)
        for part in self.parts:
            assert isinstance(part, ServerEntry)
            path = (*part.path, NAME)
            text = with_table(text, path, found(settings, path, dict) or None)
        return mark + (edit_line(text, self.line) if self.line else text)


class OwnFile(NamedTuple):
    path: str
    text: str
    #: The text after this marker depends on how `setup` was run.
    choices_mark: str | None = None
    #: So does the one line that starts with this.
    chosen_line: str | None = None

    def added(self, _: str | None) -> str:
        return self.text

    def removed(self, _: str | None) -> None:
        return None

    def lacks(self, text: str | None) -> list[str]:
        is_current = text is not None and self._without_choices(text) == self._without_choices(
            self.text
        )
        return [] if is_current else ["this version's text"]

    def executables(self, _: str | None) -> list[str]:
        return []

    def _without_choices(self, text: str) -> str:
        if start := self.chosen_line:
            text = "".join(line for line in text.splitlines(True) if not line.startswith(start))
        return text.partition(self.choices_mark)[0] if self.choices_mark else text


HostFile = SettingsFile | OwnFile


def skill_files(folder: str, kit: Kit) -> list[HostFile]:
    return [
        OwnFile(os.path.join(folder, "skills", name, "SKILL.md"), skill_text(name))
        for name in kit.skills
    ]


def text_at(path: str) -> str | None:
    if not os.path.exists(path):
        return None
    with _as_invalid_config(path):
        return read_file(path, path).decode()


def settings_at(path: str, dialect: Dialect) -> Settings:
    return SettingsFile(path, dialect, ()).settings(text_at(path))


@contextmanager
def _as_invalid_config(path: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise InvalidError(
            "invalid_config",
            f"{path} can't be read as the host's settings: {error}",
            hint="Mend that file, then try again. Nothing was changed.",
            details={"path": path},
        ) from None
