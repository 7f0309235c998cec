"""The table of what each tool takes a link to mean, and how one folder has set its tool up."""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping, Sequence

from kenning.markdown.links import Standing, file_name, key_of_file
from kenning.model.records import Literal, NamedTuple

#: A way to look for a link's page:
#:
#: - `relative`, `folder`, `root`, `project`: its path, from the linking page, the folder of pages,
#:   the top of the tool's pages, or the folder of the tool's configuration
#: - `suffix`: any page whose path ends so; `nearest`: of those, one below the linking page's folder
#:   if there is one, and then the shortest
#: - `name`: the only page with that file name, wherever it is
#: - `address`, `id`: what the built site, or its sidebar, calls the page
Lookup = Literal[
    "relative", "folder", "root", "project", "suffix", "nearest", "name", "address", "id"
]
#: Those of a page's fields that move it on a site.
ROUTE_FIELDS = ("slug", "id")
Fields = Mapping[str, str]

_NUMBER_PREFIX = r"(?<![^/])(?!\d+[-_.]\d)\d+\s*[-_.]+\s*(?=[^-_.\s/])"


def _mkdocs_route(path: str, _: Fields) -> tuple[str, str]:
    return re.sub(r"(?<![^/])(?:index|README)\Z", "", path), path


def _starlight_route(path: str, fields: Fields) -> tuple[str, str]:
    slug = fields.get("slug") or re.sub(r"[^\w /-]", "", path.lower()).replace(" ", "-")
    slug = slug.strip("/").removesuffix("/index")
    return "" if slug == "index" else slug, slug


def _docusaurus_route(path: str, fields: Fields) -> tuple[str, str]:
    folder, name = posixpath.split(re.sub(_NUMBER_PREFIX, "", path))
    id = posixpath.join(folder, fields.get("id") or name)
    if slug := fields.get("slug"):
        return posixpath.normpath(posixpath.join("/", folder, slug)).lstrip("/"), id
    parent, own = ["", *path.lower().split("/")][-2:]
    return f"{folder}/".lstrip("/") if own in ("index", "readme", parent) else id, id


class MarkdownTool(NamedTuple):
    name: str
    #: Where it looks, in order, for a wiki link, a Markdown link that ends in `.md`, and any other.
    wiki: tuple[Lookup, ...]
    file: tuple[Lookup, ...]
    bare: tuple[Lookup, ...]
    #: The names of the pages that stand for their folder.
    indexes: tuple[str, ...] = ()
    #: For a site: a page's address and id, from its path and fields.
    route: Callable[[str, Fields], tuple[str, str]] | None = None
    #: What it takes for links.
    standings: tuple[Standing, ...] = ("plain", "extended", "tentative")
    #: What a new Markdown link must end with, if the settings have no say.
    ending: str | None = None
    #: A link definition overrides the wiki link of its name.
    defines_wiki_links: bool = False
    #: Only a page with no link in either direction is an orphan.
    has_undirected_graph: bool = False
    reads_mdx: bool = True
    #: Its slugs for headings are Python-Markdown's, and not GitHub's.
    has_ascii_slugs: bool = False


_LENIENT: tuple[Lookup, ...] = ("relative", "name")
_BY_SUFFIX: tuple[Lookup, ...] = ("folder", "suffix", "name")
_BESIDE: tuple[Lookup, ...] = ("folder", "relative", "suffix", "name")
_OBSIDIAN: tuple[Lookup, ...] = ("root", "relative", "nearest")
_INDEXES = ("index", "readme")

