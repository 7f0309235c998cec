"""Cut text down to the part that matches a query."""

import re
from collections.abc import Collection

from kenning.text.languages import languages_among
from kenning.text.terms import terms_of_each

#: A word. What is longer, such as a path or a call, is taken a name at a time, and a script that
#: has no spaces in short runs.
_CHUNK = re.compile(r"\S{1,24}(?!\S)|[A-Za-z0-9_]{1,80}|[^\sA-Za-z0-9_]{1,24}")
_LONGEST_WORD = 24
_ELLIPSES = 2


class Cutter:
    """Finds a query's terms in a text once, and then cuts it to any size."""

    def __init__(self, text: str, terms: Collection[str]) -> None:
        self._text = text
        chunks = {match.start(): match[0] for match in _CHUNK.finditer(text)}
        wanted = set(terms)
        languages = languages_among(wanted)
        words = set(chunks.values())
        if not languages:
            words = _possible_matches(words, wanted)
        matching = {
            word: wanted.intersection(own)
            for word, own in terms_of_each(words, languages).items()
            if not wanted.isdisjoint(own)
        }
        self._starts = list(chunks)
        self._matches = {at: matching[word] for at, word in chunks.items() if word in matching}

    def cut(self, size: int) -> str:
        """The `size` characters that hold the most terms, with an ellipsis at each cut.

        Where it costs little, the cuts fall between lines, so that code keeps its indentation.
        """
        text = self._text
        if len(text) <= size:
            return text
        lead, room = size // 4, size - _ELLIPSES

        def coverage(first: int) -> int:
            inside = range(first, first + size - lead)
            return len(set().union(*(found for at, found in self._matches.items() if at in inside)))

        anchor = max(self._matches, key=coverage, default=0)
        start = self._start(min(anchor - lead, len(text) - room), anchor)
        end = self._end(start + room, anchor, lead)
        opening = "…" if start > 0 else ""
        closing = "…" if end < len(text) else ""
        return opening + text[start:end] + closing

    def _start(self, earliest: int, anchor: int) -> int:
        if earliest <= 0:
            return 0
        if (line_end := self._text.find("\n", earliest, anchor)) >= 0:
            return line_end
        return next((start for start in self._starts if start >= earliest), anchor)

    def _end(self, latest: int, anchor: int, slack: int) -> int:
        """End at a line or a word, but never give up a match for that."""
        if latest >= len(self._text):
            return latest
        last_match = max((at for at in self._matches if at < latest), default=anchor)
        if (line_end := self._text.rfind("\n", max(latest - slack, last_match), latest)) >= 0:
            return line_end + 1
        space = self._text.rfind(" ", max(latest - _LONGEST_WORD, anchor), latest)
        return space if space > anchor else latest


def _possible_matches(words: Collection[str], terms: Collection[str]) -> set[str]:
    """Leave out the words that can't have any of the terms, which spares them the analyzer."""
    roots = {term[:-2] for term in terms}  # stemming respells at most two letters
    # The terms of `C++`, `C#` and words that aren't ASCII are spelt differently. A name's exact
    # forms are too, but a query that has those has the name's parts.
    clues = {*roots, "+", "#"}
    bare = {word: word.lower().replace("_", "").replace("-", "") for word in words}
    found = {word for clue in clues for word, letters in bare.items() if clue in letters}
    return {word for word in words if word in found or not word.isascii()}


def around_match(text: str, terms: Collection[str], size: int) -> str:
    return text if len(text) <= size else Cutter(text, terms).cut(size)
