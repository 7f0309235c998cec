"""Quality.

`kenning eval` on each store: [recall](reference/recall.md#evaluating-a-store) defines the measures.
Meaning is by the default embedding model, and reranking adds the default cross-encoder to that.

LoCoMo is by Maharana et al. (ACL 2024), labelled by its authors' annotators; these are its
conversations 26, 30, 41, 42 and 43, with the questions of categories 1 to 4, scored by turn. The
documentation set is from the retrieval guide in anthropics/anthropic-cookbook, scored by file.
Neither is in this repository, and the ranking was checked against both. LoCoMo is small talk, and
only guards against regressions.
"""

import json
import shutil
import statistics
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path

from measuring import KENNING, Inputs, MissingInputError, empty_project, measure, tool_calls
from reporting import duration, table

from kenning import KenningError, Memory
from kenning.recall.evaluation import Evaluation

WAYS = {"Words": {"words_only": True}, "Meaning": {}, "Reranked": {"rerank": True}}
FIRST_STAGES = ["Words", "Meaning"]
FIGURES = {"recall_at_k": "R@10", "mrr": "MRR@10", "file_hit_at_5": "Evidence in the first 5 files"}
WARMING, CALLS = 10, 100


def cases_of(folder: Path) -> list[dict]:
    """Its questions, with each file under the set's name: several sets have a `session-01`."""
    cases = map(json.loads, (folder / "questions.jsonl").read_text("utf-8").splitlines())
    return [
        case | {"evidence": [e | {"file": f"{folder.name}/{e['file']}"} for e in case["evidence"]]}
        for case in cases
    ]


def store_of(project: Path, corpora: Mapping[str, Path]) -> Memory:
    for name, corpus in corpora.items():
        shutil.copytree(corpus, project / name, copy_function=shutil.copyfile)
    memory = Memory.open(project)
    memory.init()
    memory.add([project / name for name in corpora])
    return memory


def scored(memory: Memory, project: Path, folder: Path, way: str) -> Evaluation:
    questions = project / "questions.jsonl"
    questions.write_text("".join(json.dumps(case) + "\n" for case in cases_of(folder)))
    return memory.eval(questions, **WAYS[way])


def row(name: str, way: str, results: Sequence[Evaluation]) -> list[object]:
    counts = [each.questions for each in results]
    means = (statistics.fmean([getattr(e, field) for e in results], counts) for field in FIGURES)
    return [name, sum(counts), way, *(f"{100 * mean:.1f}" for mean in means)]


def alone(
    project: Path, folders: Sequence[Path], ways: Sequence[str]
) -> dict[str, list[Evaluation]]:
    """Each set in a store of its own."""
    results: dict[str, list[Evaluation]] = {way: [] for way in ways}
    for folder in folders:
        own = project.with_name(f"alone-{folder.name}")
        memory = store_of(own, {folder.name: folder / "corpus"})
        if ways != ["Words"]:
            memory.embed()
        for way in ways:
            results[way].append(scored(memory, own, folder, way))
    return results


def latencies(project: Path, questions: Sequence[str]) -> Iterator[str]:
    asked = list(islice(cycle(questions), WARMING + CALLS))
    answers = tool_calls([KENNING, "serve"], project, "recall", ({"query": q} for q in asked))
    memory, work = Memory.open(project), []
    for question in asked:
        started = time.process_time()
        memory.recall(question)
        work.append(time.process_time() - started)
    times = {
        "Through `kenning serve`, by the official MCP client": [each for each, _ in answers],
        "The CPU time of `Memory.recall`": work,
    }
    yield table(
        [f"{CALLS} recalls with meaning from one LoCoMo store", "Median", "95th percentile"],
        [
            [name, *(duration(statistics.quantiles(each[WARMING:], n=20)[at]) for at in (9, 18))]
            for name, each in times.items()
        ],
    )
    cold = measure([KENNING, "recall", questions[0]], project)
    yield (
        f"A whole process, which must load the model, takes {duration(cold.cpu_seconds)} of CPU"
        f" and {cold.megabytes:.0f} MB."
    )


def figures(inputs: Inputs) -> Iterator[str]:
    talks, documents = inputs.stores("locomo"), inputs.stores("docs")
    corpora = {"linux": inputs.linux_doc()} | {each.name: each / "corpus" for each in talks}
    with empty_project() as project:
        try:
            for rerank in (False, True):
                Memory.open(project).models_pull(rerank=rerank)
        except KenningError as error:
            raise MissingInputError(error.message) from error
        by_turn = alone(project, talks, FIRST_STAGES)
        by_file = alone(project, documents, [*WAYS])
        rows = [row("LoCoMo", way, results) for way, results in by_turn.items()]
        pooled = store_of(project, corpora)
        results = [scored(pooled, project, folder, "Words") for folder in talks]
        rows.append(row("LoCoMo, in one store with `linux-doc-6.1`", "Words", results))
        rows += [row("Documentation", way, results) for way, results in by_file.items()]
        yield table(["Set", "Questions", "By", *FIGURES.values()], rows)
        questions = [case["question"] for case in cases_of(talks[0])]
        yield from latencies(project.with_name(f"alone-{talks[0].name}"), questions)


def main(folders: list[Path]) -> None:
    """By words, on any folders that each have `corpus/` and `questions.jsonl`."""
    with empty_project() as project:
        results = alone(project, folders, ["Words"])["Words"]
    print(
        table(
            ["Stores", "Questions", "By", *FIGURES.values()],
            [row(str(len(folders)), "Words", results)],
        )
    )


if __name__ == "__main__":
    main([Path(each).resolve() for each in sys.argv[1:]] or sys.exit(main.__doc__))
