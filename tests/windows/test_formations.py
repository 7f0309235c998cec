"""Formations built in windows, and checked and saved by their designers."""

import json
import re
import shlex
import sys

import pytest

from kenning.model.errors import ConflictError, WindowError
from kenning.operation.window_events import anchor_of
from kenning.store.windows import events, named
from kenning.windows.formations.formation_library import load_library
from kenning.workspace.caller import Caller
from kenning.workspace.location import Location
from kenning.workspace.workspace import Workspace
from tests.support.formations import EXAM

SHIPPED = load_library(Location("global", "nowhere", None)).entries.formations
BREACH = EXAM.replace('["task"]', '["task", "key"]')


def roles(project, built):
    return {each.role: project.memory.using(handle=each.handle) for each in built.roles}


def windows(project):
    return project("window", "list")["windows"]


def refusal(project, *argv, stdin=""):
    outcome = project.run(*argv, stdin=stdin)
    assert (outcome.status, outcome.out) == (1, "")
    return json.loads(outcome.err)["error"]


def recorded(project):
    with Workspace(Caller(str(project.root))) as workspace:
        return [(each.type, each.error) for each in events(workspace.live, "", refused=True)]


@pytest.mark.parametrize("name", SHIPPED)
def test_each_role_of_a_shipped_formation_sees_its_own_sources_and_is_refused_the_rest(
    project, name
):
    formation = SHIPPED[name]
    built = project.memory.window_formation_build(
        formation=name,
        task="«task»",
        material=[f"{each}=«{each}»" for each in formation.materials],
    )
    project.memory.using(handle=built.handle).window_seal()
    acting = roles(project, built)
    for each in built.roles:
        acting[each.role].window_region_write(each.pad, f"«{each.role} thinks»")
        acting[each.role].window_region_write(each.publishes_to, f"«{each.role}»")
    for role, memory in acting.items():
        shape = formation.roles[role]
        seen = set(re.findall("«(.*?)»", memory.window_render().text))
        assert seen == {role, f"{role} thinks", *shape.sources}
        others = [f"{each}.pad" for each in acting if each != role]
        for region in [*others[:1], *(built.region_map[each] for each in shape.never)]:
            with pytest.raises(WindowError) as refused:
                memory.window_region_read(region)
            assert refused.value.code == "isolation_violation"


def test_routed_work_succeeds_only_on_its_own_judges_verdict(project):
    routed = project.memory.window_route_bind("Grade this answer by a rubric", criterion="It is 4.")
    built = routed.bound
    assert (routed.decision, built.formation) == ("loop_hit", "maker-checker-judge")
    host = project.memory.using(handle=built.handle)
    for policy in built.suggested_gate_policies:
        host.observe_gate_policy(**policy._asdict())
    host.window_seal()
    maker, checker, judge = roles(project, built).values()
    assert "Publish in maker.out" in maker.window_render().text
    assert "context_verdict_submit for maker" in judge.window_render().text
    maker.window_region_write("maker.out", "4")
    for pretender in (maker, checker):
        pretender.window_region_read("maker.out")
        with pytest.raises(WindowError):
            pretender.window_verdict_submit("maker", "pass")
    with pytest.raises(WindowError):
        maker.window_scope_unbind(terminal_state="success")
    assert "It is 4." in judge.window_render().text
    judge.window_region_read("maker.out")
    judge.window_region_read("rubric")
    judge.window_verdict_submit("maker", "pass")
    maker.window_scope_tick(verified=True, verified_by="judge")
    maker.window_scope_unbind(terminal_state="success")
    assert host.window_verify().ok


def test_a_declared_command_must_pass_too_and_a_role_recalls_what_it_is_granted(project):
    project.remember("Exams last an hour.")
    project.memory.loops_save(definition=EXAM.replace('never = ["key"]', 'memory = ["fact"]'))
    command = f"four={shlex.quote(sys.executable)} -c \"assert '4' in input()\""
    built = project.memory.window_route_bind("A closed book quiz", commands=[command]).bound
    student, examiner = roles(project, built).values()
    assert student.recall("exams").items and not examiner.recall("exams").items
    student.window_region_write("student.out", "4")
    for region in ("student.out", "key"):
        examiner.window_region_read(region)
    examiner.window_verdict_submit("student", "pass")
    with pytest.raises(WindowError, match="evidence"):
        student.window_scope_tick(verified=True, verified_by="examiner")
    evidence = student.window_evidence_attest("command", command="four").evidence_id
    student.window_scope_tick(verified=True, verified_by="examiner", evidence_id=evidence)


