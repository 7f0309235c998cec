"""`read`: open what a label names, with what surrounds it, a page at a time."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from kenning.model.citation import parse_source_handle
from kenning.model.entities import Fact, Page, Source
from kenning.model.errors import InvalidError, NotFoundError
from kenning.model.limits import check_not_blank
from kenning.operation import CliOption, operation
from kenning.pages.lost_updates import note_shown
from kenning.pages.page_lookup import page_named
from kenning.recall.items import items
from kenning.recall.openings import OpenedHandle, OpeningType, open_fact, open_page, open_source
from kenning.recall.paging import page_text, paginate
from kenning.recall.query import parse_query
from kenning.sources.source_lookup import current_series, find_by_handle
from kenning.store import sources
from kenning.text.encoding import decode
from kenning.text.fences import CLOSE, OPEN, defuse, fenced
from kenning.text.parts import FRAGMENT, lines_of_part
from kenning.text.printable import one_line
from kenning.workspace.searching import Opened, searching
from kenning.workspace.workspace import Workspace

_PLACE = r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?"
_HASH = r"(?:commit )?([0-9a-f]{7,64})"
_LONGEST_NOTE = 200
_FROM_THE_START = (0, 0)


class ReadResult(NamedTuple):
    handle: str
    type: OpeningType
    scope: str
    #: What it is and where from, such as its path, dates and branch, and any warning about it.
    about: list[str]
    #: This page. `>` marks the turns or lines that the handle names.
    text: str
    page: int
    pages: int


def _text(result: ReadResult) -> str:
    label = [one_line(part, _LONGEST_NOTE) for part in (result.handle, *result.about)]
    ways = [f"page {result.page + 1} goes on"] if result.page < result.pages else []
    ways += [f"page {result.page - 1} comes before"] if result.page > 1 else []
    lines = [f"[{' | '.join(label)}]", fenced(result.text)]
    if ways:
        lines.append(
            f"Page {result.page} of {result.pages}. With this handle, {' and '.join(ways)}."
        )
    return "\n".join([OPEN, defuse("\n".join(lines)), CLOSE, ""])


@operation(
    "read",
    "multi-store",
    text=_text,
    prints_text=True,
    is_located=False,
    for_roles=True,
    served="read",
)
def read(
    workspace: Workspace,
    label: Annotated[str, CliOption(metavar="HANDLE", words=True)],
    *,
    page: int | None = None,
) -> ReadResult:
    """Open a recalled turn, commit, fact, page or passage, with what surrounds it.

    A turn comes in its conversation, a passage in its file, and a fact with the words that it
    cites. What is long comes in pages of about 2,000 tokens.

    Args:
        label: The handle that starts its label, such as t12.345, or a page's name.
        page: Which page, from 1. By default, the handle's own.
    """
    handle = _handle_in(label)
    check_not_blank("the handle", handle)
    store, opening = _find(workspace.stores(both_by_default=True), handle)
    pages, index = paginate(opening.rows)
    number = index + 1 if page is None else page
    if not 1 <= number <= len(pages):
        message = f"there is no page {page}: {handle} has {len(pages)} page(s), counted from 1"
        raise InvalidError("invalid_offset", message)
    if opening.page and len(pages) == 1 and store.view.role is None:
        note_shown(store, opening.page)
    text = page_text(pages[number - 1])
    scope = store.location.scope
    return ReadResult(handle, opening.type, scope, opening.about, text, number, len(pages))


def _handle_in(label: str) -> str:
    """Take the handle from a whole label, if that is what was pasted."""
    label = label.strip()
    if label.startswith("[") and (label.endswith("]") or " | " in label):
        label = label[1:].removesuffix("]")
    return label.partition(" | ")[0].strip()


def _find(stores: Sequence[Workspace], handle: str) -> tuple[Workspace, OpenedHandle]:
    if named := parse_source_handle(handle):
        store = next((store for store in stores if store.location.scope == named.scope), stores[0])
        with store.database.reading():
            source = find_by_handle(store.view, store.location.scope, named)
            path, series = current_series(store.view, source)
            if not series and not source.shared_by:
                raise _not_found(f"{handle} was in a file that memory no longer holds")
            opening = open_source(store, path, series or [source], named.lines, named.piece)
        if series and source not in series:
            opening.about.append("read anew since that handle was given, so lines may have moved")
        return store, opening
    if handle.startswith("global page "):
        stores = [store for store in stores if store.location.scope == "global"]
        handle = handle.removeprefix("global ")
    match = re.fullmatch(_HASH, handle)
    if match and (commit := searching(stores, lambda opened: _commit(opened, match[1]))):
        return commit
    for store in stores:
        with store.database.reading():
            for opening in _named(store, handle):
                return store, opening
    raise _not_found(f"memory holds nothing called {handle}")


def _commit(opened: list[Opened], commit_hash: str) -> tuple[Workspace, OpenedHandle] | None:
    """Open a commit or, if it was rebased or amended, the copy that stands for it."""
    for store, searcher in opened:
        question = parse_query(commit_hash, searcher)
        hashes = [clause for clause in question.clauses if clause.field == "commits"]
        if not hashes:
            continue
        for item in items(store, searcher, question._replace(clauses=hashes)):
            cited = item.citations[0]
            if item.commit and (source := store.view.get(Source, cited.source_id)):
                return store, open_source(store, cited.path, [source], cited.lines, 1, item.commit)
    return None


def _named(store: Workspace, handle: str) -> Iterator[OpenedHandle]:
    """Yield what a name may stand for in one store, the likeliest first."""
    view = store.view
    if (fact := view.get(Fact, handle)) and fact.status != "forgotten":
        yield open_fact(store, fact)
    readings = [(handle, _FROM_THE_START)]
    if place := re.fullmatch(_PLACE, handle):
        readings.append((place[1], (int(place[2]), int(place[3] or place[2]))))
    for name, lines in readings:
        if name.startswith("page ") and (page := page_named(view, name.removeprefix("page "))):
            yield open_page(store, page, lines[0])
        for path in _paths(store, name):
            key = store.folder.key_at(store.location.on_disk(path))
            if key is not None and (page := view.first(Page, key=key)):
                yield open_page(store, page, lines[0])
            if series := sources.current_at(view, path):
                yield open_source(store, path, series, lines)
        if page := page_named(view, name):
            yield open_page(store, page, lines[0])
    if part := re.fullmatch(f"(.+?){FRAGMENT}", handle):
        for path in _paths(store, part[1]):
            for source in sources.current_at(view, path):
                text = decode(view.content(source.content_hash)).text
                yield open_source(store, path, [source], lines_of_part(path, text, part["part"]))


def _paths(store: Workspace, name: str) -> Iterator[str]:
    """Labels name a file from the project's top, and a person from the working folder."""
    yield name
    if not store.caller.remote_caller and "\0" not in name and not os.path.isabs(name):
        yield store.location.tracked(store.path(name))


def _not_found(message: str) -> NotFoundError:
    hint = "Give a handle as it stands at the start of one of recall's labels."
    return NotFoundError("source_not_found", message, hint=hint)
