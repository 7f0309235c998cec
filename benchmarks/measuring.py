"""What the benchmarks share: their inputs, a throwaway project, and timing of whole processes."""

import compileall
import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

import kenning
from kenning.workspace import worker_address
from kenning.workspace.discovery import project_location

KENNING = str(Path(sys.executable).with_name("kenning"))
HOOK = [KENNING, "hook", "--host", "claude"]

Name = TypeVar("Name")


class MissingInputError(Exception):
    """A benchmark can't run here. The message says what to get."""


class Inputs(NamedTuple):
    """The data that isn't in this repository."""

    sets: Path | None
    documents: Path
    #: Whether the figures go on the page.
    is_published: bool
    #: A pattern for the names of the rows to measure.
    only: str
    #: The kenning that `decisions` and `histories` measure.
    program: Path
    with_meaning: bool
    #: A pattern for the names of a history's files of questions.
    questions: str
    #: Where to write each reply, if anywhere.
    replies: Path | None
    #: How often to run each timed command, if not as often as the benchmark's method says.
    rounds: int | None
    #: Where made-up corpora are kept once they have been written.
    corpora: Path
    #: Where to keep projects and their stores from one run to the next, if anywhere.
    kept: Path | None

    def corpus(self, name: str, write: Callable[[Path], object]) -> Path:
        """The folder of a made-up corpus, which `write` fills if no earlier run has."""
        folder = self.corpora / name
        if not folder.exists():
            self.corpora.mkdir(parents=True, exist_ok=True)
            unfinished = Path(tempfile.mkdtemp(dir=self.corpora))
            write(unfinished)
            unfinished.rename(folder)
        return folder

    def project(self, name: str) -> AbstractContextManager[Path]:
        """The project that an earlier run has kept under this name, or else an empty one."""
        return _project_in(self.kept / name) if self.kept else empty_project()

    def wants(self, row: str) -> bool:
        return bool(re.search(self.only, row))

    def keep_replies(self, replies: Iterable[Mapping[str, object]]) -> None:
        if self.replies:
            with self.replies.open("a", encoding="utf-8") as file:
                file.writelines(json.dumps(reply, ensure_ascii=False) + "\n" for reply in replies)

    def stores(self, name: str) -> list[Path]:
        """The folders of the set `locomo` or `docs`, each with `corpus/` and `questions.jsonl`."""
        found = sorted(self.sets.glob(f"{name}/*/questions.jsonl")) if self.sets else []
        if not found:
            raise MissingInputError(f"--sets must name a folder with {name}/*/questions.jsonl")
        return [path.parent.resolve() for path in found]

    def linux_doc(self) -> Path:
        if not self.documents.is_dir():
            raise MissingInputError("install Debian's linux-doc-6.1, or give --linux-doc")
        return self.documents.resolve()


def json_lines(path: Path) -> list:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line.strip()]


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    gigabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{os.cpu_count()} cores of {model[1] if model else platform.machine()} with"
        f" {gigabytes:.0f} GB, {platform.system()} and Python {platform.python_version()},"
        f" at a load of {os.getloadavg()[1]:.1f}"
    )


@contextmanager
def empty_project() -> Iterator[Path]:
    """A folder with a new store, under a home of its own."""
    with tempfile.TemporaryDirectory() as scratch, _project_in(Path(scratch)) as project:
        yield project


@contextmanager
def _project_in(home: Path) -> Iterator[Path]:
    compileall.compile_dir(Path(kenning.__file__).parent, quiet=1)
    os.environ["KENNING_HOME"] = str(home / "global")
    os.environ["KENNING_BACKUP"] = "off"  # its process would outlast the folder
    project = home / "project"
    project.mkdir(parents=True, exist_ok=True)
    kenning.Memory.open(project).init()
    yield project


def empty_store(project: Path) -> None:
    """Replace the project's store with a new one."""
    shutil.rmtree(project_location(str(project)).folder)
    shutil.rmtree(project / ".kenning")
    kenning.Memory.open(project).init()


class Run(NamedTuple):
    seconds: float
    #: Of all its threads and children.
    cpu_seconds: float
    megabytes: float
    output: str = ""


