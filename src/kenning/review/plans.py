"""Turn a proposal's plan into page rewrites, based on the pages as they are now."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from kenning.commit.change import Change, change
from kenning.commit.validators import Validator
from kenning.markdown.editing import Editor, add_to_section
from kenning.markdown.frontmatter import read_front_matter, set_field, set_fields
from kenning.markdown.parsed_page import body_blocks
from kenning.markdown.restructuring import fitted_among
from kenning.model.entities import OWN_WIKI, Page, Plan, Proposal, Source, Tagging, reference
from kenning.model.errors import ConflictError
from kenning.pages.page_set import PageSet, blocks_of
from kenning.pages.query.updates import edited_text
from kenning.pages.refactor.delete import deletion
from kenning.pages.refactor.linking import Linker, escaped
from kenning.pages.refactor.templates import is_taken
from kenning.pages.rewrites import PageRewrite, page_changes
from kenning.pages.three_way import merge_texts
from kenning.review.distill.backlog import local_minute
from kenning.review.grounding import is_ungrounded
from kenning.review.page_additions import (
    body_text,
    hub_links,
    include_in_hub,
    says,
    title_block,
    with_addition,
    with_sources,
)
from kenning.review.policy import section_named
from kenning.store import pages
from kenning.store.view import View
from kenning.text.encoding import newline_of
from kenning.text.printable import one_line
from kenning.workspace.workspace import Workspace

#: The plans whose text a person may reword.
WORDED = ("write", "extend", "amend", "replace")


def _merge_pages(page_set: PageSet, plan: Plan, _: Proposal) -> list[PageRewrite]:
    """Merge one page into another, keeping its words and fields, and redirect the links to it."""
    kept, [absorbed] = plan.key, plan.pages
    moved = Linker(page_set).carried(page_set.text(absorbed), absorbed, kept)
    texts = {kept: _with_fields(kept, _with_blocks(kept, page_set.text(kept), moved), moved)}
    linker = Linker(page_set, {absorbed: kept})
    parents = {edge.key for edge in page_set.edges([kept], "includedBy")[kept]}
    linking = {link.origin for link in page_set.follower.entering([absorbed])}
    for origin in linking - {kept, absorbed}:
        text = page_set.text(origin)
        if origin in parents:
            text = _without_inclusion(page_set, origin, absorbed)
        texts[origin] = linker.carried(text, origin, origin)
    rewrites = deletion(page_set, [absorbed], texts)
    return [rewrite for rewrite in rewrites if isinstance(rewrite, PageRewrite)]


def _with_blocks(key: str, text: str, other: str) -> str:
    """Add each block or section of `other` that the page lacks."""
    document = blocks_of(key, text)
    other = fitted_among("\n" + other[read_front_matter(other).body_start :], document)
    theirs = blocks_of(key, other)
    title = title_block(theirs)
    blocks = theirs.children if title is theirs else [*title.children, *theirs.children[1:]]
    editor = Editor(document)
    for block in sorted(blocks, key=lambda block: block.type == "header"):
        words = other[block.start : block.extent]
        if says(text, words):
            continue
        if block.type == "header":
            editor.append(title_block(document), words)
        else:
            add_to_section(editor, title_block(document), words)
    return edited_text(key, editor)


def _with_fields(key: str, text: str, other: str) -> str:
    """Add the front matter of `other`. The page's own values win, and lists are joined."""
    own = read_front_matter(text).fields
    for name, value in read_front_matter(other).fields.items():
        known = own.get(name)
        if isinstance(known, list) and isinstance(value, list):
            joined = [*known, *(element for element in value if element not in known)]
            text = set_field(text, (name,), joined, f"{key}.md")
        elif name not in own and name != "title":
            text = set_field(text, (name,), value, f"{key}.md")
    return text


def _without_inclusion(page_set: PageSet, origin: str, key: str) -> str:
    document = page_set.blocks(origin)
    editor = Editor(document)
    for block in document:
        link = block.inclusion
        if link and page_set.target(origin, link) == key:
            editor.replace(block, None)
    return edited_text(origin, editor)


def carried_tags(view: View, kept: str, absorbed: Sequence[str]) -> Iterator[Change]:
    page = view.first(Page, key=kept)
    assert page
    for other in pages.at_keys(view, absorbed):
        for tagging in view.find(Tagging, target=reference(other)):
            moved = tagging._replace(target=reference(page))
            if view.get(Tagging, moved.id) is None:
                yield change(None, moved)


def rewrites_of(workspace: Workspace, proposal: Proposal) -> list[PageRewrite]:
    plan = proposal.plan
    assert plan
    page_set = PageSet(workspace)
    needed = [plan.key] if plan.action in ("extend", "amend", "merge") else []
    if plan.action == "merge":
        needed += plan.pages
    if gone := sorted(set(needed) - page_set.existing(needed)):
        raise ConflictError(
            "entity_conflict",
            f"{proposal.id} needs the page {gone[0]}, which is no longer there",
            hint=f"Run `kenning inbox reject --alone {proposal.id}`, and have it proposed again.",
        )
    return list(_PLANNERS[plan.action](page_set, plan, proposal))


