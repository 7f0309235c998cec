"""At the end of a turn or conversation, capture the new turns and propose facts from them."""

import time

from kenning.interfaces.hooks import journal
from kenning.interfaces.hooks.handover import has_worker
from kenning.interfaces.hooks.host_events import HookEvent
from kenning.interfaces.hooks.pending_transcripts import Pending
from kenning.model.errors import InvalidError, StoreError
from kenning.model.records import NamedTuple
from kenning.operation.background_embedding import start_due_embedding
from kenning.sources.capture.controls import Controls
from kenning.sources.capture.following import capture_commits
from kenning.sources.capture.host_notes import refresh_notes
from kenning.sources.capture.transcript import capture_transcript
from kenning.workspace.workspace import Workspace

#: The shares of the hook's time by which each step must stop. A commit follows each.
_FOR_READING = 0.3
_FOR_COMMITS = 0.4
_FOR_NOTES = 0.45
_FOR_EXTRACTING = 0.55


class CaptureOutcome(NamedTuple):
    turns: int
    is_complete: bool
    #: Why nothing was taken of the event's own conversation, if a control is the reason.
    withheld: str | None
    #: What can't be read of it.
    lost: list[str]

    def report(
        self, workspace: Workspace, event: HookEvent, proposed: int, *, has_extracted: bool = False
    ) -> None:
        summary = f"{self.turns} turn(s), {proposed} proposal(s)"
        summary += f"; this conversation is {self.withheld}" if self.withheld else ""
        summary += "" if self.is_complete else "; the rest is left for next time"
        # A conversation's end mostly finds nothing new, which mustn't hide what its last turn gave.
        if self.turns or has_extracted or self.withheld or not self.is_complete:
            journal.note(workspace.location, "capture", event[:3], summary)
        if self.lost:
            hint = "`kenning add` on that transcript shows what can't be read."
            raise InvalidError("invalid_input", self.lost[0], hint=hint)


def capture_turns(
    workspace: Workspace, event: HookEvent, controls: Controls, seconds: float
) -> None:
    """Capture within `seconds`. What isn't done is left for the project's next capture."""
    workspace.database.check_writable()
    try:
        _capture(workspace, event, controls, seconds)
    except StoreError as error:
        if error.code != "database_busy":
            raise
        summary = "the store was busy, so the rest is left for next time"
        journal.note(workspace.location, "capture", event[:3], summary)


def _capture(workspace: Workspace, event: HookEvent, controls: Controls, seconds: float) -> None:
    from kenning.facts.consolidate import consolidate_until  # a client leaves this to its server

    started = time.monotonic()
    read = read_pending(workspace, event, controls, started + _FOR_READING * seconds)
    commits = capture_commits(workspace, controls, started + _FOR_COMMITS * seconds)
    read = read._replace(turns=read.turns + commits)
    refresh_notes(workspace, controls, {}, deadline=started + _FOR_NOTES * seconds)
    if result := consolidate_until(workspace, started + _FOR_EXTRACTING * seconds):
        read = read._replace(is_complete=read.is_complete and not result.backlog)
        read.report(workspace, event, result.proposed + result.admitted, has_extracted=True)
    else:
        read.report(workspace, event, 0)
    workspace.branches.catch_up()
    if not has_worker(event.folder):  # whose server sees to it, at no cost to the hook
        start_due_embedding(workspace)
    if workspace.lag:
        raise StoreError("artifact_write_failed", f"a mirror is behind: {workspace.lag}")


def read_pending(
    workspace: Workspace, event: HookEvent, controls: Controls, deadline: float
) -> CaptureOutcome:
    """Capture the event's transcript, and then any other that may have uncaptured turns."""
    pending = Pending(workspace.location)
    turns, is_complete, withheld, lost = 0, True, None, []
    marked_by = time.time()
    for transcript in dict.fromkeys(filter(None, [event.transcript, *pending.transcripts()])):
        captured = capture_transcript(workspace, transcript, deadline, controls)
        turns += captured.turns
        if transcript == event.transcript:
            withheld = captured.withheld
            lost = [skipped.reason for skipped in captured.skipped if skipped.line is None]
        if not (is_complete := captured.is_complete):
            break
        if captured.withheld != "paused":
            pending.settle(transcript)
    if is_complete:
        pending.catch_up_to(marked_by)
    return CaptureOutcome(turns, is_complete, withheld, lost)
