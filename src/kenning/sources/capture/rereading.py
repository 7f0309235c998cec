"""Read a transcript again, once, if an earlier version of its importer left words out.

The new reading is merged into the stored turns, which it then supersedes in one commit. The old
sources stay, so citations hold. A transcript that would gain nothing only has its bookmark updated.
"""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from kenning.commit.change import change
from kenning.model.conversation import Turn, read_turns, write_turns
from kenning.model.entities import IMPORTERS_EDITION, Bookmark, Redaction, Revision, Source
from kenning.model.erasure import ERASED
from kenning.model.errors import InvalidError, RefusedError
from kenning.model.source_store import Snapshot
from kenning.sources.capture.capture_filter import CaptureFilter
from kenning.sources.capture.controls import read_controls
from kenning.sources.intake import Intake
from kenning.sources.local_store import source_store
from kenning.sources.projects import Projects, home_of
from kenning.sources.reading import new_runs, split_part, transcript_in
from kenning.sources.transcripts.events import Log
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.runs import Reader, grouped
from kenning.store import sources
from kenning.store.redactions import redactor_of, unmasked_turns_of
from kenning.workspace.workspace import Workspace

#: The local note that says that a hook has nothing left to do.
_DONE = "reread"
#: The local note that names the transcripts that a hook can't finish, one a line.
_TOO_LONG = "too long to reread"
#: A hook starts on no further transcript after this long, since someone may be waiting.
_SECONDS_A_HOOK = 0.5
#: A conversation is replaced in one commit, which a hook must have the time to index.
_MOST_CHARACTERS_A_HOOK = 1_000_000
_OUTDATED = """
    FROM revisions e JOIN sources s ON s.id = e.source_id
    WHERE s.host IN ('claude', 'codex', 'gemini', 'opencode') AND e.bookmark NOT LIKE ?
        AND NOT EXISTS (SELECT 1 FROM revisions r WHERE r.path = e.path AND r.number > e.number)
    ORDER BY e.source_id DESC
"""


class _OutOfTimeError(Exception):
    pass


def reread(workspace: Workspace, deadline: float | None = None) -> int:
    """Read outdated transcripts again, latest first, and return how many were read.

    Args:
        deadline: The `time.monotonic()` after which no more is read. A later call goes on.
    """
    local, edition = workspace.local, str(IMPORTERS_EDITION)
    if deadline and local.note(_DONE) == edition:
        return 0
    heads = workspace.view.select(Revision, _OUTDATED, f'%"edition":%{edition}%')
    too_long = (local.note(_TOO_LONG) or "").splitlines() if deadline else []
    heads = [head for head in heads if head.path not in too_long and _is_on_disk(workspace, head)]
    home, started = home_of(workspace.caller.folder), time.monotonic()
    controls = read_controls()
    if heads and controls.withholds(home):
        return 0
    projects = Projects(home)
    for count, head in enumerate(heads):
        if deadline and time.monotonic() >= min(deadline, started + _SECONDS_A_HOOK):
            return count
        try:
            with suppress(OSError, InvalidError, RefusedError):  # it can't be read any more
                _store(workspace, head, list(_runs(workspace, head, home, projects, deadline)))
        except _OutOfTimeError:
            if count == 0 and deadline and deadline - started > 2 * _SECONDS_A_HOOK:
                local.set_note(_TOO_LONG, "\n".join([*too_long, head.path]))
            return count
    local.set_note(_DONE, edition)
    return len(heads)


def _is_on_disk(workspace: Workspace, head: Revision) -> bool:
    return os.path.isfile(split_part(workspace.location.on_disk(head.path))[0])


def _store(workspace: Workspace, head: Revision, runs: list[Snapshot]) -> None:
    with workspace.writing():
        if head.bookmark is None or sources.head(workspace.view, head.path) != head:
            return  # another process has read on, or has just done this
        intake = Intake(workspace.view)
        for run in runs:
            intake.take(run)
        marked = head._replace(bookmark=head.bookmark._replace(edition=IMPORTERS_EDITION))
        changes = intake.changes or [change(head, marked)]
        workspace.commit("capture", head.path, changes, detail={"turns": 0, "reread": True})


