"""Match masked text with the text that it was made from."""

import re

from kenning.text.secrets import MASK, mask_live_secrets

#: A line with fewer characters than this around its masks could stand for almost any line.
_LEAST_CONTEXT = 4


def masked_like(stored: list[str], lines: list[str]) -> list[str]:
    """A file's lines, with masks where its stored copy has them, so that the two can be compared.

    No rule is run, so it is quick, and it holds whichever rules masked the copy.
    """
    lines = list(lines)
    for number, masked in enumerate(stored):
        if MASK not in masked:
            continue
        pattern = re.compile(_pattern_of(masked))
        if number < len(lines) and pattern.fullmatch(lines[number]):
            lines[number] = masked
        elif len(masked.replace(MASK, "").strip()) >= _LEAST_CONTEXT:
            lines = [masked if pattern.fullmatch(line) else line for line in lines]
    return lines


def _pattern_of(masked: str) -> str:
    """A pattern for a masked line. A mask matches one value, but no variable put in its place."""
    first, *others = masked.split(MASK)
    pattern = re.escape(first)
    for piece in others:
        value = r"""[^"']+""" if piece.startswith(('"', "'")) else r"\S+?"
        pattern += rf"(?>(?![$<{{]){value}{re.escape(piece)})" if piece else r"(?![$<{])\S++"
    return pattern


def with_secrets_restored(edited: str, original: str) -> str:
    """Undo the masks in a text that was shown masked, edited, and is now being written back."""
    if MASK not in edited:
        return edited
    hidden: dict[str, list[str]] = {}
    for shown, line in zip(
        mask_live_secrets(original).split("\n"), original.split("\n"), strict=True
    ):
        if shown != line and MASK in shown:
            hidden.setdefault(shown.rstrip("\r"), []).append(line.rstrip("\r"))
    restored = []
    for line in edited.split("\n"):
        text = line.rstrip("\r")
        restored.append(hidden[text].pop(0) + line[len(text) :] if hidden.get(text) else line)
    return "\n".join(restored)
