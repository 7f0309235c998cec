"""Typed values to JSON data and back."""

from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin


def plain(value: Any) -> Any:
    """Turn a value into JSON data.

    A named tuple becomes an object. A field whose default is None is left out while it is None,
    and a name that dodges a keyword, such as `from_`, loses its underscore.
    """
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "_fields"):
        defaults = value._field_defaults
        return {
            name.rstrip("_"): plain(field)
            for name, field in zip(value._fields, value, strict=True)
            if field is not None or name not in defaults
        }
    if isinstance(value, Mapping):
        return {key: plain(field) for key, field in value.items()}
    if isinstance(value, list | tuple):
        return [plain(element) for element in value]
    return str(value)


def typed(annotation: Any, data: Any) -> Any:
    """Rebuild the value of type `annotation` that `plain` turned into `data`."""
    if not isinstance(data, list | dict):
        return bool(data) if annotation is bool else data
    origin = get_origin(annotation)
    if origin in (Union, UnionType):
        first, *others = (member for member in get_args(annotation) if member is not NoneType)
        fitting = (each for each in (first, *others) if others and _fits(each, data))
        return typed(next(fitting, first), data)
    if origin in (tuple, list, Sequence):
        elements = (typed(get_args(annotation)[0], element) for element in data)
        return tuple(elements) if origin is tuple else list(elements)
    if origin in (dict, Mapping) and isinstance(data, dict):
        return {key: typed(get_args(annotation)[1], field) for key, field in data.items()}
    if isinstance(data, dict) and hasattr(annotation, "_fields"):
        fields = {
            name: typed(field, data[name.rstrip("_")])
            for name, field in annotation.__annotations__.items()
            if name.rstrip("_") in data
        }
        return annotation(**fields)
    return data


def _fits(record: Any, data: Any) -> bool:
    """Whether `data` has the fields of this named tuple, and no others."""
    if not isinstance(data, dict) or not hasattr(record, "_fields"):
        return False
    required = (name for name in record._fields if name not in record._field_defaults)
    names = {name.rstrip("_") for name in record._fields}
    return data.keys() <= names and all(name.rstrip("_") in data for name in required)


def dig(value: object, *keys: str) -> Any:
    """`value[a][b]`, or None if any step is missing or is not an object."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
