import json
import os
import re
import shutil
import subprocess
import sys
from typing import Literal, get_args, get_origin

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kenning.commit.change import change
from kenning.commit.validators import Validator
from kenning.erasure.places import PEOPLES_FILES, PLACES, place_of
from kenning.interfaces.hooks import journal
from kenning.model.entities import KINDS
from kenning.recall.injections import Injections
from kenning.store import contents, log
from kenning.store.erasure_filter import ErasureFilter, string_mark
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.checks import WORD, holders, recomputed_hashes
from tests.support.hooks import capture
from tests.support.hosts import append, claude, said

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


def opened(project):
    return Workspace(Caller(str(project.root)))


def check_chain(project):
    with opened(project) as workspace:
        logged = [each.hash for each in log.every_entry(workspace.database)]
        assert list(recomputed_hashes(workspace.database)) == logged


def chat(project, name="chat.jsonl", rows=CHAT):
    project.write_rows(name, rows)
    return project("add", name)


@pytest.fixture
def soaked(project):
    """A store that has the word in every place."""
    chat(project)
    project.add("notes.md", NOTES)
    project.add("wide.txt", "A ZEBRACORN in UTF-16.\r\nAnd a heron.\r\n".encode("utf-16"))
    project.add("escaped.json", '{"name": "z\\u0065bracorn", "bird": "heron"}\n')
    project.add("zebracorn.md", "Named after it.\n")
    project("consolidate")
    project.remember(
        "Boots go to the zebracorn vault", "--cite", "notes.md:4-5", "--request-id", "r"
    )
    project.put("old", "A zebracorn was here.\n")
    project.put("old", "Nothing is here.\n")
    project.put("zebracorn-care", "Feed it.\n", "--title", "Zebracorn: care", "--source", 2)
    project.put("links", "See [[zebracorn-care]].\n")
    project("tag", "set", "zebracorn", "links", "--reason", "a zebracorn tag")
    project("checkpoint", "create", "zebracorn-day")
    for name in ("open", "zebracorn-closed"):
        project("changeset", "begin", name)
        project.put("staged", "A staged zebracorn.\n", "--changeset", name)
    project("changeset", "discard", "zebracorn-closed")
    project.finish("maintenance", "materialize")
    with opened(project) as workspace:
        journal.note(workspace.location, "error", ("claude", "Stop", "s"), "a zebracorn fault")
        Injections(workspace.location).append("zebracorn-talk", ())
    (project.in_tree / "wiki" / ".kenning-0123.tmp").write_text("half a zebracorn")
    return project


def test_a_string_goes_from_every_file_and_the_rest_stays(soaked):
    reply = soaked("erase", "--text", WORD, "--yes")
    assert (reply["complete"], reply["left"], holders(soaked.store, soaked.in_tree)) == (
        True,
        [],
        [],
    )
    assert WORD not in json.dumps(reply).lower()
    assert reply["reached"].keys() >= {
        "sources",
        "pages",
        "facts",
        "history",
        "drafts",
        "log",
        "receipts",
    }
    assert {os.path.basename(each["path"]) for each in reply["copies"]} >= {
        "chat.jsonl",
        "notes.md",
    }
    check_chain(soaked)
    assert soaked("source", "show", 2)["source"]["content"] == NOTES.replace(WORD, "(erased)")
    assert "u0065" not in soaked("source", "show", 4)["source"]["content"]
    [fact] = soaked("fact", "list")["facts"]
    assert fact["citations"][0]["lines"] == [4, 5]
    assert fact["citations"][0]["quote"] == "The (erased) vault opens on Fridays.\nBring boots."
    assert soaked("fact", "show", fact["id"])["freshness"] == "current"
    assert soaked("source", "refs", 2)["pages"][0]["slug"] == "(erased)-care"
    assert soaked("page", "links", "links")["outgoing"] == ["(erased)-care"]
    assert soaked.texts("timetable")[0] == CHAT[3]["text"]
    assert soaked("changeset", "commit", "open", "--allow-lint-issues", "--reason", "x")
    peoples = {pattern.partition("/")[0] for pattern in PEOPLES_FILES}
    assert all(place_of(path.name) or path.name in peoples for path in soaked.store.iterdir())


def test_without_yes_it_only_says_what_it_would_reach(soaked):
    error = soaked.error("erase", "--text", WORD)
    assert error["code"] == "confirmation_required"
    assert error["details"]["reached"]["sources"] == 5
    assert error["details"]["reached"]["page files (files)"] > 1
    assert soaked.recall(WORD)


