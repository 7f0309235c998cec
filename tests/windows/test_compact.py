"""The compact tools run a formation from start to finish."""

import json
import re
import shlex
import sys
from datetime import timedelta

import pytest

from kenning import KenningError, Memory
from kenning.interfaces.gate import gate_request
from kenning.interfaces.mcp.mcp_server import _described
from kenning.interfaces.mcp.tool_sets import tools_in
from kenning.windows.formations.file_access import access_for
from kenning.windows.formations.formation_library import open_library
from kenning.windows.formations.role_briefs import plan_of
from kenning.windows.gate import enforcement
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.o200k import real_tokens

TASK = "Cap the backoff at 30 seconds."
CAPPED = "def backoff(attempt):\n    return min(30, 2**attempt)\n"


class Run:
    def __init__(self, project, formation="maker-checker", task=TASK, **options):
        self.project = project
        project.write("src/net.py", "def backoff(attempt):\n    return 2**attempt\n")
        self.started = project.memory.window_start(task, formation=formation, **options)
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


def test_paths_start_at_the_current_folder(project):
    project.write("src/net.py", CAPPED)
    inside = Memory.open(project.root / "src")
    run = inside.window_start(TASK, formation="maker-checker", paths=["net.py", "!*.md", "../docs"])
    policy = inside.using(handle=run.handle).window_allow("maker", write_paths=["."]).policy
    assert policy.write_paths == ("src/net.py", "!src/*.md", "docs", "src")


@pytest.mark.parametrize("paths", ["*.py", "scr", "setup.py"])
def test_without_the_gate_a_verdict_is_about_what_changed_outside_the_paths(project, paths):
    project.write("setup.py", "")
    run = Run(project, paths=[paths])
    before = (project.root / "src/net.py").read_text()
    project.write("src/net.py", CAPPED)
    run.play("maker")
    assert 'changed_by="maker">\nsrc/net.py\n' in run["checker"].window_brief().text
    project.write("src/net.py", before)
    stale = refusal(run["checker"].window_judge, "pass", reason="It was.")
    assert stale.details["files"] == ["src/net.py"]
    project.write("src/net.py", CAPPED)
    run.play("checker")
    for later in (CAPPED.replace("30", "300"), before):
        project.write("src/net.py", later)
        assert refusal(run["host"].window_finish).details["files"] == ["src/net.py"]
    project.write("src/net.py", CAPPED)
    assert run["host"].window_finish(propose=True).work[0].files == "src/net.py"
    assert project.memory.inbox_list().proposals[0].citations[-1].place == "src/net.py:2"


def test_a_misspelt_path_binds_work_that_was_done_before_the_start(project):
    run = Run(project, paths=["scr"])
    run.play("maker")
    run.play("checker")
    project.write("src/net.py", CAPPED)
    assert refusal(run["host"].window_finish).details["files"] == ["src/net.py"]


@pytest.mark.parametrize(
    ("tool", "arguments", "bound"),
    [
        ("Grep", {"pattern": "CAP", "output_mode": "content"}, ["conf/cap.py", "notes.md"]),
        ("Grep", {"pattern": "CAP = 30$", "path": "conf"}, ["conf/cap.py"]),
        ("Bash", {"command": "grep -rn CAP conf"}, ["conf/cap.py"]),
        ("Bash", {"command": "rg CAP"}, ["conf/cap.py", "notes.md"]),
        ("Bash", {"command": "git diff"}, ["conf/cap.py", "notes.md"]),
        ("Bash", {"command": "cat conf/*"}, ["conf/cap.py"]),
        ("Bash", {"command": "ls conf; ls; git status conf; git diff src"}, []),
        ("Glob", {"pattern": "**/*.py"}, []),
    ],
)
def test_a_folder_that_the_judge_searched_is_bound(project, monkeypatch, tool, arguments, bound):
    monkeypatch.setattr(enforcement, "_MOST_FILES", 1)
    project.git("init")
    project.write("conf/a.py", "")
    project.write("conf/cap.py", "CAP = 30\n")
    run = Run(project, paths=["src"])
    run.enter("maker")
    project.write("notes.md", "Somebody else's.")
    run.play("maker")
    run.enter("checker")
    assert not run.gate("checker", tool, **arguments)
    assert "notes.md" not in run.play("checker")
    project.write("conf/cap.py", "CAP = 300\n")
    project.write("notes.md", "Still somebody else's.")
    if bound:
        assert refusal(run["host"].window_finish).details["files"] == bound
    else:
        assert run["host"].window_finish().outcome == "success"


