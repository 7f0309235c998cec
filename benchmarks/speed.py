"""Speed.

Each figure is a whole process, and kenning and the peers on PATH take turns. Searches, hooks and
`page put` are medians of 30, and the first `add` of conversations of 3. That of documents is run
once, since lwc takes minutes. CPU time counts every thread and child.

The conversations are 1,000 Claude Code sessions of 100 turns, made up of words that follow Zipf's
law. A question has eight words of one turn, and keywords are three of those. The documents are
`html/_sources` from Debian's `linux-doc-6.1`, 3,183 files and 24 MB, with ten questions in English.
ripgrep only lists the files that have any of a question's keywords, and ranks nothing.

Each tool gives its default amount: kenning 1,500 tokens, lwc 20 results, deja up to 50 sessions.
deja needs every word to match, so keywords are its quick path, and a question makes it fall back to
ranking. It also checks its transcripts for changes at each search, which kenning leaves to hooks.
"""

import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from corpora import KERNEL_QUESTIONS, Writer, claude_folder, keywords, write_conversations
from measuring import (
    HOOK,
    KENNING,
    Inputs,
    Run,
    empty_project,
    in_turns,
    measure,
    prompt_event,
    typical,
)
from reporting import PAGE, duration, ratio_chart, table

from kenning import Memory
from kenning.workspace.discovery import project_location

ROUNDS = 30
FIRST_ADDS = 3
BASELINE = "import json, apsw, tantivy"
CHART = PAGE.with_name("speed.svg")


class Race(NamedTuple):
    work: str
    own: Run
    #: By the peer's command. None if its program isn't on PATH.
    peers: dict[str, Run | None]
    #: What each printed in each round.
    replies: dict[str, list[str]]


def race(
    work: str,
    own: Callable[[int], Run],
    peers: dict[str, Callable[[int], Run]],
    rounds: int = ROUNDS,
) -> Race:
    present = {name: run for name, run in peers.items() if shutil.which(name.split()[0])}
    runs = in_turns({"kenning": own} | present, rounds)
    times = {name: typical(runs[name]) if name in runs else None for name in peers}
    replies = {name: [run.output for run in each] for name, each in runs.items()}
    return Race(work, typical(runs["kenning"]), times, replies)


def first_add(project: Path, corpus: Path) -> Run:
    shutil.rmtree(project_location(str(project)).folder)
    shutil.rmtree(project / ".kenning")
    Memory.open(project).init()
    return measure([KENNING, "add", corpus], project)


def conversation_races(project: Path, questions: list[str]) -> Iterator[Race]:
    def deja_index(_: int) -> Run:
        shutil.rmtree(project.parent / ".cache", ignore_errors=True)
        return measure(["deja", "index"], project)

    def asking(command: list[str], queries: list[str]) -> Callable[[int], Run]:
        return lambda number: measure([*command, queries[number]], project)

    def prompting(command: list[str]) -> Callable[[int], Run]:
        return lambda number: measure(command, project, prompt_event(questions[number], project))

    yield race(
        "Conversations: first `add`",
        lambda _: first_add(project, claude_folder(project)),
        {"deja index": deja_index},
        FIRST_ADDS,
    )
    short = [" ".join(keywords(question)[:3]) for question in questions]
    for name, queries in {"a question": questions, "keywords": short}.items():
        peers = {"deja search": asking(["deja", "search"], queries)}
        yield race(f"Conversations: `recall`, {name}", asking([KENNING, "recall"], queries), peers)
    peers = {"deja hook-prompt": prompting(["deja", "hook-prompt"])}
    yield race("Conversations: the prompt hook", prompting(HOOK), peers)


def answers(races: list[Race], sessions: list[str]) -> str:
    """Both tools name a session by at least the start of its id."""
    rows = [
        [
            each.work,
            f"`{name}`",
            sum(id[:8] in reply for id, reply in zip(sessions, replies, strict=False)),
        ]
        for each in races
        for name, replies in each.replies.items()
    ]
    return table(["Work", "Tool", f"Replies of {ROUNDS} that have the right conversation"], rows)


