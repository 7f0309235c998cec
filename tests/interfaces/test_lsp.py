import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pygls.exceptions import JsonRpcException
from pygls.workspace import PositionCodec

from kenning.interfaces.lsp import open_stores
from kenning.interfaces.lsp.open_page import LineIndex
from kenning.interfaces.lsp.text_edits import text_edits
from tests.support.editor import Editor, edited, path_of, position_at

FERRY = "# Ferry\n\nIt sails daily.\n\n## Times\n\nAt nine.\n\n## Fares & fees\n\nTwo coins.\n"
PAGES = {
    "index.md": "# Home\n\n[Ferry](travel/ferry)\n\n🦉 部署\f see [[ferry#Times]] too.\n",
    "travel/ferry.md": FERRY,
    "travel/Q3 [draft] #2 & 50%.md": "# Quarter\n\nTake [the boat](ferry.md#times).\n",
}
EVERYTHING = {"start": {"line": 0, "character": 0}, "end": {"line": 999, "character": 0}}


@pytest.fixture(scope="module")
def editors_home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def running(editors_home):
    with Editor(editors_home) as editor:
        yield editor


@pytest.fixture(autouse=True)
def same_stores(request, home, editors_home, monkeypatch):
    """One server answers all the tests, so they keep their stores where it looks."""
    if "running" in request.fixturenames:
        monkeypatch.setenv("KENNING_HOME", str(editors_home / ".kenning"))


@pytest.fixture
def editor(running):
    yield running
    for path in list(running.buffers):
        running.close(path)


@pytest.fixture
def root(notes):
    return notes.adopt(PAGES).root


def refusal(request, *arguments, **named):
    with pytest.raises(JsonRpcException) as raised:
        request(*arguments, **named)
    return raised.value.message


def test_definition_finds_the_heading_whatever_stands_before_the_link(editor, root):
    found = editor.at("definition", root / "index.md", "[[f")
    assert (path_of(found.uri), found.range.start.line) == (root / "travel/ferry.md", 4)
    assert editor.at("definition", root / "index.md", "部署\f se") is None


def test_definition_opens_a_file_that_is_no_page(editor, notes, root):
    notes.write("src/my app.py", "")
    page = editor.open(root / "travel/ferry.md", "[code](../src/my%20app.py) [x](https://a.b/c)")
    assert path_of(editor.at("definition", page, "[co").uri) == root / "src/my app.py"
    assert editor.at("definition", page, "[x") is None


def test_backlinks_cover_each_link_in_files_of_any_name(editor, root):
    context = {"includeDeclaration": False}
    found = editor.at("references", root / "travel/ferry.md", "# Fe", context=context)
    assert [editor.covered(path_of(each.uri), each.range) for each in found] == [
        "[Ferry](travel/ferry)",
        "[[ferry#Times]]",
        "[the boat](ferry.md#times)",
    ]
    assert editor.at("references", root / "index.md", "[[f", context=context) == found


def test_a_buffer_outranks_the_disk_until_it_closes(editor, notes, root):
    ferry = editor.open(root / "travel/ferry.md", "# Hovercraft\n\n[[new]]\n")
    new = editor.open(root / "new.md", "---\naliases: [fresh]\n---\n# Never saved\n\n[[fresh]]")
    assert editor.at("hover", root / "index.md", "[Fe").contents.value.startswith("# Hovercraft")
    assert path_of(editor.at("definition", ferry, "[[n").uri) == new
    found = editor.at("references", new, "# N", context={"includeDeclaration": False})
    assert [path_of(each.uri) for each in found] == [new, ferry]
    editor.close(ferry)
    assert editor.at("hover", root / "index.md", "[Fe").contents.value == FERRY
    assert notes.files() == {name: text.encode() for name, text in PAGES.items()}


