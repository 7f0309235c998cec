"""The store lies outside the work tree, and stays with its project whatever happens to that."""

import json
import os
import shutil
import stat
import subprocess
import sys
import time

import pytest

from kenning.admin.init import init
from kenning.interfaces.mirror_upkeep import keeping_mirrors
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.support.hooks import lay_down, prompt, reply, start
from tests.support.hosts import append, claude, said

pytestmark = pytest.mark.sqlite

FACT = "Staging deploys need the VPN"
TALK = "the heron cache is flushed on Fridays"


def repository(project):
    project.git("init")
    project.write("notes.md", "The otter source text.\n")
    project.git("add", "notes.md")
    project.git("commit", "-m", "Begin")
    return project


@pytest.fixture
def app(bare):
    project = repository(bare.at("../app"))
    project("init")
    project.remember(FACT)
    project.put("ferry", "The ferry leaves at noon.\n")
    return project


@pytest.fixture
def talk(home):
    def write(cwd, text, session="s1", **fields):
        row = claude("user", text, cwd, session, **fields)
        return append(home / f".claude/projects/any/{session}.jsonl", [row])

    return write


def moved(project, name):
    target = project.root.parent / name
    target.parent.mkdir(exist_ok=True)
    os.rename(project.root, target)
    return project.at(target)


def is_whole(project):
    return (project.texts("staging"), project.texts("noon")) == (
        [FACT],
        ["The ferry leaves at noon."],
    )


def tree_bytes(project):
    files = (path for path in project.root.rglob("*") if ".git" not in path.parts)
    return b"".join(path.read_bytes() for path in files if path.is_file())


def typed(project):
    return sorted(text for role, text in said(project) if role == "user")