#: The store's own wiki.
KENNING = MarkdownTool("kenning", _BY_SUFFIX, _LENIENT, _LENIENT, reads_mdx=False)
#: A folder that shows no sign of any tool.
MARKDOWN = MarkdownTool("Markdown", _BESIDE, _LENIENT, _LENIENT, _INDEXES)
GITHUB = MarkdownTool("GitHub", _BESIDE, ("relative",), _LENIENT, ("readme", "index"))
IWE = MarkdownTool(
    "IWE", _BY_SUFFIX, ("relative",), ("relative",), standings=("plain", "maths"), reads_mdx=False
)
OBSIDIAN = MarkdownTool("Obsidian", _OBSIDIAN, _OBSIDIAN, _OBSIDIAN, has_undirected_graph=True)
FOAM = MarkdownTool(
    "Foam",
    ("suffix",),
    ("relative",),
    ("relative",),
    _INDEXES,
    defines_wiki_links=True,
    has_undirected_graph=True,
)
MKDOCS = MarkdownTool(
    "MkDocs",
    _BESIDE,
    ("relative",),
    ("address",),
    _INDEXES,
    _mkdocs_route,
    ending=".md",
    has_ascii_slugs=True,
)
DOCUSAURUS = MarkdownTool(
    "Docusaurus",
    _BESIDE,
    ("relative", "root", "project"),
    ("address",),
    _INDEXES,
    _docusaurus_route,
    ending=".md",
)
STARLIGHT = MarkdownTool(
    "Starlight", _BESIDE, ("relative",), ("address",), ("index",), _starlight_route, ending="/"
)


class Conventions(NamedTuple):
    """A folder's tool, with its configuration. Every path is absolute, and has forward slashes."""

    tool: MarkdownTool = KENNING
    folder: str = "/wiki"
    #: The top of the tool's pages, which may be above the folder or within it.
    root: str = "/wiki"
    #: Where its configuration is.
    project: str = "/wiki"
    #: The repository, or failing that the project. No file above it is read or written.
    top: str = "/wiki"
    #: The files of configuration that may name pages, and the text of the main one.
    config_files: tuple[str, ...] = ()
    config: str = ""
    #: What comes before a page's own address: the site's `base`, which a link may leave out, and
    #: the `prefix` of these pages within the site. Each is empty or starts with a slash.
    base: str = ""
    prefix: str = ""
    #: Whether every address ends in a slash, which decides where a relative one starts.
    has_trailing_slash: bool = True
    #: The folder of the language whose pages stand in for missing translations. None without any.
    default_locale: str | None = None
    #: A Docusaurus site may have several sets of docs, each with ids of its own. These are this
    #: set's name and its file of sidebars, and the others' files, roots and prefixes.
    instance: str = "default"
    sidebars: str | None = None
    other_sidebars: tuple[str, ...] = ()
    other_roots: tuple[tuple[str, str], ...] = ()
    #: The folders outside `root` whose files translate the pages at the same paths within it.
    translations: tuple[str, ...] = ()
    #: The addresses, after the `prefix`, at and below which the site makes pages of its own.
    generated: tuple[str, ...] = ()
    #: Likewise, those that it was told to give the indexes that it makes.
    category_slugs: Callable[[], Collection[str]] = lambda: ()
    #: Patterns for the files that the tool reaches without a link, and for its templates.
    listed: tuple[str, ...] = ()
    templates: tuple[str, ...] = ()
    #: The paths of the files below `root` that have this folded name.
    files_named: Callable[[str], Sequence[str]] = lambda _: ()

    def file_name(self, key: str) -> str:
        return file_name(key) if ".mdx" in key and self.tool.reads_mdx else f"{key}.md"

    def key_of_file(self, name: str) -> str | None:
        """The key of the page in a file, given by its path from the folder. None for no page."""
        if ".mdx" in name and self.tool.reads_mdx:
            return key_of_file(name) if name.endswith((".md", ".mdx")) else None
        return name[:-3] if name.endswith(".md") else None

    def is_template(self, key: str) -> bool:
        return self._matches(key, self.templates)

    def is_listed(self, key: str) -> bool:
        """Whether readers come to a page, or the tool uses it, without any link."""
        is_index = key.rpartition("/")[2].removesuffix(".mdx").lower() in _INDEXES
        return self.tool is not KENNING and (
            is_index or self._matches(key, self.listed + self.templates)
        )

    def _matches(self, key: str, patterns: Sequence[str]) -> bool:
        from fnmatch import fnmatchcase

        path = f"{self.folder}/{self.file_name(key)}".removeprefix(f"{self.root}/").lower()
        return any(fnmatchcase(path, pattern.lower()) for pattern in patterns)
