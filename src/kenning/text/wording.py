"""Find the same words again, whatever their case, spacing and punctuation."""

import re
from collections.abc import Iterator

Stretch = tuple[int, int]

SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|$|[\u3002\uff01\uff1f])", re.M)

#: Thai, Lao, kana, Han and Hangul are taken a character at a time.
_UNSPACED = "\u0e01-\u0eff\u3041-\ud7af"
_FEWEST_WORDS = 3
_FEWEST_LETTERS = 12
_LONG_WORDING = 20


def _word(text: str) -> re.Pattern[str]:
    """The pattern of a word. The one for other scripts is slow to compile, so ASCII avoids it."""
    return re.compile(r"\w+" if text.isascii() else rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")


def words_of(text: str) -> list[str]:
    return _word(text).findall(text.lower())


def sentences_in(text: str) -> list[str]:
    return SENTENCE.findall(text)


def is_distinctive(text: str) -> bool:
    """Whether the same words elsewhere are more likely a copy than a coincidence."""
    words = words_of(text)
    letters = len("".join(words))
    has_code = any(len(word) >= 8 and not (word.isalpha() or "_" in word) for word in words)
    is_phrase = len(words) >= _FEWEST_WORDS and letters >= _FEWEST_LETTERS
    return has_code or is_phrase or letters >= _LONG_WORDING


class Phrase:
    """A run of words to search for, ignoring case, spacing and punctuation."""

    def __init__(self, text: str) -> None:
        self.words = words_of(text)
        self._joined = f" {' '.join(self.words)} "
        #: Text that lacks this, in lower case, can't hold the phrase. That is quick to see.
        self.clue = max(self.words, key=len, default="")

    def is_in(self, text: str) -> bool:
        return any(self.places(text))

    def places(self, text: str) -> Iterator[Stretch]:
        if not self.words or self.clue not in text.lower():
            return
        found = list(_word(text).finditer(text))
        joined = f" {' '.join(word[0].lower() for word in found)} "
        offset = first = 0
        while (start := joined.find(self._joined, offset)) >= 0:
            first += joined.count(" ", offset, start)
            yield found[first].start(), found[first + len(self.words) - 1].end()
            offset, first = start + 1, first + 1
