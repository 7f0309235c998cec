"""Find the decisions whose rejected alternative a text proposes, or an edit brings in."""

import re
from collections.abc import Callable, Iterator

from kenning.model.entities import Fact
from kenning.recall.restatements import Wording, wording_of

_PROPOSAL = (
    r"(?i)\b(?:suggest|recommend|propose|could|should|shall|let['’]?s|let me|will|would|use|using"
    r"|go(?:ing)? with|switch\w*|option)\b|['’](?:ll|d)\b"
)
_LONGEST_CODE = 20_000
_BETWEEN_WORDS = r"_|(?<=[a-z])(?=[A-Z])"


def _marks(fact: Fact) -> Iterator[frozenset[str]]:
    """For each rejected alternative, the terms that tell it from what was chosen."""
    chosen = wording_of(fact.statement)
    for wording in map(wording_of, fact.rationale.alternatives if fact.rationale else ()):
        own = {term for term in wording.terms if term not in chosen.terms or _loses(term, chosen)}
        # A lone number or everyday word turns up anywhere.
        if len(own) > 1 or any(not term.isdecimal() for term in own & wording.telling):
            yield frozenset(own)


def _loses(term: str, statement: Wording) -> bool:
    return term in statement.telling and statement.denies(frozenset([term]))


def proposes_rejected(fact: Fact, sentence: Wording) -> bool:
    """Whether a sentence speaks for a decision's rejected alternative, on that same subject."""
    chosen = wording_of(fact.statement)
    for marks in _marks(fact):
        subject = chosen.terms - marks - {"use"}
        if (
            marks <= sentence.terms
            and not sentence.denies(marks)
            and re.search(_PROPOSAL, sentence.text)
            # With all of the statement in it, it weighs the two against each other.
            and frozenset() < subject & sentence.terms < subject
            and not (chosen.telling - marks and chosen.telling - marks <= sentence.terms)
        ):
            return True
    return False


def rejecting(decisions: list[Fact], code: str, old_code: Callable[[], str] = str) -> list[Fact]:
    """Choose the decisions that turned down something which a line of code is the first to name."""
    code = code[:_LONGEST_CODE]
    whole = _terms(code)
    named = [(fact, marks) for fact in decisions for marks in _marks(fact) if marks <= whole]
    if not named:
        return []
    lines, before = [_terms(line) for line in code.splitlines()], _terms(old_code())
    found = (
        fact
        for fact, marks in named
        if not marks <= before and any(marks <= line for line in lines)
    )
    return list(dict.fromkeys(found))


def _terms(code: str) -> frozenset[str]:
    return Wording(f"{code} {re.sub(_BETWEEN_WORDS, ' ', code)}").terms