def test_it_holds_after_undo_rollback_restore_and_adding_again(soaked):
    soaked("checkpoint", "create", "before")
    soaked("changeset", "begin", "d")
    soaked.put(
        "zebracorn-care", "Groom it.\n", "--changeset", "d", "--title", "Care", "--source", 2
    )
    published = soaked("changeset", "commit", "d")
    rewriting = next(
        each for each in soaked("log", "--limit", 99)["operations"] if each["target"] == "old"
    )
    soaked("erase", "--text", WORD, "--yes")
    assert soaked.code("undo") == "not_undoable"
    soaked("changeset", "rollback", published["changeset_id"])
    soaked("undo", rewriting["id"])
    assert "A (erased) was here." in soaked.page_file("concepts/old").read_text()
    soaked("checkpoint", "restore", "before")
    soaked("checkpoint", "restore", "(erased)-day")
    added = soaked("add", ".")
    assert (added["created"], [each["path"] for each in added["skipped"]]) == (0, ["zebracorn.md"])
    chat(soaked, rows=[*CHAT, {"id": "t5", "role": "user", "text": "Never feed myZebracorns hay."}])
    soaked("consolidate")
    assert soaked.texts("hay")[0] == "Never feed my(erased)s hay."
    assert soaked.code("remember", "I saw a ZebraCorn today") == "erased_text"
    assert soaked.code("page", "put", "p", "--file", "-", stdin="z%65bracorn\n") == "erased_text"
    assert holders(soaked.store, soaked.in_tree) == []


def test_a_ban_can_be_lifted(project):
    project("erase", "--text", WORD, "--yes")
    [erasure] = project("erasure", "list")["erasures"]
    project("erasure", "lift", erasure["id"])
    assert project.remember(RULE)["statement"] == RULE


KILLER = """
import os, signal, sys
from kenning import Memory

def progress(done, total, step):
    if step == sys.argv[1]:
        os.kill(os.getpid(), signal.SIGKILL)

Memory.open(".").using(progress=progress).erase(text="zebracorn", yes=True)
"""
STEPS = ["rewriting history", "committing", "writing", "indexing", "scanning", "completing"]


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
@pytest.mark.parametrize("step", [*STEPS, *(f"clearing the {each.name}" for each in PLACES)])
def test_it_is_finished_after_being_killed(soaked, step):
    out = soaked.root / "out"
    out.mkdir()
    soaked("inbox", "accept", soaked("inbox", "list")["proposals"][0]["id"])
    soaked("writeback", "--to", "out/AGENTS.md")
    assert holders(out)
    killed = subprocess.run([sys.executable, "-c", KILLER, step], cwd=soaked.root)
    assert killed.returncode == -9
    if step not in STEPS[:2]:
        found = soaked("recall", "vault ferry gateway")
        assert WORD not in json.dumps(found).lower()
        assert "erasure finish" in found["warnings"][0]
    again = ["erasure", "finish"] if step == "indexing" else ["erase", "--text", WORD, "--yes"]
    reply = soaked(*again)
    assert (reply["complete"], holders(soaked.store, soaked.in_tree, out)) == (True, [])
    assert reply["copies"]
    assert len(soaked("erasure", "list")["erasures"]) == 1
    assert soaked("status")["pages"] == 3
    check_chain(soaked)


def test_finishing_drops_only_the_reminder_to_finish(project):
    project.remember(f"The {WORD} vault opens on Fridays")
    stray = project.write(project.store / "stray.txt", WORD)
    assert project.run("erase", "--text", WORD, "--yes").status == 1
    stray.unlink()
    project.page_file("erasure finish").parent.mkdir(exist_ok=True)
    project.page_file("erasure finish").write_bytes(b"\0\1\2")
    [warning] = project("erasure", "finish")["warnings"]
    assert "erasure finish.md" in warning


def test_it_is_not_complete_while_anything_is_left(soaked):
    (soaked.store / "stray.bin").write_bytes(b"\xff" + "A Zebracorn".encode("utf-16-be"))
    (soaked.in_tree / "config.toml").write_text("# zebracorn\n")
    outcome = soaked.run("erase", "--text", WORD, "--yes")
    reply = json.loads(outcome.out)
    assert (outcome.status, reply["complete"]) == (1, False)
    assert [each["place"] for each in reply["left"]] == ["unknown file"]
    (soaked.store / "stray.bin").unlink()
    reply = soaked("erasure", "finish")
    assert reply["complete"]
    assert reply["copies"][-1]["path"].endswith("config.toml")


