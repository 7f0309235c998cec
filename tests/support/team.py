"""Clones of one bare repository, each with a store."""

import subprocess
from pathlib import Path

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


class Team:
    def __init__(self, folder, capsys, monkeypatch):
        self.folder = folder
        self._fixtures = capsys, monkeypatch
        self.remote = self.new_remote("remote.git")

    def new_remote(self, name):
        git(self.folder, "init", "--quiet", "--bare", "--template=", name)
        git(self.folder / name, "config", "receive.autogc", "false")
        return self.folder / name

    def join(self, name):
        clone = Clone(self.folder / name, *self._fixtures)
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
