"""Real vaults and documentation sites.

Each project's notes are adopted and linted. Then 20 pages, drawn at random, are renamed: in place,
into another folder, or into another folder under the name of some other page. A checker in this
script, which shares no code with kenning, resolves every link by the tool's rules before and after.
An error of lint's is true if the checker finds the same link broken. MkDocs's `build --strict` and
Foam's `lint` are run too, if `mkdocs` and `foam` are on PATH. Last, every rename is undone.
"""

import os
import posixpath
import random
import re
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from measuring import Inputs, MissingInputError, empty_project
from reporting import share, table

import kenning

RENAMES = 20
Resolve = Callable[[str, str, set[str]], str | None]


def in_obsidian(link: str, origin: str, files: set[str]) -> str | None:
    folder = posixpath.dirname(origin)
    if link.startswith("."):
        link = "/" + posixpath.normpath(posixpath.join(folder, link))
    for wanted in (link.lower(), f"{link.lower()}.md"):
        ending = "/" + wanted.lstrip("/")
        found = [file for file in files if f"/{file.lower()}".endswith(ending)]
        ranked = (
            (file.lower() != wanted.lstrip("/"), not file.startswith(folder), len(file), file)
            for file in found
        )
        if found:
            return min(ranked)[-1]
    return None


def by_path(link: str, origin: str, files: set[str]) -> str | None:
    path = posixpath.normpath(posixpath.join("/", posixpath.dirname(origin), link))[1:]
    return next((file for file in (path, f"{path}.md", f"{path}/index.md") if file in files), None)


def in_foam(link: str, origin: str, files: set[str]) -> str | None:
    if link.startswith((".", "/")):
        return by_path(link, origin, files)
    endings = (f"/{link.lower()}", f"/{link.lower()}.md")
    return min((file for file in files if f"/{file.lower()}".endswith(endings)), default=None)


def in_starlight(link: str, origin: str, files: set[str]) -> str | None:
    if not link.startswith("/"):
        return by_path(link, origin, files)
    address = link.strip("/")
    untranslated = re.sub(r"^[a-z]{2}(-[a-z]{2})?(/|$)", "", address)
    stems = (stem for path in (address, untranslated) for stem in (path, f"{path}/index"))
    names = (stem.lstrip("/") + extension for stem in stems for extension in (".md", ".mdx"))
    return next((name for name in names if name in files), None)


class Project(NamedTuple):
    repository: str
    folder: str
    wiki: Resolve | None
    markdown: Resolve
    #: Its own tool's check, which is run in the repository.
    check: tuple[str, ...] = ()


PROJECTS = [
    Project("obsidianmd/obsidian-help", "en", in_obsidian, in_obsidian),
    Project("kepano/kepano-obsidian", ".", in_obsidian, in_obsidian),
    Project("squidfunk/mkdocs-material", "docs", None, by_path, ("mkdocs", "build", "--strict")),
    Project("foambubble/foam", "docs", in_foam, by_path, ("foam", "lint", "--workspace", "docs")),
    Project("withastro/starlight", "docs/src/content/docs", None, in_starlight),
]
FENCED = re.compile(r"(?ms)^[ \t>]*(`{3,}|~{3,})[^\n`]*\n.*?^[ \t>]*\1[`~]*[ \t]*$")
INLINE_CODE = re.compile(r"(?s)(`+)[^\n]+?\1|<!--.*?-->")
WIKI = re.compile(r'\[\[([^\]|#\n]+?)\\?[\]|#]|\blink\("([^"]+)"')
MARKDOWN = re.compile(
    r"""(?m)\]\(<?([^\s)#?>]+)|^\s*\[(?!\^)[^\]]+\]: +([^\s#?]+)|(?:href="|link: )(/[^"#\s]*)"""
)


def links_of(project: Project, folder: Path) -> dict[str, list[tuple[str, str | None]]]:
    """For each page and base, its links with the files that they lead to."""
    paths = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    files = {file for file in paths if "/." not in f"/{file}"}
    found = {}
    for file in sorted(file for file in files if file.endswith((".md", ".mdx", ".base"))):
        text = INLINE_CODE.sub("", FENCED.sub("", (folder / file).read_text("utf-8")))
        found[file] = [
            (link, resolve(link, file, files))
            for pattern, resolve in ((WIKI, project.wiki), (MARKDOWN, project.markdown))
            if resolve
            for match in pattern.finditer(text)
            if not re.match(r"[\w+.-]+:", link := unquote(match[match.lastindex]).strip())
        ]
    return found


