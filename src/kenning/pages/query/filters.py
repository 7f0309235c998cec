"""Filters, compiled to set algebra on the store's indexed rows."""

import operator
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from kenning.markdown.links import fold_key
from kenning.markdown.yaml_values import Plain
from kenning.model.errors import InvalidError
from kenning.pages.page_set import REVERSE, PageSet, Relation, blocks_of
from kenning.pages.query.syntax import QueryNode
from kenning.store import fields

# MERGED: Sort by front matter.

_RANKS = {"null": 0, "boolean": 1, "number": 2, "array": 4, "object": 5}
_TEXT_RANK = 3


class Sort(NamedTuple):
    path: str
    is_descending: bool
    is_binary: bool


def sorts(node: QueryNode) -> list[Sort]:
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
            raise QueryNode(flag, "--sort").expected("FIELD:1 or FIELD:-1")
        found += sorts(
            QueryNode({match[1]: {"order": Plain(match[2]), "collation": match[3]}}, "--sort")
        )
    return found


def _sort(path: str, node: QueryNode) -> Sort:
    entries = node.entries(["order", "collation"]) if node.is_mapping else {"order": node}
    order = entries.get("order", node)
    if type(order.data) is not int or abs(order.data) != 1:
        raise order.expected("1 or -1")
    collation = entries.get("collation", QueryNode(None, node.place))
    if collation.data not in (None, "binary", "locale"):
        raise collation.expected("binary or locale")
    return Sort(path, order.data < 0, collation.data == "binary")


def in_order(library: PageSet, keys: Iterable[str], by: list[Sort]) -> list[str]:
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


# MERGED: Filters, compiled to set algebra on the store's indexed rows.

#: None stands for every page, which saves fetching their keys.
Keys = set[str] | None

