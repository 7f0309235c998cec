"""A page's citations are checked as finely as a fact's."""

import re
from hashlib import sha256

import pytest

from tests.support.team import in_turn

GUIDE = "".join(f"Step {number} takes {number * 7} minutes.\n\n" for number in range(1, 26))
NET = "import time\n\n\ndef retry(call):\n    for attempt in range(5):\n        call()\n"
LINE_5, LINE_49 = "21 minutes", "175 minutes"


def edited(old):
    return GUIDE.replace(f" {old}", " a whole day")


def state(project):
    [item] = [item for item in project.recall("herons") if item["type"] == "page"]
    flagged = [code for code, *_ in project.issues() if code.endswith("_evidence")]
    assert bool(flagged) == (item["freshness"] in ("changed", "missing"))
    return item["freshness"]


@pytest.fixture
def page(project):
    project.write("guide.md", GUIDE)
    project.put("steps", "Herons wait.", "--source", "guide.md:5")
    return project


@pytest.mark.parametrize(
    "source", ["guide.md:9000-9999", "guide.md:0", "guide.md:5-3", "guide.md:2", "s1.900"]
)
def test_lines_that_do_not_exist_are_refused(page, source):
    code = page.code("page", "put", "other", "--file", "-", "--source", source, stdin="x")
    assert code == "invalid_citation"


def test_only_the_cited_lines_count(page):
    page.add("guide.md", edited(LINE_49))
    assert state(page) == "current"
    page.write("guide.md", "# Guide\n\n" + GUIDE)
    assert state(page) == "moved"
    page.write("guide.md", edited(LINE_5))
    assert state(page) == "changed"
    assert "5: Step 3 takes a whole day." in page.text("recall", "herons")
    [exhibit] = page("evidence", "page", "steps")["exhibits"]
    assert [line["number"] for line in exhibit["lines"] if "quoted" in line] == [5]


def test_confirm_cites_todays_lines_or_refuses(page):
    page.write("guide.md", "# Guide\n\n" + edited(LINE_5))
    assert "guide.md:7\n    | Step 3 takes a whole day." in page.text("page", "confirm", "steps")
    assert state(page) == "current"
    assert page("page", "show", "steps")["page"]["body"] == "Herons wait."
    page.write("guide.md", "Nothing of the sort.\n")
    assert page.code("page", "confirm", "steps") == "evidence_missing"
    assert page("page", "confirm", "steps", "--source", "guide.md:1")["freshness"] == "current"


def test_a_definition_is_a_source(project):
    project.write("net.py", NET)
    project.put("steps", "Herons wait.", "--source", "net.py::retry")
    project.write("net.py", NET.replace("import time", "import os"))
    assert state(project) == "current"
    project.write("net.py", NET + "    return None\n")
    assert state(project) == "changed"


def test_a_put_names_the_citations_that_it_drops(page):
    both = ("--source", "guide.md:5", "--source", "guide.md:49")
    assert "warnings" not in page.put("steps", "Herons wait.", *both)
    page.write("guide.md", edited(LINE_5))
    assert "warnings" not in page.put("steps", "Herons wait long.", *both)
    assert page.put("steps", "Herons go.", *both[:2])["warnings"][0].endswith("too: guide.md:49")
    assert "cites nothing" in page.put("steps", "x", "--provenance", "hypothesis")["warnings"][0]


def test_a_page_with_only_a_hash_is_checked_and_confirmed_whole(project):
    project.add("guide.md", GUIDE)
    project.put(
        "steps", f"---\nsources: [sha256:{sha256(GUIDE.encode()).hexdigest()}]\n---\nHerons"
    )
    assert state(project) == "current"
    project.write("guide.md", GUIDE + "One more.\n")
    assert state(project) == "changed"
    project("page", "confirm", "steps")
    assert state(project) == "current"


def test_erasing_leaves_no_digest_of_the_lines_and_no_entry_of_a_removed_source(page):
    file = page.page_file("concepts/steps")
    assert "guide.md:5@" in file.read_text()
    page.person("erase", "--text", LINE_5, "--yes")
    assert re.findall(r"guide.md:5@?", file.read_text()) == ["guide.md:5"]
    page.person("erase", "guide.md", "--yes")
    assert "sources" not in file.read_text()


def test_a_teammates_page_is_checked_against_my_files(team):
    one, two = team.join("one"), team.join("two")
    one.write("guide.md", GUIDE)
    one.put("steps", "Herons wait.", "--source", "guide.md:5")
    in_turn(one, two)
    assert state(two) == "missing"
    for text, expected in [
        (GUIDE, "current"),
        (edited(LINE_49), "current"),
        (edited(LINE_5), "changed"),
    ]:
        two.write("guide.md", text)
        assert state(two) == expected
    assert two.code("page", "confirm", "steps") == "evidence_missing"
    assert two("lint")["errors"] == 0

    two.write("guide.md", GUIDE)
    two.git("add", "guide.md")
    two.git("commit", "-m", "Add the guide")
    two.git("mv", "guide.md", "manual.md")
    assert state(two) == "moved"
    two.write("manual.md", edited(LINE_5))
    assert two("page", "confirm", "steps")["citations"][0]["path"] == "manual.md"
    assert state(two) == "current"


def test_a_teammates_page_with_only_a_hash_is_never_fresh_without_proof(team):
    one, two = team.join("one"), team.join("two")
    one.add("guide.md", GUIDE)
    one.put("steps", f"---\nsources: [sha256:{sha256(GUIDE.encode()).hexdigest()}]\n---\nHerons")
    in_turn(one, two)
    assert "evidence not checked" in two.text("recall", "herons")
    two.write("guide.md", GUIDE)
    two.git("add", "guide.md")
    assert state(two) == "current"
    two.write("guide.md", edited(LINE_5))
    assert state(two) == "changed"
