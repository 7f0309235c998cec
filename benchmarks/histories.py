"""Real coding histories.

The histories are Claude Code, Codex and Copilot conversations of public projects, in `histories/`
under `--sets`, with model-written and model-labelled questions. Each question goes to a whole
process at its default settings: to `kenning recall` or `deja search`, and to the prompt hook as a
conversation's first prompt. A reply has the evidence if it holds one of the question's labelled
quotes, with white space folded. Some questions ask about a thing that was later changed, and a
reply is stale alone if it holds the old statement and no evidence. Noise is the share of other
projects' questions, and of prompts that only carry on ("commit"), that get any reply from the hook.

A store is filled by `backfill` or `deja index`. With commits, the repository is checked out as it
was when the last conversation ended, so the store is what `setup --backfill` makes. With files,
`kenning add .` follows. Only quotes from conversations count as evidence, even where a commit or a
file has the answer too. kenning was tuned on these questions.
"""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from contenders import Contender, Deja, contenders, folded, new_project
from measuring import Inputs, MissingInputError, json_lines
from recorded import check_out, histories_in, transcripts_in
from reporting import share, table

CARRYING_ON = (Path(__file__).parent / "data/carrying-on.txt").read_text("utf-8").splitlines()[1:]
TRANSCRIPTS, COMMITS, FILES = "transcripts", "with commits", "with files"


class Outcome(NamedTuple):
    history: str
    #: `search` or `hook`.
    asked: str
    #: The question's kind; or `foreign` or `carrying on`, for a prompt that should get nothing.
    kind: str
    question: str
    reply: str
    has_evidence: bool = False
    is_stale_alone: bool = False
    #: Whether the reply has the start of the id of a conversation that holds evidence.
    names_conversation: bool = False


def marked(history: Path, asked: str, case: dict, reply: str) -> Outcome:
    text = folded(reply)
    has_evidence = any(folded(evidence["quote"]) in text for evidence in case["evidence"])
    is_stale = any(folded(quote) in text for quote in case.get("stale", ()))
    return Outcome(
        history.name,
        asked,
        case["kind"],
        case["question"],
        reply,
        has_evidence,
        is_stale and not has_evidence,
        any(evidence["file"][:8] in text for evidence in case["evidence"]),
    )


def outcomes(
    contender: Contender, holding: str, history: Path, cases: dict[Path, list[dict]]
) -> Iterator[Outcome]:
    foreign = [case["question"] for other in cases if other != history for case in cases[other]]
    with new_project(contender) as project:
        transcripts = transcripts_in(history)
        for transcript in transcripts:
            transcript.append(project)
        if holding != TRANSCRIPTS:
            check_out(history, project, max(transcript.times[-1] for transcript in transcripts))
        contender.catch_up(project)
        if holding == FILES:
            contender.add_files(project)
        with contender.running(project):
            for case in cases[history]:
                yield marked(history, "hook", case, contender.brief(project, case["question"]))
            for kind, prompts in {"foreign": foreign, "carrying on": CARRYING_ON}.items():
                for prompt in prompts:
                    reply = contender.brief(project, prompt)
                    yield Outcome(history.name, "hook", kind, prompt, reply)
            for case in cases[history]:
                yield marked(history, "search", case, contender.search(project, case["question"]))


def to_own_questions(found: list[Outcome], asked: str) -> list[Outcome]:
    return [outcome for outcome in found if outcome.asked == asked and not is_stray(outcome)]


def pointers(found: list[Outcome]) -> str:
    search, hook = (
        share(outcome.names_conversation for outcome in to_own_questions(found, asked))
        for asked in ("search", "hook")
    )
    return (
        "deja-vu gives short excerpts for an agent to open, so a quote is a strict test of it. A"
        f" conversation\nwith evidence is among those that its search names for {search}, and its"
        f" hook for {hook}."
    )


def answers(found: list[Outcome], asked: str) -> list[str]:
    own = to_own_questions(found, asked)
    sizes = [len(outcome.reply.encode()) for outcome in own if outcome.reply]
    return [
        share(outcome.has_evidence for outcome in own),
        share(outcome.is_stale_alone for outcome in own if outcome.kind == "latest"),
        f"{statistics.median(sizes or [0]):,.0f}",
    ]


def is_stray(outcome: Outcome) -> bool:
    return outcome.kind in ("foreign", "carrying on")


def noise(found: list[Outcome]) -> list[str]:
    return [
        share(bool(outcome.reply) for outcome in found if is_stray(outcome)),
        share(bool(outcome.reply) for outcome in found if outcome.kind == "carrying on"),
    ]


def figures(inputs: Inputs) -> Iterator[str]:
    cases = {
        history: [case for path in paths for case in json_lines(path)]
        for history in histories_in(inputs.sets)
        if (paths := sorted(history.glob(inputs.questions)))
    }
    if not cases:
        raise MissingInputError(f"no history under --sets has a file {inputs.questions}")
    searches, hooks, notes = [], [], []
    for contender in contenders(inputs):
        holdings = [TRANSCRIPTS, COMMITS, FILES] if contender.reads_repository else [TRANSCRIPTS]
        if contender.name.endswith("meaning"):
            holdings = [TRANSCRIPTS]  # embedding four repositories would take hours
        for holding in holdings:
            name = f"{contender.name}: {holding}"
            if not inputs.wants(name):
                continue
            print(f"measuring {name}", file=sys.stderr)
            found = [
                outcome
                for history in cases
                for outcome in outcomes(contender, holding, history, cases)
            ]
            inputs.keep_replies({"row": name} | outcome._asdict() for outcome in found)
            searches.append([name, *answers(found, "search")])
            hooks.append([name, *answers(found, "hook"), *noise(found)])
            if isinstance(contender, Deja):
                notes.append(pointers(found))
    columns = ["Has the evidence", "Stale alone", "Median bytes"]
    yield table(["The search of", *columns], searches)
    yield table(["The prompt hook of", *columns, "Noise", "Of that, carrying on"], hooks)
    yield from notes
