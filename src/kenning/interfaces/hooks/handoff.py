"""Tell a new conversation what the last task was, how far it got, and which tasks are open."""

import re

from kenning.interfaces.hooks.briefing import Briefing
from kenning.model.conversation import WORK
from kenning.model.entities import Task
from kenning.recall.episodes import PLAN_OPENINGS, Episode, SourcedTurn, is_plan, read_episodes
from kenning.recall.handles import turn_handle
from kenning.recall.injections import InjectedItem
from kenning.recall.opening_words import opening_words
from kenning.recall.replaced import OutdatedTurns
from kenning.recall.vocabulary import subject_terms
from kenning.store.conversations import latest_on_branch
from kenning.text.dates import local_day
from kenning.text.fences import fenced
from kenning.text.printable import one_line, printable
from kenning.workspace.location import current_branch

_LONGEST_REQUEST = 350
_LONGEST_OUTCOME = 600
_LONGEST_STEP = 160
_LONGEST_NAME = 120
_MOST_FILES = 8
_MOST_TASKS = 8
_MOST_EARLIER = 3
#: So many words ask for something, even if each is an everyday one.
_WORDS_OF_A_REQUEST = 6
_LONGEST_CHORE = 80
_CHORE = r"(?i)\b(?:comm?it?|push|pull request|PR|changelog)\b"


def add_last_task(briefing: Briefing) -> None:
    workspace = briefing.workspace
    tasks = _last_tasks(briefing)
    if not tasks:
        return
    episode, request = tasks[-1]
    outdated_turns = OutdatedTurns.of(workspace)

    def add(label: list[str], said: SourcedTurn, lines: list[str]) -> None:
        source, turn = said
        handle = turn_handle(workspace.location.scope, source.id, turn.line)
        head = " | ".join(one_line(part, _LONGEST_NAME) for part in (handle, *label))
        if text := printable("\n".join(filter(None, lines))):
            given = InjectedItem("source", str(source.id), "project", "left-off", turn.line)
            briefing.add(f"[{head}]\n{fenced(text)}", given)

    def words(said: SourcedTurn, longest: int) -> str:
        text = opening_words(said, outdated_turns, longest)
        for opening in PLAN_OPENINGS:
            text = text.removeprefix(opening)
        return text.lstrip("# ")

    where = f"the last task on {episode.branch}" if episode.branch else "the last task"
    label = [where, request[0].host or "chat", local_day(episode.ended_at)]
    add(label, request, [words(request, _LONGEST_REQUEST)])
    latest = _requests(episode)[-1]
    if latest != request:
        add(["the last thing asked in it"], latest, [words(latest, _LONGEST_REQUEST)])

    outcome, last = episode.outcome, episode.turns[-1]
    progress = [words(outcome, _LONGEST_OUTCOME)] if outcome else []
    if last[1].role == WORK and last not in episode.commit_commands:
        progress.append(f"It stopped in mid-work, after: {words(last, _LONGEST_STEP)}")
    elif last[1].role == "user" and last == latest:
        progress.append("That was not answered.")
    add(["how far it got"], outcome or last, [*progress, _edits(episode)])
    for _, earlier in reversed(tasks[-1 - _MOST_EARLIER : -1]):
        add(["earlier in that conversation"], earlier, [words(earlier, _LONGEST_STEP)])


def add_open_tasks(briefing: Briefing) -> None:
    tasks = briefing.workspace.view.find(Task, "id", status="open")
    lines = [f"{task.id}. {one_line(task.title, _LONGEST_NAME)}" for task in tasks[-_MOST_TASKS:]]
    if len(tasks) > _MOST_TASKS:
        lines.append(f"and {len(tasks) - _MOST_TASKS} older")
    if lines:
        listed = fenced("\n".join(lines))
        briefing.add(f"[open tasks | `kenning task finish NUMBER` closes one]\n{listed}")


def _last_tasks(briefing: Briefing) -> list[tuple[Episode, SourcedTurn]]:
    """List the episodes, with their requests, of this branch's last conversation about anything."""
    branches = briefing.workspace.branches
    view, branch = briefing.workspace.view, current_branch(briefing.workspace.location)
    for series in latest_on_branch(view, branch, briefing.event.conversation):
        tasks = [
            (episode, episode.request if episode.request in requests else requests[0])
            for episode in read_episodes(view, series)
            if episode.request and (requests := _requests(episode))
            if not (
                (unmerged := branches.of_turn(episode.last_on_branch)) and unmerged.is_abandoned
            )
        ]
        if tasks:
            return tasks
    return []


def _requests(episode: Episode) -> list[SourcedTurn]:
    """List what was asked or approved, less "yes", "commit and push" and their like."""
    return [
        (source, turn)
        for source, turn in episode.turns
        if (turn.role == "user" or is_plan(turn)) and _names_work(turn.text[:_LONGEST_OUTCOME])
    ]


def _names_work(text: str) -> bool:
    subjects = len(subject_terms(text))
    if re.search(_CHORE, text) and len(text) <= _LONGEST_CHORE:
        return subjects > 2
    return subjects > 0 or len(text.split()) >= _WORDS_OF_A_REQUEST


def _edits(episode: Episode) -> str:
    """Name the files that were edited last, and say whether a commit followed."""
    turns = [turn for _, turn in episode.turns]
    files = list(dict.fromkeys(file for turn in reversed(turns) for file in turn.files or ()))
    if not files:
        return ""
    named = [one_line(file, _LONGEST_NAME) for file in files[:_MOST_FILES]]
    if len(files) > _MOST_FILES:
        named.append(f"and {len(files) - _MOST_FILES} more")
    commits = [turn for _, turn in episode.commit_commands]
    last_change = next(turn for turn in reversed(turns) if turn.files or turn in commits)
    state = "It ran no commit after that." if last_change.files else "It then committed."
    return f"Edited: {', '.join(named)}. {state}"
