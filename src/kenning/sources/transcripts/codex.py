"""Codex's rollout files. Each message appears twice; the `response_item` is the one read."""

import re
from collections.abc import Iterable, Iterator

from kenning.model.codec import dig
from kenning.sources.transcripts.events import Did, Event, Log, Said, Unknown, session_of
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, row_of, rows_in, string, text_in, texts_in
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
)
_FROM_EDITOR = (
    r"(?s)^# (?:Context from my IDE|Files mentioned by the user).*## My request for Codex:"
)


def recognise(file: File) -> Log | None:
    rows = file.first_rows
    if not any(row.get("type") in _ROW_TYPES and "payload" in row for row in rows):
        return None
    # A subagent's file repeats its parent's header further down, so only the first one counts.
    header = next((row.get("payload") for row in rows if row.get("type") == "session_meta"), None)
    rollout = _Rollout(row_of(header))
    parent = dig(header, "session_id") if rollout.is_subagent else None
    return Log("codex", session_of(dig(header, "id"), parent), rollout.read, rollout)


class _Rollout:
    def __init__(self, header: Row) -> None:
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
        return len(self.calls) + (self._cwd != self._first_cwd)

    def read(self, row: Row) -> Iterator[Event]:
        kind, payload = row.get("type"), row_of(row.get("payload"))
        events: Iterable[Said | Did] = ()
        if kind == "turn_context":
            self._cwd = payload.get("cwd") or self._cwd
        elif kind == "event_msg":
            events = self._report(row_of(payload.get("item")) or payload)
        elif kind != "response_item":
            if kind not in _BOOKKEEPING:
                yield Unknown(kind)
        elif payload.get("type") == "message":
            events = self._message(row, payload)
        elif payload.get("type") in _CALLS:
            self._open(payload)
        elif payload.get("type") in _RESULTS:
            events = self._result(payload)
        for event in events:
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
            text = re.sub(_FROM_EDITOR, "", "\n\n".join(texts))
            yield Said(message.get("id"), "user", text, is_typed=self._is_interactive)

    def _open(self, item: Row) -> None:
        id, name = item.get("call_id"), item.get("name", "shell")
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        if call := call_of(id, name, arguments):
            self.calls[id] = call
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
