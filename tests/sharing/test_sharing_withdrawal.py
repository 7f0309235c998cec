"""Forgetting and erasing, across clones."""

import pytest

from tests.support.team import every_object, files_on_branch, git, in_turn

NOTES = "# Notes\n\nThe zebracorn vault opens on Fridays.\n"


@pytest.fixture
def one(team):
    return team.join("one")


@pytest.fixture
def two(team):
    return team.join("two")


def holds(clone, word=b"zebracorn"):
    return word in clone.stored_bytes() + every_object(clone.root)


def test_forgetting_travels_without_the_words_and_so_does_undoing_it(team, one, two):
    for clone in (one, two):
        clone.add("notes.md", NOTES)
    id = one.shared("The zebracorn vault opens weekly", "--cite", "notes.md:3")
    in_turn(one, two)
    two("forget", id)
    assert in_turn(two, one)["received"][0]["event"] == "withdrawn"
    assert [item["type"] for item in one.recall("zebracorn vault")] == ["source"]
    assert b"zebracorn" not in git(team.remote, "show", f"memory:facts/{id}.md")
    two("undo")
    in_turn(two, one)
    assert len(one.texts("zebracorn vault")) == 2


def say(clone, text, name="chat.jsonl"):
    clone.write_rows(name, [{"id": "t1", "role": "user", "text": text}])
    clone("add", name)


def test_forgetting_takes_no_quote_from_a_teammates_facts(one, two):
    for clone in (one, two):
        clone.add("notes.md", NOTES)
        say(clone, "The ferry always leaves at nine sharp.")
    evidence = ("--cite", "notes.md:3", "--cite", "chat.jsonl:1")
    wrong = one.shared("The vault never opens", *evidence)
    right = two.shared("There is a weekly trip", *evidence)
    in_turn(one, two, one)
    before = [clone.fact(right)["citations"] for clone in (one, two)]
    assert [len(citations) for citations in before] == [2, 2]
    one("forget", wrong)
    in_turn(one, two, one)
    assert two.fact(wrong)["status"] == "forgotten"
    assert [clone.fact(right)["citations"] for clone in (one, two)] == before


def test_a_teammates_forgetting_hides_the_turn_that_was_shared_and_no_private_one(one, two):
    said = "The zebracorn vault opens weekly"
    say(one, f"{said}, as you know.")
    id = one.shared(said, "--cite", "chat.jsonl:1")
    in_turn(one, two)
    say(two, "I went to the zebracorn vault last Friday.", "own.jsonl")
    two.remember(said, "--cite", "own.jsonl:1")
    in_turn(two, one)
    one("forget", id)
    in_turn(one, two)
    assert one.texts("zebracorn") == []
    assert two.texts("zebracorn") == ["I went to the zebracorn vault last Friday."]


@pytest.mark.parametrize("forgetter_is_first", [True, False])
def test_forgetting_outweighs_an_edit(one, two, forgetter_is_first):
    id = one.shared("Retries are five")
    in_turn(one, two)
    one("forget", id)
    two.remember("Retries are five", "--kind", "rule")
    in_turn(*((one, two, one) if forgetter_is_first else (two, one, two)))
    assert one.fact(id)["status"] == two.fact(id)["status"] == "forgotten"


def test_an_erasure_rewrites_the_branch_and_reaches_teammates(team, one, two):
    one.write("notes.md", NOTES)
    old = one.shared("The vault is closed")
    id = one.shared("The zebracorn vault opens weekly", "--cite", "notes.md:3", "--replaces", old)
    one.put("ferry", "Nine.\n")
    in_turn(one, two)
    dropped = one.git("hash-object", "-w", one.write("dropped", "A dropped stash.")).stdout.strip()

    reply = one("erase", id, "--yes")
    assert reply["complete"]
    assert "memory branch" in reply["cleared"]
    assert "--rewrite" in {each["path"]: each["what"] for each in reply["copies"]}["origin/memory"]
    assert not holds(one)
    one.git("cat-file", "-e", dropped)
    assert "pages/concepts/ferry.md" in files_on_branch(one.root)

    assert "--rewrite" in one.sync()["warnings"][0]
    assert f"facts/{id}.md" not in files_on_branch(team.remote)
    assert two.sync()["received"][0] == {"type": "fact", "id": id, "event": "erased"}
    assert (holds(one), holds(two), two.statements()) == (False, False, [])
    assert b"zebracorn" in git(team.remote, "log", "-p", "memory")

    one.sync("--rewrite")
    two.put("ferry", "Ten.\n")
    assert "warnings" not in in_turn(two, one)
    assert b"zebracorn" not in git(team.remote, "log", "-p", "memory")
    assert one.pages() == two.pages()
    for clone in (one, two):
        clone.git("fsck", "--strict")


