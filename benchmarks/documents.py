"""Documents.

Queries and an edit on 20,000 made-up, linked pages of some 200 words: whole processes, in medians
of 7. IWE takes turns with kenning on a copy. The first adoption is run once, beside `iwe init`.
The queries scan for outside edits, which takes one `stat` a file. `update` checks only its page.
"""

import itertools
import random
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import KENNING, Inputs, empty_store, in_turns, measure, typical
from reporting import ratios, table, times

PAGES = 20_000
RUNS = 7
ADOPTION = "First adoption"
COMMANDS = {
    "find --lexical": ["find", "--lexical", "{word} {other}", "--limit", "10"],
    "find --filter": ["find", "--filter", "{{status: open, priority: {{$gte: 98}}}}"],
    "retrieve": ["retrieve", "-k", "area-2/note-402", "--expand-includes", "2"],
    "update": ["update", "-k", "area-7/note-707", "--append", "{{$header: Notes, content: More.}}"],
}


def key(number: int) -> str:
    return f"area-{number % 100}/note-{number}"


def fill(folder: Path) -> list[str]:
    """Pages of some 200 words in a tree of inclusions, with references. Gives the vocabulary."""
    chance = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    words = ["".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(20_000)]
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def prose(length: int) -> str:
        return " ".join(chance.choices(words, cum_weights=zipf, k=length)).capitalize()

    def link(number: int) -> str:
        return f"[Note {number}](../{key(number)})"

    for number in range(PAGES):
        status = chance.choice(["open", "done", "draft", "blocked"])
        children = range(4 * number + 1, min(4 * number + 5, PAGES))
        blocks = [
            f"---\nstatus: {status}\npriority: {chance.randrange(100)}\ntags: [{prose(1)}]\n---",
            f"# {prose(3)}",
            f"{prose(50)}. See {link(chance.randrange(PAGES))}, {link(chance.randrange(PAGES))}.",
            *map(link, children),
            "## Details",
            f"{prose(70)}, as in [[note-{chance.randrange(PAGES)}]].",
            "## Notes",
            "\n".join(f"- {prose(20)}" for _ in range(4)),
        ]
        path = folder / f"{key(number)}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join(blocks) + "\n")
    return words


def write_pages(folder: Path) -> None:
    (folder / "words.txt").write_text("\n".join(fill(folder / "pages")))


def figures(inputs: Inputs) -> Iterator[str]:
    corpus = inputs.corpus("pages", write_pages)
    words = (corpus / "words.txt").read_text().split()
    has_iwe, rows = bool(shutil.which("iwe")), []
    with inputs.project("pages") as project:
        theirs = project.with_name("iwe")

        def race(work: str, own: list[str], other: list[str], rounds: int) -> None:
            runs = {"kenning": lambda _: measure([KENNING, *own], project)}
            if has_iwe:
                runs["iwe"] = lambda _: measure(["iwe", *other], theirs)
            ours, *peer = map(typical, in_turns(runs, rounds).values())
            beside = [times(*peer), ratios(*peer, ours)] if peer else ["not on PATH", ""]
            rows.append([work, times(ours), *beside])

        is_new = not theirs.exists()
        if is_new:
            for folder in (project, theirs):
                shutil.copytree(corpus / "pages", folder, dirs_exist_ok=True)
            time.sleep(2)  # a file is read again until its time has settled
        if is_new or inputs.wants(ADOPTION):
            empty_store(project)
            shutil.rmtree(theirs / ".iwe", ignore_errors=True)
            race(ADOPTION, ["init", "--pages", "."], ["init", "--auto"], rounds=1)
        for name, pattern in COMMANDS.items():
            if inputs.wants(name):
                arguments = [part.format(word=words[100], other=words[1000]) for part in pattern]
                race(f"`{name}`", arguments, arguments, inputs.rounds or RUNS)
    yield table(["Work", "kenning (CPU)", "IWE (CPU)", "Ratio (CPU)"], rows)
