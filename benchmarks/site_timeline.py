"""The timeline in the browser.

`kenning ui` on 1,000 made-up conversations of 100 turns each. A time runs from asking for a view
until all its HTML has arrived, in medians of 5 requests. The timeline reads the conversations that
it passes over, so a late page costs more than a date does.
"""

import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from corpora import claude_folder, write_conversations
from measuring import KENNING, Inputs, empty_project, environment, measure
from reporting import duration, table

RUNS = 5
VIEWS = {
    "Home": "/",
    "The timeline's tenth page": "/conversations?offset=270",
    "The timeline, from a date halfway back": "/conversations?until=2026-01-15",
    "An episode": "/conversation?at={handle}",
    "What hiding a turn would do": "/hide?turn={handle}",
}


@contextmanager
def serving(project: Path) -> Iterator[str]:
    """Run `kenning ui`, and give what its addresses start with."""
    command, variables = [KENNING, "ui", "--no-open"], environment(project)
    with subprocess.Popen(
        command, cwd=project, env=variables, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().split()[-1].replace("/?token=", "/")
        finally:
            server.terminate()


def seconds_to_get(client: httpx.Client, address: str) -> float:
    started = time.perf_counter()
    client.get(address).raise_for_status()
    return time.perf_counter() - started


def figures(inputs: Inputs) -> Iterator[str]:
    with empty_project() as project:
        write_conversations(claude_folder(project), project, range(1000))
        measure([KENNING, "backfill"], project)
        with serving(project) as root, httpx.Client(trust_env=False, timeout=120) as client:
            handle = re.search(r"conversation\?at=(t[\d.]+)", client.get(f"{root}/").text)[1]
            rows = []
            for name, path in VIEWS.items():
                address = root + path.format(handle=handle)
                seconds = statistics.median(seconds_to_get(client, address) for _ in range(RUNS))
                rows.append([name, duration(seconds)])
            yield table(["View", "Time"], rows)