def hook_against_baseline(project: Path, questions: list[str]) -> str:
    strays = Path(__file__).with_name("data").joinpath("off-topic.txt").read_text().splitlines()[1:]

    def prompting(prompts: list[str]) -> Callable[[int], Run]:
        return lambda number: measure(HOOK, project, prompt_event(prompts[number], project))

    work = {
        f'`python -c "{BASELINE}"`': lambda _: measure([sys.executable, "-c", BASELINE], project),
        "The hook, on a question": prompting(questions),
        "The hook, on an off-topic prompt": prompting(strays),
    }
    runs = in_turns(work, 2 * ROUNDS)
    floor = typical(next(iter(runs.values())))
    rows = [
        [
            name,
            _times(typical(each)),
            _ratios(typical(each), floor),
            sum(bool(r.output) for r in each),
        ]
        for name, each in runs.items()
    ]
    return table(["Process", "Time (CPU)", "Ratio (CPU)", f"Replies in {2 * ROUNDS}"], rows)


def document_races(project: Path, corpus: Path) -> Iterator[Race]:
    theirs = project.with_name("lwc")
    writer = Writer()
    bodies = [writer.prose(20) for _ in range(ROUNDS)]

    def lwc_add(_: int) -> Run:
        shutil.rmtree(theirs, ignore_errors=True)
        theirs.mkdir()
        measure(["lwc", "init"], theirs)
        consent = ["--allow-external-source", "--acknowledge-sensitive-source"]
        return measure(["lwc", "source", "add-dir", corpus, *consent], theirs)

    def question(number: int) -> str:
        return KERNEL_QUESTIONS[number % len(KERNEL_QUESTIONS)]

    def lwc_search(number: int) -> Run:
        return measure(["lwc", "search", question(number), "--granularity", "passage"], theirs)

    def ripgrep(number: int) -> Run:
        return measure(["rg", "-ilw", "|".join(keywords(question(number))), corpus], project)

    def put(program: str, folder: Path, number: int) -> Run:
        (folder / "body.md").write_text(bodies[number])
        page = [f"note-{number}", "--title", f"Note {number}", "--file", "body.md"]
        return measure([program, "page", "put", *page, "--provenance", "agent-observed"], folder)

    yield race(
        "Documents: first `add`",
        lambda _: first_add(project, corpus),
        {"lwc source add-dir": lwc_add},
        rounds=1,
    )
    yield race(
        "Documents: `recall`",
        lambda number: measure([KENNING, "recall", question(number)], project),
        {"lwc search": lwc_search, "rg": ripgrep},
    )
    yield race(
        "Documents: `page put`",
        lambda number: put(KENNING, project, number),
        {"lwc page put": lambda number: put("lwc", theirs, number)},
    )


def _times(run: Run) -> str:
    return f"{duration(run.seconds)} ({duration(run.cpu_seconds)})"


def _ratios(run: Run, base: Run) -> str:
    return f"{run.seconds / base.seconds:.2f} ({run.cpu_seconds / base.cpu_seconds:.2f})"


def results(races: list[Race], *, draws: bool) -> Iterator[str]:
    rows, ratios, losses = [], {}, []
    for work, own, peers, _ in races:
        for name, peer in peers.items():
            beside = [_times(peer), _ratios(peer, own)] if peer else ["not on PATH", ""]
            rows.append([work, _times(own), f"`{name}`", *beside])
            if peer:
                ratios[f"{work.replace('`', '')} / {name}"] = peer.seconds / own.seconds
            if peer and peer.seconds < own.seconds:
                losses.append(f"- {work}: `{name}`, by {own.seconds / peer.seconds:.2f} times.")
    yield table(["Work", "kenning (CPU)", "Peer", "Its time (CPU)", "Ratio (CPU)"], rows)
    if losses:
        yield "\n".join(["**Where a peer is faster**", "", *losses])
    if ratios and draws:
        CHART.write_text(ratio_chart(ratios), "utf-8")
        yield f"![The table's ratios, as bars]({CHART.name})"


def figures(inputs: Inputs) -> Iterator[str]:
    corpus = inputs.linux_doc()
    with empty_project() as project:
        by_session = write_conversations(claude_folder(project), project, range(1000))
        questions = list(by_session.values())
        races = list(conversation_races(project, questions))
        found = answers(races[1:], list(by_session))
        hook = hook_against_baseline(project, questions)
    with empty_project() as project:
        races += document_races(project, corpus)
    yield from results(races, draws=inputs.is_published)
    yield found
    yield "On those 100,000 turns, the prompt hook aims at twice the time of its imports, or less."
    yield hook
