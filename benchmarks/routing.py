"""Routing a task.

`loops route` on three sets of requests in `benchmarks/data/`, which models wrote and labelled. Each
request names the formations that would suit it, or none if it is unrelated.

The outside set, `outside_requests.jsonl`, has 60 everyday requests for a check, a second opinion or
several roles, and 60 questions, chores and bits of chat. Its author had seen neither the library
nor the router, and labelled it before seeing any route. **On that one unseen run, 51 of 60 (85%)
got a suitable formation with the default embedding model, and 3 of 60 unrelated ones (5%) got any.
By words alone it was 48 (80%) and 6 (10%).** With so few requests, each figure is uncertain by
about ten points. Rules were then added for its misses, so its rows below are no longer unseen.

The everyday set, `requests.jsonl`, is by the author of the router's patterns and examples, and
shares phrases with them. The tuning set, `tasks.jsonl`, was used throughout, and most of its
unrelated requests borrow a word from the library on purpose. `--meaning` adds the model's rows.
"""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from measuring import Inputs, empty_project
from reporting import table

from kenning import Memory

SETS = {"Outside": "outside_requests.jsonl", "Everyday": "requests.jsonl", "Tuning": "tasks.jsonl"}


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
