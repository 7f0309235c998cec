"""Parse a query's YAML into nodes that know their place in it, so that errors can name it."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from kenning.markdown.yaml_reader import read_yaml
from kenning.markdown.yaml_values import Value, YamlError, flow, from_data, meaning
from kenning.model.errors import GuardError
from kenning.model.limits import MAX_NESTING
from kenning.text.patterns import Pattern, compile_pattern

#: YAML text or, from Python, the data that it would give.
Yaml = str | Mapping[str, Any]

_LONGEST_QUOTE = 60
#: A quoted string, or else no-break spaces where YAML needs plain ones.
_SPACING = re.compile(
    r""""(?:[^"\\]|\\.)*"|(?<!\w)'[^']*'"""
    r"|(?<![^:,{\[\s])(?P<before>[\u00a0\u202f]+)|(?P<after>[\u00a0\u202f]++)(?![^,}\]\s])"
)
_UNESCAPED_DOT = re.compile(r"(?<!\\)\.")


class QueryNode(NamedTuple):
    value: Value
    place: str

    def error(self, problem: str) -> GuardError:
        return GuardError(
            "invalid_query", f"{self.place}: {problem}", details={"place": self.place}
        )

    def expected(self, form: str) -> GuardError:
        return self.error(f"expected {form}, not {flow(self.value)[:_LONGEST_QUOTE]}")

    @property
    def data(self) -> Any:
        return meaning(self.value)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.value, dict)

    def entries(self, known: Collection[str] | None = None) -> dict[str, "QueryNode"]:
        if not isinstance(self.value, dict):
            raise self.expected("a mapping" + (f" with {', '.join(known)}" if known else ""))
        for name in self.value:
            if known is not None and name not in known:
                raise self.error(f"unknown key {name!r}; expected one of {', '.join(known)}")
        return {
            name: QueryNode(field, f"{self.place}.{name}") for name, field in self.value.items()
        }

    def elements(self) -> list["QueryNode"]:
        if not isinstance(self.value, list) or not self.value:
            raise self.expected("a list that isn't empty")
        return [
            QueryNode(value, f"{self.place}[{number}]") for number, value in enumerate(self.value)
        ]

    def text(self) -> str:
        """Return a scalar as it was typed, so that 404 can be a key or a heading."""
        if not isinstance(self.value, str):
            raise self.expected("text")
        return str(self.value)

    def whole_number(self) -> int:
        if type(self.data) is not int or self.data < 0:
            raise self.expected("a whole number, not below 0")
        return self.data

    def pattern(self) -> Pattern:
        try:
            return compile_pattern(self.text())
        except ValueError as error:
            raise self.error(f"expected a regular expression: {error}") from None

    def field_path(self, name: str | None = None) -> tuple[str, ...]:
        """Split a dotted field name, by default the node's own text. `\\.` is a plain dot."""
        name = self.text() if name is None else name
        path = tuple(part.replace("\\.", ".") for part in _UNESCAPED_DOT.split(name))
        if not all(path) or any(part.startswith("$") for part in path) or len(path) > MAX_NESTING:
            raise self.error(
                f"expected a field such as status or author.name, not {name[:_LONGEST_QUOTE]!r}"
            )
        return path


def read(source: object, place: str) -> QueryNode:
    try:
        # Data is written out, so that the reader's limits hold for it too.
        value, _, repeat = read_yaml(source if isinstance(source, str) else flow(from_data(source)))
        if repeat:
            raise YamlError(repeat)
    except YamlError as error:
        raise QueryNode(None, place).error(f"expected YAML: {error}") from None
    except RecursionError:
        raise QueryNode(None, place).error(
            f"it is nested more than {MAX_NESTING} levels deep"
        ) from None
    return QueryNode(value, place)


def read_mapping(source: Yaml, place: str) -> QueryNode:
    """Parse a YAML mapping. The braces of `{a: 1, b: 2}` may be left out."""
    if isinstance(source, str) and not source.isascii():
        source = _SPACING.sub(lambda match: " " if match.lastgroup else match[0], source)
    try:
        node = read(source, place)
    except GuardError as error:
        if not isinstance(source, str):
            raise
        try:
            return read(f"{{{source}}}", place)
        except GuardError:
            raise error from None
    return QueryNode({}, place) if node.value is None else node


def read_assignment(assignment: str, place: str) -> tuple[str, QueryNode]:
    """Parse `FIELD=VALUE`. A value that isn't YAML, such as `a: b: c` or `#12`, is text."""
    name, equals, source = assignment.partition("=")
    if not equals:
        raise QueryNode(assignment, place).expected("FIELD=VALUE")
    place = f"{place} {name}"
    if source.lstrip().startswith(("[", "{", '"', "'")):
        return name, read(source, place)
    try:
        value = read(source, place).value
    except GuardError:
        value = source
    is_whole = value == source.strip() or source.strip() in ("null", "~", "Null", "NULL")
    return name, QueryNode(value if is_whole else source, place)
