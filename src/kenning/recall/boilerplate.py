"""Lower the passages that match a query only in boilerplate: a template or header that many share.

The copies of a line that matches a query all match it, so they are counted among the candidates.
"""

from collections import defaultdict
from collections.abc import Mapping

from kenning.mirrors.index.index_schema import whole_of
from kenning.text.languages import languages_among
from kenning.text.terms import query_terms, terms_of

#: A forked conversation repeats its turns, and a person a rule. So it takes this many copies.
_FEWEST_COPIES = 4
#: For less than `_BULK` characters it takes this many, which also sink a passage furthest.
_MANY_COPIES = 10
_BULK = 60
_FOR_FEW, _FOR_MANY = 0.5, 0.35
_SHORTEST_LINE = 8
#: A query with this many of a line's terms, and this share of them, asks for that very line.
_QUOTED_TERMS, _QUOTED_SHARE = 3, 0.7
_VARYING = b"0123456789 \t"


class Boilerplate:
    """The lines and sentences that recur in one query's candidates, whatever their numbers."""

    def __init__(self, rarities: Mapping[str, float]) -> None:
        self._rarities = rarities
        self._languages = languages_among(rarities)
        self._places: dict[bytes, set[int]] = defaultdict(set)
        self._matches: dict[str, set[str]] = {}

    def note(self, place: int, text: str) -> None:
        for shape in _shapes(text):
            if len(shape) >= _SHORTEST_LINE:
                self._places[shape].add(place)

    def factor(self, text: str) -> float:
        """What is left of a score, by how much of the match lies in boilerplate alone."""
        shapes = _shapes(text)
        copies = list(map(self._copies, shapes))
        most = max(copies)
        if most < _FEWEST_COPIES:
            return 1.0
        own, repeated = [], []
        for line, count in zip(_lines(text).split("\n"), copies, strict=True):
            if count < _FEWEST_COPIES:
                own.append(line)
            else:
                repeated.append(line)
        if most < _MANY_COPIES and sum(map(len, repeated)) < _BULK:
            return 1.0
        borrowed = set().union(*map(self._matches_in, repeated))
        if not borrowed:
            return 1.0
        matched = self._rarities.keys() & terms_of(text, self._languages)
        borrowed.difference_update(terms_of("\n".join(own), self._languages))
        share = self._worth(borrowed) / (self._worth(matched | borrowed) or 1)
        return 1 - share * (1 - (_FOR_FEW if most < _MANY_COPIES else _FOR_MANY))

    def _copies(self, shape: bytes) -> int:
        """Count a line's copies. Short of many, those in one document or conversation are one."""
        places = self._places.get(shape, ())
        is_doubtful = _FEWEST_COPIES <= len(places) < _MANY_COPIES
        return len(set(map(whole_of, places))) if is_doubtful else len(places)

    def _worth(self, terms: set[str]) -> float:
        return sum(self._rarities[term] for term in terms)

    def _matches_in(self, line: str) -> set[str]:
        """The query's terms in a recurring line, less numbers, and none if the query quotes it."""
        if line not in self._matches:
            found = self._rarities.keys() & terms_of(line, self._languages)
            is_quoted = len(found) >= max(_QUOTED_TERMS, _QUOTED_SHARE * len(query_terms(line)))
            words = {term for term in found if term.isalpha() or languages_among([term])}
            self._matches[line] = set() if is_quoted else words
        return self._matches[line]


def _lines(text: str) -> str:
    return text.replace(". ", "\n").replace(".\n", "\n").strip(".…")


def _shapes(text: str) -> list[bytes]:
    """Each line or sentence, less what differs between the copies of a template."""
    return _lines(text).encode().translate(None, _VARYING).split(b"\n")
