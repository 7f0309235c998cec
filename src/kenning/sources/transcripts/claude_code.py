"""Claude Code's session files. Many `user` rows were written by the host, not by the person."""

import re
from collections.abc import Iterator
from functools import partial

from kenning.model.codec import dig
from kenning.sources.transcripts.events import Did, Event, Log, Said, Unknown, session_of
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.rows import Row, rows_in, text_in, texts_in, without_tags
from kenning.sources.transcripts.tools import call_of, ended, status_in

_BOOKKEEPING = (
    *("agent-name", "ai-title", "api-request", "api-request-blob", "api-request-route"),
    *("api-request-shape", "atis-latch", "attachment", "cost-state", "custom-title"),
    *("file-history-snapshot", "last-prompt", "mode", "permission-mode", "pr-link", "progress"),
    *("queue-operation", "summary", "system", "tools-used"),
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
    calls: dict[object, Did] = {}
    return Log("claude", session, partial(_read, calls), calls)


def _is_claude_row(row: Row) -> bool:
    if row.get("type") in ("user", "assistant"):
        return dig(row, "message", "role") is not None
    return row.get("type") in _BOOKKEEPING and ("sessionId" in row or "leafUuid" in row)


def _read(calls: dict[object, Did], row: Row) -> Iterator[Event]:
    kind, content = row.get("type"), dig(row, "message", "content")
    time, cwd, branch = row.get("timestamp"), row.get("cwd"), row.get("gitBranch")

    def said(role: str, text: str, is_typed: bool = False) -> Said:
        return Said(row.get("uuid"), role, text, time, cwd=cwd, branch=branch, is_typed=is_typed)

    if kind == "user":
        for block in rows_in(content):
            if call := calls.pop(block.get("tool_use_id"), None):
                yield from _result(call, block)
        if text := _prompt(row, content):
            calls.clear()  # what is still open now was interrupted
            yield said("user", text, _is_typed(row))
    elif kind == "assistant":
        if not any(map(row.get, _HOST_FLAGS)):
            yield said("assistant", text_in(content, "text"))
        for block in rows_in(content):
            if "name" in block and (
                call := call_of(block.get("id"), block["name"], block.get("input"))
            ):
                calls[call.id] = call._replace(time=time, cwd=cwd, branch=branch)
    elif dig(row, "attachment", "type") == "queued_command":  # typed while the agent was at work
        queued = row | row["attachment"]
        if queued.get("commandMode") == "prompt":
            yield said("user", _prompt(queued, queued.get("prompt")), _is_typed(queued))
    elif kind not in _BOOKKEEPING:
        yield Unknown(kind)


def _is_typed(row: Row) -> bool:
    """Whether a person typed this prompt. Older versions write neither of the fields."""
    if row.get("entrypoint") not in (None, *_INTERACTIVE):
        return False
    is_human = dig(row, "origin", "kind") == "human"
    return is_human or row.get("promptSource") in (None, "typed", "queued")


def _prompt(row: Row, content: object) -> str:
    is_prompt = (
        not any(map(row.get, (*_HOST_FLAGS, "isSidechain")))
        and row.get("promptSource") != "system"
        and dig(row, "origin", "kind") in (None, "human")
    )
    texts = [without_tags(text, *_HOST_TAGS) for text in texts_in(content, "text") if is_prompt]
    return "\n\n".join(text for text in texts if text and not text.startswith(_HOST_OPENINGS))


def _result(call: Did, block: Row) -> list[Did]:
    if not block.get("is_error"):
        return ended(call, "", 0)
    output = without_tags(text_in(block.get("content"), "text"), *_HOST_TAGS)
    output = re.sub(r"^Error: (?=Exit code)", "", output)
    opening = output.partition("\n")[0]
    status = status_in(opening)
    if status is None and re.search(_REFUSAL, opening):
        return []
    return ended(call, output, status, has_failed=True)
