"""Decide whether changed lines are about the same thing as the cited ones, and so may be cited.

Likeness is enough to show lines beside a flag, but not to make them evidence.
"""

import re

from kenning.sources.line_tracking import Lines, words_of
from kenning.sources.tracking.homes import ASIDES, NAMING_FIELD, RECORD, TRAILING_REMARK, Home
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

    return (
        _keeps_words(cited, heir, statement, is_corrected=is_corrected)
        and _keeps_name(cited, heir, statement)
        and _keeps_record(cited, heir, statement)
    )


def _keeps_words(cited: CitedText, heir: CitedText, statement: str, *, is_corrected: bool) -> bool:
    """Whether short lines still have the statement's words, or a correction accounts for them."""
    # A paragraph may be reworded, but an item with another word in it is another item.
    is_paragraph = _is_prose(cited) and not _ITEM.match(cited.text[0])
    if is_paragraph or len(cited.text) > _SHORT:
        return True
    said, had, has = _telling([statement]), _telling(_less_remarks(cited)), _telling(heir.text)
    if said.isdisjoint(had - has):
        return True
    if not is_corrected:
        return False
    gives_number = _numbers([statement]) & (_numbers(heir.text) - _numbers(cited.text))
    is_described = said & (has - had) or (gives_number and said & has)
    return bool(is_described) or _is_same_setting(cited, heir)


def _is_same_setting(cited: CitedText, heir: CitedText) -> bool:
    """Whether both set a name that nothing else in the file sets, and that names no record."""
    keys = _keys(cited)
    if not keys or keys != _keys(heir) or any(map(NAMING_FIELD.match, cited.text)):
        return False
    return keys.isdisjoint(_other_keys(cited) | _other_keys(heir))


def _keeps_name(cited: CitedText, heir: CitedText, statement: str) -> bool:
    """Whether a setting has the same name, or one that the statement bears out."""
    keys, new_keys = _keys(cited), _keys(heir)
    if not keys or keys & new_keys:
        return True
    said = _telling([statement])
    if any(set() < key.difference(*keys) <= said for key in new_keys):
        return True
    if not (heir.span and heir.span.whole):  # `port := 80` may become `var port int = 80`
        names = re.findall(r"[\w.-]+", " ".join(line.partition("=")[0] for line in heir.text))
        if any(words_of([name]) in keys for name in names):
            return True
    if not new_keys:
        return not said.isdisjoint(_telling(cited.text) & _telling(heir.text))

    # `PORT` may become `DEFAULT_PORT`, if the value is the statement's and no other name vies.
    def is_kin(key: frozenset[str]) -> bool:
        return any(key <= old or old <= key for old in keys)

    value = (_numbers(heir.text) | _telling(heir.text)).difference(*new_keys)
    known = _other_keys(cited)
    vying = {key for key in _other_keys(heir) if is_kin(key)} - known
    is_renamed = any(map(is_kin, new_keys - known)) and not vying
    return is_renamed and not value.isdisjoint(words_of([statement]))


def _keeps_record(cited: CitedText, heir: CitedText, statement: str) -> bool:
    """Whether lines are in the same record, or in one that the statement bears out."""
    before, after = (_telling(_records(home)) for home in cited.homes(heir.old, heir.lines))
    said = _telling([statement])
    if not before or before == after or set() < after - before <= said:
        return True
    # A step may get another title, if the statement is about its lines and not about the title.
    has = _telling(heir.text)
    is_unedited = words_of(cited.text) == words_of(heir.text)
    value = (has | _numbers(heir.text)).difference(*_keys(heir))
    is_about_lines = not value.isdisjoint(words_of([statement]))
    return is_unedited and is_about_lines and said.isdisjoint(before - after - has)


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
    return _keys_on(text.text)


def _other_keys(text: CitedText) -> set[frozenset[str]]:
    """The names of the settings in the rest of the file."""
    return _keys_on(text.old.lines[: text.lines[0] - 1] + text.old.lines[text.lines[1] :])


def _keys_on(lines: list[str]) -> set[frozenset[str]]:
    found = filter(None, (_KEY.match(line[:500]) for line in lines))
    return {frozenset(words_of(filter(None, key.groups()))) for key in found} - {frozenset()}


def _less_remarks(text: CitedText) -> list[str]:
    return text.text if _is_prose(text) else [TRAILING_REMARK.sub("", line) for line in text.text]


def _numbers(lines: list[str]) -> set[str]:
    return set(filter(str.isdigit, words_of(lines)))


def _records(home: Home) -> list[str]:
    return [step for step in home if step.startswith(RECORD)]


def _is_prose(text: CitedText) -> bool:
    return language_of(text.old.path) == "prose"


def _telling(lines: list[str]) -> set[str]:
    """Words, less common ones and numbers, which change as a matter of course."""
    return {word for word in words_of(lines) if not word.isdigit()} - set(STOP_WORDS.split())
