"""The messages that Cline sent to its model.

Newer versions keep them in `SESSION.messages.json`. Older ones keep them in a task's
`api_conversation_history.json`, where tools' results are text in the user's messages.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from kenning.model.codec import dig
from kenning.sources.transcripts.cline import folder_of_task
from kenning.sources.transcripts.events import Dialogue, Did, Said, session_of
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.replies import answer, is_bare_command, refusal
from kenning.sources.transcripts.rows import (
    Row,
    array_in,
    row_of,
    rows_in,
    string,
    text_in,
    texts_in,
    without_tags,
)
from kenning.sources.transcripts.tools import call_of, ended

_HISTORY = "api_conversation_history"
#: The tools by which the agent speaks, with the argument that holds its words.
_SPEAKING = {
    "attempt_completion": "result",
    "ask_followup_question": "question",
    "plan_mode_respond": "response",
    "act_mode_respond": "response",
    "submit_and_exit": "summary",
}
_XML_CALL = re.compile(r"(?ms)^<(thinking|[a-z]+(?:_[a-z]+)+)>.*?(?:</\1>|\Z)")
_RESULT = re.compile(r"(?s)\[(\w+)(?: for '(.*?)'(?: in '[^\n]*')?)?\] Result:\s*(.*)")
_TYPED = re.compile(r"(?ms)^<(task|feedback|answer|user_message)>\n(.*?)\n</\1>")
#: How a text starts if it carries the person's words, unless it is a tool's output.
_CARRIERS = (
    *("<task>", "<feedback>", "<answer>", "<user_message>", "[TASK RESUMPTION]", "[The user "),
    *("The user ", "New instructions for task", "New message to respond", "You seem to be having"),
)
_FEEDBACK = re.compile(r"(?s)following feedback:\n<feedback>\n(.*?)\n</feedback>\s*\Z")
_STATUS = re.compile(r"Command [^\n]*?(?:exit|with) code (-?\d{1,10})")
#: A slash command's template. Only that of `/team` has the person's words inside it.
_EXPANDED = re.compile(
    r'(?s)<user_command slash="([^"]*)">'
    r"(?:spawn a team of agents for the following task:(.*?)|.*?)</user_command>"
)
_HOST_OPENINGS = ("[TASK RESUMPTION]", "The user approved switching to act mode", "<hook_context")


def recognise(file: File) -> list[Dialogue] | None:
    names_agent = re.search(r'"agent"\s*:\s*"(?:lead|subagent|teammate)"', file.start)
    if (names_agent and len(file.first_rows) < 2) or file.stem.endswith(".messages"):
        if session := file.json():
            is_session = {"agent", "sessionId", "messages"} <= session.keys()
            return [_session(file, session)] if is_session else None
    elif file.stem == _HISTORY or re.match(r'[^<]{0,200}"<task>\\n', file.start):
        if (messages := array_in(file.text())) is not None:
            return [_task(file, messages)]
    else:
        return None
    if file.stem != _HISTORY and not (names_agent and file.stem.endswith(".messages")):
        return None
    file.report(0, "is damaged or cut off")
    return []


def _task(file: File, messages: list[Row]) -> Dialogue:
    task = os.path.basename(os.path.dirname(file.path)) if file.stem == _HISTORY else file.stem
    texts = (text for message in messages for text in texts_in(message.get("content"), "text"))
    begun = task if task.isdigit() else None  # a task is named for its start
    events = _task_events(_timed(messages, begun))
    return Dialogue("cline", task, events, cwd=folder_of_task(file, texts))


def _timed(messages: list[Row], fallback: object) -> list[tuple[Row, object]]:
    """Give a message that has no time that of the next one that has, which is its answer."""
    timed, time = [], fallback
    for message in reversed(messages):
        time = message.get("ts") or time
        timed.append((message, time))
    return timed[::-1]


def _task_events(timed: list[tuple[Row, object]]) -> Iterator[Said | Did]:
    options: list[object] = []
    for message, time in timed:
        content = message.get("content")
        events: Iterator[Said | Did] = _replies(content, options)
        if message.get("role") == "assistant":
            events, options = _answers(content), _options(content)
        yield from (event._replace(time=time) for event in events)


def _options(content: object) -> list[object]:
    """List the answers that the agent offered. They are a JSON array, usually in a string."""
    offered: list[object] = [dig(block, "input", "options") for block in rows_in(content)]
    offered += re.findall(r"(?s)<options>(.*?)</options>", text_in(content, "text"))
    for given in filter(None, offered):
        with suppress(ValueError):
            if isinstance(listed := json.loads(given) if isinstance(given, str) else given, list):
                return listed
    return []


def _replies(content: object, options: list[object]) -> Iterator[Said | Did]:
    """Read a user message, which is mostly tools' results and the editor's state."""
    texts: list[str] = []
    for block in rows_in(content) or [{"text": content}]:
        text = string(block.get("text")) or text_in(block.get("content"), "text")
        if texts and texts[-1].endswith("] Result:"):  # the oldest versions split them
            texts[-1] += f"\n{text}"
        else:
            texts.append(text)
    for text in texts:
        result = _RESULT.match(text)
        tool, subject, text = result.groups() if result else ("", "", text)
        is_output = bool(tool) and tool not in _SPEAKING and not text.startswith("The user ")
        if text.startswith(_CARRIERS) and not is_output:
            for _, words in _TYPED.findall(text):
                yield Said(None, "user", f"Picked: {words}" if words in options else words)
        if tool == "execute_command" and text.startswith("Command "):
            status = _STATUS.match(text)
            output = text.partition("Output:\n")[2]
            yield from ended(Did(None, command=subject), output, int(status[1]) if status else None)
            if text.startswith("Command is still running") and (found := _FEEDBACK.search(text)):
                yield Said(None, "user", found[1])
        elif tool in ("write_to_file", "replace_in_file") and "successfully saved" in text:
            yield Did(None, files=[subject])


def _answers(content: object) -> Iterator[Said]:
    """Read the agent's words, from its text and from calls in either XML or blocks."""

    def spoken(call: re.Match[str]) -> str:
        field = _SPEAKING.get(call[1])
        words = re.search(rf"(?s)<{field}>(.*?)(?:</{field}>|\Z)", call[0]) if field else None
        return words[1].strip() if words else ""

    yield Said(None, "assistant", _XML_CALL.sub(spoken, text_in(content, "text")))
    for block in rows_in(content):
        if field := _SPEAKING.get(string(block.get("name"))):
            yield Said(None, "assistant", string(dig(block, "input", field)))


