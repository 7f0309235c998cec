"""What leaves a store, what a teammate gets, and how two edits of one thing are merged."""

import json

import pytest
import yaml

from kenning import Memory
from kenning.mirrors.branch.branch import Branch
from kenning.store.facts import standing_rules
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.team import every_object, files_on_branch, git, in_turn

pytestmark = pytest.mark.usefixtures("index_on_demand")

DEPLOY = "# Deploys\n\nStaging deploys need a VPN.\n"
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
CHAT = [
    {"id": "t1", "role": "user", "text": "My dentist is on Tuesday.", "cwd": "/home/private"},
    {"id": "t2", "role": "user", "text": "Never squash commits here."},
]


@pytest.fixture
def one(team):
    return team.join("one")


@pytest.fixture
def two(team):
    return team.join("two")


def rules_of(clone):
    clone.aim()
    with Workspace(Caller(str(clone.root))) as workspace:
        return [each.statement for each in standing_rules(workspace.live)]


def person_at(clone):
    clone.aim()
    return Memory(Caller(str(clone.root), actor="person"))


def test_publishing_writes_readable_files_and_leaves_the_work_tree_and_index(one):
    one.write("docs/deploy.md", DEPLOY)
    one.git("add", "docs")
    index, status = (one.root / ".git/index").read_bytes(), one.git("status", "-s").stdout
    id = one.shared("Staging needs the VPN", "--cite", "docs/deploy.md:3")
    one.put("ferry", "# Ferry\n\nIt leaves at nine.\n")
    assert len(one("publish", "--dry-run")["sent"]) == 2
    assert one.git("for-each-ref").stdout == ""

    commit = one("publish")["commit"]
    assert (one.root / ".git/index").read_bytes() == index
    assert one.git("status", "-s").stdout == status
    assert one.git("for-each-ref", "--format=%(refname)").stdout == "refs/heads/memory\n"
    _, header, body = one.git("show", f"memory:facts/{id}.md").stdout.split("---\n")
    [quote] = yaml.safe_load(header)["quotes"]
    hash = one("source", "show", 1)["source"]["content_hash"]
    assert (quote["text"], quote["source"]) == ("Staging deploys need a VPN.", f"sha256:{hash}")
    assert body == "Staging needs the VPN\n"
    assert "It leaves at nine." in one.git("show", "memory:pages/concepts/ferry.md").stdout
    operations = one.operations()
    assert (one("publish")["commit"], one.operations()) == (commit, operations)
    one.git("fsck", "--strict")


def test_only_what_is_marked_leaves(team, one, two):
    one.write_rows("chat.jsonl", CHAT)
    one("add", "chat.jsonl")
    one.remember("I prefer tabs")
    assert one.sync()["commit"] is None
    id = one.shared("Don't squash commits", "--cite", "chat.jsonl:2")
    in_turn(one, two)
    assert two.statements() == ["Don't squash commits"]
    assert two.fact(id)["citations"][0]["quote"] == "Never squash commits here."

    other = one.shared("The ferry leaves at nine")
    one.sync()
    one.remember("The ferry leaves at nine", "--cite", "chat.jsonl:1")
    one.sync()
    assert not any(word in every_object(team.remote) for word in (b"dentist", b"tabs"))
    one("share", other)
    in_turn(one, two)
    assert "dentist" in two.fact(other)["citations"][0]["quote"]


def test_settings_share_everything_or_nothing(one, two):
    one.write_rows("chat.jsonl", CHAT)
    one("add", "chat.jsonl")
    one.remember("I prefer tabs")
    one.put("diary", "Private.\n")
    one.put("ferry", "Public.\n")
    for name, value in {"facts": "all", "conversations": "all", "pages": "marked"}.items():
        one("config", "set", f"sharing.{name}", value)
    one("share", "ferry")
    one("rename", "concepts/ferry", "concepts/boat")
    in_turn(one, two)
    assert (two.statements(), list(two.pages())) == (["I prefer tabs"], ["boat"])
    assert two.texts("dentist")[0] == "My dentist is on Tuesday."


def test_a_shared_conversation_is_not_the_users_own_words(team, one, two):
    outside = one.write_rows("../private-folder/chat.jsonl", CHAT)
    one("add", outside)
    one("share", outside)
    in_turn(one, two)
    assert b"private" not in every_object(team.remote)
    item = two.recall("squash commits")[0]
    assert item["author"] == "shared by one <one@example.org>, teammate"
    assert two("consolidate")["proposed"] == 0
    said = two.remember("Never squash commits here.", "--provenance", "user-provided")
    assert not said["verified"]
    assert two.sync()["sent"] == []


