"""Capture the new turns of one transcript. This is what hooks call."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from kenning.model.conversation import read_turns
from kenning.model.errors import RefusedError
from kenning.sources.capture.capture_filter import CaptureFilter
from kenning.sources.capture.controls import change_controls, read_controls
from kenning.sources.intake import Intake
from kenning.sources.projects import Projects, home_of
from kenning.sources.reading import new_runs, split_part, transcript_in, unknown_format
from kenning.sources.remote_workspace import Action, RemoteWorkspace, holder_for
from kenning.sources.skipping import Skipped, skipping
from kenning.sources.snapshot import Snapshot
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


def capture_transcript(workspace: Workspace, path: str, deadline: float | None = None) -> Captured:
    """Take what is new in a transcript that a host says is this project's.

    Rows from another project's folders are left out. A file that doesn't exist yet is no fault.

    Args:
        path: A transcript, or `FILE#ID` for one of the conversations in a database.
        deadline: The `time.monotonic()` after which no more is read. One short commit follows it.
    """
    folder = os.path.realpath(workspace.caller.folder)
    home = home_of(folder)
    controls = read_controls()
    if controls.excludes_folder(home) or controls.excludes_folder(folder):
        return Captured(0, True, [], "excluded")
    is_global = workspace.location.scope == "global"
    capture_filter = CaptureFilter(
        controls,
        Projects(home),
        lambda each: is_global or each == home,
        deadline=deadline,
    )
    on_disk, part = split_part(workspace.path(path))
    name = workspace.location.tracked(on_disk)
    is_paused = controls.pause_on(home) is not None
    skipped: dict[Skipped, None] = {}
    turns = 0
    if os.path.lexists(on_disk):
        with skipping(name, skipped) as report:
            file = File(on_disk, name, report, [folder, home])
            found = known_transcript(file)
            capture_filter.turn_to(file, home, part)
            if is_paused:
                _exclude_if_untimed(workspace, file, found, deadline)
            for run in (
                () if is_paused else new_runs(holder_for(workspace), file, found, capture_filter)
            ):
                turns += sum(map(turns_in_run, commit_runs(workspace, "capture", name, [run])))
    if is_paused or capture_filter.excluded:
        return Captured(turns, True, list(skipped), "paused" if is_paused else "excluded")
    unknown_rows = dict(capture_filter.unknown_rows) or None
    return Captured(turns, not capture_filter.was_cut_short, list(skipped), None, unknown_rows)


def known_transcript(file: File) -> Recognised:
    """A file that its host has only just begun holds nothing yet."""
    found = transcript_in(file)
    if found is None and "\n" in file.start:
        raise unknown_format(f"{file.name} is in an unknown format")
    return [] if found is None else found


def commit_runs(
    workspace: Workspace, action: Action, target: str, runs: Sequence[Snapshot]
) -> list[Snapshot]:
    """Gives the runs that were new. One that another process has just taken is dropped."""
    if isinstance(workspace, RemoteWorkspace):
        taken = workspace.send(action, target, runs)
        return [run for run, each in zip(runs, taken, strict=True) if each and each.is_new]
    with workspace.writing():
        intake = Intake(workspace.view)
        new = take_runs(intake, runs)
        if intake.changes:
            workspace.commit(
                action, target, intake.changes, detail={"turns": sum(map(turns_in_run, new))}
            )
    return new


def take_runs(intake: Intake, runs: Sequence[Snapshot]) -> list[Snapshot]:
    """Gives those that are new. A conversation that was erased is passed over."""
    new = []
    for run in runs:
        with suppress(RefusedError):
            if intake.fits(run) and intake.take(run).is_new:
                new.append(run)
    return new


def turns_in_run(run: Snapshot) -> int:
    return run.content.count(b"\n")


def _exclude_if_untimed(
    workspace: Workspace, file: File, found: Recognised, deadline: float | None
) -> None:
    """Without their times, the turns of a pause couldn't be told from later ones."""
    runs = new_runs(holder_for(workspace), file, found, Reader(deadline=deadline))
    turns = (turn for run in runs for turn in read_turns(run.content))
    if isinstance(found, Log) and any(turn.ts is None for turn in turns):
        path = os.path.realpath(file.path)
        change_controls(lambda controls: controls.excluding(conversation=path))
