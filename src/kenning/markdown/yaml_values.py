"""YAML values that are never retyped: `no`, `1.10` and `2031-04-09` stay as typed."""

import json
import re
from collections.abc import Mapping
from typing import Any

from kenning.model.records import NamedTuple

Value = str | None | list["Value"] | dict[str, "Value"]

_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]{1,2})?")
_SAFE_UNQUOTED = re.compile(r"[^\W\d](?:[\w./()+,'-]|[ :](?=[\w(]))*")
#: Quoted when written, for the sake of readers that still follow YAML 1.1.
_KEYWORDS = ("true", "false", "null", "yes", "no", "on", "off", "y", "n")


class Plain(str):
    """A scalar that was typed without quotes, and so may be a number or a truth value."""


class YamlProblem(NamedTuple):
    line: int
    column: int
    message: str


class YamlError(Exception):
    def __init__(self, problem: YamlProblem) -> None:
        super().__init__(f"line {problem.line}, column {problem.column}: {problem.message}")
        self.problem = problem


class YamlEntry(NamedTuple):
    """Where `key: value` stands in a mapping that is written one key a line."""

    start: int
    end: int
    column: int


class Parsed(NamedTuple):
    value: Value
    entries: dict[tuple[str, ...], YamlEntry]
    #: The first key that a mapping has twice. Its last value is the one kept.
    repeat: YamlProblem | None


def meaning(value: Value) -> Any:
    """The value as JSON data, by YAML 1.2's rules."""
    if isinstance(value, list):
        return [meaning(element) for element in value]
    if isinstance(value, dict):
        return {key: meaning(field) for key, field in value.items()}
    if not isinstance(value, Plain):
        return value
    if value in ("true", "True", "TRUE", "false", "False", "FALSE"):
        return value[0] in "tT"
    if _INTEGER.fullmatch(value):
        return int(value)
    return float(value) if _FLOAT.fullmatch(value) and len(value) < 30 else str(value)


def from_data(data: object) -> Value:
    """The reverse of `meaning`."""
    if isinstance(data, Mapping):
        return {str(key): from_data(field) for key, field in data.items()}
    if isinstance(data, list | tuple):
        return [from_data(element) for element in data]
    if isinstance(data, int | float):
        return Plain(json.dumps(data))
    return data if data is None or isinstance(data, str) else str(data)


def for_display(value: Value) -> Any:
    """Like `meaning`, but a number that JSON would respell, such as 1.10 or 007, stays text."""
    if isinstance(value, list):
        return [for_display(element) for element in value]
    if isinstance(value, dict):
        return {key: for_display(field) for key, field in value.items()}
    meant = meaning(value)
    return str(value) if type(meant) in (int, float) and json.dumps(meant) != value else meant


def block_entry(key: str, value: Value) -> list[str]:
    """The lines of `key: value`."""
    head = f"{flow(key)}:"
    if isinstance(value, list) and value:
        return [head, *(f"  - {flow(element, is_inside=False)}" for element in value)]
    if isinstance(value, dict) and value:
        return [head, *(f"  {line}" for entry in value.items() for line in block_entry(*entry))]
    return [f"{head} {flow(value, is_inside=False)}"]


def flow(value: Value, *, is_inside: bool = True) -> str:
    """The value on one line. Inside brackets, fewer scalars can go without quotes."""
    if isinstance(value, list):
        return f"[{', '.join(map(flow, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{flow(key)}: {flow(field)}' for key, field in value.items())}}}"
    if value is None:
        return "null"
    is_word = _SAFE_UNQUOTED.fullmatch(value) and value.lower() not in _KEYWORDS
    is_typed = isinstance(value, Plain) and re.fullmatch(r"[-+.]?\w[\w.:+-]*(?<!:)", value)
    if (is_word or is_typed) and not (is_inside and "," in value):
        return value
    import yaml

    return yaml.safe_dump(str(value), default_style='"', allow_unicode=True, width=2**30).rstrip(
        "\n"
    )


def to_yaml(data: object) -> str:
    import yaml

    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return str(yaml.dump(data, Dumper=dumper, allow_unicode=True, sort_keys=False, width=2**30))
