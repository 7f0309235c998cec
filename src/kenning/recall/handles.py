"""Handles: the short names in labels, which `kenning read` opens.

    t12.345           the turn at line 345 of source 12, which is part of a conversation
    t12.345p6         its sixth piece, if it is a long one
    s12.40            line 40 of source 12, which is a snapshot of a file
    gt12.345, gs12.40 the same in the global store
    docs/db.md:40-52  lines of a file in the project, where that is short enough
    3f9c2ab           a commit
    page deploys      a page; with `:120`, at that line; after `global`, in the global store

A fact's handle is its id. A source's number is never used twice, so a handle stays good.
"""

from kenning.model.citation import Citation, is_relative

#: A longer `path:lines` doesn't serve as a handle.
LONGEST_PLACE = 40
#: A passage that starts by this line is on the first page of `read`, so its handle needs no line.
_NEAR_THE_TOP = 30
#: Likewise this many pieces of a long turn.
_FIRST_PIECES = 3


def turn_handle(scope: str, source_id: int, line: int) -> str:
    """Name a turn. An episode has the handle of its first turn."""
    return f"{_prefix(scope)}t{source_id}.{line}"


def passage_handle(scope: str, source_id: int, line: int) -> str:
    return f"{_prefix(scope)}s{source_id}.{line}"


def page_handle(scope: str, slug: str, line: int = 1) -> str:
    name = f"page {slug}" if line <= _NEAR_THE_TOP else f"page {slug}:{line}"
    return f"global {name}" if scope == "global" else name


def citation_handle(
    scope: str, citation: Citation, *, has_moved: bool = False, piece: int = 0
) -> str:
    """Name cited lines or turns: by their place if that is short and still right."""
    if piece > _FIRST_PIECES:
        return f"{turn_handle(scope, citation.source_id, citation.lines[0])}p{piece}"
    is_short = len(citation.place) <= LONGEST_PLACE and is_relative(citation.path)
    if is_short and scope == "project" and not has_moved and citation.role != "commit":
        return citation.place
    name = passage_handle if citation.turn_id is None else turn_handle
    return name(scope, citation.source_id, citation.lines[0])


def _prefix(scope: str) -> str:
    return "g" if scope == "global" else ""
