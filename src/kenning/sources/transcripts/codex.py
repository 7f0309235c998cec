"""Codex's rollout files. Each message appears twice; the `response_item` is the one read."""

import json
import os
import re
from collections.abc import Iterable, Iterator

from kenning.model.codec import dig
from kenning.model.limits import MAX_TRANSCRIPT_LINE_BYTES
from kenning.sources.transcripts.events import Did, Event, Log, Said, Unknown, session_of
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.replies import answer, approved_plan
from kenning.sources.transcripts.rows import Row, row_of, rows_in, string, text_in, texts_in
from kenning.sources.transcripts.searching import rows_holding
from kenning.sources.transcripts.tools import call_of, command_line, ended, status_among, status_in

_ROW_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_BOOKKEEPING = ("session_meta", "compacted", "token_usage_record", "world_state")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
#: Older versions don't say what kind of text a user message is, so these are known by their start.
_HOST_OPENINGS = (
    "# AGENTS.md instructions",
    "<environment_context>",
    "<hook_prompt",
    "<skill>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_action>",
    "<user_instructions>",
    "<user_shell_command>",
    "Generate a file named AGENTS.md that serves as a contributor guide",  # `/init`
)
#: Codex's apps put open files, selections and attachments before the request. A selection may hold
#: such a heading too, so the last one counts.
_FROM_EDITOR = r"(?sm)\A\s*[#<].*^## My request(?: for Codex)?:"
_PLAN_PROMPT = r"PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below[^\n]*"
_LATE_ANSWERS = "send_user_message_question_reply>"


def recognise(file: File) -> Log | None:
    rows = file.first_rows
    if not any(row.get("type") in _ROW_TYPES and "payload" in row for row in rows):
        return None
    # A subagent's file repeats its parent's header further down, so only the first one counts.
    header = next((row.get("payload") for row in rows if row.get("type") == "session_meta"), None)
    rollout = _Rollout(file, row_of(header))
    parent = dig(header, "session_id") if rollout.is_subagent else None
    return Log("codex", session_of(dig(header, "id"), parent), rollout.read, rollout)


class _Rollout:
    def __init__(self, file: File, header: Row) -> None:
        self._file = file
        #: The questions of each call that awaits its answers.
        self._questions: dict[object, list[Row]] = {}
        self._answered: set[object] = set()
        self._rewinds_to: object = None
        self.is_subagent = header.get("thread_source") == "subagent" or bool(
            dig(header, "source", "subagent")
        )
        # The SDKs and `codex exec` say so in one of these fields, and `codex mcp-server` too.
        self._is_interactive = header.get("source") in (None, "cli", "vscode") and not re.search(
            "exec|sdk", string(header.get("originator"))
        )
        self.calls: dict[object, Did] = {}
        #: A long command outlives its call. These lead from its process, and the polls of that
        #: process, back to the call.
        self._calls_behind: dict[object, object] = {}
        self._cwd = self._first_cwd = header.get("cwd")
        self._branch = dig(header, "git", "branch")

    def __len__(self) -> int:
        """How much a later reading must find again: the open calls, and a change of folder."""
        waiting = len(self.calls) + len(self._questions) + bool(self._rewinds_to)
        return waiting + (self._cwd != self._first_cwd)

    def read(self, row: Row) -> Iterator[Event]:
        kind, payload = row.get("type"), row_of(row.get("payload"))
        events: Iterable[Said | Did] = ()
        if kind == "turn_context":
            self._cwd = payload.get("cwd") or self._cwd
        elif kind == "session_meta" and payload.get("history_base"):
            self._rewinds_to = _time_after_base(self._file, row_of(payload["history_base"]))
        elif payload.get("type") == "thread_rolled_back":
            self._rewinds_to = _time_rolled_back_to(self._file, row)
        elif kind == "retained_context":
            events = self._retained(payload)
        elif kind == "event_msg":
            events = self._report(row_of(payload.get("item")) or payload)
        elif kind != "response_item":
            if kind not in _BOOKKEEPING:
                yield Unknown(kind)
        elif payload.get("type") == "message":
            events = self._message(row, payload)
        elif payload.get("type") in _CALLS:
            self._open(payload)
        elif payload.get("type") in _RESULTS and payload.get("call_id") in self._questions:
            events = self._answers(payload)
        elif payload.get("type") in _RESULTS:
            events = self._result(payload)
        for event in events:
            if isinstance(event, Said) and self._rewinds_to:
                event, self._rewinds_to = event._replace(rewinds_to=self._rewinds_to), None
            yield event._replace(time=row.get("timestamp"), cwd=self._cwd, branch=self._branch)

    def _message(self, row: Row, message: Row) -> Iterator[Said]:
        texts = texts_in(message.get("content"), "input_text", "output_text")
        flags = ("compaction_output", "inherited_user_message")
        if any(dig(row, "metadata", flag) for flag in flags):
            return
        if message.get("role") == "assistant":
            yield Said(message.get("id"), "assistant", "\n\n".join(texts))
        kinds = dig(message, "internal_chat_message_metadata_passthrough", "content_item_kinds")
        is_prompt = not self.is_subagent and (not isinstance(kinds, list) or "user.text" in kinds)
        texts = [text for text in texts if not text.lstrip().startswith(_HOST_OPENINGS)]
        if message.get("role") == "user" and is_prompt and texts:
            self.calls.clear()
            self._questions.clear()
            text = re.sub(_FROM_EDITOR, "", "\n\n".join(texts))
            if opening := re.match(_PLAN_PROMPT, text.lstrip()):
                yield approved_plan(message.get("id"), text.lstrip()[opening.end() :])
            elif text.startswith(f"<{_LATE_ANSWERS}"):
                yield from _late_answers(text, message.get("id") or row.get("timestamp"))
            else:
                yield Said(message.get("id"), "user", text, is_typed=self._is_interactive)

    def _answers(self, result: Row) -> Iterator[Said]:
        id = result["call_id"]
        self._answered.add(id)
        given = row_of(text_in(result.get("output"), "input_text"))
        for number, question in enumerate(self._questions.pop(id), start=1):
            words = dig(given, "answers", string(question.get("id")), "answers") or ()
            notes = [string(word).removeprefix("user_note: ") for word in words]
            notes = [note for note in notes if note != "None of the above"]
            yield from answer(f"{id}.{number}", question, notes, is_typed=self._is_interactive)

    def _retained(self, record: Row) -> Iterator[Said]:
        """Read the host's own record of answers, unless the call's result is yet to give them."""
        id = record.get("call_id")
        if record.get("type") != "verified_answer" or id in self._questions or id in self._answered:
            return
        for number, entry in enumerate(rows_in(record.get("questions")), start=1):
            # The question is followed by a line for each option that was picked.
            asked, *described = string(entry.get("question")).split("\n")
            options = [{"label": line.partition(": ")[0]} for line in described]
            picks, _, note = string(entry.get("answer")).partition("user_note: ")
            question = {"question": asked, "options": options}
            words = [*picks.splitlines(), note]
            is_typed = self._is_interactive and not set(picks.splitlines()) - {
                option["label"] for option in options
            }
            yield from answer(f"{id}.{number}", question, words, is_typed=is_typed)

    def _open(self, item: Row) -> None:
        id, name = item.get("call_id"), item.get("name", "shell")
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        if call := call_of(id, name, arguments):
            self.calls[id] = call
        elif name == "request_user_input":
            self._questions[id] = rows_in(row_of(arguments).get("questions"))
        elif name == "write_stdin":
            self._calls_behind[id] = self._calls_behind.get(row_of(arguments).get("session_id"))

    def _result(self, item: Row) -> list[Did]:
        id = self._calls_behind.pop(item.get("call_id"), None) or item.get("call_id")
        if id not in self.calls:
            return []
        text = text_in(item.get("output"), "input_text")
        heading, _, output = text.partition("\nOutput:\n")
        if running := re.search(r"Process running with session ID (\d{1,18})", heading):
            self._calls_behind[int(running[1])] = id
            return []
        call = self.calls.pop(id)
        if fields := row_of(text):
            status = status_among(fields.get("metadata", fields), "exit_code")
            return ended(call, string(fields.get("output")), status)
        status = status_in(heading)
        if status is None and not text.startswith("Success"):
            return []  # it was refused, or aborted
        return ended(call, output, status)

    def _report(self, item: Row) -> list[Did]:
        """Read a finished command or edit. Newer versions' scripted calls leave only these."""
        id = item.get("call_id") or item.get("id")
        if item.get("type") in ("CommandExecution", "exec_command_end"):
            self.calls.pop(id, None)
            output = string(item.get("aggregated_output") or item.get("stderr"))
            call = Did(id, command=command_line(item.get("command")))
            was_run = item.get("status") != "declined"
            return ended(call, output, status_among(item, "exit_code")) if was_run else []
        if item.get("type") in ("FileChange", "patch_apply_end"):
            self.calls.pop(id, None)
            changes = item.get("changes")
            files = [*row_of(changes), *(change.get("path") for change in rows_in(changes))]
            is_applied = item.get("success") or item.get("status") == "completed"
            return [Did(id, files=files)] if is_applied else []
        return []


