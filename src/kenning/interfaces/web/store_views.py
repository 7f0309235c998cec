"""The site's views of a whole store: search, inbox, drafts, lint, queue and log."""

from typing import get_args

from kenning.admin.status import status
from kenning.facts.remember import fact_list
from kenning.history.changesets import changeset_diff, changeset_list
from kenning.history.undo_command import log
from kenning.interfaces.web.conversation_views import link_to_turn
from kenning.interfaces.web.log_rows import described, statement_of
from kenning.interfaces.web.previews import draft_digest, job_digest, sent_by_draft
from kenning.interfaces.web.team_reach import sent_by_accepting
from kenning.interfaces.web.templating import PAGE_SIZE, Screen, SiteRequest
from kenning.interfaces.web.timeline_views import home
from kenning.model.entities import Fact, Job, JobStatus, ProposalStatus, Source
from kenning.model.errors import NotFoundError
from kenning.pages.lint.issue import Severity
from kenning.pages.lint.lint_command import lint
from kenning.pages.page_commands import source_refs
from kenning.pages.wiki.ingest import ingest_list
from kenning.recall.evidence import evidence
from kenning.recall.recall import recall
from kenning.recall.search import search
from kenning.recall.spelling import Correction, render_corrections
from kenning.review.grounding import is_ungrounded
from kenning.review.inbox import find_proposal, inbox_list, inbox_show
from kenning.store import facts as stored_facts
from kenning.text.terms import query_terms

_BUDGET = 1500
_MOST_ITEMS = 100
_STATES: tuple[ProposalStatus, ...] = ("pending", "accepted", "rejected")


def find(request: SiteRequest) -> Screen:
    """Show recall or search results, or the timeline if nothing has been asked."""
    workspace, question = request.workspace, request.text("q")
    mode = request.choice("mode", ("recall", "search")) or "recall"
    budget = request.number("budget", _BUDGET)
    asked = {"question": question, "mode": mode, "budget": budget, "terms": query_terms(question)}
    if not question.strip():
        return home(request, **asked)
    if mode == "search":
        results, corrections = search(workspace, question, explain=True)
        links = {
            hit.identifier: link_to_turn(workspace, hit.identifier, hit.line)
            for hit in results
            if hit.type == "source" and hit.scope == workspace.location.scope
        }
        asked |= _corrected(question, corrections)
        return Screen("search.html", **asked, results=results, links=links)
    recalled = recall(workspace, question, budget=budget, limit=_MOST_ITEMS, explain=True)
    return Screen(
        "recall.html", **asked | _corrected(question, recalled.corrections), recalled=recalled
    )


def _corrected(question: str, corrections: list[Correction] | None) -> dict[str, object]:
    """What a screen says of a question's slips, and the terms that it then highlights."""
    searched = " ".join([question, *(correction.searched for correction in corrections or ())])
    return {"notice": render_corrections(corrections), "terms": query_terms(searched)}


def _wanted_proposal(request: SiteRequest) -> tuple[str, ProposalStatus]:
    """Find the proposal that the address names, by its id or by the fact that it disputes."""
    view, id, disputed = request.workspace.view, request.text("id"), request.text("against")
    if disputed:
        waiting = stored_facts.proposals(view, "pending")
        against = [proposal for proposal in waiting if disputed in proposal.conflicts_with]
        if not against:
            hint = "It has been decided, or it waits in another project's inbox."
            raise NotFoundError("not_found", f"nothing here disputes {disputed}", hint=hint)
        said = [proposal for proposal in against if proposal.author == "person"]
        return (said or against)[-1].id, "pending"
    if not id:
        return "", request.choice("status", _STATES) or "pending"
    proposal = find_proposal(view, id)
    if proposal.status not in _STATES:
        message = f"that proposal has left the inbox: {proposal.reason or proposal.status}"
        raise NotFoundError("not_found", message)
    return id, proposal.status