def _runs(
    workspace: Workspace, head: Revision, home: str, projects: Projects, deadline: float | None
) -> Iterator[Snapshot]:
    """Yield the runs that replace a path's conversation, or none if it is to stay as it is."""
    view, known = workspace.view, head.bookmark
    series = sources.current_at(view, head.path)
    if known is None or any(view.is_collected(source.content_hash) for source in series):
        return
    on_disk, part = split_part(workspace.location.on_disk(head.path))
    file = File(on_disk, head.path.removesuffix(part), lambda *_: None, [home])
    takes_any = workspace.location.scope == "global" or not known.is_captured
    allowed = CaptureFilter(read_controls(), projects, lambda at: takes_any or at == home)
    allowed.is_capture = known.is_captured
    allowed.start_file(file, home, part)
    found = transcript_in(file)
    if not isinstance(found, Log):
        yield from new_runs(source_store(workspace), file, found or [], allowed)
    elif allowed.admits(found, head.path):
        reader = Reader(projects, deadline)
        fresh = reader.turns_before(file, found, known)
        if reader.was_cut_short:
            raise _OutOfTimeError
        turns = _merged(workspace, series, fresh, allowed) if fresh else None
        if turns and deadline and sum(len(turn.text) for turn in turns) > _MOST_CHARACTERS_A_HOOK:
            raise _OutOfTimeError
        yield from _as_runs(series[0], head.path, known, turns or [])


def _merged(
    workspace: Workspace, series: list[Source], fresh: list[Turn], allowed: CaptureFilter
) -> list[Turn] | None:
    """Merge a new reading into the stored turns, line by line. None if no words would change."""
    view = workspace.view
    stored = [turn for source in series for turn in read_turns(view.content(source.content_hash))]
    shown = [turn for source in series for turn in unmasked_turns_of(view, source)]
    # A line from which anything was erased or forgotten stays as it is stored.
    fixed = {
        turn.line
        for turn, visible in zip(stored, shown, strict=True)
        if not turn.text or ERASED in turn.text or visible.text != turn.text
    }
    known, folders = {turn.line for turn in stored}, {turn.cwd for turn in stored}
    is_trusted = allowed.is_capture or any(turn.is_typed for turn in stored)
    lines = defaultdict(list)
    for turn in stored:
        if turn.line in fixed:
            lines[turn.line].append(turn)
    earlier = {(turn.line, turn.id): turn for turn in stored}
    for turn in fresh:
        old = earlier.get((turn.line, turn.id))
        # A turn without a time may be from a pause, and another folder may have been excluded.
        is_placed = turn.line in known or (turn.ts and turn.cwd in folders)
        is_allowed = old is not None or (is_placed and allowed.keeps(turn))
        if turn.line not in fixed and is_allowed:
            # Files were named when the project was as it was then.
            kept = old if old and turn.files else turn
            lines[turn.line].append(kept if is_trusted else kept._replace(is_typed=None))
    turns = [turn for line in sorted(lines) for turn in lines[line]]
    if [_words(turn) for turn in turns] == [_words(turn) for turn in stored]:
        return None
    if redactions := view.find(Redaction):
        # A reply is hidden by the prompt before it, and a new turn may have come between them.
        hidden = dict(zip(map(_words, stored), shown, strict=True))
        redacted = redactor_of(tuple(redactions)).over_turns(turns)
        for position, turn in enumerate(turns):
            before = hidden.get(_words(turn))
            if before and len(before.text) < len(redacted[position].text):
                turns[position] = before
    return turns


def _words(turn: Turn) -> tuple[object, ...]:
    return turn.line, turn.id, turn.role, turn.text, turn.rewinds_to


def _as_runs(first: Source, path: str, known: Bookmark, turns: list[Turn]) -> Iterator[Snapshot]:
    follows, count = None, 0
    for group in grouped(turns):
        count += len(group)
        bookmark = known._replace(turns=count, edition=IMPORTERS_EDITION)
        marks = follows, bookmark, first.host, first.session
        yield Snapshot(path, first.origin, first.title, "conversation", write_turns(group), *marks)
        follows = bookmark
