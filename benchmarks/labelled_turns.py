"""The turns that the fact classifier is trained and judged on, with their model-made labels.

A sentence's grade is 3 if it clearly lasts (a rule, a preference, a fact that the code doesn't
show), 2 if it is worth keeping (a settled decision), 1 if it matters mostly for the task at hand,
and 0 otherwise. Its kind is the first letter of one of the classifier's `KINDS`.

- `data/turn-labels.txt` grades real turns, without their text. A line has the start of a turn's
  SHA-256, then `START-END:GRADE:KIND` for each sentence above 0. A grade is the mean of two passes.
- `data/written-turns/` has model-written turns, marked as `[[GRADE KIND|sentence]]`. What the agent
  said first comes before ` ==> `. Two files are about invented projects in the manner of real
  turns, with which they share no six words in a row.
- `data/turns.jsonl` and `data/hard-turns.jsonl` have more, with plainly worded `facts`.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from measuring import MissingInputError
from recorded import histories_in

from kenning.facts.extraction.candidates import prompts_in
from kenning.model.conversation import Turn, read_turns
from kenning.sources.transcripts.events import Log
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.importers import recognised
from kenning.sources.transcripts.runs import Reader

DATA = Path(__file__).parent / "data"
WRITTEN, IMITATED = "written", "imitated"
#: Each file of written turns, with the projects whose turns its writer had read.
_WRITTEN_AFTER = {
    "general.txt": (),
    "after-entire-cli.txt": ("entire-cli",),
    "after-the-others.txt": ("agentv", "context-evaluator", "monodreams"),
}
_MARK = re.compile(r"\[\[(\d)(\w)[<a]?\|(.*?)\]\](?!\])", re.DOTALL)


class Label(NamedTuple):
    start: int
    end: int
    grade: float
    kind: str = ""


class LabelledTurn(NamedTuple):
    #: A project's name, `WRITTEN` or `IMITATED`.
    origin: str
    turn: Turn
    previous: Turn | None
    labels: list[Label]

    def label_of(self, start: int, end: int) -> Label:
        """The best label that shares at least half of the shorter range."""
        met = [
            label
            for label in self.labels
            if 2 * (min(end, label.end) - max(start, label.start))
            >= min(end - start, label.end - label.start)
        ]
        return max(met, key=lambda label: label.grade, default=Label(start, end, 0))


def conversations_in(sets: Path | None) -> dict[str, dict[str, list[Turn]]]:
    """Read every conversation of each project, by the name of its file."""
    found: dict[str, dict[str, list[Turn]]] = {}
    for history in histories_in(sets):
        if not (history / "all").is_dir():
            raise MissingInputError(f"{history}/all must hold all of that project's transcripts")
        for path in sorted(history.glob("all/*.jsonl")):
            file = File(str(path), path.name, lambda line, problem: None)
            if isinstance(log := recognised(file), Log):
                runs = Reader(believes=lambda path: True).runs_of_log(file, log, None)
                turns = [turn for run in runs for turn in read_turns(run.content)]
                found.setdefault(history.name, {})[path.name] = turns
    return found


def real_turns(project: str, conversations: dict[str, list[Turn]]) -> Iterator[LabelledTurn]:
    """Yield each labelled turn of a project once."""
    lines = (DATA / "turn-labels.txt").read_text("ascii").splitlines()
    labelled = {digest: marks for digest, *marks in map(str.split, lines)}
    for turns in conversations.values():
        for turn, previous in prompts_in(turns, None):
            marks = labelled.pop(hashlib.sha256(turn.text.encode()).hexdigest()[:10], None)
            if marks is not None:
                fields = (re.split("[-:]", mark) for mark in marks)
                labels = [
                    Label(int(start), int(end), float(grade), kind)
                    for start, end, grade, kind in fields
                ]
                yield LabelledTurn(project, turn, previous, labels)


def written_turns(unseen: str | None = None) -> Iterator[LabelledTurn]:
    """Yield the model-written turns, without those that imitate the `unseen` project."""
    for name, projects in _WRITTEN_AFTER.items():
        if unseen not in projects:
            for line in (DATA / "written-turns" / name).read_text("utf-8").splitlines():
                yield _from_marks(IMITATED if projects else WRITTEN, line)


def _from_marks(origin: str, line: str) -> LabelledTurn:
    asked, _, marked = line.replace("\\n", "\n").rpartition(" ==> ")
    labels = []
    for mark in _MARK.finditer(marked):
        start = len(_MARK.sub(r"\3", marked[: mark.start()]))
        labels.append(Label(start, start + len(mark[3]), int(mark[1]), mark[2]))
    previous = Turn("0", "assistant", asked, 1) if asked else None
    return LabelledTurn(origin, typed(_MARK.sub(r"\3", marked)), previous, labels)


def plain_turns(*, held_out: bool) -> Iterator[LabelledTurn]:
    """A third of the ordinary turns, chosen by hash, is never trained on."""
    for name in ("turns.jsonl", "hard-turns.jsonl"):
        for row in map(json.loads, (DATA / name).read_text("utf-8").splitlines()):
            text = row["text"]
            digest = int(hashlib.sha256(text.encode()).hexdigest(), 16)
            if held_out == (name == "turns.jsonl" and digest % 3 == 0):
                starts = [(text.index(fact), fact) for fact in row["facts"]]
                labels = [Label(start, start + len(fact), 3) for start, fact in starts]
                yield LabelledTurn(WRITTEN, typed(text), None, labels)


def typed(text: str) -> Turn:
    return Turn("1", "user", text, 2, is_typed=True)
