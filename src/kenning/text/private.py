"""Remove the text that a person has put between `<private>` tags."""

import re

from kenning.model.erasure import ERASED

_TAG = re.compile(r"(?i)<(/?)private\s*>")
_IN_BACKTICKS = r"(?i)`<private>(?:[. …]*</private>)?`"
_SPOKEN_OF = r"""(?i)<private>(?: (?:tags?|elements?|markers?)\b|(?<=(["'])<private>)\1)"""
_TYPE_ARGUMENT = r"(?<=\w)<Private>"


def without_private(text: str, *, is_prompt: bool = False, keeps_lines: bool = False) -> str:
    """Remove private text with its tags, which may be nested. An unclosed tag hides the rest.

    Outside a prompt, a mere mention of the tag hides nothing. With `keeps_lines`, the lines that
    follow keep their numbers.
    """
    if "<" not in text:
        return text
    kept, position = [], 0
    for start, end in _private_spans(text, is_prompt=is_prompt):
        if start >= position and _TAG.sub("", text[start:end]).strip() != ERASED:
            kept.append(text[position:start])
            if keeps_lines:
                kept += re.findall(r"\r?\n", text[start:end])
            position = end
    return "".join(kept) + text[position:]


def _private_spans(text: str, *, is_prompt: bool) -> list[tuple[int, int]]:
    """The start and end of each private span, in order. A nested one follows its outer one."""
    spans, opened = [], []
    for tag in _TAG.finditer(text):
        if not tag[1]:
            if is_prompt or not _is_in_backticks(text, tag.start()):
                opened.append(tag.start())
        elif opened:
            spans.append((opened.pop(), tag.end()))
    harmless = _TYPE_ARGUMENT if is_prompt else f"{_SPOKEN_OF}|(?-i:{_TYPE_ARGUMENT})"
    spans += [(start, len(text)) for start in opened if not re.compile(harmless).match(text, start)]
    return sorted(spans)


def _is_in_backticks(text: str, start: int) -> bool:
    """Whether the tag at `start` is all that a code span holds, but for its closing tag."""
    if not start or not re.compile(_IN_BACKTICKS).match(text, start - 1):
        return False
    return text.count("`", text.rfind("\n", 0, start) + 1, start) % 2 == 1
