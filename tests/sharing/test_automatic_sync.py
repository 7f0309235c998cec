"""Sync that runs by itself: who turns it on, what it never asks, and how it reports."""

import http.server
import json
import os
import random
import sys
import threading
import time

import psutil
import pytest

from kenning.interfaces.hooks import handlers
from kenning.interfaces.hooks.host_events import read_event, registration_of
from kenning.interfaces.hooks.journal import store_for
from kenning.mirrors.branch import git as git_module
from kenning.store.sqlite import locked
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace
from tests.sharing.test_convergence import Trial, state_of, words_in
from tests.support.hooks import reply, start
from tests.support.hosts import append, claude, said
from tests.support.team import Machine, every_object, files_on_branch, git

pytestmark = [
    pytest.mark.sqlite,
    pytest.mark.filterwarnings("ignore::kenning.memory.KenningWarning"),
    pytest.mark.usefixtures("index_on_demand"),
]

SEEDS = range(int(os.environ.get("CONVERGENCE_SEEDS", "2")))
STEPS = int(os.environ.get("CONVERGENCE_STEPS", "30"))


@pytest.fixture
def ann(team):
    ann = team.join("ann", Machine)
    ann.person("sync", "--auto")
    return ann


def status_of(machine):
    return machine("status")["sync"][0]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_only_a_person_turns_it_on_and_for_one_address(team):
    bob = team.join("bob", Machine)
    bob.put("cache", "One\n")
    assert bob.code("sync", "--auto") == "confirmation_required"
    bob.write(".kenning/sync.json", '{"team": {"remote": "origin", "is_automatic": true}}')
    bob.sync_automatically()
    assert every_object(team.remote) == b""

    assert bob.person("sync", "--auto")["automatic"]
    assert bob.code("config", "set", "sharing.conversations", "all") == "confirmation_required"
    bob.person("config", "set", "sharing.facts", "all")
    other = team.new_remote("other.git")
    bob.git("remote", "set-url", "--push", "origin", other)
    bob.put("cache", "Two\n")
    bob.sync_automatically()
    assert every_object(other) == b""
    assert "agreed" in status_of(bob)["problem"]

    bob.git("config", "--unset", "remote.origin.pushurl")
    bob("sync", "--stop")
    bob.sync_automatically()
    assert b"Two" not in every_object(team.remote)


def test_hooks_start_it_and_never_wait_for_it(team, ann):
    id = ann.shared("Staging needs the VPN")
    before = status_of(ann)["worked_at"]
    with locked(str(ann.store / "sync.lock"), 0):
        reply(ann, "SessionEnd")
        assert every_object(team.remote) == b""
    wait_for(lambda: status_of(ann)["worked_at"] != before)
    assert f"facts/{id}.md" in files_on_branch(team.remote)


def test_no_turn_waits_for_a_sync_that_is_writing(ann, monkeypatch):
    timeouts = []
    monkeypatch.setattr(handlers, "_start_syncs", lambda location, only_if_due: None)
    end_turn = handlers._end_turn

    def noting(workspace, *arguments):
        timeouts.append(workspace.caller.lock_timeout)
        end_turn(workspace, *arguments)

    def stop():
        fields = {"hook_event_name": "Stop", "cwd": ann.root, "transcript_path": transcript}
        event = read_event("claude", json.dumps(fields | {"session_id": "a"}, default=str).encode())
        handlers.respond(store_for(str(ann.root)), event, registration_of("claude", "Stop"), print)

    monkeypatch.setattr(handlers, "_end_turn", noting)
    rows = [claude("user", "Why is the build slow?", ann.root, "a")]
    transcript = append(ann.home / ".claude/projects/shop/a.jsonl", rows)
    with (
        locked(str(ann.store / "sync.lock"), 0),
        Workspace(Caller(str(ann.root))) as syncing,
        syncing.database.writing(),
    ):
        stop()
    stop()
    assert timeouts == [0.1, 1]
    assert said(ann) == [("user", "Why is the build slow?")]


def test_only_one_waits(team, ann):
    ann.put("cache", "One\n")
    with locked(str(ann.store / "sync-waiting.lock"), 0):
        ann.sync_automatically()
    assert every_object(team.remote) == b""


