"""Servers.

Two servers share one PostgreSQL database, with `fsync` on, and they and the clients share this
machine. Each client is a thread that connects anew for each request and never pauses: it remembers
a fact through one server, recalls it through the other, and adds a task. This version and the first
release, whose program `KENNING_RELEASE` names, each have two servers and a database that starts
empty. After a warm-up they take turns: three of 5 seconds for each load. A write is kept if the
database has it at the end.
"""

import os
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import Inputs, MissingInputError
from reporting import duration, table

from kenning.store.postgres.engine import Postgres

sys.path.append(str(Path(__file__).parent.parent))
from tests.support.cluster import Cluster, programs
from tests.support.fleet import CLIENTS, KENNING, Load, two_servers

SECONDS = 5
TURNS = 3
ROUTES = ("remember", "recall", "task/add")


def cpu_seconds(pid: int | str) -> float:
    """Of a process and its children, whether they have ended or not."""
    with suppress(OSError):  # it has just ended, and its parent counts it
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        living = sum(map(cpu_seconds, children))
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        return living + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return 0.0


class Deployment:
    """One version's servers and database, and the turns that they have had."""

    def __init__(self, stack: ExitStack, program: list[str]) -> None:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        self._cluster = stack.enter_context(Cluster(fsync=True))
        servers = two_servers(folder, self._cluster.url, program)
        self._nodes, self._token = stack.enter_context(servers)
        with Load(self._nodes, self._token) as warming:
            warming.wait_for(4 * CLIENTS)
        self._loads: dict[int, list[Load]] = defaultdict(list)
        self._spent: dict[int, list[list[float]]] = defaultdict(list)

    def _clocks(self) -> tuple[float, float, float]:
        """The time, the servers' CPU time and the database's."""
        postmaster = (self._cluster.folder / "data/postmaster.pid").read_text().split()[0]
        servers = sum(cpu_seconds(node.process.pid) for node in self._nodes)
        return time.perf_counter(), servers, cpu_seconds(postmaster)

    def take_turn(self, clients: int) -> None:
        before = self._clocks()
        with Load(self._nodes, self._token, clients) as load:
            time.sleep(SECONDS)
        spent = [end - start for start, end in zip(before, self._clocks(), strict=True)]
        self._spent[clients].append(spent)
        self._loads[clients].append(load)

    def _times(self, clients: int, *routes: str) -> list[float]:
        loads = self._loads[clients]
        return [seconds for load in loads for route in routes for seconds in load.seconds[route]]

    def rate(self, clients: int) -> float:
        return len(self._times(clients, *ROUTES)) / sum(turn[0] for turn in self._spent[clients])

    def row(self, clients: int) -> list[str]:
        loads, requests = self._loads[clients], len(self._times(clients, *ROUTES))
        _, servers, database = map(sum, zip(*self._spent[clients], strict=True))
        latencies = [
            f"{duration(statistics.median(times))} /"
            f" {duration(statistics.quantiles(times, n=20)[-1])}"
            for times in (self._times(clients, route) for route in ROUTES)
        ]
        facts = sum(len(load.facts) for load in loads)
        written = [f"The job {word} runs nightly." for load in loads for word in load.facts]
        written += [word for load in loads for word in load.tasks]
        with closing(Postgres(self._cluster.url, 10)) as store:  # not opened, which would migrate
            sql = "SELECT statement FROM fact_rows UNION ALL SELECT title FROM task_rows"
            stored = {text for (text,) in store.rows(sql)}
        return [
            f"{self.rate(clients):.1f}",
            *latencies,
            f"{duration(servers / requests)} + {duration(database / requests)}",
            f"{facts - sum(len(load.unseen) for load in loads)} of {facts}",
            f"{len(stored.intersection(written))} of {len(written)}",
        ]


def figures(inputs: Inputs) -> Iterator[str]:
    if not programs() or sys.platform != "linux":
        raise MissingInputError("it needs PostgreSQL, on Linux")
    if "KENNING_RELEASE" not in os.environ:
        raise MissingInputError("KENNING_RELEASE must name the first release's program")
    loads = [clients for clients in (1, CLIENTS) if inputs.wants(str(clients))]
    with ExitStack() as stack:
        release = Deployment(stack, [os.environ["KENNING_RELEASE"]])
        current = Deployment(stack, KENNING)
        versions = {"The release": release, "This version": current}
        for clients in loads:
            for _ in range(inputs.rounds or TURNS):
                for deployment in versions.values():
                    deployment.take_turn(clients)
        rows = [
            [clients, name, *deployment.row(clients)]
            for clients in loads
            for name, deployment in versions.items()
        ]
    times = [f"`{route.replace('/', ' ')}`, median / p95" for route in ROUTES]
    cpu = "CPU a request: servers + database"
    yield table(
        ["Clients", "Version", "Requests a second", *times, cpu, "Found at once", "Kept"], rows
    )
    ratios = (
        f"{current.rate(clients) / release.rate(clients):.2f} times with {clients}"
        for clients in loads
    )
    yield f"This version's requests a second, against the release's: {' and '.join(ratios)}."
