"""Links as they are written, and the pages that they name."""

import re
from collections import defaultdict
from functools import lru_cache

from kenning.markdown.links import Link
from kenning.model.records import NamedTuple

_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_PATH = re.compile(r"\s*(?:<([^>#?]*)|([^\s#?]*))")
_WIKI_PATH = re.compile(r"\s*(.*?)\s*(?:#|\\?\||\]\])", re.S)
_DEFINITION = re.compile(r"^[ \t>]*\[(?P<name>(?:[^\[\]\\]|\\.)+)\]:\s*(?P<rest>\S.*)", re.M)
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,7}\Z")
#: A wiki link may name a page such as `node.js`, so only known attachments are left out.
_ATTACHMENT = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|avif|bmp|pdf|mp[34]|wav|ogg|m4a|flac|webm|mov|mkv|canvas|base)\Z",
    re.IGNORECASE,
)


class Anchor(NamedTuple):
    """A link or an image, as it is written."""

    #: pulldown-cmark's name for its form: `Inline`, `WikiLink`, `Reference` and so on. The value of
    #: an HTML attribute is an `Attribute`, and an unused definition a `Definition`.
    form: str
    is_image: bool
    destination: str
    start: int
    end: int
    #: Where its text stands.
    label: tuple[int, int]
    #: The name of its definition, if it has one.
    name: str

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
        if self.is_wiki:
            link = Link("wiki", _wiki_target(self.destination))
        elif self.is_local and not self.is_image:
            link = Link("markdown", _markdown_target(self.destination))
        else:
            return None
        return None if link.name in ("", ".", "..") else link

    @property
    def fragment(self) -> str:
        fragment = self.destination.removesuffix("\\").partition("#")[2]
        return fragment if self.is_wiki else _unquoted(fragment)

    def path_range(self, text: str) -> tuple[int, int] | None:
        """Where its destination is written, without any fragment. That may be in a definition."""
        if self.form in ("Attribute", "Definition"):
            return self.start, self.start + len(re.split("[#?]", self.destination)[0])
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


@lru_cache(maxsize=2)
def _definitions(text: str) -> dict[str, list[re.Match[str]]]:
    found = defaultdict(list)
    for match in _DEFINITION.finditer(text):
        found[_folded(match["name"])].append(match)
    return found


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _wiki_target(destination: str) -> str:
    # In a table the bar before a label is escaped, and the backslash lands in the destination.
    target = destination.removesuffix("\\").partition("#")[0].strip()
    return "" if "://" in target or _ATTACHMENT.search(target) else _without_md(target)


def _markdown_target(destination: str) -> str:
    target = _unquoted(destination.partition("#")[0].partition("?")[0])
    page = _without_md(target)
    return "" if page == target and _EXTENSION.search(target) else page


def _unquoted(text: str) -> str:
    if "%" not in text:
        return text
    from urllib.parse import unquote

    return unquote(text)


def _without_md(target: str) -> str:
    return target[:-3] if target.lower().endswith(".md") else target
