"""Say what a line belongs to, without a syntax tree: its headings and the lines around it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from kenning.sources.tracking.languages import has_braces, language_of

#: What some lines are in, outermost first. The same text in another home says something else.
Home = tuple[str, ...]

#: Starts a step of a home that tells one record of a list from the others.
RECORD = "="
#: A field that does so, such as `name: api` or `<artifactId>guava</artifactId>`.
NAMING_FIELD = re.compile(r"""\W*(?:name|id|key|\w+Id)["']?\s*[:=>]""")

_LONGEST_CHAIN = 50
_LONGEST_OPENER = 300
_VALUE = re.compile(r"[:=>]\s*(.*?)(?:</|(?<=\w)@|(?<=\w):\d|\s#|$)")
_HEADING = re.compile(r"(#{1,6}|={1,6}) +\S")
_UNDERLINE = re.compile(r"([-=~^\"*+#])\1{2,}\s*")
_SECTION = re.compile(r"\[.*\]\s*(?:[#;].*)?$|FROM \S+(?: .*)?$")
_STAGE_IMAGE = re.compile(r"^FROM (?:.* (?i:as) |([^:@]*).*)")
_CONTINUATION = re.compile(r"\s*(?:[)\]}]|\{\s*$)")
_DECLARATION = re.compile(r"\s*(?:[\w@.<>\[\]?]+ +)+(?!(?i:if|while|for|when|catch)\b)([\w.]+)\(")
_CONDITION = re.compile(r"\s*(?:if|elif|else|while|for|when|switch|case|guard|with)\b")
_REMARK = re.compile(r"\s*(?:#|//|/\*|\*|--|<!--)")
TRAILING_REMARK = re.compile(r"\s(?:#|//|/\*|--|<!--)\s.*")
#: What starts lines that aren't in force, and what ends them: a comment, or a merge's conflict.
ASIDES = {"/*": "*/", "<!--": "-->", "<<<<<<<": ">>>>>>>"}
_ASIDE = re.compile(r"\s*(/\*(?![.\w/])|<!--|<{7})")
#: An element is known by its tag and by the attributes that name it or say when it applies.
_TAG = re.compile(r"\s*<([\w:.-]+)")
_ATTRIBUTE = re.compile(r"""[\s:](?:name|id|key|include|condition)=("[^"]*"|'[^']*')""", re.I)
_NAMELESS = re.compile(r"\s*(?:<[\w:.-]+>|\[\[.*\]\]|[-{])\s*")


class Homes:
    """The home of each line of one file."""

    def __init__(self, path: str, lines: list[str]) -> None:
        self._lines = lines
        self._language = language_of(path)
        self._has_braces = has_braces(path)

    @cached_property
    def all(self) -> list[Home]:
        """The home of each line, in order."""
        homes: list[Home] = []
        within: dict[int | None, Home] = {None: ()}
        for parent in self._parents:
            if parent is not None and parent not in within:
                within[parent] = homes[parent] + self._steps_of(parent)
            homes.append(within[parent])
        return homes

    @cached_property
    def _parents(self) -> list[int | None]:
        """For each line, the position of the heading, comment or less indented line over it."""
        parents: list[int | None] = []
        above: list[tuple[int, int]] = []
        comment_end, is_fenced = None, False
        for position, line in enumerate(self._lines):
            if comment_end:
                parents.append(above[-1][1])
                if comment_end in line:
                    comment_end = None
                    above.pop()
                continue
            is_fenced ^= line.lstrip().startswith(("```", "~~~"))
            is_remark = self._language != "prose" and _REMARK.match(line)
            depth = indentation(line) if is_fenced else self._depth(position)
            outer = len(above)
            while line.strip() and outer and above[outer - 1][0] >= depth:
                outer -= 1
            parents.append(above[outer - 1][1] if outer else None)
            if not is_fenced and (aside := _ASIDE.match(line)) and ASIDES[aside[1]] not in line:
                comment_end = ASIDES[aside[1]]
                above.append((depth, position))
            elif line.strip() and not is_remark:
                above[outer:] = [(depth, position)]
        return parents

    def _depth(self, position: int) -> int:
        """A line's indentation. That of a heading is below zero, and less for a higher one."""
        line = self._lines[position]
        if self._language != "prose":
            is_section = not (self._language or self._has_braces) and _SECTION.match(line)
            return -1 if is_section else indentation(line)
        if heading := _HEADING.match(line):
            return len(heading[1]) - 7
        rule = _UNDERLINE.fullmatch("".join(self._lines[position + 1 : position + 2]))
        if rule and line[:1].strip() and len(rule[0]) >= len(line):
            return {"=": -6, "-": -5}.get(rule[1], -4)
        return indentation(line)

    @cached_property
    def _children(self) -> dict[int | None, list[int]]:
        children: dict[int | None, list[int]] = defaultdict(list)
        for position, parent in enumerate(self._parents):
            if self._lines[position].strip():
                children[parent].append(position)
        return children

    def _steps_of(self, position: int) -> Home:
        line = self._lines[position]
        if aside := _ASIDE.match(line):
            return (aside[1],)
        if self._language == "prose":
            # An item of a list may be wrapped anew, so only a heading counts.
            return (label(line.lstrip("=")).lower(),) if self._depth(position) < 0 else ()
        # A block whose first line has no name in it, such as `<plugin>`, goes by its fields.
        fields = self._children[position] if _NAMELESS.fullmatch(line) else []
        record = record_name(filter(NAMING_FIELD.match, (self._lines[at] for at in fields)))
        if tag := _TAG.match(line):
            return label(" ".join([tag[1], *sorted(_ATTRIBUTE.findall(line))])), *record
        line = TRAILING_REMARK.sub("", line[:_LONGEST_OPENER])
        if _CONTINUATION.match(line):
            line = f"{self._begun_by(position)[:_LONGEST_OPENER]} {line}"
        if not _CONDITION.match(line) and (declared := _DECLARATION.match(line)):
            return (declared[1],)  # its parameters may change
        return label(_STAGE_IMAGE.sub(r"FROM \1", line)), *record

    def _begun_by(self, position: int) -> str:
        """The line that one such as `} else {`, or the end of a long signature, goes on from."""
        siblings = self._children[self._parents[position]]
        end = bisect_left(siblings, position)
        is_closing = self._lines[position].lstrip().startswith(")")
        for at in reversed(siblings[max(end - _LONGEST_CHAIN, 0) : end]):
            line = self._lines[at]
            if line.count("(") > line.count(")") if is_closing else not _CONTINUATION.match(line):
                return line
        return ""


def record_name(fields: Iterable[str]) -> Home:
    """Name a record by one field's value, so that it may gain others. A version is no name."""
    value = _VALUE.search(min(fields, default="")[:_LONGEST_OPENER])
    return (RECORD + label(value[1]),) if value else ()


def is_within(home: Home, outer: Home) -> bool:
    """Whether a home is `outer` or lies in it, and not in a comment there."""
    return home[: len(outer)] == outer and ASIDES.keys().isdisjoint(home[len(outer) :])


def is_in_record(home: Home) -> bool:
    return any(step.startswith(RECORD) for step in home)


def label(text: str) -> str:
    """Keep the words and operators of some text, and none of its layout."""
    return " ".join(re.findall(r"\w+|[!<>=&|]", text))


def indentation(line: str) -> int:
    return len(line) - len(line.lstrip())
