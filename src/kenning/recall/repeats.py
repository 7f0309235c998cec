"""Drop a passage that only repeats a better-ranked one (near-duplicate removal)."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from kenning.recall.items import Item
from kenning.text.terms import terms_of

#: So much of a passage's runs of three words must be in the earlier one.
_LEAST_SHARED = 0.8


#: "Yes, do that" means something else each time that it is said.
_FEWEST_WORDS = 8


_NEGATIONS = ("not", "no", "never", "t", "cannot", "nor", "without", "none")


_WORD = re.compile(r"\w+")


_ARTICLES = ("a", "an", "the")


#: A word, or a comparison. A `>` at the start of a line only quotes it.
_TOKEN = r"\w+|[<>=!]=|(?<=\S )[<>](?= )"


_SENTENCE_END = r"[.!?]\s|\n"


def without_repeats(ranking: Iterable[Item], terms: Collection[str]) -> Iterator[Item]:
    """Drop near-duplicates among items of the same type and speaker. Facts all stay."""
    turns = set()
    voices: dict[object, _SeenTexts] = {}
    for item in ranking:
        turn = item.citations[0].turn_id if item.type == "source" else None
        # A transcript that was moved or forked holds the same turns again.
        if turn is not None and (turn, item.date, item.text) in turns:
            continue
        turns.add((turn, item.date, item.text))
        words = _WORD.findall(item.text.lower())
        is_compared = item.type != "fact" and len(words) >= _FEWEST_WORDS
        is_reverted = bool(item.commit and item.commit.reverted_by)
        voice = item.type, turn and item.author, is_reverted
        if not is_compared or voices.setdefault(voice, _SeenTexts(terms)).admit(item.text, words):
            yield item


class _SeenTexts:
    def __init__(self, terms: Collection[str]) -> None:
        self._terms = set(terms)
        self._texts: list[str] = []
        #: The first text that had each run of words.
        self._owners: dict[tuple[str, ...], int] = {}

    def admit(self, text: str, words: list[str]) -> bool:
        runs = set(zip(words, words[1:], words[2:], strict=False))
        shared = runs & self._owners.keys()
        if len(shared) >= _LEAST_SHARED * len(runs):
            [(owner, count)] = Counter(map(self._owners.__getitem__, shared)).most_common(1)
            if count >= _LEAST_SHARED * len(runs) and not self._differs(text, self._texts[owner]):
                return False
        self._owners |= dict.fromkeys(runs - shared, len(self._texts))
        self._texts.append(text)
        return True

    def _differs(self, text: str, earlier: str) -> bool:
        """Whether a near-duplicate differs in a negation, or in a sentence that matches the query.

        In a passage that was found by its meaning alone, any sentence counts.
        """
        if text == earlier:
            return False
        if _negations(text) != _negations(earlier):
            return True
        said = _wording(earlier)
        new = [
            sentence
            for sentence in re.split(_SENTENCE_END, text)
            if (wording := _wording(sentence)).strip() and wording not in said
        ]
        if new and self._terms.isdisjoint(terms_of(text)):
            return True
        return any(self._terms.intersection(terms_of(sentence)) for sentence in new)


def _negations(text: str) -> int:
    return sum(map(_WORD.findall(text.lower()).count, _NEGATIONS))


def _wording(text: str) -> str:
    """Normalise a text to its words, each with a space on both sides."""
    tokens = (token for token in re.findall(_TOKEN, text.lower()) if token not in _ARTICLES)
    return f" {' '.join(tokens)} "
