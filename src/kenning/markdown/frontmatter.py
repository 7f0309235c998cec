"""Read and edit YAML front matter, leaving every byte that isn't edited as it was."""

import re
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import lru_cache
from typing import Any

from kenning.markdown.yaml_values import (
    Plain,
    Value,
    YamlEntry,
    YamlError,
    YamlProblem,
    block_entry,
    meaning,
)
from kenning.model.errors import InvalidError
from kenning.model.records import NamedTuple
from kenning.text.encoding import newline_of

#: What one of kenning's own fields can be set to. None removes it.
Setting = str | Sequence[str] | None
FieldPath = tuple[str, ...]

_BLOCK = re.compile(r"---[ \t]*\r?\n(?P<yaml>(?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)")
_TOML_BLOCK = re.compile(r"\+{3}[ \t]*\r?\n(?:.*\n)*?\+{3}\s")
_STARTS_WITH_KEY = re.compile(r"""(?:\s*\n|#.*\n)*+["']?[\w$@-][\w .$@-]*["']?:(?:\s|\Z)""")
_WORDS = r"(?!(?:null|Null|NULL)\b)\w[\w./-]*+(?: \w[\w./-]*+)*+"
#: A field whose value is plain words, or a list of them in brackets or one a line.
_PLAIN_FIELD = (
    rf"(?a)(?!null|Null|NULL)(\w[\w-]{{0,99}}):(?: ({_WORDS})| \[((?:{_WORDS}(?:, |(?=\])))*+)\]"
    rf"|((?:\n  - {_WORDS})++))\n"
)


class Absent(Enum):
    """No field at all, as opposed to one that is null."""

    ABSENT = "absent"


class FrontMatter(NamedTuple):
    fields: dict[str, Value]
    #: Offsets in it count from `opening`.
    entries: dict[FieldPath, YamlEntry]
    #: Where the YAML starts and ends, and where the body starts. All are 0 without front matter.
    opening: int = 0
    closing: int = 0
    body_start: int = 0
    problem: YamlProblem | None = None

    def text(self, name: str) -> str | None:
        value = self.fields.get(name)
        return str(value) if isinstance(value, str) else None

    def texts(self, name: str) -> list[str]:
        value = self.fields.get(name)
        values = value if isinstance(value, list) else [value]
        return [str(element) for element in values if isinstance(element, str)]


def read_front_matter(text: str) -> FrontMatter:
    """Parse the front matter. Bad YAML sets `problem`, and a mere divider counts as body."""
    block = _BLOCK.match(text)
    return (
        FrontMatter({}, {})
        if block is None
        else _read(block["yaml"], *block.span("yaml"), block.end())
    )


@lru_cache(maxsize=8)
def _read(source: str, *offsets: int) -> FrontMatter:
    opening, closing, body_start = offsets
    if plain := _plain_fields(source):
        return FrontMatter(*plain, opening, closing, body_start)
    from kenning.markdown.yaml_reader import read_template

    try:
        fields, entries, _ = read_template(source)
    except YamlError as error:
        if not _STARTS_WITH_KEY.match(source):
            return FrontMatter({}, {})
        problem = error.problem._replace(line=error.problem.line + 1)
        return FrontMatter({}, {}, opening, closing, body_start, problem)
    if not isinstance(fields, dict) and source.strip():
        return FrontMatter({}, {})
    return FrontMatter(
        fields if isinstance(fields, dict) else {}, entries, opening, closing, body_start
    )


def _plain_fields(source: str) -> tuple[dict[str, Value], dict[FieldPath, YamlEntry]] | None:
    """Read the commonest YAML in a tenth of the parser's time. Return None for any other."""
    fields: dict[str, Value] = {}
    entries: dict[FieldPath, YamlEntry] = {}
    position, pattern = 0, re.compile(_PLAIN_FIELD)
    while match := pattern.match(source, position):
        name, scalar, bracketed, listed = match.groups()
        if scalar:
            fields[name] = Plain(scalar)
        else:
            elements = listed.split("\n  - ") if listed else bracketed.split(", ")
            fields[name] = [Plain(element) for element in elements if element]
        entries[(name,)] = YamlEntry(position, match.end() - 1, 0)
        position = match.end()
    return (fields, entries) if position == len(source) else None


