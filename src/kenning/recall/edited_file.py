"""A file that is about to be edited: the names by which people speak of it, and of the edit."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from kenning.recall.vocabulary import is_common
from kenning.text.paths import endings
from kenning.text.terms import terms_of

_MOST_BYTES = 300_000
_MOST_EDIT_CHARACTERS = 20_000
_MODIFIER = (
    r"(?:export|default|pub(?:\(\w+\))?|public|private|protected|internal|static|abstract|async"
    r"|sealed|partial|override|virtual|final|readonly)"
)
#: A function or type, a method that has a modifier and no keyword, or a constant.
_DEFINITION = (
    rf"(?m)^[ \t]*(?:{_MODIFIER} )*(?:def|class|fn|fun|func(?: \([^)\n]*\))?|function|struct|enum"
    r"|trait|interface|type|record) (\w+)"
    rf"|^[ \t]*(?:{_MODIFIER} )+(?:[\w<>\[\]?.,]+ )?(\w+)\("
    r"|^(?:export )?(?:const|var) (\w+)|^([A-Z][A-Z0-9]*_\w+) *[:=]"
)
#: Two words in one, as in `merge_records` and `mergeRecords`. No such name is ordinary prose.
_COMPOUND = r"[a-z0-9][A-Z_]_*[A-Za-z]|[A-Z]_[A-Z]"
_SHORTEST_NAME = 4
_MOST_AT_EDIT = 5
#: Many files in one project have each of these names, so the name alone says nothing.
_STOCK_NAMES = """
    __init__ agents claude config conftest constants helpers index layout lib main mod models
    package page readme route settings skill tests tsconfig types util utils views
"""
_PROSE = (".md", ".mdx", ".rst", ".txt")


class EditedFile:
    """`name` is its path from the project's top. `pieces` are the texts that the edit names.

    `path` is None on a server, which doesn't have the caller's files. `former` are the paths
    that it has had, under which people spoke of it too.
    """

    def __init__(
        self, path: str | None, name: str, pieces: Sequence[str] = (), former: Sequence[str] = ()
    ) -> None:
        self.name = name
        self.names = [name, *former]
        self._top = path and path.replace(os.sep, "/").removesuffix(name)
        text = ""
        with suppress(OSError, ValueError):
            if path and os.path.isfile(path):
                with open(path, "rb") as file:
                    text = file.read(_MOST_BYTES).decode(errors="replace").replace("\r\n", "\n")
        self.text = text
        defined = self._definitions(text)
        #: What it defines, less names that any file might.
        self.defined = {symbol for _, symbol in defined if _is_distinctive(symbol)}
        #: The definitions that the edit is in or has, and those of the file that it names.
        self.at_edit: set[str] = set()
        for piece in filter(None, (piece.strip()[:_MOST_EDIT_CHARACTERS] for piece in pieces)):
            own = {symbol for _, symbol in self._definitions(piece) if _is_distinctive(symbol)}
            named = own | symbols_in(piece, self.defined)
            if len(named) <= _MOST_AT_EDIT:  # a rewrite points at nothing
                self.at_edit |= named
            if text.count(piece) == 1:
                start = text.index(piece)
                around = [symbol for at, symbol in defined if at <= start][-1:]
                self.at_edit |= self.defined.intersection(around)
        self.defined |= self.at_edit
        #: The ends of its path that no other file here has from the top, as `b/c.py` and `c.py`.
        self.endings = [
            form
            for form in dict.fromkeys(form for known in self.names for form in endings(known))
            if self.lacks_file(form)
            if "/" in form or form.partition(".")[0].lower() not in _STOCK_NAMES.split()
        ]

    def _definitions(self, code: str) -> list[tuple[int, str]]:
        found = () if self.name.endswith(_PROSE) else re.finditer(_DEFINITION, code)
        return [(match.start(), match[match.lastindex or 0]) for match in found]

    def is_called(self, path: str) -> bool:
        """Whether an edit's path is this file, though from another checkout or a subfolder."""
        if path in self.names or ("/" in path and path in self.endings):
            return True
        is_outside = path.startswith("/") or path[1:3] == ":/"
        return is_outside and any("/" in name and path.endswith(f"/{name}") for name in self.names)

    def is_named_in(self, text: str) -> bool:
        """Whether a text has its name, and no folders before that which are another file's."""
        bases = (name.rpartition("/")[2] for name in self.names)
        base = "|".join(re.escape(base) for base in bases if base in text)
        if not base:
            return False
        paths = re.findall(rf"(?<![\w./-])[\w./-]*?(?:{base})(?![\w-]|\.\w)", text)
        return any(
            self.is_called(path.removeprefix("./")) or path in self.endings for path in paths
        )

    def has_most_of(self, terms: Sequence[str]) -> bool:
        """Whether half of a remark's terms are in the file, so it wasn't only said in passing."""
        text = f"{self.name} {self.text}".lower()
        # Stemming may respell a last letter.
        return 2 * sum(term[: max(4, len(term) - 1)] in text for term in terms) >= max(
            1, len(terms)
        )

    def lacks_all_named_in(self, text: str) -> bool:
        """Whether a text names code, and none of it is in this file, or is there any longer."""
        names = compounds_in(text)
        return (
            len(names) > 1 and bool(self.defined) and not any(name in self.text for name in names)
        )

    def lacks_file(self, name: str) -> bool:
        """Whether the project has no file of this name, as far as can be seen."""
        return not (self._top and os.path.exists(self._top + name))


def symbols_in(text: str, symbols: set[str]) -> set[str]:
    """Select the symbols that a text names. A plain word counts only if it is written as code."""
    named = symbols.intersection(re.findall(r"\w+", text))
    return {
        symbol
        for symbol in named
        if re.search(_COMPOUND, symbol) or re.search(rf"[`.]{symbol}\b|\b{symbol}[`(]", text)
    }


def term_of(symbol: str) -> str | None:
    """The term under which the index holds a whole symbol."""
    return next(iter(terms_of(symbol.replace("_", ""))), None)


def compounds_in(text: str) -> set[str]:
    return {word for word in set(re.findall(r"\w+", text)) if re.search(_COMPOUND, word)}


def _is_distinctive(symbol: str) -> bool:
    if len(symbol) < _SHORTEST_NAME or symbol.startswith("__"):
        return False
    return bool(re.search(_COMPOUND, symbol)) or not is_common(term_of(symbol) or "the")
