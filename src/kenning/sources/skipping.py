"""Collect and report the files and lines that were skipped while reading, with the reasons."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from kenning.model.errors import InvalidError, RefusedError
from kenning.sources.transcripts.file import Report

_LINES_NAMED_IN_A_FILE = 10


class Skipped(NamedTuple):
    path: str
    reason: str
    #: Set when only this line of a transcript was left out.
    line: int | None = None


@contextmanager
def skipping(path: str, skipped: dict[Skipped, None]) -> Iterator[Report]:
    """Record a file's bad lines and read errors in `skipped`, so that other files go on."""
    left_out: list[Skipped] = []

    def report(line: int, problem: str) -> None:
        if not line:
            left_out.append(Skipped(path, f"{path} {problem}"))
        elif len(left_out) < _LINES_NAMED_IN_A_FILE:
            left_out.append(Skipped(path, f"{path}: line {line} {problem}", line))
        else:
            left_out[-1] = Skipped(path, f"{path}: more lines are bad, up to {line}", line)

    try:
        yield report
    except OSError as error:
        left_out.append(Skipped(path, f"{path} can't be read: {error.strerror}"))
    except (InvalidError, RefusedError) as error:
        left_out.append(Skipped(path, error.message))
    skipped |= dict.fromkeys(left_out)


def left_out_text(skipped: list[Skipped], unknown_rows: dict[str, int] | None) -> list[str]:
    unknown = (unknown_rows or {}).items()
    return [
        *(f"skipped: {skip.reason}" for skip in skipped),
        *(f"skipped: {count} rows of the unknown type {kind}" for kind, count in unknown),
    ]
