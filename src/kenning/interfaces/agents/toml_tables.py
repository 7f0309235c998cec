"""Set or remove a table or a key in a TOML file, and leave every other line as it is."""

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import tomlkit

Table = dict[str, Any]


def with_table(text: str, path: Sequence[str], table: Table | None) -> str:
    """Set the table at `path`, or remove it if `table` is None.

    Splicing lines is tried first, because tomlkit moves tables and drops the comments after one.
    """
    wanted = tomllib.loads(text)
    if _parent(wanted, path).get(path[-1]) == table:
        return text
    _put(wanted, path, table)
    for edit in (_spliced, _rewritten):
        with suppress(ValueError):
            edited = edit(text, path, table)
            found = tomllib.loads(edited)
            _parent(found, path)
            if found == wanted:
                return edited
    raise ValueError(f"{'.'.join(path)} can't be changed without changing something else")


def with_line(text: str, line: str) -> str:
    """Set a top-level key, unless it is set. The line goes first, but for an editor's directive."""
    if tomllib.loads(line).keys() <= tomllib.loads(text).keys():
        return text
    position = text.find("\n") + 1 if text.startswith("#:") else 0
    return text[:position] + line + _newline(text) + text[position:]


def without_line(text: str, line: str) -> str:
    return re.sub(rf"(?m)^{re.escape(line)}\r?\n", "", text, count=1)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _parent(document: Any, path: Sequence[str]) -> Any:
    for key in path[:-1]:
        document = document.setdefault(key, {})
    return document


def _put(document: Any, path: Sequence[str], table: Any) -> None:
    if table is None:
        del _parent(document, path)[path[-1]]
    else:
        _parent(document, path)[path[-1]] = table


def _spliced(text: str, path: Sequence[str], table: Table | None) -> str:
    newline = _newline(text)
    name = r"\s*\.\s*".join(rf"""["']?{re.escape(key)}["']?""" for key in path)
    # A header of the table or of one inside it, and its lines up to the last that isn't a comment.
    section = re.compile(
        rf"(?m)(^\r?\n)?^[ \t]*\[\s*{name}\s*[].].*\n?"
        r"(?:(?:[ \t]*(?:#.*)?\r?\n)*+[ \t]*[^[\s#].*\n?)*"
    )
    written = ""
    if table is not None:
        rows = [
            f"{tomlkit.key(key).as_string()} = {_inline(value).as_string()}"
            for key, value in table.items()
        ]
        written = newline.join([f"[{'.'.join(path)}]", *rows, ""])
    if not (first := section.search(text)):
        ending = "" if text.endswith("\n") else newline
        return text + ending + newline + written if text else written
    gap = (first[1] or "") if written else ""
    comments = re.findall(r"(?m)^[ \t]*#.*\n", "".join(m[0] for m in section.finditer(text)))
    rest = section.sub("", text[first.end() :])
    return text[: first.start()] + gap + "".join(comments) + written + rest


def _rewritten(text: str, path: Sequence[str], table: Table | None) -> str:
    document = tomlkit.parse(text)
    _put(document, path, None if table is None else _inline(table))
    return tomlkit.dumps(document)


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    inline = tomlkit.inline_table()
    inline.update({key: _inline(member) for key, member in value.items()})
    return inline
