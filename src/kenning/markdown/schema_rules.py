"""The rules of a loaded schema. Each knows its place in the file, and the hint that it gives."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import jsonschema_rs

from kenning.markdown.frontmatter import FrontMatter
from kenning.markdown.schema_violations import UNREADABLE, SchemaFinding, Violation
from kenning.markdown.yaml_values import meaning
from kenning.model.limits import MAX_NESTING

_ROOT = "frontmatter"
_LARGEST_EXPANSION = 100_000
_REFERENCES = ("$ref", "$dynamicRef")


class FieldRules:
    """A schema's `frontmatter`, which is JSON Schema 2020-12. Nothing is fetched for it."""

    def __init__(self, schema: Any, hint: str | None) -> None:
        if not isinstance(schema, dict | bool):
            raise SchemaError(_pointer([]), "expected a JSON Schema, such as {type: object}")
        self._schema = schema
        self._hint = hint
        _check_references(schema)
        try:
            self._validator = jsonschema_rs.Draft202012Validator(
                schema,
                validate_formats=True,
                offline=True,
                pattern_options=jsonschema_rs.RegexOptions(),  # the engine that never backtracks
            )
        except jsonschema_rs.ValidationError as error:
            raise SchemaError(_pointer(error.instance_path), _fault(error)) from None
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise SchemaError(_pointer([]), str(error)) from None

    def findings(self, front: FrontMatter) -> Iterator[SchemaFinding]:
        if front.problem:
            message = f"line {front.problem.line} won't parse: {front.problem.message}"
            yield SchemaFinding(
                Violation((_ROOT,), message, None, _pointer([]), UNREADABLE), (), ()
            )
            return
        fields = {name: value for name, value in front.fields.items() if not name.startswith("$")}
        for error in self._validator.iter_errors(meaning(fields)):
            keyword = error.kind.name
            violation = Violation(
                (_ROOT, *map(str, error.instance_path)),
                error.message,
                self._hint_at(error.schema_path),
                _pointer(error.schema_path),
                keyword,
            )
            # An element of a list is the same wherever it moves to.
            field = tuple(step for step in error.instance_path if isinstance(step, str))
            details: dict[str, Any] = error.kind.as_dict()
            if keyword in ("additionalProperties", "unevaluatedProperties"):
                for name in details["unexpected"]:
                    one = violation._replace(message=f'the field "{name}" is not allowed')
                    yield _finding(one, (*field, name), front)
            else:
                field += (details["property"],) if keyword == "required" else ()
                yield _finding(violation, field, front)

    def _hint_at(self, path: Iterable[str | int]) -> str | None:
        nodes = [node for node in _along(self._schema, path) if isinstance(node, dict)]
        hints = (node.get("description") for node in reversed(nodes))
        return next((hint for hint in hints if isinstance(hint, str)), self._hint)


def _pointer(path: Iterable[str | int]) -> str:
    return "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in (_ROOT, *path))


def _along(node: Any, path: Iterable[str | int]) -> Iterator[Any]:
    """The node, and each one on the way down. A step that leads nowhere gives None."""
    yield node
    for step in path:
        if isinstance(node, list):
            node = {str(position): member for position, member in enumerate(node)}
        node = node.get(str(step)) if isinstance(node, dict) else None
        yield node


def _fault(error: jsonschema_rs.ValidationError) -> str:
    if error.message.endswith('"regex"'):
        return f"{error.message}; it can't be huge, look around, or refer back to a group"
    if error.instance_path[-1:] == ["type"]:
        return "expected one or a list of string, number, integer, boolean, array, object, null"
    return error.message


def _check_references(schema: Any) -> None:
    """Refuse references that leave the schema or, like YAML's aliases, multiply it."""
    size = 0
    stack: list[tuple[Any, tuple[str | int, ...], frozenset[str]]] = [(schema, (), frozenset())]
    while stack:
        node, path, followed = stack.pop()
        size += 1
        if size > _LARGEST_EXPANSION:
            problem = f"its references expand to over {_LARGEST_EXPANSION:,} values"
            raise SchemaError(_pointer([]), problem)
        if len(followed) > MAX_NESTING:
            raise SchemaError(_pointer(path), f"references nest over {MAX_NESTING} levels deep")
        members = enumerate(node) if isinstance(node, list) else ()
        for step, member in node.items() if isinstance(node, dict) else members:
            if step not in _REFERENCES or not isinstance(member, str):
                stack.append((member, (*path, step), followed))
            elif member not in followed:
                stack.append((*_target(schema, member, (*path, step)), followed | {member}))


def _target(schema: Any, reference: str, at: tuple[str | int, ...]) -> tuple[Any, tuple[str, ...]]:
    start, *steps = unquote(reference).split("/")
    path = tuple(step.replace("~1", "/").replace("~0", "~") for step in steps)
    *_, target = _along(schema, path)
    if start != "#" or target is None:
        form = "a place in this schema, such as #/$defs/name"
        raise SchemaError(_pointer(at), f"expected {form}, not {reference}")
    return target, path


def _finding(violation: Violation, field: tuple[str, ...], front: FrontMatter) -> SchemaFinding:
    """Locate a violation at its field or, if that is missing, at the nearest one around it."""
    paths = (field[:depth] for depth in range(len(field), 0, -1))
    starts = (front.opening + front.entries[path].start for path in paths if path in front.entries)
    return SchemaFinding(violation, field, field, next(starts, 0))


class SchemaError(Exception):
    """A schema can't be loaded. `path` is a JSON Pointer into it."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"at {path or 'the top level'}: {problem}")


class TextRule(NamedTuple):
    """The constraints under a `header`, `text` or `lang` keyword."""

    path: str
    hint: str | None = None
    const: str | None = None
    enum: tuple[str, ...] | None = None
    pattern: str | None = None
    search: Callable[[str], object] | None = None
    min_length: int | None = None
    max_length: int | None = None
    max_tokens: int | None = None

    @property
    def identity(self) -> tuple[object, ...]:
        """What decides whether a text is the one that is meant. It is empty if any text is."""
        parts = (self.const, self.enum and frozenset(self.enum), self.pattern)
        return parts if parts != (None, None, None) else ()

    def identifies(self, text: str) -> bool:
        return (
            self.const in (None, text)
            and (self.enum is None or text in self.enum)
            and (self.search is None or bool(self.search(text)))
        )


class Children(NamedTuple):
    """The three keywords for sections, or the three for blocks."""

    entries: tuple["SchemaRule", ...] = ()
    additional: "SchemaRule | bool" = True
    every: "SchemaRule | None" = None


class SchemaRule(NamedTuple):
    """The shape of a document, a section, a block or an item. Each uses some of the fields."""

    path: str
    hint: str | None = None
    types: tuple[str, ...] = ()
    #: A section's header, or a block's own text.
    text: TextRule | None = None
    lang: TextRule | None = None
    max_tokens: int | None = None
    max_depth: int | None = None
    min_contains: int = 1
    max_contains: int | None = None
    min_items: int | None = None
    max_items: int | None = None
    items: "SchemaRule | None" = None
    sections: Children = Children()
    blocks: Children = Children()

    @property
    def identity(self) -> tuple[object, ...]:
        texts = (rule.identity if rule else () for rule in (self.text, self.lang))
        return (frozenset(self.types), *texts)


class Schema(NamedTuple):
    fields: "FieldRules | None"
    body: SchemaRule
