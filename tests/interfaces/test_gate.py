"""The gate as a hook: who is calling, what is denied, what is recorded, and what a fault does."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from kenning.interfaces.gate import gate_command, gate_request
from kenning.interfaces.gate.gate_events import EVENTS, HOST_SECONDS
from kenning.store.schema import open_store
from kenning.windows.gate.faults import faults_since
from kenning.workspace.discovery import project_location

RENDER = "mcp__kenning__context_window_render"
VERDICT = "mcp__kenning__context_verdict_submit"


class Stage:
    """A maker and a checker in an enforced window. Events are judged in this process."""

    def __init__(self, project):
        self.project = project
        project.write("spec.md", "Add two numbers.")
        project.write("work/plan.md", "My private plan")
        self.handles = {"host": project("window", "create", "review")["handle"]}
        self.host("window", "region", "create", "draft", "--region-type", "durable")
        for role, reach in (("maker", "--exposes"), ("checker", "--reads")):
            self.host("window", "region", "create", f"{role}.pad", "--region-type", "scratchpad")
            bound = self.host("window", "scope", "bind", role, f"{role}.pad", reach, "draft")
            self.handles[role] = bound["handle"]
        self.policy("maker", "--tools", "Read", "--tools", "Write", "--write-paths", "work")
        self.policy("checker", "--tools", "Read", "--read-paths", "spec.md")
        self.host("window", "seal")
        self.mode("enforce")

    def by(self, role, *argv):
        return self.project(*argv, "--handle", self.handles[role])

    def host(self, *argv):
        return self.by("host", *argv)

    def policy(self, role, *flags):
        return self.host("observe", "gate-policy", role, *flags)

    def mode(self, mode):
        self.host("observe", "gate-mode", mode)

    def activity(self, *flags):
        return self.host("observe", "gate-activity", *flags)

    def unseen(self):
        return {each["code"]: each["times"] for each in self.activity()["unseen"]}

    def event(self, agent, tool="", arguments=None, **fields):
        event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(self.project.root)}
        event |= {"tool_name": tool, "tool_input": arguments} | (
            {"agent_id": agent} if agent else {}
        )
        return json.dumps(event | fields).encode()

    def send(self, content, program="claude"):
        """The reason for which it is denied, if it is."""
        denial = gate_request.judge(["gate", "--host", program], content)
        return denial.removeprefix("kenning gate, ").partition(":")[0] or None

    def call(self, agent, tool, **arguments):
        return self.send(self.event(agent, tool, arguments))

    def enter(self, agent, role):
        return self.call(agent, RENDER, handle=self.handles[role])

    def read(self, agent, path):
        return self.call(agent, "Read", file_path=path)

    def process(self, content, program="claude", prelude=""):
        code = f"{prelude}\nfrom kenning.__main__ import run\nrun()"
        argv = [sys.executable, "-c", code, "gate", "--host", program]
        return subprocess.run(argv, input=content, cwd=self.project.root, capture_output=True)


@pytest.fixture
def stage(project, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    return Stage(project)


def denial(done):
    assert done.returncode == 0
    reply = json.loads(done.stdout)["hookSpecificOutput"]
    assert (reply["hookEventName"], reply["permissionDecision"]) == ("PreToolUse", "deny")
    return reply["permissionDecisionReason"]


def test_a_subagent_is_nobody_until_it_shows_a_handle_and_then_has_that_roles_reach(stage):
    assert stage.read("a", "spec.md") == "unattributed"
    assert stage.call("a", "ToolSearch", query="render") is None
    assert stage.enter("a", "checker") is None
    assert stage.read("a", "spec.md") is None
    assert stage.read("a", "work/plan.md") == "path_outside_scope"
    assert stage.read("a", ".kenning/kenning.db") == "gate_control_denied"
    assert stage.read("", "work/plan.md") is None

    activity = stage.activity()
    checker = next(each for each in activity["by_role"] if each["role"] == "checker")
    assert (checker["agents"], checker["passed"], checker["denied"]) == (["a"], 2, 2)
    assert [each["reason"] for each in stage.activity("--kinds", "denied")["recent"]] == [
        *("unattributed", "path_outside_scope", "gate_control_denied")
    ]
    assert activity["chain"]["ok"]
    assert activity["containment"] == {"held": True, "claimable": False}
    assert stage.unseen() == {"role_never_seen": 1}
    shown = stage.project.text("observe", "gate-activity", "--handle", stage.handles["host"])
    assert "checker: 2 passed, 2 denied" in shown and "No agent was seen to play maker" in shown


def test_the_handle_in_its_task_ties_a_subagent_before_its_first_call(stage, tmp_path):
    row = {"message": {"content": f"Check it. Your handle is {stage.handles['checker']}."}}
    stage.project.at(tmp_path).write_rows("s/subagents/agent-a.jsonl", [row])
    transcript = str(tmp_path / "s.jsonl")
    event = stage.event("a", "Read", {"file_path": "work/plan.md"}, transcript_path=transcript)
    assert stage.send(event) == "path_outside_scope"


def test_nobody_uses_anothers_handle(stage):
    stage.enter("a", "maker")
    assert stage.enter("a", "checker") == stage.enter("a", "host") == "foreign_handle"
    assert stage.call("a", "Write", file_path="work/x", content=stage.handles["checker"])
    assert stage.enter("b", "maker") == "handle_in_use"
    assert stage.enter("b", "host") == "unattributed"
    assert stage.enter("", "checker") == "foreign_handle"
    line = f"KENNING_HANDLE={stage.handles['checker']} uv run kenning window render"
    assert stage.call("", "Bash", command=line) == "foreign_handle"
    assert stage.enter("", "host") is None
    assert not any(each.encode() in stage.project.stored_bytes() for each in stage.handles.values())


def test_a_role_passes_to_a_new_agent_after_a_stop_or_a_dispatch_but_an_agent_keeps_its_role(stage):
    stage.enter("a", "maker")
    stage.send(stage.event("a", hook_event_name="SubagentStop"))
    assert stage.enter("b", "maker") is None
    assert stage.enter("c", "maker") == "handle_in_use"
    assert stage.call("", "Agent", prompt=f"Go on, with {stage.handles['maker']}") is None
    assert stage.enter("c", "maker") is None
    assert stage.enter("a", "checker") == "foreign_handle"


def test_a_dispatch_hands_over_one_roles_handle_and_no_conversation(stage):
    maker, checker, host = (stage.handles[each] for each in ("maker", "checker", "host"))
    assert stage.call("", "Agent", prompt=f"{maker} {checker}") == "dispatch_leaks"
    assert stage.call("", "Agent", prompt=host) == "dispatch_leaks"
    assert stage.call("", "Agent", prompt=maker, subagent_type="fork") == "dispatch_leaks"
    for fork, reason in (({}, "dispatch_leaks"), ({"fork_turns": "none"}, None)):
        event = stage.event("", "collaborationspawn_agent", {"message": maker} | fork)
        assert stage.send(event, "codex") == reason


def test_a_role_reaches_kenning_only_with_its_handle(stage):
    stage.policy("maker", "--tools", "*", "--bash-allow", "kenning *")
    handle = stage.handles["maker"]
    assert stage.call("a", "Bash", command=f"kenning window render --handle {handle}") is None
    assert stage.call("a", "mcp__kenning__recall", query="plan", handle=handle) is None
    for tool, arguments in [
        ("mcp__kenning__recall", {"query": "plan"}),
        ("mcp__plugin_kenning_kenning__context_window_create", {}),
        ("ReadMcpResourceTool", {"server": "kenning", "uri": "kenning://tree"}),
        ("Bash", {"command": "kenning recall plan"}),
        ("Bash", {"command": "ken'ning' recall plan"}),
        ("Bash", {"command": f"kenning recall -- --handle {handle}"}),
        ("Bash", {"command": f"kenning status --handle={handle}; kenning recall plan"}),
    ]:
        assert stage.call("a", tool, **arguments) == "handle_missing"


def test_observing_denies_only_what_touches_the_gate_and_says_what_got_through(stage):
    stage.mode("observe")
    stage.enter("a", "checker")
    assert stage.read("a", "work/plan.md") is stage.read("stranger", "spec.md") is None
    control = {"mode": "off", "handle": stage.handles["host"]}
    assert stage.call("a", "mcp__kenning__observe_gate_mode", **control) == "gate_control_denied"
    assert stage.call("a", "Write", file_path=".claude/settings.json") == "gate_control_denied"
    assert stage.activity()["containment"] == {"held": False, "claimable": False}
    assert stage.unseen()["unattributed_calls"] == 1

    stage.mode("off")
    before = stage.activity()["recent"]
    assert stage.read("a", ".kenning/kenning.db") is stage.read("stranger", "spec.md") is None
    assert (stage.activity()["recent"], stage.unseen()["gate_off"]) == (before, 1)


def test_the_environment_pins_the_mode(stage, monkeypatch):
    stage.mode("off")
    monkeypatch.setenv("KENNING_GATE_MODE", "enforce")
    assert stage.read("a", "spec.md") == "unattributed"
    outcome = stage.project.run("observe", "gate-mode", "off", "--handle", stage.handles["host"])
    assert "pins" in outcome.err


def test_once_the_window_is_closed_subagents_are_free_again(stage):
    stage.enter("a", "checker")
    stage.host("window", "close")
    assert stage.read("a", "work/plan.md") is stage.read("b", "work/plan.md") is None


def test_a_conversation_started_with_a_handle_is_that_role_on_any_host(stage, monkeypatch):
    monkeypatch.setenv("KENNING_HANDLE", stage.handles["checker"])
    for path, reason in (("spec.md", None), ("work/plan.md", "path_outside_scope")):
        event = stage.event("", "read_file", {"file_path": path}, hook_event_name="BeforeTool")
        assert stage.send(event, "gemini") == reason
    done = stage.process(event, "gemini")
    assert (done.returncode, json.loads(done.stdout)["decision"]) == (0, "deny")
    assert b"path_outside_scope" in done.stdout


def test_the_hosts_handle_in_the_environment_makes_no_subagent_the_host(stage, monkeypatch):
    monkeypatch.setenv("KENNING_HANDLE", stage.handles["host"])
    assert stage.read("", "work/plan.md") is None
    assert stage.read("a", "work/plan.md") == "unattributed"


def test_a_call_from_outside_the_project_is_still_judged(stage, tmp_path, monkeypatch):
    """Codex lets an agent choose each command's folder, and gives that as the event's."""
    meta = {"type": "session_meta", "payload": {"cwd": str(stage.project.root)}}
    rollout = stage.project.at(tmp_path).write_rows("rollout.jsonl", [meta])
    monkeypatch.chdir(tmp_path)
    fields = {"cwd": str(tmp_path), "transcript_path": str(rollout)}
    assert stage.send(stage.event("a", "Bash", {"command": "ls"}, **fields), "codex")


def test_a_verdict_is_attributed_only_if_the_gate_saw_that_very_one(stage):
    def submit(verdict):
        return stage.by("checker", "window", "verdict", "submit", "maker", verdict)["attributed"]

    def announce(agent, verdict):
        arguments = {"handle": stage.handles["checker"], "maker": "maker", "verdict": verdict}
        return stage.call(agent, VERDICT, **arguments)

    stage.by("maker", "window", "region", "write", "draft", "a + b")
    stage.by("checker", "window", "region", "read", "draft")
    stage.enter("a", "checker")
    assert submit("pass") is False
    assert stage.unseen()["unattributed_verdicts"] == 1
    announce("a", "fail")
    assert [submit("pass"), submit("fail"), submit("fail")] == [False, True, False]
    stage.policy("checker", "--tools", "Bash", "--bash-allow", "kenning *")
    line = f"kenning window verdict submit maker pass --handle {stage.handles['checker']}"
    assert (stage.call("a", "Bash", command=line), submit("pass")) == (None, True)

    stage.mode("observe")
    announce("a", "pass")
    announce("", "pass")
    assert submit("pass") is False


def test_the_level_of_isolation_is_earned_step_by_step(stage):
    def level():
        argv = ("observe", "isolation-level", "L3", "--handle", stage.handles["host"])
        outcome = stage.project.run(*argv)
        found = json.loads(outcome.out)
        assert outcome.status == (not found["holds"])
        return found

    assert (level()["evidenced"], level()["holds"]) == ("L1", False)
    stage.enter("a", "maker")
    stage.enter("b", "checker")
    assert (level()["evidenced"], level()["holds"], level()["shortfall"]) == ("L3", True, [])
    assert stage.activity()["containment"] == {"held": None, "claimable": True}

    stage.policy("maker", "--tools", "Bash", "--bash-allow", "make")
    assert stage.call("a", "Bash", command="make") is None
    assert level()["evidenced"] == "L2"
    assert "not what the programs opened" in level()["shortfall"][0]["message"]


def test_events_attempts_and_traces(stage):
    def attempts(region):
        return stage.host("observe", "attempts", "--role", "checker", "--region", region)

    assert attempts("maker.pad")["contained"] is None
    stage.by("checker", "window", "region", "read", "draft")
    stage.project.run("window", "region", "read", "maker.pad", "--handle", stage.handles["checker"])
    stage.enter("a", "checker")
    stage.read("a", "work/plan.md")
    assert [attempts(each)["contained"] for each in ("maker.pad", "draft")] == [True, False]
    assert stage.host("observe", "attempts")["contained"] is True

    refusals = stage.host("observe", "events", "--kinds", "refusal", "--limit", "1")
    assert refusals["summary"] == {"region.read": 1, "gate.call": 1}
    assert ([each["type"] for each in refusals["events"]], refusals["omitted"]) == (
        ["gate.call"],
        1,
    )
    page = stage.host("observe", "events", "--since-seq", "1", "--limit", "2")
    assert [each["seq"] for each in page["events"]] == [2, 3]
    page = stage.host("observe", "events", "--before-seq", "6", "--limit", "2")
    assert [each["seq"] for each in page["events"]] == [4, 5]

    traces = stage.host("observe", "traces", "--limit", "3")
    checker = next(each for each in traces["roles"] if each["role"] == "checker")
    assert (checker["may_read"], checker["read"]) == (["checker.pad", "draft"], ["draft"])
    assert (checker["tools_used"], checker["refusals"]) == ([RENDER], 2)
    assert traces["timeline"][-1]["plane"] == "execution"


@pytest.mark.parametrize(
    ("who", "argv", "code"),
    [
        ("maker", ["gate-mode", "off"], "foreign_handle"),
        ("maker", ["gate-policy", "maker", "--tools", "*"], "foreign_handle"),
        ("maker", ["gate-activity"], "foreign_handle"),
        ("host", ["gate-policy", "nobody"], "unknown_role"),
        ("host", ["gate-policy", "maker", "--read-paths", "src/{a"], "bad_argument"),
        ("host", ["gate-policy", "maker", "--read-paths", ""], "bad_argument"),
        ("host", ["gate-policy", "maker", "--web-hosts", "https://example.org"], "bad_argument"),
        ("host", ["events", "--limit", "-1"], "bad_argument"),
    ],
)
def test_a_bad_request_is_refused_with_a_hint_and_changes_nothing(stage, who, argv, code):
    before = stage.activity()
    error = json.loads(stage.project.run("observe", *argv, "--handle", stage.handles[who]).err)
    assert (error["error"]["code"], bool(error["error"]["hint"])) == (code, True)
    after = stage.activity()
    assert (after["mode"], after["by_role"]) == (before["mode"], before["by_role"])


def test_erasing_reaches_the_gates_records_and_leaves_it_working(stage):
    stage.enter("a", "maker")
    stage.read("a", "work/ostrich-merger.md")
    stage.project("erase", "--text", "ostrich-merger", "--yes")
    assert stage.read("a", "work/ostrich-merger.md") is None
    assert b"ostrich-merger" not in stage.project.stored_bytes()
    assert stage.activity()["chain"]["ok"]


def failing(how):
    return (
        "import os, time\n"
        "from kenning.interfaces.gate import gate_command as command, gate_request as request\n"
        "command.SECONDS_TO_JUDGE, command.SECONDS_TO_RECOVER = 1, 60\n"
        f"request.judge = lambda *_: {how}"
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="a crash needs a process of its own")
@pytest.mark.parametrize(
    "how", ["1 / 0", "time.sleep(60)", "os.kill(os.getpid(), 9)", "os._exit(0)"]
)
def test_a_fault_of_any_kind_denies(stage, how):
    event = stage.event("a", "Read", {"file_path": "spec.md"})
    assert "gate_error" in denial(stage.process(event, prelude=failing(how)))
    assert [each["is_denied"] for each in stage.activity()["faults"]] == [True]


def test_a_fault_while_observing_lets_the_call_through_and_is_reported(stage):
    assert "not JSON" in denial(stage.process(b"{"))
    stage.mode("observe")
    done = stage.process(b"{")
    assert (done.returncode, done.stdout) == (0, b"")
    assert stage.unseen()["unjudged_calls"] == 1


def test_a_busy_or_damaged_store_denies_subagents_and_leaves_the_host_free_to_mend_it(stage):
    event = stage.event("a", RENDER, {"handle": stage.handles["maker"]})
    database = open_store(str(stage.project.store / "kenning.db"), 1)
    with database.writing():
        impatient = (
            "from kenning.interfaces.gate import gate_request as r\nr._LOCK_TIMEOUT_SECONDS = 0.1"
        )
        assert "another process" in denial(stage.process(event, prelude=impatient))
    database.close()
    (stage.project.store / "kenning.db").write_bytes(b"not a database" * 1000)
    assert "gate_error" in denial(stage.process(event))
    done = stage.process(stage.event("", "Bash", {"command": "kenning doctor"}))
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_calls_side_by_side_tie_one_agent_and_keep_the_ledger_whole(stage):
    events = [stage.event(agent, RENDER, {"handle": stage.handles["maker"]}) for agent in "abab"]
    with ThreadPoolExecutor(len(events)) as pool:
        denied = [bool(done.stdout) for done in pool.map(stage.process, events)]
    assert denied in ([False, True] * 2, [True, False] * 2)
    assert stage.activity()["chain"]["ok"]


def test_a_window_that_is_cut_short_stops_its_roles_and_nobody_else(stage):
    stage.enter("a", "checker")
    [anchor] = (stage.project.store / "anchors").glob("win_*")
    anchor.write_text(f"9999 {'0' * 64}")
    event = stage.event("a", "Read", {"file_path": "spec.md"})
    assert "ledger is missing" in denial(stage.process(event))
    assert stage.read("b", "spec.md") is None


def test_the_gate_gives_up_before_its_host_does():
    seconds = (
        gate_command.SECONDS_FOR_INPUT
        + gate_command.SECONDS_TO_JUDGE
        + gate_command.SECONDS_TO_RECOVER
    )
    assert seconds + 5 <= HOST_SECONDS


@pytest.mark.parametrize("host", EVENTS)
def test_setup_adds_the_gate_keeps_it_and_takes_it_out(bare, home, host):
    def settings():
        files = (each for each in home.rglob("*") if ".kenning" not in each.parts)
        return {each: each.read_text() for each in files if each.is_file()}

    bare("setup", host, "--yes")
    assert not any("kenning-windows" in text for text in settings().values())
    bare("setup", host, "--windows", "--yes")
    text = "".join(settings().values())
    assert re.search(rf"gate\W+--host\W+{host}", text)
    assert re.search(r"--tools\W+formations", text)
    assert "name: kenning-windows" in text
    assert ('"failClosed": true' in text) == (host == "cursor")
    assert bare("setup", host)["changes"] == []
    bare("setup", host, "--remove", "--yes")
    assert settings() == {}


def test_setup_brings_an_earlier_install_to_the_compact_tools(bare, home):
    bare("setup", "claude", "--windows", "--yes")
    servers, settings = home / ".claude.json", home / ".claude/settings.json"
    wanted = servers.read_text(), json.loads(settings.read_text())["permissions"]["allow"]
    assert "mcp__kenning__context_window_judge" in wanted[1]
    assert "mcp__kenning__context_window_allow" not in wanted[1]
    servers.write_text(wanted[0].replace('"formations"', '"windows"'))
    settings.write_text(re.sub(r',\s*"mcp__kenning__context\w+"', "", settings.read_text()))
    bare("setup", "claude", "--yes")
    assert (servers.read_text(), json.loads(settings.read_text())["permissions"]["allow"]) == wanted


@pytest.mark.parametrize(
    ("host", "file"),
    [("claude", ".claude/settings.json"), ("gemini", ".gemini/settings.json")],
)
def test_a_committed_gate_passes_where_kenning_is_missing(project, host, file):
    for name in (host, "cursor"):
        project("setup", name, "--windows", "--project", "--yes", "--command", "kenning-absent")
    [command] = set(re.findall(r'"command": "(.* gate .*)"', (project.root / file).read_text()))
    assert subprocess.run(["sh", "-c", command], capture_output=True).returncode == 0
    assert "failClosed" not in (project.root / ".cursor/hooks.json").read_text()


def test_doctor_notices_a_gate_that_has_gone(bare, home):
    bare("setup", "claude", "--windows", "--yes")
    assert bare("doctor")["ok"]
    path = home / ".claude/settings.json"
    settings = json.loads(path.read_text())
    assert "matcher" not in settings["hooks"]["PreToolUse"].pop()
    path.write_text(json.dumps(settings))
    assert "lacks the hooks for PreToolUse" in bare.run("doctor").out


OPENCODE = """
import plugin from "./kenning.mjs";
const client = { session: { get: async () => ({ data: { parentID: "s" } }) } };
const hooks = await plugin.server({ directory: process.argv[2], client });
const call = (tool, args) => hooks["tool.execute.before"]({ sessionID: "child", tool }, { args });
await call("kenning_context_window_render", { handle: process.argv[3] });
await call("read", { filePath: "spec.md" });
await call("read", { filePath: "work/plan.md" }).catch((error) => console.log(error.message));
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_opencodes_plugin_throws_the_denial(stage, home):
    project = stage.project
    project("setup", "opencode", "--windows", "--yes")
    project.write("kenning.mjs", (home / ".config/opencode/plugins/kenning.js").read_text())
    argv = ["node", project.write("host.mjs", OPENCODE), project.root, stage.handles["checker"]]
    assert b"may not read work/plan.md" in subprocess.check_output(argv)
    project("setup", "opencode", "--windows", "--project", "--yes", "--command", "kenning-absent")
    project.write("kenning.mjs", (project.root / ".opencode/plugins/kenning.js").read_text())
    assert subprocess.check_output(argv) == b""


