"""Hooks that are handed to a server's worker, and what they do when it is frozen or killed."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

import kenning
from kenning.interfaces.hooks import handover, journal, worker_supervisor
from kenning.interfaces.hooks.host_events import REGISTRATIONS
from kenning.recall.injections import Injections
from kenning.workspace import worker_address
from kenning.workspace.caller import Caller
from kenning.workspace.connection_cache import ConnectionCache
from kenning.workspace.discovery import project_location
from kenning.workspace.worker_address import workers_folder
from kenning.workspace.workspace import Workspace
from tests.support.hooks import lay_down
from tests.support.hosts import RULE, append, claude
from tests.support.review import Review
from tests.support.tiny_berts import embedding_bert

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs Unix sockets")

VPN = "Staging deploys need the VPN."
DEPLOY = "how do I deploy to staging?"


class Answer(NamedTuple):
    text: str
    #: The process never loaded the code that finds a store, so the worker did the work.
    is_warm: bool


@pytest.fixture(autouse=True)
def with_workers(monkeypatch):
    monkeypatch.setenv("KEEP_WORKER", "1")
    monkeypatch.setattr(worker_supervisor, "_SECONDS_BETWEEN_LOOKS", 0.05)


@pytest.fixture
def known(project):
    project.remember(VPN)
    return project


def wait_until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def sockets():
    return list(Path(workers_folder()).glob("*.sock"))


def workers_of(parent):
    found = []
    for child in parent.children():
        with suppress(psutil.Error):
            found += [child] if "kenning.interfaces.hooks.worker" in child.cmdline() else []
    return found


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def worker_for(project):
    """The worker as a server keeps it, without the second that a server takes to start."""
    project.aim()
    with worker_supervisor.keeping_worker(str(project.root)):
        wait_until(sockets)
        yield workers_of(psutil.Process())[0]


@contextmanager
def serving(project):
    with project.start("serve", stdin=subprocess.PIPE) as server:
        try:
            yield psutil.Process(server.pid)
        finally:
            server.kill()


def begin(project, *argv, variables=None, **options):
    project.aim()
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"} | (variables or {})
    return project.start(*argv, stdin=subprocess.PIPE, env=environment, **options)


def begin_hook(project, session, variables=None, **fields):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": DEPLOY}
    process = begin(project, "hook", "--host", "claude", variables=variables)
    process.stdin.write(json.dumps(event | {"cwd": project.root} | fields, default=str))
    process.stdin.close()
    process.stdin = None
    return process


def finish(process):
    out, err = process.communicate()
    assert (process.returncode, "Traceback" in err) == (0, False), err
    return Answer(out, is_warm="kenning.workspace.discovery" not in err)


def hook(project, session="s", variables=None, **fields):
    answer = finish(begin_hook(project, session, variables, **fields))
    reply = json.loads(answer.text) if answer.text else None  # which two replies would fail
    return answer._replace(text=reply["hookSpecificOutput"]["additionalContext"] if reply else "")


def records(project, session):
    return Injections(project_location(str(project.root))).of(session)


def last_error(project):
    return journal.last(project_location(str(project.root)), "error")


@contextmanager
def in_mid_hook(project, session, variables=None, **fields):
    """Start a hook, and hold the worker where it reads that conversation's record."""
    record = project.store / "hooks" / "injections" / f"{session}.jsonl"
    record.parent.mkdir(parents=True, exist_ok=True)
    os.mkfifo(record)
    process = begin_hook(project, session, variables, **fields)
    with open(record, "wb"):
        record.unlink()
        yield process


def test_a_worker_gives_and_records_what_the_hook_itself_would(known):
    lay_down(known, RULE)
    events = [
        {"hook_event_name": "SessionStart"},
        {},
        {},  # the same prompt again, which gets nothing
        {
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": "pip install x"},
        },
    ]
    cold = [hook(known, "cold", **event) for event in events]
    recalled = finish(begin(known, "recall", DEPLOY))
    with worker_for(known):
        assert [hook(known, "warm", **event) for event in events] == [
            Answer(answer.text, True) for answer in cold
        ]
        assert finish(begin(known, "recall", DEPLOY)) == (recalled.text, True)
        assert known.process("recall", "x", "--limit", "0").status == 1
        assert "worker" in [check["name"] for check in known("doctor")["checks"]]
        [path] = sockets()
        assert (path.stat().st_mode | path.parent.stat().st_mode) & 0o077 == 0
    assert VPN in cold[1].text and VPN in recalled.text
    assert not any(answer.is_warm for answer in [*cold, recalled])
    given = [[record.given for record in records(known, name)] for name in ("cold", "warm")]
    assert given[0] == given[1]
    assert (last_error(known), os.listdir(workers_folder())) == (None, [])


def test_a_hook_imports_almost_nothing_before_it_hands_over():
    script = "import sys; before = set(sys.modules); import kenning.__main__;"
    script += "import kenning.interfaces.hooks.hook_command; print(*set(sys.modules) - before)"
    loaded = subprocess.check_output([sys.executable, "-E", "-c", script], text=True).split()
    assert {name for name in loaded if not name.startswith("kenning")} <= {"_json", "_socket", "gc"}
    assert len(loaded) < 13


