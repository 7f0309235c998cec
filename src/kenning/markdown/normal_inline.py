"""Format the text within a block. Only its line breaks and marks of emphasis change."""

import re
import string
from collections.abc import Iterator, Sequence
from itertools import groupby

from kenning.markdown.anchors import Anchor
from kenning.markdown.parser import MarkdownEvent, events, variant
from kenning.model.settings_schema import Formatting

_LAYOUT = str.maketrans("", "", string.punctuation + string.digits + string.whitespace)
#: A list may become tight or loose, and may join the list before it.
_MERE_GAPS = ("Paragraph", "List")
_NARROWEST_COLUMN = 20
#: The parser knows neither math nor template tags, and may see emphasis in them.
_FORMULA = r"\$\$[^$]+\$\$|\$(?=\S)[^$]*(?<=\S)\$(?!\d)|\{[{%][^{}]*[%}]\}"
_UNBROKEN = (
    rf"\\.|(`++).+?(?<!`)\1(?!`)|\[\[[^\[\]]*\]\]|\]\([^()]*\)|<[A-Za-z/!][^<>]*>|{_FORMULA}"
)
_WORD = re.compile(rf"(?:{_UNBROKEN}|[ \t]{{2,}}|[^ ])+")
#: At the start of a line, these would or might begin a block.
_OPENER = re.compile(
    r"(?:[-+*]|#{1,6}|\d{1,9}[.)]|:|\S+::)(?:\s|\Z)|[-=_*|:][-=_*|:\s]*\Z|[>|]|<[A-Za-z/!?][^:@]"
    r"|```|~~~|\[\^[^\]]*\]:|\$\$|:::|!!!|\?\?\?|%%|\{%"
)
_CALLOUT = re.compile(r"\[![\w-]+\]")


def structure_of(text: str) -> list[object]:
    """A text's elements, words and links in order, which no change of layout alters."""
    found: list[object] = []
    for is_text, run in groupby(_pieces(text), lambda piece: isinstance(piece, str)):
        if not is_text:
            found += run
        elif words := "".join(map(str, run)).split():
            found.append(words)
    return found


def letters(text: str) -> str:
    """A text's letters, to compare what makes no event, such as a definition that is unused."""
    return text.translate(_LAYOUT)


def _pieces(text: str) -> Iterator[object]:
    code: list[str] | None = None
    for event in events(text):
        if event.step not in ("Start", "End"):
            if code is None:
                yield _leaf(event)
            else:
                code.append(event.name)
        elif event.name in _MERE_GAPS:
            yield " "
        elif event.step == "Start":
            code = [] if event.name == "CodeBlock" else None
            yield event.name, _detail(event)
        else:
            yield "End", "".join(code or ()).removesuffix("\n")
            code = None


def _leaf(event: MarkdownEvent) -> object:
    if event.step in ("SoftBreak", "HardBreak"):
        return " "
    if event.step in ("Text", "Html"):
        return event.name
    return event.step, str(event.name).split()


def _detail(event: MarkdownEvent) -> object:
    if event.name in ("Link", "Image"):
        return event.detail["dest_url"], event.detail["title"].split()
    if event.name == "CodeBlock":
        return variant(event.detail)[1] or ""
    return None if event.name == "Heading" else event.detail


