"""Find near-duplicate pages, by comparing their terms with BM25."""

import math
from collections import Counter
from functools import cache, partial

from kenning.markdown.frontmatter import read_front_matter
from kenning.mirrors.index.searcher import Clause, Searcher
from kenning.model.records import NamedTuple
from kenning.pages.page_set import PageSet
from kenning.store import pages
from kenning.store.view import View
from kenning.text.encoding import decode, storable
from kenning.text.terms import terms_of

THRESHOLD = 0.85

_FEWEST_TERMS = 50
_PROBES = 16
_CANDIDATES = 12
_SATURATION = 1.2


class TermCounts(NamedTuple):
    counts: Counter[str]
    length: int


def term_counts(text: str) -> TermCounts:
    terms = terms_of(storable(text[read_front_matter(text).body_start :]))
    return TermCounts(Counter(terms), len(terms))


class Similarity:
    """Two texts are alike if each, as a BM25 query, scores the other nearly as high as itself."""

    def __init__(self, view: View, searcher: Searcher) -> None:
        self._view = view
        self._searcher = searcher
        self._frequency = cache(partial(searcher.frequency, "words"))
        self._rarity = cache(self._find_rarity)
        self._counts: dict[str, TermCounts] = {}

    def like(self, text: TermCounts, threshold: float = THRESHOLD) -> dict[str, float]:
        """Return the keys of the pages that are at least `threshold` similar, with scores."""
        if not is_comparable(text):
            return {}
        # The rarest terms find the candidates. Those that only one passage has may be its own.
        known = sorted(filter(self._frequency, text.counts), key=self._frequency)
        shared = [term for term in known if self._frequency(term) > 1]
        clauses = [Clause("words", term) for term in {*known[:_PROBES], *shared[:_PROBES]}]
        versions = self._searcher.page_scores(clauses, _CANDIDATES + text.length // _FEWEST_TERMS)
        keys = pages.keys_of_versions(self._view, list(versions)).values()
        # A shared term adds less than its rarity to a score, which rules out most pages cheaply.
        needed = threshold * self._score(text, text)
        scores = {
            key: self.between(text, other)
            for key in keys
            if self._shared_rarity(text, other := self.counts_of(key)) >= needed
        }
        return {key: score for key, score in scores.items() if score >= threshold}

    def counts_of(self, key: str) -> TermCounts:
        if key not in self._counts:
            [(_, content)] = pages.contents(self._view, [key])
            self._counts[key] = term_counts(decode(content).text)
        return self._counts[key]

    def between(self, one: TermCounts, other: TermCounts) -> float:
        shorter, longer = sorted((one.length, other.length))
        if shorter < _FEWEST_TERMS or longer > 2 * shorter:
            return 0.0
        pairs = ((one, other), (other, one))
        return min(
            1.0, *(self._score(query, text) / self._score(query, query) for query, text in pairs)
        )

    def _score(self, query: TermCounts, text: TermCounts) -> float:
        return sum(
            self._rarity(term) * text.counts[term] / (text.counts[term] + _SATURATION)
            for term in query.counts.keys() & text.counts.keys()
        )

    def _shared_rarity(self, one: TermCounts, other: TermCounts) -> float:
        return sum(map(self._rarity, one.counts.keys() & other.counts.keys()))

    def _find_rarity(self, term: str) -> float:
        # In a handful of pages, a word that two of them share would count for next to nothing.
        size = max(self._searcher.size, _FEWEST_TERMS)
        return math.log(1 + size / (self._frequency(term) + 1))


def is_comparable(text: TermCounts) -> bool:
    return text.length >= _FEWEST_TERMS


def similar_pairs(
    page_set: PageSet, keys: list[str], threshold: float
) -> list[tuple[str, str, float]]:
    """List the similar pairs that include one of `keys`. The page set needs a searcher."""
    assert page_set.searcher
    similarity = Similarity(page_set.view, page_set.searcher)
    pairs = {}
    for done, key in enumerate(keys):
        page_set.workspace.caller.progress(done, len(keys), "comparing")
        for other, score in similarity.like(similarity.counts_of(key), threshold).items():
            if other != key:
                pairs[min(key, other), max(key, other)] = score
    return [(*pair, score) for pair, score in sorted(pairs.items())]
