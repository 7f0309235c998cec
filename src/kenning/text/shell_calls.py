"""Split a shell line into the programs that it calls, so that two runs can be compared.

Any line gives a best guess, cheaply. The gate has its own parser, which refuses to guess.
"""

import re
from functools import lru_cache
from itertools import takewhile

from kenning.model.records import NamedTuple

_LONGEST_LINE = 2000
_LONGEST_NAME = 3
_TOKEN = re.compile(
    r"""(?P<end><<)|(?P<operator>&&|\|\||\|&?|[;\n()]|&(?!>))"""
    r"""|(?P<redirection>[\d&]?(?:>&[\d-]|[<>]+ *[^\s;&|()]*))"""
    r"""|(?P<word>(?:"(?:\\.|[^"\\])*"?|'[^']*'?|\$\([^)]*\)?|\\.|[^\s;&|<>()"'])+)""",
    re.DOTALL,
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SUBCOMMAND = re.compile(r"[A-Za-z][\w:-]*")
#: `===`, `--include=*.py` and `items?page=2`. A pattern for files is meant to be expanded.
_UNQUOTED = re.compile(
    r"""(?P<equals>==[^'"\\]*)|(?P<pattern>--[\w-]+=[^'"\\$]*\*[^'"\\]*)"""
    r"""|(?P<query>[^'"\\$]+\?\w+=[^'"\\]*)"""
)
_KEYWORDS = ("!", "{", "}", "do", "done", "else", "fi", "if", "then", "time", "until", "while")
#: These change how the rest of the line runs.
_SETTERS = ("cd", "pushd", "source", ".", "export", "unset", "nvm", "conda")
#: A pipe into one of these hides a call's status, but still shows how it ended.
_VIEWERS = ("cat", "head", "tail", "tee")
_LOOKERS = (
    *("cat", "echo", "find", "grep", "head", "ls", "nl", "printf", "pwd", "rg", "sleep", "sort"),
    *("tail", "tee", "tree", "true", "wc", "which"),
    *("sed -n", "git diff", "git log", "git show", "git status"),
)


class ShellCall(NamedTuple):
    #: The program and its arguments, without quotes, and without the values of `--name=value`.
    words: tuple[str, ...]
    #: What was set for it, such as `CI=` or `cd web`.
    settings: tuple[str, ...]
    #: As it was written, with those settings but no redirections.
    text: str
    #: If the line succeeded, this ran, and either its status or its output was seen.
    is_checked: bool
    #: Its words that zsh expands, though they were meant as they stand. Each comes after its kind.
    unquoted: tuple[tuple[str, str], ...] = ()

    @property
    def name(self) -> tuple[str, ...]:
        """The program with its subcommands, as in `npm run test`."""
        return self.words[0], *takewhile(_SUBCOMMAND.fullmatch, self.words[1:_LONGEST_NAME])

    @property
    def details(self) -> frozenset[str]:
        """All that tells it from other calls of that name."""
        return frozenset(self.words[len(self.name) :] + self.settings)

    @property
    def only_looks(self) -> bool:
        return self.words[0] in _LOOKERS or " ".join(self.words[:2]) in _LOOKERS

    def has(self, word: str) -> bool:
        """Whether a word is among its arguments or settings. `-oP` has `-P`."""
        if word in self.words or word in self.settings or word in dict(self.unquoted):
            return True
        if len(word) != 2 or word[0] != "-":
            return False
        return any(own[0] == "-" and own[1:].isalpha() and word[1] in own for own in self.words)


class _Part(NamedTuple):
    words: list[str]
    drops_errors: bool
    #: The operator that follows it.
    then: str


@lru_cache(maxsize=2048)
def calls_in(line: str) -> tuple[ShellCall, ...]:
    """List a line's calls, up to any here-document."""
    parts = _parts(line)
    calls = []
    settings: tuple[str, ...] = ()
    written: list[str] = []
    for position, part in enumerate(parts):
        assigned = [word.partition("=")[0] + "=" for word in takewhile(_ASSIGNMENT.match, part[0])]
        words = tuple(map(_bare, part.words[len(assigned) :]))
        if not words or words[0] in _SETTERS:
            target = "".join(words[-1:]).partition("=")[0].rstrip("/").rpartition("/")[2]
            settings += (f"{words[0]} {target}",) if words else tuple(assigned)
            written.append(" ".join(part.words))
        else:
            text = " && ".join([*written, " ".join(part.words)])
            arguments = part.words if words[0] != "[[" else []
            slips = filter(None, map(_UNQUOTED.fullmatch, arguments))
            unquoted = tuple((f"unquoted {slip.lastgroup}", slip[0]) for slip in slips)
            is_checked = _is_checked(parts, position)
            calls.append(ShellCall(words, (*settings, *assigned), text, is_checked, unquoted))
    return tuple(calls)


def _parts(line: str) -> list[_Part]:
    parts = []
    words: list[str] = []
    drops_errors = False
    for token in _TOKEN.finditer(line[:_LONGEST_LINE].replace("\\\n", " ").strip()):
        if token.lastgroup == "end":
            break
        if token.lastgroup == "redirection":
            drops_errors |= token[0][0] in "2&" and token[0].endswith("/dev/null")
        elif token.lastgroup == "word":
            if token[0] != "\\" and (words or token[0] not in _KEYWORDS):
                words.append(token[0])
        elif words and token[0] not in "()":
            parts.append(_Part(words, drops_errors, token[0].replace("|&", "|")))
            words, drops_errors = [], False
    return [*parts, _Part(words, drops_errors, "")] if words else parts


def _bare(word: str) -> str:
    if word.startswith("--"):
        return word.partition("=")[0]
    return word.strip("'\"") or word


def _is_checked(parts: list[_Part], position: int) -> bool:
    if position and parts[position - 1].then == "||":
        return False
    end = position
    while parts[end].then == "|" and end + 1 < len(parts):
        end += 1
        if parts[position].drops_errors or parts[end].words[0] not in _VIEWERS:
            return False
    return all(part.then in ("&&", "|") for part in parts[end:-1]) and parts[-1].then != "&"
