"""Write links, and keep them leading to the same place when text or pages move."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from kenning.markdown.anchors import Anchor
from kenning.markdown.blocks import Block
from kenning.markdown.editing import Splice, spliced
from kenning.markdown.frontmatter import read_front_matter
from kenning.markdown.links import Link, fold_key, resolve
from kenning.markdown.unparsed_links import unparsed_anchors
from kenning.model.settings_schema import LinkFormat
from kenning.pages.page_set import PageSet, blocks_of

_UNSAFE_IN_PATH = re.compile(r"[\s%#?()<>\\&:]")
_UNSAFE_IN_BRACKETS = re.compile(r"[%#?<>\\&:]")
_UNSAFE_IN_WIKI = re.compile(r"[#|\[\]]")
_MARKUP = re.compile(r"[\\\[\]*`<]|(?<!\w)_|_(?!\w)")


def markdown_link(title: str, path: str) -> str:
    return f"[{escaped(title)}]({_quoted(path)})"


def escaped(text: str) -> str:
    """Escape Markdown's markup in a text, and join it into one line."""
    return _MARKUP.sub(lambda match: "\\" + match[0], " ".join(text.split()))


def _quoted(path: str, unsafe: re.Pattern[str] = _UNSAFE_IN_PATH) -> str:
    return unsafe.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), path)


def _relative(path: str, origin: str) -> str:
    """Make a path relative to a page. Both get a deep made-up root, as `path` may start `../`."""
    root = "/" + "\x01/" * (path.count("../") + 1)
    folder, name = posixpath.split(root + path)
    return posixpath.normpath(
        posixpath.join(posixpath.relpath(folder, posixpath.dirname(root + origin)), name)
    )


def written_path(origin: str, key: str, extension: str, *, is_absolute: bool) -> str:
    """Build the destination of a Markdown link from the page `origin` to the page `key`."""
    path = f"/{key}" if is_absolute else _relative(key, origin)
    return _quoted(_with_extension(path, extension))


def _with_extension(path: str, extension: str) -> str:
    # Without one, a key such as node.js would be taken for another kind of file.
    return path + (extension or (".md" if "." in posixpath.basename(path) else ""))


class _Written(NamedTuple):
    """A link in a text, and the span of its path."""

    text: str
    anchor: Anchor
    start: int
    end: int

    @property
    def path(self) -> str:
        return self.text[self.start : self.end]

    @property
    def extension(self) -> str:
        return self.path[-3:] if self.path.lower().endswith(".md") else ""

    def leading_to(self, path: str, origin: str) -> Splice | None:
        """Point a Markdown link at `path`, keeping its style. None if it already leads there."""
        path = f"/{path}" if self.path.startswith("/") else _relative(path, origin)
        if self.path.startswith("./") and not path.startswith(".."):
            path = f"./{path}"
        if self.path.endswith("/"):
            path += "/"
        if path == unquote(self.path):
            return None
        unsafe = _UNSAFE_IN_BRACKETS if self.text[self.start - 1] == "<" else _UNSAFE_IN_PATH
        return Splice(self.start, self.end, _quoted(path, unsafe))


def _local_links(document: Block) -> Iterator[_Written]:
    text = document.source
    parsed = [anchor for block in document for anchor in block.anchors]
    for anchor in (*parsed, *unparsed_anchors(document)):
        if (anchor.is_local or anchor.is_wiki) and (span := anchor.path_range(text)):
            yield _Written(text, anchor, *span)


