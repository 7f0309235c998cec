"""Lessons.

Every command of each project's conversations is replayed in order, through hooks in this process.
The store holds the turns that had ended by then, and the start hook runs before a conversation's
first command. The aim is a warning for at most 2% of the commands that went on to succeed. A line
that exited with 0 only because a pipe hid its failure is counted apart, as the importers judge it.
The time is the whole hook's, without starting a process. `monodreams` wasn't seen during tuning.
"""

import json
import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import NamedTuple
from unittest.mock import patch

from contenders import Kenning, new_project
from measuring import KENNING, Inputs, environment
from recorded import Transcript, histories_in, read_transcript
from replay import turns_of
from reporting import table

from kenning.interfaces.hooks import handlers, journal
from kenning.interfaces.hooks.host_events import read_event, registration_of
from kenning.sources.capture.transcript import capture_transcript
from kenning.sources.transcripts.events import Did, Log
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.importers import recognised
from kenning.workspace.caller import Caller
from kenning.workspace.workspace import Workspace

_LESSON = "[lesson, "
#: The error of a command that can't work, which a project is known to have met again and again.
_RECURRING = {"context-evaluator": "unrecognized subcommand 'bun'"}


class Step(NamedTuple):
    time: datetime
    #: How many of the transcript's lines had been written.
    lines: int
    conversation: str
    #: None for the end of a turn.
    run: Did | None


class Outcome(NamedTuple):
    conversation: str
    run: Did
    #: What the hook gave at the conversation's start, and before this command.
    start: str
    warning: str
    seconds: float


def steps_of(path: Path, transcript: Transcript) -> Iterator[Step]:
    log = recognised(File(str(path), path.name, lambda *_: None))
    if not isinstance(log, Log):
        return
    for line, row in enumerate(transcript.rows):
        for event in log.read(row):
            if isinstance(event, Did) and event.command and event.has_failed is not None:
                yield Step(transcript.times[line], line, path.stem, event)
    prompts = [turn.line for turn in turns_of(transcript) if turn.speaker == "user"]
    for end in [*prompts[1:], len(transcript.rows)]:
        spoken = (
            n for n in range(end - 1, 0, -1) if transcript.rows[n].get("type") != "queue-operation"
        )
        yield Step(transcript.times[next(spoken, 0)], end, path.stem, None)


def send(project: Path, name: str, conversation: str, **fields: object) -> str:
    fields |= {"hook_event_name": name, "cwd": str(project), "session_id": conversation}
    event, said = read_event("claude", json.dumps(fields).encode()), []
    location = journal.store_for(str(project))
    handlers.respond(location, event, registration_of("claude", name), said.append)
    return "".join(said)


def replay(folder: Path) -> Iterator[Outcome]:
    transcripts, steps = {}, []
    for path in sorted(folder.glob("*.jsonl")):
        try:
            transcript = read_transcript(path)
        except (StopIteration, AttributeError):  # it isn't rows with times, so it has no order
            continue
        steps += steps_of(path, transcript)
        transcripts[path.stem] = transcript._replace(rows=[])
    written, ended, starts, seen = Counter(), {}, {}, set()
    with new_project(Kenning(Path(KENNING))) as project, patch.dict(os.environ):
        os.environ.update(environment(project), KENNING_EMBED="off")
        for _, lines, conversation, run in sorted(steps, key=lambda step: step[:3]):
            if run is None:
                ended[conversation] = lines
                continue
            if (run.id, run.command) in seen:  # a fork starts with copies
                continue
            seen.add((run.id, run.command))
            while ended:
                other, end = ended.popitem()
                transcripts[other].append(project, written[other], end)
                written[other] = end
                with Workspace(Caller(str(project), interface="hook")) as workspace:
                    capture_transcript(workspace, str(transcripts[other].place(project)), None)
            if conversation not in starts:
                starts[conversation] = send(project, "SessionStart", conversation)
            call = {"tool_name": "Bash", "tool_input": {"command": run.command}}
            started = time.process_time()
            reply = send(project, "PreToolUse", conversation, **call)
            warning = reply if _LESSON in reply else ""
            seconds = time.process_time() - started
            yield Outcome(conversation, run, starts[conversation], warning, seconds)


def row_of(name: str, outcomes: list[Outcome]) -> list[object]:
    hidden = [one for one in outcomes if one.run.has_failed and one.run.exit_status == 0]
    failed = [one for one in outcomes if one.run.has_failed and one.run.exit_status != 0]
    succeeded = [one for one in outcomes if not one.run.has_failed]
    cells = [
        f"{sum(bool(one.warning) for one in group)} of {len(group)}"
        for group in (succeeded, failed, hidden)
    ]
    return [name, *cells, f"{1000 * median(one.seconds for one in outcomes):.1f} ms"]


def recurrences(name: str, outcomes: list[Outcome]) -> str:
    """Say which occurrences of an error their conversation hadn't been warned of."""
    error = _RECURRING[name]
    warned, at_command, at_start = set(), [], []
    for outcome in outcomes:
        if error in outcome.warning:
            warned.add(outcome.conversation)
        if error in outcome.run.output:
            at_command.append(outcome.conversation in warned)
            at_start.append(error in outcome.start.partition(_LESSON)[2])
    missed = [
        [number for number, was_warned in enumerate(flags, start=1) if not was_warned]
        for flags in (at_command, at_start)
    ]
    late, uninformed = (", ".join(map(str, numbers)) or "none" for numbers in missed)
    return (
        f"In `{name}` one command failed {len(at_command)} times with the same error. Numbered"
        f" in order, those whose conversation had no warning at its start were {uninformed}, and at"
        f" the command {late}."
    )


def figures(inputs: Inputs) -> list[str]:
    rows, notes = [], []
    for history in histories_in(inputs.sets):
        if not re.search(inputs.only, history.name):
            continue
        outcomes = list(replay(history / "corpus"))
        rows.append(row_of(history.name, outcomes))
        if history.name in _RECURRING:
            notes.append(recurrences(history.name, outcomes))
        if inputs.replies:
            with inputs.replies.open("a", encoding="utf-8") as file:
                for one in outcomes:
                    if one.warning or one is outcomes[-1]:
                        reply = {"command": one.run.command, "has_failed": one.run.has_failed}
                        reply |= {"start": one.start, "warning": one.warning}
                        file.write(json.dumps(reply) + "\n")
    header = ["Project", "Warned: of successes", "Of failures", "Of hidden failures", "Median time"]
    return [table(header, rows), *notes]
