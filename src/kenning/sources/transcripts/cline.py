"""A Cline task's `ui_messages.json`, which has what was shown, and isn't cut to fit the model."""

import os
import re
from collections.abc import Iterable, Iterator

from kenning.sources.transcripts.events import Dialogue, Did, Event, Said
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.replies import refusal
from kenning.sources.transcripts.rows import Row, array_in, row_of, string

_FOLDER = re.compile(r"# Current Work(?:ing|space) Directory \((.+?)\) Files")
_DENIED = re.compile(r"\] Result:\s*The user denied this operation")
_EXECUTED = re.compile(r"\] Result:\s*Command (?:executed|failed|is still running)")
_EDITS = ("editedExistingFile", "newFileCreated", "fileDeleted", "appliedDiff")
#: Messages whose text is JSON, with the field that holds the agent's words.
_WRAPPED = {"followup": "question", "plan_mode_respond": "response", "act_mode_respond": "response"}


def recognise(file: File) -> list[Dialogue] | None:
    if not all(re.search(rf'"{key}"\s*:', file.start) for key in ("ts", "type", "say")):
        return None
    rows = array_in(file.text())
    if rows is None and file.stem == "ui_messages":
        file.report(0, "is damaged or cut off")
        return []
    if not rows or rows[0].get("type") != "say":
        return None
    requests = (row_of(row.get("text")) for row in rows if row.get("say") == "api_req_started")
    cwd = folder_of_task(file, (string(request.get("request")) for request in requests))
    is_in_task_folder = file.stem == "ui_messages"
    task = os.path.basename(os.path.dirname(file.path)) if is_in_task_folder else rows[0].get("ts")
    return [Dialogue("cline", task, _events(rows), cwd=cwd)]


def folder_of_task(file: File, requests: Iterable[str]) -> str | None:
    """Find a task's working folder in what it sent the model, or else in Cline's list of tasks."""
    if named := next(filter(None, map(_FOLDER.search, requests)), None):
        return named[1]
    folder = os.path.dirname(file.path)
    path = os.path.join(os.path.dirname(os.path.dirname(folder)), "state", "taskHistory.json")
    tasks = array_in(File(path, path, file.report).text()) if os.path.isfile(path) else None
    task = next((task for task in tasks or () if task.get("id") == os.path.basename(folder)), {})
    return string(task.get("cwdOnTaskInitialization")) or None


def _events(rows: list[Row]) -> Iterator[Event]:
    refusals = set()
    for position, row in enumerate(rows):
        kind, text, time = _kind(row), string(row.get("text")), row.get("ts")
        if kind in ("task", "user_feedback") or (kind == "text" and position == 0):
            if position not in refusals:
                yield Said(time, "user", text, time)
        elif kind in ("text", "completion_result"):
            yield Said(time, "assistant", text.removesuffix("HAS_CHANGES"), time)
        elif kind in _WRAPPED:
            yield Said(time, "assistant", string(row_of(text).get(_WRAPPED[kind], text)), time)
            if picked := string(row_of(text).get("selected")):
                yield Said(f"{time}.picked", "user", f"Picked: {picked}", time)
        elif kind in ("command", "tool"):
            tool = "shell" if kind == "command" else row_of(text).get("tool")
            arguments = (
                row_of(text) if kind == "tool" else {"command": text.removesuffix("REQ_APP")}
            )
            later, request = _until_next_request(rows, position)
            if row.get("type") == "ask" and _DENIED.search(request):
                reply = next((at for at in later if _kind(rows[at]) == "user_feedback"), None)
                if reply is not None and reply not in refusals:
                    refusals.add(reply)
                    name, reason = (
                        "edit" if tool in _EDITS else tool,
                        string(rows[reply].get("text")),
                    )
                    events = refusal(time, name, arguments, reason, is_typed=False)
                    yield from (event._replace(time=rows[reply].get("ts")) for event in events)
            elif kind == "command":
                has_output = any(_kind(rows[at]) == "command_output" for at in later)
                has_run = row.get("commandCompleted") or has_output or _EXECUTED.search(request)
                if row.get("type") == "say" or has_run:
                    yield Did(time, time, arguments["command"])
            elif tool in _EDITS and (row.get("type") == "say" or "successfully saved" in request):
                yield Did(time, time, files=[arguments.get("path")])


def _kind(row: Row) -> str:
    return string(row.get("say") or row.get("ask"))


def _until_next_request(rows: list[Row], position: int) -> tuple[range, str]:
    """Find the rows up to the next request, and its text, which says what came of a call."""
    later = range(position + 1, len(rows))
    end = next((at for at in later if _kind(rows[at]) == "api_req_started"), None)
    if end is None:
        return later, ""
    return range(position + 1, end), string(row_of(rows[end].get("text")).get("request"))