def set_fields(text: str, settings: Mapping[str, Setting], name: str) -> str:
    for field, setting in settings.items():
        value: Value = setting if setting is None or isinstance(setting, str) else list(setting)
        if read_front_matter(text).fields.get(field, Absent.ABSENT) != value:
            text = set_field(text, (field,), Absent.ABSENT if value is None else value, name)
    return text


def set_field(text: str, path: FieldPath, value: Value | Absent, name: str) -> str:
    """Splice a field into the document called `name`, or refuse if that can't be done exactly."""
    front = read_front_matter(text)
    if front.problem:
        raise InvalidError(
            "invalid_front_matter",
            f"{name}, line {front.problem.line}: the front matter won't parse:"
            f" {front.problem.message}",
            hint="Correct it in an editor, then try again.",
        )
    wanted = _with(front.fields, path, value)
    if _comparable(wanted) == _comparable(front.fields):
        return text
    if _TOML_BLOCK.match(text):
        raise InvalidError(
            "invalid_front_matter",
            f"{name} has TOML front matter, and fields can be set only in YAML",
            hint="Set it in an editor.",
        )
    if re.match(r"---\r[^\n]", text):
        raise InvalidError(
            "invalid_front_matter",
            f"{name} ends some lines with CR alone, so its front matter can't be read",
            hint="Save it with LF or CRLF line ends.",
        )
    edited = _splice(text, front, path, wanted)
    if _comparable(read_front_matter(edited).fields) != _comparable(wanted):
        raise InvalidError(
            "invalid_front_matter",
            f"{name}: {'.'.join(path)} can't be set without disturbing the other fields",
            hint="Write one field a line, without anchors or repeated keys.",
        )
    return edited


def _comparable(fields: dict[str, Value]) -> str:
    return repr(meaning(fields))  # to Python itself, 1 equals true


def _with(fields: dict[str, Value], path: FieldPath, value: Value | Absent) -> dict[str, Value]:
    edited = parent = dict(fields)
    for name in path[:-1]:
        child = parent.get(name)
        if not isinstance(child, dict) and value is Absent.ABSENT:
            return fields
        parent[name] = parent = dict(child) if isinstance(child, dict) else {}
    if value is Absent.ABSENT:
        parent.pop(path[-1], None)
    else:
        parent[path[-1]] = value
    return edited


def _at(fields: Any, path: FieldPath) -> Any:
    for name in path:
        fields = fields.get(name, Absent.ABSENT)
    return fields


def _splice(text: str, front: FrontMatter, path: FieldPath, wanted: dict[str, Value]) -> str:
    newline = newline_of(text)
    # Go as deep as there are mappings of one key a line. What lies below is written afresh.
    depth = 1
    while depth < len(path) and _siblings(front, path[:depth]) and _at(wanted, path[:depth]):
        depth += 1
    path = path[:depth]
    value = _at(wanted, path)
    own, siblings = front.entries.get(path), _siblings(front, path[:-1])
    indent = " " * siblings[0].column if siblings else ""
    if value is Absent.ABSENT and own:
        start = text.rfind("\n", 0, front.opening + own.start) + 1
        end = text.index("\n", front.opening + own.end) + 1
        is_last = (start, end) == (front.opening, front.closing)
        return text[front.body_start :] if is_last else text[:start] + text[end:]
    entry = "" if value is Absent.ABSENT else (newline + indent).join(block_entry(path[-1], value))
    if own:
        return text[: front.opening + own.start] + entry + text[front.opening + own.end :]
    if not front.body_start:
        return newline.join(["---", entry, "---", text])
    position = (
        text.index("\n", front.opening + siblings[-1].end) + 1 if depth > 1 else front.closing
    )
    return text[:position] + indent + entry + newline + text[position:]


def _siblings(front: FrontMatter, parent: FieldPath) -> list[YamlEntry]:
    return sorted(entry for path, entry in front.entries.items() if path[:-1] == parent)
