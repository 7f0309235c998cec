"""Finding facts without a model.

The rules of `consolidate`, on the model-labelled user turns in `benchmarks/data`. A statement is
flipped if it loses a negation or a condition. A third of the ordinary turns, chosen by hash, was
held out, but its mistakes have since been seen. `benchmarks/extraction.py` lists the mistakes.
"""

import argparse
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from measuring import Inputs
from reporting import table

from kenning.facts.extraction.rules import extract
from kenning.model.conversation import Turn

DATA = Path(__file__).parent / "data"
PARTS = {"held-out": "Held out", "tuning": "Tuned on", "hard": "Written to be hard, and tuned on"}
#: A statement that loses one of these says something else than the person did.
PIVOTS = re.compile(
    r"\b(?:no|not|never|nver|\w+n'?t|stop|avoid|hate|without|unless|except|only|if|when|whenever"
    r"|before|after|instead|rather|over)\b",
    re.IGNORECASE,
)


class Outcome(NamedTuple):
    #: "right", "flipped" or "junk" for a finding; "found" or "missed" for a labelled fact.
    verdict: str
    words: str


def rows_of(part: str) -> Iterator[dict]:
    """Each has a turn's `text`, and in `facts` the words that should be kept."""
    path = DATA / ("hard-turns.jsonl" if part == "hard" else "turns.jsonl")
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        is_held_out = int(hashlib.sha256(row["text"].encode()).hexdigest(), 16) % 3 == 0
        if part == "hard" or is_held_out == (part == "held-out"):
            yield row


def places(text: str, words: str) -> set[int]:
    start = text.index(words)
    return set(range(start, start + len(words)))


def judge(text: str, facts: list[str]) -> Iterator[Outcome]:
    """A finding is right if it holds over half of a fact, and all of its pivots."""
    found = set()
    for _, finding in extract([Turn("1", "user", text, 1)]).findings:
        quoted = places(text, finding.quote)
        met = [fact for fact in facts if len(quoted & places(text, fact)) > len(fact) / 2]
        touched = [fact for fact in facts if quoted & places(text, fact)]
        kept = PIVOTS.findall(finding.statement)
        if any(pivot not in kept for fact in touched for pivot in PIVOTS.findall(fact)):
            yield Outcome("flipped", finding.statement)
        else:
            found.update(met)
            yield Outcome("right" if met else "junk", finding.statement)
    for fact in facts:
        yield Outcome("found" if fact in found else "missed", fact)


def scores(part: str) -> list[object]:
    rows = list(rows_of(part))
    count = Counter(each.verdict for row in rows for each in judge(row["text"], row["facts"]))
    facts = count["found"] + count["missed"]
    precision = count["right"] / (count["right"] + count["junk"] + count["flipped"])
    return [len(rows), facts, f"{precision:.2f}", f"{count['found'] / facts:.2f}", count["flipped"]]


def figures(inputs: Inputs) -> Iterator[str]:
    header = ["Turns", "Count", "Facts", "Precision", "Recall", "Flipped"]
    yield table(header, ([name, *scores(part)] for part, name in PARTS.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description="List what the rules get wrong.")
    parser.add_argument("--part", choices=PARTS, default="tuning", help="default: %(default)s")
    for row in rows_of(parser.parse_args().part):
        for verdict, words in judge(row["text"], row["facts"]):
            if verdict not in ("right", "found"):
                print(f"{verdict}: {words!r} in {row['text']!r}")


if __name__ == "__main__":
    main()
