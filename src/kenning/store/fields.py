"""Front matter fields as table rows, and the filters on them, which return page keys."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from kenning.markdown.links import composed
from kenning.markdown.yaml_values import Value, meaning
from kenning.store.database import Row
from kenning.store.view import View
from kenning.text.encoding import storable

TYPES = ("string", "number", "boolean", "null", "array", "object", "date", "datetime")
COMPARISONS = {"$eq": "=", "$ne": "<>", "$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}

_TEXT_TYPES = ("string", "date", "datetime")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[Tt ]\d\d:\d\d.*)?")
_FIELDS = "FROM text_fields f JOIN pages p ON p.content_hash = f.content_hash WHERE f.path = ?"


def type_of(data: Any) -> str:
    if isinstance(data, str):
        date = _DATE.fullmatch(data)
        return "string" if date is None else "datetime" if date["time"] else "date"
    kinds = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}
    return kinds.get(type(data), "null")


def _canonical(data: Any) -> Any:
    """Normalise a value, so that 3 equals 3.0, and texts that look the same are equal."""
    if isinstance(data, str):
        return composed(storable(data))
    if isinstance(data, dict):
        return {key: _canonical(field) for key, field in data.items()}
    if isinstance(data, list):
        return [_canonical(element) for element in data]
    return int(data) if isinstance(data, float) and data.is_integer() else data


def _cells(data: Any) -> tuple[str, str, float | None]:
    """Return a value's type, text and number columns. An array's number is its length."""
    type = type_of(data)
    text = _canonical(data) if type in _TEXT_TYPES else json.dumps(_canonical(data), sort_keys=True)
    if type == "array":
        return type, text, len(data)
    return type, text, data if type in ("number", "boolean") else None


def field_rows(fields: dict[str, Value], prefix: str = "") -> Iterator[Row]:
    for name, value in fields.items():
        path = storable(prefix + name)
        yield (path, False, *_cells(meaning(value)))
        if isinstance(value, list):
            yield from ((path, True, *_cells(meaning(element))) for element in value)
        elif isinstance(value, dict):
            yield from field_rows(value, f"{path}.")


def _keys(view: View, path: str, condition: str, *parameters: object) -> set[str]:
    return set(view.column(f"SELECT p.key {_FIELDS} AND {condition}", path, *parameters))


def equal(view: View, path: str, data: Any, *, only_elements: bool = False) -> set[str]:
    """Find the pages whose field equals a value. A scalar also matches a list that has it."""
    type, text, _ = _cells(data)
    places = [1] if only_elements else [0] if type in ("array", "object") else [0, 1]
    return _keys(view, path, "f.text = ? AND f.type = ? AND f.is_element IN ?", text, type, places)


def compared(view: View, path: str, operator: str, data: Any) -> set[str]:
    """Find the pages whose field passes a comparison. Only values of one type compare."""
    type, text, number = _cells(data)
    if type in _TEXT_TYPES:
        condition = f"f.type IN ? AND f.text {COMPARISONS[operator]} ?"
        return _keys(view, path, condition, _TEXT_TYPES, text)
    if type in ("number", "boolean"):
        return _keys(view, path, f"f.type = ? AND f.number {COMPARISONS[operator]} ?", type, number)
    return set()


def of_types(view: View, path: str, types: Sequence[str]) -> set[str]:
    wanted = [*types, *(_TEXT_TYPES if "string" in types else ())]
    return _keys(view, path, "f.is_element = 0 AND f.type IN ?", wanted)


def sized(view: View, path: str, operator: str, size: int) -> set[str]:
    condition = f"f.is_element = 0 AND f.type = 'array' AND f.number {COMPARISONS[operator]} ?"
    return _keys(view, path, condition, size)


def values(view: View, path: str) -> dict[str, tuple[str, str, float | None]]:
    """Each page's type, text and number for a field."""
    rows = view.rows(f"SELECT p.key, f.type, f.text, f.number {_FIELDS} AND f.is_element = 0", path)
    return {row[0]: row[1:] for row in rows}


def every_field(view: View) -> list[Row]:
    """The key, path, type and text of each field of each page."""
    return view.rows(
        "SELECT p.key, f.path, f.type, f.text FROM text_fields f"
        " JOIN pages p ON p.content_hash = f.content_hash WHERE f.is_element = 0"
    )
