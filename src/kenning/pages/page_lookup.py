"""Look up pages and sources by name, and build the forms in which operations return pages."""

from typing import Literal

from kenning.markdown.links import composed, fold_key
from kenning.model.entities import Page, Provenance, Source
from kenning.model.errors import InvalidError, NotFoundError
from kenning.model.records import NamedTuple
from kenning.store import log, pages
from kenning.store.attachments import attached_at
from kenning.store.links import LinkFollower
from kenning.store.pages import PageInfo
from kenning.store.view import View

DocumentType = Literal["page", "source"]


def removed_reference(view: View, type: str, identifier: str) -> str | None:
    """Find the reference of a removed page or source that still has something attached.

    A page is named by its former slug, or by the id that lint reports.
    """
    candidates = [f"{type}:{identifier.removeprefix(f'{type}:')}"]
    if type == "page":
        name = fold_key(identifier.rpartition("/")[2])
        candidates += [
            f"page:{version.entity}"
            for version in reversed(log.versions_named(view.database, view.layer, name))
            if isinstance(page := version.after, Page) and identifier in (page.key, page.name)
        ]
    anywhere = View(view.database, view.layer)
    gone = (target for target in dict.fromkeys(candidates) if anywhere.referred(target) is None)
    return next((target for target in gone if attached_at(view, target)), None)


class PageSummary(NamedTuple):
    slug: str
    title: str
    kind: str | None
    summary: str
    provenance: tuple[Provenance, ...]
    updated_at: str
    key: str


class FullPage(NamedTuple):
    slug: str
    title: str
    kind: str | None
    summary: str
    provenance: tuple[Provenance, ...]
    updated_at: str
    key: str
    created_at: str
    #: Give this to `--if-version` to write only over what was read.
    version: str
    source_ids: list[int]
    links: list[str]
    body: str | None = None


def brief(described: PageInfo) -> PageSummary:
    page, slug, title, kind, summary, provenance = described[:6]
    return PageSummary(slug, title, kind, summary, provenance, page.updated_at, page.key)


def full_page(view: View, page_id: str) -> FullPage:
    described = pages.describe(view, page_id)
    page = described.page
    follower = LinkFollower(view)
    return FullPage(
        *brief(described),
        created_at=page.created_at,
        version=page.content_hash,
        source_ids=[source.id for source in pages.cited_sources(view, page.id)],
        links=sorted([*follower.slugs(follower.targets(page)), *follower.missing(page)]),
        body=pages.body(view, described),
    )


def page_named(view: View, slug: str) -> Page | None:
    """Find a page by slug: its key, or the key's last segment if that is unambiguous."""
    if page := view.first(Page, key=slug):
        return page
    wanted = composed(slug)
    name = wanted.rpartition("/")[2]
    namesakes = [*pages.namesakes(view, name), *pages.namesakes(view, f"{name}.mdx")]
    candidates = [page for page in namesakes if composed(page.key) in (wanted, f"{wanted}.mdx")]
    candidates = candidates or [page for page in namesakes if composed(page.name) == wanted]
    if len(candidates) > 1:
        keys = ", ".join(page.key for page in candidates)
        raise InvalidError("invalid_slug", f"{slug} could be any of {keys}", hint="Give its key.")
    return candidates[0] if candidates else None


def find_page(view: View, slug: str) -> Page:
    page = page_named(view, slug)
    if page is None:
        raise NotFoundError(
            "page_not_found", f"there is no page {slug}", hint="See `kenning page list`."
        )
    return page


def find_document(view: View, type: DocumentType, identifier: str) -> Page | Source:
    from kenning.sources.source_lookup import find_source

    return find_page(view, identifier) if type == "page" else find_source(view, identifier)


def document_named(view: View, node: str) -> Page | Source | None:
    """Find the page or source that `page:SLUG` or `source:ID` names."""
    type, _, identifier = node.partition(":")
    if type == "source":
        from kenning.sources.source_lookup import source_named

        return source_named(view, identifier)
    return page_named(view, identifier) if type == "page" else None


def identifier_of(view: View, document: Page | Source) -> str:
    """Return a page's slug or a source's number, as `find_document` takes them."""
    if isinstance(document, Page):
        return pages.describe(view, document.id).slug
    return str(document.id)
