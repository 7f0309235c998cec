"""Recognise the tool that a folder of pages belongs to, and read how it is set up.

Configuration is often code, and a clone can bring any. So it is searched for literal values, and
never run or fully parsed.
"""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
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
    found = found._replace(files_named=_file_finder(found.root))
    is_docusaurus = found.tool is tools.DOCUSAURUS
    return found._replace(category_slugs=_category_slugs(found)) if is_docusaurus else found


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


def _options(opening: str, config: str) -> list[str]:
    """The first level of each object in JavaScript that follows a pattern."""
    inner = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
    blocks = re.findall(rf"{opening}(?:[\s(]|/\*.*?\*/)*\{{((?:[^{{}}]|{inner})*)", config)
    return [re.sub(inner, "", block) for block in blocks]


def _docs_instances(config: str) -> list[str]:
    """The options of each set of docs: the preset's, and then the plugins'."""
    presets = _options(r"""\bdocs["']?\s*:""", config)  # the theme has options of that name too
    presets = [options for options in presets if re.search(r"[pP]ath\b|lastVersion", options)]
    plugins = _options(r"""content-docs["'`]\)?\s*,""", config)
    is_replaced = "default" in map(_instance, plugins)
    return [*(presets[:1] or ([] if is_replaced else [""])), *plugins]


def _instance(options: str) -> str:
    return [*_strings("id", options), "default"][0]


def _prefix(project: str, options: str) -> str:
    prefix = _rooted([*_strings("routeBasePath", options), "docs"][0])
    versions = f"{_instance(options)}_versions.json".removeprefix("default_")
    has_versions = os.path.exists(f"{project}/{versions}")
    is_next = has_versions and "current" not in _strings("lastVersion", options)
    return f"{prefix}/next" if is_next else prefix


def _sidebars(project: str, options: str) -> str | None:
    call = r"(?:[\w.]+\(\s*(?:__dirname,\s*)?)*"
    named = re.search(rf"""\bsidebarPath["']?\s*:\s*{call}["'`]([^"'`$]+)""", options)
    if not named and _instance(options) != "default":
        return None
    name = named[1] if named else "sidebars"
    stem = name.removesuffix(".js")  # TypeScript's files go by that ending too
    paths = (f"{project}/{file}" for file in (name, *(f"{stem}.{end}" for end in _SCRIPTS)))
    return next(map(posixpath.normpath, filter(os.path.isfile, paths)), None)


def _translations(project: str, config: str, suffix: str) -> tuple[str, ...]:
    name = [*_strings("path", "".join(_options(r"\bi18n:", config))), "i18n"][0]
    top = posixpath.normpath(f"{project}/{name}")
    languages = sorted(os.listdir(top)) if os.path.isdir(top) else []
    return tuple(
        f"{top}/{language}/docusaurus-plugin-content-docs{suffix}/current" for language in languages
    )


def _docusaurus(found: Conventions, path: str) -> Conventions | None:
    config, project, folder = _script(path), found.project, found.folder
    instances = {
        posixpath.normpath(f"{project}/{[*_strings('path', options), 'docs'][0]}"): options
        for options in _docs_instances(config)
    }
    roots = [root for root in instances if is_within(folder, root)]
    roots = sorted(roots, reverse=True) or [root for root in instances if is_within(root, folder)]
    if not roots:
        return None
    options = instances.pop(roots[0])
    instance, prefix = _instance(options), _prefix(project, options)
    sidebars = _sidebars(project, options)
    others = {_sidebars(project, other) for other in instances.values()} - {sidebars}
    generated = ["category", [*_strings("tagsBasePath", options), "tags"][0].strip("/")]
    if not prefix:
        generated += ["blog"] * os.path.isdir(f"{project}/blog")
        generated += ["search"] * bool(re.search("algolia|search", config))
    return found._replace(
        tool=tools.DOCUSAURUS,
        root=roots[0],
        config_files=(path, sidebars) if sidebars else (path,),
        config=config,
        base=_rooted([*_strings("baseUrl", config), ""][0]),
        prefix=prefix,
        has_trailing_slash=bool(re.search(r"\btrailingSlash:\s*true", config)),
        instance=instance,
        sidebars=sidebars,
        other_sidebars=tuple(sorted(filter(None, others))),
        other_roots=tuple((root, _prefix(project, other)) for root, other in instances.items()),
        translations=_translations(
            project, config, "" if instance == "default" else f"-{instance}"
        ),
        generated=tuple(generated),
        listed=_below(_strings("dirName", _script(sidebars))) if sidebars else ("*",),
    )


def _category_slugs(found: Conventions) -> Callable[[], Collection[str]]:
    """Find the addresses that are given to generated indexes, once and only if that is asked."""

    @cache
    def slugs() -> set[str]:
        names = (f"_category_.{extension}" for extension in ("json", "yml", "yaml"))
        paths = [found.sidebars, *(path for name in names for path in found.files_named(name))]
        texts = "\n".join(text for text in map(_script, paths) if "generated-index" in text)
        written = re.findall(r"""\bslug["']?\s*:\s*["'`]?([^\s"'`,}]+)""", texts)
        return {slug.strip("/") for slug in written}

    return slugs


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
