"""What the peers find.

Every tool is given each question as it is written, and is scored by the files, or conversations,
that it ranks first. Each gets the corpus in its own form: deja as Claude Code sessions, and the
others as dated Markdown with a paragraph a turn. kenning and deja have no model here, and
basic-memory its default one, if it can get it. Only kenning is told who speaks in a field, and its
weights were fitted on three of LoCoMo's five conversations, so the other two are scored apart.

Plain BM25 is SQLite's FTS5 over whole files, with stemming and the question's keywords ORed. For
ripgrep, files are ranked by how many of those keywords they have. An agent that rewords its queries
would do better with any of these, and deja isn't meant for documentation.
"""

import json
import os
import random
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from statistics import fmean

import apsw
from corpora import claude_folder, keywords, write_session
from measuring import Inputs, empty_project, measure, tool_calls
from reporting import table

from kenning import Memory

FITTED_ON = ("conv-26", "conv-41", "conv-42")
DEPTHS = (1, 5)
#: What kept a peer from doing its best in this run.
CAVEATS: set[str] = set()

#: Given an empty project, a corpus and questions, it ranks the names of the files for each.
Tool = Callable[[Path, Path, list[str]], list[list[str]]]


def rows_in(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def said(turn: dict[str, str]) -> str:
    return f"{turn['speaker']}: {turn['text']}"


def write_markdown(corpus: Path, folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for path in corpus.iterdir():
        text = path.read_text("utf-8")
        if path.suffix == ".jsonl":
            turns = rows_in(path)
            day = datetime.fromisoformat(turns[0]["ts"])
            text = "\n\n".join([f"# {day.day} {day:%B %Y}", *map(said, turns)])
        (folder / f"{path.stem}.md").write_text(text, "utf-8")
    return folder


def kenning(project: Path, corpus: Path, questions: list[str]) -> list[list[str]]:
    memory = Memory.open(project)
    memory.add(corpus)
    answers = (
        memory.recall(question, budget=0, limit=100, words_only=True) for question in questions
    )
    return [[item.citations[0].path for item in answer.items] for answer in answers]


def bm25(project: Path, corpus: Path, questions: list[str]) -> list[list[str]]:
    database = apsw.Connection("")
    database.execute("CREATE VIRTUAL TABLE files USING fts5(name UNINDEXED, body, tokenize=porter)")
    for path in sorted(write_markdown(corpus, project / "notes").iterdir()):
        database.execute("INSERT INTO files VALUES (?, ?)", (path.name, path.read_text("utf-8")))
    sql = "SELECT name FROM files WHERE files MATCH ? ORDER BY rank"
    queries = (" OR ".join(f'"{word}"' for word in keywords(each)) for each in questions)
    return [[name for (name,) in database.execute(sql, [query])] for query in queries]


def ripgrep(project: Path, corpus: Path, questions: list[str]) -> list[list[str]]:
    write_markdown(corpus, project / "notes")

    def ranking(question: str) -> list[str]:
        with suppress(RuntimeError):  # it fails if nothing matches
            command = ["rg", "-iow", "--sort=path", "|".join(keywords(question)), "notes"]
            matches = dict.fromkeys(measure(command, project).output.lower().splitlines())
            counts = Counter(match.partition(":")[0] for match in matches)
            return [name for name, _ in counts.most_common()]
        return []

    return list(map(ranking, questions))


def lwc(project: Path, corpus: Path, questions: list[str]) -> list[list[str]]:
    write_markdown(corpus, project / "notes")
    measure(["lwc", "init"], project)
    measure(["lwc", "source", "add-dir", "notes", "--acknowledge-sensitive-source"], project)
    replies = (measure(["lwc", "search", question], project).output for question in questions)
    return [[result["title"] for result in json.loads(reply)["results"]] for reply in replies]


def iwe(project: Path, corpus: Path, questions: list[str]) -> list[list[str]]:
    notes = write_markdown(corpus, project.with_name("notes"))
    (notes / ".iwe").mkdir()
    commands = (["iwe", "find", "--lexical", question, "-f", "keys"] for question in questions)
    return [measure(command, notes).output.split() for command in commands]


def deja(project: Path, corpus: Path, questions: list[str]) -> list[list[str]]:
    names, dice = {}, random.Random(0)
    for path in sorted(corpus.iterdir()):
        texts, began = [path.read_text("utf-8")], datetime(2026, 1, 1)
        if path.suffix == ".jsonl":
            turns = rows_in(path)
            texts, began = list(map(said, turns)), datetime.fromisoformat(turns[0]["ts"])
        names[write_session(claude_folder(project), project, texts, began, dice)] = path.name
    measure(["deja", "index"], project)
    replies = (measure(["deja", "search", "--json", each], project).output for each in questions)
    return [[names[hit["session"]["id"]] for hit in json.loads(each)["hits"]] for each in replies]


def basic_memory(project: Path, corpus: Path, questions: list[str]) -> list[list[str]]:
    os.environ.update(  # no analytics, and no looking for updates
        BASIC_MEMORY_NO_PROMOS="1",
        BASIC_MEMORY_AUTO_UPDATE="false",
        FASTMCP_CHECK_FOR_UPDATES="off",
    )
    write_markdown(corpus, project.with_name("basic-memory"))
    # Set this where its model can't be had, or it tries to download that for hours.
    is_by_words = os.environ.get("BASIC_MEMORY_DEFAULT_SEARCH_TYPE") == "text"
    indexed = measure(["basic-memory", "reindex", *["--search"] * is_by_words], project)
    if is_by_words or "keyword-only" in indexed.output:
        CAVEATS.add("basic-memory's search by meaning wasn't available, so it used keywords alone.")
    calls = (
        {"query": question, "output_format": "json", "page_size": 50} for question in questions
    )
    answers = tool_calls(["basic-memory", "mcp"], project, "search_notes", calls)
    return [[each["file_path"] for each in json.loads(text)["results"]] for _, text in answers]


#: Each with the program that it needs.
TOOLS: dict[str, tuple[Tool, str | None]] = {
    "kenning": (kenning, None),
    "Plain BM25": (bm25, None),
    "ripgrep": (ripgrep, "rg"),
    "`lwc search`": (lwc, "lwc"),
    "`iwe find --lexical`": (iwe, "iwe"),
    "`deja search`": (deja, "deja"),
    "basic-memory's `search_notes`": (basic_memory, "basic-memory"),
}


def shares(tool: Tool, stores: list[Path]) -> list[float]:
    """At each depth, the share of questions that have evidence in one of the first files."""
    hits = []
    for store in stores:
        cases = rows_in(store / "questions.jsonl")
        with empty_project() as project:
            rankings = tool(project, store / "corpus", [case["question"] for case in cases])
        for case, ranking in zip(cases, rankings, strict=True):
            wanted = {Path(each["file"]).stem for each in case["evidence"]}
            found = list(dict.fromkeys(Path(name).stem for name in ranking))
            hits.append([not wanted.isdisjoint(found[:depth]) for depth in DEPTHS])
    return [fmean(column) for column in zip(*hits, strict=True)]


def figures(inputs: Inputs) -> Iterator[str]:
    talks = inputs.stores("locomo")
    sets = {
        "LoCoMo, fitted on": [each for each in talks if each.name in FITTED_ON],
        "LoCoMo, the rest": [each for each in talks if each.name not in FITTED_ON],
        "Documentation": inputs.stores("docs"),
    }
    sets = {name: stores for name, stores in sets.items() if stores}
    columns = [f"{name}: first {depth}" for name in sets for depth in DEPTHS]
    scores = {
        name: [share for stores in sets.values() for share in shares(tool, stores)]
        for name, (tool, program) in TOOLS.items()
        if program is None or shutil.which(program)
    }
    rows = [[name, *(f"{share:.1%}" for share in row)] for name, row in scores.items()]
    yield table(["Tool", *columns], rows)
    wins = [
        f"{name} on {column}"
        for name, row in scores.items()
        for column, share, own in zip(columns, row, scores["kenning"], strict=True)
        if share > own
    ]
    yield (
        f"**Better than kenning:** {'; '.join(wins)}." if wins else "None did better than kenning."
    )
    if absent := [name for name in TOOLS if name not in scores]:
        yield f"Not on PATH, and so not run: {', '.join(absent)}."
    yield from CAVEATS
