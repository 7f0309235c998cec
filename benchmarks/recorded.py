"""Real histories, put where their hosts would have kept them for a throwaway project.

A history is a folder of `histories/` under `--sets`. It holds `corpus/`, with one transcript for
each conversation, any files of questions, and `repository`, a Git folder of the project's code.
"""

import json
import os
import re
import subprocess
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from corpora import claude_folder
from measuring import MissingInputError, environment

_CWD = re.compile(r'"cwd": ?"([^"\\]+)"')
#: What comes before a path in a tool's arguments. Paths in what was said are left as they are.
_BEFORE_PATH = r'("(?:cwd|workdir|path|file_path|filePath)\\?": ?\\?"|\*\*\* \w+ File: )'
_FIRST_ROWS = {'"session_meta"': "codex", '"session.start"': "copilot"}


class Transcript(NamedTuple):
    conversation: str
    host: str
    lines: list[str]
    rows: list[dict]
    #: When each line was written. It never goes back, and a row with no time has the one before.
    times: list[datetime]

    def place(self, project: Path) -> Path:
        """Where its host keeps it, if the home is the folder above the project."""
        if self.host == "codex":
            name = f"{self.times[0]:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.conversation}.jsonl"
            return project.parent / ".codex/sessions" / name
        if self.host == "copilot":
            return project.parent / ".copilot/session-state" / self.conversation / "events.jsonl"
        return claude_folder(project) / f"{self.conversation}.jsonl"

    def append(self, project: Path, start: int = 0, stop: int | None = None) -> None:
        """Write these lines, as if the conversation had taken place in the project."""
        folders = "|".join(map(re.escape, self._work_trees()))
        pattern = rf'{_BEFORE_PATH}(?:{folders})(?=[/"\\])'
        text = "".join(f"{line}\n" for line in self.lines[start:stop])
        path = self.place(project)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(re.sub(pattern, rf"\g<1>{project}", text))

    def _work_trees(self) -> list[str]:
        """The tops of the work trees that it took place in, the innermost first."""
        tops: list[str] = []
        for folder in sorted({found[1] for line in self.lines if (found := _CWD.search(line))}):
            outer = next((top for top in reversed(tops) if folder.startswith(f"{top}/")), None)
            if outer is None or "worktrees/" in folder.removeprefix(outer):
                tops.append(folder)
        return tops[::-1]


def read_transcript(path: Path) -> Transcript:
    lines = list(filter(None, path.read_text("utf-8").split("\n")))
    rows = list(map(_row, lines))
    stamps = [row.get("timestamp") for row in rows]
    latest, times = datetime.fromisoformat(next(filter(None, stamps))), []
    for stamp in stamps:
        if stamp:
            latest = max(latest, datetime.fromisoformat(stamp))
        times.append(latest)
    host = next((host for mark, host in _FIRST_ROWS.items() if mark in lines[0][:200]), "claude")
    return Transcript(path.stem, host, lines, rows, times)


def _row(line: str) -> dict:
    try:
        return json.loads(line)
    except ValueError:
        return {}


def histories_in(sets: Path | None) -> list[Path]:
    found = sorted(sets.glob("histories/*/corpus")) if sets else []
    if not found:
        raise MissingInputError("--sets must name a folder with histories/*/corpus")
    return [corpus.parent.absolute() for corpus in found]


def transcripts_in(history: Path) -> list[Transcript]:
    return [read_transcript(path) for path in sorted(history.glob("corpus/*.jsonl"))]


def git(folder: Path, *arguments: object, date: datetime | None = None) -> str:
    variables = environment(folder)
    for role in ("AUTHOR", "COMMITTER"):
        variables |= {f"GIT_{role}_NAME": "Sam", f"GIT_{role}_EMAIL": "sam@example.com"}
        if date:
            variables[f"GIT_{role}_DATE"] = date.isoformat()
    command = ["git", *map(str, arguments)]
    return subprocess.check_output(command, cwd=folder, env=variables, encoding="utf-8").strip()


def check_out(history: Path, project: Path, moment: datetime) -> bool:
    """Put the project at the main branch's last commit before `moment`, and say if it moved.

    The project borrows the repository's objects but none of its refs, so nothing later is in reach.
    """
    source = history / "repository"
    if not source.is_dir():
        raise MissingInputError(f"{source} must be a Git folder of that project")
    objects = git(source, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (project / ".git/objects/info/alternates").write_bytes(os.fsencode(objects))
    commit = git(source, "rev-list", "-1", "--first-parent", f"--before={moment}", "HEAD")
    if not commit or commit == git(project, "for-each-ref", "--format=%(objectname)", "refs/heads"):
        return False
    git(project, "update-ref", "HEAD", commit)
    git(project, "read-tree", "--reset", commit)
    git(project, "clean", "--quiet", "--force", "-d", "--exclude=.kenning")
    # This writes the other files and then fails, if the copy of the repository lacks large ones.
    command = ["git", "checkout-index", "--all", "--force", "--index"]
    subprocess.run(command, cwd=project, env=environment(project), capture_output=True)
    return True
