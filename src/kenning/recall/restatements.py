"""Decide whether a sentence says what a retired statement said, and not what took its place.

Sentences are compared by their terms, since an agent's echo seldom keeps the person's grammar.
"""

import re
from functools import cache, cached_property, lru_cache

from kenning.recall.vocabulary import is_common
from kenning.text.terms import STOP_WORDS, analyzer, searchable

#: These say that a statement is a rule, and nothing of what the rule is.
_FILLER = """
    always never please remember prefer now going forward future ok okay sure got noted understood
    yes thanks right won t dont avoid stop without instead rather longer actually problem
"""
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_NEGATION = r"\b(?:not|never|no(?! problem|,)|cannot|dont|avoid\w*|stop\w*|without)\b|n['’]t\b"
#: A clause ends here. What follows `not` in "tabs and not spaces" is then a clause of its own.
_CLAUSE_END = (
    r"[,;:]\s|\s[-–]\s|\s\(|—|\b(?:and|but|because|since|so)\b"
    r"|(?=\b(?:instead of|rather than|without|to avoid)\b)"
)
_CHANGE = (
    r"\b(?:instead|rather than|no longer|any ?more|used to|previously|not|now(?! on)"
    r"|(?:mov|switch|chang|migrat|replac)\w+|from\b(?! now).+\bto)\b"
)
_UNIT = re.compile(r"(?<=\d)(?=(?:[smhdk]|ms|min|px|[KMGkmg][Bb])\b)")
_EVERYDAY_WORTH = 0.4
_FEW_TERMS = 4
#: The share of a statement that a sentence must have.
_LEAST_SHARE = 0.75
#: In a reply to the statement, it is enough that this share of the sentence comes from it.
_LEAST_SHARE_IN_REPLY = 0.5


class Wording:
    """The terms of a statement or a sentence that carry its meaning."""

    def __init__(self, text: str) -> None:
        self.text = text
        numbers, ignored = _numbers(), _ignored()
        self._sequence = [numbers.get(term, term) for term in _stems(text) if term not in ignored]
        self.terms = frozenset(self._sequence)

    @cached_property
    def telling(self) -> frozenset[str]:
        """Its numbers, and its words that aren't everyday ones."""
        return frozenset(term for term in self.terms if term.isdecimal() or not is_common(term))

    def share_in(self, terms: frozenset[str]) -> float:
        """The share of its weight that is among some terms."""
        if self.terms.isdisjoint(terms):
            return 0
        weights = {term: 1 if term in self.telling else _EVERYDAY_WORTH for term in self.terms}
        return sum(weights[term] for term in self.terms & terms) / sum(weights.values())

    def beside(self, term: str) -> set[tuple[int, str]]:
        """The terms just before and after one, which tell "4 spaces" from "4 GB of space"."""
        sequence = self._sequence
        return {
            (step, sequence[at + step])
            for at, found in enumerate(sequence)
            for step in (-1, 1)
            if found == term and 0 <= at + step < len(sequence)
        }

    def denies(self, terms: frozenset[str]) -> bool:
        """Whether the clause that has most of these terms is negated."""
        clauses = re.split(_CLAUSE_END, self.text.lower())
        clause = max(clauses, key=lambda clause: len(Wording(clause).terms & terms))
        return bool(re.search(_NEGATION, clause)) or clause.startswith(("instead of", "rather"))


@lru_cache(maxsize=2048)
def wording_of(statement: str) -> Wording:
    return Wording(statement)


class StatementChange:
    """An old statement, and the new one if there is any."""

    def __init__(self, old: Wording, new: str | None) -> None:
        self.old, self._new = old, Wording(new or "")
        gone, come = old.telling - self._new.terms, self._new.telling - old.terms
        if any(map(str.isdecimal, gone)) and any(map(str.isdecimal, come)):
            gone, come = (
                frozenset(filter(str.isdecimal, gone)),
                frozenset(filter(str.isdecimal, come)),
            )
        elif not gone and not come:
            gone, come = old.terms - self._new.terms, self._new.terms - old.terms
        #: The old value and the new: what only one of the statements says.
        self._gone, self._come = gone, come
        shared = old.terms & self._new.terms
        self._is_reversed = bool(shared) and old.denies(shared) != self._new.denies(shared)

    @property
    def is_change(self) -> bool:
        """False if the new statement says all that the old one did."""
        return self._is_reversed or bool(self._gone)

    @property
    def is_contradiction(self) -> bool:
        """Whether the new statement denies the old or has another value, and isn't just shorter."""
        return self._is_reversed or bool(self._gone & self.old.telling and self._come)

    def states_new(self, sentence: Wording) -> bool:
        """Whether a sentence gives the new value, as the one that announces the change does."""
        if self._is_reversed and not self._gone:
            return False  # only negation tells the two apart, which `states_old` checks
        said = self._come & sentence.terms
        if not said or sentence.denies(said) != self._new.denies(said):
            return False
        return said == self._come or bool(re.search(_CHANGE, sentence.text.lower()))

    def states_old(self, sentence: Wording, *, is_reply: bool) -> bool:
        """Whether a sentence says the old statement. Less will do in a reply to that statement."""
        old = self.old
        shared = old.terms & sentence.terms
        value = (self._gone or old.terms) & shared
        numbers = set(filter(str.isdecimal, self._gone))
        if not value or not numbers <= shared:
            return False
        # A reply may rephrase freely around a number, unless that is one which turns up anywhere.
        placed = [number for number in numbers if not is_reply or len(number) == 1]
        if any(old.beside(number).isdisjoint(sentence.beside(number)) for number in placed):
            return False
        if old.denies(value) != sentence.denies(value):
            return False
        share = old.share_in(shared)
        if not is_reply:
            # Unless the new statement shows which word is the value, any of a few may be.
            is_value_known = bool(numbers) or not old.telling.isdisjoint(self._new.terms)
            if not is_value_known and len(old.terms) <= _FEW_TERMS and old.terms - shared - {"use"}:
                return False
            return share >= _LEAST_SHARE and len(shared) > 1
        has_whole_value = bool(self._come or numbers) and (bool(numbers) or value == self._gone)
        is_about_it = sentence.share_in(shared) >= _LEAST_SHARE_IN_REPLY
        if has_whole_value:
            return len(shared) > 1 or is_about_it
        return share >= _LEAST_SHARE or (is_about_it and not shared.isdisjoint(old.telling))


def _stems(text: str) -> list[str]:
    """One term for each word. The index's extra forms would count some words twice."""
    return analyzer().analyze(searchable(_UNIT.sub(" ", text)))


@cache
def _ignored() -> frozenset[str]:
    return frozenset(_stems(STOP_WORDS + _FILLER))


@cache
def _numbers() -> dict[str, str]:
    return {_stems(word)[0]: str(value) for value, word in enumerate(_NUMBER_WORDS.split())}
