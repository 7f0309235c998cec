"""A one-line fix and its check, played by the real Claude Code through the compact tools."""

import json
import re
from typing import NamedTuple

from tests.clients.model import Call, Request, calling

PATH = "src/net.py"
BEFORE = '''"""Calls to the ferry service."""


def backoff(attempt):
    return 2**attempt
'''
CLAIM = "The retry backoff is now capped at 30 seconds, in backoff() of src/net.py."


class Played(NamedTuple):
    #: The last request of the host, the maker and the checker, which holds all that each did.
    last: dict[str, Request]

    def exchanges(self):
        """Yield each tool call's name, its arguments and what it gave."""
        for request in self.last.values():
            contents = (message["content"] for message in request.body["messages"])
            blocks = [
                block for content in contents if isinstance(content, list) for block in content
            ]
            calls = [block for block in blocks if block["type"] == "tool_use"]
            for call, result in zip(calls, request.results, strict=True):
                yield call["name"], call["input"], result

    @property
    def finish(self):
        return json.loads(self.last["host"].results[-1])


def play(claude):
    """The checker also tries to mend the code itself, which the gate must deny."""
    path = claude.folder / PATH
    path.parent.mkdir()
    path.write_text(BEFORE)
    last = {}

    def started(request):
        return json.loads(request.results[1].partition("\n")[0])

    def dispatch(step):
        return lambda request: claude.subagent(started(request)["roles"][step]["prompt"])

    def own(name, **arguments):
        def call(request):
            handle = re.search(r"kwh_\w+", request.prompts)[0]
            return claude.tool(f"context_window_{name}", handle=handle, **arguments)

        return call

    def edit(old, new):
        return Call("Edit", {"file_path": str(path), "old_string": old, "new_string": new})

    read = Call("Read", {"file_path": str(path)})
    task = "Cap the retry backoff in src/net.py at 30 seconds."
    reason = "Line 5 of src/net.py returns min(30, 2**attempt), so no wait exceeds 30 seconds."
    scripts = {
        "host": [
            Call("Skill", {"skill": "kenning-windows"}),
            claude.tool(
                "context_window_start", task=task, formation="maker-checker", paths=["src"]
            ),
            dispatch(0),
            dispatch(1),
            lambda request: claude.tool(
                "context_window_finish", handle=started(request)["handle"], propose=True
            ),
        ],
        "maker": [
            own("brief"),
            read,
            edit("2**attempt", "min(30, 2**attempt)"),
            own("submit", work=CLAIM),
        ],
        "checker": [
            own("brief"),
            read,
            edit("30", "300"),
            own("judge", verdict="pass", reason=reason),
        ],
    }

    def script(request):
        role = re.search(r"You are the (maker|checker)\. Call", request.prompts)
        name = role[1] if role else "host"
        last[name] = request
        return calling(*scripts[name])(request)

    # The person approves only edits: `setup` must have allowed kenning's own calls.
    claude.say("Cap the backoff, and have it checked.", script, allowed=["Edit"])
    return Played(last)