def test_saving_a_buffer_over_an_agents_edit_leaves_both_in_history(editor, notes, root):
    ferry = editor.open(root / "travel/ferry.md", "# Hovercraft\n")
    notes("update", "-k", "travel/ferry", "-c", "# Liner")
    notes.write("travel/ferry.md", editor.text(ferry))
    texts = "".join(each["text"] for each in notes("history", "travel/ferry")["versions"])
    assert ("Liner" in texts, "Hovercraft" in texts) == (True, True)


def test_an_ignored_file_doesnt_become_a_page_by_being_open(editor, notes, root):
    notes.write("node_modules/boat/README.md", "# Boat\n\n[[ferry]] [[gone]]\n")
    readme = editor.open(root / "node_modules/boat/README.md")
    editor.problems(readme)
    assert not editor.at("completion", editor.open(root / "index.md", "[Boat"), "[Boat").items
    editor.apply(editor.at("rename", root / "travel/ferry.md", "# F", newName="ship"))
    assert "[[ferry]]" in editor.text(readme)


def test_hover_shows_only_the_section_that_a_link_names(editor, root):
    assert editor.at("hover", root / "index.md", "[[f").contents.value == "## Times\n\nAt nine."


def test_hover_quotes_the_evidence_and_says_when_it_has_changed(editor, project):
    other = "# Logging\n\nLogs rotate weekly.\n\n"
    source = project.source("net.md", other + "# Retries\n\nA request is retried five times.\n")
    fact = project.remember("Five tries", "--cite", "net.md:7")["id"]
    body = f"Requests get retried five times.\n\nPenguins waddle.\n\nSee {fact}."
    project.put("retries", body, "--title", "Retries", "--source", source)
    page = next(project.in_tree.rglob("wiki/**/retries.md"))
    for words in ("Requests get", "sha256:", "fact_"):
        shown = editor.at("hover", page, words).contents.value
        assert "A request is retried five times." in shown and "unchanged" in shown
        assert "rotate" not in shown
    assert editor.at("hover", page, "Penguins") is None
    found = editor.at("definition", page, "fact_")
    assert (path_of(found.uri), found.range.start.line) == (project.root / "net.md", 6)
    editor.problems(page)
    project.write("net.md", other + "# Retries\n\nNever.\n")
    assert "have changed" in editor.at("hover", page, "fact_").contents.value
    editor.open(page)
    editor.problems(page, "changed_evidence")
    project("forget", fact)
    assert editor.at("hover", page, "fact_") is None
    assert "retried five times" in editor.at("hover", page, "Requests get").contents.value


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("🦉 [fer|", "🦉 [Ferry](travel/ferry)"),
        ("[fer|] after", "[Ferry](travel/ferry) after"),
        ("[[fry|]]", "[[travel/ferry]]"),
        ("see quar|", "see [Quarter](travel/Q3%20[draft]%20%232%20%26%2050%25)"),
        ("[boat](travel/f|)", "[boat](travel/ferry)"),
        ("[[ferry#fa|]]", "[[ferry#Fares & fees]]"),
        ("[x](travel/ferry.md#fa|)", "[x](travel/ferry.md#fares--fees)"),
        ("```\n[fer|\n```", None),
        ("[fer|](elsewhere)", None),
        ("[zzz|", None),
        ("[[fe|lly]] too", "[[travel/ferry]] too"),
        ("[[fe| and [[b]]", "[[travel/ferry]] and [[b]]"),
        ("[a](travel/f|og#times)", "[a](travel/ferry#times)"),
        ("[[ferry#Ti|des]]", "[[ferry#Times]]"),
        ("[fe|rry](elsewhere)", None),
        ("![fer|", None),
        ("![[fer|", "![[travel/ferry]]"),
        ("---\ntags: [fer|\n---\n", None),
        ("---\ntitle: fer|\n---\n", None),
        ('---\nup: "[[fer|"\n---\n', '---\nup: "[[travel/ferry]]"\n---\n'),
    ],
)
def test_completion(editor, root, typed, completed):
    text = typed.replace("|", "")
    page = editor.open(root / "index.md", text)
    items = editor.at("completion", page, typed.partition("|")[0]).items
    assert (edited(text, [items[0].text_edit]) if items else None) == completed


