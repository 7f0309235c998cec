"""Track how far each conversation has been distilled."""

import os
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from kenning.model.conversation import Turn
from kenning.model.entities import Session, Source
from kenning.model.identity import timestamp
from kenning.store.conversations import Conversation, turns_in
from kenning.store.view import View

State = Literal["current", "active", "pending", "done", "adopted"]

_IDLE = timedelta(minutes=30)


class DistillProgress(NamedTuple):
    """A conversation's visible turns, with the stored record of how far it has been distilled."""

    conversation: Conversation
    #: Those that may be shown, by line.
    turns: list[tuple[Source, Turn]]
    stored: Session | None

    @property
    def record(self) -> Session:
        return self.stored or Session(self.conversation.id)

    @property
    def lines(self) -> int:
        """The line of its last turn."""
        return self.turns[-1][1].line if self.turns else 0

    @property
    def unread_user_turns(self) -> int:
        return len(self._unread(self.record.distilled_lines))

    def _unread(self, after: int) -> list[Source]:
        return [source for source, turn in self.turns if turn.role == "user" and turn.line > after]

    def state(self, current: str | None) -> State:
        if self.conversation.id == current:
            return "current"
        if self.unread_user_turns:
            is_live = (self.conversation.ended_at or "") > timestamp(datetime.now(UTC) - _IDLE)
            return "active" if is_live else "pending"
        return "adopted" if self.record.is_adopted else "done"

    def advanced(self, lines: int) -> Session:
        """The record moved on to a line: never back, nor past the end, so no turn is skipped."""
        lines = max(self.record.distilled_lines, min(lines, self.lines))
        last = max(source.id for source in self.conversation.sources)
        finished = min((source.id - 1 for source in self._unread(lines)), default=last)
        return self.record._replace(distilled_lines=lines, finished_source=finished)


def progress_of(view: View, conversation: Conversation) -> DistillProgress:
    turns = [(source, turn) for source, turn in turns_in(view, conversation) if turn.text]
    turns.sort(key=lambda entry: entry[1].line)
    return DistillProgress(conversation, turns, view.get(Session, conversation.id))


def current_id() -> str | None:
    """The conversation from which this process was started, as its host announces it."""
    return os.environ.get("CLAUDE_CODE_SESSION_ID") or None


def local_minute(moment: str) -> str:
    """Format a timestamp in local time, as a page's `created` field has it."""
    return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M")
