import pytest

CODE = "import time\n\nRETRIES = 5\nDELAY = 2\n\ndef get():\n    return None\n"
CLAIM = "Retries are capped at 5"


@pytest.fixture
def fact(project):
    project.write("src/net.py", CODE)
    return project.remember(CLAIM, "--cite", "src/net.py:3-4")


def recalled(project, type="fact"):
    item = next(item for item in project.recall("retries") if item["type"] == type)
    return item["freshness"], item["citations"][0]["lines"]


def test_a_cited_fact_keeps_its_quote(project, fact):
    assert (fact["status"], fact["provenance"]) == ("active", "source-grounded")
    assert fact["citations"] == [
        {"source_id": 1, "path": "src/net.py", "lines": [3, 4], "quote": "RETRIES = 5\nDELAY = 2"}
    ]
    assert project("fact", "show", fact["id"]) == {"fact": fact, "freshness": "current"}


def test_freshness_follows_the_file(project, fact):
    assert recalled(project) == ("current", [3, 4])
    project.write("src/net.py", CODE.replace("\n", "\r\n") + "# more\r\n")
    assert recalled(project) == ("current", [3, 4])
    project.write("src/net.py", "# one\n# two\n" + CODE)
    assert recalled(project) == ("moved", [5, 6])
    project.write("src/net.py", CODE.replace("5", "9"))
    assert recalled(project) == ("changed", [3, 4])
    assert "EVIDENCE CHANGED" in project.run("recall", "retries").out
    (project.root / "src/net.py").unlink()
    assert recalled(project) == ("missing", [3, 4])
    assert "EVIDENCE MISSING" in project.run("recall", "retries").out


def test_a_passage_gets_the_same_check(project):
    project.add("a.md", "retries are capped\n")
    project.write("a.md", "new\n\nretries are capped\n")
    assert recalled(project, "source") == ("moved", [3, 3])
    project.write("a.md", "retries are endless\n")
    assert recalled(project, "source")[0] == "changed"
    project("add")
    assert recalled(project, "source") == ("current", [1, 1])


def test_an_edited_line_is_not_mistaken_for_its_twin(project):
    project.write("a.py", "def a():\n    return None\n\ndef b():\n    return None\n")
    project.remember("a gives up after its retries", "--cite", "a.py:2")
    project.write("a.py", "def a():\n    return 1\n\ndef b():\n    return None\n")
    assert recalled(project)[0] == "changed"
    project.write("a.py", "# x\ndef a():\n    return None\n\ndef b():\n    return 1\n")
    assert recalled(project) == ("moved", [3, 3])


def test_stale_evidence_ranks_lower(project):
    for name in "ab":
        project.write(f"{name}.txt", f"value {name}\n")
        project.remember(f"Timeouts are short in {name}{name}", "--cite", f"{name}.txt:1")
    assert project.texts("timeouts")[0].endswith("bb")
    project.write("b.txt", "edited\n")
    assert project.texts("timeouts")[0].endswith("aa")


def test_confirm_cites_todays_lines(project, fact):
    project.write("src/net.py", "# one\n" + CODE.replace("= 5", "= 5  # at most"))
    [citation] = project("fact", "confirm", fact["id"])["fact"]["citations"]
    assert citation["quote"] == "RETRIES = 5  # at most\nDELAY = 2"
    assert recalled(project) == ("current", [4, 5])


def test_confirm_needs_new_evidence_once_the_file_is_gone(project, fact):
    (project.root / "src/net.py").rename(project.root / "src/http.py")
    assert project.code("fact", "confirm", fact["id"]) == "evidence_missing"
    project("fact", "confirm", fact["id"], "--cite", "src/http.py:3")
    assert recalled(project) == ("current", [3, 3])


def test_a_replaced_fact_leaves_recall_and_stays_in_history(project):
    old = project.remember("The port is 8080")
    new = project.remember("The port is 9090", "--replaces", old["id"])
    assert project.texts("port 8080") == ["The port is 9090"]
    assert [each["id"] for each in project("fact", "list")["facts"]] == [old["id"], new["id"]][::-1]
    [superseded] = project("fact", "list", "--status", "superseded")["facts"]
    assert superseded["replaced_by"] == new["id"]
    assert {each["text"][-4:] for each in project("history", new["id"])["versions"]} == {
        "8080",
        "9090",
    }
    assert project.code("remember", "The port is 1", "--replaces", old["id"]) == "fact_not_active"
    project("undo")
    assert project.texts("port") == ["The port is 8080"]


def test_a_repeat_adds_its_evidence_to_the_same_fact(project, fact):
    before = project.operations()
    assert project.remember(CLAIM + ".") == fact
    assert project.remember(CLAIM, "--cite", "src/net.py:3-4") == fact
    assert project.operations() == before
    again = project.remember(CLAIM, "--cite", "src/net.py:6")
    assert (again["id"], len(again["citations"])) == (fact["id"], 2)


def test_a_repeat_that_cites_changed_lines_says_that_they_changed(project):
    project.write("limits.py", "RETRIES = 5\n")
    command = ("remember", "Retries are capped at 5", "--cite", "limits.py:1")
    project(*command)
    assert not project(*command).get("warnings")
    project.write("limits.py", "RETRIES = 7\n")
    [warning] = project(*command)["warnings"]
    assert warning.startswith("limits.py:1 has changed since fact_")


def test_a_turn_can_be_cited(project):
    rows = [{"id": "t1", "role": "user", "text": "use uv"}]
    project("add", project.write_rows("chat.jsonl", rows))
    [citation] = project.remember("We use uv", "--cite", "chat.jsonl:1")["citations"]
    assert (citation["turn_id"], citation["quote"]) == ("t1", "use uv")


def test_a_callers_word_does_not_verify_a_fact(project):
    assert project.remember("Tabs are best", "--provenance", "user-provided")["verified"] is False
    assert "unverified" in project.run("recall", "tabs").out


@pytest.mark.parametrize(
    ("argv", "code"),
    [
        ([""], "invalid_input"),
        (["x" * 10_001], "input_too_large"),
        (["the key is AKIA" + "Q7" * 8], "possible_secret_detected"),
        (["x", "--cite", "a.py:2-1"], "invalid_citation"),
        (["x", "--cite", "a.py:0"], "invalid_citation"),
        (["x", "--cite", "a.py:1-99"], "invalid_citation"),
        (["x", "--cite", "absent.py:1"], "io_error"),
        (["x", "--cite", "a.py:1", "--replaces", "fact_0"], "fact_not_found"),
    ],
)
def test_bad_input_changes_nothing(project, argv, code):
    project.write("a.py", CODE)
    assert project.code("remember", *argv) == code
    assert project("status")["sources"] == 0


def test_a_fact_follows_a_rename_that_has_been_added(project, fact):
    (project.root / "src/net.py").rename(project.root / "src/http.py")
    project("add", "src/http.py")
    assert recalled(project)[0] == "moved"
    assert project("fact", "confirm", fact["id"])["fact"]["citations"][0]["path"] == "src/http.py"


def test_confirm_follows_a_line_that_was_moved_and_edited(project):
    project.write("a.py", CODE)
    id = project.remember(CLAIM, "--cite", "a.py:3")["id"]
    project.write("a.py", CODE.replace("RETRIES = 5", "wait_for = 3") + "RETRIES = 5  # most\n")
    assert project("fact", "confirm", id)["fact"]["citations"][0]["lines"] == [8, 8]