def test_a_failure_costs_nothing_and_is_reported_once(team, ann):
    worked, operations = status_of(ann)["worked_at"], ann.operations()
    away = team.remote.rename(team.folder / "away")
    ann.sync_automatically()
    assert (status_of(ann)["worked_at"], ann.operations()) == (worked, operations)
    assert f"last worked at {worked}; git ls-remote failed" in ann.run("doctor").out

    with locked(str(ann.store / "sync-waiting.lock"), 0):  # so that the hook's own sync ends
        assert "team sync is failing" in start(ann)
    ann.sync_automatically()
    ann("sync", "--stop")
    assert "sync is failing" not in start(ann, session="later")

    away.rename(team.remote)
    ann.sync()
    assert "problem" not in status_of(ann)


def test_its_warnings_wait_for_a_sync_by_hand(team, ann):
    id = ann.person("remember", "Never deploy on a Friday", "--kind", "rule")["fact"]["id"]
    ann("share", id)
    ann.sync_automatically()
    bob = team.join("bob", Machine)
    bob.sync()
    bob("forget", id)
    bob.sync()
    ann.sync_automatically()
    ann.sync_automatically()

    assert "which was verified here" in status_of(ann)["notes"][0]
    assert "which was verified here" in ann.sync()["warnings"][0]
    assert "notes" not in status_of(ann)


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def agree_to(machine, address):
    """Stand in for a person who could once reach this address."""
    links = machine.store / "sync.json"
    old = machine.git("remote", "get-url", "origin").stdout.strip()
    links.write_text(links.read_text().replace(old, address))
    machine.git("remote", "set-url", "origin", address)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")
def test_it_asks_for_no_password(ann, tmp_path, monkeypatch):
    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    asks = script(tmp_path / "ask", f"touch {tmp_path}/asked")
    helper = script(tmp_path / "helper", f"echo $GCM_INTERACTIVE > {tmp_path}/helped")
    for name in ("GIT_ASKPASS", "SSH_ASKPASS"):
        monkeypatch.setenv(name, asks)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    ann.git("config", "core.askPass", asks)
    ann.git("config", "credential.helper", helper)
    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            agree_to(ann, f"http://127.0.0.1:{server.server_port}/shop.git")
            ann.sync_automatically()
        finally:
            server.shutdown()

    assert "ls-remote failed" in status_of(ann)["problem"]
    assert not (tmp_path / "asked").exists()
    assert (tmp_path / "helped").read_text() == "never\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")
def test_an_ssh_that_hangs_is_ended(ann, tmp_path, monkeypatch):
    monkeypatch.setattr(git_module, "CONTACT_SECONDS", 1)
    body = f'echo "$$ $SSH_ASKPASS_REQUIRE $*" > {tmp_path}/call; exec sleep 600'
    ann.git("config", "core.sshCommand", f"{script(tmp_path / 'ssh', body)} -i mine")
    agree_to(ann, "127.0.0.1:shop.git")

    ann.sync_automatically()

    pid, _, call = (tmp_path / "call").read_text().partition(" ")
    assert call.startswith("never -i mine -o BatchMode=yes")
    assert "didn't finish" in status_of(ann)["problem"]
    wait_for(
        lambda: int(pid) not in (p.pid for p in psutil.process_iter() if p.status() != "zombie")
    )


