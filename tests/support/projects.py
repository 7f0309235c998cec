"""A folder in which a test runs the command line."""

import io
import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from kenning import Memory
from kenning.interfaces.cli.main import main
from kenning.store.contents import every_value
from kenning.store.schema import open_shared
from kenning.workspace import presence
from kenning.workspace.discovery import project_location


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Project:
    """A folder in which to run the command line."""

    def __init__(self, root, capsys, monkeypatch):
        self.root = root
        self._capsys = capsys
        self._monkeypatch = monkeypatch
        root.mkdir(parents=True, exist_ok=True)

    def aim(self):
        """Point the environment at its store. One in SQLite needs nothing."""

    def at(self, folder):
        return Project(Path(os.path.normpath(self.root / folder)), self._capsys, self._monkeypatch)

    @property
    def memory(self):
        self.aim()
        return Memory.open(self.root)

    @property
    def store(self):
        """Its private folder."""
        return Path(project_location(str(self.root)).folder)

    @property
    def in_tree(self):
        return self.root / ".kenning"

    def run(self, *argv, stdin=""):
        self.aim()
        self._monkeypatch.chdir(self.root)
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        self._capsys.readouterr()
        try:
            status = main([str(each) for each in argv])
        except SystemExit as exit:
            status = exit.code
        return Outcome(status, *self._capsys.readouterr())

    def __call__(self, *argv, stdin=""):
        """The reply of a command that must succeed."""
        outcome = self.run("--json", *argv, stdin=stdin)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    def person(self, *argv, stdin=""):
        """The reply of a command that a person runs at a terminal, which must succeed."""
        with self._monkeypatch.context() as patch:
            patch.setattr(presence, "has_terminal", lambda: True)
            return self(*argv, stdin=stdin)

    def text(self, *argv, stdin=""):
        """What a command that must succeed prints on a terminal."""
        with self._monkeypatch.context() as patch:
            patch.setattr(sys.stdout, "isatty", lambda: True)
            outcome = self.run(*argv, stdin=stdin)
        assert outcome.status == 0, outcome.err
        return outcome.out

    def error(self, *argv, stdin=""):
        """The error of a command that must fail, and must change nothing."""
        before = self.operations()
        outcome = self.run(*argv, stdin=stdin)
        assert (outcome.status, outcome.out) == (1, "")
        assert self.operations() == before
        return json.loads(outcome.err)["error"]

    def code(self, *argv, stdin=""):
        return self.error(*argv, stdin=stdin)["code"]

    def operations(self):
        outcome = self.run("status")
        return json.loads(outcome.out)["operations"] if outcome.status == 0 else None

    def start(self, *argv, prefix=(), **options):
        """Start the real program in a process of its own."""
        self.aim()
        command = [*prefix, sys.executable, "-m", "kenning", *map(str, argv)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(command, cwd=self.root, encoding="utf-8", **pipes | options)

    def process(self, *argv, **options):
        process = self.start(*argv, **options)
        out, err = process.communicate()
        return Outcome(process.returncode, out, err)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write_rows(self, name, rows):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def add(self, name, content):
        self.write(name, content)
        return self("add", name)

    def put(self, slug, body, *flags):
        return self("page", "put", slug, "--file", "-", *flags, stdin=body)

    def source(self, name, content, *flags):
        """Add a source the strict way, and return its number."""
        self.write(name, content)
        return self("source", "add", name, *flags)["source"]["id"]

    def found(self, query, *flags):
        return [each["identifier"] for each in self("search", query, *flags)["results"]]

    def issues(self, *flags):
        return [
            (each["code"], each["page"], each["target"]) for each in self("lint", *flags)["issues"]
        ]

    def finish(self, *argv):
        """Start background work, and wait for it."""
        return self("work", "watch", self(*argv)["work"]["id"])["work"]

    def page_file(self, key):
        return self.in_tree / "wiki" / f"{key}.md"

    def remember(self, statement, *flags):
        return self("remember", statement, *flags)["fact"]

    def recall(self, query, *flags):
        return self("recall", *flags, "--", query)["items"]

    def texts(self, query, *flags):
        return [item["text"] for item in self.recall(query, *flags)]

    def store_files(self):
        paths = {*self.store.rglob("*"), *self.in_tree.rglob("*")}
        return sorted(path for path in paths if path.is_file())

    def stored_bytes(self):
        files = [path.read_bytes() for path in self.store_files()]
        if url := os.environ.get("KENNING_DATABASE_URL"):
            with closing(open_shared(url)) as database, database.reading():
                values = [value for _, value in every_value(database)]
            files += [each.encode() if isinstance(each, str) else each for each in values]
        return b"".join(files)

    def git(self, *argv):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        command = ["git", *identity, *map(str, argv)]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True)


class Notes(Project):
    """A project whose own folder is adopted."""

    def adopt(self, files):
        for name, content in files.items():
            self.write(name, content)
        self("init", "--pages", ".")
        return self

    def read(self, key):
        return (self.root / f"{key}.md").read_bytes().decode()

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file())
        named = {path.relative_to(self.root).as_posix(): path for path in paths}
        return {name: path.read_bytes() for name, path in named.items() if not name.startswith(".")}

    def keys(self, *argv):
        outcome = self.run(*argv, "-f", "keys")
        assert outcome.status == 0, outcome.err
        return outcome.out.splitlines()

    def refusal(self, *argv):
        """The error of a command that a guard or a bad query must stop."""
        before = self.files()
        outcome = self.run(*argv)
        assert (outcome.status, outcome.out, self.files()) == (2, "", before)
        return json.loads(outcome.err)["error"]