def typed_in(prompt: str) -> str:
    """Take Codex's own words, and an editor's context, out of a prompt."""
    return "" if prompt.startswith(_HOST_OPENINGS) else re.sub(_FROM_EDITOR, "", prompt).strip()


def _late_answers(text: str, id: object) -> Iterator[Said]:
    """Read answers that came as a message. It doesn't say whether they were picked or typed."""
    body = text.removeprefix(f"<{_LATE_ANSWERS}").partition(f"</{_LATE_ANSWERS}")[0]
    for number, entry in enumerate(rows_in(json.loads(body)), start=1):
        yield from answer(f"{id}.{number}", entry, [string(entry.get("answer"))], is_typed=False)


def _time_after_base(file: File, base: Row) -> object:
    """Find the time of the first row that a new file leaves behind in the one that it continues."""
    from glob import escape, glob

    folder = os.path.dirname(file.path)
    name = f"rollout-*{escape(string(base.get('thread_id')))}.jsonl"
    patterns = [name]
    if re.search(r"\d{4}.\d\d.\d\d$", folder):
        patterns.append(f"../../../*/*/*/{name}")
    for found in (found for pattern in patterns for found in glob(pattern, root_dir=folder)):
        path = os.path.join(folder, found)
        if os.path.isfile(path) and not os.path.samefile(path, file.path):
            with open(path, "rb") as earlier:
                earlier.seek(max(0, int(base.get("end_byte_offset") or 0)))
                return row_of(earlier.readline(MAX_TRANSCRIPT_LINE_BYTES)).get("timestamp")
    return None


def _time_rolled_back_to(file: File, rollback: Row) -> object:
    """Find the time of the first prompt that an older version's rewind takes back."""
    times: list[object] = []
    for row in rows_holding(file, '"type"'):
        payload = row_of(row.get("payload"))
        if payload.get("type") == "thread_rolled_back":
            kept = max(0, len(times) - int(payload.get("num_turns") or 0))
            if row == rollback:
                return next(iter(times[kept:]), None)
            del times[kept:]
        elif payload.get("role") == "user":
            texts = texts_in(payload.get("content"), "input_text")
            if not all(text.lstrip().startswith(_HOST_OPENINGS) for text in texts):
                times.append(row.get("timestamp"))
    return None
