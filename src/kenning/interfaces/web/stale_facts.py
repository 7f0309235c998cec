"""The site's view of facts whose cited lines have changed or gone, each beside today's lines."""

from typing import NamedTuple

from kenning.facts.disputes import disputing
from kenning.facts.remember import fact_list
from kenning.interfaces.web.diff_rows import DiffRow, compare, read_diff
from kenning.interfaces.web.team_reach import is_shared
from kenning.interfaces.web.templating import PAGE_SIZE, Screen, SiteRequest
from kenning.model.codec import digest
from kenning.model.entities import Citation, Fact
from kenning.model.errors import KenningError
from kenning.recall.evidence import ExhibitBuilder
from kenning.sources.diff import source_diff
from kenning.sources.freshness import FollowedCitation, Freshness, FreshnessChecker, worst
from kenning.workspace.workspace import Workspace

_STALE = ("changed", "missing")
_CONTEXT = 3


class StaleFact(NamedTuple):
    fact: Fact
    freshness: Freshness


class EvidenceChange(NamedTuple):
    citation: Citation
    today: FollowedCitation
    rows: list[DiffRow]


def stale_facts(workspace: Workspace) -> list[StaleFact]:
    """List the standing facts whose evidence has changed or gone, newest first."""
    checker = FreshnessChecker(workspace.view, workspace.location)
    found = []
    for fact in fact_list(workspace).facts:
        if fact.status in ("active", "disputed"):
            freshness = worst(map(checker.check, fact.citations))
            if freshness and freshness in _STALE:
                found.append(StaleFact(fact, freshness))
    return found


def fact_digest(workspace: Workspace, fact: Fact) -> str:
    """Digest a fact's terms, whether it is shared, what disputes it, and its lines that changed."""
    checker = FreshnessChecker(workspace.view, workspace.location)
    today = map(checker.follow, fact.citations)
    changed = [lines.text for lines in today if lines.freshness in ("changed", "missing")]
    against = [proposal.statement for proposal in disputing(workspace.view, fact)]
    terms = (fact.statement, fact.kind, fact.status, fact.expires_at, fact.rationale)
    return digest(terms, is_shared(workspace, fact), changed, against)


def stale(request: SiteRequest) -> Screen:
    found = stale_facts(request.workspace)
    ids = [fact.id for fact, _ in found]
    wanted = request.text("id")
    # A fact that was asked for, and is no longer stale, mustn't be mistaken for another.
    position = ids.index(wanted) if wanted in ids else None if wanted or not ids else 0
    first = (position or 0) // PAGE_SIZE * PAGE_SIZE
    return Screen(
        "stale.html",
        listed=found[first : first + PAGE_SIZE],
        ids=ids,
        position=position,
        chosen=None if position is None else found[position],
        digest=None if position is None else fact_digest(request.workspace, found[position].fact),
        is_shared=position is not None and is_shared(request.workspace, found[position].fact),
        changes=[]
        if position is None
        else evidence_changes(request.workspace, found[position].fact),
    )


def evidence_changes(workspace: Workspace, fact: Fact) -> list[EvidenceChange]:
    """Compare each stale citation's lines with those that stand in their place."""
    builder = ExhibitBuilder.of(workspace)
    changes = []
    for citation in fact.citations:
        today = builder.checker.follow(citation)
        if today.freshness in _STALE:
            rows = _in_same_file(workspace, citation, today) or _apart(builder, citation, today)
            changes.append(EvidenceChange(citation, today, rows))
    return changes


def _in_same_file(
    workspace: Workspace, citation: Citation, today: FollowedCitation
) -> list[DiffRow]:
    """Select from the file's diff. Today's lines alone may leave out comments that were cited."""
    if today.path != citation.path or today.lines is None or today.text is None:
        return []
    try:
        diff = source_diff(workspace, citation.source_id, path=citation.path).diff.text
    except KenningError:
        return []
    first, last = today.lines
    ranges = {
        "removed": citation.lines,
        "added": today.lines,
        "same": (first - _CONTEXT, last + _CONTEXT),
    }
    rows = [
        row
        for file in read_diff(diff)
        for row in file.rows
        if row.number and ranges[row.kind][0] <= row.number <= ranges[row.kind][1]
    ]
    return rows if any(row.kind != "same" for row in rows) else []


def _apart(builder: ExhibitBuilder, citation: Citation, today: FollowedCitation) -> list[DiffRow]:
    source, (first, last) = builder.checker.source(citation.source_id), citation.lines
    lines = builder.lines_of(source)[first - 1 : last] if source else []
    before = "\n".join(line.text for line in lines) or citation.quote or ""
    return compare(before, today.text or "", (first, today.lines[0] if today.lines else first))
