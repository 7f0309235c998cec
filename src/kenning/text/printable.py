"""Make stored text safe to print: it must not move a terminal's cursor or forge a line."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
#: From here on, Unicode has the scripts of East Asia.
_FIRST_UNSPACED = "\u2e80"


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return _CONTROLS.sub(lambda match: f"\\x{ord(match[0]):02x}", text.replace("\r\n", "\n"))


def one_line(text: str, longest: int) -> str:
    """Fit text on one line. It loses its middle, since both ends of a path or title matter."""
    line = printable(" ".join(text.split()))
    if len(line) <= longest:
        return line
    return f"{line[: longest // 2]}…{line[1 - longest // 2 :]}"


def cut_short(text: str, longest: int) -> str:
    """Keep the start of a text, and end between words, since half a secret isn't recognised.

    Chinese and Japanese have no spaces, and are cut between any two characters.
    """
    if len(text) <= longest:
        return text
    end = longest
    while end and not text[end].isspace() and text[end - 1] < _FIRST_UNSPACED:
        end -= 1
    return f"{text[:end].rstrip() or text[:longest]}…"


def both_ends(text: str, characters: int) -> str:
    """Keep only the first and last `characters` of a long text, such as a log."""
    if len(text) <= 2 * characters:
        return text
    return f"{text[:characters]}\n{text[-characters:]}"
