"""Fit query results into a token budget, which bounds all output, even the first page's."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from kenning.pages.query.output_formats import FormatName, rendered
from kenning.pages.query.projection import Document
from kenning.text.tokens import count_tokens

_MARK = "⋯ truncated ({} tokens omitted)"
#: No token is longer than this many characters, so a clip needn't try the text beyond.
_LONGEST_TOKEN = 130


class Budget(NamedTuple):
    """Token limits for the whole output and for one document's content. 0 has no limit."""

    total: int = 0
    per_document: int = 0


class Packed(NamedTuple):
    documents: dict[str, Document]
    #: The keys of those whose content was cut.
    clipped: list[str]


def pack(
    documents: Iterable[tuple[str, Document]],
    sources: Mapping[str, str],
    format: FormatName,
    budget: Budget,
) -> Packed:
    """Take documents in order, until one doesn't fit. If that is the first, it is cut to fit."""
    contents = [name for name, source in sources.items() if source == "$content"]

    def cost(key: str, document: Document) -> int:
        # A list of keys is a preview of what the other forms would hold.
        form = "markdown" if format == "keys" and contents else format
        return count_tokens(rendered([key], [document], sources, form) + "\n\n") + 1

    def fits(key: str, document: Document) -> bool:
        return cost(key, document) <= budget.total

    def cut(document: Document, limit: int) -> Document:
        return document | {
            name: clipped(document[name], limit // len(contents)) for name in contents
        }

    packed, room = Packed({}, []), budget.total
    for key, whole in documents:
        document = cut(whole, budget.per_document) if budget.per_document else whole
        if budget.total:
            needed = cost(key, document)
            if needed > room and not packed.documents:
                most = min(budget.per_document or room, room)
                document = _squeezed(whole, sources, most, cut, partial(fits, key))
                needed = room + (cost(key, document) > room)
            if (room := room - needed) < 0:
                break
        packed.documents[key] = document
        if document != whole:
            packed.clipped.append(key)
    return packed


def _squeezed(
    document: Document,
    sources: Mapping[str, str],
    most: int,
    cut: Callable[[Document, int], Document],
    fits: Callable[[Document], bool],
) -> Document:
    """Shrink a document to fit: cut its lists until content has half the room, then content."""
    lists = [
        name for name in sources if sources[name] != "field" and isinstance(document[name], list)
    ]

    def shortened(length: int) -> Document:
        return document | {name: document[name][:length] for name in lists}

    longest = max((len(document[name]) for name in lists), default=0)
    document = shortened(_largest(longest, lambda length: fits(cut(shortened(length), most // 2))))
    return cut(document, _largest(most, lambda limit: fits(cut(document, limit))))


def _largest(most: int, holds: Callable[[int], bool]) -> int:
    """Binary-search for the largest number up to `most` that passes `holds`, or else 0."""
    return max(0, bisect_left(range(most + 1), True, key=lambda number: not holds(number)) - 1)


def clipped(text: str, limit: int) -> str:
    """Truncate a text and mark the cut, keeping both within `limit` tokens."""
    total = count_tokens(text)
    if total <= limit:
        return text

    def ending_at(length: int) -> str:
        head = text[:length]
        ends_a_word = text[length : length + 1].isspace()
        words = head if ends_a_word else head[: max(head.rfind(" "), head.rfind("\n")) + 1]
        head = (words if len(words) > length - _LONGEST_TOKEN // 4 else head).rstrip()
        return f"{head}\n\n{_MARK.format(total - count_tokens(head))}".lstrip("\n")

    most = min(len(text), limit * _LONGEST_TOKEN)
    shortened = ending_at(_largest(most, lambda length: count_tokens(ending_at(length)) <= limit))
    return next((form for form in (shortened, "⋯") if count_tokens(form) <= limit), "")


def truncation_warning(packed: Packed, matched: int) -> list[str]:
    if len(packed.documents) == matched and not packed.clipped:
        return []
    cut = f", {len(packed.clipped)} of them cut short" if packed.clipped else ""
    return [
        f"output truncated: {len(packed.documents)} of {matched} documents{cut}."
        " Narrow the selection, or raise the limits."
    ]
