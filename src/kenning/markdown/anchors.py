"""Links as they are written, and the pages that they name."""

import re
from collections import defaultdict
from functools import lru_cache

from kenning.markdown.links import Link, Standing, Style
from kenning.model.records import NamedTuple

_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_PATH = re.compile(r"\s*(?:<([^>#?]*)|([^\s#?]*))")
_WIKI_PATH = re.compile(r"\s*(.*?)\s*(?:#|\\?\||\]\])", re.S)
_DEFINITION = re.compile(r"^[ \t>]*\[(?P<name>(?:[^\[\]\\]|\\.)+)\]:\s*(?P<rest>\S.*)", re.M)
_ENDING = re.compile(r"(?:(\.mdx?)/?|\.html|(?<=.)/|)\Z", re.IGNORECASE)
#: A template's placeholder.
PLACEHOLDER = re.compile(r"\{[{%]|<%|\$\{")
_STYLES: dict[str, Style] = {"WikiLink": "wiki", "Path": "path", "Entry": "entry", "Id": "id"}
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,7}\Z")
#: A wiki link may name a page such as `node.js`, so only known attachments are left out.
_ATTACHMENT = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|avif|bmp|pdf|mp[34]|wav|ogg|m4a|flac|webm|mov|mkv|canvas|base)\Z",
    re.IGNORECASE,
)


class Anchor(NamedTuple):
    """A link or an image, as it is written."""

    #: pulldown-cmark's name for its form: `Inline`, `WikiLink`, `Reference` and so on. What it
    #: doesn't report is an `Attribute`, any other `Url`, or a `Path`, `Entry` or `Id`.
    form: str
    is_image: bool
    destination: str
    start: int
    end: int
    #: Where its text stands.
    label: tuple[int, int]
    #: The name of its definition, if it has one.
    name: str
    standing: Standing = "plain"
    #: Where its destination stands, if Markdown's syntax doesn't tell.
    span: tuple[int, int] | None = None
    #: For a wiki link, the destination in a definition of its name.
    defined: str = ""

    @property
    def is_wiki(self) -> bool:
        return self.form == "WikiLink"

    @property
    def is_local(self) -> bool:
        """Whether it names a file by a path, be that a page or not."""
        return self.form != "Email" and not _EXTERNAL.match(self.destination)

    @property
    def link(self) -> Link | None:
        """The page that it names. The web and attachments aren't pages."""
        style = _STYLES.get(self.form, "markdown")
        if style != "wiki" and (self.is_image or not self.is_local):
            return None
        target, ending = _split(self.destination, style)
        if not target:
            return None
        defined = _split(self.defined, "markdown")[0] if self.defined else ""
        is_local = defined and not _EXTERNAL.match(defined)
        return Link(style, target, 0, False, "", ending, self.standing, defined if is_local else "")

    def inner(self, text: str) -> str:
        """All that stands between a wiki link's brackets."""
        return text[self.start : self.end].removeprefix("!")[2:-2]

    @property
    def fragment(self) -> str:
        fragment = self.destination.removesuffix("\\").partition("#")[2]
        return fragment if self.form in _STYLES else _unquoted(fragment)

    def path_range(self, text: str) -> tuple[int, int] | None:
        """Where its destination is written, without any fragment. That may be in a definition."""
        if self.span:
            marks = "#" if self.form in _STYLES else "[#?]"
            path = re.split(marks, text[slice(*self.span)])[0]
            return self.span[0], self.span[0] + len(path.rstrip())
        if self.is_wiki:
            match = _WIKI_PATH.match(text, text.index("[[", self.start) + 2)
        elif self.form == "Inline":
            match = _PATH.match(text, text.index("](", self.label[1]) + 2, self.end - 1)
        else:
            definition = self.definition(text)
            match = _PATH.match(text, definition.start("rest")) if definition else None
        return match.span(match.lastindex or 0) if match else None

    def definition(self, text: str) -> re.Match[str] | None:
        namesakes = _definitions(text).get(_folded(self.name), [])
        # One that leads elsewhere is an example in a code block.
        fitting = [match for match in namesakes if self.destination in match["rest"]]
        return next(iter(fitting or namesakes), None)


def anchor_at(
    form: str, match: re.Match[str], group: str | None = None, standing: Standing = "tentative"
) -> Anchor:
    """The anchor whose destination is a group of a match, by default the last that took part."""
    start, end = match.span(group or match.lastindex or 0)
    destination = match.string[start:end]
    return Anchor(form, False, destination, start, end, (start, start), "", standing, (start, end))


@lru_cache(maxsize=2)
def _definitions(text: str) -> dict[str, list[re.Match[str]]]:
    found = defaultdict(list)
    for match in _DEFINITION.finditer(text):
        found[_folded(match["name"])].append(match)
    return found


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _split(destination: str, style: Style) -> tuple[str, str]:
    """Split a destination's path from its ending. The path is empty if it can't be a page's."""
    # In a table the bar before a label is escaped, and the backslash lands in the destination.
    path = destination.removesuffix("\\").partition("#")[0].strip()
    if style == "markdown":
        path = _unquoted(path.partition("?")[0])
    if style == "id":
        return path.strip("/"), ""
    match = _ENDING.search(path)
    assert match
    target, ending = path[: match.start()], (match[1] or match[0]).lower()
    if style == "wiki":
        is_other = "://" in path or bool(_ATTACHMENT.search(path)) or target in (".", "..")
    else:
        is_other = not ending and bool(_EXTENSION.search(path))
    return "" if is_other or PLACEHOLDER.search(path) else target, ending


def _unquoted(text: str) -> str:
    if "%" not in text:
        return text
    from urllib.parse import unquote

    return unquote(text)
