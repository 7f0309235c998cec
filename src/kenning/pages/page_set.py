"""The pages of one view, by key. What has been read is kept, so it must not outlive a write."""

import json
import os
import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from kenning.markdown.links import Link, fold_key
from kenning.model.entities import OWN_WIKI
from kenning.model.errors import InvalidError, NotFoundError
from kenning.pages.page_lookup import page_named
from kenning.store import pages
from kenning.store.database import Row
from kenning.store.links import LinkFollower, ResolvedLink
from kenning.text.encoding import decode, unix_lines
from kenning.workspace.searching import searching
from kenning.workspace.workspace import Workspace

if TYPE_CHECKING:
    from kenning.markdown.blocks import Block
    from kenning.mirrors.index.searcher import Searcher

Result = TypeVar("Result")

Relation = Literal["references", "includes", "referencedBy", "includedBy"]
REVERSE: dict[Relation, Relation] = {
    "references": "referencedBy",
    "includes": "includedBy",
    "referencedBy": "references",
    "includedBy": "includes",
}


class PageEdge(NamedTuple):
    #: The page at the other end or, for a dangling link, the key that it would have.
    key: str
    #: The titles of the sections that the link is in.
    section: tuple[str, ...]
    exists: bool


class Facets(NamedTuple):
    title: str
    #: Its front matter as JSON.
    fields: str
    version: str


