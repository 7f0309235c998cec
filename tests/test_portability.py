"""The branches for other systems, taken on this one. They can't show that those systems work."""

import json
import os
import subprocess
import sys
from datetime import datetime

import pytest

from kenning.commit.absorb import absorb
from kenning.mirrors.files import replace_file
from kenning.model.progress import unwatched
from kenning.pages.refactor.templates import _formatted
from kenning.text.command_lines import split_command
from kenning.workspace.caller import Caller
from kenning.workspace.creation import iwe_workspace
from kenning.workspace.workspace import Workspace

#: The program, with what Windows lacks taken away, and with a file in no stated encoding an error.
WITHOUT_POSIX = """
import _signal, os, signal, subprocess, sys, types, warnings
warnings.filterwarnings("error", category=EncodingWarning, module="kenning")
from kenning.interfaces.hooks import deadline
deadline.sys = types.SimpleNamespace(platform="win32")
for name in ("fork", "killpg", "setsid", "nice", "getuid", "geteuid", "fchmod", "mkfifo"):
    vars(os).pop(name, None)
for name in ("SIGALRM", "SIGCHLD", "SIGKILL", "setitimer", "pthread_sigmask"):
    vars(signal).pop(name, None), vars(_signal).pop(name, None)
sys.modules.update(dict.fromkeys(("fcntl", "pwd", "grp", "resource", "termios")))
sys.stdout.reconfigure(encoding="cp1252", newline="\\r\\n")
from kenning.__main__ import run
run()
"""


def test_the_main_paths_need_nothing_that_only_posix_has(project):
    def run(*argv, stdin=""):
        command = [sys.executable, "-X", "warn_default_encoding", "-c", WITHOUT_POSIX, *argv]
        done = subprocess.run(command, cwd=project.root, input=stdin.encode(), capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    project.write("notes.md", "# Notes\r\n\r\nThe 鷺 heron wades in the staging river.\r\n")
    said = run("recall", "heron", "--from", "notes.md")
    assert "鷺".encode() in said and b"\r" not in said
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(project.root)}
    event["prompt"] = "where does the heron wade in the staging river?"
    assert b"heron" in run("hook", "--host", "claude", stdin=json.dumps(event))
    run("backup")
    run("erase", "--text", "staging river", "--yes")
    run("doctor", "--repair")


def test_a_file_that_is_open_elsewhere_is_replaced_once_it_is_free(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(), PermissionError()], os.replace

    def refusing(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", refusing)
        patch.setattr(sys, "platform", "win32")
        replace_file(str(tmp_path / "page.md"), b"new")
    assert (tmp_path / "page.md").read_bytes() == b"new"


def test_a_backslash_in_a_command_is_part_of_a_path_on_windows(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        words = split_command(r'"C:\Program Files\code.cmd" --wait tests\#1')
    assert words == [r"C:\Program Files\code.cmd", "--wait", r"tests\#1"]


def test_a_date_without_padding_needs_no_help_from_the_system():
    assert _formatted(datetime(2025, 3, 4), "%-d.%-m. %-H %%-d %d") == "4.3. 0 %-d 04"


def test_a_rename_of_case_alone_is_a_rename_where_names_ignore_case(project):
    project.page_file("heron").write_text("A heron.\n")
    project("status")
    project.page_file("Heron").write_text("A heron.\n")  # so both names answer, as they do there
    with Workspace(Caller(str(project.root))) as store:
        absorb(store.live, store.folder, {"heron": False, "Heron": True}, unwatched)
        assert store.live.column("SELECT key FROM pages") == ["Heron"]


@pytest.mark.sqlite
def test_a_store_is_read_only_even_if_access_says_otherwise(project, unprivileged):
    project.remember("Herons wade")
    for path in [project.store, *project.store.rglob("*")]:
        path.chmod(0o555 if path.is_dir() else 0o444)
    script = "import os; os.access = lambda *_: True; from kenning.__main__ import run; run()"
    command = [*unprivileged, sys.executable, "-c", script, "recall", "heron"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert ("Herons wade" in done.stdout, done.stderr) == (True, "")


def test_no_iwe_workspace_is_sought_above_a_home_that_is_a_link(tmp_path, home, monkeypatch):
    (tmp_path / ".iwe").mkdir()
    (tmp_path / "link").symlink_to(home)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "link"))
    assert iwe_workspace(str(home)) is None
