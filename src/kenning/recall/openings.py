"""Lay out a conversation, commit, file, page or fact as the rows that `read` gives by pages."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from kenning.mirrors.index.passages import pieces
from kenning.model.citation import RecalledCommit
from kenning.model.conversation import Turn
from kenning.model.entities import Fact, Page, Source
from kenning.recall.evidence import EvidenceLine, ExhibitBuilder, attribution
from kenning.recall.handles import citation_handle, turn_handle
from kenning.recall.items import item_of_fact
from kenning.recall.labels import FLAGS, render_present
from kenning.recall.paging import Row, rows_of
from kenning.store import pages
from kenning.store.commits import marks_in
from kenning.store.redactions import shown_content, turns_of
from kenning.store.shares import teammate_of
from kenning.text.dates import local_day
from kenning.text.encoding import decode, split_lines
from kenning.text.printable import printable
from kenning.workspace.workspace import Workspace

OpeningType = Literal["conversation", "commit", "file", "page", "fact"]

_COMMITS_AROUND = 4
_MOST_FILES = 40
_CONTEXT_OF_A_QUOTE = 2
_VERSION_LENGTH = 12
_FILE_NOTES = {
    "changed": "the file has CHANGED since this copy was stored",
    "missing": "the file is MISSING, and this is the stored copy",
}


class OpenedHandle(NamedTuple):
    type: OpeningType
    about: list[str]
    rows: list[Row]
    #: The wiki page that it shows.
    page: Page | None = None


def open_source(
    store: Workspace,
    path: str,
    series: Sequence[Source],
    lines: tuple[int, int],
    piece: int = 1,
    commit: RecalledCommit | None = None,
) -> OpenedHandle:
    """Open a file's snapshot or a conversation's sources at these lines."""
    if series[0].format != "conversation":
        opening = _open_file(store, path, series[0], lines)
    elif series[0].host == "git":
        opening = _open_commits(store, series, lines, commit)
    else:
        opening = _open_conversation(store, path, series, lines, piece)
    if series[0].shared_by:
        opening.about.append(f"shared by {series[0].shared_by}")
    return opening


def open_page(store: Workspace, page: Page, line: int) -> OpenedHandle:
    """Give a page's text as its file has it, so that it can be edited and put back."""
    text = decode(shown_content(store.view, page)).text
    rows = [
        row
        for number, text_line in enumerate(split_lines(text), 1)
        for row in rows_of(printable(text_line), is_wanted=number >= line)
    ]
    about = [pages.describe(store.view, page.id).title, local_day(page.updated_at)]
    about.append(f"version {page.content_hash[:_VERSION_LENGTH]}")
    if teammate := teammate_of(store.view, page):
        about.append(f"shared by {teammate}")
    return OpenedHandle("page", about, rows, page)


def open_fact(store: Workspace, fact: Fact) -> OpenedHandle:
    item, fact = item_of_fact(store, fact), store.branches.as_seen(fact)
    about = [fact.kind, item.author or "", local_day(item.date or fact.created_at)]
    if fact.replaced_by:
        about.append(f"REPLACED by {fact.replaced_by}")
    elif fact.status != "active":
        about.append(fact.status.upper())
    if item.unmerged:
        about.append(item.unmerged.mark)
    if fact.expires_at:
        about.append(f"until {local_day(fact.expires_at)}")
    if fact.replaces:
        about.append(f"replaces {fact.replaces}")
    rows = list(_entry("", item.text))
    if item.disputed_by:
        rows += _entry("Said since, and not yet decided: ", item.disputed_by)
    builder = ExhibitBuilder.of(store, _CONTEXT_OF_A_QUOTE)
    for citation in fact.citations:
        exhibit = builder.of_citation(citation)
        flag = f" ({FLAGS[exhibit.freshness]})" if exhibit.freshness in FLAGS else ""
        is_turn = citation.turn_id is not None
        place = citation_handle(item.scope, citation) if is_turn else exhibit.citation.label
        rows += [Row(""), *_entry("Cites ", f"{place}{flag}:")]
        for line in exhibit.lines:
            if line.text or not is_turn:
                rows += _numbered(line, is_marked=bool(line.quoted))
        if exhibit.now:
            rows += _entry("", render_present(exhibit.now))
    return OpenedHandle("fact", about, [row._replace(is_wanted=False) for row in rows])


def _open_file(store: Workspace, path: str, source: Source, lines: tuple[int, int]) -> OpenedHandle:
    builder = ExhibitBuilder.of(store)
    held = builder.lines_of(source)
    first = min(lines[0], len(held))
    rows = [
        row for line in held for row in _numbered(line, is_marked=first <= line.number <= lines[1])
    ]
    about = [path, f"stored {local_day(source.created_at)}"]
    if part := builder.checker.part_in(source, path, lines):
        about.insert(1, part)
    if note := _FILE_NOTES.get(builder.checker.compare(source, path) or ""):
        about.append(note)
    return OpenedHandle("file", about, rows)


