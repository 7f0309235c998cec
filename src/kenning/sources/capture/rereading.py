"""Read a transcript again, once, if an earlier version of its importer left words out.

The new reading is merged into the stored turns, which it then supersedes in one commit. The old
sources stay, so citations hold. A transcript that would gain nothing only has its bookmark updated.
With a shared server, the client reads and the server merges.
"""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress

from kenning.commit.change import change
from kenning.model.conversation import Turn, read_turns, write_turns
from kenning.model.entities import IMPORTERS_EDITION, Bookmark, Redaction, Revision, Source
from kenning.model.erasure import ERASED
from kenning.model.errors import InvalidError, RefusedError
from kenning.model.identity import sha256
from kenning.model.source_store import Snapshot
from kenning.sources.capture.capture_filter import CaptureFilter
from kenning.sources.capture.controls import Controls
from kenning.sources.intake import Intake
from kenning.sources.local_store import source_store
from kenning.sources.projects import Projects, home_of
from kenning.sources.reading import new_runs, split_part, transcript_in
from kenning.sources.transcripts.events import Log
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.runs import Reader, grouped
from kenning.store import sources
from kenning.store.local_state import LocalState
from kenning.store.redactions import redactor_of, unmasked_turns_of
from kenning.store.view import View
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


def reread(workspace: Workspace, controls: Controls, deadline: float | None = None) -> int:
    """Read outdated transcripts again, latest first, and return how many were read.

    Args:
        deadline: The `time.monotonic()` after which no more is read. A later call goes on.
    """
    if not workspace.server:
        return _reread(workspace, workspace.local, controls, deadline)
    folder = workspace.location.inside("hooks")
    os.makedirs(folder, exist_ok=True)
    server = sha256(workspace.server.name.encode())[:16]
    local = LocalState(os.path.join(folder, f"reread-{server}.db"))
    with closing(local.database):
        return _reread(workspace, local, controls, deadline)


def _reread(
    workspace: Workspace, local: LocalState, controls: Controls, deadline: float | None
) -> int:
    edition, server = str(IMPORTERS_EDITION), workspace.server
    if deadline and local.note(_DONE) == edition:
        return 0
    outdated = server.outdated_transcripts() if server else outdated_transcripts(workspace.view)
    too_long = (local.note(_TOO_LONG) or "").splitlines() if deadline else []
    paths = [path for path in outdated if path not in too_long and _is_on_disk(workspace, path)]
    home, started = home_of(workspace.caller.folder), time.monotonic()
    if paths and controls.withholds(home, workspace.caller.folder):
        return 0
    projects = Projects(home)
    for count, path in enumerate(paths):
        if deadline and time.monotonic() >= min(deadline, started + _SECONDS_A_HOOK):
            return count
        known = outdated[path]
        # A server names the files, so it is sent nothing but this project's turns.
        takes_any = not server and (workspace.location.scope == "global" or not known.is_captured)
        wants = (lambda _: True) if takes_any else (lambda project: project == home)
        allowed = CaptureFilter(controls, projects, wants)
        allowed.is_capture = known.is_captured
        try:
            with suppress(OSError, InvalidError, RefusedError):  # it can't be read any more
                fresh = _read(workspace, path, known, home, allowed, deadline)
                if not server:
                    merge_reading(workspace, path, known, fresh)
                elif fresh:  # otherwise it may be a teammate's, at the same path
                    server.merge_reading(path, known, fresh)
        except _OutOfTimeError:
            if count == 0 and deadline and deadline - started > 2 * _SECONDS_A_HOOK:
                local.set_note(_TOO_LONG, "\n".join([*too_long, path]))
            return count
    local.set_note(_DONE, edition)
    return len(paths)


def outdated_transcripts(view: View) -> dict[str, Bookmark]:
    """Map the paths that an earlier importer read to their bookmarks, less the collected ones."""
    heads = view.select(Revision, _OUTDATED, f'%"edition":%{IMPORTERS_EDITION}%')
    return {head.path: head.bookmark for head in heads if head.bookmark and _is_whole(view, head)}


