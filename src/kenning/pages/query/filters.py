"""Compile a query's filters to set operations on the store's indexed rows, and sort by fields."""

import operator
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from kenning.markdown.links import composed, name_of
from kenning.markdown.yaml_values import Plain
from kenning.model.errors import InvalidError
from kenning.pages.page_set import REVERSE, LinkRelation, PageSet, blocks_of
from kenning.pages.query.syntax import QueryNode
from kenning.store import fields

_RANKS = {"null": 0, "boolean": 1, "number": 2, "array": 4, "object": 5}
_TEXT_RANK = 3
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
_OPERATORS = ("$and", "$or", "$nor", "$key", "$content", *(f"${relation}" for relation in REVERSE))


class Sort(NamedTuple):
    path: str
    is_descending: bool
    is_binary: bool


def sorts(node: QueryNode) -> list[Sort]:
    """Read a mapping of fields to sort by. Later fields break the ties of earlier ones."""
    if not (entries := node.entries()):
        raise node.expected("a field with 1 or -1")
    return [_sort(".".join(order.field_path(name)), order) for name, order in entries.items()]


def read_sorts(flags: Iterable[str]) -> list[Sort]:
    """Read `--sort` flags: `FIELD:1`, `FIELD:-1` or `FIELD:1:binary`."""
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


def in_order(pages: PageSet, keys: Iterable[str], by: list[Sort]) -> list[str]:
    ordered = sorted(keys)
    for sort in reversed(by):
        values = fields.values(pages.view, sort.path)
        ranks = {key: _rank(sort, *values.get(key, ("null", "", None))) for key in ordered}
        ordered.sort(key=ranks.__getitem__, reverse=sort.is_descending)
    return ordered


def _rank(sort: Sort, type: str, text: str, number: float | None) -> tuple[Any, ...]:
    if type in _RANKS:
        return _RANKS[type], 0 if type == "array" else number or 0
    return (_TEXT_RANK, text) if sort.is_binary else (_TEXT_RANK, _collated(text), text.swapcase())


def _collated(text: str) -> list[Any]:
    """Build a natural sort key: it ignores case and accents, and reads digits as numbers."""
    if not text.isascii():
        import unicodedata

        decomposed = unicodedata.normalize("NFKD", text)
        text = "".join(char for char in decomposed if not unicodedata.combining(char))
    parts = re.split(r"([0-9]{1,18})", text.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]


class Filter(NamedTuple):
    #: Returns the candidates that match.
    among: Callable[[PageSet, Keys], set[str]]
    #: Costly filters run last, on what the others have left.
    cost: int = 0

    def __call__(self, pages: PageSet, candidates: Keys = None) -> set[str]:
        return self.among(pages, candidates)


def compile_filter(node: QueryNode) -> Filter:
    return all_of(_clause(name, argument) for name, argument in node.entries().items())


def all_of(filters: Iterable[Filter]) -> Filter:
    parts = sorted(filters, key=lambda part: part.cost)

    def among(pages: PageSet, candidates: Keys) -> set[str]:
        for part in parts:
            candidates = part(pages, candidates)
        return _or_all(pages, candidates)

    return Filter(among, parts[-1].cost if parts else 0)


def any_of(filters: Iterable[Filter]) -> Filter:
    parts = list(filters)
    return Filter(
        lambda pages, candidates: set().union(*(part(pages, candidates) for part in parts)),
        max((part.cost for part in parts), default=0),
    )


def negated(inner: Filter) -> Filter:
    return Filter(
        lambda pages, candidates: _or_all(pages, candidates) - inner(pages, candidates),
        max(1, inner.cost),
    )


def _or_all(pages: PageSet, candidates: Keys) -> set[str]:
    return pages.keys if candidates is None else candidates


def _lookup(find: Callable[[PageSet], set[str]]) -> Filter:
    return Filter(lambda pages, keys: find(pages) if keys is None else find(pages) & keys)


def _clause(name: str, node: QueryNode) -> Filter:
    if not name.startswith("$"):
        return _field(".".join(node.field_path(name)), node)
    if name not in _OPERATORS:
        raise node.error(
            f"unknown operator {name!r}; expected a field or one of {', '.join(_OPERATORS)}"
        )
    if name in ("$and", "$or", "$nor"):
        parts = [compile_filter(child) for child in node.elements()]
        if name == "$and":
            return all_of(parts)
        return any_of(parts) if name == "$or" else negated(any_of(parts))
    if name == "$key":
        return _key(node)
    if name == "$content":
        return _content(node)
    return _related(next(relation for relation in REVERSE if relation == name[1:]), node)


# Front matter


def _field(path: str, node: QueryNode) -> Filter:
    entries = node.entries() if node.is_mapping else {}
    if not entries:
        return _equal(path, node)
    if any(name.startswith("$") for name in entries):
        return _operators(path, node)
    return all_of(
        _field(".".join([path, *child.field_path(name)]), child) for name, child in entries.items()
    )


