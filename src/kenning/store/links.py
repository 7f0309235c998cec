"""Resolve the links between pages, in either direction."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from kenning.markdown.links import Link, fold_key, leads_out, resolve
from kenning.model.entities import Page
from kenning.model.records import NamedTuple
from kenning.store import pages
from kenning.store.database import Row
from kenning.store.view import View

_LINKS = """
    SELECT p.key, l.position, l.name, l.style, l.target, l.line, l.is_inclusion, l.section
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

    def follow(self, origin: str, link: Link) -> ResolvedLink:
        if leads_out(link, origin):
            return ResolvedLink(origin, link, [])
        self._learn([link.name])
        return self._follow(origin, link, link.name)

    def namesakes(self, name: str) -> list[str]:
        """The keys whose last segment, folded, is `name`."""
        self._learn([name])
        return self._namesakes[name]

    def leaving(self, keys: Collection[str]) -> list[ResolvedLink]:
        return self._followed(self._view.rows_among(f"{_LINKS} WHERE p.key IN ?", list(keys)))

    def entering(self, keys: Collection[str]) -> list[ResolvedLink]:
        names = {fold_key(key.rpartition("/")[2]) for key in keys} | self._aliases_of(keys)
        wanted = set(keys)
        return [followed for followed in self.named(names) if followed.target in wanted]

    def named(self, names: Collection[str]) -> list[ResolvedLink]:
        """The links whose last segment, folded, is one of these, wherever they lead."""
        return self._followed(self._view.rows_among(f"{_LINKS} WHERE l.name IN ?", list(names)))

    def everything(self) -> list[ResolvedLink]:
        return self._followed(self._view.rows(_LINKS))

    def _followed(self, rows: list[Row]) -> list[ResolvedLink]:
        self._learn(row[2] for row in rows)
        links = ((row[0], Link._make(row[3:]), row[2]) for row in sorted(rows))
        return [
            self._follow(origin, link, name)
            for origin, link, name in links
            if not leads_out(link, origin)
        ]

    def _follow(self, origin: str, link: Link, name: str) -> ResolvedLink:
        found = resolve(link, origin, self._namesakes[name])
        if not found and link.style == "wiki" and "/" not in link.target:
            found = sorted(self._aliased[name])
        return ResolvedLink(origin, link, found)

    def _learn(self, names: Iterable[str]) -> None:
        if new := [name for name in set(names) if name not in self._namesakes]:
            self._namesakes.update((name, []) for name in new)
            for name, key in self._keys_named(new):
                self._namesakes[name].append(key)
            unnamed = [name for name in new if not self._namesakes[name]]
            for name, key in self._keys_aliased(unnamed):
                self._aliased[name].append(key)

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
