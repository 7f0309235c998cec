"""Text between `<private>` tags stays out of facts and notes, and out of sight if it was stored."""

import json
import os
import time

import pytest

from kenning.facts import fact_lookup, remember
from kenning.sources.transcripts import cleaning
from kenning.text import secrets
from kenning.text.private import without_private
from tests.support import hooks
from tests.support.hosts import append, claude

PRIVATE = "<private>zebrafinch</private>"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"Use tabs {PRIVATE}", "Use tabs"),
        (f"The <private> tag hides{PRIVATE} text", "The <private> tag hides text"),
        ("Use tabs <private>zebrafinch\nand more", "Use tabs"),
        ("Use `a`<private>`zebrafinch`</private>", "Use `a`"),
    ],
)
def test_remember_leaves_out_private_text(project, text, kept):
    ran = project.run("remember", text, "--subject", f"style{PRIVATE}")
    assert "<private> tags was left out" in ran.out
    assert [fact["statement"] for fact in project("fact", "list")["facts"]] == [kept]
    assert b"zebrafinch" not in project.stored_bytes()


def test_remember_refuses_a_statement_that_is_all_private(project):
    assert "never stored" in project.run("remember", f" {PRIVATE} ").err
    assert not project("fact", "list")["facts"]


@pytest.mark.parametrize(
    "text",
    [
        "Put names between `<private>` and `</private>`",
        "Wrap names in `<private>...</private>`",
        "The <private> tag hides names",
        "Keys are PKey<Private>, and logs show '<private>' for them",
    ],
)
def test_a_mention_of_the_tag_is_remembered(project, text):
    assert project("remember", text)["fact"]["statement"] == text


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_note_is_compared_and_cited_without_its_private_text(project, home, is_linked):
    folder = "".join(letter if letter.isalnum() else "-" for letter in str(project.root))
    note = home / f".claude/projects/{folder}/memory/deploy.md"
    note.parent.mkdir(parents=True)
    if is_linked:
        note.parent.symlink_to(note.parent.rename(home / "dotfiles"))
    text = f"<private>\nzebrafinch\n</private>\nThe heron job runs at noon{PRIVATE}.\n"
    note.write_text(text)
    project("backfill")
    found = project.text("recall", "heron job")
    assert ("noon" in found, "EVIDENCE" in found) == (True, False)
    status = json.dumps(project("source", "status", 1, "--allow-external-source"))
    assert ('"current"' in status, "modified" in status) == (True, False)

    reply = project("remember", "Herons run by day", "--cite", f"{note}:4")
    assert reply["fact"]["citations"][0]["quote"] == "The heron job runs at noon."
    assert reply["freshness"] == "current"
    note.write_text(text.replace("noon", "one"))
    assert project("fact", "show", reply["fact"]["id"])["freshness"] == "changed"
    difference = project.text("source", "diff", 1, "--allow-external-source")
    assert ("at one" in difference, "zebrafinch" in difference) == (True, False)
    confirmed = project("fact", "confirm", reply["fact"]["id"])
    assert confirmed["fact"]["citations"][0]["quote"] == "The heron job runs at one."
    assert b"zebrafinch" not in project.stored_bytes()


def test_private_text_that_was_stored_earlier_is_hidden_and_listed(project, monkeypatch):
    row = claude("user", f"Herons need tabs {PRIVATE}", project.root)
    with monkeypatch.context() as patch:
        for module in (cleaning, secrets):
            patch.setattr(module, "without_private", lambda text, **_: text)
        project("add", append(project.root / "talk.jsonl", [row]))
        fact = project("remember", "Use tabs", "--cite", "talk.jsonl:1")["fact"]
    assert b"zebrafinch" in project.stored_bytes()
    for command in (["source", "show", 1], ["fact", "show", fact["id"]]):
        shown = project.text(*command)
        assert ("Herons" in shown, "zebrafinch" in shown) == (True, False)

    def diagnosis():
        checks = json.loads(project.run("--json", "doctor").out)["checks"]
        return next(check["detail"] for check in checks if check["name"] == "secrets")

    for part in ("talk.jsonl:1", fact["id"], "<private>", "kenning erase --text -"):
        assert part in diagnosis()
    project("erase", "--text", "-", "--yes", stdin="zebrafinch")
    assert diagnosis() == "none found in the store"


