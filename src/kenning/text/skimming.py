"""Quick first passes over text, which leave a slow pattern only the little that it might match."""

import re
from collections.abc import Iterable

_ORDINARY = bytes(code for code in range(128) if chr(code).isalnum() or chr(code).isspace())
#: Lower-case letters from the commonest in English and code. Any other character is rarer.
_BY_FREQUENCY = " etaoinsrlcdhpumfgbwyvkxjqz"


class Clues:
    """Short strings to look for in many texts.

    Looking for one character is far quicker, so a clue is sought only if its rarest one is there.
    """

    def __init__(self, clues: Iterable[str]) -> None:
        self._by_character: dict[str, list[str]] = {}
        for clue in clues:
            rarest = max(clue, key=lambda letter: (_BY_FREQUENCY + letter).index(letter))
            self._by_character.setdefault(rarest, []).append(clue)

    def within(self, text: str) -> set[str]:
        groups = self._by_character.items()
        return {clue for rare, clues in groups if rare in text for clue in clues if clue in text}


_ASCII = bytes(range(128))


def words_ending(ending: re.Pattern[str], text: str) -> str:
    """Each match of `ending`, taken back to the space before it.

    The pattern should start with a character or a set of them, since `re` can skip ahead to those.
    """
    words = ""
    for match in ending.finditer(text):
        words += f" {text[text.rfind(' ', 0, match.start()) + 1 : match.end()]}"
    return words


def non_ascii_characters(text: str) -> set[str]:
    return set(text.encode(errors="replace").translate(None, _ASCII).decode())


def unusual_characters(text: str) -> set[str]:
    """All but ASCII's letters, digits and white space."""
    return set(text.encode(errors="replace").translate(None, _ORDINARY).decode())
