"""The `capture` commands, which pause, resume, exclude and include conversations' capture."""

import os
from typing import Literal, NamedTuple

from kenning.model.errors import NotFoundError
from kenning.model.identity import now
from kenning.model.limits import check_not_blank
from kenning.operation import Path, operation
from kenning.sources.capture.controls import Controls, Pause, change_controls, read_controls
from kenning.sources.capture.conversation_ids import transcript_folders, whole_id
from kenning.sources.capture.host_notes import notes_written
from kenning.sources.capture.paused_notes import note_end, note_start
from kenning.sources.capture.transcript import known_transcript
from kenning.sources.projects import home_of, project_of
from kenning.sources.reading import split_part
from kenning.sources.transcripts.cleaning import clean
from kenning.sources.transcripts.events import Log
from kenning.sources.transcripts.file import File
from kenning.store.conversations import conversation_named
from kenning.workspace.discovery import location_at
from kenning.workspace.location import is_inside, registry
from kenning.workspace.registration import ensure_registered
from kenning.workspace.workspace import Workspace


class CaptureStatusResult(NamedTuple):
    project: str
    state: Literal["on", "paused", "excluded"]
    #: The pauses that haven't ended, of any project.
    pauses: list[Pause]
    excluded_folders: list[str]
    excluded_conversations: list[str]


def _status(workspace: Workspace, controls: Controls) -> CaptureStatusResult:
    home = home_of(workspace.caller.folder)
    pauses = [pause for pause in controls.pauses if pause.until is None]
    excluded = list(controls.excluded_folders), list(controls.excluded_conversations)
    if controls.excludes_caller(home, workspace.caller.folder):
        return CaptureStatusResult(home, "excluded", pauses, *excluded)
    is_paused = controls.pause_on(home)
    return CaptureStatusResult(home, "paused" if is_paused else "on", pauses, *excluded)


def _text(status: CaptureStatusResult) -> str:
    state = "off, as it is excluded" if status.state == "excluded" else status.state
    lines = [f"For {status.project}, capture is {state}."]
    for pause in status.pauses:
        lines.append(f"paused: {pause.project or 'every project'}, since {pause.since}")
    for name in status.excluded_folders + status.excluded_conversations:
        lines.append(f"excluded: {name}")
    return "\n".join(lines)


@operation(
    "capture status",
    "setup",
    text=_text,
    is_located=False,
    takes_draft=False,
    effect="reads",
    runs_on_client=True,
)
def capture_status(workspace: Workspace) -> CaptureStatusResult:
    """Say whether this project's conversations are captured, and list what is held back."""
    home_of(workspace.caller.folder)  # which notices a move, for the controls to follow
    return _status(workspace, read_controls())


@operation(
    "capture pause", "setup", text=_text, is_located=False, takes_draft=False, runs_on_client=True
)
def capture_pause(workspace: Workspace, *, all: bool = False) -> CaptureStatusResult:
    """Stop capturing this project. What is said until `capture resume` is never captured.

    Args:
        all: Pause every project on this machine.
    """
    if project := _project_meant(workspace, all):
        _register(project)

    def pause(controls: Controls) -> Controls:
        if any(pause.until is None and pause.project == project for pause in controls.pauses):
            return controls
        started = Pause(now(), None, project)
        note_start(started, notes_written(project))
        return controls._replace(pauses=(*controls.pauses, started))

    return _status(workspace, change_controls(pause))


@operation(
    "capture resume", "setup", text=_text, is_located=False, takes_draft=False, runs_on_client=True
)
def capture_resume(workspace: Workspace, *, all: bool = False) -> CaptureStatusResult:
    """Capture what is said in this project from now on.

    Args:
        all: End every pause on this machine.
    """
    project = _project_meant(workspace, all)

    def resume(controls: Controls) -> Controls:
        ending = [
            pause
            for pause in controls.pauses
            if not pause.until and project in (None, pause.project)
        ]
        for pause in ending:
            note_end(pause, notes_written(pause.project, pause.ended(now()).since))
        pauses = (pause.ended(now()) if pause in ending else pause for pause in controls.pauses)
        return controls._replace(pauses=tuple(pauses))

    status = _status(workspace, change_controls(resume))
    if status.state == "paused":
        workspace.warnings.append(
            "every project is still paused; use `kenning capture resume --all`"
        )
    return status