def test_an_ignored_file_that_the_maker_edited_is_listed_and_not_cited(project):
    project.write(".gitignore", "local.py\n")
    run = Run(project, paths=["src"])
    run.enter("maker")
    for name in ("src/local.py", "src/never-written.py"):
        assert not run.gate("maker", "Write", file_path=name)
    project.write("src/local.py", CAPPED)
    run.play("maker")
    assert 'changed_by="maker">\nsrc/local.py\n' in run.play("checker")
    assert run["host"].window_finish(propose=True).work[0].files == "src/local.py"
    [proposal] = project.memory.inbox_list().proposals
    assert not any("local.py" in citation.place for citation in proposal.citations)


def test_in_every_formation_whoever_follows_an_editor_can_see_its_files(project):
    with Workspace(Caller(str(project.root))) as workspace:
        formations = open_library(workspace).entries.formations
    for name, formation in formations.items():
        given = [f"{key}=Some text." for key in formation.materials]
        run = Run(project, name, paths=["src"], material=given)
        editors = {role.role for role in run.started.roles if role.files == "edits"}
        for role in run.started.roles:
            brief = run.play(role.role)
            if editors.intersection(formation.roles[role.role].reads):
                run.enter(role.role)
                may_read = not run.gate(role.role, "Read", file_path="src/net.py")
                assert "src/net.py" in brief and (may_read or CAPPED in brief), (name, role.role)
            if role.role in editors:
                project.write("src/net.py", CAPPED)
        run["host"].window_finish(stop=True)


def test_a_maker_publishes_text_if_its_judge_is_kept_from_the_files(project):
    with Workspace(Caller(str(project.root))) as workspace:
        library = open_library(workspace).entries
    plan = plan_of("maker-checker", library, task=TASK)
    roles = plan.formation.roles
    blind = plan.formation._replace(roles=roles | {"checker": roles["checker"]._replace(tools=())})
    access = access_for(plan, blind, paths=["src"], commands=[], material_files={})
    assert (access.policies["maker"].write_paths, access.quotable) == ((), {})


def test_the_newcomer_gets_the_text_and_nothing_else(project):
    project.write("notes.md", "What the writer knows.")
    project.write("README.md", "Run frobnicate.")
    run = Run(project, "cold-read", material_file=["background=notes.md"])
    run["writer"].window_submit("It is `README.md`, from notes.md.")
    brief = run["newcomer"].window_brief().text
    assert "Run frobnicate." in brief and "writer knows" not in brief
    project.write("docs/install.md", "Run make.")
    project.write("docs/long.md", "On and on. " * 5000)
    project.write(".env", "COLOUR=heron")
    brief = run["newcomer"].window_brief().text
    assert "Run make." in brief and "whole: docs/long.md" in brief
    assert "frobnicate" not in brief and "heron" not in brief


def test_an_audit_edits_nothing_and_its_attacker_reads_the_code(project):
    project.write("trusted.md", "The proxy strips headers.")
    audit = "Audit the auth middleware for vulnerabilities"
    run = Run(project, None, audit, material_file=["assumptions=trusted.md"])
    assert run.started.formation == "red-team"
    assert {role.files for role in run.started.roles} == {"reads"}
    run.enter("attacker")
    assert run.gate("attacker", "Read", file_path="src/net.py") is None
    assert run.gate("attacker", "Read", file_path="trusted.md") == "path_outside_scope"
    roles = Run(project, "red-team", "Harden the upload handler").started.roles
    assert [role.files for role in roles] == ["edits", "reads", "edits", "reads"]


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
