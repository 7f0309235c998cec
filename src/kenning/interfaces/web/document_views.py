"""The site's views of pages, facts and sources, with their evidence and history, and the graph."""

import os
from typing import NamedTuple

from kenning.facts.remember import fact_list, fact_show
from kenning.history.versions import PastVersion, history
from kenning.interfaces.web.diff_rows import DiffRow, compare
from kenning.interfaces.web.markdown_html import as_html
from kenning.interfaces.web.previews import share_digest
from kenning.interfaces.web.stale_facts import fact_digest, stale_facts
from kenning.interfaces.web.team_reach import holds_for_team, is_shared
from kenning.interfaces.web.templating import PAGE_SIZE, STATIC, Screen, SiteRequest, address
from kenning.markdown.parser import headings
from kenning.model.codec import plain
from kenning.model.entities import Fact
from kenning.model.errors import KenningError, NotFoundError
from kenning.pages.graph.walks import graph_explore
from kenning.pages.page_commands import page_links, page_list, page_show, source_refs
from kenning.pages.page_lookup import find_page
from kenning.recall.evidence import evidence
from kenning.recall.search import search
from kenning.recall.wiki_context import context
from kenning.review.share_offer import shareable
from kenning.sources.diff import source_diff
from kenning.store.redactions import shown_content
from kenning.text.encoding import decode

_STATUSES = ("active", "disputed", "superseded", "expired", "forgotten")
_VERSIONS_AT_ONCE = 10
_SOURCE_CONTEXT = 150
_MOST_NODES = 150
_STARTS = 5
#: The graph-drawing script, which the package's build puts there.
LIBRARY = os.path.join(STATIC, "cytoscape", "cytoscape.min.js")


class VersionStep(NamedTuple):
    version: PastVersion
    rows: list[DiffRow]


class VersionHistory(NamedTuple):
    #: Newest first.
    steps: list[VersionStep]
    offset: int
    has_more: bool
    size: int = _VERSIONS_AT_ONCE


def pages(request: SiteRequest) -> Screen:
    listed = page_list(request.workspace, limit=PAGE_SIZE, offset=request.number("offset"))
    return Screen("pages.html", listed=listed)


def page(request: SiteRequest) -> Screen:
    workspace, name = request.workspace, request.text("name")
    try:
        shown = page_show(workspace, name).page
    except NotFoundError as missing:
        try:
            return Screen("removed.html", name=name, past=_past(request, name))
        except NotFoundError:
            raise missing from None
    links = page_links(workspace, shown.key, resolve=True)
    keys = links.resolved or {}

    def resolve(target: str) -> str | None:
        scope = request.text("scope")
        path = f"{request.root}/page"
        return address(path, name=keys[target], scope=scope) if target in keys else None

    body = _below_title(shown.body or "", shown.title)
    line = request.number("line")
    if line:  # of the file, whose front matter and title come before the body
        text = decode(shown_content(workspace.view, find_page(workspace.view, shown.key))).text
        line -= text.count("\n", 0, max(0, text.rfind(body)))
    return Screen(
        "page.html",
        page=shown,
        body=as_html(body, resolve, line),
        links=links,
        exhibits=evidence(workspace, "page", shown.key).exhibits,
        past=_past(request, shown.key),
    )


def _below_title(body: str, title: str) -> str:
    first, _, rest = body.lstrip("\r\n").partition("\n")
    return rest if [heading.title for heading in headings(first)] == [title] else body


def facts(request: SiteRequest) -> Screen:
    status, offset = request.choice("status", (*_STATUSES, "stale")), request.number("offset")
    personal = request.workspace.personal()
    every = fact_list(request.workspace).facts
    stale = {fact.id: freshness for fact, freshness in stale_facts(request.workspace)}
    if status == "stale":
        listed = [fact for fact in every if fact.id in stale][offset:]
    else:
        shown = (status,) if status else ("active", "disputed")
        listed = [fact for fact in every if fact.status in shown][offset:]
    return Screen(
        "facts.html",
        facts=listed[:PAGE_SIZE],
        status=status,
        stale=stale,
        unmerged=request.workspace.branches.of_facts(listed[:PAGE_SIZE]) or {},
        counts={name: sum(fact.status == name for fact in every) for name in _STATUSES},
        offset=offset,
        has_more=len(listed) > PAGE_SIZE,
        has_global=personal is not request.workspace and personal.location.exists,
    )


