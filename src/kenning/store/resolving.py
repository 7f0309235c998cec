"""Find the page that a link means, by the conventions of its folder."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from kenning.markdown.conventions import Conventions, Fields, Lookup
from kenning.markdown.links import Link, fold_key, name_of, stem_of
from kenning.model.records import NamedTuple

#: Docusaurus's name for the project's folder.
SITE = "@site/"

#: The lookups that start at a top folder, wherever the linking page is.
FROM_THE_TOP: tuple[Lookup, ...] = ("root", "folder", "project")
_BY_STYLE: dict[str, tuple[Lookup, ...]] = {
    "path": ("relative", "root", "project"),
    "entry": ("root", "project", "folder"),  # the last, for a vault cloned without `.obsidian`
    "id": ("id",),
}
_LOCALE = r"[a-z]{2}(?:-[a-z0-9]{2,4})?(?=/|\Z)"


class Resolution(NamedTuple):
    #: Best first. Several make the link ambiguous.
    keys: list[str]
    lookup: Lookup | None = None


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


class Resolver:
    """Resolves links among some pages: those that there are, or those after a refactoring.

    `namesakes` gives the keys with a `name_of`, and `fields` every key with its `ROUTE_FIELDS`.
    An origin is a key or, for a file that is no page, its path from the folder of pages.
    """

    def __init__(
        self,
        conventions: Conventions,
        namesakes: Callable[[str], Sequence[str]],
        fields: Callable[[], Mapping[str, Fields]],
    ) -> None:
        self.conventions = conventions
        self._tool = conventions.tool
        self._namesakes = namesakes
        self._read_fields = fields

    def moved(self, moves: Mapping[str, str], added: Sequence[str]) -> "Resolver":
        """The resolver for when pages have moved to other keys, and more have been added."""
        arrivals: dict[str, list[str]] = {}
        for key in (*moves.values(), *added):
            arrivals.setdefault(name_of(key), []).append(key)

        def namesakes(name: str) -> list[str]:
            staying = (key for key in self._namesakes(name) if key not in moves)
            return list(dict.fromkeys([*staying, *arrivals.get(name, ())]))

        def fields() -> dict[str, Fields]:
            staying = {key: own for key, own in self._fields.items() if key not in moves}
            moved = {new: self._fields.get(old, {}) for old, new in moves.items()}
            return {key: {} for key in added} | moved | staying

        return Resolver(self.conventions, namesakes, fields)

    def resolve(self, link: Link, origin: str) -> Resolution:
        if link.defined and self._tool.defines_wiki_links:
            link = Link("markdown", link.defined)
        for lookup in self._lookups(link, origin):
            if keys := self._look_up(lookup, link, origin):
                return Resolution(keys, lookup)
        return Resolution([])

    def _lookups(self, link: Link, origin: str) -> Sequence[Lookup]:
        tool = self._tool
        lookups = _BY_STYLE.get(link.style) or (
            tool.wiki if link.style == "wiki" else tool.file if link.has_extension else tool.bare
        )
        if link.target.startswith(("/", SITE)):
            return lookups if "address" in lookups else (*FROM_THE_TOP, *_guess(lookups))
        if "address" in lookups:
            # An address in the site's configuration counts from the top, even without a slash.
            is_served = self.route_of(origin) or self.is_configuration(origin)
            return lookups if is_served else ("relative",)
        is_explicit = link.target.startswith(("./", "../"))
        return ("relative", *_guess(lookups)) if is_explicit else lookups

    def _look_up(self, lookup: Lookup, link: Link, origin: str) -> list[str]:
        if lookup == "address":
            return self._at_address(self.address_in(link, origin))
        if lookup == "id":
            return self._by_route[1].get(link.target, [])
        keys = self._files(link)
        if lookup == "name":
            # `[code](src/api)` is no link to the page `docs/api` if there is such a folder.
            is_guess = len(keys) == 1 and not link.is_url and not self.leads_out(link, origin)
            return keys if is_guess and not self._names_a_file(link, origin) else []
        if lookup in ("suffix", "nearest"):
            return self._by_suffix(keys, link, origin if lookup == "nearest" else None)
        path = self.path_in(link, origin, lookup)
        found = [] if link.ending == "/" else self._at(path, keys)
        if not found and not link.has_extension:
            for index in self._tool.indexes:
                found = found or self._at(f"{path}/{index}", self._namesakes(index))
        return found

    def _files(self, link: Link) -> list[str]:
        keys = self._namesakes(link.name)
        if link.has_extension and self._tool.reads_mdx:
            return [key for key in keys if key.endswith(".mdx") == (link.ending == ".mdx")]
        return [] if link.ending == ".mdx" else list(keys)

    def _at(self, path: str, keys: Sequence[str]) -> list[str]:
        wanted = path.removeprefix(self.conventions.folder + "/")
        if wanted in keys:
            return [wanted]
        found = [key for key in keys if stem_of(key) == wanted]
        return found or sorted(key for key in keys if fold_key(stem_of(key)) == fold_key(wanted))

    def _by_suffix(self, keys: list[str], link: Link, near: str | None) -> list[str]:
        ending, root = "/" + fold_key(link.target), self.conventions.root
        paths = {key: self.path_of(stem_of(key)).removeprefix(root) for key in keys}
        found = [key for key in keys if fold_key(paths[key]).endswith(ending)]
        found.sort(key=lambda key: (key.count("/"), key))
        if near is None or len(found) < 2:
            return [key for key in found if paths[key].endswith(f"/{link.target}")] or found
        folder = posixpath.dirname(near)
        found = [key for key in found if is_within(key, folder)] or found
        shortest = min(map(len, found))
        return [key for key in found if len(key) == shortest]

    # Paths

    def path_of(self, key: str) -> str:
        return posixpath.normpath(f"{self.conventions.folder}/{key}")

    def is_configuration(self, origin: str) -> bool:
        return self.path_of(origin) in self.conventions.config_files

    def original_of(self, origin: str) -> str:
        """The key of the page that a file translates, whose links it shares. Else the origin."""
        conventions, path = self.conventions, self.path_of(origin)
        for folder in conventions.translations:
            if is_within(path, folder):
                name = posixpath.relpath(conventions.root + path[len(folder) :], conventions.folder)
                return conventions.key_of_file(name) or origin
        return origin

    def start_of(self, lookup: Lookup, origin: str) -> str:
        """The folder from which a lookup by path starts."""
        if lookup in FROM_THE_TOP:
            return str(getattr(self.conventions, lookup))
        return self.path_of(origin).rpartition("/")[0]

    def path_in(self, link: Link, origin: str, lookup: Lookup = "relative") -> str:
        """The path that a link spells out, without its ending."""
        if lookup == "relative" and link.target.startswith("/"):
            lookup = "folder"
        start = self.start_of(lookup, origin)
        return posixpath.normpath(f"{start}/{link.target.removeprefix(SITE)}")

    def leads_out(self, link: Link, origin: str) -> bool:
        """Whether it names a file above the folder of pages, as `../README.md` may."""
        is_upward = link.target.startswith(".") or origin.startswith("../")
        return is_upward and not is_within(self.path_in(link, origin), self.conventions.folder)

    def _names_a_file(self, link: Link, origin: str) -> bool:
        """Whether a Markdown link's path leads to a file or folder that can't be a page."""
        if link.style == "wiki":
            return False
        is_absolute = link.target.startswith(("/", SITE))
        lookups: Sequence[Lookup] = FROM_THE_TOP if is_absolute else ["relative"]
        paths = [self.path_in(link, origin, lookup) + link.ending for lookup in lookups]
        folder, key_of_file = self.conventions.folder, self.conventions.key_of_file

        def may_be_a_page(path: str) -> bool:
            is_hidden = "/." in path.removeprefix(folder)
            return is_within(path, folder) and not is_hidden and bool(key_of_file(path))

        return any(os.path.lexists(path) for path in paths if not may_be_a_page(path))

    # Addresses

    @cached_property
    def _fields(self) -> Mapping[str, Fields]:
        return self._read_fields()

    def route_of(self, key: str) -> tuple[str, str] | None:
        """A page's address within its site, and its id. None if it isn't one of a site's."""
        conventions, route = self.conventions, self._tool.route
        path = self.path_of(stem_of(key))
        for root, prefix in ((conventions.root, conventions.prefix), *conventions.other_roots):
            if route and is_within(path, root) and key in self._fields:
                address, id = route(path[len(root) + 1 :], self._fields[key])
                address = f"{prefix}/{address}"
                return f"{address.rstrip('/')}/" if conventions.has_trailing_slash else address, id
        return None

    def is_below_root(self, key: str) -> bool:
        return is_within(self.path_of(key), self.conventions.root)

    @cached_property
    def _by_route(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        by_address: dict[str, list[str]] = {}
        by_id: dict[str, list[str]] = {}
        for key in sorted(self._fields):
            if route := self.route_of(key):
                by_address.setdefault(fold_key(route[0].strip("/")), [key])
                if self.conventions.other_roots and not self.is_below_root(key):
                    continue  # each set of docs has ids of its own
                by_id.setdefault(route[1], [key])
                if locale := self.conventions.default_locale:  # a sidebar's ids leave it out
                    by_id.setdefault(route[1].removeprefix(f"{locale}/"), [key])
        return by_address, by_id

    def address_in(self, link: Link, origin: str) -> str:
        """The address that a link spells out, without the site's base or any outer slash."""
        target, base = link.target, self.conventions.base
        if not target.startswith("/"):
            own = self.route_of(origin) or ("/", "")
            target = own[0][: own[0].rfind("/") + 1] + target
        elif is_within(target, base):
            target = target[len(base) :]
        address = posixpath.normpath(f"/{target}").strip("/")
        return re.sub(r"(?<![^/])index\Z", "", address).strip("/") if link.is_url else address

    def _at_address(self, address: str) -> list[str]:
        by_address, folded = self._by_route[0], fold_key(address)
        default = self.conventions.default_locale
        if folded not in by_address and default is not None and self.locale_in(folded):
            folded = f"{default}/{folded.partition('/')[2]}".strip("/")
        return by_address.get(folded, [])

    def locale_in(self, path: str) -> str:
        """The language that an address, or a path from the root, starts with. Empty for none."""
        conventions = self.conventions
        match = None if conventions.default_locale is None else re.match(_LOCALE, path, re.I)
        is_configured = match and re.search(
            rf"""(?i)(?<![\w-]){match[0]}['"]?\s*:\s*\{{""", conventions.config
        )
        return match[0] if match and is_configured else ""

    # What isn't a page

    def names_of(self, key: str) -> Iterator[str]:
        """The `name` of any link that may lead to a page, aliases apart."""
        yield name_of(key)
        if name_of(key) in self._tool.indexes:
            yield from ("", name_of(posixpath.dirname(self.path_of(key))))
        if route := self.route_of(key):
            yield from ("", "index", name_of(route[0].rstrip("/")), name_of(route[1]))
            if route[0] == "/":
                yield name_of(self.conventions.base)
                yield from filter(self.locale_in, {name.split("/")[0] for name in self._fields})

    def has_namesake(self, key: str) -> bool:
        return len(self._namesakes(name_of(key))) > 1

    def is_elsewhere(self, link: Link, origin: str) -> bool:
        """Whether a link that leads to no page is sound all the same, or is no link at all."""
        conventions, is_site = self.conventions, self._tool.route is not None
        if link.standing == "tentative" or link.style in _BY_STYLE or link.ending == ".html":
            return True
        if conventions.is_template(origin):
            return True  # it is for the notes that will be made from it
        if link.style == "wiki" and is_site:
            return True  # without a plugin, it is only text
        if "address" in self._lookups(link, origin):
            return self._is_served_otherwise(link, origin)
        if link.is_url or self.leads_out(link, origin) or self._names_a_file(link, origin):
            return True
        if link.style == "markdown" and link.target.startswith("/") and not link.has_extension:
            first, is_deep, _ = link.target[1:].partition("/")
            if is_deep and self._tool.indexes and not os.path.isdir(self.path_of(first)):
                return True  # an address, on a site whose generator isn't known
        if link.style == "wiki" and "." in link.name and conventions.files_named(link.name):
            return True  # an attachment
        if "nearest" in self._tool.wiki and conventions.root != conventions.folder:
            notes = conventions.files_named(f"{link.name}.md")
            return any(not is_within(path, conventions.folder) for path in notes)
        return False

    def _is_served_otherwise(self, link: Link, origin: str) -> bool:
        """Whether an address may be a file's, a redirect's, or that of a page made by code."""
        conventions, address = self.conventions, self.address_in(link, origin)
        if not link.name or not is_within(f"/{address}", conventions.prefix):
            return True
        if re.search(rf"""['"/ ]{re.escape(address)}(?:/|\.md)?['":]""", conventions.config):
            return True
        inner = f"/{address}".removeprefix(conventions.prefix).strip("/")
        if self.locale_in(inner):
            inner = inner.partition("/")[2]
        if any(is_within(inner, made) for made in conventions.generated):
            return True
        if inner in conventions.category_slugs():
            return True
        first, is_deep, _ = inner.partition("/")
        for folder in ("src/pages", "public", "static"):
            path = f"{conventions.project}/{folder}"
            if os.path.isdir(path) and first in (name.split(".")[0] for name in os.listdir(path)):
                return True
        if os.path.isfile(f"{conventions.root}/{inner}"):
            return True
        section = f"{conventions.prefix}/{conventions.default_locale or ''}".strip("/")
        section = fold_key(f"{section}/{first}".strip("/"))
        is_absolute = link.target.startswith("/")
        is_known = any(is_within(known, section) for known in self._by_route[0])
        is_known = is_known or os.path.isdir(f"{conventions.root}/{first}")
        return bool(is_deep and is_absolute and not is_known)


def _guess(lookups: Sequence[Lookup]) -> Sequence[Lookup]:
    return ["name"] if "name" in lookups else []
