"""Globs over keys: `*` stays within a segment, `**` spans segments, and `!` negates."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

_MOST_ALTERNATIVES = 1000
_CLASS = r"\[[!^]?+\]?+[^\]]*\]"
_PIECE = re.compile(rf"\\.|{_CLASS}|.", re.DOTALL)


class GlobError(ValueError):
    """A glob is malformed."""


def matches(globs: Sequence[str], key: str) -> bool:
    """Whether the globs select the key. The last one that matches decides."""
    verdict = False
    segments = key.split("/")
    for glob in globs:
        if any(_fits(parts, segments) for parts in _alternatives(glob)):
            verdict = not glob.startswith("!")
    return verdict


def _fits(parts: list[str], segments: list[str]) -> bool:
    """Match a glob, following all its paths at once so that time is never exponential."""
    reached = {0}
    for position, part in enumerate(parts, 1):
        if part == "**" and reached:
            # `notes/**` is what lies below `notes`, and not that page itself.
            reached = set(range(min(reached) + (position == len(parts)), len(segments) + 1))
        else:
            reached = {
                count + 1
                for count in reached
                if count < len(segments) and fnmatchcase(segments[count], part)
            }
    return len(segments) in reached


@lru_cache(maxsize=1024)
def _alternatives(glob: str) -> list[list[str]]:
    """The segments of each glob that this one's `{a,b}` groups stand for."""
    spelled = [""]
    #: For each open group, what came before it and its finished branches.
    groups: list[tuple[list[str], list[str]]] = []
    for piece in _PIECE.findall(glob.removeprefix("!").removeprefix("/")):
        if piece == "{":
            groups.append((spelled, []))
        elif piece == "," and groups:
            groups[-1][1].extend(spelled)
            spelled = groups[-1][0]
        elif piece == "}" and groups:
            spelled = groups.pop()[1] + spelled
        elif piece in ("[", "}", "\\"):
            raise GlobError(f"{glob!r} has a stray {piece}; write \\{piece} for the character")
        else:
            spelled = [prefix + _for_fnmatch(piece) for prefix in spelled]
        if len(spelled) > _MOST_ALTERNATIVES:
            raise GlobError(f"{glob!r} has over {_MOST_ALTERNATIVES:,} alternatives")
    if groups:
        raise GlobError(f"{glob!r} has a stray {{; write \\{{ for the character")
    return [alternative.split("/") for alternative in spelled]


def _for_fnmatch(piece: str) -> str:
    if piece.startswith("\\"):
        return f"[{piece[1]}]" if piece[1] in "*?[" else piece[1]
    return "[!" + piece[2:] if piece.startswith("[^") else piece
