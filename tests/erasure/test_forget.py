import json
import shutil

import pytest

from kenning.commit.change import change
from kenning.mirrors.index.searcher import Searcher
from kenning.model.entities import Citation, Fact, Proposal, Redacted, Redaction
from kenning.recall.items import items
from kenning.recall.query import parse_query
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

RULE = "Always deploy through the zebracorn gateway."
CHAT = [
    {"id": "t1", "role": "user", "text": "The build is slow on Mondays."},
    {"id": "t2", "role": "user", "text": RULE},
    {"id": "t3", "role": "assistant", "text": "Got it! Deploys will go via the Zebracorn gateway."},
    {"id": "t4", "role": "user", "text": "Now look at the ferry timetable."},
]
NOTES = (
    "# Notes\n\nThe ferry leaves at nine.\nThe zebracorn vault opens on Fridays.\nBring boots.\n"
)


@pytest.fixture
def said(project):
    project.write_rows("chat.jsonl", CHAT)
    project("add", "chat.jsonl")
    return project.remember(RULE, "--cite", "chat.jsonl:2")["id"]


@pytest.fixture
def written(project):
    project.add("notes.md", NOTES)
    return project.remember("Vault day for zebracorn is Friday", "--cite", "notes.md:4")["id"]


def everything_shown(project):
    replies = [project("context"), project("graph", "overview"), project("source", "list")]
    for query in ("zebracorn", "ferry build gateway vault"):
        replies.append(project.recall(query))
        for granularity in ("document", "passage", "sentence"):
            replies.append(project("search", query, "--granularity", granularity)["results"])
    replies += [project("source", "show", each["id"]) for each in replies[2]["sources"]]
    replies += [path.read_text() for path in project.store.glob("raw/sources/*")]
    return json.dumps(replies).lower()


def test_a_fact_goes_with_its_turn_and_the_echo_and_undo_brings_them_back(project, said):
    before = project.texts("zebracorn gateway")
    reply = project("forget", said)
    assert reply["fact"]["status"] == "forgotten"
    assert reply["reached"] == {"facts": [said], "sources": [1], "proposals": [], "quotes": []}
    shown = everything_shown(project)
    assert "zebracorn" not in shown
    assert "ferry timetable" in shown
    assert project("forget", said)["undo"] == []
    project("undo")
    assert project.texts("zebracorn gateway") == before


def test_cited_lines_stay_and_are_named(project, written):
    other = project.remember("There are notes on the trip", "--cite", "notes.md:3-5")
    reply = project("forget", written)
    assert reply["reached"] == {"facts": [written], "sources": [], "proposals": [], "quotes": []}
    assert reply["lines_to_review"] == ["notes.md:4"]
    found = project.texts("zebracorn vault")
    assert any("opens on Fridays" in text for text in found)
    assert not any("Vault day" in text for text in found)
    assert project("source", "show", 1)["source"]["content"] == NOTES
    assert next(project.store.glob("raw/sources/*")).read_text() == NOTES
    assert project("fact", "show", other["id"])["fact"] == other
    [citation] = project.remember("Vault", "--cite", "notes.md:4")["citations"]
    assert citation["quote"] == "The zebracorn vault opens on Fridays."


def test_a_turn_that_repeats_a_cited_line_stays(project, written):
    said = "The zebracorn vault opens on Fridays."
    project.write_rows("chat.jsonl", [{"id": "a", "role": "user", "text": said}])
    project("add", "chat.jsonl")
    project("forget", written)
    assert project("source", "show", 2)["source"]["content"].count(said) == 1


def test_a_file_that_says_what_a_forgotten_turn_said_stays(project, said):
    project("forget", said)
    project.add("CONTRIBUTING.md", f"# {RULE}\n\nAsk first.\n")
    assert {item["citations"][0]["path"] for item in project.recall("zebracorn")} == {
        "CONTRIBUTING.md"
    }
    assert project("source", "show", 2)["source"]["title"] == RULE


