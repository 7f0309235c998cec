"""Describe a candidate to the classifier: its wording, its context and its circumstances."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from kenning.facts.extraction.candidates import CandidateSentence
from kenning.facts.extraction.clauses import after_lead_in
from kenning.facts.extraction.cue_words import plain
from kenning.facts.extraction.objections import is_request, objection_in
from kenning.facts.extraction.offers import PICKED
from kenning.facts.extraction.scope import STANDING, is_general

#: What kind of thing is named matters, and its name doesn't. So each becomes a made-up word.
_SHAPES = {
    "zurl": re.compile(r"https?://\S+"),
    "zquote": re.compile(r"`[^`]*`|\"[^\"]*\""),
    "zpath": re.compile(r"\S*[\w.]/[\w.*-]\S*|\b[\w-]+\.[a-z]{1,4}\b(?<!e\.g)(?<!i\.e)"),
    "zname": re.compile(r"\b\w*(?:[a-z][A-Z]|_)\w*|--\w[\w-]*"),
    "znumber": re.compile(r"#?\b\d[\w.%]*"),
    "zask": re.compile(r"\?+"),
    "zbracket": re.compile(r"\("),
}
_OFFER = "zoffer"
_OFFER_WEIGHT = 0.6
_OPENING_WORDS, _OPENING_WEIGHT = 3, 0.7
_MOST_CHARACTERS, _MOST_WORDS, _MOST_OFFERED_WORDS = 600, 60, 30


class Features(NamedTuple):
    #: In order: the sentence's words, then those of the offer that it replies to.
    words: list[str]
    #: Words, pairs of words and openings, each with its value.
    terms: dict[str, float]
    circumstances: list[str]


def features_of(candidate: CandidateSentence) -> Features:
    words, terms = words_in(candidate.text)[:_MOST_WORDS], _terms(candidate.text)
    if candidate.offer:
        words += [_OFFER, *words_in(candidate.offer)[:_MOST_OFFERED_WORDS]]
        offered = _terms(candidate.offer).items()
        terms |= {f"{_OFFER} {term}": _OFFER_WEIGHT * value for term, value in offered}
    return Features(words, terms, list(_circumstances(candidate)))


def words_in(text: str) -> list[str]:
    text = text[:_MOST_CHARACTERS]
    for shape, pattern in _SHAPES.items():
        text = pattern.sub(f" {shape} ", text)
    return plain(text).split()


def _terms(text: str) -> dict[str, float]:
    """The terms of a long text count for less each."""
    words = words_in(text)
    opening = words_in(text[after_lead_in(text, 0) :])[:_OPENING_WORDS]
    openings = (" ".join(["^", *opening[: size + 1]]) for size in range(len(opening)))
    terms = [*words, *map(" ".join, pairwise([*words, "$"]))]
    value = 2 / math.sqrt(len(words) + 4)
    return dict.fromkeys(terms, value) | dict.fromkeys(openings, _OPENING_WEIGHT)


def _circumstances(candidate: CandidateSentence) -> Iterator[str]:
    typed, turn = candidate.typed, candidate.turn
    yield f"words={_scale(len(candidate.text.split()))}"
    yield f"sentences={_scale(len(typed))}"
    if len(typed) > 1:
        yield "place=later" if candidate.number else "place=first"
    if sum(len(sentence.text) for sentence in typed) < len(turn.text) / 2:
        yield "beside=paste"
    if candidate.sentence.heading:
        yield "under=heading"
    if candidate.follows_question:
        yield "after=question"
    if candidate.is_refusal:
        yield "turn=refusal"
    if candidate.is_answer:
        yield "turn=picked" if turn.text.startswith(PICKED) else "turn=answer"
    if candidate.offer:
        yield "has=offer"
    words = plain(candidate.text[after_lead_in(candidate.text, 0) :])
    if STANDING.search(words):
        yield "says=standing"
    if re.match("(?:we |you )?(?:always|never) ", words):
        yield "says=absolute"
    if is_request(words):
        yield "says=request"
    if is_general(words):
        yield "says=general"
    if objection := objection_in(typed, candidate.number, candidate.start, candidate.end):
        yield f"objection={objection}"


def _scale(count: int) -> int:
    return min(round(1.5 * math.log2(count or 1)), 9)
