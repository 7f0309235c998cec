"""The graph, one neighbourhood at a time, so that its cost doesn't grow with the store."""

import os
from typing import NamedTuple

from kenning.facts.remember import fact_list, fact_show
from kenning.history.versions import PastVersion, history
from kenning.interfaces.web.diff_rows import DiffRow, compare
from kenning.interfaces.web.markdown_html import as_html
from kenning.interfaces.web.templating import PAGE_SIZE, STATIC, Screen, SiteRequest, address
from kenning.markdown.parser import headings
from kenning.model.codec import plain
from kenning.model.errors import KenningError, NotFoundError
from kenning.pages.graph.walks import graph_explore
from kenning.pages.page_commands import page_links, page_list, page_show, source_refs
from kenning.recall.evidence import evidence
from kenning.recall.search import search
from kenning.recall.wiki_context import context
from kenning.sources.diff import source_diff

# MERGED: Pages, facts and sources, each beside its evidence and its past.

_STATUSES = ("active", "disputed", "superseded", "expired", "forgotten")
_VERSIONS_AT_ONCE = 10
_SOURCE_CONTEXT = 150


class VersionStep(NamedTuple):
    version: PastVersion
    rows: list[DiffRow]


class VersionHistory(NamedTuple):
    #: Newest first.
    steps: list[VersionStep]
    offset: int
    has_more: bool
    size: int = _VERSIONS_AT_ONCE


def pages(visit: SiteRequest) -> Screen:
    listed = page_list(visit.workspace, limit=PAGE_SIZE, offset=visit.number("offset"))
    return Screen("pages.html", listed=listed)


def page(visit: SiteRequest) -> Screen:
    workspace, name = visit.workspace, visit.text("name")
    try:
        shown = page_show(workspace, name).page
    except NotFoundError as missing:
        try:
            return Screen("removed.html", name=name, past=_past(visit, name))
        except NotFoundError:
            raise missing from None
    links = page_links(workspace, shown.key, resolve=True)
    keys = links.resolved or {}

    def resolve(target: str) -> str | None:
        scope = visit.text("scope")
        path = f"{visit.root}/page"
        return address(path, name=keys[target], scope=scope) if target in keys else None

    return Screen(
        "page.html",
        page=shown,
        body=as_html(_below_title(shown.body or "", shown.title), resolve),
        links=links,
        exhibits=evidence(workspace, "page", shown.key).exhibits,
        past=_past(visit, shown.key),
    )


def _below_title(body: str, title: str) -> str:
    first, _, rest = body.lstrip("\r\n").partition("\n")
    return rest if [each.title for each in headings(first)] == [title] else body


def facts(visit: SiteRequest) -> Screen:
    status, offset = visit.choice("status", _STATUSES), visit.number("offset")
    personal = visit.workspace.personal()
    every = fact_list(visit.workspace).facts
    shown = (status,) if status else ("active", "disputed")
    listed = [each for each in every if each.status in shown][offset:]
    return Screen(
        "facts.html",
        facts=listed[:PAGE_SIZE],
        status=status,
        counts={each: sum(fact.status == each for fact in every) for each in _STATUSES},
        offset=offset,
        has_more=len(listed) > PAGE_SIZE,
        has_global=personal is not visit.workspace and personal.location.exists,
    )


def fact(visit: SiteRequest) -> Screen:
    shown, freshness = fact_show(visit.workspace, visit.text("id"))
    exhibits = evidence(visit.workspace, "fact", shown.id).exhibits
    past = _past(visit, shown.id)
    return Screen("fact.html", fact=shown, freshness=freshness, exhibits=exhibits, past=past)


def source(visit: SiteRequest) -> Screen:
    workspace, id, line = visit.workspace, visit.text("id"), visit.number("line") or None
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
        facts=[fact_show(workspace, each).fact for each in citers.facts[:PAGE_SIZE]],
        changes=changes,
    )


def _past(visit: SiteRequest, id: str) -> VersionHistory:
    versions = _by_operation(history(visit.workspace, id).versions)
    texts = ["", *(each.text or "" for each in versions)]
    offset = visit.number("offset")
    positions = range(len(versions))[::-1][offset:]
    steps = [
        VersionStep(versions[each], compare(texts[each], texts[each + 1]))
        for each in positions[:_VERSIONS_AT_ONCE]
    ]
    return VersionHistory(steps, offset, len(positions) > _VERSIONS_AT_ONCE)


def _by_operation(versions: list[PastVersion]) -> list[PastVersion]:
    """A correction changes two facts at once. The one that stands afterwards tells the story."""

    def stands(version: PastVersion) -> bool:
        return version.fact is not None and version.fact.status != "superseded"

    ordered = sorted(versions, key=lambda each: (each.operation, stands(each)))
    return list({each.operation: each for each in ordered}.values())


# MERGED: The graph, one neighbourhood at a time, so that its cost doesn't grow with the store.

_MOST_NODES = 150
_STARTS = 5
#: The package's build puts it there.
LIBRARY = os.path.join(STATIC, "cytoscape", "cytoscape.min.js")


def graph(visit: SiteRequest) -> Screen:
    starts = _starts(visit)
    centre = visit.text("node") or next(iter(starts), None)
    depth = visit.number("depth", 2)
    around = (
        graph_explore(visit.workspace, centre, depth=depth, limit=_MOST_NODES) if centre else None
    )
    return Screen(
        "graph.html",
        around=around,
        drawing=plain(around),
        starts=starts,
        depth=depth,
        can_draw=os.path.exists(LIBRARY),
    )


def _starts(visit: SiteRequest) -> dict[str, str]:
    """Nodes to start from, with their titles: what a search finds, or the most useful pages."""
    if visit.text("q").strip():
        found = search(visit.workspace, visit.text("q"), limit=_STARTS).results
        return {f"{each.type}:{each.identifier}": each.title or each.identifier for each in found}
    if visit.text("node"):
        return {}
    [store] = context(visit.workspace, limit=_STARTS, budget=0).stores
    return {f"page:{each.slug}": each.title for each in store.pages}
