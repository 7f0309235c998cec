"""Before a file's first edit, give the decisions about it from commits and episodes."""

import os
from collections.abc import Iterator, Sequence

from kenning.interfaces.hooks.briefing import Briefing, size_of
from kenning.interfaces.hooks.recalled_items import ItemPresenter
from kenning.model.commits import SHORT_LENGTH
from kenning.model.conversation import Turn
from kenning.model.entities import Fact, Source
from kenning.model.identity import sha256
from kenning.recall.edited_file import EditedFile
from kenning.recall.episodes import Episode
from kenning.recall.file_decisions import LONGEST_REMARK, FileDecision, FileHistory
from kenning.recall.file_history import paths_over_time
from kenning.recall.injections import InjectedItem, in_context
from kenning.recall.items import Item, item_of_fact, item_of_turn
from kenning.recall.labels import render_run
from kenning.recall.opening_words import standing_title
from kenning.recall.replaced import OutdatedTurns, current_item
from kenning.sources.projects import Projects
from kenning.store import facts
from kenning.store.redactions import masked_turn
from kenning.text.dates import local_day
from kenning.text.fences import fenced
from kenning.text.printable import one_line, printable
from kenning.text.rationale import without_trailers
from kenning.workspace.searching import Opened
from kenning.workspace.workspace import Workspace

_MOST_FILES = 4
#: The best decision may fill the reply. Others are added while the file has had less than this.
_USUAL_BYTES = 3000
#: Once a conversation has been told of this many files, it only hears of the code being edited.
_FILES_TOLD_FREELY = 8
_LONGEST_ANSWER = 900
_MOST_PIECES = 40
_MOST_REJECTED = 2
_LONGEST_LINE = 200


def add_decisions(
    briefing: Briefing, presenter: ItemPresenter, opened: Opened, paths: Sequence[str]
) -> None:
    store = opened.store
    if rejecting := facts.with_rejected_alternatives(store.view):
        _add_rejecting(briefing, presenter, store, rejecting, paths[:_MOST_FILES])
    folder = os.path.realpath(store.caller.folder)
    for path in map(os.path.realpath, paths[:_MOST_FILES]):
        name = Projects().name_of(path, folder)
        about = sha256(name.encode(errors="replace"))[:12]
        told = {given.about for given in (*briefing.given, *in_context(briefing.earlier))} - {None}
        if about in told or os.path.isabs(name):
            continue
        pieces = list(_pieces(briefing.event.arguments))[:_MOST_PIECES]
        former = [Projects().name_of(old, folder) for old in paths_over_time(store, path)[1:]]
        former = [old for old in former if old != name]
        file = EditedFile(None if store.caller.remote_caller else path, name, pieces, former)
        history = FileHistory(opened, file)
        decisions = history.decisions()
        if len(told) >= _FILES_TOLD_FREELY:
            decisions = [decision for decision in decisions if decision.is_at_edit]
        if decisions:
            _FileBrief(briefing, presenter, opened, history).give(decisions, name, about)


def _add_rejecting(
    briefing: Briefing,
    presenter: ItemPresenter,
    store: Workspace,
    decisions: list[Fact],
    paths: Sequence[str],
) -> None:
    """Give the decisions against what an edit brings in, at any edit and not only the first."""
    from kenning.recall.rejected_alternatives import rejecting

    def old_code() -> str:
        if store.caller.remote_caller:
            return ""
        return "\n".join(EditedFile(path, path).text for path in paths)

    new_code = "\n".join(_pieces(briefing.event.arguments))
    found = rejecting(decisions, new_code, old_code)[:_MOST_REJECTED]
    # What a prompt or the start gave is repeated where it applies.
    earlier = (injection for injection in briefing.earlier if injection.moment.endswith("-tool"))
    presenter.show([item_of_fact(store, fact) for fact in found], "file", earlier)


def _pieces(arguments: object) -> Iterator[str]:
    """Yield the code that a call replaces and writes, whatever its host calls those arguments."""
    if isinstance(arguments, dict):
        for key, value in arguments.items():
            if "path" not in key.lower():
                yield from _pieces(value)
    elif isinstance(arguments, list):
        for value in arguments:
            yield from _pieces(value)
    elif isinstance(arguments, str) and "*** Begin Patch" in arguments:
        lines = arguments.split("\n")
        yield from (line.lstrip("@+-") for line in lines if line.startswith(("@@", "-", "+")))
    elif isinstance(arguments, str):
        yield arguments


