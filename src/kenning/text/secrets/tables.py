"""Find credentials by their column's header, in a sheet, a CSV file or a Markdown table."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from itertools import islice

from kenning.text.secrets.values import (
    UUID,
    Kind,
    Secret,
    Strength,
    is_number_or_passphrase,
    is_random,
    strength_of,
)

#: Where each cell of a row starts and ends.
Row = list[tuple[int, int]]

_compiled = cache(re.compile)

_LONGEST_HEADER = 4000
#: A title, or a label for some rows, takes no more lines than this.
_MOST_OTHER_LINES = 3
_LABEL = r"""(?:[^\s="{}\[\]]{1,50}+\s*){0,8}"""
#: A row with one of these describes a field, and a cell with one describes its column.
_TYPE = (
    r"(?i)str(?:ing)?|bool(?:ean)?|int(?:eger)?|true|false|yes|no"
    r"|(?:n?(?:var)?(?:char|binary)2?|string|text)(?:\(\w+\))?"
)
#: A date, a version, or a remark in a script that has no spaces.
_OTHER_DATA = (
    r"(?:\d{4}-\d\d-\d\d|\d\d?-[A-Za-z]{3}-\d{2,4})(?:T[\d:.+-]+Z?)?|v\d+(?:\.\d+)+(?:-[a-z]+\d*)?"
    r"|.*[\u3040-\u9fff]{4}.*"
)
#: These may follow a credential's name in a header.
_QUALIFIER = r"(?i)[ _-](?:prod|production|staging|dev|test|plain|value)$"
_ONLY_A_CREDENTIAL = r"(?i)secret|key|cred|(?:api|access|auth|refresh|bearer).?token"
_RULER = r"\r?\n[ \t>]*[|+][ :]*[-=]"
#: The marker that starts a document's next sheet, slide or section.
_PART = r"--- .* ---"


def secrets_in_columns(
    text: str, clues: Iterable[int], kind_of: Callable[[str], Kind | None]
) -> Iterator[Secret]:
    """Find the values below each header that has a clue at one of these offsets."""
    end = 0
    # How far each column has been read. A header that is repeated there starts no second reading.
    read: dict[tuple[str, int], int] = {}
    for position in sorted(clues):
        if position < end:
            continue
        start = text.rfind("\n", end, position) + 1
        end = _line_end(text, position)
        if end == len(text) or end - start > _LONGEST_HEADER:
            continue
        for delimiter in _delimiters(text, start, end):
            labels = _texts(text, _row(text, start, delimiter, end))
            kinds = {
                column: kind
                for column, kind in _credential_columns(labels, kind_of).items()
                if start >= read.get((delimiter, column), 0)
            }
            if not kinds or not _is_first_row(text, start, labels, delimiter):
                continue
            for column, first, last in _values(text, end + 1, delimiter, kinds, len(labels)):
                read[delimiter, column] = last
                if strength := _strength(text[first:last], kinds[column], labels[column]):
                    name = "a password" if kinds[column] == "password" else "a key"
                    yield Secret(name, first, last, strength)


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def _delimiters(text: str, start: int, end: int) -> Iterator[str]:
    """What may part the cells, if this line is a header."""
    line = text[start:end].rstrip()
    if line.lstrip(" \t>").startswith("|"):
        if _compiled(_RULER).match(text, end):
            yield "|"
        return
    if "|" in line:
        yield " | " if " | " in line else "|"
    if "\t" in line.lstrip("0123456789 \t"):  # not after a listing's line number
        yield "\t"
    is_code = ", " in line and (line[0].isspace() or line.endswith(","))
    yield from (mark for mark in ",;" if mark in line and not is_code)
    if line.replace(" ", "").isalpha() and (
        start == 0 or text.startswith("--- sheet ", text.rfind("\n", 0, start - 1) + 1)
    ):
        yield ""  # the only column


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    mark = re.escape(delimiter) or "(?!)"
    quoted = rf' *"((?:[^"]|""){{0,4000}}+)" *(?={mark}|\r?$)' if "|" not in delimiter else "(?!)()"
    return re.compile(rf"(?m)(?:{quoted}|((?:\\\||(?!{mark})[^\n])*+))(?P<more>{mark})?")


def _row(text: str, position: int, delimiter: str, limit: int) -> Row:
    """The cells from `position` on. One in quotes may go on for several lines."""
    cells = []
    while match := _cell_pattern(delimiter).match(text, position, limit):
        cells.append(match.span(2 if match[1] is None else 1))
        position = match.end()
        if not match["more"]:
            break
    return cells


def _texts(text: str, row: Row) -> list[str]:
    return [text[start:end].strip() for start, end in row]


def _credential_columns(
    labels: list[str], kind_of: Callable[[str], Kind | None]
) -> dict[int, Kind]:
    columns: dict[int, Kind] = {}
    for column, label in enumerate(labels):
        written = _compiled(_QUALIFIER).sub("", label.partition(" (")[0])
        name = written.lower()
        if len(name) > 50 or name.count(" ") > 3 or "(" in name:
            continue
        # Capitals don't make `PASSWORD_CHANGED` a variable's name here.
        kind = kind_of(name if written.isupper() else written)
        if not kind or re.search(r"pass[@^]", name):
            continue  # `pass@1` is a score
        if kind == "key" and not re.search("pass|pw|secret|token", name):
            continue  # as likely the row's own key
        if name.endswith("pass") and not re.search("(?i)user|login|mail", " ".join(labels)):
            continue  # a test's or a compiler's
        columns[column] = kind
    return columns


def _is_first_row(text: str, start: int, labels: list[str], delimiter: str) -> bool:
    """Tell a header from a row that lists a field named `password` among others."""
    if delimiter == "|" and not labels[0].strip(">"):
        return True  # a ruler is below it
    if delimiter and sum(map(bool, labels)) < 2:
        return False  # an item of a list in code
    if not all(_compiled(_LABEL).fullmatch(label) for label in labels):
        return False
    if any(_compiled(_TYPE).fullmatch(label) for label in labels[1:]):
        return False
    if re.search("(?i)pass|secret|token|key", labels[0]) and any(
        label.count(" ") > 2 for label in labels[1:]
    ):
        return False  # a name and its description
    above = text[max(0, start - _LONGEST_HEADER) : start].split("\n")[-2::-1]
    for line in islice(above, 10):
        width = sum(map(bool, _texts(line, _row(line, 0, delimiter, len(line)))))
        is_prose = delimiter == "," and ", " in line and ", " not in text[start : start + 40]
        if width < 2 or is_prose:
            break
        if width >= sum(map(bool, labels)):
            return False
    return True


def _values(
    text: str, position: int, delimiter: str, columns: Collection[int], width: int
) -> Iterator[tuple[int, int, int]]:
    """Each value's column and place, without its markup, as far as the table goes."""
    others, follows_gap = 0, False
    while position < len(text) and others <= _MOST_OTHER_LINES:
        row = _row(text, position, delimiter, len(text))
        cells = _texts(text, row)
        position = _line_end(text, row[-1][1]) + 1
        if len(row) == 1:
            is_closed = not cells[0] and delimiter in ("|", "")
            if is_closed or cells[0].startswith("```") or _compiled(_PART).fullmatch(cells[0]):
                return
            if delimiter:
                others, follows_gap = others + bool(cells[0]), True
                continue
        for column, cell in enumerate(cells):
            if not cell or column not in columns:
                continue
            if follows_gap and len(row) != width and not re.search(r"[\d@!#]", "".join(cells)):
                return  # another table's header
            value = _compiled(r"(`|\*\*|)(.*)\1(?s:.*)").fullmatch(cell)
            assert value
            first = text.index(cell, row[column][0])
            yield column, first + value.start(2), first + value.end(2)
        others, follows_gap = 0, False


def _strength(value: str, kind: Kind, label: str) -> Strength | None:
    if len(value) > 4000 or '":' in value or _compiled(_TYPE).fullmatch(value):
        return None
    if _compiled(_OTHER_DATA).fullmatch(value):
        return None
    if kind == "token" and not _compiled(_ONLY_A_CREDENTIAL).search(label):
        # Such a column as often has words, a design's names, costs or a coin's public address.
        is_made = len(value) >= 16 and (is_random(value) or _compiled(UUID).fullmatch(value))
        if not is_made or _compiled("0x[0-9a-fA-F]{40}").fullmatch(value):
            return None
    if kind == "password" and is_number_or_passphrase(value, is_quoted=False):
        return "live"
    strength = strength_of(value, kind, is_literal=True)
    # A plain word there is as likely a remark, such as `unchanged`.
    return strength if strength == "live" or re.search(r"\d", value) else None
