"""`rename`: move a page to another key, and rewrite the links that this affects."""

import json
import posixpath
from collections.abc import Mapping
from urllib.parse import unquote

from kenning.markdown.links import fold_key
from kenning.markdown.parsed_page import body_blocks
from kenning.markdown.unparsed_links import unparsed_anchors
from kenning.model.entities import Page
from kenning.model.errors import ConflictError, InvalidError
from kenning.operation import operation
from kenning.pages.page_set import PageSet
from kenning.pages.query.update_command import Guards
from kenning.pages.refactor.linking import Linker
from kenning.pages.refactor.templates import is_taken
from kenning.pages.rewrites import (
    IfVersion,
    PageRewrite,
    RefactorResult,
    ReportFormat,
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
    return apply(workspace, "rename", f"{old} to {new}", renaming(pages, old, new), dry_run=dry_run)


def renaming(pages: PageSet, old: str, new: str) -> list[PageRewrite]:
    if old == new or (is_taken(pages, new) and fold_key(old) != fold_key(new)):
        raise ConflictError("page_exists", f"document {new!r} already exists")
    earlier = _texts_before_reversed_rename(pages, old, new)
    return [
        rewrite._replace(text=earlier.get(rewrite.old_key or "", rewrite.text))
        for rewrite in moving(pages, {old: new})
    ]


def moving(pages: PageSet, moves: Mapping[str, str]) -> list[PageRewrite]:
    """Plan the rewrites for moving pages: the pages themselves, and those that link to them."""
    # Links that name a new key's last segment may need a longer path to keep their target.
    names = {fold_key(posixpath.basename(key)) for move in moves.items() for key in move}
    linking = {link.origin for link in pages.follower.named(names)}
    for key, fields in pages.linking_fields():
        readable = fold_key(json.dumps(json.loads(fields), ensure_ascii=False))
        if any(name in readable for name in names):
            linking.add(key)
    for key, text in pages.texts(pages.with_unparsed_links() - linking):
        readable = fold_key(unquote(text))
        if any(name in readable for name in names) and _names_unparsed(text, names):
            linking.add(key)
    linker = Linker(pages, moves)
    rewrites = []
    for key, text in pages.texts({*moves, *linking}):
        moved = moves.get(key, key)
        rewrites.append(PageRewrite(moved, linker.carried(text, key, moved), key))
    return rewrites


def _names_unparsed(text: str, names: set[str]) -> bool:
    try:
        anchors = unparsed_anchors(body_blocks(text))
    except InvalidError:  # it is nested too deeply to have any links
        return False
    return any(anchor.link and anchor.link.name in names for anchor in anchors)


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
