"""The library of formations, and routing a task through it."""

import pytest

from kenning.windows.formations.formation_library import load_library
from kenning.windows.formations.routing import choose, matches_of
from kenning.workspace.location import global_location
from tests.support.formations import EXAM


def route(project, task):
    return project("loops", "route", "--", task)


def catalog(project, *flags):
    return {each["name"]: each for each in project("loops", "catalog", *flags)["formations"]}


def test_a_route_names_its_concept_skill_formation_and_cost_and_needs_no_store(bare):
    found = route(bare, "Audit our documentation against the code")
    named = [found[key] for key in ("decision", "concept", "skill", "formation")]
    assert named == ["loop_hit", "documentation", "docs-accuracy", "documentation-audit"]
    assert found["needs"] == ["docs", "code"]
    assert found["estimated_tokens"] == sum(each["estimated_tokens"] for each in found["roles"])
    assert 0 < found["estimated_tokens"] < found["shared_tokens"]
    assert "against the code" in found["evidence"]["formations"][0]["tags"]
    assert "docs-reader reads task, docs; never code" in bare.text("loops", "route", "audit docs")
    assert not bare.store.exists() and not bare.in_tree.exists()


@pytest.mark.parametrize(
    ("task", "decision", "formation"),
    [
        ("RED-TEAM the uploads!", "loop_hit", "red-team"),
        ("Bump the lockfile", "fallback_skill", "pipeline"),
        ("The docs and the changelog", "fallback_skill", "cold-read"),
        ("Something about docker and kubernetes", "fallback_skill", "review-panel"),
        ("Tidy the stylesheet", "fallback_agent", "maker-checker"),
    ],
)
def test_each_decision_has_a_formation_to_give(bare, task, decision, formation):
    found = route(bare, task)
    assert (found["decision"], found["formation"]) == (decision, formation)
    assert found["roles"] and found["estimated_tokens"]


def test_a_matched_agent_becomes_the_maker(bare):
    found = route(bare, "Tidy the stylesheet")
    assert [each["agent"] for each in found["roles"]] == ["frontend-engineer", "judge"]


@pytest.mark.parametrize("task", ["The latest contest, rapidly", "audit", "* OR (", "数据", "🦉"])
def test_a_substring_or_a_stray_word_matches_nothing(bare, task):
    found = route(bare, task)
    assert (found["decision"], found["formation"], found["roles"]) == ("no_match", None, [])
    assert "Nothing in the library matches" in found["message"]


@pytest.mark.parametrize(
    ("task", "formation"),
    [
        ("Should we get a puppy?", None),
        ("How long do otters live?", None),
        ("Should we drop Postgres?", "debate"),
        ("Should we delete retry_all?", "debate"),
        ("Should we split the repo?", "debate"),
        ("Should we take cats or dogs, and what are the pros and cons?", "debate"),
        ("It fails with a crash", "diagnosis"),
    ],
)
def test_an_everyday_phrase_counts_only_beside_something_else(bare, task, formation):
    assert route(bare, task)["formation"] == formation


def test_a_lone_cue_is_offered_and_not_chosen(bare):
    text = bare.text("loops", "route", "Should we move to Temporal?")
    assert text.startswith("Nothing in the library") and "Alternatives: debate" in text


def test_bad_arguments_are_named(bare):
    assert bare.error("loops", "route", " ")["message"] == "the task is empty"
    assert bare.error("loops", "skills", "--concept", "testin")["hint"] == "Did you mean testing?"
    assert bare.code("loops", "catalog", "--limit", "0") == "invalid_limit"


def test_the_shipped_library_is_whole_and_every_entry_can_be_reached(bare):
    library = load_library(global_location())
    entries = library.entries
    assert library.problems == ()
    for concept in entries.concepts:
        for kind in ("skills", "agents", "catalog"):
            assert bare("loops", kind, "--concept", concept, "--limit", "1")["total"], concept
    for name, formation in entries.formations.items():
        tags = formation.tags
        chosen = {choose(matches_of(tag, entries), entries).formation for tag in tags}
        assert name in chosen


def test_no_two_shipped_formations_have_the_same_shape():
    """Even with every name taken out."""

    def shape(formation):
        def kind(name):
            role = formation.roles.get(name)
            if role is None:
                return ("task",) if name == "task" else ("material", name == formation.criterion)
            return ("role", *sorted(map(kind, role.reads), key=repr))

        return tuple(sorted(repr(kind(name)) for name in formation.roles))

    formations = load_library(global_location()).entries.formations.values()
    assert len(set(map(shape, formations))) == len(formations) >= 10


def test_a_project_extends_and_overrides_the_global_library(project, home):
    (home / ".kenning/formations").mkdir(parents=True)
    (home / ".kenning/formations/a.toml").write_text(EXAM)
    assert catalog(project)["exam"]["layer"] == "global"
    own = EXAM.replace("closed book", "闭卷考试").replace("\n", "\r\n")
    project("loops", "save", "--file", project.write("exam.toml", "\ufeff" + own))
    assert catalog(project)["exam"]["layer"] == "project"
    assert route(project, "请安排闭卷考试")["formation"] == "exam"
    assert route(project, "a closed-book quiz")["decision"] == "no_match"


def test_a_bad_file_or_entry_is_named_and_stops_nothing_else(project):
    project.write(".kenning/formations/torn.toml", "[formations.")
    project.write(".kenning/formations/binary.toml", b"\0\1\2\xff")
    project.write(".kenning/formations/mixed.toml", EXAM + "[skills.odd]\nsummary = 3\n")
    project.write(".kenning/formations/twin.toml", EXAM)
    found = route(project, "a closed-book quiz")
    assert found["formation"] == "exam"
    for name, warning in zip(("binary", "mixed", "torn", "twin"), found["warnings"], strict=True):
        assert f"{name}.toml" in warning


def test_no_route_leads_to_a_formation_that_breaks_its_own_wall(project):
    project.write(".kenning/formations/a.toml", EXAM.replace('["task"]', '["task", "key"]'))
    assert list(catalog(project, "--status", "draft")) == ["exam"]
    assert route(project, "a closed-book quiz")["decision"] == "no_match"
