"""Parse unified diffs into rows for display, with the changed words marked."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher, unified_diff
from itertools import groupby
from typing import Literal, NamedTuple

from markupsafe import Markup, escape

Kind = Literal["same", "removed", "added", "gap"]

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_TOKEN = re.compile(r"\w+|\W")
_KINDS: dict[str, Kind] = {" ": "same", "-": "removed", "+": "added"}
_NO_FILE = "/dev/null"
#: Comparing words takes time in the square of their number.
_LONGEST_COMPARED = 4000


class DiffRow(NamedTuple):
    kind: Kind
    number: int | None
    text: str


class FileDiff(NamedTuple):
    #: The file's names. None on the side where it doesn't exist.
    old: str | None
    new: str | None
    rows: list[DiffRow]

    def count_of(self, kind: Kind) -> int:
        return sum(row.kind == kind for row in self.rows)


def compare(before: str, after: str, starts: tuple[int, int] = (1, 1)) -> list[DiffRow]:
    """Diff two texts, whose first lines have the numbers `starts`."""
    lines = unified_diff(before.splitlines(), after.splitlines(), "a", "b", lineterm="")
    old, new = (start - 1 for start in starts)
    return [
        row._replace(number=row.number and row.number + (old if row.kind == "removed" else new))
        for file in read_diff("\n".join(lines))
        for row in file.rows
    ]


def read_diff(text: str) -> list[FileDiff]:
    """Parse a unified diff. Hunks go by their counts, as a removed line may start with `-- `."""
    files: list[FileDiff] = []
    lines = iter(text.split("\n"))
    for line in lines:
        if line.startswith("--- "):
            old, new = line[4:], next(lines, "")[4:]
            files.append(FileDiff(_named(old), _named(new), []))
        elif files and (hunk := _HUNK.match(line)):
            rows = files[-1].rows
            if rows:
                rows.append(DiffRow("gap", None, ""))
            rows += _with_changed_words(list(_rows(hunk, lines)))
    return files


def _named(name: str) -> str | None:
    return None if name == _NO_FILE else name


def _rows(hunk: re.Match[str], lines: Iterator[str]) -> Iterator[DiffRow]:
    old, old_count, new, new_count = (int(number or 1) for number in hunk.groups())
    old_end, new_end = old + old_count, new + new_count
    while (old < old_end or new < new_end) and (line := next(lines, None)) is not None:
        if kind := _KINDS.get(line[:1]):
            yield DiffRow(kind, old if kind == "removed" else new, line[1:])
            old += kind != "added"
            new += kind != "removed"


def _with_changed_words(rows: Sequence[DiffRow]) -> Iterator[DiffRow]:
    for _, group in groupby(rows, key=lambda row: row.kind == "same"):
        run = list(group)
        removed = [position for position, row in enumerate(run) if row.kind == "removed"]
        for old, new in zip(removed, range(len(removed), len(run)), strict=False):
            before, after = word_changes(run[old].text, run[new].text)
            run[old], run[new] = run[old]._replace(text=before), run[new]._replace(text=after)
        yield from run


def word_changes(before: str, after: str) -> tuple[Markup, Markup]:
    """Mark the words that differ between two texts, unless they have too little in common."""
    if len(before) + len(after) > _LONGEST_COMPARED:
        return escape(before), escape(after)
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    if matcher.ratio() < 0.5:
        return escape(before), escape(after)
    steps = matcher.get_opcodes()
    return (
        Markup().join(_wrapped("del", old[start:end], step) for step, start, end, _, _ in steps),
        Markup().join(_wrapped("ins", new[start:end], step) for step, _, _, start, end in steps),
    )


def _wrapped(tag: str, tokens: Sequence[str], step: str) -> str:
    text = "".join(tokens)
    return Markup("<{0}>{1}</{0}>").format(tag, text) if text and step != "equal" else text
