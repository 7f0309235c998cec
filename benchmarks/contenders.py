"""kenning and deja-vu as an agent meets them: whole processes, at their default settings."""

import json
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from corpora import claude_folder
from measuring import Inputs, measure, serving
from recorded import git

#: The prompt hook gives up a little after this, so on a busy machine a silence may not be its own.
_NEAR_DEADLINE = 2.0


class Contender:
    name: str
    #: Whether it reads a repository's commits and files, as well as transcripts.
    reads_repository = False

    def install(self, project: Path) -> None:
        """Do what a user does once for a project."""

    def catch_up(self, project: Path) -> None:
        """Read the transcripts and commits that are new."""
        raise NotImplementedError

    def running(self, project: Path) -> AbstractContextManager[None]:
        """Keep up whatever a host keeps up during a conversation."""
        return nullcontext()

    def search(self, project: Path, question: str) -> str:
        raise NotImplementedError

    def hook_command(self, host: str, event: str) -> list[object] | None:
        raise NotImplementedError

    def send(self, project: Path, event: str, host: str = "claude", **fields: object) -> str:
        """Send a hook event, and give the text that the host would put before the model."""
        command = self.hook_command(host, event)
        if command is None:
            return ""
        given = json.dumps({"hook_event_name": event, "cwd": str(project)} | fields, default=str)
        run = measure(command, project, given)
        if not run.output.strip():
            if event == "UserPromptSubmit" and run.seconds > _NEAR_DEADLINE:
                print(f"{self.name} was silent after {run.seconds:.1f} s", file=sys.stderr)
            return ""
        return json.loads(run.output).get("hookSpecificOutput", {}).get("additionalContext", "")

    def brief(self, project: Path, prompt: str) -> str:
        """The prompt hook's reply to the first prompt of a new conversation."""
        session = uuid.uuid4()
        transcript = claude_folder(project) / f"{session}.jsonl"
        fields = {"session_id": session, "transcript_path": transcript, "prompt": prompt}
        return self.send(project, "UserPromptSubmit", **fields)


class Kenning(Contender):
    reads_repository = True

    def __init__(self, program: Path, *, has_model: bool = False) -> None:
        self.name = "kenning, with meaning" if has_model else "kenning, by words"
        self._program = program
        self._has_model = has_model

    def install(self, project: Path) -> None:
        measure([self._program, "init"], project)
        if self._has_model:
            measure([self._program, "models", "pull"], project)

    def catch_up(self, project: Path) -> None:
        measure([self._program, "backfill"], project)
        self._embed(project)

    def add_files(self, project: Path) -> None:
        measure([self._program, "add", "."], project)
        self._embed(project)

    def _embed(self, project: Path) -> None:
        if self._has_model:
            measure([self._program, "embed"], project)

    def running(self, project: Path) -> AbstractContextManager[None]:
        """By words the server could change a hook's time but not its reply, so none is started."""
        return serving(project, self._program) if self._has_model else nullcontext()

    def search(self, project: Path, question: str) -> str:
        return measure([self._program, "recall", "--", question], project).output

    def hook_command(self, host: str, event: str) -> list[object]:
        return [self._program, "hook", "--host", host]


class Deja(Contender):
    name = "deja-vu"

    def catch_up(self, project: Path) -> None:
        measure(["deja", "index"], project)

    def search(self, project: Path, question: str) -> str:
        return measure(["deja", "search", question], project).output

    def hook_command(self, host: str, event: str) -> list[object] | None:
        command = {"SessionStart": "hook-context", "UserPromptSubmit": "hook-prompt"}.get(event)
        return ["deja", command] if command else None


def contenders(inputs: Inputs) -> list[Contender]:
    found: list[Contender] = [Kenning(inputs.program)]
    if inputs.with_meaning:
        found.append(Kenning(inputs.program, has_model=True))
    if shutil.which("deja"):
        found.append(Deja())
    return found


@contextmanager
def new_project(contender: Contender) -> Iterator[Path]:
    """An empty Git repository in a home of its own, with the contender installed."""
    os.environ["KENNING_BACKUP"] = "off"  # its process would outlast the folder
    os.environ.pop("KENNING_HOME", None)
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "home", "project").resolve()
        project.mkdir(parents=True)
        git(project, "init", "--quiet", "--initial-branch=main")
        contender.install(project)
        yield project


def folded(text: str) -> str:
    return " ".join(text.split())
