"""Convert typed values to JSON data and back, checking the data if it comes from outside.

Hooks decode stored rows and settings at every prompt, so this loads no validation library.
"""

from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

_NOUNS = {
    str: "text in quotes",
    int: "a whole number, not below 0",
    float: "a number, not below 0",
    bool: "true or false",
}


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


def digest(*values: Any) -> str:
    """Give a short hash of typed values, with which to tell later whether they have changed."""
    import json

    from kenning.model.identity import sha256

    return sha256(json.dumps(plain(values)).encode())[:16]


def typed(annotation: Any, data: Any) -> Any:
    """Rebuild the value of type `annotation` that `plain` turned into `data`, which is trusted."""
    return _read(annotation, data, None)


def checked(annotation: Any, data: Any) -> Any:
    """As `typed`, for data that can't be trusted. A ValueError names the place that is wrong."""
    return _read(annotation, data, "")


def checked_table(annotation: Any, table: Any) -> Any:
    """Check a hand-written table, and leave it as data, so that it still shows which keys are set.

    A lone element stands for a list of one.
    """
    return _read(annotation, table, "", keeps_data=True)


def is_scalar(annotation: Any) -> bool:
    """Whether values of this type are numbers or text, which `typed` returns as they are."""
    if get_origin(annotation) in (Union, UnionType):
        return all(map(is_scalar, get_args(annotation)))
    return annotation in (str, int, float, NoneType) or get_origin(annotation) is Literal


def _read(annotation: Any, data: Any, place: str | None, keeps_data: bool = False) -> Any:
    """Walk an annotation and its data together. With no `place` to report, nothing is checked."""
    if place is None and not isinstance(data, list | dict):
        return bool(data) if annotation is bool else data
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        if data is None and NoneType in arguments and not keeps_data:
            return None
        first, *others = (member for member in arguments if member is not NoneType)
        fitting = (member for member in (first, *others) if others and _fits(member, data))
        return _read(next(fitting, first), data, place, keeps_data)
    if origin in (tuple, list, Sequence):
        if place is not None and not isinstance(data, list):
            if not keeps_data:
                raise ValueError(f"{place} must be a list, not {data!r}")
            data = [data]
        size = len(arguments)
        if place is not None and origin is tuple and ... not in arguments and len(data) != size:
            raise ValueError(f"{place} must be a list of {size}, not {data!r}")
        elements = [_read(arguments[0], element, place, keeps_data) for element in data]
        return tuple(elements) if origin is tuple and not keeps_data else elements
    is_record = hasattr(annotation, "_fields")
    if not (isinstance(data, dict) and (is_record or origin in (dict, Mapping))):
        if place is not None:
            _check_scalar(annotation, data, place)
        return data
    if is_record and place is not None:
        _check_keys(annotation, data, place)
    fields = {}
    for key, field in data.items():
        name = f"{key}_" if is_record and key not in annotation._fields else key
        if is_record and name not in annotation._fields:
            continue  # a later version may have added it
        member = annotation.__annotations__[name] if is_record else arguments[1]
        inner = None if place is None else f"{place}.{key}".lstrip(".")
        fields[name] = _read(member, field, inner, keeps_data)
    return annotation(**fields) if is_record and not keeps_data else fields


def _check_scalar(annotation: Any, value: Any, place: str) -> None:
    if get_origin(annotation) is Literal:
        is_valid = value in get_args(annotation)
        wanted = f"one of {', '.join(get_args(annotation))}"
    else:
        is_valid = type(value) is annotation or (annotation is float and type(value) is int)
        if is_valid and annotation in (int, float):
            is_valid = 0 <= value < float("inf")
        wanted = _NOUNS.get(annotation, "a table")
    if not is_valid:
        raise ValueError(f"{place or 'the top level'} must be {wanted}, not {value!r}")


def _check_keys(record: Any, table: dict[str, Any], place: str) -> None:
    where = f"[{place}]" if place else "the top level"
    for name in table:
        if name not in record._fields:
            raise ValueError(f"{where} has no key {name!r}; it takes {', '.join(record._fields)}")
    for name in record._fields:
        if name not in table and name not in record._field_defaults:
            raise ValueError(f"{where} needs the key {name!r}")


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
