"""Queries on the index. A user's words arrive as terms, never as query syntax."""

import errno
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

from tantivy import DocAddress, FieldType, Index, Occur, Query

from kenning.mirrors.index.index_schema import Excerpt, Shape, schema
from kenning.model.errors import KenningError, StoreError
from kenning.model.log import LIVE
from kenning.model.records import NamedTuple

#: A score is a 32-bit float, which holds whole numbers of this many bits exactly.
_EXACT_BITS = 24
_FIRST_DEPTH_BY_DAY = 4000
#: Several stages of a search read the same passages.
_MOST_EXCERPTS_KEPT = 500
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS)


class Hit(NamedTuple):
    score: float
    #: Its segment, and its number there.
    key: tuple[int, int]
    version: int
    place: int
    shape: int
    day: int
    length: int
    traits: int


class Clause(NamedTuple):
    """One term in one field, and how much a match counts."""

    field: str
    term: str
    weight: float = 1.0
    outside_turns: bool = False


class Within(NamedTuple):
    """Which passages a query may return. Nothing given means no restriction."""

    shapes: Sequence[int] = ()
    versions: Sequence[int] = ()
    days: Sequence[tuple[int, int]] = ()
    #: One of these must match, and the weightiest that does is added to the score.
    files: Sequence[Clause] = ()
    speakers: Sequence[str] = ()
    #: The first and last UTC day. Unlike `days`, it leaves in facts and what has no date.
    period: tuple[int, int] | None = None
    places: Sequence[int] = ()
    #: One of these must match too, which adds nothing to the score.
    also: Sequence[Clause] = ()


