"""`create`, `new` and `update`: exact edits, guards and warnings."""

import pytest

BODY = "# T\n\nintro\n\n## Goals\n\n* one\n* two\n  * deep\n\n"
BODY += "### Q3\n\nship\nit\n\n## End\n\n> a\n>\n> b\n"


@pytest.mark.parametrize(
    ("flag", "argument", "old", "new"),
    [
        ("--append", "{$header: Goals, content: x}", "it\n", "it\n\nx\n"),
        ("--append", "{$item: one, content: '- x'}", "* one\n", "* one\n  - x\n"),
        ("--append", '{$quote: {}, content: "x\\ny"}', "> b\n", "> b\n>\n> x\n> y\n"),
        ("--insert-after", "{$item: two, content: '1. x'}", "deep\n", "deep\n* x\n"),
        ("--insert-after", "{$header: End, content: '# x'}", "End\n", "End\n\n### x\n"),
        ("--insert-after", "{$section: Goals, content: '# x'}", "## End", "## x\n\n## End"),
        ("--insert-before", "{$item: deep, content: '- x'}", "  * deep", "  * x\n  * deep"),
        ("--replace", "{$header: Goals, content: '# Aims'}", "## Goals", "## Aims"),
        ("--replace", "{$section: Q3, content: x}", "### Q3\n\nship\nit", "x"),
        ("--replace-text", "{$text: ship, from: ship it, to: wait}", "ship\nit", "wait"),
        ("--replace-text", "{$item: two, to: 2}", "two", "2"),
        ("--delete", "{$header: Goals}", "## Goals\n\n", ""),
        ("--delete", "{$within: Q3}", "ship\nit\n\n", ""),
        ("--delete", "{$item: two}", "* two\n  * deep\n", ""),
        ("--delete", "{$item: deep}", "  * deep\n", ""),
        ("--delete", "{$paragraph: a}", "> a\n>\n", ""),
        (
            "--delete",
            "{$list: {}, $nor: [{$text: two}], $within: {$list: {}}}",
            "* one\n* two\n  * deep",
            "* two",
        ),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_block_edit_touches_only_its_target(notes, flag, argument, old, new, newline):
    notes.adopt({"a.md": BODY.replace("\n", newline)})("update", "-k", "a", flag, argument)
    assert notes.read("a") == BODY.replace(old, new).replace("\n", newline)


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--append", "{$paragraph: intro, content: x}"], "block_edit_refused"),
        (["--insert-after", "{$item: one, content: x}"], "block_edit_refused"),
        (["--replace-text", "{$text: intro, from: Intro, to: x}"], "block_edit_refused"),
        (
            ["--delete", "{$section: Goals}", "--replace-text", "{$item: one, to: x}"],
            "block_edit_refused",
        ),
        (["--insert-before", "{$paragraph: intro, content: '```'}"], "block_edit_refused"),
        (["--delete", "{$item: {}, expect: 1}"], "expect_failed"),
        (["--set", "a=1", "--expect", "{min: 2}", "--dry-run"], "expect_failed"),
        (["-c", "x", "--expect", "0"], "expect_failed"),
        (["-c", "x", "--strict"], "guard_required"),
        (["--delete", "{$item: one}", "--expect", "1", "--strict"], "guard_required"),
        (["--set", "a=1", "--unset", "a.b"], "invalid_query"),
    ],
)
def test_a_refused_edit_writes_nothing(notes, flags, code):
    assert notes.adopt({"a.md": BODY}).refusal("update", "-k", "a", *flags)["code"] == code


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_field_edit_keeps_the_rest_of_the_file(notes, encoding):
    text = "---\r\nv: 1.10 # keep\r\ntags:\r\n  - ops\r\n---\r\nhéron is here\r\n"
    notes.adopt({"a.md": text.encode(encoding)})
    notes("update", "--filter", "tags: ops", "--set", "by.name=a: b", "--unset", "tags")
    edited = text.replace("tags:\r\n  - ops", 'by:\r\n  name: "a: b"')
    assert notes.files() == {"a.md": edited.encode(encoding)}


def test_broken_front_matter_refuses_a_field_edit_for_all(notes):
    files = notes.adopt({"a.md": "x\n", "b.md": "---\ntitle: Cache: why\n---\nx\n"}).files()
    assert "b.md, line 2" in notes.error("update", "--filter", "{}", "--set", "a=1")["message"]
    assert notes.files() == files


def test_a_new_body_keeps_the_front_matter_and_never_drops_an_unseen_edit(notes):
    notes.adopt({"a.md": "---\nk: v\n---\n\nold\n"})
    assert notes.run("update", "-k", "a", "-c", "-", stdin="- new").out == "Updated 'a'\n"
    assert notes.read("a") == "---\nk: v\n---\n\n- new\n"
    assert notes.run("update", "-k", "a", "-c", "- new").out == "'a' unchanged\n"
    [read] = notes("retrieve", "-k", "a")["documents"]
    notes.write("a.md", notes.read("a") + "typed\n")
    assert notes.code("update", "-k", "a", "-c", "mine") == "entity_conflict"
    for command in (("update", "-k", "a", "--set", "k=w"), ("delete", "a"), ("rename", "a", "b")):
        assert notes.code(*command, "--if-version", read["version"]) == "entity_conflict"