def carry_out(workspace: Workspace, proposal: Proposal, action: str) -> None:
    """Commit an admitted plan. Every other validator still runs, including the hubs' schemas."""
    assert proposal.plan
    changes = page_changes(workspace, rewrites_of(workspace, proposal))
    if proposal.plan.action == "merge":
        changes += carried_tags(workspace.view, proposal.plan.key, proposal.plan.pages)
    if changes:
        # A shared page may cite sources that only a teammate has.
        waived: list[Validator] = ["citations"] if proposal.plan.action == "replace" else []
        workspace.commit(action, proposal.plan.key, changes, waived=["admission", *waived])


def rehearse(workspace: Workspace, proposal: Proposal) -> None:
    """Dry-run a plan, raising what accepting it would. Call it before the first commit."""
    warned = len(workspace.warnings)
    try:
        with workspace.database.rehearsing():
            carry_out(workspace, proposal, "rehearse")
    finally:
        del workspace.warnings[warned:]
        workspace.act_as(workspace.caller)


def with_provenance(view: View, key: str, text: str, proposal: Proposal, *, is_new: bool) -> str:
    """Cite a proposal's sources in a page, and give a new page its time and conversation."""
    fields = {"created": local_minute(proposal.valid_from or proposal.created_at)}
    fields |= {"session": proposal.session} if proposal.session else {}
    known = read_front_matter(text).fields
    lacking = {name: value for name, value in fields.items() if is_new and name not in known}
    if is_ungrounded(proposal):  # citing a source is what makes a page source-grounded
        declared = dict.fromkeys(
            [*read_front_matter(text).texts("provenance"), proposal.provenance]
        )
        return set_fields(text, lacking | {"provenance": list(declared)}, f"{key}.md")
    sources = (view.get(Source, citation.source_id) for citation in proposal.citations)
    hashes = [source.content_hash for source in sources if source]
    return with_sources(key, set_fields(text, lacking, f"{key}.md"), hashes)


def _write_page(page_set: PageSet, plan: Plan, proposal: Proposal) -> Iterator[PageRewrite]:
    view, key = page_set.view, plan.key
    if page_set.existing([key]):
        text = with_addition(key, page_set.text(key), body_text(plan.text))
        yield PageRewrite(key, with_provenance(view, key, text, proposal, is_new=False))
        yield from hub_links(page_set, {key: page_set.title(key)})
        return
    if is_taken(page_set, key):
        raise ConflictError("page_exists", f"another page has the file of {key!r}")
    text = with_provenance(view, key, _new_page(view, plan), proposal, is_new=True)
    yield PageRewrite(key, text)
    yield from hub_links(page_set, {key: plan.title})


def _new_page(view: View, plan: Plan) -> str:
    front = read_front_matter(plan.text)
    head, body = plan.text[: front.body_start], plan.text[front.body_start :].strip()
    blocks = body_blocks(plan.text)
    heading = "" if title_block(blocks) is not blocks else f"# {escaped(plan.title)}\n\n"
    fields = {"type": plan.type} if plan.type else {}
    first = next((block for block in blocks if block.type == "paragraph"), None)
    if view.tree == OWN_WIKI and "summary" not in front.fields:
        fields["summary"] = one_line(first.plain.partition(". ")[0] if first else plan.title, 200)
    return set_fields(f"{head}{heading}{body}\n", fields, f"{plan.key}.md")


def _amend_section(page_set: PageSet, plan: Plan, _: Proposal) -> Iterator[PageRewrite]:
    text, document = page_set.text(plan.key), page_set.blocks(plan.key)
    if plan.text in text:
        return
    for block in document:
        if block.type == "header" and section_named(block.plain) == plan.title:
            editor = Editor(document)
            editor.append(block, plan.text)
            yield PageRewrite(plan.key, edited_text(plan.key, editor))
            return
    added = f"\n\n## {plan.title}\n\n{plan.text}\n".replace("\n", newline_of(text))
    yield PageRewrite(plan.key, text.rstrip("\r\n") + added)


def _fill_field(page_set: PageSet, plan: Plan, _: Proposal) -> Iterator[PageRewrite]:
    for key, text in page_set.texts(plan.pages):
        if plan.title not in page_set.fields(key):
            yield PageRewrite(key, set_fields(text, {plan.title: plan.text}, f"{key}.md"))


def _gather_pages(page_set: PageSet, plan: Plan, _: Proposal) -> Iterator[PageRewrite]:
    existing = page_set.existing(plan.pages)
    titles = {key: page_set.title(key) for key in plan.pages if key in existing}
    yield from include_in_hub(page_set, plan.key, titles, plan.title)


def replacement(page_set: PageSet, plan: Plan) -> str:
    """Give the text that a `replace` plan writes: its own edits, on the page as it is now."""
    if plan.base is None or not page_set.existing([plan.key]):
        return plan.text
    return merge_texts(plan.base, plan.text, page_set.text(plan.key)).ours


def _replace_page(page_set: PageSet, plan: Plan, _: Proposal) -> Iterator[PageRewrite]:
    yield PageRewrite(plan.key, replacement(page_set, plan))


def _remove_page(page_set: PageSet, plan: Plan, _: Proposal) -> Iterator[PageRewrite]:
    yield from (PageRewrite(key, None) for key in page_set.existing([plan.key]))


_PLANNERS: dict[str, Callable[[PageSet, Plan, Proposal], Iterable[PageRewrite]]] = {
    "write": _write_page,
    "extend": _write_page,
    "amend": _amend_section,
    "fill": _fill_field,
    "merge": _merge_pages,
    "gather": _gather_pages,
    "replace": _replace_page,
    "remove": _remove_page,
}