def _register(folder: str) -> None:
    """Register a project that has no store, so that its controls follow it when it moves."""
    if (project := project_of(folder)) and not project.has_store:
        ensure_registered(location_at(project.home))


def _project_meant(workspace: Workspace, is_all: bool) -> str | None:
    is_everywhere = is_all or workspace.location.scope == "global"
    return None if is_everywhere else home_of(workspace.caller.folder)


@operation(
    "capture exclude", "setup", text=_text, is_located=False, takes_draft=False, runs_on_client=True
)
def capture_exclude(workspace: Workspace, what: Path | None = None) -> CaptureStatusResult:
    """Keep a project, or one conversation, from being captured. What is stored already stays.

    Args:
        what: A folder, a transcript, or the host's id of a conversation. By default, this project.
    """
    folder, conversation = _named(workspace, what)
    if str(what).startswith((".", "~", os.sep)) or str(what).endswith((".json", ".jsonl")):
        os.stat(split_part(workspace.path(str(what)))[0])  # a mistyped path mustn't pass for an id
    if folder:
        _register(folder)
    controls = change_controls(
        lambda current: current.excluding(folder=folder, conversation=conversation)
    )
    if conversation and workspace.location.exists:
        names = (conversation, workspace.location.tracked(workspace.path(conversation)))
        found = (conversation_named(workspace.view, name) for name in names)
        if stored := next(filter(None, found), None):
            ids = ", ".join(str(source.id) for source in stored.sources)
            workspace.warnings.append(
                f"{stored.turns} turns are stored already; to remove them, erase sources {ids}"
            )
    return _status(workspace, controls)


@operation(
    "capture include", "setup", text=_text, is_located=False, takes_draft=False, runs_on_client=True
)
def capture_include(workspace: Workspace, what: Path | None = None) -> CaptureStatusResult:
    """Lift an exclusion. The next capture also takes what was said while it held.

    Args:
        what: A folder, a transcript, or the host's id of a conversation. By default, this project.
    """
    names = set(_named(workspace, what))
    names |= {str(what), os.path.realpath(workspace.path(what))} if what else set()

    for record in registry().records():  # where the folder was before its project moved
        within = [name[len(record.home) :] for name in names if is_inside(name, record.home)]
        names.update(old + rest for old in record.homes for rest in within)

    def include(controls: Controls) -> Controls:
        folders, conversations = (
            tuple(name for name in excluded if name not in names)
            for excluded in (controls.excluded_folders, controls.excluded_conversations)
        )
        included = controls._replace(excluded_folders=folders, excluded_conversations=conversations)
        if included == controls:
            message = f"{what or 'this project'} is not among the exclusions"
            raise NotFoundError("not_found", message, hint="See `kenning capture status`.")
        return included

    return _status(workspace, change_controls(include))


def _named(workspace: Workspace, what: Path | None) -> tuple[str, str]:
    """Resolve an argument to (folder, conversation). An id is preferred, as hosts move files."""
    if what is None:
        return home_of(workspace.caller.folder), ""
    check_not_blank("the folder or conversation", str(what))
    path, part = split_part(os.path.realpath(workspace.path(what)))
    if os.path.isdir(path):
        project = project_of(path)
        return (project.home if project and project.root == path else path), ""
    if part or not os.path.exists(path):
        return "", part[1:] or whole_id(workspace, str(what), transcript_folders(workspace, None))
    found = known_transcript(File(path, str(what), lambda *_: None))
    first = found if isinstance(found, Log) else next(iter(found), None)
    if first is None or (not isinstance(first, Log) and first.is_one_of_many):
        return "", path
    return "", clean(first.session) or path
