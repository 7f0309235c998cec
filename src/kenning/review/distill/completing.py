"""`session complete`: record how far a conversation has been read, and what came of it."""

import re
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from kenning.commit.change import Change, change
from kenning.facts.plans import plan_of
from kenning.markdown.keys import slug_of
from kenning.model.entities import Completion, Page, Plan, Proposal, Session
from kenning.model.errors import InvalidError
from kenning.model.identity import now
from kenning.model.limits import check_not_blank
from kenning.operation import CliOption, operation
from kenning.operation.review_queue import new_decision, new_proposal
from kenning.pages.page_set import PageSet
from kenning.pages.rewrites import PageRewrite, page_changes
from kenning.review.distill.backlog import DistillProgress, progress_of
from kenning.review.distill.conversation_lookup import SessionId, Transcripts, find_conversation
from kenning.review.distill.sessions import SessionRecord, drop_candidates, record_line, record_of
from kenning.review.distill.staging import ORIGIN, candidates_of
from kenning.review.inbox import decide_fact_of
from kenning.review.page_additions import area_of, hub_links, not_included
from kenning.review.plans import with_provenance
from kenning.store import log
from kenning.text.wording import words_of
from kenning.workspace.workspace import Workspace

_DASH = re.compile(r"\s*—\s*|\s+(?:–|--?)\s+")


class SessionCompleteResult(NamedTuple):
    session: SessionRecord
    #: The pages that were linked into their hubs.
    linked: list[str]


def _completed_text(completed: SessionCompleteResult) -> str:
    record = completed.session
    counts = f"offered {record.offered}, kept {record.kept}, rejected {record.rejected}"
    links = [f"linked {key} into its area hub {area_of(key)}" for key in completed.linked]
    return "\n".join([record_line(record), counts, *links])


@operation(
    "session complete",
    "batched",
    text=_completed_text,
    bare_output=True,
    adopts=True,
    takes_draft=False,
)
def session_complete(
    workspace: Workspace,
    id: SessionId = None,
    *,
    lines: Annotated[str | int | None, CliOption(metavar="N|now")] = None,
    wrote: Annotated[Sequence[str], CliOption(metavar="KEY")] = (),
    rejected: Annotated[Sequence[str], CliOption(metavar="'TITLE — WHY'")] = (),
    offered: int | None = None,
    drop_pending: bool = False,
    title: str | None = None,
    summary: str | None = None,
    transcripts: Transcripts = None,
) -> SessionCompleteResult:
    """Record how far a conversation has been read, and what came of it. Repeating it is harmless.

    Args:
        id: The conversation's id, or its transcript's path. By default, the caller's own.
        lines: The covers_lines that has been read, or now for all of it. It only moves forward.
        wrote: A page that was written from it. That settles its candidates, and links it into its
            area's hub.
        rejected: What the person turned down, and why. It isn't proposed again.
        offered: How many candidates were put forward.
        drop_pending: Drop the candidates that still wait. They don't count as rejected.
        title: A title for the conversation.
        summary: What it was about.
        transcripts: Where to look for ID.jsonl, in place of Claude Code's folder.
    """
    if offered is not None and offered < 0:
        raise InvalidError("invalid_input", f"--offered can't be negative, and is {offered}")
    conversation = find_conversation(workspace, id, transcripts)
    with workspace.writing():
        view, session = workspace.view, conversation.id
        progress = progress_of(view, conversation)
        keys = list(dict.fromkeys(map(PageSet(workspace).require, wrote)))
        record = progress.advanced(_line_number(workspace, progress, lines))

        def commit(changes: Sequence[Change]) -> bool:
            if changes:
                workspace.commit("session_complete", session, changes)
            return bool(changes)

        waited = {old.id for old in candidates_of(view, session) if old.status == "pending"}
        has_rejected = [commit(_rejection(workspace, session, text)) for text in rejected]
        for proposal in candidates_of(view, session):
            if proposal.status == "pending" and plan_of(proposal).key in keys:
                commit(_accept_written(workspace, proposal))
        for proposal in candidates_of(view, session):
            is_decided = proposal.id in waited and proposal.status != "pending"
            may_admit = workspace.settings.admission.mode != "review"
            if is_decided and (may_admit or proposal.status == "rejected"):
                decide_fact_of(workspace, proposal)
        if drop_pending:
            commit(drop_candidates(workspace, session, "it was left undecided"))
        linked, changes = _link_into_hubs(workspace, keys)
        record = _recorded(progress.record, record, keys, offered, any(has_rejected))
        record = record._replace(title=title or record.title, summary=summary or record.summary)
        if record != progress.stored:
            changes.append(change(progress.stored, record))
        commit(changes)
        return SessionCompleteResult(record_of(view, progress), linked)