def claude_note(project, home, text, name="deploy"):
    folder = "".join(letter if letter.isalnum() else "-" for letter in str(project.root))
    note = home / f".claude/projects/{folder}/memory/{name}.md"
    note.parent.mkdir(parents=True, exist_ok=True)
    note.write_text(text)
    return note


def test_an_unclosed_tag_hides_the_rest_wherever_it_is(project, home):
    text = "Herons fly <private>zebrafinch"
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": f"echo {text}"}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": "done"}
    rows = [("assistant", text), ("assistant", [call]), ("user", [result])]
    append(home / ".claude/projects/any/s.jsonl", [claude(*row, project.root) for row in rows])
    claude_note(project, home, f"{text}\nzebrafinch again\n")
    project.git("init")
    project.git("commit", "--allow-empty", "-m", text)
    project("backfill")
    assert "Herons fly" in project.text("recall", "herons")
    assert b"zebrafinch" not in project.stored_bytes()
    assert without_private("Why is PKey<Private> slow?", is_prompt=True).endswith("slow?")


def test_an_old_facts_private_text_is_shown_nowhere(project, monkeypatch):
    with monkeypatch.context() as patch:
        for module in (fact_lookup, remember):
            patch.setattr(module, "without_private", lambda text: text)
        statement = f"Always feed the herons at noon {PRIVATE}"
        old = project.person("remember", statement, "--kind", "rule", "--subject", PRIVATE + "x")
    fact_id = old["fact"]["id"]
    assert b"zebrafinch" in project.stored_bytes()
    commands = [["fact", "list"], ["fact", "show", fact_id], ["history", fact_id]]
    commands += [["recall", "herons"]]
    shown = [project.text(*flags, *command) for command in commands for flags in ([], ["--json"])]
    shown += [hooks.start(project), project.text("remember", "Always feed the herons at noon")]
    assert [text for text in shown if "zebrafinch" in text or "at noon" not in text] == []
    checks = json.loads(project.run("--json", "doctor").out)["checks"]
    assert fact_id in next(check["detail"] for check in checks if check["name"] == "secrets")


@pytest.mark.parametrize("flags", [[], ["--all"]])
def test_what_a_note_gained_in_a_pause_stays_out_after_later_edits(project, home, flags):
    before = "The heron job runs at noon on every weekday.\n"
    claude_note(project, home, before)
    project("capture", "pause", *flags)
    paused = "The heron team is about to be sold to Zebrafinch Ltd.\nCode zebrafinch\n"
    claude_note(project, home, before + paused)
    project("capture", "resume", *flags)
    edited = paused.replace("Ltd.", "Inc, in May.").replace("finch\n", "finch, for now\n")
    later = "The heron queue holds ten jobs.\n"
    for note in (
        claude_note(project, home, before + edited + later),
        claude_note(project, home, paused.partition("\n")[0], "moved"),
    ):
        os.utime(note, (time.time() + 60,) * 2)
    project("backfill")
    found = project.text("recall", "heron")
    assert ("noon" in found, "ten jobs" in found, "EVIDENCE" in found) == (True, True, False)
    assert b"zebrafinch" not in project.stored_bytes().lower()


def test_a_pause_withholds_nothing_of_another_projects_notes(project, home):
    other = project.at("../other")
    other("init")
    project("capture", "pause")
    note = home / ".codex/memories/MEMORY.md"
    note.parent.mkdir(parents=True)
    group = f"# Task Group: birds\napplies_to: cwd={other.root.resolve()}\n"
    note.write_text(f"{group}\nThe heron job runs at noon.\n")
    project("capture", "resume")
    other("backfill")
    assert "at noon" in other.text("recall", "heron")
