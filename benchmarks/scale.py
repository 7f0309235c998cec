"""A million passages, and a live server.

Two stores of the made-up conversations above, and one of `linux-doc-6.1`. The whole processes take
turns, in medians of 50, and their memory is the highest peak. The server is `kenning serve` without
a model, asked 300 times by the official MCP client over stdio, after 10 calls to warm it. Questions
are drawn from the whole of a store's conversations; the documents have the ten above.
"""

import os
import statistics
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path

from corpora import KERNEL_QUESTIONS, write_conversations
from measuring import KENNING, Inputs, Run, empty_project, in_turns, measure, tool_calls, typical
from reporting import duration, table

ROUNDS = 50
WARMING, CALLS = 10, 300


def recalling(project: Path, questions: list[str]) -> Callable[[int], Run]:
    return lambda number: measure([KENNING, "recall", questions[number % len(questions)]], project)


def session(project: Path, questions: list[str], count: int) -> tuple[list[float], float]:
    """The seconds of each call, and the CPU seconds of the server's whole life."""
    calls = ({"query": question} for question in islice(cycle(questions), count))
    before = os.times()
    answers = tool_calls([KENNING, "serve"], project, "recall", calls)
    after = os.times()
    return [seconds for seconds, _ in answers], sum(after[2:4]) - sum(before[2:4])


def served(project: Path, questions: list[str]) -> list[str]:
    _, to_warm = session(project, questions, WARMING)
    seconds, in_all = session(project, questions, WARMING + CALLS)
    median, slow = statistics.quantiles(seconds[WARMING:], n=20)[9::9]
    return [duration(each) for each in (median, slow, (in_all - to_warm) / CALLS)]


def figures(inputs: Inputs) -> Iterator[str]:
    corpus = inputs.linux_doc()
    with empty_project() as small:
        large, documents = small.with_name("large"), small.with_name("documents")
        for project in (large, documents):
            project.mkdir()
            measure([KENNING, "init"], project)
        measure([KENNING, "add", corpus], documents)
        sessions = small.with_name("sessions")
        questions = list(write_conversations(sessions, small, range(1000)).values())
        for project in (small, large):
            measure([KENNING, "add", sessions], project)
        later = write_conversations(sessions, small, range(1000, 10_000)).values()
        growth = measure([KENNING, "add", sessions], large)
        stores = {
            "100,000 turns": (small, questions[::3]),
            "1,000,000 turns": (large, [*questions, *later][::33]),
            "`linux-doc-6.1`": (documents, KERNEL_QUESTIONS),
        }
        runs = in_turns({name: recalling(*each) for name, each in stores.items()}, ROUNDS)
        calls = {name: served(*each) for name, each in stores.items()}
    recalls = {name: typical(each) for name, each in runs.items()}
    yield table(
        ["Store", "`recall` (CPU)", "Memory", "Server: median", "95th percentile", "Mean CPU"],
        [
            [
                name,
                f"{duration(run.seconds)} ({duration(run.cpu_seconds)})",
                f"{run.megabytes:.0f} MB",
                *calls[name],
            ]
            for name, run in recalls.items()
        ],
    )
    few, many, _ = recalls.values()
    yield (
        f"Ten times the turns take {many.seconds / few.seconds:.2f} times as long to recall from"
        f" ({many.cpu_seconds / few.cpu_seconds:.2f} by CPU).\nAdding the other 900,000 took"
        f" {duration(growth.seconds)} ({duration(growth.cpu_seconds)} of CPU), and the larger of"
        f" its two processes {growth.megabytes:.0f} MB."
    )
