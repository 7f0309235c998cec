"""A Cline task's `ui_messages.json`, which has what was shown, and isn't cut to fit the model."""

import os
import re
from collections.abc import Iterator

from kenning.sources.transcripts.events import Dialogue, Did, Event, Said
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, array_in, row_of, string

_FOLDER = re.compile(r"# Current Work(?:ing|space) Directory \((.+?)\) Files")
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
    folders = (_FOLDER.search(string(request.get("request"))) for request in requests)
    cwd = next((folder[1] for folder in folders if folder), None)
    is_in_task_folder = file.stem == "ui_messages"
    task = os.path.basename(os.path.dirname(file.path)) if is_in_task_folder else rows[0].get("ts")
    return [Dialogue("cline", task, _events(rows), cwd=cwd)]


def _events(rows: list[Row]) -> Iterator[Event]:
    kinds = [row.get("say") or row.get("ask") for row in rows]
    for position, (kind, row) in enumerate(zip(kinds, rows, strict=True)):
        text, time = string(row.get("text")), row.get("ts")
        if kind in ("task", "user_feedback") or (kind == "text" and position == 0):
            yield Said(time, "user", text, time)
        elif kind in ("text", "completion_result"):
            yield Said(time, "assistant", text.removesuffix("HAS_CHANGES"), time)
        elif kind in _WRAPPED:
            yield Said(time, "assistant", string(row_of(text).get(_WRAPPED[kind], text)), time)
        elif kind == "command":
            # One that was only asked for is known to have run by its output.
            has_output = kinds[position + 1 : position + 2] == ["command_output"]
            if row.get("type") == "say" or row.get("commandCompleted") or has_output:
                yield Did(time, time, text.removesuffix("REQ_APP"))
        # The file doesn't say whether an edit that had to be asked for was approved.
        elif row.get("say") == "tool" and (tool := row_of(text)).get("tool") in _EDITS:
            yield Did(time, time, files=[tool.get("path")])