def test_a_new_window_records_its_route_and_is_anchored(project):
    built = project.memory.window_route_bind("Red team the login", name="login").bound
    with Workspace(Caller(str(project.root))) as workspace:
        window = named(workspace.live, built.window).id
        [event] = events(workspace.live, window, types=["route."])
        assert (event.detail["decision"], event.detail["formation"]) == ("loop_hit", "red-team")
        assert anchor_of(workspace, window) == (event.operation, event.hash)


def test_a_task_that_matches_nothing_binds_nothing(project):
    outcome = project.run("window", "route", "bind", "Water the tomatoes")
    assert (outcome.status, json.loads(outcome.out)["decision"]) == (1, "no_match")
    assert windows(project) == []


def test_one_window_holds_two_builds_that_cannot_read_each_other(project):
    first = project.memory.window_formation_build("testing", constitution="Use no network.")
    host = project.memory.using(handle=first.handle)
    second = host.window_formation_build("testing", skills=["property-tests"], task="Second.")
    assert (second.window, second.handle, first.unfilled) == (first.window, None, ["task"])
    maker = roles(project, first)["maker"]
    guidance = maker.window_region_read("guidance").content
    assert "Use no network." in guidance and "Give each promise a test" in guidance
    assert "Second." in roles(project, second)["f2.maker"].window_render().text
    assert host.window_assert_cannot_read("maker", "f2.task").holds


def test_neither_a_role_nor_a_host_after_the_seal_can_build_or_change_the_library(project):
    built = project.memory.window_formation_build("review")
    maker = roles(project, built)["maker"]
    host = project.memory.using(handle=built.handle)
    host.loops_save(definition=EXAM)
    host.window_seal()
    for attempt in (
        lambda: host.window_formation_build("review"),
        lambda: maker.window_route_bind("Red team it"),
        lambda: maker.loops_save(definition=EXAM, replace=True),
        lambda: maker.loops_remove("exam"),
        lambda: maker.loops_check("exam"),
        lambda: maker.loops_crosswindow_create("Red team it"),
    ):
        with pytest.raises(WindowError):
            attempt()


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--material", "doc=text"], "invalid_input"),
        (["--material", "no equals sign"], "invalid_input"),
        (["--material", "docs= "], "invalid_input"),
        (["--material-file", "docs=absent.md"], "invalid_input"),
        (["--material-file", "docs=../outside.md"], "project_root_escape"),
        (["--material-file", "docs=.env"], "possible_secret_detected"),
        (["--max-iterations", "0"], "bad_argument"),
    ],
)
def test_a_bad_build_is_refused_and_recorded_and_leaves_no_window(project, flags, code):
    project.write("../outside.md", "text")
    project.write(".env", "A=1")
    assert refusal(project, "window", "route", "bind", "Audit the docs", *flags)["code"] == code
    assert windows(project) == []
    assert recorded(project)[-1] == ("route.bind", code)


def test_a_check_tries_every_read_and_keeps_nothing(project):
    before = project.operations()
    check = project("loops", "check", "pipeline")
    assert check["ok"] and len(check["probes"]) == 3 * 9
    denied = {
        (each["role"], each["region"]) for each in check["probes"] if each["observed"] == "denied"
    }
    assert ("verifier", "planner.out") in denied and ("verifier", "implementer.out") not in denied
    assert {"role": "verifier", "source": "planner", "through": ["implementer"]} in check["relays"]
    assert (project.operations(), windows(project)) == (before, [])