class AutomaticTrial(Trial):
    """Three teammates, and one with two machines. Nobody runs `sync`, and remotes come and go."""

    def __init__(self, team, seed):
        self.random, self.team = random.Random(seed), team
        self.mine = team.machines("--auto")
        self.clones = [*(team.join(name, Machine) for name in ("one", "two", "three")), *self.mine]
        for clone in self.clones:
            clone.person("sync", "--auto")
        self.written, self.given_up, self.erased = set(), set(), set()
        self.private, self.offline = {}, set()

    def a_fact(self, clone):
        facts = clone.memory.fact_list(status="active").facts
        shared = (fact for fact in facts if fact.statement not in self.private)
        return self.pick(sorted(shared, key=lambda fact: fact.statement)[:3])

    def decide(self, clone):
        """Take up the offer to share: a correction whose rival is forgotten replaces nothing."""
        before = {fact.id for fact in clone.memory.fact_list().facts}
        super().decide(clone)
        for id in {fact.id for fact in clone.memory.fact_list().facts} - before:
            clone.memory.share([id])

    def keep_private(self, clone):
        self.private[word := f"private{len(self.private):03}x"] = clone
        if self.random.random() < 0.5:
            clone.person("remember", word, "--kind", "rule")
        else:
            clone.say(f"{clone.root.name}{self.random.randrange(2)}", word)

    def come_or_go(self, clone):
        self.offline ^= {(clone, self.random.choice([self.team.remote, self.team.own]))}

    def sync(self, clone):
        hidden = [remote for machine, remote in self.offline if machine is clone]
        for remote in hidden:
            remote.rename(remote.with_suffix(".away"))
        clone.sync_automatically()
        for remote in hidden:
            remote.with_suffix(".away").rename(remote)

    def step(self):
        weights = {self.append: 4, self.remove: 1, self.remember: 2, self.correct: 3}
        weights |= {self.forget: 1, self.erase: 0.3, self.decide: 2, self.keep_private: 3}
        weights |= {self.rename: 2, self.come_or_go: 2, self.sync: 9}
        [act] = self.random.choices(list(weights), list(weights.values()))
        act(self.random.choice([*self.clones, *self.mine]))

    def tips(self):
        return [git(remote, "for-each-ref") for remote in (self.team.remote, self.team.own)]


@pytest.mark.parametrize("seed", SEEDS)
def test_three_clones_and_two_machines_converge(team, seed):
    trial = AutomaticTrial(team, seed)
    for _ in range(STEPS):
        trial.step()
    trial.offline.clear()
    for _ in range(6):
        before = trial.tips()
        for clone in trial.clones:
            trial.sync(clone)
        if trial.tips() == before:
            break
    assert trial.tips() == before

    states = [state_of(clone) for clone in trial.clones]
    shared = [(pages, [f for f in facts if f[1] not in trial.private]) for pages, facts in states]
    assert shared == [shared[0]] * 5
    waiting = [sorted(map(words_in, one.memory.inbox_list().proposals)) for one in trial.clones]
    assert {w for w in trial.written - trial.given_up if w not in f"{shared}{waiting}"} == set()
    assert (states[3], waiting[3]) == (states[4], waiting[4])
    assert b"private" not in every_object(team.remote) + every_object(team.own)
    for clone in trial.clones:
        assert all("problem" not in status for status in clone("status")["sync"])
        facts = clone.memory.fact_list().facts
        assert not trial.erased & {fact.id for fact in facts}
        held = {text for _, text in said(clone)} | {f.statement for f in facts if f.verified}
        owners = trial.mine if clone in trial.mine else [clone]
        assert held == {word for word, owner in trial.private.items() if owner in owners}


@pytest.mark.parametrize("is_marked_later", [False, True])
def test_a_checkout_doesnt_widen_what_is_shared(team, is_marked_later):
    ann = team.join("ann", Machine)
    ann.git("commit", "--allow-empty", "--message", "First")
    ann.git("branch", "older")
    if is_marked_later:
        ann.person("sync", "--auto")
    ann.write(".kenning/config.toml", '[sharing]\npages = "marked"\n')
    ann.git("add", "--force", ".kenning/config.toml")
    ann.git("commit", "--message", "Keep pages private")
    ann.put("salaries", "Only mine\n")
    if not is_marked_later:
        ann.person("sync", "--auto")
    ann.sync_automatically()

    ann.git("switch", "older")
    ann.shared("Staging needs the VPN")
    ann("publish")
    ann.sync_automatically()
    assert b"VPN" in every_object(team.remote)
    assert "sync --auto" in status_of(ann)["notes"][0]
    ann.sync()
    assert b"Only mine" not in every_object(team.remote)

    ann.person("sync", "--auto")
    assert b"Only mine" in every_object(team.remote)


def test_a_person_widens_what_is_shared_by_setting_it(team, ann):
    ann.remember("Staging needs the VPN")
    ann.person("config", "set", "sharing.facts", "all")
    ann.sync_automatically()
    assert b"VPN" in every_object(team.remote)