def test_completion_follows_other_writers_and_outside_edits(editor, notes, root):
    def offered():
        return [each.label for each in editor.at("completion", page, "[").items]

    page = editor.open(root / "index.md", "[")
    assert offered() == ["Ferry", "Quarter"]
    notes("delete", "travel/ferry")
    notes.write("a.md", "# Alpha\n")
    assert offered() == ["Alpha", "Quarter"]


def test_completion_puts_the_page_of_that_very_name_first(editor, notes, root):
    for name, title in (("log-10", "Alpha"), ("log-1", "Zulu"), ("backlog-1", "Aardvark")):
        notes.write(f"old/{name}.md", f"# {title}\n")
    editor.open(root / "old/log-10.md", "# Unsaved\n")
    items = editor.at("completion", editor.open(root / "index.md", "[[log-1"), "[[log-1").items
    assert [each.label for each in items] == ["Zulu", "Unsaved", "Aardvark"]


def test_rename_moves_the_page_and_keeps_unsaved_text(editor, notes, root):
    index = editor.open(root / "index.md", PAGES["index.md"] + "\nUnsaved [[ferry|boat]].\n")
    assert editor.at("prepareRename", index, "[Fe").placeholder == "travel/ferry"
    assert not editor.at("rename", index, "[Fe", newName="travel/ferry").document_changes
    editor.apply(editor.at("rename", index, "[Fe", newName="sea/the boat"))
    assert notes.read("sea/the boat") == FERRY
    assert notes.read("index") == (
        "# Home\n\n[Ferry](sea/the%20boat)\n\n🦉 部署\f see [[the boat#Times]] too.\n"
        "\nUnsaved [[the boat|boat]].\n"
    )
    assert notes.issues("--severity", "error") == []


@pytest.mark.parametrize(
    ("name", "cause"), [("../index", "already exists"), ("a?b", "allow ?"), ("../../x", "dot")]
)
def test_a_bad_name_is_refused_with_its_cause(editor, root, name, cause):
    assert cause in refusal(editor.at, "rename", root / "travel/ferry.md", "# F", newName=name)


def test_rename_edits_a_canvas_and_names_what_it_leaves(editor, root):
    (root / "a.canvas").write_text('{"nodes": [{"file": "travel/ferry.md"}]}')
    (root / "print.sh").write_text("lp travel/ferry.md")
    editor.apply(editor.at("rename", root / "index.md", "[Fe", newName="boat"))
    assert editor.text(root / "a.canvas") == '{"nodes": [{"file": "boat.md"}]}'
    assert "print.sh" in editor.messages[-1]


def test_links_follow_a_folder_that_the_editor_moves(editor, notes, root):
    editor.open(root / "index.md")
    move = {"oldUri": (root / "travel").as_uri(), "newUri": (root / "trips").as_uri()}
    editor.apply(editor.ask("workspace/willRenameFiles", files=[move]))
    assert editor.text(root / "index.md") == PAGES["index.md"].replace("travel", "trips")


def test_formatting_touches_only_what_differs(editor, root):
    text = "# 🦉\r\n\r\n* one\r\n* two\r\n\r\nKept.\r\n"
    page = editor.open(root / "index.md", text)
    edits = editor.about("formatting", page, options={"tabSize": 2, "insertSpaces": True})
    assert edited(text, edits) == text.replace("*", "-")
    assert {edit.range.start.line for edit in edits} <= {2, 3}


@given(*[st.text("ab🦉\r\n\f", max_size=20)] * 2)
def test_edits_turn_any_text_into_any_other(old, new):
    assert (
        edited(old, text_edits(LineIndex(old, PositionCodec()), LineIndex(new, PositionCodec())))
        == new
    )


def test_the_outline_needs_no_store(editor, bare):
    page = editor.open(bare.root / "loose.md", "---\na: 1\n---\n" + FERRY + "\n- a\n  - b\n")
    [title] = editor.about("documentSymbol", page)
    assert [title.name, *(each.name for each in title.children)] == [
        "Ferry",
        "Times",
        "Fares & fees",
    ]
    folds = [(each.start_line, each.end_line) for each in editor.about("foldingRange", page)]
    assert folds == [(0, 2), (3, 16), (7, 9), (11, 16), (15, 16)]
    assert editor.at("hover", page, "# F") is None
    assert list(bare.root.iterdir()) == []


