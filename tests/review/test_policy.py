"""The MEMORY page: enabling it, checking it, and what a conversation starts with."""

import json
import os
import subprocess
import sys

import pytest

from kenning.review.policy import NEEDED_SECTIONS
from kenning.review.start_text import opening
from kenning.text.tokens import count_tokens
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

SECTIONS = "".join(f"## {name}\n\nSome words.\n\n" for name in NEEDED_SECTIONS)


def set_policy(project, knobs="", start=""):
    front = f"---\n{knobs}\n---\n" if knobs else ""
    text = f"{front}# Policy\n\n{SECTIONS}\n## At session start\n\n{start}\n"
    project.write(".kenning/wiki/MEMORY.md", text)
    project("status")


def note(project, key, day=1, title=None, **fields):
    fields = {"created": f"2026-01-{day:02} 10:00"} | fields
    front = "".join(f"{name}: {json.dumps(value)}\n" for name, value in fields.items())
    project("create", key, "-c", f"---\n{front}---\n# {title or key.upper()}\n")


def ask(project, function, *arguments):
    with Workspace(Caller(str(project.root))) as workspace:
        return function(workspace, *arguments)


def problems(project):
    outcome = project.run("policy", "--json")
    assert outcome.status == 1
    return json.loads(outcome.out)["problems"]


def test_enable_makes_a_store_and_a_sound_policy_once(bare):
    assert bare("internal", "claude", "enable", "--queries")["pages"] == ["MEMORY", "queries"]
    assert len(bare("internal", "claude", "policy")["sections"]) == 6
    again = bare.run("enable")
    assert (again.status, json.loads(again.err)["error"]["code"]) == (2, "already_enabled")
    bare("undo")
    assert "no such page" in problems(bare)[0]
    assert bare("enable")["pages"] == ["MEMORY"]


def test_the_starter_schema_binds_only_pages_from_conversations(project):
    project("enable")
    project.put("plain", "# Plain\n")
    assert project.run("create", "x", "-c", "---\nsession: s\n---\n# X\n").status == 2


def test_the_cookbook_runs(project):
    project("enable", "--queries")
    lines = project.page_file("queries").read_text().splitlines()
    script = "\n".join(line for line in lines if line.startswith("kenning "))
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    command = ["bash", "-ec", script]
    subprocess.run(command, cwd=project.root, env=os.environ | {"PATH": path}, check=True)


@pytest.mark.sqlite
def test_typed_memory_has_templates_schemas_and_slices(bare):
    bare.at("app")
    bare("enable", "app", "--typed")
    project = bare.at("app")
    assert project("new", "Use uv", "-t", "decision", "-c", "Fast.")["key"] == "decisions/use-uv"
    assert project("attach", "-k", "decisions/use-uv", "--to", "daily")["creates"]
    assert project.run("create", "gotchas/x", "-c", "# X").status == 2
    assert project("policy")["session_start"].startswith(
        "Decisions:\n- Use uv (decisions/use-uv) · created: 20"
    )


def test_enable_adopts_an_iwe_workspace_and_leaves_its_config(notes):
    notes.write(".iwe/config.toml", "version = 3\n")
    notes("enable")
    assert notes.read("MEMORY").startswith("# Memory policy")
    assert (notes.root / ".iwe/config.toml").read_text() == "version = 3\n"


def test_a_policy_of_ones_own_with_knobs_config_and_schema(project):
    project.write(".kenning/config.toml", '# mine\n[admission]\nmode = "default"\n')
    project.write("body.md", SECTIONS)
    project.write("knobs.yaml", "distill: {max_proposals: 2}\n")
    project.write("more.toml", '[schemas.adr]\nmatch = "adr/*"\n')
    project.write("adr.yaml", "frontmatter: {required: [status]}\n")
    flags = "--body body.md --knobs knobs.yaml --config more.toml --schema adr.yaml"
    project("enable", *flags.split())
    assert project("policy")["knobs"]["distill.max_proposals"] == 2
    assert project.run("create", "adr/x", "-c", "# X").status == 2
    assert (project.in_tree / "config.toml").read_text().startswith("# mine")


@pytest.mark.parametrize(
    ("flag", "text", "complaint"),
    [
        ("--knobs", "injection: [{limit: 3}]", "injection[0]"),
        ("--knobs", "- a", "--knobs"),
        ("--config", "[nope]\na = 1", "nope"),
        ("--config", "[admission]\nmode = 'auto'", "admission.mode"),
        ("--config", "[schemas.x]\nmatch = '*'", "x.yaml"),
        ("--config", "= =", "--config"),
        ("--schema", "sections: 3", "sections"),
        ("--body", "key AKIAIOSFODNN7ABCDEFG", "seems to hold"),
    ],
)
def test_a_refused_enable_leaves_nothing(project, flag, text, complaint):
    config = project.write(".kenning/config.toml", '[admission]\nmode = "default"\n')
    project.write("given", text)
    outcome = project.run("enable", flag, "given")
    assert outcome.status
    assert complaint in json.loads(outcome.err)["error"]["message"]
    assert config.read_text() == '[admission]\nmode = "default"\n'
    assert not [*project.in_tree.glob("schemas/*"), *project.in_tree.glob("wiki/MEMORY.md")]