def test_a_quote_is_checked_against_the_teammates_own_checkout(one, two):
    one.write("docs/deploy.md", DEPLOY)
    id = one.shared("Staging needs the VPN", "--cite", "docs/deploy.md:3")
    in_turn(one, two)

    def freshness(text):
        two.write("docs/deploy.md", text)
        [item] = two.recall("staging VPN")
        return item["freshness"]

    assert two("fact", "show", id)["freshness"] == "missing"
    texts = [DEPLOY, "New.\n" + DEPLOY, DEPLOY.replace("a VPN", "nothing")]
    assert list(map(freshness, texts)) == ["current", "moved", "changed"]
    assert two.code("fact", "confirm", id) == "evidence_missing"
    two.write("docs/deploy.md", DEPLOY)
    assert two("fact", "confirm", id)["freshness"] == "current"


def test_a_teammates_rule_stands_only_once_a_person_here_confirms_it(one, two):
    id = person_at(one).remember("Always run the linter", kind="rule").fact.id
    one("share", id)
    assert in_turn(one, two)["rules"] == [id]
    assert (rules_of(one), rules_of(two)) == (["Always run the linter"], [])
    assert "shared by one <one@example.org>, unverified" in two.run("recall", "linter").out
    assert two("log")["operations"][0]["detail"]["author"] == "one <one@example.org>"
    two("fact", "confirm", id)
    assert rules_of(two) == []
    person_at(two).fact_confirm(id)
    assert (rules_of(two), two.sync()["sent"]) == (["Always run the linter"], [])

    person_at(one).remember("Never run the linter", kind="rule", replaces=id)
    one.sync()
    assert "which was verified here" in two.sync()["warnings"][0]
    assert (rules_of(two), two.statements()) == ([], ["Never run the linter"])


def test_a_teammate_cannot_make_a_verified_note_a_rule(one, two):
    id = person_at(one).remember("We push to main").fact.id
    one("share", id)
    in_turn(one, two)
    two.remember("We push to main", "--kind", "rule")
    in_turn(two, one)
    assert (one.fact(id)["kind"], rules_of(one)) == ("rule", [])


def test_ones_own_words_do_not_vouch_for_a_teammates(one, two):
    id = one.shared("Don't squash commits here", "--kind", "rule")
    in_turn(one, two)
    two.write_rows("chat.jsonl", CHAT)
    two("add", "chat.jsonl")
    two("consolidate")
    two("inbox", "accept", *(each["id"] for each in two.inbox()))
    assert (rules_of(two), two.fact(id)["verified"]) == (["Never squash commits here."], False)


def test_the_policy_page_and_adopted_folders_stay_out(team, one, two):
    one("enable")
    one.put("ferry", "Nine.\n")
    assert one.code("share", "MEMORY") == "not_shareable"
    one.sync()
    assert "pages/MEMORY.md" not in files_on_branch(team.remote)
    two.write("notes/own.md", "Mine.\n")
    two("init", "--pages", "notes")
    reply = two.sync()
    assert (reply["sent"], reply["received"]) == ([], [])
    assert "adopted" in reply["refused"][0]["reason"]
    assert [each.name for each in (two.root / "notes").iterdir()] == ["own.md"]


def test_pages_travel_byte_for_byte_and_keep_their_tags_when_they_move(one, two):
    content = "\ufeff---\r\ntags: [ops] # keep\r\n---\r\nheron\r\n".encode()
    one.write(".kenning/wiki/concepts/🦉 Q3 [draft] #2.md", content)
    source = one.source("docs/deploy.md", DEPLOY)
    one.put("ferry", "The ferry leaves at nine.\n", "--source", source)
    in_turn(one, two)
    assert two.page_file("concepts/🦉 Q3 [draft] #2").read_bytes() == content
    assert two.recall("ferry")[0]["author"].startswith("shared by one")
    two("tag", "set", "boats", "ferry", "--priority", 1, "--reason", "useful")
    one("rename", "concepts/ferry", "concepts/boat")
    in_turn(one, two)
    assert "boat" in json.dumps(two("load", "tag", "boats")["pages"])
    one("page", "remove", "boat")
    in_turn(one, two)
    assert list(two.pages()) == ["🦉 Q3 [draft] #2"]


@pytest.mark.parametrize("decision", ["accept", "reject"])
def test_two_edits_of_a_page_are_a_conflict(one, two, decision):
    one.put("ferry", "Nine.\n")
    in_turn(one, two)
    one.put("ferry", "Ten.\n")
    two.put("ferry", "Eleven.\n")
    [conflict] = in_turn(one, two)["conflicts"]
    assert two.pages() == one.pages()
    assert "-Ten.\n+Eleven." in two("inbox", "show", conflict)["diff"]
    two.sync()
    two("inbox", decision, conflict)
    assert in_turn(two, one)["conflicts"] == []
    assert two.pages() == one.pages()
    assert ("Eleven." in one.pages()["ferry"]) == (decision == "accept")


