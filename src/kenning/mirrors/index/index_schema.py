"""The index's fields, and the numbering of passages ("places") that gives their neighbours."""

from enum import IntEnum
from functools import cache

from tantivy import Index, Schema, SchemaBuilder

from kenning.model.records import NamedTuple
from kenning.text.terms import analyzer

#: Raise this when passages, terms, fields or the masking of secrets change. An index of another
#: format is rebuilt.
FORMAT = 12

_POSITION_BITS = 28
_NOT_UTF8 = b"\xff"


class Shape(IntEnum):
    """The kind of content, which decides how far a passage leans on its neighbours."""

    FACT = 0
    PAGE = 1
    PROSE = 2
    CODE = 3
    TURN = 4
    #: A commit message or a calendar event, which stands by itself.
    RECORD = 5
    #: An edit, or a command that isn't known to have failed.
    WORK = 6
    FAILURE = 7


#: The bits of a spoken turn's `traits`: an agent said it in the middle of its work; it is only
#: narration; and this passage is not the turn's first.
IN_MID_WORK, NARRATION, CONTINUED = 1, 2, 4


class Excerpt(NamedTuple):
    """A passage's text, and where it stands in its document."""

    text: str
    first_line: int
    last_line: int
    heading: str | None = None
    turn_id: str | None = None
    role: str | None = None
    speaker: str | None = None
    said_at: str | None = None
    #: Which of its source's turns it is from, counting from 1.
    turn_number: int = 0
    #: Which piece of a long turn it is, counting from 1.
    piece: int = 0

    def to_bytes(self) -> bytes:
        """Serialise without JSON, which would take a tenth of the time of indexing."""
        text, first_line, last_line, heading, turn_id, role, speaker, said_at, number, piece = self
        numbers = f"{first_line} {last_line} {number} {piece}"
        labels = heading or "", turn_id or "", role or "", speaker or "", said_at or ""
        fields = numbers, text, *labels
        return _NOT_UTF8.join(map(str.encode, fields))

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Excerpt":
        numbers, text, *labels = map(bytes.decode, stored.split(_NOT_UTF8))
        first_line, last_line, turn_number, piece = map(int, numbers.split())
        optional = [label or None for label in labels]
        return cls._make([text, first_line, last_line, *optional, turn_number, piece])


def place_in_document(version: int, position: int) -> int:
    """Compute a passage's place: a number that is next to those of its neighbours."""
    return (2 * version << _POSITION_BITS) + position


def place_in_conversation(thread: int, turn: int) -> int:
    return (2 * thread + 1 << _POSITION_BITS) + turn


def whole_of(place: int) -> int:
    """The number that all places in one document, or one conversation, share."""
    return place >> _POSITION_BITS


def places_around(place: int) -> range:
    """Return the range of all possible places in the same document or conversation."""
    return range(whole_of(place) << _POSITION_BITS, whole_of(place) + 1 << _POSITION_BITS)


def position_of(place: int) -> int:
    return place & (1 << _POSITION_BITS) - 1


def commit_term(relation: str, commit_id: str) -> str:
    """Make the term that says that a passage `is`, `replaces` or `reverts` a commit."""
    return f"{relation}:{commit_id}"


@cache
def schema() -> Schema:
    builder = SchemaBuilder()
    for name in ("words", "title", "path"):
        builder.add_text_field(name, tokenizer_name="terms", index_option="freq")
    builder.add_text_field("speaker", tokenizer_name="terms", index_option="basic")
    builder.add_text_field("symbols", tokenizer_name="whitespace", index_option="basic")
    # `files` are those that it changed or cites, and `mentions` those that it only names.
    for name in ("owner", "files", "mentions", "commits"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in ("layer", "place", "shape", "version"):
        builder.add_integer_field(name, indexed=True, fast=True)
    for name in ("day", "length", "traits"):
        builder.add_integer_field(name, fast=True)
    builder.add_bytes_field("excerpt", stored=True)
    return builder.build()


def open_index(folder: str, *, create: bool = False) -> Index:
    index = Index(schema(), folder) if create else Index.open(folder)
    index.register_tokenizer("terms", analyzer())
    return index
