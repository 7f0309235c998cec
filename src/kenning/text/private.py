"""Remove the text that a person has put between `<private>` tags."""

import re

_TAG = re.compile(r"(?i)<(/?)private\s*>")


def without_private(text: str, *, may_be_open: bool = True) -> str:
    """Remove private text with its tags, which may be nested.

    With `may_be_open`, a tag that is never closed hides the rest of the text. Without, it is taken
    for a mention of the tag.
    """
    if "<" not in text:
        return text
    kept, start, depth = [], 0, 0
    for tag in _TAG.finditer(text):
        if not tag[1]:
            if not depth:
                kept.append(text[start : tag.start()])
                start = tag.start()
            depth += 1
        elif depth:
            depth -= 1
            start = tag.end()
    return "".join(kept if depth and may_be_open else [*kept, text[start:]])
