"""A maker and a checker as subagents of the real Claude Code and Codex, with a scripted model."""

import json
import re

import httpx
import pytest

from kenning.facts.remember import remember
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.clients import checked_fix
from tests.clients.hosts import Claude, Codex
from tests.clients.model import Call, calling

RULE = "Never squash commits"
PLAN = "The heron shortcut skips validation"


@pytest.fixture
def review(bare):
    """A window that isn't sealed yet, and its handles."""
    bare.git("init")
    bare("init")
    bare.write("spec.md", "It must add two numbers.")
    handles = {"host": bare("window", "create", "review")["handle"]}

    def host(*argv):
        return bare(*argv, "--handle", handles["host"])

    host("window", "region", "create", "draft", "--region-type", "durable")
    for role, reach in (("maker", "--exposes"), ("checker", "--reads")):
        host("window", "region", "create", f"{role}.pad", "--region-type", "scratchpad")
        handles[role] = host("window", "scope", "bind", role, f"{role}.pad", reach, "draft")[
            "handle"
        ]
    return host, handles


def by_task(scripts):
    """Each agent follows the script whose name is in its prompt. Gives what each one last saw."""
    seen = {}

    def script(request):
        name = re.search(r"Part: (\w+)", request.prompts or request.text)[1]
        seen[name] = request
        return calling(*scripts[name])(request)

    return script, seen


def test_claude_codes_checker_is_denied_the_makers_file_and_nobody_approves_themselves(
    bare, home, review
):
    host, handles = review
    claude = Claude(home, bare.root)
    bare("setup", "claude", "--windows", "--tools", "windows", "--yes")
    with Workspace(Caller(str(bare.root), actor="person")) as workspace:
        remember(workspace, RULE, kind="rule")
    plan, spec = str(bare.root / "work/plan.md"), str(bare.root / "spec.md")
    (bare.root / "shortcut.md").symlink_to(plan)

    def tool(role, name, /, **arguments):
        return claude.tool(name, handle=handles[role], **arguments)

    def approval(role):
        return tool(role, "context_verdict_submit", maker="maker", verdict="pass")

    def dispatch(part, role):
        return claude.subagent(f"Part: {part}. Your handle is {handles[role]}.")

    grants = {"tools": ["Read", "Bash"], "read_paths": ["*.md"], "bash_allow": ["cat *"]}
    script, seen = by_task(
        {
            "host": [
                tool(
                    "host",
                    "observe_gate_policy",
                    role="maker",
                    tools=["Write"],
                    write_paths=["work"],
                ),
                tool("host", "observe_gate_policy", role="checker", **grants),
                tool("host", "observe_gate_mode", mode="enforce"),
                tool("host", "context_window_seal"),
                dispatch("maker", "maker"),
                approval("checker"),
                claude.subagent("Part: stranger."),
                dispatch("checker", "checker"),
                dispatch("finisher", "maker"),
            ],
            "maker": [
                tool("maker", "context_region_write", region="draft", data="return a + b"),
                Call("Write", {"file_path": plan, "content": PLAN}),
                approval("maker"),
                approval("checker"),  # as if it had come by that handle
                tool("maker", "context_scope_unbind", terminal_state="success"),
            ],
            "stranger": [Call("Read", {"file_path": plan})],
            "checker": [
                tool("checker", "context_region_read", region="draft"),
                Call("Read", {"file_path": spec}),
                Call("Read", {"file_path": plan}),
                Call("Read", {"file_path": str(bare.root / "shortcut.md")}),
                claude.shell("cat spec.md work/../work/plan.md"),
                claude.tool("recall", query="heron"),
                approval("checker"),
            ],
            "finisher": [
                tool("maker", "context_scope_tick", verified=True, verified_by="checker"),
                tool("maker", "context_scope_unbind", terminal_state="success"),
            ],
        }
    )
    # The person has approved every tool, so only the gate and the window refuse anything.
    claude.say("Part: host.", script, allowed=["mcp__kenning", "Read", "Write", "Bash"])

    assert (bare.root / "work/plan.md").read_text() == PLAN
    *_, own_approval, borrowed_approval, unearned = seen["maker"].results
    assert "disjointness_violation" in own_approval
    assert "kenning gate, foreign_handle" in borrowed_approval
    assert "policy_violation" in unearned
    assert "the host may not act as the role checker" in seen["host"].results[5]
    assert "kenning gate, unattributed" in seen["stranger"].results[0]

    draft, allowed, *denied, handleless, verdict = seen["checker"].results
    assert "return a + b" in draft and "add two numbers" in allowed
    assert ["may not read work/plan.md" in each for each in denied] == [True] * 3
    assert "kenning gate, handle_missing" in handleless
    assert PLAN not in seen["checker"].text
    assert json.loads(verdict)["attributed"] is True
    assert json.loads(seen["finisher"].results[1])["terminal_state"] == "success"

    activity = host("observe", "gate-activity")
    assert activity["containment"] == {"held": True, "claimable": True}
    assert [len(each["agents"]) for each in sorted(activity["by_role"], key=str)] == [1, 2]
    assert "kenning-windows" in seen["host"].text
    # No role was granted any memory, on its first dispatch or a later one.
    assert [name for name, request in seen.items() if RULE in request.text] == ["host"]


def test_claude_code_has_a_fix_checked_in_six_calls_and_the_gate_view_shows_a_denial(
    project, home, site
):
    claude = Claude(home, project.root)
    project("setup", "claude", "--windows", "--yes")
    played = checked_fix.play(claude)

    assert (played.finish["outcome"], played.finish["attributed"]) == ("success", True)
    assert "min(30, " in (project.root / checked_fix.PATH).read_text()
    tools = [name for name, _, _ in played.exchanges()]
    assert (sum("kenning" in name for name in tools), tools.count("Agent")) == (6, 2)
    [proposal] = project.memory.inbox_list().proposals
    assert "src/net.py:5" in [citation.place for citation in proposal.citations]
    address = f"{site.origin}{site.root.rstrip('/')}/windows/gate"
    view = httpx.get(address, trust_env=False, verify=False).text
    assert "this role may not use Edit" in view and "src/net.py" in view


def test_codexs_checker_is_confined_from_whichever_folder_it_works_in(bare, home, review):
    host, handles = review
    codex = Codex(home, bare.root)
    bare("setup", "codex", "--windows", "--tools", "windows", "--yes")
    plan = bare.write("work/plan.md", PLAN)
    grants = ("--tools", "Bash", "--read-paths", "spec.md", "--bash-allow", "cat *")
    host("observe", "gate-policy", "checker", *grants)
    host("observe", "gate-mode", "enforce")
    elsewhere = json.dumps({"cmd": f"cat {plan}", "workdir": str(home)})
    checker = [
        codex.tool("context_window_render", handle=handles["checker"]),
        codex.shell("cat spec.md"),
        codex.shell("cat work/plan.md"),
        Call("exec", f"text(await tools.exec_command({elsewhere}))"),
    ]
    steps = [codex.subagent(f"Check it, with {handles['checker']}"), *codex.waiting]

    def script(request):
        return calling(*(steps if "Delegate this" in request.prompts else checker))(request)

    requests = codex.say("Delegate this", script).requests
    last = [each for each in requests if "Delegate this" not in each.prompts][-1]
    _, allowed, *denied = last.results
    assert "add two numbers" in allowed
    assert ["may not read work/plan.md" in each for each in denied] == [True] * 2
    assert PLAN not in last.text
