"""Pages, facts and sources, each beside its evidence and its past."""

from typing import NamedTuple

from kenning.doors.web.diffs import Row, compare
from kenning.doors.web.prose import as_html
from kenning.doors.web.rendering import address
from kenning.doors.web.visit import PAGE_SIZE, Screen, Visit
from kenning.facts.operations import fact_list, fact_show
from kenning.model.errors import KenningError, NotFoundError
from kenning.pages.operations import page_links, page_list, page_show, source_refs
from kenning.recall.evidence import evidence
from kenning.sources.diff import source_diff
from kenning.text.markdown import headings
from kenning.upkeep.history import PastVersion, history

_STATUSES = ("active", "disputed", "superseded", "expired", "forgotten")
_VERSIONS_AT_ONCE = 10
_SOURCE_CONTEXT = 150


class Step(NamedTuple):
    version: PastVersion
    rows: list[Row]


class Past(NamedTuple):
    #: Newest first.
    steps: list[Step]
    offset: int
    has_more: bool
    size: int = _VERSIONS_AT_ONCE


def pages(visit: Visit) -> Screen:
    listed = page_list(visit.workspace, limit=PAGE_SIZE, offset=visit.number("offset"))
    return Screen("pages.html", listed=listed)


def page(visit: Visit) -> Screen:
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


def facts(visit: Visit) -> Screen:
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


def fact(visit: Visit) -> Screen:
    shown, freshness = fact_show(visit.workspace, visit.text("id"))
    exhibits = evidence(visit.workspace, "fact", shown.id).exhibits
    past = _past(visit, shown.id)
    return Screen("fact.html", fact=shown, freshness=freshness, exhibits=exhibits, past=past)


def source(visit: Visit) -> Screen:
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


def _past(visit: Visit, id: str) -> Past:
    versions = _by_operation(history(visit.workspace, id).versions)
    texts = ["", *(each.text or "" for each in versions)]
    offset = visit.number("offset")
    positions = range(len(versions))[::-1][offset:]
    steps = [
        Step(versions[each], compare(texts[each], texts[each + 1]))
        for each in positions[:_VERSIONS_AT_ONCE]
    ]
    return Past(steps, offset, len(positions) > _VERSIONS_AT_ONCE)


def _by_operation(versions: list[PastVersion]) -> list[PastVersion]:
    """A correction changes two facts at once. The one that stands afterwards tells the story."""

    def stands(version: PastVersion) -> bool:
        return version.fact is not None and version.fact.status != "superseded"

    ordered = sorted(versions, key=lambda each: (each.operation, stands(each)))
    return list({each.operation: each for each in ordered}.values())
