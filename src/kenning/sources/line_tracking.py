"""Find cited lines in a later version of their file."""

import re
import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache

#: The first and last line, counted from 1.
Lines = tuple[int, int]

_CONTEXT = 200
#: Lines that stand in more places than this can't be told apart, and count as changed.
_MOST_PLACES = 1000
#: How alike lines must be to count as an edit of the cited ones: in their place, and elsewhere.
_ALIKE_IN_PLACE, _ALIKE_ELSEWHERE = 0.4, 0.5
#: Of two places that are nearer in likeness than this, neither is taken.
_CLEAR_LEAD = 0.05
_LONGEST_WINDOW = 200
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_a-zA-Z]+")


def find_unchanged(old: Sequence[str], lines: Lines, new: Sequence[str]) -> Lines | None:
    """Where the cited lines stand now, or None if they were edited or removed."""
    start, end = lines[0] - 1, lines[1]
    cited = old[start:end]
    if new[:end] == old[:end]:
        return lines
    shift = len(new) - len(old)
    if start + shift >= 0 and new[start + shift :] == old[start:]:
        return lines[0] + shift, lines[1] + shift
    best = likeliest(old, start, len(cited), occurrences(cited, old), new, occurrences(cited, new))
    return None if best is None else (best + 1, best + len(cited))


def likeliest(
    old: Sequence[str],
    start: int,
    length: int,
    twins: list[int],
    new: Sequence[str],
    matches: list[int],
) -> int | None:
    """Choose among `matches` the heir to `start`, which is one of the identical `twins`."""
    if not matches or start not in twins:
        return None
    if len(matches) == len(twins):
        return matches[twins.index(start)]

    def similarity(old_start: int, new_start: int) -> tuple[int, int]:
        shared = shared_context(old, old_start, new, new_start, length)
        return sum(shared), -abs(old_start - new_start)

    best = max(matches, key=lambda match: similarity(start, match))
    # A line such as `return None` may survive elsewhere after the cited one was edited.
    if len(matches) < len(twins) and max(twins, key=lambda twin: similarity(twin, best)) != start:
        return None
    return best


def replacement(old: Sequence[str], lines: Lines, new: Sequence[str]) -> Lines | None:
    """The lines that stand where the cited ones stood, if they are an edit of them."""
    start, end = lines[0] - 1, lines[1]
    cited = old[start:end]
    covered: list[int] = []
    for how, old_start, old_end, new_start, new_end in _differences(old, new):
        first, last = max(start, old_start), min(end, old_end)
        if first >= last or new_start == new_end:
            continue
        if how == "equal":
            covered += [first + new_start - old_start, last + new_start - old_start]
        elif (first, last) == (old_start, old_end) and len(cited) > last - first:
            covered += [new_start, new_end]
        else:  # the hunk holds other changes too
            starts = range(new_start, min(new_end, new_start + _MOST_PLACES))
            aligned = new_start + first - old_start
            places = [(at, min(at + last - first, new_end)) for at in starts]
            part = old[first:last]
            covered += max(
                places, key=lambda at: (_edit_score(part, new[slice(*at)]), -abs(at[0] - aligned))
            )
    if not covered or _edit_score(cited, new[min(covered) : max(covered)]) < _ALIKE_IN_PLACE:
        return None
    return _trimmed(new, min(covered), max(covered))


def usurpers(old: Sequence[str], lines: Lines, new: Sequence[str]) -> Lines | None:
    """Whatever was written over the cited lines, or None if they were only removed."""
    for how, old_start, old_end, new_start, new_end in _differences(old, new):
        if how == "replace" and old_start < lines[1] and lines[0] <= old_end:
            start = min(new_start + max(lines[0] - 1 - old_start, 0), new_end - 1)
            return _trimmed(new, start, min(start + lines[1] - lines[0] + 1, new_end))
    return None


def find_edited(old: Sequence[str], lines: Lines, new: Sequence[str]) -> Lines | None:
    """The lines that the cited ones have become, or None if nothing is clearly their heir."""
    cited = old[lines[0] - 1 : lines[1]]
    in_place = replacement(old, lines, new)
    if len(cited) > _LONGEST_WINDOW:
        return in_place
    words, known = words_of(cited), {line.strip() for line in old}
    fresh = [at for at, line in enumerate(new) if line.strip() not in known]
    fresh = [at for at in fresh if not words.isdisjoint(words_of([new[at]]))][:_MOST_PLACES]
    starts = {max(at - back, 0) for at in fresh for back in range(len(cited))}
    scored = [(likeness(cited, new[at : at + len(cited)]), at) for at in sorted(starts)]
    score, best = max(scored, default=(0.0, 0))
    if in_place and likeness(cited, new[in_place[0] - 1 : in_place[1]]) + 0.25 >= score:
        return in_place
    rivals = (other for other, at in scored if abs(at - best) >= len(cited))
    if score < _ALIKE_ELSEWHERE or score - max(rivals, default=0) < _CLEAR_LEAD:
        return in_place
    return _trimmed(new, best, min(best + len(cited), len(new)))


def likeness(before: Iterable[str], after: Iterable[str]) -> float:
    """How much of some lines' words others have, from 0 to 1. Long words count for more."""
    old, new = words_of(before), words_of(after)
    shared, had, has = (sum(map(len, words)) for words in (old & new, old, new))
    return (shared / had + 2 * shared / (had + has)) / 2 if shared else 0.0


def words_of(lines: Iterable[str]) -> set[str]:
    """The words and numbers in some lines, with names such as `maxRetries` taken apart."""
    return set().union(*map(_words_in, lines))


@lru_cache(maxsize=4096)
def _words_in(line: str) -> frozenset[str]:
    return frozenset(map(str.lower, _WORD.findall(line[:2000])))


def occurrences(cited: Sequence[str], lines: Sequence[str]) -> list[int]:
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


def shared_context(
    old: Sequence[str], old_start: int, new: Sequence[str], new_start: int, length: int
) -> tuple[int, int]:
    """How many lines agree, unbroken, above two places and below them."""

    def agreeing(offsets: range) -> int:
        for count, offset in enumerate(offsets):
            here, there = old_start + offset, new_start + offset
            if not (0 <= here < len(old) and 0 <= there < len(new) and old[here] == new[there]):
                return count
        return len(offsets)

    return agreeing(range(-1, -_CONTEXT, -1)), agreeing(range(length, length + _CONTEXT))


def _differences(
    old: Sequence[str], new: Sequence[str]
) -> Sequence[tuple[str, int, int, int, int]]:
    from difflib import SequenceMatcher

    before, after = ([line.strip() for line in version] for version in (old, new))
    return SequenceMatcher(None, before, after).get_opcodes()


def _edit_score(before: Sequence[str], after: Sequence[str]) -> float:
    """Likeness, but a setting that keeps its name is an edit whatever its new value."""
    keys = [re.match(r"\s*([^=:]+?)\s*[=:]", lines[0]) for lines in (before, after)]
    has_same_key = keys[0] and keys[1] and keys[0][1] == keys[1][1]
    return max(likeness(before, after), _ALIKE_IN_PLACE if has_same_key else 0)


def _trimmed(lines: Sequence[str], start: int, end: int) -> Lines | None:
    filled = [at + 1 for at in range(start, end) if lines[at].strip()]
    return (filled[0], filled[-1]) if filled else None
