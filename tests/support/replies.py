"""Claude Code's rows for what a person says outside a prompt."""

from tests.support.hosts import claude

RULE = "Never use npm here, always use pnpm."
REFUSED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected."
    " To tell you how to proceed, the user said:\n"
)


def reply(cwd, text, **fields):
    return claude("assistant", [{"type": "text", "text": text}], cwd, **fields)


def refused(cwd, reason, id="c1", tool="Bash", **fields):
    call = {"type": "tool_use", "id": id, "name": tool, "input": {"command": "npm install"}}
    result = {"type": "tool_result", "tool_use_id": id, "is_error": True}
    return [
        claude("assistant", [call], cwd, **fields),
        claude("user", [result | {"content": REFUSED + reason}], cwd, **fields),
    ]


def asked(cwd, answer, **fields):
    question = {"question": "Which broker?", "options": [{"label": "Always use Redis"}]} | fields
    call = {"type": "tool_use", "id": "q", "name": "AskUserQuestion"}
    result = {"type": "tool_result", "tool_use_id": "q", "content": "User has answered."}
    return [
        claude("assistant", [call | {"input": {"questions": [question]}}], cwd),
        claude("user", [result], cwd, toolUseResult={"answers": {"Which broker?": answer}}),
    ]
