"""The compact tools run a formation from start to finish."""

import json
import re
import shlex
import sys
from datetime import timedelta

import pytest

from kenning import KenningError
from kenning.interfaces.gate import gate_request
from kenning.interfaces.mcp.mcp_server import _described
from kenning.interfaces.mcp.tool_sets import tools_in
from kenning.windows.formations.formation_library import open_library
from kenning.windows.gate import enforcement
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.o200k import real_tokens

TASK = "Cap the backoff at 30 seconds."
CAPPED = "def backoff(attempt):\n    return min(30, 2**attempt)\n"


class Run:
    def __init__(self, project, formation="maker-checker", **options):
        self.project = project
        project.write("src/net.py", "def backoff(attempt):\n    return 2**attempt\n")
        self.started = project.memory.window_start(TASK, formation=formation, **options)
        self.handles = {"host": self.started.handle}
        for role in self.started.roles:
            [self.handles[role.role]] = re.findall(r"kwh_\w+", role.prompt)

    def __getitem__(self, role):
        return self.project.memory.using(handle=self.handles[role])

    def play(self, role, verdict="pass"):
        """Do what the role's brief says, and give the brief."""
        brief = self[role].window_brief().text
        if makers := re.search(r"context_window_judge for (.*), with", brief):
            for maker in makers[1].split(" and for "):
                self[role].window_judge(verdict, reason=f"Said by {role}.", maker=maker)
        else:
            self[role].window_submit(f"The backoff is capped at 30 seconds, says {role}.")
        return brief

    def gate(self, agent, tool, **arguments):
        event = {"hook_event_name": "PreToolUse", "cwd": str(self.project.root), "agent_id": agent}
        event |= {"tool_name": tool, "tool_input": arguments}
        denial = gate_request.judge(["gate", "--host", "claude"], json.dumps(event).encode())
        return denial.removeprefix("kenning gate, ").partition(":")[0] or None

    def enter(self, role):
        assert not self.gate(role, "mcp__kenning__context_window_brief", handle=self.handles[role])


def refusal(act, *arguments, **options):
    with pytest.raises(KenningError) as raised:
        act(*arguments, **options)
    assert raised.value.hint
    return raised.value


def test_every_formation_runs_and_each_kind_of_feedback_gives_a_second_round(project):
    failing_first = ("pipeline", "red-team", "tournament", "cold-read")
    with Workspace(Caller(str(project.root))) as workspace:
        formations = open_library(workspace).entries.formations
    for name, formation in formations.items():
        needed = (key for key, its in formation.materials.items() if not (its.text or its.optional))
        run = Run(project, name, material=[f"{key}=Some text." for key in needed])
        for role in run.started.roles:
            run.play(role.role, "fail" if name in failing_first else "pass")
        is_judged = any(role.judges for role in formation.roles.values())
        if name in failing_first or formation.rounds > 1:
            steps = refusal(run["host"].window_finish).details["next"]
            briefs = [run.play(role) for step in steps for role in step]
            assert ("FAIL: Said by" in briefs[0]) == is_judged, name
        ended = run["host"].window_finish()
        assert ended.outcome == ("success" if is_judged else "unjudged"), name
        assert ended.work and all("says" in work.output for work in ended.work)
    assert run["host"].window_verify().ok
    assert {window.status for window in project.memory.window_list().windows} == {"closed"}


def test_a_change_after_the_pass_is_named_and_the_fact_cites_the_line(project):
    run = Run(project, paths=["src"])
    project.write("src/net.py", CAPPED)
    run.play("maker")
    assert 'changed_by="maker">\nsrc/net.py\n' in run.play("checker")
    project.write("src/net.py", CAPPED.replace("30", "300"))
    void = refusal(run["host"].window_finish)
    assert (void.details["files"], void.details["next"]) == (["src/net.py"], [["checker"]])
    project.write("src/net.py", CAPPED)
    project.write("README.md", "Elsewhere.")
    assert "not in the output" in refusal(run["host"].window_finish, quote="capped at 300").message
    ended = run["host"].window_finish(quote="backoff is capped at 30 seconds")
    assert (ended.outcome, ended.work[0].files, ended.attributed) == (
        "success",
        "src/net.py",
        False,
    )
    [proposal] = project.memory.inbox_list().proposals
    assert (ended.proposals, proposal.citations[-1].place) == ([proposal.id], "src/net.py:2")
    roles = run["host"].window_inspect().roles
    assert {role.role: role.terminal_state for role in roles}["maker"] == "success"


def test_nobody_judges_their_own_work_or_works_out_of_turn(project):
    run = Run(project, "maker-checker-judge")
    assert "waits for maker" in refusal(run["checker"].window_brief).message
    run.play("maker")
    passing = {"verdict": "pass", "reason": "Mine.", "maker": "maker"}
    for role, act, options, code in [
        ("maker", "window_judge", passing, "harness_violation"),
        ("checker", "window_judge", passing, "harness_violation"),
        ("checker", "window_submit", {"work": "Unread."}, "policy_violation"),
        ("judge", "window_judge", passing, "policy_violation"),
        ("host", "window_judge", passing, "foreign_handle"),
        ("host", "window_finish", {}, "policy_violation"),
        ("maker", "window_finish", {}, "foreign_handle"),
        ("maker", "window_allow", {"role": "maker", "tools": ["*"]}, "foreign_handle"),
        ("maker", "window_start", {"task": TASK}, "foreign_handle"),
    ]:
        assert refusal(getattr(run[role], act), **options).code == code, (role, act)
    run.play("checker")
    assert refusal(run["judge"].window_judge, **passing).code == "verdict_violation"
    assert run["host"].window_finish(stop=True).outcome == "failed"