def _shortened(text: str, most: int) -> str:
    """Keep the start and the end, where an answer has its gist, and cut between words."""
    if len(text) <= most:
        return text
    start, end = text[: most // 2], text[-most // 2 :]
    return f"{start.rpartition(' ')[0] or start} […] {end.partition(' ')[2] or end}"


class _FileBrief:
    def __init__(
        self, briefing: Briefing, presenter: ItemPresenter, opened: Opened, history: FileHistory
    ) -> None:
        self._briefing = briefing
        self._presenter = presenter
        self._store = opened.store
        self._history = history
        self._outdated = OutdatedTurns.of(opened.store)
        given = (*briefing.given, *in_context(briefing.earlier))
        self._known = {(item.id, item.line) for item in given if item.type == "source"}

    def give(self, decisions: list[FileDecision], name: str, about: str) -> None:
        """Give each decision with what changed it since, or else not at all."""
        heading = (
            f"Decided earlier about {one_line(name, _LONGEST_LINE)}, oldest first."
            " Where they differ, the later one holds."
        )
        room = self._briefing.room - size_of(heading) - 5 * _LONGEST_LINE
        chosen: dict[tuple[int, int], tuple[FileDecision, str]] = {}
        used = 0
        for decision in decisions:
            group = (decision, *self._history.sequels(decision))
            texts = {part.key: (part, self._text(part)) for part in group if part.key not in chosen}
            if not chosen and sum(size_of(text) for _, text in texts.values()) > room:
                # The later words matter most, so the earlier are left out for them.
                while sum(size_of(text) for _, text in texts.values()) > room:
                    del texts[min(texts, key=lambda key: texts[key][0].episode.ended_at)]
            size = sum(size_of(text) for _, text in texts.values() if text)
            if used + size <= (min(room, _USUAL_BYTES) if used else room):
                chosen |= {key: part for key, part in texts.items() if part[1]}
                used += size
        if not chosen:
            return
        self._briefing.add(heading)
        parts = sorted(chosen.values(), key=lambda part: (part[0].episode.ended_at, part[0].key))
        for decision, text in parts:
            self._add(decision, text, about)
        self._presenter.show_recorded(self._store, "file")
        self._add_later_commits([decision for decision, _ in parts])

    def _add(self, decision: FileDecision, text: str, about: str) -> None:
        scope, score = self._store.location.scope, round(decision.score, 2) or None
        given, current = [], []
        for source, turn in decision.telling:
            outdated = self._outdated.of_turn(source, masked_turn(turn))
            if outdated:
                current += [current_item(self._store, fact) for fact in outdated.facts]
            if outdated is None or outdated.rest:
                id = str(source.id)
                given.append(InjectedItem("source", id, scope, "file", turn.line, score, about))
        if self._briefing.add_masked(text, given[0]):
            self._briefing.given += given[1:]
        self._presenter.show(current, "file", self._briefing.earlier)

    def _add_later_commits(self, given: list[FileDecision]) -> None:
        lines = []
        for source, commit in self._history.changes_since(given):
            title, outdated = standing_title(Episode([(source, commit)]), self._outdated)
            if not outdated:
                day = local_day(commit.ts or source.created_at)
                unmerged = self._store.branches.of_turn(commit)
                mark = f" ({unmerged.mark})" if unmerged else ""
                lines.append(f"{commit.id[:SHORT_LENGTH]} {day} {title}{mark}")
        if lines:
            listed = fenced(printable("\n".join(lines)))
            self._briefing.add(f"[among the file's later commits]\n{listed}")

    def _text(self, decision: FileDecision) -> str:
        """Render a decision. Empty if the conversation has it, or none of it still holds."""
        items = [self._item(decision, source, turn) for source, turn in decision.telling]
        items = [item for item in items if item.text and not item.is_abandoned]
        own = [item for item in items if item.citations[0].role != "assistant"]
        if all(map(self._is_known, own)):
            return ""
        return render_run(items)

    def _is_known(self, item: Item) -> bool:
        if (item.id, item.citations[0].lines[0]) in self._known:
            return True
        return not self._presenter.may_show(self._store, item)

    def _item(self, decision: FileDecision, source: Source, turn: Turn) -> Item:
        turn, commit = masked_turn(turn), None
        outdated = self._outdated.of_turn(source, turn)
        text = outdated.rest if outdated else turn.text
        if decision.episode.is_commit:
            text, commit = without_trailers(text), self._history.describe(decision)
        elif decision.about:
            text = _shortened(text, _LONGEST_ANSWER if turn.role == "assistant" else LONGEST_REMARK)
        item = item_of_turn(self._store.location.scope, source, turn)
        branches = self._store.branches
        unmerged = branches.of_turn(turn) or branches.of_turn(decision.episode.last_on_branch)
        return item._replace(text=text, score=decision.score, commit=commit, unmerged=unmerged)
