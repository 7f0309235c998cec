"""Judge whether a value is a credential, an example of one, or only a reference to one."""

import re
from functools import lru_cache

from kenning.model.records import Literal, NamedTuple

#: A `live` value looks like a real credential. A `weak` one may be an example, such as `hunter22`.
Strength = Literal["weak", "live"]
#: People choose a `password`, and machines make a `token`. A `key` may well be a cache's.
Kind = Literal["password", "token", "key"]

UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

# These stay uncompiled until they are used, because hooks import this module at every prompt.
_VARIABLE = r"\$[A-Za-z_{(]|\$\d+$|\$(?:2[aby]|argon2|[156]\$)|%[\w(]\w*[%)]|%[a-z]$|[#@]?[<{\[(]"
_LOCATION = r"(?:~|\.{1,2}|[A-Za-z]:)?[/\\][\w./\\ -]*$|[a-z][\w+]*://|arn:|\w+(?:/[\w.-]+)+/?$"
_PLACEHOLDER = (
    r"your|example|change[_-]?(?:me|this|it)|replace|placeholder|redacted|dummy|sample|[_-]here$"
    r"|xxxx|^x+$|\*\*\*|\.\.\.|\?\?\?|\$\{|\$\(|\{\{|\{\w*\}|<\w[\w -]*>|0{8}|\[secret\]|\[erased"
)
_STOCK_PASSWORD = (
    r"(?:p[a@]ss(?:w[o0]r?d)?|pwd?|s[e3]cr[e3]t|hunter|test(?:ing)?|admin|root|user|guest|qwerty"
    r"|letmein|postgres|mysql|redis|minio|my|the|top|super|very|secure|strong|new|old|wrong|bad|not"
    r"|invalid|valid|some|fake|mock|demo|dev|local|default|foo|bar|abc|db|key|token|api|a|\d|[_!-])++"
)
#: Names with a digit in them, which would otherwise pass for passwords.
_TECHNICAL = (
    r"(?:base|sha|md|utf|u?int|float|oauth|aes|rsa|[ehr]s|ed|x|argon|pbkdf|fido|pkcs|ipv|i|l|k|e|v)"
    r"-?\d{1,5}|\b[su]\d{1,2}\b|\d+-?(?:bits?|bytes?|char\w*|digits?|days?|hours?)|2fa"
)
_KEYWORDS = frozenset(
    "true false none null nil undefined yes no on off string str text required optional"  # noqa: SIM905
    " include omit same-origin stdin prompt".split()
)
#: Letters with a vowel among them, and no long run of consonants.
_SPEAKABLE = r"(?i)[^aeiouy]{0,3}(?:[aeiouy][^aeiouy]{0,4})+|https?|html|json|xml|sql|ssl|tls"
_DOTTED_NAME = (
    r"[a-z_]+(?:[./](?:[A-Za-z_][a-z_]*|[A-Z]+\d+)(?:[A-Z][a-z]{1,}|[A-Z]{2,4}\b)*+)+|localhost:\d+"
)
_SECRET_WORD = r"pass|pwd|secret|token|key|hash|cred"
#: Numbers that manuals use: a repeated group, or a run along the keyboard.
_STOCK_NUMBER = r"(\d{1,4})\1+|(?:(\d)\2+)+|0?1234\d*|\d*4321?0?"
#: Words of a label, an error message or a description, which may also follow `password:`.
_MESSAGE_WORD = (
    r"\b(?:must|should|cannot|can't|not|no|please|enter|type|required?|optional|invalid|incorrect"
    r"|wrong|match\w*|too|least|char\w*|empty|blank|missing|unknown|user\w*|account|login|log|sign"
    r"|value|string|field|here|used?|same|see|ask|set|stored|spaces?|test\w*|some\w*|any\w*)\b"
)


class Secret(NamedTuple):
    name: str
    start: int
    end: int
    strength: Strength = "live"


def is_placeholder(value: str) -> bool:
    return "…" in value or "•" in value or bool(re.search(_PLACEHOLDER, value.lower()))


def has_context(text: str) -> bool:
    """Whether anything could stand beside a value. It can't in a bare id or path."""
    return any(map(text.__contains__, " =:>\t\n"))


