"""`rename`, `delete`, `extract`, `inline` and `attach`."""

import pytest

from kenning.mirrors import swapping

LINKS = (
    "[[ferry#Times|times]] [[Ferry.md]] ![[ferry]] [a](ferry.md#x 'title') [b](<./ferry>) [c][d]"
    " `[[ferry]]` [e](https://example.org/ferry.md) [[boat]]\n\n[d]: /ferry.md\n"
)


def test_rename_keeps_each_link_as_it_was_spelled(notes):
    own = "---\naliases: [boat]\n---\n![m](map.png) [i](index.md) [o](../README.md) [[#Fares]]\n"
    files = notes.adopt({"index.md": LINKS, "ferry.md": own}).files()
    assert notes.keys("rename", "ferry", "sea/My Ship", "--dry-run") == [
        "sea/My Ship",
        "index",
        "ferry",
    ]
    assert notes.files() == files
    notes("rename", "ferry", "sea/My Ship")
    assert notes.read("index") == (
        "[[sea/My Ship#Times|times]] [[sea/My Ship.md]] ![[sea/My Ship]]"
        " [a](sea/My%20Ship.md#x 'title') [b](<./sea/My Ship>) [c][d]"
        " `[[ferry]]` [e](https://example.org/ferry.md) [[boat]]\n\n[d]: /sea/My%20Ship.md\n"
    )
    assert "![m](../map.png) [i](../index.md) [o](../../README.md) [[#Fares]]" in notes.read(
        "sea/My Ship"
    )
    assert notes.issues("--severity", "error") == []
    notes("rename", "sea/My Ship", "ferry")
    assert notes.files() == files
    assert not (notes.root / "sea").exists()


def test_rename_captures_no_link_and_can_spell_any_name(notes):
    notes.adopt({"index.md": "[[db]] [[x]]\n", "ops/db.md": "", "x.md": ""})
    assert notes.code("rename", "x", "Index") == "page_exists"
    notes("rename", "x", "db")
    assert notes.read("index") == "[[ops/db]] [[db]]\n"
    notes("rename", "db", "Q3 [draft] #2 & 50%")
    assert notes.keys("find", "--referenced-by", "index") == ["Q3 [draft] #2 & 50%", "ops/db"]


def test_delete_keeps_the_words_of_references(notes):
    index = "# I\n\n[[b]]\n\nSee [[b]], [[b|it]] and [*this*][d] now.\n\n[d]: b.md\n"
    notes.adopt({"index.md": index, "b.md": "b"})
    assert notes.run("delete", "--filter", "a: 1", "--expect", "0").out == "No documents matched\n"
    assert notes.refusal("delete", "b", "--strict")["code"] == "guard_required"
    notes("delete", "b")
    assert notes.files() == {"index.md": b"# I\n\nSee b, it and *this* now.\n\n"}


def test_extract_and_inline_are_opposites(notes):
    text = "# Ops\n\nintro\n\n## Stores\n\n[DB](db) and [x][w]\n\n"
    text += "### Disks\n\nfull\n\n## Other\n\n[w]: https://example.org\n"
    notes.adopt({"ops/a.md": text, "ops/db.md": "", "ops/stores.md": ""})
    assert notes.run("extract", "ops/a", "--list").out == "1: Ops\n2: Stores\n3: Disks\n4: Other\n"
    assert notes.code("extract", "ops/a", "--block", "1") == "invalid_input"
    assert "Disks" in notes.error("extract", "ops/a", "--section", "s")["message"]
    assert notes.keys("extract", "ops/a", "--section", "stor") == ["ops/stores-1", "ops/a"]
    assert (
        notes.read("ops/stores-1")
        == "# Stores\n\n[DB](db) and [x][w]\n\n## Disks\n\nfull\n\n[w]: https://example.org\n"
    )
    assert notes.read("ops/a").startswith("# Ops\n\nintro\n\n[Stores](stores-1)\n\n## Other")
    notes("inline", "ops/a", "--reference", "STORES")
    assert notes.read("ops/a") == text
    assert "ops/stores-1.md" not in notes.files()