def test_nothing_private_lies_in_the_tree(app, talk):
    app("add", "notes.md")
    (app.root / "notes.md").unlink()
    reply(app, "Stop", transcript_path=talk(app.root, TALK))
    assert TALK in prompt(app, "when is the heron cache flushed?")
    for private in (FACT, TALK, "otter source", "page_put"):
        assert private.encode() not in tree_bytes(app)
    assert {path.name for path in app.in_tree.iterdir()} == {
        *(".gitignore", ".id", "purpose.md", "schema.md", "wiki")
    }
    assert "page_put" in (app.store / "wiki/log.md").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_only_the_user_can_read_it(bare, home):
    (home / ".kenning").mkdir(mode=0o755)
    bare("init")
    for path in (home / ".kenning", bare.store, bare.store / "kenning.db"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
    bare("--scope", "global", "init")
    (home / ".kenning").chmod(0o755)  # as earlier versions left it
    bare("--scope", "global", "status")
    assert stat.S_IMODE((home / ".kenning").stat().st_mode) == 0o700


def test_status_says_where_everything_is(app, home):
    paths = app("status")["paths"]
    assert paths["store"] == str(app.store)
    assert app.store.parent == home / ".kenning/projects"
    assert (paths["shared"], paths["pages"]) == (str(app.in_tree), str(app.in_tree / "wiki"))


def test_a_store_from_before_git_init_is_not_committed_and_stays_with_the_project(bare):
    bare("init")
    bare.remember(FACT)
    bare.git("init")
    bare.git("add", "-A")
    assert bare.git("ls-files").stdout == ""
    bare.git("clean", "-fdx")
    assert bare.texts("staging") == [FACT]
    bare.git("clean", "-fdx")
    assert moved(bare, "renamed").texts("staging") == [FACT]


def test_git_clean_loses_nothing(app):
    app("config", "set", "sharing.facts", "all")
    app("config", "set", "completion.link_format", "wiki")
    authored = {
        ".kenning/schemas/note.yaml": "type: object\n",
        ".kenning/wiki/pictures/ferry.png": "a picture",
    }
    for name, text in authored.items():
        app.write(name, text)
    settings = app("config", "show")["settings"]
    app.git("clean", "-fdx")
    assert not app.in_tree.exists()
    assert is_whole(app)
    assert app("config", "show")["settings"] == settings
    assert {name: (app.root / name).read_text() for name in authored} == authored
    assert app.page_file("concepts/ferry").exists()
    assert app.git("status", "--porcelain").stdout == ""
    assert app("doctor")["ok"]


def test_a_file_that_was_deleted_on_purpose_does_not_come_back(app):
    schema = app.write(".kenning/schemas/note.yaml", "type: object\n")
    app("status")
    schema.unlink()
    app("status")
    app.git("clean", "-fdx")
    app("status")
    assert not schema.exists()


def test_what_only_hooks_wrote_survives_git_clean_and_so_does_a_setting_made_by_hand(app, talk):
    reply(app, "Stop", transcript_path=talk(app.root, TALK))
    app.write(".kenning/config.toml", "[hooks]\ncapture = false\n")
    start(app)
    app.git("clean", "-fdx")
    reply(app, "Stop", transcript_path=talk(app.root, "not to be kept"))
    assert typed(app) == [TALK]


def test_git_clean_removes_no_page_from_a_wiki_that_is_partly_committed(app):
    app.git("add", "--force", app.page_file("concepts/ferry"))
    app.put("otter", "An otter swims.\n")
    app.page_file("concepts/ferry").write_text("The ferry leaves at one.\n")
    app.git("clean", "-fdx")
    assert not app.page_file("concepts/otter").exists()
    assert app.texts("swims") == ["An otter swims."]
    assert app.texts("ferry") == ["The ferry leaves at one."]
    assert app.page_file("concepts/otter").exists()


def test_no_git_exclude_leaves_the_pages_open_to_git(bare):
    bare.git("init")
    bare("init", "--no-git-exclude")
    bare.put("ferry", "At noon.\n")
    bare.git("add", "-A")
    tracked = bare.git("ls-files").stdout.split()
    assert ".kenning/wiki/concepts/ferry.md" in tracked
    assert ".kenning/.id" not in tracked


@pytest.mark.parametrize("has_git", [True, False])
def test_memory_follows_a_rename_and_a_move(app, has_git):
    if not has_git:
        shutil.rmtree(app.root / ".git")
        app("status")
    renamed = moved(app, "renamed")
    assert is_whole(renamed)
    assert is_whole(moved(renamed, "elsewhere/app"))
    assert app.at(app.root).code("status") == "store_not_found"


def test_a_new_project_in_the_old_place_gets_nothing_of_the_one_that_moved(app, talk):
    talk(app.root, TALK)
    renamed = moved(app, "renamed")
    renamed("status")
    newcomer = repository(app.at(app.root))
    newcomer("init")
    newcomer("backfill", "--host", "claude")
    assert (newcomer.texts("staging"), typed(newcomer)) == ([], [])
    renamed("backfill", "--host", "claude")
    assert typed(renamed) == [TALK]


def test_a_copy_does_not_share_the_store_but_inherits_it_from_an_original_that_is_gone(app):
    shutil.copytree(app.root, app.root.parent / "copy")
    copy = app.at("../copy")
    assert f"copy of {app.root}" in copy.error("status")["hint"]
    app.put("ferry", "The ferry leaves at one.\n")
    app.put("otter", "An otter swims.\n")
    shutil.rmtree(app.root)
    assert copy.texts("ferry") == ["The ferry leaves at one."]
    assert "at one" in copy.page_file("concepts/ferry").read_text()
    assert [page["slug"] for page in copy("page", "list")["pages"]] == ["ferry", "otter"]


def test_a_renamed_project_takes_its_store_back_from_a_copy_that_was_opened_first(app):
    app("capture", "pause")
    shutil.copytree(app.root, app.root.parent / "copy")
    copy, renamed = app.at("../copy"), moved(app, "renamed")
    copy("status")
    assert is_whole(renamed)
    assert renamed("capture", "status")["state"] == "paused"
    assert copy.code("status") == "store_not_found"


def test_a_page_that_an_agent_wrote_with_its_own_tools_survives_git_clean(app, talk):
    app.page_file("otter").write_text("An otter swims.\n")
    reply(app, "Stop", transcript_path=talk(app.root, TALK))
    app.git("clean", "-fdx")
    assert app.texts("swims") == ["An otter swims."]


def test_init_says_when_a_python_package_would_ship_the_pages(bare):
    bare.write("pyproject.toml", "")
    assert ".gitignore" in bare("init")["recommendations"][-1]
    bare.write(".gitignore", ".kenning/\n")
    assert ".gitignore" not in bare("init")["recommendations"][-1]


def test_a_copy_can_have_a_store_of_its_own(app):
    shutil.copytree(app.root, app.root.parent / "copy")
    copy = app.at("../copy")
    copy("init")
    copy.remember("Otters swim")
    assert (is_whole(app), app.texts("otters"), copy.texts("staging")) == (True, [], [])


def test_another_kenning_home_does_not_take_the_project_from_the_first(app, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("KENNING_HOME", str(tmp_path / "second"))
        assert "KENNING_HOME" in app.error("status")["hint"]
        app("init")
    app.git("clean", "-fdx")
    assert is_whole(app)


@pytest.mark.parametrize("is_noticed", [False, True])
def test_worktrees_keep_the_memory_when_the_main_checkout_moves(app, is_noticed):
    app.git("worktree", "add", "../side")
    side, main = app.at("../side"), moved(app, "elsewhere/app")
    if is_noticed:
        main("status")
    assert is_whole(side)
    side.remember("Otters swim")
    side.put("otter", "An otter dives.\n")
    assert not app.root.exists()
    assert main.texts("swim") == ["Otters swim"]
    assert main.page_file("concepts/otter").exists()
    main.git("worktree", "repair")
    assert is_whole(side)
    assert len(side("store", "list")["stores"]) == 1


@pytest.mark.parametrize("control", ["pause", "exclude"])
@pytest.mark.parametrize("has_store", [True, False])
def test_capture_controls_follow_a_rename(bare, talk, control, has_store):
    project = repository(bare)
    if has_store:
        project("init")
    project("capture", control)
    talk(project.root, "before the rename", time="2999-01-01T00:00:00Z", session="old")
    renamed = moved(project, "renamed")
    renamed("init")
    reply(renamed, "Stop", transcript_path=talk(renamed.root, TALK))
    renamed("backfill", "--host", "claude")
    assert renamed("capture", "status")["state"] == f"{control}d"
    assert typed(renamed) == []
    renamed("capture", {"pause": "resume", "exclude": "include"}[control])
    assert renamed("capture", "status")["state"] == "on"


def test_a_pause_that_began_by_a_fast_clock_still_holds(app, talk, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            "kenning.sources.capture.capture_commands.now", lambda: "2999-01-01T00:00:00.000Z"
        )
        app("capture", "pause")
    talk(app.root, TALK)
    app("capture", "resume")
    assert app("backfill", "--host", "claude")["turns"] == 0


def test_a_server_builds_the_index_that_hooks_have_no_time_for(app):
    shutil.rmtree(app.store / "index")
    with keeping_mirrors(Caller(str(app.root))):
        deadline = time.monotonic() + 60
        while not (app.store / "index/state.json").exists():
            assert time.monotonic() < deadline
            time.sleep(0.02)
    assert FACT in prompt(app, "do staging deploys need the VPN?")


def test_an_exclusion_holds_for_a_backfill_from_elsewhere_after_a_rename(app, bare, talk):
    (app.root / "secret").mkdir()
    app("capture", "exclude", "secret")
    talk(app.root / "secret", "said before", session="old")
    renamed = moved(app, "renamed")
    talk(renamed.root / "secret", "said after", session="new")
    talk(renamed.root, TALK)
    bare("--scope", "global", "init")
    assert bare("--scope", "global", "backfill", "--all", "--host", "claude")["turns"] == 1


def test_a_project_that_leaves_an_excluded_folder_stays_excluded(app):
    inner = moved(app, "clients/app")
    inner("capture", "exclude", "..")
    os.rename(inner.root.parent, inner.root.parent.with_name("customers"))
    assert app.at("../customers/app")("capture", "status")["state"] == "excluded"


def test_backfill_finds_the_conversations_from_before_a_rename(app, talk):
    talk(app.root / "src", TALK)
    renamed = moved(app, "renamed")
    renamed("backfill", "--host", "claude")
    assert typed(renamed) == [TALK]


def cloned_again(app, name):
    remote = app.root.parent / "remote.git"
    app.git("clone", "--bare", ".", remote)
    shutil.rmtree(app.root)
    app.at("..").git("clone", remote, name)
    return app.at(app.root.parent / name)


@pytest.mark.parametrize("name", ["app", "another-name"])
def test_init_offers_the_memory_back_to_a_new_clone(app, name):
    lay_down(app, "Never use pip")
    app("config", "set", "completion.link_format", "wiki")
    clone = cloned_again(app, name)
    assert "kenning restore" in clone.error("status")["hint"]
    with Workspace(Caller(str(clone.root), ask=lambda *_: "yes")) as workspace:
        assert init(workspace).restored
    assert is_whole(clone)
    assert "Never use pip" in start(clone)
    assert clone("config", "show")["settings"] == {"completion": {"link_format": "wiki"}}
    assert clone.git("status", "--porcelain").stdout == ""


def test_without_a_person_init_says_how_to_get_it_back(app):
    name = app.store.name
    clone = cloned_again(app, "app")
    assert f"`kenning restore {name}`" in clone("init")["warnings"][0]
    clone("restore")
    assert is_whole(clone)
    assert [store["name"] for store in clone("store", "list")["stores"]] == [name]


def test_a_store_that_has_been_used_since_is_replaced_only_if_asked_and_is_kept(app):
    name = app.store.name
    clone = cloned_again(app, "app")
    clone("init")
    clone.remember("Otters swim")
    assert clone.code("restore", name) == "store_conflict"
    newer = clone("restore", name, "--replace")["replaced"]
    assert (is_whole(clone), clone.texts("otters")) == (True, [])
    clone("restore", newer, "--replace")
    assert clone.texts("otters") == ["Otters swim"]


def test_another_repository_is_offered_nothing_and_cannot_take_a_store_in_use(app, bare):
    bare.git("init")
    assert bare.code("restore", app.store.name) == "store_conflict"
    shutil.rmtree(app.root)
    assert "warnings" not in bare("init")


def test_a_clone_in_the_place_of_a_project_without_git_does_not_get_its_store(app, bare):
    bare("init")
    bare.remember("Otters swim")
    for path in bare.root.iterdir():
        shutil.rmtree(path)
    bare.git("clone", app.root, ".")
    assert bare.code("recall", "otters") == "store_not_found"


def test_stores_of_projects_that_are_gone_are_listed_and_removed(app, bare, home):
    bare("init")
    app("backup")
    name = app.store.name
    assert bare.code("store", "remove", name, "--yes") == "confirmation_required"
    shutil.rmtree(app.root)
    listed = {store["project"]: store["gone"] for store in bare("store", "list")["stores"]}
    assert listed == {str(app.root): True, str(bare.root): False}
    assert bare.code("store", "remove", "--gone") == "confirmation_required"
    assert bare.code("store", "remove", "../backups", "--yes") == "store_not_found"
    removed = bare("store", "remove", "--gone", "--yes")["removed"]
    assert [store["name"] for store in removed] == [name]
    assert list(home.rglob(f"*{name}*")) == []
    assert bare("doctor")["ok"]


def test_a_store_whose_record_is_damaged_is_named_and_can_be_had_back(app):
    record, name = app.store / "project.json", app.store.name
    record.write_text("{")
    assert f"kenning restore {name}" in json.loads(app.run("status").err)["error"]["hint"]
    record.unlink()
    app("restore", name)
    assert is_whole(app)


@pytest.mark.parametrize(
    ("argv", "tool"),
    [
        (["remember", "Otters swim"], "remember"),
        (["add", "notes.md"], "add"),
        (["page", "put", "otter", "--file", "notes.md"], "page_put"),
        (["undo"], "undo"),
        (["task", "add", "Rotate"], "task_add"),
    ],
)
def test_in_a_sandbox_reads_work_and_a_write_names_the_tool(app, home, unprivileged, argv, tool):
    app("config", "set", "completion.link_format", "wiki")
    app.git("clean", "-fdx")
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    try:
        assert FACT in app.process("recall", "staging", prefix=unprivileged).out
        assert '"wiki"' in app.process("config", "show", prefix=unprivileged).out
        error = json.loads(app.process(*argv, prefix=unprivileged).err)["error"]
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)
    assert error["code"] == "store_read_only"
    assert f"MCP tool `{tool}`" in error["hint"]