def _operators(path: str, node: QueryNode) -> Filter:
    if not (entries := node.entries(_FIELD_OPERATORS)):
        raise node.expected("operators such as {$gt: 3}")
    return all_of(_operator(path, name, argument) for name, argument in entries.items())


def _equal(path: str, node: QueryNode, *, only_elements: bool = False) -> Filter:
    return _lookup(
        lambda pages: fields.equal(pages.view, path, node.data, only_elements=only_elements)
    )


def _operator(path: str, name: str, node: QueryNode) -> Filter:
    match name:
        case "$eq" | "$ne" | "$in" | "$nin":
            values = node.elements() if name in ("$in", "$nin") else [node]
            equal = any_of(_equal(path, value) for value in values)
            return equal if name in ("$eq", "$in") else negated(equal)
        case "$all":
            return all_of(_equal(path, child, only_elements=True) for child in node.elements())
        case "$not":
            return negated(_operators(path, node))
        case "$exists":
            if not isinstance(node.data, bool):
                raise node.expected("true or false")
            present = _lookup(lambda pages: fields.of_types(pages.view, path, fields.TYPES))
            return present if node.data else negated(present)
        case "$type":
            names = node.elements() if isinstance(node.value, list) else [node]
            types = list(map(_type, names))
            return _lookup(lambda pages: fields.of_types(pages.view, path, types))
        case "$size":
            return all_of(_sized(path, *bound) for bound in _comparisons(node))
    return _lookup(lambda pages: fields.compared(pages.view, path, name, node.data))


def _type(node: QueryNode) -> str:
    if node.value not in fields.TYPES:
        raise node.expected(f"one of {', '.join(fields.TYPES)}, with null in quotes")
    return node.text()


def _sized(path: str, comparison: str, size: int) -> Filter:
    return _lookup(lambda pages: fields.sized(pages.view, path, comparison, size))


def _comparisons(node: QueryNode) -> list[tuple[str, int]]:
    if not node.is_mapping or not node.value:
        return [("$eq", node.whole_number())]
    return [(name, bound.whole_number()) for name, bound in node.entries(_COMPARE).items()]


# Keys, links and content


def _key(node: QueryNode) -> Filter:
    entries = node.entries(_KEY_OPERATORS) if node.is_mapping and node.value else {"$eq": node}
    return all_of(_key_operator(name, argument) for name, argument in entries.items())


def _key_operator(name: str, node: QueryNode) -> Filter:
    if name == "$startsWith":
        prefix = composed(node.text())
        return Filter(
            lambda pages, candidates: {
                key for key in _or_all(pages, candidates) if composed(key).startswith(prefix)
            }
        )
    named = with_keys([key.text() for key in (node.elements() if "in" in name else [node])])
    return named if name in ("$eq", "$in") else negated(named)


def with_keys(names: Iterable[str]) -> Filter:
    return _lookup(lambda pages: pages.existing([pages.key_of(name) for name in names]))


def _related(relation: LinkRelation, node: QueryNode) -> Filter:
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


def walked(relation: LinkRelation, anchors: Filter, least: int, most: int) -> Filter:
    """Match pages that have `relation` to an anchor page, `least` to `most` steps away."""

    def find(pages: PageSet) -> set[str]:
        starts = anchors(pages)
        # A page may be near one anchor and yet far enough from another.
        groups = [starts] if least == 1 else [{key} for key in starts]
        walks = (list(pages.levels(group, REVERSE[relation], most)) for group in groups)
        return {key for levels in walks for level in levels[least - 1 :] for key in level} - starts

    return _lookup(find)._replace(cost=1)


def _counted(
    relation: LinkRelation,
    anchors: Filter | None,
    least: int,
    most: int,
    sizes: list[tuple[str, int]],
) -> Filter:
    enough = max(size for _, size in sizes) + 1

    def among(pages: PageSet, candidates: Keys) -> set[str]:
        keys = _or_all(pages, candidates)
        counted = anchors(pages) if anchors else pages.keys
        pages.edges(keys, relation)

        def count(key: str) -> int:
            total = 0
            for depth, level in enumerate(pages.levels([key], relation, most), start=1):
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

    def has_block(pages: PageSet, key: str, text: str) -> bool:
        lowered = text.lower()
        if not all(clue in lowered for clue in wanted.clues):
            return False
        try:
            return bool(wanted.select(pages, key, blocks_of(key, text)))
        except InvalidError as error:
            pages.workspace.warnings.append(f"left out {error.message}")
            return False

    def among(pages: PageSet, candidates: Keys) -> set[str]:
        keys = _or_all(pages, candidates)
        for key in map(pages.key_of, wanted.links):
            name = name_of(key)
            links = pages.follower.entering([key]) + pages.follower.named([name])
            keys = keys & {link.origin for link in links}
        return {key for key, text in pages.texts(keys) if has_block(pages, key, text)}

    return Filter(among, 3)