def test_inline_as_a_quote_rebases_links(notes):
    notes.adopt(
        {"a.md": "# A\n\n[B](x/b)\n\nend\n", "x/b.md": "# B\n\nsee [c](c.md)\n", "x/c.md": ""}
    )
    notes("inline", "a", "--block", "1", "--as-quote", "--keep-target")
    assert notes.read("a") == "# A\n\n> # B\n>\n> see [c](x/c.md)\n\nend\n"
    assert "x/b.md" in notes.files()


def test_inline_keeps_namesake_definitions_apart(notes):
    text = "see[^1] [w]\n\n[^1]: {0}\n\n[w]: https://example.org/{0}\n"
    notes.adopt({"a.md": "[[b]]\n\n" + text.format("a"), "b.md": text.format("b")})
    notes("inline", "a", "--block", "1")
    assert notes.read("a").startswith(
        "see[^1-2] [w][w-2]\n\n[^1-2]: b\n\n[w-2]: https://example.org/b"
    )


def test_attach_makes_its_target_and_is_idempotent(notes):
    config = '[actions.in]\ntype = "attach"\ntitle = "In"\nkey_template = "box/in"\n'
    config += 'document_template = "# In\\n\\n{{content}}\\n\\n## Old"\n'
    notes.adopt({".iwe/config.toml": config, "a.md": "# A [1]\n", "b.md": "# B\n"})
    assert notes.run("attach", "--list").out == "in\tIn\tbox/in\n"
    for key in "aba":
        notes("attach", "-k", key, "--to", "in")
    assert notes.read("box/in") == "# In\n\n[A \\[1\\]](../a)\n\n[B](../b)\n\n## Old\n"
    assert notes.code("attach", "-k", "a", "--to", "nope") == "action_not_found"


