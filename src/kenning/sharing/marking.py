"""`share`: mark documents for the memory branch, and work out which others go with them."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from kenning.commit.change import change
from kenning.mirrors.branch.branch_files import fact_name, page_name, split_name
from kenning.model.entities import Document, Fact, Page, Share, Source, Tombstone, reference
from kenning.model.errors import InvalidError, NotFoundError, RefusedError
from kenning.model.identity import new_id
from kenning.operation import CliOption, operation
from kenning.pages.page_lookup import page_named
from kenning.review.share_offer import TeamFacts
from kenning.sharing.shared_contents import why_not_shared
from kenning.sources.source_lookup import source_named
from kenning.store import facts, sources
from kenning.store.view import View
from kenning.workspace.sync_links import sent_unmarked
from kenning.workspace.workspace import Workspace


class MarkedDocument(NamedTuple):
    type: str
    id: str
    #: Its file on the branch.
    file: str


class ShareResult(NamedTuple):
    shared: list[MarkedDocument]


def _text(reply: ShareResult) -> str:
    lines = [f"Marked {marked.type} {marked.id}" for marked in reply.shared]
    return "\n".join([*lines, "`kenning sync` sends what is marked."])


@operation("share", "write", text=_text, is_located=False, takes_draft=False, effect="adds")
def share(
    workspace: Workspace, ids: Annotated[Sequence[str], CliOption(metavar="ID")]
) -> ShareResult:
    """Mark facts, pages or sources to go to the memory branch at the next `publish` or `sync`.

    A fact goes with the quotes that it has now, and later corrections by its id follow it.

    Args:
        ids: A fact's id, a page's name, or a source's number, hash or path. A conversation goes
            as far as it has come.
    """
    check_project(workspace)
    view = workspace.live
    erased = {revision for tombstone in view.find(Tombstone) for revision in tombstone.revisions}
    marked, changes = [], []
    for document in dict.fromkeys(named for id in ids for named in _named(workspace, id)):
        old = share_of(view, document)
        new = old or new_share(document)
        if isinstance(document, Fact):
            new = new.with_every_quote(document)
            if workspace.branches.awaits_trunk(document):
                workspace.warn(
                    f"{document.id} is from a branch that hasn't reached a trunk,"
                    " and teammates will get it without a label"
                )
        if not erased.isdisjoint(new.revisions):
            new = new._replace(revisions=(), as_of=0)
        if new != old:
            changes.append(change(old, new))
        id = document.key if isinstance(document, Page) else str(document.id)
        marked.append(MarkedDocument(split_name(new.id)[0], id, new.id))
    if changes:
        target = marked[0].id if len(marked) == 1 else f"{len(marked)} documents"
        workspace.commit("share", target, changes)
    return ShareResult(marked)


def check_project(workspace: Workspace) -> None:
    if workspace.location.scope == "global":
        raise InvalidError(
            "scope_not_supported",
            "the global store is personal, and isn't shared",
            hint="`kenning --scope global sync REMOTE` syncs it with your own machines.",
        )


def share_of(view: View, document: Document) -> Share | None:
    if isinstance(document, Page):
        return view.get(Share, page_name(document.key))
    return view.first(Share, target=reference(document))


def new_share(document: Document) -> Share:
    """Name a document's file. A source's is random: a hash would confirm guesses at erased text."""
    if isinstance(document, Source):
        return Share(f"sources/{new_id('source')}.md", reference(document))
    name = page_name(document.key) if isinstance(document, Page) else fact_name(document.id)
    return Share(name, reference(document))


def due_shares(workspace: Workspace) -> dict[str, Share]:
    """The stored shares, and those that follow from the settings, a rename or a correction."""
    view, unmarked = workspace.live, sent_unmarked(workspace.location, workspace.settings.sharing)
    shares = {share.id: share for share in view.find(Share)}
    targets = {share.target for share in shares.values()}
    for page in view.find(Page):
        is_shared = "pages" in unmarked or reference(page) in targets
        if is_shared and not why_not_shared(view, page.key):
            shares.setdefault(page_name(page.key), new_share(page))
    if "facts" in unmarked:
        for fact in facts.current(view):
            known = shares.get(fact_name(fact.id)) or new_share(fact)
            shares[known.id] = known.with_every_quote(fact)
    if "conversations" in unmarked:
        for source in view.find(Source, format="conversation"):
            is_whole = view.recallable_version("source", str(source.id)) is not None
            if is_whole and reference(source) not in targets:
                new = new_share(source)
                shares[new.id] = new
    teams = TeamFacts(view)
    for fact in view.find(Fact, status="superseded"):
        if fact_name(fact.id) in shares:
            for successor in successors(view, fact):
                if successor.id in teams:
                    shares.setdefault(fact_name(successor.id), new_share(successor))
    return shares


def successors(view: View, fact: Fact) -> Iterator[Fact]:
    """The fact that replaced it, the one that replaced that, and so on."""
    seen = {fact.id}
    while (successor := view.get(Fact, fact.replaced_by or "")) and successor.id not in seen:
        seen.add(successor.id)
        yield (fact := successor)


def _named(workspace: Workspace, id: str) -> Sequence[Document]:
    view = workspace.live
    if fact := view.get(Fact, id):
        if fact.status == "forgotten":
            raise RefusedError("fact_not_active", f"fact {id} is forgotten")
        return [fact]
    kind, _, name = id.partition(":")
    kind, name = (kind, name) if kind in ("page", "source") else ("", id)
    page = page_named(view, name) if kind != "source" else None
    found = _sources(workspace, name) if kind != "page" else []
    if page and found:
        hint = f"Say page:{name} or source:{name}."
        raise InvalidError("invalid_input", f"{name} is both a page and a source", hint=hint)
    if page and (reason := why_not_shared(view, page.key)):
        raise RefusedError("not_shareable", f"page {page.key} can't be shared: {reason}")
    if not page and not found:
        hint = "A proposal must be accepted first, and the global store's facts aren't shared."
        raise NotFoundError("not_found", f"there is no fact, page or source {id}", hint=hint)
    return [page] if page else found


def _sources(workspace: Workspace, name: str) -> list[Source]:
    source = source_named(workspace.live, name)
    path = workspace.location.tracked(workspace.path(name))
    return [source] if source else sources.current_at(workspace.live, path)
