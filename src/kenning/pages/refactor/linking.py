"""Write links, and keep them leading to the same place when text or pages move."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from kenning.markdown.anchors import PLACEHOLDER, Anchor
from kenning.markdown.conventions import Lookup
from kenning.markdown.editing import Splice, spliced
from kenning.markdown.frontmatter import read_front_matter
from kenning.markdown.links import Link, fold_key, name_of, stem_of
from kenning.markdown.unparsed_links import page_anchors
from kenning.model.settings_schema import LinkFormat
from kenning.pages.page_set import PageSet, blocks_of
from kenning.store.resolving import FROM_THE_TOP, SITE, Resolution, is_within

_UNSAFE_IN_PATH = re.compile(r"[\s%#?()<>\\&:]")
_UNSAFE_IN_BRACKETS = re.compile(r"[%#?<>\\&:]")
#: In an attribute, or in a string of YAML or JavaScript.
_UNSAFE_IN_STRING = re.compile(r"""[\s%#?()<>\\&:'"`$,\[\]{}]""")
_UNSAFE_IN_WIKI = re.compile(r"[#|\[\]]")
#: A path that needs no escape in any language: in quotes, and without them.
_SAFE_QUOTED = re.compile(r"""[^'"`$\\#]*""")
_SAFE_BARE = re.compile(r"""[\w./][^'"`$\\#:,\[\]{}]*""")
_MARKUP = re.compile(r"[\\\[\]*`<]|(?<!\w)_|_(?!\w)")


def markdown_link(title: str, path: str) -> str:
    return f"[{escaped(title)}]({_quoted(path)})"


def escaped(text: str) -> str:
    """Escape Markdown's markup in a text, and join it into one line."""
    return _MARKUP.sub(lambda match: "\\" + match[0], " ".join(text.split()))


def _quoted(path: str, unsafe: re.Pattern[str] = _UNSAFE_IN_PATH) -> str:
    return unsafe.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), path)


def _relative(path: str, start: str) -> str:
    """Make a path relative to a folder. Its last segment is spelt out, even if `start` is in it."""
    folder, name = posixpath.split(path)
    return posixpath.normpath(posixpath.join(posixpath.relpath(folder or "/", start or "/"), name))


def written_path(origin: str, key: str, extension: str, *, is_absolute: bool) -> str:
    """Build the destination of a Markdown link from the page `origin` to the page `key`."""
    path = f"/{key}" if is_absolute else _relative(f"/{key}", posixpath.dirname(f"/{origin}"))
    return _quoted(_with_extension(path, extension))


def _with_extension(key: str, extension: str) -> str:
    # Without one, a key such as node.js would be taken for another kind of file.
    path = stem_of(key)
    if not extension and "." not in posixpath.basename(path):
        return path
    return key if path != key else path + (extension if extension.lower() == ".md" else ".md")


class _Written(NamedTuple):
    """A link in a text, and the span of its path."""

    text: str
    anchor: Anchor
    start: int
    end: int
    #: The file that it is in, as `Resolver` names an origin.
    origin: str

    @property
    def path(self) -> str:
        return self.text[self.start : self.end]

    @property
    def extension(self) -> str:
        match = re.search(r"(?i)\.mdx?(?=/?\Z)", self.path)
        return match[0] if match else ""

    def replaced(self, path: str) -> Splice | None:
        """Put another path in its place, escaped as its syntax needs. None if that can't be."""
        anchor, before = self.anchor, self.text[self.start - 1]
        if anchor.form in ("Attribute", "Url"):
            path = _quoted(path, _UNSAFE_IN_BRACKETS if before == "<" else _UNSAFE_IN_STRING)
        elif anchor.span is None and not anchor.is_wiki:
            path = _quoted(path, _UNSAFE_IN_BRACKETS if before == "<" else _UNSAFE_IN_PATH)
        elif self.origin.endswith((".canvas", ".json")) and anchor.span:
            path = json.dumps(path, ensure_ascii=False)[1:-1]
        elif anchor.is_wiki and anchor.start < read_front_matter(self.text).body_start:
            path = path.replace("'", "''") if self.text[anchor.start - 1] == "'" else path
        elif anchor.span:
            line = self.text[self.text.rfind("\n", 0, self.start) + 1 : self.start]
            judged = path.replace("'", "") if before in '"[' and "'" not in line else path
            if not (_SAFE_QUOTED if before in "\"'[" else _SAFE_BARE).fullmatch(judged):
                return None
        return Splice(self.start, self.end, path)


def _local_links(text: str, anchors: Iterable[Anchor], origin: str) -> Iterator[_Written]:
    for anchor in anchors:
        if (anchor.is_local or anchor.is_wiki) and (span := anchor.path_range(text)):
            yield _Written(text, anchor, *span, origin)


