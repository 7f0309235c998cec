"""Recognise erased text when it comes back and remove it, without storing the text itself.

A banned string is kept as a keyed digest and its length. Hashing every substring of a text would be
too slow, so each byte is first reduced to one keyed bit, and only substrings that start with the
right bits are hashed. A text is also searched with its escapes undone.
"""

import html
import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from hashlib import blake2b, shake_256
from types import MappingProxyType
from typing import Any, Literal, TypeVar, get_origin
from urllib.parse import unquote

from kenning.model.conversation import Turn, read_turns, write_turns
from kenning.model.erasure import ERASED, Ban, BanKind, Mark
from kenning.model.identity import sha256
from kenning.text.encoding import decode
from kenning.text.wording import Stretch, words_of

_SPACE = re.compile(r"\s{2,}|[^\S ]")
_FOREIGN = re.compile(r"[^\x00-\x7f]")
_BACKSLASHED = re.compile(
    r"\\(?:u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})|u[0-9a-fA-F]{4}|[\"\\/ntr])"
)
_ENTITY = re.compile(r"&#?[0-9A-Za-z]{1,31};")
_PERCENT = re.compile(r"(?i)%[0-7][0-9a-f]|%[c-f][0-9a-f](?:%[89ab][0-9a-f])+")
#: As in a JSON file that is quoted in a turn, which is itself stored as JSON.
_MOST_ESCAPINGS = 3
Value = TypeVar("Value")
KEY_BYTES = 32
_HINT_BITS = 12
_LINE = re.compile(r"\w[^\r\n]*")
_LINE_END = re.compile(r"\r\n?|\n")
#: Values that kenning makes up: times, ids and references. They hold nobody's words.
_MADE_UP = re.compile(
    r"\d{4}-\d\d-\d\dT[\d:.]+Z|(?:\w+:)?[a-z]{2,8}_[0-9a-f]{12}|source:\d+|span:[0-9a-f]{64}"
)
_HASH_FIELDS = ("hash", "query", "changeset_id", "base_revision")
_NOTHING: Mapping[str, str] = MappingProxyType({})


class Decoding:
    """A text with a pattern's matches replaced, which can map offsets back to the original."""

    def __init__(
        self,
        original: "Decoding | str",
        pattern: re.Pattern[str],
        replace: Callable[[str], str],
        text: str | None = None,
    ) -> None:
        self._below = original if isinstance(original, Decoding) else None
        self._original: str = original.text if isinstance(original, Decoding) else original
        self._pattern = pattern
        self._replace = replace
        self.text: str = text or pattern.sub(lambda match: replace(match[0]), self._original)

    def origin(self, stretch: Stretch) -> Stretch:
        """Map a range of this text to its range in the original, through every decoding."""
        found = self._source(stretch[0])[0], self._source(stretch[1] - 1)[1]
        return self._below.origin(found) if self._below else found

    def _source(self, offset: int) -> Stretch:
        _, end, old_start, old_end = self._shifts[
            bisect_right(self._shifts, offset, key=lambda shift: shift[0]) - 1
        ]
        if offset < end:
            return old_start, old_end
        return old_end + offset - end, old_end + offset - end + 1

    @cached_property
    def _shifts(self) -> list[tuple[int, int, int, int]]:
        """Each replacement that changed a length: its stretch here, and in the original."""
        shifts, growth = [(0, 0, 0, 0)], 0
        for match in self._pattern.finditer(self._original):
            length, start = len(self._replace(match[0])), match.start() + growth
            if length != len(match[0]):
                shifts.append((start, start + length, *match.span()))
                growth += length - len(match[0])
        return shifts


def folded(text: Decoding | str) -> Decoding:
    """Normalise a text's case, accents and white space, for comparison."""
    whole = _fold_letters(text.text if isinstance(text, Decoding) else text)
    return Decoding(Decoding(text, _FOREIGN, _fold_letters, whole), _SPACE, lambda _: " ")


def readings(text: str) -> Iterator[Decoding]:
    """Yield the text folded: as it is, and with JSON, HTML and URL escapes undone."""
    yield folded(text)
    escaped: Decoding | str = text
    for _ in range(_MOST_ESCAPINGS):
        if _BACKSLASHED.search(escaped.text if isinstance(escaped, Decoding) else escaped):
            escaped = Decoding(escaped, _BACKSLASHED, lambda escape: str(json.loads(f'"{escape}"')))
            yield folded(escaped)
    if "&" in text and _ENTITY.search(text):
        yield folded(Decoding(text, _ENTITY, html.unescape))
    if "%" in text and _PERCENT.search(text):
        yield folded(Decoding(text, _PERCENT, unquote))