def measure(command: Sequence[object], folder: Path, given: str = "") -> Run:
    """One whole process. Its home is the folder above `folder`, so it sees nobody's own files."""
    stopwatch = [sys.executable, "-IS", Path(__file__).with_name("stopwatch.py")]
    done = subprocess.run(
        [*stopwatch, *map(str, command)],
        cwd=folder,
        env=environment(folder),
        input=given,
        capture_output=True,
        encoding="utf-8",
    )
    errors, _, usage = done.stderr.rpartition("\n")
    if done.returncode:
        raise RuntimeError(f"{command} failed: {errors or usage}")
    return Run(*map(float, usage.split()), done.stdout)


def environment(folder: Path) -> dict[str, str]:
    kept = ("PATH", "LANG", "KENNING_HOME", "KENNING_BACKUP")
    kept += ("BASIC_MEMORY_", "FASTMCP_", "HF_", "SSL_CERT_")  # a peer downloads a model
    inherited = {name: value for name, value in os.environ.items() if name.startswith(kept)}
    return inherited | {"HOME": str(folder.parent)}


def in_turns(work: Mapping[Name, Callable[[int], Run]], rounds: int) -> dict[Name, list[Run]]:
    """Each is given the round's number. They take turns, so that all meet the same noise."""
    runs: dict[Name, list[Run]] = {name: [] for name in work}
    for number in range(rounds):
        for name, run in work.items():
            runs[name].append(run(number))
    return runs


def typical(runs: Sequence[Run]) -> Run:
    """The median times, and the highest peak of memory."""
    seconds, cpu_seconds, megabytes, _ = zip(*runs, strict=True)
    return Run(statistics.median(seconds), statistics.median(cpu_seconds), max(megabytes))


def prompt_event(prompt: str, project: Path) -> str:
    """What Claude Code gives a hook at a conversation's first prompt."""
    event = {"hook_event_name": "UserPromptSubmit", "session_id": str(uuid.uuid4())}
    return json.dumps(
        event | {"cwd": str(project), "prompt": prompt, "transcript_path": f"{project}.jsonl"}
    )


@contextmanager
def serving(project: Path, program: object = KENNING) -> Iterator[None]:
    """Keep `kenning serve` running, as a host does, from when it has answered one `recall`."""
    client = {"name": "benchmarks", "version": "1"}
    opening = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    recall = {"name": "recall", "arguments": {"query": "what was decided about the build?"}}
    messages = [
        {"id": 1, "method": "initialize", "params": opening},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": recall},
    ]
    with subprocess.Popen(
        [str(program), "serve"],
        cwd=project,
        env=environment(project),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            if "id" in message:
                answers = map(json.loads, server.stdout)
                answer = next(answer for answer in answers if answer.get("id") == message["id"])
                assert "result" in answer, answer
        try:
            if str(program) == KENNING:
                _wait_for_worker(project)
            yield
        finally:
            server.communicate()  # it ends when its input does


def _wait_for_worker(project: Path) -> None:
    home = environment(project).get("KENNING_HOME") or project.parent / ".kenning"
    deadline = time.monotonic() + 60
    while not any(Path(home, worker_address.FOLDER_NAME).glob("*.sock")):
        assert time.monotonic() < deadline, "the server has started no worker"
        time.sleep(0.05)


def tool_calls(
    command: Sequence[str], folder: Path, tool: str, calls: Iterable[dict[str, object]]
) -> list[tuple[float, str]]:
    """Each call's seconds and text, from one live MCP server through the official client."""
    import anyio
    import mcp

    server = mcp.StdioServerParameters(
        command=command[0], args=list(command[1:]), cwd=folder, env=environment(folder)
    )
    answers = []

    async def ask() -> None:
        async with mcp.Client(server) as client:
            for arguments in calls:
                started = time.perf_counter()
                result = await client.call_tool(tool, arguments)
                answers.append((time.perf_counter() - started, result.content[0].text))
                assert not result.is_error, result.content

    anyio.run(ask)
    return answers
