"""The query language, through `find`, `count`, `tree` and `query`."""

import json

import pytest

FILES = {
    "index.md": "# Home\n\n[Ops](ops)\n\nSee [[ghost]] and [DB](ops/db).\n",
    "ops.md": "---\nstatus: open\nrank: 3\ntags: [a, b]\nowner: {name: x}\n---\n"
    "# Ops\n\n## Stores\n\n[DB](ops/db)\n\n- one\n- two TODO\n  - deep\n\n> quoted\n",
    "ops/db.md": "---\nstatus: no\nrank: 3.0\nday: 2031-04-09\ntags: [1, 9]\ngone: null\n---\n"
    "# DB\n\nPostgres runs\nhere. <!-- checked -->\n\n"
    "## Risks\n\nDisks fill.\n\n```sh\ndf -h\n```\n",
    "loose.md": '---\nrank: "3"\n---\nNo title.\n',
}


@pytest.fixture
def notes(notes):
    return notes.adopt(FILES)


@pytest.mark.parametrize(
    ("filter", "keys"),
    [
        ("{}", "index loose ops ops/db"),
        ("status: no", "ops/db"),
        ("rank: 3", "ops ops/db"),
        ("rank: '3'", "loose"),
        ("status: open, tags: b", "ops"),
        ("tags: [a, b]", "ops"),
        ("owner.name: x", "ops"),
        ("owner: {name: x}", "ops"),
        ("status: {$ne: open}", "index loose ops/db"),
        ("status: {$in: [open, no]}", "ops ops/db"),
        ("gone: null", "ops/db"),
        ("tags: {$gt: 5}", "ops/db"),
        ("day: {$gte: 2031-01-01, $type: date}", "ops/db"),
        ("rank: {$not: {$lt: 4}}", "index loose"),
        ("gone: {$exists: true}", "ops/db"),
        ("tags: {$all: [b, a], $size: {$gte: 2}}", "ops"),
        ("$nor: [{rank: 3}, {$key: index}]", "loose"),
        ("$key: {$startsWith: ops/}", "ops/db"),
        ("$includedBy: index", "ops"),
        ("$includedBy: {match: {$key: index}, maxDepth: 0}", "ops ops/db"),
        ("$includedBy: {match: {$key: index}, minDepth: 2, maxDepth: 2}", "ops/db"),
        ("$includedBy: {maxDepth: 1}", "ops ops/db"),
        ("$includedBy: {$size: 0}", "index loose"),
        ("$includes: {$size: 2, maxDepth: 0}", "index"),
        ("$references: {match: {status: no}}", "index"),
        ("$content: {$text: RUNS HERE}", "ops/db"),
        ("$content: {$text: checked}", ""),
        ("$content: {$comment: checked}", "ops/db"),
        ("$content: {$within: Risks, $code: {$matches: '^df'}}", "ops/db"),
        ("$content: {$header: {}, $contains: {$item: {$text: todo}}}", "ops"),
        ("$content: {$paragraph: {$references: ghost}}", "index"),
    ],
)
def test_filters(notes, filter, keys):
    assert sorted(notes.keys("find", "--filter", filter)) == keys.split()
    assert notes.run("count", "--filter", filter).out == f"{len(keys.split())}\n"


@pytest.mark.parametrize(
    ("flags", "keys"),
    [
        ("--roots", "index loose"),
        ("--included-by index:0 --not-in ops", "ops"),
        ("--in index --max-depth 2", "ops/db ops"),
        ("--refs-to ops/db", "ops index"),
        ("--lexical disk", "ops/db"),
        ("--fuzzy hme", "index"),
        ("--lexical postgres --fuzzy loos", "loose ops/db"),
        ("--sort rank:-1 --sort status:1 -l 3", "loose ops/db ops"),
    ],
)
def test_flags(notes, flags, keys):
    assert notes.keys("find", *flags.split()) == keys.split()


