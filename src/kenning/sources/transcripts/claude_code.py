"""Claude Code's session files. Many `user` rows were written by the host, not by the person."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from kenning.model.codec import dig
from kenning.sources.transcripts.events import Did, Event, Log, Said, Unknown, session_of
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.replies import answer, approved_plan, is_bare_command, refusal
from kenning.sources.transcripts.rows import (
    Row,
    row_of,
    rows_in,
    string,
    text_in,
    texts_in,
    without_tags,
)
from kenning.sources.transcripts.searching import rows_holding
from kenning.sources.transcripts.tools import call_of, ended, status_in

_BOOKKEEPING = (
    *("agent-name", "agent-setting", "ai-title", "api-request", "api-request-blob"),
    *("api-request-route", "api-request-shape", "atis-latch", "attachment", "bridge-session"),
    *("cost-state", "custom-title", "file-history-delta", "file-history-snapshot", "last-prompt"),
    *("mode", "permission-mode", "pr-link", "progress", "queue-operation", "summary", "system"),
    *("tools-used", "worktree-state"),
)
_HOST_FLAGS = ("isMeta", "isCompactSummary", "isApiErrorMessage")
#: Older versions mark none of these, so they are known by how they start.
_HOST_OPENINGS = (
    "<command-",
    "<local-command-",
    "<bash-",
    "<task-notification>",
    "<teammate-message",
    "<user-prompt-submit-hook>",
    "[Request interrupted by user",
    "Stop hook feedback:",
    "This session is being continued from a previous conversation",
)
_HOST_TAGS = ("system-reminder", "ide_opened_file", "ide_selection")
#: Where a person is at the keyboard. `claude -p`, the SDKs and CI have other names.
_INTERACTIVE = ("cli", "claude-vscode", "claude-desktop")
#: An error that says why a command wasn't run at all.
_REFUSAL = (
    r"(?i)^<tool_use_error>|doesn't want to|\bhook\b|approval|permission to use|been denied"
    r"|n't granted|was blocked|interrupted by user"
)
#: How the result of a call starts when a person refused it and said why.
_REASON = (
    r"(?s)(?:Error: )?(?:The user doesn't want to|Permission for this tool use was denied)[^\n]*?"
    r"(?:[Tt]he user said|reason for the rejection):\s*(.*?)"
    r"(?:\n\nNote: The user's next message.*)?"
)
#: The host's own words, when the person chooses to talk about a question and not to answer it.
_CLARIFYING = "The user wants to clarify these questions."
_PLAN_PROMPT = "Implement the following plan:"
_AFTER_PLAN = "\n\nIf you need specific details from before exiting plan mode"
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "


def recognise(file: File) -> Log | None:
    rows = file.first_rows
    if not any(map(_is_claude_row, rows)):
        return None
    session = next((row["sessionId"] for row in rows if row.get("sessionId")), None)
    if re.fullmatch(r"[0-9a-f]{8}-[0-9a-f-]{27}", file.stem):
        session = file.stem  # a fork starts with the rows of the session that it came from
    first = next((row for row in rows if "isSidechain" in row), {})
    if first.get("isSidechain"):
        session = session_of(first.get("agentId"), session)
    reader = _Session(file)
    return Log("claude", session, reader.read, reader)


def _is_claude_row(row: Row) -> bool:
    if row.get("type") in ("user", "assistant"):
        return dig(row, "message", "role") is not None
    return row.get("type") in _BOOKKEEPING and ("sessionId" in row or "leafUuid" in row)


class _Session:
    def __init__(self, file: File) -> None:
        self._file = file
        #: Each tool call that awaits its result, with the row that it is in.
        self._calls: dict[object, tuple[Row, Row]] = {}
        #: Messages typed while the agent was at work: those that wait, and those that it was given.
        self._queued: list[Row] = []
        self._absorbed: list[Row] = []
        #: Queued messages that have a row of their own, but are yet to leave the queue.
        self._attached: list[str] = []
        self._seen: set[object] = set()
        #: The first prompt that followed each row.
        self._first_prompts: dict[object, Row] = {}
        self._rewinds_to: object = None

    def __len__(self) -> int:
        """How much a later reading must find again."""
        queued = len(self._queued) + len(self._absorbed) + len(self._attached)
        return len(self._calls) + queued + bool(self._rewinds_to)

    def read(self, row: Row) -> Sequence[Event]:
        kind = row.get("type")
        if kind == "user":
            events = list(self._user(row))
        elif kind == "assistant":
            events = list(self._assistant(row))
        elif kind in ("queue-operation", "system", "attachment"):
            events = list(self._bookkeeping(row))
        elif kind in _BOOKKEEPING:
            events = []
        else:
            return [Unknown(kind)]
        self._seen.add(row.get("uuid"))
        for position, event in enumerate(events):
            if self._rewinds_to and isinstance(event, Said):
                event, self._rewinds_to = event._replace(rewinds_to=self._rewinds_to), None
            events[position] = event if event.cwd else _placed(event, row)
        return events

    def _user(self, row: Row) -> Iterator[Said | Did]:
        content = _content(row)
        results = []
        if isinstance(content, list):
            results = [block for block in rows_in(content) if "tool_use_id" in block]
        for block in results:
            yield from self._outcome(row, block)
        if results and len(results) == len(content):
            return
        if text := _prompt(row, content):
            if not results:
                if "parentUuid" in row:
                    self._note_rewind(row)
                self._calls.clear()  # what is still open now was interrupted
            self._unqueue(text)
            yield from _prompt_events(row, text)

    def _assistant(self, row: Row) -> Iterator[Said | Did]:
        # Only now is it known that these have no row of their own.
        absorbed, self._absorbed, self._attached = self._absorbed, [], []
        for queued in absorbed:
            time = queued.get("timestamp")
            yield Said(
                f"queued-{time}", "user", _queued_text(queued), time, is_typed=_is_typed(row)
            )
        content = _content(row)
        if (text := text_in(content, "text")) and not any(map(row.get, _HOST_FLAGS)):
            yield _said(row, "assistant", text)
        for block in rows_in(content):
            if "name" in block:
                self._calls[block.get("id")] = (block, row)

    def _bookkeeping(self, row: Row) -> Iterator[Said | Did]:
        if row["type"] == "queue-operation":
            self._follow_queue(row)
        elif row.get("subtype") == "local_command":
            if text := _command(string(row.get("content"))):
                yield Said(row.get("uuid"), "user", text, is_typed=_is_typed(row))
        elif dig(row, "attachment", "type") == "queued_command":
            queued = row | row["attachment"]
            text = _prompt({}, queued.get("prompt"))
            if not self._unqueue(text):
                self._attached.append(text)
            if queued.get("commandMode") == "prompt" and _prompt(queued, text):
                yield Said(row.get("uuid"), "user", text, is_typed=_is_typed(queued))

    def _follow_queue(self, row: Row) -> None:
        operation, text = row.get("operation"), _queued_text(row)
        if operation == "enqueue":
            self._queued += [row] if text else []
        elif operation == "popAll":  # taken back into the editor
            self._queued.clear()
        else:
            # Older versions don't say which message leaves the queue, or why.
            named = (at for at in self._queued if "content" not in row or _queued_text(at) == text)
            if (queued := next(named, row)) is not row:
                self._queued.remove(queued)
            is_absorbed = operation == "remove" and row.get("reason") in (None, "absorbed_mid_turn")
            if is_absorbed and _queued_text(queued) not in ("", *self._attached):
                self._absorbed.append(queued)

    def _unqueue(self, text: str) -> bool:
        """Drop a queued message that has turned up in a row of its own. True if it had left."""
        if not (self._queued or self._absorbed):
            return False
        has_left = any(_queued_text(queued) == text for queued in self._absorbed)
        self._queued = [queued for queued in self._queued if _queued_text(queued) != text]
        self._absorbed = [queued for queued in self._absorbed if _queued_text(queued) != text]
        return has_left

    def _note_rewind(self, row: Row) -> None:
        """A second prompt after the same row takes back the first, and all that followed it."""
        parent = row["parentUuid"]
        if parent not in self._first_prompts and parent not in self._seen:
            children = rows_holding(self._file, f'"{parent}"' if parent else '"parentUuid"', 20)
            siblings = (at for at in children if at.get("parentUuid", "") == parent)
            self._first_prompts[parent] = next(filter(_starts_branch, siblings), row)
        first = self._first_prompts.setdefault(parent, row)
        # In a file whose rows aren't linked at all, every prompt lacks a parent.
        if first.get("uuid") != row.get("uuid") and (parent or self._has_child(first)):
            self._rewinds_to = first.get("timestamp")

    def _has_child(self, row: Row) -> bool:
        id = row.get("uuid")
        return any(at.get("parentUuid") == id for at in rows_holding(self._file, f'"{id}"', 5))

    def _outcome(self, row: Row, result: Row) -> Iterator[Said | Did]:
        id = result["tool_use_id"]
        use, caller = self._calls.pop(id, ({}, row))
        tool, arguments = string(use.get("name")), row_of(use.get("input"))
        if result.get("is_error"):
            output = without_tags(text_in(result.get("content"), "text"), *_HOST_TAGS)
            reason = string(row.get("userFeedback")) or reason_in(output)
            if reason.startswith(_CLARIFYING):
                return
            if reason:
                # A server's tool could word its own error like a refusal.
                is_certain = bool(tool) and not tool.startswith("mcp__")
                is_typed = row.get("feedbackTyped", is_certain) is True and _is_typed(row)
                yield from refusal(id, tool, arguments, reason, is_typed=is_typed)
                return
        elif tool == "AskUserQuestion":
            yield from _answers(id, row, arguments, text_in(result.get("content"), "text"))
        elif tool == "ExitPlanMode":
            plan = string(dig(row, "toolUseResult", "plan") or arguments.get("plan"))
            if plan and text_in(result.get("content"), "text").startswith("User has approved"):
                yield approved_plan(id, plan)
        if call := call_of(id, tool, arguments):
            yield from (_placed(did, caller) for did in _result(call, result))


def reason_in(output: str) -> str:
    """Find why a person refused a call, in its result. Empty if they didn't, or didn't say."""
    found = re.fullmatch(_REASON, output)
    return found[1] if found else ""


def events_of_prompt(id: str, text: str) -> Iterator[Said]:
    """Read a prompt that was copied without its row, and so isn't known to be typed."""
    events = _prompt_events({"uuid": id}, _prompt({}, text))
    return (event._replace(is_typed=False) for event in events)


