"""Pages as an editor sees them: unsaved buffers laid over the store, and an index of titles."""

import json
import posixpath
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache, partial
from heapq import merge
from itertools import accumulate

from kenning.markdown.blocks import Block, parse_blocks
from kenning.markdown.conventions import ROUTE_FIELDS, Fields
from kenning.markdown.links import Link, fold_key
from kenning.markdown.parsed_page import ParsedPage, parse_page
from kenning.markdown.yaml_values import for_display
from kenning.mirrors.cursor import Cursor, can_follow
from kenning.model.entities import Page
from kenning.model.identity import sha256
from kenning.pages.page_set import PageSet
from kenning.pages.query.selection import fuzzy_pattern
from kenning.store import log, pages
from kenning.store.database import Row
from kenning.store.links import LinkFollower, ResolvedLink
from kenning.store.view import View
from kenning.workspace.workspace import Workspace

#: Between two keystrokes, all but one of the buffers stay as they were.
_blocks = lru_cache(maxsize=4)(parse_blocks)
_parsed = lru_cache(maxsize=256)(partial(parse_page, parse=_blocks))


class UnsavedPageSet(PageSet):
    """A page set with open buffers laid over it, so editors reuse the commands' refactorings."""

    def __init__(self, workspace: Workspace, unsaved: Mapping[str, str]) -> None:
        super().__init__(workspace)
        self.unsaved = unsaved
        self.parsed = {key: _parsed(text) for key, text in unsaved.items()}
        self.follower = _UnsavedFollower(self.view, self.parsed)

    @cached_property
    def keys(self) -> set[str]:
        return {*pages.all_keys(self.view), *self.unsaved}

    def key_of(self, name: str) -> str:
        return name

    def texts(self, keys: Collection[str]) -> Iterator[tuple[str, str]]:
        own = sorted((key, self.unsaved[key]) for key in keys if key in self.unsaved)
        return iter(merge(own, super().texts([key for key in keys if key not in self.unsaved])))

    def blocks(self, key: str) -> Block:
        page = self.parsed.get(key)
        if page is None or page.problem:
            return super().blocks(key)
        return _blocks(self.unsaved[key], page.front.body_start)

    def mentioning(self, words: Collection[str], spelt: Iterable[str]) -> set[str]:
        return super().mentioning(words, spelt) | self.unsaved.keys()

    def _metadata_rows(self, keys: set[str]) -> Iterator[Row]:
        yield from super()._metadata_rows(keys.difference(self.unsaved))
        for key in keys.intersection(self.unsaved):
            page = self.parsed[key]
            yield key, page.heading, page.title, _fields(page), sha256(self.unsaved[key].encode())

    def _body_start(self, key: str) -> int:
        page = self.parsed.get(key)
        return page.front.body_start if page else super()._body_start(key)


def _fields(page: ParsedPage) -> str:
    return json.dumps(for_display(page.front.fields))