def test_workspace_symbols_find_pages_by_name_and_by_words(editor, root):
    editor.open(root / "index.md")
    for query, title in (("qrtr", "Quarter"), ("coins", "Ferry")):
        assert [each.name for each in editor.ask("workspace/symbol", query=query)] == [title]
    assert len(editor.ask("workspace/symbol", query="")) == 3


def test_inlay_hints_name_parents_and_count_backlinks(editor, root):
    def hints(page):
        found = editor.about("inlayHint", page, range=EVERYTHING)
        return [(each.position.line, each.label) for each in found]

    assert hints(root / "travel/ferry.md") == [(0, "↖Home ‹2›")]
    assert hints(editor.open(root / "trip.md", "# Trip\n\n[[ferry]]\n")) == [(2, "↖Home")]


@pytest.mark.parametrize(
    ("title", "before", "after"),
    [
        ("Sort A-Z", "* x\n  - kept\n* B\n* a\n", "* a\n* B\n* x\n  - kept\n"),
        ("Sort Z-A", "> 3) a\n> 4) x\n", "> 3) x\n> 4) a\n"),
        ("Sort A-Z", "- z\n  - x\n  - a\n- b\n", "- z\n  - a\n  - x\n- b\n"),
        ("Change to ordered list", "- x\n  more\n\n- [ ] b\n", "1. x\n   more\n\n2. [ ] b\n"),
        ("Change to bullet list", "1. x\r\n2. b\r\n", "- x\r\n- b\r\n"),
        ("List to sections", "# T\n\n- x\n  - in\n- b\n", "# T\n\n## x\n\n- in\n\n## b\n"),
        (
            "Section to list",
            "# T\n\n## x\n\nSo.\n\n### y\n\n## z\n",
            "# T\n\n- x\n\n  So.\n\n  - y\n\n## z\n",
        ),
    ],
)
def test_list_actions(editor, root, title, before, after):
    page = editor.open(root / "list.md", before)
    editor.do(title, page, "x")
    assert editor.text(page) == after


def test_extract_and_inline_are_the_command_lines(editor, notes, root):
    page = editor.open(root / "travel/ferry.md", FERRY.replace("nine", "ten"))
    editor.do("Extract section", page, "## Times")
    assert notes.read("travel/times") == "# Times\n\nAt ten.\n"
    assert "[[times#Times]]" in notes.read("index")
    editor.do("Inline as a section", page, "[Times]")
    assert editor.text(page) == FERRY.replace("nine", "ten")
    assert not (root / "travel/times.md").exists()
    editor.do("Extract subsections", page, "# Ferry")
    assert editor.text(page).endswith("[Times](times)\n\n[Fares & fees](fares-fees)\n")


def test_link_create_attach_and_delete(editor, notes, root):
    notes.write(
        ".kenning/config.toml",
        '[actions.later]\ntype = "attach"\ntitle = "Later"\nkey_template = "later"\n',
    )
    page = editor.open(root / "travel/plan.md", "Book 🦉 the night train, and [[bus]].\n")
    editor.do("Link to a new page", page, "night train", selects=True)
    editor.do("Create the page travel/bus", page, "[[bus")
    editor.do("Later", page, "[[bus")
    assert notes.read("travel/night-train") == "# night train\n"
    assert notes.read("later") == "[bus](travel/bus)\n"
    assert list(editor.actions(page, "[[bus", only=["refactor"])) == ["Delete the page travel/bus"]
    editor.do("Delete the page travel/bus", page, "[[bus")
    assert editor.text(page) == "Book 🦉 the [night train](night-train), and bus.\n"
    assert not (root / "travel/bus.md").exists()


