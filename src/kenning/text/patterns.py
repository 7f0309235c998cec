"""Users' regular expressions: RE2's syntax, matched in linear time so that none can run away.

The engine is Rust's `regex`, which pydantic-core carries to every platform. RE2's own package has
no wheel for musl, or for older macOS. The two syntaxes differ in a few places, translated here.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

_ESCAPE = r"\\(?:[pPx]\{[^}]*\}|0[0-7]{0,2}|[1-7][0-7]{1,2}|.)"
_NAMED_CLASS = r"\[:\^?[a-z]+:\]"
_CLASS_CHARACTER = rf"{_ESCAPE}|[^\\]"
_TOKEN = (
    r"(?s)\\Q(?P<quoted>.*?)(?:\\E|\Z)"
    rf"|(?P<escape>{_ESCAPE})"
    rf"|\[(?P<negation>\^?+)(?P<members>\]?+(?:{_NAMED_CLASS}|\\.|[^]\\])*+)\]"
    r"|(?P<brace>\{(?![0-9]+(?:,[0-9]*)?\}))"
)
_MEMBER = (
    rf"(?s)(?P<named>{_NAMED_CLASS})|(?P<set>\\[dDsSwW]|\\[pP](?:\{{[^}}]*\}}|.))"
    rf"|(?P<first>\\x\w\w|{_CLASS_CHARACTER})(?:-(?P<last>\\x\w\w|{_CLASS_CHARACTER}))?"
)
#: RE2 keeps its classes and word boundaries to ASCII, and has no `\<` or `\>`.
_ESCAPES = {
    r"\d": "[[:digit:]]",
    r"\D": "[[:^digit:]]",
    r"\w": "[[:word:]]",
    r"\W": "[[:^word:]]",
    r"\s": r"[\t\n\f\r ]",
    r"\S": r"[^\t\n\f\r ]",
    r"\b": r"(?-u:\b)",
    r"\B": r"(?-u:\B)",
    r"\<": "<",
    r"\>": ">",
}


class Pattern(NamedTuple):
    #: Whether the pattern matches anywhere in a text.
    search: Callable[[str], bool]


def compile_pattern(source: str) -> Pattern:
    """Compile an RE2 pattern, or raise ValueError with the reason."""
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    translated = re.sub(_TOKEN, _translate_token, source)
    try:
        source.encode()  # the engine would change a lone surrogate silently
        schema = core_schema.str_schema(pattern=translated, regex_engine="rust-regex")
        return Pattern(SchemaValidator(schema).isinstance_python)
    except (SchemaError, UnicodeError) as error:
        reason = str(error).splitlines()[-1].strip().removeprefix("error: ")
        raise ValueError(f"{reason}; lookaround and backreferences aren't supported") from None


def _translate_token(token: re.Match[str]) -> str:
    if token["quoted"] is not None:
        return "".join(map(_literal, token["quoted"]))
    if token["escape"]:
        return _translate_escape(token["escape"])
    if token["brace"]:
        return _literal("{")
    return f"[{token['negation']}{re.sub(_MEMBER, _translate_member, token['members'])}]"


def _translate_member(member: re.Match[str]) -> str:
    """Translate part of a class, where only Rust gives `[`, `&&`, `--` and `~~` a meaning."""
    if member["named"]:
        return member["named"]
    if member["set"]:
        return _translate_escape(member["set"])
    ends = filter(None, (member["first"], member["last"]))
    return "-".join(_literal(end) if len(end) == 1 else _translate_escape(end) for end in ends)


def _translate_escape(escape: str) -> str:
    if re.fullmatch(r"\\(0|[0-7]{2,3})", escape):
        return _literal(chr(int(escape[1:], 8)))
    if escape[2:4] == "{^":
        return f"\\{escape[1].swapcase()}{{{escape[4:]}"
    return _ESCAPES.get(escape, escape)


def _literal(character: str) -> str:
    return f"\\x{{{ord(character):x}}}"
