"""Links between pages, as a text has them whatever tool reads it."""

from kenning.model.records import Literal, NamedTuple

#: A `path` is a file's name where Markdown has no link, as in an import or a snippet. An `entry` is
#: such a path in a site's navigation or a canvas, and an `id` is what a sidebar calls a page.
Style = Literal["wiki", "markdown", "path", "entry", "id"]
#: Whether something is a link depends on the tool. CommonMark's own are `plain`, unless they are in
#: `maths`, as which a wiki link in `<code>` counts too. Properties, admonitions and tags hold
#: `extended` links. A `tentative` one is a link only if there is such a page.
Standing = Literal["plain", "maths", "extended", "tentative"]


class Link(NamedTuple):
    """A link to another page, without its fragment or label."""

    style: Style
    #: Its path, without the `ending`.
    target: str
    line: int = 0
    #: It stands alone in a paragraph, and makes its target a part of this page.
    is_inclusion: bool = False
    #: The titles of the sections that it is in, with a line end after each.
    section: str = ""
    #: `.md`, `.mdx`, `.html`, `/` or nothing.
    ending: str = ""
    standing: Standing = "plain"
    #: For a wiki link, the path in a link definition of the same name, as Foam writes them.
    defined: str = ""

    @property
    def name(self) -> str:
        """Its last segment, folded. That of `/` or `../` is empty."""
        name = self.target.rpartition("/")[2]
        return "" if name in (".", "..") else fold_key(name)

    @property
    def label(self) -> str:
        """What to call the page that the link lacks."""
        return self.target if self.style == "wiki" else self.target.rpartition("/")[2]

    @property
    def has_extension(self) -> bool:
        return self.ending in (".md", ".mdx")

    @property
    def is_url(self) -> bool:
        """Whether it names a folder or a built page, and not a page's file."""
        return self.ending in ("/", ".html") or not self.name


def fold_key(key: str) -> str:
    """Normalise a key's case and accents, as macOS and Windows compare file names."""
    if key.isascii():
        return key.lower()
    import unicodedata

    return unicodedata.normalize("NFC", key.casefold())


def composed(text: str) -> str:
    """Normalise what looks the same on a screen: composed accents, and no-break spaces."""
    if text.isascii():
        return text
    import unicodedata

    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")


def stem_of(key: str) -> str:
    """A page's path without any extension. The key of an MDX page keeps its `.mdx`."""
    return key.removesuffix(".mdx")


def name_of(key: str) -> str:
    """The `name` of a link to this page's file."""
    return fold_key(stem_of(key).rpartition("/")[2])


def file_name(key: str) -> str:
    """The path of a page's file from the folder of pages, where that may hold MDX."""
    return key if key.endswith((".mdx", ".mdx.md")) else f"{key}.md"


def key_of_file(name: str) -> str:
    """The inverse of `file_name`."""
    return name if name.endswith(".mdx.md") else name.removesuffix(".md")
