import json
import os
import shutil
import sys

import pytest

from kenning import Memory
from kenning.model.limits import MAX_FILE_BYTES
from kenning.sources.add import add
from kenning.store import log
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

TOKEN = "ghp_" + "a1B2" * 9


def reasons(reply):
    return {each["path"]: each["reason"] for each in reply["skipped"]}


def test_each_kind_of_file_is_recalled_with_its_lines(project):
    project.write("docs/a.md", "# Birds\n\nIntro.\n\n## Waders\n\nThe heron stands still.\n")
    project.write(
        "docs/b.rst", "Mammals\n=======\n\nIntro.\n\nRivers\n------\n\nThe otter swims.\n"
    )
    project.write("docs/c.txt", "The ferry leaves at noon.\n")
    project.write("src/d.py", "def feedLantern():\n    return 1\n")
    project.write(
        "e.html", "<html><script>walrus()</script>\n<h1>Sea</h1>\n<p>A <b>pe</b>trel &amp; co"
    )
    assert project("add", ".") == {"created": 5, "duplicates": 0, "skipped": []}

    def first(query):
        item = project.recall(query)[0]
        return item["citations"][0]["path"], item["citations"][0]["lines"], item["title"]

    assert first("heron") == ("docs/a.md", [5, 7], "Birds › Waders")
    assert first("otters") == ("docs/b.rst", [6, 9], "docs/b.rst › Rivers")
    assert first("ferry")[:2] == ("docs/c.txt", [1, 1])
    assert first("lantern")[:2] == ("src/d.py", [1, 2])
    assert project.texts("petrel") == ["Sea\nA petrel & co"]
    assert first("petrel")[1] == [2, 3]
    assert project.recall("walrus") == []


def test_adding_again_writes_nothing(project):
    project.add("a.md", "heron\n")
    before = project.operations()
    assert project("add", "a.md") == {"created": 0, "duplicates": 1, "skipped": []}
    assert project.operations() == before


def test_an_edit_that_keeps_size_and_time_is_seen(project):
    path = project.write("a.md", "heron\n")
    os.utime(path, (1e9, 1e9))
    project("add", "a.md")
    path.write_text("otter\n")
    os.utime(path, (1e9, 1e9))
    assert project("add", "a.md")["created"] == 1


def test_an_older_revision_stops_ranking_until_the_file_goes_back(project):
    project.add("a.md", "the port is heron\n")
    project.add("a.md", "the port is otter\n")
    assert project.texts("port heron") == ["the port is otter"]
    assert project.add("a.md", "the port is heron\n")["duplicates"] == 1
    assert project.texts("port") == ["the port is heron"]


def test_content_at_two_paths_ranks_while_either_holds_it(project):
    project.add("a.md", "heron\n")
    project.add("b.md", "heron\n")
    project.add("a.md", "otter\n")
    [item] = project.recall("heron")
    assert (item["place"], item["freshness"]) == ("b.md:1", "current")


def test_a_bare_add_refreshes_files_and_finds_new_ones(project):
    project.write("docs/a.md", "heron\n")
    project("add", "docs")
    project.add("note.md", "ferry one\n")
    project.write("docs/new.md", "otter\n")
    project.write("note.md", "ferry two\n")
    project.write("never-added.md", "walrus\n")
    assert project.at("docs")("add") == {"created": 2, "duplicates": 1, "skipped": []}
    assert sorted(project.texts("otter ferry walrus")) == ["ferry two", "otter"]


def test_dependencies_and_what_git_ignores_are_not_scanned(project):
    project.write(".gitignore", "build/\n*.log\n")
    project.write("src/.gitignore", "local.md\n")
    unwanted = ["build/a.md", "src/x.log", "src/local.md", "node_modules/a/b.js", ".venv/a.py"]
    for number, name in enumerate([*unwanted, "env/pyvenv.cfg", "env/bin/tool"]):
        project.write(name, f"heron {number}\n")
    project.write("src/kept.md", "heron kept\n")
    (project.root / "src/loop").symlink_to(project.root)
    assert list(reasons(project("add", "."))) == ["src/loop"]
    project("add", "src")
    assert project.texts("heron") == ["heron kept"]


