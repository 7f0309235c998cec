"""`span`: exact places in a page's body or a source's text.

A span's id says all that is needed to find it again: the document, the byte range, and the start
of the hash of the text that the range is in. So spans need no storage, and an old id can still be
read against the old text.
"""

import re
import struct
from collections.abc import Iterator
from itertools import takewhile
from operator import eq
from typing import Literal, NamedTuple

from apsw.unicode import sentence_iter

from kenning.markdown.frontmatter import read_front_matter
from kenning.markdown.parser import events
from kenning.model.entities import Format, Page, Source
from kenning.model.errors import ConflictError, InvalidError, NotFoundError
from kenning.model.identity import sha256
from kenning.operation import operation
from kenning.pages.page_lookup import identifier_of
from kenning.store import log
from kenning.store.redactions import shown_content
from kenning.store.view import View
from kenning.text.encoding import decode
from kenning.workspace.workspace import Workspace

#: The segmenter's version. Raise it whenever texts are split differently.
VERSION = 1

_LONGEST_BLOCK = 64 * 1024
_LONGEST_SENTENCE = 16 * 1024
_LEAVES = ("Paragraph", "Heading", "CodeBlock", "HtmlBlock", "TableHead", "TableRow")
_CONTAINERS = ("Item", "List", "BlockQuote", "Table")
_RUN_OF_LINES = re.compile(rb"\S[^\n]*(?:\n[ \t\r]*+[^\n]+)*")
_TURN_TEXT = re.compile(rb'^\{"id": .*?, "text": "(.*?)", "line": \d', re.M)
SpanType = Literal["passage", "sentence"]
_PREFIX = "span:"
#: Is it a sentence; is it in a page; the document; start; end; the hash's start.
_LAYOUT = struct.Struct(">??6sII16s")
_MOST_SIBLINGS = 20
_MOST_CHILDREN = 200
#: Copies of one text are told apart by this many bytes on each side.
_SURROUNDINGS = 500


class TextSegment(NamedTuple):
    """A range of a text, in UTF-8 byte offsets."""

    start: int
    #: Exclusive.
    end: int
    is_code: bool = False


def blocks(text: str, format: Format) -> list[TextSegment]:
    """Split a text into Markdown blocks, items and rows; a conversation's turns; or line runs."""
    content = text.encode()
    if format == "markdown":
        found = _markdown_blocks(text)
    elif format == "conversation":
        found = (TextSegment(*match.span(1)) for match in _TURN_TEXT.finditer(content))
    else:
        is_code = format != "prose"
        found = (TextSegment(*match.span(), is_code) for match in _RUN_OF_LINES.finditer(content))
    return [piece for block in found for piece in _tidied(content, block, _LONGEST_BLOCK)]


def sentences(content: bytes, block: TextSegment) -> list[TextSegment]:
    """Split a block into sentences by Unicode's rules (UAX #29), or code into lines."""
    text = content[block.start : block.end].decode()
    if block.is_code:
        parts = text.split("\n")
    else:
        # To Unicode a line end ends a sentence, but in a paragraph it is only a space.
        text = text.replace("\r", " ").replace("\n", " ")
        parts = list(sentence_iter(text))
    haystack = text.encode()
    found: list[TextSegment] = []
    end = 0
    for part in parts:
        start = haystack.index(part.encode(), end)
        end = start + len(part.encode())
        sentence = TextSegment(block.start + start, block.start + end, block.is_code)
        found += _tidied(content, sentence, _LONGEST_SENTENCE)
    return found


def _markdown_blocks(text: str) -> Iterator[TextSegment]:
    in_leaf = False
    # The text of a tight list's item stands in no paragraph, so it is gathered piece by piece.
    loose: TextSegment | None = None
    for event in events(text):
        if event.step in ("Start", "End") and event.name in _LEAVES + _CONTAINERS:
            if loose:
                yield loose
            loose = None
            in_leaf = event.step == "Start" and event.name in _LEAVES
            if in_leaf:
                yield TextSegment(event.start, event.end, event.name in ("CodeBlock", "HtmlBlock"))
        elif not in_leaf and event.step != "Rule" and event.name != "FootnoteDefinition":
            loose = TextSegment(loose.start if loose else event.start, event.end)