@pytest.mark.parametrize(
    ("flag", "source", "words"),
    [
        ("--filter", "$or: [{a: 1}, {b: {$gtt: 1}}]", "--filter.$or[1].b: unknown key '$gtt'"),
        ("--filter", "a: {$in: []}", "a list that isn't empty"),
        ("--filter", "a: [", "line "),
        ("--filter", "{a: 1, a: 2}", "given twice"),
        ("--filter", "$includes: {}", "expected a key"),
        ("--filter", "a: " + "[" * 200 + "]" * 200, "100 levels"),
        (
            "--filter",
            "{a: &a [x,x,x,x,x,x,x,x,x]"
            + "".join(
                f", {new}: &{new} [{f'*{old},' * 9}]"
                for old, new in zip("abcdefg", "bcdefgh", strict=True)
            )
            + "}",
            "aliases expand",
        ),
        ("--matches", "(?=a)", "regular expression"),
        ("--blocks", "$list: x", "no text of its own"),
        ("--project", "a=$nope", "$titleSlug"),
        ("--sort", "rank", "FIELD:1"),
    ],
)
def test_a_bad_query_names_the_place_and_the_form(notes, flag, source, words):
    assert words in notes.refusal("find", flag, source)["message"]


def test_a_pattern_that_would_run_away_elsewhere_just_answers(notes):
    notes.write("long.md", "a" * 5000 + "!\n")
    assert notes.keys("find", "--matches", "^(a+)+$") == []


def test_output_forms(notes):
    assert notes.run("find", "-k", "ops", "--matches", "TODO").out == (
        "- [Ops](ops) -> [DB](ops/db) <- [Home](index) · status: open · rank: 3 · tags: a, b"
        " · owner: {name: x}\nops › Stores › two TODO\n"
    )
    project = "{up: $includedBy, who: owner.name, nope: 1, items: {$content: {$item: {}}}}"
    assert json.loads(notes.run("find", "-k", "ops", "--project", project, "-f", "json").out) == [
        {
            "up": [{"key": "index", "title": "Home", "sectionPath": []}],
            "who": "x",
            "nope": None,
            "items": "- one\n- two TODO\n  - deep\n",
        }
    ]
    outline = notes.run("find", "-k", "ops", "--project", "{$header: {}}").out
    assert outline == "````markdown #ops\n# Ops\n\n## Stores\n````\n"


def test_text_sorts_as_people_expect_unless_binary(notes):
    for name in ("b10", "B9", "é", "a"):
        notes.write(f"s/{name}.md", f"---\nname: {name}\n---\n")
    flags = ("find", "--filter", "name: {$exists: true}", "--sort")
    assert notes.keys(*flags, "name:1") == ["s/a", "s/B9", "s/b10", "s/é"]
    assert notes.keys(*flags, "name:1:binary") == ["s/B9", "s/a", "s/b10", "s/é"]
    assert "binary" in notes.refusal(*flags, "name:1:binray")["message"]


def test_tree_and_squash_end_at_a_cycle(notes):
    notes("update", "-k", "ops/db", "--append", "{$header: Risks, content: '[Ops](../ops)'}")
    assert notes.keys("tree") == ["index", "\tops", "\t\tops/db", "\t\t\tops", "loose"]
    squashed = notes.run("squash", "index", "-d", "9").out
    assert "#### DB" in squashed
    assert squashed.count("[Ops](ops)") == 1


def test_an_operation_as_one_document(notes):
    found = notes("query", "find", "{search: {lexical: disks}, project: {k: $key}}")
    assert found["documents"] == [{"k": "ops/db"}]
    update = "{filter: {rank: 3}, sort: {status: -1}, limit: 1, update: {$set: {rank: 4}}%s}"
    assert notes.refusal("query", "update", update % "")["code"] == "guard_required"
    assert notes("query", "update", update % ", expect: 1")["changed"] == ["ops"]
    assert notes.memory.count(filter={"rank": {"$gt": 3}}).matched == 1
    assert "needs filter" in notes.refusal("query", "delete", "{expect: 1}")["message"]


def test_a_listed_link_is_an_inclusion_only_if_the_settings_say_so(notes):
    hub = "# Hub\n\n- [[a]]\n  1. [The *B*](b.md)\n- see [[c]]\n- [ ] [[d]]\n- [[e]] too\n"
    notes.adopt({"hub.md": hub} | {f"{name}.md": f"# {name}\n" for name in "abcde"})
    assert notes.keys("find", "--included-by", "hub") == []
    notes("config", "set", "markdown.list_inclusions", "true")
    assert sorted(notes.keys("find", "--included-by", "hub")) == ["a", "b"]
    assert sorted(notes.keys("find", "--referenced-by", "hub")) == ["c", "d", "e"]
    assert notes.keys("retrieve", "-k", "b", "--expand-included-by", "1") == ["b", "hub"]
