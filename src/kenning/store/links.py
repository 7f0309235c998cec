"""Resolve the links between pages, in either direction."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from kenning.markdown.conventions import ROUTE_FIELDS, Fields
from kenning.markdown.links import Link, name_of
from kenning.model.entities import Page
from kenning.model.records import NamedTuple
from kenning.store import pages
from kenning.store.database import Row
from kenning.store.resolving import Resolver
from kenning.store.view import View

_LINKS = """
    SELECT p.key, l.position, l.name, l.style, l.target, l.line, l.is_inclusion, l.section,
        l.ending, l.standing, l.defined
    FROM pages p JOIN text_links l ON l.content_hash = p.content_hash
"""
_ALIASES = "FROM text_aliases a JOIN pages p ON p.content_hash = a.content_hash"


class ResolvedLink(NamedTuple):
    """A link with the pages that it resolves to, all given by their keys."""

    origin: str
    link: Link
    #: The pages that it may mean, best first. None makes it dangling, and several ambiguous.
    candidates: list[str]

    @property
    def target(self) -> str | None:
        return self.candidates[0] if self.candidates else None


class LinkFollower:
    """Resolves links at read time, so that adding a page needs no other page rewritten."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._namesakes: dict[str, list[str]] = {}
        self._aliased: dict[str, list[str]] = defaultdict(list)

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self._view.conventions, self.namesakes, self._route_fields)

    def follow(self, origin: str, link: Link) -> ResolvedLink:
        """Resolve one link, even if the folder's tool wouldn't take it for one."""
        found = self.resolver.resolve(link, origin).keys
        if not found and link.style == "wiki" and "/" not in link.target:
            self._learn([link.name])
            found = sorted(self._aliased[link.name])
        return ResolvedLink(origin, link, found)

    def counts(self, followed: ResolvedLink) -> bool:
        """Whether the folder's tool takes this for a link to a page, be that page there or not."""
        origin, link, candidates = followed
        if link.standing not in self.resolver.conventions.tool.standings:
            return False
        return bool(candidates) or not self.resolver.is_elsewhere(link, origin)

    def namesakes(self, name: str) -> list[str]:
        """The keys whose `name_of` is `name`."""
        if name not in self._namesakes:
            self._learn([name])
        return self._namesakes[name]

    def leaving(self, keys: Collection[str]) -> list[ResolvedLink]:
        return self._followed(self._view.rows_among(f"{_LINKS} WHERE p.key IN ?", list(keys)))

    def entering(self, keys: Collection[str]) -> list[ResolvedLink]:
        wanted = set(keys)
        return [link for link in self.named(self.names_of(keys)) if link.target in wanted]

    def names_of(self, keys: Collection[str]) -> set[str]:
        """The `name` of any link that may lead to one of these pages."""
        return self._aliases_of(keys).union(*map(self.resolver.names_of, keys))

    def written(self, names: Collection[str]) -> list[tuple[str, Link]]:
        """Anything like a link by one of these names, with its page, whether it counts or not."""
        rows = self._view.rows_among(f"{_LINKS} WHERE l.name IN ?", list(names))
        return [(row[0], Link._make(row[3:])) for row in rows]

    def named(self, names: Collection[str]) -> list[ResolvedLink]:
        """The links whose last segment, folded, is one of these, wherever they lead."""
        return self._followed(self._view.rows_among(f"{_LINKS} WHERE l.name IN ?", list(names)))

    def everything(self) -> list[ResolvedLink]:
        return self._followed(self._view.rows(_LINKS))

    def _followed(self, rows: list[Row]) -> list[ResolvedLink]:
        self._learn(row[2] for row in rows)
        links = (self.follow(row[0], Link._make(row[3:])) for row in sorted(rows))
        return list(filter(self.counts, links))

    def _learn(self, names: Iterable[str]) -> None:
        if new := [name for name in set(names) if name not in self._namesakes]:
            self._namesakes.update((name, []) for name in new)
            reads_mdx = self._view.conventions.tool.reads_mdx
            files = [*new, *(f"{name}.mdx" for name in new)] if reads_mdx else new
            wanted = set(new)
            for name, key in self._keys_named(files):
                if (name := name_of(key) if reads_mdx else name) in wanted:
                    self._namesakes[name].append(key)
            unnamed = [name for name in new if not self._namesakes[name]]
            for name, key in self._keys_aliased(unnamed):
                self._aliased[name].append(key)

    def _route_fields(self) -> dict[str, Fields]:
        found: dict[str, dict[str, str]] = {key: {} for key in pages.all_keys(self._view)}
        sql = (
            "SELECT p.key, f.path, f.text FROM text_fields f JOIN pages p"
            " ON p.content_hash = f.content_hash WHERE f.path IN ? AND f.type IN ?"
        )
        for key, name, text in self._view.rows(sql, ROUTE_FIELDS, ("string", "number")):
            found[key][name] = text
        return dict(found)

    def _keys_named(self, names: list[str]) -> Iterable[Row]:
        return self._view.rows_among("SELECT name, key FROM pages WHERE name IN ?", names)

    def _keys_aliased(self, names: list[str]) -> Iterable[Row]:
        return self._view.rows_among(f"SELECT a.name, p.key {_ALIASES} WHERE a.name IN ?", names)

    def _aliases_of(self, keys: Collection[str]) -> set[str]:
        rows = self._view.rows_among(f"SELECT a.name {_ALIASES} WHERE p.key IN ?", list(keys))
        return {row[0] for row in rows}

    def targets(self, page: Page) -> list[Page]:
        keys = dict.fromkeys(link.target for link in self.leaving([page.key]) if link.target)
        return pages.at_keys(self._view, list(keys))

    def backlinks(self, page: Page) -> list[Page]:
        keys = dict.fromkeys(followed.origin for followed in self.entering([page.key]))
        return pages.at_keys(self._view, list(keys))

    def slugs(self, found: list[Page]) -> list[str]:
        described = pages.describe_many(self._view, [page.id for page in found])
        return sorted(page.slug for page in described.values())

    def missing(self, page: Page) -> list[str]:
        return sorted({found.link.label for found in self.leaving([page.key]) if not found.target})


def names_in(view: View, content_hash: str) -> list[str]:
    """The folded names that a text links to, whether or not a page still has that text."""
    return view.column("SELECT name FROM text_links WHERE content_hash = ?", content_hash)


def aliases_in(view: View, content_hash: str) -> list[str]:
    return view.column("SELECT name FROM text_aliases WHERE content_hash = ?", content_hash)
