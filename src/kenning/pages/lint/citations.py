"""Lint checks of evidence: stale citations, open contradictions, and incomplete ingests."""

from collections.abc import Iterable, Iterator

from kenning.markdown.source_entries import SourceEntry
from kenning.model.entities import Fact, Job, Page, Relation, Source, Weight
from kenning.pages.graph.relations import node_name
from kenning.pages.lint.issue import Issue, WarningCode, warning
from kenning.pages.page_evidence import PageCitation, check_entries, entries_of
from kenning.pages.wiki.ingest import citing_pages
from kenning.sources.freshness import FreshnessChecker
from kenning.sources.recovery import RecoveringChecker
from kenning.store import pages, sources
from kenning.store.guides import guide_text
from kenning.store.view import View
from kenning.text.private import without_private
from kenning.workspace.location import Location


def evidence_issues(view: View, location: Location) -> Iterator[Issue]:
    checker = RecoveringChecker(view, location)
    yield from _stale_pages(view, checker)
    yield from _stale_facts(view, checker)
    yield from contradictions(view)
    yield from _loose_ends(view)


def _stale_pages(view: View, checker: RecoveringChecker) -> Iterator[Issue]:
    for described in pages.describe_all(view):
        if "source-grounded" in described.provenance:
            for citation, code, message in stale_citations(view, checker, entries_of(described)):
                target = citation.source.id if citation.source else citation.entry.content_hash
                yield warning(code, described.slug, target, message)


def stale_citations(
    view: View, checker: RecoveringChecker, entries: Iterable[SourceEntry]
) -> Iterator[tuple[PageCitation, WarningCode, str]]:
    """Yield a page's citations whose lines have changed or gone, or whose source is superseded."""
    citations = check_entries(view, checker, entries)
    ids = {citation.source.id for citation in citations if citation.source}
    for citation in citations:
        source = citation.source
        if citation.freshness in ("current", "moved"):
            continue
        is_superseded = source and not view.recallable_version("source", str(source.id))
        if source and is_superseded and not (citation.entry.lines or source.shared_by):
            paths = sources.paths_holding(view, source.id)
            newer = [current.id for path in paths for current in sources.current_at(view, path)]
            if ids.isdisjoint(newer):  # or else it keeps the old snapshot on purpose
                fate = f"is now source {newer[-1]}" if newer else "is gone"
                removed = "the source that superseded it was removed"
                yield citation, "superseded_evidence", f"{paths[0]} {fate}" if paths else removed
        elif citation.is_stale:
            code: WarningCode = "superseded_evidence" if is_superseded else "changed_evidence"
            fate = "has changed" if citation.freshness == "changed" else "is gone"
            yield citation, code, f"{citation.reference} {fate}"


def _stale_facts(view: View, checker: FreshnessChecker) -> Iterator[Issue]:
    for fact in view.select(Fact, "FROM current_facts e"):
        for citation, freshness in map(checker.check, fact.citations):
            if freshness in ("changed", "missing"):
                is_current = view.recallable_version("source", str(citation.source_id))
                code: WarningCode = "changed_evidence" if is_current else "superseded_evidence"
                message = f"{fact.id} cites {citation.place}, which is {freshness}"
                issue = warning(code, None, citation.source_id, message)
                yield issue._replace(fact=fact.id, statement=without_private(fact.statement))


def contradictions(view: View) -> Iterator[Issue]:
    """Yield each CONTRADICTS relation that no SUPERSEDES between the same ends resolves."""
    settled = [
        {relation.origin, relation.target} for relation in view.find(Relation, type="SUPERSEDES")
    ]
    for relation in view.find(Relation, type="CONTRADICTS"):
        origin, target = view.referred(relation.origin), view.referred(relation.target)
        if origin and target and {relation.origin, relation.target} not in settled:
            names = [node_name(view, end) for end in (relation.origin, relation.target)]
            page = names[0].removeprefix("page:") if isinstance(origin, Page) else None
            message = f"{names[0]} contradicts {names[1]}, and neither supersedes the other"
            yield warning("unresolved_contradiction", page, names[1], message)


def _loose_ends(view: View) -> Iterator[Issue]:
    if not guide_text(view, "schema").strip():
        yield warning("missing_schema", None, None, "the schema is blank")
    for source in view.find(Source, title=""):
        yield warning("untitled_source", None, source.id, "the source has no title")
    for job in view.find(Job, status="completed"):
        if not job.no_derived_pages_reason and not citing_pages(view, job)[1]:
            message = (
                "its ingest is complete, but at most a summary cites it and no reason is given"
            )
            yield warning("shallow_ingest", None, job.source_id, message)
    for weight in view.find(Weight):
        if View(view.database, view.layer).referred(weight.target) is None:  # in any worktree
            code: WarningCode = (
                "retrieval_feedback_orphan" if weight.query else "retrieval_weight_orphan"
            )
            kind = weight.target.partition(":")[0]
            message = f"its {kind} is gone, and it applies again if that returns"
            yield warning(code, None, weight.target, message)
