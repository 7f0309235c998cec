"""The record of an erasure. It stands outside the log's versions, so nothing can take it back."""

from kenning.model.records import Literal, NamedTuple

#: What stands where text was erased. It is no syntax in YAML, Markdown, JSON or a file's name.
ERASED = "(erased)"
#: The action of the log entry with which history was rewritten.
ERASE = "erase"
#: The action of the entry that ends its bans.
LIFT = "erasure_lift"

#: A `string` is sought inside any text. The others are matched whole: the words of a `line` or of
#: a `statement`, a `turn`, the hash of a document's `content`, and the `origin` of a source. A
#: `subject` blocks nothing: it is how the erasure was asked for, by which a repeat is known.
BanKind = Literal["string", "line", "statement", "turn", "content", "origin", "subject"]


class Mark(NamedTuple):
    """Erased text that must not come back. Only its `Ban` is stored."""

    kind: BanKind
    text: str


class Ban(NamedTuple):
    """A keyed digest that recognises erased text without holding it."""

    kind: BanKind
    digest: str
    #: For a string: how many bytes it has, and a keyed bit for each of the first few.
    length: int = 0
    hint: str = ""
    #: It has characters beyond Latin-1.
    is_wide: bool = False


class Copy(NamedTuple):
    """A place that may still hold the text, and that isn't kenning's to change."""

    path: str
    what: str


class Erasure(NamedTuple):
    """The progress and reach of one erasure."""

    #: The number of its log entry.
    id: int
    #: The final scan has found nothing.
    is_complete: bool
    #: How much was changed or removed, by place.
    reached: dict[str, int]
    #: Kept only until it is complete.
    copies: list[Copy]
