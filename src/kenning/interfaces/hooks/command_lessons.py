"""Give lessons at the start of a conversation, and once more at the command that one is about.

Every host hands a tool hook's words to the model along with the tool's result. So only the start
can keep a command from being run, short of refusing the call, which would also keep it from ever
being seen to work again.
"""

from datetime import datetime, timedelta

from kenning.interfaces.hooks.briefing import Briefing
from kenning.interfaces.hooks.recalled_items import ItemPresenter
from kenning.mirrors.index.index_schema import Shape
from kenning.model.conversation import WORK
from kenning.recall.command_runs import Run, RunHistory
from kenning.recall.injections import InjectedItem, Reason
from kenning.recall.lessons import Lesson, lessons
from kenning.sources.error_output import signature
from kenning.text.dates import local_day
from kenning.text.fences import fenced
from kenning.text.printable import one_line
from kenning.workspace.searching import Opened

_MOST_LESSONS = 3
_MOST_HANDLES = 3
_MOST_ADVICE = 2
_LONGEST_LINE = 200
#: A lesson that is heeded is never put to the test, so in time the start drops it.
_STALE_AFTER = timedelta(days=90)


def add_lessons_and_commands(briefing: Briefing) -> None:
    """Add what a new conversation should know of this project's commands."""
    from kenning.recall.working_commands import working_commands

    if briefing.workspace.index.cursor is None:
        return  # as after an upgrade, until the first capture has rebuilt it
    for opened in ItemPresenter(briefing, "").searchable():
        if opened.store is not briefing.workspace:
            continue
        history = RunHistory(opened)
        found = lessons(history)
        for lesson in _recent(history, found)[:_MOST_LESSONS]:
            _add(briefing, lesson)
        if commands := working_commands(history, found):
            lines = [
                f"{command.purpose}: {one_line(command.text, _LONGEST_LINE)}"
                f"  # {command.conversations} conversations, {command.last_success.handle}"
                for command in commands
            ]
            label = "[commands that have lately worked here | from tool output]"
            if briefing.add(f"{label}\n{fenced(chr(10).join(lines))}"):
                briefing.given += [_given(command.last_success, "works") for command in commands]


def add_lessons_about(briefing: Briefing, opened: Opened, command: str) -> None:
    told = {
        given.key
        for injection in briefing.earlier
        if injection.moment.endswith("-tool")
        for given in injection.given
        if given.reason == "lesson"
    }
    for lesson in lessons(RunHistory(opened), command)[:_MOST_LESSONS]:
        if told.isdisjoint(_given(failure.run, "lesson").key for failure in lesson.failures):
            _add(briefing, lesson)


def _recent(history: RunHistory, found: list[Lesson]) -> list[Lesson]:
    latest, _ = history.latest([Shape.WORK, Shape.FAILURE], [], 1)
    if not latest:
        return found
    oldest = (datetime.fromisoformat(latest[0].at) - _STALE_AFTER).date().isoformat()
    return [lesson for lesson in found if lesson.failures[-1].run.at >= oldest]


def _given(run: Run, reason: Reason) -> InjectedItem:
    return InjectedItem("source", str(run.source.id), "project", reason, run.line)


def _add(briefing: Briefing, lesson: Lesson) -> None:
    from kenning.text.secrets import mask_said

    last, way = lesson.failures[-1], lesson.way_round
    handles = " ".join(failure.run.handle for failure in lesson.failures[::-1][:_MOST_HANDLES])
    label = (
        f"[lesson, from tool output | failed {len(lesson.failures)} times in"
        f" {lesson.conversations} conversations, last on {local_day(last.run.at)} | {handles}"
        + (f" | way round {way.handle}]" if way.handle else "]")
    )
    shown = way.after
    printed = (shown.run.error or "").splitlines()
    error = next((line for line in printed if shown.message in signature(line)), shown.message)
    remedy = "It worked after" if way.is_preparation else "Worked instead"
    lines = [
        f"Keeps failing here: {shown.call.text}",
        f"It printed: {error}",
        f"{remedy if way.handle else 'The shell needs quotes'}: {way.call.text}",
    ]
    workspace = briefing.workspace
    if workspace.location.root and not (workspace.caller.remote_caller or workspace.caller.role):
        from kenning.recall.bad_advice import advice_behind

        for advice in advice_behind(lesson, workspace.location.root)[:_MOST_ADVICE]:
            lines.append(f"{advice.path}:{advice.line} recommends what fails: {advice.text}")
    text = "\n".join(one_line(mask_said(line, WORK), _LONGEST_LINE) for line in lines)
    briefing.add(f"{label}\n{fenced(text)}", _given(last.run, "lesson"))
