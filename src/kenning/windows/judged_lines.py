"""Choose the lines of a verdict's files that a fact which is drawn from the work should cite."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from kenning.mirrors.files import read_file
from kenning.model.errors import InvalidError
from kenning.model.windows import Role, Verdict
from kenning.text.terms import is_stop_word, terms_of
from kenning.windows.judged_files import covering, files_made
from kenning.windows.partition import Partition
from kenning.windows.project_files import ProjectFiles, line_checksums

_MOST_CITED = 12
_MOST_SEARCHED = 200
#: Changes that lie this close together are cited as one range.
_NEARBY_LINES = 3
_PASSAGE_LINES = 4
_FEWEST_SHARED_TERMS = 2


class JudgedLines(NamedTuple):
    #: How many of the statement's terms they have.
    score: int
    path: str
    lines: tuple[int, int]


def lines_behind(
    partition: Partition, maker: Role, verdict: Verdict, statement: str
) -> list[JudgedLines]:
    """Find the lines that the work changed, and a judged passage that fits the statement better."""
    files, bound = partition.files, verdict.files
    if files is None or bound is None:
        return []
    words = " ".join(word for word in statement.split() if not is_stop_word(word.lower()))
    terms, is_covered = set(terms_of(words)), covering(partition, maker, bound)
    made = (name for name in files_made(partition, maker, bound) if name in files.now)
    changed = [
        lines
        for name in islice(made, _MOST_SEARCHED)
        for lines in _changed_lines(files, name, terms)
    ]
    said = f"{partition.output(maker)}\n{verdict.reason or ''}"
    likely = [name for name, _ in bound.touched if name in files.now]  # not what Git ignores
    likely += [name for name in files.now if name in said and is_covered(name)]
    if not (likely or changed):
        likely = list(islice(filter(is_covered, sorted(files.now)), _MOST_SEARCHED))
    passages = (
        found for name in likely[:_MOST_SEARCHED] for found in _passages(files, name, terms)
    )
    best = max(passages, key=lambda passage: passage.score, default=None)
    changed.sort(key=lambda lines: -lines.score)
    fewest = max([_FEWEST_SHARED_TERMS, *(lines.score + 1 for lines in changed)])
    is_better = best and best.score >= fewest and not any(_overlap(best, own) for own in changed)
    return [*changed[:_MOST_CITED], *([best] if best and is_better else [])]


def _overlap(one: JudgedLines, other: JudgedLines) -> bool:
    is_apart = one.lines[1] < other.lines[0] or other.lines[1] < one.lines[0]
    return one.path == other.path and not is_apart


def _changed_lines(files: ProjectFiles, name: str, terms: set[str]) -> Iterator[JudgedLines]:
    """Diff a file with how the window found it. If that isn't known, all of it has changed."""
    if not (content := content_of(files, name)):
        return
    lines = content.decode(errors="replace").split("\n")
    after = line_checksums(content)
    matcher = SequenceMatcher(None, files.lines_at_start(name) or [], after)
    ranges: list[tuple[int, int]] = []
    for action, _, _, start, end in matcher.get_opcodes():
        if action == "equal":
            continue
        # Deleted lines can't be cited, so the two on either side of the gap are.
        first, last = (start + 1, end) if end > start else (max(start, 1), min(end + 1, len(after)))
        if ranges and first - ranges[-1][1] <= _NEARBY_LINES:
            first = ranges.pop()[0]
        ranges.append((first, last))
    for first, last in ranges:
        yield JudgedLines(len(_shared(lines[first - 1 : last], terms)), name, (first, last))


def _passages(files: ProjectFiles, name: str, terms: set[str]) -> Iterator[JudgedLines]:
    """Yield each run of a few lines that starts and ends with one of the terms."""
    lines = content_of(files, name).decode(errors="replace").split("\n")
    if len(_shared(lines, terms)) < _FEWEST_SHARED_TERMS:
        return
    shared = [_shared([line], terms) for line in lines]
    for start in (number for number, found in enumerate(shared) if found):
        run = shared[start : start + _PASSAGE_LINES]
        length = max(place for place, found in enumerate(run, 1) if found)
        yield JudgedLines(len(set().union(*run)), name, (start + 1, start + length))


def _shared(lines: Sequence[str], terms: set[str]) -> set[str]:
    return terms.intersection(terms_of("\n".join(lines)))


def content_of(files: ProjectFiles, name: str) -> bytes:
    """Read a file of the project. Empty if it is gone, binary, or elsewhere."""
    with suppress(OSError, InvalidError):
        path = files.location.on_disk(name)
        if not os.path.isabs(name) and files.location.tracked(path) == name:
            content = read_file(path, name)
            return b"" if b"\0" in content else content
    return b""