def _content(row: Row) -> Any:
    message = row.get("message")
    return message.get("content") if isinstance(message, dict) else None


def _said(row: Row, role: str, text: str, is_typed: bool = False) -> Said:
    """A row's own message, already placed: most events are these, and copying one takes time."""
    time, cwd, branch = row.get("timestamp"), row.get("cwd"), row.get("gitBranch")
    return Said(row.get("uuid"), role, text, time, None, cwd, branch, (), None, is_typed)


def _placed(event: Said | Did, row: Row) -> Said | Did:
    time = event.time or row.get("timestamp")
    return event._replace(time=time, cwd=row.get("cwd"), branch=row.get("gitBranch"))


def _starts_branch(row: Row) -> bool:
    """Whether a row is a prompt, which is the only place that a conversation is rewound to."""
    content = _content(row)
    is_result = any("tool_use_id" in block for block in rows_in(content))
    is_linked = row.get("type") == "user" and "parentUuid" in row
    return is_linked and not is_result and bool(_prompt(row, content))


def _queued_text(row: Row) -> str:
    """The words in a queue's row. The host queues its own notices too, as JSON or in tags."""
    text = _prompt({}, row.get("content"))
    return (
        "" if re.match(r'\{"|<(?!pasted_|private)\w+[-_]', text) or is_bare_command(text) else text
    )


