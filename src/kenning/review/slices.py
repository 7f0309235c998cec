"""Injection slices: the queries whose pages are listed when a conversation starts."""

import re
from typing import NamedTuple

from kenning.markdown.yaml_values import Plain
from kenning.model.errors import GuardError
from kenning.pages.page_set import PageSet
from kenning.pages.query.filters import Filter, Sort, compile_filter, in_order, sorts
from kenning.pages.query.syntax import QueryNode, read, read_mapping
from kenning.review.policy import EXCLUDE, INJECTION, MemoryPolicy

_FIELDS = ("heading", "filter", "sort", "limit", "max_tokens")


class Slice(NamedTuple):
    heading: str
    filter: Filter | None
    sorts: list[Sort]
    #: For these two, 0 has no limit.
    limit: int
    max_tokens: int

    def keys(self, page_set: PageSet) -> list[str]:
        return in_order(
            page_set, self.filter(page_set) if self.filter else page_set.keys, self.sorts
        )


def read_slices(policy: MemoryPolicy) -> list[Slice | GuardError]:
    """Parse the policy's slices. A bad one is returned as its error, so the others can run."""
    given = policy.given(INJECTION)
    if given is None:
        return []
    node = read(*given)
    if not isinstance(node.value, list):
        raise node.expected("a list of slices")
    if not node.value:
        return []
    slices: list[Slice | GuardError] = []
    for element in node.elements():
        try:
            slices.append(_slice(element))
        except GuardError as error:
            slices.append(error)
    return slices


def read_exclusion(policy: MemoryPolicy) -> Filter | None:
    given = policy.given(EXCLUDE)
    return compile_filter(read_mapping(*given)) if given else None


def _slice(node: QueryNode) -> Slice:
    entries = node.entries(_FIELDS)
    if "filter" not in entries and "sort" not in entries:
        raise node.error("a slice needs a filter or a sort")
    limit, max_tokens = (
        entries[name].whole_number() if name in entries else 0 for name in ("limit", "max_tokens")
    )
    return Slice(
        entries["heading"].text() if "heading" in entries else "",
        _filter(entries["filter"]) if "filter" in entries else None,
        _sorts(entries["sort"]) if "sort" in entries else [],
        limit,
        max_tokens,
    )


def _filter(node: QueryNode) -> Filter:
    is_text = isinstance(node.value, str)
    return compile_filter(read_mapping(node.text(), node.place) if is_text else node)


def _sorts(node: QueryNode) -> list[Sort]:
    if node.is_mapping:
        return sorts(node)
    match = re.fullmatch(r"(.+):(-?1)", node.text())
    if match is None:
        raise node.expected("FIELD:1 or FIELD:-1")
    return sorts(QueryNode({match[1]: Plain(match[2])}, node.place))