def _line_number(workspace: Workspace, progress: DistillProgress, lines: int | str | None) -> int:
    if lines is None or lines == "now":
        return progress.lines if lines else 0
    if not str(lines).isdecimal() or len(str(lines)) > 12:
        raise InvalidError("invalid_input", f"--lines takes a line's number or now, not {lines!r}")
    if int(lines) < progress.record.distilled_lines:
        workspace.warnings.append(f"it stays read up to line {progress.record.distilled_lines}")
    return int(lines)


def _recorded(
    old: Session, new: Session, keys: list[str], offered: int | None, has_rejected: bool
) -> Session:
    """Add this completion to the record. A repeated call at most corrects the count offered."""
    known = {key for capture in old.captures for key in capture.wrote}
    wrote = tuple(key for key in keys if key not in known)
    has_read = new.distilled_lines > old.distilled_lines
    captures = list(old.captures)
    if has_read or wrote or has_rejected or (offered and not captures):
        captures.append(Completion(now(), new.distilled_lines, wrote, offered or 0))
    elif offered and offered not in (capture.offered for capture in captures):
        captures[-1] = captures[-1]._replace(offered=offered)
    return new._replace(captures=tuple(captures), is_adopted=old.is_adopted and not has_read)


def _rejection(workspace: Workspace, session: str, text: str) -> list[Change]:
    """Reject a candidate given as "TITLE — WHY". Titles may hold dashes, so each split is tried."""
    check_not_blank("--rejected", text)
    splits = [(text[: dash.start()], text[dash.end() :]) for dash in _DASH.finditer(text)]
    splits = [*(split for split in splits if split[0].strip()), (text, "")]
    decided = new_decision(workspace)
    candidates = candidates_of(workspace.view, session)
    for title, why in reversed(splits):
        if named := [candidate for candidate in candidates if _is_called(candidate, title)]:
            return [
                change(old, old._replace(status="rejected", decided=decided, reason=why or None))
                for old in named
                if old.status in ("pending", "dropped")
            ]
    title, why = (part.strip() for part in splits[0])
    unstaged = new_proposal(workspace, title, "page", ORIGIN)._replace(
        status="rejected",
        session=session,
        decided=decided,
        reason=why or None,
        plan=Plan("write", slug_of(title), title),
    )
    return [change(None, unstaged)]


def _is_called(proposal: Proposal, name: str) -> bool:
    names = (proposal.id, proposal.statement)
    return name.strip() in names or words_of(proposal.statement) == words_of(name) != []


def _accept_written(workspace: Workspace, proposal: Proposal) -> list[Change]:
    """Accept a candidate whose page was written by other means, and add its evidence there."""
    view, plan = workspace.view, plan_of(proposal)
    page = view.first(Page, key=plan.key)
    assert page
    staged = log.entries_on(view.database, "proposal", proposal.id)[0]
    if log.entries_on(view.database, "page", page.id)[-1] < staged:
        workspace.warnings.append(f"{proposal.id} still waits: {plan.key} hasn't changed since")
        return []
    if workspace.must_wait([change(page, page)]):
        workspace.warnings.append(
            f"{proposal.id} still waits, since this store has writes reviewed"
        )
        return []
    text = PageSet(workspace).text(plan.key)
    cited = with_provenance(view, plan.key, text, proposal, is_new=plan.action == "write")
    accepted = proposal._replace(status="accepted", decided=new_decision(workspace))
    return [change(proposal, accepted), *page_changes(workspace, [PageRewrite(plan.key, cited)])]


def _link_into_hubs(workspace: Workspace, keys: list[str]) -> tuple[list[str], list[Change]]:
    """Link pages from their hubs, giving the keys and the changes. Under review, propose it."""
    page_set = PageSet(workspace)
    hubs = page_set.existing({area_of(key) for key in keys})
    keys = [
        key for key in keys if area_of(key) in hubs and not_included(page_set, area_of(key), [key])
    ]
    rewrites = list(hub_links(page_set, {key: page_set.title(key) for key in keys}))
    changes = page_changes(workspace, rewrites)
    if not workspace.must_wait(changes):
        return keys, changes
    proposed = {proposal.plan for proposal in workspace.view.find(Proposal)}
    plans = [Plan("gather", area_of(key), pages=(key,)) for key in keys]
    workspace.warnings += [
        f"the link from {area_of(key)} to {key} waits for review" for key in keys
    ]
    proposals = (
        new_proposal(
            workspace, f"Link {plan.pages[0]} from {plan.key}", "area", "session complete"
        )._replace(plan=plan)
        for plan in plans
        if plan not in proposed
    )
    return [], [change(None, proposal) for proposal in proposals]
