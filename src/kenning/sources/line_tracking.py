"""Find cited lines in a later version of their file."""

import sys
from collections.abc import Sequence

#: The first and last line, counted from 1.
Lines = tuple[int, int]

_CONTEXT = 200
#: Lines that stand in more places than this can't be told apart, and count as changed.
_MOST_PLACES = 1000
_LEAST_SIMILARITY = 0.6


def find_unchanged(old: Sequence[str], lines: Lines, new: Sequence[str]) -> Lines | None:
    """Where the cited lines stand now, or None if they were edited or removed."""
    start, end = lines[0] - 1, lines[1]
    cited = old[start:end]
    if new[:end] == old[:end]:
        return lines
    shift = len(new) - len(old)
    if start + shift >= 0 and new[start + shift :] == old[start:]:
        return lines[0] + shift, lines[1] + shift
    matches, twins = _occurrences(cited, new), _occurrences(cited, old)
    if not matches or start not in twins:
        return None

    def similarity(old_start: int, new_start: int) -> tuple[int, int]:
        shared = _shared_context(old, old_start, new, new_start, len(cited))
        return shared, -abs(old_start - new_start)

    if len(matches) == len(twins):
        best = matches[twins.index(start)]
    else:
        best = max(matches, key=lambda match: similarity(start, match))
        # A line such as `return None` may survive elsewhere after the cited one was edited.
        has_fewer = len(matches) < len(twins)
        if has_fewer and max(twins, key=lambda twin: similarity(twin, best)) != start:
            return None
    return best + 1, best + len(cited)


def find_edited(old: Sequence[str], lines: Lines, new: Sequence[str]) -> Lines | None:
    """The lines that took the cited ones' place, or None if they were only removed."""
    from difflib import SequenceMatcher

    start, end = lines[0] - 1, lines[1]
    covered: list[int] = []
    for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if old_end <= start or old_start >= end or new_start == new_end:
            continue
        if old_end - old_start == new_end - new_start:
            shift = new_start - old_start
            covered += [max(start, old_start) + shift, min(end, old_end) + shift]
        else:
            covered += [new_start, new_end]
    in_place = (min(covered), max(covered)) if covered else None

    def similarity(place: Lines) -> float:
        before, after = "\n".join(old[start:end]), "\n".join(new[place[0] : place[1]])
        return SequenceMatcher(None, before[:2000], after[:2000]).ratio()

    if in_place is None or similarity(in_place) < _LEAST_SIMILARITY:
        # They may have been moved as well as edited.
        known = set(old)
        fresh = [first for first, line in enumerate(new) if line not in known][:_MOST_PLACES]
        places = [(first, min(first + end - start, len(new))) for first in fresh]
        best = max(places, key=similarity, default=None)
        in_place = best if best and similarity(best) >= _LEAST_SIMILARITY else in_place
    return (in_place[0] + 1, in_place[1]) if in_place else None


def _occurrences(cited: Sequence[str], lines: Sequence[str]) -> list[int]:
    """Find every start of `cited`, by a linear string search with one character a line."""
    letters = {line: chr(1 + number % sys.maxunicode) for number, line in enumerate(set(cited))}
    needle = "".join([letters[line] for line in cited])
    haystack = "".join([letters.get(line, "\0") for line in lines])
    found: list[int] = []
    while (
        len(found) < _MOST_PLACES
        and (start := haystack.find(needle, found[-1] + 1 if found else 0)) >= 0
    ):
        found.append(start)
    return found


def _shared_context(
    old: Sequence[str], old_start: int, new: Sequence[str], new_start: int, length: int
) -> int:
    """How many lines agree, unbroken, above and below two places."""
    shared = 0
    for offsets in (range(-1, -_CONTEXT, -1), range(length, length + _CONTEXT)):
        for offset in offsets:
            here, there = old_start + offset, new_start + offset
            if not (0 <= here < len(old) and 0 <= there < len(new) and old[here] == new[there]):
                break
            shared += 1
    return shared
