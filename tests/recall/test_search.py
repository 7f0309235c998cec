"""`search`, spans and weights."""

import pytest

JUDGED = ["--reason", "checked", "--provenance", "agent-observed"]
BODY = (
    "# Café\n\nThe cache expires. It is shared\nby all.\n\n"
    "- a heron\n- an otter\n\n```\nx = 1\ny = 2\n```\n"
)


@pytest.fixture
def twins(project):
    for slug in "ab":
        project.put(slug, "the heron stands\n", "--title", "Bird")
    return project


def results(project, query, *flags):
    return project("search", query, *flags)["results"]


def span_of(project, query, granularity="sentence"):
    return results(project, query, "--granularity", granularity)[0]["identifier"]


def test_types_choose_layers_and_a_summary_stands_for_its_source(project):
    for name in "ab":
        project.source(f"{name}.md", f"heron {name}\n")
    project.put("summary", "heron\n", "--kind", "source", "--source", 1)
    project.put("idea", "heron\n", "--source", 2)
    assert sorted(project.found("heron")) == ["2", "idea", "summary"]
    assert project.found("heron")[-1] == "2"
    assert sorted(project.found("heron", "--type", "all")) == ["1", "2", "idea", "summary"]
    assert sorted(project.found("heron", "--type", "source")) == ["1", "2"]
    assert project.found("heron", "--type", "page", "--kind", "Concept") == ["idea"]


def test_a_kind_is_found_in_any_case_of_any_script(project):
    project.put("guide", "heron\n", "--kind", "Übersicht")
    project.put("other", "heron\n", "--kind", "concept")
    for kind in ("Übersicht", "übersicht"):
        assert project.found("heron", "--kind", kind) == ["guide"]
    assert project.found("heron", "--kind", "unknown") == []


def test_a_kind_filter_comes_before_any_cut(project):
    for number in range(200):
        project.write(f".kenning/wiki/{number}.md", "heron heron heron\n")
    project.put("rare", "one heron among many other words here\n", "--kind", "query")
    assert project.found("heron", "--kind", "query", "--limit", 1) == ["rare"]


@pytest.mark.parametrize(
    ("argv", "code"),
    [
        ([" "], "invalid_input"),
        (["x", "--type", "source", "--kind", "concept"], "invalid_input"),
        (["x", "--group-by", "document"], "invalid_input"),
        (["x", "--limit", 1001], "invalid_limit"),
        ([" ".join(f"w{number}" for number in range(65))], "invalid_query"),
    ],
)
def test_bad_arguments(project, argv, code):
    assert project.code("search", *argv) == code


def test_a_search_is_private_unless_it_is_recorded(twins):
    twins("search", "heron zebra")
    assert b"zebra" not in twins.stored_bytes()
    twins("search", "heron zebra", "--record")
    assert twins("log")["operations"][0]["target"] == "heron zebra"
    assert twins("undo")["undone"]["action"] == "page_put"


@pytest.mark.parametrize("granularity", ["document", "passage", "sentence", "all"])
def test_the_parts_of_an_explanation_add_up_to_the_rank(twins, granularity):
    twins.put("heron", "The heron. See [[a]].\n", "--title", "Heron")
    twins("weight", "set", "page", "heron", "--value", 1, *JUDGED)
    twins(
        "weight", "feedback", "page", "heron", "--query", "heron", "--signal", "irrelevant", *JUDGED
    )
    found = results(twins, "heron", "--explain", "--granularity", granularity)
    for each in found:
        explanation = each["explanation"]
        total = explanation["base_rank"] + sum(explanation["contributions"].values())
        assert total == pytest.approx(each["rank"]) == explanation["final_rank"]
    parts = next(each for each in found if each["title"] == "Heron")["explanation"]["contributions"]
    assert (
        max(parts["title"], parts["path"], parts["graph"], parts["manual"]) < 0 < parts["feedback"]
    )
    assert [each["rank"] for each in found] == sorted(each["rank"] for each in found)


def test_a_weight_moves_matches_only_and_a_person_outranks_an_agent(twins):
    assert twins.found("heron") == ["b", "a"]
    twins("weight", "set", "page", "a", "--value", 2, *JUDGED)
    assert twins.found("heron") == [item["id"] for item in twins.recall("heron")] == ["a", "b"]
    assert twins.found("otter") == []
    twins(
        "weight",
        "set",
        "page",
        "a",
        "--value",
        -2,
        "--reason",
        "old",
        "--provenance",
        "user-provided",
    )
    assert twins.found("heron") == ["b", "a"]
    assert twins("weight", "list", "page", "a")["effective"]["weight"] == -2
    assert twins("weight", "clear", "page", "a", "--provenance", "user-provided")["removed"] is True
    assert twins.found("heron") == ["a", "b"]
    assert twins.code("weight", "set", "page", "a", "--value", 0, *JUDGED) == "invalid_weight"
    assert twins.code("weight", "set", "source", 9, "--value", 1, *JUDGED) == "source_not_found"


def test_feedback_holds_for_the_same_words_in_order_and_keeps_no_query(twins):
    target = ["page", "a", "--query", "The heron, zebra?"]
    twins("weight", "feedback", *target, "--signal", "relevant", *JUDGED)
    assert twins.found("HERON zebra") == ["a", "b"]
    assert twins.found("zebra heron") == twins.found("heron") == ["b", "a"]
    assert b"zebra" not in twins.stored_bytes()
    assert twins("weight", "feedback-clear", *target, "--provenance", "agent-observed")["removed"]
    assert twins.found("heron zebra") == ["b", "a"]


