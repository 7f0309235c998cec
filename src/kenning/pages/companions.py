"""Find the files beside the pages that may link to them: canvases, navigation, a README."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from kenning.markdown.anchors import Anchor
from kenning.markdown.companion_links import reader_of
from kenning.markdown.links import fold_key
from kenning.mirrors.companion_files import with_edit
from kenning.mirrors.files import read_file
from kenning.mirrors.git_process import run_git
from kenning.mirrors.scanning import GENERATED_KEYS
from kenning.mirrors.walk import is_ignored, walk_names
from kenning.model.entities import OWN_WIKI, FileEdit
from kenning.model.errors import InvalidError
from kenning.model.log import LIVE
from kenning.store import pages
from kenning.store.resolving import is_within
from kenning.store.view import View
from kenning.text.encoding import decode

#: A larger file of an unknown format is data or a bundle, and isn't searched.
_LARGEST_OTHER = 2**20
_MOST_PATTERNS = 50


class Companion(NamedTuple):
    #: From the folder of pages.
    path: str
    content: bytes
    text: str
    anchors: list[Anchor]


def companions_naming(view: View, words: Collection[str]) -> Iterator[Companion]:
    """Yield the tool's configuration, and any other text file with one of these folded words."""
    conventions = view.conventions
    top, folder = conventions.top, conventions.folder
    names = _grep(top, words)
    paths = _walked(top) if names is None else [f"{top}/{name}" for name in names]
    if folder != top and is_ignored(folder):  # private notes in a repository of code
        paths += _walked(folder)
    return _read(view, paths, words)


def navigation_of(view: View) -> Iterator[Companion]:
    """Yield the companions through which readers come to pages."""
    conventions = view.conventions
    paths = _walked(conventions.folder)
    folders = [conventions.folder, *(path for path in paths if "." not in path[-6:])]
    paths += [f"{folder}/{name}" for folder in folders for name in (".pages", ".nav.yml")]
    with suppress(OSError):
        paths += [f"{conventions.top}/{name}" for name in os.listdir(conventions.top)]
    return _read(view, paths, None)


def _walked(folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in walk_names(os.path.normpath(folder))]


def _grep(top: str, words: Collection[str]) -> Iterable[str] | None:
    """Have Git list the files that hold any of the words. None if it can't."""
    if not 0 < len(words) <= _MOST_PATTERNS or not os.path.exists(f"{top}/.git"):
        return None
    # Git compares bytes, so it is given the longest part that no encoding, escape or folding
    # changes (ß folds to ss). An empty one, as of a Chinese name, is in every file.
    parts = (max(re.split("[^a-z0-9]|ss", word), key=len) for word in words)
    patterns = [argument for part in parts for argument in ("-e", part)]
    with suppress(OSError):
        found = run_git(top, "grep", "-lzFiI", "--untracked", *patterns)
        if found.returncode in (0, 1):
            return map(os.fsdecode, found.stdout.split(b"\0")[:-1])
    return None


def _read(view: View, paths: Iterable[str], words: Collection[str] | None) -> Iterator[Companion]:
    """Read the files that aren't pages. Without `words`, read only those of a known format."""
    conventions = view.conventions
    live, staged = view.of_layer(LIVE), []
    if view.layer != LIVE:  # a draft sees the files as it will leave them
        staged = [edit for edit in view.find(FileEdit, "number") if not live.get(FileEdit, edit.id)]
    edited = {edit: posixpath.normpath(f"{conventions.folder}/{edit.path}") for edit in staged}
    keys = {*pages.all_keys(view), *pages.all_keys(live)}
    if view.tree == OWN_WIKI:
        keys.update(GENERATED_KEYS)
    for path in sorted({*paths, *edited.values(), *conventions.config_files}):
        name = path.removeprefix(f"{conventions.folder}/")
        if conventions.key_of_file(name) in keys or "/.kenning/" in f"/{name}":
            continue
        reader = reader_of(path, conventions)
        if os.path.islink(path) or (reader is None and words is None):
            continue
        try:
            if reader is None and os.path.getsize(path) > _LARGEST_OTHER:
                continue
            content = read_file(path, name)
            for edit in (edit for edit in staged if edited[edit] == path):
                content = with_edit(content, edit) or content
            text = decode(content, name).text
        except (OSError, InvalidError):
            continue
        is_own = path in conventions.config_files or path.endswith(".canvas")
        folded = fold_key(unquote(text))
        if words is None or is_own or any(word in folded for word in words):
            if not is_within(path, conventions.folder):
                name = posixpath.relpath(path, conventions.folder)
            yield Companion(name, content, text, list(reader(text)) if reader else [])