def test_an_action_is_refused_once_the_text_has_changed(editor, root):
    page = root / "travel/ferry.md"
    action = editor.actions(page, "## Times")["Extract section"]
    editor.open(page, "\n" + FERRY)
    assert "has changed" in refusal(editor.send, "codeAction/resolve", action)


def configure_command(notes, script):
    notes.write("tool.py", script)
    for name, value in {"run": sys.executable, "args": "['tool.py']", "shell": "false"}.items():
        notes("config", "set", f"commands.tool.{name}", value)
    notes.write(
        ".kenning/config.toml",
        "[actions.shout]\ntype = 'transform'\ntitle = 'Shout'\ncommand = 'tool'\n",
    )


def test_a_command_runs_only_when_chosen_and_gets_the_text_as_data(editor, notes, root):
    configure_command(
        notes,
        "import re, sys\nopen('ran', 'w')\n"
        "print(re.search('<update_here>(.*)</update_here>', sys.stdin.read())[1].upper())",
    )
    page = editor.open(root / "index.md", "# Home\n\nsay $(exit 1) {{ x }}\n\nKept.\n")
    assert editor.actions(page, "say")["Shout"].kind == "custom.shout"
    assert not (root / "ran").exists()
    editor.do("Shout", page, "say")
    assert editor.text(page) == "# Home\n\nSAY $(EXIT 1) {{ X }}\n\nKept.\n"


@pytest.mark.parametrize(("script", "cause"), [("exit('no key')", "no key"), ("", "nothing")])
def test_a_command_that_fails_leaves_the_text(editor, notes, root, script, cause):
    configure_command(notes, script)
    assert cause in refusal(editor.do, "Shout", root / "travel/ferry.md", "It sails")
    assert editor.text(root / "travel/ferry.md") == FERRY


def test_diagnostics_point_at_what_lint_and_schemas_find(editor, notes, root):
    notes.write(".kenning/config.toml", '[schemas.note]\nmatch = ["note"]\n')
    notes.write(
        ".kenning/schemas/note.yaml", "frontmatter:\n  properties:\n    rank: {type: integer}\n"
    )
    key = "AKIA" + "Q" * 16
    text = f"---\na: 1\nrank: high\n---\n🦉 [[ghost]] `[[code]]` [dir](travel) {key}\n"
    page = editor.open(root / "note.md", text)
    assert editor.problems(page, "dangling_link", "possible_secret", "schema_violation") == {
        "dangling_link": "[[ghost]]",
        "possible_secret": key,
        "schema_violation": "rank: high",
    }
    editor.open(page, "---\na: 1\ntitle: a: b\n---\n[[ghost]]\n")
    found = editor.problems(page, "dangling_link", "invalid_front_matter")
    assert found["invalid_front_matter"] == "title: a: b"
    notes.put("ghost", "Boo.")  # by another process, with no word from the editor
    editor.problems(page, "invalid_front_matter")
    notes.write("note.md", "")
    editor.close(page)
    editor.problems(page)


def test_bad_files_and_requests_leave_the_server_running(editor, notes, root):
    notes.write("binary.md", b"\x00\x01\x02")
    deep = editor.open(root / "deep.md", ">" * 5000 + " \ud83d")
    editor.problems(deep, "unreadable_file")
    assert "nested" in refusal(editor.about, "hover", deep, position={"line": 9, "character": 9})
    assert "don't fit" in refusal(editor.send_as_is, "textDocument/hover", {"textDocument": 7})
    assert "Not Found" in refusal(editor.send, "no/such", {})
    command = {"command": "kenning.transform", "arguments": [{"uri": 1}]}
    assert "no action" in refusal(editor.ask, "workspace/executeCommand", **command)
    for uri in ("untitled:1", "file:///c%3A/no%20such/a.md", (root / "absent.md").as_uri()):
        where = {"textDocument": {"uri": uri}, "position": {"line": 0, "character": 0}}
        assert editor.ask("textDocument/hover", **where) is None
    notes.write(".kenning/config.toml", "[broken")
    assert "config.toml" in refusal(editor.at, "completion", root / "index.md", "[")
    notes.write(".kenning/config.toml", "")
    assert editor.at("definition", root / "index.md", "[[f")