def complaints(project: Project, top: Path) -> int | str | None:
    """Count the warnings and errors of the project's own tool."""
    if not project.check or not shutil.which(project.check[0]):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        output = ["--site-dir", scratch] if project.check[0] == "mkdocs" else []
        run = subprocess.run(
            [*project.check, *output],
            cwd=top,
            env=os.environ | {"FOAM_TELEMETRY": "0"},
            capture_output=True,
            text=True,
        )
    lines = re.findall(r"(?m)^(?:WARNING|ERROR) .*|^\s+\d+:\d+\s.*", run.stdout + run.stderr)
    if "Traceback" in run.stdout + run.stderr:
        return "a crash"
    return len(lines)


def contents(top: Path) -> dict[Path, bytes]:
    files = (path for path in top.rglob("*") if not {".git", ".kenning"} & set(path.parts))
    return {path: path.read_bytes() for path in files if path.is_file()}


def new_name(chance: random.Random, old: str, pages: list[str], number: int) -> str:
    stem, extension = posixpath.splitext(old)
    folder = posixpath.dirname(chance.choice(pages))
    namesake = posixpath.splitext(posixpath.basename(chance.choice(pages)))[0]
    new = chance.choice(
        [
            f"{stem}-{number}",
            *(posixpath.join(folder, name) for name in (f"moved-{number}", namesake)),
        ]
    )
    taken = {posixpath.splitext(page)[0].lower() for page in pages}
    return (f"{stem}-{number}" if new.lower() in taken else new) + extension


def row(project: Project, clone: Path) -> list[object]:
    with empty_project() as top:
        shutil.copytree(clone, top, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))
        subprocess.run(["git", "init", "-q", top], check=True)
        folder, memory = top / project.folder, kenning.Memory.open(top)
        adopted = memory.init(pages=folder).adopted
        before, checked = links_of(project, folder), complaints(project, top)
        original = contents(top)
        issues = memory.lint(limit=1000).issues
        errors = [issue for issue in issues if issue.severity == "error"]
        broken = {
            (file, posixpath.basename(link.rstrip("/")).removesuffix(".md"))
            for file, links in before.items()
            for link, target in links
            if target is None
        }
        truths = [
            (error.message.partition(", line")[0], posixpath.basename(error.target or "")) in broken
            for error in errors
        ]
        chance, names = random.Random(0), {file: file for file in before}
        for number in range(RENAMES):
            pages = sorted(name for name in names.values() if not name.endswith(".base"))
            old = chance.choice(pages)
            new = new_name(chance, old, pages, number)
            memory.rename(old, new)
            names = {first: new if name == old else name for first, name in names.items()}
        after = links_of(project, folder)
        kept = [
            names.get(old[1], old[1]) == new[1]
            for file, links in before.items()
            for old, new in zip(links, after[names[file]], strict=True)
            if old[1]
        ]
        own = "" if checked is None else f"{checked}, then {complaints(project, top)}"
        for _ in range(RENAMES):
            memory.undo()
        return [
            project.repository,
            adopted.pages,
            share(truths) if truths else "no errors",
            sum(issue.code == "orphan_page" for issue in issues),
            f"{sum(kept):,} of {len(kept):,}",
            own,
            "yes" if contents(top) == original else "NO",
        ]


def figures(inputs: Inputs) -> Iterator[str]:
    rows = []
    warnings.simplefilter("ignore", kenning.KenningWarning)
    for project in (project for project in PROJECTS if inputs.wants(project.repository)):
        clone = inputs.sets and inputs.sets / "repositories" / project.repository
        if not clone or not clone.is_dir():
            raise MissingInputError(f"--sets must have repositories/{project.repository}")
        rows.append(row(project, clone))
    header = ["Project", "Pages", "True errors", "Orphans", "Links that lead where they did"]
    yield table([*header, "Its own tool's complaints", "Undo restores every byte"], rows)
