"""Context windows.

A scripted maker, checker and judge take three rounds over this repository's own pages: one is the
brief, one the rubric, and 3,000 characters of others stand for each role's reasoning and 1,500 for
its output. A role is charged its rendering, tags included, at each turn. In one shared context it
would be charged all the plain text so far. Counts are o200k_base's. The saving follows from those
proportions, so it will differ for your task.

Then the ledgers of two windows are filled by real acts, and each act is timed through the Python
API, which opens the store at every call. The two take turns, and the figures are medians of 200.
"""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measuring import Inputs, empty_project
from reporting import PAGE, duration, table
from rs_bpe.bpe import openai

from kenning import Memory
from kenning.windows.regions import region_read, region_write
from kenning.windows.ticks import scope_tick
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

ROUNDS = 3
REASONING, OUTPUT = 3000, 1500
SIZES = (100, 100_000)
#: The small ledger is begun anew for each sample, so that timing doesn't make it a large one.
SAMPLES, RUNS = 20, 10
BATCH = 500
READS = {
    "maker": ["brief", "checker.out"],
    "checker": ["brief", "maker.out"],
    "judge": ["rubric", "maker.out", "checker.out"],
}


def formation(project: Path) -> tuple[str, dict[str, str]]:
    """The host's handle, and each role's."""
    memory = Memory.open(project)
    handle = memory.window_create().handle
    host = memory.using(handle=handle)
    for name, text in references().items():
        host.window_region_create(name, region_type="reference")
        host.window_region_write(name, text)
    for role in READS:
        host.window_region_create(f"{role}.out", region_type="durable")
        host.window_region_create(f"{role}.pad", region_type="scratchpad")
    handles = {
        role: host.window_scope_bind(
            role, f"{role}.pad", reads=reads, exposes=[f"{role}.out"]
        ).handle
        for role, reads in READS.items()
    }
    host.window_seal()
    return handle, handles


def references() -> dict[str, str]:
    return {"brief": page("recall"), "rubric": page("output")}


def page(name: str) -> str:
    return (PAGE.parent / "reference" / f"{name}.md").read_text("utf-8")


def tokens_table() -> str:
    count = openai.o200k_base().count
    characters = itertools.cycle("".join(map(page, ("pages", "policy", "wiki", "importers"))))
    shared = list(references().values())
    own, common = dict.fromkeys(READS, 0), dict.fromkeys(READS, 0)
    with empty_project() as project:
        _, handles = formation(project)
        for _, name in itertools.product(range(ROUNDS), READS):
            role = Memory.open(project).using(handle=handles[name])
            own[name] += count(role.window_render().text)
            common[name] += count("\n\n".join(shared))
            for region, size in ((f"{name}.pad", REASONING), (f"{name}.out", OUTPUT)):
                shared.append("".join(itertools.islice(characters, size)))
                role.window_region_write(region, shared[-1], mode="replace")
            role.window_scope_tick()
    own["All"], common["All"] = sum(own.values()), sum(common.values())
    rows = [
        [name, f"{own[name]:,}", f"{common[name]:,}", f"{own[name] / common[name]:.0%}"]
        for name in own
    ]
    return table(["Role", "Tokens in a window", "In one shared context", "Share"], rows)


def filled(project: Path, events: int) -> Memory:
    """The maker of a new window, whose ledger has this many events, give or take two."""
    _, handles = formation(project)
    left = (events - Memory.open(project).window_list().windows[-1].events) // 3
    with Workspace(Caller(str(project), handle=handles["maker"])) as workspace:
        for done in range(0, left, BATCH):
            with workspace.database.writing():
                for number in range(done, min(done + BATCH, left)):
                    region_write(workspace, "maker.out", f"Draft {number}.", key="draft")
                    region_read(workspace, "maker.out")
                    scope_tick(workspace)
    return Memory.open(project).using(handle=handles["maker"])


ACTS: dict[str, Callable[[Memory], object]] = {
    "write": lambda role: role.window_region_write("maker.out", "A draft.", key="draft"),
    "read": lambda role: role.window_region_read("maker.out"),
    "tick": lambda role: role.window_scope_tick(),
}


def timed(act: Callable[[Memory], object], role: Memory) -> tuple[float, float]:
    started, cpu_started = time.perf_counter(), time.process_time()
    act(role)
    return time.perf_counter() - started, time.process_time() - cpu_started


def speed_table() -> str:
    times: dict[tuple[str, int], list[tuple[float, float]]] = {}
    with empty_project() as project:
        large = filled(project, SIZES[1])
        for sample in range(SAMPLES):
            (small := project.with_name(f"small-{sample}")).mkdir()
            Memory.open(small).init()
            roles = (filled(small, SIZES[0]), large)
            for _, name, side in itertools.product(range(RUNS), ACTS, (0, 1)):
                times.setdefault((name, side), []).append(timed(ACTS[name], roles[side]))
    rows = []
    for name in ACTS:
        (few, few_cpu), (many, many_cpu) = (
            map(statistics.median, zip(*times[name, side], strict=True)) for side in (0, 1)
        )
        ratios = (f"{many / few:.2f}", f"{many_cpu / few_cpu:.2f}")
        rows.append([name, duration(few), duration(many), *ratios])
    return table(["Act", *(f"At {size:,} events" for size in SIZES), "Ratio", "In CPU time"], rows)


def figures(inputs: Inputs) -> Iterator[str]:
    yield tokens_table()
    yield speed_table()
