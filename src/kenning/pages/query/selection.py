"""Select pages: the selection flags that commands share, and full-text and fuzzy ranking."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, TypedDict

from kenning.markdown.links import composed
from kenning.mirrors.index.searcher import Clause
from kenning.model.errors import GuardError
from kenning.operation import CliOption
from kenning.pages.page_set import LinkRelation, PageSet
from kenning.pages.query import filters
from kenning.pages.query.filters import Filter
from kenning.pages.query.syntax import QueryNode, Yaml, read_mapping
from kenning.store import pages
from kenning.text.terms import query_terms, symbols_of

_FUSION_DAMPING = 60
#: With more terms than this, a query is scored by passage, in one search.
_MOST_TERMS_APART = 8
FilterText = Annotated[Yaml | None, CliOption(metavar="YAML", once=True)]
KeyList = Annotated[Sequence[str], CliOption("--key", also=("-k",))]
_Anchors = Annotated[Sequence[str], CliOption(metavar="KEY[:N]")]
_Key = Annotated[str | None, CliOption(metavar="KEY")]


def ranked(page_set: PageSet, lexical: str | None, fuzzy: str | None) -> list[str]:
    """Rank the pages that match either search, best first and ties by key."""
    rankings = [
        _best_first(scores(page_set, query))
        for scores, query in ((_lexical, lexical), (_fuzzy, fuzzy))
        if query is not None
    ]
    return rankings[0] if len(rankings) == 1 else fused(rankings)


def fused(rankings: Iterable[Iterable[str]]) -> list[str]:
    """Merge rankings by reciprocal rank fusion."""
    scores: dict[str, float] = {}
    for ranking in rankings:
        for rank, key in enumerate(ranking, start=1):
            scores[key] = scores.get(key, 0) + 1 / (_FUSION_DAMPING + rank)
    return _best_first(scores)


def fuzzy_pattern(query: str) -> re.Pattern[str]:
    """Compile a pattern that finds the query's letters, in order, in a lower-case line."""
    letters = [re.escape(letter) for letter in query.lower()]
    return re.compile(
        "".join([*letters[:1], *(f"[^{letter}\n]*+{letter}" for letter in letters[1:])])
    )


def _best_first(scores: dict[str, float]) -> list[str]:
    return sorted(sorted(scores), key=scores.__getitem__, reverse=True)


def _lexical(page_set: PageSet, query: str) -> dict[str, float]:
    """Score pages by full text. Each term counts at its best passage, so they may be apart."""
    assert page_set.searcher
    groups = [[Clause("words", term), Clause("title", term)] for term in query_terms(query)]
    groups = groups or [[Clause("symbols", mark)] for mark in symbols_of(query)]
    if len(groups) > _MOST_TERMS_APART:
        groups = [[clause for group in groups for clause in group]]
    scores: Counter[int] = Counter()
    for group in groups:
        scores.update(page_set.searcher.page_scores(group))
    keys = pages.keys_of_versions(page_set.view, list(scores))
    return {key: round(scores[version], 4) for version, key in keys.items()}


def _fuzzy(page_set: PageSet, query: str) -> dict[str, float]:
    """Score names that have the query's letters in order: best if adjacent, starting a word."""
    if not query:
        return dict.fromkeys(page_set.keys, 0)
    pattern = fuzzy_pattern(query := composed(query))
    page_set.load(page_set.keys)
    scores = {}
    for key in page_set.keys:
        names = composed(f"{key} {page_set.title(key)}").lower()
        if match := pattern.search(names):
            start = names.find(query.lower())
            gaps = 0 if start >= 0 else match.end() - match.start()
            start = max(start, match.start())
            is_inside_word = start > 0 and names[start - 1].isalnum()
            scores[key] = -gaps - (0.5 if is_inside_word else 0) - len(names) / 1000
    return scores