@pytest.mark.parametrize("remover_is_first", [True, False])
def test_an_edit_outlives_a_removal(one, two, remover_is_first):
    one.put("ferry", "Nine.\n")
    in_turn(one, two)
    one("page", "remove", "ferry")
    two.put("ferry", "Ten.\n")
    in_turn(*((one, two, one) if remover_is_first else (two, one, two)))
    assert "Ten." in one.pages()["ferry"]
    assert one.pages() == two.pages()
    if not remover_is_first:
        one("inbox", "accept", one.inbox()[0]["id"])
        in_turn(one, two)
        assert two.pages() == {}


def test_the_same_edit_twice_is_no_conflict(one, two):
    id = one.shared("Retries are five")
    in_turn(one, two)
    for clone in (one, two):
        clone.put("ferry", "Nine.\n")
        clone.remember("Retries are six", "--replaces", id)
    in_turn(one, two, one)
    assert (one.inbox(), two.inbox()) == ([], [])
    assert one.statements() == two.statements() == ["Retries are six"]


def test_two_corrections_of_a_fact_are_a_conflict(one, two):
    id = one.shared("Retries are five")
    in_turn(one, two)
    theirs = one.remember("Retries are six", "--replaces", id)["id"]
    two.remember("Retries are seven", "--replaces", id)
    in_turn(one, two, one)
    [conflict] = two.inbox()
    assert (conflict["statement"], conflict["conflicts_with"]) == ("Retries are seven", [theirs])
    assert one.statements() == two.statements() == ["Retries are six"]
    assert two.fact(theirs)["replaces"] == id
    two("inbox", "accept", conflict["id"])
    in_turn(two, one)
    assert one.statements() == two.statements() == ["Retries are seven"]


def test_words_keep_their_author_when_another_passes_them_on(team, one, two):
    id = one.shared("Retries are five")
    one.put("ferry", "The ferry leaves at nine.\n")
    two.put("ferry", "The ferry leaves at ten.\n")
    two("publish")
    in_turn(one, two)
    two.remember("Retries are five", "--kind", "decision")
    in_turn(two, three := team.join("three"))
    assert three.fact(id)["shared_by"] == "one <one@example.org>"
    assert three.recall("ferry")[0]["author"] == "shared by one <one@example.org>"


def test_evidence_from_both_sides_is_joined_and_different_terms_conflict(one, two):
    id = one.shared("Retries are five")
    in_turn(one, two)
    for clone, kind in ((one, "decision"), (two, "rule")):
        clone.write(f"{kind}.py", f"RETRIES = 5  # {kind}\n")
        clone.remember("Retries are five", "--cite", f"{kind}.py:1", "--kind", kind)
    in_turn(one, two, one)
    assert sorted(each["path"] for each in one.fact(id)["citations"]) == ["decision.py", "rule.py"]
    assert [each["kind"] for each in (one.fact(id), two.fact(id), *two.inbox())] == [
        *("decision", "decision", "rule")
    ]


def test_incoming_changes_pass_the_gates_and_one_refusal_stops_no_other(one, two):
    two.write(".kenning/schemas/note.yaml", "frontmatter:\n  required: [owner]\n")
    two("config", "set", "schemas.note.match", "entities/*")
    two("erase", "--text", "zebracorn", "--yes")
    one.put("nobody", "No owner.\n", "--kind", "entity")
    one.put("vault", "The zebracorn vault.\n")
    one.put("ferry", "Nine.\n")
    reply = in_turn(one, two)
    assert [each["id"] for each in reply["refused"]] == ["concepts/vault", "entities/nobody"]
    assert list(two.pages()) == ["ferry"]
    assert b"zebracorn" not in two.stored_bytes() + every_object(two.root)
    assert one.sync()["received"] == []


def test_a_secret_that_an_editor_put_in_a_page_is_kept_back(team, one):
    one.put("ferry", "Nine.\n")
    one.write(".kenning/wiki/concepts/keys.md", f"token: {SECRET}\n")
    assert [each["id"] for each in one.sync()["kept_back"]] == ["concepts/keys"]
    assert SECRET.encode() not in every_object(team.remote)