def _prompt_events(row: Row, text: str) -> Iterator[Said]:
    """Read a prompt. The host writes one itself to carry an approved plan into a new context."""
    id = row.get("uuid")
    plan = string(row.get("planContent"))
    if not plan and not (text.startswith(_PLAN_PROMPT) and _AFTER_PLAN in text):
        yield _said(row, "user", text, _is_typed(row))
        return
    yield approved_plan(id, plan or text.removeprefix(_PLAN_PROMPT).rpartition(_AFTER_PLAN)[0])
    after = text.replace(plan.strip(), "") if plan else text.rpartition(_AFTER_PLAN)[2]
    if feedback := after.partition(_PLAN_FEEDBACK)[2]:
        yield Said(f"{id}.reason", "user", feedback, is_typed=_is_typed(row))


def _answers(id: object, row: Row, arguments: Row, output: str) -> Iterator[Said]:
    details = row_of(row.get("toolUseResult"))
    for number, question in enumerate(rows_in(arguments.get("questions")), start=1):
        asked = string(question.get("question"))
        given = dig(details, "answers", asked)
        if "answers" not in details:
            found = re.search(rf'(?s)"{re.escape(asked)}"="(.*?)"(?:, "|\. |\.?$)', output)
            given = found and found[1]
        answers = given if isinstance(given, list) else [given]
        note = string(dig(details, "annotations", asked, "notes"))
        # The agent can fill in answers and notes as arguments of its call.
        is_typed = _is_typed(row) and not (arguments.get("answers") or arguments.get("annotations"))
        words = map(string, answers)
        yield from answer(f"{id}.{number}", question, words, is_typed=is_typed, note=note)


