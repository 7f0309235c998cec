"""Word errors and warnings, which are written for the command line, as sentences for the site."""

import re
from typing import Any

from kenning.model.errors import KenningError

#: Any other first word may be a path, a key or an id, whose case matters.
_OPENING = re.compile(
    r"(?:an?|the|there|this|that|these|those|it|its|in|no|nothing|only|what|your?|text|operation"
    r"|changeset|memory|page|fact|proposal|source|window|role|formation)(?=[ ,]|'s )"
)
_FLAG = re.compile(r"(?<![\w-])--[a-z]")
#: A flag in a message is a form's field here, unless it is part of something quoted.
_QUOTE_OR_FIELD = re.compile(r"""(?<!\S)(?:'[^']*'|"[^"]*"|“[^”]*”|`[^`]*`|--([a-z][a-z-]*))""")
_SENTENCE_END = re.compile(r"(?<=[.?!]) (?=[A-Z`])")
_MESSAGES = {"changeset_lint_override_invalid": "say why the errors are acceptable"}
_HINTS = {
    "evidence_missing": "Read the file, then correct the fact or forget it.",
    "fact_not_found": "It may have been erased, or its making undone.",
    "proposal_not_found": "It may have been erased, or its making undone.",
    "changeset_not_found": "It may have been committed or discarded.",
    "proposal_decided": "Reload to see how things stand.",
}


def sentence(text: str) -> str:
    """Capitalise a message if it starts with an ordinary word, and end it with a full stop."""
    opened = text[0].upper() + text[1:] if _OPENING.match(text) else text
    return opened if re.search(r"[.?!][”'\"]?\Z", opened) else f"{opened}."


def message_of(error: KenningError[Any]) -> str:
    if error.code in _MESSAGES:
        return f"{_MESSAGES[error.code].capitalize()}."
    return sentence(_QUOTE_OR_FIELD.sub(_as_field, error.message))


def _as_field(found: re.Match[str]) -> str:
    return f"“{found[1].replace('-', ' ').capitalize()}”" if found[1] else found[0]


def hint_of(error: KenningError[Any]) -> str:
    """Give an error's advice, less any that needs a flag."""
    parts = _SENTENCE_END.split(error.hint or "")
    return _HINTS.get(error.code) or " ".join(part for part in parts if not _FLAG.search(part))


def warning_of(warning: str) -> str:
    """Drop a warning's closing advice if that needs a flag. What it quotes is left whole."""
    *parts, last = _SENTENCE_END.split(warning)
    is_advice = parts and _FLAG.search(last) and not last.endswith(("'", '"', "”"))
    return sentence(" ".join(parts) if is_advice else warning)
