"""The links in companions: files that aren't pages, such as canvases, bases and navigation."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial

from kenning.markdown.anchors import Anchor, anchor_at
from kenning.markdown.conventions import DOCUSAURUS, Conventions
from kenning.markdown.parsed_page import body_blocks
from kenning.markdown.unparsed_links import (
    INLINE_LINK,
    QUERY_LINK,
    WIKI_LINK,
    page_anchors,
    wiki_anchor,
)
from kenning.model.errors import InvalidError

_JSON_STRING = r'"((?:[^"\\\n]|\\.)*)"'
_JSON_FILE = re.compile(rf'"(?:file|path|template)"\s*:\s*{_JSON_STRING}')
_SUBPATH = re.compile(rf'"subpath"\s*:\s*{_JSON_STRING}')
#: A value, and not a key: the keys of a map of redirects are meant to lead nowhere.
_YAML_FILE = re.compile(
    r"""(?m)(?:^[ \t]*-|[:\[,])[ \t]*+["']?"""
    r"""((?<=")[^\n":#\\]+\.md|(?<=')[^\n':#]+\.md|[^\s"':#\[\],-][^\n":#\[\],]*\.md)"""
    r"""(?:#[\w-]*)?["']?[ \t]*(?=[,\]}]|#|\r?$)"""
)
_YAML_ID = re.compile(r"""(?m)^[ \t]+id:[ \t]*["']?([^\s"']+)""")
_SCRIPT_TOKEN = re.compile(
    r"""//.*|/\*(?s:.*?)\*/|(["'`])(?P<string>(?:(?!\1)[^\\\n]|\\.)*)\1(?P<colon>\s*:)?"""
    r"""|(?P<name>[\w$]++)\s*[:=]|(?P<mark>[\[\]{},])"""
)
_INSTANCE = re.compile(r"""\bdocsPluginId["']?\s*:\s*["'`]([^"'`]*)""")
_ID_FIELDS = ("id", "docId", "slug")
_URL_FIELDS = ("link", "to", "href", "destination")


def _notes(text: str) -> Iterator[Anchor]:
    yield from map(wiki_anchor, WIKI_LINK.finditer(text))
    yield from (anchor_at("WikiLink", match) for match in QUERY_LINK.finditer(text))


def _json(text: str) -> Iterator[Anchor]:
    """A canvas's cards and the links in their text, or Obsidian's bookmarks and templates."""
    anchors = [*map(wiki_anchor, WIKI_LINK.finditer(text))]
    anchors += [anchor_at("Url", match) for match in INLINE_LINK.finditer(text)]
    for match in _JSON_FILE.finditer(text):
        card = (text.rfind("{", 0, match.start()) + 1, text.find("}", match.end()))
        subpath = _SUBPATH.search(text, *card)
        anchor = anchor_at("Entry", match)
        anchors.append(anchor._replace(destination=match[1] + (subpath[1] if subpath else "")))
    for anchor in anchors:
        with suppress(ValueError):
            yield anchor._replace(destination=json.loads(f'"{anchor.destination}"'))


def _navigation(text: str) -> Iterator[Anchor]:
    return (anchor_at("Entry", match) for match in _YAML_FILE.finditer(text))


def _folder_navigation(text: str) -> Iterator[Anchor]:
    return (anchor_at("Path", match) for match in _YAML_FILE.finditer(text))


def _category(text: str) -> Iterator[Anchor]:
    return (anchor_at("Id", match) for match in _YAML_ID.finditer(text))


def _script(text: str, *, is_sidebar: bool = False, instance: str = "default") -> Iterator[Anchor]:
    """The ids and addresses among the strings of JavaScript or JSON."""
    field = ""
    # Each open bracket, with the field whose value it starts.
    brackets = [("{", "")]
    for token in _SCRIPT_TOKEN.finditer(text):
        value, (bracket, owner) = token["string"], brackets[-1]
        if token["name"] or token["colon"]:
            field = token["name"] or value
        elif mark := token["mark"]:
            if mark in "[{":
                brackets.append((mark, field))
            elif mark != "," and len(brackets) > 1:
                brackets.pop()
            field = ""
        elif value and bracket == "[":
            if owner in ("sidebar", "items") or (is_sidebar and owner != "keywords"):
                yield anchor_at("Id", token, "string")
        elif value and field in _ID_FIELDS and not value.startswith("/"):
            if is_sidebar or (field != "id" and _instance_at(text, token.start()) == instance):
                yield anchor_at("Id", token, "string")
        elif value and (field in _URL_FIELDS or field.startswith("/")):
            is_address = value.startswith("/") or field in ("to", "href")
            yield anchor_at("Url" if is_address else "Id", token, "string")


def _instance_at(text: str, position: int) -> str:
    """The set of docs that the navbar's item at this position belongs to."""
    named = _INSTANCE.search(text, text.rfind("{", 0, position) + 1, text.find("}", position))
    return named[1] if named else "default"


def _addresses(text: str) -> Iterator[Anchor]:
    return (anchor for anchor in _script(text) if anchor.form == "Url")


def _sidebar(text: str) -> Iterator[Anchor]:
    return _script(text, is_sidebar=True)


def _markdown(text: str) -> Iterator[Anchor]:
    """Leave out wiki links: what they mean there depends on pages that the store doesn't have."""
    with suppress(InvalidError):
        yield from (anchor for anchor in page_anchors(body_blocks(text)) if not anchor.is_wiki)


_READERS: dict[Callable[[str], Iterator[Anchor]], tuple[str, ...]] = {
    _json: ("*.canvas", "*/.obsidian/*.json"),
    _notes: ("*.base",),
    _navigation: ("*/mkdocs*.yml", "*/mkdocs*.yaml"),
    _folder_navigation: ("*/.pages", "*/.nav.yml"),
    _category: ("*/_category_.yml", "*/_category_.yaml"),
    _sidebar: ("*/sidebars.*", "*/_category_.json"),
    _script: ("*/astro.config.*", "*/docusaurus.config.*"),
    _markdown: ("*.md", "*.mdx", "*.markdown"),
}


def reader_of(path: str, conventions: Conventions) -> Callable[[str], Iterator[Anchor]] | None:
    """The function that finds the links in a file's text, if its format is known."""
    if conventions.tool is DOCUSAURUS:
        if path == conventions.sidebars:
            return _sidebar
        if path == conventions.config_files[0]:
            return partial(_script, instance=conventions.instance)
        if has_other_ids(path, conventions):
            return _addresses
    for reader, patterns in _READERS.items():
        if any(fnmatchcase(path, pattern) for pattern in patterns):
            return reader
    return None


def has_other_ids(path: str, conventions: Conventions) -> bool:
    """Whether a file's ids are those of another set of docs, or of an earlier version."""
    if "/_category_." in path:
        return not path.startswith(f"{conventions.root}/")
    return path in conventions.other_sidebars or "versioned_sidebars/" in path
