"""`delete`: remove pages, and the links to them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated

from kenning.markdown.anchors import Anchor
from kenning.markdown.editing import Editor, Splice, spliced
from kenning.markdown.unparsed_links import page_anchors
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
from kenning.pages.refactor.linking import Linker
from kenning.pages.refactor.mentions import Edits, following_elsewhere, words_for
from kenning.pages.rewrites import (
    IfVersion,
    PageRewrite,
    RefactorResult,
    ReportFormat,
    Rewrite,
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
    pages: PageSet, keys: Collection[str], pending: Mapping[str, str], edits: Edits | None = None
) -> list[Rewrite]:
    """Plan the rewrites that remove pages and unlink them.

    `pending` has the new texts of pages that the same operation edits, and `edits` gives its edits
    of other files. A link that isn't in prose has no words to become, so it is left and named.
    """
    deleted = set(keys)
    linking = ({link.origin for link in pages.follower.entering(keys)} | pending.keys()) - deleted
    texts = dict(pages.texts(linking)) | dict(pending)
    texts = {key: _unlinked(pages, key, text, deleted) for key, text in texts.items()}
    companions = []
    if keys:
        words, gone = words_for(pages.follower.resolver, keys), dict.fromkeys(keys)
        edits = edits or (lambda *_: ())
        companions = following_elsewhere(pages, Linker(pages), words, edits, gone, texts)
    return [
        *(PageRewrite(*pair) for pair in texts.items()),
        *(PageRewrite(key, None) for key in keys),
        *companions,
    ]


def _unlinked(pages: PageSet, origin: str, text: str, deleted: set[str]) -> str:
    def is_deleted(anchor: Anchor) -> bool:
        link = anchor.link
        return link is not None and not deleted.isdisjoint(pages.link_candidates(origin, link)[:1])

    document = blocks_of(origin, text)
    standings = pages.view.conventions.tool.standings
    anchors = [
        anchor
        for anchor in page_anchors(document)
        if anchor.span is None and anchor.standing in standings and is_deleted(anchor)
    ]
    blocks = {anchor.start: block for block in document for anchor in block.anchors}
    if nested := [anchor for anchor in anchors if anchor.start not in blocks]:
        # The editor would take these for code, so they go first, and their definitions last.
        unlinked = spliced(text, (_as_words(text, anchor) for anchor in nested))
        return _without_definitions(_unlinked(pages, origin, unlinked, deleted), nested, text)
    editor = Editor(document)
    for anchor in anchors:
        block = blocks[anchor.start]
        if block.type == "ref":
            editor.replace(block, None)
        else:
            editor.splice_source(block, _as_words(text, anchor))
    return _without_definitions(edited_text(origin, editor), anchors, text)


def _as_words(text: str, anchor: Anchor) -> Splice:
    return Splice(anchor.start, anchor.end, text[slice(*anchor.label)])


def _without_definitions(text: str, anchors: list[Anchor], source: str) -> str:
    """Remove the definitions of links that `source` had."""
    named = (
        anchor._replace(name=anchor.inner(source)) if anchor.defined else anchor
        for anchor in anchors
    )
    found = filter(None, (anchor.definition(text) for anchor in named if anchor.name))
    return spliced(text, {Splice(match.start(), match.end() + 1, "") for match in found})