class Searcher:
    """A snapshot of the index, as one layer sees it. Hits must be checked against the store."""

    def __init__(
        self, index: Index, operation: int, layer: int, other_layers: Sequence[int]
    ) -> None:
        #: The last log entry that the index had followed.
        self.operation = operation
        self._searcher = index.searcher()
        self._hidden_layers = [other for other in other_layers if other not in (LIVE, layer)]
        self._frequencies: dict[tuple[str, str | int], int] = {}
        self._excerpts: dict[tuple[int, int], Excerpt] = {}
        self.size = self._searcher.num_docs

    def frequency(self, field: str, term: str | int) -> int:
        if (field, term) not in self._frequencies:
            with watching_for_damage():
                self._frequencies[field, term] = self._searcher.doc_freq(field, term)
        return self._frequencies[field, term]

    def shapes_among(self, shapes: Sequence[Shape]) -> list[Shape]:
        """Pick out the shapes that some passage has."""
        return [shape for shape in shapes if self.frequency("shape", int(shape))]

    def frequency_in(self, shape: Shape, term: str) -> tuple[int, int]:
        """Count the passages of one shape that have a term, and all passages of that shape.

        Counting takes time, so where most are of that shape the whole index stands for them.
        """
        size = self.frequency("shape", int(shape))
        if 2 * size > self.size:
            return self.frequency("words", term), self.size
        if (shape.name, term) not in self._frequencies:
            kind = Query.term_query(schema(), "shape", int(shape), "basic")
            word = Query.term_query(schema(), "words", term, "basic")
            both = Query.boolean_query([(Occur.Must, kind), (Occur.Must, word)])
            self._frequencies[shape.name, term] = self._count(both)
        return self._frequencies[shape.name, term], size

    def count_of(self, versions: Sequence[int], shapes: Sequence[int]) -> int:
        """How many passages of these shapes these documents have."""
        parts = _restrictions(Within(shapes, versions))
        query = Query.boolean_query([(Occur.Must, part) for part in parts])
        return self._count(query) if versions else 0

    def _count(self, query: Query) -> int:
        with watching_for_damage():
            return int(self._searcher.search(query, 1).count)  # type: ignore[attr-defined]

    def best(self, clauses: Sequence[Clause], within: Within, limit: int) -> list[Hit]:
        """Find the top matches. Within given days or files, a passage needn't match any word."""
        parts = [(Occur.Must, _unscored(query)) for query in _restrictions(within)]
        if within.files:
            parts.append((Occur.Must, Query.disjunction_max_query([*map(_flat, within.files)])))
        parts.append(
            (Occur.Should if within.days or within.files else Occur.Must, _any_of(clauses))
        )
        return self._hits(parts, limit)

    def having(self, clauses: Sequence[Clause], also: Sequence[Clause], limit: int) -> list[Hit]:
        """Find the top passages that match one of `clauses`, and one of `also` if there are any."""
        groups = [clauses, also] if also else [clauses]
        return self._hits([(Occur.Must, _any_of(group)) for group in groups], limit)

    def latest(self, within: Within, groups: Iterable[Sequence[Clause]], limit: int) -> list[Hit]:
        """Find the passages of the latest days that match a clause of every group."""
        queries = [*_restrictions(within), *map(_any_of, groups)]
        return self._hits([(Occur.Must, query) for query in queries], limit, order="day")

    def held_among(self, fields: Sequence[str], terms: Collection[str]) -> list[str]:
        """Pick out the terms that any of these fields has. It is quickest if there are none."""
        sets = [Query.term_set_query(schema(), field, list(terms)) for field in fields]
        held = [field for field, query in zip(fields, sets, strict=True) if self._count(query)]
        return sorted(term for term in terms if any(self.frequency(field, term) for field in held))

    def page_scores(self, clauses: Sequence[Clause], limit: int | None = None) -> dict[int, float]:
        """Each matching version of a page, with its best passage's score."""
        pages = _unscored(Query.term_query(schema(), "shape", int(Shape.PAGE), "basic"))
        query = Query.boolean_query([(Occur.Must, _any_of(clauses)), (Occur.Must, pages)])
        with watching_for_damage():
            found = self._searcher.search(query, max(1, limit or self.size), count=False).hits[::-1]
            versions = self._searcher.fast_field_values(
                "version", [address for _, address in found]
            )
        return {int(version or 0): hit[0] for version, hit in zip(versions, found, strict=True)}

    def at(
        self, places: Sequence[int], clauses: Sequence[Clause], within: Within = Within()
    ) -> list[Hit]:
        """Every passage at these places, scored."""
        return self._at(places, _any_of(clauses), within) if places else []

    def marked(
        self, places: Sequence[int], tests: Sequence[Sequence[Clause]]
    ) -> list[tuple[Hit, int]]:
        """Every passage at these places, with a bit set for each test of which a clause matches."""
        marks: dict[tuple[int, int], tuple[Hit, int]] = {}
        for first in range(0, len(tests), _EXACT_BITS):
            bits = [
                (Occur.Should, Query.const_score_query(_any_of(test), 1 << bit))
                for bit, test in enumerate(tests[first : first + _EXACT_BITS])
                if test
            ]
            for hit in self._at(places, Query.boolean_query(bits), Within()):
                earlier = marks[hit.key][1] if first else 0
                marks[hit.key] = hit, earlier | int(hit.score) << first
        return [marks[key] for key in sorted(marks)]

    def passages_of(self, version: int) -> list[Hit]:
        """List a document's passages in order."""
        query = Query.term_query(schema(), "version", version, "basic")
        return sorted(self._every([(Occur.Must, query)], 64), key=lambda hit: (hit.place, hit.key))

    def versions_by_day(self, within: Within) -> Iterator[tuple[int, list[int]]]:
        """Yield UTC days, latest first, each with the documents whose last match is on that day."""
        parts = [(Occur.Must, query) for query in _restrictions(within)]
        if within.files:
            parts.append((Occur.Must, _any_of(within.files)))
        query = Query.boolean_query(parts)
        seen: set[int] = set()
        depth = _FIRST_DEPTH_BY_DAY
        while True:
            with watching_for_damage():
                found = self._searcher.search(query, depth, count=False, order_by_field="day").hits
                addresses = [address for _, address in found]
                days = self._searcher.fast_field_values("day", addresses)
                versions = self._searcher.fast_field_values("version", addresses)
            for day, pairs in groupby(zip(days, versions, strict=True), key=lambda pair: pair[0]):
                if day == days[-1] and len(found) == depth:
                    break  # the rest of this day is past the cut
                if new := {int(version or 0) for _, version in pairs} - seen:
                    seen |= new
                    yield int(day or 0), sorted(new)
            if len(found) < depth:
                return
            depth *= 6

    def _at(self, places: Sequence[int], scored: Query, within: Within) -> list[Hit]:
        there = Query.term_set_query(schema(), "place", list(places))
        parts = [(Occur.Must, _unscored(query)) for query in (there, *_restrictions(within))]
        # A long turn has several passages at one place.
        return self._every([*parts, (Occur.Should, scored)], 2 * len(places) + 1)

    def _every(self, parts: list[tuple[Occur, Query]], expected: int) -> list[Hit]:
        while len(hits := self._hits(parts, expected)) == expected:
            expected *= 8
        return hits

    def live_documents(self) -> set[tuple[str, str]]:
        """The kind and id of each live document that has entries."""
        with watching_for_damage():
            owners = self._searcher.terms_with_prefix("owner", f"{LIVE}:", Query.all_query())
        return {(name.split(":")[1], name.split(":")[2]) for name, count in owners if count}

    def excerpt(self, hit: Hit) -> Excerpt:
        if (excerpt := self._excerpts.get(hit.key)) is None:
            with watching_for_damage():
                excerpt = Excerpt.from_bytes(self._searcher.doc(DocAddress(*hit.key))["excerpt"][0])
            if len(self._excerpts) >= _MOST_EXCERPTS_KEPT:
                self._excerpts.clear()
            self._excerpts[hit.key] = excerpt
        return excerpt

    def _hits(
        self, parts: list[tuple[Occur, Query]], limit: int, order: str | None = None
    ) -> list[Hit]:
        if self._hidden_layers:
            hidden = Query.term_set_query(schema(), "layer", self._hidden_layers)
            parts = [*parts, (Occur.MustNot, hidden)]
        # A bare disjunction lets tantivy skip the blocks that can't reach the top.
        query = parts[0][1] if len(parts) == 1 else Query.boolean_query(parts)
        with watching_for_damage():
            limit = max(1, min(limit, self.size))
            found = self._searcher.search(query, limit, count=False, order_by_field=order).hits
            addresses = [address for _, address in found]
            columns = [
                self._searcher.fast_field_values(name, addresses) for name in Hit._fields[2:]
            ]
        keys = [(address.segment_ord, address.doc) for address in addresses]
        return list(map(Hit, (score for score, _ in found), keys, *columns))


