import json

import pytest


def graded(project, *cases, flags=()):
    rubric = project.write("rubric.json", json.dumps({"cases": cases}, indent=2))
    return project("eval", rubric, *flags)


def test_a_case_needs_its_facts_and_both_conditions(project):
    nox = project.remember("Tests run with Nox")["id"]
    port = project.remember("Staging listens on 8080")["id"]
    question = {"question": "what runs the tests", "category": "tools", "project": "api"}
    reply = graded(
        project,
        question | {"id": "all", "expected_fact_ids": [nox], "must_include": ["NOX"]},
        question | {"id": "half", "expected_fact_ids": [nox, port]},
        {"question": "tests", "must_include": ["tox"], "must_not_include": ["nox"]},
    )
    assert (reply["questions"], reply["passed"]) == (3, 1)
    assert (reply["recall_at_k"], reply["mrr"]) == (0.75, 1)
    assert reply["categories"] == {"tools": {"cases": 2, "passed": 1}}
    whole, half, words = reply["cases"]
    assert (whole["passed"], whole["first_expected_rank"]) == (True, 1)
    assert half["missing_fact_ids"] == [port]
    assert words == {"id": "3", "passed": False, "missing_text": ["tox"], "unwanted_text": ["nox"]}


def test_only_the_first_items_count(project):
    ids = [project.remember(text)["id"] for text in ("Herons wade", "Herons nest in colonies")]
    case = {"question": "herons", "expected_fact_ids": ids}
    assert graded(project, case)["passed"] == 1
    assert graded(project, case, flags=("--k", 1))["recall_at_k"] == 0.5


def test_a_replaced_fact_is_no_answer_and_a_personal_one_is(project):
    old = project.remember("Tests run with tox")["id"]
    project.remember("Tests run with nox", "--replaces", old)
    project("--scope", "global", "init")
    personal = project("--scope", "global", "remember", "I like short answers")["fact"]["id"]
    reply = graded(
        project,
        {"question": "tests", "must_not_include": ["tox"]},
        {"question": "short answers", "expected_fact_ids": [personal]},
    )
    assert reply["passed"] == 2


def test_ids_from_another_tool_are_pointed_out(project):
    reply = graded(project, {"question": "tests", "expected_fact_ids": ["fact_ab12"]})
    assert reply["passed"] == 0
    assert "fact_ab12" in reply["warnings"][0]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"cases": []}', "no list of cases"),
        ('{"cases": [{"question": "a"}, {"id": "t2"}]}', "case 2, has no question"),
        ('{"cases": [{"question": "a", "must_include": "nox"}]}', "must_include must be a list"),
        ('{\n"cases": [\n{"question": "a"},\n]}', "is not JSON"),
    ],
)
def test_a_bad_rubric_is_explained(project, text, complaint):
    assert complaint in project.error("eval", project.write("rubric.json", text))["message"]
