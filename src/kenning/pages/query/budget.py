"""Hard budgets. They bound what is printed, markup and the first document included."""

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
    """0 is no limit."""

    total: int = 0
    each: int = 0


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
        document = cut(whole, budget.each) if budget.each else whole
        if budget.total:
            needed = cost(key, document)
            if needed > room and not packed.documents:
                most = min(budget.each or room, room)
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
    """Lists give way until half of the room is the content's, and then the content does."""
    lists = [
        name for name in sources if sources[name] != "field" and isinstance(document[name], list)
    ]

    def shortened(length: int) -> Document:
        return document | {name: document[name][:length] for name in lists}

    longest = max((len(document[name]) for name in lists), default=0)
    document = shortened(_largest(longest, lambda length: fits(cut(shortened(length), most // 2))))
    return cut(document, _largest(most, lambda limit: fits(cut(document, limit))))


def _largest(most: int, holds: Callable[[int], bool]) -> int:
    """The largest number up to `most` of which `holds` is true, or else 0."""
    return max(0, bisect_left(range(most + 1), True, key=lambda number: not holds(number)) - 1)


def clipped(text: str, limit: int) -> str:
    """The start of the text and a mark, which together keep to the limit."""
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
    return next((each for each in (shortened, "⋯") if count_tokens(each) <= limit), "")


def truncation_warning(packed: Packed, matched: int) -> list[str]:
    if len(packed.documents) == matched and not packed.clipped:
        return []
    cut = f", {len(packed.clipped)} of them cut short" if packed.clipped else ""
    return [
        f"output truncated: {len(packed.documents)} of {matched} documents{cut}."
        " Narrow the selection, or raise the limits."
    ]