def test_a_stored_veil_over_a_files_lines_gives_them_back_with_their_quotes(project, written):
    other = project.remember("There are notes on the trip", "--cite", "notes.md:4")
    line = NOTES.split("\n")[3]
    with Workspace(Caller(str(project.root))) as workspace:
        wrong, right = (workspace.live.get(Fact, id) for id in (written, other["id"]))
        changes = [
            change(None, Redaction(written, wrong.statement, (Redacted("notes.md", line, line),))),
            change(wrong, wrong._replace(status="forgotten")),
            change(right, right._replace(citations=(right.citations[0]._replace(quote=None),))),
        ]
        entry = workspace.commit("forget", written, changes)
    assert any(line in text for text in project.texts("zebracorn vault"))
    assert project("fact", "show", other["id"])["fact"] == other
    assert project("doctor")["ok"]
    project("undo", entry.id)
    assert project("fact", "show", written)["fact"]["status"] == "active"


def test_another_fact_keeps_its_own_part_of_the_turn(project):
    own = "The ferry timetable lives in the wiki."
    project.write_rows("chat.jsonl", [{"id": "a", "role": "user", "text": f"{RULE} {own}"}])
    wrong = project.remember(RULE, "--cite", "chat.jsonl:1")["id"]
    earlier = project.remember("The timetable is in the wiki", "--cite", "chat.jsonl:1")["id"]
    project("forget", wrong)
    later = project.remember("There is a ferry", "--cite", "chat.jsonl:1")["id"]
    for id in (earlier, later):
        assert project("fact", "show", id)["fact"]["citations"][0]["quote"] == own
    assert "zebracorn" not in everything_shown(project)


def test_a_span_found_before_is_gone(project, said):
    found = project("search", "always zebracorn", "--granularity", "sentence")["results"]
    span = next(result for result in found if said not in result["identifier"])
    project("forget", said)
    assert project.code("span", "get", span["identifier"]) == "span_not_found"


def test_it_holds_for_copies_and_forks(project, said):
    [undo] = project("forget", said)["undo"]
    shutil.copy(project.root / "chat.jsonl", project.root / "moved.jsonl")
    project.write_rows("fork.jsonl", [row | {"id": f"x{row['id']}"} for row in CHAT[1:]])
    project("add", ".")
    project.finish("maintenance", "reindex")
    assert project.recall("zebracorn") == []
    project(*undo.split()[1:])
    paths = {item["citations"][0]["path"] for item in project.recall("zebracorn", "--budget", 0)}
    assert "fork.jsonl" in paths


def test_an_echo_that_arrives_later_goes_and_the_rest_of_the_reply_stays(project):
    project.write_rows("chat.jsonl", CHAT[:2])
    project("forget", project.remember(RULE, "--cite", "chat.jsonl:2")["id"])
    work = "The slow build comes from a cold cache, so I have turned caching on."
    later = [CHAT[2] | {"text": f"I will deploy via the zebracorn gateway. {work}"}]
    project.write_rows("chat.jsonl", CHAT[:2] + later)
    project("add", "chat.jsonl")
    assert project.recall("zebracorn") == []
    assert work in project.texts("cold cache")


def test_a_reversal_and_a_common_line_elsewhere_stay(project):
    project.write_rows(
        "a.jsonl", [{"id": "a", "role": "user", "text": "deploy on friday evenings"}]
    )
    project.write("a.py", "x = 1\nreturn None\n")
    fact = project.remember("x", "--cite", "a.jsonl:1", "--cite", "a.py:2")
    project("forget", fact["id"])
    project.write_rows(
        "b.jsonl", [{"id": "b", "role": "user", "text": "never deploy on friday evenings"}]
    )
    project.write("b.py", "return None\n")
    project("add", ".")
    assert project.texts("friday") == ["never deploy on friday evenings"]
    assert "b.py:1" in [item["place"] for item in project.recall("return None")]