def test_only_a_worker_searches_by_meaning_and_it_loads_a_model_that_comes_later(project, tmp_path):
    project.remember("The sedan needs new tyres before the harbour run.")
    project.remember("A physician comes on Fridays.")
    asked = {"prompt": "what does the automobile need before the harbour run?"}

    def scores(session):
        assert "sedan" in hook(project, session, **asked).text
        return [given.score for record in records(project, session) for given in record.given]

    with worker_for(project):
        by_words = scores("before")
        project("models", "pull", embedding_bert(tmp_path / "tiny"))
        project("embed")
        wait_until(lambda: time.sleep(1.1) or scores(os.urandom(4).hex()) != by_words)
    assert scores("after") == by_words


def test_what_was_forgotten_or_erased_a_moment_ago_is_not_given(project):
    fact = project.remember(VPN)["id"]
    project("--scope", "global", "init")
    with worker_for(project) as worker:
        assert VPN in hook(project, "1").text
        project("forget", fact)
        assert hook(project, "2") == ("", True)
        project.remember("Deploy to staging through heronbridge.")
        project("--scope", "global", "remember", "Deploy to staging through otterford.")
        assert "heronbridge" in hook(project, "3").text
        project.person("erase", "--text", "heronbridge", "--yes")
        project.person("--scope", "global", "erase", "--text", "otterford", "--yes")
        wait_until(lambda: has_ended(worker) and sockets())  # its memory held the text
        text, is_warm = hook(project, "4")
        assert ("heronbridge" in text, "otterford" in text, is_warm) == (False, False, True)


def test_the_role_and_environment_are_the_hooks_and_never_the_servers(known, monkeypatch):
    handle = Review(known).staff(maker={}).handles["maker"]
    with monkeypatch.context() as patch, ExitStack() as stack:
        patch.setenv("KENNING_HANDLE", handle)
        stack.enter_context(worker_for(known))
        patch.delenv("KENNING_HANDLE")
        for session, variables in enumerate([{}, {"KENNING_HANDLE": handle}, {}]):
            text, is_warm = hook(known, str(session), variables)
            assert (VPN in text, is_warm) == (not variables, True)
        assert hook(known, "x", {"KENNING_HOME": str(known.root.parent / "other")}) == ("", False)


def test_one_worker_serves_every_worktree_and_no_other_project(bare, tmp_path, monkeypatch):
    monkeypatch.setenv("KENNING_HOME", str(tmp_path / ("longer than a socket's path " * 5)))
    bare.git("init")
    bare.git("commit", "--allow-empty", "-m", "first")
    bare("init")
    bare.git("worktree", "add", "../side")
    side, inner = bare.at("../side"), bare.at("inner")
    side.add("deploy.md", f"{VPN}\n")
    inner.git("init")
    inner("init")
    with worker_for(bare):
        text, is_warm = hook(bare, "1", cwd=side.at("deep").root)
        assert (VPN in text, "MISSING" in text, is_warm) == (True, False, True)
        text, is_warm = hook(bare, "2")
        assert (VPN in text, "MISSING" in text, is_warm) == (True, True, True)
        assert hook(inner, "3") == ("", False)


def test_a_worktree_is_not_lent_anothers_records_of_page_files(bare):
    bare.git("init")
    bare.write("docs/a.md", "Herons nest.\n")
    bare.git("add", ".")
    bare.git("commit", "-m", "first")
    bare("init", "--pages", "docs")
    bare.git("worktree", "add", "../side")
    side = bare.at("../side")
    side.put("b", "Plovers migrate.\n")
    connections, keys = ConnectionCache(), []
    for project in (bare, bare, side, bare):
        with Workspace(Caller(str(project.root))) as workspace, connections.lent_to(workspace):
            keys.append(sorted(workspace.local.page_stamps()))
    connections.close()
    assert keys == [["a"], ["a"], ["a", "b"], ["a"]]


def test_a_capture_runs_in_the_hooks_own_process(project):
    transcript = append(project.root.parent / "t.jsonl", [claude("user", VPN, project.root, "t")])
    with worker_for(project):
        assert hook(project, "t", transcript_path=transcript).is_warm
        assert not hook(project, "next", hook_event_name="SessionStart").is_warm  # it catches up
        assert not hook(project, "t", hook_event_name="Stop", transcript_path=transcript).is_warm
        assert hook(project, "later", hook_event_name="SessionStart").is_warm
    assert project.texts("VPN") == [VPN]
    hooks = [registered for of_host in REGISTRATIONS.values() for registered in of_host]
    assert set(handover.CAPTURES) == {event for event, moment, *_ in hooks if moment == "capture"}