def _open_conversation(
    store: Workspace, path: str, series: Sequence[Source], lines: tuple[int, int], piece: int
) -> OpenedHandle:
    builder = ExhibitBuilder.of(store)
    turns = _shown_turns(store, series)
    days = [local_day(turn.ts) for _, turn in turns if turn.ts]
    # If the turn itself has been forgotten, reading starts where it stood.
    start = min((turn.line for _, turn in turns if turn.line >= lines[0]), default=None)
    rows: list[Row] = []
    day = None
    for source, turn in turns:
        is_marked = lines[0] <= turn.line <= lines[1]
        if turn.ts and len(set(days[:1] + days[-1:])) > 1 and local_day(turn.ts) != day:
            day = local_day(turn.ts)
            rows.append(Row(f"  -- {day} --"))
        line = builder.line_of(source, turn, {})
        handle = turn_handle(store.location.scope, source.id, turn.line)
        own = list(_turn_rows(handle, line, turn.text if is_marked else turn.abridged, is_marked))
        if turn.line == start:
            wanted = _row_of_piece(own, turn.text, piece)
            own[wanted] = own[wanted]._replace(is_wanted=True)
        rows += own
    if rows and start is None:
        rows[-1] = rows[-1]._replace(is_wanted=True)
    first = series[0]
    title = None if first.title == first.origin else first.title
    dates = " to ".join(dict.fromkeys([min(days), max(days)])) if days else None
    branch = next((f"branch {turn.branch}" for _, turn in reversed(turns) if turn.branch), None)
    marked = (turn for _, turn in turns if turn.line == start)
    if unmerged := next(map(store.branches.of_turn, marked), None):
        branch = unmerged.mark
    name = f"{first.host} conversation {first.session}" if first.host and first.session else path
    return OpenedHandle("conversation", list(filter(None, [name, title, dates, branch])), rows)


def _open_commits(
    store: Workspace,
    series: Sequence[Source],
    lines: tuple[int, int],
    commit: RecalledCommit | None,
) -> OpenedHandle:
    """Give a commit's message and files, between the subjects of its neighbours."""
    builder = ExhibitBuilder.of(store)
    turns = _shown_turns(store, series)
    position = sum(turn.line < lines[0] for _, turn in turns)
    near = turns[max(0, position - _COMMITS_AROUND) : position + _COMMITS_AROUND + 1]
    marks: dict[str, str] = {}
    for source in {source for source, _ in near}:
        marks |= marks_in(store.view, source)
    rows: list[Row] = []
    for source, turn in near:
        is_marked = turn.line == lines[0]
        text = _with_files(turn) if is_marked else turn.text.partition("\n")[0]
        day = local_day(turn.ts or source.created_at)
        own = _turn_rows(day, builder.line_of(source, turn, marks), text, is_marked)
        rows += [row._replace(is_wanted=is_marked) for row in own]
    about = []
    if commit and commit.command:
        about.append(
            f"made in conversation {citation_handle(store.location.scope, commit.command)}"
        )
    return OpenedHandle("commit", about, rows)


def _shown_turns(store: Workspace, series: Iterable[Source]) -> list[tuple[Source, Turn]]:
    return [(part, turn) for part in series for turn in turns_of(store.view, part) if turn.text]


def _with_files(commit: Turn) -> str:
    files = list(commit.files or ())
    if len(files) > _MOST_FILES:
        files[_MOST_FILES:] = [f"and {len(files) - _MOST_FILES} more"]
    return f"{commit.text}\n\nFiles: {', '.join(files)}" if files else commit.text


def _turn_rows(name: str, line: EvidenceLine, text: str, is_marked: bool) -> Iterator[Row]:
    lead = f"{'>' if is_marked else ' '} {name} {attribution(line)}"
    for sentence in line.outdated_sentences or ():
        text += f"\nNo longer holds: {sentence}"
    return _entry(f"{lead} ", text)


def _numbered(line: EvidenceLine, *, is_marked: bool) -> Iterator[Row]:
    speaker = f"{attribution(line)} " if line.speaker else ""
    rows = _entry(f"{'>' if is_marked else ' '} {line.number}  {speaker}", line.text)
    return (row._replace(is_wanted=is_marked) for row in rows)


def _entry(lead: str, text: str) -> Iterator[Row]:
    """Make the rows of one turn or line. Later ones are indented, so none can fake a speaker."""
    first, *others = printable(text).splitlines() or [""]
    reminder = f"{lead}(continued)"
    rows = rows_of(f"{lead}{first}", reminder)
    yield next(rows)._replace(reminder="")
    yield from rows
    for other in others:
        yield from rows_of(f"    {other}".rstrip(), reminder)


def _row_of_piece(rows: Sequence[Row], text: str, piece: int) -> int:
    """Find the row in which a piece of a long turn, as the index cuts it, starts."""
    before = sum(len(_unspaced(earlier.strip("…"))) for earlier in pieces(text)[: piece - 1])
    for position, row in enumerate(rows):
        before -= len(_unspaced(row.text))
        if before < 0:
            return position
    return len(rows) - 1


def _unspaced(text: str) -> str:
    return "".join(text.split())