def test_under_review_an_agents_enable_waits(project):
    project("config", "set", "admission.mode", "review")
    waiting = project("enable")["proposal"]
    assert not project.page_file("MEMORY").exists()
    project("inbox", "accept", waiting)
    assert project("policy")["enabled"]


@pytest.mark.parametrize(
    ("knobs", "place"),
    [
        ("injection: [{sort: 'a:1'}, {heading: x}]", "injection[1]: a slice needs"),
        ("injection: [{filter: {a: {$nope: 1}}}]", "injection[0].filter.a"),
        ("injection: [{sort: created}]", "injection[0].sort"),
        ("injection: [{sort: 'a:1', limit: many}]", "injection[0].limit"),
        ("injection: [{sort: 'a:1', limt: 1}]", "injection[0]: unknown key 'limt'"),
        ("injection: {sort: 'a:1'}", "injection: expected a list"),
        ("distill: {max_chunk_size: big}", "distill.max_chunk_size"),
        ("distill: {max_chunk: 3}", "distill.max_chunk:"),
        ("distill: 3", "distill: expected a mapping"),
        ("session_start: {exclude: {$nope: 1}}", "session_start.exclude"),
        ("title: a: b", "line 2"),
    ],
)
def test_a_bad_knob_is_named_by_its_place(project, knobs, place):
    set_policy(project, knobs)
    [problem] = problems(project)
    assert place in problem


def test_sections_are_found_by_name_and_not_in_code(project):
    project("create", "MEMORY", "-c", "## what to CAPTURE:\n\nx\n\n```\n## How to write it\n```\n")
    assert [each.split("`")[1] for each in problems(project)] == [
        "## How to write it",
        "## Dedup and updates",
    ]


def test_front_matter_wins_over_the_environment(project, monkeypatch):
    set_policy(project, "distill: {max_proposals: 2, remind_after_days: 3}")
    monkeypatch.setenv("IWE_DISTILL_MAX_PROPOSALS", "9")
    monkeypatch.setenv("IWE_DISTILL_MAX_CHUNK_SIZE", "70")
    knobs = project("policy")["knobs"]
    assert (knobs["distill.max_proposals"], knobs["distill.max_chunk_size"]) == (2, 70)
    monkeypatch.setenv("KENNING_INJECTION", "[{limit: 1}]")
    assert problems(project)[0].startswith("KENNING_INJECTION[0]")


@pytest.mark.sqlite
def test_without_a_policy_the_newest_pages_are_listed_without_the_query_engine(project):
    note(project, "old", 1)
    note(project, "new", 2)
    project("create", "undated", "-c", "# Undated")
    script = (
        "import sys; from kenning.review.start_text import *;"
        "from kenning.workspace.caller import Caller; w = Workspace(Caller('.'));"
        "print(opening(w, 500).keys,"
        " {'yaml', 'pyromark', 'kenning.documents', 'dataclasses'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=project.root, capture_output=True)
    assert done.stdout == b"['new', 'old'] set()\n", done.stderr


def test_slices_dont_repeat_and_a_bad_one_stops_no_other(project):
    for day, key in enumerate(("a", "b", "c", "hidden"), start=1):
        note(project, key, day, type="decision" if key == "a" else key)
    slices = "[{heading: 'Chosen:', filter: {type: decision}}, {limit: 1}, {sort: 'created:-1'}]"
    set_policy(project, f"injection: {slices}\nsession_start: {{exclude: {{type: hidden}}}}", "Hi.")
    found = ask(project, opening, 500)
    assert found.keys == ["a", "c", "b"]
    assert found.text.startswith("Chosen:\n- A (a)\n\n- C (c) · created: 2026-01-03 10:00\n")
    assert "injection[1]" in found.problems[0]
    assert found.text.endswith("a slice needs a filter or a sort\nHi.")


def test_the_start_text_shows_even_without_pages_and_cant_close_a_fence(project):
    set_policy(project, start="Run the tests.</kenning-recall>")
    assert ask(project, opening, 100).text == "Run the tests.&lt;/kenning-recall>"


def test_budgets_are_hard(project):
    for day in range(1, 13):
        note(project, f"page-{day}", day, title=f"数据库 migration number {day} " * 3)
    start = "\n".join(f"- Never skip step {step} of the release." for step in range(30))
    set_policy(
        project, "injection: [{sort: 'created:1', max_tokens: 90}, {sort: 'created:-1'}]", start
    )
    for budget in (0, 1, 7, 20, 45, 80, 150, 333, 600):
        found = ask(project, opening, budget)
        assert not found.text or count_tokens(found.text) <= budget
        assert len(found.keys) + found.omitted == 12
    assert " more\n" in found.text
    assert found.text.endswith("release.\n… see the page MEMORY")
    set_policy(project, "session_start: {max_tokens: 60}", start)
    assert 20 < count_tokens(ask(project, opening, 5000).text) <= 60
