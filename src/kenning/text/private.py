"""Remove the text that a person has put between `<private>` tags."""

import re

from kenning.model.erasure import ERASED

_TAG = re.compile(r"(?i)<(/?)private\s*>")
_MENTION = r"(?i)`<private>(?:[. …]*</private>)?`"


def without_private(text: str, *, may_be_open: bool = True, keeps_lines: bool = False) -> str:
    """Remove private text with its tags, which may be nested.

    With `may_be_open`, a tag that is never closed hides the rest of the text. Without, it is taken
    for a mention of the tag, as is one that stands alone in backticks. With `keeps_lines`, the
    lines that follow keep their numbers.
    """
    if "<" not in text:
        return text
    kept, position = [], 0
    for start, end in _private_spans(text, may_be_open=may_be_open):
        if start >= position and _TAG.sub("", text[start:end]).strip() != ERASED:
            kept.append(text[position:start])
            if keeps_lines:
                kept += re.findall(r"\r?\n", text[start:end])
            position = end
    return "".join(kept) + text[position:]


def _private_spans(text: str, *, may_be_open: bool) -> list[tuple[int, int]]:
    """The start and end of each private span, in order. A nested one follows its outer one."""
    spans, opened = [], []
    for tag in _TAG.finditer(text):
        if not tag[1]:
            if may_be_open or not _is_mention(text, tag.start()):
                opened.append(tag.start())
        elif opened:
            spans.append((opened.pop(), tag.end()))
    if opened and may_be_open:
        spans.append((opened[0], len(text)))
    return sorted(spans)


def _is_mention(text: str, start: int) -> bool:
    """Whether the tag at `start` is all that a code span holds, but for its closing tag."""
    if not start or not re.compile(_MENTION).match(text, start - 1):
        return False
    return text.count("`", text.rfind("\n", 0, start) + 1, start) % 2 == 1
