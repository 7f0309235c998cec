"""Show, list and remove pages by slug, and list their links and the pages that cite a source."""

from typing import NamedTuple

from kenning.commit.change import change
from kenning.model.errors import RefusedError
from kenning.model.limits import check_paging
from kenning.operation import operation
from kenning.pages.lost_updates import note_shown
from kenning.pages.page_lookup import FullPage, PageSummary, brief, find_page, full_page
from kenning.sources.source_lookup import ShownSource, SourceId, find_source, shown
from kenning.store import facts, pages
from kenning.store.attachments import attached_to
from kenning.store.links import LinkFollower
from kenning.workspace.workspace import Workspace


class PageShowResult(NamedTuple):
    page: FullPage


class PageListResult(NamedTuple):
    pages: list[PageSummary]
    limit: int
    offset: int
    has_more: bool


class PageLinksResult(NamedTuple):
    page: str
    outgoing: list[str]
    backlinks: list[str]
    missing: list[str]
    #: Each link's target as it is written, and the key that it leads to.
    resolved: dict[str, str] | None = None


class SourceRefsResult(NamedTuple):
    source: ShownSource
    pages: list[PageSummary]
    #: The ids of the facts that cite it.
    facts: list[str]
    limit: int
    offset: int
    has_more: bool


class PageRemoveResult(NamedTuple):
    slug: str
    removed: bool


def _shown_text(reply: PageShowResult) -> str:
    page = reply.page
    about = [page.key, *page.provenance, *(f"source {id}" for id in page.source_ids)]
    return "\n".join(filter(None, [page.title, page.summary, ", ".join(about), f"\n{page.body}"]))


@operation("page show", "read", text=_shown_text, served="read")
def page_show(workspace: Workspace, slug: str) -> PageShowResult:
    """Show a page with its citations and links.

    Args:
        slug: The page's name or key.
    """
    page = find_page(workspace.view, slug)
    note_shown(workspace, page)
    return PageShowResult(full_page(workspace.view, page.id))


@operation("page list", "read", served="read")
def page_list(workspace: Workspace, *, limit: int = 100, offset: int = 0) -> PageListResult:
    """List pages by name.

    Args:
        limit: At most this many.
        offset: Skip this many first.
    """
    check_paging(limit, offset)
    found = pages.in_slug_order(workspace.view, limit + 1, offset)
    return PageListResult(
        [brief(page) for page in found[:limit]], limit, offset, len(found) > limit
    )


@operation("page links", "read", served="read")
def page_links(workspace: Workspace, slug: str, *, resolve: bool = False) -> PageLinksResult:
    """List a page's links, the links to it, and those of its links that lead nowhere.

    Args:
        slug: The page's name or key.
        resolve: Also give the key that each link's target leads to.
    """
    page = find_page(workspace.view, slug)
    follower = LinkFollower(workspace.view)
    missing = follower.missing(page)
    outgoing = sorted([*follower.slugs(follower.targets(page)), *missing])
    links = PageLinksResult(slug, outgoing, follower.slugs(follower.backlinks(page)), missing)
    if not resolve:
        return links
    leaving = follower.leaving([page.key])
    return links._replace(
        resolved={followed.link.target: followed.target for followed in leaving if followed.target}
    )


@operation("source refs", "read", served="read")
def source_refs(
    workspace: Workspace, id: SourceId, *, limit: int = 100, offset: int = 0
) -> SourceRefsResult:
    """List the pages and facts that cite a source: what to review when its file changes.

    Args:
        id: Its number or hash.
        limit: At most this many pages.
        offset: Skip this many pages first.
    """
    check_paging(limit, offset)
    view = workspace.view
    source = find_source(view, id)
    citing = pages.describe_many(
        view, [page.id for page in pages.citing(view, source.content_hash)]
    )
    found = sorted(map(brief, citing.values()), key=lambda page: page.slug)[offset:]
    fact_ids = [fact.id for fact in facts.citing(view, source.id)]
    return SourceRefsResult(
        shown(source), found[:limit], fact_ids, limit, offset, len(found) > limit
    )


@operation("page remove", "write", served="write")
def page_remove(workspace: Workspace, slug: str) -> PageRemoveResult:
    """Remove a page that no other page links to, with its tags, weights and relations.

    Args:
        slug: The page's name or key.
    """
    page = find_page(workspace.view, slug)
    follower = LinkFollower(workspace.view)
    if linking := follower.slugs([other for other in follower.backlinks(page) if other != page]):
        raise RefusedError(
            "page_in_use",
            f"page {slug} is linked from {', '.join(linking[:10])}",
            hint="Take those links out first.",
        )
    removed = [page, *attached_to(workspace.view, page)]
    workspace.commit("page_remove", slug, [change(entity, None) for entity in removed])
    return PageRemoveResult(slug, removed=True)
