"""Text between `<private>` tags stays out of facts and notes, and out of sight if it was stored."""

import json

import pytest

from kenning.sources.transcripts import cleaning
from kenning.text import secrets
from tests.support.hosts import append, claude

PRIVATE = "<private>zebrafinch</private>"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"Use tabs {PRIVATE}", "Use tabs"),
        (f"The <private> tag hides{PRIVATE} text", "The <private> tag hides text"),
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
