"""Find credentials by what stands around them: assignments, URLs, headers, commands and prose."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from kenning.model.records import NamedTuple
from kenning.text.secrets.tables import secrets_in_columns
from kenning.text.secrets.values import (
    Kind,
    Secret,
    Strength,
    has_context,
    is_number_or_passphrase,
    is_random,
    strength_of,
)
from kenning.text.skimming import Clues

#: Each pattern is compiled when it is first needed, since a hook needs few of them or none.
_compiled = cache(re.compile)

#: Only this much of a bare value is judged, which keeps the time linear. All of it is masked.
_JUDGED = 200
#: A value: in quotes, which JSON may have escaped, or else bare.
_VALUE = (
    r"""(?:\\?(?P<quote>["'`])(?P<quoted>[^\s"'`](?:(?!\\?(?P=quote))[^\n]){0,2000}+)\\?(?P=quote)"""
    r"""|(?:\\?["'`])?(?P<bare>(?:[^\s"'`,;()<>\[\]{}\\]|[,;(](?=[\w!@#%^&*]{1,12}(?:\s|$))){1,200}+))"""
)
_ARGUMENTS = r"[^\n|;]{0,300}?[ \t]"

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_NAME_CLUES = ("pass", "pw", "secret", "token", "key", "auth", "cred", "sig", "_pat", "psk", "sess")
_PASSWORD = (
    r"\w*(?:passw(?:ord|ort|d)|passphrase|passcode)s?"
    r"|(?:db|pg|ssh|store|key|require|user)?pass|pwd?"
)
_TOKEN = r"\w*(?:secret|token)|(?:api|access|secret|app)key|auth|credentials?|creds|pat|psk"
#: A key that follows one of these words is a credential.
_SECRET_KEYS = (
    "api access secret private encryption encrypt signing master account license auth app client"
    " shared storage subscription admin service session crypto cipher hmac jwt aes fernet deploy"
)
_PUBLIC_QUALIFIERS = (
    "public pub publishable primary foreign cache sort partition row object idempotency unique page"
    " next continuation sync cancel host gpg site project lookup hash dedupe routing index"
)
#: A name that ends in one of these says something about a credential, and doesn't hold it.
_ATTRIBUTES = (
    "id ids url uri endpoint file path dir name names hash hashed digest sha fingerprint length len"
    " size count type kind header field label prefix pattern regex env var ref arn version ttl user"
    " username email host port method mode provider policy error message stdin format algorithm at"
    " limit timeout expiry expires usage budget rate address domain salt checksum alias"
)
#: A name that can only hold a password, unlike `PASSWORD_ROUNDS` or the label `forgotPassword`.
_PASSWORD_NAME = (
    r"(?!.*(?:forgot|confirm|reset|show|hide|wrong|invalid|change|enter|repeat|label|err|m[ia][nx]_))"
    r".*(?:passw(?:or)?d|passphrase|passcode|pwd|[_-]pw|(?:_|db|pg|ssh)pass)"
    r"(?:_(?:prod|production|staging|dev|test))?"
)
#: A cookie whose name says that it signs someone in.
_SESSION_COOKIE = (
    r"""(?<![\w.-])(?=[\w.-]{0,40}(?:sess|sid\b|auth|token|jwt|remember|login))[\w.-]{1,60}+"""
    r"""=(?P<bare>[\w.~+/=%:|-]{8,}+)"""
)
#: What may come between a name and its value: an operator, a closing tag, YAML's `value:`, a
#: second argument, a table's bar, or only space.
_LINK = (
    r"""(?:\\?["'`])?\]?\*{0,2}(?:(?:: ?[\w&.\[\]]{1,20} (?==))?"""
    r"[ \t]*(?P<operator>:=|=>|\?=|=(?!=)|:(?!:))\*{0,2}[ \t]*"
    r"""|(?P<tag>>)|(?P<field>,?\s+"?value"?[:=] ?)|(?<=["']),[ \t]*(?=["'])"""
    r"""|[ \t]*\|[ \t]*|(?P<space>[ \t]+))"""
)
_ASSIGNMENT = rf"(?P<rest>[\w-]{{1,60}}+){_LINK}{_VALUE}"

_NOUN = r"(?:pass(?:wor[dt]|phrase|code|wd)|pwd?|secret|token|key|cred(?:ential)?s?)\b"
_QUALIFIED = r"(?: (?:for|of|to|on|in|at|i|we|you)(?: [^\s,;]{1,60}){1,7}?)?"
_VERB = (
    r"(?: (?:is|was|are|should be|will be|has been|to)|'s|:| =| -| ->)"
    r"(?: (?:now|still|just|currently|always|set to|changed to|reset to|rotated to))?"
    r":?\s{1,3}\*{0,2}"
)
_STATED = rf"{_QUALIFIED}{_VERB}(?:\w+ / )?{_VALUE}"
_UNIT = r" (?:bytes|bits|char|digits|sec|ms\b|milli|min|hours|days|rounds|iter|times)"
#: What a sentence may say of a password, as opposed to giving it.
_PREDICATE = (
    r"\w+(?:ed|ing|ly|ble|al|ive|ent|ant|less|ory|ous|ate|ic)|\w*(?:valid|correct|secure|known|set)"
    r"|wrong|right|empty|blank|fine|good|weak|strong|short|long|stale|there|here|gone|safe|unique"
    r"|random|hidden|shown|written|given|taken|broken|forgotten|necessary|ready|plaintext|elsewhere"
    r"|default|secret|public|login|continue|proceed|access|nothing|enough|simple|below|above|again"
)


class _Rule(NamedTuple):
    name: str
    #: The pattern is tried only where one of these starts. Both are matched in lower case.
    clues: tuple[str, ...]
    pattern: str
    kind: Kind = "password"
    #: The flag that gives the password. Its case matters: `-P` is often the port.
    flag: str = ""
    #: Other things stand in the same place, so only a live-looking value counts.
    is_doubtful: bool = False


def _command(programs: tuple[str, ...], flag: str, after: str = r"[ =]?") -> _Rule:
    pattern = (
        rf"\w[\w-]*(?:\.exe|\.sh)?(?=[ \t]){_ARGUMENTS}(?P<flag>{flag.lower()}){after}(?!-){_VALUE}"
    )
    return _Rule("a password in a command", programs, pattern, flag=flag)


_RULES = (
    _Rule(
        "a password in a URL",
        ("://",),
        r"""://[^\s:/@"']{0,100}:(?P<bare>(?!\d+[/?#,])(?![^@]{0,200}%20)[^\s/"]{3,200})@(?=[\w\[$<{])""",
    ),
    _Rule("a token in a URL", ("://",), r"(?<!ssh)://(?P<bare>[\w-]{20,200})@\w", "key"),
    _Rule(
        "an authorization header",
        ("authorization",),
        r"""authorization\\?["']?\]?[ \t]*[:=,][ \t]*\\?["'`]?(?:[a-z-]{3,12} (?:token=)?)?"""
        r"(?P<bare>[\w.~+/=:|-]{8,200}+)",
        "token",
    ),
    _Rule(
        "an authorization header", ("bearer ",), r"bearer (?P<bare>[\w.~+/=|-]{12,200}+)", "token"
    ),
    _command(("sshpass", "mongo", "login ", "ipmitool", "unrar", "7z"), "-p"),
    _command(("mysql", "mariadb"), "-p", after=""),
    _command(("sqlcmd", "bcp ", "zip ", "unzip", "mosquitto_", "ipmitool"), "-P"),
    _command(("redis-cli", "valkey-cli"), "-a", after=" "),
    _command(("ldap",), "-w", after=" "),
    _command(("openssl",), "-k", after=" "),
    _command(("ssh-keygen",), "-N", after=" "),
    _command(("curl", "http "), "-u|--user|--proxy-user|--auth", r"""[ =]?["']?[^\s:]{1,100}:"""),
    _command(("smbclient",), "-U", after=r" ?[^\s%]{1,100}%"),
    _command(("htpasswd",), r"-\w*b\w*", after=r" (?:\S+ ){1,2}(?=\S+(?:\s*$|\s*\n| &))"),
    _command(("gh secret",), "-b|--body", after="[ =]"),
    _command(("nuget",), "-k|-sk|setapikey|setApiKey", after=" "),
    _command(("steamcmd",), r"\+login", after=r" [^\s+]+ (?!\+)"),
    _Rule(
        "a password in a command",
        ("net use",),
        r"(?<!\w)net use(?:r [^\s/]+|(?: [a-z*]:?)? \"?\\\\\S+)(?: /\S+){0,4} (?!/)"
        rf"{_VALUE}(?= /|[ \t]*(?:[\r\n`&]|$))",
    ),
    _Rule(
        "a password in a command",
        ("sqlplus", "sqlldr", "sqlcl", "expdp", "impdp", "rman "),
        r"""(?<!\w)\w+(?:\.exe)?(?: -\w+| target){0,3} (?:userid=)?["']?[\w$#]{1,60}/\\?"?"""
        r"""(?P<bare>[^\s@"'`\\/]{3,200}+)(?=\\?"?@| as sys|[ \t]*(?:[\r\n`]|$))""",
    ),
    _Rule(
        "a password in a command",
        ("echo ", "printf "),
        rf"\w+ (?:-n )?{_VALUE} ?\|[^\n|]{{0,200}}"
        r"(?:--password-stdin|sudo -s|chpasswd|--with-token)",
    ),
    _Rule(
        "a password beside a user's name",
        ("auth", "login(", "credential"),
        rf"""\w+ ?=? ?\(["'][^"'\n]{{1,60}}["'], ?(?=["']){_VALUE}\)""",
        is_doubtful=True,
    ),
    _Rule(
        "a password beside a user's name",
        ("log in", "login", "sign in", "logged in"),
        rf"[a-z ]{{5,9}}(?: \S+){{0,4}}? "
        rf"(?:as \S+ (?:with|using|/)|with \S+ (?:/|and)|\S+ /) {_VALUE}",
        is_doubtful=True,
    ),
    _Rule(
        "a password in a connection string",
        (":5432:",),
        r":5432:[\w*-]+:[\w*.-]+:(?P<bare>\S+)",
    ),
    _Rule(
        "a password in SQL",
        ("identified ", "password '"),
        rf"""(?:identified (?:with \w+ )?by|password) (?=\\?["']){_VALUE}""",
    ),
)
#: What follows `user:password` in the connection strings of Go's MySQL driver.
_GO_ADDRESSES = ("@tcp(", "@unix(")
#: No secret is found by its context in a text that, in lower case, has none of these.
CONTEXT_CLUES = {"cookie", *_NAME_CLUES, *_GO_ADDRESSES}.union(*(rule.clues for rule in _RULES))
_CLUES = Clues(CONTEXT_CLUES)


def secrets_in_context(text: str, lowered: str) -> Iterator[Secret]:
    """Find secrets by their context. `lowered` is `text` in lower case, at the same offsets."""
    for secret in _openings(text, lowered):
        if secret.end - secret.start >= _JUDGED:
            rest = _compiled(r"[\w.~+/=%-]{0,8000}").match(text, secret.end)
            secret = secret._replace(end=rest.end() if rest else secret.end)
        yield secret


def _openings(text: str, lowered: str) -> Iterator[Secret]:
    if not has_context(text):
        return
    if not (clues := _CLUES.within(lowered)):
        return
    names = list(_positions(lowered, clues.intersection(_NAME_CLUES)))
    if "\n" in text:
        yield from secrets_in_columns(text, names, _kind_of)
    for position in names:
        if secret := _named(text, lowered, position):
            yield secret
        yield from _in_prose(text, lowered, position)
    for position in _positions(lowered, clues.intersection(_GO_ADDRESSES)):
        start = max(0, position - 200)
        match = _compiled(r"\w:([^\s:\"'`]+)$").search(text, start, position)
        if match and (strength := strength_of(match[1], "password", is_literal=True)):
            yield Secret("a password in a connection string", *match.span(1), strength)
    for position in _positions(lowered, clues & {"cookie"}):
        yield from _in_cookies(text, lowered, position)
    for rule in _RULES:
        if clues.isdisjoint(rule.clues):
            continue
        for position in _positions(lowered, rule.clues):
            if rule.flag and lowered[position - 1 : position].isalnum():
                continue
            match = _compiled(rule.pattern).match(lowered, position)
            if not match or (
                rule.flag and not re.fullmatch(rule.flag, _group(text, match, "flag"))
            ):
                continue
            start, end = _value_span(match)
            strength = strength_of(text[start:end], rule.kind, is_literal=True)
            if rule.kind == "password" and is_number_or_passphrase(text[start:end], is_quoted=True):
                strength = "live"
            if strength == "live" or (strength and not rule.is_doubtful):
                yield Secret(rule.name, start, end, strength)


def _in_cookies(text: str, lowered: str, position: int) -> Iterator[Secret]:
    """Find session cookies in a `Cookie` or `Set-Cookie` header, or after `--cookie`."""
    header = _compiled(r"""cookie\\?["']?\]?(?: ?[:=,]| (?=["']))[^\n]{1,2000}""")
    if found := header.match(lowered, position):
        for cookie in _compiled(_SESSION_COOKIE).finditer(lowered, *found.span()):
            if strength := strength_of(_group(text, cookie, "bare"), "token", is_literal=True):
                yield Secret("a session cookie", *cookie.span("bare"), strength)


def _positions(text: str, clues: Iterable[str]) -> Iterator[int]:
    for clue in clues:
        position = text.find(clue)
        while position >= 0:
            yield position
            position = text.find(clue, position + 1)


def _group(text: str, match: re.Match[str], name: str) -> str:
    return text[match.start(name) : match.end(name)]


def _value_span(match: re.Match[str]) -> tuple[int, int]:
    return match.span("bare" if match["bare"] else "quoted")


def _named(text: str, lowered: str, position: int) -> Secret | None:
    """Find the value that follows a name such as `DB_PASS`, `"apiKey"` or `--client-secret`."""
    match = _compiled(_ASSIGNMENT).match(lowered, position)
    if match is None:
        return None
    start, end = _value_span(match)
    before = text[max(0, position - 60) : position]
    first = position - (len(before) - len(before.rstrip(_NAME_CHARACTERS)))
    name = text[first : match.end("rest")]
    if end - start < 3 or not (kind := _kind_of(name)):
        return None
    is_query = text[first - 1 : first] in ("?", "&")
    if is_query:
        end = start + len(text[start:end].partition("&")[0])
    if match["bare"]:
        if text[end : end + 1] in ("(", "[", "{") or (match["tag"] and text[end : end + 2] != "</"):
            return None
        end = start + len(text[start:end].rstrip(".:"))
    if strength := _strength_after_name(name, kind, text[start:end], match, is_query):
        return Secret("a password" if kind == "password" else "a key", start, end, strength)
    return None


def _strength_after_name(
    name: str, kind: Kind, value: str, match: re.Match[str], is_query: bool
) -> Strength | None:
    is_flag = name.startswith("-") and bool(match["space"] or match["operator"])
    is_tight = match["operator"] == "=" and match.end("operator") >= _value_span(match)[0] - 2
    is_variable = is_tight and name.isupper() and match.end("rest") == match.start("operator")
    is_connection = is_tight and match.string[match.end("rest") - len(name) - 1] == ";"
    is_shell = is_flag or is_variable or is_connection or is_query
    is_assigned = bool(match["operator"] or match["tag"] or match["field"])
    if kind == "key" and not is_variable and re.fullmatch("[0-9a-f-]+", value):
        return None  # a digest
    if (is_assigned or is_flag) and re.fullmatch(_PASSWORD_NAME, name.lower()):
        is_label = not (is_shell or name.isupper()) and re.fullmatch(r"[A-Z]\D*", value)
        if is_number_or_passphrase(value, is_quoted=bool(match["quoted"]) and not is_label):
            return "live"
    if kind == "token" and "secret" in name.lower() and is_assigned:
        kind = "password" if is_shell or re.search(r"[!@#%^&*]|\d", value) else kind
    strength = strength_of(
        value, kind, is_literal=is_shell or bool(match["quoted"] or match["tag"])
    )
    if not is_assigned and not is_flag:
        # Only space or a comma ties the two, so the value has to speak for itself.
        is_loose = name.lower() in ("pass", "auth", "pat", "sig") or kind == "key"
        is_digest = kind != "password" and re.fullmatch("[0-9a-f-]+", value) and name.isalpha()
        is_plain = re.fullmatch(r"[a-z0-9]+(?:[-/][a-z0-9]+)+", value)
        return None if is_loose or is_digest or is_plain or strength != "live" else strength
    if name.lower() in ("pass", "auth") and not is_shell and not match["quoted"]:
        return strength if strength == "live" else None
    if strength is None and is_shell and kind != "key":
        # A shell's variable holds text, so even plain words are a credential there.
        is_text = len(value) >= 6 and not value.isdigit()
        words = value.replace(" ", "_")
        return "weak" if is_text and strength_of(words, "password", is_literal=True) else None
    return strength


@lru_cache(maxsize=4096)
def _kind_of(name: str) -> Kind | None:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if not words or words[-1] in _ATTRIBUTES.split() or words[0] == "no":
        return None
    # A word or two may follow, as in `SECRET_KEY_BASE` or `DB_PASSWORD_STAGING`.
    candidates = range(len(words) - 1, max(-1, len(words) - 4), -1)
    for position in candidates:
        word, earlier = words[position], words[position - 1] if position else ""
        is_last = position == len(words) - 1
        if earlier in _PUBLIC_QUALIFIERS.split() and word in ("key", "token"):
            return None
        if re.fullmatch(_PASSWORD, word):
            return "password" if is_last or name.isupper() else "key"
        if re.fullmatch(_TOKEN, word) or (word == "key" and earlier in _SECRET_KEYS.split()):
            return "token" if is_last or name.isupper() else "key"
        if is_last and word in ("key", "sig", "signature", "sessionid", "phpsessid", "jsessionid"):
            return "key"
    return None


def _in_prose(text: str, lowered: str, position: int) -> Iterator[Secret]:
    """`The password for the staging db is X`, and `use X as the password`."""
    previous = lowered[position - 1 : position]
    if previous.isalnum() or previous in ("_", "-"):
        return
    if not (noun := _compiled(_NOUN).match(lowered, position)):
        return
    before = lowered[max(0, position - 120) : position]
    if not (kind := _kind_in_prose(noun[0], before)):
        return
    for start, end, is_quoted in _values_in_prose(lowered, noun, before):
        if not is_quoted:
            end = start + len(text[start:end].rstrip(".,:?*"))
        value = text[start:end]
        if noun[0].startswith("cred"):  # `user:password`
            start = end - len(value := re.split(r"[:/]", value, maxsplit=1)[-1])
        if kind == "key" and re.fullmatch("[0-9a-f-]+", value):
            continue
        ends_clause = not lowered[end : end + 2].strip(".,; \n") or lowered[end] == "\n"
        is_word = ends_clause and len(value) >= 6 and not re.fullmatch(_PREDICATE, value.lower())
        is_word = is_word and noun[0].startswith("pass") and lowered[start - 4 : start] == " is "
        is_literal = noun[0].startswith("p") and (is_quoted or is_word or value.count("-") >= 3)
        strength = strength_of(value, kind, is_literal=is_literal)
        is_password = re.fullmatch(r"pass(?:w\w+|phrase|code)|pwd?", noun[0])
        is_amount = re.match(_UNIT, lowered[end : end + 12])
        in_quotes = is_quoted and lowered[start - 3 : start - 1] not in (": ", "= ")
        if is_password and not is_amount and is_number_or_passphrase(value, is_quoted=in_quotes):
            strength = "live"
        if strength == "live" or (strength and (kind == "password" or is_random(value))):
            yield Secret("a password" if kind == "password" else "a key", start, end, strength)


def _kind_in_prose(noun: str, before: str) -> Kind | None:
    earlier = before.split()[-1] if before.strip() else ""
    if noun in ("key", "token") and earlier in _PUBLIC_QUALIFIERS.split():
        return None
    if noun == "key":
        return "token" if earlier in _SECRET_KEYS.split() else "key"
    return "token" if noun in ("token", "secret") else "password"


def _values_in_prose(
    lowered: str, noun: re.Match[str], before: str
) -> Iterator[tuple[int, int, bool]]:
    """The places that a sentence about this noun may give its value in, and if each is quoted."""
    following = _compiled(_STATED).match(lowered, noun.end())
    if following and lowered[following.end() : following.end() + 1] not in ("(", "["):
        yield *_value_span(following), bool(following["quoted"])
    if (" as " in before[-40:] or " is " in before[-40:]) and (
        leading := re.search(
            rf"(?<!\S){_VALUE} (?:as|is) (?:the|my|our|its) (?:\w+ ){{0,3}}$", before
        )
    ):
        start, end = _value_span(leading)
        offset = noun.start() - len(before)
        yield offset + start, offset + end, bool(leading["quoted"])
