"""The whole decision.

Each task is a bug report whose right fix was settled earlier, in conversations or in commits. It
gets a project of its own, with 140 unrelated conversations dated across the past year, and its own
conversations or commits a month apart. The report goes to the prompt hook, a whole process, as a
conversation's first prompt. The decision is whole if the reply holds the first commit's whole
message, or four fifths of what the person typed in the last conversation, counted in the characters
of whole sentences. Where there are two conversations, the second amends the first.

The tasks are half of vectorize-io/sde-bench (MIT), which is model-written, in `decisions/` under
`--sets`. kenning was tuned on them. deja-vu reads no commits, so compare it on conversations.
"""

import random
import re
import shutil
import statistics
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from contenders import Contender, Deja, contenders, folded, new_project
from corpora import claude_folder, write_session
from measuring import Inputs, MissingInputError, json_lines
from recorded import git
from reporting import share, table

YEAR, MONTH = timedelta(days=365), timedelta(days=30)
TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
FIRST_DECIDED = TODAY - 6 * MONTH


class Outcome(NamedTuple):
    task: str
    #: Where the decision is: `conversation`, `amended` or `commits`.
    kind: str
    is_whole: bool
    #: Whether the reply has the start of the id of the last conversation.
    names_conversation: bool
    reply: str


def write_conversation(
    project: Path, turns: list[dict[str, str]], began: datetime, dice: random.Random
) -> str:
    texts, roles = [turn["text"] for turn in turns], [turn["role"] for turn in turns]
    return write_session(claude_folder(project), project, texts, began, dice, roles)


def write_task(project: Path, task: dict) -> list[str]:
    """Write its conversations and make its commits. It gives the conversations' ids."""
    dice = random.Random(task["id"])
    sessions = [
        write_conversation(project, turns, FIRST_DECIDED + number * MONTH, dice)
        for number, turns in enumerate(task["conversations"])
    ]
    path = project / task["file"]
    for number, message in enumerate(task["commits"]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"VERSION = {number}\n")
        git(project, "add", path)
        git(project, "commit", "--quiet", "-m", message, date=FIRST_DECIDED + number * MONTH)
    return sessions


def is_whole(task: dict, reply: str) -> bool:
    reply = folded(reply)
    if task["commits"]:
        return folded(task["commits"][0]) in reply
    typed = [turn["text"] for turn in task["conversations"][-1] if turn["role"] == "user"]
    sentences = [part for text in typed for part in re.split(r"(?<=[.?!]) ", folded(text))]
    held = sum(len(sentence) for sentence in sentences if sentence in reply)
    return 5 * held >= 4 * sum(map(len, sentences))


def kind_of(task: dict) -> str:
    if task["commits"]:
        return "commits"
    return "amended" if len(task["conversations"]) > 1 else "conversation"


def outcomes(contender: Contender, tasks: list[dict], decoys: list[list]) -> Iterator[Outcome]:
    """The decoys are read once, and each task starts from a copy of that home, at the same path."""
    with new_project(contender) as project:
        dice = random.Random(0)
        for number, turns in enumerate(decoys):
            write_conversation(project, turns, TODAY - YEAR + YEAR * number / len(decoys), dice)
        contender.catch_up(project)
        home = project.parent
        with_decoys = home.rename(home.with_name("with-decoys"))
        for task in tasks:
            shutil.copytree(with_decoys, home)
            sessions = write_task(project, task)
            contender.catch_up(project)
            with contender.running(project):
                reply = contender.brief(project, task["prompt"])
            is_named = bool(sessions) and sessions[-1][:8] in reply
            yield Outcome(task["id"], kind_of(task), is_whole(task, reply), is_named, reply)
            shutil.rmtree(home)


def figures(inputs: Inputs) -> Iterator[str]:
    if not inputs.sets or not (inputs.sets / "decisions/tasks.jsonl").exists():
        raise MissingInputError("--sets must name a folder with decisions/tasks.jsonl")
    tasks = json_lines(inputs.sets / "decisions/tasks.jsonl")
    decoys = json_lines(inputs.sets / "decisions/decoys.jsonl")
    columns = {
        "Whole": ("conversation", "amended", "commits"),
        "In conversations": ("conversation", "amended"),
        "Of those, amendments": ("amended",),
        "In commits": ("commits",),
    }
    rows, notes = [], []
    for contender in contenders(inputs):
        if not inputs.wants(contender.name):
            continue
        found = list(outcomes(contender, tasks, decoys))
        inputs.keep_replies({"row": contender.name} | outcome._asdict() for outcome in found)
        shares = [
            share(outcome.is_whole for outcome in found if outcome.kind in kinds)
            for kinds in columns.values()
        ]
        size = statistics.median(len(outcome.reply.encode()) for outcome in found)
        rows.append([contender.name, *shares, f"{size:,.0f}"])
        if isinstance(contender, Deja):
            named = share(one.names_conversation for one in found if one.kind != "commits")
            notes.append(
                "deja-vu gives a few short lines for an agent to follow up, and doesn't aim at the"
                f" whole.\nIt names the last conversation for {named}."
            )
    yield table(["The prompt hook of", *columns, "Median bytes"], rows)
    yield from notes
