"""Capture the new turns of one transcript. This is what hooks call."""

import os
from typing import Literal, NamedTuple

from kenning.model.conversation import read_turns
from kenning.sources.capture.capture_filter import CaptureFilter
from kenning.sources.capture.controls import Controls, change_controls, read_controls
from kenning.sources.local_store import new_among, source_store, turns_in_run
from kenning.sources.projects import Projects, home_of
from kenning.sources.reading import new_runs, split_part, transcript_in, unknown_format
from kenning.sources.skipping import Skipped, skipping
from kenning.sources.transcripts.events import Log, Recognised
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.runs import Reader
from kenning.workspace.workspace import Workspace


class Captured(NamedTuple):
    turns: int
    #: False if the deadline came first. The next capture goes on from there.
    is_complete: bool
    skipped: list[Skipped]
    #: Why nothing was taken, if a control is the reason.
    withheld: Literal["paused", "excluded"] | None = None
    unknown_rows: dict[str, int] | None = None


def capture_transcript(
    workspace: Workspace, path: str, deadline: float | None = None, controls: Controls | None = None
) -> Captured:
    """Take what is new in a transcript that a host says is this project's.

    Rows from another project's folders are left out. A file that doesn't exist yet is no fault.

    Args:
        path: A transcript, or `FILE#ID` for one of the conversations in a database.
        deadline: The `time.monotonic()` after which no more is read. One short commit follows it.
        controls: The capture controls, if they have been read.
    """
    folder = os.path.realpath(workspace.caller.folder)
    home = home_of(folder)
    controls = controls or read_controls()
    if controls.excludes_caller(home, folder):
        return Captured(0, True, [], "excluded")
    is_global = workspace.location.scope == "global"
    capture_filter = CaptureFilter(
        controls, Projects(home), lambda project: is_global or project == home, deadline
    )
    on_disk, part = split_part(workspace.path(path))
    name = workspace.location.tracked(on_disk)
    is_paused = controls.pause_on(home) is not None
    skipped: dict[Skipped, None] = {}
    store, turns = source_store(workspace), 0
    if os.path.lexists(on_disk):
        with skipping(name, skipped) as report:
            file = File(on_disk, name, report, [folder, home])
            found = known_transcript(file)
            capture_filter.start_file(file, home, part)
            if is_paused:
                _exclude_if_untimed(workspace, file, found, deadline)
            else:
                for run in new_runs(store, file, found, capture_filter):
                    new = new_among([run], store.put("capture", name, [run]))
                    turns += sum(map(turns_in_run, new))
    if is_paused or capture_filter.excluded:
        return Captured(turns, True, list(skipped), "paused" if is_paused else "excluded")
    unknown_rows = dict(capture_filter.unknown_rows) or None
    return Captured(turns, not capture_filter.was_cut_short, list(skipped), None, unknown_rows)


def known_transcript(file: File) -> Recognised:
    """Recognise a transcript or raise. One whose first line is unfinished counts as empty."""
    found = transcript_in(file)
    if found is None and "\n" in file.start:
        raise unknown_format(f"{file.name} is in an unknown format")
    return [] if found is None else found


def _exclude_if_untimed(
    workspace: Workspace, file: File, found: Recognised, deadline: float | None
) -> None:
    """Exclude a paused log without timestamps, whose paused turns would pass for later ones."""
    runs = new_runs(source_store(workspace), file, found, Reader(deadline=deadline))
    turns = (turn for run in runs for turn in read_turns(run.content))
    if isinstance(found, Log) and any(turn.ts is None for turn in turns):
        path = os.path.realpath(file.path)
        change_controls(lambda controls: controls.excluding(conversation=path))
