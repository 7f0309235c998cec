"""What a prompt is given.

Each prompt opens a conversation, and goes through the prompt hook in this process. A question gets
evidence if the reply holds one of the turns or files that it is labelled with. The aim is evidence
for at least 60% of questions, and anything at all for at most 5% of off-topic prompts.

The off-topic prompts are model-written: coding tasks, small talk and general knowledge. Each is put
to every store. The thresholds were chosen with the questions and the first set of those in view, so
expect somewhat less evidence on other data. The second set was written afterwards. The three-fact
stores and their prompts are model-written and model-labelled.
"""

import json
import uuid
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from measuring import Inputs, empty_project
from reporting import table

from kenning import Memory
from kenning.interfaces.hooks.handlers import respond
from kenning.interfaces.hooks.host_events import read_event, registration_of
from kenning.workspace.discovery import project_location

DATA = Path(__file__).parent / "data"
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


def label(corpus: Path, evidence: dict[str, str]) -> str:
    """How an item's label starts if it is this evidence."""
    path = corpus / evidence["file"]
    if "turn" not in evidence:
        return f"[{path}:"
    ids = [json.loads(line)["id"] for line in path.read_text("utf-8").splitlines()]
    return f"[{path}:{ids.index(evidence['turn']) + 1} |" if evidence["turn"] in ids else "\0"


def on_corpus(folder: Path) -> Outcome:
    corpus, shares = folder / "corpus", []
    with empty_project() as project:
        Memory.open(project).add(corpus)
        for case in map(json.loads, (folder / "questions.jsonl").read_text("utf-8").splitlines()):
            given = context(project, case["question"])
            shares.append(fmean(label(corpus, each) in given for each in case["evidence"]))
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
        row("LoCoMo", map(on_corpus, inputs.stores("locomo"))),
        row("Documentation", map(on_corpus, inputs.stores("docs"))),
        row("Three facts", map(on_facts, small)),
    ]
    return [table(header, rows)]