def test_quotes_proposals_and_drafts_follow_and_pages_are_named(project, said):
    other = project.remember("Ferry deploys have a gateway", "--cite", "chat.jsonl:2")["id"]
    project.put("rules", f"{RULE}\n")
    project("changeset", "begin", "d")
    project.write_rows("staged.jsonl", [CHAT[3], CHAT[1] | {"id": "s2"}])
    project("--changeset", "d", "add", "staged.jsonl")
    citations = (Citation(1, "chat.jsonl", (2, 2), "the zebracorn gateway", "t2", "user"),)
    proposal = Proposal(
        "proposal_1", "pending", "zebracorn", "rule", citations, (), "project", "rules",
        "user-provided", "agent", "2031-01-01T00:00:00.000Z",
    )  # fmt: skip
    with Workspace(Caller(str(project.root))) as workspace:
        workspace.commit("propose", "", [change(None, proposal)])
    reply = project("forget", said)
    assert (reply["reached"]["quotes"], reply["reached"]["proposals"]) == ([other], ["proposal_1"])
    assert reply["pages_to_review"] == ["concepts/rules"]
    found = project.recall("zebracorn ferry", "--changeset", "d")
    assert "zebracorn" not in json.dumps([item for item in found if item["type"] != "page"])


def test_an_index_that_has_not_caught_up_shows_nothing_forgotten(project, said, tmp_path):
    project.add("other.md", "A zebracorn is a kind of horse.\n")
    shutil.copytree(project.store / "index", tmp_path / "index")
    project("forget", said)
    shutil.rmtree(project.store / "index")
    shutil.copytree(tmp_path / "index", project.store / "index")
    with Workspace(Caller(str(project.root))) as workspace:
        index, cursor = workspace.index.open()
        searcher = Searcher(index, cursor[0], 0, [])
        found = items(workspace, searcher, parse_query("zebracorn", searcher))
        assert [item.place for item in found] == ["other.md:1"]


def test_a_global_fact_takes_its_turn_in_the_project_with_it(project):
    project.write_rows("chat.jsonl", CHAT)
    project("add", "chat.jsonl")
    project("--scope", "global", "init")
    fact = project.remember(RULE, "--scope", "global", "--cite", "chat.jsonl:2")
    assert len(project("forget", fact["id"])["undo"]) == 2
    assert project.recall("zebracorn") == []
    assert project.code("forget", "fact_0") == "fact_not_found"


def test_a_rewording_is_not_proposed_and_remember_warns_of_it(project):
    fact = project.remember("Never squash commits")
    project("forget", fact["id"])
    turn = {"id": "1", "role": "user", "text": "don't ever squash the commits in this repo"}
    project.write_rows("chat.jsonl", [turn])
    project("add", "chat.jsonl")
    assert project("consolidate")["proposed"] == 0
    [warning] = project("remember", "Do not squash commits")["warnings"]
    assert f"{fact['id']} said the same, and was forgotten" in warning


@pytest.mark.parametrize("is_copy", [False, True])
def test_citing_a_forgotten_turn_or_its_echo_does_not_quote_it(project, said, is_copy):
    project("forget", said)
    name = "copy.jsonl" if is_copy else "chat.jsonl"
    project.write_rows(name, [*CHAT, {"id": "t5", "role": "user", "text": "Bring boots."}])
    reply = project("remember", "We talked about deploys", "--cite", f"{name}:2-5")
    quotes = [each.get("quote") for each in reply["fact"]["citations"]]
    assert quotes == [None, None, CHAT[3]["text"], "Bring boots."]
    assert f"{name}:2 holds something that was forgotten" in reply["warnings"][0]
    echo = project.remember("The agent agreed", "--cite", f"{name}:3")
    assert "zebracorn" not in json.dumps(echo).lower() + everything_shown(project)
