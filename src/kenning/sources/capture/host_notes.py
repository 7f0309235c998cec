"""Keep the notes that Claude Code and Codex write for themselves as sources. They are only read."""

import os
import re
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime

from kenning.mirrors.files import read_file, settled_stamp, stamp_of
from kenning.model.errors import KenningError
from kenning.model.identity import timestamp
from kenning.model.source_store import Snapshot
from kenning.sources.capture.controls import Controls
from kenning.sources.capture.places import NOTE_HOSTS, codex_folders, note_folders
from kenning.sources.intake import Intake
from kenning.sources.private_notes import public_text
from kenning.sources.projects import Projects, home_of
from kenning.sources.skipping import Skipped, skipping
from kenning.sources.snapshot import file_snapshot
from kenning.store import sources
from kenning.text.encoding import decode
from kenning.workspace.workspace import Workspace

_GROUP_START = re.compile(r"(?m)^(?=# Task Group)")
_GROUP_FOLDERS = re.compile(r"(?m)^(?:applies_to: *cwd=|cwd: *)([^;\n]+)")
#: What the store's cache of file stamps holds for a note that has been read.
_READ = "host note"


def refresh_notes(
    workspace: Workspace,
    controls: Controls,
    skipped: dict[Skipped, None],
    *,
    hosts: Collection[str] = NOTE_HOSTS,
    projects: Projects | None = None,
    deadline: float | None = None,
    is_dry: bool = False,
) -> int:
    """Store the project's changed notes, retire its deleted ones, and count those that were new.

    Notes are personal and each project's own, so a server or the global store gets none.
    """
    location = workspace.location
    if workspace.server or location.scope != "project" or not location.exists:
        return 0
    home = home_of(workspace.caller.folder)
    projects = projects or Projects(home)
    homes = [home, *projects.former_homes]
    paths, gone = [], []
    for folder, notes in note_folders(hosts, homes):
        paths += notes
        heads = sources.heads_within(workspace.view, location.tracked(folder))
        held = (head.path for head, _ in heads if not head.is_gone)
        gone += [path for path in held if not os.path.exists(location.on_disk(path))]
    if not (paths or gone):
        return 0
    if controls.withholds(home, workspace.caller.folder):
        return 0
    snapshots, stamps = [], []
    for path in paths:
        if deadline is not None and time.monotonic() >= deadline:
            break
        with skipping(path, skipped):
            status = os.stat(path)
            # Only hooks go by stamps, so that `backfill` finds what a lifted exclusion held back.
            if deadline and workspace.local.outcome_of_adding(path, stamp_of(status)) == _READ:
                continue
            stamps.append((path, settled_stamp(status), _READ))
            written_at = timestamp(datetime.fromtimestamp(status.st_mtime, UTC))
            if controls.was_paused(home, written_at):
                continue
            text = public_text(_own_part(path, home, controls, projects), path)
            if text.strip():
                snapshots.append(file_snapshot(location.tracked(path), text.encode()))
            else:
                gone.append(location.tracked(path))
    if is_dry:
        return _take(Intake(workspace.view, queues=False), snapshots)
    count = _commit(workspace, snapshots, gone) if snapshots or gone else 0
    if stamps:
        workspace.local.set_outcomes(stamps)
    return count


def notes_written(home: str | None, since: str = "") -> Iterator[tuple[str, str]]:
    """Yield the path and text of each note written since a time, for one project or for all."""
    projects = Projects(home)
    homes = [home, *projects.former_homes] if home else None
    for path in (path for _, paths in note_folders(homes=homes) for path in paths):
        with suppress(OSError, KenningError):  # what can't be read isn't captured either
            # A file's time may lag the clock, and some file systems note only every other second.
            if timestamp(datetime.fromtimestamp(os.path.getmtime(path) + 2, UTC)) < since:
                continue
            if home:
                yield path, _own_part(path, home, Controls(), projects)
            else:
                yield path, decode(read_file(path, path), path).text


def _own_part(path: str, home: str, controls: Controls, projects: Projects) -> str:
    """A note's text, with blank lines for what is another project's or is excluded."""
    text = decode(read_file(path, path), path).text
    is_shared = any(path.startswith(os.path.join(folder, "memories")) for folder in codex_folders())
    if controls.excludes_folder(path) or controls.excludes_conversation(None, path):
        return ""

    def is_own(part: str) -> bool:
        if any(name in part for name in controls.excluded_conversations):
            return False
        if not is_shared:
            return True
        named = _GROUP_FOLDERS.search(part)
        listed = re.split(r"(?:, | and )(?:cwd=)?", named[1]) if named else []
        folders = [folder.strip("`\"' \r") for folder in listed]
        return bool(folders) and all(map(is_project_folder, folders))

    def is_project_folder(folder: str) -> bool:
        folder = os.path.expanduser(folder.removeprefix("\\\\?\\"))
        if not os.path.isabs(folder):  # prose, which would be taken for a folder below this one
            return False
        with suppress(ValueError):
            project = projects.of_present_or_former(folder)
            is_excluded = controls.excludes_folder(projects.real(folder))
            return project is not None and project.home == home and not is_excluded
        return False

    parts = _GROUP_START.split(text) if is_shared else [text]
    kept = "".join(part if is_own(part) else "\n" * part.count("\n") for part in parts)
    return text if kept == text else kept.rstrip("\n") + "\n"


def _take(intake: Intake, snapshots: list[Snapshot]) -> int:
    return sum(taken.is_new for taken in map(intake.try_take, snapshots) if taken)


def _commit(workspace: Workspace, snapshots: list[Snapshot], gone: list[str]) -> int:
    with workspace.writing():
        intake = Intake(workspace.view, queues=False)
        count = _take(intake, snapshots)
        for path in gone:
            intake.retire(path)
        if intake.changes:
            workspace.commit("capture", "hosts' notes", intake.changes, detail={"files": count})
    return count
