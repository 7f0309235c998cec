"""Text to search terms. Documents and queries go through the same steps."""

import re
from collections.abc import Collection, Sequence
from functools import cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from kenning.text.exact_forms import exact_forms, tokens_of
from kenning.text.languages import languages_of, tag_of, tagged_stems
from kenning.text.skimming import non_ascii_characters, unusual_characters

#: Left out of a query that has other words. They stay in the index, for one that doesn't.
STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being both but by
    can could d did do does doing don done during each for from had has have having he her here
    hers him his how i if in into is it its just ll m may me might more most much must my no nor
    not of on once or other our ours over re s shall she should so some such t than that the their
    theirs them then there these they this those through to too until ve very was we were what
    when where which while who whom whose why will with would you your yours
    的 是 了 在 有 和 与 对 从 什么
"""

_IDENTIFIER = (
    r"(?<![A-Za-z0-9])(?:[A-Za-z0-9]++(?:_++[A-Za-z0-9]++)++"  # snake_case
    r"|(?:[A-Z]?+[a-z][a-z0-9]*+[A-Z]|[A-Z]{2,}+[a-z]{2})[A-Za-z0-9]*+)"  # camelCase, HTTPServer
)
_FLAG = r"--[a-z0-9]++(?:-[a-z0-9]++)++"
_HUMP = r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z0-9]+"
_PUNCTUATION = ".,:;!?()[]*`'\""
#: A word of this many bytes is no term.
_TOO_LONG = 130
_MOST_TOKENS_KEPT = 100_000
_LANGUAGE_NAMES = {"C++": "cplusplus", "c++": "cplusplus", "C#": "csharp", "c#": "csharp"}

# These two are slow to compile, and ASCII text never needs them.
_ACCENTS = "[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0e47-\u0e4e\u0ec8-\u0ecd]+"
_UNSPACED = (  # Thai, Lao, Myanmar, Khmer, kana, Han and Hangul
    "[\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc\u3400-\u9fff"
    "\uac00-\ud7af\U00020000-\U0003ffff]+"
)


@cache
def analyzer() -> TextAnalyzer:
    """The steps that tantivy runs, on text that `searchable` has prepared."""
    return (
        TextAnalyzerBuilder(Tokenizer.simple())
        .filter(Filter.remove_long(_TOO_LONG))
        .filter(Filter.lowercase())
        .filter(Filter.ascii_fold())
        .filter(Filter.stemmer("english"))
        .build()
    )


def searchable(text: str, *, single_characters: bool = True) -> str:
    """Prepare text for the analyzer, adding the terms that it can't find for itself.

    Accents go, scripts written without spaces become pairs of characters, and each identifier and
    flag is there both whole and in parts. Word order is not kept.
    """
    if not text.isascii():
        text = _fold(text, single_characters)
    return " ".join([text, *_language_names(text), *_identifier_terms(text)])


def _language_names(text: str) -> list[str]:
    if "+" not in text and "#" not in text:
        return []
    return [name for symbol, name in _LANGUAGE_NAMES.items() if symbol in text]


def _identifier_terms(text: str) -> list[str]:
    """Each flag and snake_case name run together, and the parts of each camelCase one."""
    terms = [flag.replace("-", "") for flag in re.findall(_FLAG, text)] if "--" in text else []
    if "_" in text or not text[1:].islower():
        for identifier in re.findall(_IDENTIFIER, text):
            if "_" in identifier:
                terms.append(identifier.replace("_", "").lower())
            if not identifier.islower() and not identifier.isupper():
                terms.extend(re.findall(_HUMP, identifier))
    return terms


class _AddedTerms(dict[bytes, str]):
    """What each token adds to its text. Tokens recur, and a lookup is quicker than any pattern."""

    def __missing__(self, token: bytes) -> str:
        word = token.rstrip(b".:")
        if (word.isalpha() and word[1:].islower()) or word.isdigit() or len(word) < 2:
            added = ""
        else:
            terms = dict.fromkeys(_identifier_terms(word.decode()) + exact_forms(word))
            added = " " + " ".join(terms)
        if len(self) == _MOST_TOKENS_KEPT:
            self.clear()
        if len(token) < _TOO_LONG:
            self[token] = added
        return added


_ADDED_TERMS = _AddedTerms()


def indexed(text: str, languages: Sequence[str] | None = None) -> str:
    """`searchable` text, with the exact forms of its names and its stems in other languages.

    The languages are detected unless they are given, as they must be for a word by itself.
    """
    tokens = tokens_of(text)
    # Most text that isn't ASCII only has dashes, arrows or an ellipsis, and needs no folding.
    is_plain = text.isascii() or not any(map(_needs_folding, non_ascii_characters(text)))
    folded = text if is_plain else _fold(text, single_characters=True)
    # Leaving out the plain words, which add nothing, keeps the table small enough to be quick.
    added = [_ADDED_TERMS[token] for token in tokens if not (token.isalpha() and token.islower())]
    parts = [folded, *_language_names(folded), "".join(added)]
    for code in languages_of(text, tokens) if languages is None else languages:
        parts += [tag_of(code), *tagged_stems(text, code)]
    return " ".join(parts)


def _fold(text: str, single_characters: bool) -> str:
    import unicodedata

    def pairs(match: re.Match[str]) -> str:
        run = match[0]
        parts = [run[start : start + 2] for start in range(len(run) - 1)]
        if single_characters or len(run) == 1:
            parts.extend(run)
        return f" {' '.join(parts)} "

    text = unicodedata.normalize("NFKD", text)
    # Dashes, quotation marks and emoji are far commoner than either, and need neither pattern.
    others = [
        character
        for character in unusual_characters(text)
        if character >= "\u0300" and not _is_mark(character)
    ]
    text = unicodedata.normalize("NFC", re.sub(_ACCENTS, "", text) if others else text)
    return re.sub(_UNSPACED, pairs, text) if max(others, default="") >= "\u0e01" else text


def _needs_folding(character: str) -> bool:
    return character.isalnum() or not _is_mark(character)


def _is_mark(character: str) -> bool:
    return "\u2000" <= character < "\u3000" or "\ufe00" <= character < "\U00020000"


def terms_of(text: str, languages: Sequence[str] | None = None) -> list[str]:
    """Every term that the index holds for `text`."""
    return analyzer().analyze(indexed(text, languages))


def terms_among(terms: Collection[str], text: str) -> set[str]:
    """Pick out those of a query's terms that a text has, analysing only the words that may match.

    An ordinary word's one term starts as the word does, unless it is like "dying".
    """
    starts = {term[:2] for term in terms} | {term[0] + "y" for term in terms if term[1:] == "ie"}
    words = [
        word
        for word in set(text.split())
        if word[:2] in starts
        or not ((bare := word.rstrip(".,")).isalpha() and bare.isascii() and bare.islower())
        or len(bare) < 2
    ]
    return set(terms).intersection(terms_of(" ".join(words), ()))


def terms_of_each(words: Collection[str], languages: Sequence[str] = ()) -> dict[str, list[str]]:
    """`terms_of` each word. An ordinary one has one term, so those take one call between them."""
    bare = {word: word.strip(_PUNCTUATION) for word in words}
    ordinary = {
        word: letters
        for word, letters in bare.items()
        if letters.isascii() and letters.isalpha() and letters[1:].islower()
        if len(letters) < _TOO_LONG and not languages and f".{letters}" not in word
    }
    stems = analyzer().analyze(" ".join(ordinary.values()))
    terms = {word: [stem] for word, stem in zip(ordinary, stems, strict=True)}
    return terms | {word: terms_of(word, languages) for word in bare if word not in terms}


def query_terms(query: str) -> list[str]:
    """The distinct terms of a query's words, in order, less its stop words."""
    prepared = searchable(query, single_characters=False)
    words = _splitter().analyze(prepared)
    # Stop words go before stemming, or "using" would go with "us"; capitals such as "CAN" stay.
    kept = [
        word
        for word in dict.fromkeys(words)
        if not is_stop_word(word) or (len(word) > 2 and word.isupper())
    ]
    return list(dict.fromkeys(analyzer().analyze(" ".join(kept or words))))


@cache
def _splitter() -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.simple()).build()


def is_stop_word(word: str) -> bool:
    return word.lower() in _stop_words()


@cache
def _stop_words() -> frozenset[str]:
    return frozenset(STOP_WORDS.split())


def symbols_of(text: str) -> list[str]:
    """The distinct marks and emoji, by which a query without any word is answered."""
    unusual = unusual_characters(text)
    if text.isascii():
        return list(unusual)
    return [mark for mark in unusual if not (mark.isalnum() or mark.isspace())]