class _UnsavedFollower(LinkFollower):
    def __init__(self, view: View, unsaved: Mapping[str, ParsedPage]) -> None:
        super().__init__(view)
        self._unsaved = unsaved
        self._aliases = {key: set(map(fold_key, page.aliases)) for key, page in unsaved.items()}

    def leaving(self, keys: Collection[str]) -> list[ResolvedLink]:
        own = self._own_links(key for key in keys if key in self._unsaved)
        return [*self._saved(super().leaving(keys)), *self._counted(own)]

    def named(self, names: Collection[str]) -> list[ResolvedLink]:
        own = (pair for pair in self._own_links(self._unsaved) if pair[1].name in names)
        return [*self._saved(super().named(names)), *self._counted(own)]

    def written(self, names: Collection[str]) -> list[tuple[str, Link]]:
        saved = (pair for pair in super().written(names) if pair[0] not in self._unsaved)
        return [*saved, *(pair for pair in self._own_links(self._unsaved) if pair[1].name in names)]

    def _counted(self, links: Iterable[tuple[str, Link]]) -> Iterator[ResolvedLink]:
        return filter(self.counts, (self.follow(*pair) for pair in links))

    def _route_fields(self) -> dict[str, Fields]:
        return super()._route_fields() | {
            key: {name: text for name in ROUTE_FIELDS if (text := page.front.text(name))}
            for key, page in self._unsaved.items()
        }

    def _saved(self, links: Iterable[ResolvedLink]) -> Iterator[ResolvedLink]:
        return (link for link in links if link.origin not in self._unsaved)

    def _own_links(self, keys: Iterable[str]) -> Iterator[tuple[str, Link]]:
        return ((key, link) for key in keys for link in self._unsaved[key].links)

    def _keys_named(self, names: list[str]) -> Iterator[Row]:
        yield from (row for row in super()._keys_named(names) if row[1] not in self._unsaved)
        own = ((fold_key(posixpath.basename(key)), key) for key in self._unsaved)
        yield from (row for row in own if row[0] in names)

    def _keys_aliased(self, names: list[str]) -> Iterator[Row]:
        yield from (row for row in super()._keys_aliased(names) if row[1] not in self._unsaved)
        for key, aliases in self._aliases.items():
            yield from ((name, key) for name in aliases.intersection(names))

    def _aliases_of(self, keys: Collection[str]) -> set[str]:
        return super()._aliases_of(keys).union(*(self._aliases.get(key, ()) for key in keys))


class TitleIndex:
    """An in-memory index of every page's title and key, which follows the log as a mirror does."""

    def __init__(self) -> None:
        self._cursor: Cursor | None = None
        self._title_field: str | None = None
        self._names: dict[str, str] = {}
        self._name_lines = _NameLines(self._names)

    def catch_up(self, page_set: PageSet) -> None:
        saved, database = PageSet(page_set.workspace), page_set.view.database
        field = page_set.settings.workspace.frontmatter_document_title
        if self._cursor and field == self._title_field and can_follow(database, self._cursor):
            versions = log.versions_after(database, self._cursor[0], ["page"])
            sides = (side for version in versions for side in (version.before, version.after))
            keys = {side.key for side in sides if isinstance(side, Page)}
        else:
            keys = saved.keys | self._names.keys()
        new = {key: _names(saved, key) for key in saved.existing(keys)}
        old = {key: self._names.pop(key) for key in keys if key in self._names}
        self._names.update(new)
        if new != old:
            self._name_lines = _NameLines(self._names)
        self._cursor, self._title_field = log.head(database), field

    def matching(self, page_set: UnsavedPageSet, query: str) -> Iterator[str]:
        """Yield the matching keys, best first. Weaker matches are searched for only on demand."""
        self.catch_up(page_set)
        unsaved = _NameLines({key: _names(page_set, key) for key in page_set.unsaved})
        typed = re.escape(query.lower())
        # A title's start, a page's whole name, a word's start, any part, and scattered letters.
        tiers = [*map(re.compile, (f"\n{typed}", f" {typed}(?=\n)", f" {typed}", typed))]
        seen = set()
        for pattern in (*tiers, fuzzy_pattern(query)):
            stored = (
                line for line in self._name_lines.lines(pattern) if line[1] not in page_set.unsaved
            )
            for _, key in merge(stored, unsaved.lines(pattern)):
                if key not in seen:
                    seen.add(key)
                    yield key


class _NameLines:
    """Sorted names joined into one text, which is far quicker to search than many short ones."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._lines = sorted((text, key) for key, text in names.items())
        self._text = "".join(f"\n{text}" for text, _ in self._lines) + "\n"
        self._starts = [0, *accumulate(len(text) + 1 for text, _ in self._lines)]

    def lines(self, pattern: re.Pattern[str]) -> Iterator[tuple[str, str]]:
        """Yield each line that matches, with its page's key."""
        start = 0
        while (match := pattern.search(self._text, start)) and match.start() < self._starts[-1]:
            number = bisect_right(self._starts, match.start())
            yield self._lines[number - 1]
            start = self._starts[number]


def _names(page_set: PageSet, key: str) -> str:
    """Join a page's title, its key and the key's last segment, in lower case."""
    return f"{page_set.title(key)} {key} {key.rpartition('/')[2]}".lower().replace("\n", " ")