class PageSet:
    def __init__(self, workspace: Workspace, searcher: "Searcher | None" = None) -> None:
        self.workspace = workspace
        self.view = workspace.view
        self.settings = workspace.settings
        self.searcher = searcher
        self.follower = LinkFollower(self.view)
        self._facets: dict[str, Facets | None] = {}
        self._edges: dict[Relation, dict[str, list[PageEdge]]] = {each: {} for each in REVERSE}
        self._texts: dict[str, str] = {}
        self._listed: dict[str, set[Link]] = {}

    @cached_property
    def keys(self) -> set[str]:
        return set(pages.all_keys(self.view))

    def key_of(self, name: str) -> str:
        """The key that a user means, whether it exists or not. Its file's path will do too."""
        key = name if self.existing([name]) else name.removesuffix(".md")
        if key != name and "\0" not in name and not self.existing([key]):
            path = os.path.realpath(os.path.join(self.workspace.caller.folder, name))
            key = self.workspace.folder.key_at(path) or key
        # In its own wiki, kenning chose the folders, so a slug will do.
        page = page_named(self.view, key) if self.view.tree == OWN_WIKI else None
        return page.key if page else key

    def require(self, name: str) -> str:
        key = self.key_of(name)
        if not self.existing([key]):
            raise NotFoundError(
                "page_not_found", f"there is no document {name!r}", hint="See `kenning find`."
            )
        return key

    def existing(self, keys: Collection[str]) -> set[str]:
        self.load(keys)
        return {key for key in keys if self._facets[key]}

    def load(self, keys: Iterable[str]) -> None:
        """Fetch many pages' titles and fields at once."""
        new = {key for key in keys if key not in self._facets}
        self._facets.update(dict.fromkeys(new))
        field = self.settings.workspace.frontmatter_document_title
        prefers_field = self.view.tree == OWN_WIKI
        for key, heading, title, fields, version in self._facet_rows(new):
            chosen = json.loads(fields).get(field) if field else None
            if not isinstance(chosen, str | int | float):
                chosen = title if prefers_field else heading or title
            self._facets[key] = Facets(str(chosen or key), fields, version)

    def _facet_rows(self, keys: set[str]) -> Iterable[Row]:
        return pages.facets(self.view, keys)

    def linking_fields(self) -> Iterable[Row]:
        """The key and the front matter, as JSON, of each page that may have a wiki link there."""
        return pages.linking_fields(self.view)

    def with_unparsed_links(self) -> set[str]:
        """The pages that may have a link definition or an HTML link."""
        return set(pages.keys_holding_any(self.view, [b"]:", b"href"]))

    def facets(self, key: str) -> Facets:
        if key not in self._facets:
            self.load([key])
        return self._facets[key] or Facets(key, "{}", "")

    def title(self, key: str) -> str:
        return self.facets(key).title

    def fields(self, key: str) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(self.facets(key).fields)
        return fields

    def version(self, key: str) -> str:
        """Enough of the text's hash for `--if-version`."""
        return self.facets(key).version[:12]

    def texts(self, keys: Collection[str]) -> Iterator[tuple[str, str]]:
        """Whole files in the order of their keys, without keeping them."""
        return ((key, decode(content).text) for key, content in pages.contents(self.view, keys))

    def text(self, key: str) -> str:
        if key not in self._texts:
            self._texts.update(self.texts([key]))
        return self._texts[key]

    def body(self, key: str) -> str:
        """As it was typed, but for its line ends and the blank lines around it."""
        body = unix_lines(self.text(key)[self._body_start(key) :]).strip("\n")
        return body and body + "\n"

    def _body_start(self, key: str) -> int:
        return pages.describe_keys(self.view, [key])[key].body_start

    def blocks(self, key: str) -> "Block":
        return blocks_of(key, self.text(key))

    def target(self, origin: str, link: Link) -> str:
        """Where a link leads, or would lead."""
        return _target(self.follower.follow(origin, link))

    def meant(self, origin: str, link: Link) -> list[str]:
        """The pages that a link may mean, for the purpose of rewriting it.

        `[code](src/api)` is no link to the page `docs/api` if there is such a folder.
        """
        candidates = self.follower.follow(origin, link).candidates
        if link.style == "wiki" or not candidates:
            return candidates
        is_guess = fold_key(_written_key(origin, link)) != fold_key(candidates[0])
        return [] if is_guess and self.names_a_file(origin, link) else candidates

    def names_a_file(self, origin: str, link: Link) -> bool:
        """Whether a Markdown link's path leads to anything, page or not."""
        path = _written_key(origin, link)
        return link.style == "markdown" and (self.has_file(path) or self.has_file(f"{path}.md"))

    def has_file(self, path: str) -> bool:
        """Whether anything is at this path from the folder of pages."""
        return os.path.lexists(os.path.join(self.workspace.folder.path, path))

    def edges(self, keys: Collection[str], relation: Relation) -> dict[str, list[PageEdge]]:
        """Each page's edges, one for each other page, by key."""
        known = self._edges[relation]
        if new := {key for key in keys if key not in known}:
            self._load_edges(new, is_leaving=relation in ("includes", "references"))
        return {key: known[key] for key in keys}

    def is_inclusion(self, followed: ResolvedLink) -> bool:
        """The store knows a text's links apart from any setting, so lists are looked at here."""
        origin, link, _ = followed
        if link.is_inclusion or not self.settings.markdown.list_inclusions:
            return bool(link.is_inclusion)
        if origin not in self._listed:
            from kenning.markdown.parsed_page import listed_links

            self._listed[origin] = listed_links(self.blocks(origin))
        return link in self._listed[origin]

    def inbound_counts(self, keys: Collection[str]) -> dict[str, int]:
        parents, referrers = self.edges(keys, "includedBy"), self.edges(keys, "referencedBy")
        return {key: len(parents[key]) + len(referrers[key]) for key in keys}

    def _load_edges(self, keys: set[str], *, is_leaving: bool) -> None:
        found: dict[bool, dict[str, dict[str, PageEdge]]] = {True: {}, False: {}}
        for each in self.follower.leaving(keys) if is_leaving else self.follower.entering(keys):
            ends = (each.origin, _target(each))
            own, other = ends if is_leaving else reversed(ends)
            edge = PageEdge(other, tuple(each.link.section.splitlines()), bool(each.candidates))
            found[self.is_inclusion(each)].setdefault(own, {}).setdefault(other, edge)
        relation: Relation
        for relation in ("includes", "references"):
            edges = found[relation == "includes"]
            self._edges[relation if is_leaving else REVERSE[relation]].update(
                (key, sorted(edges[key].values()) if key in edges else []) for key in keys
            )

    def levels(
        self,
        starts: Collection[str],
        relation: Relation,
        depth: int,
        allowed: Callable[[set[str]], set[str]] = set,
    ) -> Iterator[set[str]]:
        """The pages that are first reached by each step from `starts`. Depth 0 has no limit."""
        seen, level = set(starts), set(starts)
        steps = 0
        while level and (steps < depth or not depth):
            edges = self.edges(level, relation).values()
            level = allowed({edge.key for each in edges for edge in each if edge.exists} - seen)
            seen |= level
            steps += 1
            yield level


def blocks_of(key: str, text: str) -> "Block":
    from kenning.markdown.parsed_page import body_blocks

    try:
        return body_blocks(text)
    except InvalidError as error:
        raise InvalidError(error.code, f"{key}.md: {error.message}") from None


def _target(followed: ResolvedLink) -> str:
    origin, link, candidates = followed
    if candidates:
        return candidates[0]
    return link.target if link.style == "wiki" else _written_key(origin, link)


def _written_key(origin: str, link: Link) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(origin), link.target)).lstrip("/")


def reading(workspace: Workspace, work: Callable[[PageSet], Result], *, searches: bool) -> Result:
    """Run `work` on one moment of the store and, if it searches, of the index."""
    if searches:
        return searching([workspace], lambda opened: work(PageSet(workspace, opened[0].searcher)))
    with workspace.database.reading():
        return work(PageSet(workspace))
