"""Recognise credentials, so that none is stored."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from kenning.model.records import NamedTuple

MASK = "[secret]"
#: A context window's handle: the digits of the window's id, and then the secret.
HANDLE = r"kwh_([0-9a-f]{12})_[0-9a-f]{32}"
#: What a client presents to a server.
TOKEN = r"knt_[0-9a-f]{48}"

_KEY_FILES = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_KEY_SUFFIXES = (".key", ".p12", ".pfx")
_ENV_TEMPLATES = (".example", ".sample", ".template")


class _Shape(NamedTuple):
    name: str
    #: Text that every match holds. Looking for it is far quicker than running the pattern.
    clues: tuple[str, ...]
    #: The secret is the group named `secret`, or else the whole match.
    pattern: str


_START = r"(?<![A-Za-z0-9])"
_NAMES = "(?:passw(?:or)?d|secret|token|(?:api|access|secret|private)[_-]?key)"
_VALUE = r"""[^\s"'`,;()<>\[\]{}$]"""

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

#: Shapes that documentation is full of. Masking one in a conversation costs little, whereas
#: refusing every manual with an example password would cost a lot.
_LIKELY = (
    _Shape("a signed token", ("eyJ",), _START + r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}"),
    _Shape("a password in a URL", ("://",), r"://[^\s:/@]{0,100}:(?P<secret>[^\s/@]{3,200})@"),
    _Shape(
        "a password in a command",
        ("curl ", "mysql"),
        r"""(?:curl [^\n]{0,300}?(?<= )(?:-u|--user) ["']?[^\s:]{1,100}:"""
        rf"""|mysql\w* [^\n]{{0,300}}?(?<= )-p["']?)(?P<secret>{_VALUE}{{3,}}+)""",
    ),
    _Shape(
        "an authorization header",
        ("earer ", "Basic "),
        r"(?:[Bb]earer|: Basic) (?P<secret>(?=[\w.~+/=-]*[0-9=])[\w.~+/=-]{16,})",
    ),
    _Shape(
        "an assigned secret",
        ("assw", "ASSW", "ecret", "ECRET", "oken", "OKEN", "key", "Key", "KEY"),
        rf"""(?i:{_NAMES}(?:_key)?(?:_base)?)["']?(?:[ \t]*[:=][ \t]*| is )["']?"""
        rf"(?P<secret>(?={_VALUE}{{0,200}}[0-9])(?![0-9_.]+\b){_VALUE}{{7,}}+)(?![(\[])",
    ),
    _Shape(
        "a secret in the environment or a flag",
        ("ASSW", "ECRET", "OKEN", "KEY", "--"),
        rf"""(?:{_NAMES.upper()}=|--(?:password|token|api-key)[ =])["']?"""
        rf"(?P<secret>(?!-){_VALUE}{{6,}}+)(?![(\[])",
    ),
)

_SHAPES = _CERTAIN + _LIKELY


class Secret(NamedTuple):
    name: str
    start: int
    end: int


@cache
def _clue_finder() -> Callable[[bytes], list[int] | None]:
    """In one pass over a text, it gives the numbers of the shapes whose clues are there."""
    import re2

    clues = re2.Set.SearchSet()
    for shape in _SHAPES:
        clues.Add("|".join(map(re2.escape, shape.clues)))
    clues.Compile()
    return clues.Match  # type: ignore[no-any-return]


def _clues_in(text: str) -> list[int]:
    return _clue_finder()(text.encode(errors="replace")) or []


def _find(text: str, clues: list[int], shapes: tuple[_Shape, ...]) -> Iterator[Secret]:
    for number in sorted(clues):
        if (shape := _SHAPES[number]) in shapes:
            for match in re.finditer(shape.pattern, text):
                yield Secret(shape.name, *match.span(match.lastgroup or 0))


def secrets_in(text: str) -> Iterator[Secret]:
    return _find(text, _clues_in(text), _CERTAIN)


def describe_secret(text: str, known: str = "") -> str | None:
    """Say what credential `text` holds that `known` doesn't, and where, without repeating it."""
    for secret in secrets_in(text):
        if text[secret.start : secret.end] not in known:
            line = text.count("\n", 0, secret.start) + 1
            return f"{secret.name} on line {line}"
    return None


def describe_secret_file(name: str) -> str | None:
    """Say why a file of this name is taken to hold credentials."""
    name = name.lower()
    if name == ".env" or (name.startswith(".env.") and not name.endswith(_ENV_TEMPLATES)):
        return "it is an environment file"
    if name in _KEY_FILES or name.endswith(_KEY_SUFFIXES):
        return "it is a key file"
    return None


def mask_secrets(text: str) -> str:
    if not (clues := _clues_in(text)):
        return text
    pieces = []
    position = 0
    for secret in sorted(_find(text, clues, _SHAPES), key=lambda secret: secret.start):
        if secret.start >= position:
            pieces += [text[position : secret.start], MASK]
        position = max(position, secret.end)
    return "".join(pieces) + text[position:]
