"""Decide whether changed lines are about the same thing as the cited ones, and so may be cited.

Likeness is enough to show lines beside a flag, but not to make them evidence.
"""

import re

from kenning.sources.line_tracking import Lines, words_of
from kenning.sources.tracking.homes import ASIDES, RECORD, Home
from kenning.sources.tracking.languages import language_of
from kenning.sources.tracking.matching import CitedText, FileVersion
from kenning.text.terms import STOP_WORDS

#: Up to this many lines say one thing, so each of their words matters.
_SHORT = 3
_ITEM = re.compile(r"\s*(?:[-*+|]|\d+[.)]) ")
#: The name in `int max = 5`, `"max": 5`, `#define MAX 5` or `<max>5</max>`.
_KEY = re.compile(
    r"""\s*(?:<([\w:.-]+)|(?:#define|ENV|ARG) +(\w+)"""
    r"""|[^=:(]*?(?<![\w.-])([\w.-]+)["'\]]*\s*(?:=|:\s*\S))"""
)


def is_heir(
    cited: CitedText, new: FileVersion, lines: Lines, statement: str, *, is_corrected: bool
) -> bool:
    """Whether `lines` stand for the cited ones. A correction may say what they have become."""
    heir = CitedText(new, lines)
    if cited.is_whole_file and len(cited.text) > 1:
        return True
    before, after = cited.homes(new, lines)
    if not _is_related(cited, before, new, after):
        return False
    definition = cited.span.whole if cited.span else None
    if definition and not definition.is_value:
        old, today = (set(re.findall(r"\w+", "\n".join(one.text))) for one in (cited, heir))
        return is_corrected or definition.name[-1] in today or len(old - today) <= 1

    said = _telling([statement])
    had, has = _telling(cited.text), _telling(heir.text)
    # A paragraph may be reworded, but an item with another word in it is another item.
    is_paragraph = _is_prose(cited) and not _ITEM.match(cited.text[0])
    is_short = len(cited.text) <= _SHORT and not is_paragraph
    if is_short and said & (had - has) and not (is_corrected and said & (has - had)):
        return False
    keys, new_keys = _keys(cited), _keys(heir)
    if keys and not keys & new_keys:
        gained = [key.difference(*keys) for key in new_keys]
        return any(words and words <= said for words in gained)
    records, new_records = (_telling(_records(home)) for home in (before, after))
    if records and records != new_records:  # it is in another record, which must be spoken of
        return set() < new_records - records <= said
    return True


def _is_related(cited: CitedText, before: Home, new: FileVersion, after: Home) -> bool:
    """Whether a home is the same, was wrapped or unwrapped, or was edited and is no other."""
    if set(after).difference(before).intersection(ASIDES):
        return False
    if set(before) <= set(after) or set(after) <= set(before):
        return True
    if any(cited.homes(new, (at, at))[1] == before for at in range(1, len(new.lines) + 1)):
        return False
    is_parsed = cited.is_parsed(new)
    old_lines = range(1, len(cited.old.lines) + 1)
    return all(cited.old.home_at((at, at), is_parsed=is_parsed) != after for at in old_lines)


def _keys(text: CitedText) -> set[frozenset[str]]:
    """The names of the settings on some lines, each as its words."""
    if _is_prose(text):
        return set()
    if text.span and text.span.whole:
        return {frozenset(words_of(text.span.whole.name[-1:]))}
    found = filter(None, (_KEY.match(line[:500]) for line in text.text))
    return {frozenset(words_of(filter(None, key.groups()))) for key in found}


def _records(home: Home) -> list[str]:
    return [step for step in home if step.startswith(RECORD)]


def _is_prose(text: CitedText) -> bool:
    return language_of(text.old.path) == "prose"


def _telling(lines: list[str]) -> set[str]:
    """Words, less common ones and numbers, which change as a matter of course."""
    return {word for word in words_of(lines) if not word.isdigit()} - set(STOP_WORDS.split())
