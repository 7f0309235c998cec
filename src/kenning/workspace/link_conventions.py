"""Recognise the tool that a folder of pages belongs to, and read how it is set up.

Configuration is often code, and a clone can bring any. So it is searched for literal values, and
never run or fully parsed.
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from kenning.markdown import conventions as tools
from kenning.markdown.conventions import Conventions
from kenning.markdown.links import fold_key
from kenning.mirrors.files import read_file
from kenning.model.errors import InvalidError
from kenning.store.resolving import is_within
from kenning.text.encoding import decode
from kenning.workspace.checkout import ancestors

_SCRIPTS = ("js", "ts", "mjs", "mts", "cjs", "json")
#: Where a site may be set up, if not above its pages.
_SITE_FOLDERS = ("docs", "website", "site")


def own_conventions(folder: str) -> Conventions:
    folder = folder.replace(os.sep, "/")
    return Conventions(
        tools.KENNING, folder, folder, folder, folder, files_named=_file_finder(folder)
    )


def conventions_of(folder: str) -> Conventions:
    """Look for a tool's files at and above an adopted folder, as far as its repository's top."""
    above: list[str] = []
    repository, home = None, os.path.realpath(os.path.expanduser("~"))
    for place in ancestors(folder):
        if place == home and above:
            break
        above.append(place.replace(os.sep, "/"))
        if os.path.exists(os.path.join(place, ".git")):
            repository = above[-1]
            break
    folder = above[0]
    tool, top = (tools.GITHUB, repository) if repository else (tools.MARKDOWN, folder)
    found = Conventions(tool, folder, top, top, top)
    for candidate in _candidates(above, found):
        if is_within(folder, candidate.root) or is_within(candidate.root, folder):
            found = candidate._replace(top=repository or min(candidate.project, folder, key=len))
            break
    return found._replace(files_named=_file_finder(found.root))


def _candidates(above: list[str], plain: Conventions) -> Iterator[Conventions]:
    below = [f"{folder}/{name}" for folder in above for name in _SITE_FOLDERS]
    for places in (above, filter(os.path.isdir, below)):
        for project in places:
            for markers, read in _READERS:
                path = _first(project, markers)
                if path and (found := read(plain._replace(root=project, project=project), path)):
                    yield found


def _first(folder: str, names: Sequence[str]) -> str | None:
    return next(filter(os.path.exists, (f"{folder}/{name}" for name in names)), None)


def _text(path: str | None) -> str:
    with suppress(OSError, InvalidError):
        return decode(read_file(path, path)).text if path else ""
    return ""


def _script(path: str | None) -> str:
    return re.sub(r"(?m)^\s*//.*", "", _text(path))


def _strings(name: str, text: str) -> list[str]:
    """The string literals that a property is set to, in JavaScript or JSON."""
    found = re.findall(rf"""(?<![\w$]){name}["']?\s*:\s*(["'`])(.*?)\1""", text)
    return [value for _, value in found]


def _scalar(name: str, text: str) -> str:
    """A value at the top of a YAML file."""
    match = re.search(rf"""(?m)^{name}:[ \t]*["']?([^"'#\r\n]*)""", text)
    return match[1].strip() if match else ""


def _rooted(path: str) -> str:
    return f"/{path.strip('/')}".rstrip("/")


def _below(folders: Sequence[str]) -> tuple[str, ...]:
    from glob import escape

    paths = (posixpath.normpath(folder.strip("/")) for folder in folders)
    return tuple("*" if path == "." else f"{escape(path)}/*" for path in paths)


def _iwe(found: Conventions, _: str) -> Conventions:
    is_above = is_within(found.folder, found.root)
    return found._replace(tool=tools.IWE, root=found.folder if is_above else os.devnull)


def _obsidian(found: Conventions, _: str) -> Conventions:
    names = ("templates", "plugins/templater-obsidian/data", "daily-notes", "zk-prefixer")
    paths = [f"{found.project}/.obsidian/{name}.json" for name in (*names, "bookmarks")]
    core, templater, daily = map(_text, paths[:3])
    templates = _strings("folder", core) + _strings("templates_folder", templater)
    return found._replace(
        tool=tools.OBSIDIAN,
        config_files=tuple(filter(os.path.isfile, paths)),
        templates=_below([*filter(None, templates)] or ["Templates"]),
        listed=_below([*filter(None, _strings("folder", daily))]),
    )


def _foam(found: Conventions, path: str) -> Conventions | None:
    editor = (_text(f"{found.project}/.vscode/{name}.json") for name in ("settings", "extensions"))
    is_foam = path.endswith(".foam") or any('"foam.' in text for text in editor)
    return found._replace(tool=tools.FOAM) if is_foam else None


def _mkdocs(found: Conventions, path: str) -> Conventions:
    config = _text(path)
    unlisted = re.search(r"(?m)^not_in_nav:.*((?:\r?\n[ \t]+.*)+)", config)
    patterns = (
        [line.strip("/").replace("**/", "") for line in unlisted[1].split()] if unlisted else []
    )
    listed = [*(f"{pattern}*" for pattern in patterns), "*posts/*"]
    return found._replace(
        tool=tools.MKDOCS,
        root=posixpath.normpath(f"{found.project}/{_scalar('docs_dir', config) or 'docs'}"),
        config_files=(path,),
        config=config,
        base=_rooted(re.sub(r"\w+://[^/]*|!.*", "", _scalar("site_url", config))),
        has_trailing_slash=_scalar("use_directory_urls", config).lower() not in ("false", "no"),
        listed=tuple(listed) if re.search(r"(?m)^nav:", config) else ("*",),
    )


def _docusaurus(found: Conventions, path: str) -> Conventions:
    config = _script(path)
    # The options of the docs plugin, as far as their first level.
    block = re.search(r"\bdocs:\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)", config)
    options = re.sub(r"\{(?:[^{}]|\{[^{}]*\})*\}", "", block[1]) if block else ""
    prefix = _rooted([*_strings("routeBasePath", options), "docs"][0])
    has_versions = os.path.exists(f"{found.project}/versions.json")
    if has_versions and "current" not in _strings("lastVersion", options):
        prefix += "/next"
    sidebars = _first(found.project, [f"sidebars.{extension}" for extension in _SCRIPTS])
    generated = _below(_strings("dirName", _script(sidebars))) if sidebars else ("*",)
    return found._replace(
        tool=tools.DOCUSAURUS,
        root=posixpath.normpath(f"{found.project}/{[*_strings('path', options), 'docs'][0]}"),
        config_files=(path, sidebars) if sidebars else (path,),
        config=config,
        base=_rooted([*_strings("baseUrl", config), ""][0]),
        prefix=prefix,
        has_trailing_slash=bool(re.search(r"\btrailingSlash:\s*true", config)),
        listed=generated,
    )


def _starlight(found: Conventions, path: str) -> Conventions | None:
    config = _script(path)
    if "starlight" not in config:
        return None
    locale = None
    if re.search(r"\blocales\b", config):
        locale = [*_strings("defaultLocale", config), "root"][0].replace("root", "")
    generated = _below(_strings("directory", config))
    # A translation is listed wherever its original is.
    translations = () if locale is None else ("??/*", "??-??/*")
    return found._replace(
        tool=tools.STARLIGHT,
        root=f"{found.project}/src/content/docs",
        config_files=(path,),
        config=config,
        base=_rooted([*_strings("base", config), ""][0]),
        default_locale=locale,
        listed=(*generated, *translations, "404.*") if "sidebar" in config else ("*",),
    )


#: Each tool's telltale files, and its reader. A site comes before the editor that it is written in.
_READERS: list[tuple[Sequence[str], Callable[[Conventions, str], Conventions | None]]] = [
    ([".iwe"], _iwe),
    ([f"astro.config.{extension}" for extension in _SCRIPTS], _starlight),
    ([f"docusaurus.config.{extension}" for extension in _SCRIPTS], _docusaurus),
    (["mkdocs.yml", "mkdocs.yaml"], _mkdocs),
    ([".obsidian", "publish.css", "publish.js"], _obsidian),
    ([".foam", ".vscode"], _foam),
]


def _file_finder(root: str) -> Callable[[str], Sequence[str]]:
    """Find files by name. The folder is listed once, and only if that is asked."""

    @cache
    def listing() -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for folder, inner, names in os.walk(root):
            inner[:] = [name for name in inner if name[0] != "." and name != "node_modules"]
            for name in names:
                paths.setdefault(fold_key(name), []).append(f"{folder.replace(os.sep, '/')}/{name}")
        return paths

    return lambda name: listing().get(name, ())
