"""The commands that have reliably built, tested, checked and released the project."""

from collections import defaultdict
from collections.abc import Sequence

from kenning.mirrors.index.index_schema import Shape
from kenning.model.records import NamedTuple
from kenning.recall.command_jobs import PURPOSES, purpose_of
from kenning.recall.command_runs import Run, RunHistory, any_of
from kenning.recall.lessons import Lesson
from kenning.text.shell_calls import ShellCall

_RUNS_READ = 300
_LONGEST_COMMAND = 120
_FEWEST_CONVERSATIONS = 3
#: After this many failures in a row it is broken, and not just reporting unfinished work.
_MOST_FAILURES = 3


class WorkingCommand(NamedTuple):
    purpose: str
    text: str
    #: In how many it has succeeded, among the latest runs.
    conversations: int
    last_success: Run


def working_commands(history: RunHistory, lessons: Sequence[Lesson]) -> list[WorkingCommand]:
    """Find, for each purpose, the command that has succeeded in the most conversations."""
    # Releases are rare, so they are looked for apart, and two of them are enough.
    routine = [purpose for purpose in PURPOSES if purpose != "release"]
    found = _best(history, routine, _FEWEST_CONVERSATIONS, lessons)
    return found + _best(history, ["release"], _FEWEST_CONVERSATIONS - 1, lessons)


def _best(
    history: RunHistory, purposes: list[str], fewest: int, lessons: Sequence[Lesson]
) -> list[WorkingCommand]:
    cues = any_of(word for purpose in purposes for word in PURPOSES[purpose])
    runs_of: dict[ShellCall, list[Run]] = defaultdict(list)
    latest, _ = history.latest([Shape.WORK, Shape.FAILURE], [cues], _RUNS_READ)
    for run in latest:
        for call in run.calls:
            if call.is_checked and len(call.text) <= _LONGEST_COMMAND:
                runs_of[call].append(run)
    best: dict[str, WorkingCommand] = {}
    for call, runs in runs_of.items():
        successes = [run for run in runs if run.error is None]
        count = len({run.conversation for run in successes})
        if count < fewest or 2 * len(successes) < len(runs):
            continue
        is_broken = successes[-1] not in runs[-_MOST_FAILURES:]
        if is_broken or any(lesson.pattern.matches(call) for lesson in lessons):
            continue
        purpose = purpose_of(call)
        if purpose in purposes and (purpose not in best or count >= best[purpose].conversations):
            best[purpose] = WorkingCommand(purpose, call.text, count, successes[-1])
    return [best[purpose] for purpose in purposes if purpose in best]
