"""The library of formations, and routing a task through it."""

from pathlib import Path

import pytest

from kenning.windows.formations.formation_library import load_library
from kenning.windows.formations.routing import choose, matches_of
from kenning.workspace.location import global_location
from tests.support.formations import EXAM
from tests.support.tiny_models import embedding_model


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
        ("The changelog", "fallback_skill", "cold-read"),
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


@pytest.mark.parametrize(
    ("task", "formation"),
    [
        ("Implement rate limiting and verify it works", "maker-checker"),
        ("Get a second opinion on my migration script", "second-opinion"),
        ("Get a few opinions on my migration script", "review-panel"),
        ("Could you tidy the parser, then have someone else check it?", "maker-checker"),
        ("Double-check my database migration", "second-opinion"),
        ("Get a second opinion on whether attackers can try to break the login", "red-team"),
        ("Get an unbiased review of PR 482", "second-opinion"),
        ("Do it clean-room style: the coder must not see the old code", "clean-room"),
        ("Draft an email to my landlord about the leak", None),
        ("Work out the reason that the exports fail at random", "diagnosis"),
        ("What is a unit test?", None),
        ("Please open the README", None),
        ("Fix the typo in the changelog", None),
        ("Check the oven", None),
    ],
)
def test_everyday_requests_are_heard_and_questions_and_chores_are_not(bare, task, formation):
    assert route(bare, task)["formation"] == formation


def test_a_users_tag_outweighs_the_wording(project):
    project.write(".kenning/formations/a.toml", EXAM)
    assert route(project, "Run a closed-book quiz")["formation"] == "exam"
    assert route(project, "What is a closed-book quiz?")["formation"] == "exam"


def test_a_model_is_used_unless_it_is_turned_off_or_broken(project, tmp_path):
    folder = Path(project("models", "pull", embedding_model(tmp_path / "tiny"))["model"]["path"])
    task = "Red-team the uploads"
    project("config", "set", "semantic.enabled", "false")
    assert route(project, task)["formation"] == "red-team"
    assert not list(folder.glob(".routing-*"))

    project("config", "set", "semantic.enabled", "true")
    project("window", "route", "bind", task)
    [kept] = folder.glob(".routing-*")
    vectors = kept.read_bytes()
    kept.write_bytes(vectors[:100])
    assert route(project, task)["formation"] == "red-team"
    assert kept.read_bytes() == vectors

    (folder / "tokenizer.json").write_text("{")
    found = route(project, task)
    assert found["formation"] == "red-team" and "by words alone" in found["warnings"][0]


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
