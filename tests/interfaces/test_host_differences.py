"""What hooks, the gate and `serve` do for one host or kind of client, without running it."""

import json
import ntpath
import subprocess
from types import SimpleNamespace

import mcp
import pytest
from mcp import types

from kenning.interfaces.hooks import host_events
from kenning.model.identity import now
from tests.support.hooks import lay_down, reply, start, told
from tests.support.hosts import RULE, append, gemini, gemini_message
from tests.support.mcp_client import talk

VPN = "Staging deploys need the VPN."
DEPLOY = "how do I deploy to staging?"
LISTING = {"tool_name": "run_shell_command", "tool_input": {"command": "ls"}}


def gemini_row(type, content, **fields):
    return json.dumps(
        gemini_message("m", type, content, timestamp=now(), **fields), separators=",:"
    )


@pytest.mark.parametrize(("event", "fields"), [("BeforeAgent", {}), ("AfterTool", LISTING)])
def test_gemini_has_the_rules_again_once_after_a_summary(project, event, fields):
    def has_rules_after(*rows):
        with transcript.open("a") as file:
            file.writelines(f"{row}\n" for row in rows)
        return RULE in told(project, event, host="gemini", transcript_path=transcript, **fields)

    transcript = project.root.parent / "session.jsonl"
    lay_down(project, RULE)
    start(project, host="gemini")
    output = {"functionResponse": {"response": {"output": "<state_snapshot>"}}}
    assert not has_rules_after(gemini_row("user", [output]))
    assert has_rules_after(gemini_row("user", [{"text": "<state_snapshot>x</state_snapshot>"}]))
    assert not has_rules_after()


def test_gemini_has_the_rules_with_the_prompt_that_sets_off_a_compression(project):
    row = gemini_row("gemini", "Done.", tokens={"input": 300_000, "output": 1})
    fields = {"host": "gemini", "transcript_path": project.write("session.jsonl", row)}
    lay_down(project, RULE)
    start(project, host="gemini")
    assert RULE not in told(project, "BeforeAgent", **fields)
    project.write(".gemini/settings.json", '{"model": {"compressionThreshold": 0.2}}')
    assert RULE in told(project, "BeforeAgent", **fields)


def test_gemini_is_not_searched_with_the_hooks_own_start_text(project):
    project.remember(VPN)
    opening = f"<hook_context>{DEPLOY}</hook_context>\n\n"
    assert VPN not in told(project, "BeforeAgent", host="gemini", prompt=f"{opening}hello")
    assert VPN in told(project, "BeforeAgent", host="gemini", prompt=opening + DEPLOY)


def test_gemini_is_not_captured_before_every_request(project):
    transcript = append(project.root.parent / "session.jsonl", gemini())
    for trigger, is_captured in (("auto", False), ("manual", True)):
        reply(project, "PreCompress", "gemini", trigger=trigger, transcript_path=transcript)
        assert bool(project.texts(RULE)) == is_captured


def test_cursors_gate_never_answers_with_silence(project):
    event = json.dumps({"hook_event_name": "preToolUse", "tool_name": "Read"})
    for host, answer in (("cursor", '{"permission": "allow"}'), ("claude", "")):
        gate = project.start("gate", "--host", host, stdin=subprocess.PIPE)
        assert gate.communicate(event)[0].strip() == answer


def test_cursors_windows_paths(monkeypatch):
    monkeypatch.setattr(host_events, "os", SimpleNamespace(path=ntpath))
    event = {"hook_event_name": "stop", "workspace_roots": ["/c:/work/app"]}
    event["transcript_path"] = "/c:/chats/a.jsonl"
    read = host_events.read_event("cursor", json.dumps(event).encode())
    assert (read.folder, read.transcript) == ("c:\\work\\app", "c:/chats/a.jsonl")


def test_vs_code_is_answered_once_and_has_the_rules_after_a_compaction(project):
    fields = {"transcript_path": "/storage/GitHub.copilot-chat/transcripts/now.jsonl"}
    lay_down(project, RULE)
    project("setup", "copilot", "--yes")
    assert not start(project, host="claude", **fields)
    assert RULE in start(project, host="copilot", **fields)
    project.remember(VPN)
    reply(project, "PreCompact", "copilot", trigger="auto", **fields)
    assert RULE in told(project, "PostToolUse", host="copilot", tool_name="read_file", **fields)


def test_an_unknown_tool_is_a_protocol_error(project):
    async def conversation(client):
        with pytest.raises(mcp.MCPError, match="no tool 'heron'") as raised:
            await client.call_tool("heron", {})
        assert raised.value.code == types.INVALID_PARAMS

    talk(project, conversation)


@pytest.mark.parametrize(("modes", "is_asked"), [({"url": {}}, False), ({}, True)])
def test_only_a_client_that_takes_forms_is_sent_one(project, modes, is_asked):
    project("config", "set", "admission.mode", "review")
    project.remember(VPN)
    client = {"name": "test", "version": "1"}
    opening = {"protocolVersion": "2025-11-25", "capabilities": {"elicitation": modes}}
    with project.start("serve", stdin=subprocess.PIPE) as server:

        def send(method, params, **id):
            message = {"jsonrpc": "2.0", "method": method, "params": params, **id}
            print(json.dumps(message), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline()) if id else None

        send("initialize", opening | {"clientInfo": client}, id=1)
        send("notifications/initialized", {})
        answer = send("tools/call", {"name": "inbox_review", "arguments": {}}, id=2)
        server.kill()
    assert (answer.get("method") == "elicitation/create") == is_asked