def test_spans_are_exact_byte_ranges_of_the_body(project):
    project.put("a", BODY, "--title", "Notes")
    for query, granularity, text in [
        ("shared", "sentence", "It is shared\nby all."),
        ("shared", "passage", "The cache expires. It is shared\nby all."),
        ("otter", "passage", "an otter"),
        ("y", "sentence", "y = 2"),
    ]:
        [found] = results(project, query, "--granularity", granularity)
        span = found["span"]
        assert (
            found["snippet"]
            == text
            == BODY.encode()[span["byte_start"] : span["byte_end"]].decode()
        )
        assert found["document"] == {"type": "page", "identifier": "a"}
        assert project("span", "get", found["identifier"])["span"]["text"] == text


def test_spans_of_code_and_of_turns(project):
    project.add("a.py", "def f():\n    return heron\n\nx = 1\n")
    rows = [{"role": "user", "text": text} for text in ("Hello.", "Look. An otter!")]
    project("add", project.write_rows("chat.jsonl", rows))
    assert results(project, "heron", "--granularity", "sentence")[0]["snippet"] == "return heron"
    assert [each["snippet"] for each in results(project, "otter", "--granularity", "sentence")] == [
        "An otter!"
    ]


def test_granularity_all_groups_by_document_unless_told_not_to(project):
    project.put("a", BODY)
    [group] = results(project, "cache", "--granularity", "all")
    assert (group["type"], group["rank"]) == ("page", -group["fused_score"])
    assert [each["type"] for each in group["matches"]] == ["sentence", "passage"]
    ungrouped = results(project, "cache", "--granularity", "all", "--group-by", "none")
    assert sorted(each["type"] for each in ungrouped) == ["page", "passage", "sentence"]


def test_expand_gives_the_parent_the_siblings_and_the_children(project):
    project.put("a", BODY)
    sentence = project("span", "expand", span_of(project, "expires"))
    assert [each["ordinal"] for each in sentence["siblings"]] == [0, 1]
    passage = project(
        "span", "expand", sentence["parent"]["identifier"], "--children", 1, "--after", 0
    )
    assert (passage["parent"], passage["children_truncated"]) == (None, True)
    assert passage["siblings"][0]["text"] == "# Café"
    assert (
        project.code("span", "expand", passage["span"]["identifier"], "--before", 21)
        == "invalid_limit"
    )


def test_a_span_outlives_other_edits_and_is_stale_once_its_own_text_changes(project):
    project.put("a", BODY)
    id = span_of(project, "expires")
    prior = project("span", "get", id)["span"]
    project.put("a", "New.\n\n" + BODY)
    moved = project("span", "get", id)["span"]
    assert (moved["text"], moved["byte_start"]) == (prior["text"], prior["byte_start"] + 6)
    project.put("a", BODY.replace("expires", "expired"))
    error = project.error("span", "get", id)
    assert error["code"] == project.code("span", "expand", id) == "stale_span"
    assert error["details"]["prior"]["content_fingerprint"] == prior["content_fingerprint"]
    assert error["details"]["current"] != error["details"]["prior"]
    for invented in ("span:" + "0" * 64, "nonsense", id[:-1] + "f" * (id[-1] != "f") or "x"):
        assert project.code("span", "get", invented) == "span_not_found"


def test_the_limit_does_not_change_what_comes_first(project):
    for slug, link in (("third", "tied"), ("tied", "third"), ("alone", "ghost")):
        project.put(slug, f"heron [[{link}]]\n")
    for granularity in ("document", "passage"):
        whole = project.found("heron", "--granularity", granularity)
        for limit in (1, 2):
            flags = ["--granularity", granularity, "--limit", limit]
            assert project.found("heron", *flags) == whole[:limit]
    assert project.found("heron")[0] != "alone"


def test_a_span_whose_text_is_repeated_keeps_to_its_own_copy(project):
    text = "First.\n\nAn otter.\n\nLast.\n"
    project.put("a", text)
    id = span_of(project, "otter")
    for body, start in (("An otter.\n\n" + text, 19), (text + "\nAn otter.\n", 8)):
        project.put("a", body)
        assert project("span", "get", id)["span"]["byte_start"] == start


def test_a_terminal_gets_the_explanation(project):
    project.put("a", "heron\n")
    project(
        "weight", "set", "page", "a", "--value", 1, "--reason", "r", "--provenance", "user-provided"
    )
    [found] = results(project, "heron", "--explain")
    line = project.text("search", "heron", "--explain").splitlines()[-1].strip()
    assert line.startswith(f"rank {found['rank']:.3f}: text ")
    assert f"manual {found['explanation']['contributions']['manual']:.3f}" in line


def test_a_word_is_found_in_any_script_and_a_query_is_never_syntax(project):
    project.put(
        "mixed",
        "カタカナのテストです。데이터베이스를 백업한다. 数据库迁移. The protocol is running.",
    )
    project.put("other", "Nothing of the kind.")
    for query in (
        "テスト",
        "백업",
        "迁移",
        "runs",
        'protocol" OR *',
        "title:protocol",
        "-protocol)",
    ):
        assert [each["identifier"] for each in project("search", "--", query)["results"]] == [
            "mixed"
        ]
