"""The first release, which kept the whole store in `.kenning/`, taken from Git's history."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

COMMIT = "8377786"
#: The release took a terminal for a person.
_PROGRAM = """
import sys
from kenning.doors.cli.main import main
sys.stdin.isatty = sys.stdout.isatty = lambda: True
sys.exit(main(sys.argv[1:]))
"""
#: It needed RE2, which is no longer installed, to see which of several patterns match a text.
_RE2 = """
from re import escape, search

class Set(list):
    SearchSet = classmethod(lambda cls: cls())
    Add = list.append
    Compile = lambda self: None
    def Match(self, text):
        return [number for number, clue in enumerate(self) if search(clue.encode(), text)]
"""


def unpack(folder):
    command = ["git", "archive", "--format=zip", COMMIT, "src"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the repository's history, with commit {COMMIT}")
    with ZipFile(io.BytesIO(archive.stdout)) as sources:
        sources.extractall(folder)
    (folder / "src/re2.py").write_text(_RE2)
    return Release(folder / "src")


class Release:
    def __init__(self, sources):
        self._sources = sources

    def __call__(self, project, *argv):
        """The reply of a command that a person runs, which must succeed."""
        return json.loads(self.python(project, _PROGRAM, "--json", *argv))

    def python(self, project, program, *argv):
        """What a program that imports the release prints."""
        command = [sys.executable, "-c", program, *map(str, argv)]
        environment = os.environ | {"PYTHONPATH": str(self._sources)}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        done = subprocess.run(
            command, cwd=project.root, env=environment, capture_output=True, input=b""
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()