class Inline:
    """Formats one block's text. `quotes` is how many `>` may start each of its lines."""

    def __init__(
        self, source: str, events: Sequence[MarkdownEvent], anchors: Sequence[Anchor], quotes: int
    ) -> None:
        self._source = source
        self._events = events
        self._anchors = anchors
        self._quotes = quotes
        start = min((event.start for event in events), default=0)
        end = max((event.end for event in events), default=0)
        # The parser leaves out the backslash of an escape, and the brackets that end `[name][]`.
        is_cut = source.startswith("[]", end) and any(anchor.end == end + 2 for anchor in anchors)
        self.start = start - (source[start - 1 : start] == "\\")
        self.end = end + 2 if is_cut else end

    def line(self, formatting: Formatting) -> str:
        return " ".join(line for run in self._runs(formatting) for line in run).strip(" ")

    def lines(self, formatting: Formatting, indent: int) -> list[str]:
        runs = self._runs(formatting)
        title = []
        if self._quotes and _CALLOUT.match(runs[0][0]):
            title = [runs[0].pop(0)]  # the rest of a callout's first line is its title
        runs = [run for run in runs if run]
        if not formatting.preserve_line_breaks and not formatting.preserve_newlines:
            runs = [[line for run in runs for line in run]]
        runs = [_joined(run) if formatting.preserve_newlines else [" ".join(run)] for run in runs]
        column = formatting.wrap_column or 0
        lines = _ended(runs, formatting)
        if column >= _NARROWEST_COLUMN:
            runs = [
                [part for line in run for part in _wrapped(line, column - indent)] for run in runs
            ]
            wrapped = _ended(runs, formatting)
            if structure_of("\n".join(wrapped)) == structure_of("\n".join(lines)):
                lines = wrapped
        # Indented, a line can only go on with its paragraph.
        first, *rest = title + [line for line in lines if line]
        return [first, *(f"    {line}" if _OPENER.match(line) else line for line in rest)]

    def _runs(self, formatting: Formatting) -> list[list[str]]:
        """Its lines, grouped by the hard breaks between them."""
        typed = self._source[self.start : self.end]
        runs = self._split(typed)
        marks = list(self._marks(formatting))
        # Marks that touch, as in `**_this_**`, may pair up differently once they are alike.
        for chosen in (marks, [mark for mark in marks if not self._touches_mark(*mark)]):
            characters = list(typed)
            for places, token in chosen:
                for place in places:
                    characters[place - self.start : place - self.start + len(token)] = token
            marked = self._split("".join(characters))
            if marked == runs or _emphasis(marked) == _emphasis(runs):
                return marked
        return runs

    def _touches_mark(self, places: tuple[int, int], token: str) -> bool:
        sides = (side for place in places for side in (place - 1, place + len(token)))
        return any(self._source[side : side + 1] in ("*", "_") for side in sides)

    def _split(self, text: str) -> list[list[str]]:
        breaks = [event for event in self._events if event.step == "HardBreak"]
        starts = [self.start, *(event.end for event in breaks)]
        ends = [*(event.start for event in breaks), self.end]
        runs = []
        for start, end in zip(starts, ends, strict=True):
            lines = text[start - self.start : end - self.start].split("\n")
            kept = lines[: start == self.start]
            bare = kept + [unquoted(line, self._quotes) for line in lines[len(kept) :]]
            runs.append([line.strip(" \t") for line in bare if line.strip(" \t")])
        return [run for run in runs if run] or [[""]]

    def _marks(self, formatting: Formatting) -> Iterator[tuple[tuple[int, int], str]]:
        """Where each span of emphasis opens and closes, and the token that it should have."""
        source = self._source
        tokens = {"Emphasis": formatting.emphasis_token, "Strong": formatting.strong_token}
        spans = [event for event in self._events if event.step == "Start" and event.name in tokens]
        if not spans:
            return
        fixed = [
            match.span() for match in re.compile(_FORMULA).finditer(source, self.start, self.end)
        ]
        # The text of such a link is also its name.
        fixed += [
            (anchor.start, anchor.end)
            for anchor in self._anchors
            if anchor.form not in ("Inline", "Reference")
        ]
        for span in spans:
            token = tokens[span.name]
            places = (span.start, span.end - len(token))
            neighbours = source[span.start - 1 : span.start] + source[span.end : span.end + 1]
            is_in_word = token[0] == "_" and any(map(str.isalnum, neighbours))
            if not is_in_word and not any(a <= at < b for a, b in fixed for at in places):
                yield places, token


def unquoted(line: str, quotes: int) -> str:
    return re.sub(rf"\A(?:[ \t]*>){{0,{quotes}}}[ \t]*", "", line)


def _emphasis(runs: list[list[str]]) -> list[object]:
    return structure_of(" ".join(["so", *(line for run in runs for line in run)]))


def _joined(lines: list[str]) -> list[str]:
    """Join a line that ends in a backslash to the next, or its soft break would become hard."""
    kept = lines[:1]
    for line in lines[1:]:
        if _ends_in_escape(kept[-1]):
            kept[-1] += f" {line}"
        else:
            kept.append(line)
    return kept


def _ends_in_escape(line: str) -> bool:
    return (len(line) - len(line.rstrip("\\"))) % 2 == 1


def _ended(runs: list[list[str]], formatting: Formatting) -> list[str]:
    lines: list[str] = []
    for run in runs:
        if lines and (formatting.preserve_line_breaks or _ends_in_escape(lines[-1])):
            is_spaced = formatting.line_break_style == "spaces" or _ends_in_escape(lines[-1])
            lines[-1] += "  " if is_spaced else "\\"
        lines += run
    return lines


def _wrapped(line: str, width: int) -> list[str]:
    words: list[str] = []
    for match in _WORD.finditer(line):
        if words and (_OPENER.match(match[0]) or words[-1].endswith((" ", "\t"))):
            words[-1] += f" {match[0]}"
        else:
            words.append(match[0])
    lines = words[:1]
    for word in words[1:]:
        if len(lines[-1]) + 1 + len(word) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
