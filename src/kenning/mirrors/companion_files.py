"""Carry out, or take back, the edits that refactorings made to files that aren't pages."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from kenning.mirrors.files import read_file
from kenning.mirrors.swapping import replace_expected
from kenning.model.entities import FileEdit, Replacement
from kenning.model.errors import InvalidError
from kenning.model.identity import sha256
from kenning.store.resolving import is_within
from kenning.store.view import View
from kenning.text.encoding import decode


def write_companions(
    live: View, edits: Iterable[tuple[object, object]], writer: str
) -> Iterator[str]:
    """Apply each `FileEdit` that has come, and reverse each that has gone. Yield any warning.

    It is safe to repeat after a crash, since a file that already has an edit is left alone.
    """
    conventions, made, unmade = live.conventions, [], []
    for before, after in edits:
        if isinstance(after, FileEdit) and before is None and live.holds(after):
            made.append(after)
        elif isinstance(before, FileEdit) and after is None and live.holds(before):
            unmade.append(before)
    unmade.sort(key=lambda edit: edit.number, reverse=True)
    for edit in (*map(_reversed, unmade), *sorted(made, key=lambda edit: edit.number)):
        path = os.path.realpath(os.path.join(conventions.folder, edit.path))
        top = os.path.realpath(conventions.top)
        is_done = False
        if is_within(path.replace(os.sep, "/"), top.replace(os.sep, "/")):
            with suppress(OSError, InvalidError):
                is_done = _write(path, edit, writer)
        if not is_done:
            change = ", ".join({f"{old} to {new}": None for _, old, new in edit.replacements})
            yield f"{edit.path} has changed or can't be written; in it, change {change}"


def _reversed(edit: FileEdit) -> FileEdit:
    replacements, shift = [], 0
    for offset, old, new in edit.replacements:
        replacements.append(Replacement(offset + shift, new, old))
        shift += len(new) - len(old)
    return edit._replace(before=edit.after, after=edit.before, replacements=tuple(replacements))


def _write(path: str, edit: FileEdit, writer: str) -> bool:
    content = read_file(path, path)
    edited = with_edit(content, edit)
    if edited is None or edited == content:
        return edited is not None
    return replace_expected(path, edited, lambda at: read_file(at, at) == content, writer)


def with_edit(content: bytes, edit: FileEdit) -> bytes | None:
    """Return a file's content with an edit made, or None if that no longer fits it."""
    if sha256(content) == edit.after:
        return content
    file = decode(content)
    replacements = list(edit.replacements)
    if sha256(content) != edit.before:
        replacements = _relocated(file.text, replacements)
    text = file.text
    for offset, old, new in reversed(replacements):
        if not text.startswith(old, offset):
            return None
        text = text[:offset] + new + text[offset + len(old) :]
    return file.encode(text) if replacements and file.encode(file.text) == content else None


def _relocated(text: str, replacements: list[Replacement]) -> list[Replacement]:
    """Place replacements in a text that has been edited since. Empty unless that is certain."""
    placed = []
    for old in {replacement.old for replacement in replacements}:
        news = [replacement.new for replacement in replacements if replacement.old == old]
        found = list(re.finditer(rf"(?<![\w./-]){re.escape(old)}(?![\w./-])", text))
        if len(found) != len(news) or len(set(news)) > 1:
            return []
        placed += [Replacement(match.start(), old, news[0]) for match in found]
    return sorted(placed)
