"""`session read` and `digest`: render a conversation for an agent, one chunk at a time."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from kenning.model.conversation import WORK, Turn, read_turns
from kenning.model.entities import Redaction
from kenning.model.errors import InvalidError
from kenning.model.source_store import Snapshot
from kenning.operation import Path, operation
from kenning.review.distill.backlog import local_minute, progress_of
from kenning.review.distill.conversation_lookup import SessionId, Transcripts, find_conversation
from kenning.review.policy import CHUNK_SIZE, MOST_PROPOSALS, MemoryPolicy, read_policy
from kenning.sources.reading import new_runs, transcript_in, unknown_format
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.runs import Reader
from kenning.store.erasures import erasure_filter_of
from kenning.store.redactions import redactor_of
from kenning.text.fences import defuse
from kenning.text.printable import one_line
from kenning.workspace.workspace import Workspace

_CUT = "… (cut; a larger --max-chars shows it whole)"


class SessionChunkResult(NamedTuple):
    session: str
    #: The chunk starts after the line `covers_from`, and ends with the line `covers_lines`.
    covers_from: int
    covers_lines: int
    occurred: str | None
    max_proposals: int
    transcript_lines: int
    text: str


def _text(chunk: SessionChunkResult) -> str:
    header = {name: value for name, value in chunk._asdict().items() if value is not None}
    body = header.pop("text") or "(nothing more to read)"
    return "\n".join([*(f"{name}: {value}" for name, value in header.items()), "", body])


@operation(
    "session read",
    "batched",
    text=_text,
    bare_output=True,
    adopts=True,
    takes_draft=False,
    effect="adds",
)
def session_read(
    workspace: Workspace,
    id: SessionId = None,
    *,
    from_: int | None = None,
    max_chars: int | None = None,
    transcripts: Transcripts = None,
) -> SessionChunkResult:
    """Give the next part of a conversation. It records no progress: `session complete` does.

    Args:
        id: The conversation's id, or its transcript's path. By default, the caller's own.
        from_: Start after this line. By default, where distilling stopped.
        max_chars: The most characters. By default, the policy's distill.max_chunk_size.
        transcripts: Where to look for ID.jsonl, in place of Claude Code's folder.
    """
    policy = read_policy(workspace.view)
    progress = progress_of(workspace.view, find_conversation(workspace, id, transcripts))
    start = progress.record.distilled_lines if from_ is None else from_
    turns = [turn for _, turn in progress.turns]
    return _chunk(progress.conversation.id, turns, start, max_chars, policy)


@operation(
    "digest",
    "setup",
    text=_text,
    bare_output=True,
    takes_draft=False,
    effect="reads",
    runs_on_client=True,
)
def digest(
    workspace: Workspace, *, path: Path, from_: int = 0, max_chars: int | None = None
) -> SessionChunkResult:
    """Give part of any transcript as `session read` would. It needs no store, and keeps nothing.

    Args:
        path: The transcript.
        from_: Start after this line.
        max_chars: The most characters. By default, the policy's distill.max_chunk_size.
    """

    def report(line: int, problem: str) -> None:
        workspace.warnings.append(f"{path}: line {line} {problem}" if line else f"{path} {problem}")

    file = File(workspace.path(path), str(path), report)
    runs = _runs_in(file)
    turns = [turn for run in runs if run.path == runs[0].path for turn in read_turns(run.content)]
    if others := len({run.path for run in runs}) - 1:
        workspace.warnings.append(
            f"it holds {others} more conversation(s); `kenning add` takes all"
        )
    policy = MemoryPolicy({}, None)
    if workspace.location.exists:
        policy = read_policy(workspace.view)
        if erasure_filter := erasure_filter_of(workspace.database):
            turns = [erasure_filter.turn(turn) for turn in turns]
        turns = redactor_of(tuple(workspace.view.find(Redaction))).over_turns(turns)
    turns = sorted((turn for turn in turns if turn.text), key=lambda turn: turn.line)
    return _chunk(runs[0].session or str(path), turns, from_, max_chars, policy)


def _runs_in(file: File) -> list[Snapshot]:
    found = transcript_in(file)
    if found is None:
        raise unknown_format(f"{file.name} is not a transcript of a known format")
    runs = list(new_runs(None, file, found, Reader()))
    if not runs:
        raise InvalidError("invalid_input", f"{file.name} is a transcript without any turns")
    return runs


def _chunk(
    session: str, turns: Sequence[Turn], start: int, max_chars: int | None, policy: MemoryPolicy
) -> SessionChunkResult:
    """Take the turns that fit. A line's turns stay together, since progress counts in lines."""
    room = policy.number(CHUNK_SIZE) if max_chars is None else max_chars
    if start < 0 or room < 1:
        raise InvalidError("invalid_input", "--from can't be negative, nor --max-chars below 1")
    unread = [turn for turn in turns if turn.line > start]
    entries: list[str] = []
    end = start
    for line, group in groupby(unread, key=lambda turn: turn.line):
        entry = "\n".join(map(_entry, group))
        if len(entry) > room:
            if entries:
                break
            entry = (entry[: max(room - len(_CUT), 0)] + _CUT)[:room]
        entries.append(entry)
        room, end = room - len(entry) - 1, line
    occurred = next((turn.ts for turn in unread if turn.ts and turn.line <= end), None)
    return SessionChunkResult(
        session=session,
        covers_from=start,
        covers_lines=end,
        occurred=local_minute(occurred) if occurred else None,
        max_proposals=policy.number(MOST_PROPOSALS),
        transcript_lines=turns[-1].line if turns else 0,
        text="\n".join(entries),
    )


def _entry(turn: Turn) -> str:
    """Render a turn. Later lines are indented, so that no text can pass for another turn."""
    label = one_line(turn.role, 40)
    if turn.role == WORK:
        label = "tool: shell" if turn.command else "tool: edit"
    return f"[{label}] " + "\n  ".join(defuse(turn.abridged).splitlines())