def test_a_formation_whose_wall_fails_is_neither_saved_nor_built(project):
    [failed] = [
        each for each in project.memory.loops_check(definition=BREACH).probes if not each.holds
    ]
    assert failed == ("student", "key", "denied", "allowed", False)
    error = refusal(project, "loops", "save", "--file", "-", stdin=BREACH)
    assert error["code"] == "containment_failed" and "out of its reads" in error["hint"]
    assert not (project.in_tree / "formations").exists()
    project.write(".kenning/formations/exam.toml", BREACH)
    for command in ("window formation build", "loops crosswindow create Sit"):
        assert refusal(project, *command.split(), "--formation", "exam")["code"] == error["code"]
    assert windows(project) == []
    assert recorded(project)[0] == ("formation.save", "containment_failed")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("[formations.exam]", "[formations.exam", "not TOML"),
        ("formations.exam", 'formations."../exam"', "can't be a name"),
        ("formations.exam", "formation.exam", "can't hold 'formation'"),
        ("never =", "nevr =", "no key 'nevr'"),
        ('goal = "Mark."', 'goal = "Mark."\nmemory = ["facts"]', "no part of memory"),
        ('goal = "Mark."', "goal = 3", "must be text"),
        ('goal = "Mark."', 'goal = " "', "goal is empty"),
        ('goal = "Mark."', 'goal = "Mark."\nbudget = 0', "at least 1 token"),
        ('agent = "judge"', 'agent = "jugde"', "Did you mean judge?"),
        ('never = ["key"]', 'never = ["keys"]', "no material or role 'keys'"),
        ('["task"]', '["examiner"]', "wait for each other"),
        ('["task"]', "[]", "nothing to work from"),
        ('judges = ["student"]', 'judges = ["examiner"]', "judge its own work"),
        ('"key", "student"', '"key"', "without reading student"),
        ('criterion = "key"', "", "nothing to judge by"),
        ('criterion = "key"', 'criterion = "key"\nrounds = 99', "from 1 to 10"),
        ("materials.key", "materials.student = {}\nmaterials.key", "already names a material"),
        (EXAM[EXAM.index("roles.student") :], "roles = {}", "1 to 24 roles"),
        ("Four.", "AKIA" + "Q7" * 8, "secret"),
        (EXAM, "", "one formation, not 0"),
    ],
)
def test_a_malformed_formation_is_refused_with_a_hint_and_recorded(project, old, new, said):
    text = EXAM.replace(old, new)
    check = project.memory.loops_check(definition=text)
    assert not check.ok and said in f"{check.problems[0].message} {check.problems[0].hint}"
    error = refusal(project, "loops", "save", "--file", "-", stdin=text)
    assert error["code"] == "invalid_formation" and error["hint"]
    assert recorded(project) == [("formation.save", "invalid_formation")]
    assert not list(project.in_tree.rglob("*exam*"))


def test_a_malformed_override_is_refused_rather_than_passed_over(project):
    project.write(".kenning/formations/mine.toml", '[formations.debate]\nsummary = "Mine."\n')
    error = refusal(project, "window", "formation", "build", "--formation", "debate")
    assert error["code"] == "invalid_formation" and "mine.toml" in error["message"]


def test_an_editor_saves_what_it_was_shown_and_loses_no_other_edit(project):
    memory = project.memory
    definition = memory.loops_show("maker-checker").definition
    definition["formations"]["maker-checker"]["summary"] = 'Ours: "quoted",\nand \\ two lines.'
    saved = memory.loops_save(definition=definition)
    shown = memory.loops_show("maker-checker")
    assert (shown.layer, shown.version, shown.definition) == ("project", saved.version, definition)
    project.write(saved.file, f"# An edit by hand\n{shown.toml}")
    for options in ({}, {"if_version": saved.version}):
        with pytest.raises(ConflictError):
            memory.loops_save(definition=definition, **options)
    memory.loops_save(definition=definition, if_version=memory.loops_show("maker-checker").version)
    memory.loops_remove("maker-checker")
    assert memory.loops_show("maker-checker").layer == "shipped"


def test_a_formation_that_a_skill_needs_is_not_removed(project):
    project("loops", "save", "--file", "-", stdin=EXAM)
    skill = 'summary = "S"\nconcepts = []\ninstructions = "I"\nformation = "exam"'
    project.write(".kenning/formations/skills.toml", f"[skills.sitting]\n{skill}")
    assert "skills.sitting" in refusal(project, "loops", "remove", "exam")["message"]
    assert refusal(project, "loops", "remove", "../config")["code"] == "not_found"
