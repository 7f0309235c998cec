"""`context`, the guides, tags, and the two scopes."""

import pytest

from kenning.text.tokens import count_tokens

GLOBAL = ["--scope", "global"]


def listed(project, *flags):
    return [each["slug"] for each in project("context", *flags)["stores"][0]["pages"]]


def test_context_gives_the_guides_and_the_latest_operations(project):
    project("purpose", "set", "-", stdin="Know birds.\n")
    [store] = project("context")["stores"]
    assert (store["purpose"], store["recent_operations"][0]["action"]) == (
        "Know birds.\n",
        "purpose_set",
    )
    assert (project.in_tree / "purpose.md").read_text() == "Know birds.\n"
    assert (project.in_tree / "schema.md").read_text() == store["schema"]
    assert project.code("schema", "set", "-", stdin=" ") == "invalid_input"


def test_the_most_useful_pages_come_first(project):
    for slug in ("tagged", "weighted", "linked", "older"):
        project.put(slug, "x")
    project.put("newer", "[[linked]]")
    project(
        "weight",
        "set",
        "page",
        "weighted",
        "--value",
        1,
        "--reason",
        "r",
        "--provenance",
        "user-provided",
    )
    project("tag", "set", "core", "tagged", "--reason", "r")
    project("tag", "autoload", "core", "--enable", "--reason", "r")
    assert listed(project) == ["tagged", "weighted", "linked", "newer", "older"]
    assert listed(project, "--limit", 1) == ["tagged"]


@pytest.mark.parametrize("budget", [600, 1000, 3000])
def test_the_budget_holds_for_the_whole_reply(project, budget):
    project(*GLOBAL, "init")
    project("schema", "set", "-", stdin="A long rule. " * 2000)
    for number in range(40):
        project.write(f".kenning/wiki/{number}.md", f"# Page {number}\n")
    output = project.run("context", "--scope", "all", "--budget", budget).out
    assert 0.5 * budget < count_tokens(output) <= budget
    store = project("context", "--budget", budget)["stores"][0]
    assert 0 < len(store["pages"]) == 40 - store["omitted_pages"]
    assert store["schema"].endswith("…")
    assert project.code("context", "--budget", 10) == "invalid_input"


def test_a_tag_loads_whole_pages_by_priority(project):
    for slug, priority in (("b", 0), ("a", 0), ("c", 5)):
        project.put(slug, f"about {slug}")
        assert (
            project("tag", "set", "t", slug, "--reason", "r", "--priority", priority)["action"]
            == "created"
        )
    reply = project("load", "tag", "t", "--limit", 2)
    assert [(each["ordinal"], each["page"]["body"]) for each in reply["pages"]] == [
        (1, "about c"),
        (2, "about a"),
    ]
    assert (reply["returned"], reply["has_more"]) == (2, True)
    assert project("tag", "set", "t", "a", "--reason", "r")["action"] == "unchanged"
    project("tag", "remove", "t", "a")
    project("page", "remove", "b")
    assert project("tag", "list")["tags"][0]["pages"] == 1
    project("tag", "remove", "t", "c")
    assert project.code("tag", "autoload", "t", "--enable", "--reason", "r") == "tag_empty"
    project("tag", "delete", "t")
    assert project.code("load", "tag", "t") == "tag_not_found"
    assert project.code("tag", "set", " ", "a", "--reason", "r") == "invalid_tag"


@pytest.fixture
def both(project):
    project(*GLOBAL, "init")
    project.put("here", "the heron stands")
    project.put("there", "the heron stands", *GLOBAL)
    return project


def test_search_covers_one_store_unless_told_and_the_project_wins_ties(both):
    assert (both.found("heron"), both.found("heron", *GLOBAL)) == (["here"], ["there"])
    assert both.found("heron", "--scope", "all", "--record") == ["here", "there"]
    assert (
        both("log")["operations"][0]["action"]
        == both("log", *GLOBAL)["operations"][0]["action"]
        == "search"
    )
    assert [each["scope"] for each in both("context", "--scope", "all")["stores"]] == [
        "project",
        "global",
    ]


def test_recall_covers_both_unless_told(both):
    assert [item["scope"] for item in both.recall("heron")] == ["project", "global"]
    assert [item["id"] for item in both.recall("heron", "--scope", "project")] == ["here"]
    assert [item["id"] for item in both.at("../elsewhere").recall("heron")] == ["there"]


def test_a_weak_global_match_does_not_outrank_a_strong_local_one(both):
    both.remember("Prefer tabs when you deploy", *GLOBAL)
    both.add("a.md", "staging deploys need a vpn")
    assert both.texts("staging deploy vpn")[0] == "staging deploys need a vpn"


def test_links_citations_and_drafts_belong_to_one_store(both):
    both.source("s.md", "evidence")
    both.put("link", "[[there]]")
    assert both("page", "links", "link")["missing"] == ["there"]
    assert (
        both.code("page", "put", "x", "--file", "s.md", "--source", 1, *GLOBAL)
        == "source_not_found"
    )
    both("changeset", "begin", "d")
    assert both.code("changeset", "show", "d", *GLOBAL) == "changeset_not_found"
    for argv in (["page", "list"], ["remember", "x"], ["init"], ["lint"]):
        assert both.code(*argv, "--scope", "all") == "scope_not_supported"


def test_context_on_a_terminal_is_plain_sections(project):
    project("purpose", "set", "-", stdin="Know birds.")
    project.put("heron", "x", "--summary", "A wader.")
    text = project.text("context")
    assert text.startswith("The project store\n\nPurpose\n  Know birds.\n")
    assert "\nPages\n  heron  A wader.\n" in text
