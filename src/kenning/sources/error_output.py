"""The few lines of a failed command's output that say what went wrong."""

import re

_MOST_LINES = 8
_LONGEST_LINE = 240
#: The first line that tells of the failure is often explained by the next ones.
_LINES_AFTER = 2

#: Far quicker to look for than the pattern that is made of them.
_CLUES = (
    *("err", "exception", "fail", "fatal", "panic", "refused", "denied", "timed out", "not found"),
    *("no such", "cannot", "can't", "could not", "unable to", "undefined", "invalid", "e  "),
)
_TELLING = rf"(?:error|\berr|failed|failure|panicked|{'|'.join(_CLUES[1:-1])})\b|^e  "
#: Banners and tallies, which any failure of the same tool has.
_ROUTINE = (
    r"(?i)^[=_-]{3}|^traceback|^\W*\d+ (?:failed|errors?|passed)|^found \d+ error|^tests?:? "
    r"|^(?:error: )?(?:exit|command (?:failed|exited)|could not compile|aborting|test failed)"
    r"|^make.*\*\*\*|^npm err\w*!? (?:code|errno|a complete log)|^fail\W*$|^(?:raise|except) "
)


def error_lines(output: str) -> list[str]:
    """All of a short output. A long one seldom starts with its error, so that is looked for."""
    lines = _lines(output)
    lowered = "\n".join(lines).lower()
    clues = [clue for clue in _CLUES if clue in lowered]
    suspects = {
        number for clue in clues for number, line in enumerate(lowered.split("\n")) if clue in line
    }
    telling = [number for number in sorted(suspects) if _is_telling(lines[number])]
    if len(lines) <= _MOST_LINES or not telling:
        return lines[:_MOST_LINES]
    kept = sorted({*range(telling[0], telling[0] + 1 + _LINES_AFTER), *telling})
    if len(kept) > _MOST_LINES:
        kept[_MOST_LINES - 1 :] = kept[-1:]  # a traceback ends with its cause
    return [lines[number] for number in kept if number < len(lines)]


def signature(output: str) -> set[str]:
    """What two occurrences of one error share: its lines, less numbers and folders."""
    lines = [line for line in error_lines(output) if not re.search(_ROUTINE, line)]
    telling = [line for line in lines if _is_telling(line)] or lines
    varying = r"[^\s'\"(]*[/\\]|\b(?:0x[0-9a-f]+|\d[\d.]*m?s?)\b|^e  "
    return {" ".join(re.sub(varying, "", line.lower()).split()) for line in telling} - {""}


def tells_of_failure(output: str) -> bool:
    """A guess, for a host that doesn't say how a command ended."""
    return any(map(_is_telling, _lines(output)[-_MOST_LINES:]))


def _lines(output: str) -> list[str]:
    return [line.strip()[:_LONGEST_LINE] for line in output.splitlines() if line.strip()]


def _is_telling(line: str) -> bool:
    return bool(re.search(_TELLING, line.lower())) and not re.search(_ROUTINE, line)
