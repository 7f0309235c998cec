"""Parse a query into search terms, the speakers and days that it names, and its embedding."""

import math
import os
import re
from typing import TYPE_CHECKING, Any

from kenning.mirrors.index.index_schema import Shape, commit_term
from kenning.mirrors.index.searcher import Clause, Searcher, Within
from kenning.model.errors import KenningError, io_error
from kenning.model.records import NamedTuple
from kenning.recall.query_expansion import weighted_terms
from kenning.recall.vocabulary import forms_of
from kenning.text.dates import local_today, periods_in, without_dates
from kenning.text.languages import languages_among
from kenning.text.terms import query_terms, symbols_of, terms_of
from kenning.workspace.searching import Opened

if TYPE_CHECKING:
    from kenning.embeddings.inference import Embedder
    from kenning.mirrors.vectors.table import VectorTable
    from kenning.recall.query_embedding import QueryEmbedding

#: A pasted page of text is searched by its rarest words.
_MOST_TERMS = 48
_MOST_PERIODS = 10
_LONGEST_QUERY = 2000
#: Its group is as much of a hash as the id of a stored commit has.
_HASH = r"\b([0-9a-f]{7,12})[0-9a-f]{0,52}\b"
_NAME = r"(\w+)(?:['’]s\b)?"

#: What a match counts beside one in the text itself.
LABEL_WEIGHTS = {"title": 0.7, "path": 0.5}
#: In a conversation a name mostly says who is speaking, and is seldom the subject.
MENTION_WEIGHT = 0.2

#: What it counts to be a commit that the query names, beside having all of the query's words.
_HASH_WEIGHT = 3
#: A copy of that commit ranks after it, even if it quotes the hash, and before mere words.
_SHARE_FOR_A_COPY = 0.5

#: People talk about a day a little before it, and for some days after.
_DAYS_BEFORE = 1
_DAYS_AFTER = 3
#: Words that ask about a day without narrowing it down.
_VAGUE = """
    what when who did do we i you on in was were happen work talk discuss say said decide learn
    change go went get got done
"""
#: Weighing more matches than this at first takes longer, and by words alone finds no more.
_DEPTH_BY_WORDS = 60


class RecallQuery(NamedTuple):
    text: str
    #: Its words, and those exact forms and stems in other languages that the index has.
    terms: list[str]
    clauses: list[Clause]
    #: The terms that are a speaker's name.
    speakers: list[str]
    #: Ranges of day numbers.
    days: list[tuple[int, int]]
    #: It asks about those days, and about nothing in particular.
    is_only_days: bool
    #: The score of an ordinary passage with each term once. Dividing by it makes scores from
    #: stores of different sizes comparable.
    full_score: float
    within: Within = Within()
    #: How many matches are weighed at first. Fewer are quicker, and order the first few as well.
    depth: int = 150
    #: What it means, if a model has read it.
    embedding: "QueryEmbedding | None" = None


def parse_query(query: str, searcher: Searcher) -> RecallQuery:
    """Parse a query into weighted clauses, leaving out the terms that the index lacks."""
    terms, weights = weighted_terms(query, searcher)
    if not terms:
        marks = sorted(symbols_of(query))[:_MOST_TERMS]
        return RecallQuery(
            query, [], [Clause("symbols", mark) for mark in marks], [], [], False, 1.0
        )
    counts = {term: searcher.frequency("words", term) for term in weights}
    labels = {
        term: [field for field in LABEL_WEIGHTS if searcher.frequency(field, term)]
        for term in weights
    }
    speakers = [term for term in terms if searcher.frequency("speaker", term)]

    def has_other_form(term: str) -> bool:
        return any(searcher.frequency("words", form) for form in forms_of(term))

    present = [
        term
        for term in weights
        if counts[term] or labels[term] or term in speakers or has_other_form(term)
    ]
    clauses = []
    for term in sorted(present, key=counts.__getitem__)[:_MOST_TERMS]:
        if term in speakers:
            clauses.append(Clause("words", term, MENTION_WEIGHT))
            clauses.append(Clause("words", term, 1 - MENTION_WEIGHT, outside_turns=True))
            clauses.append(Clause("speaker", term, 0.01))
        else:
            clauses.append(Clause("words", term, weights[term]))
        clauses += [
            Clause(field, term, LABEL_WEIGHTS[field] * weights[term]) for field in labels[term]
        ]
    days = [
        (period.first.toordinal() - _DAYS_BEFORE, period.last.toordinal() + _DAYS_AFTER)
        for period in periods_in(query, local_today())[:_MOST_PERIODS]
    ]
    is_only_days = bool(days) and set(query_terms(without_dates(query))) <= set(terms_of(_VAGUE))
    full_score = sum(
        weight * rarity(max(counts[term], 1), searcher.size) for term, weight in weights.items()
    )
    clauses += _hash_clauses(query, searcher, _HASH_WEIGHT * full_score)
    return RecallQuery(query, terms, clauses, speakers, days, is_only_days, full_score)