def test_rounds_run_out_and_a_failing_test_bars_success(project):
    run = Run(project, rounds=1)
    run.play("maker")
    run.play("maker")  # nobody has read it yet
    run.play("checker", "fail")
    assert refusal(run["maker"].window_submit, "Again.").code == "loop_exhausted"
    ended = run["host"].window_finish()
    assert (ended.outcome, ended.work[0].ended) == ("failed", "exhausted")

    check = "import src.net; assert src.net.backoff(9) == 30"
    run = Run(project, test=shlex.join([sys.executable, "-B", "-c", check]))
    run.play("maker")
    run.play("checker")
    failure = refusal(run["host"].window_finish)
    assert "AssertionError" in failure.details["printed"]
    project.write("src/net.py", CAPPED)
    for [role] in failure.details["next"]:
        run.play(role)
    assert run["host"].window_finish().outcome == "success"


def test_the_gate_holds_each_role_to_its_files_until_the_host_allows_more(project, monkeypatch):
    project.write("rubric.md", "It is 30.")
    run = Run(project, "pipeline", paths=["src"], material_file=["rubric=rubric.md"])
    assert [role.files for role in run.started.roles] == ["reads", "edits", "reads"]
    for role in ("planner", "implementer", "verifier"):
        run.enter(role)
    run.play("planner")
    run.play("implementer")
    run["verifier"].window_brief()
    outside = "path_outside_scope"
    for role, tool, path, reason in [
        ("implementer", "Edit", "src/net.py", None),
        ("implementer", "Edit", "setup.py", outside),
        ("implementer", "Read", "rubric.md", outside),
        ("verifier", "Read", "rubric.md", None),
        ("verifier", "Edit", "src/net.py", "tool_not_granted"),
        ("stranger", "Read", "src/net.py", "unattributed"),
    ]:
        assert run.gate(role, tool, file_path=path) == reason
    assert run.gate("verifier", "Bash", command="cat src/net.py > src/b.py") == outside
    run["host"].window_allow("implementer", write_paths=["setup.py"])
    assert run.gate("implementer", "Edit", file_path="setup.py") is None
    with monkeypatch.context() as patch:
        patch.setattr(enforcement, "_ABANDONED", timedelta(0))
        assert run.gate("stranger", "Read", file_path="src/net.py") is None
    verdict = {"verdict": "pass", "reason": "It is.", "handle": run.handles["verifier"]}
    for agent, reason in (("implementer", "foreign_handle"), ("verifier", None)):
        assert run.gate(agent, "mcp__kenning__context_window_judge", **verdict) == reason
    run["verifier"].window_judge("pass", reason="It is.")
    ended = run["host"].window_finish()
    assert (ended.outcome, ended.attributed) == ("success", True)
    assert "implementer: this role may not write setup.py" in ended.denied


def test_rivals_share_no_files_and_one_pass_among_them_is_enough(project):
    run = Run(project, "tournament")
    assert {role.files for role in run.started.roles} == {"reads"}
    for role in run.started.roles:
        run.play(role.role, "fail")
    run["judge"].window_judge("pass", reason="The simplest.", maker="maker-2")
    ended = run["host"].window_finish()
    assert ended.outcome == "success"
    assert [work.ended for work in ended.work] == ["blocked", "success", "blocked"]


def test_a_start_that_is_refused_leaves_no_window(project):
    start = project.memory.window_start
    assert refusal(start, TASK, formation="review-panel").details["needs"] == ["work"]
    assert refusal(start, TASK, formation="maker-chekcer").code
    assert refusal(start, TASK, formation="maker-checker", paths=[" "]).code == "bad_argument"
    assert refusal(start, " ").code == "bad_argument"
    assert project.memory.window_list().windows == []
    assert start("Qwfp zxcv.").formation == "maker-checker"


def test_the_set_is_at_most_eight_tools_in_two_thousand_tokens():
    tools = [tool for name, tool in tools_in("formations").items() if name not in tools_in("")]
    assert 4 <= len(tools) <= 8
    schemas = (_described(tool).model_dump_json(by_alias=True, exclude_none=True) for tool in tools)
    assert real_tokens("".join(schemas)) <= 2000
    assert "context_scope_bind" in tools_in("windows").keys() - tools_in("formations")


def test_a_second_opinion_takes_one_dispatch_and_no_material(project):
    run = project.memory.window_start("Get a second opinion on my migration script")
    [role] = run.roles
    assert (run.formation, role.files) == ("second-opinion", "reads")
    reviewer = project.memory.using(handle=re.search(r"kwh_\w+", role.prompt)[0])
    assert "my migration script" in reviewer.window_brief().text
    reviewer.window_submit("It drops the column before copying it.")
    [work] = project.memory.using(handle=run.handle).window_finish().work
    assert work.output == "It drops the column before copying it."
