"""Run a hook as a host does, and read its reply."""

import json
import subprocess

from kenning.sources.capture.transcript import capture_transcript
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace


def call(project, content, *argv, **options):
    """The hook's output. Whatever the input, it must exit with 0 and keep within the limit."""
    process = project.start(*argv or ("hook", "--host", "claude"), stdin=subprocess.PIPE, **options)
    out, err = process.communicate(content)
    assert (process.returncode, "Traceback" in err) == (0, False), err
    assert len(out.encode()) < 10_000
    return out


def reply(project, event, host="claude", session="now", **fields):
    content = {"hook_event_name": event, "session_id": session, "cwd": str(project.root)} | fields
    out = call(project, json.dumps(content, default=str), "hook", "--host", host)
    return json.loads(out) if out else None


def told(project, event, **fields):
    answer = reply(project, event, **fields)
    return answer["hookSpecificOutput"]["additionalContext"] if answer else ""


def start(project, **fields):
    return told(project, "SessionStart", **fields)


def prompt(project, text, **fields):
    return told(project, "UserPromptSubmit", prompt=text, **fields)


def lay_down(project, *statements, scope="project"):
    """Rules that a person stands behind."""
    from kenning.facts.remember import remember
    from kenning.workspace.caller import Caller
    from kenning.workspace.workspace import Workspace

    with Workspace(Caller(str(project.root), scope, actor="person")) as workspace:
        return [remember(workspace, each, kind="rule").fact.id for each in statements]


def capture(project, path, deadline=None):
    with Workspace(Caller(str(project.root), interface="hook")) as workspace:
        return capture_transcript(workspace, str(path), deadline)
