"""Find credentials that have a shape of their own, whatever stands around them."""

import re
from collections.abc import Iterator
from functools import cache

from kenning.model.records import NamedTuple
from kenning.text.secrets.screening import Prefilter, any_of
from kenning.text.secrets.values import UUID, Secret, is_placeholder, is_random
from kenning.text.skimming import Clues

#: A context window's handle: the digits of the window's id, and then the secret.
HANDLE = r"kwh_([0-9a-f]{12})_[0-9a-f]{32}"
#: What a client presents to a server.
TOKEN = r"knt_[0-9a-f]{48}"

_START = r"(?<![A-Za-z0-9])"


class _Shape(NamedTuple):
    name: str
    #: Text that every match holds. Looking for it is far quicker than running the pattern.
    clues: tuple[str, ...]
    #: The secret is the group named `secret`, or else the whole match.
    pattern: str


#: Shapes that are hardly ever anything else. A file that holds one is not stored.
_CERTAIN = (
    _Shape(
        "a private key",
        ("PRIVATE KEY",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?s:.{0,20000}?)-----END [A-Z ]{0,40}-----|(?:(?:\s|\\n)+[A-Za-z0-9+/=]{16,})*)",
    ),
    _Shape("an AWS access key", ("AKIA", "ASIA"), _START + r"A[KS]IA[A-Z0-9]{16,}"),
    _Shape(
        "an AWS secret key",
        ("secret_access_key", "SECRET_ACCESS_KEY"),
        r"""(?i:secret_access_key)["']?\s*[:=]\s*["']?(?P<secret>[A-Za-z0-9/+]{40})""",
    ),
    _Shape(
        "a GitHub token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
        _START + r"(?:gh[pousr]_[A-Za-z0-9_]{16,}|github_pat_[A-Za-z0-9_]{13,})",
    ),
    _Shape("a window's handle", ("kwh_",), HANDLE),
    _Shape("a kenning token", ("knt_",), TOKEN),
    _Shape("a GitLab token", ("glpat-",), _START + r"glpat-[\w-]{20,}"),
    _Shape(
        "a model API key",
        ("sk-",),
        _START + r"sk-(?:proj-[\w-]{16,}|(?:ant|or|svcacct)-[\w-]{24,}|[A-Za-z0-9]{32,})",
    ),
    _Shape("a Slack token", ("xox",), _START + r"xox[abeprs]-[\w-]{19,}"),
    _Shape("a Stripe key", ("k_live_",), _START + r"[sr]k_live_[A-Za-z0-9]{16,}"),
    _Shape("a Google API key", ("AIza",), _START + r"AIza[\w-]{35}"),
    _Shape("an npm token", ("npm_",), _START + r"npm_[A-Za-z0-9]{36}"),
    _Shape("a PyPI token", ("pypi-AgE",), r"pypi-AgE[\w-]{40,}"),
    _Shape("a Hugging Face token", ("hf_",), _START + r"hf_[A-Za-z0-9]{34,}"),
)
_CERTAIN_CLUES = [clue for shape in _CERTAIN for clue in shape.clues]
_CLUES = Clues(_CERTAIN_CLUES)
_SCREEN = Prefilter(lambda: any_of(_CERTAIN_CLUES))

#: The library's detectors that go by context, which `context.py` covers, or match any key's header.
_UNUSED_DETECTORS = (
    "BasicAuthDetector",
    "PrivateKeyDetector",
    "AzureStorageKeyDetector",
    "CloudantDetector",
    "IbmCloudIamDetector",
    "IbmCosHmacDetector",
    "SoftlayerDetector",
)
_SHORTEST_RUN = 20
#: Turns each character that a token may hold into `a`, and any other into a space.
_RUNS = bytes(97 if chr(code).isalnum() or chr(code) in "_-" else 32 for code in range(128)) * 2
#: How far from a random run the rest of its token, or a provider's name, may stand.
_REACH = 200
#: The prefixes of digests, public keys and the ids of messages and objects.
_PUBLIC_PREFIX = (
    r"(?:sha\d*|md5|blake\w*|h1|pk|pub|phc|id|uid|cs|msg|req|resp|rs|fc|ctc|call|toolu|srvtoolu|ses"
    r"|session|prt|run|step|thread|chatcmpl|cmpl|file|asst|evt|acct|org|user|trace|span|job|task|tx"
    r"|page|fact|span|ref|build|chunk|index|main|tmp|cache|commit)[_.-]"
)
#: Long runs that are no token: names, UUIDs, digests and ids.
_HARMLESS = (
    r"(?:[A-Za-z]{1,23}(?:[_-]+[A-Za-z]{1,15})*"
    rf"|(?:[a-z0-9_-]*-)?{UUID}|(?<!hook/)[0-9a-f]+)(?![\w-])|(?:sha\d+-|h1:)[\w+/=]+|{_PUBLIC_PREFIX}"
)
#: Most providers put a short name before a long random string. Hexadecimal digits are usually a
#: digest, so there the name has to speak of a credential.
_PREFIXED = (
    r"(?<![\w+/-])(?:(?:[A-Za-z][a-z0-9]{1,9}[_-]|(?:hv[sbr]|dp\.[a-z]{2}|ya29)\.)"
    r"(?=[\w-]*[a-z])(?=[\w-]*[A-Z])(?=[\w-]{32})[\w-]*[A-Za-z0-9]{16}[\w-]*={0,2}"
    r"|(?:(?:[a-z]{0,8}(?:pat|key|api|token|secret)|sk|sbp|shp[a-z]{2}|do[opr]|PMAK|rubygems|pul"
    r"|lsv2_[a-z]{2}|xkeysib)[_-](?:v\d[_-]|live[_-])?|dapi)(?=[0-9a-f_-]{32})[0-9a-f]{24}[\w-]*"
    r"|AGE-SECRET-KEY-1[A-Z0-9]{58}|ATATT[\w=-]{60,})"
)
#: Where a URL's path, or a number before it, shows what a random string is for.
_PLACED = (
    r"(?:(?:/\w*[Hh]ooks?\w*|//hooks\.[\w.]+)/(?:[\w@.-]+/){0,5}"
    r"|(?<![\d:])\d{8,10}:(?=[\w-]{35}))"
    r"(?P<secret>[\w-]{20,})(?![\w.-]*/\w+\.|\.\w)"
)


