"""Cut text down to the part that matches a query."""

import re
from collections.abc import Collection

from kenning.text.terms import terms_of_each

#: Words, or short runs of a script that has no spaces.
_CHUNK = re.compile(r"\S{1,24}")


class Cutter:
    """Finds a query's terms in a text once, and then cuts it to any size."""

    def __init__(self, text: str, terms: Collection[str]) -> None:
        self._text = text
        chunks = {match.start(): match[0] for match in _CHUNK.finditer(text)}
        wanted = set(terms)
        matching = {
            word: wanted.intersection(own)
            for word, own in terms_of_each(set(chunks.values())).items()
            if not wanted.isdisjoint(own)
        }
        self._starts = list(chunks)
        self._matches = {at: matching[word] for at, word in chunks.items() if word in matching}

    def cut(self, size: int) -> str:
        """The `size` characters that hold the most terms, with an ellipsis at each cut."""
        text = self._text
        if len(text) <= size:
            return text
        lead = size // 4

        def coverage(first: int) -> int:
            inside = range(first, first + size - lead)
            return len(set().union(*(found for at, found in self._matches.items() if at in inside)))

        anchor = max(self._matches, key=coverage, default=0)
        earliest = min(anchor - lead, len(text) - size + 2)
        start = next((start for start in self._starts if start >= earliest), anchor)
        end = start + size - 2
        if end < len(text) and (space := text.rfind(" ", end - 24, end)) > anchor:
            end = space
        return f"{'…' * (earliest > 0)}{text[start:end]}{'…' * (end < len(text))}"


def around_match(text: str, terms: Collection[str], size: int) -> str:
    return text if len(text) <= size else Cutter(text, terms).cut(size)