def test_a_tombstone_holds_only_a_time_and_ids_that_no_guess_can_be_checked_against(team):
    tombstones = []
    for clone in map(team.join, ("one", "two")):
        clone.put("zebracorn", "1234\n")
        clone("publish")
        clone("erase", "zebracorn", "--yes")
        assert not holds(clone)
        [name] = set(files_on_branch(clone.root)) - {"FORMAT", "README.md"}
        lines = clone.git("show", f"memory:{name}").stdout.splitlines()[1:-1]
        tombstones.append(dict(line.split(": ") for line in lines))
    assert list(tombstones[0]) == ["revision", "created_at", "revisions"]
    assert tombstones[0]["revisions"] != tombstones[1]["revisions"]


def test_an_erased_string_leaves_the_rest_of_a_page_even_from_an_old_version(team, one, two):
    one.put("vault", NOTES)
    one.put("ferry", "The zebracorn ferry.\n")
    one.put("other", "Untouched.\n")
    in_turn(one, two)
    one.put("ferry", "The plain ferry.\n")
    in_turn(one, two)
    one("erase", "--text", "zebracorn", "--yes")
    reply = in_turn(one, two)
    assert [each["event"] for each in reply["received"]] == ["erased", "erased", "added", "added"]
    assert one.pages() == two.pages()
    assert "The (erased) vault opens" in two.pages()["vault"]
    assert not holds(two)


def test_a_stale_clone_or_remote_does_not_bring_it_back(team, one, two):
    spare = team.new_remote("spare.git")
    id = one.shared("The zebracorn vault opens weekly")
    in_turn(one, two)
    two.remember("The zebracorn vault opens weekly", "--kind", "rule")
    two.sync(spare)
    one("erase", id, "--yes")
    assert one.sync(spare)["received"] == []
    two.sync()
    two.sync(spare)
    assert (one.statements(), two.statements(), holds(one), holds(two)) == ([], [], False, False)


def test_a_teammates_erasure_has_no_say_over_this_stores_own_sources(one, two):
    two.add("notes.md", NOTES)
    one.write("notes.md", NOTES)
    id = one.shared("The zebracorn vault opens weekly", "--cite", "notes.md:3")
    one("share", "notes.md")
    in_turn(one, two)
    one("erase", "notes.md", "--yes")
    in_turn(one, two)
    assert two.code("fact", "show", id) == "fact_not_found"
    assert "opens on Fridays" in two.texts("zebracorn")[0]
    two.remember("The zebracorn vault opens weekly")


@pytest.mark.parametrize("way_out", [("page", "remove", "vault"), ("share", "vault")])
def test_an_edit_that_the_eraser_never_saw_is_neither_lost_nor_sent(team, one, two, way_out):
    one.put("vault", NOTES)
    in_turn(one, two)
    two.put("vault", NOTES + "Bring boots.\n")
    one("erase", "vault", "--yes")
    assert "has changed since" in in_turn(one, two)["kept_back"][0]["reason"]
    assert "Bring boots." in two.pages()["vault"]
    assert b"boots" not in every_object(team.remote)
    two(*way_out)
    assert two.sync()["kept_back"] == []
    assert holds(two) == (b"boots" in every_object(team.remote)) == (way_out[0] == "share")


def test_erasures_need_not_be_followed(one, two):
    id = one.shared("The zebracorn vault opens weekly")
    in_turn(one, two)
    two("config", "set", "sharing.follow_erasures", "false")
    one("erase", id, "--yes")
    assert in_turn(one, two)["kept_back"][0]["id"] == id
    assert two.fact(id)["status"] == "active"
    two("erase", id, "--yes")
    assert (two.sync()["kept_back"], holds(two)) == ([], False)


def test_an_erasure_reaches_what_waits_for_review(one, two):
    two("config", "set", "admission.mode", "review")
    one.write("notes.md", NOTES)
    id = one.shared("The zebracorn vault opens weekly", "--cite", "notes.md:3")
    one.put("zebracorn", NOTES)
    in_turn(one, two)
    one("erase", id, "--yes")
    one("erase", "zebracorn", "--yes")
    in_turn(one, two)
    assert (two.inbox(), holds(two)) == ([], False)


def test_a_branch_that_is_checked_out_leaves_the_erasure_unfinished(one):
    id = one.shared("The zebracorn vault opens weekly")
    one("publish")
    one.git("worktree", "add", "../reading", "memory")
    assert one.run("erase", id, "--yes").status == 1
    one.git("worktree", "remove", "../reading")
    assert one("erasure", "finish")["complete"]
    assert not holds(one)
