"""Sync merges two edits of a page, and only those that overlap are a conflict."""

import pytest

from tests.support.team import every_object, in_turn

pytestmark = pytest.mark.usefixtures("index_on_demand")

FERRY = "# Ferry\n\n## Times\n\nNine.\n\n## Fares\n\nTwo euros.\n\n## Dogs\n\nWelcome.\n"


def edit(clone, old, new):
    file = clone.page_file("concepts/ferry")
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def text(*clones):
    [same] = {clone.pages()["ferry"].partition("# Ferry")[2] for clone in clones}
    return [line for line in same.splitlines() if line and not line.startswith("#")]


@pytest.fixture
def pair(team):
    one, two = team.join("one"), team.join("two")
    one.put("ferry", FERRY)
    in_turn(one, two)
    return one, two


@pytest.mark.parametrize("mode", ["plain", "published", "review"])
def test_edits_of_different_sections_are_merged(pair, mode):
    one, two = pair
    edit(one, "Nine", "Ten")
    edit(two, "Two", "Three")
    if mode == "published":
        two("publish")
    if mode == "review":
        two.person("config", "set", "admission.mode", "review")
        two.person("inbox", "accept", *in_turn(one, two)["waiting"])
    in_turn(one, two, one)
    assert text(one, two) == ["Ten.", "Three euros.", "Welcome."]
    assert (one.inbox(), two.inbox(), two.sync()["sent"]) == ([], [], [])


def test_accepting_a_conflict_keeps_the_teammates_other_edits(pair):
    one, two = pair
    edit(one, "Nine", "Ten")
    edit(one, "Two", "Three")
    edit(two, "Nine", "Eleven")
    edit(two, "Welcome", "On a lead")
    [conflict] = in_turn(one, two)["conflicts"]
    one.sync()
    assert text(one, two) == ["Ten.", "Three euros.", "On a lead."]
    edit(one, "Three", "Four")
    in_turn(one, two)

    diff = two("inbox", "show", conflict)["diff"].splitlines()[2:]
    assert [line for line in diff if line[0] in "+-"] == ["-Ten.", "+Eleven."]
    two("inbox", "accept", conflict)
    in_turn(two, one)
    assert text(one, two) == ["Eleven.", "Four euros.", "On a lead."]


def test_a_merge_that_was_never_pushed_doesnt_bring_back_what_was_reverted(team, pair):
    one, two = pair
    edit(one, "Nine", "Ten")
    edit(two, "Two", "Three")
    one.sync()
    two("publish")
    two.git("config", "remote.origin.pushurl", str(team.folder / "nowhere.git"))
    two.run("sync")
    assert text(two) == ["Ten.", "Three euros.", "Welcome."]
    edit(one, "Ten", "Nine")
    two.git("config", "--unset", "remote.origin.pushurl")
    in_turn(one, two, one)
    assert text(one, two) == ["Nine.", "Three euros.", "Welcome."]


def test_erased_text_isnt_brought_back(team, pair):
    one, two = pair
    edit(one, "Nine", "Ten")
    edit(two, "Nine", "Eleven")
    [conflict] = in_turn(one, two)["conflicts"]
    two.person("erase", "--text", "Two euros", "--yes")
    two("inbox", "accept", conflict)
    two.sync("--rewrite")
    one.sync()
    assert text(one, two)[0] == "Eleven."
    assert b"Two euros" not in every_object(two.root)


def test_my_own_machines_merge_too(team):
    laptop, desktop = team.machines()
    laptop.put("ferry", FERRY)
    for machine in (laptop, desktop):
        machine.sync_mine()
    edit(laptop, "Nine", "Ten")
    edit(desktop, "Two", "Three")
    assert [machine.sync_mine()["conflicts"] for machine in (laptop, desktop, laptop)] == [[]] * 3
    assert text(laptop, desktop) == ["Ten.", "Three euros.", "Welcome."]


