"""Read a conversation from where the last reading stopped, as runs of turns that become sources."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from kenning.model.conversation import Turn, without_typed_marks, write_turns
from kenning.model.entities import IMPORTERS_EDITION, Bookmark
from kenning.model.limits import MEBIBYTE
from kenning.model.source_store import Snapshot
from kenning.sources.projects import Projects
from kenning.sources.transcripts.cleaning import clean, turn_of
from kenning.sources.transcripts.events import Dialogue, Event, Log, Unknown
from kenning.sources.transcripts.file import File, Lines
from kenning.sources.transcripts.rows import ODD_SHAPES, Row
from kenning.text.dates import parse_time

#: A long conversation becomes several sources of about this many characters.
_RUN_CHARACTERS = MEBIBYTE
#: Against a deadline they are shorter, since each has to be committed and indexed in time.
_DEADLINE_RUN_CHARACTERS = 64 * 1024
_LONGEST_LINE_END = 4096

#: Each turn, with the bookmark after it. Only the last turn of a line has one.
_BookmarkedTurns = Iterator[tuple[Turn, Bookmark | None]]


class Reader:
    """One pass over some transcripts. It takes every turn; `CaptureFilter` overrides that."""

    is_capture = False

    def __init__(
        self,
        projects: Projects | None = None,
        deadline: float | None = None,
        believes: Callable[[str], bool] = lambda path: False,
    ) -> None:
        #: Whether the file at a path may say that a person typed a turn. A capture's always may.
        self._believes = believes
        self.projects = projects or Projects()
        self.deadline = deadline
        #: The deadline came before the end.
        self.was_cut_short = False
        self.unknown_rows: Counter[str] = Counter()

    def admits(self, conversation: Log | Dialogue, path: str) -> bool:
        return True

    def keeps(self, turn: Turn) -> bool:
        return True

    def excluded_in_repository(self, git_folder: str) -> list[str]:
        """The folders whose changes are to be left out, as the repository's commits name them."""
        return []

    def trusts(self, file: File) -> bool:
        return self.is_capture or self._believes(file.path)

    def runs_of_log(self, file: File, log: Log, known: Bookmark | None) -> Iterator[Snapshot]:
        """The turns after `known`, or all of them if the part read before has been rewritten."""
        with file.open() as opened:
            lines = Lines(opened)
            if known and not _skip_to(known, lines, log):
                opened.seek(0)
                known, lines = None, Lines(opened)
            marked = self._bookmarked_turns(file, log, lines, known)
            yield from self._runs(_empty_run(file.name, log), known, marked, self.trusts(file))

    def turns_before(self, file: File, log: Log, bookmark: Bookmark) -> list[Turn]:
        """Read the turns up to a bookmark again. Empty if that part has been rewritten."""
        turns = []
        with file.open() as opened:
            if not _skip_to(bookmark._replace(open_call=None), Lines(opened), log):
                return []
            opened.seek(0)
            for turn, _ in self._bookmarked_turns(file, log, Lines(opened), None):
                if turn.line > bookmark.lines:
                    break
                if self.deadline is not None and time.monotonic() >= self.deadline:
                    self.was_cut_short = True
                    break
                turns.append(turn)
        return turns

    def runs_of_dialogue(
        self, dialogue: Dialogue, path: str, known: Bookmark | None, *, is_trusted: bool
    ) -> Iterator[Snapshot]:
        """Like `runs_of_log`, but a rewrite is detected by hashing turns, not bytes."""
        marked: list[tuple[Turn, Bookmark | None]] = []
        written = hashlib.sha256()
        for number, event in enumerate(dialogue.events, start=1):
            line = getattr(event, "line", None) or number
            for turn in self._turns([event], dialogue, line, f"turn-{number}"):
                written.update(write_turns([turn._replace(is_typed=None)]))
                place = (0, 0, len(marked) + 1, written.hexdigest(), None)
                read = Bookmark(*place, self.is_capture, IMPORTERS_EDITION)
                marked.append((turn, read))
        reached = marked[known.turns - 1][1] if known and known.turns <= len(marked) else None
        if not (known and reached and reached.prefix_hash == known.prefix_hash):
            known = None
        empty = _empty_run(path, dialogue)._replace(title=clean(dialogue.title) or path)
        return self._runs(empty, known, iter(marked[known.turns if known else 0 :]), is_trusted)

    def _bookmarked_turns(
        self, file: File, log: Log, lines: Lines, known: Bookmark | None
    ) -> _BookmarkedTurns:
        number, count, open_call = (
            (known.lines, known.turns, known.open_call) if known else (0, 0, None)
        )
        offset = lines.file.tell()
        edition = known.edition if known else IMPORTERS_EDITION
        for line in lines:
            number += 1
            start, offset = offset, lines.offset
            events = _events(log, line.row) if line.row else []
            if line.problem or events is None:
                file.report(number, line.problem or "has a shape that can't be read")
            if not log.open_calls:
                open_call = None
            elif open_call is None:
                open_call = start
            if events and (turns := self._turns(events, log, number, f"line-{number}")):
                if turns[0].ts is None and (written := _unread_time(events)):
                    file.report(number, f"is kept without its time: {written} is not ISO 8601")
                count += len(turns)
                for turn in turns[:-1]:
                    yield turn, None
                place = (offset, number, count, lines.hash.hexdigest(), open_call)
                yield turns[-1], Bookmark(*place, self.is_capture, edition)

    def _turns(
        self, events: Iterable[Event], conversation: Log | Dialogue, line: int, id: str
    ) -> list[Turn]:
        turns = []
        for position, event in enumerate(events):
            if isinstance(event, Unknown):
                self.unknown_rows[f"{conversation.host} {clean(event.type) or 'untyped'}"[:80]] += 1
                continue
            own_id = f"{id}.{position}" if position else id
            turn = turn_of(event, own_id, line, conversation.cwd, self.projects)
            if turn and self.keeps(turn):
                turns.append(turn)
        return turns

    def _runs(
        self, empty: Snapshot, follows: Bookmark | None, marked: _BookmarkedTurns, is_trusted: bool
    ) -> Iterator[Snapshot]:
        """Group turns into runs. A deadline stops it only after a turn, to ensure progress."""
        longest = _RUN_CHARACTERS if self.deadline is None else _DEADLINE_RUN_CHARACTERS
        turns: list[Turn] = []
        size = 0
        bookmark = None
        for turn, bookmark in marked:
            turns.append(turn)
            size += len(turn.text) + 200
            if bookmark and self.deadline is not None and time.monotonic() >= self.deadline:
                self.was_cut_short = True
                break
            if bookmark and size >= longest:
                yield _filled(empty._replace(follows=follows, bookmark=bookmark), turns, is_trusted)
                follows, turns, size = bookmark, [], 0
        if turns:
            yield _filled(empty._replace(follows=follows, bookmark=bookmark), turns, is_trusted)