def test_a_fact_goes_with_its_turn_its_echo_its_proposal_and_its_block(project):
    chat(project)
    project("consolidate")
    [proposal] = project("inbox", "list")["proposals"]
    [fact] = project("inbox", "accept", proposal["id"], "--request-id", "r")["facts"]
    (project.root / "out").mkdir()
    project("writeback", "--to", "out/AGENTS.md")
    assert holders(project.root / "out")
    reply = project("erase", fact["id"], "--yes")
    assert reply["removed"] == [f"fact {fact['id']}", f"proposal {proposal['id']}"]
    assert holders(project.store, project.in_tree, project.root / "out") == []
    assert {each["change"] for each in project("history", fact["id"])["versions"]} == {"erased"}
    assert project("erase", fact["id"], "--yes")["complete"]
    chat(project, "fork.jsonl", [row | {"id": f"x{row['id']}"} for row in CHAT])
    assert project("consolidate")["proposed"] == 0
    assert project.texts("timetable")[0] == CHAT[3]["text"]
    assert project.code("remember", RULE) == "erased_text"
    assert holders(project.store, project.in_tree) == []


def test_a_short_fact_goes_only_from_where_it_was_cited(project):
    project.add("a.py", "x = 1\npin = 77\n")
    project.add("b.py", "pin = 77\n")
    old = project.remember("no pin")
    fact = project.remember("pin 77", "--cite", "a.py:2", "--replaces", old["id"])
    project("erase", fact["id"], "--yes")
    shown = [project("source", "show", id)["source"]["content"] for id in (1, 2)]
    assert shown == ["x = 1\n(erased)\n", "pin = 77\n"]
    assert "replaced_by" not in project("fact", "show", old["id"])["fact"]
    assert project.code("remember", "Pin 77.") == "erased_text"


def test_the_copy_in_the_global_store_goes_too(project, home):
    for subject in ("proposal", "source"):
        word = f"{WORD}{subject}"
        chat(project, f"{subject}.jsonl", [CHAT[1] | {"text": RULE.replace(WORD, word)}])
        project("consolidate")
        [proposal] = project("inbox", "list")["proposals"]
        project("inbox", "accept", proposal["id"], "--to", "global")
        assert holders(home, word=word)
        project("erase", proposal["id"] if subject == "proposal" else "source.jsonl", "--yes")
        assert holders(home, project.store, project.in_tree, word=word) == []
        assert project("--scope", "global", "fact", "list")["facts"] == []


def test_a_source_goes_with_its_versions_and_what_rests_on_it_alone(project):
    project.add("plans.md", NOTES)
    project.add("plans.md", NOTES + "A second zebracorn came.\n")
    project.add("other.md", "The ferry leaves at nine.\n")
    alone = project.remember("There is a zebracorn", "--cite", "plans.md:4")
    both = project.remember("Ferry at 9", "--cite", "plans.md:3", "--cite", "other.md:1")
    project.put(
        "p", "> The zebracorn vault opens on Fridays.\n\nMine.\n", "--source", 2, "--source", 3
    )
    project("checkpoint", "create", "c")
    reply = project("erase", 2, "--yes")
    assert reply["removed"] == [f"fact {alone['id']}", "source 1", "source 2"]
    project("checkpoint", "restore", "c")
    assert (
        holders(project.store, project.in_tree)
        == holders(project.store, project.in_tree, word="plans.md")
        == []
    )
    assert [c["path"] for c in project("fact", "show", both["id"])["fact"]["citations"]] == [
        "other.md"
    ]
    assert len(set(re.findall(r"sha256:\w+", project.page_file("concepts/p").read_text()))) == 1
    assert project("source", "show", 3)["source"]["content"] == "The ferry leaves at nine.\n"
    shutil.copy(project.root / "plans.md", project.root / "moved.md")
    project.write("edited.md", NOTES + "More.\n")
    project.write("plans.md", "All new.\n")
    assert {each["path"] for each in project("add", ".")["skipped"]} == {"moved.md", "plans.md"}
    assert holders(project.store, project.in_tree) == []


def test_an_old_version_goes_alone(project):
    project.add("notes.md", NOTES)
    project.add("notes.md", NOTES.replace(WORD, "old"))
    assert project("erase", 1, "--yes")["removed"] == ["source 1"]
    assert holders(project.store, project.in_tree) == []
    assert project.add("notes.md", "Newer still.\n")["created"] == 1


