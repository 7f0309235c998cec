"""Open stores for a search, with each one's index and database at the same point in the log."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from tantivy import Index

from kenning.mirrors.cursor import Cursor
from kenning.mirrors.index.searcher import Searcher
from kenning.model.errors import StoreError
from kenning.model.records import NamedTuple
from kenning.store import log
from kenning.workspace.workspace import Workspace

Result = TypeVar("Result")

_TRIES_TO_ALIGN = 3


class Opened(NamedTuple):
    store: Workspace
    searcher: Searcher


def searching(
    stores: Sequence[Workspace],
    work: Callable[[list[Opened]], Result],
    *,
    has_caught_up: bool = False,
) -> Result:
    """Run `work` on the stores' indexes. If one turns out damaged, mend it and start again.

    With `has_caught_up`, an index is searched as it stands.
    """

    def attempt(*opened: Opened) -> Result:
        # Not an ExitStack: since Python 3.15 that imports `inspect`, at a cost to every hook.
        if len(opened) == len(stores):
            return work(list(opened))
        with _opened(stores[len(opened)], has_caught_up) as following:
            return attempt(*opened, following)

    try:
        return attempt()
    except StoreError as error:
        if error.code != "index_damaged":
            raise
    for store in stores:
        store.index.repair()
    return attempt()


@contextmanager
def _opened(store: Workspace, has_caught_up: bool) -> Iterator[Opened]:
    # If a page is rewritten between opening the index and reading the store, its old hits are
    # refused and its new ones are missing. So try for a moment at which both agree. What has merely
    # been added since this search began may be left out, or a busy store would be chased for ever.
    # A server's write has caught up before taking the lock, for which every server now waits.
    is_served_write = bool(store.caller.remote_caller) and store.database.is_writing
    must_not_wait = (has_caught_up or is_served_write) and bool(store.index.cursor)
    for tries_left in reversed(range(1 if must_not_wait else _TRIES_TO_ALIGN)):
        goal = store.index_goal if tries_left == _TRIES_TO_ALIGN - 1 else None
        index, cursor = store.index.open() if must_not_wait else _caught_up(store, goal)
        with store.database.reading():
            if not tries_left or store.index.lacks_only_additions(cursor):
                layers = log.open_layers(store.database)
                yield Opened(store, Searcher(index, cursor[0], store.view.layer, layers))
                return


def _caught_up(store: Workspace, goal: int | None) -> tuple[Index, Cursor]:
    """Update and open the index, or a temporary copy if the disk is full or read-only."""
    try:
        store.index.catch_up(store.caller.progress, goal)
        return store.index.open()
    except (OSError, StoreError) as error:
        if isinstance(error, StoreError) and not error.is_unwritable:
            raise
        store.warn(f"the search index can't be written, and may lack the latest changes: {error}")
        return store.index.open_elsewhere(store.caller.progress)
