"""What `--remove` can't tell from a file, such as whether an empty `"hooks": {}` was there first.

A receipt holds only the lines that removal would get wrong, since settings often hold keys.
"""

import json
import os
from difflib import SequenceMatcher
from typing import NamedTuple

from kenning.model.identity import sha256
from kenning.workspace.checkout import ancestors
from kenning.workspace.location import global_location


class Receipt(NamedTuple):
    #: The deepest folder above the file that was there.
    folder: str
    existed: bool
    #: Of the text that removal gives, unless the file is edited in between.
    digest: str
    #: From that text to the first one: the lines from, and up to, and what stood for them.
    splices: list[tuple[int, int, str]]

    def restored(self, removed: str | None) -> str | None:
        if not self.existed or _digest(removed) != self.digest:
            return removed
        lines = _lines(removed)
        for start, end, text in reversed(self.splices):
            lines[start:end] = [text]
        return "".join(lines)


def receipt_for(path: str, first: str | None, removed: str | None) -> Receipt:
    lines = _lines(first)
    steps = SequenceMatcher(None, _lines(removed), lines).get_opcodes()
    splices = [
        (start, end, "".join(lines[first_start:first_end]))
        for step, start, end, first_start, first_end in steps
        if step != "equal"
    ]
    folder = next(filter(os.path.isdir, ancestors(os.path.dirname(path))))
    return Receipt(folder, first is not None, _digest(removed), splices)


def read_receipt(path: str) -> Receipt | None:
    try:
        with open(_place_of(path), encoding="utf-8") as file:
            return Receipt(*json.load(file))
    except (OSError, ValueError, TypeError):
        return None


def keep_receipt(path: str, receipt: Receipt) -> None:
    place = _place_of(path)
    os.makedirs(os.path.dirname(place), mode=0o700, exist_ok=True)
    with open(place, "w", encoding="utf-8") as file:
        json.dump(receipt, file)


def drop_receipt(path: str) -> None:
    if os.path.exists(place := _place_of(path)):
        remove_file(place, os.path.dirname(global_location().folder))


def remove_file(path: str, up_to: str) -> None:
    """With the folders that this leaves empty, below `up_to`."""
    os.remove(path)
    for folder in ancestors(os.path.dirname(path)):
        if folder == up_to or os.path.islink(folder) or os.listdir(folder):
            return
        os.rmdir(folder)


def _place_of(path: str) -> str:
    return global_location().inside("setup", f"{sha256(os.fsencode(path))[:16]}.json")


def _lines(text: str | None) -> list[str]:
    return (text or "").splitlines(keepends=True)


def _digest(text: str | None) -> str:
    return sha256((text or "").encode())
