"""Clones of one bare repository, each with a store."""

import subprocess
from pathlib import Path

from kenning.sharing.automatic import sync_automatically
from tests.support.hooks import capture
from tests.support.hosts import append, claude
from tests.support.projects import Project


class Clone(Project):
    def sync(self, *argv):
        return self("sync", *argv)

    def shared(self, statement, *flags):
        id = self.remember(statement, *flags)["id"]
        self("share", id)
        return id

    def fact(self, id):
        return self("fact", "show", id)["fact"]

    def statements(self, status="active"):
        return sorted(
            each["statement"] for each in self("fact", "list", "--status", status)["facts"]
        )

    def pages(self):
        files = (self.in_tree / "wiki").glob("*/*.md")
        return {path.stem: path.read_text("utf-8") for path in files}

    def inbox(self):
        return self("inbox", "list")["proposals"]


class Machine(Clone):
    """A clone with a home folder of its own, and so its own key and global store."""

    @property
    def home(self):
        return self.root.with_name(f"{self.root.name}-home")

    @property
    def key(self):
        return self.home / ".kenning/personal.key"

    @property
    def store(self):
        self.aim()
        return super().store

    def aim(self):
        for name in ("HOME", "USERPROFILE"):
            self._monkeypatch.setenv(name, str(self.home))

    def sync_mine(self, *argv):
        return self("sync", "--personal", *argv)

    def sync_automatically(self):
        """Do what the process does that a hook starts."""
        self.aim()
        sync_automatically(str(self.root), "project")

    def say(self, session, *prompts):
        """Type prompts to an agent, and capture them."""
        path = self.home / f".claude/projects/shop/{session}.jsonl"
        rows = [claude("user", text, self.root, session, uuid=text) for text in prompts]
        self.aim()
        capture(self, append(path, rows))


class Team:
    def __init__(self, folder, capsys, monkeypatch):
        self.folder = folder
        self._fixtures = capsys, monkeypatch
        self.remote = self.new_remote("remote.git")

    def new_remote(self, name):
        git(self.folder, "init", "--quiet", "--bare", "--template=", name)
        git(self.folder / name, "config", "receive.autogc", "false")
        return self.folder / name

    def machines(self, *flags):
        """Two machines of one person, linked through the remote `self.own`."""
        self.own = self.new_remote("own.git")
        laptop, desktop = self.join("laptop", Machine), self.join("desktop", Machine)
        laptop.person("sync", "--personal", self.own, *flags)
        desktop.person("sync", "--personal", self.own, "--key", laptop.key, *flags)
        return laptop, desktop

    def join(self, name, kind=Clone):
        clone = kind(self.folder / name, *self._fixtures)
        clone.git("init", "--quiet", "--template=")
        with open(clone.root / ".git/config", "a") as config:
            config.write(
                f'[user]\nname = {name}\nemail = {name}@example.org\n[remote "origin"]\n'
                f"url = {self.remote.as_posix()}\nfetch = +refs/heads/*:refs/remotes/origin/*\n"
            )
        clone("init")
        return clone

    def clone(self, name, *argv):
        git(self.folder, "clone", "--quiet", "--template=", *argv, name)
        clone = Clone(self.folder / name, *self._fixtures)
        clone("init")
        return clone

    def edit_by_hand(self, edit):
        """Check the remote's branch out, change its files, and push that."""
        desk = self.folder / "desk"
        if not desk.exists():
            git(self.folder, "clone", "--quiet", "--branch", "memory", self.remote, desk)
        git(desk, "pull", "--quiet")
        edit(desk)
        git(desk, "add", "--all")
        git(desk, "commit", "--quiet", "--allow-empty", "--message", "By hand")
        git(desk, "push", "--quiet")
        return desk


def in_turn(*clones):
    """Sync each, and give the last reply."""
    return [clone.sync() for clone in clones][-1]


def git(folder, *argv):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    command = ["git", *identity, *map(str, argv)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout


def every_object(repository: Path):
    """Reachable or not."""
    return git(repository, "cat-file", "--batch-all-objects", "--batch")


def files_on_branch(repository):
    return git(repository, "ls-tree", "-r", "--name-only", "memory").decode().split()
