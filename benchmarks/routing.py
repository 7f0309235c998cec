"""Routing a task.

`loops route` on two sets of requests that a model wrote and labelled. Each names the formations
that would suit it, or none if it is unrelated. Most name two or three.

The fresh set, `benchmarks/data/requests.jsonl`, has everyday requests for a check, a second opinion
or several roles, and unrelated questions, chores and chat. It was written before its author had
seen the library, labelled before any route of it was seen, and never tuned on. But that author
remembered it while writing the router's patterns and examples, and they share phrases, so expect
less on other people's words. The tuning set, `benchmarks/data/tasks.jsonl`, was used throughout,
and most of its unrelated requests borrow a word from the library on purpose. `--meaning` adds the
rows with the default embedding model.
"""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from measuring import Inputs, empty_project
from reporting import table

from kenning import Memory

SETS = {"Fresh": "requests.jsonl", "Tuning": "tasks.jsonl"}


def rows(memory: Memory, by: str) -> Iterator[list[object]]:
    for name, file in SETS.items():
        counts: Counter[str] = Counter()
        lines = (Path(__file__).parent / "data" / file).read_text("utf-8").splitlines()
        for request in map(json.loads, lines):
            chosen = memory.loops_route(request["task"]).formation
            if not request["formations"]:
                counts["unrelated"] += 1
                counts["routed"] += chosen is not None
            elif chosen is None:
                counts["none"] += 1
            else:
                counts["suitable" if chosen in request["formations"] else "another"] += 1
        outcomes = [counts["suitable"], counts["another"], counts["none"]]
        yield [name, by, sum(outcomes), *outcomes, f"{counts['routed']} of {counts['unrelated']}"]


def figures(inputs: Inputs) -> Iterator[str]:
    with empty_project() as root:
        memory = Memory.open(root)
        found = list(rows(memory, "words"))
        if inputs.with_meaning:
            memory.models_pull()
            found += rows(memory, "words and meaning")
    outcomes = ["A suitable formation", "Another formation", "None"]
    yield table(["Set", "By", "Tasks", *outcomes, "Unrelated, and given one"], found)
