"""A bound schema is checked on every write."""

import json
import subprocess
import sys

import pytest

from kenning.admin.okf import add_okf

NOTE = """
description: a note has an owner and a summary
frontmatter: {required: [owner, status]}
sections:
  - sections: [{header: {const: Summary}}]
    allSections: {header: {maxLength: 10}}
"""
FIELDS = "---\nowner: ops\nstatus: open\n---\n"
GOOD = FIELDS + "# Heron\n\n## Summary\n"


def bind(project, match="concepts/**", schema=NOTE, extra=""):
    project.write(".kenning/schemas/note.yaml", schema)
    project.write(".kenning/config.toml", f'[schemas.note]\nmatch = "{match}"\n{extra}')


def refusal(project, *argv, stdin=""):
    before = project.operations()
    outcome = project.run(*argv, stdin=stdin)
    assert (outcome.status, project.operations()) == (2, before)
    return json.loads(outcome.err)["error"]


def refused_put(project, text):
    return refusal(project, "page", "put", "heron", "--file", "-", stdin=text)


def test_a_write_that_breaks_a_schema_is_refused(project):
    bind(project)
    error = refused_put(project, FIELDS + "# Heron\n")
    assert error["code"] == "schema_violation"
    assert 'concepts/heron › Heron: required section "Summary" is missing' in error["message"]
    assert error["hint"] == "a note has an owner and a summary"
    assert error["details"]["violations"][0]["schemaPath"] == "/sections/0/sections/0/minContains"
    assert not project.page_file("concepts/heron").exists()
    assert project.put("heron", GOOD)["created"]


def test_a_broken_page_can_be_repaired_step_by_step_but_not_broken_further(project):
    bind(project)
    project.write(".kenning/wiki/concepts/heron.md", "# Heron\n\n## Far too long a title\n")
    project.put("heron", "---\nowner: ops\n---\n# Heron\n\n## New\n\n## Far too long a title\n")
    project.put("heron", "# Egret\n\n## New\n\n## Still far too long\n")
    swapped = refused_put(project, "# Egret\n\n## Now this one is long\n\n## Short\n")
    assert [each["breadcrumb"] for each in swapped["details"]["violations"]] == [
        ["Egret", "Now this one is long"]
    ]
    other_field = "---\nstatus: open\n---\n# Egret\n\n## Summary\n"
    assert '"owner"' in refused_put(project, other_field)["message"]
    project.put("heron", GOOD)
    assert "schema_violation" not in project("lint")["counts"]


def test_a_binding_may_only_warn(project):
    bind(project, extra="warn_only = true")
    assert "Summary" in project.put("heron", FIELDS + "# Heron\n")["warnings"][0]
    (project.in_tree / "schemas/note.yaml").unlink()
    assert "wasn't checked" in project.put("heron", "# Egret\n")["warnings"][0]


def test_a_page_that_moves_under_a_schema_must_meet_it(project):
    bind(project, match="entities/*")
    project.put("heron", "# Heron\n")
    argv = ["page", "put", "heron", "--kind", "entity", "--file", "-"]
    assert refusal(project, *argv, stdin="# Heron\n")["code"] == "schema_violation"


def test_a_changeset_meets_the_schemas_of_the_moment_it_is_committed(project):
    project("changeset", "begin", "draft")
    project.put("heron", "# Heron\n", "--changeset", "draft")
    bind(project)
    staged = ["page", "put", "egret", "--changeset", "draft", "--file", "-"]
    assert refusal(project, *staged, stdin="# Egret\n")["code"] == "schema_violation"
    shown = project("changeset", "show", "draft")
    assert not shown["committable"]
    assert refusal(project, "changeset", "commit", "draft")["message"] in shown["schema_refusals"]
    text = project.text("changeset", "show", "draft")
    assert "blocked by a schema" in text
    assert f"schema: {shown['schema_refusals'][0]}" in text
    project.put("heron", GOOD, "--changeset", "draft")
    assert project("changeset", "commit", "draft")["status"] == "committed"


def test_an_outside_edit_is_taken_in_and_linted_and_undo_may_restore_it(project):
    bind(project)
    project.write(".kenning/wiki/concepts/heron.md", FIELDS + "# Heron\n")
    assert ("schema_violation", "heron", "note") in project.issues()
    project.put("heron", GOOD)
    project("undo")
    assert ("schema_violation", "heron", "note") in project.issues()


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ('[schemas.gone]\nmatch = "**"', "gone.yaml"),
        ('[schemas.note]\nmatch = "a["', "schemas.note.match"),
        ('[schemas."../note"]\nmatch = "**"', "can't name a schema's file"),
    ],
)
def test_a_bad_binding_stops_a_write_but_not_lint(project, config, words):
    bind(project)
    project.put("egret", GOOD)
    project.write(".kenning/config.toml", config)
    error = refused_put(project, GOOD)
    assert error["code"] == "invalid_schema"
    assert words in error["message"]
    assert project("lint")["counts"]["invalid_schema"] == 1


@pytest.mark.parametrize(("match", "is_loaded"), [("other/**", False), ("**", True)])
def test_only_a_bound_page_loads_the_validator(project, match, is_loaded):
    bind(project, match)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "kenning",
        "page",
        "put",
        "a",
        "--file",
        "-",
    ]
    done = subprocess.run(command, cwd=project.root, input=GOOD, capture_output=True, text=True)
    assert done.returncode == 0
    assert (
        ("jsonschema_rs" in done.stderr) == ("kenning.markdown.schema_" in done.stderr) == is_loaded
    )


def test_okf_schemas_are_added_beside_what_is_there(project):
    own = '# mine\n[schemas.okf-log]\nmatch = "**/log"\nwarn_only = true\n\n[search]\n'
    config = project.write(".kenning/config.toml", own)
    assert len(add_okf(str(project.in_tree))) == 4
    assert add_okf(str(project.in_tree)) == []
    assert {*own.splitlines(), 'refs_extension = ".md"'} <= set(config.read_text().splitlines())
    pages = {
        "good/a": "---\ntype: Metric\nverified: [{by: ci}]\nstale_after: 2031-04-09\n---\n",
        "good/index": "# Metrics\n\n- [a](a.md)\n",
        "good/log": "# Log\n\n## 2031-04-09\n\n- Added a\n",
        "bad/a": "---\ntype: Metric\nverified: {at: noon}\n---\n",
        "bad/index": "# Metrics\n\nNo list.\n",
        "bad/log": "# Log\n\n## Tuesday\n\n- Added a\n",
    }
    for key, text in pages.items():
        project.write(f".kenning/wiki/{key}.md", text)
    assert {each[1:] for each in project.issues() if each[0] == "schema_violation"} == {
        ("bad/a", "okf"),
        ("bad/index", "okf-index"),
        ("bad/log", "okf-log"),
    }