def token_signs() -> str:
    """A pattern that matches in every text that has a certain or a likely token."""
    return f"{any_of(_CERTAIN_CLUES)}|[A-Za-z0-9_-]{{{_SHORTEST_RUN}}}"


def certain_tokens(text: str) -> Iterator[Secret]:
    if not (_SCREEN.lets_through(text) and (clues := _CLUES.within(text))):
        return
    for shape in _CERTAIN:
        if not clues.isdisjoint(shape.clues):
            for match in re.finditer(shape.pattern, text):
                yield Secret(shape.name, *match.span(match.lastgroup or 0))


def likely_tokens(text: str, ascii_text: bytes) -> Iterator[Secret]:
    """Find providers' tokens. `ascii_text` is the text with one byte for each character."""
    for start, end in _around_random_runs(text, ascii_text):
        for name, pattern in _provider_patterns():
            for match in pattern.finditer(text, start, end):
                if secret := _providers_secret(name, match):
                    yield secret
        for match in re.compile(_PREFIXED).finditer(text, start, end):
            if _is_opaque(match[0]) and not re.match(_PUBLIC_PREFIX, match[0]):
                yield Secret("an API key", *match.span())
        for match in re.compile(_PLACED).finditer(text, start, end):
            if _is_opaque(match["secret"]) and not re.fullmatch(UUID, match["secret"]):
                yield Secret("a webhook's or bot's token", *match.span("secret"))


def _is_uuid(run: str) -> bool:
    return [*map(len, run.split("-"))] == [8, 4, 4, 4, 12] and not run.strip("0123456789abcdef-")


def _is_opaque(value: str) -> bool:
    return is_random(value) and not is_placeholder(value)


def _around_random_runs(text: str, ascii_text: bytes) -> list[tuple[int, int]]:
    """The stretches that could hold a token. A text without any never loads the library."""
    runs = ascii_text.translate(_RUNS) + b" "
    stretches: list[tuple[int, int]] = []
    end = 0
    while (start := runs.find(b"a" * _SHORTEST_RUN, end)) >= 0:
        end = runs.find(b" ", start)
        run = text[start:end]
        if _is_uuid(run) and not text[end : end + 1].isalnum():
            continue  # every transcript's name has one, and the pattern below is slow to compile
        if harmless := re.compile(_HARMLESS).match(text, start):
            end = max(end, harmless.end())
            continue
        if not is_random(run) or not re.search(r"[A-Za-z0-9]{20}|(?=.*[A-Z]).*\d", run):
            continue
        first = max(0, start - _REACH)
        if stretches and first <= stretches[-1][1]:
            first = stretches.pop()[0]
        last = runs.find(b" ", min(end + _REACH, len(text)))
        stretches.append((first, last))
    return stretches


@cache
def _provider_patterns() -> list[tuple[str, re.Pattern[str]]]:
    """Load detect-secrets' patterns. Its code, which can call providers, is never run."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    return [
        (f"a credential ({name})", pattern)
        for name, detector in get_mapping_from_secret_type_to_class().items()
        if detector.__name__ not in _UNUSED_DETECTORS
        for pattern in getattr(detector, "denylist", ())
    ]


def _providers_secret(name: str, match: re.Match[str]) -> Secret | None:
    """Trim a match to its token. The library reports lines, so its patterns are loose."""
    text = match.string
    groups = [number for number in range(1, match.re.groups + 1) if len(match[number] or "") >= 16]
    start, end = match.span(groups[-1] if groups else 0)
    token = re.compile(r"\w\S*[\w=]|\w").search(text, start, end)
    if (
        token is None
        or text[token.start() - 1 : token.start()].isalnum()
        or not _is_opaque(token[0])
    ):
        return None
    rest = re.compile(r"[\w-]*").match(text, token.end())
    return Secret(name, token.start(), rest.end() if rest else token.end())