def _any_of(clauses: Sequence[Clause]) -> Query:
    return Query.boolean_query([(Occur.Should, _query(clause)) for clause in clauses])


def _query(clause: Clause) -> Query:
    if clause.field == "commits":
        return _flat(clause)
    option = "freq" if clause.field in ("words", "title", "path") else "basic"
    query = Query.term_query(schema(), clause.field, clause.term, option)
    if clause.outside_turns:
        turns = Query.term_query(schema(), "shape", int(Shape.TURN), "basic")
        query = Query.boolean_query([(Occur.Must, query), (Occur.MustNot, turns)])
    return query if clause.weight == 1 else Query.boost_query(query, clause.weight)


def _flat(clause: Clause) -> Query:
    term = Query.term_query(schema(), clause.field, clause.term, "basic")
    return Query.const_score_query(term, clause.weight)


def _unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0)


def _restrictions(within: Within) -> Iterator[Query]:
    if within.shapes:
        # A set query would first list every passage of these shapes. This one skips along them.
        kinds = [Query.term_query(schema(), "shape", int(kind), "basic") for kind in within.shapes]
        yield Query.boolean_query([(Occur.Should, kind) for kind in kinds])
    if within.versions:
        yield Query.term_set_query(schema(), "version", list(within.versions))
    if within.also:
        yield _any_of(within.also)
    if within.places:
        yield Query.term_set_query(schema(), "place", list(within.places))
    if within.speakers:
        yield _any_of([Clause("speaker", name) for name in within.speakers])
    if within.days:
        ranges = [
            Query.range_query(schema(), "day", FieldType.Integer, first, last)
            for first, last in within.days
        ]
        yield Query.boolean_query([(Occur.Should, days) for days in ranges])
    if within.period:
        allowed = (
            Query.range_query(schema(), "day", FieldType.Integer, *within.period),
            Query.range_query(schema(), "day", FieldType.Integer, 0, 0),
            Query.term_query(schema(), "shape", int(Shape.FACT), "basic"),
        )
        yield Query.boolean_query([(Occur.Should, query) for query in allowed])


@contextmanager
def watching_for_damage() -> Iterator[None]:
    """Turn tantivy's ValueErrors, and its panics (which have no class), into StoreErrors."""
    try:
        yield
    except KenningError:
        raise
    except BaseException as error:
        if isinstance(error, ValueError) or type(error).__name__ == "PanicException":
            # Building it again would only fail in the same way, and take more of the disk.
            is_disks = any(os.strerror(number) in str(error) for number in _DISK_FAULTS)
            message = f"the search index failed: {error}"
            raise StoreError("io_error" if is_disks else "index_damaged", message) from error
        raise