def _is_whole(view: View, head: Revision) -> bool:
    series = sources.current_at(view, head.path)
    return bool(series) and not any(view.is_collected(source.content_hash) for source in series)


def _is_on_disk(workspace: Workspace, path: str) -> bool:
    return os.path.isfile(split_part(workspace.location.on_disk(path))[0])


def _read(
    workspace: Workspace,
    path: str,
    known: Bookmark,
    home: str,
    allowed: CaptureFilter,
    deadline: float | None,
) -> list[Turn]:
    """Read a log's turns up to its bookmark. One that the controls hold back has only its place.

    A transcript that is always read whole needs no merging, so it is stored at once.
    """
    on_disk, part = split_part(workspace.location.on_disk(path))
    file = File(on_disk, path.removesuffix(part), lambda *_: None, [home])
    allowed.start_file(file, home, part)
    found = transcript_in(file)
    if not isinstance(found, Log):
        store = source_store(workspace)
        if runs := list(new_runs(store, file, found or [], allowed)):
            store.put("capture", path, runs)
        return []
    if not allowed.admits(found, path):
        return []
    reader = Reader(allowed.projects, deadline)
    fresh = reader.turns_before(file, found, known)
    is_too_long = deadline and sum(len(turn.text) for turn in fresh) > _MOST_CHARACTERS_A_HOOK
    if reader.was_cut_short or is_too_long:
        raise _OutOfTimeError
    return [turn if allowed.keeps(turn) else Turn(turn.id, "", "", turn.line) for turn in fresh]


def merge_reading(workspace: Workspace, path: str, known: Bookmark, fresh: list[Turn]) -> None:
    """Merge a new reading into the conversation that ends at `known`, and mark it as up to date."""
    with workspace.writing():
        view = workspace.view
        head = sources.head(view, path)
        if head is None or head.bookmark != known or not _is_whole(view, head):
            return  # another process has read on, or has just done this
        series, intake = sources.current_at(view, path), Intake(view)
        turns = _merged(view, series, fresh, is_captured=known.is_captured) if fresh else None
        for run in _as_runs(series[0], path, known, turns or []):
            intake.take(run)
        marked = head._replace(bookmark=known._replace(edition=IMPORTERS_EDITION))
        changes = intake.changes or [change(head, marked)]
        workspace.commit("capture", path, changes, detail={"turns": 0, "reread": True})


def _merged(
    view: View, series: list[Source], fresh: list[Turn], *, is_captured: bool
) -> list[Turn] | None:
    """Merge a new reading into the stored turns, line by line. None if no words would change."""
    stored = [turn for source in series for turn in read_turns(view.content(source.content_hash))]
    shown = [turn for source in series for turn in unmasked_turns_of(view, source)]
    # A line from which anything was erased or forgotten stays as it is stored.
    fixed = {
        turn.line
        for turn, visible in zip(stored, shown, strict=True)
        if not turn.text or ERASED in turn.text or visible.text != turn.text
    }
    known, folders = {turn.line for turn in stored}, {turn.cwd for turn in stored}
    is_trusted = is_captured or any(turn.is_typed for turn in stored)
    lines = defaultdict(list)
    for turn in stored:
        if turn.line in fixed:
            lines[turn.line].append(turn)
    earlier = {(turn.line, turn.id): turn for turn in stored}
    for turn in fresh:
        old = earlier.get((turn.line, turn.id))
        # A turn without a time may be from a pause, and another folder may have been excluded.
        is_placed = turn.line in known or (turn.ts and turn.cwd in folders)
        is_allowed = old is not None or (is_placed and turn.text)
        if turn.line not in fixed and is_allowed:
            # Files were named when the project was as it was then.
            kept = old if old and (turn.files or not turn.text) else turn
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
