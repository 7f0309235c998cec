"""Recognise credentials, so that none is stored or shown.

There are three degrees of doubt. A *certain* secret has a shape that is hardly ever anything else.
A *live* one looks real: it is certain, or is a random or hard value, a number or a quoted
passphrase where a credential belongs. A *weak* one, such as `password=hunter22`, may be a manual's
example, so it is masked only in conversations and private files.

The index holds masked text, so raise its `FORMAT` when these rules come to find more.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from kenning.model.citation import Citation
from kenning.text.private import without_private
from kenning.text.secrets.screening import Prefilter, any_of
from kenning.text.secrets.tokens import HANDLE, TOKEN, certain_tokens, likely_tokens, token_signs
from kenning.text.secrets.values import Secret, has_context

__all__ = [
    "HANDLE",
    "MASK",
    "TOKEN",
    "Secret",
    "all_secrets",
    "describe_secret",
    "live_secrets",
    "mask",
    "mask_label",
    "mask_live_secrets",
    "mask_result",
    "mask_said",
    "mask_secrets",
    "mask_statement",
]

MASK = "[secret]"

Result = TypeVar("Result")

_SHORTEST_TEXT = 8
#: The fields of results that hold a fact's words.
_STATED = ("statement", "subject", "disputed_by", "kept")
#: Hashes of texts that hold no secret. One `add` meets a text as it stores, indexes and copies it.
_clean: set[int] = set()
_MOST_REMEMBERED = 100_000
#: Every live secret but a certain one matches one of these two. Most rules and quotes don't, so a
#: hook that shows them compiles no other pattern.
_NUMBER_OR_PHRASE = (
    r"""\d{6}|(?i:pass|pw|login|identified|net use).{0,200}["'`]"""
    r"""|["'`].{0,200}(?i:pass|pw|sudo)| -[pPawkNb] ?["']"""
)
_NOT_ONLY_WORDS = (
    r"[^\W\d][\d!@#%^&*+~$]|\d[^\W\d]|\d[_.-]\w|[_.-]\d"
    r"|(?:-[A-Za-z]+){3}|\w{16}|[a-z][A-Z].{1,4}[A-Z]"
)


def _any_sign() -> str:
    """A pattern that every text with a secret matches. An escaped line end may complete a clue."""
    from kenning.text.secrets.context import CONTEXT_CLUES

    return rf"{token_signs()}|(?i:{any_of(sorted(CONTEXT_CLUES))})|\\n"


_SCREEN = Prefilter(_any_sign)


def all_secrets(text: str) -> list[Secret]:
    """Find live and weak secrets. They come in no order, and may overlap."""
    if len(text) < _SHORTEST_TEXT or not _SCREEN.lets_through(text) or hash(text) in _clean:
        return []
    found = list(certain_tokens(text))
    searched = text.replace("\\n", " \n")  # inside JSON, a line's end is two characters
    ascii_text = searched.encode("ascii", "replace")
    found += likely_tokens(searched, ascii_text)
    if has_context(searched):
        from kenning.text.secrets.context import secrets_in_context

        found += secrets_in_context(searched, ascii_text.lower().decode())
    if not found:
        if len(_clean) >= _MOST_REMEMBERED:
            _clean.clear()
        _clean.add(hash(text))
    return found


def live_secrets(text: str) -> Iterator[Secret]:
    """Find the secrets that look real, skipping the slow rules where none could match."""
    if has_context(text):  # without any, the rules cost less than compiling these patterns
        long_words = (word for word in text.split() if len(word) >= _SHORTEST_TEXT)
        has_hard_word = any(map(_is_hard_word, long_words))
        if not has_hard_word and not re.search(_NUMBER_OR_PHRASE, text):
            return certain_tokens(text)
    return (secret for secret in all_secrets(text) if secret.strength == "live")


def _is_hard_word(word: str) -> bool:
    is_ordinary = word.isalpha() and word[1:].islower() and len(word) < 16  # as most are
    return not is_ordinary and re.search(_NOT_ONLY_WORDS, word) is not None


def describe_secret(text: str, known: str = "", *, only_certain: bool = False) -> str | None:
    """Say what credential `text` holds that `known` doesn't, and where, without repeating it."""
    for secret in certain_tokens(text) if only_certain else live_secrets(text):
        if text[secret.start : secret.end] not in known:
            line = text.count("\n", 0, secret.start) + 1
            return f"{secret.name} on line {line}"
    return None


def mask_secrets(text: str) -> str:
    """Mask every secret, weak ones too."""
    found = all_secrets(text)
    return mask(text, found, keeps_lines=False) if found else text


def mask_said(text: str, role: str | None) -> str:
    """Mask a stored turn's secrets, and remove any private text that an earlier version kept."""
    return mask_secrets(without_private(text, is_prompt=role == "user"))


def mask_statement(statement: str) -> str:
    """Mask a fact's live secrets, and remove any private text that an earlier version kept."""
    return mask_live_secrets(without_private(statement))


def mask_live_secrets(text: str) -> str:
    """Mask what looks real, and leave examples. Lines keep their numbers."""
    return mask(text, live_secrets(text), keeps_lines=True)


def mask_label(text: str) -> str:
    """Mask an id, a name or a path. Ids are random by nature, so randomness counts for nothing."""
    found = list(certain_tokens(text))
    if has_context(text):
        from kenning.text.secrets.context import secrets_in_context

        found += secrets_in_context(text, text.encode("ascii", "replace").lower().decode())
    return mask(text, found, keeps_lines=False) if found else text


def mask_result(result: Result) -> Result:
    """Mask live secrets in every string of an operation's result, however deep.

    kenning's own handles and tokens stay, since only the operation that issues one can return it.
    """
    masked: Result = _mask_value(result)
    return masked


def _mask_value(value: Any) -> Any:
    if isinstance(value, Citation) and value.turn_id and value.quote:
        return value._replace(quote=mask_said(value.quote, value.role))  # as its conversation is
    if isinstance(value, str):
        if len(value) < _SHORTEST_TEXT:
            return value
        foreign = (secret for secret in live_secrets(value) if not _is_own(value, secret))
        return mask(value, foreign, keeps_lines=True)
    if isinstance(value, dict):
        fields = {name: _mask_value(field) for name, field in value.items()}
        return value if fields == value else fields
    if not isinstance(value, list | tuple):
        return value
    elements = [_mask_value(element) for element in value]
    for position, name in enumerate(getattr(value, "_fields", ())):
        if name in _STATED and isinstance(elements[position], str):
            elements[position] = without_private(elements[position])
    if all(masked is element for masked, element in zip(elements, value, strict=True)):
        return value
    return type(value)(*elements) if hasattr(value, "_fields") else type(value)(elements)


def _is_own(text: str, secret: Secret) -> bool:
    return text.startswith(("kwh_", "knt_"), secret.start)


def mask(text: str, secrets: Iterable[Secret], *, keeps_lines: bool) -> str:
    pieces = []
    position = 0
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if secret.start >= position:
            pieces += [text[position : secret.start], MASK]
        if keeps_lines:
            pieces += ["\n"] * text.count("\n", max(position, secret.start), secret.end)
        position = max(position, secret.end)
    return "".join(pieces) + text[position:] if pieces else text
