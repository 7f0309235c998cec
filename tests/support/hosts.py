"""Small transcripts, in the shapes that each host writes."""

import json
import sqlite3
from contextlib import closing

from kenning.store.conversations import conversations, turns_in
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

RULE = "Never use pip here; always use uv."
DECOY = "Always feed the decoy."
ERROR = "ModuleNotFoundError: No module named 'heron'"
TIME = "2024-03-01T10:00:01.000Z"
MILLISECONDS = 1709287201000


def stored(project):
    """Each conversation in a project's store, with its turns."""
    with Workspace(Caller(str(project.root))) as workspace:
        view = workspace.view
        return [(each, [turn for _, turn in turns_in(view, each)]) for each in conversations(view)]


def said(project):
    return [(turn.role, turn.text) for _, turns in stored(project) for turn in turns]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def append(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a", encoding="utf-8") as file:
        file.write(lines(rows))
    return path


def database(path, **tables):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA journal_mode = WAL")
        for table, rows in tables.items():
            connection.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(rows[0])})")
            for row in rows:
                values = [json.dumps(v) if isinstance(v, dict) else v for v in row.values()]
                connection.execute(
                    f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", values
                )
    return path


def claude(type, content, cwd="/shop", session="s1", time=TIME, **fields):
    message = {"role": type, "content": content}
    row = {"type": type, "sessionId": session, "timestamp": time, "cwd": str(cwd)}
    return row | {"gitBranch": "main", "message": message} | fields


