"""One finding of `doctor`."""

from collections.abc import Iterable
from typing import NamedTuple

_NAMED_PROBLEMS = 3


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str
    #: How to mend it. One that is ok may still have advice.
    remedy: str | None = None


def verdict(name: str, problems: Iterable[str], otherwise: str, remedy: str) -> Check:
    """A check that fails with the first few `problems`, or passes with `otherwise`."""
    found = list(problems)
    if not found:
        return Check(name, True, otherwise)
    more = len(found) - _NAMED_PROBLEMS
    detail = "; ".join(found[:_NAMED_PROBLEMS])
    if more > 0:
        detail += f"; and {more:,} more"
    return Check(name, False, detail, remedy)
