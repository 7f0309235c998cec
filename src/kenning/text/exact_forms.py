"""Exact forms: the terms that tell a name such as `heron-cloud-dev` from its scattered parts.

The analyzer splits at all punctuation, so a form is spelt with letters and digits alone. A name has
one for each pair of neighbouring parts, by which `net/retry.py` is found in a longer path, and one
for each whole, by which `1.2.3` differs from `1.2.30`.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from operator import add

_JOINTS = b"-_./\\"
_KEPT = _JOINTS + b":#"
_TOKEN_BYTES = bytes(
    code if code > 127 or code in _KEPT or bytes([code]).isalnum() else ord(" ")
    for code in range(256)
)
_WITHOUT_JOINTS = bytes.maketrans(_KEPT, b" " * len(_KEPT))
#: A longer token is data, such as Base64.
_LONGEST_TOKEN = 300
#: Git's shortest abbreviation, which any two spellings of one hash therefore share.
_SHORT_HASH = 7
_HEX_DIGITS = "0123456789abcdef"
_NAME = r"((?<![\w.-])(?:--?|\.|#|__)|)([^\W_]+(?:(?:[-\\]|/[._]*|_*\.|_+|::)[^\W_]+)*)"
_PREFIXES = {"--": "flag", "-": "flag", ".": "dot", "__": "dunder"}


def tokens_of(text: str) -> list[bytes]:
    """Split a text into words, keeping the punctuation that names have."""
    return text.encode(errors="replace").translate(_TOKEN_BYTES).split()


def names_in(text: str) -> list[tuple[str, list[str]]]:
    """List each name in a text with its forms, of which the last is the most complete."""
    names = (name for token in tokens_of(text) if not token.isalpha() for name in _names(token))
    return [(name, forms) for name, forms in names if forms]


def exact_forms(token: bytes) -> list[str]:
    """The forms of the names in one token."""
    letters = token.translate(None, _JOINTS)
    if letters.isalpha() and len(token) == len(letters) + 1 and token.strip(_JOINTS) == token:
        return [letters.decode().lower()]  # most names are just two words
    return [form for _, forms in _names(token) for form in forms]


def _names(token: bytes) -> list[tuple[str, list[str]]]:
    if len(token) > _LONGEST_TOKEN:
        return []
    text = token.decode().lower().replace("\u2010", "-").replace("\u2011", "-")
    return [(name, _forms(prefix, name)) for prefix, name in _name_pattern().findall(text)]


@cache
def _name_pattern() -> re.Pattern[str]:
    return re.compile(_NAME)


def _forms(prefix: str, name: str) -> list[str]:
    if not prefix and len(name) <= _SHORT_HASH and name.isalnum():
        return []
    parts = _parts(name)
    if "".join(parts).isalpha():
        forms = list(map(add, parts, parts[1:]))
    else:
        forms = [part[:_SHORT_HASH] for part in parts if len(part) > _SHORT_HASH and _is_hash(part)]
        forms += map(_joined, pairwise(parts))
    if len(parts) > 2:
        segments = name.replace("\\", "/").split("/")
        units = [unit for segment in segments if "." in segment for unit in segment.split(".")]
        ending = ["/".join(segments[-2:])] if len(segments) > 1 else []
        forms += filter(None, map(_whole_form, units + segments + ending))
    if prefix == "#" and name.isdigit():
        forms.append(f"number{name}")
    elif prefix in _PREFIXES and name[0].isalpha():
        forms.append(_PREFIXES[prefix] + (_joined(parts) if prefix == "--" else parts[0]))
    return forms


@lru_cache(maxsize=1 << 12)  # paths share most of their segments
def _whole_form(name: str) -> str:
    parts = _parts(name)
    return _joined(parts) if len(parts) > 2 else ""


def _parts(name: str) -> list[str]:
    parts = name.encode().translate(_WITHOUT_JOINTS).decode().split()
    if "v" not in name or len(parts) == 1:
        return parts
    return [part[1:] if part[0] == "v" and part[1:].isdigit() else part for part in parts]


def _joined(parts: Sequence[str]) -> str:
    """Run parts together. An `x` stands between digits, or `1.23` would be `12.3`."""
    joined = parts[0]
    for part in parts[1:]:
        joined += f"x{part}" if part[0].isdigit() and joined[-1].isdigit() else part
    return joined


def _is_hash(part: str) -> bool:
    return not part.strip(_HEX_DIGITS) and not part.isdigit() and not part.isalpha()
