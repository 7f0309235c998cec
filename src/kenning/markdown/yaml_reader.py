"""Parse YAML into values. Importing PyYAML takes 20 ms, so hooks load this only when they must."""

import re
from collections.abc import Iterator

import yaml

from kenning.markdown.yaml_values import Parsed, Plain, Value, YamlEntry, YamlError, YamlProblem
from kenning.model.limits import MAX_NESTING

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_LARGEST_EXPANSION = 100_000
_PLACEHOLDER = re.compile(r"\{\{.*?\}\}|<%.*?%>")
#: Stand-ins for YAML's punctuation, from a private use area of Unicode.
_HIDDEN = {ord(mark): 0xF700 + ord(mark) for mark in "{}[]:,#'\"\\"}
_SHOWN = {hidden: mark for mark, hidden in _HIDDEN.items()}


def read_yaml(source: str) -> Parsed:
    reader = _Reader(source)
    try:
        return Parsed(reader.document(), reader.entries, reader.repeat)
    except (yaml.YAMLError, UnicodeError) as error:
        mark = getattr(error, "problem_mark", None)
        message = getattr(error, "problem", None) or str(error).partition("\n")[0]
        line, column = (mark.line + 1, mark.column + 1) if mark else (1, 1)
        raise YamlError(
            YamlProblem(line, column, message + _invisible_cause(source, line))
        ) from None


def read_template(source: str) -> Parsed:
    """Parse YAML in which a placeholder such as `{{date}}` is plain text."""
    try:
        return read_yaml(source)
    except YamlError:
        hidden = _PLACEHOLDER.sub(lambda match: match[0].translate(_HIDDEN), source)
        if hidden == source:
            raise
    parsed = read_yaml(hidden)
    return Parsed(_shown(parsed[0]), *parsed[1:])


def _shown(value: Value) -> Value:
    if isinstance(value, dict):
        return {name.translate(_SHOWN): _shown(field) for name, field in value.items()}
    if isinstance(value, list):
        return [_shown(element) for element in value]
    return type(value)(value.translate(_SHOWN)) if isinstance(value, str) else value


def _invisible_cause(source: str, line: int) -> str:
    """A hint about a tab or a no-break space on the faulty line, or on the one before."""
    lines = "\n".join(source.splitlines()[max(0, line - 2) : line])
    if re.search(r"(?m)^ *\t", lines):
        return " (YAML is indented with spaces, not tabs)"
    return " (a no-break space is no space to YAML)" if "\u00a0" in lines else ""


class _Reader:
    """Builds values from the parser's events, so that depth and aliases can be bounded."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._events: Iterator[yaml.Event] = yaml.parse(source, _LOADER)
        #: Each anchor's value, and how many values that is with aliases expanded.
        self._anchors: dict[str | None, tuple[Value, int]] = {}
        self._size = 0
        self._end = 0
        self.entries: dict[tuple[str, ...], YamlEntry] = {}
        self.repeat: YamlProblem | None = None

    def document(self) -> Value:
        nodes = (event for event in self._events if isinstance(event, yaml.NodeEvent))
        first = next(nodes, None)
        value = None if first is None else self._value(first, 0, ())
        if second := next(nodes, None):
            raise _error(second, "there is more than one document")
        return value

    def _value(self, event: yaml.Event, depth: int, path: tuple[str, ...] | None) -> Value:
        assert isinstance(event, yaml.NodeEvent) and event.end_mark
        if depth > MAX_NESTING:
            raise _error(event, f"it is nested more than {MAX_NESTING} levels deep")
        self._end = event.end_mark.index
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        size_before = self._size
        self._size += 1
        value: Value
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else Plain(event.value)
            if isinstance(value, Plain) and value in ("", "~", "null", "Null", "NULL"):
                value = None
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(child, depth + 1, None) for child in self._children()]
        else:
            value = self._mapping(depth, None if getattr(event, "flow_style", False) else path)
        self._anchors[event.anchor] = (value, self._size - size_before)
        return value

    def _alias(self, event: yaml.AliasEvent) -> Value:
        if event.anchor not in self._anchors:
            raise _error(event, f"*{event.anchor} names no anchor; put the text in quotes")
        value, size = self._anchors[event.anchor]
        self._size += size
        if self._size > _LARGEST_EXPANSION:
            raise _error(event, f"its aliases expand to over {_LARGEST_EXPANSION:,} values")
        return value

    def _mapping(self, depth: int, path: tuple[str, ...] | None) -> dict[str, Value]:
        mapping: dict[str, Value] = {}
        for event in self._children():
            key = self._value(event, depth + 1, None)
            if isinstance(key, list | dict):
                raise _error(event, "a key must be plain text")
            name = str(key or "")
            if name in mapping and self.repeat is None:
                self.repeat = _error(event, f"the key {name} is given twice").problem
            inner = None if path is None else (*path, name)
            mapping[name] = self._value(next(self._events), depth + 1, inner)
            if inner and (mark := event.start_mark):
                end = mark.index + len(self._source[mark.index : self._end].rstrip())
                self.entries[inner] = YamlEntry(mark.index, end, mark.column)
        return mapping

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event
        assert event.start_mark and event.end_mark
        # A block's end is reported at the next field, past any comments; a bracket has width.
        if event.end_mark.index > event.start_mark.index:
            self._end = event.end_mark.index


def _error(event: yaml.Event, message: str) -> YamlError:
    mark = event.start_mark
    return YamlError(
        YamlProblem(mark.line + 1, mark.column + 1, message) if mark else YamlProblem(1, 1, message)
    )
