"""Links between pages, and how they resolve to keys."""

import posixpath
from collections.abc import Sequence

from kenning.model.records import Literal, NamedTuple


class Link(NamedTuple):
    """A link to another page, without its fragment, label or `.md`."""

    style: Literal["wiki", "markdown"]
    target: str
    line: int = 0
    #: It stands alone in a paragraph, and makes its target a part of this page.
    is_inclusion: bool = False
    #: The titles of the sections that it is in, with a line end after each.
    section: str = ""

    @property
    def name(self) -> str:
        return fold_key(self.target.rpartition("/")[2])

    @property
    def label(self) -> str:
        """What to call the page that the link lacks."""
        return self.target if self.style == "wiki" else self.target.rpartition("/")[2]


def fold_key(key: str) -> str:
    """Normalise a key's case and accents, as macOS and Windows compare file names."""
    if key.isascii():
        return key.lower()
    import unicodedata

    return unicodedata.normalize("NFC", key.casefold())


def leads_out(link: Link, origin: str) -> bool:
    """Whether it names a file above the folder of pages, as `../README.md` may."""
    if not link.target.startswith("."):
        return False
    return posixpath.normpath(posixpath.join(posixpath.dirname(origin), link.target)).startswith(
        "../"
    )


def resolve(link: Link, origin: str, namesakes: Sequence[str]) -> list[str]:
    """The keys that `link` on page `origin` may mean, best first; several make it ambiguous.

    `namesakes` are the keys whose last segment is the link's `name`. If there is only one,
    it is the one, wherever it is.
    """
    if len(namesakes) < 2:
        return list(namesakes)
    keys = sorted(namesakes, key=lambda key: (key.count("/"), key))
    relative = posixpath.normpath(posixpath.join("/", posixpath.dirname(origin), link.target))[1:]
    if link.style == "markdown" or link.target.startswith((".", "/")):
        found = [key for key in keys if key == relative]
        found = found or [key for key in keys if fold_key(key) == fold_key(relative)]
    else:
        ending = "/" + fold_key(link.target)
        found = [key for key in keys if key == link.target]
        found = found or [key for key in keys if f"/{fold_key(key)}".endswith(ending)]
    return found