def fact(request: SiteRequest) -> Screen:
    """Show a fact. One that a project's turn was replaced by may be in the global store."""
    workspace, id, personal = request.workspace, request.text("id"), request.workspace.personal()
    if (
        not workspace.view.get(Fact, id)
        and personal.location.exists
        and personal.view.get(Fact, id)
    ):
        query = {**request.query, "scope": "global"}
        screen = fact(SiteRequest(personal, query, request.root))
        return Screen(screen.template, **screen.values, query=query, store="global")
    reply = fact_show(request.workspace, request.text("id"))
    shown, freshness = reply.fact, reply.freshness
    exhibits = evidence(request.workspace, "fact", shown.id).exhibits
    past = _past(request, shown.id)
    return Screen(
        "fact.html",
        fact=shown,
        digest=fact_digest(workspace, shown),
        is_shared=is_shared(workspace, shown),
        holds_for_team=holds_for_team(workspace, shown),
        to_share=share_digest(shown) if shareable(workspace, [shown.id]) else None,
        freshness=freshness,
        unmerged=workspace.branches.of_fact(shown),
        exhibits=exhibits,
        past=past,
    )


def source(request: SiteRequest) -> Screen:
    workspace, id, line = request.workspace, request.text("id"), request.number("line") or None
    [exhibit] = evidence(workspace, "source", id, context=_SOURCE_CONTEXT, line=line).exhibits
    citers = source_refs(workspace, id)
    changes = None
    if exhibit.freshness in ("changed", "moved"):
        try:
            changes = source_diff(workspace, id, path=exhibit.citation.path).diff.text
        except KenningError as error:
            workspace.warnings.append(f"its changes can't be shown: {error}")
    return Screen(
        "source.html",
        exhibit=exhibit,
        citers=citers,
        facts=[fact_show(workspace, fact_id).fact for fact_id in citers.facts[:PAGE_SIZE]],
        changes=changes,
    )


def _past(request: SiteRequest, id: str) -> VersionHistory:
    versions = _one_per_log_entry(history(request.workspace, id).versions)
    texts = ["", *(version.text or "" for version in versions)]
    offset = request.number("offset")
    positions = range(len(versions))[::-1][offset:]
    steps = [
        VersionStep(versions[position], compare(texts[position], texts[position + 1]))
        for position in positions[:_VERSIONS_AT_ONCE]
    ]
    return VersionHistory(steps, offset, len(positions) > _VERSIONS_AT_ONCE)


def _one_per_log_entry(versions: list[PastVersion]) -> list[PastVersion]:
    """Keep one version for each log entry. Of a correction's two facts, keep the newer."""

    def is_current(version: PastVersion) -> bool:
        return version.fact is not None and version.fact.status != "superseded"

    ordered = sorted(versions, key=lambda version: (version.operation, is_current(version)))
    return list({version.operation: version for version in ordered}.values())


def graph(request: SiteRequest) -> Screen:
    """Show one node's neighbourhood, so that the cost doesn't grow with the store."""
    starts = _starts(request)
    centre = request.text("node") or next(iter(starts), None)
    depth = request.number("depth", 2)
    around = (
        graph_explore(request.workspace, centre, depth=depth, limit=_MOST_NODES) if centre else None
    )
    return Screen(
        "graph.html",
        around=around,
        drawing=plain(around),
        starts=starts,
        depth=depth,
        can_draw=os.path.exists(LIBRARY),
    )


def _starts(request: SiteRequest) -> dict[str, str]:
    """Nodes to start from, with their titles: what a search finds, or the most useful pages."""
    if request.text("q").strip():
        found = search(request.workspace, request.text("q"), limit=_STARTS).results
        return {
            f"{result.type}:{result.identifier}": result.title or result.identifier
            for result in found
        }
    if request.text("node"):
        return {}
    [store] = context(request.workspace, limit=_STARTS, budget=0).stores
    return {f"page:{page.slug}": page.title for page in store.pages}
