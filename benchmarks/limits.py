"""Limits and growth.

Each input is given once to a whole process in a new store, and times are CPU time. The first table
goes far past the [limits](reference/limits.md) that refuse or skip, with the process's data segment
capped at 512 MiB. The second gives an input below the limits, then ten times as much. Its ratios
leave out what a tiny input of the same kind costs, so about 10 is growth in step with the work.
"""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from measuring import KENNING, Inputs, Run, empty_project, measure
from reporting import duration, table

from kenning import Memory

MEBIBYTE = 2**20
#: Tiny, usual, and ten times that.
SIZES = (5, 2_000, 20_000)
CAPPED = ["sh", "-c", f'ulimit -d {512 * 1024}; "$@" 2>&1; true', "sh"]
PAGE = ".kenning/wiki/a.md"


class Sparse(NamedTuple):
    """A large file that takes no room."""

    start: str
    size: int


class Case(NamedTuple):
    name: str
    command: Sequence[str]
    #: What its output must hold.
    says: str = ""
    path: str = "input"
    content: str | Sparse = ""
    #: The file is added with this text first.
    earlier: str | None = None


def numbered(piece: str, count: int) -> str:
    return "".join(piece.replace("N", str(number)) for number in range(count))


def turn(text: str) -> str:
    return json.dumps({"role": "user", "text": text}) + "\n"


def beyond() -> Iterator[Case]:
    add, by_input = ["add", "input"], ["query", "count", "-"]
    aliases = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
    fields = f"{{filter: {{}}, update: {{$set: {{{numbered('kN: 1, ', 10_000)}}}}}}}"
    block_edit = ["update", "-k", "a", "--delete", "{$hr: {}}"]
    diff = ["source", "diff", "1"]
    yield Case("A 4 GiB file", add, "too large", content=Sparse("text\n" * 20_000, 2**32))
    yield Case("A 4 GiB page", ["lint"], "too large", PAGE, Sparse("text\n" * 20_000, 2**32))
    yield Case("A 4 GiB transcript", add, "too large", content=Sparse(turn("a") * 99, 2**32))
    yield Case("4 GiB of subtitles", add, "too large", content=Sparse("WEBVTT\n", 2**32))
    yield Case("A 600 MiB line", add, "was cut", content=Sparse(turn("a") * 99, 600 * MEBIBYTE))
    yield Case("A fact of 100,000 characters", ["remember", "word " * 20_000], "input_too_large")
    yield Case(
        "Front matter 1,000,000 deep", ["lint"], "nest", PAGE, f"---\na: {'[' * 10**6}\n---\n"
    )
    yield Case(
        "Aliases for 9³⁰ values", ["lint"], "expand", PAGE, f"---\na0: &a0 x\n{aliases}---\n"
    )
    yield Case("Markdown 1,000,000 deep", block_edit, "nested", PAGE, "> " * 10**6 + "text\n")
    yield Case("A query 1,000,000 deep", by_input, "nested", content="{a: " * 10**6)
    yield Case("An update of 10,000 fields", ["query", "update", "-"], "limit", content=fields)
    yield Case(
        "A name of 100,000 bytes",
        ["page", "put", "a" * 10**5, "--file", "input"],
        "230",
        content="text",
    )
    yield Case("A search for 10,000 words", ["search", numbered("wordN ", 10_000)], "64")
    yield Case(
        "A diff of 60 MiB", diff, "diff_too_large", content="a line\n" * 9_000_000, earlier="a"
    )
    yield Case(
        "A diff of 4,000,000 lines", diff, "diff_too_large", content="a\n" * 4_000_000, earlier="a"
    )
    yield Case(
        "A walk 1,000,000 deep", ["graph", "explore", "a", "--depth", "1000000"], "10", PAGE, "text"
    )
    yield Case("`--limit 1000000`", ["page", "list", "--limit", "1000000"], "invalid_limit")


def below(n: int) -> Iterator[Case]:
    """`n` is about the number of paragraphs, rows or turns."""
    add, read = ["add", "input"], ["count"]
    edit = ["update", "-k", "a", "--replace-text", "{$item: {}, to: done}"]
    paragraphs = numbered("## Café N\n\nA paragraph about *topic* N, and [a link](a).\n\n", n)
    prose = "A line of plain prose about topic N, which goes on for a while.\n"
    yield Case("Add prose", add, content=numbered(prose, 10 * n))
    yield Case("Add a transcript", add, content=numbered(turn(prose), 2 * n))
    yield Case("Add one long turn", add, content=turn(numbered(prose, 10 * n)))
    yield Case(
        "Add one long cue",
        add,
        content="WEBVTT\n\n00:01.000 --> 00:02.000\n" + numbered(prose, 5 * n),
    )
    yield Case("Add tags that never close", ["add", "a.html"], "", "a.html", "x <a b='" * 50 * n)
    yield Case("Absorb a page", read, "", PAGE, paragraphs)
    yield Case(
        "Absorb front matter",
        read,
        "",
        PAGE,
        f"---\n{numbered('kN: [a, b]{}', n)}---\n".replace("{}", "\n"),
    )
    yield Case("Edit each item of a list", edit, "", PAGE, numbered("- item N\n", n))
    yield Case("Rename a page that links to itself", ["rename", "a", "b"], "", PAGE, paragraphs)
    yield Case(
        "Normalize a table", ["normalize"], "", PAGE, "|a|b|\n|-|-|\n" + numbered("|N|x|\n", n)
    )
    yield Case("Lint broken links", ["lint"], "", PAGE, numbered("See [[gone-N]].\n\n", n))
    yield Case(
        "Filter by a list of values",
        ["query", "count", "-"],
        content=f"filter: {{a: {{$in: [{numbered('N, ', 2 * n)}]}}}}",
    )


def lay_out(project: Path, case: Case) -> str:
    """It gives what goes to standard input."""
    path = project / case.path
    if case.earlier:
        path.write_text(case.earlier)
        Memory.open(project).add(case.path)
    if isinstance(case.content, Sparse):
        path.write_text(case.content.start)
        os.truncate(path, case.content.size)
        return ""
    path.write_text(case.content, "utf-8")
    return case.content if "-" in case.command else ""


def run(case: Case, prefix: Sequence[str] = ()) -> Run:
    with empty_project() as project:
        given = lay_out(project, case)
        done = measure([*prefix, KENNING, *case.command], project, given)
    if case.says not in done.output:
        raise RuntimeError(f"{case.name} didn't say {case.says!r}: {done.output[:500]}")
    return done


def cost(done: Run) -> str:
    return f"{duration(done.cpu_seconds)}, {done.megabytes:.0f} MB"


def growth(least: float, usual: float, tenfold: float) -> str:
    return f"{(tenfold - least) / (usual - least):.0f}"


def figures(inputs: Inputs) -> Iterator[str]:
    rows = [[case.name, cost(run(case, CAPPED))] for case in beyond()]
    yield table(["Beyond a limit", "Time and peak memory to refuse it"], rows)
    rows = []
    for cases in zip(*map(below, SIZES), strict=True):
        runs = list(map(run, cases))
        time = growth(*(each.cpu_seconds for each in runs))
        memory = growth(*(each.megabytes for each in runs))
        size = f"{len(cases[1].content) / 1000:,.0f} kB"
        rows.append([cases[1].name, size, *map(cost, runs[1:]), time, memory])
    yield table(["Work", "Size", "Cost", "At ten times", "Time ratio", "Memory ratio"], rows)
