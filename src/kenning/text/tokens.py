"""Count tokens without a tokenizer.

Loading o200k_base takes longer than a whole recall, so the count is an estimate from the shapes
in the text. The weights were fitted to stay at or above o200k_base's count on code and on prose
in two dozen languages; the price is that ordinary English counts about a third too high.
"""

import math

from kenning.model.records import NamedTuple


def _classes(**members: bytes) -> bytes:
    """A table that turns each byte into the one-letter name of its class, or else a space."""
    table = bytearray(b" " * 256)
    for name, characters in members.items():
        for character in characters:
            table[character] = ord(name)
    return bytes(table)


_LOWER = b"abcdefghijklmnopqrstuvwxyz"
_UPPER = _LOWER.upper()
_DIGITS = b"0123456789"
_MARKS = b"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

# Translating and counting runs at C's speed, and takes a twentieth of the time of patterns.
_CASE = _classes(a=_LOWER, A=_UPPER, d=_DIGITS, j=b"_.'-", s=b" ", c=bytes(range(32)) + b"\x7f")
_LETTERS = _classes(a=_LOWER + _UPPER)
_NUMBERS = _classes(d=_DIGITS)
_SOUNDS = _classes(c=b"bcdfghjklmnpqrstvxz", e=b"ewy" + _UPPER, o=b"aiou")
_RARE = _classes(r=b"jkqxzJQXZ")
_ONLY_MARKS = bytes(byte if byte in _MARKS else 32 for byte in range(256))


class _Shapes(NamedTuple):
    """How often a text has each shape or, in `_WEIGHTS`, how many tokens each is worth."""

    words: float
    long_words: float
    very_long_words: float
    capital_pairs: float
    # Spellings that English seldom has mark the words that the vocabulary lacks.
    consonant_clusters: float
    rare_letters: float
    vowel_endings: float
    digit_groups: float
    digit_boundaries: float
    mark_runs: float
    further_marks: float
    long_mark_runs: float
    #: A mark such as the `_` in `snake_case` merges with the word after it.
    joining_marks: float
    control_characters: float
    indents: float


_WEIGHTS = _Shapes(
    words=1.0,
    long_words=0.5,
    very_long_words=0.3,
    capital_pairs=0.45,
    consonant_clusters=0.35,
    rare_letters=1.3,
    vowel_endings=0.85,
    digit_groups=1.2,
    digit_boundaries=0.8,
    mark_runs=0.9,
    further_marks=0.3,
    long_mark_runs=1.2,
    joining_marks=-1.0,
    control_characters=0.9,
    indents=0.9,
)

#: (last code point, tokens a character), in order. A script that the vocabulary hardly knows
#: falls back to a token for each UTF-8 byte.
_SCRIPTS = (
    (0x00BF, 1.0),
    (0x024F, 0.4),  # accented Latin letters, which also split the word around them
    (0x036F, 1.5),
    (0x06FF, 0.48),  # Greek, Cyrillic, Armenian, Hebrew, Arabic
    (0x08FF, 2.0),
    (0x09FF, 0.45),  # Devanagari, Bengali
    (0x0B7F, 1.1),
    (0x0E7F, 0.5),  # South Indian scripts, Thai
    (0x109F, 2.0),
    (0x10FF, 0.45),  # Georgian
    (0x1DFF, 3.0),
    (0x1EFF, 0.4),  # Vietnamese
    (0x1FFF, 2.5),
    (0x2026, 1.0),  # dashes and quotation marks
    (0x2FFF, 2.0),
    (0x303F, 1.0),  # CJK punctuation
    (0x30FF, 0.7),  # kana
    (0x4DFF, 3.0),
    (0x9FFF, 2.0),  # Han, unless it is common
    (0xABFF, 3.0),
    (0xD7AF, 0.9),  # Hangul
    (0xFEFF, 3.0),
    (0xFF20, 1.0),  # full-width punctuation
    (0xFFFF, 2.0),
    (0x1FAFF, 2.6),  # emoji
    (0x10FFFF, 4.0),
)
_COMMON_HAN = 1.25


def count_tokens(text: str) -> int:
    """Estimate the tokens in a text, erring high. Lines counted apart never sum to less."""
    # The padding belongs to no class, and gives the first and last word an edge.
    shapes = _shapes(b"\x80" + text.encode("utf-8", "replace") + b"\x80")
    total = sum(count * weight for count, weight in zip(shapes, _WEIGHTS, strict=True))
    if not text.isascii():
        for character in set(text):
            if not character.isascii():
                total += _character_cost(character) * text.count(character)
    return math.ceil(round(total, 6))


def _shapes(text: bytes) -> _Shapes:
    case, letters, numbers, sounds = map(text.translate, (_CASE, _LETTERS, _NUMBERS, _SOUNDS))
    marks = text.translate(_ONLY_MARKS).split()
    longer = [run for run in marks if len(run) > 1]
    doubled_vowels = sum(map(text.count, (b"aa", b"ii", b"uu")))
    short_words = sum(map(text.count, (b" to ", b" you ", b" do ", b" so ", b" no ")))
    return _Shapes(
        words=letters.count(b" a") + case.count(b"aA"),
        long_words=letters.count(b" aaaaa"),
        very_long_words=case.count(b"a" * 9),
        capital_pairs=case.count(b"AA"),
        consonant_clusters=sounds.count(b"ccc"),
        rare_letters=text.translate(_RARE).count(b"r") + doubled_vowels,
        vowel_endings=sounds.count(b"co ") + sounds.count(b"oo ") - short_words,
        digit_groups=numbers.count(b" d") + numbers.replace(b" d", b"  ").count(b"ddd"),
        digit_boundaries=sum(map(case.count, (b"sd", b"da", b"dA"))),
        mark_runs=len(marks),
        further_marks=sum(len(set(run)) - 1 + len(run) // 4 for run in longer if len(run) < 16),
        long_mark_runs=sum(_long_run(run) for run in longer if len(run) >= 16),
        joining_marks=case.count(b"aja"),
        control_characters=case.count(b"c"),
        indents=case.count(b"ss") - case.count(b"ssss") - case.count(b"s" * 8),
    )


def _long_run(run: bytes) -> int:
    """A rule such as `-----` is cheap, but each change of mark is likely to start a token."""
    return len(run) // 12 + sum(map(int.__ne__, run, run[1:]))


def _character_cost(character: str) -> float:
    point = ord(character)
    # GB 2312 puts its 3,755 commonest characters in the rows from 0xB0 to 0xD7.
    if 0x4E00 <= point <= 0x9FFF and b"\xb0" <= character.encode("gb2312", "ignore") < b"\xd8":
        return _COMMON_HAN
    return next(cost for last, cost in _SCRIPTS if point <= last)
