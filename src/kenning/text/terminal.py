"""Remove what a program printed for a terminal, and not for a reader."""

import re

#: A colour or a movement; a hyperlink, a title or an image, up to its terminator; or any other.
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_][^\x07\x1b\n]*\x07?|[ -/]*[0-~])")


def without_escapes(text: str) -> str:
    return _ESCAPE_SEQUENCE.sub("", text) if "\x1b" in text else text
