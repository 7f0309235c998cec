"""Rule out, in one pass, the texts in which no rule for secrets could match."""

from collections.abc import Callable, Iterable

#: The engine takes as long to import as this many texts take to search without it.
_TEXTS_BEFORE_COMPILING = 2000


class Prefilter:
    """A quick test for a pattern, in Rust's `regex`, for a process that reads many texts.

    Until it has been asked often enough to repay loading that, it lets every text through.
    """

    def __init__(self, pattern: Callable[[], str]) -> None:
        self._pattern = pattern
        self._asked = 0
        self._search: Callable[[bytes], bool] | None = None

    def lets_through(self, text: str) -> bool:
        """False only if the pattern, which must be ASCII, matches nowhere in the text."""
        if self._search:
            return self._search(text.encode("ascii", "replace"))
        self._asked += 1
        if self._asked >= _TEXTS_BEFORE_COMPILING:
            self.compile()
        return True

    def compile(self) -> None:
        from pydantic_core import SchemaValidator, core_schema

        schema = core_schema.str_schema(pattern=self._pattern(), regex_engine="rust-regex")
        self._search = SchemaValidator(schema).isinstance_python


def any_of(clues: Iterable[str]) -> str:
    """Make the pattern that matches any of these ASCII strings."""
    return "|".join("".join(f"\\x{code:02x}" for code in clue.encode("ascii")) for clue in clues)
