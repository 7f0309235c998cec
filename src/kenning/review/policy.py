"""Read the MEMORY page: prose under known headings, and settings ("knobs") in its front matter.

Hooks read it, so the parsers for Markdown and YAML are imported only when there is such text.
"""

import json
import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from kenning.model.errors import InvalidError
from kenning.store import pages
from kenning.store.view import View
from kenning.text.encoding import unix_lines
from kenning.text.wording import words_of

KEY = "MEMORY"
COOKBOOK_KEY = "queries"

WHAT_TO_CAPTURE = "What to capture"
DEDUP = "Dedup and updates"
AT_START = "At session start"
NEEDED_SECTIONS = (WHAT_TO_CAPTURE, "How to write it", DEDUP)
SECTIONS = (*NEEDED_SECTIONS, "Provenance", "Curation", AT_START)


class Knob(NamedTuple):
    path: str
    default: int
    least: int


CHUNK_SIZE = Knob("distill.max_chunk_size", 25_000, 1)
MOST_PROPOSALS = Knob("distill.max_proposals", 5, 1)
START_TOKENS = Knob("session_start.max_tokens", 0, 0)
NUMBERS = (CHUNK_SIZE, MOST_PROPOSALS, START_TOKENS)
INJECTION = "injection"
EXCLUDE = "session_start.exclude"

_PATHS = (*(knob.path for knob in NUMBERS), EXCLUDE)
#: IWE's policy pages have this knob, for a reminder that kenning doesn't give.
_IGNORED = "distill.remind_after_days"


class KnobValue(NamedTuple):
    """A knob's value: data from the front matter, or text from the environment."""

    value: Any
    place: str


class MemoryPolicy:
    """The parsed MEMORY page. Without one, it has the defaults and what the environment sets."""

    def __init__(
        self, fields: Mapping[str, Any], body: str | None, problem: tuple[int, str] | None = None
    ) -> None:
        self._fields = fields
        self.body = body
        self._problem = problem

    @property
    def is_on(self) -> bool:
        return self.body is not None

    def given(self, path: str) -> KnobValue | None:
        if self._problem:
            line, message = self._problem
            raise _invalid(f"{KEY}.md, line {line}", f"the front matter won't parse: {message}")
        group, _, name = path.rpartition(".")
        fields = self._group(group) if group else self._fields
        if (value := fields.get(name)) is not None:
            return KnobValue(value, f"{KEY}.md: {path}")
        for program in ("KENNING", "IWE"):
            variable = f"{program}_{path.replace('.', '_').upper()}"
            if text := os.environ.get(variable, "").strip():
                return KnobValue(text, variable)
        return None

    def _group(self, name: str) -> Mapping[str, Any]:
        group = self._fields.get(name)
        if group is not None and not isinstance(group, dict):
            raise _invalid(f"{KEY}.md: {name}", f"expected a mapping, not {group!r}")
        return group or {}

    def number(self, knob: Knob) -> int:
        given = self.given(knob.path)
        if given is None:
            return knob.default
        digits = str(given.value).removeprefix("-")
        if not digits.isdecimal() or len(digits) > 12 or int(given.value) < knob.least:
            expected = f"a whole number, not below {knob.least}"
            raise _invalid(given.place, f"expected {expected}, not {given.value!r}")
        return int(given.value)

    def unknown_knobs(self) -> Iterator[InvalidError]:
        """An error for each misspelt knob, whose default would otherwise apply unnoticed."""
        for name, value in self._fields.items():
            known = [path for path in _PATHS if path.startswith(f"{name}.")]
            if known and isinstance(value, dict):
                for path in (f"{name}.{key}" for key in value):
                    if path not in (*known, _IGNORED):
                        yield _invalid(f"{KEY}.md: {path}", f"expected one of {', '.join(known)}")
            if name in _PATHS:
                yield _invalid(f"{KEY}.md: {name}", "write it nested, with one name a line")

    @cached_property
    def sections(self) -> dict[str, str]:
        """The text under each known `##` heading that the page has."""
        if not self.body:
            return {}
        from kenning.markdown.parser import headings

        text = unix_lines(self.body)
        lines, found = text.split("\n"), {}
        starts = [heading for heading in headings(text) if heading.level <= 2]
        ends = [*(heading.line - 1 for heading in starts[1:]), len(lines)]
        for heading, end in zip(starts, ends, strict=False):
            name = section_named(heading.title) if heading.level == 2 else None
            if name and name not in found:
                is_underlined = not lines[heading.line - 1].lstrip().startswith("#")
                found[name] = "\n".join(lines[heading.line + is_underlined : end]).strip()
        return found


def section_named(title: str) -> str | None:
    return next((name for name in SECTIONS if words_of(name) == words_of(title)), None)


def read_policy(view: View) -> MemoryPolicy:
    page = pages.describe_keys(view, [KEY]).get(KEY)
    if page is None:
        return MemoryPolicy({}, None)
    return MemoryPolicy(json.loads(page.fields), pages.body(view, page), page.problem)


def _invalid(place: str, problem: str) -> InvalidError:
    return InvalidError(
        "invalid_policy",
        f"{place}: {problem}",
        hint="`kenning policy` lists all that is wrong.",
        details={"place": place},
    )