def _fold_letters(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFD", text.casefold())


def string_mark(text: str) -> Mark:
    return Mark("string", folded(text).text.strip())


def line_mark(line: str, path: str = "") -> Mark:
    """Make the mark that bans a line: everywhere, or only in the file at `path`."""
    return Mark("line", f"{path}\0{' '.join(words_of(line))}")


def statement_mark(statement: str) -> Mark:
    return Mark("statement", " ".join(words_of(statement)) or statement)


def session_mark(session: str) -> Mark:
    """Make the mark that keeps out copies of a conversation, whatever their path and format."""
    return Mark("origin", f"\0{session}")


def turn_mark(turn: Turn) -> Mark:
    """Make the mark that bans a turn. It uses the time, since a fork may change the id."""
    return Mark("turn", f"{turn.role}\0{turn.ts or turn.id}\0{turn.text}")


class ErasureFilter:
    """Finds and removes banned strings, lines and turns, given only their keyed digests."""

    def __init__(self, key: bytes, bans: Iterable[Ban] = ()) -> None:
        self.key = key
        self.bans = list(bans)
        # Half of the letters get each bit, so that no hint is met much more often than another.
        weights = shake_256(key).digest(256)
        self._bits = bytes(b"01"[(weights[byte // 2] ^ byte) & 1] for byte in range(256))
        self.strings = [ban for ban in self.bans if ban.kind == "string"]
        self._digests = {ban.digest for ban in self.bans}
        self._kinds = {ban.kind for ban in self.bans}

    def ban(self, mark: Mark) -> Ban:
        content = _bytes(mark.text)
        ban = Ban(mark.kind, self._digest(mark.kind, content))
        if mark.kind != "string":
            return ban
        hint = content[:_HINT_BITS].translate(self._bits).decode()
        is_wide = any(char > "\xff" and not "\u0300" <= char <= "\u036f" for char in mark.text)
        return ban._replace(length=len(content), hint=hint, is_wide=is_wide)

    def has(self, mark: Mark) -> bool:
        return mark.kind in self._kinds and self.ban(mark).digest in self._digests

    def _digest(self, kind: BanKind, content: bytes) -> str:
        return blake2b(content, key=self.key, person=kind.encode(), digest_size=16).hexdigest()

    # Finding

    def holds_string(self, text: str) -> bool:
        return any(self.strings_in(text))

    def strings_in(self, text: str) -> Iterator[Stretch]:
        if not self.strings:
            return
        for reading in readings(text):
            content = _bytes(reading.text)
            bits = content.translate(self._bits)
            for ban in self.strings:
                offset = characters = 0
                for start in self._starts(ban, content, bits):
                    characters += len(_text(content[offset:start]))
                    offset = start
                    length = len(_text(content[start : start + ban.length]))
                    yield reading.origin((characters, characters + length))

    def _starts(self, ban: Ban, content: bytes, bits: bytes) -> Iterator[int]:
        hint, start = ban.hint.encode(), -1
        while 0 <= (start := bits.find(hint, start + 1)) <= len(content) - ban.length:
            if self._digest("string", content[start : start + ban.length]) == ban.digest:
                yield start

    def _lines_in(self, text: str, paths: Sequence[str]) -> Iterator[Stretch]:
        if "line" not in self._kinds:
            return
        for line in _LINE.finditer(text):
            if any(self.has(line_mark(line[0], path)) for path in ("", *paths)):
                yield line.span()

    # Removing

    def text(self, text: str, paths: Sequence[str] = ()) -> str:
        """Remove banned strings and lines. `paths` are those of the text's file."""
        return cut_out(text, [*self.strings_in(text), *self._lines_in(text, paths)])

    def content(self, content: bytes, format: str, paths: Sequence[str] = ()) -> bytes:
        """Filter a document, keeping its encoding and the position of each line and turn."""
        if format == "conversation":
            turns = list(read_turns(content))
            kept = [self.turn(turn) for turn in turns]
            return content if kept == turns else write_turns(kept)
        if not self._kinds & {"string", "line"}:
            return content
        file = decode(content)
        text = self.text(file.text, paths)
        return content if text == file.text else file.encode(text)

    def turn(self, turn: Turn) -> Turn:
        # It may have been banned before a string was erased from it, or after.
        filtered = self.value(turn)
        is_banned = self.has(turn_mark(turn)) or self.has(turn_mark(filtered))
        return filtered.blank if is_banned else filtered

    def is_banned(self, *contents: bytes) -> bool:
        return any(self.has(Mark("content", sha256(content))) for content in contents)

    def value(self, value: Value, renamed: Mapping[str, str] = _NOTHING) -> Value:
        """Filter every string in a nested value. One that is in `renamed` is replaced whole."""
        filtered: Value = self._value(value, "", (), renamed)
        return filtered

    def _value(
        self, value: Any, name: str, paths: Sequence[str], renamed: Mapping[str, str]
    ) -> Any:
        if isinstance(value, str):
            is_made_up = name.endswith(_HASH_FIELDS) or _MADE_UP.fullmatch(value)
            return renamed.get(value) or (value if is_made_up else self.text(value, paths))
        if hasattr(value, "_fields"):
            paths = [value.path] if hasattr(value, "path") else paths
            annotations: dict[str, object] = type(value).__annotations__
            return value._make(
                field
                if get_origin(annotations[name]) is Literal
                else self._value(field, name, paths, renamed)
                for name, field in zip(value._fields, value, strict=True)
            )
        if isinstance(value, Mapping):
            return {key: self._value(field, key, paths, renamed) for key, field in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(self._value(element, name, paths, renamed) for element in value)
        return value


def cut_out(text: str, stretches: Iterable[Stretch]) -> str:
    """Replace ranges by the erasure marker. Line ends stay, so line numbers don't change."""
    pieces, position = [], 0
    for start, end in sorted(stretches):
        if start >= position:
            pieces += [text[position:start], ERASED]
        pieces += _LINE_END.findall(text, max(start, position), end)
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def says_nothing(text: str) -> bool:
    """Whether erasure has removed every word of the text."""
    return ERASED in text and not words_of(text.replace(ERASED, ""))


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _text(content: bytes) -> str:
    return content.decode("utf-8", "surrogatepass")