class Linker:
    """Writes links as they must be once the pages in `moves` have moved, and `added` exist."""

    def __init__(
        self, pages: PageSet, moves: Mapping[str, str] | None = None, added: tuple[str, ...] = ()
    ) -> None:
        self._pages = pages
        self._options = pages.settings.markdown
        self._moves = moves or {}
        self.added = added
        self._tool = pages.view.conventions.tool
        self._before = pages.follower.resolver
        self.after = self._before.moved(self._moves, added)
        #: The files with a link that needed rewriting, and that no path could replace.
        self.failures: set[str] = set()
        #: Each file with a link that led nowhere and now leads to a page, with that page.
        self.captures: set[tuple[str, str]] = set()

    def link(self, origin: str, key: str, title: str, style: LinkFormat | None = None) -> str:
        """Write a new link, in the configured style."""
        style = style or self._pages.settings.completion.link_format
        if style == "wiki" and not _UNSAFE_IN_WIKI.search(key):
            return f"[[{self.wiki_path(origin, key, is_short=False)}]]"
        return f"[{escaped(title)}]({self.destination(origin, key)})"

    def destination(self, origin: str, key: str) -> str:
        """Write the path of a new Markdown link, as the folder's tool or the settings ask."""
        if self._tool.ending == "/" and (route := self.after.route_of(key)):
            return _quoted(self.after.conventions.base + route[0])
        extension = self._tool.ending or self._options.refs_extension
        return written_path(
            origin, key, extension, is_absolute=self._options.refs_path == "absolute"
        )

    def wiki_path(self, origin: str, key: str, *, is_short: bool) -> str:
        """Return a wiki link's path: the key or, if short, its shortest unambiguous suffix."""
        if self._options.wiki_link_path != "preserve":
            is_short = self._options.wiki_link_path == "short"
        whole = stem_of(key)
        segments = whole.split("/")
        endings = ["/".join(segments[-count:]) for count in range(1, len(segments))]
        from_root = posixpath.relpath(self.after.path_of(whole), self.after.conventions.root)
        for path in (*(endings if is_short else ()), whole, from_root, f"/{from_root}"):
            if self.after.resolve(Link("wiki", path), origin).keys == [key]:
                return path
        return whole

    def affected(self, keys: Collection[str]) -> set[str]:
        """Find the pages that link to these, or have a link whose meaning would change."""
        follower, arrivals = self._pages.follower, (*self._moves.values(), *self.added)
        # A link that names a new key's last segment may need a longer path to keep its target.
        names = follower.names_of(keys).union(*map(self.after.names_of, arrivals))
        origins = set()
        for origin, link in follower.written(names):
            for meant in {link, link._replace(defined="")}:
                old, new = self._before.resolve(meant, origin), self.after.resolve(meant, origin)
                if old != new or any(key in keys for key in follower.follow(origin, meant)[2]):
                    origins.add(origin)
        return origins

    def carried(self, text: str, old_origin: str, new_origin: str) -> str:
        """Rewrite a text's links so that they work from `new_origin`, and after the moves."""
        anchors = page_anchors(blocks_of(old_origin, text))
        return spliced(text, self.carrying(text, anchors, old_origin, new_origin))

    def carrying(
        self, text: str, anchors: Iterable[Anchor], old_origin: str, new_origin: str
    ) -> set[Splice]:
        """Return the edits for `carried`, in any kind of file."""
        return {
            splice
            for written in _local_links(text, anchors, new_origin)
            if written.path
            for splice in self._with_definition(written, self._carried(written, old_origin))
        }

    def redirecting(
        self,
        text: str,
        anchors: Iterable[Anchor],
        origin: str,
        former: str,
        home_of: Callable[[str], str | None],
        slugs: Mapping[str, str],
    ) -> set[Splice]:
        """Point a text's links to parts of the page `former` at the pages that now have them.

        `home_of` gives the key for a fragment, and `slugs` its new spelling. A bare fragment means
        `former` in a page that is that one, or has been split off from it.
        """
        splices: set[Splice] = set()
        for written in _local_links(text, anchors, origin):
            link, home = written.anchor.link, home_of(written.anchor.fragment)
            old = self._resolved(link, origin)
            if old.keys[:1] == [former]:
                current = former
            elif not written.path and origin in (former, *self.added):
                current = origin
            else:
                continue
            fragment, start = written.anchor.fragment, written.end + len("#")
            if slugs.get(fragment, fragment) != fragment and text.startswith(fragment, start):
                splices.add(Splice(start, start + len(fragment), slugs[fragment]))
            if not home or home == current:
                continue
            splice: Splice | None
            if home == origin:
                splice = Splice(written.start, written.end, "")
            elif link:
                splice = self._pointed(written, link, old, home, origin)
            elif written.anchor.is_wiki:
                splice = written.replaced(self.wiki_path(origin, home, is_short=True))
            else:
                splice = Splice(written.start, written.end, self.destination(origin, home))
            splices.update(self._with_definition(written, splice))
        return splices

    def _resolved(self, link: Link | None, origin: str) -> Resolution:
        if link is None or (link.standing == "maths" and "maths" not in self._tool.standings):
            return Resolution([])
        found = self._before.resolve(link, origin)
        return found if found.keys else Resolution(self._pages.link_candidates(origin, link))

    def _carried(self, written: _Written, old_origin: str) -> Splice | None:
        link, origin = written.anchor.link, written.origin
        old = self._resolved(link, old_origin)
        if link and link.defined:
            # The definition is rewritten by itself. The name follows, as Foam will make it anew.
            link = link._replace(defined="")
            by_name = self._before.resolve(link, old_origin)
            if old.keys and (by_name.keys[:1] == old.keys[:1] or old.keys[0] in self._moves):
                old = by_name._replace(keys=[*dict.fromkeys([old.keys[0], *by_name.keys])])
            else:
                return None
        new = self.after.resolve(link, origin) if link else old
        if not link or not old.keys:
            splice = self._carried_file(written, old_origin)
            if new.keys and splice is None and written.anchor.standing != "maths":
                self.captures.add((origin, new.keys[0]))
            return splice
        key = self._moves.get(old.keys[0], old.keys[0])
        if old.lookup is None and not new.keys:
            return None  # an alias, which moves with its page
        is_right = new.keys[:1] == [key] and len(new.keys) <= len(old.keys)
        if written.anchor.is_wiki:
            is_stale = key != old.keys[0] and "/" in link.target
        else:
            # A path that other tools can follow too stays so.
            is_stale = new.lookup != old.lookup and new.lookup in ("name", "nearest", "root")
            is_stale |= new.lookup == "name" and (key, origin) != (old.keys[0], old_origin)
        if is_right and not is_stale:
            return None
        return self._pointed(written, link, old, key, old_origin)

    def _pointed(
        self, written: _Written, link: Link, old: Resolution, key: str, old_origin: str
    ) -> Splice | None:
        """Point a link at a page, in the way nearest to its own that leads there."""
        anchor, origin = written.anchor, written.origin
        paths = self._spellings(written, link, old, key, old_origin)
        if anchor.is_wiki and _UNSAFE_IN_WIKI.search(key):
            if anchor.span is None:
                return _as_markdown(written.text, anchor, origin, key)
            paths = iter(())
        for path in paths:
            is_url = anchor.span is None or anchor.form in ("Attribute", "Url")
            destination = _quoted(path) if is_url and not anchor.is_wiki else path
            respelt = anchor._replace(destination=destination, defined="").link
            is_right = respelt and self.after.resolve(respelt, origin).keys == [key]
            if is_right and (splice := written.replaced(path)):
                return None if path == unquote(written.path) else splice
        self.failures.add(origin)
        return None

    def _spellings(
        self, written: _Written, link: Link, old: Resolution, key: str, old_origin: str
    ) -> Iterator[str]:
        after, origin, extension = self.after, written.origin, written.extension
        is_absolute = link.target.startswith(("/", SITE))
        if link.style == "wiki" and not link.target.startswith((".", "/")):
            is_short = "/" not in link.target and "/" in old.keys[0]
            is_short |= "/" not in link.target and self._tool.has_undirected_graph
            path = self.wiki_path(origin, key, is_short=is_short)
            yield path + (_with_extension(key, extension)[len(stem_of(key)) :] if extension else "")
        if old.lookup in ("address", "id"):
            yield from self._addresses(written, link, key, old_origin)
            return
        lookup: Lookup = old.lookup if old.lookup in FROM_THE_TOP else "relative"
        if is_absolute and lookup == "relative":
            lookup = "folder"
        elif link.style == "markdown" and not is_absolute:
            explicit = link._replace(target=f"./{link.target}")
            if self._before.resolve(explicit, old_origin).keys == old.keys:
                lookup = "relative"
            elif old.lookup in ("nearest", "root") and "/" not in link.target:
                yield _with_extension(posixpath.basename(key), extension)
        start, target = after.start_of(lookup, origin), after.path_of(key)
        head = re.match(rf"/|{SITE}|\./|", link.target)
        assert head
        file = _relative(target, start)
        paths = [_with_extension(file, extension or (".md" if link.is_url else ""))]
        if link.ending == ".html":
            paths.insert(0, f"{stem_of(file)}.html")
        elif link.is_url or (not extension and name_of(old.keys[0]) != link.name):
            paths.insert(0, posixpath.relpath(posixpath.dirname(target), start) + link.ending)
        for path in paths:
            yield path if path.startswith("..") else head[0] + path
            yield f"./{path}"

    def _addresses(self, written: _Written, link: Link, key: str, old_origin: str) -> Iterator[str]:
        route, own = self.after.route_of(key), self.after.route_of(written.origin)
        if route is None:
            return
        conventions = self.after.conventions
        locale = conventions.default_locale
        if link.style == "id":
            yield from (route[1].removeprefix(f"{locale}/"), route[1])
            return
        addresses = [route[0]]
        if language := self.after.locale_in(self._before.address_in(link, old_origin)):
            # It may have led to a page that stands in for a missing translation.
            addresses.insert(
                0, f"/{language}{route[0].removeprefix(f'/{locale}' if locale else '')}"
            )
        for address in addresses:
            if link.ending == ".html":
                address = f"{address}index" if address.endswith("/") else address
            if link.target.startswith("/") or own is None:
                has_base = is_within(link.target, conventions.base)
                path = (conventions.base if has_base else "") + address.rstrip("/")
                path = path if link.target.startswith("/") else path.lstrip("/")
            else:
                path = _relative(address.rstrip("/"), own[0].rpartition("/")[0])
                is_dotted = link.target.startswith("./") and not path.startswith(".")
                path = f"./{path}" if is_dotted else path
            yield from ((path + link.ending) or "/", f"{path}/")

    def _carried_file(self, written: _Written, old_origin: str) -> Splice | None:
        """Rewrite a relative link to an image, a folder, or a page that doesn't exist yet."""
        anchor, path = written.anchor, written.path
        is_raw = anchor.is_wiki or anchor.form == "Path"
        path = path if is_raw else unquote(path)
        if path.startswith(("/", "@", "~")) or PLACEHOLDER.search(path):
            return None
        old_start = self._before.start_of("relative", old_origin)
        new_start = self.after.start_of("relative", written.origin)
        file = posixpath.normpath(f"{old_start}/{path}")
        old_route, new_route = (
            self._before.route_of(old_origin),
            self.after.route_of(written.origin),
        )
        is_by_name = anchor.is_wiki or "nearest" in self._tool.file
        if old_origin == written.origin or anchor.standing == "maths":
            return None
        if is_by_name and not path.startswith("."):
            if old_start == new_start or not os.path.isfile(file):
                return None  # it is found by its name, from anywhere
            if anchor.is_wiki:
                namesakes = self.after.conventions.files_named(fold_key(posixpath.basename(file)))
                root = self.after.conventions.root
                return written.replaced(_relative(file, root)) if namesakes[1:] else None
        elif is_raw and not path.startswith("."):
            return None
        elif old_route and new_route and not is_raw:
            is_file = anchor.form != "Attribute" and (os.path.isfile(file) or written.extension)
            if not is_file and not anchor.is_image:  # it counts from the page's address
                # Made-up folders above the site keep a path that climbs out of it whole.
                depth = "/\x01" * (path.count("..") + 1)
                old_start = depth + old_route[0].rpartition("/")[0]
                new_start = depth + new_route[0].rpartition("/")[0]
                file = posixpath.normpath(f"{old_start}/{path}")
        elif anchor.form == "Attribute" and not os.path.lexists(file):
            return None  # it may count from the page's address on a built site
        if old_start == new_start:
            return None
        moved = _relative(file, new_start)
        if (path.startswith("./") or is_raw) and not moved.startswith(".."):
            moved = f"./{moved}"
        splice = written.replaced(f"{moved}/" if path.endswith("/") else moved)
        if splice is None:
            self.failures.add(written.origin)
        return splice

    def _with_definition(self, written: _Written, splice: Splice | None) -> Iterator[Splice]:
        """Yield an edit and, for a wiki link, the same one in the name of its definition."""
        if splice is None:
            return
        yield splice
        if written.anchor.defined and splice[:2] == (written.start, written.end):
            names = (written.anchor.inner(written.text), written.anchor.destination)
            name = "|".join(map(re.escape, names))
            for match in re.finditer(rf"(?im)^[ \t]*\[(?=(?:{name})\]:)", written.text):
                yield Splice(match.end(), match.end() + len(written.path), splice.text)


def _as_markdown(text: str, anchor: Anchor, origin: str, key: str) -> Splice:
    """Replace a wiki link with a Markdown link, for a key that wiki syntax can't express."""
    path = written_path(origin, key, ".md", is_absolute=False)
    fragment = f"#{_quoted(anchor.fragment)}" if anchor.fragment else ""
    return Splice(anchor.start, anchor.end, f"[{text[slice(*anchor.label)]}]({path}{fragment})")