def _hash_clauses(query: str, searcher: Searcher, weight: float) -> list[Clause]:
    """Match the stored commits that a query names by a short or full hash."""
    hashes = dict.fromkeys(re.findall(_HASH, query.lower()))
    clauses = [
        Clause("commits", commit_term(relation, name), weight * share)
        for name in list(hashes)[:_MOST_TERMS]
        for relation, share in (("is", 1), ("was", _SHARE_FOR_A_COPY))
    ]
    return [clause for clause in clauses if searcher.frequency("commits", clause.term)]


def rarity(count: int, size: int) -> float:
    """BM25's inverse document frequency, as tantivy computes it."""
    return math.log(1 + (max(size - count, 0) + 0.5) / (count + 0.5))


def without_speakers(question: RecallQuery) -> str:
    """Strip speakers' names, which would match the turns that greet them and not their own."""
    text = question.text[:_LONGEST_QUERY]
    if not question.speakers or question.speakers == question.terms:
        return text

    def unless_a_name(word: re.Match[str]) -> str:
        return "" if set(terms_of(word[1])) & set(question.speakers) else word[0]

    return " ".join(re.sub(_NAME, unless_a_name, text).split())


def word_rarities(text: str, question: RecallQuery, searcher: Searcher) -> dict[str, float]:
    if not searcher.frequency("shape", int(Shape.TURN)):
        return {}
    rarities = {}
    languages = languages_among(question.terms)
    for word in dict.fromkeys(re.findall(_NAME, text)):
        if terms := [term for term in terms_of(word, languages) if term in question.terms]:
            count, size = searcher.frequency_in(Shape.TURN, terms[0])
            rarities[word] = rarity(max(count, 1), size + 1)
    return rarities


class QueryParser:
    """Parses queries, and embeds them if the store has vectors. If that fails, words still work."""

    def __init__(self, opened: Opened, *, by_meaning: bool = True) -> None:
        self.opened = opened
        self._store, self._searcher = opened
        self._loaded: tuple[VectorTable, Embedder] | None = None
        if by_meaning and os.path.isdir(self._store.location.inside("vectors")):
            from kenning.workspace.vector_access import open_vectors

            try:
                self._loaded = open_vectors(opened)
            except KenningError as error:
                self._fall_back(error)
            except OSError as error:  # such as a disk too full to compact them
                self._fall_back(io_error(error))

    @property
    def has_meaning(self) -> bool:
        return self._loaded is not None

    def parse(self, query: str) -> RecallQuery:
        return self.with_meaning(parse_query(query, self._searcher))

    def with_meaning(self, question: RecallQuery) -> RecallQuery:
        """Add the embedding to a query that has been parsed by its words."""
        if not self._loaded or not question.terms or question.is_only_days:
            return question._replace(depth=_DEPTH_BY_WORDS)
        from kenning.recall.query_embedding import QueryEmbedding

        try:
            text = without_speakers(question)
            rarities = word_rarities(text, question, self._searcher)
            return question._replace(embedding=QueryEmbedding(*self._loaded, text, rarities))
        except KenningError as error:
            self._fall_back(error)
            return question._replace(depth=_DEPTH_BY_WORDS)

    def _fall_back(self, error: "KenningError[Any]") -> None:
        self._loaded = None
        warning = f"searched by words alone, since {error.message}. {error.hint or ''}".strip()
        if warning not in self._store.warnings:
            self._store.warnings.append(warning)
