"""The callback through which long work reports its progress."""

from collections.abc import Callable

#: Told how many steps are done, of how many, and what the current one is.
Progress = Callable[[int, int, str], None]


def unwatched(done: int, total: int, step: str) -> None:
    """Ignore progress reports."""