def test_under_review_every_change_waits(one, two):
    two("config", "set", "admission.mode", "review")
    one.write("docs/deploy.md", DEPLOY)
    one.shared("Staging needs the VPN", "--cite", "docs/deploy.md:3")
    one.put("ferry", "Nine.\n")
    in_turn(one, two)
    one.put("ferry", "Ten.\n")
    fact, page = in_turn(one, two, two)["waiting"]
    assert (two.statements(), two.pages(), len(two.inbox())) == ([], {}, 2)
    two("inbox", "accept", fact)
    two("inbox", "reject", page)
    reply = two.sync()
    assert (reply["sent"], reply["waiting"], len(reply["refused"])) == ([], [], 1)
    assert (two.statements(), rules_of(two), two.pages()) == (["Staging needs the VPN"], [], {})
    one.put("ferry", "Eleven.\n")
    two("inbox", "accept", *in_turn(one, two)["waiting"])
    assert (two.sync()["sent"], two.pages()) == ([], one.pages())


def test_a_stale_remote_takes_nothing_back(team, one, two):
    spare = team.new_remote("spare.git")
    id = one.shared("Retries are five")
    one.put("ferry", "Nine.\n")
    one.sync(spare)
    one.put("ferry", "Ten.\n")
    one("forget", id)
    in_turn(one, two)
    assert two.sync("../spare.git")["received"] == []
    assert (two.statements(), two.pages()) == ([], one.pages())
    assert b"Ten." in git(spare, "show", "memory:pages/concepts/ferry.md")


def test_a_push_that_loses_the_race_is_merged_and_repeated(one, two, monkeypatch):
    one.put("ferry", "Nine.\n")
    two.put("ferry", "Ten.\n")
    two("publish")
    push = Branch.push

    def late(branch, *arguments):
        monkeypatch.setattr(Branch, "push", push)
        two.git("push", "origin", "memory")
        return push(branch, *arguments)

    monkeypatch.setattr(Branch, "push", late)
    assert len(one.sync()["conflicts"]) == 1
    assert one.pages() == two.pages()


def test_a_local_branch_that_moves_meanwhile_is_not_overwritten(one, monkeypatch):
    one.put("ferry", "Nine.\n")
    first = one("publish")["commit"]
    one.put("ferry", "Ten.\n")
    one("publish")
    one.put("ferry", "Eleven.\n")
    move = Branch.move

    def late(branch, *arguments):
        one.git("update-ref", "refs/heads/memory", first)
        move(branch, *arguments)

    monkeypatch.setattr(Branch, "move", late)
    assert one.code("publish") == "branch_moved"
    assert one.git("rev-parse", "memory").stdout.strip() == first


def test_a_crash_after_the_ref_has_moved_loses_and_doubles_nothing(one, two, monkeypatch):
    id = one.shared("Retries are five")
    one.put("ferry", "Nine.\n")
    move = Branch.move

    def dying(*arguments):
        move(*arguments)
        raise OSError("power cut")

    with monkeypatch.context() as patch:
        patch.setattr(Branch, "move", dying)
        assert one.code("sync") == "io_error"
    in_turn(one, two)
    assert (one.inbox(), two.pages(), two.fact(id)["status"]) == ([], one.pages(), "active")


def test_a_lost_branch_is_written_anew_and_an_undone_sync_takes_nothing_from_others(one, two):
    one.shared("Retries are five")
    one("publish")
    one.git("branch", "-D", "memory")
    in_turn(one, two)
    two("undo")
    assert two.statements() == []
    in_turn(two, one)
    assert one.statements() == two.statements() == ["Retries are five"]


def test_bad_requests_name_their_cause(team, one, project):
    assert project.code("sync") == "repository_not_found"
    assert one.code("share", "fact_000000000000") == "not_found"
    assert one.code("sync", "nowhere") == "remote_not_found"
    assert one.code("sync", "--", "--upload-pack=x") == "invalid_input"
    assert one.code("sync", team.folder / "home") == "git_failed"
    one.put("ferry", "Nine.\n")
    one.sync()
    one.git("worktree", "add", "../reading", "memory")
    assert "checked out" in one.error("publish")["message"]
    one("config", "set", "sharing.branch", "two words")
    assert one.code("publish") == "invalid_config"
    one("config", "set", "sharing.branch", "team/notes")
    assert one.sync()["pushed"]


def test_a_teammates_quote_of_a_line_outlasts_forgetting_another_fact_about_it(one, two):
    for clone in (one, two):
        clone.add("notes.md", "The zebracorn vault opens on Fridays.\nBring boots.\n")
    two("forget", two.remember("Vault day is Friday", "--cite", "notes.md:1")["id"])
    id = one.shared("There is a weekly trip", "--cite", "notes.md:1", "--cite", "notes.md:2")
    in_turn(one, two)
    one.remember("There is a weekly trip", "--kind", "decision")
    assert in_turn(one, two)["sent"] == []
    assert "zebracorn" in two.fact(id)["citations"][0]["quote"]
    one.sync()
    assert "zebracorn" in one.fact(id)["citations"][0]["quote"]