class Selection(TypedDict, total=False):
    """All of them must hold.

    Args:
        filter: A filter in the query language.
        keys: One of these documents.
        includes: It includes this document, at most N levels down. 0 has no limit.
        included_by: This document includes it, at most N levels down.
        references: It refers to this document, at most N steps away.
        referenced_by: This document refers to it, at most N steps away.
        max_depth: N where --includes or --included-by gives none. Otherwise it is 1.
        max_distance: N where --references or --referenced-by gives none. Otherwise it is 1.
        roots: No document includes it.
        in_any: One of these documents includes it.
        not_in: This document doesn't include it.
        refs_to: It links to this document in either way.
        refs_from: This document links to it in either way.
    """

    filter: FilterText
    keys: KeyList
    includes: _Anchors
    included_by: Annotated[Sequence[str], CliOption(metavar="KEY[:N]", also=("--in",))]
    references: _Anchors
    referenced_by: _Anchors
    max_depth: int | None
    max_distance: int | None
    roots: bool
    in_any: Annotated[Sequence[str], CliOption(metavar="KEY")]
    not_in: Annotated[Sequence[str], CliOption(metavar="KEY")]
    refs_to: _Key
    refs_from: _Key


def selected(page_set: PageSet, selection: Selection) -> list[str]:
    """Return the sorted keys of the pages that the flags select."""
    return sorted(filter_of(selection)(page_set))


def require_named(page_set: PageSet, selection: Selection) -> None:
    """Raise an error for a `-k` key that no page has. Selecting alone would only warn."""
    for name in selection.get("keys", ()):
        page_set.require(name)


def is_given(selection: Selection) -> bool:
    return any(True for _ in _clauses(selection))


def filter_of(selection: Selection) -> Filter:
    return filters.all_of(_clauses(selection))


def not_negative(flag: str, number: int | None) -> int:
    if number is not None and number < 0:
        raise GuardError("invalid_query", f"{flag} can't be negative, and is {number}")
    return number or 0


def _clauses(selection: Selection) -> Iterator[Filter]:
    keys = selection.get("keys")
    if keys:
        yield _named(keys)
    if (source := selection.get("filter")) is not None:
        node = read_mapping(source, "--filter")
        if keys and "$key" in node.entries():
            raise node.error("$key and -k both name keys; use one of them")
        yield filters.compile_filter(node)
    depth, distance = selection.get("max_depth"), selection.get("max_distance")
    yield from (_anchored("includes", key, depth) for key in selection.get("includes", ()))
    yield from (_anchored("includedBy", key, depth) for key in selection.get("included_by", ()))
    yield from (_anchored("references", key, distance) for key in selection.get("references", ()))
    for referrer in selection.get("referenced_by", ()):
        yield _anchored("referencedBy", referrer, distance)
    if selection.get("roots"):
        yield filters.is_root()
    if parents := selection.get("in_any"):
        yield filters.any_of(_anchored("includedBy", parent, depth) for parent in parents)
    for parent in selection.get("not_in", ()):
        yield filters.negated(_anchored("includedBy", parent, depth))
    if key := selection.get("refs_to"):
        yield filters.any_of([_anchored("includes", key, 1), _anchored("references", key, 1)])
    if key := selection.get("refs_from"):
        yield filters.any_of([_anchored("includedBy", key, 1), _anchored("referencedBy", key, 1)])


def _named(names: Sequence[str]) -> Filter:
    """Match pages by name, and warn of a name that no page has, since it is likely mistyped."""

    def among(page_set: PageSet, candidates: filters.Keys) -> set[str]:
        page_set.load(names)
        for name in names:
            warning = f"there is no document {name!r}"
            is_missing = not page_set.existing([page_set.key_of(name)])
            if is_missing and warning not in page_set.workspace.warnings:
                page_set.workspace.warnings.append(warning)
        return filters.with_keys(names)(page_set, candidates)

    return Filter(among)


def _anchored(relation: LinkRelation, anchor: str, default: int | None) -> Filter:
    key, colon, steps = anchor.rpartition(":")
    if not colon:
        key, steps = anchor, str(1 if default is None else not_negative("a depth", default))
    if not steps.isdecimal() or len(steps) > 9:
        raise QueryNode(anchor, f"${relation}").expected("KEY or KEY:N, where N is a whole number")
    return filters.walked(relation, _named([key]), 1, int(steps))
