"""Choose a query's terms and their weights: its words, exact forms and stems in other languages."""

import re

from kenning.mirrors.index.index_schema import Shape
from kenning.mirrors.index.searcher import Searcher
from kenning.recall.vocabulary import is_common
from kenning.text.exact_forms import names_in, tokens_of
from kenning.text.languages import (
    LANGUAGES,
    function_words,
    is_english,
    languages_of,
    tag_of,
    tagged_stems,
)
from kenning.text.terms import analyzer, query_terms

#: "Way" and "difference" are rare in a manual, and yet say little about what is asked.
_EVERYDAY_WORD = 0.7
#: Where this share of the passages is conversation, such words are frequent enough to count little.
_LEAST_TALK = 0.2
#: If the index has a name as it was typed, its parts share this weight, and its forms the other.
_PARTS, _FORMS = 0.6, 2.0
_PARTS_IN_A_SENTENCE = 1.5
#: "Long-running" is as often written apart, so in a sentence its parts count in full.
_HYPHENATED_WORD = r"[^\W\d_]+[-/][^\W\d_]+"
_FORM_OF_A_WORD = 0.3
_MOST_WORDS_OF_A_LOOKUP = 3
_HUMPED = r"\b(?:[A-Z]?[a-z][a-z0-9]*[A-Z]|[A-Z]{2,}[a-z]{2})[A-Za-z0-9]*"

#: Beside its stem, this is what it counts to have a word in the very inflection that was typed.
_SAME_INFLECTION = 0.3
#: A word is taken for another language's if its stem is in this share as many passages as itself.
_LEAST_SHARE_OF_STEM = 1 / 3
#: Of a pasted page, only so many names and words are looked up.
_MOST_EXPANDED = 64


def weighted_terms(query: str, searcher: Searcher) -> tuple[list[str], dict[str, float]]:
    """Return the terms that a full match has, and the weights of those and of any lesser ones."""
    has_talk = _LEAST_TALK * searcher.size < searcher.frequency("shape", int(Shape.TURN))
    everyday = 1.0 if has_talk else _EVERYDAY_WORD
    weights = {term: everyday if is_common(term) else 1.0 for term in query_terms(query)}
    lesser = _add_stems(weights, query, searcher)
    _add_names(weights, query, searcher)
    return list(weights), lesser | weights


def is_lookup(query: str) -> bool:
    """Whether a query is a few keywords, and not a sentence."""
    return len(query.split(maxsplit=_MOST_WORDS_OF_A_LOOKUP)) <= _MOST_WORDS_OF_A_LOOKUP


def _add_names(weights: dict[str, float], query: str, searcher: Searcher) -> None:
    """Add the exact forms that the index has, and move weight to them from their names' parts."""
    for_parts = _PARTS if is_lookup(query) else _PARTS_IN_A_SENTENCE
    names = names_in(query)
    if not query[1:].islower():
        names += [(name, [name]) for name in re.findall(_HUMPED, query)]
    for name, spellings in list(dict(names).items())[:_MOST_EXPANDED]:
        forms = _analyzed(spellings)
        held = [form for form in dict.fromkeys(forms) if _is_held(form, searcher)]
        if not held:
            continue
        is_word = not is_lookup(query) and re.fullmatch(_HYPHENATED_WORD, name) and len(forms) == 1
        is_stored = forms[-1] in held or 2 * len(held) > len(forms)
        if is_word or not is_stored:
            weights |= {form: _FORM_OF_A_WORD for form in held if form not in weights}
            continue
        parts = [part for part in query_terms(name) if part in weights and part not in forms]
        for part in parts:
            weights[part] = min(weights[part], for_parts / len(parts))
        # Half goes to the most complete form, which a name that is only similar lacks.
        weights |= dict.fromkeys(held, _FORMS / 2 / len(held))
        if forms[-1] in held:
            weights[forms[-1]] += _FORMS / 2


def _add_stems(weights: dict[str, float], query: str, searcher: Searcher) -> dict[str, float]:
    """Put stems in place of the words of other languages, and return what they replaced."""
    stored = [code for code in LANGUAGES if searcher.frequency("words", tag_of(code))]
    if not stored:
        return {}
    tokens = tokens_of(query)
    spoken = [code for code in languages_of(query, tokens) if code in stored]
    is_in_english = not spoken and is_english(tokens)
    words = list(dict.fromkeys(re.findall(r"\w+", query.lower())))
    skipped = function_words(spoken).intersection(words)
    if len(skipped) < len(words):
        for term in query_terms(" ".join(skipped)):
            weights.pop(term, None)
    lesser: dict[str, float] = {}
    for word in words[:_MOST_EXPANDED]:
        own = query_terms(word)
        if len(own) != 1 or own[0] not in weights or not word.isalpha():
            continue
        count = searcher.frequency("words", own[0])
        if count and is_in_english:
            continue
        stems = [stem for code in stored for stem in tagged_stems(word, code)]
        counts = {stem: searcher.frequency("words", stem) for stem in _analyzed(stems)}
        held = sorted(filter(counts.__getitem__, counts), key=counts.__getitem__, reverse=True)
        if not held or (not spoken and counts[held[0]] < _LEAST_SHARE_OF_STEM * count):
            continue
        if counts[held[0]] < count:  # some passages that have it are English, or too short to tell
            lesser |= dict.fromkeys(held, _SAME_INFLECTION)
            continue
        del weights[own[0]]
        weights[held[0]] = 1.0
        lesser |= dict.fromkeys(held[1:] + (own if count else []), _SAME_INFLECTION)
    return lesser


def _analyzed(words: list[str]) -> list[str]:
    return analyzer().analyze(" ".join(words))


def _is_held(term: str, searcher: Searcher) -> bool:
    return any(searcher.frequency(field, term) for field in ("words", "title", "path"))
