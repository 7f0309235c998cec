"""Finish a refactoring: rewrite links in companions, and name each file that keeps a mention."""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from urllib.parse import quote, unquote

from kenning.markdown.anchors import Anchor
from kenning.markdown.companion_links import has_other_ids, reader_of
from kenning.markdown.editing import Splice, spliced
from kenning.markdown.links import composed, fold_key, name_of, stem_of
from kenning.markdown.parsed_page import body_blocks
from kenning.markdown.unparsed_links import page_anchors
from kenning.model.errors import InvalidError
from kenning.pages.companions import companions_naming
from kenning.pages.page_set import PageSet
from kenning.pages.refactor.linking import Linker
from kenning.pages.rewrites import FileRewrite
from kenning.store.resolving import Resolver

#: Gives the edits for a file's text, links and path.
Edits = Callable[[str, list[Anchor], str], Collection[Splice]]

_DELIMITER = re.compile(r"""[\s"'`()<>\[\]{}=,|]""")
_LONGEST_HEAD = 300
#: In an Obsidian URI, and in Dataview's queries.
_BEFORE_A_NOTE = ("&file=", 'FROM "', 'dv.page("', "dv.page('")
#: What comes before a site's id or address for a page, in a script or a component.
_BEFORE_A_ROUTE = re.compile(r"""\b(?:to|href|docId)["']?\s*[:=]\s*\{?["'`]\Z""")
_AN_ITEM = re.compile(r"""(?:[\[,]|\bid["']?\s*:)(?:\s|//.*\n)*\Z""")
_RELATIVE_PATH = re.compile(r"""(?<![\w./~$}-])\.\.?/[^\s"'`()<>\[\]{},;:#?|]*\w""")
#: The folder with which a template literal starts, when the rest of its path is computed.
_COMPUTED_PATH = re.compile(r"`(\.\.?/[^\s`$]*\w/)[^\s`$/]*\$\{")


def words_for(resolver: Resolver, keys: Iterable[str]) -> set[str]:
    """The folded words of which any mention of these pages has one."""
    words: set[str] = set()
    for key in keys:
        path, route = resolver.path_of(stem_of(key)), resolver.route_of(key)
        names = [name_of(key), *(name_of(part.rstrip("/")) for part in route or ())]
        if name_of(key) in resolver.conventions.tool.indexes:
            names.append(name_of(posixpath.dirname(path)))
        words.update(names)
    return words - {""}


def warn_of_paths_left(pages: PageSet, text: str, moved: str, old: str, new: str) -> None:
    """Name the relative paths that a move leaves as they were, and that no longer name their files.

    They are in code, or in a syntax that isn't known. `moved` is the text after the move.
    """
    before, after = (pages.follower.resolver.start_of("relative", key) for key in (old, new))
    if before == after:
        return
    written, kept = (set(_RELATIVE_PATH.findall(version)) for version in (text, moved))
    with suppress(InvalidError):
        links = [anchor.path_range(moved) for anchor in page_anchors(body_blocks(moved))]
        starts = {span[0] for span in links if span}
        kept = {match[0] for match in _RELATIVE_PATH.finditer(moved) if match.start() not in starts}
    computed = set(_COMPUTED_PATH.findall(text)).intersection(_COMPUTED_PATH.findall(moved))
    left = sorted(
        path
        for path in (written & kept) | computed
        if (os.path.isdir if path in computed else os.path.isfile)(
            file := posixpath.normpath(f"{before}/{path}")
        )
        and file != posixpath.normpath(f"{after}/{path}")
    )
    if left:
        name = pages.view.conventions.file_name(new)
        pages.workspace.warn(f"mention left: {name} has moved away from {', '.join(left)}")


def _in_any_url_form(word: str) -> str:
    """A pattern for a word in which any character may be percent-encoded, if URLs ever do so."""
    return "".join(
        re.escape(char)
        if quote(char) == char
        else f"(?:{re.escape(char)}|{quote(char)}|{quote(char.upper())})"
        for char in word
    )


def following_elsewhere(
    pages: PageSet,
    linker: Linker,
    words: Collection[str],
    edits: Edits,
    gone: Mapping[str, str | None],
    texts: Mapping[str, str],
) -> list[FileRewrite]:
    """Rewrite the companions that have one of `words`, and warn of what is left anywhere.

    `gone` has the keys that will be vacated, each with its page's new key if it has one. `texts`
    has the new text of each page that changes.
    """
    resolver = pages.follower.resolver
    mentions = _Mentions(resolver, linker.after, gone)
    rewrites, left = [], set()
    for path, content, text, anchors in companions_naming(pages.view, words):
        if splices := sorted(edits(text, anchors, path)):
            rewrites.append(FileRewrite(path, content, splices))
            text = spliced(text, splices)
            reader = reader_of(resolver.path_of(path), resolver.conventions)
            anchors = list(reader(text)) if reader else []
        if gone and mentions.are_in(text, resolver.original_of(path), anchors):
            left.add(path)
    file_name = pages.view.conventions.file_name
    if gone:
        others = pages.mentioning(words_for(resolver, gone), gone) - {*gone, *texts}
        for key, text in (*texts.items(), *pages.texts(others)):
            if mentions.are_in(text, key, None):
                left.add(file_name(key))
    keys = pages.existing(linker.failures) | (linker.failures & texts.keys())
    left.update(file_name(origin) if origin in keys else origin for origin in linker.failures)
    warn = pages.workspace.warn
    names = next(iter(gone)) if len(gone) == 1 else "a page that has changed"
    for path in sorted(left):
        warn(f"mention left: {path} still refers to {names}")
    for origin, key in sorted(linker.captures):
        warn(f"new link: one in {origin} led to no page, and now leads to {key}")
    return rewrites