def inbox(request: SiteRequest) -> Screen:
    workspace = request.workspace
    wanted, state = _wanted_proposal(request)
    listed = inbox_list(workspace, status=state)
    proposals = listed.proposals[:: 1 if state == "pending" else -1]
    if not (proposals or wanted):
        return Screen("inbox.html", state=state, proposals=[], backlog=status(workspace).backlog)
    ids = [proposal.id for proposal in proposals]
    leads = {other.id: id for id, others in (listed.companions or {}).items() for other in others}
    wanted = leads.get(wanted, wanted)
    if wanted and wanted not in ids:
        raise NotFoundError("proposal_not_found", f"{wanted} has just left the inbox")
    position = ids.index(wanted) if wanted else 0
    detail = inbox_show(workspace, ids[position])
    # A fact that it conflicts with may be in the global store, where this one has no evidence.
    local_ids = {fact.id for fact in fact_list(workspace).facts} if detail.conflicts else set()
    first = position - position % PAGE_SIZE
    sent, kept = sent_by_accepting(workspace, detail) if state == "pending" else ([], [])
    return Screen(
        "inbox.html",
        state=state,
        proposals=proposals[first : first + PAGE_SIZE],
        ids=ids,
        notes_on=listed.notes_on,
        position=position,
        detail=detail,
        sent=sent,
        kept=kept,
        is_ungrounded=is_ungrounded(detail.proposal),
        exhibits=evidence(workspace, "proposal", ids[position], context=2).exhibits,
        opposed={
            fact.id: evidence(workspace, "fact", fact.id, context=2).exhibits
            for fact in detail.conflicts
            if fact.id in local_ids
        },
    )


def drafts(request: SiteRequest) -> Screen:
    found = changeset_list(request.workspace).changesets
    named = [draft for draft in found if draft.name == request.text("name")]
    if request.text("name") and not named:
        message = f"there is no draft named “{request.text('name')}”"
        raise NotFoundError("changeset_not_found", message)
    draft = next(iter(named or found), None)
    diffs = changeset_diff(request.workspace, draft.name).diffs if draft else []
    sent = sent_by_draft(request.workspace, draft.name) if draft else []
    offset = request.number("offset")
    return Screen(
        "drafts.html",
        drafts=found,
        draft=draft,
        shown=draft and draft_digest(draft, sent),
        sent=sent,
        diffs=diffs[offset : offset + PAGE_SIZE],
        total=len(diffs),
        offset=offset,
    )


def issues(request: SiteRequest) -> Screen:
    severity = request.choice("severity", get_args(Severity))
    linted = lint(
        request.workspace, severity=severity, limit=PAGE_SIZE, offset=request.number("offset")
    )
    view = request.workspace.view
    facts = (view.get(Fact, issue.fact) for issue in linted.issues if issue.fact)
    statements = {fact.id: statement_of(fact) for fact in facts if fact}
    ids = {issue.target for issue in linted.issues if issue.target and issue.target.isdigit()}
    sources = {id: view.get(Source, id) for id in ids}
    return Screen(
        "lint.html", linted=linted, severity=severity, statements=statements, sources=sources
    )


def queue(request: SiteRequest) -> Screen:
    workspace, statuses = request.workspace, get_args(JobStatus)
    status = request.choice("status", statuses)
    listed = ingest_list(workspace, status=status, limit=PAGE_SIZE, offset=request.number("offset"))
    citers = {job.source_id: source_refs(workspace, job.source_id) for job in listed.jobs}
    shown = {id: job_digest(workspace.view.get(Job, id)) for id in citers}
    return Screen(
        "queue.html", listed=listed, citers=citers, shown=shown, status=status, statuses=statuses
    )


def log_entries(request: SiteRequest) -> Screen:
    offset = request.number("offset")
    found = log(request.workspace, limit=PAGE_SIZE + 1, offset=offset).operations
    has_more = len(found) > PAGE_SIZE
    rows = described(request.workspace, found[:PAGE_SIZE])
    return Screen("log.html", operations=rows, offset=offset, has_more=has_more)