class Linker:
    """Writes links as they must be once the pages in `moves` have moved, and `added` exist."""

    def __init__(
        self, pages: PageSet, moves: Mapping[str, str] | None = None, added: tuple[str, ...] = ()
    ) -> None:
        self._pages = pages
        self._options = pages.settings.markdown
        self._moves = moves or {}
        self._arrivals = [*self._moves.values(), *added]

    def link(self, origin: str, key: str, title: str, style: LinkFormat | None = None) -> str:
        """Write a new link, in the configured style."""
        style = style or self._pages.settings.completion.link_format
        if style == "wiki" and not _UNSAFE_IN_WIKI.search(key):
            return f"[[{self.wiki_path(origin, key, is_short=False)}]]"
        is_absolute = self._options.refs_path == "absolute"
        path = written_path(origin, key, self._options.refs_extension, is_absolute=is_absolute)
        return f"[{escaped(title)}]({path})"

    def wiki_path(self, origin: str, key: str, *, is_short: bool) -> str:
        """Return a wiki link's path: the key or, if short, its shortest unambiguous suffix."""
        if self._options.wiki_link_path != "preserve":
            is_short = self._options.wiki_link_path == "short"
        if not is_short:
            return key
        segments = key.split("/")
        for count in range(1, len(segments)):
            ending = "/".join(segments[-count:])
            if self._resolve(Link("wiki", ending), origin) == [key]:
                return ending
        return key

    def carried(self, text: str, old_origin: str, new_origin: str) -> str:
        """Rewrite a text's links so that they work from `new_origin`, and after the moves."""
        links = (link for link in _local_links(blocks_of(old_origin, text)) if link.path)
        splices = {self._carried(link, old_origin, new_origin) for link in links}
        return spliced(text, filter(None, splices))

    def redirected(
        self, text: str, origin: str, former: str, home_of: Callable[[str], str | None]
    ) -> str:
        """Point a text's links to parts of the page `former` at the pages that now have them.

        `home_of` gives the key for a fragment. A bare fragment means `former` in a page that is
        that one, or has been split off from it.
        """
        splices: set[Splice | None] = set()
        for written in _local_links(blocks_of(origin, text)):
            link, home = written.anchor.link, home_of(written.anchor.fragment)
            if link and self._pages.link_candidates(origin, link)[:1] == [former]:
                current = former
            elif not written.path and origin in (former, *self._arrivals):
                current = origin
            else:
                continue
            if home and home != current:
                splices.add(self._redirected(written, origin, home))
        return spliced(text, filter(None, splices))

    def _redirected(self, written: _Written, origin: str, key: str) -> Splice | None:
        if key == origin:
            return Splice(written.start, written.end, "")
        if written.anchor.is_wiki:
            return self._wiki_splice(written, origin, key, is_short="/" not in written.path)
        extension = written.extension if written.path else self._options.refs_extension
        return written.leading_to(_with_extension(key, extension), origin)

    def _resolve(self, link: Link, origin: str) -> list[str]:
        namesakes = self._pages.follower.namesakes(link.name)
        staying = (key for key in namesakes if key not in self._moves)
        arriving = (key for key in self._arrivals if _is_named(key, link))
        return resolve(link, origin, [*staying, *arriving])

    def _carried(self, written: _Written, old_origin: str, new_origin: str) -> Splice | None:
        link = written.anchor.link
        old = self._pages.link_candidates(old_origin, link) if link else []
        if not link or not old:
            return self._carried_file(written, old_origin, new_origin)
        if not _is_named(old[0], link):
            return None  # an alias, which moves with its page
        key, found = self._moves.get(old[0], old[0]), self._resolve(link, new_origin)
        if written.anchor.is_wiki:
            has_folder = "/" in link.target
            is_stale = key != old[0] and has_folder
            if not is_stale and found[:1] == [key] and len(found) <= len(old):
                return None
            is_short = not has_folder and "/" in old[0]
            return self._wiki_splice(written, new_origin, key, is_short=is_short)
        is_unaffected = _are_siblings(old_origin, new_origin) and found == old
        if key == old[0] and (is_unaffected or written.path.startswith("/")):
            return None
        return written.leading_to(_with_extension(key, written.extension), new_origin)

    def _carried_file(self, written: _Written, old_origin: str, new_origin: str) -> Splice | None:
        """Rewrite a relative link to an image, a folder, or a page that doesn't exist yet."""
        is_relative = not written.anchor.is_wiki and not written.path.startswith("/")
        if not is_relative or _are_siblings(old_origin, new_origin):
            return None
        folder = posixpath.dirname(old_origin)
        path = posixpath.normpath(posixpath.join(folder, unquote(written.path)))
        if written.anchor.form == "Attribute" and not self._pages.has_file(path):
            return None  # it may count from the page's address on a built site
        return written.leading_to(path, new_origin)

    def _wiki_splice(self, written: _Written, origin: str, key: str, *, is_short: bool) -> Splice:
        text, anchor = written.text, written.anchor
        if _UNSAFE_IN_WIKI.search(key):
            splice = _as_markdown(text, anchor, origin, key)
        else:
            path = self.wiki_path(origin, key, is_short=is_short) + written.extension
            splice = Splice(written.start, written.end, path)
        if anchor.start < read_front_matter(text).body_start and text[anchor.start - 1] == "'":
            return splice._replace(text=splice.text.replace("'", "''"))
        return splice


def _is_named(key: str, link: Link) -> bool:
    return fold_key(posixpath.basename(key)) == link.name


def _are_siblings(one: str, other: str) -> bool:
    return posixpath.dirname(one) == posixpath.dirname(other)


def _as_markdown(text: str, anchor: Anchor, origin: str, key: str) -> Splice:
    """Replace a wiki link with a Markdown link, for a key that wiki syntax can't express."""
    path = _quoted(f"{_relative(key, origin)}.md")
    fragment = f"#{_quoted(anchor.fragment)}" if anchor.fragment else ""
    return Splice(anchor.start, anchor.end, f"[{text[slice(*anchor.label)]}]({path}{fragment})")