@pytest.mark.parametrize("since", ["2021-03-01T00:00:00.000Z", "2999-03-01T00:00:00.000Z"])
def test_an_accepted_conflict_keeps_its_valid_from(team, since):
    one, two = team.join("one"), team.join("two")
    id = one.shared("Retries are five")
    in_turn(one, two)
    one.remember("Retries are six", "--replaces", id, "--valid-from", "2022-01-01")
    two.remember("Retries are seven", "--replaces", id, "--valid-from", since)
    in_turn(one, two)
    [fact] = two("inbox", "accept", two.inbox()[0]["id"])["facts"]
    assert (fact["valid_from"], fact["status"]) == (since, "active")
    in_turn(two, one)
    assert one.fact(fact["id"])["valid_from"] == since


def files_of(clone):
    wiki = clone.in_tree / "wiki"
    files = (file for file in wiki.glob("*/*.md"))
    return {file.relative_to(wiki).as_posix(): file.read_text() for file in files}


@pytest.mark.parametrize("is_published", [False, True])
@pytest.mark.parametrize("renames_first", [False, True])
@pytest.mark.parametrize("way", ["rename", "by hand", "with an edit"])
def test_an_edit_follows_a_rename(pair, way, renames_first, is_published):
    one, two = pair
    key = "entities/ferry" if way == "with an edit" else "concepts/boat"
    if way == "with an edit":
        edit(one, "Nine", "Ten")
    if way == "by hand":
        one.page_file("concepts/ferry").rename(one.page_file(key))
    else:
        one("rename", "concepts/ferry", key)
    edit(two, "Two", "Three")
    first, second = pair if renames_first else pair[::-1]
    if is_published:
        second("publish")
    in_turn(first, second, first)

    assert files_of(one) == files_of(two)
    [(name, page)] = files_of(one).items()
    assert (name, "Three" in page, "Ten" in page) == (f"{key}.md", True, way == "with an edit")
    assert [(each.inbox(), each.sync()["pushed"]) for each in pair] == [([], False)] * 2


def test_an_edit_that_overlaps_one_of_a_renamed_page_is_a_conflict_there(pair):
    one, two = pair
    edit(one, "Nine", "Ten")
    edit(two, "Nine", "Eleven")
    edit(one, "Two", "Three")
    two("rename", "concepts/ferry", "concepts/boat")
    two("inbox", "accept", *in_turn(one, two)["conflicts"])
    in_turn(two, one)
    assert list(one.pages()) == ["boat"]
    assert "Eleven" in one.pages()["boat"] and "Three" in one.pages()["boat"]


def test_a_new_page_at_a_key_that_was_renamed_is_another_page(pair):
    one, two = pair
    one("rename", "concepts/ferry", "concepts/boat")
    in_turn(one, two)
    two.put("ferry", "Another.\n")
    in_turn(two, one)
    assert one.pages() == two.pages()
    assert "Nine" in one.pages()["boat"] and "Another" in one.pages()["ferry"]


def test_an_edit_stays_where_it_is_if_two_new_pages_would_fit(pair):
    one, two = pair
    one("rename", "concepts/ferry", "concepts/boat")
    one.page_file("concepts/ship").write_bytes(one.page_file("concepts/boat").read_bytes())
    edit(two, "Two", "Three")
    assert "stays because" in in_turn(one, two)["warnings"][0]
    one.sync()
    assert [key for key, page in one.pages().items() if "Three" in page] == ["ferry"]


def test_an_edit_doesnt_follow_to_another_page_of_the_same_name(pair):
    one, two = pair
    one.page_file("concepts/ferry").unlink()
    one.put("ferry", "A firm in Oslo.\n", "--kind", "entity")
    edit(two, "Two", "Three")
    in_turn(one, two, one)
    pages = files_of(one)
    assert (pages, two.inbox()) == (files_of(two), [])
    assert "Three" in pages["concepts/ferry.md"] and "Oslo" in pages["entities/ferry.md"]
