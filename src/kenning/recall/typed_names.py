"""Prefer a name as it was typed. The index can't tell `get_users` from `get_user` or `getUser`."""

import re

from kenning.mirrors.index.searcher import Searcher
from kenning.recall.query_expansion import is_lookup
from kenning.text.terms import analyzer

#: What is left to a passage with only a name's parts. A sentence asks about more than the name.
_IN_A_LOOKUP, _IN_A_SENTENCE = 0.35, 0.6
_MOST_NAMES = 6
#: Paths and versions have no variants, and are left to their exact forms.
_NAME = r"(?<![\w./\\])[A-Za-z][A-Za-z0-9]*+(?:[-_:]++[A-Za-z0-9]++)*+(?![\w/\\]|\.\w)"
_PART = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+"


class TypedNames:
    """The identifiers and hyphenated names of one query, and which of them its candidates have."""

    def __init__(self, query: str, searcher: Searcher) -> None:
        self._factor = _IN_A_LOOKUP if is_lookup(query) else _IN_A_SENTENCE
        self._roots: dict[str, list[str]] = {}
        self._found: set[str] = set()
        for name in re.findall(_NAME, query):
            if name.isalnum() and (name[1:].islower() or name.isupper()):
                continue
            parts = re.findall(_PART, name)
            [*stems, whole] = analyzer().analyze(" ".join([*parts, "".join(parts)])) or [""]
            # A file of that name needn't say so in its text.
            if len(stems) > 1 and not searcher.frequency("path", whole):
                self._roots[_spaced(name)] = [stem.removesuffix("i") or stem for stem in stems]
            if len(self._roots) == _MOST_NAMES:
                break

    def note(self, text: str) -> None:
        if missing := self._roots.keys() - self._found:
            spaced = _spaced(text)
            self._found.update(name for name in missing if _has_name(spaced, name))

    def factor(self, text: str) -> float:
        if not self._found:
            return 1.0
        spaced = _spaced(text)
        lacking = [name for name in self._found if not _has_name(spaced, name)]
        if len(lacking) < len(self._found):
            return 1.0
        has_parts = any(all(root in spaced for root in self._roots[name]) for name in lacking)
        return self._factor if has_parts else 1.0


def _spaced(text: str) -> str:
    """Lower a text's case, and put spaces for hyphens, as prose writes a compound both ways."""
    return text.lower().replace("-", " ").replace("\u2011", " ").replace("\n", " ")


def _has_name(text: str, name: str) -> bool:
    """Whether a name is there, and isn't only the start of a longer word."""
    end = 0
    while (start := text.find(name, end)) >= 0:
        end = start + len(name)
        if not text[end : end + 1].isalnum():
            return True
    return False
