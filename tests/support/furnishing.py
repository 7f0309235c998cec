"""A project with something in it for every view of the site."""

import json
import subprocess

from kenning.interfaces.gate import gate_request

#: If it ran, or became a tag, a test would see that.
HOSTILE = "<script>window.ran=1</script><img src=x onerror='window.ran=1'>\"'"


def say(project, name, day, *texts):
    rows = [
        {"id": str(number), "role": "user", "text": text, "ts": f"2024-01-{day:02}T09:00:00Z"}
        for number, text in enumerate(texts)
    ]
    project.write_rows(name, rows)
    project("add", name)
    project("consolidate")
    return [each["id"] for each in project("inbox", "list")["proposals"]]


def build_window(project):
    """A maker and a checker, who reads the maker's draft and has tried to read its pad."""
    host = project("window", "create", "review")["handle"]

    def by(handle, *argv):
        return project("window", *argv, "--handle", handle)

    by(host, "region", "create", "draft", "--region-type", "durable")
    handles = {}
    for role, reach in (("maker", "--exposes"), ("checker", "--reads")):
        by(host, "region", "create", f"{role}.pad", "--region-type", "scratchpad")
        handles[role] = by(host, "scope", "bind", role, f"{role}.pad", reach, "draft")["handle"]
    by(handles["maker"], "region", "write", "maker.pad", "private doubts")
    by(handles["maker"], "region", "write", "draft", f"public work {HOSTILE}")
    by(handles["checker"], "region", "read", "draft")
    by(handles["checker"], "verdict", "submit", "maker", "fail", "--reason", HOSTILE)
    project.run("window", "region", "read", "maker.pad", "--handle", handles["checker"])
    call = {"tool_name": HOSTILE, "tool_input": {}, "agent_id": "a", "session_id": "s"}
    event = {"hook_event_name": "PreToolUse", "cwd": str(project.root)} | call
    gate_request.judge(["gate", "--host", "claude"], json.dumps(event).encode())


def furnish(project):
    """Hostile text stands wherever text can. Gives the address of each view that shows it."""
    source = project.source("docs/heron.md", f"# Heron {HOSTILE}\n\nHerons wade {HOSTILE}\n")
    body = f"""{HOSTILE}

Heron <b onclick="window.ran=1">bold</b> [[otter|{HOSTILE}]] [one](javascript:window.ran=1)
[two](JaVa&#x53;cript:window.ran=1) <javascript:window.ran=1> [three](data:text/html,x)
![pixel](https://example.org/pixel.png) [[ghost<script>]]
"""
    project.put("otter", "# Otter\n\nSee [[heron]].\n")
    project.put("heron", body, "--title", HOSTILE, "--summary", HOSTILE, "--source", source)
    fact = project.remember(f"Herons wade {HOSTILE}", "--cite", "docs/heron.md:3")
    say(project, "talk.jsonl", 1, f"heron {HOSTILE}", "Never squash commits here.")
    project("ingest", "claim", source)
    project("ingest", "fail", source, "--message", HOSTILE)
    project("changeset", "begin", "rewrite")
    project.put("otter", f"# Otter\n\n{HOSTILE}\n", "--changeset", "rewrite")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": HOSTILE, "cwd": str(project.root)}
    hook = project.start("hook", "--host", "claude", stdin=subprocess.PIPE)
    hook.communicate(json.dumps(event | {"prompt": "where do herons wade?"}))
    build_window(project)
    return [
        "/windows",
        "/windows/role",
        "/windows/gate",
        "/?q=heron",
        "/?q=heron&mode=search",
        "/pages",
        "/page?name=heron",
        "/facts",
        f"/fact?id={fact['id']}",
        f"/source?id={source}",
        "/graph",
        "/inbox",
        "/drafts",
        "/lint",
        "/queue",
        "/",
        "/conversations",
        "/conversation?id=talk.jsonl",
        "/activity",
        "/log",
    ]
