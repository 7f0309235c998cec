"""Cached access to the pages of one view: their titles, fields, texts and links."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from kenning.markdown.links import Link, composed, file_name, name_of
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

_MOST_WORDS = 20
_PART = r"[A-Za-z0-9]+"

LinkRelation = Literal["references", "includes", "referencedBy", "includedBy"]
REVERSE: dict[LinkRelation, LinkRelation] = {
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


class PageMetadata(NamedTuple):
    title: str
    #: Its front matter as JSON.
    fields: str
    version: str


class PageSet:
    """The pages of a view, by key. It caches what it reads, so it must not outlive a write."""

    def __init__(self, workspace: Workspace, searcher: "Searcher | None" = None) -> None:
        self.workspace = workspace
        self.view = workspace.view
        self.settings = workspace.settings
        self.searcher = searcher
        self.follower = LinkFollower(self.view)
        self._metadata: dict[str, PageMetadata | None] = {}
        self._edges: dict[LinkRelation, dict[str, list[PageEdge]]] = {
            relation: {} for relation in REVERSE
        }
        self._texts: dict[str, str] = {}
        self._listed: dict[str, set[Link]] = {}

    @cached_property
    def keys(self) -> set[str]:
        return set(pages.all_keys(self.view))

    def key_of(self, name: str) -> str:
        """Resolve a key, slug or file path to a key, whether or not that page exists."""
        key = name if self.existing([name]) else name.removesuffix(".md")
        if name.endswith((".md", ".mdx")) and "\0" not in name and not self.existing([key]):
            path = os.path.realpath(os.path.join(self.workspace.caller.folder, name))
            key = self.workspace.folder.key_at(path) or key
        if "\0" not in key and not self.existing([key]):
            key = self._lookalike(key) or key
        # In its own wiki, kenning chose the folders, so a slug will do.
        page = page_named(self.view, key) if self.view.tree == OWN_WIKI else None
        return page.key if page else key

    def _lookalike(self, key: str) -> str | None:
        """Find the page whose key differs only in Unicode's form, its spaces, or `.mdx`."""
        wanted = composed(key)
        names = (self.follower.namesakes(name_of(spelling)) for spelling in (key, wanted))
        keys = [other for namesakes in names for other in namesakes]
        found = (other for other in keys if composed(other) in (wanted, f"{wanted}.mdx"))
        return min(found, default=None)

    def require(self, name: str) -> str:
        key = self.key_of(name)
        if not self.existing([key]):
            raise NotFoundError(
                "page_not_found", f"there is no document {name!r}", hint="See `kenning find`."
            )
        return key

    def existing(self, keys: Collection[str]) -> set[str]:
        self.load(keys)
        return {key for key in keys if self._metadata[key]}

    def load(self, keys: Iterable[str]) -> None:
        """Fetch many pages' titles and fields at once."""
        new = {key for key in keys if key not in self._metadata}
        self._metadata.update(dict.fromkeys(new))
        field = self.settings.workspace.frontmatter_document_title
        prefers_field = self.view.tree == OWN_WIKI
        for key, heading, title, fields, version in self._metadata_rows(new):
            chosen = json.loads(fields).get(field) if field else None
            if not isinstance(chosen, str | int | float):
                chosen = title if prefers_field else heading or title
            self._metadata[key] = PageMetadata(str(chosen or key), fields, version)

    def _metadata_rows(self, keys: set[str]) -> Iterable[Row]:
        return pages.facets(self.view, keys)

    def mentioning(self, words: Collection[str], spelt: Iterable[str]) -> set[str]:
        """Return the keys of the pages that may hold one of these folded words.

        The store compares bytes, so each part of a word is looked for in its usual letter cases,
        and as it is `spelt` in some names.
        """
        if len(words) > _MOST_WORDS:
            return set(self.keys)
        own = {part.lower(): part for name in spelt for part in re.findall(_PART, name)}

        @cache
        def holding(part: str) -> set[str]:
            marks = {part, part.capitalize(), part.upper(), own.get(part, part)}
            return set(pages.keys_holding_any(self.view, [mark.encode() for mark in marks]))

        longest = (sorted(re.findall(_PART, word), key=len)[-2:] for word in words)
        return set().union(*(self.keys.intersection(*map(holding, parts)) for parts in longest))

    def metadata(self, key: str) -> PageMetadata:
        if key not in self._metadata:
            self.load([key])
        return self._metadata[key] or PageMetadata(key, "{}", "")

    def title(self, key: str) -> str:
        return self.metadata(key).title

    def fields(self, key: str) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(self.metadata(key).fields)
        return fields

    def version(self, key: str) -> str:
        """Return a prefix of the page's hash, long enough for `--if-version`."""
        return self.metadata(key).version[:12]

    def texts(self, keys: Collection[str]) -> Iterator[tuple[str, str]]:
        """Yield each key with its whole file's text, in key order and without caching."""
        return ((key, decode(content).text) for key, content in pages.contents(self.view, keys))

    def text(self, key: str) -> str:
        if key not in self._texts:
            self._texts.update(self.texts([key]))
        return self._texts[key]

    def body(self, key: str) -> str:
        """Return the text after the front matter, with LF line ends and no outer blank lines."""
        body = unix_lines(self.text(key)[self._body_start(key) :]).strip("\n")
        return body + "\n" if body else ""

    def _body_start(self, key: str) -> int:
        return pages.describe_keys(self.view, [key])[key].body_start

    def blocks(self, key: str) -> "Block":
        return blocks_of(key, self.text(key))

    def target(self, origin: str, link: Link) -> str:
        """Return the key that a link leads to, or would lead to if that page existed."""
        self.workspace.require_scan()
        return _target(self.follower.follow(origin, link))

    def link_candidates(self, origin: str, link: Link) -> list[str]:
        """Return the keys of the pages that a link may refer to, best first."""
        return self.follower.follow(origin, link).candidates

    def is_dangling(self, origin: str, link: Link) -> bool:
        """Whether a link needs a page at whose place there is none, nor any ignored file."""
        followed = self.follower.follow(origin, link)
        if followed.candidates or not self.follower.counts(followed):
            return False
        path = self.workspace.folder.path_of(_written_key(origin, link))
        return link.style == "wiki" or not os.path.lexists(path)

    def edges(self, keys: Collection[str], relation: LinkRelation) -> dict[str, list[PageEdge]]:
        """Return each page's edges of one relation, one for each page at the other end."""
        known = self._edges[relation]
        if new := {key for key in keys if key not in known}:
            self._load_edges(new, is_leaving=relation in ("includes", "references"))
        return {key: known[key] for key in keys}

    def is_inclusion(self, followed: ResolvedLink) -> bool:
        """Whether a link is an inclusion. Stored links ignore `list_inclusions`, applied here."""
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
        links = self.follower.leaving(keys) if is_leaving else self.follower.entering(keys)
        for followed in links:
            ends = (followed.origin, _target(followed))
            own, other = ends if is_leaving else reversed(ends)
            edge = PageEdge(
                other, tuple(followed.link.section.splitlines()), bool(followed.candidates)
            )
            found[self.is_inclusion(followed)].setdefault(own, {}).setdefault(other, edge)
        relation: LinkRelation
        for relation in ("includes", "references"):
            edges = found[relation == "includes"]
            self._edges[relation if is_leaving else REVERSE[relation]].update(
                (key, sorted(edges[key].values()) if key in edges else []) for key in keys
            )

    def levels(
        self,
        starts: Collection[str],
        relation: LinkRelation,
        depth: int,
        allowed: Callable[[set[str]], set[str]] = set,
    ) -> Iterator[set[str]]:
        """Walk breadth first from `starts`, yielding each level's keys. Depth 0 has no limit."""
        seen, level = set(starts), set(starts)
        steps = 0
        while level and (steps < depth or not depth):
            edges = self.edges(level, relation).values()
            level = allowed({edge.key for found in edges for edge in found if edge.exists} - seen)
            seen |= level
            steps += 1
            yield level


def blocks_of(key: str, text: str) -> "Block":
    from kenning.markdown.parsed_page import body_blocks

    try:
        return body_blocks(text)
    except InvalidError as error:
        raise InvalidError(error.code, f"{file_name(key)}: {error.message}") from None


def _target(followed: ResolvedLink) -> str:
    origin, link, candidates = followed
    if candidates:
        return candidates[0]
    return link.target if link.style == "wiki" else _written_key(origin, link)


def _written_key(origin: str, link: Link) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(origin), link.target)).lstrip("/")


def reading(workspace: Workspace, work: Callable[[PageSet], Result], *, searches: bool) -> Result:
    """Run `work` on one snapshot of the store and, if it searches, of the index."""
    if searches:
        return searching([workspace], lambda opened: work(PageSet(workspace, opened[0].searcher)))
    with workspace.database.reading():
        return work(PageSet(workspace))
