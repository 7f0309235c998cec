"""What a prompt is given.

Documents and facts, where the parts above have conversations and commits. Each prompt opens a
conversation, and goes through the prompt hook in this process. A question gets evidence if the
reply holds its fact, or a line that only one of its labelled files has. The aim is evidence for at
least 60% of questions, and anything at all for at most 5% of off-topic prompts.

The off-topic prompts are model-written: coding tasks, small talk and general knowledge. Each is put
to every store. The thresholds were chosen with the questions and the first set of those in view, so
expect somewhat less evidence on other data. The second set was written afterwards. The three-fact
stores and their prompts are model-written and model-labelled.
"""

import json
import uuid
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from measuring import Inputs, empty_project, json_lines
from reporting import table

from kenning import Memory
from kenning.interfaces.hooks.handlers import respond
from kenning.interfaces.hooks.host_events import read_event, registration_of
from kenning.workspace.discovery import project_location

DATA = Path(__file__).parent / "data"
SHORTEST_LINE = 30
OFF_TOPIC = [
    (DATA / name).read_text("utf-8").splitlines()[1:]
    for name in ("off-topic.txt", "off-topic-held-out.txt")
]


class Outcome(NamedTuple):
    #: For each question, the share of its evidence that it was given.
    shares: list[float]
    #: For each set of off-topic prompts, the share that got anything.
    strays: list[float]


def context(project: Path, prompt: str) -> str:
    fields = {"session_id": str(uuid.uuid4()), "cwd": str(project), "prompt": prompt}
    event = read_event("claude", json.dumps(fields).encode(), "UserPromptSubmit")
    said: list[str] = []
    registration = registration_of(event.host, event.name)
    respond(project_location(event.folder), event, registration, said.append)
    return "".join(said)


def strays(project: Path) -> list[float]:
    return [fmean(bool(context(project, each)) for each in prompts) for prompts in OFF_TOPIC]


def own_lines(corpus: Path) -> dict[str, set[str]]:
    """By a file's name, its long lines that no other file has."""
    lines = {
        path.name: {line.strip() for line in path.read_text("utf-8").splitlines()}
        for path in corpus.iterdir()
    }
    counts = Counter(line for found in lines.values() for line in found)
    return {
        name: {line for line in found if counts[line] == 1 and len(line) >= SHORTEST_LINE}
        for name, found in lines.items()
    }


def on_corpus(folder: Path) -> Outcome:
    lines, shares = own_lines(folder / "corpus"), []
    with empty_project() as project:
        Memory.open(project).add(folder / "corpus")
        for case in json_lines(folder / "questions.jsonl"):
            given = context(project, case["question"])
            wanted = [lines[evidence["file"]] for evidence in case["evidence"]]
            shares.append(fmean(any(line in given for line in found) for found in wanted))
        return Outcome(shares, strays(project))


def on_facts(prompts: dict[str, list[str]]) -> Outcome:
    with empty_project() as project:
        for fact in prompts:
            Memory.open(project).remember(fact)
        shares = [fact in context(project, each) for fact in prompts for each in prompts[fact]]
        return Outcome(list(map(float, shares)), strays(project))


def row(name: str, outcomes: Iterable[Outcome]) -> list[object]:
    by_store, strays = zip(*outcomes, strict=True)
    shares = [share for each in by_store for share in each]
    rates = [fmean(map(bool, shares)), fmean(shares), *map(fmean, zip(*strays, strict=True))]
    return [name, len(shares), *(f"{rate:.1%}" for rate in rates)]


def figures(inputs: Inputs) -> list[str]:
    small = json.loads((DATA / "small-store.json").read_text("utf-8"))["stores"]
    first, second = map(len, OFF_TOPIC)
    header = ["Stores", "Questions", "Get evidence", "Share of their evidence"]
    header += [f"Off-topic, first {first}", f"Off-topic, second {second}"]
    rows = [
        row("Documentation", map(on_corpus, inputs.stores("docs"))),
        row("Three facts", map(on_facts, small)),
    ]
    return [table(header, rows)]