def test_templates(notes):
    config = """
        [templates.log]
        key_template = "logs/{{slug}}"
        document_template = "# {{title}}\\n{% for x in items %}\\n- {{x}}{% endfor %}"
        [templates.sly]
        document_template = "{{ title.__class__.__mro__[1].__subclasses__() }}"
    """
    notes.adopt({".iwe/config.toml": config})
    create = ("create", "-t", "log", "--var", "title=A {{b}}!", "--vars-yaml", "items: [1.10]")
    assert notes.run(*create, "--set", "a.b=1").out == f"{notes.root}/logs/a-b.md\n"
    assert notes.read("logs/a-b") == "---\na:\n  b: 1\n---\n# A {{b}}!\n\n- 1.10\n"
    assert notes(*create)["key"] == "logs/a-b-1"
    assert notes.run(*create, "-i", "skip").out == ""
    assert notes.code("new", "x", "-t", "sly") == "invalid_template"
    assert notes.code("new", "x", "-k", "logs/a-b") == "page_exists"
    assert [notes("new", each)["key"] for each in ("部署", "回滚", "🦉", "+")] == [
        "部署",
        "回滚",
        "🦉",
        "+",
    ]


def test_a_key_cannot_reach_outside_or_replace_another_file(notes, tmp_path):
    notes.adopt({"binary.md": b"\0\1\2", ".gitignore": "build/\n", "build/x.md": "x"})
    (notes.root / "out").symlink_to(tmp_path)
    for key in ("../x", "/tmp/x", "out/x", ".hidden/x", "binary", "build/y"):
        assert notes.code("create", key, "-c", "x") in (
            "invalid_slug",
            "project_root_escape",
            "page_exists",
        )
    assert not (tmp_path / "x.md").exists()


@pytest.mark.parametrize(
    "interface",
    [("create", "b", "-c", "-"), ("create", "b", "--dry-run"), ("page", "put", "b", "--file", "-")],
)
def test_a_write_warns_of_what_it_makes(notes, interface):
    text = " ".join(f"word{number}" for number in range(60))
    notes.adopt({"a.md": text})
    warnings = notes(*interface, stdin=f"{text} [[ghost]]")["warnings"]
    assert [each.partition(":")[0] for each in warnings] == [
        "similar page",
        "dangling link",
        "orphan",
    ]
    assert ("b.md" in notes.files()) == ("--dry-run" not in interface)


def test_unlinking_warns_of_the_new_orphan_only(notes):
    notes.adopt({"a.md": "[[b]]\n\n[[c]] [[ghost]]\n", "b.md": "b", "c.md": "c"})
    assert notes("update", "-k", "a", "--delete", "$ref: {}")["warnings"] == [
        "orphan: no page links to b"
    ]


def test_tasks_are_found_and_ticked(notes):
    notes.adopt({"a.md": "- [ ] ship\n- [X] pack\n- plain\n", "b.md": "- [x] rest\n"})
    assert notes.keys("find", "--filter", "$content: {$task: open}") == ["a"]
    notes("update", "-k", "a", "--delete", "$task: done")
    notes("update", "-k", "a", "--replace-text", "{$task: {}, from: '[ ]', to: '[x]', expect: 1}")
    assert notes.read("a") == "- [x] ship\n- plain\n"
    assert notes.refusal("find", "--blocks", "$task: soon")["code"] == "invalid_query"


def test_one_of_twin_blocks_can_be_edited(notes):
    notes.adopt({"a.md": "same\n\nsame\n\nsame\n"})
    notes("update", "-k", "a", "--replace", "{$paragraph: same, nth: 2, content: x, expect: 1}")
    assert notes.read("a") == "same\n\nx\n\nsame\n"
    assert notes.refusal("update", "-k", "a", "--delete", "nth: 0")["code"] == "invalid_query"


def test_a_cell_is_edited_and_the_table_keeps_its_shape(notes):
    table = "| job   | state |\n|---|---|\n| build | open |\n| ship  | open |\n"
    notes.adopt({"a.md": table})
    for payload in ("from: open, to: done", "from: ship, to: a | b", "to: x"):
        error = notes.refusal("update", "-k", "a", "--replace-text", f"$table: {{}}, {payload}")
        assert error["code"] == "block_edit_refused"
    notes("update", "-k", "a", "--replace-text", "$table: {}, from: ship | open, to: ship  | done")
    assert notes.read("a") == table.replace("ship  | open", "ship  | done")


def test_a_dot_in_a_field_name_can_be_escaped(notes):
    notes.adopt({"a.md": "---\nog.title: x\n---\n"})
    notes("update", "--filter", r"og\.title: x", "--set", r"og\.title=z")
    assert notes.read("a") == "---\nog.title: z\n---\n"
    assert notes.run("find", "--project", r"t=og\.title").out.endswith("t: z\n")


@pytest.mark.parametrize("page", ['+++\ntitle = "A"\n+++\nText.\n', "---\rtitle: A\r---\rText.\n"])
def test_no_second_block_is_put_above_front_matter_that_is_not_read(notes, page):
    notes.adopt({"a.md": page})
    assert notes.code("update", "-k", "a", "--set", "draft=true") == "invalid_front_matter"


def test_a_write_warns_of_an_ambiguous_link_once(notes):
    notes.adopt({"x/db.md": "# X\n", "y/db.md": "# Y\n"})
    assert "may be x/db or y/db" in notes.run("create", "a", "-c", "See [[db]].").err
    assert "ambiguous" not in notes.run("update", "-k", "a", "--set", "n=1").err


def test_skipping_a_page_that_exists_leaves_it(notes):
    notes.adopt({"a.md": "# A\n"})
    assert notes.run("create", "a", "-c", "# B", "--if-exists", "skip").status == 0
    assert notes.read("a") == "# A\n"