def test_a_conversation_stays_out_when_it_grows_or_is_forked(project):
    chat(project, rows=CHAT[:2])
    chat(project)
    assert project("erase", 1, "--yes")["removed"] == ["source 1", "source 2"]
    more = [*CHAT, {"id": "t5", "role": "user", "text": "Count the herons."}]
    assert chat(project, rows=more)["created"] == 0
    chat(project, "fork.jsonl", more)
    assert project.texts("herons ferry gateway") == ["Count the herons."]
    assert holders(project.store, project.in_tree) == []


def test_a_capture_passes_over_an_erased_conversation(project):
    first = append(project.root / "a.jsonl", [claude("user", RULE, project.root, "a")])
    capture(project, first)
    project("erase", 1, "--yes")
    append(first, [claude("user", "Count the herons.", project.root, "a")])
    captured = capture(project, first)
    assert (captured.turns, captured.is_complete, captured.skipped) == (0, True, [])
    rows = [claude("user", text, project.root, "b") for text in (RULE, "Feed the otters.")]
    capture(project, append(project.root / "fork.jsonl", rows))
    assert [text for _, text in said(project) if text] == ["Feed the otters."]
    assert holders(project.store, project.in_tree) == []


def test_backfill_goes_on_past_an_erased_conversation(project, home):
    folder = home / ".claude/projects/any"
    append(folder / "a.jsonl", [claude("user", RULE, project.root, "a")])
    project("backfill")
    project("erase", 1, "--yes")
    append(folder / "b.jsonl", [claude("user", "Feed the otters.", project.root, "b")])
    assert project("backfill", "--dry-run")["turns"] == project("backfill")["turns"] == 1
    assert said(project) == [("user", "Feed the otters.")]


@pytest.mark.parametrize("subject", [["--text", WORD], ["source:1"]])
def test_a_digest_of_the_original_leaves_out_what_was_erased(project, subject):
    chat(project, rows=CHAT[:3])
    project("erase", *subject, "--yes")
    project.write_rows("chat.jsonl", CHAT)
    text = project("digest", "--path", "chat.jsonl")["text"]
    assert WORD not in text.lower()
    assert "ferry timetable" in text


def test_a_page_goes_with_its_history_even_if_it_was_removed(project):
    project.put("zebracorn", "First, a zebracorn.\n", "--request-id", "r")
    project.put("zebracorn", f"{RULE}\n")
    project("tag", "set", "t", "zebracorn", "--reason", "r")
    project("page", "remove", "zebracorn")
    removal = project("log")["operations"][0]["id"]
    assert project("erase", "zebracorn", "--yes")["complete"]
    assert "erased" in project.error("undo", removal)["message"]
    assert holders(project.store, project.in_tree) == []
    assert project.code("page", "put", "again", "--file", "-", stdin=RULE) == "erased_text"
    project.put("other", "Ordinary words.\n")


def test_a_waiting_change_goes_with_its_draft(project):
    project("config", "set", "admission.mode", "review")
    project.put("p", f"{RULE}\n")
    [proposal] = project("inbox", "list")["proposals"]
    project("erase", proposal["id"], "--yes")
    assert (project("inbox", "list")["proposals"], holders(project.store, project.in_tree)) == (
        [],
        [],
    )


def test_adopted_files_are_rewritten_and_git_is_named(notes):
    notes.git("init")
    notes.adopt(
        {"a.md": "\ufeff# A\r\n\r\nA zebracorn.\r\n", "b.md": f"# B\n\n{RULE}\n", "c.md": "C\n"}
    )
    notes.git("add", ".")
    notes.git("commit", "-m", "x")
    notes("erase", "b", "--yes")
    reply = notes("erase", "--text", WORD, "--yes")
    assert str(notes.root / ".git") in [each["path"] for each in reply["copies"]]
    assert notes.files() == {"a.md": "\ufeff# A\r\n\r\nA (erased).\r\n".encode(), "c.md": b"C\n"}
    notes.git("checkout", ".")
    assert notes("status")["warnings"] == ["erased text was taken out of page a"]
    assert (notes.keys("find"), holders(notes.store, notes.in_tree)) == (["a", "c"], [])
    assert holders(notes.root) == [notes.root / "b.md"]