def grouped(turns: Iterable[Turn]) -> Iterator[list[Turn]]:
    """Split turns into groups that are each small enough for a source."""
    group: list[Turn] = []
    size = 0
    for turn in turns:
        if size >= _RUN_CHARACTERS:
            yield group
            group, size = [], 0
        group.append(turn)
        size += len(turn.text) + 200
    if group:
        yield group


def _filled(run: Snapshot, turns: list[Turn], is_trusted: bool) -> Snapshot:
    marked = write_turns(turns)
    unmarked = without_typed_marks(marked)
    if unmarked == marked:
        return run._replace(content=marked)
    content, twin = (marked, unmarked) if is_trusted else (unmarked, marked)
    return run._replace(content=content, twin_hash=hashlib.sha256(twin).hexdigest())


def _empty_run(path: str, conversation: Log | Dialogue) -> Snapshot:
    host, session = conversation.host, clean(conversation.session)
    return Snapshot(path, path, path, "conversation", b"", host=host, session=session)


def _events(log: Log, row: Row) -> list[Event] | None:
    try:
        return list(log.read(row))
    except ODD_SHAPES:
        return None


def _unread_time(events: Iterable[Event]) -> str | None:
    times = (event.time for event in events if not isinstance(event, Unknown))
    unread = next((written for written in times if written and parse_time(written) is None), None)
    return repr((clean(str(unread)) or "")[:40]) if unread else None


def _skip_to(bookmark: Bookmark, lines: Lines, log: Log) -> bool:
    """Seek to a bookmark, replaying open calls. False if the bytes before it have changed."""
    file = lines.file
    chunk = b"\n"
    while (left := bookmark.offset - file.tell()) and chunk:
        chunk = file.read(min(left, MEBIBYTE))
        lines.hash.update(chunk)
    if lines.hash.hexdigest() != bookmark.prefix_hash:
        return False
    if bookmark.open_call is not None:
        file.seek(bookmark.open_call)
        for line in Lines(file):
            if line.row:
                _events(log, line.row)
            if file.tell() >= bookmark.offset:
                break
        file.seek(bookmark.offset)
    if not chunk.endswith(b"\n"):  # the last turn was read before its line ended
        rest = file.readline(_LONGEST_LINE_END)
        if rest.strip():
            file.seek(bookmark.offset)
        else:
            lines.hash.update(rest)
    return True
