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
The server is a running `kenning serve` that has answered one call. The hook with meaning has one.
"""

import json
import re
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
    empty_store,
    in_turns,
    measure,
    prompt_event,
    serving,
    typical,
)
from reporting import PAGE, ratio_chart, ratios, share, table, times

ROUNDS = 30
FIRST_ADDS = 3
BASELINE = "import json, apsw, tantivy"
CHART = PAGE.with_name("speed.svg")
#: What the corpus has for a project's folder, until it is copied to one.
SOME_PROJECT = Path("/some/project")

# The names that `--only` chooses among.
FIRST_ADD = "Conversations: first `add`"
BY_QUESTION = "Conversations: `recall`, a question"
BY_KEYWORDS = "Conversations: `recall`, keywords"
COLD_HOOK = "Conversations: the prompt hook, no server"
WARM_HOOK = "Conversations: the prompt hook, with a server"
MEANING_HOOK = "Conversations: the prompt hook, with meaning"
IMPORTS = "The cost of imports"
DOCUMENTS = "Documents"


class Race(NamedTuple):
    work: str
    own: Run
    #: By the peer's command. None if its program isn't on PATH.
    peers: dict[str, Run | None]
    #: What each printed in each round.
    replies: dict[str, list[str]]


def race(
    work: str, own: Callable[[int], Run], peers: dict[str, Callable[[int], Run]], rounds: int
) -> Race:
    present = {name: run for name, run in peers.items() if shutil.which(name.split()[0])}
    runs = in_turns({"kenning": own} | present, rounds)
    medians = {name: typical(runs[name]) if name in runs else None for name in peers}
    replies = {name: [run.output for run in timed] for name, timed in runs.items()}
    return Race(work, typical(runs["kenning"]), medians, replies)


def first_add(project: Path, corpus: Path) -> Run:
    empty_store(project)
    return measure([KENNING, "add", corpus], project)


def write_corpus(folder: Path) -> None:
    questions = write_conversations(folder / "sessions", SOME_PROJECT, range(1000))
    (folder / "questions.json").write_text(json.dumps(questions))


def copy_conversations(corpus: Path, project: Path) -> None:
    """Give the project the corpus's conversations, unless it was kept with them."""
    folder = claude_folder(project)
    if not folder.exists():
        folder.mkdir(parents=True)
        for path in (corpus / "sessions").iterdir():
            (folder / path.name).write_text(
                path.read_text().replace(str(SOME_PROJECT), str(project))
            )


def catch_up(project: Path) -> None:
    measure([KENNING, "add", claude_folder(project)], project)
    if shutil.which("deja"):
        measure(["deja", "index"], project)


def hook_race(work: str, project: Path, questions: list[str], rounds: int) -> Race:
    def prompting(command: list[str]) -> Callable[[int], Run]:
        return lambda number: measure(command, project, prompt_event(questions[number], project))

    peers = {"deja hook-prompt": prompting(["deja", "hook-prompt"])}
    return race(work, prompting(HOOK), peers, rounds)


def conversation_races(inputs: Inputs, project: Path, questions: list[str]) -> Iterator[Race]:
    def deja_index(_: int) -> Run:
        shutil.rmtree(project.parent / ".cache", ignore_errors=True)
        return measure(["deja", "index"], project)

    def asking(command: list[str], queries: list[str]) -> Callable[[int], Run]:
        return lambda number: measure([*command, queries[number]], project)

    if inputs.wants(FIRST_ADD):
        yield race(
            FIRST_ADD,
            lambda _: first_add(project, claude_folder(project)),
            {"deja index": deja_index},
            inputs.rounds or FIRST_ADDS,
        )
    else:
        catch_up(project)
    rounds = inputs.rounds or ROUNDS
    short = [" ".join(keywords(question)[:3]) for question in questions]
    for work, queries in {BY_QUESTION: questions, BY_KEYWORDS: short}.items():
        if inputs.wants(work):
            peers = {"deja search": asking(["deja", "search"], queries)}
            yield race(work, asking([KENNING, "recall"], queries), peers, rounds)
    if inputs.wants(COLD_HOOK):
        yield hook_race(COLD_HOOK, project, questions, rounds)
    if inputs.wants(WARM_HOOK):
        with serving(project):
            yield hook_race(WARM_HOOK, project, questions, rounds)


def meaning_race(inputs: Inputs, corpus: Path, questions: list[str]) -> Race:
    """It has a project of its own, since a store's vectors change what `recall` does."""
    with inputs.project("conversations-with-meaning") as project:
        copy_conversations(corpus, project)
        catch_up(project)
        measure([KENNING, "models", "pull"], project)
        measure([KENNING, "embed"], project)
        with serving(project):
            return hook_race(MEANING_HOOK, project, questions, inputs.rounds or ROUNDS)


