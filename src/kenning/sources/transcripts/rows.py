"""Read values from a transcript's JSON rows, without assuming their shape."""

import json
import re
from collections.abc import Iterator
from typing import Any

from kenning.text.encoding import decode_leniently

Row = dict[str, Any]

#: What reading a row of some unforeseen shape raises. It costs only that row.
ODD_SHAPES = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


def rows_in(value: object) -> list[Row]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def row_of(value: object) -> Row:
    """An object, which hosts often keep as JSON in a string. Anything else gives an empty one."""
    if isinstance(value, bytes):
        value = decode_leniently(value)
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = json.loads(value, strict=False)
        except (ValueError, RecursionError):
            return {}
    return value if isinstance(value, dict) else {}


def array_in(text: str) -> list[Row] | None:
    """The objects in a JSON array, or None if the text is something else."""
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return rows_in(value) if isinstance(value, list) else None


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def texts_in(content: object, *block_types: str | None) -> list[str]:
    """The texts in a message's content, which is a string or a list of typed blocks."""
    if isinstance(content, str):
        return [content]
    if not isinstance(content, list):
        return []
    texts = []
    for block in content:
        is_wanted = isinstance(block, dict) and block.get("type") in block_types
        if is_wanted and isinstance(text := block.get("text"), str):
            texts.append(text)
    return texts


def text_in(content: object, *block_types: str | None) -> str:
    return "\n\n".join(texts_in(content, *block_types))


def without_tags(text: str, *tags: str) -> str:
    """Take out what a host has put into a message between its own tags."""
    if "<" not in text:
        return text.strip()
    return re.sub(rf"(?s)<({'|'.join(tags)})(?: [^<>]*)?>.*?(?:</\1>|\Z)", "", text).strip()


def lineage(nodes: Row, leaf: object, parent_field: str) -> Iterator[Row]:
    """The branch of a tree that ends in `leaf`, from its root down."""
    branch: Row = {}
    while isinstance(leaf, str) and isinstance(nodes.get(leaf), dict) and leaf not in branch:
        branch[leaf] = nodes[leaf]
        leaf = nodes[leaf].get(parent_field)
    return reversed(branch.values())


def local_path(place: object) -> str | None:
    """A path, which some hosts write as a `file:` URL."""
    if not string(place).startswith("file://"):
        return string(place) or None
    from urllib.parse import unquote

    return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(string(place).removeprefix("file://")))