class _Mentions:
    """Finds what still spells out a vacated key: as a link, or as a path in code or prose."""

    def __init__(self, before: Resolver, after: Resolver, gone: Mapping[str, str | None]) -> None:
        self._before, self._after, self._gone = before, after, gone
        self._keys: dict[str, list[str]] = {}
        for key in gone:
            for word in words_for(before, [key]):
                self._keys.setdefault(word, []).append(key)
        words = "|".join(map(_in_any_url_form, sorted(self._keys, key=len, reverse=True)))
        self._word = re.compile(
            rf"(?<![\w.-])({words})(\.mdx?|/(?![\w.-]))?(?![\w/-]|\.\w)", re.IGNORECASE
        )
        self._repository = fold_key(before.conventions.top) + "/"

    def are_in(self, text: str, origin: str, anchors: list[Anchor] | None) -> bool:
        """Without `anchors`, the text is a page's, and is parsed only if there is need."""
        text = text if anchors is not None else composed(text)
        found = [match for match in self._word.finditer(text) if self._fits(match, origin)]
        is_removal = None in self._gone.values()
        if anchors is None and (found or is_removal):
            with suppress(InvalidError):
                anchors = page_anchors(body_blocks(text))
        for anchor in anchors or ():
            link = anchor.link
            keys = (
                self._after.resolve(link, origin).keys if link and link.standing != "maths" else []
            )
            if keys and is_removal and keys[0] in self._gone:
                return True
            if keys:
                spans = [(anchor.start, anchor.end), anchor.path_range(text) or (0, 0)]
                found = [
                    match
                    for match in found
                    if not any(start <= match.start() < end for start, end in spans)
                ]
        return bool(found)

    def _fits(self, match: re.Match[str], origin: str) -> bool:
        """Whether the path that ends with a word could be a vacated one, and isn't the new one."""
        text, start = match.string, match.start()
        head = _DELIMITER.split(text[max(0, start - _LONGEST_HEAD) : start])[-1]
        written, ending = unquote(head + match[1]), match[2] or ""
        opening = start - len(head)
        is_quoted = origin.endswith(".base") and text[opening - 1] == '"'
        is_wiki = text.endswith("[[", 0, opening)
        is_file = ending.startswith(".") or is_quoted or is_wiki
        is_file |= text.endswith(_BEFORE_A_NOTE, 0, opening)
        if not is_file and self._is_route(match, opening, origin):
            return True
        if not is_file and "/" not in head:
            return False
        beside = self._before.path_of(posixpath.join(posixpath.dirname(origin), written))
        for key in self._keys.get(fold_key(unquote(match[1])), ()):
            if beside == self._before.path_of(stem_of(key)):
                return True
            if os.path.isfile(beside + ending):
                return False
            if not head and ending and self._before.has_namesake(key) and not is_wiki:
                continue  # a bare `index.md` far away could be any
            if not (is_file or ending) and head.startswith(".") and not head.strip("./"):
                continue  # `./agent` in another folder is a module there
            new = self._gone[key]
            if self._spells(self._before, key, written, is_file=is_file):
                return not (new and self._spells(self._after, new, written, is_file=is_file))
        return False

    def _is_route(self, match: re.Match[str], opening: int, origin: str) -> bool:
        """Whether a string is a vacated id or address, in navigation that couldn't be rewritten."""
        text, before = match.string, self._before
        conventions, quote = before.conventions, text[opening - 1]
        if conventions.tool.route is None or quote not in "\"'`":
            return False
        path, written = before.path_of(origin), text[opening : match.end(1)]
        is_sidebar = "sidebar" in path.removeprefix(conventions.top).lower()
        is_item = is_sidebar and _AN_ITEM.search(text, max(0, opening - 200), opening - 1)
        if not (is_item or _BEFORE_A_ROUTE.search(text, max(0, opening - 20), opening)):
            return False
        for key in self._keys.get(fold_key(unquote(match[1])), ()):
            route, new = before.route_of(key), self._after.route_of(self._gone[key] or "")
            vacated = {part.strip("/") for part in route or ()}
            vacated -= {part.strip("/") for part in new or ()}
            if before.is_below_root(key):
                is_read = has_other_ids(path, conventions) or before.is_configuration(origin)
                if written in vacated and not is_read:
                    return True
            elif written in vacated or (
                route is None and f"/{stem_of(key)}".endswith(f"/{written}")
            ):
                return path != conventions.sidebars  # the page is another set's, or version's
        return False

    def _spells(self, resolver: Resolver, key: str, written: str, *, is_file: bool) -> bool:
        conventions, route = resolver.conventions, resolver.route_of(key)
        path = fold_key(resolver.path_of(stem_of(key)))
        host = re.match(r"\w+://[^/]+", written)
        rest = "/" + re.sub(r"\A(?:\w+://[^/]+|@site)?[./]*", "", fold_key(written))
        if is_file and host:  # as a forge shows the file
            return "/blob/" in rest and rest.endswith("/" + path.removeprefix(self._repository))
        if is_file or not (route or host):
            is_whole = "/" in rest[1:] or "/" not in key
            return path.endswith(rest) and (is_file or is_whole)
        if route is None or (host and host[0] not in conventions.config):
            return False
        address = fold_key(route[0].rstrip("/"))
        return rest in (address, fold_key(conventions.base) + address, f"/{fold_key(route[1])}")