def test_an_options_value_is_no_part_of_a_command(stage):
    stage.policy("checker", "--tools", "Bash", "--bash-allow", "kenning *")
    stage.enter("a", "checker")
    own = f"--handle {stage.handles['checker']}"
    for line in ("--scope project setup claude", "internal claude hook session-start"):
        assert stage.call("a", "Bash", command=f"kenning {line} {own}") == "gate_control_denied"
    stage.by("maker", "window", "region", "write", "draft", "1 + 1")
    stage.by("checker", "window", "render")
    words = ["window", "verdict", "submit", "--reason", "Fine.", "maker", "pass"]
    assert stage.call("a", "Bash", command=f"kenning {' '.join(words)} {own}") is None
    assert stage.by("checker", *words)["attributed"]


def test_it_does_not_pretend_to_enforce_for_a_server(bare, monkeypatch):
    bare.aim()
    event = {"hook_event_name": "PreToolUse", "cwd": str(bare.root), "tool_name": "Read"}

    def denial(**fields):
        return gate_request.judge(["gate", "--host", "claude"], json.dumps(event | fields).encode())

    monkeypatch.setenv("KENNING_GATE_MODE", "enforce")
    assert denial(agent_id="a") == ""
    monkeypatch.setenv("KENNING_URL", "http://kenning.invalid")
    assert "on a server" in denial(agent_id="a")
    assert denial() == ""


def test_a_reset_leaves_the_gate_enforcing(project):
    host = project.memory.using(handle=project.memory.window_create().handle)
    for mode, after in (("enforce", "enforce"), ("off", "observe")):
        host.observe_gate_mode(mode)
        host.window_reset()
        assert host.observe_gate_mode().mode == after


def test_a_misspelt_name_does_not_pass_for_a_quiet_role(stage):
    argv = ("observe", "events", "--role", "cheker", "--handle", stage.handles["host"])
    assert "unknown_role" in stage.project.run(*argv).err
    assert stage.host("observe", "events", "--role", "checker")["events"] == []


def test_a_torn_fault_counts_only_against_the_windows_of_its_time(project):
    location = project_location(str(project.root))
    os.utime(project.write(project.store / "hooks/gate-faults.jsonl", '["2020-01'), (1.6e9, 1.6e9))
    assert [each.is_denied for each in faults_since(location, "2020")] == [False]
    assert faults_since(location, "2021") == []
