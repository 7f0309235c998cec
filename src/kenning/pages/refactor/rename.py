"""`rename`: move a page to another key, and rewrite the links that this affects."""

import os
import posixpath
from collections.abc import Mapping

from kenning.markdown.anchors import Anchor
from kenning.markdown.editing import Splice
from kenning.markdown.links import fold_key, name_of, stem_of
from kenning.model.entities import Page
from kenning.model.errors import ConflictError
from kenning.operation import operation
from kenning.pages.page_set import PageSet
from kenning.pages.query.update_command import Guards
from kenning.pages.refactor.linking import Linker
from kenning.pages.refactor.mentions import following_elsewhere, warn_of_paths_left, words_for
from kenning.pages.refactor.templates import is_taken
from kenning.pages.rewrites import (
    IfVersion,
    PageRewrite,
    RefactorResult,
    ReportFormat,
    Rewrite,
    apply,
    report,
)
from kenning.store import log
from kenning.text.encoding import decode
from kenning.workspace.workspace import Workspace


def _text(result: RefactorResult, *, format: ReportFormat = "markdown", quiet: bool = False) -> str:
    """What was done.

    Args:
        format: `keys` lists the documents that are touched.
        quiet: Print nothing but warnings.
    """
    return report(f"rename {result.removes[0]!r} to {result.creates[0]!r}", result, format, quiet)


@operation("rename", "write", text=_text, bare_output=True, adopts=True, served="write")
def rename(
    workspace: Workspace,
    old_key: str,
    new_key: str,
    *,
    if_version: IfVersion = None,
    dry_run: bool = False,
) -> RefactorResult:
    """Move a document, and rewrite the links to it and its own relative links.

    Args:
        old_key: The document.
        new_key: Its new path, without .md.
        if_version: Write only if the document still has this version, from `retrieve`.
        dry_run: Check and warn, but write nothing.
    """
    pages = PageSet(workspace)
    old, new = pages.require(old_key), new_key.removesuffix(".md")
    Guards(None, if_version, is_strict=False).check(pages, [old])
    rewrites = renaming(pages, old, new)
    return apply(workspace, "rename", f"{old} to {new}", rewrites, dry_run=dry_run, rewords=False)


def renaming(pages: PageSet, old: str, new: str) -> list[Rewrite]:
    if old.endswith(".mdx") and pages.view.conventions.tool.reads_mdx:
        new = f"{stem_of(new)}.mdx"
    if old == new or (is_taken(pages, new) and fold_key(stem_of(old)) != fold_key(stem_of(new))):
        raise ConflictError("page_exists", f"document {new!r} already exists")
    earlier = _texts_before_reversed_rename(pages, old, new)
    return [
        rewrite._replace(text=earlier.get(rewrite.old_key or "", rewrite.text))
        if isinstance(rewrite, PageRewrite)
        else rewrite
        for rewrite in moving(pages, {old: new})
    ]


def moving(pages: PageSet, moves: Mapping[str, str]) -> list[Rewrite]:
    """Plan the rewrites for moving pages: the pages themselves, and whatever links to them."""
    if not moves:
        return []
    linker, follower = Linker(pages, moves), pages.follower
    rewrites, texts = [], {}
    for key, text in pages.texts({*moves, *linker.affected(moves)}):
        moved = moves.get(key, key)
        texts[moved] = linker.carried(text, key, moved)
        rewrites.append(PageRewrite(moved, texts[moved], key))
        warn_of_paths_left(pages, text, texts[moved], key, moved)

    def edits(text: str, anchors: list[Anchor], path: str) -> set[Splice]:
        origin = follower.resolver.original_of(path)
        return linker.carrying(text, anchors, origin, origin)

    words = words_for(follower.resolver, moves) | words_for(linker.after, moves.values())
    companions = following_elsewhere(pages, linker, words, edits, moves, texts)
    _warn_of_translations(pages, moves)
    return [*rewrites, *companions]


def _warn_of_translations(pages: PageSet, moves: Mapping[str, str]) -> None:
    """Name the pages that a site pairs with a moved one only because their paths are alike."""
    resolver, conventions = pages.follower.resolver, pages.view.conventions

    def untranslated(key: str) -> str:
        path = resolver.path_of(stem_of(key)).removeprefix(f"{resolver.conventions.root}/")
        return path.removeprefix(resolver.locale_in(path)).lstrip("/")

    for old in moves:
        others = []
        if conventions.default_locale is not None:
            namesakes = set(pages.follower.namesakes(name_of(old))) - moves.keys()
            others = sorted(key for key in namesakes if untranslated(key) == untranslated(old))
        name = resolver.path_of(conventions.file_name(old)).removeprefix(f"{conventions.root}/")
        files = filter(os.path.isfile, (f"{folder}/{name}" for folder in conventions.translations))
        others += [posixpath.relpath(file, conventions.folder) for file in files]
        if others:
            pages.workspace.warn(
                f"translations are paired by their paths, so rename these too: {', '.join(others)}"
            )


def _texts_before_reversed_rename(pages: PageSet, old: str, new: str) -> dict[str, str]:
    """If this reverses a rename, return the texts that it replaced, where unchanged since.

    Restoring them gives each link back exactly the form that it had.
    """
    view = pages.view
    page = view.first(Page, key=old)
    if page is None:
        return {}  # it has never been saved
    for version in reversed(log.versions_of_entity(view.database, view.layer, "page", page.id)):
        if isinstance(version.before, Page) and version.before.key != old:
            break
    else:
        return {}
    entry = log.entry(view.database, version.operation)
    if entry is None or entry.intent.action != "rename" or version.before.key != new:
        return {}
    return {
        edit.after.key: decode(view.content(edit.before.content_hash)).text
        for edit in log.versions_of_command(view.database, entry.command)
        if isinstance(edit.before, Page)
        and isinstance(edit.after, Page)
        and pages.metadata(edit.after.key).version == edit.after.content_hash
    }