@lru_cache(maxsize=1024)
def is_random(value: str) -> bool:
    """Whether it has a long stretch that a machine made, as opposed to words and numbers."""
    for stretch in re.findall(r"[A-Za-z0-9+]{12,}", value):
        if len(set(stretch)) < 7 or stretch.isdigit():
            continue
        if len(re.findall(r"\d+", re.sub(r"(?i)base64|sha\d+|utf8|u?int\d+", "", stretch))) >= 3:
            return True
        if re.fullmatch(r"(?:[A-Z][a-z]+)+", stretch) and len(
            re.findall("[A-Z]", stretch)
        ) * 3 <= len(stretch):
            continue  # short words, as in `IsNotSetAsThePath`
        words = re.findall(r"(?:Ed|X)(?:25519|448)|[A-Z]?[a-z]{3,}|[A-Z]{4,}|\d{4,}", stretch)
        spoken = [word for word in words if word[-1].isdigit() or re.fullmatch(_SPEAKABLE, word)]
        if sum(map(len, spoken)) < 0.5 * len(stretch):
            return True
    return False


def strength_of(value: str, kind: Kind, *, is_literal: bool) -> Strength | None:
    """Judge a value that stands where a credential would.

    `is_literal` says that it can't be an expression: it is quoted, or is part of a command or URL.
    """
    if len(value) < 3 or value.lower() in _KEYWORDS or is_placeholder(value):
        return None
    if (
        re.match(_VARIABLE, value)
        or not value.isprintable()
        or re.search(r"\D\|[A-Za-z-]{3}", value)
    ):
        return None
    if re.match(_LOCATION, value) and (
        re.match(r"[a-z+]+:|[~.]|/[a-z]+/", value) or _is_words(value)
    ):
        return None
    if re.fullmatch(UUID, value):
        return None if kind == "key" else "live"
    if re.fullmatch(_DOTTED_NAME, value):
        return None
    if len(value) >= 16 and " " not in value and is_random(value):
        return "live"
    if kind == "key" or _is_reference(value, is_literal=is_literal):
        return None
    if kind == "token":
        return _strength_of_token(value)
    return _strength_of_password(value, is_literal=is_literal)


def is_number_or_passphrase(value: str, *, is_quoted: bool) -> bool:
    """Whether a value that has no mix of letters and digits is a real password all the same.

    Such values are common, so ask only where nothing but a password belongs.
    """
    if is_placeholder(value):
        return False
    if value.isdigit():
        return len(value) >= 6 and not re.fullmatch(_STOCK_NUMBER, value)
    if not is_quoted or not re.fullmatch(r"[A-Za-z0-9][\w',!&-]*(?: [\w',!&-]+){2,11}", value):
        return False
    lowered = value.lower()
    is_stock = re.fullmatch(_STOCK_PASSWORD, lowered.replace(" ", ""))
    return value.isascii() and not (
        is_stock or re.search(rf"\b(?:{_SECRET_WORD})|{_MESSAGE_WORD}", lowered)
    )


def _is_words(value: str) -> bool:
    return not is_random(value.replace("/", "") if len(value) >= 32 and _is_mixed(value) else value)


def _is_mixed(value: str) -> bool:
    return value != value.lower() and value != value.upper()


def _is_reference(value: str, *, is_literal: bool) -> bool:
    """Whether a value is the name of a variable, an attribute or a file."""
    if re.fullmatch(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[\w-]+\.[a-z]{2,4}(?::\d+)?|--?[a-z-]+", value):
        return True
    if re.fullmatch(r"[&*!]?[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)+[!?]?", value):
        return not is_literal or not re.search(r"\d", value)
    is_name = re.fullmatch(r"[&*!]?[A-Za-z_]\w*[!?]?", value) and not is_literal
    return bool(is_name and re.search(rf"(?:{_SECRET_WORD}|^[a-z_]+_[a-z]+)\D*\d?$", value.lower()))


def _has_digit_and_letter(value: str) -> bool:
    rest = (
        value if is_random(value) else re.sub(rf"(?<![a-z0-9])(?:{_TECHNICAL})", "a", value.lower())
    )
    return bool(re.search(r"\d", rest) and re.search(r"[^\W\d_]", rest))


def _strength_of_token(value: str) -> Strength | None:
    if len(value) < 7 or " " in value or not _has_digit_and_letter(value):
        return None
    is_scrambled = len(re.findall(r"\d+", value)) >= 2 and _is_mixed(value)
    return "live" if len(value) >= 10 and is_scrambled else "weak"


def _strength_of_password(value: str, *, is_literal: bool) -> Strength | None:
    has_symbol = re.search(r"[^\W_][!@#%^&*+~$]+[^\W_]", value)
    is_hard = _has_digit_and_letter(value) or has_symbol or is_random(value)
    if " " in value or not (is_hard or is_literal):
        return None
    if re.fullmatch(_STOCK_PASSWORD, value.lower()):
        return "weak"
    is_passphrase = re.fullmatch(r"(?:[A-Za-z]{3,}-){3,}[A-Za-z]{3,}", value)
    if is_passphrase and not re.search(_SECRET_WORD, value.lower()):
        return "live"
    return "live" if is_hard and len(value) >= 8 else "weak"