def _tidied(content: bytes, segment: TextSegment, longest: int) -> Iterator[TextSegment]:
    """Trim a segment's whitespace, and split it if it is too long."""
    start = segment.start
    while start < segment.end:
        end = min(segment.end, start + longest)
        if end < segment.end:
            end = max(content.rfind(b" ", start + longest // 2, end), 0) or end
            while content[end] & 0xC0 == 0x80:  # inside a character
                end -= 1
        piece = content[start:end]
        if piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            yield TextSegment(first, start + len(piece.rstrip()), segment.is_code)
        start = end


class DocumentName(NamedTuple):
    type: str
    identifier: str


class Position(NamedTuple):
    parent_identifier: str
    #: Its place within its parent, from 0.
    ordinal: int
    byte_start: int
    byte_end: int
    content_fingerprint: str
    segmenter_version: int


class Span(NamedTuple):
    identifier: str
    type: SpanType
    document: DocumentName
    text: str
    parent_identifier: str
    ordinal: int
    byte_start: int
    byte_end: int
    content_fingerprint: str
    segmenter_version: int

    @property
    def position(self) -> Position:
        return Position(*self[4:])


class SpanGetResult(NamedTuple):
    span: Span


class SpanExpandResult(NamedTuple):
    span: Span
    parent: Span | None
    #: With the span itself among them.
    siblings: list[Span]
    children: list[Span]
    children_truncated: bool


class SpannedText:
    """One version of one document, cut into spans."""

    def __init__(
        self, view: View, document: Page | Source, name: str, content: bytes | None = None
    ) -> None:
        self.document = document
        text = decode(content or shown_content(view, document)).text
        format: Format = "markdown" if isinstance(document, Page) else document.format
        body_start = read_front_matter(text).body_start if isinstance(document, Page) else 0
        #: How many of the file's lines come before the text that offsets count in.
        self.lines_before = text.count("\n", 0, body_start)
        self.content = text[body_start:].encode()
        self.fingerprint = sha256(self.content)
        self.name = DocumentName("page" if isinstance(document, Page) else "source", name)
        self.blocks = blocks(text[body_start:], format)

    def passage(self, ordinal: int) -> Span:
        return self._span("passage", self.blocks[ordinal], ":".join(self.name), ordinal)

    def passages(self) -> list[Span]:
        return [self.passage(ordinal) for ordinal in range(len(self.blocks))]

    def sentences(self, passage: Span) -> list[Span]:
        found = sentences(self.content, self.blocks[passage.ordinal])
        return [self._span("sentence", part, passage.identifier, n) for n, part in enumerate(found)]

    def passage_at(self, offset: int) -> Span | None:
        """Return the passage that contains a byte offset."""
        inside = (n for n, block in enumerate(self.blocks) if block.start <= offset < block.end)
        return next(map(self.passage, inside), None)

    def with_text(self, type: SpanType, text: str) -> list[Span]:
        """Return the spans whose text is exactly this."""
        found = [passage for passage in self.passages() if text in passage.text]
        if type == "sentence":
            found = [sentence for passage in found for sentence in self.sentences(passage)]
        return [span for span in found if span.text == text]

    def surroundings(self, span: Span) -> tuple[bytes, bytes]:
        """Return the bytes before a span, reversed, and those after it."""
        before = self.content[max(0, span.byte_start - _SURROUNDINGS) : span.byte_start]
        return before[::-1], self.content[span.byte_end : span.byte_end + _SURROUNDINGS]

    def _span(self, type: SpanType, segment: TextSegment, parent: str, ordinal: int) -> Span:
        id = self.document.id
        owner = id.to_bytes(6) if isinstance(id, int) else bytes.fromhex(id.removeprefix("page_"))
        flags = (type == "sentence", isinstance(id, str))
        packed = _LAYOUT.pack(*flags, owner, *segment[:2], bytes.fromhex(self.fingerprint))
        text = self.content[segment.start : segment.end].decode()
        position = Position(parent, ordinal, *segment[:2], self.fingerprint, VERSION)
        return Span(_PREFIX + packed.hex(), type, self.name, text, *position)


@operation("span get", "read", text=lambda reply: reply.span.text, served="read")
def span_get(workspace: Workspace, identifier: str) -> SpanGetResult:
    """Give the exact text of a passage or sentence that a search found.

    A span outlives edits elsewhere in its page. Once its own text is edited it is `stale_span`.

    Args:
        identifier: The span's id.
    """
    return SpanGetResult(find_span(workspace.view, identifier)[0])


@operation("span expand", "read", served="read")
def span_expand(
    workspace: Workspace, identifier: str, *, before: int = 1, after: int = 1, children: int = 20
) -> SpanExpandResult:
    """Give a span with its neighbours, and with its passage or its sentences.

    Args:
        identifier: The span's id.
        before: How many neighbours before it, up to 20.
        after: How many neighbours after it, up to 20.
        children: The most sentences of a passage, up to 200.
    """
    if not (0 <= before <= _MOST_SIBLINGS and 0 <= after <= _MOST_SIBLINGS):
        raise InvalidError("invalid_limit", f"before and after must be from 0 to {_MOST_SIBLINGS}")
    if not 1 <= children <= _MOST_CHILDREN:
        raise InvalidError("invalid_limit", f"children must be from 1 to {_MOST_CHILDREN}")
    span, text = find_span(workspace.view, identifier)
    parent = text.passage_at(span.byte_start) if span.type == "sentence" else None
    row = text.sentences(parent) if parent else text.passages()
    inner = [] if parent else text.sentences(span)
    siblings = row[max(0, span.ordinal - before) : span.ordinal + after + 1]
    return SpanExpandResult(span, parent, siblings, inner[:children], len(inner) > children)


def find_span(view: View, identifier: str) -> tuple[Span, SpannedText]:
    """Resolve a span id against the current text, where it must still match exactly."""
    try:
        packed = bytes.fromhex(identifier.removeprefix(_PREFIX))
        is_sentence, is_in_page, owner, start, _, hash_start = _LAYOUT.unpack(packed)
    except (ValueError, struct.error):
        raise _not_found(identifier) from None
    document = (
        view.get(Page, f"page_{owner.hex()}")
        if is_in_page
        else view.get(Source, int.from_bytes(owner))
    )
    if document is None:
        raise _not_found(identifier)
    current = SpannedText(view, document, identifier_of(view, document))
    texts = _newest_first(view, current)
    prior = next((text for text in texts if text.fingerprint.startswith(hash_start.hex())), None)
    passage = prior.passage_at(start) if prior else None
    if prior is None or passage is None:
        raise _not_found(identifier)
    candidates = prior.sentences(passage) if is_sentence else [passage]
    span = next((candidate for candidate in candidates if candidate.identifier == identifier), None)
    if span is None:
        raise _not_found(identifier)
    if prior is current:
        return span, current
    then, now = prior.with_text(span.type, span.text), current.with_text(span.type, span.text)
    if not now:
        raise _stale(span, current)
    if len(then) == len(now):
        return now[then.index(span)], current
    surroundings = prior.surroundings(span)
    return max(now, key=lambda copy: _similarity(surroundings, current.surroundings(copy))), current


def _similarity(one: tuple[bytes, bytes], other: tuple[bytes, bytes]) -> int:
    """Count the bytes that agree on both sides of two spans, up to the first difference."""
    return sum(
        sum(takewhile(bool, map(eq, mine, theirs))) for mine, theirs in zip(one, other, strict=True)
    )


def _newest_first(view: View, current: SpannedText) -> Iterator[SpannedText]:
    yield current
    if isinstance(current.document, Page):
        versions = log.versions_of_entity(view.database, view.layer, "page", current.document.id)
        for version in reversed(versions):
            if isinstance(version.after, Page):
                yield SpannedText(view, version.after, current.name.identifier)


def _not_found(identifier: str) -> NotFoundError:
    hint = "Span ids come from `kenning search --granularity passage` or `sentence`."
    return NotFoundError("span_not_found", f"there is no span {identifier}", hint=hint)


def _stale(span: Span, current: SpannedText) -> ConflictError:
    fingerprints = {"prior": span.content_fingerprint, "current": current.fingerprint}
    sides = {
        side: {"content_fingerprint": fingerprint, "segmenter_version": VERSION}
        for side, fingerprint in fingerprints.items()
    }
    return ConflictError(
        "stale_span",
        f"that text of {' '.join(span.document)} has been edited",
        hint="Search the page again.",
        details={"identifier": span.identifier, "document": span.document, **sides},
    )
