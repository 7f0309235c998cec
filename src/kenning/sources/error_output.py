"""Extract the lines that describe the error from a failed command's output."""

import re

_MOST_LINES = 8
_LONGEST_LINE = 240
#: The first line that tells of the failure is often explained by the next ones.
_LINES_AFTER = 2

#: Far quicker to look for than the pattern that is made of them.
_KEYWORDS = (
    *("err", "exception", "fail", "fatal", "panic", "refused", "denied", "timed out", "not found"),
    *("no such", "cannot", "can't", "could not", "unable to", "undefined", "invalid", "e  "),
)
_ERROR_LINE = rf"(?:error|\berr|failed|failure|panicked|{'|'.join(_KEYWORDS[1:-1])})\b|^e  "
#: Banners and tallies, which any failure of the same tool has.
_ROUTINE = (
    r"(?i)^[=_-]{3}|^traceback|^\W*\d+ (?:failed|errors?|passed)|^found \d+ error|^tests?:? "
    r"|^(?:error: )?(?:exit|command (?:failed|exited)|could not compile|aborting|test failed)"
    r"|^make.*\*\*\*|^npm err\w*!? (?:code|errno|a complete log)|^fail\W*$|^(?:raise|except) "
)


def error_lines(output: str) -> list[str]:
    """Return all lines of a short output, or the error lines of a long one."""
    lines = _lines(output)
    lowered = "\n".join(lines).lower()
    keywords = [word for word in _KEYWORDS if word in lowered]
    candidates = {
        number
        for word in keywords
        for number, line in enumerate(lowered.split("\n"))
        if word in line
    }
    errors = [number for number in sorted(candidates) if _is_error_line(lines[number])]
    if len(lines) <= _MOST_LINES or not errors:
        return lines[:_MOST_LINES]
    kept = sorted({*range(errors[0], errors[0] + 1 + _LINES_AFTER), *errors})
    if len(kept) > _MOST_LINES:
        kept[_MOST_LINES - 1 :] = kept[-1:]  # a traceback ends with its cause
    return [lines[number] for number in kept if number < len(lines)]


def signature(output: str) -> set[str]:
    """Return the error lines without numbers and folders, to match repeats of one error."""
    lines = [line for line in error_lines(output) if not re.search(_ROUTINE, line)]
    errors = [line for line in lines if _is_error_line(line)] or lines
    varying = r"[^\s'\"(]*[/\\]|\b(?:0x[0-9a-f]+|\d[\d.]*m?s?)\b|^e  "
    return {" ".join(re.sub(varying, "", line.lower()).split()) for line in errors} - {""}


def tells_of_failure(output: str) -> bool:
    """Guess from its output whether a command failed, for hosts that give no exit status."""
    return any(map(_is_error_line, _lines(output)[-_MOST_LINES:]))


def _lines(output: str) -> list[str]:
    return [line.strip()[:_LONGEST_LINE] for line in output.splitlines() if line.strip()]


def _is_error_line(line: str) -> bool:
    return bool(re.search(_ERROR_LINE, line.lower())) and not re.search(_ROUTINE, line)