def test_relations_follow_their_spans_and_engines_start_afresh(project):
    pytest.importorskip("surrealdb")
    project.put("a", "A zebracorn grazes.\n\nHerons fish at dawn.\n", "--title", "Zebracorn")
    project.put("b", "Fish.\n")
    span = project("search", "herons", "--granularity", "passage")["results"][0]["identifier"]
    project.memory.graph_relation_set(
        span, "SUPPORTS", "b", provenance="hypothesis", reason="r", confidence=1.0
    )
    project.finish("config", "set", "--graph", "surrealdb")
    project("erase", "--text", WORD, "--yes")
    assert holders(project.store, project.in_tree) == []
    [relation] = project.memory.graph_relation_list().relations
    assert project("span", "get", relation.from_)["span"]["text"] == "Herons fish at dawn."


def test_a_quote_loses_its_part_of_a_string_that_spans_lines(project):
    project.add("a.md", "Keep this. Open sesame\nzebracorn please. And this.\nLast line.\n")
    part = project.remember("First", "--cite", "a.md:2")
    last = project.remember("Second", "--cite", "a.md:3")
    project("erase", "--text", "open sesame zebracorn", "--yes")
    assert holders(project.store, project.in_tree) == []
    assert project("fact", "show", part["id"])["fact"]["citations"][0]["quote"].endswith(
        " please. And this."
    )
    assert project("fact", "show", last["id"]) == {"fact": last, "freshness": "current"}


@pytest.mark.parametrize("secret", ['pä"ss\\wörd', "数据库密码", "Пароль 77"])
def test_other_scripts_and_escapes(project, secret):
    chat(
        project, rows=[{"id": "t", "role": "user", "text": f"heron {json.dumps(secret)} {secret}"}]
    )
    project.add("a.txt", f"heron and {secret} here\n".encode("utf-16"))
    assert project("erase", "--text", secret, "--yes")["complete"]
    assert set(project.texts("heron")) == {'heron "(erased)" (erased)', "heron and (erased) here"}


@pytest.mark.parametrize(
    "argv",
    [
        [],
        ["a", "--text", "heron"],
        *(["--text", t] for t in (" ", "abc", "123456", "content_hash")),
    ],
)
def test_what_cannot_be_erased_is_refused(project, argv):
    assert project.code("erase", *argv, "--yes") == "invalid_input"


def test_an_unknown_or_ambiguous_name_is_refused(project):
    project.add("a.md", "Text.\n")
    project.put("1", "Page.\n")
    assert project.code("erase", "nothing", "--yes") == "not_found"
    assert project.code("erase", "1", "--yes") == "invalid_input"
    assert project("erase", "source:1", "--yes")["removed"] == ["source 1"]


TEXT = st.text("aBé e\u0301ß\n\\&;%4İ中", max_size=12)


@given(TEXT, TEXT, st.binary(min_size=32, max_size=32))
def test_exactly_the_string_is_cut_wherever_it_stands(before, after, key):
    erasure_filter = ErasureFilter(key, [ErasureFilter(key).ban(string_mark("xÿz wq"))])
    assert erasure_filter.text(f"{before}XY\u0308Z \n WQ{after}") == f"{before}(erased)\n{after}"


def filled(annotation, name, content_hash):
    """A value with the word in each of its texts."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return arguments[0]
    if origin is tuple:
        return tuple(filled(each, name, content_hash) for each in arguments if each is not ...)
    if type(None) in arguments:
        return filled(arguments[0], name, content_hash)
    if hasattr(annotation, "_fields"):
        fields = annotation.__annotations__.items()
        return annotation(*(filled(each, name, content_hash) for name, each in fields))
    if annotation is str and name.endswith(("hash", "query")):
        return content_hash
    if annotation is str and name.endswith(("_at", "valid_from", "valid_to")):
        return "2031-01-01T00:00:00.000Z"
    return {str: f"a {WORD} {name}", int: 1, bool: False, float: 1.0}[annotation]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "adoption"])
def test_no_kind_of_entity_escapes(project, kind):
    content_hash = project("source", "show", project.source("a.md", "Text.\n"))["source"][
        "content_hash"
    ]
    project("changeset", "begin", "d")
    with Workspace(Caller(str(project.root), changeset="d")) as workspace:
        entity = filled(KINDS[kind], "", content_hash)
        before = workspace.view.get(KINDS[kind], entity.id)
        workspace.commit("test", "", [change(before, entity)], waived=get_args(Validator))
    assert project("erase", "--text", WORD, "--yes")["complete"]
    assert holders(project.store, project.in_tree) == []


def test_no_table_escapes(project):
    with opened(project) as workspace:
        tables = set(workspace.database.tables())
    assert tables == {*contents.REWRITTEN_TABLES, *contents.WORDLESS_TABLES}