@pytest.mark.parametrize("written", [0, 3, 9])
def test_a_refactoring_that_is_cut_short_is_finished_and_undone_whole(notes, monkeypatch, written):
    files = notes.adopt(
        {"a.md": "a\n"} | {f"{number}.md": "see [[a]]\n" for number in range(10)}
    ).files()
    steps = iter(range(written))

    def replace_or_die(path, *rest, real=swapping.replace_expected):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return real(path, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(swapping, "replace_expected", replace_or_die)
        notes.run("rename", "a", "b")
    assert len(notes.keys("find", "--references", "b")) == 10
    assert notes.files() == {"b.md": b"a\n"} | {
        f"{number}.md": b"see [[b]]\n" for number in range(10)
    }
    notes("undo")
    assert notes.files() == files


def test_rename_follows_links_in_properties(notes):
    home = "---\nup: \"[[ferry|boat]]\" # keep\nsee:\n  - '[[ferry#Fares]]'\n  - '[[dock]]'\n---\n"
    files = notes.adopt({"home.md": home, "ferry.md": "", "dock.md": ""}).files()
    notes("rename", "ferry", "Café's")
    assert notes.read("home") == home.replace("ferry|", "Café's|").replace("ferry#", "Café''s#")
    notes("rename", "Café's", "liner")
    assert notes.read("home") == home.replace("ferry", "liner")
    notes("rename", "liner", "ferry")
    assert notes.files() == files


def test_a_moved_page_keeps_the_files_that_its_html_names(notes):
    page = '<p>\n<img src="map.png">\n</p>\n\n<a href="b.md#x">b</a> <img src="built.png">'
    notes.adopt({"a.md": page + ' `<img src="map.png">`', "b.md": "", "map.png": ""})
    notes("rename", "a", "sub/a")
    moved = page.replace('"map', '"../map').replace('"b.md', '"../b.md')
    assert notes.read("sub/a") == moved + ' `<img src="map.png">`'


def test_a_link_to_a_folder_is_not_rewritten_for_a_page_of_that_name(notes):
    notes.adopt({"a.md": "The [code](src/api).\n", "docs/api.md": "", "src/api/main.py": ""})
    notes("rename", "a", "sub/a")
    notes("rename", "docs/api", "docs/web/api")
    notes("delete", "docs/web/api")
    assert notes.read("sub/a") == "The [code](../src/api).\n"


def test_rename_leaves_a_definition_in_a_code_block(notes):
    index = "```\n[d]: example.md\n```\n\nSee [it][D].\n\n[d]: ferry.md\n"
    notes.adopt({"index.md": index, "ferry.md": ""})
    notes("rename", "ferry", "liner")
    assert notes.read("index") == index.replace("ferry", "liner")


def test_rename_follows_links_that_nothing_shows(notes):
    unused = "Text.\n\n[f]: ferry.md#times 'Times'\n[g]: <ferry.md>\n[w]: https://example.org/x\n"
    pages = {"a.md": unused, "b.md": '<a href="ferry.md">Go</a>\n', "c.md": "- x\n\n[f]: ferry\n"}
    others = {"d.md": "    [f]: ferry.md\n\n[^1]: ferry\n", "logo.png": ""}
    notes.adopt(pages | others | {"ferry.md": "[up]: a.md\n[logo]: logo.png\n"})
    notes("rename", "ferry", "sea/liner")
    moved = {name: text.replace("ferry", "sea/liner") for name, text in pages.items()}
    moved["sea/liner.md"] = "[up]: ../a.md\n[logo]: ../logo.png\n"
    assert notes.files() == {name: text.encode() for name, text in (moved | others).items()}


def test_links_follow_a_section_out_and_back_in(notes):
    ferry = "# Ferry\n\nSee [below](#sailing-times).\n\n## Sailing times\n\nHourly. ^rate\n"
    home = "See [[ferry#Sailing times|t]], [[ferry#^rate]], [f](ferry.md#ferry) and [[ferry#No]].\n"
    files = notes.adopt({"ferry.md": ferry, "home.md": home}).files()
    notes("extract", "ferry", "--section", "times")
    assert "See [below](sailing-times#sailing-times)." in notes.read("ferry").replace(".md", "")
    assert notes.read("home") == home.replace("ferry#S", "sailing-times#S").replace(
        "ferry#^", "sailing-times#^"
    )
    notes("inline", "ferry", "--block", "1")
    assert notes.files() == files


def test_an_extract_takes_what_it_needs_from_a_note_without_a_title(notes):
    note = "## One\n\n[[#Two]] x[^1]\n\n## Two\n\n[^1]: See [r].\n\n[r]: https://example.org\n"
    notes.adopt({"note.md": note})
    notes("extract", "note", "--section", "one")
    assert notes.read("one") == (
        "# One\n\n[[note#Two]] x[^1]\n\n[^1]: See [r].\n\n[r]: https://example.org\n"
    )


def test_an_embed_of_a_part_stands_for_that_part(notes):
    ferry = "# Ferry\n\n- Blue ^hull\n\n## Times\n\nHourly.\n\n## Fares\n\nFree.\n"
    home = "# Home\n\n![[ferry#^hull]]\n\n![[ferry#Gone]]\n\n![[ferry#Times]]\n"
    notes.adopt({"home.md": home, "ferry.md": ferry})
    inlined = home.replace("![[ferry#Times]]", "## Times\n\nHourly.")
    assert notes.run("squash", "home").out == inlined.replace("![[ferry#^hull]]", "Blue ^hull")
    assert notes.code("inline", "home", "--block", "2") == "block_not_found"
    notes("inline", "home", "--block", "3")
    assert (notes.read("home"), notes.read("ferry")) == (inlined, ferry)


def test_inline_warns_of_front_matter_that_will_not_parse(notes):
    notes.adopt({"a.md": "[[b]]\n", "b.md": "---\ntitle: Cache: why\n---\nText.\n"})
    assert "fields of b (which won't parse)" in notes.run("inline", "a", "--block", "1").err