def has_conversation(reply: str, transcript: Path) -> bool:
    """Whether a reply has the start of a session's id, or any long sentence that was said in it."""
    sentences = re.findall(r'The [^."]{60,}', transcript.read_text())
    return any(part in reply for part in [transcript.name[:8], *sentences])


def answers(races: list[Race], transcripts: list[Path]) -> str:
    rows = [
        [
            timed.work,
            f"`{name}`",
            share(map(has_conversation, replies, transcripts)),
        ]
        for timed in races
        for name, replies in timed.replies.items()
    ]
    return table(["Work", "Tool", "Replies that have the right conversation"], rows)


def hook_against_baseline(project: Path, questions: list[str], rounds: int) -> str:
    strays = Path(__file__).with_name("data").joinpath("off-topic.txt").read_text().splitlines()[1:]

    def prompting(prompts: list[str]) -> Callable[[int], Run]:
        return lambda number: measure(HOOK, project, prompt_event(prompts[number], project))

    work = {
        f'`python -c "{BASELINE}"`': lambda _: measure([sys.executable, "-c", BASELINE], project),
        "The hook, on a question": prompting(questions),
        "The hook, on an off-topic prompt": prompting(strays),
    }
    runs = in_turns(work, rounds)
    floor = typical(next(iter(runs.values())))
    rows = [
        [
            name,
            times(typical(each)),
            ratios(typical(each), floor),
            sum(bool(r.output) for r in each),
        ]
        for name, each in runs.items()
    ]
    return table(["Process", "Time (CPU)", "Ratio (CPU)", f"Replies in {rounds}"], rows)


def document_races(project: Path, corpus: Path, rounds: int) -> Iterator[Race]:
    theirs = project.with_name("lwc")
    writer = Writer()
    bodies = [writer.prose(20) for _ in range(rounds)]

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
        f"{DOCUMENTS}: first `add`",
        lambda _: first_add(project, corpus),
        {"lwc source add-dir": lwc_add},
        rounds=1,
    )
    yield race(
        f"{DOCUMENTS}: `recall`",
        lambda number: measure([KENNING, "recall", question(number)], project),
        {"lwc search": lwc_search, "rg": ripgrep},
        rounds,
    )
    yield race(
        f"{DOCUMENTS}: `page put`",
        lambda number: put(KENNING, project, number),
        {"lwc page put": lambda number: put("lwc", theirs, number)},
        rounds,
    )


def results(races: list[Race], *, draws: bool) -> Iterator[str]:
    rows, bars, losses = [], {}, []
    for work, own, peers, _ in races:
        for name, peer in peers.items():
            beside = [times(peer), ratios(peer, own)] if peer else ["not on PATH", ""]
            rows.append([work, times(own), f"`{name}`", *beside])
            if peer:
                bars[f"{work.replace('`', '')} / {name}"] = peer.seconds / own.seconds
            if peer and peer.seconds < own.seconds:
                losses.append(f"- {work}: `{name}`, by {own.seconds / peer.seconds:.2f} times.")
    yield table(["Work", "kenning (CPU)", "Peer", "Its time (CPU)", "Ratio (CPU)"], rows)
    if losses:
        yield "\n".join(["**Where a peer is faster**", "", *losses])
    if bars and draws:
        CHART.write_text(ratio_chart(bars), "utf-8")
        yield f"![The table's ratios, as bars]({CHART.name})"


def figures(inputs: Inputs) -> Iterator[str]:
    documents = inputs.linux_doc() if inputs.wants(DOCUMENTS) else None
    corpus = inputs.corpus("conversations", write_corpus)
    by_session = json.loads((corpus / "questions.json").read_text())
    questions, races, notes = list(by_session.values()), [], []
    if any(map(inputs.wants, [FIRST_ADD, BY_QUESTION, BY_KEYWORDS, COLD_HOOK, WARM_HOOK, IMPORTS])):
        with inputs.project("conversations") as project:
            copy_conversations(corpus, project)
            races += conversation_races(inputs, project, questions)
            if inputs.wants(IMPORTS):
                notes += [
                    "On those 100,000 turns, the prompt hook aims at twice the time of its imports,"
                    " or less.",
                    hook_against_baseline(project, questions, inputs.rounds or 2 * ROUNDS),
                ]
    if inputs.with_meaning and inputs.wants(MEANING_HOOK):
        races.append(meaning_race(inputs, corpus, questions))
    if asked := [timed for timed in races if timed.work != FIRST_ADD]:
        transcripts = [corpus / f"sessions/{session}.jsonl" for session in by_session]
        notes.insert(0, answers(asked, transcripts))
    if documents:
        with empty_project() as project:
            races += document_races(project, documents, inputs.rounds or ROUNDS)
    yield from results(races, draws=inputs.is_published)
    yield from notes
