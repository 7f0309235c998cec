"""`delete`: remove pages, and the links to them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated

from kenning.markdown.anchors import Anchor
from kenning.markdown.editing import Editor, Splice, spliced
from kenning.operation import ToolOption, operation
from kenning.pages.page_set import PageSet, blocks_of
from kenning.pages.query.selection import FilterText, KeyList, filter_of
from kenning.pages.query.update_command import (
    Guard,
    Guards,
    read_guards,
    require_selector,
    target_of,
)
from kenning.pages.query.updates import edited_text
from kenning.pages.rewrites import (
    IfVersion,
    PageRewrite,
    RefactorResult,
    ReportFormat,
    apply,
    report,
)
from kenning.workspace.workspace import Workspace


def deleted_text(
    result: RefactorResult, *, format: ReportFormat = "markdown", quiet: bool = False
) -> str:
    """What was done.

    Args:
        format: `keys` lists the documents that are touched.
        quiet: Print nothing but warnings.
    """
    if not result.removes and format != "keys" and not quiet:
        return "No documents matched"
    return report(f"delete {', '.join(map(repr, result.removes))}", result, format, quiet)


@operation("delete", "write", text=deleted_text, bare_output=True, adopts=True, served="write")
def delete(
    workspace: Workspace,
    key: str | None = None,
    *,
    keys: KeyList = (),
    filter: FilterText = None,
    expect: Guard = None,
    if_version: IfVersion = None,
    strict: Annotated[bool, ToolOption(forced_by=("filter",))] = False,
    dry_run: bool = False,
) -> RefactorResult:
    """Remove documents. Inclusions of them go, and references to them become plain text.

    Args:
        key: A document.
        keys: Another document.
        filter: Also the documents that match this filter.
        expect: Write only if this many documents match: N, or {min: M, max: N}.
        if_version: Write only if the document still has this version, from `retrieve`.
        strict: Refuse to write without a guard.
        dry_run: Check and warn, but write nothing.
    """
    names = [*keys] if key is None else [key, *keys]
    require_selector(bool(names) or filter is not None)
    guards = read_guards(expect, if_version, is_strict=strict and not dry_run)
    pages = PageSet(workspace)
    deleted = set() if filter is None else filter_of({"filter": filter})(pages)
    return run_delete(
        pages, sorted(deleted | set(map(pages.require, names))), guards, dry_run=dry_run
    )


def run_delete(
    pages: PageSet, keys: Sequence[str], guards: Guards, *, dry_run: bool
) -> RefactorResult:
    guards.require([])
    guards.check(pages, keys)
    return apply(
        pages.workspace, "delete", target_of(keys), deletion(pages, keys, {}), dry_run=dry_run
    )


def deletion(
    pages: PageSet, keys: Collection[str], pending: Mapping[str, str]
) -> list[PageRewrite]:
    """Plan the rewrites that remove pages and unlink them.

    `pending` has the new texts of pages that the same operation edits.
    """
    deleted = set(keys)
    linking = ({link.origin for link in pages.follower.entering(keys)} | pending.keys()) - deleted
    texts = dict(pages.texts(linking)) | dict(pending)
    return [
        *(PageRewrite(key, _unlinked(pages, key, text, deleted)) for key, text in texts.items()),
        *(PageRewrite(key, None) for key in keys),
    ]


def _unlinked(pages: PageSet, origin: str, text: str, deleted: set[str]) -> str:
    def is_deleted(anchor: Anchor) -> bool:
        link = anchor.link
        return link is not None and not deleted.isdisjoint(pages.link_candidates(origin, link)[:1])

    document = blocks_of(origin, text)
    names = [
        anchor
        for block in document
        for anchor in block.anchors
        if anchor.name and is_deleted(anchor)
    ]
    editor = Editor(document)
    for block in document:
        for anchor in filter(is_deleted, block.anchors):
            if block.type == "ref":
                editor.replace(block, None)
            else:
                editor.splice_source(
                    block, Splice(anchor.start, anchor.end, text[slice(*anchor.label)])
                )
    text = edited_text(origin, editor)
    definitions = filter(None, (anchor.definition(text) for anchor in names))
    return spliced(
        text, (Splice(definition.start(), definition.end() + 1, "") for definition in definitions)
    )
