"""What running servers cost.

Each agent has a `kenning serve`, and one of those has the project's worker. The store has 1,000
turns like those of [Speed](#speed). Each server has answered one `recall`, and each agent has sent
10 prompts, all agents at once and with no pause. Memory is read after that, and is proportional
(PSS), so a page that processes share counts once. It includes the mapped parts of the index and the
vectors. A hook that a busy worker doesn't take within 750 ms does the work itself.
"""

import statistics
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil
from corpora import claude_folder, write_conversations
from measuring import HOOK, KENNING, Inputs, MissingInputError, Run, measure, prompt_event, serving
from reporting import duration, table

AGENTS = (1, 8)
#: There is one prompt about each.
CONVERSATIONS = 10
IDLE_SECONDS = 10
#: A hook that opens the store itself has more than this, and one that hands over far less.
MEGABYTES_OF_A_HANDOVER = 18


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def megabytes(processes: list[psutil.Process]) -> str:
    return f"{sum(process.memory_full_info().pss for process in processes) / 1e6:,.0f} MB"


def measured(project: Path, agents: int, questions: list[str]) -> list[object]:
    def converse(_: int) -> list[Run]:
        return [measure(HOOK, project, prompt_event(question, project)) for question in questions]

    with ExitStack() as stack:
        for _ in range(agents):
            stack.enter_context(serving(project))
        with ThreadPoolExecutor(agents) as threads:
            runs = [run for own in threads.map(converse, range(agents)) for run in own]
        servers = psutil.Process().children()
        helpers = [child for server in servers for child in server.children(recursive=True)]
        memory = [megabytes(group) for group in (servers, helpers, servers + helpers)]
        before = cpu_seconds(servers + helpers)
        time.sleep(IDLE_SECONDS)
        idle = (cpu_seconds(servers + helpers) - before) / IDLE_SECONDS
    handed_over = sum(run.megabytes < MEGABYTES_OF_A_HANDOVER for run in runs)
    return [
        *memory,
        f"{idle:.1%}",
        duration(statistics.median(run.seconds for run in runs)),
        f"{handed_over} of {len(runs)}",
    ]


def rows(inputs: Inputs, *, with_meaning: bool) -> Iterator[list[object]]:
    search = "by meaning" if with_meaning else "by words"
    wanted = [agents for agents in AGENTS if inputs.wants(f"{agents} {search}")]
    if not wanted:
        return
    with inputs.project(f"servers-{search.replace(' ', '-')}") as project:
        folder = claude_folder(project)
        questions = list(write_conversations(folder, project, range(CONVERSATIONS)).values())
        measure([KENNING, "add", folder], project)
        if with_meaning:
            measure([KENNING, "models", "pull"], project)
            measure([KENNING, "embed"], project)
        for agents in wanted:
            yield [agents, search, *measured(project, agents, questions)]


def figures(inputs: Inputs) -> Iterator[str]:
    if sys.platform != "linux":
        raise MissingInputError("it needs Linux, which reports proportional memory")
    found = list(rows(inputs, with_meaning=False))
    if inputs.with_meaning:
        found += rows(inputs, with_meaning=True)
    memory = ["Servers", "Worker", "In all"]
    hooks = ["Prompt hook, median", "Answered by the worker"]
    yield table(["Agents", "Search", *memory, "Idle, of one core", *hooks], found)
