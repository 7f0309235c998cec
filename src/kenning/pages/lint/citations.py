"""Lint checks of evidence: stale citations, open contradictions, and incomplete ingests."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kenning.model.entities import Fact, Job, Page, Relation, Source, Weight
from kenning.pages.graph.relations import node_name
from kenning.pages.lint.issue import Issue, WarningCode, warning
from kenning.pages.wiki.ingest import citing_pages
from kenning.sources.freshness import FreshnessChecker
from kenning.store import pages, sources
from kenning.store.guides import guide_text
from kenning.store.view import View
from kenning.workspace.location import Location


def evidence_issues(view: View, location: Location) -> Iterator[Issue]:
    checker = FreshnessChecker(view, location)
    yield from _stale_pages(view, checker)
    yield from _stale_facts(view, checker)
    yield from contradictions(view)
    yield from _loose_ends(view)


def _stale_pages(view: View, checker: FreshnessChecker) -> Iterator[Issue]:
    cited: dict[int, set[str]] = {}
    for page_id, source_id in pages.all_citations(view):
        cited.setdefault(source_id, set()).add(page_id)
    for source_id, page_ids in cited.items():
        if stale := staleness(view, checker, source_id):
            page_ids = page_ids.difference(*(cited.get(id, ()) for id in stale.successors))
            for described in pages.describe_many(view, list(page_ids)).values():
                yield warning(stale.code, described.slug, source_id, stale.message)


class Staleness(NamedTuple):
    code: WarningCode
    message: str
    #: A page that cites one of these too keeps the old snapshot on purpose.
    successors: Sequence[int] = ()


def staleness(view: View, checker: FreshnessChecker, source_id: int) -> Staleness | None:
    """Say whether a cited source has been superseded, or its file has changed or gone."""
    paths = sources.paths_holding(view, source_id)
    source = view.get(Source, source_id)
    if source is None or not view.recallable_version("source", str(source_id)):
        newer = [current.id for path in paths for current in sources.current_at(view, path)]
        fate = f"is now source {newer[-1]}" if newer else "is gone"
        message = f"{paths[0]} {fate}" if paths else "the source that superseded it was removed"
        return Staleness("superseded_evidence", message, newer)
    if not paths or source.format == "conversation":
        return None
    states = [checker.compare(source, path) for path in paths]
    fate = "has changed" if states[0] == "changed" else "is gone"
    stands = "current" in states or None in states
    return None if stands else Staleness("changed_evidence", f"{paths[0]} {fate}")


def _stale_facts(view: View, checker: FreshnessChecker) -> Iterator[Issue]:
    for fact in view.select(Fact, "FROM current_facts e"):
        for citation, freshness in map(checker.check, fact.citations):
            if freshness in ("changed", "missing"):
                is_current = view.recallable_version("source", str(citation.source_id))
                code: WarningCode = "changed_evidence" if is_current else "superseded_evidence"
                message = f"{fact.id} cites {citation.place}, which is {freshness}"
                yield warning(code, None, citation.source_id, message)._replace(fact=fact.id)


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