def _command(text: str) -> str:
    """Turn a slash command's record back into what was typed. Empty if no words followed it."""
    name = re.search(r"<command-name>/?(.*?)</command-name>", text)
    words = re.search(r"(?s)<command-args>(.*)</command-args>", text)
    return f"/{name[1]} {words[1].strip()}" if name and words and words[1].strip() else ""


def _is_typed(row: Row) -> bool:
    """Whether a person typed this prompt. Older versions write neither of the fields."""
    if row.get("entrypoint") not in (None, *_INTERACTIVE):
        return False
    is_from_keyboard = row.get("promptSource") in (None, "typed", "queued")
    return is_from_keyboard or dig(row, "origin", "kind") == "human"


def _prompt(row: Row, content: object) -> str:
    is_hosts = (
        any(map(row.get, _HOST_FLAGS))
        or row.get("isSidechain")
        or row.get("promptSource") == "system"
        or ("origin" in row and dig(row, "origin", "kind") not in (None, "human"))
    )
    if is_hosts:
        return ""
    if isinstance(content, str):
        return _typed_part(content)
    return "\n\n".join(filter(None, map(_typed_part, texts_in(content, "text"))))


def _typed_part(text: str) -> str:
    text = without_tags(text, *_HOST_TAGS)
    if text.startswith("<command-"):
        text = _command(text)
    return "" if text.startswith(_HOST_OPENINGS) else text


def _result(call: Did, block: Row) -> list[Did]:
    if not block.get("is_error"):
        return ended(call, text_in(block.get("content"), "text") if call.command else "", 0)
    output = without_tags(text_in(block.get("content"), "text"), *_HOST_TAGS)
    output = re.sub(r"^Error: (?=Exit code)", "", output)
    opening = output.partition("\n")[0]
    status = status_in(opening)
    if status is None and re.search(_REFUSAL, opening):
        return []
    return ended(call, output, status, has_failed=True)
