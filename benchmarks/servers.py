"""Servers.

Two servers share one PostgreSQL database, with `fsync` on, and they and the clients share this
machine. Each client is a thread that connects anew for each request and never pauses: it remembers
a fact through one server, recalls it through the other, and adds a task. The store starts empty.
After a warm-up, each load runs for 30 seconds. CPU time is that of both servers, without the
database's.
"""

import os
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import Inputs, MissingInputError
from reporting import duration, table

sys.path.append(str(Path(__file__).parent.parent))
from tests.support.cluster import Cluster, programs
from tests.support.fleet import CLIENTS, Load, Node, two_servers

SECONDS = 30
ROUTES = ("remember", "recall", "task/add")


def cpu_seconds(nodes: list[Node]) -> float:
    lines = [Path(f"/proc/{node.process.pid}/stat").read_text() for node in nodes]
    ticks = sum(int(each) for line in lines for each in line.rpartition(")")[2].split()[11:13])
    return ticks / os.sysconf("SC_CLK_TCK")


def measured(nodes: list[Node], token: str, clients: int) -> list[object]:
    started, cpu_before = time.perf_counter(), cpu_seconds(nodes)
    with Load(nodes, token, clients) as load:
        time.sleep(SECONDS)
    seconds, cpu = time.perf_counter() - started, cpu_seconds(nodes) - cpu_before
    requests = sum(map(len, load.seconds.values()))
    times = [
        f"{duration(statistics.median(each))} / {duration(statistics.quantiles(each, n=20)[-1])}"
        for each in map(load.seconds.get, ROUTES)
    ]
    found = f"{len(load.facts) - len(load.unseen)} of {len(load.facts)}"
    return [clients, f"{requests / seconds:.1f}", *times, duration(cpu / requests), found]


def figures(inputs: Inputs) -> Iterator[str]:
    if not programs() or sys.platform != "linux":
        raise MissingInputError("it needs PostgreSQL, on Linux")
    with (
        TemporaryDirectory() as folder,
        Cluster(fsync=True) as cluster,
        two_servers(Path(folder), cluster.url) as (nodes, token),
    ):
        with Load(nodes, token, 4) as warming:
            warming.wait_for(8)
        rows = [measured(nodes, token, clients) for clients in (1, CLIENTS)]
    times = [f"`{route.replace('/', ' ')}`, median / p95" for route in ROUTES]
    header = ["Clients", "Requests a second", *times, "CPU a request", "Found at once"]
    yield table(header, rows)
