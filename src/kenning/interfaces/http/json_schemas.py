"""JSON Schemas of values as `plain` writes them. They describe replies, and check requests."""

import json
from base64 import b64decode
from collections.abc import Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import jsonschema_rs

from kenning.model.codec import typed
from kenning.model.errors import InvalidError
from kenning.text.printable import one_line

Value = TypeVar("Value")
Schema = dict[str, Any]

_SCALARS: dict[object, Schema] = {
    str: {"type": "string"},
    bool: {"type": "boolean"},
    int: {"type": "integer", "minimum": -(2**53), "maximum": 2**53},
    float: {"type": "number"},
    NoneType: {"type": "null"},
}


class SchemaBuilder:
    """Builds JSON Schemas from annotations, describing each named tuple once under `components`."""

    def __init__(self) -> None:
        self.components: dict[str, Schema] = {}
        self._names: dict[type, str] = {}

    def of(self, annotation: Any) -> Schema:
        origin, members = get_origin(annotation), get_args(annotation)
        if origin is Literal:
            return {"enum": list(members)}
        if origin in (Union, UnionType):
            return {"anyOf": [self.of(member) for member in members]}
        if origin in (list, tuple, Sequence):
            is_fixed = origin is tuple and members[-1] is not ...
            if is_fixed:
                size = {"minItems": len(members), "maxItems": len(members)}
                return {"type": "array", "prefixItems": [*map(self.of, members)]} | size
            return {"type": "array", "items": self.of(members[0])}
        if origin in (dict, Mapping):
            return {"type": "object", "additionalProperties": self.of(members[1])}
        if hasattr(annotation, "_fields"):
            return {"$ref": f"#/components/schemas/{self._named(annotation)}"}
        return _SCALARS.get(annotation, {})

    def _named(self, record: Any) -> str:
        if record in self._names:
            return self._names[record]
        name: str = record.__name__
        if name in self._names.values():
            name = f"{record.__module__.removeprefix('kenning.')}.{name}"
        self._names[record] = name
        hints = record.__annotations__
        required = [field for field in record._fields if field not in record._field_defaults]
        self.components[name] = {
            "type": "object",
            "properties": {field.rstrip("_"): self.of(hints[field]) for field in record._fields},
            "required": [field.rstrip("_") for field in required],
            "additionalProperties": False,
        }
        return name


def read_object(body: bytes) -> dict[str, Any]:
    """Parse a request's body as a JSON object. An empty body is an empty object."""
    try:
        data = json.loads(body.decode() or "{}", parse_constant=_no_constant)
        if b"\\ud" in body or b"\\uD" in body:  # JSON can spell half of a surrogate pair
            json.dumps(data, ensure_ascii=False).encode()
    except UnicodeError:
        raise InvalidError("invalid_utf8", "the request's body is not valid Unicode") from None
    except RecursionError:
        raise InvalidError("invalid_input", "the request's body is nested too deeply") from None
    except ValueError as error:
        raise InvalidError("invalid_input", f"the request's body is not JSON: {error}") from None
    if not isinstance(data, dict):
        raise InvalidError("invalid_input", "the request's body must be a JSON object")
    return data


def read_as(record: type[Value], data: object, name: str) -> Value:
    """Validate JSON data and convert it to a record. An error names the place, never the value."""
    try:
        _validator(record).validate(data)  # type: ignore[arg-type]
    except jsonschema_rs.ValidationError as error:
        place = ".".join(map(str, [name, *error.instance_path]))
        raise InvalidError("invalid_input", one_line(f"{place}: {error.message}", 300)) from None
    except ValueError as error:
        raise InvalidError("invalid_input", f"{name} can't be read: {error}") from None
    value: Value = typed(record, data)
    return value


def read_base64(text: str, name: str) -> bytes:
    try:
        return b64decode(text, validate=True)
    except ValueError:
        raise InvalidError("invalid_input", f"the content of {name} is not base64") from None


@cache
def _validator(record: type) -> jsonschema_rs.Validator:
    shapes = SchemaBuilder()
    schema = shapes.of(record) | {"components": {"schemas": shapes.components}}
    return jsonschema_rs.validator_for(schema, mask="the value")


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is no number")
