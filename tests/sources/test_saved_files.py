"""Files as people save them give the clean file's result, or a message that names the cause."""

import json
import unicodedata

import pytest

from kenning.text.dates import parse_time
from tests.support import hosts

PAGE = """\
---
title: Café
owner:
  name: Zoë
---
# Deploys

- [[other]]

> wrapped
> quote

```sh
if [[ ghost ]]
```
"""
SAVINGS = [
    ("utf-8", "\r"),
    ("utf-8-sig", "\r\n"),
    ("utf-16", "\r"),
    ("utf-16-be", "\r\n"),
    ("cp1252", "\r"),
]


@pytest.fixture(params=SAVINGS, ids=repr)
def saved(request):
    encoding, newline = request.param
    return lambda text: text.replace("\n", newline).encode(encoding)


def test_a_page_is_read_and_edited_as_it_was_saved(notes, saved):
    notes.adopt({"a.md": saved(PAGE), "other.md": "# Other\n"})
    assert notes.keys("find", "--filter", "{owner.name: Zoë, $includes: {$size: 0}}") == ["a"]
    assert [each for each in notes.issues() if each[0] != "orphan_page"] == []
    assert notes.recall("wrapped")[0]["place"] == "a.md:6-15"
    edit = '{$text: quote, from: wrapped quote, to: "one\\ntwo"}'
    notes("update", "-k", "a", "--set", "owner.team=ops", "--replace-text", edit)
    notes("rename", "other", "moved")
    edited = PAGE.replace("Zoë\n", "Zoë\n  team: ops\n").replace("other", "moved")
    assert notes.files()["a.md"] == saved(edited.replace("wrapped\n> quote", "one\n> two"))


def test_each_hosts_transcript_gives_the_same_turns(project, saved):
    chat = [{"role": "user", "text": hosts.RULE}, {"Role": "Assistant", "Text": "Café."}]
    logs = [chat, hosts.claude_code(), hosts.codex(), hosts.gemini(), hosts.pi(), hosts.cursor()]
    for number, rows in enumerate(logs):
        text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        project.write(f"logs/{number}.JSONL", saved(text))
    assert project("add", "logs") == {"created": 6, "duplicates": 0, "skipped": []}
    said = hosts.said(project)
    assert said.count(("user", hosts.RULE)) == 6
    assert ("assistant", "Café.") in said


def test_settings_manifests_and_formations_are_read(project, saved):
    project.write(".kenning/config.toml", saved('# é\n[markdown]\nrefs_extension = ".md"\n'))
    project.write("a.md", "heron")
    project.write("m.json", saved('{"sources": [\n{"path": "a.md", "title": "Café"}]}\n'))
    assert project("source", "add-manifest", "m.json")["sources"][0]["source"]["title"] == "Café"
    shipped = project.text("loops", "show", "maker-checker").replace("maker-checker", "mine")
    project.write(".kenning/formations/mine.TOML", saved(shipped))
    assert "[formations.mine]" in project.text("loops", "show", "mine")
    assert project("config", "set", "markdown.refs_path", "absolute")
    assert project("count")


def test_a_formation_in_a_file_that_is_not_toml_is_not_just_missing(project):
    project.write(".kenning/formations/mine.toml", "```toml\n[formations.mine]\n```\n")
    assert "mine.toml: it is not TOML" in project.error("loops", "show", "mine")["message"]


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-19 10:00:01 UTC",
        "2024/03/19 10:00:01",
        "2024-03-19 11:00:01 +0100",
        "Tue, 19 Mar 2024 10:00:01 GMT",
        "19 March 2024 05:00:01 -0500",
        " 1710842401",
        1710842401.0,
        1710842401 * 10**3,
        1710842401 * 10**6,
        1710842401e9,
    ],
)
def test_a_time_is_read_however_it_is_spelled(written):
    assert parse_time(written) == "2024-03-19T10:00:01.000Z"


@pytest.mark.parametrize("written", ["03/04/2024", "19 Mar 2024 10:00 PM", 45370.4, True])
def test_a_time_that_would_be_a_guess_is_named(project, written):
    project.write_rows("chat.jsonl", [{"role": "user", "text": "heron", "ts": written}])
    (skipped,) = project("add", "chat.jsonl")["skipped"]
    assert f"line 1 is kept without its time: '{written}'" in skipped["reason"]
    assert [turn.ts for _, turns in hosts.stored(project) for turn in turns] == [None]


def test_lint_names_each_date_that_a_filter_would_get_wrong(project):
    unclear = ["2026-3-4", "2026/03/04 10:00", "04.03.2026", "March 4, 2026", "Wed, 4 Mar 2026"]
    clear = ["2026-03-04", "2026-03-04 10:00", "2026.3.4", "1.2.3", "March 4, 2026 retro"]
    fields = "".join(f"f{number}: {each}\n" for number, each in enumerate(unclear + clear))
    project.write(".kenning/wiki/a.md", f"---\n{fields}---\n")
    for number, text in enumerate(["No fields.", "---\na: b: c\n---\n", "---\n- a\n---\n"]):
        project.write(f".kenning/wiki/{number}.md", text)
    named = [target for code, _, target in project.issues() if code == "unclear_date"]
    assert named == [f"f{number}" for number in range(len(unclear))]


def test_accents_match_whether_composed_or_not(notes):
    text = "---\ntags: [café]\n---\nthe\u00a0café\n"
    notes.adopt({f"{form}.md": unicodedata.normalize(form, text) for form in ("NFC", "NFD")})
    for form in ("NFC", "NFD"):
        for filter in ("tags: café", "tags: [café]", "$content: {$text: the café}"):
            typed = unicodedata.normalize(form, filter)
            assert notes.keys("find", "--filter", typed) == ["NFC", "NFD"]


def test_a_tab_in_a_query_is_named_and_a_no_break_space_is_a_space(notes):
    notes.adopt({"a.md": "---\na: 1\nb: 2\n---\n", "b.md": "---\na: 2\n---\n"})
    assert "not tabs" in notes.refusal("query", "count", "filter:\n\ta: 1\n")["message"]
    assert notes.run("query", "count", "filter:\n  a:\u00a01\n  b: 2\n").out == "1\n"


def test_lint_names_a_page_whose_extension_is_in_capitals(notes):
    notes.adopt({"a.MD": "# A\n"})
    if (notes.root / "a.md").exists():
        pytest.skip("this file system ignores letter case")
    assert "ends in .MD" in notes("lint")["issues"][0]["message"]
    (notes.root / "a.MD").rename(notes.root / "a.md")
    assert notes.keys("find") == ["a"]
    assert "unreadable_file" not in [each[0] for each in notes.issues()]