def test_killing_a_server_in_mid_hook_ends_its_worker_and_another_server_takes_over(known):
    with serving(known) as server:
        wait_until(sockets)
        [worker] = workers_of(server)
        with worker_supervisor.keeping_worker(str(known.root)):
            with in_mid_hook(known, "s") as process:
                assert not workers_of(psutil.Process())
                server.kill()
                text, is_warm = finish(process)
            assert (text.count(VPN), is_warm, len(records(known, "s"))) == (1, False, 1)
            wait_until(lambda: has_ended(worker) and sockets())
            assert hook(known, "next").is_warm
    assert last_error(known) is None


def test_a_server_that_is_frozen_in_mid_hook_is_given_up_and_records_nothing_later(known):
    hurried = {"KEEP_DEADLINE": "output"}
    with serving(known) as server:
        wait_until(sockets)
        [worker] = workers_of(server)
        with in_mid_hook(known, "s", hurried) as process:
            server.suspend()
            worker.suspend()
            text, is_warm = finish(process)
        assert (text.count(VPN), is_warm) == (1, False)
        text, is_warm = hook(known, "next", {"KEEP_DEADLINE": "greeting"})
        assert (VPN in text, is_warm) == (True, False)
        worker.resume()
        server.resume()
        assert hook(known, "last").is_warm
    assert [len(records(known, name)) for name in ("s", "next", "last")] == [1, 1, 1]
    assert last_error(known) is None


def test_a_worker_that_hangs_is_ended(known, monkeypatch):
    monkeypatch.setenv("KEEP_DEADLINE", "output")
    with worker_for(known) as worker, in_mid_hook(known, "s") as process:
        assert finish(process).text.count(VPN) == 1
        wait_until(lambda: has_ended(worker))


def test_a_killed_worker_is_replaced_and_a_reply_that_was_not_printed_is_not_recorded(known):
    with worker_for(known) as worker:
        with in_mid_hook(known, "killed") as process:
            worker.kill()
        assert finish(process).text.count(VPN) == 1
        wait_until(lambda: has_ended(worker) and workers_of(psutil.Process()) and sockets())
        for event in ("UserPromptSubmit", "SessionStart"):  # the start has nothing to say
            with in_mid_hook(known, "gone", hook_event_name=event, source="resume") as process:
                process.send_signal(signal.SIGKILL)
                process.communicate()
        assert hook(known, "next").is_warm
    assert [len(records(known, name)) for name in ("killed", "gone", "next")] == [1, 0, 1]


def test_another_copy_of_kenning_and_changed_code_are_not_mixed(known, tmp_path, monkeypatch):
    copy = tmp_path / "copy" / "kenning"
    shutil.copytree(Path(kenning.__file__).parent, copy)
    other = {"PYTHONPATH": os.pathsep.join([str(copy.parent), os.environ["PYTHONPATH"]])}
    with monkeypatch.context() as patch, ExitStack() as stack:
        patch.setenv("PYTHONPATH", other["PYTHONPATH"])
        patch.setattr(worker_address, "__file__", str(copy / "workspace" / "worker_address.py"))
        worker = stack.enter_context(worker_for(known))
        assert hook(known, "1").is_warm
        text, is_warm = hook(known, "2", {"PYTHONPATH": other["PYTHONPATH"].partition(":")[2]})
        assert (VPN in text, is_warm) == (True, False)
        (copy / "interfaces" / "hooks" / "on_prompt.py").touch()
        wait_until(lambda: has_ended(worker))


def test_a_worker_answers_no_caller_that_may_not_write_its_files(known, monkeypatch):
    event = {"hook_event_name": "UserPromptSubmit", "prompt": DEPLOY}
    with worker_for(known), socket.socket(socket.AF_UNIX) as caller:
        [path] = sockets()
        monkeypatch.chdir(path.parent)
        caller.connect(path.name)
        assert caller.recv(1) == handover.READY
        with open(path.with_suffix(".lock"), "rb") as only_read:
            socket.send_fds(caller, [b"\0"], [only_read.fileno()])
        with pytest.raises((EOFError, OSError)):
            argv, content = ["hook", "--host", "claude"], json.dumps(event).encode()
            place = str(known.root), dict(os.environb), 0o022
            handover.send(caller, (argv, content, *place, time.monotonic() + 60))
            handover.receive(caller)
        path.parent.chmod(0o755)
        assert not hook(known).is_warm


def test_stale_files_are_passed_over_and_the_setting_turns_the_worker_off(known):
    with worker_for(known) as worker:
        [path] = sockets()
        known.person("config", "set", "hooks.worker", "false")
        wait_until(lambda: has_ended(worker))
    known.person("config", "set", "hooks.worker", "true")
    for stale in (path, path.with_suffix(".lock"), path.with_name("older.lock")):
        stale.touch()
    assert VPN in hook(known).text
    supervisor = worker_supervisor._Supervisor(str(known.root))
    supervisor.stop.set()  # so any worker that it starts is ended at once
    assert supervisor._run_worker()
    assert os.listdir(path.parent) == []
    known.person("config", "set", "hooks.worker", "false")
    assert not supervisor._run_worker()
