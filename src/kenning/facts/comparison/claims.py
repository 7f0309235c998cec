"""Parse a statement into claims: what it affirms or denies, and under which conditions."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import takewhile
from typing import NamedTuple

from kenning.facts.comparison import english
from kenning.facts.comparison.english import (
    AUXILIARIES,
    CHOOSING,
    FILLER,
    NEGATORS,
    OPENERS,
    PREPOSITIONS,
    REFUSALS,
    SHADES,
    SUBORDINATORS,
)
from kenning.text.terms import analyzer

#: Statements are a sentence or two. Idioms are looked for in no more than this of a sentence.
_LONGEST_SENTENCE = 600
#: What follows this much of a statement counts as one word, which bounds the work of comparing.
_LONGEST_STATEMENT = 2000
_SENTENCE_END = r"[.!?;]+(?:\s+|$)|\n|\s[-–—]+\s|—"
_REASON = r"\b(?:because|cause|cuz|since(?! \d)|so that|otherwise|as it|due to|so (?:we|it|i))\b"
_TOKEN = (
    r"(?<![\w-])--?[a-z][\w-]*"  # a flag
    r"|\b[a-z]+(?:-[a-z]+)+-\d\b"  # a name such as eu-west-1
    r"|(?:(?<!\S)-)?\d++(?:[.:-]\d++)*+(?![\w-]{0,40}[/_])"  # a number, without its unit
    r"|[~./]{0,3}\w+(?:[./@]\w+)*[+#]*"  # a word, path or address
    r"|,"
)


class ClaimWord(NamedTuple):
    """A word that carries meaning."""

    term: str
    #: The word as it was written.
    surface: str
    #: The preposition, conjunction or verb that it comes after: "in", "before", "use", "is" or "".
    role: str
    #: It is negated within a condition, as in "if the tests don't pass".
    is_negated: bool = False

    @property
    def is_number(self) -> bool:
        return self.term.removeprefix("-")[:1].isdigit()

    @property
    def is_scope(self) -> bool:
        return self.role in PREPOSITIONS or self.role in SUBORDINATORS


class Claim(NamedTuple):
    words: tuple[ClaimWord, ...]
    is_denied: bool = False
    #: It names what lost to another choice, as in "pnpm, not npm".
    is_passed_over: bool = False
    #: For each kind in `SHADES`, the one that it has, or "". Then its force, and who is to act.
    shades: tuple[str, ...] = ("",) * (len(SHADES) + 2)

    @property
    def terms(self) -> frozenset[str]:
        return frozenset(word.term for word in self.words)

    @property
    def scope(self) -> frozenset[str]:
        return frozenset(word.term for word in self.words if word.is_scope)


@lru_cache(maxsize=4096)
def claims_of(statement: str, *, with_reasons: bool = False) -> tuple[Claim, ...]:
    claims: list[Claim] = []
    text = statement.lower().replace("’", "'")
    for sentence in re.split(_SENTENCE_END, text[:_LONGEST_STATEMENT]):
        parts = re.split(_REASON, sentence)
        if parts[0].strip() and not with_reasons:  # a "but" ends a reason
            parts[1:] = [after for reason in parts[1:] for after in reason.split(" but ")[1:]]
        for part in parts:
            tokens = re.findall(_TOKEN, _plainly(part))
            read = (_claim(clause) for clause in _clauses(tokens))
            claims.extend(_share_scope([claim for claim in read if claim.words]))
    if rest := text[_LONGEST_STATEMENT:]:
        claims.append(Claim((ClaimWord(rest, "", ""),)))
    return tuple(claims)


@lru_cache(maxsize=8192)
def term_of(token: str) -> str:
    """The form in which a word is compared. Numbers, flags and paths stay as they are."""
    if token in english.NUMBERS:
        return english.NUMBERS[token]
    if not token.isalpha():
        return token
    stem = _stem(token)
    return _synonyms().get(stem, stem)


def _stem(word: str) -> str:
    return word if word == "https" else "".join(analyzer().analyze(word)) or word


@cache
def _synonyms() -> dict[str, str]:
    groups = [group.split() for group in re.split(r"[|\n]", english.SYNONYMS)]
    return {_stem(word): _stem(group[0]) for group in groups for word in group}


def _plainly(sentence: str) -> str:
    text = " ".join(re.sub(r'[`*"“”()]', " ", sentence).split())
    text = re.sub(r"(?<=\d),(?=\d{3}\b)|\bv(?=\d)", "", text)
    text, rest = text[:_LONGEST_SENTENCE], text[_LONGEST_SENTENCE:]
    text = re.sub(r"\binstead\b(?! of)", "", text)
    for idiom, plain in (*english.IDIOMS, *english.CONTRASTS):
        text = re.sub(idiom, plain, text)
    return text + rest


def _clauses(tokens: list[str]) -> Iterator[list[str]]:
    clause: list[str] = []
    for position, token in enumerate(tokens):
        rest = tokens[position + 1 : position + 12]
        if token in (",", "and", "but") and _ends_at(token, clause, rest):
            yield clause
            clause = []
        elif _begins_at(token, clause):
            yield clause
            clause = ["instead" if token == "not" else token]
        else:
            clause.append(token)
    yield clause


def _ends_at(joint: str, clause: list[str], rest: list[str]) -> bool:
    if not clause or not rest or rest[0] in ("unless", "except", "if", "only", "not"):
        return False
    if clause[0] in PREPOSITIONS | SUBORDINATORS and "," not in clause:
        return False  # "In tests, ..." has yet to say anything
    if clause[-1] in ("not", "never", "ever") and not any(map(_has_meaning, clause)):
        return False  # "never, ever, ..."
    if joint == "but" or rest[0] in OPENERS:
        return True
    if joint == "and":  # "tabs in Go and spaces in Python"
        return any(token in clause and token in PREPOSITIONS | AUXILIARIES for token in rest[1:4])
    is_list = any(token in ("and", "or", ",") for token in rest[:3])
    return not is_list and rest[0] not in PREPOSITIONS


def _begins_at(token: str, clause: list[str]) -> bool:
    """Whether a thought begins here with no mark, as in "don't use npm use pnpm"."""
    if token == "instead":
        return True
    if token not in ("not", "never", "always", "use", "do") or not clause:
        return False
    if clause[-1] in AUXILIARIES | NEGATORS or clause[-1] in ("to", "that", "which"):
        return False
    main = clause[clause.index(",") :] if clause[0] in SUBORDINATORS and "," in clause else clause
    if any(word in SUBORDINATORS for word in main) or not any(map(_has_meaning, main)):
        return False
    first = next(position for position, word in enumerate(main) if _has_meaning(word))
    has_verb = any(word in CHOOSING or word in NEGATORS for word in main[:first])
    return token == "not" or has_verb


def _has_meaning(token: str) -> bool:
    return not (token in FILLER or token in NEGATORS or token in REFUSALS or token in (",", "but"))


def _claim(clause: list[str]) -> Claim:
    is_denied = is_passed_over = clause[:1] == ["instead"]
    is_subordinate = is_negated = has_negator = False
    role = ""
    words: list[ClaimWord] = []
    for previous, token, following in zip(["", *clause], clause, [*clause[1:], ""], strict=False):
        is_fronted = bool(words) and all(word.is_scope for word in words)
        if is_fronted and token in (",", "always", "never", "use"):
            role, is_subordinate, is_negated = "", False, False
        if _is_name(previous, token, following):
            words.append(ClaimWord(token, token, role, is_negated))
        elif token in NEGATORS or token in REFUSALS:
            if is_subordinate:
                is_negated = not is_negated
            elif token in REFUSALS or not has_negator:  # "don't use no tabs" only insists
                is_denied = not is_denied
                has_negator |= token in NEGATORS
        elif token in SUBORDINATORS and (words or token not in FILLER):
            role, is_subordinate = token, True
            is_negated = token in ("unless", "except", "without")
        elif is_subordinate and token in FILLER:
            continue
        elif token in PREPOSITIONS:
            role = token if words or token != "to" else role
        elif token == "then" and words:
            role = token
        elif token in CHOOSING:
            role = "use"
        elif token in ("is", "are", "be") and words:
            role = "is"
        elif _has_meaning(token):
            words.append(ClaimWord(term_of(token), token, role, is_negated))
    shades = (next((kind[token] for token in clause if token in kind), "") for kind in SHADES)
    forces = (english.FORCES[token] for token in clause if token in english.FORCES)
    force = "" if is_denied else next(forces, "")
    return Claim(tuple(words), is_denied, is_passed_over, (*shades, force, _doer(clause)))


def _doer(clause: list[str]) -> str:
    """Who a clause says is to act. Someone who only wants or likes something isn't."""
    doer = ""
    for token in takewhile(lambda token: not _has_meaning(token), clause):
        is_wish = token in CHOOSING or token in ("like", "love", "need", "hate", "dislike")
        doer = "" if is_wish else english.DOERS.get(token, doer)
    return doer


def _is_name(previous: str, token: str, following: str) -> bool:
    """Whether a word that is mostly filler names something here."""
    if token in english.MODIFIERS:
        return bool(following) and _has_meaning(following) and previous not in ("this", "our")
    is_last = not following or following in PREPOSITIONS
    return token in english.NAMES and previous in CHOOSING and is_last


def _share_scope(claims: list[Claim]) -> list[Claim]:
    """In "tabs over spaces in Go", the place belongs to both."""
    for position, loser in enumerate(claims):
        if position == 0 or not loser.is_passed_over:
            continue
        winner = claims[position - 1]
        if winner.is_denied:  # "don't use tabs instead of spaces" says nothing against spaces
            claims[position] = loser._replace(is_denied=False, is_passed_over=False)
        elif not loser.words[0].is_scope:
            place = tuple(word for word in loser.words if word.is_scope)
            claims[position - 1] = winner._replace(words=winner.words + place)
    return claims