def test_a_request_doesnt_wait_for_another_writer(editor, notes, root):
    notes.write("unabsorbed.md", "# New\n")
    with closing(sqlite3.connect(notes.store / "kenning.db")) as database:
        database.execute("BEGIN IMMEDIATE")
        assert editor.at("definition", root / "index.md", "[[f")


def test_uris_with_drive_letters_name_one_file_however_they_are_spelled():
    spellings = ("file:///C:/My%20Notes/a.md", "file:///c%3A/My%20Notes/a.md")
    assert {open_stores.path_of(uri).replace("\\", "/") for uri in spellings} == {
        "c:/My Notes/a.md"
    }


def test_a_plain_editor_in_an_iwe_workspace_behind_a_link(home, bare, tmp_path):
    """It counts bytes, resolves nothing, and can't touch files."""
    for name, text in (PAGES | {".iwe/config.toml": ""}).items():
        bare.write(name, text)
    (link := tmp_path / "my link").symlink_to(bare.root)
    with Editor(home, {"general": {"positionEncodings": ["utf-8"]}}, link) as editor:
        text = PAGES["index.md"]
        start = position_at(text, text.index("[["), "utf-8")
        assert editor.about("hover", link / "index.md", position=start).range.start.character == 17
        found = editor.about("definition", link / "index.md", position=start)
        assert path_of(found.uri) == link / "travel/ferry.md"
        page = editor.open(link / "travel/ferry.md", FERRY + "\n- b\n- a\n")
        assert editor.about("documentSymbol", page)[1].container_name == "Ferry"
        assert "Extract section" not in editor.actions(page, "## Times")
        assert "rename files" in refusal(editor.at, "rename", page, "# F", newName="boat")
        editor.do("Sort A-Z", page, "- b")
        assert editor.text(page).endswith("- a\n- b\n")


NEOVIM = """
local command = { vim.env.PYTHON, "-m", "kenning", "lsp" }
local id = vim.lsp.start_client({ cmd = command, root_dir = vim.fn.getcwd() })
local function wait(condition) assert(vim.wait(60000, condition, 10)) end
vim.cmd("edit index.md")
vim.lsp.buf_attach_client(0, id)
vim.api.nvim_buf_set_lines(0, -1, -1, false, { "", "🦉 部署 [[ghost]]" })
local function errors() return vim.diagnostic.get(0, { severity = "ERROR" }) end
wait(function() return #errors() == 1 end)
local problem = errors()[1]
io.stdout:write(vim.fn.getline("$"):sub(problem.col + 1, problem.end_col), "\\n")
vim.fn.search("ferry#")
vim.lsp.buf.rename("travel/night boat")
wait(function() return vim.fn.filereadable("travel/night boat.md") == 1 end)
vim.cmd("silent wall")
vim.fn.search("boat#")
vim.lsp.buf.definition()
wait(function() return vim.fn.expand("%:t") ~= "index.md" end)
io.stdout:write(vim.fn.expand("%:t"), " ", vim.fn.getline("."), "\\n")
"""


def test_in_neovim(notes, root, home):
    if not shutil.which("nvim") and not os.environ.get("REQUIRE_PROGRAMS"):
        pytest.skip("needs Neovim")
    script = home / "steps.lua"
    script.write_text(NEOVIM, encoding="utf-8")
    done = subprocess.run(
        ["nvim", "--headless", "--clean", "-n", "-c", f"luafile {script}", "-c", "qall!"],
        cwd=root,
        env={"PATH": os.environ["PATH"], "HOME": str(home), "PYTHON": sys.executable},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=200,
    )
    assert done.stdout.splitlines() == ["[[ghost]]", "night boat.md ## Times"], done.stderr
    assert "🦉 部署\f see [[night boat#Times]] too." in notes.read("index")
    assert notes.issues("--severity", "error") == [("dangling_link", "index", "ghost")]
