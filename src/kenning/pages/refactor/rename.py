"""`rename`."""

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
    library = PageSet(workspace)
    old, new = library.require(old_key), new_key.removesuffix(".md")
    Guards(None, if_version, is_strict=False).check(library, [old])
    return apply(
        workspace, "rename", f"{old} to {new}", renaming(library, old, new), dry_run=dry_run
    )


def renaming(library: PageSet, old: str, new: str) -> list[PageRewrite]:
    if old == new or (is_taken(library, new) and fold_key(old) != fold_key(new)):
        raise ConflictError("page_exists", f"document {new!r} already exists")
    earlier = _before_opposite(library, old, new)
    return [
        each._replace(text=earlier.get(each.old_key or "", each.text))
        for each in moving(library, {old: new})
    ]


def moving(library: PageSet, moves: Mapping[str, str]) -> list[PageRewrite]:
    # Links that name a new key's last segment may need a longer path to keep their target.
    names = {fold_key(posixpath.basename(key)) for move in moves.items() for key in move}
    linking = {each.origin for each in library.follower.named(names)}
    for key, fields in library.linking_fields():
        readable = fold_key(json.dumps(json.loads(fields), ensure_ascii=False))
        if any(name in readable for name in names):
            linking.add(key)
    for key, text in library.texts(library.with_unparsed_links() - linking):
        readable = fold_key(unquote(text))
        if any(name in readable for name in names) and _names_unparsed(text, names):
            linking.add(key)
    linker = Linker(library, moves)
    rewrites = []
    for key, text in library.texts({*moves, *linking}):
        moved = moves.get(key, key)
        rewrites.append(PageRewrite(moved, linker.carried(text, key, moved), key))
    return rewrites


def _names_unparsed(text: str, names: set[str]) -> bool:
    try:
        anchors = unparsed_anchors(body_blocks(text))
    except InvalidError:  # it is nested too deeply to have any links
        return False
    return any(each.link and each.link.name in names for each in anchors)


def _before_opposite(library: PageSet, old: str, new: str) -> dict[str, str]:
    """If this takes back a rename, the texts that it replaced, where they haven't changed since.

    So each link gets back the very spelling that it had.
    """
    view = library.view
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
        each.after.key: decode(view.content(each.before.content_hash)).text
        for each in log.versions_of_command(view.database, entry.command)
        if isinstance(each.before, Page)
        and isinstance(each.after, Page)
        and library.facets(each.after.key).version == each.after.content_hash
    }