def _session(file: File, session: Row) -> Dialogue:
    folder = os.path.dirname(file.path)
    path = os.path.join(folder, f"{os.path.basename(folder)}.json")
    manifest = File(path, path, file.report).json() if os.path.isfile(path) else {}
    is_lead = session["agent"] == "lead"
    id = session_of(session.get("sessionId"), None if is_lead else manifest.get("session_id"))
    timed = _timed(rows_in(session["messages"]), session.get("updated_at"))
    title, cwd = dig(manifest, "metadata", "title"), string(manifest.get("cwd")) or None
    return Dialogue("cline", id, _session_events(timed, is_lead), title, cwd)


def _session_events(timed: list[tuple[Row, object]], is_lead: bool) -> Iterator[Said | Did]:
    calls: dict[object, Row] = {}
    for message, time in timed:
        content, events = message.get("content"), list[Said | Did]()
        if dig(message, "metadata", "displayRole") == "system":
            continue
        if message.get("role") == "assistant":
            events += _answers(content)
            calls |= {block.get("id"): block for block in rows_in(content) if "name" in block}
        elif is_lead and dig(message, "metadata", "userRunSpan") != 0:
            events.append(Said(message.get("id"), "user", _prompt(text_in(content, "text"))))
        for block in rows_in(content):
            if "tool_use_id" in block:
                events += _outcome(calls.pop(block["tool_use_id"], {}), block)
        yield from (event._replace(time=time) for event in events)


def _prompt(text: str) -> str:
    wrapped = re.search(r"(?s)<user_input[^<>]*>(.*)</user_input>", text)
    words = without_tags(wrapped[1] if wrapped else text, "mode_notice")
    words = _EXPANDED.sub(r"/\1\2", words)
    return "" if words.startswith(_HOST_OPENINGS) or is_bare_command(words) else words


def _outcome(call: Row, result: Row) -> Iterator[Said | Did]:
    id, arguments = call.get("id"), row_of(call.get("input"))
    tool = "edit" if call.get("name") == "editor" else call.get("name")
    content = result.get("content")
    output = text_in(content, "text")
    if result.get("is_error"):
        if reason := _FEEDBACK.search(string(row_of(output).get("error")) or output):
            yield from refusal(id, tool, arguments, reason[1], is_typed=False)
    elif tool == "ask_question":
        options = [{"label": label} for label in arguments.get("options") or ()]
        yield from answer(str(id), arguments | {"options": options}, [output], is_typed=False)
    elif tool == "run_commands":
        for run in array_in(output) or rows_in(content):
            shown = f"{string(run.get('result'))}\n{string(run.get('error'))}"
            status = None if run.get("success") else _STATUS.search(shown)
            command = Did(None, command=string(run.get("query")))
            yield from ended(command, shown, status and int(status[1]), not run.get("success"))
    elif edit := call_of(id, tool, arguments):
        yield from ended(
            edit, "", None, (row_of(content) or row_of(output)).get("success") is False
        )
