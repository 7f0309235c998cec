"""What must hold of any edit to any Markdown."""

import itertools
import shutil

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kenning.markdown.blocks import parse_blocks
from kenning.markdown.editing import EditError, Editor
from kenning.markdown.fragments import as_items

_SNIPPETS = [
    "# W",
    "## W ##",
    "W\n---",
    "W *W*\nW  ",
    "- W\n- W\n  - W",
    "- - W",
    "1. W\n\n   W\n2. W",
    "* [ ] W",
    "- ```\n  W\n  ```",
    "> W\n>\n> - W",
    "~~~\nW [[a]]\n~~~",
    "    W",
    "<details>\nW\n</details>",
    "***",
    "| W | é |\n|---|---|\n| [[a\\|W]] | W |",
    "[W](a)",
    "[[x/b]]",
    "W [W](./x/b.md#f) [[A]] ![W](i.png)",
    "[W][r] W[^n]",
    "[r]: a.md",
    "[^n]: W",
    "-\tW",
    "  - W",
]


@st.composite
def markdown(draw):
    """Every word is different, so that a lost or repeated one shows."""
    parts = draw(
        st.lists(
            st.tuples(st.sampled_from(_SNIPPETS), st.sampled_from(["\n\n", "\n", "\n\n\n"])),
            min_size=1,
            max_size=7,
        )
    )
    numbers = itertools.count()
    text = "".join(
        f"w{next(numbers)}w" if each == "W" else each for each in "".join(map("".join, parts))
    )
    return text.removesuffix(draw(st.sampled_from(["", "\n"]))).replace(
        "\n", draw(st.sampled_from(["\n", "\r\n"]))
    )


def ink(text):
    return "".join(each for each in text if each not in " \t\r\n>")


@settings(max_examples=400, deadline=None)
@given(markdown(), st.data())
def test_an_edit_leaves_the_bytes_outside_its_target(text, data):
    document = parse_blocks(text)
    block = data.draw(st.sampled_from(list(document)))
    action = data.draw(st.sampled_from(["replace", "insert_before", "insert_after", "delete"]))
    new = as_items("- NEW", block, 0) if block.type == "item" else "NEW"
    editor = Editor(document)
    editor.replace(block, None) if action == "delete" else getattr(editor, action)(block, new)
    try:
        edited = editor.text()
    except EditError:
        return
    start = block.end if action == "insert_after" else block.start
    end = block.start if action == "insert_before" else block.end
    # Only the blank lines and container marks that touch the target may differ.
    marks = " \t\r\n>-"
    before, after = text[:start].rstrip(marks), text[end:].lstrip(marks)
    assert edited.startswith(before)
    assert edited.endswith(after)
    middle = ink(edited[len(before) : len(edited) - len(after)]).strip("-*12.")
    assert middle == ("" if action == "delete" else "NEW")


_COMMANDS = [
    ("rename", "a", "y/z/c"),
    ("rename", "x/b", "b"),
    ("delete", "a"),
    ("extract", "a", "--block", "2"),
    ("inline", "x/b", "--block", "1"),
    ("attach", "-k", "a", "--to", "today"),
    ("normalize",),
    ("update", "--filter", "{}", "--set", "k=v", "--delete", "$item: {}"),
]


#: A command costs the same however many pages it rewrites, so an example has many.
_KEYS = ["a", "x/b", "p", "x/q", "x/y/r", "s", "x/t", "u", "x/y/v", "w"]


@settings(max_examples=3, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(markdown(), min_size=len(_KEYS), max_size=len(_KEYS), unique=True))
def test_undo_and_renaming_back_restore_every_byte(notes, texts):
    for each in notes.root.iterdir():
        shutil.rmtree(each) if each.is_dir() else each.unlink()
    files = notes.adopt({f"{key}.md": text for key, text in zip(_KEYS, texts, strict=True)}).files()
    for command in _COMMANDS:
        notes.run(*command)
        if notes.files() != files:
            notes("undo")
        assert notes.files() == files, command
    for key in ("a", *_KEYS[2:6]):
        notes.run("extract", key, "--block", "2", "--dry-run")
        notes.run("inline", key, "--block", "1", "--dry-run")
        notes("rename", key, "y/z/c")
        notes("rename", "y/z/c", key)
        assert notes.files() == files, key
