"""`evidence`, `recall --explain` and `changeset diff`: what a reviewer is shown."""

import math

import pytest


def quoted(exhibit):
    return [each["text"][slice(*each["quoted"])] for each in exhibit["lines"] if "quoted" in each]


def test_cited_lines_come_as_they_were_with_their_surroundings(project):
    project.write("a.py", "".join(f"line {number}\n" for number in range(1, 10)))
    fact = project.remember("It has a fifth line", "--cite", "a.py:5")
    project.write("a.py", "gone\n")
    [exhibit] = project("evidence", "fact", fact["id"], "--context", 1)["exhibits"]
    assert [line["number"] for line in exhibit["lines"]] == [4, 5, 6]
    assert (quoted(exhibit), exhibit["freshness"]) == (["line 5"], "changed")
    assert exhibit["has_earlier"] and exhibit["has_later"]
    assert ">     5  line 5" in project.text("evidence", "fact", fact["id"])


def test_a_quote_is_found_in_a_long_turn_and_hidden_once_forgotten(project):
    said = "It looks fine to me. " * 20 + "Never squash commits here."
    project.write_rows("talk.jsonl", [{"id": "1", "role": "user", "text": said}])
    project("add", "talk.jsonl")
    project("consolidate")
    [proposal] = project("inbox", "list")["proposals"]
    [exhibit] = project("evidence", "proposal", proposal["id"])["exhibits"]
    assert quoted(exhibit) == ["Never squash commits here."]
    project("forget", project("inbox", "accept", proposal["id"])["facts"][0]["id"])
    assert "squash" not in str(project("evidence", "source", 1))


def test_a_page_gets_the_closest_line_only_if_one_is_close(project):
    source = project.source("a.md", "Herons wade.\nStaging deploys need the VPN.\n")
    project.put("near", "Use the VPN for staging deploys.", "--source", source)
    project.put("far", "Staging is elsewhere.", "--source", source)
    [near], [far] = (project("evidence", "page", slug)["exhibits"] for slug in ("near", "far"))
    assert (quoted(near), quoted(far)) == (["Staging deploys need the VPN."], [])
    assert project.code("evidence", "page", "near", "--context", -1) == "invalid_limit"


def test_a_pages_closest_lines_are_a_whole_wrapped_sentence(project):
    wrapped = ["Staging deploys need the", "VPN and a signed tag."]
    source = project.source("a.md", "\n".join(["Deploys are listed.", *wrapped, "Herons wade."]))
    body = "Otters swim in cold northern rivers.\n\nStaging deploys take the VPN and a signed tag."
    project.put("deploys", body, "--source", source)
    [exhibit] = project("evidence", "page", "deploys")["exhibits"]
    assert quoted(exhibit) == wrapped


def test_the_reasons_make_up_each_score(project):
    project.add("retries.py", "RETRIES = 5\n")
    project.remember("Retries are capped", "--cite", "retries.py:1")
    project.write("retries.py", "RETRIES = 9\n")
    project.put("retries", "# Retries\n\nThey back off.\n")
    project(
        "weight",
        "set",
        "page",
        "retries",
        "--value=1",
        "--reason=core",
        "--provenance=user-provided",
    )
    turns = [("user", "why so many retries?"), ("assistant", "The gateway is flaky.")]
    project.write_rows(
        "t.jsonl", [{"id": role, "role": role, "text": text} for role, text in turns]
    )
    project("add", "t.jsonl")
    items = project.recall("retries", "--explain")
    assert len(items) == 5
    for item in items:
        adds, multiplies = (
            [reason["amount"] for reason in item["reasons"] if reason["effect"] == effect]
            for effect in ("adds", "multiplies")
        )
        assert sum(adds) * math.prod(multiplies) == pytest.approx(item["score"], abs=0.002)
    said = {reason["text"] for item in items for reason in item["reasons"]}
    assert said >= {"its evidence no longer stands", "its weight", "words in its path"}
    assert "reasons" not in project.recall("retries")[0]


def test_a_draft_is_shown_as_its_net_change(project):
    project.put("ferry", "old\n")
    project("changeset", "begin", "d")
    for body in ("between\n", "new\n"):
        project.put("ferry", body, "--changeset", "d")
    [diff] = project("changeset", "diff", "d")["diffs"]
    assert diff.endswith("-old\n+new")
