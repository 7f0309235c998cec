"""`session list` and `session adopt`: keep track of what has been distilled."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from kenning.commit.change import Change, change
from kenning.facts.plans import plan_of
from kenning.model.entities import Completion, Session
from kenning.model.errors import RefusedError
from kenning.operation import CliOption, operation
from kenning.operation.review_queue import new_decision
from kenning.review.distill.backlog import (
    DistillProgress,
    State,
    current_id,
    local_minute,
    progress_of,
)
from kenning.review.distill.conversation_lookup import Transcripts, capture_all, find_conversation
from kenning.review.distill.staging import candidates_of
from kenning.store.conversations import conversations
from kenning.store.view import View
from kenning.text.printable import one_line
from kenning.workspace.workspace import Workspace


class SessionRecord(NamedTuple):
    session: str
    state: State
    host: str
    title: str | None
    summary: str | None
    transcript: str
    transcript_lines: int
    user_turns: int
    unread_user_turns: int
    started: str | None
    ended: str | None
    distilled_lines: int
    distilled_at: str | None
    offered: int
    kept: int
    rejected: int
    pending: int
    captures: tuple[Completion, ...]


class SessionListResult(NamedTuple):
    sessions: list[SessionRecord]


def record_of(view: View, progress: DistillProgress) -> SessionRecord:
    """Summarise a conversation. Counts are derived from candidates and keys, so none is doubled."""
    conversation = progress.conversation
    progress = progress._replace(stored=view.get(Session, conversation.id))
    record, candidates = progress.record, candidates_of(view, conversation.id)
    statuses = [candidate.status for candidate in candidates]
    kept = {key for capture in record.captures for key in capture.wrote}
    kept |= {plan_of(candidate).key for candidate in candidates if candidate.status == "accepted"}
    return SessionRecord(
        session=conversation.id,
        state=progress.state(current_id()),
        host=conversation.host,
        title=record.title or conversation.title,
        summary=record.summary,
        transcript=conversation.path,
        transcript_lines=progress.lines,
        user_turns=conversation.user_turns,
        unread_user_turns=progress.unread_user_turns,
        started=conversation.started_at,
        ended=conversation.ended_at,
        distilled_lines=record.distilled_lines,
        distilled_at=record.captures[-1].at if record.captures else None,
        offered=max(sum(capture.offered for capture in record.captures), len(candidates)),
        kept=len(kept),
        rejected=statuses.count("rejected"),
        pending=statuses.count("pending"),
        captures=record.captures,
    )


def record_line(record: SessionRecord) -> str:
    ended = local_minute(record.ended) if record.ended else ""
    read = f"{record.distilled_lines}/{record.transcript_lines} lines"
    unread = f"{record.unread_user_turns}/{record.user_turns} user turns unread"
    staged = f"{record.pending} staged" if record.pending else ""
    title = one_line(record.title or "", 80)
    parts = [record.session, record.state, ended, read, unread, staged, title]
    return "  ".join(filter(None, parts))


def _records_text(records: SessionListResult) -> str:
    return "\n".join(map(record_line, records.sessions)) or "No conversations wait."


@operation(
    "session list",
    "batched",
    text=_records_text,
    bare_output=True,
    adopts=True,
    takes_draft=False,
    effect="adds",
)
def session_list(
    workspace: Workspace, *, all: bool = False, transcripts: Transcripts = None
) -> SessionListResult:
    """List the conversations that are going on or have unread turns, the latest first.

    Args:
        all: Also those that are done, or were adopted.
        transcripts: Where to look for transcripts, in place of Claude Code's folder.
    """
    capture_all(workspace, transcripts)
    with workspace.database.reading():
        records = [record_of(workspace.view, progress) for progress in _dialogues(workspace.view)]
    if not all:
        records = [row for row in records if row.pending or row.state not in ("done", "adopted")]
    return SessionListResult(records)


def _dialogues(view: View) -> Iterator[DistillProgress]:
    """The conversations with user turns, so not commit messages, calendars or subagents."""
    return (
        progress_of(view, conversation)
        for conversation in conversations(view)
        if conversation.user_turns
    )


@operation(
    "session adopt", "batched", text=_records_text, bare_output=True, adopts=True, takes_draft=False
)
def session_adopt(
    workspace: Workspace,
    ids: Annotated[Sequence[str], CliOption(metavar="ID")] = (),
    *,
    transcripts: Transcripts = None,
) -> SessionListResult:
    """Mark conversations as read without reading them, and drop their candidates.

    Args:
        ids: The conversations, none of which may be going on. By default, all that are pending.
        transcripts: Where to look for transcripts, in place of Claude Code's folder.
    """
    named = {find_conversation(workspace, id, transcripts): None for id in ids}
    if not ids:
        capture_all(workspace, transcripts)
    with workspace.writing():
        view = workspace.view
        chosen = [progress_of(view, conversation) for conversation in named] or list(
            _dialogues(view)
        )
        for progress in chosen:
            if ids and (state := progress.state(current_id())) in ("current", "active"):
                raise RefusedError(
                    "session_live",
                    f"{progress.conversation.id} is {state}, so it can't be adopted",
                    hint="Wait until it has been idle for 30 minutes, or use `session complete`.",
                )
        chosen = [progress for progress in chosen if progress.state(current_id()) == "pending"]
        changes: list[Change] = []
        for progress in chosen:
            adopted = progress.advanced(progress.lines)._replace(is_adopted=True)
            changes.append(change(progress.stored, adopted))
            changes += drop_candidates(
                workspace, progress.conversation.id, "its conversation was adopted"
            )
        if changes:
            workspace.commit("session_adopt", f"{len(chosen)} conversation(s)", changes)
        return SessionListResult([record_of(view, progress) for progress in chosen])


def drop_candidates(workspace: Workspace, session: str, reason: str) -> list[Change]:
    decided = new_decision(workspace)
    return [
        change(candidate, candidate._replace(status="dropped", decided=decided, reason=reason))
        for candidate in candidates_of(workspace.view, session)
        if candidate.status == "pending"
    ]
