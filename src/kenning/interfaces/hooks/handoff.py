"""Tell a new conversation what the last task was, how far it got, and which tasks are open."""

from kenning.interfaces.hooks.briefing import Briefing
from kenning.model.conversation import WORK
from kenning.model.entities import Task
from kenning.recall.episodes import Episode, SourcedTurn, cut_into_episodes, is_plan
from kenning.recall.handles import turn_handle
from kenning.recall.injections import InjectedItem
from kenning.recall.period_summary import opening_words
from kenning.recall.replaced import OutdatedTurns
from kenning.recall.vocabulary import subject_terms
from kenning.store.conversations import latest_on_branch
from kenning.store.redactions import unmasked_turns_of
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


def add_last_task(briefing: Briefing) -> None:
    workspace = briefing.workspace
    episode = _last_task(briefing)
    if episode is None or episode.request is None:
        return
    outdated_turns = OutdatedTurns.of(workspace)

    def add(label: list[str], said: SourcedTurn, lines: list[str]) -> None:
        source, turn = said
        handle = turn_handle(workspace.location.scope, source.id, turn.line)
        head = " | ".join(one_line(part, _LONGEST_NAME) for part in (handle, *label))
        if text := printable("\n".join(filter(None, lines))):
            given = InjectedItem("source", str(source.id), "project", "left-off", turn.line)
            briefing.add(f"[{head}]\n{fenced(text)}", given)

    def words(said: SourcedTurn, longest: int) -> str:
        return opening_words(said, outdated_turns, longest)

    request = episode.request
    where = f"the last task on {episode.branch}" if episode.branch else "the last task"
    label = [where, request[0].host or "chat", local_day(episode.ended_at)]
    add(label, request, [words(request, _LONGEST_REQUEST)])
    if (latest := _latest_request(episode)) not in (None, request):
        assert latest
        add(["the last thing asked in it"], latest, [words(latest, _LONGEST_REQUEST)])

    outcome, last = episode.outcome, episode.turns[-1]
    progress = [words(outcome, _LONGEST_OUTCOME)] if outcome else []
    if last[1].role == WORK:
        progress.append(f"It stopped in mid-work, after: {words(last, _LONGEST_STEP)}")
    elif last[1].role == "user" and last == latest:
        progress.append("That was not answered.")
    add(["how far it got"], outcome or last, [*progress, _edits(episode)])


def add_open_tasks(briefing: Briefing) -> None:
    tasks = briefing.workspace.view.find(Task, "id", status="open")
    lines = [f"{task.id}. {one_line(task.title, _LONGEST_NAME)}" for task in tasks[-_MOST_TASKS:]]
    if len(tasks) > _MOST_TASKS:
        lines.append(f"and {len(tasks) - _MOST_TASKS} older")
    if lines:
        listed = fenced("\n".join(lines))
        briefing.add(f"[open tasks | `kenning task finish NUMBER` closes one]\n{listed}")


def _last_task(briefing: Briefing) -> Episode | None:
    """Find the last episode on this branch that was about something, and not just "commit"."""
    view, branch = briefing.workspace.view, current_branch(briefing.workspace.location)
    for series in latest_on_branch(view, branch, briefing.event.conversation):
        turns = ((source, turn) for source in series for turn in unmasked_turns_of(view, source))
        for episode in reversed(cut_into_episodes(turns)):
            if episode.request and (episode.files or _has_a_subject(episode.request)):
                return episode
    return None


def _latest_request(episode: Episode) -> SourcedTurn | None:
    asked = (said for said in reversed(episode.turns) if said[1].role == "user" or is_plan(said[1]))
    return next(filter(_has_a_subject, asked), None)


def _has_a_subject(said: SourcedTurn) -> bool:
    return bool(subject_terms(said[1].text[:_LONGEST_OUTCOME]))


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
