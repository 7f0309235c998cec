"""Sort by front matter."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from kenning.documents.language.syntax import Node
from kenning.documents.library import Library
from kenning.store import fields
from kenning.text.yaml_values import Plain

_RANKS = {"null": 0, "boolean": 1, "number": 2, "array": 4, "object": 5}
_TEXT_RANK = 3


class Sort(NamedTuple):
    path: str
    is_descending: bool
    is_binary: bool


def sorts(node: Node) -> list[Sort]:
    """Later fields break the ties of earlier ones."""
    if not (entries := node.entries()):
        raise node.expected("a field with 1 or -1")
    return [_sort(".".join(each.field_path(name)), each) for name, each in entries.items()]


def read_sorts(flags: Iterable[str]) -> list[Sort]:
    """`FIELD:1`, `FIELD:-1` or `FIELD:1:binary`."""
    found = []
    for flag in flags:
        match = re.fullmatch(r"(.+?):(-?1)(?::([\w-]+))?", flag)
        if match is None:
            raise Node(flag, "--sort").expected("FIELD:1 or FIELD:-1")
        found += sorts(
            Node({match[1]: {"order": Plain(match[2]), "collation": match[3]}}, "--sort")
        )
    return found


def _sort(path: str, node: Node) -> Sort:
    entries = node.entries(["order", "collation"]) if node.is_mapping else {"order": node}
    order = entries.get("order", node)
    if type(order.data) is not int or abs(order.data) != 1:
        raise order.expected("1 or -1")
    collation = entries.get("collation", Node(None, node.place))
    if collation.data not in (None, "binary", "locale"):
        raise collation.expected("binary or locale")
    return Sort(path, order.data < 0, collation.data == "binary")


def in_order(library: Library, keys: Iterable[str], by: list[Sort]) -> list[str]:
    ordered = sorted(keys)
    for sort in reversed(by):
        values = fields.values(library.view, sort.path)
        ranks = {key: _rank(sort, *values.get(key, ("null", "", None))) for key in ordered}
        ordered.sort(key=ranks.__getitem__, reverse=sort.is_descending)
    return ordered


def _rank(sort: Sort, type: str, text: str, number: float | None) -> tuple[Any, ...]:
    if type in _RANKS:
        return _RANKS[type], 0 if type == "array" else number or 0
    return (_TEXT_RANK, text) if sort.is_binary else (_TEXT_RANK, _collated(text), text.swapcase())


def _collated(text: str) -> list[Any]:
    """Case and accents only break ties, and a run of digits counts as a number."""
    if not text.isascii():
        import unicodedata

        text = "".join(
            each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each)
        )
    parts = re.split(r"([0-9]{1,18})", text.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]