def claude_tool(id, name, arguments, error=None, **fields):
    """A call, and its result."""
    call = {"type": "tool_use", "id": id, "name": name, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": id, "content": error or DECOY}
    return [
        claude("assistant", [call], **fields),
        claude("user", [result | {"is_error": bool(error)}], **fields),
    ]


def claude_code(cwd="/shop"):
    return [
        {"type": "queue-operation", "sessionId": "s1", "content": DECOY},
        claude("user", RULE, cwd),
        *claude_tool("c1", "Bash", {"command": "pytest"}, f"Exit code 2\n{ERROR}", cwd=cwd),
        *claude_tool("c2", "Read", {"file_path": f"{cwd}/README.md"}, cwd=cwd),
        *claude_tool("c3", "Edit", {"file_path": f"{cwd}/src/app.py"}, cwd=cwd),
        *claude_tool("c4", "Edit", {"file_path": f"{cwd}/b.py"}, "String not found", cwd=cwd),
        *claude_tool(
            "c5", "Bash", {"command": "rm x"}, f"PreToolUse:Bash hook error: {DECOY}", cwd=cwd
        ),
        claude("assistant", "Done.", cwd),
    ]


def codex_row(kind, **payload):
    return {"timestamp": TIME, "type": kind, "payload": payload}


def _codex(cwd, work):
    def message(role, text):
        content = [{"type": "input_text", "text": text}]
        return codex_item("message", role=role, content=content)

    rows = [
        message("developer", DECOY),
        message("user", RULE),
        *work,
        message("assistant", "Done."),
    ]
    return [codex_row("session_meta", id="s1", cwd=str(cwd)), *rows]


def codex_item(type, **fields):
    return codex_row("response_item", type=type, **fields)


def codex(cwd="/shop"):
    """Newer versions call tools from a script, and report what it did as events."""
    ran = {"type": "CommandExecution", "id": "e1", "command": ["/bin/bash", "-lc", "pytest"]}
    changed = {"type": "FileChange", "id": "e2", "changes": {f"{cwd}/src/app.py": {}}}
    work = [
        codex_item("custom_tool_call", call_id="c1", name="exec", input="await tools.run()"),
        codex_row(
            "event_msg",
            type="item_completed",
            item=ran | {"exit_code": 2, "aggregated_output": ERROR},
        ),
        codex_row("event_msg", type="item_completed", item=changed | {"status": "completed"}),
        codex_item("custom_tool_call_output", call_id="c1", output=DECOY),
    ]
    return _codex(cwd, work)


def older_codex(cwd="/shop"):
    """The command outlives its call, and ends in a later poll."""
    patch = "*** Begin Patch\n*** Update File: src/app.py\n@@\n-a\n+b\n*** End Patch"
    applied = json.dumps({"output": "Success.", "metadata": {"exit_code": 0}})
    work = [
        codex_item(
            "function_call", call_id="c1", name="exec_command", arguments='{"cmd": "pytest"}'
        ),
        codex_item(
            "function_call_output",
            call_id="c1",
            output="Process running with session ID 7\nOutput:\n",
        ),
        codex_item(
            "function_call", call_id="c2", name="write_stdin", arguments='{"session_id": 7}'
        ),
        codex_item(
            "function_call_output",
            call_id="c2",
            output=f"Process exited with code 2\nOutput:\n{ERROR}",
        ),
        codex_item("custom_tool_call", call_id="c3", name="apply_patch", input=patch),
        codex_item("custom_tool_call_output", call_id="c3", output=applied),
    ]
    return _codex(cwd, work)


def gemini_message(id, type, content, **fields):
    return {"id": id, "timestamp": TIME, "type": type, "content": content} | fields


def gemini(project_hash="0"):
    output = f"Output: {ERROR}\nExit Code: 2\nProcess Group PGID: 9"
    result = [{"functionResponse": {"response": {"output": output}}}]
    ran = {"id": "c1", "name": "run_shell_command", "args": {"command": "pytest"}, "result": result}
    edit = {"id": "c2", "name": "replace", "args": {"file_path": "src/app.py"}}
    calls = [each | {"status": "success"} for each in (ran, edit)]
    return [
        {"sessionId": "s1", "projectHash": project_hash, "kind": "main"},
        gemini_message("m0", "user", [{"text": f"<session_context>{DECOY}</session_context>"}]),
        gemini_message(
            "m1", "user", [{"text": RULE}, {"text": f"<hook_context>{DECOY}</hook_context>"}]
        ),
        gemini_message("m2", "gemini", "", toolCalls=calls),
        gemini_message("m3", "info", DECOY),
        gemini_message("m4", "gemini", "Done."),
    ]


def pi(cwd="/shop"):
    def message(id, role, content, **fields):
        fields = {"role": role, "content": content} | fields
        return {"type": "message", "id": id, "timestamp": TIME, "message": fields}

    calls = [
        {"type": "toolCall", "id": "c1", "name": "bash", "arguments": {"command": "pytest"}},
        {"type": "toolCall", "id": "c2", "name": "edit", "arguments": {"path": "src/app.py"}},
    ]
    failure = [{"type": "text", "text": f"{ERROR}\n\nCommand exited with code 2"}]
    return [
        {"type": "session", "version": 3, "id": "s1", "timestamp": TIME, "cwd": str(cwd)},
        {"type": "custom_message", "id": "m0", "content": DECOY},
        message("m1", "user", f'<skill name="a" location="b">{DECOY}</skill>\n\n{RULE}'),
        message("m2", "assistant", [{"type": "thinking", "thinking": DECOY}, *calls]),
        message("m3", "toolResult", failure, toolCallId="c1", isError=True),
        message("m4", "toolResult", DECOY, toolCallId="c2", isError=False),
        message("m5", "user", DECOY, synthetic=True),
        message("m6", "assistant", [{"type": "text", "text": "Done."}]),
    ]


def cursor_row(role, text, *blocks):
    return {"role": role, "message": {"content": [{"type": "text", "text": text}, *blocks]}}


def cursor():
    time = "<timestamp>Friday, Mar 1, 2024, 3:30 PM (UTC+5:30)</timestamp>"
    ran = {"type": "tool_use", "name": "Shell", "input": {"command": "pytest"}}
    edit = {"type": "tool_use", "name": "StrReplace", "input": {"path": "src/app.py"}}
    return [
        cursor_row(
            "user",
            f"{time}<attached_files>{DECOY}</attached_files><user_query>\n{RULE}\n</user_query>",
        ),
        cursor_row("assistant", "Done.", ran, edit),
        cursor_row(
            "user", f"<system_notification>x</system_notification><user_query>{DECOY}</user_query>"
        ),
        {"type": "turn_ended", "status": "success"},
    ]


def cursor_editor(cwd="/shop"):
    def tool(name, params, result):
        fields = {"name": name, "params": json.dumps(params), "result": json.dumps(result)}
        return {"type": 2, "toolFormerData": fields | {"toolCallId": name, "status": "completed"}}

    bubbles = {
        "z": {"type": 1, "text": RULE, "createdAt": TIME},
        "y": tool(
            "run_terminal_command_v2", {"command": "pytest"}, {"output": ERROR, "exitCodeV2": 2}
        ),
        "x": tool("edit_file_v2", {"relativeWorkspacePath": "src/app.py"}, {}),
        "w": {"type": 1, "text": DECOY, "isSimulatedMsg": True},
        "v": {"type": 2, "text": "Done."},
    }
    chat = {"fullConversationHeadersOnly": [{"bubbleId": id} for id in bubbles]}
    chat |= {"workspaceIdentifier": {"uri": {"fsPath": str(cwd)}}} if cwd else {}
    rows = [{"key": f"bubbleId:s1:{id}", "value": bubble} for id, bubble in bubbles.items()]
    rows += [{"key": "composerData:s1", "value": chat}, {"key": "composerData:s2", "value": None}]
    return {"cursorDiskKV": rows}


def opencode(cwd="/shop", id="s1"):
    ran = {"input": {"command": "pytest"}, "output": ERROR, "metadata": {"exit": 2}}
    edit = {"input": {"filePath": f"{cwd}/src/app.py"}}
    parts = [
        ("m1", {"type": "text", "text": RULE}),
        ("m1", {"type": "text", "text": DECOY, "synthetic": True}),
        ("m2", {"type": "reasoning", "text": DECOY}),
        ("m2", {"type": "tool", "tool": "bash", "state": ran | {"status": "completed"}}),
        ("m2", {"type": "tool", "tool": "edit", "state": edit | {"status": "completed"}}),
        ("m2", {"type": "text", "text": "Done."}),
        ("m3", {"type": "text", "text": DECOY}),
    ]
    messages = {"m1": {"role": "user"}, "m2": {"role": "assistant"}}
    messages["m3"] = {"role": "assistant", "summary": True}
    return {
        "session": [{"id": id, "parent_id": None, "directory": str(cwd), "title": "Packaging"}],
        "message": [
            {"id": id + name, "session_id": id, "time_created": MILLISECONDS, "data": data}
            for name, data in messages.items()
        ],
        "part": [
            {"id": f"{id}p{number}", "message_id": id + message, "data": data}
            for number, (message, data) in enumerate(parts)
        ],
    }


def newer_opencode(cwd="/shop"):
    ran = {"input": {"command": "pytest"}, "metadata": {"exit": 2}, "status": "completed"}
    ran["content"] = [{"type": "text", "text": ERROR}]
    edit = {"input": {"path": "src/app.py"}, "status": "completed"}
    content = [
        {"type": "tool", "id": "c1", "name": "shell", "state": ran},
        {"type": "tool", "id": "c2", "name": "edit", "state": edit},
        {"type": "text", "text": "Done."},
    ]
    messages = [
        ("user", {"text": RULE}),
        ("synthetic", {"text": DECOY}),
        ("assistant", {"content": content}),
    ]
    return {
        "session_v2": [{"id": "s1", "parent_id": None, "directory": str(cwd)}],
        "session_message": [
            {
                "id": f"m{9 - seq}",
                "session_id": "s1",
                "type": type,
                "seq": seq,
                "time_created": MILLISECONDS,
                "data": data,
            }
            for seq, (type, data) in enumerate(messages)
        ],
    }


def opencode_files(storage, cwd="/shop"):
    tables = opencode(cwd)
    append(storage / "session/p/s1.json", [tables["session"][0] | {"projectID": "p"}])
    for row in tables["message"]:
        record = row["data"] | {
            "id": row["id"],
            "sessionID": "s1",
            "time": {"created": MILLISECONDS},
        }
        append(storage / f"message/s1/{row['id']}.json", [record])
    for row in tables["part"]:
        record = row["data"] | {"id": row["id"], "sessionID": "s1"}
        append(storage / f"part/{row['message_id']}/{row['id']}.json", [record])
    return storage


def chatgpt(id="s1", question=RULE):
    def node(parent, role, text, kind="text", **fields):
        content = {"content_type": kind, "parts": [{"asset_pointer": "image"}, text]}
        message = {"author": {"role": role}, "create_time": MILLISECONDS / 1000, "content": content}
        return {"parent": parent, "message": message | fields}

    mapping = {
        "root": {"parent": None, "message": None},
        "a": node("root", "user", DECOY, "user_editable_context"),
        "b": node("a", "user", DECOY, metadata={"is_visually_hidden_from_conversation": True}),
        "edited": node("b", "user", DECOY),
        "c": node("b", "user", question, "multimodal_text"),
        "d": node("c", "assistant", DECOY, recipient="bio"),
        "e": node("d", "assistant", "Done.", recipient="all"),
    }
    return {
        "id": id,
        "title": "Packaging",
        "create_time": 1,
        "current_node": "e",
        "mapping": mapping,
    }


def claude_ai(id="s1", question=RULE):
    def message(id, parent, sender, text, *blocks):
        fields = {"uuid": id, "parent_message_uuid": parent, "sender": sender, "created_at": TIME}
        return fields | {"text": "", "content": [{"type": "text", "text": text}, *blocks]}

    messages = [
        message("edited", "0", "human", DECOY),
        message("a", "edited", "assistant", DECOY),
        message("b", "0", "human", question, {"type": "injected_prompt_block", "text": DECOY}),
        message("c", "b", "assistant", "Done."),
    ]
    return {"uuid": id, "name": "Packaging", "created_at": TIME, "chat_messages": messages}