def test_a_hidden_folder_is_read_when_it_is_named(project):
    project.write(".notes/deep/a.md", "heron\n")
    assert project("add", ".notes")["created"] == 1


def test_one_bad_file_is_named_and_the_rest_is_stored(project):
    project.write("good.md", "heron\n")
    project.write("image.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    project.write("blank.md", " \n")
    project.write("noise.txt", b"\x81\xff\x8d\xff\x90\x98" * 3)
    project.write("config.py", f"x = 1\nTOKEN = '{TOKEN}'\n")
    project.write(".env", "A=b\n")
    with open(project.root / "huge.txt", "wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    os.mkfifo(project.root / "pipe")
    reply = project("add", ".", "absent.md")
    found = reasons(reply)
    assert reply["created"] == 1
    assert "binary" in found["image.png"]
    assert "blank" in found["blank.md"]
    assert "not UTF-8" in found["noise.txt"]
    assert "GitHub token on line 2" in found["config.py"]
    assert "environment file" in found[".env"]
    assert "64 MiB" in found["huge.txt"]
    assert "not a regular file" in found["pipe"]
    assert "No such file" in found["absent.md"]
    assert TOKEN.encode() not in project.stored_bytes() + json.dumps(reply).encode()


def test_unreadable_files_and_folders_are_named(project, unprivileged):
    project.write("good.md", "heron\n")
    project.write("locked.md", "otter\n").chmod(0)
    project.write("closed/a.md", "ferry\n").parent.chmod(0)
    reply = json.loads(project.process("add", ".", prefix=unprivileged).out)
    (project.root / "closed").chmod(0o700)
    assert reply["created"] == 1
    assert sorted(reasons(reply)) == ["closed", "locked.md"]
    assert all("Permission denied" in reason for reason in reasons(reply).values())


def test_a_path_that_is_not_there_fails(bare):
    assert bare.code("recall", "x", "--from", "absent") == "io_error"
    assert not bare.store.exists() and not bare.in_tree.exists()
    bare("init")
    assert "absent" in bare.error("add", "absent")["message"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_read_as_their_text(project, encoding, newline):
    text = "# Menu\n\nsoup\n\n# Drinks\n\nthe café is “open”\n".replace("\n", newline)
    project.add("a.md", text.encode(encoding))
    [item] = project.recall("cafe")
    assert (item["text"], item["place"]) == ("# Drinks\n\nthe café is “open”", "a.md:5-7")


def test_odd_names_each_keep_a_path_that_opens(project):
    names = ["🦉.md", "+.md", "Q3 [draft] #2 & 50%.md", "部署.md", "回滚.md"]
    for number, name in enumerate(names):
        project.write(f"docs/{name}", f"heron {number}\n")
    project("add", "docs")
    paths = {item["citations"][0]["path"] for item in project.recall("heron")}
    assert paths == {f"docs/{name}" for name in names}


def test_front_matter_is_read_as_typed_or_not_at_all(project):
    project.add("a.md", "---\ntitle: 2031-04-09\ntags: [404, no, 1.10]\n---\nheron\n")
    project.add("b.md", "---\ntitle: Cache: why it broke\n---\notter\n")
    assert project.recall("heron")[0]["title"] == "2031-04-09"
    assert project.recall("otter")[0]["title"] == "b.md"


def test_recalled_text_in_a_file_is_not_evidence(project):
    project.remember("The heron nests in May")
    recalled = project.run("recall", "heron").out
    project.add("notes.md", f"{recalled}\nMy own otter.\n")
    assert [item["type"] for item in project.recall("heron")] == ["fact"]
    line = recalled.count("\n") + 2
    assert project.recall("otter")[0]["place"] == f"notes.md:{line}"
    assert project.add("only.md", recalled)["created"] == 0


def many_files(project, count=1100):
    for number in range(count):
        project.write(f"docs/{number:04}.md", f"heron number{number}\n")


def test_an_interrupted_add_keeps_its_batches_and_carries_on(project):
    many_files(project)

    def interrupt(done, total, step):
        if done == 700:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        project.memory.using(progress=interrupt).add("docs")
    assert project("status")["sources"] == 500
    assert project("add") == {"created": 600, "duplicates": 500, "skipped": []}
    assert len(project.recall("heron", "--budget", 0)) == 1100


def test_a_remember_during_a_long_add_is_recalled_at_once(project):
    many_files(project)
    seen = []

    def meanwhile(done, total, step):
        if done == 700:
            assert project.process("remember", "The otter sleeps at noon").status == 0
            seen.append(project.process("recall", "otter").out)

    added = Memory.open(project.root).using(progress=meanwhile).add("docs")
    assert "The otter sleeps at noon" in seen[0]
    assert added.created == 1100


def test_undo_takes_back_every_batch_of_one_add(project):
    many_files(project)
    project("add", "docs")
    project("undo")
    assert project("status")["sources"] == 0
    assert project.recall("heron") == []


def test_a_cut_or_json_recall_is_not_evidence_and_a_mention_of_the_tag_is(project):
    project.remember("The heron nests in May")
    project.write("cut.txt", "".join(project.run("recall", "heron").out.splitlines(True)[:4]))
    project.write("out.json", project.run("recall", "heron", "--json").out)
    code = 'A = "<kenning-recall>"\nzebra = 1\nB = "</kenning-recall>"'
    project.write("tags.py", code)
    assert project("add", ".")["created"] == 1
    assert project.texts("zebra") == [code]


def test_a_refresh_retires_files_that_left_an_added_folder(project):
    gone, emptied = project.write("docs/a.md", "heron a"), project.write("docs/b.md", "heron b")
    project("add", "docs")
    gone.unlink()
    emptied.write_text("")
    assert project("add")["removed"] == 2
    assert project.recall("heron") == []
    assert "removed" not in project("add")
    gone.write_text("heron a")
    project("add")
    assert project.texts("heron") == ["heron a"]


def test_a_refresh_keeps_the_rules_of_the_walk(project, tmp_path):
    for name in ("docs/private.md", "docs/linked.md", "named.md"):
        project.write(name, f"old {name}")
    project("add", "docs", "named.md")
    (tmp_path / "outside.md").write_text("heron outside")
    for name in ("docs/linked.md", "named.md"):
        (project.root / name).unlink()
        (project.root / name).symlink_to(tmp_path / "outside.md")
    project.write(".gitignore", "private.md\n")
    project.write("docs/private.md", "heron private")
    assert project("add")["created"] == 0


def test_ignore_rules_above_the_repository_do_not_count(project):
    project.git("init")
    project.write("../.gitignore", "*\n")
    project.write("a.md", "heron")
    assert project("add", ".")["created"] == 1


def test_a_folder_with_nothing_to_add_says_so(project):
    (project.root / "empty").mkdir()
    assert "no file" in reasons(project("add", "empty"))["empty"]
    assert project.code("add", "") == "invalid_input"


def test_a_renamed_file_is_found_by_its_new_name(project):
    project.add("a.md", "heron")
    (project.root / "a.md").rename(project.root / "kiwi.md")
    project("add", "kiwi.md")
    assert project.recall("kiwi")[0]["place"] == "kiwi.md:1"


def test_the_file_mirrors_follow_a_short_add_once(project, monkeypatch):
    project.write("docs/a.md", "heron")
    with Workspace(Caller(str(project.root))) as workspace:
        heads, catch_up = [], workspace.folder.catch_up
        monkeypatch.setattr(
            workspace.folder,
            "catch_up",
            lambda: heads.append(log.head(workspace.database)) or catch_up(),
        )
        assert add(workspace, "docs").created == 1
        assert heads.count(log.head(workspace.database)) == 1
        assert workspace.index.open()[0].searcher().num_docs == 1


@pytest.mark.parametrize("second_process", ["works", "can't start", "dies"])
def test_a_long_add_ends_with_all_of_it_indexed(project, monkeypatch, second_process):
    """From its second batch on, a second process does the indexing if it can."""
    monkeypatch.setattr("kenning.sources.batches.BATCH_SNAPSHOTS", 2)
    programs = {"works": sys.executable, "can't start": "nowhere", "dies": shutil.which("git")}
    monkeypatch.setattr(sys, "executable", programs[second_process])
    for number in range(11):
        project.write(f"docs/{number}.md", f"heron {number}")
    assert project("add", "docs")["created"] == 11
    with Workspace(Caller(str(project.root))) as workspace:
        assert workspace.index.open()[0].searcher().num_docs == 11