_COMPARE: dict[str, Callable[[int, int], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_FIELD_OPERATORS = (*_COMPARE, "$in", "$nin", "$exists", "$type", "$all", "$size", "$not")
_KEY_OPERATORS = ("$eq", "$ne", "$in", "$nin", "$startsWith")
_OPERATORS = ("$and", "$or", "$nor", "$key", "$content", *(f"${each}" for each in REVERSE))


class Filter(NamedTuple):
    #: Gives those of the candidates that match.
    among: Callable[[PageSet, Keys], set[str]]
    #: Dear filters run last, on what the others have left.
    cost: int = 0

    def __call__(self, library: PageSet, candidates: Keys = None) -> set[str]:
        return self.among(library, candidates)


def compile_filter(node: QueryNode) -> Filter:
    return all_of(_clause(name, argument) for name, argument in node.entries().items())


def all_of(filters: Iterable[Filter]) -> Filter:
    parts = sorted(filters, key=lambda each: each.cost)

    def among(library: PageSet, candidates: Keys) -> set[str]:
        for part in parts:
            candidates = part(library, candidates)
        return _or_all(library, candidates)

    return Filter(among, parts[-1].cost if parts else 0)


def any_of(filters: Iterable[Filter]) -> Filter:
    parts = list(filters)
    return Filter(
        lambda library, candidates: set().union(*(part(library, candidates) for part in parts)),
        max((part.cost for part in parts), default=0),
    )


def negated(inner: Filter) -> Filter:
    return Filter(
        lambda library, candidates: _or_all(library, candidates) - inner(library, candidates),
        max(1, inner.cost),
    )


def _or_all(library: PageSet, candidates: Keys) -> set[str]:
    return library.keys if candidates is None else candidates


def _lookup(find: Callable[[PageSet], set[str]]) -> Filter:
    return Filter(
        lambda library, candidates: (
            find(library) if candidates is None else find(library) & candidates
        )
    )


def _clause(name: str, node: QueryNode) -> Filter:
    if not name.startswith("$"):
        return _field(".".join(node.field_path(name)), node)
    if name not in _OPERATORS:
        raise node.error(
            f"unknown operator {name!r}; expected a field or one of {', '.join(_OPERATORS)}"
        )
    if name in ("$and", "$or", "$nor"):
        parts = [compile_filter(each) for each in node.elements()]
        if name == "$and":
            return all_of(parts)
        return any_of(parts) if name == "$or" else negated(any_of(parts))
    if name == "$key":
        return _key(node)
    if name == "$content":
        return _content(node)
    return _related(next(each for each in REVERSE if each == name[1:]), node)


# Front matter


def _field(path: str, node: QueryNode) -> Filter:
    entries = node.entries() if node.is_mapping else {}
    if not entries:
        return _equal(path, node)
    if any(name.startswith("$") for name in entries):
        return _operators(path, node)
    return all_of(
        _field(".".join([path, *each.field_path(name)]), each) for name, each in entries.items()
    )


def _operators(path: str, node: QueryNode) -> Filter:
    if not (entries := node.entries(_FIELD_OPERATORS)):
        raise node.expected("operators such as {$gt: 3}")
    return all_of(_operator(path, name, argument) for name, argument in entries.items())


def _equal(path: str, node: QueryNode, *, only_elements: bool = False) -> Filter:
    return _lookup(
        lambda library: fields.equal(library.view, path, node.data, only_elements=only_elements)
    )


def _operator(path: str, name: str, node: QueryNode) -> Filter:
    match name:
        case "$eq" | "$ne" | "$in" | "$nin":
            values = node.elements() if name in ("$in", "$nin") else [node]
            equal = any_of(_equal(path, each) for each in values)
            return equal if name in ("$eq", "$in") else negated(equal)
        case "$all":
            return all_of(_equal(path, each, only_elements=True) for each in node.elements())
        case "$not":
            return negated(_operators(path, node))
        case "$exists":
            if not isinstance(node.data, bool):
                raise node.expected("true or false")
            present = _lookup(lambda library: fields.of_types(library.view, path, fields.TYPES))
            return present if node.data else negated(present)
        case "$type":
            types = [
                _type(each)
                for each in (node.elements() if isinstance(node.value, list) else [node])
            ]
            return _lookup(lambda library: fields.of_types(library.view, path, types))
        case "$size":
            return all_of(_sized(path, *each) for each in _comparisons(node))
    return _lookup(lambda library: fields.compared(library.view, path, name, node.data))


def _type(node: QueryNode) -> str:
    if node.value not in fields.TYPES:
        raise node.expected(f"one of {', '.join(fields.TYPES)}, with null in quotes")
    return node.text()


def _sized(path: str, comparison: str, size: int) -> Filter:
    return _lookup(lambda library: fields.sized(library.view, path, comparison, size))


def _comparisons(node: QueryNode) -> list[tuple[str, int]]:
    if not node.is_mapping or not node.value:
        return [("$eq", node.whole_number())]
    return [(name, each.whole_number()) for name, each in node.entries(_COMPARE).items()]


# Keys, links and content


def _key(node: QueryNode) -> Filter:
    entries = node.entries(_KEY_OPERATORS) if node.is_mapping and node.value else {"$eq": node}
    return all_of(_key_operator(name, argument) for name, argument in entries.items())


def _key_operator(name: str, node: QueryNode) -> Filter:
    if name == "$startsWith":
        prefix = node.text()
        return Filter(
            lambda library, candidates: {
                key for key in _or_all(library, candidates) if key.startswith(prefix)
            }
        )
    named = with_keys([each.text() for each in (node.elements() if "in" in name else [node])])
    return named if name in ("$eq", "$in") else negated(named)


def with_keys(names: Iterable[str]) -> Filter:
    return _lookup(lambda library: library.existing([library.key_of(name) for name in names]))


def _related(relation: Relation, node: QueryNode) -> Filter:
    unit = "Depth" if relation.startswith("include") else "Distance"
    if not node.is_mapping:
        return walked(relation, with_keys([node.text()]), 1, 1)
    if not (entries := node.entries(["match", f"min{unit}", f"max{unit}", "$size"])):
        raise node.expected(f"a key, or a mapping with match, max{unit} or $size")
    anchors = compile_filter(entries["match"]) if "match" in entries else None
    least, most = (
        entries[name].whole_number() if name in entries else 1
        for name in (f"min{unit}", f"max{unit}")
    )
    if not least or (most and least > most):
        raise node.error(f"min{unit} must be at least 1 and at most max{unit}, which is {most}")
    if "$size" in entries or anchors is None:
        # With every page for an anchor, "anchors don't match" would leave nothing.
        sizes = _comparisons(entries["$size"]) if "$size" in entries else [("$gt", 0)]
        return _counted(relation, anchors, least, most, sizes)
    return walked(relation, anchors, least, most)


def walked(relation: Relation, anchors: Filter, least: int, most: int) -> Filter:
    """The pages that stand in `relation` to an anchor, from `least` to `most` steps away."""

    def find(library: PageSet) -> set[str]:
        starts = anchors(library)
        # A page may be near one anchor and yet far enough from another.
        groups = [starts] if least == 1 else [{key} for key in starts]
        walks = (list(library.levels(each, REVERSE[relation], most)) for each in groups)
        return {key for levels in walks for level in levels[least - 1 :] for key in level} - starts

    return _lookup(find)._replace(cost=1)


def _counted(
    relation: Relation, anchors: Filter | None, least: int, most: int, sizes: list[tuple[str, int]]
) -> Filter:
    enough = max(size for _, size in sizes) + 1

    def among(library: PageSet, candidates: Keys) -> set[str]:
        keys = _or_all(library, candidates)
        counted = anchors(library) if anchors else library.keys
        library.edges(keys, relation)

        def count(key: str) -> int:
            total = 0
            for depth, level in enumerate(library.levels([key], relation, most), start=1):
                total += len(level & counted) if depth >= least else 0
                if total >= enough:
                    break
            return total

        counts = {key: count(key) for key in keys}
        return {
            key for key in keys if all(_COMPARE[name](counts[key], size) for name, size in sizes)
        }

    return Filter(among, 2)


def is_root() -> Filter:
    return _counted("includedBy", None, 1, 1, [("$eq", 0)])


def _content(node: QueryNode) -> Filter:
    from kenning.pages.query.predicates import predicate

    wanted = predicate(node)

    def has_block(library: PageSet, key: str, text: str) -> bool:
        lowered = text.lower()
        if not all(clue in lowered for clue in wanted.clues):
            return False
        try:
            return bool(wanted.select(library, key, blocks_of(key, text)))
        except InvalidError as error:
            library.workspace.warnings.append(f"left out {error.message}")
            return False

    def among(library: PageSet, candidates: Keys) -> set[str]:
        keys = _or_all(library, candidates)
        for key in map(library.key_of, wanted.links):
            links = library.follower.entering([key]) + library.follower.named(
                [fold_key(key.rpartition("/")[2])]
            )
            keys = keys & {each.origin for each in links}
        return {key for key, text in library.texts(keys) if has_block(library, key, text)}

    return Filter(among, 3)
